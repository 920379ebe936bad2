from enum import IntEnum

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core.batch import Batch

class Channel(IntEnum):
    LOAD = 0
    SOLAR = 1
    PRICE = 2
    SELL_PRICE = 3

class Reward(IntEnum):
    COST = 0
    SAVING = 1
    SHAPED = 2

class Mode(IntEnum):
    IDLE = 0
    COVER = 1
    HOLD = 2
    EASE = 3
    CHARGE = 4
    RAISE = 5
    SELL = 6
    RULE = 7

class MicrogridRules(Batch): ...

def observation_space(num_forecasts: int) -> spaces.Box: ...
def state_space(seats: int) -> spaces.Box: ...
def generate(
    days: int, homes: int, first_weekday: int
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...
def clocks_of(days_since_a_monday: NDArray[np.float64]) -> NDArray[np.float32]: ...
