from enum import IntEnum

from ocean_envs.core.batch import Batch

class Limit(IntEnum):
    MAX_TILE = 17

class Game2048Rules(Batch): ...
