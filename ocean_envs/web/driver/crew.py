"""Who moves the seats that no person has: the trained player, the bot or chance."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import numpy as np

from ocean_envs.evaluation.players import attached, has_bot
from ocean_envs.play.match import Match
from ocean_envs.policies import Policy
from ocean_envs.policies.network import inner_name

from .link import Link

Arrays = dict[str, np.ndarray]
#: Runs the network at that place on its inputs. A browser's runtime answers only later.
Runtime = Callable[[int, Arrays], Awaitable[Arrays]]


class Trained(Policy):
    """It thinks about each observation before the step, whoever plays, and so can be shown."""

    #: Why it cannot play the game that it was last given.
    misfit = ""

    def attach(self, envs: Any, seed: int | None = None, rows: Any = None) -> None:
        try:
            super().attach(envs, seed, rows)
        except ValueError as error:
            self.misfit = str(error)
        #: By row: ``logits``, or ``mean`` and ``spread``, of its latest move.
        self.thoughts: dict[int, Arrays] = {}
        self._seen: Any = None

    async def think(self, seen: tuple[Any, dict[str, Any], Any], runtime: Runtime) -> None:
        if self.misfit or seen[0] is self._seen:
            return
        feeds = self.feeds(*seen)
        outputs = [each and await runtime(place, each) for place, each in enumerate(feeds)]
        self._seen, self._actions = seen[0], self.act(outputs)
        for network, given, (rows, _) in zip(self.networks, outputs, self._moves, strict=True):
            if given:
                rows = np.arange(len(self.values))[rows].tolist()
                names = {
                    key: inner_name(key, network.inputs) for key in ("logits", "mean", "spread")
                }
                parts = {k: given[v].reshape(len(rows), -1) for k, v in names.items() if v in given}
                for place, row in enumerate(rows):
                    self.thoughts[row] = {key: part[place] for key, part in parts.items()}

    def __call__(self, obs: Any, info: dict[str, Any], first: Any) -> np.ndarray:
        assert obs is self._seen, "think comes before each step"
        return self._actions


class Crew:
    """The policy of a match: one player for the followed seat, and one for the others."""

    def __init__(self, match: Match, trained: Trained | None, seed: int) -> None:
        self._match = match
        names: Sequence[str] = ["bot"] * has_bot(match.env) + ["random"]
        self.players: dict[str, Any] = (
            {"trained": trained} if trained and not trained.misfit else {}
        )
        self.players |= {name: attached(name, match.env, seed) for name in names}

    def follow(self, link: Link) -> None:
        """A player that is not here gives way to the best that is."""
        best = next(iter(self.players))
        self.player = link.player if link.player in self.players else best
        self.others = link.others if link.others in self.players else self.player

    def __call__(self, *seen: Any) -> np.ndarray:
        actions, seat = np.array(self.players[self.others](*seen)), self._match.seat
        if self.player != self.others and not self._match.players:
            actions[seat] = self.players[self.player](*seen)[seat]
        return actions
