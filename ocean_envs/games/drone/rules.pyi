from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.batch import Batch
from ocean_envs.core.game import Arrays

class DroneRules(Batch): ...

def steer(
    arrays: Arrays, world: int, seat: int, velocity: Iterable[float]
) -> NDArray[np.float32]: ...
def observation_limits(num_neighbours: int) -> NDArray[np.float32]: ...
