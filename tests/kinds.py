"""Small games in plain Python, one for each kind of space, for roles and for turns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from gymnasium import spaces

import ocean_envs
from ocean_envs.core.batch import Batch
from ocean_envs.core.config import Config, Range, arg
from ocean_envs.core.game import Game
from ocean_envs.core.rng import below


@dataclass(frozen=True)
class Prize(Config):
    prize: Range = arg(1.0, "for a right answer", low=0, high=10)


class Rules(Batch):
    def allocate(self, game):
        self.game = game
        self.params = self.per_seat("params", [("prize", "f8")])

    def pay(self, world, seat, share):
        self.agents[world, seat].reward += share * self.params[world, seat].prize
        self.agents[world, seat].score += share


class DepotRules(Rules):
    """Each clerk sees an order, and answers with its shelf and its amount. Five orders end it."""

    def allocate(self, game):
        super().allocate(game)
        self.shelf = self.per_seat("shelf", np.int32, bounds=(0, 3))
        self.amount = self.per_seat("amount", np.int32, bounds=(0, 2))

    def spawn(self, world, seat):
        self.shelf[world, seat] = below(self.rng(world), 4)
        self.amount[world, seat] = below(self.rng(world), 3)

    def step_world(self, world):
        for seat, agent in enumerate(self.agents[world]):
            if agent.playing:
                wanted = self.shelf[world, seat], self.amount[world, seat]
                self.pay(world, seat, np.mean(self.action_parts[world, seat] == wanted))
                agent.terminated = agent.steps >= 4 + seat
                self.spawn(world, seat)

    def observe(self, world, seat, out):
        out["order"]["shelf"] = self.shelf[world, seat] + 1
        out["order"]["amount"] = self.amount[world, seat] / 2
        out["view"][0, self.shelf[world, seat]] = 9
        out["lamps"] = seat % 2, 1, 0
        out["dials"] = self.amount[world, seat], 1

    def legal_actions(self, world, seat, mask):
        mask[:] = 1
        mask[(self.shelf[world, seat] + 1) % 4] = 0

    def bot_parts(self, world, seat, parts):
        parts[:] = self.shelf[world, seat], self.amount[world, seat]

    def observe_state(self, world, out):
        out[:] = self.shelf[world]


class Depot(Game):
    rules, config_class, max_seats, has_action_mask = DepotRules, Prize, 4, True
    action_space = spaces.MultiDiscrete([4, 3])
    observation_space = spaces.Dict(
        view=spaces.Box(0, 9, (2, 4), np.uint8),
        order=spaces.Dict(shelf=spaces.Discrete(4, start=1), amount=spaces.Box(0, 1, ())),
        lamps=spaces.MultiBinary(3),
        dials=spaces.MultiDiscrete([3, 2]),
    )

    @classmethod
    def natural_agents(cls, config):
        return 2

    def make_state_space(self):
        return spaces.Box(0, 3, (self.num_seats,), np.int32)


class LampsRules(Rules):
    """The observation is a number, and the answer its three bits. Odd ones cannot end in 0."""

    def allocate(self, game):
        super().allocate(game)
        self.number = self.per_world("number", np.int32, bounds=(0, 7))

    def spawn(self, world, seat):
        self.number[world] = below(self.rng(world), 8)

    def step_world(self, world):
        bits = self.number[world] >> np.arange(3) & 1
        self.pay(world, 0, np.mean(self.action_parts[world, 0] == bits))
        self.spawn(world, 0)

    def observe(self, world, seat, out):
        out[...] = self.number[world]

    def legal_actions(self, world, seat, mask):
        mask[:] = 1
        mask[0] = self.number[world] % 2 == 0

    def bot_parts(self, world, seat, parts):
        parts[:] = self.number[world] >> np.arange(3) & 1


class Lamps(Game):
    rules, config_class, has_action_mask = LampsRules, Prize, True
    observation_space, action_space = spaces.Discrete(8), spaces.MultiBinary(3)


@dataclass(frozen=True)
class SignalConfig(Prize):
    actions: Literal["one", "parts", "controls"] = arg("one", "the kind of action")


class SignalRules(Rules):
    """A speaker sees one of two goals, and a listener its last word. Both gain by a right guess."""

    def allocate(self, game):
        super().allocate(game)
        self.goal = self.per_world("goal", np.int32, bounds=(0, 1))
        self.word = self.per_world("word", np.int32, bounds=(0, 1))
        self.given = self.per_seat("given", np.float32, 3)

    def reset_world(self, world):
        self.goal[world], self.word[world], self.given[world] = below(self.rng(world), 2), 0, 0

    def spawn(self, world, seat):
        pass

    def step_world(self, world):
        kind = self.game.config.actions
        chosen = {"one": self.actions[..., None], "parts": self.action_parts}.get(
            kind, self.controls
        )
        self.given[world, :, : chosen.shape[2]] = chosen[world]
        self.word[world] = self.given[world, 0, 0] > 0
        for seat in np.flatnonzero(self.agents[world].playing):
            self.pay(world, seat, float((self.given[world, 1, 0] > 0) == self.goal[world]))

    def observe(self, world, seat, out):
        if seat == 0:
            out[0] = 1 + self.goal[world]
        else:
            out[:] = self.word[world], 1, 1

    def bot_action(self, world, seat):
        return int(self.word[world] if seat else self.goal[world])

    def bot_parts(self, world, seat, parts):
        parts[0] = self.bot_action(world, seat)

    def bot_controls(self, world, seat, controls):
        controls[0] = self.bot_action(world, seat) - 0.5


class Signal(Game):
    rules, config_class, max_seats = SignalRules, SignalConfig, 2

    def setup(self):
        speaks, moves = {
            "one": (spaces.Discrete(2), spaces.Discrete(5)),
            "parts": (spaces.MultiDiscrete([2]), spaces.MultiDiscrete([3, 4])),
            "controls": (spaces.Box(-0.5, 0.5, (1,)), spaces.Box(-1, 1, (3,))),
        }[self.config.actions]
        roles = [(spaces.Box(1, 2, (1,)), speaks), (spaces.Box(0, 1, (3,)), moves)]
        if self.num_seats != 2:
            raise ValueError("Signal has two seats, so num_bots must fill them")
        self.seat_spaces = roles

    @classmethod
    def natural_agents(cls, config):
        return 2

    @classmethod
    def bots_needed(cls, config, num_agents):
        return 2 - num_agents

    def agent_names(self):
        return ["speaker_0", "listener_0"][: self.num_agents]


class NimRules(Rules):
    """Three take 1 to 3 of 12 sticks in turn. The last wins, and taking 3 reverses the order."""

    def allocate(self, game):
        super().allocate(game)
        self.sticks = self.per_world("sticks", np.int32, bounds=(0, 12))
        self.turn = self.per_world("turn", np.int32, bounds=(0, 2))
        self.way = self.per_world("way", np.int32, bounds={-1, 1})

    def reset_world(self, world):
        self.sticks[world], self.way[world] = 12, 1
        self.turn[world] = below(self.rng(world), 3)

    def spawn(self, world, seat):
        pass

    def is_acting(self, world, seat):
        return seat == self.turn[world]

    def step_world(self, world):
        seat = self.turn[world]
        taken = self.actions[world, seat] + 1
        self.sticks[world] = max(self.sticks[world] - taken, 0)
        self.pay(world, (seat + 1) % 3, 0.125)  # a reward for one who waits
        if not self.sticks[world]:
            self.pay(world, seat, 1)
            self.agents[world].terminated = True
        self.way[world] *= -1 if taken == 3 else 1
        self.turn[world] = (seat + self.way[world]) % 3

    def observe(self, world, seat, out):
        out[:] = self.sticks[world], self.way[world] + 1

    def bot_action(self, world, seat):
        return int(min(self.sticks[world], 3) - 1) if 0 < self.sticks[world] <= 3 else 0


class Nim(Game):
    rules, config_class, max_seats = NimRules, Prize, 3
    takes_turns = rows_end_together = True
    observation_space, action_space = spaces.Box(0, 12, (2,), np.uint8), spaces.Discrete(3)

    def setup(self):
        if self.num_seats != 3:
            raise ValueError("Nim has three seats, so num_bots must fill them")

    @classmethod
    def natural_agents(cls, config):
        return 3

    @classmethod
    def bots_needed(cls, config, num_agents):
        return 3 - num_agents


DEPOT, LAMPS, SIGNAL, NIM = IDS = [
    f"Test/{name}-v0" for name in ("Depot", "Lamps", "Signal", "Nim")
]
for id, game in zip(IDS, (Depot, Lamps, Signal, Nim), strict=True):
    ocean_envs.register(id, game, max_episode_steps=12)
