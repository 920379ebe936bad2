"""Maze in slow and obvious Python. A place is (x, y), and whatever is not floor or goal is wall."""

from types import SimpleNamespace

from ocean_envs.core.rng import below, chance, scramble
from tests.twins.base import TwinBase

WALL, FLOOR, GOAL, WALKER = range(4)
MOVES = [(0, -1), (1, 0), (0, 1), (-1, 0)]


def ahead(place, direction, distance=1):
    return place[0] + distance * MOVES[direction][0], place[1] + distance * MOVES[direction][1]


def reading_order(places):
    return sorted(places, key=lambda place: place[::-1])


def flood(sources, floor):
    """The moves from `sources` to each place that they lead to, nearest first."""
    moves, edge, distance = {}, sources, 0
    while edge:
        moves |= dict.fromkeys(edge, distance)
        beside = dict.fromkeys(ahead(place, direction) for place in edge for direction in range(4))
        edge = [place for place in beside if place in floor and place not in moves]
        distance += 1
    return moves


class Twin(TwinBase):
    def __init__(self, seed, num_agents=1, num_bots=0, max_episode_steps=2000, **arguments):
        defaults = {"size": 15, "loops": 0.0, "num_levels": 0, "start_level": 0, "layout": None}
        defaults |= {"vision": 5, "goal_reward": 1.0, "step_reward": 0.0, "race": False}
        self.config = SimpleNamespace(**defaults | arguments)
        super().__init__(seed, num_agents, num_bots, max_episode_steps)

    def draw_params(self, seat, new_world):
        if new_world:
            self.loops = self.draw(self.config.loops)
            self.size = self.draw(self.config.size)
            if self.size % 2 == 0:
                self.size -= 1

    def reset_world(self):
        first = self.config.start_level
        self.level = first + below(self.rng, self.config.num_levels or 2**31 - 1 - first)
        self.stream = [scramble(self.level)]
        self.places, self.facing = {}, {}  # by seat; only those in the maze face anywhere
        if self.config.layout is None:
            self.generate()
        else:
            self.read(self.config.layout.split())

    def generate(self):
        odd = range(1, self.size, 2)
        rooms = [(x, y) for y in odd for x in odd]
        goal = rooms[below(self.stream, len(rooms))]
        self.goals, self.floor = [goal], set()
        undug, path = set(rooms) - {goal}, [goal]
        while undug:
            ways = [way for way in range(4) if ahead(path[-1], way, 2) in undug]
            if not ways:
                path.pop()
                continue
            way = ways[below(self.stream, 12) * len(ways) // 12]
            self.floor |= {ahead(path[-1], way), ahead(path[-1], way, 2)}
            path.append(ahead(path[-1], way, 2))
            undug.remove(path[-1])
        if self.loops:
            inner = range(1, self.size - 1)
            doors = [(x, y) for y in inner for x in inner if (x + y) % 2]
            self.floor |= {door for door in doors if chance(self.stream, self.loops)}

    def read(self, rows):
        symbols = {(x, y): symbol for y, row in enumerate(rows) for x, symbol in enumerate(row)}
        self.goals = [place for place in symbols if symbols[place] == "G"]
        self.floor = {place for place in symbols if symbols[place] in ".S"}
        self.starts = [place for place in symbols if symbols[place] == "S"]
        if not self.starts:
            self.starts = reading_order(self.floor & set(flood(self.goals, self.floor)))

    def spawn(self, seat):
        free = self.floor - set(self.occupants())
        choices = self.random_places() if self.config.layout is None else self.start_places()
        self.places[seat] = next(place for place in choices if place in free)
        self.facing[seat] = 0

    def random_places(self):
        for _ in range(16):
            y = 1 + below(self.stream, self.size - 2)
            x = 1 + below(self.stream, self.size - 2)
            yield x, y
        yield from (place for place in reading_order(self.floor) if place[::-1] > (y, x))
        yield from reading_order(self.floor)

    def start_places(self):
        first = below(self.stream, len(self.starts))
        return self.starts[first:] + self.starts[:first] + list(flood(self.starts, self.floor))

    def remove(self, seat):
        self.facing.pop(seat, None)

    def occupants(self):
        return {self.places[seat]: seat for seat in self.facing}

    def bot_action(self, seat):
        moves, place = flood(self.goals, self.floor), self.places[seat]
        return next(way for way in range(4) if moves.get(ahead(place, way)) == moves[place] - 1)

    def step_world(self, actions):
        lot = below(self.rng, 12) if len(self.seats) > 1 else 0
        for seat in self.facing:
            self.facing[seat] = actions[seat] if seat < self.num_agents else self.bot_action(seat)
        wanted = {seat: ahead(self.places[seat], way) for seat, way in self.facing.items()}
        movers = [seat for seat in wanted if self.may_move(seat, wanted, lot)]
        for seat in wanted:
            agent = self.agents[seat]
            agent.reward = self.config.step_reward
            if seat in movers:
                self.places[seat] = wanted[seat]
            if self.places[seat] in self.goals:
                agent.reward += self.config.goal_reward
                agent.score, agent.terminated = 1, True
                self.remove(seat)
        if self.config.race and len(self.facing) < len(wanted):
            for agent in self.agents:
                agent.terminated = True

    def may_move(self, seat, wanted, lot):
        target, occupants = wanted[seat], self.occupants()
        if target in occupants:
            return wanted[occupants[target]] == self.places[seat]
        if target in self.floor:
            rivals = sorted((s for s in wanted if wanted[s] == target), key=self.facing.get)
            return seat == rivals[lot * len(rivals) // 12]
        return target in self.goals

    def observe(self, seat):
        (x, y), occupants = self.places[seat], self.occupants()
        offsets = range(-self.config.vision, self.config.vision + 1)
        return [self.tile((x + dx, y + dy), occupants) for dy in offsets for dx in offsets]

    def tile(self, place, occupants):
        if place in occupants:
            return WALKER + self.facing[occupants[place]]
        return FLOOR if place in self.floor else GOAL if place in self.goals else WALL
