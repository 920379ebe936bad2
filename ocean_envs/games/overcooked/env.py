"""Overcooked: its arguments, spaces and scene. The rules are in rules.pyx."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from ocean_envs.core import scene as s
from ocean_envs.core.config import Config, Range, arg
from ocean_envs.core.game import Arrays, Game, expect
from ocean_envs.core.keys import Key, Keys, arrows
from ocean_envs.games.overcooked import art
from ocean_envs.games.overcooked.layouts import read_layout
from ocean_envs.games.overcooked.rules import (
    COOKING_TIME,
    READY,
    RECIPE,
    Action,
    Layer,
    OvercookedRules,
    Thing,
)

MOVES = {"up": Action.UP, "down": Action.DOWN, "left": Action.LEFT, "right": Action.RIGHT}


@dataclass(frozen=True)
class OvercookedConfig(Config):
    layout: str = arg("cramped_room", "a classic kitchen's name, or one drawn as text")
    max_steps: int = arg(400, "in an episode", low=1)
    random_reset: bool = arg(False, "whether cooks, hands and pots start at random", shared=True)
    delivery_reward: float = arg(20.0, "to both cooks, for a soup", shared=True)
    shaping: Range = arg(0.0, "the weight of a cook's own shaped rewards", low=0, shared=True)


class Overcooked(Game[OvercookedConfig]):
    """Two cooks make onion soup in a kitchen that is too small. A port of JaxMARL's Overcooked.

    A cook can turn and step 0 up, 1 down, 2 right or 3 left, 4 stay, or 5 use what it faces. It
    holds one thing. Three onions in a pot cook for 20 steps. A plate takes the soup out, and a soup
    at the hatch earns both cooks 20. Counters hold one thing each. The score is what they earned.
    """

    title = "Overcooked"
    config_class = OvercookedConfig
    rules = OvercookedRules
    action_space = spaces.Discrete(len(Action))
    max_seats = 2
    rows_end_together = True
    training_aids = ("shaping", "random_reset")
    fps = 6
    keys = Keys(
        [*arrows(**MOVES), Key("space", "use", Action.INTERACT)],
        mode="queued",
        idle=Action.STAY,
        shared=[
            [*map(Key, "wsad", MOVES, MOVES.values()), Key("space", "use", Action.INTERACT)],
            [*map(Key, MOVES, MOVES, MOVES.values()), Key("return", "use", Action.INTERACT)],
        ],
    )

    @classmethod
    def natural_agents(cls, config: OvercookedConfig) -> int:
        return 2

    @classmethod
    def bots_needed(cls, config: OvercookedConfig, num_agents: int) -> int:
        return 2 - num_agents

    def setup(self) -> None:
        if self.num_seats != 2:
            raise ValueError("a kitchen has two cooks, so num_agents and num_bots must add up to 2")
        self.kitchen, self.starts = read_layout(self.config.layout)
        floor = self.kitchen == Thing.NOTHING
        beside = np.any([np.roll(floor, way, (0, 1)) for way in art.STEPS.values()], axis=0)
        #: The counters that a cook can face.
        self.counters = np.flatnonzero(beside & (self.kitchen == Thing.COUNTER)).astype(np.int32)
        self.time_limit = self.config.max_steps
        highest = np.ones((*self.kitchen.shape, Layer.NUM_LAYERS), np.uint8)
        highest[..., [Layer.RAW_ONIONS, Layer.COOKED_ONIONS]] = RECIPE
        highest[..., Layer.TIME_LEFT] = COOKING_TIME - 1
        self.observation_space = spaces.Box(0, highest, dtype=np.uint8)

    def make_state_space(self) -> spaces.Box:
        return spaces.Box(0, self.observation_space.high.ravel(), dtype=np.uint8)

    def seat_teams(self) -> list[int]:
        return [0] * self.num_agents

    def check_state(self, arrays: Arrays) -> None:
        things = arrays["things"].reshape(len(arrays["things"]), -1).copy()
        loaded = np.isin(things[:, self.counters], (Thing.ONION, Thing.PLATE, Thing.SOUP))
        things[:, self.counters] = np.where(loaded, Thing.COUNTER, things[:, self.counters])
        expect(things == self.kitchen.ravel(), "the layout's furniture, with things on counters")
        expect(np.diff(arrays["cooks"]["cell"]) != 0, "the cooks in different cells")

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        agent, limit = arrays["agents"][world, 0], self.config.max_steps
        shapes: list[s.Shape] = []
        pots = np.argwhere(self.kitchen == Thing.POT).tolist()
        for (y, x), status in zip(pots, arrays["pots"][world].tolist(), strict=False):
            shapes.append(s.Pieces((x, y), art.pot(status)))
            if status < COOKING_TIME:
                done, color = 1 - status / COOKING_TIME, s.GREEN if status == READY else s.YELLOW
                shapes.append(s.Rect((x + 0.1 + 0.4 * done, y + 0.94), (0.8 * done, 0.08), color))
        for index, (cell, facing, holds, _) in enumerate(arrays["cooks"][world].tolist()):
            (y, x), (dx, dy) = divmod(cell, self.kitchen.shape[1]), art.STEPS[facing]
            shapes.append(s.Pieces((x, y), art.cook(index, facing, holds)))
            if holds:
                centre = (x + 0.5 + 0.33 * dx, y + 0.65 + 0.2 * dy)
                shapes.append(s.Picture(centre, (0.42, 0.42), art.LOADS[holds]))
        return s.Scene(
            tiles=arrays["things"][world],
            palette=art.PALETTE,
            shapes=shapes,
            status=f"score {agent['score']:g}",
            panel=[
                s.Meter("time", max(limit - agent["steps"], 0), limit, s.YELLOW),
                s.Entry("you", icon=art.cook(seat, Action.DOWN, Thing.NOTHING)),
            ],
        )
