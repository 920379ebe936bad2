from enum import IntEnum

from ocean_envs.core.batch import Batch

class Tile(IntEnum):
    WALL = 0
    FLOOR = 1
    GOAL = 2
    WALKER = 3
    WALKER_RIGHT = 4
    WALKER_DOWN = 5
    WALKER_LEFT = 6

class Limit(IntEnum):
    MAX_SIZE = 63

MAX_SIDE: int
WALKERS: tuple[Tile, ...]
WALKABLE: frozenset[Tile]

def cells_needed(width: int, height: int, vision: int) -> int: ...

class MazeRules(Batch): ...
