from enum import IntEnum

from ocean_envs.core.batch import Batch

LINK: int

class Tile(IntEnum):
    FOOD = 0
    CORPSE = 1
    EMPTY = 2
    BODY = 3
    HEAD = 4
    WALL = 5

class SnakeRules(Batch): ...
