"""The scene of a game that draws none of its own: its state, as numbers and perhaps a board."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core import scene as s
from ocean_envs.core.step.fields import flatten

_LINES, _WIDTH, _PANEL_WIDTH, _VALUES = 16, 48, 22, 12
_NOT_SHOWN = ("agents", "rng", "params")
_PALETTE = {0: s.FLOOR} | {
    code: s.Tile(s.agent_color(code - 1), f"{code % 100:2}", "block", str(code), ground=s.FLOOR)
    for code in range(1, 256)
}


def plain_scene(arrays: Mapping[str, NDArray[Any]], world: int, seat: int) -> s.Scene:
    own = {name: array[world : world + 1] for name, array in arrays.items()}
    flat = flatten({name: array for name, array in own.items() if name not in _NOT_SHOWN})
    fields = {name.removeprefix("state."): values[0, ...] for name, values in flat.items()}
    agent = arrays["agents"][world, seat]
    status = f"step {agent['steps']}   return {agent['episode_return']:g}"

    if board := next((name for name, values in fields.items() if _is_board(values)), None):
        tiles = fields.pop(board).view(np.uint8)
        panel = [s.Entry(_line(name, values, _PANEL_WIDTH)) for name, values in fields.items()]
        return s.Scene(tiles=tiles, palette=_PALETTE, status=status, panel=panel[:_LINES])

    lines = [_line(name, values, _WIDTH) for name, values in fields.items()][:_LINES]
    width = max([_WIDTH // 2, *map(len, lines)])  # with a floor, so that the text keeps still
    top = _LINES + 2 - len(lines)
    return s.Scene(
        bounds=(-1, 0, _WIDTH + 1, 2 * _LINES + 2),
        shapes=[
            s.Text((_WIDTH / 2, top + 2 * row), line.ljust(width), 1)
            for row, line in enumerate(lines)
        ],
        status=status,
    )


def _is_board(values: NDArray[Any]) -> bool:
    return values.ndim == 2 and min(values.shape) > 1 and values.itemsize == 1


def _line(name: str, values: NDArray[Any], width: int) -> str:
    shown = values.flat[:_VALUES].tolist()
    words = (f"{value:.4g}" if isinstance(value, float) else str(value) for value in shown)
    line = f"{name} = {' '.join(words)}"
    whole = len(line) <= width and values.size <= _VALUES
    return line if whole else line[: width - 4] + " ..."
