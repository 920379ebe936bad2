from enum import IntEnum

from ocean_envs.core.batch import Batch

class Move(IntEnum):
    COAST = 0
    UP = 1
    RIGHT = 2
    DOWN = 3
    LEFT = 4

class TagRules(Batch): ...
