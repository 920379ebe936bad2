"""The scene of a game that draws none of its own: its state, as numbers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from ocean_envs.core.scene import Scene, Text
from ocean_envs.core.step.fields import flatten

_LINES, _WIDTH, _VALUES = 16, 48, 8
_NOT_SHOWN = ("agents", "rng", "params")


def plain_scene(arrays: Mapping[str, NDArray[Any]], world: int, seat: int) -> Scene:
    own = {name: array[world : world + 1] for name, array in arrays.items()}
    fields = flatten({name: array for name, array in own.items() if name not in _NOT_SHOWN})
    lines = [_line(name, values) for name, values in fields.items()][:_LINES]
    agent = arrays["agents"][world, seat]
    return Scene(
        bounds=(0, 0, _WIDTH, 2 * _LINES + 2),
        shapes=[Text((_WIDTH / 2, 2 + 2 * row), line, 1) for row, line in enumerate(lines)],
        status=f"step {agent['steps']}   return {agent['episode_return']:g}",
    )


def _line(name: str, values: NDArray[Any]) -> str:
    shown = values.flat[:_VALUES].tolist()
    words = (f"{value:.4g}" if isinstance(value, float) else str(value) for value in shown)
    line = f"{name} = {' '.join(words)}"
    whole = len(line) <= _WIDTH and values.size <= _VALUES
    return line if whole else line[: _WIDTH - 4] + " ..."
