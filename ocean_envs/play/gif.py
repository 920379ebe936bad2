"""Writes frames to an animated GIF."""

import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

FASTEST_FPS = 50  # browsers slow down a GIF whose frames last under two hundredths of a second
LIBRARY = "PIL"
MOST_FRAMES = 3000  # Pillow holds every frame in memory until the file is written
_EXACT_COLORS = 48
_COLORS = 255  # the last of a GIF's 256 marks the pixels that have not changed


def write_gif(path: Path, frames: Iterable[np.ndarray], fps: float) -> None:
    """With one palette and no dithering, what stands still is stored only once."""
    from PIL import Image

    counts = np.zeros(1 << 24, np.float32)
    stored = []
    for frame in frames:
        packed = np.dot(frame, np.array([1 << 16, 1 << 8, 1], np.uint32))
        colors, count = np.unique(packed, return_counts=True)
        counts[colors] += count
        stored.append(zlib.compress(packed.tobytes(), 1))
    palette, nearest = _palette(counts)

    def picture(data: bytes) -> Image.Image:
        indices = nearest[np.frombuffer(zlib.decompress(data), np.uint32)]
        image = Image.frombytes("P", packed.shape[::-1], indices.tobytes())
        image.putpalette(palette.tobytes())
        return image

    # A GIF counts in hundredths of a second. Rounding the clock, not each frame, keeps the pace.
    durations = 10 * np.diff(np.round(np.arange(len(stored) + 1) * 100 / fps).astype(int))
    rest = map(picture, stored[1:])
    timing = durations.clip(10, 600_000).tolist() if len(stored) > 1 else 1000
    picture(stored[0]).save(path, "GIF", save_all=True, append_images=rest, duration=timing, loop=0)


def _palette(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A palette, and the place in it of each packed colour that has a count.

    The commonest colours are kept exactly. Each of the rest is the one worst served so far.
    """
    used = np.flatnonzero(counts)
    used = used[np.argsort(-counts[used], kind="stable")]
    colors = np.stack([used >> 16, used >> 8 & 255, used & 255], axis=1)
    weight = counts[used] ** 0.25
    error = np.full(len(used), np.inf)
    nearest = np.zeros(len(counts), np.uint8)
    chosen = []
    for place in range(min(_COLORS, len(used))):
        chosen.append(place if place < _EXACT_COLORS else int((error * weight).argmax()))
        distance = ((colors - colors[chosen[-1]]) ** 2).sum(axis=1)
        nearest[used[distance < error]] = place
        error = np.minimum(error, distance)
    return colors[chosen].astype(np.uint8), nearest
