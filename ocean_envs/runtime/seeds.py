"""From a user's seed to a random stream for each world, and back."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.config import describe
from ocean_envs.runtime.engine import seed_streams

UNKNOWN = -1  # as Gymnasium reports it
Seeds = NDArray[np.uint64]


def clean_seed(seed: Any) -> int:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer):
        raise TypeError(f"a seed must be a whole number or None, not {describe(seed)}")
    if seed < 0:
        raise ValueError(f"a seed must not be negative, and this is {describe(seed)}")
    return int(seed)


def clean_seeds(seed: Any, count: int) -> int | list[int | None] | None:
    """No seed, the first world's, or a list with one or ``None`` for each of ``count`` worlds."""
    if not isinstance(seed, list | tuple | range | np.ndarray):
        return None if seed is None else clean_seed(seed)
    if getattr(seed, "ndim", 1) != 1 or len(seed[: count + 1]) != count:
        raise ValueError(f"a list of seeds must have one for each of the {count} worlds")
    return [None if one is None else clean_seed(one) for one in seed]


class Streams:
    """Seeds the worlds' streams, and remembers with what."""

    def __init__(self, values: Seeds) -> None:
        self._values = values
        #: The first world's if the rest count up from it. ``None`` until one is drawn or given.
        self._seed: int | Seeds | None = None
        self._chosen = False  # by the user
        self._needs_entropy = True

    @property
    def seed(self) -> int | tuple[int, ...]:
        """What gives the same streams again. Before any reset, it draws the one to be used."""
        if self._seed is None:
            self._take_entropy(np.ones(len(self._values), bool))
        if isinstance(self._seed, int):
            return self._seed
        assert self._seed is not None
        first = int(self._seed[0])
        return first if (self._seed == self._each(first)).all() else tuple(self._seed.tolist())

    def seed_of(self, world: int) -> int:
        seed = self.seed if self._seed is None else self._seed
        if not isinstance(seed, int):
            return int(seed[world])
        return UNKNOWN if seed == UNKNOWN else seed + world

    def begin(self, seed: int | list[int | None] | None, worlds: NDArray[np.bool_]) -> bool:
        """Seeds those of ``worlds``, a mask, that have a seed or need one. False if none did."""
        drawn = self._needs_entropy and bool(worlds.any())
        if drawn:
            self._take_entropy(worlds)
        if seed is None:
            return drawn
        if isinstance(seed, list):
            worlds = worlds & np.array([one is not None for one in seed])
        if not worlds.any():
            return drawn
        if isinstance(seed, list):
            self._set(np.array([(one or 0) % 2**64 for one in seed], np.uint64), worlds)
        else:
            self._set(seed, worlds)
        self._chosen = True
        return True

    def reseed(self, seed: int | list[int | None] | None, worlds: NDArray[np.bool_]) -> None:
        """In mid-episode, so that no seed replays the run. With no seed it takes entropy."""
        self._needs_entropy = False
        if seed is None:
            self._take_entropy(worlds)
        else:
            self.begin(seed, worlds)
        self.forget_seed()

    def seed_from(self, generator: Any) -> None:
        if not isinstance(generator, np.random.Generator | np.random.RandomState):
            raise TypeError(f"np_random must be a NumPy Generator, not {describe(generator)}")
        count = len(self._values)
        seeds = np.frombuffer(generator.bytes(8 * count), "<u8").astype(np.uint64)
        self._set(seeds, np.ones(count, bool))
        self._chosen = True
        self.forget_seed()

    def forget_seed(self) -> None:
        """The streams now hold what no known seed gives."""
        self._seed, self._needs_entropy = UNKNOWN, False

    def recall_seed(self, seed: int | None) -> None:
        """Takes a seed from someone who knows it, if it is unknown here."""
        if seed is not None and self._chosen and self.seed_of(0) == UNKNOWN:
            self._seed = seed

    def memory(self) -> dict[str, Any]:
        """All but the streams themselves, for ``recall``."""
        return {name: value for name, value in vars(self).items() if name != "_values"}

    def recall(self, memory: dict[str, Any]) -> None:
        vars(self).update(memory)

    def move_to(self, values: Seeds) -> None:
        values[...] = self._values
        self._values = values

    def put_away(self) -> None:
        """Outlasts the batch. Libraries close an environment and then fork workers that use it."""
        self._values = self._values.copy()
        self._needs_entropy = not self._chosen

    def save(self, in_snapshot: bool) -> dict[str, Any]:
        """For a pickle, which may hold the streams already."""
        state = {"seeded": self._chosen, "seed": self._seed}
        return state if in_snapshot or not self._chosen else state | {"streams": self._values}

    def load(self, state: dict[str, Any], in_snapshot: bool) -> None:
        if "streams" in state:
            self._values[...] = state["streams"]
        elif not in_snapshot:
            return
        self._seed, self._chosen = state.get("seed", UNKNOWN), state["seeded"]
        # Libraries copy one environment to get many, and then reset each with no seed.
        self._needs_entropy = not self._chosen

    def _take_entropy(self, worlds: NDArray[np.bool_]) -> None:
        self._set(int.from_bytes(os.urandom(8), "little") >> 2, worlds)  # each fits an int64

    def _set(self, seed: int | Seeds, worlds: NDArray[np.bool_]) -> None:
        seeds = self._each(seed)
        seed_streams(self._values, seeds, worlds.view(np.uint8))
        if worlds.all():
            self._seed, self._needs_entropy = seed, False
        elif self._seed is not None and self.seed_of(0) != UNKNOWN:
            self._seed = np.where(worlds, seeds, self._each(self._seed))

    def _each(self, seed: int | Seeds) -> Seeds:
        if not isinstance(seed, int):
            return seed
        return np.uint64(seed % 2**64) + np.arange(len(self._values), dtype=np.uint64)
