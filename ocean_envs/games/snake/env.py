"""Snake: its arguments, spaces and looks. The rules are in rules.pyx."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core import scene as s
from ocean_envs.core.config import Config, arg
from ocean_envs.core.game import Arrays, Game, expect, expect_within
from ocean_envs.core.keys import Keys, arrows
from ocean_envs.core.spaces import state_box
from ocean_envs.games.snake.rules import LINK, SnakeRules, Tile

CELLS_PER_SNAKE = 900
FOOD_PER_SNAKE = 16
MAX_SIDE = 32_768
PALETTE: dict[int, s.Tile] = {
    Tile.FOOD: s.Tile(s.YELLOW, "()", "dot", ground=s.FLOOR),
    Tile.CORPSE: s.Tile(s.GREY, "::", "dot", ground=s.FLOOR),
    Tile.EMPTY: s.FLOOR,
    Tile.HEAD: s.Tile(s.WHITE, "@@", "block", ground=s.FLOOR),
    Tile.WALL: s.WALL,
} | dict.fromkeys(range(Tile.BODY, 256, LINK), s.Tile(s.TEAL, "oo", "block", ground=s.FLOOR))


@dataclass(frozen=True)
class SnakeConfig(Config):
    width: int | None = arg(None, "columns; None gives 900 cells a snake", low=1, high=MAX_SIDE)
    height: int | None = arg(None, "rows; None gives 900 cells a snake", low=1, high=MAX_SIDE)
    num_food: int | None = arg(None, "pieces of food; None gives 16 a snake", low=0, high=2**24)
    vision: int = arg(5, "how many cells a snake sees in each direction", low=1, high=64)
    obs_type: Literal["flat", "grid"] = arg("flat", "the view as a vector or as a square")
    food_reward: float = arg(0.1, "for eating food")
    corpse_reward: float = arg(0.1, "for eating a corpse")
    death_reward: float = arg(-1.0, "for dying")
    max_length: int = arg(1024, "a snake this long eats but grows no more", low=1, high=65_536)
    corpses: bool = arg(True, "whether a dead snake leaves corpses")


class Snake(Game[SnakeConfig]):
    """Many snakes on one walled grid.

    A snake starts as a head on a random free cell. Each step all snakes move at once: 0 up,
    1 right, 2 down, 3 left. Turning back into the neck means going straight on.

    Food and corpses give a reward and one cell of growth. Eaten food reappears on a random empty
    cell. A snake dies if it enters a wall or a cell that held any snake when the step began, or
    if another head enters the same cell. Every second segment of it, from the head, becomes a
    corpse. On a board with no empty cell a snake spawns on something edible, and with none of
    that either it dies at its first step. The score is the snake's length.
    """

    title = "Snake"
    config_class = SnakeConfig
    rules = SnakeRules
    agent_name = "snake"
    max_seats = 65_536
    keys = Keys(arrows(up=0, right=1, down=2, left=3))
    play_defaults: ClassVar = {"num_agents": 12, "max_episode_steps": -1}

    @classmethod
    def natural_agents(cls, config: SnakeConfig) -> int:
        return 4

    def setup(self) -> None:
        config, snakes = self.config, self.num_seats
        area = CELLS_PER_SNAKE * snakes
        side = math.isqrt(area - 1) + 1
        self.width = config.width or min(-(-area // (config.height or side)), MAX_SIDE)
        self.height = config.height or min(-(-area // self.width), MAX_SIDE)
        room = self.width * self.height - snakes
        board = f"a board of {self.width}x{self.height} cells"
        if room < 0:
            raise ValueError(f"{snakes:,} snakes do not fit on {board}")
        default_food = min(FOOD_PER_SNAKE * snakes, (room + 1) // 2)
        self.num_food = default_food if config.num_food is None else config.num_food
        if self.num_food > room:
            raise ValueError(f"num_food is {self.num_food:,}, but {board} has room for {room:,}")

        view = 2 * config.vision + 1
        shape = (view, view) if config.obs_type == "grid" else (view * view,)
        self.observation_space = spaces.Box(int(min(Tile)), int(max(Tile)), shape, np.uint8)
        self.action_space = spaces.Discrete(4)

    def make_state_space(self) -> spaces.Box:
        snake = [(-1, self.width - 1), (-1, self.height - 1), (0, 3), (0, 2**15 - 1)]
        tile = [(min(Tile), max(Tile))]
        return state_box(np.int16, (self.width * self.height, tile), (self.num_seats, snake))

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        snakes, tiles = arrays["snakes"][world], arrays["tiles"][world]
        lengths, stride = snakes["length"], tiles.shape[1]
        hidden = self.config.vision - 1  # the wall is drawn one cell thick

        def places(cells: Any) -> NDArray[Any]:
            return np.stack(np.divmod(cells, stride)[::-1], axis=-1) - hidden

        def body(snake: int) -> NDArray[Any]:
            cells = [int(snakes["tail"][snake])]
            for _ in range(lengths[snake] - 1):
                cells.append(cells[-1] + (-stride, 1, stride, -1)[tiles.item(cells[-1]) // LINK])
            return places(cells[::-1])

        heads, leaders = places(snakes["head"]), np.argsort(-lengths, kind="stable")[:16].tolist()
        ranking = [s.Entry(f"snake {i}", lengths[i], s.agent_color(i)) for i in leaders]
        return s.Scene(
            tiles=tiles[hidden:, hidden:][: self.height + 2, : self.width + 2],
            palette=PALETTE,
            chains=s.Chains(heads, lengths, body),
            focus=tuple(heads[seat] + 0.5),
            view=(32, 32),
            status=f"snake {seat}   length {lengths[seat]}",
            panel=[s.Heading("longest"), *ranking] if self.num_seats > 1 else [],
        )

    def check_state(self, arrays: Arrays) -> None:
        tiles, snakes, border = arrays["tiles"], arrays["snakes"], self.config.vision
        inside = np.zeros(tiles.shape[1:], bool)
        inside[border:-border, border:-border] = True
        expect((tiles == Tile.WALL) | inside, "walls round the board")
        expect_within(snakes["length"], 0, arrays["params"]["max_length"], "length")
        for end in (snakes["head"], snakes["tail"]):
            expect(inside.ravel()[end], "snakes on the board")
        taken = (tiles == Tile.HEAD) | (tiles % LINK == Tile.BODY)
        expect(snakes["length"].sum() == taken.sum(), "no stray segments")
        owners, cells = segments(snakes, tiles)
        is_head = cells == (snakes["head"] + _first_cells(tiles)).ravel()[owners]
        found = tiles.ravel()[cells]
        expect(np.where(is_head, found == Tile.HEAD, found % LINK == Tile.BODY), "whole snakes")
        expect(len(np.unique(cells)) == len(cells), "snakes that do not overlap")
        expect(is_head[np.diff(owners, append=-1) != 0], "each snake to end in its head")


def segments(snakes: NDArray[Any], tiles: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The seat and the cell of every segment, snake after snake, each from tail to head.

    Both arrays have the world as their first axis, and both results count on across worlds.
    """
    lengths = snakes["length"].ravel()
    moves = np.array([-tiles.shape[2], 1, tiles.shape[2], -1])
    cells = np.empty(lengths.sum(), np.int64)
    ends = np.cumsum(lengths)
    places, walkers = ends - lengths, (snakes["tail"] + _first_cells(tiles)).ravel()
    while (going := places < ends).any():
        places, ends, walkers = places[going], ends[going], walkers[going]
        cells[places] = walkers
        places, walkers = places + 1, (walkers + moves[tiles.ravel()[walkers] // LINK]) % tiles.size
    return np.repeat(np.arange(len(lengths)), lengths), cells


def _first_cells(grids: NDArray[Any]) -> NDArray[Any]:
    return grids[0].size * np.arange(len(grids))[:, None]
