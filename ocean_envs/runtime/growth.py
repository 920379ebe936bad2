"""Snapshots of arrays that grow when ``configure`` asks for larger worlds.

Such an array never shrinks, and what a world does not use of it is zeros. A snapshot leaves that
out, so one state has one snapshot whatever sizes came before.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.game import Arrays, Game, expect


def trimmed(needed: dict[str, int], arrays: Arrays) -> Arrays:
    return {**arrays, **{name: arrays[name][:, :length] for name, length in needed.items()}}


def make_alike(
    game: Game[Any], saved: dict[str, NDArray[Any]], state: Arrays
) -> dict[str, NDArray[Any]]:
    """Pads what ``saved`` has too short, and returns arrays like ``state`` with room for it all."""
    like = dict(state)
    for name in game.array_lengths(state).keys() & saved.keys():
        worlds, length = state[name].shape
        expect(saved[name].shape[:-1] == (worlds,), f"{name} for each world")
        saved[name] = np.pad(saved[name], [(0, 0), (0, max(length - saved[name].shape[1], 0))])
        like[name] = np.empty(saved[name].shape, state[name].dtype)
    return like
