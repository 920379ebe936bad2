"""Who plays each seat of a world, and how a seat's own spaces lie in a batch's."""

import os
import re
from collections import defaultdict
from typing import Any

import numpy as np
from gymnasium import spaces

from ocean_envs.adapters.observations import views
from ocean_envs.core.config import suggest
from ocean_envs.core.game import Game
from ocean_envs.core.spaces import choices_of
from ocean_envs.training.settings.config import Config

SCRIPTED = ("bot", "random")
SHARED = "policy"  # the name of the one that plays every seat with no other player
MOST_POLICIES = 32


def is_path(player: str) -> bool:
    return "/" in player or os.sep in player or player.endswith(".pt")


def learns(player: str) -> bool:
    return player not in SCRIPTED and not is_path(player)


def role_of(agent: str) -> str:
    """``predator`` for ``predator_2``."""
    return re.sub(r"_\d+$", "", agent)


def players(config: Config, game: Game[Any]) -> dict[str, list[int]]:
    """The seats of each player: a policy's name, "bot", "random" or a frozen run's path."""
    seats = defaultdict(list)
    for seat, agent in enumerate(game.agent_names()):
        usual = {"shared": SHARED, "role": role_of(agent), "seat": agent}[config.policies]
        seats[config.lineup.get(agent) or config.lineup.get(role_of(agent), usual)].append(seat)
    return dict(seats)


def learners(config: Config, game: Game[Any]) -> dict[str, list[int]]:
    """The seats of each policy that learns. It refuses a lineup that does not fit the game."""
    agents = game.agent_names()
    known = [*dict.fromkeys(map(role_of, agents)), *agents]
    for name in config.lineup.keys() - known:
        raise ValueError(
            f"lineup names {name!r}, but with num_agents={game.num_agents} {game.title} has no "
            f"such role or agent. {suggest(name, known)}"
        )
    found = {name: seats for name, seats in players(config, game).items() if learns(name)}
    if not 0 < len(found) <= MOST_POLICIES:
        raise ValueError(f"a run needs 1 to {MOST_POLICIES} policies that learn, not {len(found)}")
    for name in filter(lambda name: not re.fullmatch(r"[\w-]+", name), found):
        raise ValueError(f"a policy's name has letters, digits, _ and - only, unlike {name!r}")
    return found


def spaces_for(envs: Any, seats: list[int]) -> tuple[Any, Any]:
    """The seats' own spaces if they agree, and else the batch's, which are padded."""
    game, batch = envs.unwrapped.game, (envs.single_observation_space, envs.single_action_space)
    if game.seat_spaces is None or batch[0] != game.observation_space:  # or it is flattened
        return batch
    own = [tuple(game.spaces_of(seat)) for seat in seats]
    return own[0] if all(each == own[0] for each in own) else batch


def rows_of(seats: list[int], agents: int, rows: int) -> np.ndarray:
    return (np.arange(0, rows, agents)[:, None] + seats).ravel()


def bot_actions(envs: Any, rows: Any) -> np.ndarray:
    """The bot's actions in the rows at this index. It spends no search on the others."""
    asked = np.zeros(envs.num_envs, bool)
    asked[rows] = True
    return envs.unwrapped.bot_actions(asked)[rows]


def take(batch: Any, rows: Any) -> Any:
    """Some rows of an array, or of a dict of them."""
    if isinstance(batch, dict):
        return {key: take(part, rows) for key, part in batch.items()}
    return batch[rows] if isinstance(rows, slice) else batch.take(rows, 0)


class Fit:
    """Cuts a padded batch down to a policy's spaces, and pads the policy's actions."""

    def __init__(self, policy: Any, envs: Any, seats: list[int]) -> None:
        batch = envs.single_observation_space, envs.single_action_space
        try:
            policy.check_spaces(*batch)
        except ValueError:
            policy.check_spaces(*spaces_for(envs, seats))
        self._own = policy.observations, policy.space
        self._cuts = policy.observations.shape != batch[0].shape or (
            isinstance(batch[0], spaces.Dict) and policy.observations != batch[0]
        )
        self._entries: Any = None
        if policy.choices != (shared := choices_of(batch[1])):
            starts = np.cumsum([0, *shared])
            parts = zip(starts, policy.choices, strict=False)
            self._entries = np.hstack([np.arange(at, at + count) for at, count in parts])

    def observations(self, batch: Any) -> Any:
        return _cut(self._own[0], batch) if self._cuts else batch

    def mask(self, batch: np.ndarray) -> np.ndarray:
        return batch if self._entries is None else batch[:, self._entries]

    def cut(self, actions: np.ndarray) -> np.ndarray:
        return actions[(slice(None), *map(slice, self._own[1].shape))]

    def put(self, chosen: np.ndarray, actions: np.ndarray, rows: Any) -> None:
        actions[(rows, *map(slice, self._own[1].shape))] = chosen


def _cut(space: Any, batch: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _cut(part, batch[key]) for key, part in space.items()}
    return views(space, batch)
