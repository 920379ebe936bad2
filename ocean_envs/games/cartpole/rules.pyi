from enum import IntEnum

from gymnasium import spaces

from ocean_envs.core.batch import Batch

LIMITS: tuple[float, float, float]

class Push(IntEnum):
    LEFT = 0
    RIGHT = 1

class CartPoleRules(Batch): ...

def observation_space() -> spaces.Box: ...
