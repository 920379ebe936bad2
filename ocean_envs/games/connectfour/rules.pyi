from enum import IntEnum

from ocean_envs.core.batch import Batch

class Size(IntEnum):
    ROWS = 6
    COLUMNS = 7
    IN_A_ROW = 4

class Disc(IntEnum):
    EMPTY = 0
    RED = 1
    YELLOW = 2

class ConnectFourRules(Batch): ...
