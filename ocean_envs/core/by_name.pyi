from typing import Any

from ocean_envs.core.batch import Batch

_ByAgent = dict[str, Any]

def take_actions(batch: Batch, actions: Any, playing: dict[str, int]) -> bool: ...
def info_of(batch: Batch, seat: int, ended: bool) -> dict[str, Any]: ...
def results(
    batch: Batch, playing: dict[str, int]
) -> tuple[_ByAgent, _ByAgent, _ByAgent, _ByAgent, _ByAgent]: ...
