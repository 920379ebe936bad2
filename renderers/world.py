"""Draws the part of a world that a camera sees, at a cost that follows the screen's size."""

import math
from typing import Any, NamedTuple

import numpy as np

from ocean_envs.core import scene as s
from ocean_envs.core.scene import Scene, Tile

from . import paint
from .camera import Camera
from .stamps import HEAD, SIDES, SMALLEST_STAMP, art_of, atlas, link_stamps, stamp

_UNKNOWN = Tile((255, 0, 255), "??")  # a code that the palette lacks should be noticed
DARKNESS: s.Color = (5, 7, 18)
_MOST_CHAINS = 1024  # each costs a Python call, so beyond this the farthest stay plain tiles
_TAIL_SHADE = 0.62


class Links(NamedTuple):
    """The cells of chains on screen. ``x`` and ``y`` count from the first visible cell."""

    x: np.ndarray
    y: np.ndarray
    kinds: np.ndarray
    colors: np.ndarray


def draw_world(scene: Scene, camera: Camera) -> np.ndarray:
    image = draw_ground(scene, camera)
    for shape in scene.shapes:
        draw_shape(image, shape, camera)
    return lit(image, scene, camera)


def draw_ground(scene: Scene, camera: Camera) -> np.ndarray:
    """What lies under the shapes: the background, or the tiles and chains."""
    if scene.tiles is None:
        return paint.filled(camera.width, camera.height, scene.background)
    if camera.scale < 1:
        tiles, index = tile_table(scene)
        colors = np.array([tile.color for tile in tiles], np.uint8)[index]
        return colors.take(_sample(scene.tiles, camera), axis=0)
    return _draw_cells(scene, camera)


def tile_table(scene: Scene) -> tuple[tuple[Tile, ...], np.ndarray]:
    """The palette's tiles followed by their grounds, and each code's place among the first."""
    tiles = (_UNKNOWN, *scene.palette.values())
    index = np.zeros(256, np.intp)
    index[[int(code) for code in scene.palette]] = range(1, len(tiles))
    return (*tiles, *(tile.ground or Tile(scene.background) for tile in tiles)), index


def visible_cells(scene: Scene, camera: Camera) -> tuple[tuple[Tile, ...], np.ndarray, Links]:
    """Some tiles, the index in them of each cell on screen, and the chains over those cells."""
    assert scene.tiles is not None
    size = int(camera.scale)
    x, y = _corner(camera)
    left, top = x // size, y // size
    right, bottom = math.ceil((x + camera.width) / size), math.ceil((y + camera.height) / size)
    tiles, index = tile_table(scene)
    cells = index[scene.tiles[top:bottom, left:right]]
    links = _links(scene.chains, np.array([left, top]), np.array([right, bottom]))
    cells[links.y, links.x] += len(tiles) // 2
    return tiles, cells, links


def crop(cells: np.ndarray, camera: Camera) -> np.ndarray:
    """Cuts a picture of all the visible cells down to the camera's pixels."""
    x, y = (side % int(camera.scale) for side in _corner(camera))
    return cells[y : y + camera.height, x : x + camera.width]


def draw_shape(image: Any, shape: s.Shape, camera: Camera, pen: Any = paint) -> None:
    """Draws a shape, leaving out any part of it that is not at a finite place.

    ``pen`` has the functions of `paint`, for that kind of ``image``.
    """
    scale = camera.scale
    opacity = min(max(float(getattr(shape, "opacity", 1)), 0), 1)
    if isinstance(shape, s.Pieces):
        size = max(1, int(scale))
        for x, y in piece_corners(shape, camera):
            pen.blit(image, x, y, *stamp(shape.tile, size))
    elif isinstance(shape, s.Circles):
        centers = camera.project(np.reshape(shape.centers, (-1, 2)))
        radii = np.broadcast_to(np.asarray(shape.radius, float) * scale, len(centers))
        colors = np.broadcast_to(shape.color, (len(centers), 3)) if len(centers) else centers
        pen.circles(image, centers, radii, colors, shape.width * scale, opacity)
    elif isinstance(shape, s.Lines):
        if np.size(shape.points):
            points = camera.project(shape.points)
            segments = np.stack([points[..., :-1, :], points[..., 1:, :]], -2).reshape(-1, 2, 2)
            segments = segments[np.isfinite(segments).all(axis=(1, 2))]
            pen.lines(image, segments, shape.color, shape.width * scale, opacity)
    elif isinstance(shape, s.Polygon):
        points = camera.project(np.reshape(shape.points, (-1, 2)))
        if len(points) and np.isfinite(points).all():
            pen.polygon(image, points, shape.color, opacity)
    elif isinstance(shape, s.Rect):
        center, half = camera.project(shape.center), np.abs(shape.size) * scale / 2
        if np.isfinite(center + half).all():
            (left, top), (right, bottom) = center - half, center + half
            radius, width = shape.radius * scale, shape.width * scale
            pen.box(image, (left, top, right, bottom), shape.color, radius, width, opacity)
    elif isinstance(shape, s.Picture):
        center, sides = camera.project(shape.center), np.multiply(shape.size, float(scale))
        if np.isfinite(center + sides + shape.angle).all() and sides.all():
            angle = shape.angle * camera.down
            pen.picture(image, center, sides, angle, art_of(shape.sprite), opacity)
    elif isinstance(shape, s.Text):
        center, height = camera.project(shape.center), round(shape.height * scale)
        if np.isfinite(center).all() and 4 <= height <= camera.height:
            pen.text(image, center[0], center[1], shape.text, height, shape.color, 0.5)
    else:
        raise TypeError(f"a scene cannot draw a {type(shape).__name__}")


def piece_corners(pieces: s.Pieces, camera: Camera) -> list[list[int]]:
    """The top left pixel of each piece on screen."""
    corners = camera.project(np.reshape(pieces.cells, (-1, 2))).round()
    seen = (corners > -max(camera.scale, 1)) & (corners < (camera.width, camera.height))
    return corners[seen.all(axis=1)].astype(int).tolist()


def lit(image: np.ndarray, scene: Scene, camera: Camera) -> np.ndarray:
    """The image under the scene's light."""
    light = np.asarray(scene.light)
    if light.ndim == 0 and light >= 1:
        return image
    return paint.tinted(image, DARKNESS, darkness(_sample(light, camera) if light.ndim else light))


def darkness(light: np.ndarray) -> np.ndarray:
    """How much of ``DARKNESS`` lies over the world."""
    return 1 - np.nan_to_num(light.astype(np.float32)).clip(0, 1)


def _corner(camera: Camera) -> tuple[int, int]:
    return round(camera.origin[0] * camera.scale), round(camera.origin[1] * camera.scale)


def _sample(grid: np.ndarray, camera: Camera) -> np.ndarray:
    """The value of the cell under each pixel."""
    picks = []
    for start, pixels, size in zip(
        _corner(camera)[::-1], (camera.height, camera.width), grid.shape, strict=True
    ):
        at = start + np.arange(pixels)
        if camera.scale < 1:  # stretched, so that both borders of the world are hit
            picks.append(at * (size - 1) // max(round(size * camera.scale) - 1, 1))
        else:
            picks.append(at // int(camera.scale))
    return grid[picks[0][:, None], picks[1]]


def _draw_cells(scene: Scene, camera: Camera) -> np.ndarray:
    size = int(camera.scale)
    tiles, cells, links = visible_cells(scene, camera)
    blocks = atlas(tiles, size, scene.background).take(cells, axis=0)
    heads = links.kinds >= HEAD
    if size < SMALLEST_STAMP:  # no room for eyes, so a head is paler instead
        blocks[links.y, links.x] = paint.blended(links.colors, s.WHITE, 0.7 * heads)[:, None, None]
    elif len(links.x):
        body, eyes, pupils = link_stamps(size)
        drawn = paint.blended(
            blocks[links.y, links.x], links.colors[:, None, None], body[links.kinds]
        )
        for mask, color in ((eyes, (255, 255, 255)), (pupils, s.NIGHT)):
            drawn[heads] = paint.blended(drawn[heads], color, mask[links.kinds[heads]])
        blocks[links.y, links.x] = drawn
    return crop(blocks.swapaxes(1, 2).reshape(len(cells) * size, -1, 3), camera)


def _links(chains: s.Chains | None, low: np.ndarray, high: np.ndarray) -> Links:
    bodies = {}
    if chains is not None:
        heads = np.reshape(chains.heads, (-1, 2)).astype(int)
        gap = np.maximum(np.maximum(low - heads, heads - high + 1), 0).sum(axis=1)
        near = np.flatnonzero(gap < np.asarray(chains.lengths))
        near = near[abs(2 * heads[near] - low - high).sum(axis=1).argsort()[:_MOST_CHAINS]]
        bodies = {i: np.reshape(chains.cells(i), (-1, 2)) for i in near.tolist()}
    if not bodies:
        nothing = np.zeros(0, int)
        return Links(nothing, nothing, nothing, np.zeros((0, 3), np.uint8))
    cells = np.concatenate(list(bodies.values())).astype(int)
    lengths = np.array([len(body) for body in bodies.values()])
    place = np.arange(len(cells)) - (lengths.cumsum() - lengths).repeat(lengths)
    kinds = np.where(place == 0, HEAD, 0)
    steps = np.diff(cells, axis=0)
    for bit, side in enumerate(SIDES):
        joined = (steps == side).all(axis=1) & (place[1:] > 0)
        kinds[:-1] |= joined << bit
        kinds[1:] |= joined << (bit ^ 1)
    shade = 1 - (1 - _TAIL_SHADE) * place / np.maximum(lengths, 12).repeat(lengths)
    colors = np.repeat([s.agent_color(i) for i in bodies], lengths, axis=0) * shade[:, None]
    seen = ((cells >= low) & (cells < high)).all(axis=1)
    x, y = (cells[seen] - low).T
    return Links(x, y, kinds[seen], colors[seen].astype(np.uint8))
