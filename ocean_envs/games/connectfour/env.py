"""Connect Four: its arguments, spaces and looks. The rules are in rules.pyx."""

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
from ocean_envs.games.connectfour.rules import ConnectFourRules, Disc, Size

ROWS, COLUMNS, IN_A_ROW = int(Size.ROWS), int(Size.COLUMNS), int(Size.IN_A_ROW)
FRAME = s.Tile((38, 70, 140))
PALETTE: dict[int, s.Tile] = {
    Disc.EMPTY: s.Tile(s.NIGHT, ". ", "disc", ground=FRAME),
    Disc.RED: s.Tile(s.RED, "()", "disc", ground=FRAME),
    Disc.YELLOW: s.Tile(s.YELLOW, "[]", "disc", ground=FRAME),
}


@dataclass(frozen=True)
class ConnectFourConfig(DuelConfig):
    bot_depth: IntRange = arg(
        4, "moves that the bot looks ahead; 0 plays at random", low=0, high=12
    )
    bot_slips: Range = arg(0.0, "the chance that a move of the bot's is random", low=0, high=1)


class ConnectFour(DuelGame[ConnectFourConfig]):
    """Drop discs into seven columns, and be the first with four in a row.

    Red and yellow move in turn, red first. An action is a column, from 0 on the left, and the disc
    falls to the lowest of its six cells that is empty. Four of one colour side by side, one above
    the other or on a diagonal win. A full board with no such line is a draw. A move into a full
    column is illegal, and loses the game.
    """

    title = "Connect Four"
    config_class = ConnectFourConfig
    rules = ConnectFourRules
    side_names = ("red", "yellow")
    fps = 2
    keys = Keys(
        [Key(str(column + 1), f"column {column + 1}", column) for column in range(min(COLUMNS, 9))],
        mode="turns",
        pointing=True,
    )

    def setup(self) -> None:
        self.observation_space = spaces.Box(0, 1, (ROWS, COLUMNS, 2), np.int8)
        self.action_space = spaces.Discrete(COLUMNS)

    def make_state_space(self) -> spaces.Box:
        return state_box(np.int8, (ROWS * COLUMNS, [(0, max(Disc))]), (2, [(0, 1)]))

    def cell_action(self, arrays: Arrays, world: int, seat: int, x: int, y: int) -> int:
        return x

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        board = arrays["board"][world]
        marks = [
            s.Pieces((x, y), s.Tile(s.WHITE, PALETTE[board[y, x]].glyph, "dot"))
            for y, x in np.argwhere(_in_lines(board)).tolist()
        ]
        return s.Scene(
            tiles=board,
            palette=PALETTE,
            shapes=marks,
            status=self.status(arrays, world, seat),
            pixels=(576, 544),
        )

    def complete_start(self, fields: dict[str, NDArray[Any]], given: Set[str]) -> None:
        board = fields["board"]
        if "duel.turn" not in given:
            lead = (board == Disc.RED).sum(axis=(1, 2)) - (board == Disc.YELLOW).sum(axis=(1, 2))
            expect(
                (lead == 0) | (lead == 1), "as many red discs as yellow or one more, or duel.turn"
            )
            fields["duel.turn"][...] = lead
        expect(~_in_lines(board), "a board that nobody has won yet")
        expect((board == Disc.EMPTY).any(axis=(1, 2)), "a board with an empty cell")
        super().complete_start(fields, given)

    def check_state(self, arrays: Arrays) -> None:
        filled = arrays["board"] != Disc.EMPTY
        expect(filled[:, :-1] <= filled[:, 1:], "no disc above an empty cell")


def _in_lines(board: NDArray[Any]) -> NDArray[np.bool_]:
    """The discs of one board, or of many, that are part of a winning line."""
    margin = [(0, 0)] * (board.ndim - 2) + [(IN_A_ROW, IN_A_ROW)] * 2
    wide = np.pad(board, margin)
    found = np.zeros(wide.shape, bool)
    for way in np.array([(0, 1), (1, 0), (1, 1), (1, -1)]):
        later = [np.roll(wide, -step * way, (-2, -1)) == wide for step in range(1, IN_A_ROW)]
        starts = np.all([wide != Disc.EMPTY, *later], axis=0)
        for step in range(IN_A_ROW):
            found |= np.roll(starts, step * way, (-2, -1))
    return found[..., IN_A_ROW:-IN_A_ROW, IN_A_ROW:-IN_A_ROW]
