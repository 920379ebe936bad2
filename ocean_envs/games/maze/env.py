"""Maze: its arguments, spaces and looks. The rules are in rules.pyx."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core import scene as s
from ocean_envs.core.config import Config, IntRange, Range, arg
from ocean_envs.core.game import Arrays, Game, expect, expect_within
from ocean_envs.core.keys import Keys, arrows
from ocean_envs.core.spaces import state_box
from ocean_envs.games.maze.layout import read_layout
from ocean_envs.games.maze.rules import WALKERS, Limit, MazeRules, Tile, cells_needed

MIN_SIZE, DEFAULT_SIZE, MAX_SIZE = 5, 15, int(Limit.MAX_SIZE)
LAST_TILE = int(max(Tile))
UNSEEN_LIGHT = 0.45
FLOOR = s.Tile(s.NIGHT)
PALETTE: dict[int, s.Tile] = {
    Tile.WALL: s.Tile((84, 101, 138), "##"),
    Tile.FLOOR: FLOOR,
    Tile.GOAL: s.Tile(s.YELLOW, "()", "dot", ground=FLOOR),
} | {
    tile: s.Tile(s.GREY, glyph, "block", ground=FLOOR)
    for tile, glyph in zip(WALKERS, ("/\\", "=>", "\\/", "<="), strict=True)
}
OWN_WALKER = s.Tile(s.TEAL, "@@", "block", ground=FLOOR)


@dataclass(frozen=True)
class MazeConfig(Config):
    size: IntRange = arg(
        DEFAULT_SIZE,
        "cells along a side, outer wall included; an even size rounds down",
        low=MIN_SIZE,
        high=MAX_SIZE,
        shared=True,
    )
    loops: Range = arg(
        0.0, "the chance that a wall between two rooms is opened", low=0, high=1, shared=True
    )
    num_levels: int = arg(0, "how many levels to draw from; 0 is no limit", low=0, shared=True)
    start_level: int = arg(0, "the first of those levels", low=0, shared=True)
    layout: str | None = arg(None, "a maze drawn as text, in place of generated ones")
    vision: int = arg(5, "how many cells a walker sees in each direction", low=1, high=64)
    obs_type: Literal["flat", "grid"] = arg("flat", "the view as a vector or as a square")
    goal_reward: float = arg(1.0, "for reaching the goal")
    step_reward: float = arg(0.0, "for every step, the last included")
    race: bool = arg(False, "whether the first to arrive ends everyone's episode", shared=True)

    def check(self) -> None:
        if self.layout is not None and (self.size != DEFAULT_SIZE or self.loops != 0):
            raise ValueError("size and loops shape generated mazes: leave them out with a layout")


class Maze(Game[MazeConfig]):
    """Find the goal of a maze that you see only in part.

    Each reset draws a level, and the level decides the walls, the goal and the starts. A walker
    starts on a random floor cell. Each step it turns to face 0 up, 1 right, 2 down or 3 left, and
    moves one cell unless a wall is there. Reaching the goal gives a reward and a score of 1, and
    ends its episode.

    Walkers move at once, and no two share a cell. Of several who face one free cell, a fair draw
    lets one in. Two who face each other swap places. Otherwise a cell that held a walker when the
    step began is closed. Any number can reach the goal together.
    """

    title = "Maze"
    config_class = MazeConfig
    rules = MazeRules
    agent_name = "walker"
    max_seats = 65_536
    keys = Keys(arrows(up=0, right=1, down=2, left=3), mode="turns")
    training_aids = ("start_level",)
    play_defaults: ClassVar = {"max_episode_steps": -1}

    @classmethod
    def natural_agents(cls, config: MazeConfig) -> int:
        return 4 if config.layout is None else min(4, read_layout(config.layout).num_starts)

    def setup(self) -> None:
        config, vision = self.config, self.config.vision
        self.layout = None if config.layout is None else read_layout(config.layout)
        if self.layout is None:
            smallest, largest = int(np.min(config.size)), int(np.max(config.size))
            width = height = largest if largest % 2 else largest - 1
            rooms = ((smallest - 1) // 2) ** 2
            room, place = 2 * (rooms - 1), f"a maze of size {smallest}"
        else:
            height, width = self.layout.tiles.shape
            room, place = len(self.layout.spawns), "this layout"
        if self.num_seats > room:
            raise ValueError(f"{self.num_seats:,} walkers do not fit: {place} holds {room:,}")
        self.num_cells = cells_needed(width, height, vision)

        view = 2 * vision + 1
        shape = (view, view) if config.obs_type == "grid" else (view * view,)
        self.observation_space = spaces.Box(int(min(Tile)), LAST_TILE, shape, np.uint8)
        self.action_space = spaces.Discrete(4)

    # A maze's lines are packed into its world's cells, with `vision` walls around each.

    def tiles(self, arrays: Arrays, world: int) -> NDArray[np.uint8]:
        """The whole of one world's maze, as a ``(height, width)`` view."""
        width, height = arrays["mazes"][["width", "height"]][world].tolist()
        return self._unpack(arrays["tiles"][world], width, height)

    def distances(self, arrays: Arrays, world: int) -> NDArray[np.uint16]:
        """The moves from each of those tiles to the goal, and 0 where there is no way."""
        height, width = self.tiles(arrays, world).shape
        return self._unpack(arrays["distances"][world], width, height)

    def pack(self, board: NDArray[Any], around: Any = 0) -> NDArray[Any]:
        """The cells that hold ``board``, with ``around`` in those between its lines."""
        height, width = board.shape
        cells = np.full(cells_needed(width, height, self.config.vision), around, board.dtype)
        self._unpack(cells, width, height)[:] = board
        return cells

    def cells(self, places: NDArray[Any], width: int) -> NDArray[np.int32]:
        """The cell of each ``(x, y)`` in a maze of this width."""
        x, y = (places + self.config.vision).T
        return (y * (width + self.config.vision) + x).astype(np.int32)

    def array_lengths(self, arrays: Arrays) -> dict[str, int]:
        return dict.fromkeys(("tiles", "distances"), self._cells_for(arrays["mazes"]["width"]))

    def _cells_for(self, widths: NDArray[Any]) -> int:
        """Enough for the mazes to come, and for those in play, which may be larger."""
        if self.layout is not None:
            return self.num_cells
        widest = int(np.clip(widths.max(), 0, MAX_SIZE))
        return max(self.num_cells, cells_needed(widest, widest, self.config.vision))

    def _unpack(self, cells: NDArray[Any], width: int, height: int) -> NDArray[Any]:
        vision = self.config.vision
        stride = width + vision
        return cells[vision * stride :][: height * stride].reshape(height, stride)[:, vision:]

    def make_state_space(self) -> spaces.Box:
        height, width = (MAX_SIZE, MAX_SIZE) if self.layout is None else self.layout.tiles.shape
        tile, walker = [(min(Tile), LAST_TILE)], [(-1, width - 1), (-1, height - 1)]
        return state_box(np.int16, (width * height, tile), (self.num_seats, walker))

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        board, vision = self.tiles(arrays, world), self.config.vision
        walker = arrays["walkers"][world, seat]
        y, x = (i - vision for i in divmod(int(walker["cell"]), board.shape[1] + vision))
        light = np.where(board == Tile.GOAL, 1, UNSEEN_LIGHT)
        light[max(y - vision, 0) : y + vision + 1, max(x - vision, 0) : x + vision + 1] = 1
        return s.Scene(
            tiles=board,
            palette=PALETTE,
            shapes=[s.Pieces((x, y), OWN_WALKER)],
            light=light,
            focus=(x + 0.5, y + 0.5),
            view=(min(board.shape[1], MAX_SIZE), min(board.shape[0], MAX_SIZE)),
            status=(
                f"level {arrays['level'][world, seat]}   "
                f"steps {arrays['agents']['steps'][world, seat]}   "
                f"shortest {arrays['shortest_path'][world, seat]}"
            ),
            pixels=(576, 608),
        )

    def migrate(self, fields: dict[str, NDArray[Any]], version: int) -> None:
        if "small_tiles" not in fields:
            return
        # Each maze was in one of two arrays, and the other held zeros.
        cells = self._cells_for(fields["mazes.width"])
        fields["distances"] = fields["distances"][:, :cells]
        fields["tiles"] = np.zeros(fields["distances"].shape, np.uint8)
        for name in ("small_tiles", "large_tiles"):
            part = fields.pop(name)[:, :cells]
            fields["tiles"][:, : part.shape[1]] |= part

    def check_state(self, arrays: Arrays) -> None:
        mazes, walkers, agents = arrays["mazes"], arrays["walkers"], arrays["agents"]
        expect_within(walkers["inside"], 0, agents["playing"] | agents["leaving"], "inside")
        shapes = np.unique(np.stack([mazes["width"], mazes["height"]], axis=1), axis=0).tolist()
        for width, height in shapes:
            if self.layout is None:
                expect(MIN_SIZE <= width == height <= MAX_SIZE, "a maze of an allowed size")
            else:
                expect((height, width) == self.layout.tiles.shape, "a maze of the layout's size")
        for name, length in self.array_lengths(arrays).items():
            expect(arrays[name].shape[1] >= length, f"{name} for the whole of each maze")
        for width, height in shapes:
            chosen = (mazes["width"] == width) & (mazes["height"] == height)
            within = self.pack(np.ones((height, width), bool), False)
            _check_mazes(arrays["tiles"][chosen], walkers[chosen], within)


def _check_mazes(cells: NDArray[Any], walkers: NDArray[Any], within: NDArray[Any]) -> None:
    tiles, unused = np.hsplit(cells, [len(within)])
    expect(within | (tiles == Tile.WALL), "walls round the maze")
    expect(unused == 0, "nothing after the maze")
    expect_within(walkers["cell"], 0, len(within) - 1, "walkers' cells")
    expect(within[walkers["cell"]], "walkers in the maze")
    worlds, seats = np.nonzero(walkers["inside"])
    crowds = np.zeros(tiles.shape, np.int32)
    np.add.at(crowds, (worlds, walkers["cell"][worlds, seats]), 1)
    expect(crowds == np.isin(tiles, WALKERS), "one walker on each walker's tile")
