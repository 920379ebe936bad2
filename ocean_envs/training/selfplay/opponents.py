"""The rows of a group that the league's past versions play."""

import copy
from typing import Any

import numpy as np

from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.ppo.controllers import Controller, Networked
from ocean_envs.training.ppo.groups import Group

from .league import League, Version

PAR_SHARE = 0.01  # how far a seat's par moves to each step's results


def opposing_rows(group: Group, share: float, needer: str = "a league") -> np.ndarray:
    """In that share of the worlds, every second team. Neighbouring worlds swap the sides."""
    teams = np.unique(group.game.seat_teams(), return_inverse=True)[1]
    if not teams.any():
        raise ValueError(
            f"{needer} needs opponents, and with num_agents={group.game.num_agents} "
            f"{group.game.title} has one team"
        )
    worlds = np.arange(group.envs.num_envs // len(teams))[:, None]
    return (((teams + worlds) % 2 == 1) & (worlds < np.ceil(share * len(worlds)))).ravel()


class Opponents(Controller):
    """Two versions play at a time, since each costs a call of its network in every step.

    A row that begins an episode takes the newer. Once the older has no row left, another is drawn.
    """

    def __init__(self, group: Group, league: League, seats: dict[str, tuple[Policy, Any]]) -> None:
        """``seats`` has, by name, each present policy and the rows that its past plays."""
        super().__init__(group, np.sort(np.hstack([rows for _, rows in seats.values()])))
        self.league = league
        self.past = past = np.isin(np.arange(group.envs.num_envs), self.rows)
        self.benches = [
            {
                name: Networked(group, rows, copy.deepcopy(policy))
                for name, (policy, rows) in seats.items()
                if len(rows)
            }
            for _ in range(2)
        ]
        self.controllers = [each for bench in self.benches for each in bench.values()]
        self.versions: list[Version | None] = [None, None]
        self.bench_of = np.zeros(len(past), np.int8)
        self.newer = 1
        self.merits = np.zeros(len(past))  # of each row's last episode
        self.pars = np.full(group.game.num_agents, np.nan)  # the present's usual merit in a seat
        #: The points and the games of each bench, since they were last noted.
        self.results = np.zeros((2, 2))
        self.bench_of[:] = self.newer
        self._draw(self.newer)
        self._share_rows()

    def begin(self) -> None:
        for each in self.controllers:
            each.begin()

    def finish(self) -> None:
        for each in self.controllers:
            each.finish()

    def observe(self, rewards: np.ndarray, result: tuple[Any, ...]) -> None:
        for each in self.controllers:
            each.observe(rewards, result)
        if "final_info" in result[4]:
            self.episodes_ended(self.group.episodes.first, result[4]["final_info"])

    def open_rollout(self) -> None:
        for version, (points, games) in zip(self.versions, self.results.tolist(), strict=True):
            if version:
                version.note(points, games)
        self.results[:] = 0
        if (self.bench_of[self.past] == self.newer).all():
            self.newer = 1 - self.newer
            self._draw(self.newer)

    def _draw(self, bench: int) -> None:
        version = self.versions[bench] = self.league.draw(self.group.rng)
        for name, each in self.benches[bench].items():
            each.policy.load_state_dict(version.weights[name])
            each.actor.stale = True

    def _share_rows(self) -> None:
        for number, bench in enumerate(self.benches):
            for each in bench.values():
                each.chosen = self.bench_of[each.place] == number

    def episodes_ended(self, ended: np.ndarray, totals: dict[str, Any]) -> None:
        game = self.group.game
        np.copyto(self.merits, game.merit(totals), where=ended)
        if game.uneven_teams:
            self._follow_pars((ended & ~self.past).nonzero()[0])
        if not len(rows := (ended & self.past).nonzero()[0]):
            return
        worlds, firsts = np.unique(rows // game.num_agents, return_index=True)
        points = (1 + np.sign(self._leads(worlds))) / 2
        benches = self.bench_of[rows[firsts]]
        self.results += np.transpose([np.bincount(benches, each, 2) for each in (points, None)])
        self.bench_of[rows] = self.newer
        self._share_rows()

    def _leads(self, worlds: np.ndarray) -> np.ndarray:
        """By how much the past did better: than the present beside it, or in its own seats."""
        agents = self.group.game.num_agents
        merits, past = (each.reshape(-1, agents)[worlds] for each in (self.merits, self.past))
        if self.group.game.uneven_teams:
            return (np.nan_to_num(merits - self.pars) * past).sum(1)
        return (merits * past).sum(1) / past.sum(1) - (merits * ~past).sum(1) / (~past).sum(1)

    def _follow_pars(self, rows: np.ndarray) -> None:
        seats = rows % len(self.pars)
        games = np.bincount(seats, minlength=len(self.pars))
        means = np.bincount(seats, self.merits[rows], len(self.pars)) / np.maximum(games, 1)
        pars = np.where(np.isnan(self.pars) & (games > 0), means, self.pars)
        self.pars = pars + (means - pars) * np.minimum(games * PAR_SHARE, 1)
