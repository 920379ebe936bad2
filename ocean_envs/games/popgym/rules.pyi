from enum import IntEnum

from ocean_envs.core.batch import Batch

LIMITS: tuple[float, float]
WATCH: int

class Task(IntEnum):
    REPEAT_PREVIOUS = 0
    REPEAT_FIRST = 1
    AUTOENCODE = 2
    COUNT_RECALL = 3
    HIGHER_LOWER = 4
    CONCENTRATION = 5
    BATTLESHIP = 6
    MINESWEEPER = 7
    BANDIT = 8
    CART_POSITIONS = 9
    CART_VELOCITIES = 10
    PENDULUM = 11

class PopgymRules(Batch): ...
