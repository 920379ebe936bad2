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

class Limit(IntEnum):
    MAX_SIZE = 64
    MAX_ROOMS = 16
    MAX_VIEW = 7

class Obstacle(IntEnum):
    LAVA_RIVERS = 0
    WALL_RIVERS = 1

class Prize(IntEnum):
    BALL_PRIZE = 0
    KEY_PRIZE = 1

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

class Color(IntEnum):
    RED = 0
    GREEN = 1
    BLUE = 2
    PURPLE = 3
    YELLOW = 4
    GREY = 5

CHANNELS: int
CODES: dict[Kind, tuple[int, int]]
TILES: frozenset[int]

def tile_of(kind: int, color: int) -> int: ...
def kind_of(tile: int) -> int: ...
def color_of(tile: int) -> int: ...
def codes_of(tile: int) -> tuple[int, ...]: ...
def in_sight(view: NDArray[np.uint8]) -> NDArray[np.bool_]: ...

class RoomsRules(Batch): ...
