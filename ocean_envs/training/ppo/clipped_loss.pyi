from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from ocean_envs.training.kernels.cpu import Loss

_Array = NDArray[Any]

class ClippedLoss(Loss):
    imitating: bool
    clip: float
    value_coef: float
    entropy_coef: float
    to_log_std: _Array | None
    def __init__(
        self,
        columns: Mapping[str, _Array],
        choices: _Array | None,
        log_std: _Array | None,
        clip: float,
        value_coef: float,
        entropy_coef: float,
    ) -> None: ...
    def slopes(self, samples: _Array, out: _Array, to_out: _Array) -> None: ...
    def take_sums(self) -> tuple[float, float, float, float, float]: ...
