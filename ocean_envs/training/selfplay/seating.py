"""Who plays each seat of a world."""

import os
import re
from collections import defaultdict
from typing import Any

import numpy as np

from ocean_envs.core.config import suggest
from ocean_envs.core.game import Game, role_of
from ocean_envs.evaluation.players import BUILT_IN, TRAINED
from ocean_envs.policies import is_file
from ocean_envs.training.settings.config import Config

SHARED = "policy"  # the name of the one that plays every seat with no other player
MOST_POLICIES = 32


def is_path(player: str) -> bool:
    return "/" in player or os.sep in player or player.endswith(".pt")


def needs_no_torch(player: str) -> bool:
    return player in (*BUILT_IN, TRAINED) or is_file(player)


def learns(player: str) -> bool:
    return not needs_no_torch(player) and not is_path(player)


def players(config: Config, game: Game[Any]) -> dict[str, list[int]]:
    """The seats of each player: a policy's name, "bot", "random", "trained" or a path."""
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


def rows_of(seats: list[int], agents: int, rows: int) -> np.ndarray:
    return (np.arange(0, rows, agents)[:, None] + seats).ravel()
