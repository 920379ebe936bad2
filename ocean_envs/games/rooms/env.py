"""Rooms: its arguments, spaces and scene. The rules are in rules.pyx."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core import scene as s
from ocean_envs.core.config import Config, IntRange, arg, arguments, check_choices
from ocean_envs.core.game import Arrays, Game
from ocean_envs.core.keys import Key, Keys
from ocean_envs.games.rooms import art
from ocean_envs.games.rooms.rules import (
    CHANNELS,
    TILES,
    Action,
    Color,
    Kind,
    Layout,
    Limit,
    Obstacle,
    Prize,
    RoomsRules,
    codes_of,
    color_of,
    in_sight,
    kind_of,
    tile_of,
)

MAX_SIZE, MAX_ROOMS, MAX_VIEW = int(Limit.MAX_SIZE), int(Limit.MAX_ROOMS), int(Limit.MAX_VIEW)
#: The arguments that shape each layout. The others of these must keep their defaults.
SHAPED_BY = {
    "empty_room": ("size", "random_start"),
    "four_rooms": ("size",),
    "door_key": ("size",),
    "crossing": ("size", "num_crossings", "obstacle_type"),
    "multi_room": ("size", "minNumRooms", "maxNumRooms", "maxRoomSize"),
    "key_corridor": ("room_size", "num_rows", "obj_type"),
    "memory": ("size", "random_length"),
}
HINTS = {
    "door_key": "unlock the door, then find the flag",
    "key_corridor": "fetch what is behind the locked door",
    "memory": "walk to the twin of the thing in the first room",
}
UNSEEN_LIGHT = 0.5
CODES_BY_TILE = np.zeros((256, CHANNELS), np.uint8)
CODES_BY_TILE[list(TILES)] = [codes_of(tile) for tile in TILES]


@dataclass(frozen=True)
class RoomsConfig(Config):
    layout: Literal[
        "empty_room", "four_rooms", "door_key", "crossing", "multi_room", "key_corridor", "memory"
    ] = arg("door_key", "the generator, and with it the task")
    size: int = arg(8, "cells along a side, outer wall included", low=5, high=MAX_SIZE)
    max_steps: int | None = arg(
        None, "the time limit, which also scales the reward; None is the layout's own", low=1
    )
    agent_view_size: int = arg(7, "cells along a side of the view; odd", low=3, high=MAX_VIEW)
    see_through_walls: bool = arg(False, "whether the whole view is seen")
    obs_type: Literal["dict", "image", "flat"] = arg(
        "dict", "the image with the direction, the image alone, or the image as a vector"
    )
    random_start: bool = arg(False, "empty_room: whether the agent starts anywhere")
    num_crossings: IntRange = arg(1, "crossing: the number of rivers", low=0, high=MAX_SIZE)
    obstacle_type: Literal["lava", "wall"] = arg("lava", "crossing: what the rivers are made of")
    minNumRooms: int = arg(2, "multi_room: the fewest rooms", low=1, high=MAX_ROOMS)
    maxNumRooms: int = arg(2, "multi_room: the most rooms", low=1, high=MAX_ROOMS)
    maxRoomSize: int = arg(10, "multi_room: a room's longest side", low=4, high=MAX_SIZE - 1)
    room_size: int = arg(6, "key_corridor: a room's side", low=3, high=(MAX_SIZE + 2) // 3)
    num_rows: int = arg(3, "key_corridor: rooms on each side", low=1, high=(MAX_SIZE - 1) // 2)
    obj_type: Literal["ball", "key"] = arg("ball", "key_corridor: the prize")
    random_length: bool = arg(False, "memory: whether the hallway's length is drawn")

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width of the board."""
        if self.layout != "key_corridor":
            return self.size, self.size
        return self.num_rows * (self.room_size - 1) + 1, 3 * (self.room_size - 1) + 1

    @property
    def time_limit(self) -> int:
        own = {
            "four_rooms": 100,
            "door_key": 10 * self.size**2,
            "multi_room": 20 * self.maxNumRooms,
            "key_corridor": 30 * self.room_size**2,
            "memory": 5 * self.size**2,
        }
        return self.max_steps or own.get(self.layout, 4 * self.size**2)

    def check(self) -> None:
        layout, size = self.layout, self.size
        foreign = set().union(*SHAPED_BY.values()) - set(SHAPED_BY[layout])
        for each in arguments(type(self)):
            if each.name in foreign and getattr(self, each.name) != each.default:
                own = ", ".join(SHAPED_BY[layout])
                raise ValueError(f"{each.name} has no meaning in {layout}, which takes {own}")
        if self.agent_view_size % 2 == 0:
            raise ValueError(f"agent_view_size must be odd, not {self.agent_view_size}")
        if layout in ("four_rooms", "crossing", "memory") and size % 2 == 0:
            raise ValueError(f"the layout {layout} needs an odd size, not {size}")
        if layout == "memory" and size < 7:
            raise ValueError(f"the layout memory needs a size of 7 or more, not {size}")
        if self.minNumRooms > self.maxNumRooms:
            raise ValueError(
                f"minNumRooms is {self.minNumRooms}, more than maxNumRooms, {self.maxNumRooms}"
            )
        if layout == "multi_room" and self.maxRoomSize >= size:
            raise ValueError(f"maxRoomSize is {self.maxRoomSize}, but must be below size, {size}")
        if self.shape[0] > MAX_SIZE:
            raise ValueError(
                f"num_rows and room_size make the board {self.shape[0]} cells high, and the most "
                f"is {MAX_SIZE}"
            )


check_choices(RoomsConfig, layout=Layout, obstacle_type=Obstacle, obj_type=Prize)


class Rooms(Game[RoomsConfig]):
    """MiniGrid's tasks: find a way through rooms, with keys, doors and lava, and little in sight.

    The agent can 0 turn left, 1 turn right, 2 step forward, 3 pick up what is in front of it,
    4 drop it there, 5 open or close a door, or 6 do nothing. It carries one thing at most. A locked
    door opens to a key of its colour. Walls and shut doors hide what is behind them.

    To succeed it must reach the goal, or in the key corridor pick up the prize, or in memory walk
    up to the thing that matches the cue. That ends the episode with a score of 1 and a reward of
    1 - 0.9 * steps / max_steps. Lava, and the wrong thing in memory, end it with nothing.
    """

    title = "Rooms"
    config_class = RoomsConfig
    rules = RoomsRules
    action_space = spaces.Discrete(len(Action))
    fps = 6
    keys = Keys(
        [
            Key("left a", "turn left", Action.LEFT),
            Key("right d", "turn right", Action.RIGHT),
            Key("up w", "forward", Action.FORWARD),
            Key("e tab", "pick up", Action.PICK_UP),
            Key("q backspace", "drop", Action.DROP),
            Key("space", "open or close", Action.TOGGLE),
            Key("return", "wait", Action.DONE),
        ],
        mode="turns",
    )

    def setup(self) -> None:
        config, side = self.config, self.config.agent_view_size
        self.height, self.width = config.shape
        self.time_limit = config.time_limit
        self.observation_space = image = spaces.Box(0, 255, (side, side, CHANNELS), np.uint8)
        if config.obs_type == "dict":
            self.observation_space = spaces.Dict(image=image, direction=spaces.Discrete(4))
            fields = [("direction", np.int64), ("image", np.uint8, image.shape)]
            self.observation_struct = np.dtype(fields, align=True)
        elif config.obs_type == "flat":
            highest = np.tile(CODES_BY_TILE.max(axis=0), side * side)
            self.observation_space = spaces.Box(0, highest, dtype=np.uint8)

    def encoded(self, arrays: Arrays, world: int) -> NDArray[np.uint8]:
        """The whole board in an image's codes, by ``[x, y]``, as MiniGrid's ``grid.encode()``."""
        return CODES_BY_TILE[arrays["tiles"][world].T]

    def seen(self, arrays: Arrays, world: int) -> NDArray[np.bool_]:
        """Which of the world's tiles the agent sees, by ``[y, x]``."""
        state, side = arrays["state"][world], self.config.agent_view_size
        x, y = state["at"].item()
        dx, dy = ((1, 0), (0, 1), (-1, 0), (0, -1))[state["direction"]]
        right, ahead = np.ogrid[-(side // 2) : side // 2 + 1, side - 1 : -1 : -1]
        view = side + y + ahead * dy + right * dx, side + x + ahead * dx - right * dy
        tiles = np.pad(arrays["tiles"][world], side, constant_values=tile_of(Kind.WALL, Color.GREY))
        seen = np.zeros(tiles.shape, bool)
        seen[view] = self.config.see_through_walls or in_sight(tiles[view])
        return seen[side:-side, side:-side]

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        state, steps = arrays["state"][world], int(arrays["agents"]["steps"][world, seat])
        x, y = state["at"].item()
        limit = self.config.time_limit
        return s.Scene(
            tiles=arrays["tiles"][world],
            palette=art.TILES,
            shapes=[s.Pieces((x, y), art.POSES[state["direction"]])],
            light=np.where(self.seen(arrays, world), 1, UNSEEN_LIGHT),
            focus=(x + 0.5, y + 0.5),
            status=HINTS.get(self.config.layout, "find the flag"),
            panel=[
                s.Meter("time", max(limit - steps, 0), limit),
                s.Heading("carrying"),
                _carried(state["carried"]),
            ],
        )


def _carried(tile: Any) -> s.Entry:
    if kind_of(tile) == Kind.EMPTY:
        return s.Entry("nothing", color=s.GREY)
    name = f"{Color(color_of(tile)).name} {Kind(kind_of(tile)).name}".lower()
    return s.Entry(name, icon=art.icon(int(tile)))
