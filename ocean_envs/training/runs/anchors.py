"""Rates a run against fixed players as it trains, since a zero-sum return says nothing."""

import itertools
import time
from typing import Any

from ocean_envs.evaluation import ratings
from ocean_envs.evaluation.matches import play_pair
from ocean_envs.evaluation.players import baselines, open_player
from ocean_envs.training.selfplay.seating import learners, needs_no_torch

from .players import frozen_run, load_policy
from .run import Run

STARTS = 32  # each in both seatings
MOST_SHARE = 0.1  # of the time. A dear anchor is met less often


def is_rated(run: Run, game: Any) -> bool:
    """By default, if the run's own policies are on opposing teams."""
    teams = game.seat_teams()
    seats = itertools.chain(*learners(run.config, game).values())
    opposed = len({teams[seat] for seat in seats}) > 1
    return bool(run.config.anchors) or (opposed and bool(run.config.league or len(set(teams)) == 2))


class Anchors:
    """The first anchor's rating is 0. Nothing is learned from these games."""

    def __init__(self, run: Run, envs: Any) -> None:
        self.run, config = run, run.config
        opposed = len(set(envs.unwrapped.game.seat_teams())) > 1
        self.names = [*dict.fromkeys(config.anchors)] or [*baselines(envs).values()]
        self.players = {
            name: open_player(
                name if needs_no_torch(name) else frozen_run(run, name), game=config.env_id
            )
            for name in self.names
        }
        seats = {name: config.env_args.get(name) for name in ("num_agents", "num_bots")}
        if not opposed:  # it trains against bots, whose seats the anchors take
            seats = dict.fromkeys(seats)
        # An evaluation with seats of its own, such as one team's, is no game between these rivals.
        reseated = opposed and config.eval_args.keys() & seats.keys()
        self.arguments = config.env_args | ({} if reseated else config.eval_args) | seats
        self.pairings = {
            (one, other): self._play(self.players[one], other)
            for one, other in itertools.combinations(self.names, 2)
        }
        self._play(load_policy(run), self.names[0], 1)  # a mistake should show before training
        self.due = 0.0

    def _play(self, player: Any, anchor: str, starts: int = STARTS) -> Any:
        config, rival = self.run.config, self.players[anchor]
        return play_pair(
            config.env_id, self.arguments, player, rival, starts=starts, seed=config.seed
        )

    def rate(self, last: bool) -> dict[str, float]:
        """What a report adds, if a rating is due."""
        if (began := time.monotonic()) < self.due and not last:
            return {}
        own = {("", name): self._play(load_policy(self.run), name) for name in self.names}
        fitted = ratings.fit([*self.names, ""], self.pairings | own)
        self.due = began + (time.monotonic() - began) / MOST_SHARE
        zero = fitted[self.names[0]]
        report = {"rating": fitted[""] - zero}
        report |= {f"rating/{name}": fitted[name] - zero for name in self.names}
        return report | {f"against/{name}": own["", name].score for name in self.names}
