from enum import IntEnum

from ocean_envs.core.batch import Batch

class Action(IntEnum):
    WAIT = 0
    FORWARD = 1
    TURN_LEFT = 2
    TURN_RIGHT = 3
    TOGGLE_LOAD = 4

class Ground(IntEnum):
    OUTSIDE = 0
    BAY = 1
    HIGHWAY = 2
    GOAL = 3

class Shelf(IntEnum):
    NO_SHELF = 0
    PLAIN = 1
    REQUESTED = 2

class RewardType(IntEnum):
    GLOBAL = 0
    INDIVIDUAL = 1
    TWO_STAGE = 2

class Limit(IntEnum):
    MAX_ROBOTS = 1024
    MAX_CELLS = 16384

MOVES: dict[Action, tuple[int, int, int]]
SHOWN_DIRECTIONS: tuple[int, ...]
OWN_SIZE: int
SIGHT_SIZE: int

def is_drivable(ground: int) -> bool: ...

class WarehouseRules(Batch): ...
