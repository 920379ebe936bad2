from enum import IntEnum

from ocean_envs.core.batch import Batch

LIMITS: dict[str, float]

class Move(IntEnum):
    STAY = 0
    UP = 1
    DOWN = 2

class PongRules(Batch): ...
