from enum import IntEnum

from ocean_envs.core.batch import Batch

READY: int
COOKING_TIME: int
RECIPE: int
EMPTY_POT: int
MOST_CELLS: int

class Action(IntEnum):
    UP = 0
    DOWN = 1
    RIGHT = 2
    LEFT = 3
    STAY = 4
    INTERACT = 5

class Thing(IntEnum):
    NOTHING = 0
    ONION = 1
    PLATE = 2
    SOUP = 3
    COUNTER = 4
    ONION_PILE = 5
    PLATE_PILE = 6
    POT = 7
    HATCH = 8

class Layer(IntEnum):
    RAW_ONIONS = 16
    COOKED_ONIONS = 18
    TIME_LEFT = 20
    NUM_LAYERS = 26

class OvercookedRules(Batch): ...
