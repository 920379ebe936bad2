"""Tag in slow and obvious Python, from the rules in docs/games/tag.md."""

import math
from types import SimpleNamespace

import numpy as np

from ocean_envs.core.rng import below, scramble, uniform
from tests.twins.base import TwinBase

DT = 0.1
DEFAULTS = {
    "predator_speed": 1.0,
    "prey_speed": 1.3,
    "predator_acceleration": 3.0,
    "prey_acceleration": 4.0,
    "predator_radius": 0.075,
    "prey_radius": 0.05,
    "obstacle_radius": 0.2,
    "drag": 0.25,
    "catch_reward": 1.0,
    "assist_reward": 1.0,
    "caught_reward": -1.0,
    "distance_reward": 0.0,
    "pack_size": 3,
}
MOVES = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)]
DIAGONALS = [(0.7071 * x, 0.7071 * y) for x, y in [(1, 1), (1, -1), (-1, -1), (-1, 1)]]
OPPONENTS = {"predator": "prey", "prey": "predator"}


def point(x, y):
    return SimpleNamespace(x=x, y=y)


def squared(a, b):
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)


def distance(a, b):
    return math.sqrt(squared(a, b))


def away(a, b, otherwise=1):
    size = distance(a, b)
    return ((a.x - b.x) / size, (a.y - b.y) / size) if size > 1e-9 else (otherwise, 0)


def shortened(x, y, limit):
    scale = limit / math.sqrt(x * x + y * y) if x * x + y * y > limit * limit else 1
    return x * scale, y * scale


class Twin(TwinBase):
    def __init__(
        self,
        seed,
        num_agents=1,
        max_episode_steps=100,
        num_predators=3,
        num_prey=1,
        learners="all",
        continuous=False,
        size=None,
        num_obstacles=None,
        vision=3.0,
        observed_predators=3,
        observed_prey=1,
        observed_obstacles=2,
        **settings,
    ):
        teams = ["predator"] * num_predators + ["prey"] * num_prey
        if learners == "prey":
            teams.reverse()
        self.bodies = [SimpleNamespace(seat=seat, team=team) for seat, team in enumerate(teams)]
        self.size = size or max(math.sqrt(len(teams)), 2)
        self.num_obstacles = int(self.size) ** 2 // 2 if num_obstacles is None else num_obstacles
        self.continuous, self.vision = continuous, vision
        self.observed = {"predator": observed_predators, "prey": observed_prey}
        self.observed_obstacles = observed_obstacles
        self.settings = DEFAULTS | settings
        super().__init__(seed, num_agents, len(teams) - num_agents, max_episode_steps)

    def draw_params(self, seat, new_world):
        if new_world:
            self.rules = {name: self.draw(value) for name, value in self.settings.items()}

    def its(self, body, quality):
        return self.rules[f"{body.team}_{quality}"]

    def team(self, name):
        return [body for body in self.bodies if body.team == name]

    def in_sight(self, body, things):
        seen = [t for t in things if t is not body and distance(body, t) < self.vision]
        # Distances that agree to about eight digits count as equal.
        return sorted(
            seen, key=lambda thing: int(np.float64(squared(body, thing)).view("u8")) >> 24
        )

    def reset_world(self):
        side, half = int(self.size), self.size / 2
        width = self.size / side
        margin = 2 * max(self.rules["predator_radius"], self.rules["prey_radius"])
        play = max(width / 2 - self.rules["obstacle_radius"] - margin, 0)
        self.obstacles = []
        for plot in range(side * side):
            if below(self.rng, side * side - plot) < self.num_obstacles - len(self.obstacles):
                x = (plot % side + 0.5) * width - half + uniform(self.rng, -play, play)
                y = (plot // side + 0.5) * width - half + uniform(self.rng, -play, play)
                self.obstacles.append(point(x, y))

    def spawn(self, seat):
        body = self.bodies[seat]
        limit = self.size / 2 - self.its(body, "radius")
        body.x, body.y = uniform(self.rng, -limit, limit), uniform(self.rng, -limit, limit)
        body.vx, body.vy, body.grip = 0.0, 0.0, 1.0
        self.bounce(body)

    def step_world(self, actions):
        actions = actions + [self.bot(body) for body in self.bodies[self.num_agents :]]
        for body, action in zip(self.bodies, actions, strict=True):
            self.move(body, shortened(*action, 1) if self.continuous else MOVES[action])
        for body in self.bodies:
            self.push(body)
        for prey in self.team("prey"):
            if self.touching(prey, "predator"):
                self.catch(prey)
        for body in self.bodies if self.rules["distance_reward"] else ():
            seen = self.in_sight(body, self.team(OPPONENTS[body.team]))
            reward = self.rules["distance_reward"] * (
                distance(body, seen[0]) if seen else self.vision
            )
            self.agents[body.seat].reward += reward if body.team == "prey" else -reward

    def move(self, body, thrust):
        push, kept = self.its(body, "acceleration") * DT * body.grip, 1 - self.rules["drag"]
        vx, vy = body.vx * kept + thrust[0] * push, body.vy * kept + thrust[1] * push
        body.vx, body.vy = shortened(vx, vy, self.its(body, "speed"))
        body.x += body.vx * DT
        body.y += body.vy * DT
        self.bounce(body)

    def bounce(self, body):
        reach = self.its(body, "radius") + self.rules["obstacle_radius"]
        for obstacle in self.obstacles:
            if squared(body, obstacle) < reach * reach:
                x, y = away(body, obstacle)
                inward = min(body.vx * x + body.vy * y, 0)
                body.x, body.y = obstacle.x + x * reach, obstacle.y + y * reach
                body.vx, body.vy = body.vx - 1.5 * inward * x, body.vy - 1.5 * inward * y
        limit = self.size / 2 - self.its(body, "radius")
        if abs(body.x) > limit:
            body.x, body.vx = math.copysign(limit, body.x), -0.5 * body.vx
        if abs(body.y) > limit:
            body.y, body.vy = math.copysign(limit, body.y), -0.5 * body.vy

    def reach(self, body, other):
        return self.its(body, "radius") + self.its(other, "radius")

    def touching(self, body, team):
        others = [other for other in self.team(team) if other is not body]
        return [o for o in others if squared(body, o) < self.reach(body, o) * self.reach(body, o)]

    def push(self, body):
        squeeze = 0
        for other in self.touching(body, "predator") + self.touching(body, "prey"):
            overlap = self.reach(body, other) - distance(body, other)
            x, y = away(body, other, 1 if body.seat > other.seat else -1)
            body.vx += x * overlap * 5
            body.vy += y * overlap * 5
            squeeze += overlap
        body.grip = max(1 - squeeze / self.its(body, "radius"), 0)
        if squeeze:
            body.vx, body.vy = shortened(body.vx, body.vy, self.its(body, "speed"))

    def catch(self, prey):
        catcher, *others = self.in_sight(prey, self.team("predator"))[: self.rules["pack_size"]]
        self.agents[prey.seat].reward += self.rules["caught_reward"]
        self.agents[prey.seat].score -= 1
        self.agents[catcher.seat].reward += self.rules["catch_reward"]
        self.agents[catcher.seat].score += 1
        for other in others:
            self.agents[other.seat].reward += self.rules["assist_reward"]
        for _ in range(8):
            self.spawn(prey.seat)
            if all(distance(prey, predator) >= 0.6 for predator in self.team("predator")):
                break

    def walls(self, place):
        inner = self.size / 2 - 1
        return [value - min(max(value, -inner), inner) for value in (place.x, place.y)]

    def observe(self, seat):
        body = self.bodies[seat]
        seen = [*self.walls(body), body.vx, body.vy, float(body.team == "prey")]
        for team, slots in self.observed.items():
            others = self.in_sight(body, self.team(team))[:slots]
            for other in others:
                seen += [1, other.x - body.x, other.y - body.y, other.vx, other.vy]
            seen += [0] * 5 * (slots - len(others))
        obstacles = self.in_sight(body, self.obstacles)[: self.observed_obstacles]
        for obstacle in obstacles:
            seen += [1, obstacle.x - body.x, obstacle.y - body.y]
        return seen + [0] * 3 * (self.observed_obstacles - len(obstacles))

    def bot(self, body):
        moves = MOVES[1:] + DIAGONALS * self.continuous
        opponents = self.in_sight(body, self.team(OPPONENTS[body.team]))
        if opponents:
            move = min(moves, key=lambda move: self.cost(body, move, opponents))
        else:
            whim = [scramble(body.seat) + self.agents[body.seat].steps // 30]
            move = moves[below(whim, len(moves))]
        return np.float32(move).tolist() if self.continuous else MOVES.index(move)

    def cost(self, body, move, opponents):
        stride = self.its(body, "speed") * 0.3 / 2
        place = point(
            body.x + body.vx * 0.3 / 2 + move[0] * stride,
            body.y + body.vy * 0.3 / 2 + move[1] * stride,
        )
        reach = self.its(body, "radius") + self.rules["obstacle_radius"]
        for obstacle in self.in_sight(body, self.obstacles)[:1]:
            if squared(place, obstacle) < reach * reach:
                x, y = away(place, obstacle)
                place = point(obstacle.x + x * reach, obstacle.y + y * reach)
        gaps = [squared(place, point(o.x + o.vx * 0.3, o.y + o.vy * 0.3)) for o in opponents[:3]]
        if body.team == "predator":
            return gaps[0]
        x, y = self.walls(place)
        cost = 8 * (x * x * x * x + y * y * y * y)
        for gap in gaps:
            cost += 1 / (0.01 + gap)
        return cost
