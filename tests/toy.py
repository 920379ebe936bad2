"""A small game in plain Python, with masks, a range and a report, for tests of the core."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

import ocean_envs
from ocean_envs.core.batch import Batch
from ocean_envs.core.config import Config, IntRange, Range, arg
from ocean_envs.core.game import Game, expect_within
from ocean_envs.core.rng import below
from ocean_envs.core.scene import BLUE, Circles, Scene

LAST = 9


@dataclass(frozen=True)
class WalkConfig(Config):
    prize: Range = arg(1.0, "for reaching the goal")
    goal: IntRange = arg(7, "where the goal is", low=5, high=LAST, shared=True)


class WalkRules(Batch):
    """Each walker starts between 0 and 3, and steps left (0) or right (1) towards the goal."""

    def allocate(self, game):
        self.places = self.per_seat("places", np.int32)
        self.turns = self.report("left_turns", np.int32)
        self.params = self.per_seat(
            "params", np.dtype([("prize", "f8"), ("goal", "i4")], align=True)
        )

    def reset_world(self, world):
        pass

    def spawn(self, world, seat):
        self.places[world, seat] = below(self.rng(world), 4)
        self.turns[world, seat] = 0

    def step_world(self, world):
        for seat in range(self.num_seats):
            agent, params = self.agents[world, seat], self.params[world, seat]
            if agent.playing:
                right = self.actions[world, seat]
                self.places[world, seat] = max(self.places[world, seat] + 2 * right - 1, 0)
                self.turns[world, seat] += 1 - right
                agent.score = self.places[world, seat]
                if agent.score >= params.goal:
                    agent.reward += params.prize
                    agent.terminated = True

    def observe(self, world, seat, out):
        out[:] = self.places[world, seat], 1

    def legal_actions(self, world, seat, mask):
        mask[:] = self.places[world, seat] > 0, True

    def bot_action(self, world, seat):
        return 1


class Walk(Game[WalkConfig]):
    title = "Walk"
    config_class = WalkConfig
    rules = WalkRules
    max_seats = 8
    has_action_mask = True

    def setup(self):
        self.observation_space = spaces.Box(0, LAST, (2,), np.float32)
        self.action_space = spaces.Discrete(2)

    def scene(self, arrays, world, seat):
        walker = Circles((arrays["places"][world, seat], 0), 0.4, BLUE)
        return Scene(bounds=(-1, -1, LAST + 1, 1), shapes=[walker], pixels=(128, 96))

    def check_state(self, arrays):
        expect_within(arrays["places"], 0, LAST, "places")


ID = "Test/Walk-v0"
ocean_envs.register(ID, Walk, max_episode_steps=50)
