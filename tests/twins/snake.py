"""Snake in plain Python, with bodies as lists of (x, y)."""

import math

from ocean_envs.core.rng import below
from tests.twins.base import TwinBase

FOOD, CORPSE, EMPTY, BODY, HEAD, WALL = range(6)
MOVES = [(0, -1), (1, 0), (0, 1), (-1, 0)]


class Twin(TwinBase):
    def __init__(
        self,
        seed,
        num_agents=1,
        width=None,
        height=None,
        num_food=None,
        vision=5,
        food_reward=0.1,
        corpse_reward=0.1,
        death_reward=-1.0,
        max_length=1024,
        corpses=True,
        max_episode_steps=1000,
    ):
        area = 900 * num_agents
        self.width = width or math.ceil(area / (height or math.ceil(math.sqrt(area))))
        self.height = height or math.ceil(area / self.width)
        room = self.width * self.height - num_agents
        self.num_food = min(16 * num_agents, math.ceil(room / 2)) if num_food is None else num_food
        self.vision, self.max_length, self.corpses = vision, max_length, corpses
        self.rewards = {FOOD: food_reward, CORPSE: corpse_reward}
        self.death_reward = death_reward
        super().__init__(seed, num_agents, 0, max_episode_steps)

    def tile(self, x, y):
        return self.board[y][x] if 0 <= x < self.width and 0 <= y < self.height else WALL

    def put(self, cell, tile):
        self.board[cell[1]][cell[0]] = tile

    def find(self, tile):
        """Sixteen guesses, then the first match in reading order from the last guess."""
        for _ in range(16):
            y = below(self.rng, self.height)
            x = below(self.rng, self.width)
            if self.board[y][x] == tile:
                return x, y
        for offset in range(self.width * self.height):
            index = (y * self.width + x + offset) % (self.width * self.height)
            if self.board[index // self.width][index % self.width] == tile:
                return index % self.width, index // self.width
        return None

    def reset_world(self):
        spaces = self.width * self.height - self.num_food
        ground, scattered = (EMPTY, FOOD) if spaces >= self.num_food else (FOOD, EMPTY)
        self.board = [[ground] * self.width for _ in range(self.height)]
        for _ in range(min(spaces, self.num_food)):
            self.put(self.find(ground), scattered)
        self.food_owed = 0
        self.bodies = [[] for _ in self.seats]  # head first
        self.eyes = [None for _ in self.seats]

    def spawn(self, seat):
        cell = None if self.food_owed else self.find(EMPTY)
        cell = cell or self.find(FOOD) or self.find(CORPSE) or self.find(EMPTY)
        if cell:
            self.food_owed += self.tile(*cell) == FOOD
            self.put(cell, HEAD)
            self.bodies[seat], self.eyes[seat] = [cell], cell
            self.agents[seat].score = 1
            below(self.rng, 4)  # the way that it faces, which only the bot and the picture use

    def remove(self, seat, corpses=False):
        for index, cell in enumerate(self.bodies[seat]):
            self.put(cell, CORPSE if corpses and index % 2 == 0 else EMPTY)
        self.bodies[seat] = []

    def target(self, body, action):
        (x, y), (dx, dy) = body[0], MOVES[action]
        if len(body) > 1 and (x + dx, y + dy) == body[1]:
            return x - dx, y - dy
        return x + dx, y + dy

    def step_world(self, actions):
        targets = {s: self.target(body, actions[s]) for s, body in enumerate(self.bodies) if body}
        found = {seat: self.tile(*cell) for seat, cell in targets.items()}
        entering = {}
        for cell in targets.values():
            entering[cell] = entering.get(cell, 0) + 1

        for seat, agent in enumerate(self.agents):
            if not agent.playing:
                continue
            body = self.bodies[seat]
            if not body or found[seat] in (BODY, HEAD, WALL) or entering[targets[seat]] > 1:
                agent.reward, agent.terminated = self.death_reward, True
                self.remove(seat, self.corpses)
                continue
            self.put(body[0], BODY)
            body.insert(0, targets[seat])
            self.put(body[0], HEAD)
            self.eyes[seat] = body[0]
            if found[seat] == EMPTY or len(body) > self.max_length:
                self.put(body.pop(), EMPTY)
            agent.reward, agent.score = self.rewards.get(found[seat], 0.0), len(body)
            self.food_owed += found[seat] == FOOD

        while self.food_owed and (cell := self.find(EMPTY)):
            self.put(cell, FOOD)
            self.food_owed -= 1

    def observe(self, seat):
        x, y = self.eyes[seat]
        reach = range(-self.vision, self.vision + 1)
        return [self.tile(x + dx, y + dy) for dy in reach for dx in reach]
