"""Meadow: its arguments, spaces and checks. The rules are in rules.pyx."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core.config import Config, arg
from ocean_envs.core.game import Arrays, Game, expect, live_items
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.scene import Scene
from ocean_envs.games.meadow import looks
from ocean_envs.games.meadow.evolved import GENOMES
from ocean_envs.games.meadow.rules import (
    BORDER,
    GENOME,
    HAS_GRAZER,
    HAS_HUNTER,
    NUM_SENSES,
    PLANT,
    ROCK,
    TALLEST,
    Action,
    Kind,
    MeadowRules,
)

MAX_SIDE = 8192
CELLS_PER_PLACE, CELLS_PER_GRAZER, CELLS_PER_HUNTER = 5, 16, 64
COMPASS = ("north", "east", "south", "west")


@functools.cache
def evolved_genomes() -> NDArray[Any]:
    """One for each kind. A trait that evolved.py lacks is 128."""
    genomes = np.zeros(len(Kind), GENOME)
    for genome, stored in zip(genomes, GENOMES, strict=True):
        genome["traits"] = tuple(stored.get(name, 128) for name in GENOME["traits"].names or ())
        for layer in ("inner", "outer"):
            genome[layer] = np.resize(stored[layer], GENOME[layer].shape)
    return genomes


def _shared(default: Any, help: str, low: float = 0, high: float = 1) -> Any:
    return arg(default, help, low=low, high=high, shared=True)


@dataclass(frozen=True)
class MeadowConfig(Config):
    width: int = arg(96, "columns", low=4, high=MAX_SIDE)
    height: int = arg(96, "rows", low=4, high=MAX_SIDE)
    capacity: int | None = arg(None, "the most wild creatures; None is one for 5 cells", low=0)
    grazers: int | None = arg(None, "founders; None is one for 16 cells", low=0)
    hunters: int | None = arg(None, "founders; None is one for 64 cells", low=0)
    founders: Literal["random", "evolved"] = arg("random", "their genomes")
    kind: Literal["grazer", "hunter"] = arg("grazer", "of the creatures in seats")
    thickets: float = arg(0.3, "how much of the land hunters cannot enter", low=0, high=1)
    history: int = arg(1024, "the latest births that are kept", low=1, high=2**28)
    growth: float = _shared(0.024, "the share of cells that may grow in a step")
    seasons: float = _shared(0.8, "the share of growth that midwinter takes")
    year: int = _shared(2000, "steps", 1, 10**9)
    lifespan: int = _shared(1000, "steps", 1, 100_000)
    grazer_upkeep: int = _shared(8, "energy in a step, at rest", 0, 10_000)
    hunter_upkeep: int = _shared(15, "the same", 0, 10_000)
    mutation: float = _shared(0.02, "the share of a network's weights that a birth changes")
    inheritance: bool = arg(True, "if not, the young have random genomes", shared=True)
    young_reward: float = _shared(1.0, "for each of a seat's young", -1000, 1000)
    food_reward: float = _shared(0.0, "for as much food as a small plant", -1000, 1000)


class Meadow(Game[MeadowConfig]):
    """Grazers and hunters that evolve, among plants that grow with the soil and the seasons.

    A creature can 0 rest, 1 step forward, or turn 2 left or 3 right and step. A grazer eats the
    plant under it, and a hunter the grazer that it walks into. Living and moving cost energy. One
    with enough has young, and one with none dies, as do the old.

    A wild creature acts by a network, which its young inherit with its traits and some mutations.
    A learner has the same senses. Its episode is one life, and its score its number of young.
    The world goes on when it dies.
    """

    title = "Meadow"
    config_class = MeadowConfig
    rules = MeadowRules
    observation_space = spaces.Box(0, 1, (NUM_SENSES,), np.float32)
    action_space = spaces.Discrete(len(Action))
    agent_name = "creature"
    max_seats = 65_536
    world_goes_on = True
    training_aids = ("food_reward",)
    cheaper_when_less = ("width", "height")
    fps, bench_rows = 8, 64
    keys = Keys([*map(Key, ("up w", "right d", "down s", "left a"), COMPASS)], mode="held")
    play_defaults: ClassVar = {"founders": "evolved"}

    @classmethod
    def natural_agents(cls, config: MeadowConfig) -> int:
        return 4

    def setup(self) -> None:
        config, cells = self.config, self.config.width * self.config.height
        wild, grazers, hunters = (
            cells // share if given is None else given
            for given, share in (
                (config.capacity, CELLS_PER_PLACE),
                (config.grazers, CELLS_PER_GRAZER),
                (config.hunters, CELLS_PER_HUNTER),
            )
        )
        self.capacity, self.founders = wild + self.num_seats, (grazers, hunters)
        if self.capacity > cells // 2:
            raise ValueError(
                f"{cells:,} cells hold {cells // 2:,} creatures, not a capacity of {wild:,} and "
                f"{self.num_seats:,} seats: raise width and height"
            )
        if grazers + hunters > wild:
            raise ValueError(f"{grazers + hunters:,} founders exceed the capacity of {wild:,}")
        self.shape = config.height + 2 * BORDER, config.width + 2 * BORDER
        self.evolved = evolved_genomes()

    def make_state_space(self) -> spaces.Box:
        return spaces.Box(0, ROCK, (self.shape[0] * self.shape[1],), np.uint8)

    def scene(self, arrays: Arrays, world: int, seat: int) -> Scene:
        return looks.scene(arrays, world, seat, self.num_seats)

    def key_action(self, arrays: Arrays, world: int, seat: int, held: frozenset[str]) -> int:
        """Towards the arrow. To turn round takes two steps."""
        facing = int(arrays["creatures"]["facing"][world, seat])
        turns = [(COMPASS.index(way) - facing) % 4 for way in held]
        moves = (Action.FORWARD, Action.RIGHT, Action.RIGHT, Action.LEFT)
        return moves[min(turns)] if turns else Action.REST

    def check_state(self, arrays: Arrays) -> None:
        tiles, creatures, seats = arrays["tiles"], arrays["creatures"], self.num_seats
        inside = np.pad(np.ones((self.config.height, self.config.width), bool), BORDER)
        expect((tiles == ROCK) != inside, "rock round the land, and nowhere else")
        expect(tiles & PLANT <= TALLEST, "plants within their height")
        used, alive = live_items(arrays, "creatures"), creatures["energy"] > 0
        expect(used[:, :seats], "a creature for each seat")
        expect((used == alive)[:, seats:], "energy in just the wild creatures that live")
        expect(inside.take(creatures["cell"][used]), "creatures on the land")
        present = arrays["agents"]["playing"] | arrays["agents"]["leaving"]
        expect(alive[:, :seats] <= present, "no creature in an empty seat")
        worlds, places = np.nonzero(alive)
        cells = worlds * inside.size + creatures["cell"][alive]
        expect(arrays["occupants"].take(cells) == places, "each creature in its own cell")
        marks = tiles & (HAS_GRAZER | HAS_HUNTER)
        expect(marks.take(cells) == HAS_GRAZER << creatures["kind"][alive], "each on its tile")
        expect(np.count_nonzero(marks) == len(cells), "no creature's tile without it")
