from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.batch import Batch

class Action(IntEnum):
    LEFT = 0
    RIGHT = 1
    FORWARD = 2
    PICK_UP = 3
    DROP = 4
    TOGGLE = 5
    DONE = 6

class Layout(IntEnum):
    EMPTY_ROOM = 0
    FOUR_ROOMS = 1
    DOOR_KEY = 2
    CROSSING = 3
    MULTI_ROOM = 4
    KEY_CORRIDOR = 5
    MEMORY = 6
    LAVA_GAP = 7
    DIST_SHIFT = 8
    MAZE = 9
    DYNAMIC_OBSTACLES = 10
    FETCH = 11
    GO_TO_DOOR = 12
    GO_TO_OBJECT = 13
    PUT_NEAR = 14
    RED_BLUE_DOORS = 15
    LOCKED_ROOM = 16
    PLAYGROUND = 17
    UNLOCK = 18
    UNLOCK_PICKUP = 19
    OBSTRUCTED_MAZE = 20

class Limit(IntEnum):
    MAX_SIZE = 64
    MAX_ROOMS = 16
    MAX_VIEW = 255
    MAX_THINGS = 64

class Obstacle(IntEnum):
    LAVA_RIVERS = 0
    WALL_RIVERS = 1

class Prize(IntEnum):
    BALL_PRIZE = 0
    KEY_PRIZE = 1
    BOX_PRIZE = 2

class Kind(IntEnum):
    UNSEEN = 0
    EMPTY = 1
    WALL = 2
    OPEN_DOOR = 3
    CLOSED_DOOR = 4
    LOCKED_DOOR = 5
    KEY = 6
    BALL = 7
    GOAL = 8
    LAVA = 9
    BOX = 10
    KEY_BOX = 11
    FLOOR = 12

class Color(IntEnum):
    RED = 0
    GREEN = 1
    BLUE = 2
    PURPLE = 3
    YELLOW = 4
    GREY = 5

CHANNELS: int
MISSION_CODES: int
CODES: dict[Kind, tuple[int, int]]
TILES: frozenset[int]

def tile_of(kind: int, color: int) -> int: ...
def kind_of(tile: int) -> int: ...
def color_of(tile: int) -> int: ...
def codes_of(tile: int) -> tuple[int, ...]: ...
def in_sight(
    tiles: NDArray[np.uint8], x: int, y: int, direction: int, side: int, x_ray: bool
) -> NDArray[np.bool_]: ...

class RoomsRules(Batch): ...
