from enum import IntEnum

from ocean_envs.core.batch import Batch

class Tile(IntEnum):
    WALL = 0
    FLOOR = 1
    GOAL = 2
    WALKER = 3

class Limit(IntEnum):
    MAX_SIZE = 63

class MazeRules(Batch): ...
