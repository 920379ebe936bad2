from enum import IntEnum
from typing import Any

from numpy.typing import NDArray

from ocean_envs.core.batch import Batch

MOST_LANES: int
MOST_CARS: int
FEATURES: int

class Action(IntEnum):
    LANE_LEFT = 0
    IDLE = 1
    LANE_RIGHT = 2
    FASTER = 3
    SLOWER = 4

class Driver(IntEnum):
    TRAFFIC = 0
    SEATED = 1
    NOBODY = 2

def lanes_of(config: Any) -> NDArray[Any]: ...

class HighwayRules(Batch): ...
