"""2048: its arguments, spaces and looks. The rules are in rules.pyx."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core import scene as s
from ocean_envs.core.config import Config, Range, arg
from ocean_envs.core.game import Arrays, Game, expect, expect_within
from ocean_envs.core.keys import Keys, arrows
from ocean_envs.games.game2048.rules import Game2048Rules, Limit

MAX_TILE = int(Limit.MAX_TILE)
COLORS = [
    *(s.SLATE, (72, 94, 138), (78, 126, 196), s.BLUE, s.TEAL, s.GREEN),
    *(s.YELLOW, s.ORANGE, s.RED, (240, 120, 190), s.PURPLE, s.WHITE),
]
PALETTE = {0: s.Tile((27, 34, 49), look="block")} | {
    tile: s.Tile(COLORS[min(tile, len(COLORS)) - 1], look="block", label=str(2**tile))
    for tile in range(1, MAX_TILE + 1)
}


@dataclass(frozen=True)
class Game2048Config(Config):
    obs_type: Literal["flat", "grid", "afterstates"] = arg(
        "flat", "the board as a vector, as a square, or as each move would leave it"
    )
    point_reward: float = arg(1.0, "for each point that a move scores")
    move_reward: float = arg(0.0, "for a legal move")
    illegal_reward: float = arg(0.0, "for an illegal move")
    four_chance: Range = arg(0.1, "the chance that a new tile is a 4", low=0, high=1)
    max_illegal_moves: int = arg(100, "this many in a row end the episode", low=1, high=10**6)


class Game2048(Game[Game2048Config]):
    """Slide and merge tiles on a board of 4 by 4.

    The board starts with two tiles. A move slides every tile as far as it goes: 0 up, 1 right,
    2 down, 3 left. Two equal tiles that meet merge into their sum, which is added to the score.
    Those nearest the edge merge first, and no tile merges twice in a move. Then a 2 (90%) or a 4
    (10%) appears on a random empty cell.

    A move that would slide nothing is illegal: the board stays as it is. The episode ends when no
    move is legal, or after ``max_illegal_moves`` in a row.
    """

    title = "2048"
    config_class = Game2048Config
    rules = Game2048Rules
    agent_name = "player"
    has_action_mask = True
    keys = Keys(arrows(up=0, right=1, down=2, left=3), mode="turns")

    def setup(self) -> None:
        shape = {"flat": (16,), "grid": (4, 4), "afterstates": (4, 4, 4)}[self.config.obs_type]
        self.observation_space = spaces.Box(0, MAX_TILE, shape, np.uint8)
        self.action_space = spaces.Discrete(4)

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        agent = arrays["agents"][world, seat]
        return s.Scene(
            tiles=arrays["board"][world],
            palette=PALETTE,
            status=f"score {agent['score']:,.0f}   steps {agent['steps']:,}",
            pixels=(448, 480),
        )

    def complete_start(self, fields: dict[str, NDArray[Any]], given: Set[str]) -> None:
        if "max_tile" not in given:
            fields["max_tile"][...] = 0  # the rules find it on the board

    def check_state(self, arrays: Arrays) -> None:
        # Each doubling takes one more cell, so the fullest board holds 2**17, 2**16, ... and 4.
        totals = (1 << arrays["board"].astype(np.int64)).sum(axis=(1, 2))
        expect(totals < 2 ** (max(MAX_TILE, 17) + 1), "tiles that 16 cells can build")
        limit = arrays["params"]["max_illegal_moves"][:, 0] - arrays["agents"]["playing"][:, 0]
        expect_within(arrays["illegal_moves"], 0, limit, "illegal_moves")
