"""The arguments of Rooms, and what follows from them for each layout."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ocean_envs.core.config import Config, IntRange, arg, arguments, check_choices
from ocean_envs.games.rooms.rules import Layout, Limit, Obstacle, Prize

MAX_SIZE, MAX_ROOMS, MAX_VIEW = int(Limit.MAX_SIZE), int(Limit.MAX_ROOMS), int(Limit.MAX_VIEW)
MAX_THINGS = int(Limit.MAX_THINGS)
KINDS_OF_THINGS = 18  # keys, balls and boxes of six colours
_START = ("random_start", "start_x", "start_y", "agent_start_dir")
_QUARTERS = ("num_quarters", "num_rooms_visited", "agent_column", "agent_row", "keys_last")
#: The arguments that shape each layout. The others of these must keep their defaults.
SHAPED_BY = {
    "empty_room": ("size", *_START),
    "four_rooms": ("size", "start_x", "start_y", "goal_x", "goal_y"),
    "door_key": ("size",),
    "crossing": ("size", "num_crossings", "obstacle_type"),
    "multi_room": ("size", "height", "minNumRooms", "maxNumRooms", "maxRoomSize"),
    "key_corridor": ("room_size", "num_rows", "obj_type"),
    "memory": ("size", "random_length"),
    "lava_gap": ("size", "obstacle_type"),
    "dist_shift": ("size", "height", "strip2_row", *_START),
    "maze": ("size", "obstacle_type"),
    "dynamic_obstacles": ("size", "n_obstacles", *_START),
    "fetch": ("size", "numObjs"),
    "go_to_door": ("size",),
    "go_to_object": ("size", "numObjs"),
    "put_near": ("size", "numObjs"),
    "red_blue_doors": ("size",),
    "locked_room": ("size",),
    "playground": (),
    "unlock": (),
    "unlock_pickup": ("blocked",),
    "obstructed_maze": ("key_in_box", "blocked", *_QUARTERS),
}


@dataclass(frozen=True)
class RoomsConfig(Config):
    layout: Literal[
        "empty_room", "four_rooms", "door_key", "crossing", "multi_room", "key_corridor", "memory",
        "lava_gap", "dist_shift", "maze", "dynamic_obstacles", "fetch", "go_to_door",
        "go_to_object", "put_near", "red_blue_doors", "locked_room", "playground", "unlock",
        "unlock_pickup", "obstructed_maze",
    ] = arg("door_key", "the generator, and with it the task")  # fmt: skip
    size: int = arg(8, "cells along a side, outer wall included", low=5, high=MAX_SIZE)
    max_steps: int | None = arg(
        None, "the time limit, which also scales the reward; None is the layout's own", low=1
    )
    agent_view_size: int = arg(7, "cells along a side of the view; odd", low=3, high=MAX_VIEW)
    see_through_walls: bool = arg(False, "whether the whole view is seen")
    obs_type: Literal["dict", "image", "flat", "full", "one_hot", "pixels", "full_pixels"] = arg(
        "dict", "the form of the observation"
    )
    mission: bool = arg(False, "dict: whether it has the mission, as text")
    tile_size: int = arg(8, "pixels, full_pixels: the side of a cell", low=2, high=64)
    highlight: bool = arg(True, "whether pictures of the board light up the view")
    random_start: bool = arg(False, "whether the agent starts anywhere")
    start_x: int | None = arg(None, "where it starts otherwise; None is the layout's own", low=1)
    start_y: int | None = arg(None, "the same", low=1)
    agent_start_dir: int = arg(0, "the way that it faces there", low=0, high=3)
    goal_x: int | None = arg(None, "four_rooms: where the goal is; None is anywhere", low=1)
    goal_y: int | None = arg(None, "the same", low=1)
    height: int | None = arg(None, "multi_room, dist_shift: if not size", low=5, high=MAX_SIZE)
    num_crossings: IntRange = arg(1, "crossing: the number of rivers", low=0, high=MAX_SIZE)
    obstacle_type: Literal["lava", "wall"] = arg(
        "lava", "crossing, lava_gap, maze: what is in the way"
    )
    minNumRooms: int = arg(2, "multi_room: the fewest rooms", low=1, high=MAX_ROOMS)
    maxNumRooms: int = arg(2, "multi_room: the most rooms", low=1, high=MAX_ROOMS)
    maxRoomSize: int = arg(10, "multi_room: a room's longest side", low=4, high=MAX_SIZE - 1)
    room_size: int = arg(6, "key_corridor: a room's side", low=3, high=(MAX_SIZE + 2) // 3)
    num_rows: int = arg(3, "key_corridor: rooms on each side", low=1, high=(MAX_SIZE - 1) // 2)
    obj_type: Literal["ball", "key", "box"] = arg("ball", "key_corridor: the prize")
    random_length: bool = arg(False, "memory: whether the hallway's length is drawn")
    strip2_row: int = arg(2, "dist_shift: the line of the second strip of lava", low=1)
    n_obstacles: int = arg(4, "dynamic_obstacles: the balls; too many become size // 2", low=1)
    numObjs: int = arg(2, "fetch, go_to_object, put_near: the things", low=1, high=MAX_THINGS)
    blocked: bool = arg(False, "unlock_pickup, obstructed_maze: a ball before each lock")
    key_in_box: bool = arg(False, "obstructed_maze: whether keys are in boxes")
    num_quarters: int = arg(0, "obstructed_maze: quarters in use; 0 has two rooms", low=0, high=4)
    num_rooms_visited: int = arg(2, "obstructed_maze: 144 steps for each", low=1, high=10**6)
    agent_column: int = arg(1, "obstructed_maze: of the agent's room among nine", low=0, high=2)
    agent_row: int = arg(1, "the same", low=0, high=2)
    keys_last: bool = arg(False, "obstructed_maze: no ball can bury a key, as from its v1")

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width of the board."""
        span = self.room_size - 1
        return {
            "key_corridor": (self.num_rows * span + 1, 3 * span + 1),
            "red_blue_doors": (self.size, 2 * self.size),
            "playground": (19, 19),
            "unlock": (6, 11),
            "unlock_pickup": (6, 11),
            "obstructed_maze": (16, 16) if self.num_quarters else (6, 11),
        }.get(self.layout, (self.height or self.size, self.size))

    @property
    def time_limit(self) -> int:
        size, (height, width) = self.size, self.shape
        own = {
            "four_rooms": 100,
            "door_key": 10 * size**2,
            "multi_room": 20 * self.maxNumRooms,
            "key_corridor": 30 * self.room_size**2,
            "memory": 5 * size**2,
            "fetch": 5 * size**2,
            "go_to_object": 5 * size**2,
            "put_near": 5 * size,
            "red_blue_doors": 20 * size**2,
            "locked_room": 10 * size,
            "playground": 100,
            "unlock": 288,
            "unlock_pickup": 576 if self.blocked else 288,
            "obstructed_maze": 144 * self.num_rooms_visited,
        }
        return self.max_steps or own.get(self.layout, 4 * height * width)

    @property
    def start(self) -> tuple[int, int] | None:
        if self.start_x and self.start_y:
            return self.start_x, self.start_y
        return None if self.layout == "four_rooms" else (1, 1)

    @property
    def goal(self) -> tuple[int, int] | None:
        return (self.goal_x, self.goal_y) if self.goal_x and self.goal_y else None

    @property
    def num_things(self) -> int:
        if self.layout != "dynamic_obstacles":
            return self.numObjs
        return self.n_obstacles if self.n_obstacles <= self.size / 2 + 1 else self.size // 2

    def check(self) -> None:
        layout, size, (height, width) = self.layout, self.size, self.shape
        foreign = set().union(*SHAPED_BY.values()) - set(SHAPED_BY[layout])
        foreign |= set(() if self.num_quarters else _QUARTERS) - {"num_rooms_visited"}
        for each in arguments(type(self)):
            if each.name in foreign and getattr(self, each.name) != each.default:
                own = ", ".join(sorted(set(SHAPED_BY[layout]) - foreign)) or "none"
                raise ValueError(f"{each.name} has no meaning in {layout}, which takes {own}")
        for fits, refusal in self._needs():
            if not fits:
                raise ValueError(refusal)
        for name in ("start", "goal"):
            x, y = getattr(self, f"{name}_x"), getattr(self, f"{name}_y")
            if (x is None) != (y is None) or (x and not (x < width - 1 and y < height - 1)):
                raise ValueError(
                    f"{name}_x and {name}_y must be a cell inside the walls of {width}x{height}, "
                    f"not {x} and {y}"
                )
        # A thing of put_near takes up to nine cells, and one thing or the agent must still fit.
        inner = (size - 2) ** 2
        most = {
            "fetch": inner - 1,
            "go_to_object": min(inner - 1, KINDS_OF_THINGS),
            "put_near": min((size // 3) ** 2, KINDS_OF_THINGS),
        }.get(layout, MAX_THINGS)
        least = 2 if layout == "put_near" else 1
        if not least <= self.numObjs <= most:
            raise ValueError(
                f"with a size of {size}, {layout} has room for {most} things and needs {least}, "
                f"but numObjs is {self.numObjs}"
            )

    def _needs(self) -> list[tuple[bool, str]]:
        layout, size, (height, width) = self.layout, self.size, self.shape
        fewest, most, side = self.minNumRooms, self.maxNumRooms, self.agent_view_size
        return [
            (side % 2 == 1, f"agent_view_size must be odd, not {side}"),
            (
                size % 2 == 1 or layout not in ("four_rooms", "crossing", "memory", "maze"),
                f"the layout {layout} needs an odd size, not {size}",
            ),
            (
                layout != "memory" or size >= 7,
                f"the layout memory needs a size of 7 or more, not {size}",
            ),
            (
                layout != "locked_room" or size % 6 == 1 < size // 6,
                f"the layout locked_room needs a size of 13, 19, 25 or so on, not {size}",
            ),
            (fewest <= most, f"minNumRooms is {fewest}, more than maxNumRooms, {most}"),
            (
                layout != "multi_room" or self.maxRoomSize < min(height, width),
                f"maxRoomSize is {self.maxRoomSize}, but must be below size, {min(height, width)}",
            ),
            (
                layout != "dist_shift" or self.strip2_row < height - 1,
                f"strip2_row must be below {height - 1}, not {self.strip2_row}",
            ),
            (
                height <= MAX_SIZE,
                f"num_rows and room_size make the board {height} cells high, and the most is "
                f"{MAX_SIZE}",
            ),
            (
                width <= MAX_SIZE,
                f"size makes the board {width} cells wide, and the most is {MAX_SIZE}",
            ),
            (
                self.obs_type == "dict" or not self.mission,
                f'mission needs obs_type="dict", not "{self.obs_type}"',
            ),
            (
                self.obs_type.endswith("pixels") or self.tile_size == 8,
                "tile_size needs an obs_type with pixels. For a frame, get_frame takes one",
            ),
        ]


check_choices(RoomsConfig, layout=Layout, obstacle_type=Obstacle, obj_type=Prize)
