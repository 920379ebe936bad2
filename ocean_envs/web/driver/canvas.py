"""A scene as strokes for a browser's canvas, which draws shapes many times faster than NumPy there.

The camera, the tiles and the place of each shape are the renderers' own.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ocean_envs.core import scene as s
from ocean_envs.renderers import rgb, world
from ocean_envs.renderers.camera import Camera
from ocean_envs.renderers.stamps import stamp

_MOST_TILE_PIXELS = 1_200_000  # NumPy draws these, so a dense screen gets fewer than it has
_MOST_DENSITY = 2
_ICON = 48


class Canvas:
    """Has the functions of ``renderers.paint``, and notes each call for ``static/paint.js``."""

    def __init__(self) -> None:
        self.strokes: list[list[Any]] = []
        #: Width, height, the bytes of one colour or of each pixel's, and those of any alpha.
        self.images: list[tuple[int, int, bytes, bytes]] = []
        self._known: dict[tuple[int, int], tuple[int, Any, Any]] = {}

    def image(self, color: ArrayLike, alpha: np.ndarray | None = None) -> int:
        """The number of a picture. The same arrays, as a tile's stamps are, go once."""
        key = id(color), id(alpha)
        if key not in self._known:
            self._known[key] = len(self.images), color, alpha
            ink = np.asarray(color, np.uint8)
            height, width = ink.shape[:2] if alpha is None else alpha.shape
            mask = b"" if alpha is None else (alpha * 255 + 0.5).astype(np.uint8).tobytes()
            self.images.append((width, height, ink.tobytes(), mask))
        return self._known[key][0]

    def blit(self, x: int, y: int, color: ArrayLike, alpha: np.ndarray | None) -> None:
        self.strokes.append(["blit", None, 1, self.image(color, alpha), x, y])

    def text(self, x: float, y: float, words: str, height: int, color: Any, align: float) -> None:
        self.strokes.append(["text", _css(color), 1, x, y, words, height, align])

    def box(
        self, corners: Any, color: Any, radius: float = 0, width: float = 0, opacity: float = 1
    ) -> None:
        sizes = _plain([*corners, radius, width])
        self.strokes.append(["box", _css(color), opacity, *sizes])

    def circles(
        self, centers: Any, radii: Any, colors: Any, width: float = 0, opacity: float = 1
    ) -> None:
        rows = np.column_stack([centers, radii, colors]) if len(centers) else np.zeros((0, 6))
        rows = rows[np.isfinite(rows).all(axis=1)]
        self.strokes.append(["circles", None, opacity, _plain(rows), float(width)])

    def lines(self, segments: Any, color: Any, width: float, opacity: float) -> None:
        self.strokes.append(["lines", _css(color), opacity, _plain(segments), float(width)])

    def polygon(self, points: Any, color: Any, opacity: float) -> None:
        self.strokes.append(["polygon", _css(color), opacity, _plain(points)])

    def picture(self, center: Any, size: Any, angle: float, art: Any, opacity: float) -> None:
        number = self.image(art[..., :3], art[..., 3])
        self.strokes.append(
            ["picture", None, opacity, number, *_plain([center, size]), float(angle)]
        )


def pixels_for(scene: s.Scene, room: Sequence[float]) -> tuple[int, int, float]:
    """From a width, height and density in CSS: those to draw at."""
    width, height, density = max(room[0], 1), max(room[1], 1), min(room[2], _MOST_DENSITY)
    if scene.tiles is not None:
        density = min(density, math.sqrt(_MOST_TILE_PIXELS / (width * height)))
    return math.ceil(width * density), math.ceil(height * density), density


def draw(canvas: Canvas, scene: s.Scene, camera: Camera, zoom: float) -> None:
    """What `rgb.draw_view` draws."""
    whole = 0, 0, camera.width, camera.height
    if scene.tiles is None:
        canvas.box(whole, scene.background)
    else:
        canvas.blit(0, 0, world.draw_ground(scene, camera), None)
    for shape in scene.shapes:
        world.draw_shape(canvas, shape, camera, Canvas)
    light = np.asarray(scene.light)
    if light.ndim:  # a pixel for each cell on screen, stretched over them
        x, y = (math.floor(side) for side in camera.origin)
        right, bottom = np.add(camera.origin, np.divide(whole[2:], camera.scale)).astype(int) + 1
        step = math.ceil(1 / camera.scale)
        dark = world.darkness(light[y:bottom:step, x:right:step])
        size = np.multiply(dark.shape[::-1], step * camera.scale)
        place = _plain([camera.project((x, y)) + size / 2, size])
        canvas.strokes.append(["picture", None, 1, canvas.image(world.DARKNESS, dark), *place, 0])
    elif light < 1:
        canvas.box(whole, world.DARKNESS, opacity=float(world.darkness(light)))
    rgb.draw_guides(canvas, scene, camera, zoom, Canvas)


def panel(canvas: Canvas, items: Sequence[s.PanelItem]) -> list[dict[str, Any]]:
    """The side panel, for the page to write as HTML."""

    def icon(tile: s.Tile | None) -> int | None:
        return canvas.image(*stamp(tile, _ICON)) if tile else None

    def row(item: s.PanelItem) -> dict[str, Any]:
        if isinstance(item, s.Heading):
            return {"kind": "heading", "label": str(item.text)}
        if isinstance(item, s.Icons):
            slots = [[name, icon(tile), int(count)] for name, tile, count in item.slots]
            return {"kind": "icons", "slots": slots}
        line = {"label": str(item.label), "color": _css(item.color)}
        if isinstance(item, s.Meter):
            full = float(rgb.fullness(item))
            return line | {"kind": "meter", "value": f"{item.value:.4g}", "full": full}
        return line | {"kind": "entry", "value": str(item.value), "icon": icon(item.icon)}

    return [row(item) for item in items]


def _css(color: Any) -> str:
    return "#" + bytes(map(int, color)).hex()


def _plain(numbers: ArrayLike) -> list[float]:
    return np.asarray(numbers, float).round(2).ravel().tolist()
