"""Snake: its arguments, spaces and looks. The rules are in rules.pyx."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces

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

        # The wall is as thick as a snake can see, so no view needs a bounds check.
        self.shape = self.height + 2 * config.vision, self.width + 2 * config.vision
        self.offsets = (-self.shape[1], 1, self.shape[1], -1)
        self.snake_limits = [(-1, self.width - 1), (-1, self.height - 1), (0, 3), (0, 2**15 - 1)]
        view = 2 * config.vision + 1
        shape = (view, view) if config.obs_type == "grid" else (view * view,)
        self.observation_space = spaces.Box(int(min(Tile)), int(max(Tile)), shape, np.uint8)
        self.action_space = spaces.Discrete(4)

    def make_state_space(self) -> spaces.Box:
        board = self.width * self.height, [(min(Tile), max(Tile))]
        return state_box(np.int16, board, (self.num_seats, self.snake_limits))

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        snakes, tiles = arrays["snakes"][world], arrays["tiles"][world]
        lengths, hidden = snakes["length"], self.config.vision - 1  # one cell of wall is drawn

        def places(cells: Any) -> np.ndarray:
            return np.stack(np.divmod(cells, self.shape[1])[::-1], axis=-1) - hidden

        def body(snake: int) -> np.ndarray:
            cells = [int(snakes["tail"][snake])]
            for _ in range(lengths[snake] - 1):
                cells.append(cells[-1] + self.offsets[tiles.item(cells[-1]) // LINK])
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
        tiles, snakes, lengths = arrays["tiles"], arrays["snakes"], arrays["snakes"]["length"]
        inside = np.pad(np.ones((self.height, self.width), bool), self.config.vision)
        expect((tiles == Tile.WALL) | inside, "walls round the board")
        ends = np.stack([snakes["head"], snakes["tail"]])
        expect(inside.take(ends), "snakes on the board")
        expect_within(lengths, 0, arrays["params"]["max_length"], "length")
        heads, cells = (ends + inside.size * np.arange(len(tiles))[:, None])[:, lengths > 0]
        expect(np.array_equal(np.sort(heads), np.flatnonzero(tiles == Tile.HEAD)), "one head each")
        expect(lengths.sum() == len(heads) + np.sum(tiles % LINK == Tile.BODY), "no stray segments")
        # All walk up from their tails. Two that overlapped would end in the same head.
        for walked in range(1, lengths.max()):
            going = lengths[lengths > 0] > walked
            links, found = np.divmod(tiles.take(cells[going]), LINK)
            expect(found == Tile.BODY, "whole snakes")
            cells[going] += np.take(self.offsets, links)
        expect(cells == heads, "each snake to end in its head")
