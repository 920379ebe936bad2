"""Draws a scene as text for a terminal.

A character is two pixels, one above the other. Where there is room, a cell of a grid takes two
characters or more and shows its tile's glyph.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ocean_envs.core import scene as s
from ocean_envs.core.scene import GREY, SLATE, TEAL, WHITE, Color, Scene, Tile

from . import paint, world
from .camera import Camera, aim, fitting_scale
from .rgb import FRAME, banner_place, fullness, wrap_help
from .stamps import HEAD, ink_on

_PANEL_COLUMNS = 24
_LARGEST_CELL = 8
_RESET = "\x1b[0m"
_HALF_BLOCKS = np.array(list(" ▀▄█"))
_CUBE = (0, 95, 135, 175, 215, 255)


class _Page:
    """Characters with their ink, over a picture of twice as many rows."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels
        self.chars = np.full((len(pixels) // 2, pixels.shape[1]), "", "U1")
        self.ink = np.zeros_like(pixels)

    def grow(self, columns: int, rows: int) -> None:
        right, below = max(0, columns - self.chars.shape[1]), max(0, rows - len(self.chars))
        self.chars = np.pad(self.chars, ((0, below), (0, right)), constant_values="")
        self.pixels = np.pad(self.pixels, ((0, 2 * below), (0, right), (0, 0)))
        self.ink = np.pad(self.ink, ((0, 2 * below), (0, right), (0, 0)))

    def write(self, x: int, y: int, words: str, ink: Color, paper: Color | None = None) -> None:
        first, last = max(x, 0), min(x + len(words), self.chars.shape[1])
        if 0 <= y < len(self.chars) and first < last:
            self.chars[y, first:last] = list(words[first - x : last - x])
            self.ink[2 * y : 2 * y + 2, first:last] = ink
            if paper is not None:
                self.pixels[2 * y : 2 * y + 2, first:last] = paper


def draw(
    scene: Scene, title: str = "", size: tuple[int, int] | None = None, zoom: float = 1.0
) -> str:
    """A scene in at most ``(columns, rows)`` characters: by default, the terminal less a line."""
    terminal = shutil.get_terminal_size()
    columns, rows = size or (terminal.columns, terminal.lines - 1)
    depth = _color_depth()
    footer = wrap_help(scene.footer, columns)[: rows // 6]
    rows = max(1, rows - 1 - len(footer))
    panel = list(_panel_lines(scene.panel, depth))[:rows] if columns >= 2 * _PANEL_COLUMNS else []
    room = max(2, columns - (_PANEL_COLUMNS + 2 if panel else 0))
    page, camera = _draw_world(scene, room, 2 * rows, zoom, depth)
    if banner := scene.banner.splitlines():
        page.grow(min(max(map(len, banner)) + 2, room), min(len(banner), rows))
        _write_banner(page, banner, banner_place(scene, camera))
    body = _encode(page, depth)
    body += [" " * page.chars.shape[1]] * (len(panel) - len(body))
    for row, words in enumerate(panel):
        body[row] += "  " + words
    heading = f"{title}  "[:columns] if title else ""
    header = _tint(heading, TEAL, depth) + scene.status[: columns - len(heading)]
    return "\n".join([header, *body, *(_tint(words, GREY, depth) for words in footer)])


def _color_depth() -> int:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return 0
    return 24 if os.environ.get("COLORTERM") in ("truecolor", "24bit") else 8


def _draw_world(
    scene: Scene, width: int, height: int, zoom: float, depth: int
) -> tuple[_Page, Camera]:
    scale = fitting_scale(scene, width, height, zoom)
    if scene.tiles is not None and zoom >= 1 and scene.focus is not None:
        scale = max(scale, 1 if depth else 2)  # better to show less of a view than to skip cells
    if scene.tiles is not None and scale >= 2:
        scale = min(int(scale) // 2 * 2, _LARGEST_CELL)
        camera = aim(scene, width // 2 * 2, height, scale, step=2)
        page = _draw_cells(scene, camera, depth)
    else:
        camera = aim(scene, width, height, scale)
        page = _draw_pixels(scene, camera, depth)
    _draw_shapes(page, scene, camera, depth)
    page.pixels = _even(world.lit(page.pixels[: camera.height], scene, camera))
    page.ink = _even(world.lit(page.ink[: camera.height], scene, camera))
    return page, camera


def _draw_pixels(scene: Scene, camera: Camera, depth: int) -> _Page:
    page = _Page(_even(world.draw_world(replace(scene, shapes=(), light=1.0), camera)))
    if not depth:
        _trace(page, np.array(scene.background))
    return page


def _even(pixels: np.ndarray) -> np.ndarray:
    """Repeats the last row of pixels if it would be half of a row of characters."""
    return np.concatenate([pixels, pixels[-1:]]) if len(pixels) % 2 else pixels


def _trace(page: _Page, before: np.ndarray) -> None:
    """Without colour, marks with block characters what has been drawn since ``before``."""
    drawn = abs(page.pixels.astype(int) - before).max(axis=2) > 24
    blocks = drawn[::2] + 2 * drawn[1::2]
    page.chars[blocks > 0] = _HALF_BLOCKS[blocks[blocks > 0]]


def _paper(tile: Tile, background: Color) -> Color:
    if tile.look in ("dot", "disc") or (tile.sprite is not None and tile.ground is not None):
        return background if tile.ground is None else _paper(tile.ground, background)
    return tile.color


def _face(tile: Tile, size: int, paper: Color, depth: int) -> tuple[str, Color]:
    """The text of a tile whose cell is ``size`` characters wide, and its ink."""
    if tile.label and (len(tile.label) <= size or not tile.glyph):
        return tile.label[:size], ink_on(paper)
    if paper != tile.color:
        return tile.glyph or "()", tile.color
    plain = depth and tile.sprite is None and tile.glyph == "##"
    return "" if plain else tile.glyph, paint.mix(paper, ink_on(paper), 0.55)


def _draw_cells(scene: Scene, camera: Camera, depth: int) -> _Page:
    size = int(camera.scale)
    tiles, cells, links = world.visible_cells(scene, camera)
    kinds = _Page(paint.filled(size, size * (len(tiles) + 2), scene.background))
    for index, tile in enumerate((*tiles, Tile(WHITE, "oo"), Tile(WHITE, "@@"))):
        paper = _paper(tile, scene.background)
        words, ink = _face(tile, size, paper, depth)
        gap = tile.look == "block" and size >= 6
        kinds.pixels[index * size : (index + 1) * size - 2 * gap, : size - gap] = paper
        row = index * size // 2 + (size // 2 - 1) // 2
        kinds.write((size - len(words)) // 2, row, words, ink)
    heads = links.kinds >= HEAD
    cells[links.y, links.x] = len(tiles) + heads

    def spread(table: np.ndarray, chain_colors: np.ndarray | None = None) -> np.ndarray:
        blocks = table.reshape(-1, size, *table.shape[1:])[cells]
        if chain_colors is not None:
            blocks[links.y, links.x] = chain_colors[:, None, None]
        picture = blocks.swapaxes(1, 2).reshape(len(cells) * size, -1, *table.shape[2:])
        return world.crop(picture, camera)

    page = _Page(spread(kinds.pixels, links.colors))
    page.ink = spread(kinds.ink, np.where(heads[:, None], np.uint8(0), links.colors))
    page.chars = spread(kinds.chars.repeat(2, axis=0))[::2]
    return page


def _draw_shapes(page: _Page, scene: Scene, camera: Camera, depth: int) -> None:
    size = int(camera.scale)
    for shape in scene.shapes:
        if isinstance(shape, s.Text):
            x, y = camera.project(shape.center)
            if np.isfinite(x + y):
                page.write(round(x - len(shape.text) / 2), int(y // 2), shape.text, shape.color)
        elif isinstance(shape, s.Pieces) and scene.tiles is not None and size >= 2:
            words = shape.tile.glyph or shape.tile.label[:size] or "()"
            for x, y in world.piece_corners(shape, camera):
                page.chars[max(y, 0) // 2 : (y + size) // 2, max(x, 0) : x + size] = ""
                row = y // 2 + (size // 2 - 1) // 2
                page.write(x + (size - len(words)) // 2, row, words, shape.tile.color)
        elif depth:
            world.draw_shape(page.pixels, shape, camera)
        else:
            before = page.pixels.copy()
            world.draw_shape(page.pixels, shape, camera)
            _trace(page, before)


def _write_banner(page: _Page, lines: list[str], place: float) -> None:
    rows, columns = page.chars.shape
    width = max(map(len, lines)) + 2
    for row, words in enumerate(lines):
        y = max(0, int(place * (rows - len(lines)))) + row
        page.write((columns - width) // 2, y, words.center(width), GREY if row else WHITE, FRAME)


def _encode(page: _Page, depth: int) -> list[str]:
    if not depth:
        return ["".join(char or " " for char in row) for row in page.chars.tolist()]
    packed = np.array([1 << 16, 1 << 8, 1])
    upper, lower, inks = (
        page.pixels[::2] @ packed,
        page.pixels[1::2] @ packed,
        page.ink[::2] @ packed,
    )
    lines = []
    for row in zip(page.chars.tolist(), upper.tolist(), lower.tolist(), inks.tolist(), strict=True):
        parts, pen, paper = [], "", ""
        for char, top, bottom, ink in zip(*row, strict=True):
            back, front = _code(bottom, depth), _code(ink if char else top, depth)
            if back != paper:
                parts.append(f"\x1b[48;{(paper := back)}m")
            if front not in (pen, back):
                parts.append(f"\x1b[38;{(pen := front)}m")
            parts.append(" " if front == back else char or "▀")
        lines.append("".join(parts) + _RESET)
    return lines


@lru_cache(maxsize=4096)
def _code(packed: int, depth: int) -> str:
    """The end of the escape code of a colour: exact, or the nearest of the standard 256."""
    color = packed >> 16, packed >> 8 & 255, packed & 255
    if depth == 24:
        return "2;{};{};{}".format(*color)
    cube = [min(range(6), key=lambda i: abs(_CUBE[i] - part)) for part in color]
    grey = min(max(round((sum(color) / 3 - 8) / 10), 0), 23)
    cube_error = sum((_CUBE[i] - part) ** 2 for i, part in zip(cube, color, strict=True))
    if sum((8 + 10 * grey - part) ** 2 for part in color) < cube_error:
        return f"5;{232 + grey}"
    return f"5;{16 + 36 * cube[0] + 6 * cube[1] + cube[2]}"


def _tint(words: str, color: Color, depth: int) -> str:
    if not (depth and words):
        return words
    return f"\x1b[38;{_code(int(np.dot(color, (1 << 16, 1 << 8, 1))), depth)}m{words}{_RESET}"


def _panel_lines(items: Sequence[s.PanelItem], depth: int) -> Iterator[str]:
    for item in items:
        if isinstance(item, s.Heading):
            yield _tint(item.text.upper()[:_PANEL_COLUMNS], GREY, depth)
        elif isinstance(item, s.Meter):
            full = round(9 * fullness(item))
            bar = _tint("█" * full, item.color, depth) + _tint("░" * (9 - full), SLATE, depth)
            yield f"{item.label:<8.8} {bar}{f'{item.value:.4g}':>6.6}"
        elif isinstance(item, s.Icons):
            for name, tile, count in item.slots:
                if count:
                    yield _entry_line(s.Entry(name, count, icon=tile), depth)
        else:
            yield _entry_line(item, depth)


def _entry_line(entry: s.Entry, depth: int) -> str:
    icon = _tint(f"{entry.icon.glyph or '■':<3}", entry.icon.color, depth) if entry.icon else ""
    room = _PANEL_COLUMNS - (3 if icon else 0)
    value = str(entry.value)[:room]
    label = entry.label[: max(0, room - len(value) - bool(value))]
    return icon + _tint(label + value.rjust(room - len(label)), entry.color, depth)
