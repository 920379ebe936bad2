from enum import IntEnum

from ocean_envs.core.batch import Batch

NUM_KINDS: int
MOST_UNITS: int
TICKS: int
OTHER_SIZE: int
OWN_SIZE: int
UNITS: dict[str, tuple[str, float, float, float, float, float, float, float]]

class Action(IntEnum):
    NORTH = 0
    EAST = 1
    SOUTH = 2
    WEST = 3
    STOP = 4
    ATTACK = 5

class AttackMode(IntEnum):
    CLOSEST = 0
    RANDOM = 1

class SmaxRules(Batch): ...
