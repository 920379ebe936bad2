"""The cell that a person points at, with the mouse or the arrows."""

import math
from dataclasses import replace

from ocean_envs.core import scene as s
from ocean_envs.renderers.screen import Event, PointerEvent

_MOVES = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
_PICKS = ("space", "return", "click")
HELP = "arrows and space, or click: choose"


class Cursor:
    def __init__(self, scene: s.Scene) -> None:
        if scene.tiles is None:
            raise ValueError("Keys(pointing=True) needs a scene with tiles")
        self.height, self.width = scene.tiles.shape
        self.cell = self.width // 2, self.height // 2

    def take(self, event: Event) -> bool:
        """Follows an event. True if it picks the cell."""
        x, y = self.cell
        if isinstance(event, PointerEvent):
            x, y = map(math.floor, event.at)
        elif event.name in _MOVES:
            x, y = x + _MOVES[event.name][0], y + _MOVES[event.name][1]
        self.cell = min(max(x, 0), self.width - 1), min(max(y, 0), self.height - 1)
        return event.name in _PICKS

    def drawn_on(self, scene: s.Scene) -> s.Scene:
        mark = s.Pieces(self.cell, _MARK)
        return replace(scene, shapes=[*scene.shapes, mark])


def _corners(side: int = 16, arm: int = 4) -> str:
    edge = "c" * arm + "." * (side - 2 * arm) + "c" * arm
    tips = ["c" + "." * (side - 2) + "c"] * (arm - 1)
    return " ".join([edge, *tips, *["." * side] * (side - 2 * arm), *tips, edge])


_MARK = s.Tile(s.TEAL, "><", sprite=s.Sprite(_corners(), {"c": s.TEAL}))
