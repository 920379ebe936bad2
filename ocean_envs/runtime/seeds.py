"""From a user's seed to one for each world."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.config import describe


def clean_seed(seed: Any) -> int:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer):
        raise TypeError(f"a seed must be a whole number or None, not {describe(seed)}")
    if seed < 0:
        raise ValueError(f"a seed must not be negative, and this is {describe(seed)}")
    return int(seed)


def world_seeds(seed: Any, count: int) -> tuple[NDArray[np.uint64], NDArray[np.bool_]]:
    """One seed a world, fresh entropy where none was given, and which were given."""
    if seed is not None and not isinstance(seed, list | tuple | range | np.ndarray):
        first = np.uint64(clean_seed(seed) % 2**64)
        return first + np.arange(count, dtype=np.uint64), np.ones(count, bool)
    seeds = np.frombuffer(os.urandom(8 * count), np.uint64).copy()
    given = np.zeros(count, bool)
    if seed is not None:
        if getattr(seed, "ndim", 1) != 1 or len(seed[: count + 1]) != count:
            raise ValueError(f"a list of seeds must have one for each of the {count} worlds")
        for world, one in enumerate(seed):
            if one is not None:
                seeds[world], given[world] = clean_seed(one) % 2**64, True
    return seeds, given
