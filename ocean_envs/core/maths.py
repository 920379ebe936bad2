"""Functions of ``maths.pxd`` and ``angles.pxi`` for rules in Python. Both give the same bits."""

from __future__ import annotations

import functools
import math
import struct

_NOTCHES = 512
_QUARTER = _NOTCHES // 4
_NO_FRACTION = 1.5 * 2**52


def clip(value: float, limit: float) -> float:
    """The nearest number to ``value`` from ``-limit`` to ``limit``."""
    return min(max(float(value), -float(limit)), float(limit))


def saturate(value: float, limit: float) -> float:
    """The same as :func:`clip`, but quicker where the limit is seldom reached."""
    return math.copysign(limit, value) if abs(value) > limit else float(value)


def wrapped(angle: float) -> float:
    """The same direction, from -pi to pi."""
    if abs(angle) <= math.pi:
        return float(angle)
    return saturate(angle - _nearest_whole(angle * (1 / math.tau)) * math.tau, math.pi)


def sin_cos(angle: float) -> tuple[float, float]:
    """Both to 4e-16 * (1 + abs(angle)), up to 1e13 radians."""
    notch = _nearest_whole(angle * (_NOTCHES / math.tau))
    rest = angle - notch * (math.tau / _NOTCHES)
    squared = rest * rest
    rest_sin = rest + rest * squared * (-1 / 6 + squared * (1 / 120))
    rest_cos = 1 + squared * (-1 / 2 + squared * (1 / 24))
    entry = int.from_bytes(struct.pack("<d", notch + _NO_FRACTION), "little") % _NOTCHES
    sin, cos = _sines()[entry], _sines()[entry + _QUARTER]
    return sin * rest_cos + cos * rest_sin, cos * rest_cos - sin * rest_sin


def sine_and_cosine(angle: float) -> tuple[float, float]:
    """Quicker than :func:`sin_cos` up to pi / 4. Good to 1e-9, up to a million radians."""
    if abs(angle) <= math.pi / 4:
        return _small_sin(float(angle)), _small_cos(float(angle))
    if not abs(angle) <= 1e6:
        raise ValueError("math domain error")
    return _sine(angle), _sine(angle + math.pi / 2)


def _sine(angle: float) -> float:
    quarters = int(angle * (2 / math.pi) + (0.5 if angle > 0 else -0.5))
    rest = angle - quarters * (math.pi / 2)
    value = _small_cos(rest) if quarters & 1 else _small_sin(rest)
    return -value if quarters & 2 else value


def _small_sin(x: float) -> float:
    x2 = x * x
    x4 = x2 * x2
    rest = (-1 / 5040 + x2 * (1 / 362880)) + x4 * (-1 / 39916800)
    return x + x * x2 * ((-1 / 6 + x2 * (1 / 120)) + x4 * rest)


def _small_cos(x: float) -> float:
    x2 = x * x
    x4 = x2 * x2
    rest = (-1 / 720 + x2 * (1 / 40320)) + x4 * (-1 / 3628800)
    return 1 + x2 * ((-1 / 2 + x2 * (1 / 24)) + x4 * rest)


def _nearest_whole(x: float) -> float:
    return (x + _NO_FRACTION) - _NO_FRACTION


@functools.cache
def _sines() -> list[float]:
    rising = []
    for notch in range(_QUARTER):
        x, series = notch * (math.tau / _NOTCHES), 1.0
        for power in range(25, 1, -2):
            series = 1 - series * x * x / (power * (power - 1))
        rising.append(x * series)
    half = [*rising, 1.0, *rising[:0:-1]]
    return [*half, *(0 - sine for sine in half), *rising]
