"""Reads a maze that a user has drawn as text."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocean_envs.games.maze.rules import Tile

MAX_SIDE = 255  # so that every distance fits in 16 bits
MAX_CHARACTERS = 2**20
SYMBOLS = {"#": Tile.WALL, ".": Tile.FLOOR, " ": Tile.FLOOR, "S": Tile.FLOOR, "G": Tile.GOAL}

Place = tuple[int, int]  # (x, y)


class Layout(NamedTuple):
    tiles: NDArray[np.uint8]
    #: Moves to the nearest goal, and 0 where there is no way.
    distances: NDArray[np.uint16]
    #: The ``(x, y)`` of the starts, then of the floor that they lead to, nearest first.
    spawns: NDArray[np.int64]
    num_starts: int


class _Drawing:
    """The rows of a layout, and where each stands in the user's text."""

    def __init__(self, text: str) -> None:
        lines = re.split("\r\n|\r|\n", text.removeprefix("\ufeff"))
        drawn = {number: line.rstrip() for number, line in enumerate(lines, 1) if line.strip()}
        self.indent = min((len(line) - len(line.lstrip()) for line in drawn.values()), default=0)
        self.line_numbers = list(drawn)
        self.rows = [line[self.indent :] for line in drawn.values()]

    def error(self, x: int, y: int, problem: str) -> ValueError:
        line = self.line_numbers[y] if self.rows else 1
        return ValueError(f"layout, line {line}, column {self.indent + x + 1}: {problem}")

    def check(self) -> None:
        if not self.rows:
            raise self.error(0, 0, "it is empty")
        if len(self.rows) > MAX_SIDE:
            raise self.error(0, MAX_SIDE, f"a layout has at most {MAX_SIDE} rows")
        width = len(self.rows[0])
        for y, row in enumerate(self.rows):
            if row[0].isspace():
                raise self.error(0, y, "this row is indented differently from the others")
            for x, symbol in enumerate(row):
                if symbol not in SYMBOLS:
                    raise self.error(x, y, self._unknown(symbol))
            if len(row) > MAX_SIDE:
                raise self.error(MAX_SIDE, y, f"a layout has at most {MAX_SIDE} columns")
            if len(row) != width:
                problem = f"this row has {len(row)} cells, but the first has {width}"
                raise self.error(min(len(row), width), y, problem)

    def _unknown(self, symbol: str) -> str:
        problem = f"{symbol!r} is not # (wall), . or space (floor), S (start) or G (goal)"
        if len(self.rows) == 1:
            problem += ". For a file, pass its text, or --layout @FILE on the command line"
        return problem

    def find(self, symbols: str) -> list[Place]:
        return [
            (x, y) for y, row in enumerate(self.rows) for x, s in enumerate(row) if s in symbols
        ]


@functools.lru_cache(maxsize=4)  # `configure` and `restore` set the game up again
def read_layout(text: str) -> Layout:
    """The maze in ``text``, or a ``ValueError`` with the line and column of its first fault."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"layout has {len(text):,} characters, and the most is {MAX_CHARACTERS:,}")
    drawing = _Drawing(text)
    drawing.check()
    tiles = np.array([[SYMBOLS[symbol] for symbol in row] for row in drawing.rows], np.uint8)
    height, width = tiles.shape
    goals, floor = drawing.find("G"), drawing.find(". S")
    if not goals:
        raise drawing.error(width - 1, height - 1, "it ends without a goal (G)")

    to_goal = _flood(goals, set(floor))
    starts = drawing.find("S") or [place for place in floor if place in to_goal]
    if not starts:
        raise drawing.error(*goals[0], "no floor leads to this goal")
    for start in starts:
        if start not in to_goal:
            raise drawing.error(*start, "no path leads from this start to a goal")

    distances = np.zeros(tiles.shape, np.uint16)
    for (x, y), distance in to_goal.items():
        distances[y, x] = distance
    return Layout(tiles, distances, np.array(list(_flood(starts, set(floor)))), len(starts))


def _flood(sources: list[Place], floor: set[Place]) -> dict[Place, int]:
    """The moves over ``floor`` to each place that ``sources`` lead to, nearest first."""
    moves = dict.fromkeys(sources, 0)
    queue = list(sources)
    for x, y in queue:
        for beside in ((x, y - 1), (x + 1, y), (x, y + 1), (x - 1, y)):
            if beside in floor and beside not in moves:
                moves[beside] = moves[x, y] + 1
                queue.append(beside)
    return moves
