"""Draws a scene as an image, with NumPy alone: the world, its minimap and the text around it."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from ocean_envs.core import scene as s
from ocean_envs.core.scene import GREY, SLATE, TEAL, WHITE, Scene

from . import paint
from .camera import WHOLE_WORLD, Camera, aim, fitting_scale
from .font import advance
from .stamps import SMALLEST_STAMP, stamp
from .world import draw_world

FRAME: s.Color = (10, 13, 21)
_CARD: s.Color = (21, 27, 40)
_LARGEST_CELL = 256
_PANEL_COLUMNS = 22
_ICON_COLUMNS = 4


def draw(
    scene: Scene, title: str = "", size: tuple[int, int] | None = None, zoom: float = 1.0
) -> np.ndarray:
    """A new ``(height, width, 3)`` uint8 picture of a scene."""
    width, height = size or scene.pixels
    image = paint.filled(width, height, FRAME)
    em, footer, top, bottom, panel_width, room = _layout(scene, width, height)
    if min(room) < 4 * em:  # too small for anything but the world
        draw_view(image, scene, zoom)
        return image

    paint.text(image, em, 2 * em, title, em + 3, TEAL)
    columns = max(0, (width - 4 * em - len(title) * advance(em + 3)) // advance(em))
    paint.text(image, width - em, 2 * em, scene.status[:columns], em, WHITE, align=1)
    for row, words in enumerate(footer):
        paint.text(image, width / 2, bottom + (1.5 + 2 * row) * em, words, em - 1, GREY, 0.5)
    view = image[top:bottom, em : em + room[0]]
    camera = draw_view(view, scene, zoom)
    if scene.panel:
        _draw_panel(image[top:bottom, width - em - panel_width : width - em], scene.panel, em)
    if scene.banner:
        _draw_banner(view, scene.banner.splitlines(), em, banner_place(scene, camera))
    return image


def _layout(
    scene: Scene, width: int, height: int
) -> tuple[int, list[str], int, int, int, tuple[int, int]]:
    em = max(7, min(height // 56, width // 64))  # the height of a capital, and the unit of layout
    footer = wrap_help(scene.footer, (width - 2 * em) // advance(em - 1))
    top, bottom = 4 * em, height - em - 2 * em * len(footer)
    panel_width = _PANEL_COLUMNS * advance(em) + 2 * em if scene.panel else 0
    room = width - 2 * em - (panel_width + em if scene.panel else 0), bottom - top
    return em, footer, top, bottom, panel_width, room


def locate(
    scene: Scene, size: tuple[int, int], zoom: float, pixel: tuple[int, int]
) -> s.Point | None:
    """The point of the world that `draw` puts at a pixel, if any."""
    em, _, top, _, _, room = _layout(scene, *size)
    corner, room = ((em, top), room) if min(room) >= 4 * em else ((0, 0), size)
    camera, margin = aim_view(scene, *room, zoom)
    x, y = (np.subtract(pixel, corner) - margin + 0.5).tolist()
    if not (0 <= x < camera.width and 0 <= y < camera.height):
        return None
    return camera.locate(x, y)


def wrap_help(words: str, columns: int) -> list[str]:
    """Breaks help into lines, at its wide gaps where it can."""
    glued = "   ".join(part.replace(" ", "\0") for part in words.split("   "))
    return [line.replace("\0", " ") for line in textwrap.wrap(glued, max(columns, 1))]


def banner_place(scene: Scene, camera: Camera) -> float:
    """How far down the free room a banner goes, from 0 to 1: clear of the agent followed."""
    if scene.focus is None:
        return 0.5
    return 0.9 if camera.project(scene.focus)[1] < 0.45 * camera.height else 0.1


def aim_view(scene: Scene, width: int, height: int, zoom: float) -> tuple[Camera, tuple[int, int]]:
    """The camera for that much room, and the margin that centres its picture."""
    scale = fitting_scale(scene, width, height, zoom)
    if scene.tiles is not None:
        scale = min(scale, _LARGEST_CELL)
    camera = aim(scene, width, height, scale)
    return camera, ((width - camera.width) // 2, (height - camera.height) // 2)


def draw_view(image: np.ndarray, scene: Scene, zoom: float) -> Camera:
    """Draws the world alone, in the middle of an image."""
    camera, (x, y) = aim_view(scene, image.shape[1], image.shape[0], zoom)
    view = image[y : y + camera.height, x : x + camera.width]
    view[:] = draw_world(scene, camera)
    draw_guides(view, scene, camera, zoom)
    return camera


def draw_guides(image: Any, scene: Scene, camera: Camera, zoom: float, pen: Any = paint) -> None:
    """A ring round an agent that is hard to find, and the minimap. ``pen`` is as for shapes."""
    if scene.view is not None and (zoom < 0.25 or (scene.chains and camera.scale < SMALLEST_STAMP)):
        _mark_focus(image, scene, camera, 9, pen)
    if scene.minimap and not camera.whole and min(camera.width, camera.height) >= 160:
        _draw_minimap(image, scene, camera, pen)


def _mark_focus(image: Any, scene: Scene, camera: Camera, radius: float, pen: Any) -> None:
    if scene.focus is not None:
        center = camera.project([scene.focus])
        pen.circles(image, center, np.array([radius]), np.array([WHITE]), width=1.5)


def _draw_minimap(image: Any, scene: Scene, camera: Camera, pen: Any) -> None:
    side = min(camera.width, camera.height) // 4
    overview = aim(scene, side, side, fitting_scale(scene, side, side, WHOLE_WORLD))
    picture = draw_world(scene, overview)
    if overview.scale < 1:  # single sampled cells are only noise, so they stay in the background
        picture = paint.tinted(picture, scene.background, 0.6)
    left, top = overview.project(camera.origin)
    width, height = np.array([camera.width, camera.height]) * overview.scale / camera.scale
    if max(width, height) >= 6:
        paint.box(picture, (left, top, left + width, top + height), WHITE, width=1, opacity=0.8)
    else:
        _mark_focus(picture, scene, overview, 3, paint)
    x, y = camera.width - overview.width - 10, camera.height - overview.height - 10
    pen.box(image, (x - 2, y - 2, x + overview.width + 2, y + overview.height + 2), SLATE, 3)
    pen.blit(image, x, y, picture, np.ones(picture.shape[:2], np.float32))


def _draw_banner(image: np.ndarray, lines: list[str], em: int, place: float) -> None:
    height, width = image.shape[:2]
    longest = max(map(len, lines[1:]), default=0)
    while em > 5 and (advance(em) * longest + 4 * em > width or (2 * len(lines) + 6) * em > height):
        em -= 1
    half_x = max(advance(2 * em) * len(lines[0]), advance(em) * longest) / 2 + 2.5 * em
    half_y = (len(lines) + 2) * em
    top = round(place * (height - 2 * half_y))
    corners = width / 2 - half_x, top, width / 2 + half_x, top + 2 * half_y
    paint.box(image, corners, FRAME, radius=em, opacity=0.88)
    paint.box(image, corners, SLATE, radius=em, width=1)
    paint.text(image, width / 2, top + 2.7 * em, lines[0], 2 * em, WHITE, 0.5)
    for row, words in enumerate(lines[1:]):
        paint.text(image, width / 2, top + (5.7 + 2 * row) * em, words, em, GREY, 0.5)


def _lines_of(item: s.PanelItem) -> float:
    if isinstance(item, s.Icons):
        return 1.6 * math.ceil(len(item.slots) / _ICON_COLUMNS)
    return {s.Heading: 1.3, s.Meter: 1.4}.get(type(item), 1.0)


def _draw_panel(image: np.ndarray, items: Sequence[s.PanelItem], em: int) -> None:
    height, width = image.shape[:2]
    image[:] = paint.filled(width, 1, _CARD)
    pitch = min(2.3 * em, max(1.45 * em, (height - em) / max(sum(map(_lines_of, items)), 1)))
    left, right, top = em, width - em, em / 2
    for item in items:
        bottom = top + _lines_of(item) * pitch
        if bottom > height:
            break
        middle = top + pitch / 2
        if isinstance(item, s.Heading):
            paint.text(image, left, bottom - pitch / 2, item.text.upper(), em - 1, GREY)
        elif isinstance(item, s.Icons):
            _draw_icons(image[round(top) : round(bottom), left:right], item, 1.6 * pitch, em)
        elif isinstance(item, s.Meter):
            _draw_entry(image, s.Entry(item.label, f"{item.value:.4g}"), middle, em)
            y = round(middle + 0.9 * em)
            paint.box(image, (left, y, right, y + em // 2), SLATE, em, opacity=0.6)
            if end := fullness(item) * (right - left):
                paint.box(image, (left, y, left + end, y + em // 2), item.color, em)
        else:
            _draw_entry(image, item, middle, em)
        top = bottom


def fullness(meter: s.Meter) -> float:
    """How full a meter is, from 0 to 1."""
    return min(meter.value / meter.maximum, 1) if meter.value > 0 and meter.maximum > 0 else 0


def _draw_entry(image: np.ndarray, entry: s.Entry, y: float, em: int) -> None:
    left, right, value = em, image.shape[1] - em, str(entry.value)
    if entry.icon is not None:
        size = round(1.4 * em)
        paint.blit(image, left, round(y - size / 2), *stamp(entry.icon, size))
        left += 2 * em
    columns = max(0, (right - left) // advance(em) - (len(value) + 1 if value else 0))
    paint.text(image, left, y, entry.label[:columns], em, entry.color)
    paint.text(image, right, y, value, em, entry.color, align=1)


def _draw_icons(image: np.ndarray, icons: s.Icons, pitch: float, em: int) -> None:
    size = int(min(pitch - 3, 2.4 * em))
    for slot, (_, tile, count) in enumerate(icons.slots):
        row, column = divmod(slot, _ICON_COLUMNS)
        x, y = column * image.shape[1] // _ICON_COLUMNS, (row + 0.5) * pitch
        colors, alpha = stamp(tile, size)
        paint.blit(image, x, round(y - size / 2), colors, alpha if count else alpha * 0.2)
        if count:
            paint.text(image, x + size + 2, y, str(count), em, WHITE)
