import threading
from collections.abc import MutableMapping
from typing import Any

from numpy.typing import NDArray

from ocean_envs.core.batch import Batch

VECTOR_KINDS: int
SLOWER: float

class Layout:
    has_columns: bool
    in_columns: bool
    lent: MutableMapping[str, NDArray[Any]]

class ThreadPool:
    min_share: float
    in_flight: bool
    layout: Layout
    lock: threading.RLock
    def __init__(self, batch: Batch, size: int) -> None: ...
    def step(self) -> None: ...
    def start(self) -> None: ...
    def finish(self) -> None: ...
    def use_structs(self) -> None: ...
    def stop(self) -> None: ...
