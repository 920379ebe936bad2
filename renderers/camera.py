"""Which part of a world is on screen, and where its points land."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ocean_envs.core.scene import Scene

WHOLE_WORLD = 0.0  # the zoom that shows everything


@dataclass(frozen=True)
class Camera:
    """Maps a world onto ``width`` by ``height`` pixels, all of which lie inside the world."""

    width: int
    height: int
    scale: float  # pixels to a world unit
    origin: tuple[float, float]  # the world point at the top left
    down: int  # 1 where y points down, else -1
    whole: bool

    def project(self, points: ArrayLike) -> np.ndarray:
        """The pixel positions of ``(..., 2)`` world points."""
        return (np.asarray(points, float) - self.origin) * (self.scale, self.scale * self.down)

    def locate(self, x: float, y: float) -> tuple[float, float]:
        """The point of the world at a pixel position."""
        return self.origin[0] + x / self.scale, self.origin[1] + self.down * y / self.scale


def world_size(scene: Scene) -> tuple[float, float]:
    left, top, right, bottom = scene.extent
    return right - left, abs(bottom - top)


def widest_zoom(scene: Scene, width: int, height: int) -> float:
    """The zoom below which nothing more comes into view."""
    return _fit(world_size(scene), width, height) / _fit(view_size(scene), width, height)


def fitting_scale(scene: Scene, width: int, height: int, zoom: float = 1.0) -> float:
    """The scale that shows the scene's view, or less or more of it, but no more than the world."""
    scale = _fit(view_size(scene), width, height) * max(zoom, widest_zoom(scene, width, height))
    # Cells of whole pixels can be stamped from an atlas, and do not shimmer as the camera moves.
    return math.floor(scale + 1e-9) if scene.tiles is not None and scale >= 1 else scale


def aim(scene: Scene, width: int, height: int, scale: float, step: int = 1) -> Camera:
    """A camera of at most that size on the scene's focus. It moves ``step`` pixels at a time."""
    left, top, right, bottom = scene.extent
    down = 1 if bottom > top else -1
    focus = scene.focus
    if focus is None or not np.isfinite(focus).all():
        focus = (left + right) / 2, (top + bottom) / 2
    full_x, full_y = (max(1, round(side * scale)) for side in world_size(scene))
    width, height = min(width, full_x), min(height, full_y)
    x = min(max(float(focus[0] - left) * scale - width / 2, 0), full_x - width) // step * step
    y = min(max(float(focus[1] - top) * down * scale - height / 2, 0), full_y - height)
    origin = left + x / scale, top + down * (y // step * step) / scale
    return Camera(width, height, scale, origin, down, (width, height) == (full_x, full_y))


def view_size(scene: Scene) -> tuple[float, float]:
    width, height = world_size(scene)
    view = scene.view or (width, height)
    return min(view[0], width), min(view[1], height)


def _fit(size: tuple[float, float], width: int, height: int) -> float:
    return min(width / size[0], height / size[1])
