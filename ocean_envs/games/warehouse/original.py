"""The arguments, attributes and other observations of rware's Warehouse."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core.imitation import (
    Fields,
    Fixed,
    Form,
    Imitation,
    Part,
    Setting,
    plain,
    read_only,
)
from ocean_envs.games.warehouse.rules import OWN_SIZE, SIGHT_SIZE, Ground, Shelf

FACINGS = ("up", "right", "down", "left")  # in the state
SHOWN = ("up", "down", "left", "right")  # in observations


def _theirs() -> Any:
    return importlib.import_module("rware.warehouse")


class Rack(Part):
    """A shelf, known by the cell that it was in when it was asked for."""

    __slots__ = ()

    @property
    def x(self) -> int:
        return self._world.game.place_of(self._index)[0]

    @property
    def y(self) -> int:
        return self._world.game.place_of(self._index)[1]


class Robot(Part):
    __slots__ = ()

    @property
    def id(self) -> int:
        return self._index + 1

    @property
    def x(self) -> int:
        return self._world.game.place_of(*self._get("robots", "cell"))[0]

    @x.setter
    def x(self, x: int) -> None:
        self._move(x, self.y)

    @property
    def y(self) -> int:
        return self._world.game.place_of(*self._get("robots", "cell"))[1]

    @y.setter
    def y(self, y: int) -> None:
        self._move(self.x, y)

    @property
    def dir(self) -> Any:
        return _theirs().Direction[FACINGS[self._get("robots", "facing")[0]].upper()]

    @dir.setter
    def dir(self, direction: Any) -> None:
        if plain(direction) not in FACINGS:
            raise ValueError(f"dir must be one of rware's Directions, not {direction!r}")
        self._set("robots", facing=FACINGS.index(plain(direction)))

    @property
    def carrying_shelf(self) -> Rack | None:
        cell, loaded = self._get("robots", "cell", "loaded")
        return Rack(self._world, cell) if loaded else None

    @property
    def has_delivered(self) -> bool:
        return bool(self._get("robots", "delivered")[0])

    def _move(self, x: int, y: int) -> None:
        height, width = self._world.game.layout.shape
        if not (0 <= x < width and 0 <= y < height):
            raise ValueError(f"x={x}, y={y} is outside the warehouse of {width}x{height}")
        self._set("robots", cell=self._world.game.cell_at(x, y))


class Original(Imitation):
    package = "rware"
    fixed = {"msg_bits": 0}  # noqa: RUF012
    absent = "fast_obs image_obs global_image renderer"
    limit = "max_steps"

    _cur_steps = Fields("clocks.steps")
    _cur_inactive_steps = Fields("clocks.idle")
    max_steps = Setting("max_steps")
    max_inactivity_steps = Setting("max_inactivity_steps")
    reward_type = Setting("reward_type")
    msg_bits = Fixed(0)
    reward_range = Fixed((0, 1))
    grid_size = Fixed(lambda game: game.layout.shape)
    highways = Fixed(lambda game: read_only(game.layout != Ground.BAY, np.uint8))
    goals = Fixed(
        lambda game: tuple((x, y) for y, x in np.argwhere(game.layout == Ground.GOAL).tolist())
    )

    @classmethod
    def translate(cls, given: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
        given = super().translate(given, own)
        if isinstance(layers := given.get("image_observation_layers"), list | tuple):
            given["image_observation_layers"] = ",".join(str(plain(each)) for each in layers)
        return given

    @classmethod
    def form(cls, game: Any) -> Form | None:
        return {"dict": _named, "image": _image, "image_dict": _image_and_features}.get(
            game.config.observation_type, lambda game: None
        )(game)

    @property
    def agents(self) -> tuple[Robot, ...]:
        return tuple(Robot(self._world, seat) for seat in range(self._world.game.num_seats))

    @property
    def shelfs(self) -> tuple[Rack, ...]:
        return self._racks(self._world.arrays["shelves"] != Shelf.NO_SHELF)

    @property
    def request_queue(self) -> tuple[Rack, ...]:
        return self._racks(self._world.arrays["shelves"] == Shelf.REQUESTED)

    @property
    def grid(self) -> NDArray[np.int32]:
        """The places in ``agents`` and in ``shelfs``, counted from 1."""
        grid = np.zeros((2, *self.grid_size), np.int32)
        layers: Any = self.agents, self.shelfs
        for layer, things in zip(grid, layers, strict=True):
            for number, thing in enumerate(things, 1):
                layer[thing.y, thing.x] = number
        return read_only(grid)

    def _racks(self, chosen: NDArray[np.bool_]) -> tuple[Rack, ...]:
        return tuple(Rack(self._world, cell) for cell in np.flatnonzero(chosen).tolist())


# The other observations, all made from the flat one. Its layout is in storage.pxi.


def _named(game: Any) -> Form:
    bit, config = spaces.MultiBinary(1), game.config
    highest, kind = (1, np.float32) if config.normalised_coordinates else (0, np.int32)
    location = spaces.Box(0, highest or max(game.layout.shape), (2,), kind)
    facing = ("direction", spaces.Discrete(4))
    own = [("location", location), ("carrying_shelf", bit), facing, ("on_highway", bit)]
    cell = [("has_agent", bit), facing, ("has_shelf", bit), ("shelf_requested", bit)]
    sensors = spaces.Tuple([spaces.Dict(cell)] * (2 * config.sensor_range + 1) ** 2)
    space = spaces.Dict([("self", spaces.Dict(own)), ("sensors", sensors)])
    return Form(space, functools.partial(_unflattened, space))


def _unflattened(space: Any, flat: NDArray[Any]) -> Any:
    if isinstance(space, spaces.Discrete):
        return flat.argmax(axis=1)
    if space.shape:
        return flat.astype(space.dtype)
    parts = list(space.values() if isinstance(space, spaces.Dict) else space)
    ends = np.cumsum([spaces.flatdim(part) for part in parts])
    found = map(_unflattened, parts, np.split(flat, ends[:-1], axis=1))
    return dict(zip(space, found, strict=True)) if isinstance(space, spaces.Dict) else tuple(found)


def _image(game: Any) -> Form:
    config, (height, width) = game.config, game.layout.shape
    reach, names = config.sensor_range, config.image_layers
    side = 2 * reach + 1
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(game.layout, reach), (side, side))
    scale = (width - 1, height - 1) if config.normalised_coordinates else 1

    def convert(flat: NDArray[Any]) -> NDArray[np.float32]:
        x, y = np.rint(flat[:, :2] * scale).astype(int).T
        sights, ground = flat[:, OWN_SIZE:].reshape(-1, side, side, SIGHT_SIZE), windows[y, x]
        layers = {
            "shelves": sights[..., -2],
            "requests": sights[..., -1],
            "agents": sights[..., 0],
            "goals": ground == Ground.GOAL,
            "accessible": (ground != Ground.OUTSIDE) & (sights[..., 0] == 0),
        }
        image = np.stack([layers[name] for name in names], axis=1).astype(np.float32)
        for shown, facing in enumerate(SHOWN if config.image_observation_directional else ()):
            rows = flat[:, 3 + shown] == 1
            image[rows] = np.rot90(image[rows], FACINGS.index(facing), axes=(2, 3))
        return image

    return Form(spaces.Box(0, 1, (len(names), side, side), np.float32), convert)


def _image_and_features(game: Any) -> Form:
    image, features = _image(game), [3, 4, 5, 6, 7, 2]  # the facing, the highway and the load
    space = spaces.Dict(image=image.space, features=spaces.Box(-np.inf, np.inf, (len(features),)))
    return Form(space, lambda flat: {"features": flat[:, features], "image": image.convert(flat)})
