"""The rows of a group that the league's past versions play."""

import copy
from typing import Any

import numpy as np

from ocean_envs.training.ppo.sides import Networked
from ocean_envs.training.ppo.stage import Stage
from ocean_envs.training.runs.run import Run

from .league import Version

PAR_SHARE = 0.01  # how far a seat's par moves to each step's results


def opposing_rows(stage: Stage, share: float) -> np.ndarray:
    """In that share of the worlds, every second team. Neighbouring worlds swap the sides."""
    teams = np.unique(stage.game.seat_teams(), return_inverse=True)[1]
    if not teams.any():
        raise ValueError(
            f"a league needs opponents, and with num_agents={stage.game.num_agents} "
            f"{stage.game.title} has one team"
        )
    worlds = np.arange(stage.envs.num_envs // len(teams))[:, None]
    return (((teams + worlds) % 2 == 1) & (worlds < np.ceil(share * len(worlds)))).ravel()


class Opponents:
    """Two versions play at a time, since each costs a call of its network in every step.

    A row that begins an episode takes the newer. Once the older has no row left, another is drawn.
    """

    def __init__(self, run: Run, stage: Stage, rows: dict[str, np.ndarray], past: Any) -> None:
        """``rows`` are the opposing ones of each policy, and ``past`` marks all of them."""
        self.league, self.stage, self.past = run.league, stage, past
        self.benches = [
            {
                name: Networked(stage, own, run.config, copy.deepcopy(run.learners[name].policy))
                for name, own in rows.items()
                if len(own)
            }
            for _ in range(2)
        ]
        self.sides = [side for bench in self.benches for side in bench.values()]
        self.versions: list[Version | None] = [None, None]
        self.bench_of = np.zeros(len(past), np.int8)
        self.newer = 1
        self.merits = np.zeros(len(past))  # of each row's last episode
        self.pars = np.full(stage.game.num_agents, np.nan)  # the present's usual merit in a seat
        #: The points and the games of each bench, since they were last noted.
        self.results = np.zeros((2, 2))
        self.bench_of[:] = self.newer
        self._draw(self.newer)
        self._share_rows()

    def renew(self) -> None:
        """Between rollouts, on one thread."""
        for version, (points, games) in zip(self.versions, self.results.tolist(), strict=True):
            if version:
                version.note(points, games)
        self.results[:] = 0
        if (self.bench_of[self.past] == self.newer).all():
            self.newer = 1 - self.newer
            self._draw(self.newer)

    def _draw(self, bench: int) -> None:
        version = self.versions[bench] = self.league.draw(self.stage.rng)
        for name, side in self.benches[bench].items():
            side.policy.load_state_dict(version.weights[name])
            side.actor.stale = True

    def _share_rows(self) -> None:
        for number, bench in enumerate(self.benches):
            for side in bench.values():
                side.chosen = self.bench_of[side.place] == number

    def episodes_ended(self, ended: np.ndarray, totals: dict[str, Any]) -> None:
        game = self.stage.game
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
        agents = self.stage.game.num_agents
        merits, past = (each.reshape(-1, agents)[worlds] for each in (self.merits, self.past))
        if self.stage.game.uneven_teams:
            return (np.nan_to_num(merits - self.pars) * past).sum(1)
        return (merits * past).sum(1) / past.sum(1) - (merits * ~past).sum(1) / (~past).sum(1)

    def _follow_pars(self, rows: np.ndarray) -> None:
        seats = rows % len(self.pars)
        games = np.bincount(seats, minlength=len(self.pars))
        means = np.bincount(seats, self.merits[rows], len(self.pars)) / np.maximum(games, 1)
        pars = np.where(np.isnan(self.pars) & (games > 0), means, self.pars)
        self.pars = pars + (means - pars) * np.minimum(games * PAR_SHARE, 1)
