"""Puts the players of a run into a group's rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.ppo.controllers import Controller, Exported, Learning, Networked, Scripted
from ocean_envs.training.ppo.groups import Group
from ocean_envs.training.ppo.loop import Collector
from ocean_envs.training.settings.config import Config

from .critics import PRIVILEGED
from .league import League
from .opponents import Opponents, opposing_rows
from .seating import learns, rows_of


def make_collector(
    config: Config, group: Group, cast: Sequence[tuple[Any, ...]], league: League
) -> Collector:
    """``cast`` has each player's name, its seats, and a network, an export, "bot" or "random"."""
    if config.multi_agent and not group.episodes.same_step:
        raise ValueError(f"{config.multi_agent[0]} needs the autoreset_mode SAME_STEP")
    count = group.envs.num_envs
    past = opposing_rows(group, config.league) if config.league else np.zeros(count, bool)
    taken = past
    if config.sparring:  # in the worlds after the league's
        taken = opposing_rows(group, config.league + config.sparring, "sparring")
    learning: dict[str, Learning] = {}
    others: list[Controller] = []
    opposing: dict[str, tuple[Policy, Any]] = {}
    for name, seats, player, *_ in cast:
        rows = rows_of(seats, group.seats, count)
        if not learns(name):
            fixed = Networked if isinstance(player, Policy) else Exported
            others.append((Scripted if isinstance(player, str) else fixed)(group, rows, player))
            continue
        if not len(own := rows[~taken[rows]]):
            taker = "sparring" if config.sparring else "the league"
            raise ValueError(f"{taker} leaves {name} no row: raise num_envs")
        if len(bots := rows[taken[rows] & ~past[rows]]):
            others.append(Scripted(group, bots, "bot"))
        learning[name], opposing[name] = Learning(group, own, player), (player, rows[past[rows]])
        if kind := PRIVILEGED.get(config.critic):
            learning[name].privileged = kind(group, own, player.observation_space)
    if config.league:
        others.append(Opponents(group, league, opposing))
    return Collector(group, learning, others, _teams(group) if config.team_reward else None)


def _teams(group: Group) -> np.ndarray:
    """A number for each row, which it shares with the teammates in its world."""
    names, teams = np.unique(group.game.seat_teams(), return_inverse=True)
    if len(names) == group.seats:
        raise ValueError(
            f"team_reward needs teammates, and with num_agents={group.seats} each agent of "
            f"{group.game.title} plays for itself"
        )
    worlds = np.arange(group.envs.num_envs // group.seats)
    return (teams + len(names) * worlds[:, None]).ravel()
