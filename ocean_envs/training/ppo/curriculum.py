"""Ranges that begin narrow, and widen as the policy succeeds."""

import math
from typing import Any

from ocean_envs.core.config import Argument, arguments
from ocean_envs.evaluation.envs import game_of
from ocean_envs.evaluation.episodes import Episodes, episode_means
from ocean_envs.training.settings.config import Config

from .parallel import Ranks

STAGES = 10  # the first has a tenth of each range, and each further one a tenth more


def narrowed(argument: Argument, ends: tuple[Any, Any], share: float) -> tuple[Any, Any]:
    """That share of a range, around its value that is nearest to the argument's default."""
    if share >= 1:
        return ends
    usual = argument.default[0] if isinstance(argument.default, tuple) else argument.default
    centre = min(max(usual, ends[0]), ends[1])
    low, high = (centre + share * (end - centre) for end in ends)
    return (round(low), round(high)) if argument.kind is int else (low, high)


class Curriculum:
    """After as many episodes as there are rows, it looks at each row's latest.

    ``share`` is that of the ranges with which it begins.
    """

    def __init__(self, config: Config, parts: list[Episodes], ranks: Ranks, share: float) -> None:
        self.config, self.parts, self.ranks = config, parts, ranks
        game = game_of(parts[0].envs)
        self.ranges = {
            each: getattr(game.config, each.name)
            for each in (arguments(game.config_class) if game else ())
            if game and each.ranged and isinstance(getattr(game.config, each.name), tuple)
        }
        if not self.ranges:
            raise ValueError("widen_at needs a game built on Ocean, with some argument as a range")
        self.stage = max(round(STAGES * share), 1)
        self.due: float = config.num_envs
        self._configure()
        for part in parts:
            part.restart()

    @property
    def share(self) -> float:
        return self.stage / STAGES

    def follow(self) -> float:
        """Called after each rollout, it gives the share."""
        (ended,) = self.ranks.sums(sum(part.count for part in self.parts))
        if ended >= self.due and self.stage < STAGES:
            everyone = self.ranks.gather([part.latest() for part in self.parts])
            means = episode_means([batch for each in everyone for batch in each])
            if "score" in means:  # once every row has ended an episode
                self.due = ended + self.config.num_envs
            if means.get("score", -math.inf) >= self.config.widen_at:
                self.stage += 1
                self._configure()
        return self.share

    def _configure(self) -> None:
        now = {each.name: narrowed(each, ends, self.share) for each, ends in self.ranges.items()}
        for part in self.parts:
            try:
                part.envs.unwrapped.configure(**now)
            except ValueError as error:
                raise ValueError(f"widen_at cannot narrow these ranges: {error}") from None
