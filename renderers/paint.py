"""Anti-aliased drawing on ``(height, width, 3)`` uint8 arrays, in pixels, clipped to the array."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from ocean_envs.core.scene import Color

from .font import text_mask

_BULK_RADIUS = 12  # circles up to this size are drawn all at once
_LARGE_AREA = 128 * 128
_MOST_SAMPLES = 1 << 20  # bounds the memory that many long lines take
_SUBROWS = 4


def mix(first: Color, second: Color, share: float) -> Color:
    """The colour ``share`` of the way from ``first`` to ``second``."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


def filled(width: int, height: int, color: ArrayLike) -> np.ndarray:
    """A new image of one colour."""
    image = np.empty((height, width, 3), np.uint8)
    # Broadcasting a whole row is many times quicker than broadcasting three bytes.
    image[:] = np.tile(np.asarray(color, np.uint8), (width, 1))
    return image


def blended(under: np.ndarray, color: ArrayLike, alpha: np.ndarray) -> np.ndarray:
    """``color`` laid over the pixels ``under``, with one alpha for each."""
    return (under + (np.asarray(color, np.float32) - under) * alpha[..., None] + 0.5).astype("u1")


def tinted(under: np.ndarray, color: ArrayLike, alpha: ArrayLike) -> np.ndarray:
    """`blended` for one colour over a whole image: much quicker, as integers along whole rows."""
    height, width = under.shape[:2]
    share = (np.asarray(alpha) * 256 + 0.5).astype(np.uint16)
    if share.ndim:
        share = np.stack([share] * 3, axis=-1).reshape(height, -1)
    rows = under.reshape(height, -1).astype(np.uint16)
    rows *= 256 - share
    rows += np.tile(np.asarray(color, np.uint16), width) * share
    rows >>= 8
    return rows.astype(np.uint8).reshape(under.shape)


def blit(image: np.ndarray, x: int, y: int, color: ArrayLike, alpha: np.ndarray) -> None:
    """Lays a colour, or a picture, through the mask ``alpha`` whose top left is at ``(x, y)``."""
    left, top = max(x, 0), max(y, 0)
    right, bottom = min(x + alpha.shape[1], image.shape[1]), min(y + alpha.shape[0], image.shape[0])
    if left < right and top < bottom:
        part = np.s_[top - y : bottom - y, left - x : right - x]
        ink = np.asarray(color)
        target = image[top:bottom, left:right]
        if ink.ndim == 3:
            target[:] = blended(target, ink[part], alpha[part])
        else:
            target[:] = tinted(target, ink, alpha[part])


def text(
    image: np.ndarray, x: float, y: float, words: str, height: int, color: Color, align: float = 0
) -> None:
    """Writes at mid-height ``y``. ``x`` is the left (``align`` 0), middle (0.5) or right (1)."""
    mask = text_mask(words, height)
    blit(image, round(x - align * mask.shape[1]), round(y - mask.shape[0] / 2), color, mask)


def box_distance(x: np.ndarray, y: np.ndarray, half: ArrayLike, radius: float) -> np.ndarray:
    """The signed distance from a rounded box around the origin with half-sides ``half``."""
    half_x, half_y = np.asarray(half).tolist()
    radius = min(radius, half_x, half_y)
    dx, dy = abs(x) - (half_x - radius), abs(y) - (half_y - radius)
    outside = np.sqrt(np.maximum(dx, 0) ** 2 + np.maximum(dy, 0) ** 2)
    return outside + np.minimum(np.maximum(dx, dy), 0) - radius


def coverage(distance: np.ndarray, width: float = 0) -> np.ndarray:
    """How much of each pixel a shape covers, or its outline if that has a ``width``."""
    if width > 0:
        distance = abs(distance) - max(width, 1) / 2
    return (0.5 - distance).clip(0, 1)


def box(
    image: np.ndarray,
    corners: tuple[float, float, float, float],
    color: ArrayLike,
    radius: float = 0,
    width: float = 0,
    opacity: float = 1,
) -> None:
    """Draws the rounded box ``(left, top, right, bottom)``."""
    left, top, right, bottom = (float(side) for side in corners)
    half = max(right - left, 1) / 2, max(bottom - top, 1) / 2
    x = _span(left - width - 1, right + width + 1, image.shape[1])
    y = _span(top - width - 1, bottom + width + 1, image.shape[0])
    parts = [(x, y)]
    if len(x) * len(y) > _LARGE_AREA:
        # Well inside the edge every pixel is alike, so only four strips need distances.
        inset = 0.3 * min(radius, *half) + width + 2
        inner_x = x[(x > left + inset) & (x < right - inset)]
        inner_y = y[(y > top + inset) & (y < bottom - inset)]
        if len(inner_x) and len(inner_y):
            parts = [(x, y[y < inner_y[0]]), (x, y[y > inner_y[-1]])]
            parts += [(x[x < inner_x[0]], inner_y), (x[x > inner_x[-1]], inner_y)]
            if width <= 0:
                inner = image[int(inner_y[0]) :, int(inner_x[0]) :][: len(inner_y), : len(inner_x)]
                inner[:] = tinted(inner, color, opacity)
    for x, y in parts:
        if len(x) and len(y):
            dx, dy = x - (left + right) / 2, y[:, None] - (top + bottom) / 2
            alpha = coverage(box_distance(dx, dy, half, radius), width)
            blit(image, int(x[0]), int(y[0]), color, alpha * opacity)


def circles(
    image: np.ndarray,
    centers: np.ndarray,
    radii: np.ndarray,
    colors: np.ndarray,
    width: float = 0,
    opacity: float = 1,
) -> None:
    """Draws ``n`` circles. One smaller than a pixel still shows as a speck."""
    radii = np.maximum(radii, 0.7)
    reach = (radii + width + 1)[:, None]
    seen = ((centers > -reach) & (centers < reach + image.shape[1::-1])).all(axis=1)
    small = seen & (reach[:, 0] <= _BULK_RADIUS)
    for i in np.flatnonzero(seen & ~small):
        (x, y), r = centers[i], float(radii[i])
        box(image, (x - r, y - r, x + r, y + r), colors[i], r, width, opacity)
    if small.any():
        steps = np.arange(-math.ceil(reach[small].max()), math.ceil(reach[small].max()) + 1)
        corner = np.floor(centers[small]).astype(int)
        dx, dy = ((corner - centers[small]).T[..., None] + steps + 0.5).astype(np.float32)
        distance = np.sqrt(dx[:, None] ** 2 + dy[..., None] ** 2)
        alpha = coverage(distance - radii[small, None, None].astype(np.float32), width)
        which, row, column = np.nonzero(alpha)
        x, y = corner[which, 0] + steps[column], corner[which, 1] + steps[row]
        _dab(image, x, y, colors[small][which], alpha[which, row, column] * opacity)


def lines(
    image: np.ndarray, segments: np.ndarray, color: Color, width: float, opacity: float
) -> None:
    """Draws ``(n, 2, 2)`` segments with round ends, all at once."""
    half = max(width, 1) / 2
    band = min(math.ceil(1.5 * half + 0.5), max(image.shape))
    across = np.arange(-band, band + 1)
    count = max(1, _MOST_SAMPLES // (len(across) * max(image.shape)))
    for first in range(0, len(segments), count):
        # Each is turned so that x is its longer axis, and only a band along that is looked at.
        some = segments[first : first + count]
        steep = abs(some[:, 1] - some[:, 0]).argmax(axis=1).astype(bool)
        some = np.where(steep[:, None, None], some[..., ::-1], some)
        size = np.where(steep, *image.shape[:2])
        low = (some[..., 0].min(axis=1) - half - 1).clip(0, size).astype(int)
        lengths = (some[..., 0].max(axis=1) + half + 2).clip(0, size).astype(int) - low
        owner = np.arange(len(some)).repeat(lengths)
        x = (np.arange(len(owner)) + (low + lengths - lengths.cumsum())[owner])[:, None] + 0.5
        x0, y0, x1, y1 = some.reshape(-1, 4)[owner].T[..., None]
        dx, dy = x1 - x0, y1 - y0
        middle = (y0 + (x - x0) * dy / np.where(dx, dx, 1)).clip(0, max(image.shape))
        y = np.floor(middle) + across + 0.5
        along = (((x - x0) * dx + (y - y0) * dy) / np.maximum(dx * dx + dy * dy, 1e-9)).clip(0, 1)
        alpha = coverage(np.sqrt((x - x0 - along * dx) ** 2 + (y - y0 - along * dy) ** 2) - half)
        # Where segments meet, the last dab on a pixel stays, so the strongest go last.
        i, j = np.nonzero(alpha)
        order = (255 * alpha[i, j]).astype(np.uint8).argsort(kind="stable")
        i, j = i[order], j[order]
        at = np.floor([x[i, 0], y[i, j]]).astype(int)
        columns, rows = np.where(steep[owner[i]], at[::-1], at)
        _dab(image, columns, rows, color, alpha[i, j] * opacity)


def polygon(image: np.ndarray, points: np.ndarray, color: Color, opacity: float) -> None:
    """Fills a polygon by adding up, along each row, the edges that the row crosses."""
    low, high = points.min(axis=0), points.max(axis=0)
    x, y = _span(low[0], high[0], image.shape[1]), _span(low[1], high[1], image.shape[0])
    if not (len(x) and len(y)):
        return
    points = points - (int(x[0]), int(y[0]))
    subrows = (np.arange(len(y) * _SUBROWS) + 0.5) / _SUBROWS
    change = np.zeros((len(y), len(x) + 2), np.float32)
    for (x0, y0), (x1, y1) in zip(points, np.roll(points, 1, axis=0), strict=True):
        crossed = subrows[(subrows >= y0) != (subrows >= y1)]
        if len(crossed):
            part, column = np.modf((x0 + (crossed - y0) * (x1 - x0) / (y1 - y0)).clip(0, len(x)))
            weight = math.copysign(1 / _SUBROWS, y1 - y0)
            np.add.at(change, (crossed.astype(int), column.astype(int)), weight * (1 - part))
            np.add.at(change, (crossed.astype(int), column.astype(int) + 1), weight * part)
    alpha = np.minimum(abs(change.cumsum(axis=1)[:, :-2]), 1)
    blit(image, int(x[0]), int(y[0]), color, alpha * opacity)


def picture(
    image: np.ndarray,
    center: np.ndarray,
    size: np.ndarray,
    angle: float,
    art: np.ndarray,
    opacity: float,
) -> None:
    """Draws RGBA ``art``, turned clockwise. A pixel averages points of the art beneath it."""
    size = np.copysign(np.maximum(abs(size), 1), size)
    cos, sin = math.cos(angle), math.sin(angle)
    reach = abs(np.array([[cos, sin], [sin, cos]])) @ abs(size) / 2
    x, y = map(_span, center - reach, center + reach, image.shape[1::-1])
    if not (len(x) and len(y)):
        return
    rows, columns = art.shape[:2]
    framed = np.pad(art, ((1, 1), (1, 1), (0, 0)))  # so that all around it is transparent
    count = 2 if len(x) * len(y) > _LARGE_AREA else 4
    offsets = (np.arange(count) + 0.5) / count - 0.5
    total = np.zeros((len(y), len(x), 4), np.float32)
    for dx, dy in itertools.product(x - center[0] + offsets[:, None], offsets - center[1]):
        dy = y[:, None] + dy
        column = ((dx * cos + dy * sin) / size[0] + 0.5) * columns + 1
        row = ((dy * cos - dx * sin) / size[1] + 0.5) * rows + 1
        total += framed[row.clip(0, rows + 1).astype(int), column.clip(0, columns + 1).astype(int)]
    colors = total[..., :3] / np.maximum(total[..., 3:], 1)
    blit(image, int(x[0]), int(y[0]), colors, total[..., 3] * opacity / count**2)


def _span(low: float, high: float, size: int) -> np.ndarray:
    """The centres of the pixels that lie both in ``low..high`` and on the image."""
    first, last = math.floor(min(max(low, 0), size)), math.ceil(min(max(high, 0), size))
    return np.arange(first, last, dtype=np.float32) + 0.5


def _dab(
    image: np.ndarray, x: np.ndarray, y: np.ndarray, color: ArrayLike, alpha: np.ndarray
) -> None:
    inside = (x >= 0) & (x < image.shape[1]) & (y >= 0) & (y < image.shape[0])
    ink = np.broadcast_to(color, (len(x), 3))[inside]
    x, y = x[inside], y[inside]
    image[y, x] = blended(image[y, x], ink, alpha[inside])
