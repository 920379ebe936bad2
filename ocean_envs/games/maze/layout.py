"""Reads a maze that a user has drawn as text."""

from __future__ import annotations

import functools
import re
from collections.abc import Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocean_envs.games.maze.rules import MAX_SIDE, WALKABLE, Tile

MAX_CHARACTERS = 2**20
START = "S"
SYMBOLS = {
    "#": Tile.WALL,
    ".": Tile.FLOOR,
    " ": Tile.FLOOR,
    START: Tile.FLOOR,
    "G": Tile.GOAL,
}

Place = tuple[int, int]  # (x, y)


class Layout(NamedTuple):
    tiles: NDArray[np.uint8]
    #: Moves to the nearest goal, and 0 where there is no way.
    distances: NDArray[np.uint16]
    #: The ``(x, y)`` of the starts, then of the free floor that they lead to, nearest first.
    spawns: NDArray[np.int64]
    num_starts: int


class _Drawing:
    """The rows of a layout, and where each stands in the user's text."""

    def __init__(self, text: str) -> None:
        lines = re.split("\r\n|\r|\n", text.removeprefix("\ufeff"))
        drawn = {number: line.rstrip() for number, line in enumerate(lines, 1) if line.strip()}
        self.indent = min((len(line) - len(line.lstrip()) for line in drawn.values()), default=0)
        self.lines = {number: line[self.indent :] for number, line in enumerate(lines, 1)}
        rows = {number: line[self.indent :] for number, line in drawn.items()}
        rows |= self._rows_of_spaces(rows) if rows else {}
        self.line_numbers = sorted(rows)
        self.rows = [rows[number] for number in self.line_numbers]

    def _rows_of_spaces(self, rows: dict[int, str]) -> dict[int, str]:
        """The lines with nothing but spaces that are rows of floor, not blank lines."""
        first, last = min(rows), max(rows)
        width = len(rows[first])
        # Spaces between two rows are always a row, so `check` refuses too few of them.
        numbers = [n for n in range(first, last) if n not in rows and self.lines[n]]
        # Outside them, they are one if they have the very width and no wall shuts them out.
        for number, outwards in ((first, -1), (last, 1)):
            is_open = bool(rows[number].strip("#"))
            while is_open and self.lines.get(number := number + outwards) == " " * width:
                numbers.append(number)
        return {number: self.lines[number][:width] for number in numbers}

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
            if row[0].isspace() and not row.isspace():
                raise self.error(0, y, "this row is indented differently from the others")
            for x, symbol in enumerate(row):
                if symbol not in SYMBOLS:
                    raise self.error(x, y, self._unknown(symbol))
            if len(row) > MAX_SIDE:
                raise self.error(MAX_SIDE, y, f"a layout has at most {MAX_SIDE} columns")
            if len(row) != width:
                problem = f"this row has {len(row)} cells, but the first has {width}"
                shorter = y if len(row) < width else 0
                if self.lines[self.line_numbers[shorter]].endswith(" "):
                    problem += ". Write . for floor at a row's end, and leave blank lines empty"
                raise self.error(min(len(row), width), y, problem)

    def _unknown(self, symbol: str) -> str:
        names = {each: tile.name.lower() for each, tile in SYMBOLS.items()} | {START: "start"}
        known = ", ".join(f"{each!r} ({name})" for each, name in names.items())
        problem = f"{symbol!r} is not one of {known}"
        if len(self.rows) == 1:
            problem += ". For a file, pass its text, or --layout @FILE on the command line"
        return problem

    def find(self, tiles: Set[Tile]) -> list[Place]:
        symbols = {symbol for symbol, tile in SYMBOLS.items() if tile in tiles}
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
    goals, floor = drawing.find({Tile.GOAL}), drawing.find({Tile.FLOOR})
    walkable = set(drawing.find(WALKABLE))
    if not goals:
        raise drawing.error(width - 1, height - 1, "it ends without a goal (G)")

    to_goal = _flood(goals, walkable)
    starts = [(x, y) for x, y in floor if drawing.rows[y][x] == START]
    starts = starts or [place for place in floor if place in to_goal]
    if not starts:
        raise drawing.error(*goals[0], "no floor leads to this goal")
    for start in starts:
        if start not in to_goal:
            raise drawing.error(*start, "no path leads from this start to a goal")

    distances = np.zeros(tiles.shape, np.uint16)
    for (x, y), distance in to_goal.items():
        distances[y, x] = distance
    spawns = [(x, y) for x, y in _flood(starts, walkable) if tiles[y, x] == Tile.FLOOR]
    return Layout(tiles, distances, np.array(spawns), len(starts))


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
