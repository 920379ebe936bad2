from enum import IntEnum

from ocean_envs.core.batch import Batch

MOST_PLAYERS: int
LIFTERS: int
FOOD_SPACING: int

class Action(IntEnum):
    NONE = 0
    NORTH = 1
    SOUTH = 2
    WEST = 3
    EAST = 4
    LOAD = 5

MOVES: dict[Action, tuple[int, int]]

class ForagingRules(Batch): ...
