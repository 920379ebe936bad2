from enum import IntEnum
from typing import Any

import numpy as np

from ocean_envs.core.batch import Batch

MOST_POINTS: int
MOST_LEAD: int
MOST_UNITS: int
MOST_OWED: int
LOG_PERIODS: int
SEEN_OF_A_POINT: int
SEEN_OF_THE_SEASON: int
PARAMS: np.dtype[Any]
TERMS: np.dtype[Any]

class Demand(IntEnum):
    POISSON = 0
    NORMAL = 1
    SEASONAL = 2
    HISTORY = 3

class Unmet(IntEnum):
    LOST = 0
    BACKORDERED = 1

class RewardType(IntEnum):
    GLOBAL = 0
    INDIVIDUAL = 1

class SupplyChainRules(Batch): ...
