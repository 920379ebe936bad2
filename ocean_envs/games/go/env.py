"""Go: its arguments, spaces and looks. The rules are in rules.pyx."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core import scene as s
from ocean_envs.core.config import IntRange, Range, arg
from ocean_envs.core.duel import DuelConfig, DuelGame
from ocean_envs.core.game import Arrays, expect
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.spaces import state_box
from ocean_envs.games.go.rules import GoRules, Limit, Stone

WOOD, INK = (205, 164, 96), (92, 68, 36)
STONES = {Stone.BLACK: ((24, 26, 32), "()"), Stone.WHITE: ((244, 244, 240), "[]")}
_ART_SIDE = 25


def _crossing(across: int, down: int) -> s.Tile:
    """Lines that meet in the middle. Each argument is 0 at the first edge and 2 at the last."""
    art, middle = np.full((_ART_SIDE, _ART_SIDE), "w"), _ART_SIDE // 2
    spans = [slice(middle, None), slice(None), slice(middle + 1)]
    art[middle, spans[across]] = art[spans[down], middle] = "i"
    sprite = s.Sprite(" ".join(map("".join, art)), {"w": WOOD, "i": INK})
    return s.Tile(WOOD, "+ ", sprite=sprite)


# A cell's code tells its stone, and which of nine crossings lies beneath.
_CROSSINGS = [_crossing(across, down) for down in range(3) for across in range(3)]
PALETTE = {len(Stone) * place: ground for place, ground in enumerate(_CROSSINGS)} | {
    len(Stone) * place + stone: s.Tile(color, glyph, "disc", ground=ground)
    for place, ground in enumerate(_CROSSINGS)
    for stone, (color, glyph) in STONES.items()
}


@dataclass(frozen=True)
class GoConfig(DuelConfig):
    board_size: int = arg(9, "lines each way", low=5, high=int(Limit.MAX_SIZE))
    komi: Range = arg(7.5, "points that white is given", low=-400, high=400, shared=True)
    bot_playouts: IntRange = arg(
        100, "games that the bot imagines for a move; 0 plays at random", low=0, high=10_000
    )
    point_reward: float = arg(0.0, "at the end, times a side's lead in points")
    stone_reward: float = arg(0.0, "for each stone that it plays")


class Go(DuelGame[GoConfig]):
    """Surround more of the board than the other side.

    Black and white move in turn, black first. An action is a point, numbered line after line from
    the top left, or else the last one, which passes. Stones of one colour that touch along the
    lines are a chain, and its liberties are the empty points beside it. A move captures each of
    the other side's chains that it leaves with no liberty.

    A move is illegal, and loses the game, if its point is taken, if it leaves its own chain with no
    liberty, or if it at once retakes a ko: a single stone that has just captured a single stone.

    Two passes in a row end the game. Each side scores its stones and the empty regions that touch
    only them, white adds the komi, and the higher score wins.
    """

    title = "Go"
    config_class = GoConfig
    cheaper_when_less = ("bot_playouts",)
    training_aids = ("point_reward", "stone_reward")
    rules = GoRules
    side_names = ("black", "white")
    fps = 4

    def setup(self) -> None:
        size = self.config.board_size
        planes = 2 * Limit.POSITIONS_SEEN + 1
        self.observation_space = spaces.Box(0, 1, (size, size, planes), bool)
        self.action_space = spaces.Discrete(size * size + 1)
        self.keys = Keys([Key("x", "pass", size * size)], mode="turns", pointing=True)

    def agent_names(self) -> list[str]:
        if self.first_seat < 0:
            return super().agent_names()
        names = [f"{self.side_names[seat ^ self.first_seat]}_0" for seat in range(2)]
        return names[: self.num_agents]

    def make_state_space(self) -> spaces.Box:
        area = self.config.board_size**2
        rest = [(0, 1), (0, 1), (-1, area - 1), (0, Limit.PASSES_TO_END)]
        return state_box(np.int16, (area, [(0, max(Stone))]), (1, rest))

    def cell_action(self, arrays: Arrays, world: int, seat: int, x: int, y: int) -> int:
        return y * self.config.board_size + x

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        size, last = self.config.board_size, int(arrays["moves"]["last"][world])
        edges = np.array([0, *[1] * (size - 2), 2], np.uint8)
        status, shapes = self.status(arrays, world, seat), []
        if 0 <= last < size * size:
            y, x = divmod(last, size)
            _, glyph = STONES.get(arrays["board"][world, y, x], (None, ""))
            shapes = [s.Pieces((x, y), s.Tile(s.RED, glyph, "dot"))]
        elif last >= 0 and not arrays["agents"]["terminated"][world, seat]:
            status += ", after a pass"
        return s.Scene(
            tiles=len(Stone) * (3 * edges[:, None] + edges) + arrays["board"][world],
            palette=PALETTE,
            shapes=shapes,
            status=status,
            pixels=(576, 608),
        )

    def complete_start(self, fields: dict[str, NDArray[Any]], given: Set[str]) -> None:
        board = fields["board"]
        expect(_can_breathe(board), "a liberty for every chain")
        expect(fields["moves.passes"] < Limit.PASSES_TO_END, "a game that has not ended")
        if "history" not in given:  # as if the side that is not to move had just made this
            white_moved = (fields["duel.turn"] == 0)[:, None, None]
            movers = np.where(white_moved, Stone.WHITE, Stone.BLACK)
            fields["history"][...] = np.where(board == movers, 1, 2) * (board != Stone.EMPTY)
        super().complete_start(fields, given)

    def check_state(self, arrays: Arrays) -> None:
        kos, cells = arrays["moves"]["ko"], arrays["board"].reshape(len(arrays["board"]), -1)
        at_ko = np.take_along_axis(cells, kos[:, None], 1)[:, 0]
        expect((kos < 0) | (at_ko == Stone.EMPTY), "a ko on an empty point")


def _can_breathe(boards: NDArray[Any]) -> NDArray[np.bool_]:
    """True for empty points, and for the stones of chains that touch one."""
    stones = np.pad(boards, [(0, 0), (1, 1), (1, 1)], constant_values=len(Stone))
    reached = stones == Stone.EMPTY
    while True:
        before = reached
        for shift, axis in ((1, 1), (-1, 1), (1, 2), (-1, 2)):
            beside = np.roll(stones, shift, axis)
            joined = (beside == stones) | (beside == Stone.EMPTY)
            reached = reached | (np.roll(before, shift, axis) & joined)
        if (reached == before).all():
            return reached[:, 1:-1, 1:-1]
