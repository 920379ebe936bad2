from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def discounted_returns(
    rewards: _Array, first: _Array, valid: _Array, gamma: float, running: _Array
) -> tuple[int, float, float]: ...
def estimate(
    rewards: _Array,
    reward_scale: float,
    values: _Array,
    final_values: _Array,
    terminated: _Array,
    truncated: _Array,
    valid: _Array,
    gamma: float,
    gae_lambda: float,
    gains: _Array,
    targets: _Array,
) -> tuple[int, float, float]: ...
