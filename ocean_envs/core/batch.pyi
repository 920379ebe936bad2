from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ocean_envs.core.game import Game

class Autoreset(IntEnum):
    NEXT_STEP = 0
    SAME_STEP = 1
    NEVER = 2

def dtype_of(struct_view: Any) -> np.dtype[Any]: ...

class Batch:
    num_worlds: int
    num_agents: int
    num_seats: int
    # These four exist on Python subclasses. In Cython they are typed: see batch.pxd.
    agents: Any
    actions: NDArray[np.int32]
    controls: NDArray[np.float32]
    action_parts: NDArray[np.int32]
    def rng(self, world: int) -> NDArray[np.uint64]: ...
    def allocate(self, game: Any) -> None: ...
    def per_world(
        self, name: str, dtype: DTypeLike, *shape: int, bounds: Any = None, default: Any = None
    ) -> Any: ...
    def per_seat(
        self, name: str, dtype: DTypeLike, *shape: int, bounds: Any = None, default: Any = None
    ) -> Any: ...
    def per_cell(
        self,
        name: str,
        dtype: DTypeLike,
        height: int,
        width: int,
        *,
        bounds: Any = None,
        default: Any = None,
    ) -> Any: ...
    def scratch(self, dtype: DTypeLike, *shape: int) -> Any: ...
    def report(
        self, name: str, dtype: DTypeLike, *shape: int, bounds: Any = None, default: Any = None
    ) -> Any: ...
    def __init__(
        self, game: Game[Any], num_worlds: int, autoreset: Autoreset, final_states: bool = False
    ) -> None: ...
