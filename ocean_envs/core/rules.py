"""What a game in one file imports. ``docs/rules.md`` describes such a file."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from ocean_envs.core import rng as _rng
from ocean_envs.core.config import Config, arg
from ocean_envs.core.maths import clip, saturate, sin_cos, sine_and_cosine, wrapped
from ocean_envs.core.rng import chance, uniform
from ocean_envs.core.structs import Struct, copy

if TYPE_CHECKING:  # as the rules read them
    Range = float
    float32 = float
    IntRange = int
    int8 = int
    uint8 = int
    int16 = int
    uint16 = int
    int32 = int
    uint32 = int
    Array: Any
else:
    from ocean_envs.core.config import IntRange, Range
    from ocean_envs.core.structs import Array, float32, int8, int16, int32, uint8, uint16, uint32

__all__ = [
    "Agent",
    "Array",
    "Config",
    "IntRange",
    "Range",
    "Rng",
    "Struct",
    "arg",
    "below",
    "chance",
    "clip",
    "copy",
    "float32",
    "int8",
    "int16",
    "int32",
    "saturate",
    "sin_cos",
    "sine_and_cosine",
    "uint8",
    "uint16",
    "uint32",
    "uniform",
    "wrapped",
]


class Agent(Struct):
    """The agent in a seat. It has the layout of the struct in ``batch.pxd``."""

    _frozen = frozenset({"playing", "leaving", "steps", "episode_return"})

    reward: float  # add to it during a step
    score: float  # the game's own measure of this episode, 0 at its start
    terminated: bool  # set it to end the episode
    playing: bool
    leaving: bool
    steps: int
    episode_return: float


class Rng:
    """A world's random stream, for :func:`below`, :func:`uniform` and :func:`chance`."""


def below(rng: Rng, count: int) -> int:
    """A whole number from 0 to ``count - 1``."""
    if not 0 < operator.index(count) < 2**31:
        raise ValueError(f"below needs a count from 1 to {2**31 - 1}, not {count}")
    return _rng.below(rng, count)
