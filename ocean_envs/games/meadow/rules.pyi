from enum import IntEnum
from typing import Any

import numpy as np

from ocean_envs.core.batch import Batch

BORDER: int
HAS_GRAZER: int
HAS_HUNTER: int
MOST_ENERGY: int
NUM_SENSES: int
PLANT: int
PLANT_ENERGY: int
ROCK: int
TALLEST: int
THICKET: int
GENOME: np.dtype[Any]

class Action(IntEnum):
    REST = 0
    FORWARD = 1
    LEFT = 2
    RIGHT = 3

class Kind(IntEnum):
    GRAZER = 0
    HUNTER = 1

class MeadowRules(Batch): ...
