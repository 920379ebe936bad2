"""Rooms: its spaces and scene. Its arguments are in config.py, and the rules in rules.pyx."""

from __future__ import annotations

from collections.abc import Set
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core import scene as s
from ocean_envs.core.game import Arrays, Game
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.limits import check_memory
from ocean_envs.games.rooms import art, missions
from ocean_envs.games.rooms.atlas import CODES, ONE_HOT, atlas
from ocean_envs.games.rooms.config import RoomsConfig
from ocean_envs.games.rooms.rules import (
    CHANNELS,
    MISSION_CODES,
    Action,
    Color,
    Kind,
    RoomsRules,
    codes_of,
    in_sight,
    kind_of,
    tile_of,
)

UNSEEN_LIGHT = 0.5
HIGHEST_MISSION = np.array([*CODES.max(axis=0)[:2]] * 2 + [len(missions.FETCH) - 1], np.uint8)


class Rooms(Game[RoomsConfig]):
    """MiniGrid's tasks: find a way through rooms, with keys, doors and lava, and little in sight.

    The agent can 0 turn left, 1 turn right, 2 step forward, 3 pick up what is in front of it,
    4 drop it there, 5 open or close a door or a box, or 6 say that it is done. It carries one thing
    at most. A locked door opens to a key of its colour. Walls and shut doors hide what is behind.

    To succeed it must do what its mission says, such as reach the goal or pick up a prize. That
    ends the episode with a score of 1 and a reward of 1 - 0.9 * steps / max_steps. Lava ends it
    with nothing, and so does the wrong thing or door in a task that is a choice.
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
            Key("return", "done", Action.DONE),
        ],
        mode="turns",
    )

    def setup(self) -> None:
        config = self.config
        self.height, self.width = config.shape
        self.time_limit = config.time_limit
        told = config.layout in missions.TOLD and config.obs_type == "flat"
        self.shows_mission = config.mission or told
        if config.layout == "dynamic_obstacles":
            self.action_space = spaces.Discrete(Action.FORWARD + 1)
            self.keys = Keys(Rooms.keys.controls[: Action.FORWARD + 1], mode="turns")
        self.observation_space = image = self._image()
        if config.obs_type == "dict":
            parts = {"direction": spaces.Discrete(4), "image": image}
            if config.mission:
                parts["mission"] = spaces.Box(0, HIGHEST_MISSION, (MISSION_CODES,), np.uint8)
            self.observation_space = spaces.Dict([*({"image": image} | parts).items()])
            fields = [(name, part.dtype, part.shape) for name, part in parts.items()]
            self.observation_struct = np.dtype(fields, align=True)
        elif config.obs_type == "flat":
            highest = np.tile(CODES.max(axis=0), config.agent_view_size**2)
            highest = np.append(highest, HIGHEST_MISSION) if told else highest
            self.observation_space = spaces.Box(0, highest, dtype=np.uint8)

    def _image(self) -> spaces.Box:
        config, side = self.config, self.config.agent_view_size
        width, height = (self.width, self.height) if "full" in config.obs_type else (side, side)
        shape = (width, height, sum(ONE_HOT) if config.obs_type == "one_hot" else CHANNELS)
        if config.obs_type.endswith("pixels"):
            shape = (height * config.tile_size, width * config.tile_size, 3)
            check_memory(8 * shape[0] * shape[1] * 3, "an observation of that size")
        return spaces.Box(0, 255, shape, np.uint8)

    def atlas(self) -> NDArray[np.uint8]:
        return atlas(self.config.obs_type, self.config.tile_size)

    def encoded(self, arrays: Arrays, world: int) -> NDArray[np.uint8]:
        """The whole board in an image's codes, by ``[x, y]``, as MiniGrid's ``grid.encode()``."""
        return CODES[arrays["tiles"][world].T]

    def seen(self, arrays: Arrays, world: int) -> NDArray[np.bool_]:
        """Which of the world's tiles the agent sees, by ``[y, x]``."""
        state, config = arrays["state"][world], self.config
        (x, y), facing = state["at"].item(), state["direction"]
        tiles = np.ascontiguousarray(arrays["tiles"][world])
        return in_sight(tiles, x, y, facing, config.agent_view_size, config.see_through_walls)

    def mission_of(self, state: Any) -> str:
        named = (int(state[name]) for name in ("named", "also_named", "phrase"))
        return missions.of_state(self.config, *named)

    def complete_start(self, fields: dict[str, NDArray[Any]], given: Set[str]) -> None:
        """The mission names whatever a given target is."""
        if given & {"state.target.x", "state.target.y"} and "state.named" not in given:
            self.migrate(fields, self.state_version)

    def migrate(self, fields: dict[str, NDArray[Any]], version: int) -> None:
        if self.config.layout == "key_corridor":
            x, y, tiles = fields["state.target.x"], fields["state.target.y"], fields["tiles"]
            prize = tiles[np.arange(len(x)), y % self.height, x % self.width]
            named = np.where(
                prize == tile_of(Kind.EMPTY, 0), fields["state.carried"], prize
            ).astype(np.uint8)
            fields.setdefault("state.named", named)[...] = named

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        state, steps = arrays["state"][world], int(arrays["agents"]["steps"][world, seat])
        x, y = state["at"].item()
        limit = self.config.time_limit
        return s.Scene(
            tiles=arrays["tiles"][world],
            palette=art.TILES,
            shapes=[s.Pieces((x, y), art.POSES[state["direction"]])],
            light=np.where(self.seen(arrays, world), 1, UNSEEN_LIGHT)
            if self.config.highlight
            else 1,
            focus=(x + 0.5, y + 0.5),
            status=self.mission_of(state),
            panel=[
                s.Meter("time", max(limit - steps, 0), limit),
                s.Heading("carrying"),
                _carried(state["carried"]),
            ],
        )


def _carried(tile: Any) -> s.Entry:
    if kind_of(tile) == Kind.EMPTY:
        return s.Entry("nothing", color=s.GREY)
    thing, color, _ = codes_of(tile)
    name = f"{Color(color).name.lower()} {missions.OBJECTS[thing]}"
    return s.Entry(name, icon=art.icon(int(tile)))
