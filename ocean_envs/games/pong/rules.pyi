from enum import IntEnum

from gymnasium import spaces

from ocean_envs.core.batch import Batch

LIMITS: dict[str, float]

class Move(IntEnum):
    STAY = 0
    UP = 1
    DOWN = 2

class PongRules(Batch): ...

def observation_space() -> spaces.Box: ...
