"""The functions of ``rng.pxd`` for games in plain Python. Both give the same numbers.

A stream is any mutable sequence whose first item is its state, such as ``self.rng(world)``.
"""

from __future__ import annotations

from typing import Any

_MASK = 2**64 - 1


def scramble(bits: int) -> int:
    """A hash in which every bit of the result depends on every bit of ``bits``."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9 & _MASK
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB & _MASK
    return bits ^ (bits >> 31)


def random_bits(rng: Any) -> int:
    """The next 64 bits of the stream."""
    rng[0] = state = (int(rng[0]) + 0x9E3779B97F4A7C15) & _MASK
    return scramble(state)


def below(rng: Any, count: int) -> int:
    """A whole number from 0 to ``count - 1``."""
    return (random_bits(rng) >> 32) * int(count) >> 32


def uniform(rng: Any, low: float, high: float) -> float:
    """A number from ``low`` to ``high``."""
    return float(low) + (float(high) - float(low)) * ((random_bits(rng) >> 11) / 2**53)


def chance(rng: Any, probability: float) -> bool:
    """True with the given probability."""
    return uniform(rng, 0, 1) < probability


def side_stream(rng: Any, salt: int) -> list[int]:
    """A stream of its own for a bot, which must not advance the world's. One for each salt."""
    return [scramble(int(rng[0]) ^ scramble(int(salt) + 1))]
