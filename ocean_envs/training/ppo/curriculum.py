"""Ranges that begin narrow, and widen as the policy succeeds."""

from typing import Any

from ocean_envs.core.config import Argument, arguments
from ocean_envs.evaluation.envs import Episodes, game_of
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
    """It looks at as many episodes at a time as there are rows. ``share`` is where it begins."""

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
        self.episodes = self.score = 0.0
        self._configure()
        for part in parts:
            part.restart()

    @property
    def share(self) -> float:
        return self.stage / STAGES

    def follow(self, episodes: float, score: float) -> float:
        """Takes the count and the summed score of the episodes that ended. Gives the share."""
        episodes, score = self.ranks.sums(episodes, score)
        self.episodes, self.score = self.episodes + episodes, self.score + score
        if self.episodes >= self.config.num_envs:
            mark: Any = self.config.widen_at
            if self.stage < STAGES and self.score / self.episodes >= mark:
                self.stage += 1
                self._configure()
            self.episodes = self.score = 0.0
        return self.share

    def _configure(self) -> None:
        now = {each.name: narrowed(each, ends, self.share) for each, ends in self.ranges.items()}
        for part in self.parts:
            try:
                part.envs.unwrapped.configure(**now)
            except ValueError as error:
                raise ValueError(f"widen_at cannot narrow these ranges: {error}") from None
