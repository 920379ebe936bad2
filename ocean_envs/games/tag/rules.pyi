from enum import IntEnum

from gymnasium import spaces

from ocean_envs.core.batch import Batch
from ocean_envs.core.config import Config

LIMITS: dict[str, float]
THRUSTS: dict[Move, tuple[float, float]]

class Move(IntEnum):
    COAST = 0
    UP = 1
    RIGHT = 2
    DOWN = 3
    LEFT = 4

class TagRules(Batch): ...

def observation_space(config: Config, speed: float) -> spaces.Box: ...
