from typing import Any

from numpy.typing import NDArray

from .config import Config

_Array = NDArray[Any]
_Sums = tuple[float, float, float, float]

def draw_choices(
    out: _Array, masks: _Array | None, noise: _Array, actions: _Array, log_probs: _Array
) -> None: ...
def draw_controls(
    out: _Array, log_std: _Array, noise: _Array, actions: _Array, log_probs: _Array
) -> None: ...
def discounted_returns(
    rewards: _Array, first: _Array, gamma: float, running: _Array
) -> tuple[float, float]: ...
def advantages(
    rewards: _Array,
    reward_scale: float,
    values: _Array,
    following: _Array,
    terminated: _Array,
    truncated: _Array,
    valid: _Array,
    gamma: float,
    gae_lambda: float,
    gains: _Array,
    targets: _Array,
) -> tuple[int, float, float]: ...

class Loss:
    def __init__(
        self, config: Config, log_probs: _Array, gains: _Array, targets: _Array, valid: _Array
    ) -> None: ...
    def of_choices(
        self, out: _Array, chosen: _Array, actions: _Array, masks: _Array | None, grad: _Array
    ) -> _Sums: ...
    def of_controls(
        self,
        out: _Array,
        chosen: _Array,
        actions: _Array,
        log_std: _Array,
        grad: _Array,
        to_log_std: _Array,
    ) -> _Sums: ...
