"""The scenes of POPGym. They show what the agent sees, and a person clicks an answer."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ocean_envs.core import scene as s
from ocean_envs.games.popgym.rules import LIMITS, WATCH, Task

if TYPE_CHECKING:
    from ocean_envs.games.popgym.env import Popgym

ROW = 13  # cards or answers side by side
ANSWERS = 2  # the line where they begin
FACES = {2: "BR", 4: "SDCH", 13: [*"A23456789", "10", *"JQK"]}
INKS = (s.BLUE, s.RED, s.GREEN, s.YELLOW)
PALETTE = {0: s.Tile((22, 40, 44))}
BACK = s.Tile(s.SLATE, "[]", "block")
QUESTIONS = {
    Task.REPEAT_PREVIOUS: "which suit was {back} cards before this?",
    Task.REPEAT_FIRST: "which suit came first?",
    Task.AUTOENCODE: "give the suits back, the last first",
    Task.COUNT_RECALL: "left: dealt. How many so far are like the right?",
    Task.HIGHER_LOWER: "is the next card higher or lower?",
    Task.CONCENTRATION: "find the pairs",
    Task.BATTLESHIP: "sink the ships; only your last shot shows",
    Task.MINESWEEPER: "try every safe cell; only your last shows",
    Task.BANDIT: "find the arm that pays most often",
}


def action_at(game: Popgym, x: int, y: int) -> Any:
    if game.action_space.shape:
        return np.array([y, x])
    choice = (y - ANSWERS * (game.task != Task.CONCENTRATION)) * ROW + x
    return choice if 0 <= choice < game.num_choices else None


def _label(text: object, color: s.Color = s.GREY) -> s.Tile:
    return s.Tile(color, str(text)[:2].ljust(2), "block", str(text))


def _card(value: int, kinds: int) -> s.Tile:
    return _label(FACES[kinds][value], INKS[value % len(INKS)])


def scene(game: Popgym, world: dict[str, Any]) -> s.Scene:
    agent = world["agents"][0]
    status = f"return {agent['episode_return']:+.2f}   step {agent['steps']}"
    if game.task > Task.BANDIT:
        return _body(game, world["reals"], status)
    cells = (_board if game.action_space.shape else _table)(game, world)
    width, height = (max(sides) + 1 for sides in zip(*cells, strict=True))
    return s.Scene(
        tiles=np.zeros((height, max(width, 4)), np.uint8),
        palette=PALETTE,
        shapes=[s.Pieces(cell, tile) for cell, tile in cells.items()],
        status=QUESTIONS[game.task].format(back=game.config.k - 1),
        panel=[
            s.Entry("return", f"{agent['episode_return']:+.2f}"),
            s.Entry("step", agent["steps"]),
        ],
    )


def _board(game: Popgym, world: dict[str, Any]) -> dict[tuple[int, int], s.Tile]:
    cells = dict.fromkeys(np.ndindex((game.config.board_size,) * 2), BACK)
    (row, column), seen = world["state"]["last"].tolist(), int(world["state"]["seen"][0])
    if row:
        text = seen if game.task == Task.MINESWEEPER else "oX"[seen]
        cells[column - 1, row - 1] = _label(text, s.RED if seen else s.BLUE)
    return cells


def _table(game: Popgym, world: dict[str, Any]) -> dict[tuple[int, int], s.Tile]:
    task, kinds, (first, second) = game.task, game.config.kinds, world["state"]["seen"].tolist()
    if task == Task.CONCENTRATION:
        return {
            divmod(i, ROW)[::-1]: _card(card, kinds) if up or i in (first, second) else BACK
            for i, (card, up) in enumerate(zip(world["hidden"], world["marks"], strict=True))
        }
    answers = [_label(choice) for choice in range(game.num_choices)]
    shown = [_card(first, kinds)]
    if task <= Task.AUTOENCODE:
        answers = [_card(suit, kinds) for suit in range(kinds)]
    if task == Task.AUTOENCODE:
        watching = first == WATCH or world["state"]["clock"] < game.config.size
        shown = [_card(second, kinds) if watching else _label("?")]
    elif task == Task.COUNT_RECALL:
        shown.append(_card(second, kinds))
    elif task == Task.HIGHER_LOWER:
        answers = [_label("hi"), _label("lo")]
    elif task == Task.BANDIT:
        shown = [_label("+1", s.GREEN) if first else _label("-1", s.RED)]
    cells = {(x, 0): tile for x, tile in enumerate(shown)}
    return cells | {(i % ROW, ANSWERS + i // ROW): tile for i, tile in enumerate(answers)}


def _body(game: Popgym, reals: Any, status: str) -> s.Scene:
    """The true body in grey, and in colour what its noisy observation says."""
    x, _, angle, _, *errors, _ = reals.tolist()
    if game.task == Task.PENDULUM:
        hinges = [(0.0, 0.7)] * 2
        angles = -angle, -math.atan2(math.sin(angle) + errors[1], math.cos(angle) + errors[0])
        shapes: list[s.Shape] = [s.Circles(hinges[0], 1.1, s.SLATE, width=0.02)]
    else:
        hinges, angles = [(x, 0.3), (x + errors[0], 0.3)], (angle, angle + errors[1])
        shapes = [
            s.Rect((0, -0.03), (2 * LIMITS[0] + 0.7, 0.06), s.SLATE),
            s.Rect((x, 0.15), (0.6, 0.26), s.TEAL, radius=0.05),
        ]
    for (left, up), lean, color in zip(hinges, angles, (s.GREY, s.ORANGE), strict=True):
        shapes.append(
            s.Lines([(left, up), (left + math.sin(lean), up + math.cos(lean))], color, 0.07)
        )
    return s.Scene(bounds=(-3, 2.2, 3, -0.6), shapes=shapes, status=status)
