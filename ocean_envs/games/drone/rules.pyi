from collections.abc import Iterable
from enum import IntEnum

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core.batch import Batch
from ocean_envs.core.game import Arrays

LIMITS: dict[str, float]
MOTOR_ORDER: dict[str, int]

class Task(IntEnum):
    HOVER = 0
    WAYPOINTS = 1

class DroneRules(Batch): ...

def steer(
    arrays: Arrays, world: int, seat: int, velocity: Iterable[float]
) -> NDArray[np.float32]: ...
def state_space(seats: int) -> spaces.Box: ...
def observation_space(num_neighbours: int) -> spaces.Box: ...
