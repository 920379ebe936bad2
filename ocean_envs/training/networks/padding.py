"""How a seat's own spaces lie in a batch's, which are padded to fit every role."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ocean_envs.adapters.observations import views
from ocean_envs.core.spaces import choices_of
from ocean_envs.evaluation.envs import game_of

from .policy import Policy


def spaces_for(envs: Any, seats: list[int]) -> tuple[Any, Any]:
    """The seats' own spaces if they agree, and else the batch's."""
    game, batch = game_of(envs), (envs.single_observation_space, envs.single_action_space)
    if not (game and game.seat_spaces) or batch[0] != game.observation_space:  # or it is flattened
        return batch
    own: Any = [tuple(game.spaces_of(seat)) for seat in seats]
    return own[0] if all(each == own[0] for each in own) else batch


class Padding:
    """Cuts a batch down to a policy's spaces, and pads the policy's actions."""

    def __init__(self, policy: Policy, envs: Any, seats: list[int]) -> None:
        batch = envs.single_observation_space, envs.single_action_space
        try:
            policy.check_spaces(*batch)
        except ValueError:
            policy.check_spaces(*spaces_for(envs, seats))
        self._space = own = policy.observation_space
        self._cuts = (
            own != batch[0] if isinstance(own, spaces.Dict) else own.shape != batch[0].shape
        )
        self._of_action = tuple(map(slice, policy.action_space.shape))
        self._entries: Any = None
        if policy.choices != (shared := choices_of(batch[1])):
            parts = zip(np.cumsum([0, *shared]), policy.choices, strict=False)
            self._entries = np.hstack([np.arange(at, at + count) for at, count in parts])

    def cut_observations(self, batch: Any) -> Any:
        return _cut(self._space, batch) if self._cuts else batch

    def cut_mask(self, batch: np.ndarray) -> np.ndarray:
        return batch if self._entries is None else batch[:, self._entries]

    def cut_actions(self, actions: np.ndarray) -> np.ndarray:
        return actions[(slice(None), *self._of_action)]

    def put(self, chosen: np.ndarray, actions: np.ndarray, rows: Any) -> None:
        actions[(rows, *self._of_action)] = chosen


def _cut(space: Any, batch: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _cut(part, batch[key]) for key, part in space.items()}
    return views(space, batch)
