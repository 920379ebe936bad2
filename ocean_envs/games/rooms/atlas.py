"""What each cell adds to an observation: ``atlas[tile, pose, seen]``, as lines of bytes.

A pose is the direction of an agent in that cell, or 4 for none. The pixels are MiniGrid's, to the
last bit, so that a policy trained on them plays there.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.games.rooms.missions import OBJECTS
from ocean_envs.games.rooms.rules import CHANNELS, TILES, Color, codes_of

Bytes = NDArray[np.uint8]
POSES = 5
CODES = np.zeros((max(TILES) + 1, CHANNELS), np.uint8)  # by tile
CODES[list(TILES)] = [codes_of(tile) for tile in TILES]
ONE_HOT = (len(OBJECTS), len(Color), 3)  # the entries of each channel
PAINTS = ((255, 0, 0), (0, 255, 0), (0, 0, 255), (112, 39, 195), (255, 255, 0), (100, 100, 100))
SAMPLES = 3  # along a side of a pixel

# Shapes in a cell of side 1, each with the share of the tile's colour that it is painted in:
# a rectangle is (left, right, top, bottom), and a disc is (x, y, radius).
_WHOLE = ((0, 1, 0, 1), 1)
_SHAPES: dict[tuple[str, int], list[tuple[tuple[float, ...], float]]] = {
    ("wall", 0): [_WHOLE],
    ("goal", 0): [_WHOLE],
    ("floor", 0): [((0.031, 1, 0.031, 1), 0.5)],
    ("door", 0): [((0.88, 1, 0, 1), 1), ((0.92, 0.96, 0.04, 0.96), 0)],
    ("door", 1): [
        *(((edge, 1 - edge) * 2, lit) for edge, lit in ((0, 1), (0.04, 0), (0.08, 1), (0.12, 0))),
        ((0.75, 0.5, 0.08), 1),
    ],
    ("door", 2): [_WHOLE, ((0.06, 0.94, 0.06, 0.94), 0.45), ((0.52, 0.75, 0.5, 0.56), 1)],
    ("key", 0): [
        *(((0.38, 0.5, *tooth), 1) for tooth in ((0.59, 0.66), (0.81, 0.88))),
        ((0.5, 0.63, 0.31, 0.88), 1),
        ((0.56, 0.28, 0.19), 1),
        ((0.56, 0.28, 0.064), 0),
    ],
    ("ball", 0): [((0.5, 0.5, 0.31), 1)],
    ("box", 0): [((0.12, 0.88) * 2, 1), ((0.18, 0.82) * 2, 0), ((0.16, 0.84, 0.47, 0.53), 1)],
}
_ARROW = ((0.12, 0.19), (0.87, 0.5), (0.12, 0.81))  # the agent, facing east


@functools.lru_cache(8)
def atlas(obs_type: str, tile_size: int) -> Bytes:
    if obs_type.endswith("pixels"):
        return _pixels(tile_size).reshape(len(CODES), POSES, 2, tile_size, -1)
    cells = CODES
    if obs_type == "one_hot":
        cells = np.hstack(
            [np.eye(n, dtype=np.uint8)[x] for n, x in zip(ONE_HOT, CODES.T, strict=True)]
        )
    table = np.tile(cells[:, None, None, None], (1, POSES, 2, 1, 1))
    for direction in range(4 * (obs_type == "full")):
        table[:, direction] = OBJECTS.index("agent"), Color.RED, direction
    return table


def _pixels(side: int) -> Bytes:
    y, x = (np.indices((side * SAMPLES,) * 2) + 0.5) / (side * SAMPLES)
    arrows = [_arrow(x, y, direction) for direction in range(4)]
    table = np.zeros((len(CODES), POSES, 2, side, side, 3), np.uint8)
    for tile in (0, *TILES):
        fine = np.tile(_painted(tile, x, y), (POSES, 2, 1, 1, 1))
        for direction, arrow in enumerate(arrows):
            fine[direction][:, arrow] = PAINTS[Color.RED]
        fine[:, 1] = fine[:, 1] + 0.3 * (255 - fine[:, 1])
        table[tile] = fine.reshape(POSES, 2, side, SAMPLES, side, SAMPLES, 3).mean(5).mean(3)
    return table


def _painted(tile: int, x: NDArray[Any], y: NDArray[Any]) -> Bytes:
    thing, color, state = CODES[tile]
    cell = np.zeros((*x.shape, 3), np.uint8)
    cell[(x <= 0.031) | (y <= 0.031)] = PAINTS[Color.GREY]
    for shape, share in _SHAPES.get((OBJECTS[thing], state), ()):
        if len(shape) == 4:
            inside = (shape[0] <= x) & (x <= shape[1]) & (shape[2] <= y) & (y <= shape[3])
        else:
            inside = (x - shape[0]) ** 2 + (y - shape[1]) ** 2 <= shape[2] ** 2
        cell[inside] = np.multiply(PAINTS[color], share)
    if OBJECTS[thing] == "lava":
        cell[:] = 255, 128, 0
        for wave, stroke in np.ndindex(3, 4):
            heights = (0.3 + 0.2 * wave, 0.4 + 0.2 * wave)[:: -1 if stroke % 2 else 1]
            start, end = np.array([(0.1 + 0.2 * stroke, 0.3 + 0.2 * stroke), heights]).T
            cell[_distance(np.dstack([x, y]), start, end) <= 0.03] = 0
    return cell


def _distance(points: NDArray[Any], start: NDArray[Any], end: NDArray[Any]) -> NDArray[Any]:
    along = np.clip((points - start) @ (end - start) / np.sum((end - start) ** 2), 0, 1)
    return np.linalg.norm(points - start - along[..., None] * (end - start), axis=-1)


def _arrow(x: NDArray[Any], y: NDArray[Any], direction: int) -> NDArray[np.bool_]:
    inside = np.ones(x.shape, bool)
    for (x0, y0), (x1, y1) in zip(_ARROW, (*_ARROW[1:], _ARROW[0]), strict=True):
        inside &= (x1 - x0) * (y - y0) >= (y1 - y0) * (x - x0)
    return np.rot90(inside, -direction)
