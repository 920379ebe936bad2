"""The arguments and attributes of MiniGrid's environments, so that its own wrappers work.

Objects and grids are MiniGrid's own classes, and most methods are its own, run on these attributes.
Those need the ``minigrid`` package.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import string
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ClosedEnvironmentError, ResetNeeded

from ocean_envs.core.config import describe
from ocean_envs.core.imitation import Fields, Fixed, Form, Imitation, Named, Setting, read_only
from ocean_envs.games.rooms import missions
from ocean_envs.games.rooms.atlas import CODES
from ocean_envs.games.rooms.rules import TILES, Kind, codes_of, color_of, kind_of, tile_of

NOTHING = tile_of(Kind.EMPTY, 0)
TILE_OF = {codes_of(tile): tile for tile in TILES if kind_of(tile) != Kind.KEY_BOX}
STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))
#: Arguments that are pairs there, and two numbers here.
PAIRS = {
    "agent_start_pos": ("start_x", "start_y"),
    "agent_pos": ("start_x", "start_y"),
    "goal_pos": ("goal_x", "goal_y"),
    "agent_room": ("agent_column", "agent_row"),
}


def _theirs(module: str) -> Any:
    try:
        return importlib.import_module(f"minigrid.{module}")
    except ModuleNotFoundError as error:
        raise AttributeError(f"this attribute needs the package minigrid: {error}") from error


# Objects


def _tile(thing: Any) -> int:
    if thing is None:
        return NOTHING
    # A class of the user's own may have rules of its own.
    name = type(thing).__name__
    known = getattr(_theirs("core.world_object"), name, None)
    inside = getattr(thing, "contains", None)
    if known and type(thing) in (known, _frozen(known)) and thing.encode() in TILE_OF:
        if inside is None:
            return TILE_OF[thing.encode()]
        if (name, thing.color, inside.type) == ("Box", "grey", "key"):
            return tile_of(Kind.KEY_BOX, color_of(_tile(inside)))
    raise ValueError(
        "Rooms holds MiniGrid's own objects, and in a box only a key in a grey one, "
        f"unlike {describe(thing)}"
    )


def _thing(tile: int, place: tuple[int, int] | None = None) -> Any:
    thing = _theirs("core.world_object").WorldObj.decode(*codes_of(tile))
    if thing is not None:
        thing.cur_pos = place
        if kind_of(tile) == Kind.KEY_BOX:
            thing.contains = _thing(tile_of(Kind.KEY, color_of(tile)))
    return _freeze(thing)


def _freeze(thing: Any) -> Any:
    """The board keeps only its tile, so a later change to the object must not pass in silence."""
    if thing is not None and not hasattr(thing, "_plain"):
        thing.__class__ = _frozen(thing.__class__)
    return thing


@functools.cache
def _frozen(kind: Any) -> type:
    def refuse(thing: Any, name: str, value: Any) -> None:
        if name not in ("init_pos", "cur_pos"):
            raise AttributeError(f"to change {name}, put a new object there with grid.set")
        vars(thing)[name] = value

    def reduce(thing: Any, protocol: int) -> Any:
        return object.__new__, (kind,), vars(thing)

    members = {"_plain": kind, "__setattr__": refuse, "__reduce_ex__": reduce}
    return type(kind.__name__, (kind,), members)


@functools.cache
def _live_grid() -> type:
    plain = _theirs("core.grid").Grid

    class Grid(plain):  # type: ignore[misc, valid-type]
        """The board of a world, until its episode is reset."""

        def __init__(self, world: Any) -> None:
            self._world = world
            self.height, self.width = self._tiles.shape
            self._known = b""
            self._things: tuple[Any, ...] = ()

        @property
        def _tiles(self) -> Any:
            return self._world.array("tiles")

        @property
        def grid(self) -> tuple[Any, ...]:
            if (tiles := self._tiles.tobytes()) != self._known:
                self._things = tuple(
                    self._things[i]
                    if self._known and tile == self._known[i]
                    else _thing(tile, divmod(i, self.width)[::-1])
                    for i, tile in enumerate(tiles)
                )
                self._known = tiles
            return self._things

        def set(self, i: int, j: int, v: Any) -> None:
            if not (0 <= i < self.width and 0 <= j < self.height):
                raise ValueError(f"{i}, {j} is outside the grid of {self.width}x{self.height}")
            tiles = self._tiles.copy()
            tiles[j, i] = _tile(v)
            self._world.assign({"tiles": tiles})
            _freeze(v)

        def encode(self, vis_mask: Any = None) -> Any:
            return CODES[self._tiles.T] if vis_mask is None else super().encode(vis_mask)

        def __reduce_ex__(self, protocol: Any) -> Any:
            return plain, (self.width, self.height), {"grid": list(self.grid)}

        def let_go(self) -> None:
            with contextlib.suppress(ResetNeeded, ClosedEnvironmentError):
                self._things = self.grid
            things = list(self._things)
            self.__class__ = plain
            self.__dict__ = {"width": self.width, "height": self.height, "grid": things}

    return Grid


class Borrowed(Named):
    """A method of ``MiniGridEnv``."""

    def __get__(self, original: Any, owner: type | None = None) -> Any:
        if original is None:
            return self
        return getattr(_theirs("minigrid_env").MiniGridEnv, self.name).__get__(original)

    def write(self, world: Any, value: Any) -> None:
        raise AttributeError(f"{self.name} cannot be replaced: Ocean's step does not call it")


class Original(Imitation):
    package = "minigrid"
    renamed = {"width": "size"}  # noqa: RUF012
    fixed = {"agent_pov": False, "screen_size": 640}  # noqa: RUF012
    absent = """_gen_grid _reward agent_pov screen_size obj obstacles door red_door blue_door rooms
        room_grid success_pos failure_pos target_pos move_pos gap_pos agent_start_pos"""
    limit = "max_steps"

    agent_pos = Fields("state.at.x", "state.at.y", kind=tuple)
    agent_dir = Fields("state.direction")
    step_count = Fields("agents.steps")
    see_through_walls = Setting("see_through_walls")
    highlight = Setting("highlight")
    agent_view_size = Fixed(lambda game: game.config.agent_view_size)
    width = Fixed(lambda game: game.width)
    height = Fixed(lambda game: game.height)
    reward_range = Fixed(lambda game: (-(game.config.layout == "dynamic_obstacles"), 1))

    agent_sees, gen_obs, gen_obs_grid, get_frame = (Borrowed() for _ in range(4))
    get_full_render, get_pov_render, get_view_coords, get_view_exts = (Borrowed() for _ in range(4))
    hash, in_view, place_obj, pprint_grid, put_obj = (Borrowed() for _ in range(5))
    relative_coords, _rand_int = Borrowed(), Borrowed()

    _grid: Any = None
    _watched = False

    @classmethod
    def translate(cls, given: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
        given = super().translate(given, own)
        if "agent_start_pos" in given:
            given.setdefault("random_start", given["agent_start_pos"] is None)
        for name in PAIRS.keys() & given.keys():
            if (pair := given.pop(name)) is not None:
                if not isinstance(pair, tuple | list | np.ndarray) or np.shape(pair) != (2,):
                    raise ValueError(f"{name} must be two whole numbers, not {describe(pair)}")
                given |= zip(PAIRS[name], pair, strict=True)
        if given.get("tile_size") == 32 and not str(given.get("obs_type")).endswith("pixels"):
            del given["tile_size"]  # its default for frames
        return given

    @classmethod
    def form(cls, game: Any) -> Form | None:
        if not game.config.mission:
            return None
        text = spaces.Text(128, min_length=0, charset=string.ascii_lowercase + " ,")
        words = functools.cache(functools.partial(missions.in_words, game.config))

        def convert(batch: dict[str, Any]) -> dict[str, Any]:
            return batch | {"mission": tuple(words(tuple(x)) for x in batch["mission"].tolist())}

        return Form(spaces.Dict(dict(game.observation_space) | {"mission": text}), convert)

    def plays_on(self) -> bool:
        """``NoDeath`` reads the grid, and then goes on through lava and collisions."""
        agent = self._world.arrays["agents"][0]
        return self._watched and not agent["score"] and agent["steps"] < self.max_steps

    def before_reset(self) -> None:
        if self._grid is not None:
            self._grid.let_go()
            self._grid = None

    @property
    def grid(self) -> Any:
        if self._grid is None:
            self._grid, self._watched = _live_grid()(self._world), True
        return self._grid

    @grid.setter
    def grid(self, grid: Any) -> None:
        shape = (getattr(grid, "height", None), getattr(grid, "width", None))
        if shape != (self.height, self.width):
            raise ValueError(f"grid must be a Grid of {self.width}x{self.height} cells")
        tiles = np.reshape([_tile(thing) for thing in grid.grid], shape)
        if grid is not self._grid:
            self.before_reset()
        self._world.assign({"tiles": tiles})

    @property
    def carrying(self) -> Any:
        tile = self._world.arrays["state"]["carried"].item()
        return None if tile == NOTHING else _thing(tile)

    @carrying.setter
    def carrying(self, thing: Any) -> None:
        self._world.assign({"state.carried": _tile(thing)})
        _freeze(thing)

    @property
    def max_steps(self) -> int:
        return self._world.game.time_limit

    @max_steps.setter
    def max_steps(self, steps: int) -> None:
        self._world.set_argument("max_steps", steps)

    @property
    def mission(self) -> str:
        return self._world.game.mission_of(self._world.arrays["state"])

    actions = property(lambda self: _theirs("core.actions").Actions)
    np_random = property(lambda self: self._world.np_random)
    steps_remaining = property(lambda self: self.max_steps - self.step_count)
    dir_vec = property(lambda self: read_only(STEPS[self.agent_dir]))
    right_vec = property(lambda self: read_only(STEPS[(self.agent_dir + 1) % 4]))
    front_pos = property(lambda self: read_only(self.agent_pos + self.dir_vec))

    def place_agent(self, top: Any = None, size: Any = None, rand_dir: bool = True) -> Any:
        self.agent_pos = self.place_obj(None, top, size, max_tries=10_000)
        if rand_dir:
            self.agent_dir = self._rand_int(0, 4)
        return self.agent_pos
