"""The picture of one cell at one size: tiles, and the links and heads of chains."""

from functools import lru_cache

import numpy as np

from ocean_envs.core.scene import NIGHT, WHITE, Color, Sprite, Tile

from . import paint
from .font import advance

SMALLEST_STAMP = 4  # below this many pixels a cell is one colour
SIDES = ((0, -1), (0, 1), (-1, 0), (1, 0))  # bit i of a link says that it joins SIDES[i]
HEAD = 16  # added to the link of a chain's first cell
_BODY_RADIUS = 0.36
_HEAD_RADIUS = 0.48


def ink_on(color: Color) -> Color:
    """A text colour that can be read on ``color``."""
    return NIGHT if np.dot(color, (0.3, 0.59, 0.11)) > 135 else WHITE


@lru_cache(maxsize=512)
def stamp(tile: Tile, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A tile's colours and their alpha, on its ground if it has one."""
    colors, alpha = paint.filled(size, size, tile.color), np.ones((size, size), np.float32)
    if size < SMALLEST_STAMP:
        return colors, alpha
    x, y = _centred(size)
    if tile.sprite is not None:
        colors, alpha = _stretch(tile.sprite, size)
    elif tile.look == "grid" and size >= 8:
        colors[0] = colors[:, 0] = paint.mix(tile.color, ink_on(tile.color), 0.035)
    elif tile.look == "block":
        half = size / 2 - max(0.5, round(0.04 * size))
        alpha = paint.coverage(paint.box_distance(x, y, (half, half), 1.2 * size**0.5 - 1))
        colors = (colors * (1 - 0.12 * y[..., None] / size)).clip(0, 255).astype(np.uint8)
    elif tile.look == "dot":
        distance = np.hypot(x, y)
        glow = 0.45 * (1 - 2 * distance / size).clip(0, 1)
        alpha = np.maximum(paint.coverage(distance - max(0.25 * size, 1.3)), glow)
    elif tile.look == "disc":
        alpha = paint.coverage(np.hypot(x, y) - 0.45 * size)
        colors = (colors * (1 - 0.16 * y[..., None] / size)).clip(0, 255).astype(np.uint8)
    if tile.label:
        height = round(0.3 * size)
        while height > 3 and advance(height) * len(tile.label) > 0.8 * size:
            height -= 1
        paint.text(colors, size / 2, size / 2, tile.label, height, ink_on(tile.color), 0.5)
    if tile.ground is not None:
        under, under_alpha = stamp(tile.ground, size)
        total = alpha + under_alpha * (1 - alpha)
        return paint.blended(under, colors, alpha / np.maximum(total, 1e-6)), total
    return colors, alpha


@lru_cache(maxsize=8)
def atlas(tiles: tuple[Tile, ...], size: int, background: Color) -> np.ndarray:
    """The ``(len(tiles), size, size, 3)`` pictures of tiles on a background."""
    under = paint.filled(size, size, background)
    return np.stack([paint.blended(under, *stamp(tile, size)) for tile in tiles])


@lru_cache(maxsize=4)
def link_stamps(size: int) -> np.ndarray:
    """The masks of the body, the eyes and the pupils: ``(3, 2 * HEAD, size, size)``."""
    x, y = _centred(size)
    masks = np.zeros((3, 2 * HEAD, size, size), np.float32)
    for link in range(2 * HEAD):
        joined = [side for bit, side in enumerate(SIDES) if link >> bit & 1]
        distance = np.hypot(x, y) - size * (_HEAD_RADIUS if link >= HEAD else _BODY_RADIUS)
        for dx, dy in joined:
            arm = np.where(x * dx + y * dy >= 0, abs(x * dy - y * dx), size)
            distance = np.minimum(distance, arm - size * _BODY_RADIUS)
        masks[0, link] = paint.coverage(distance)
        if link >= HEAD:
            dx, dy = joined[0] if joined else SIDES[1]
            ahead, aside = -(x * dx + y * dy), abs(x * dy - y * dx) - 0.21 * size
            masks[1, link] = paint.coverage(np.hypot(ahead - 0.08 * size, aside) - 0.17 * size)
            masks[2, link] = paint.coverage(np.hypot(ahead - 0.13 * size, aside) - 0.1 * size)
    return masks


def _centred(size: int) -> tuple[np.ndarray, np.ndarray]:
    x = np.arange(size, dtype=np.float32) + 0.5 - size / 2
    return x[None, :], x[:, None]


@lru_cache(maxsize=512)
def art_of(sprite: Sprite) -> np.ndarray:
    """``(rows, columns, 4)``: the colours and an alpha of 1, or zeros where it is transparent."""
    return np.array(
        [
            [(0, 0, 0, 0) if char == "." else (*sprite.colors[char], 1) for char in row]
            for row in sprite.art.split()
        ],
        np.float32,
    )


def _stretch(sprite: Sprite, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel averages the art beneath it, which keeps art crisp and even at any size."""
    art = art_of(sprite)
    for _ in range(2):
        edges = np.linspace(0, len(art), size + 1, dtype=np.float32)[:, None]
        share = np.diff((edges - np.arange(len(art))).clip(0, 1), axis=0) * size / len(art)
        art = np.tensordot(share, art, 1).swapaxes(0, 1)
    alpha = art[..., 3]
    colors = art[..., :3] / np.maximum(alpha, 1e-6)[..., None]
    return colors.round().clip(0, 255).astype(np.uint8), alpha.clip(0, 1).astype(np.float32)
