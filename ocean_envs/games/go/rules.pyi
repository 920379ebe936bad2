from enum import IntEnum

from ocean_envs.core.batch import Batch

class Stone(IntEnum):
    EMPTY = 0
    BLACK = 1
    WHITE = 2

class Limit(IntEnum):
    MAX_SIZE = 19
    POSITIONS_SEEN = 8
    PASSES_TO_END = 2

class GoRules(Batch): ...
