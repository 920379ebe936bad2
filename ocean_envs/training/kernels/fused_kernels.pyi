from typing import Any

from numpy.typing import NDArray

from ocean_envs.training.networks.compiled import Parts
from ocean_envs.training.settings.config import Config

_Array = NDArray[Any]

def routines() -> list[str]: ...
def length(values: _Array) -> float: ...
def column_sums(values: _Array, centre: _Array) -> _Array: ...

class Worker:
    def __init__(
        self, parts: Parts, samples: dict[str, _Array], config: Config, routine: str, halved: bool
    ) -> None: ...
    def act(self, start: int, memory: _Array, reload: bool) -> None: ...
    def gradient(self, picked: _Array, first_memory: _Array, taught: bool) -> tuple[float, ...]: ...

class Descent:
    def __init__(
        self,
        arrays: tuple[_Array, ...],
        adam: tuple[float, ...],
        muon: tuple[float, float, tuple[float, float, float], int] | None,
        decay: float,
        routine: str,
        halved: bool,
    ) -> None: ...
    def step(self, rate: float, shrink: float) -> None: ...
