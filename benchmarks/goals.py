"""What each shipped setting is judged by. learning.py and trainer.py run these."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ocean_envs.games.survival.score import score_of_rates

Evaluation = dict[str, Any]  # means over fresh episodes


@dataclass(frozen=True)
class Goal:
    name: str  # of the settings
    measure: str  # in words
    of: Callable[[Evaluation], float]
    mark: float  # the mean that learning.py trains to
    first_budget: float  # the processor seconds with which learning.py first tries
    lower_is_better: bool = False
    curve: str = "score"  # the entry of the training history to plot

    def reaches(self, value: float) -> bool:
        return value <= self.mark if self.lower_is_better else value >= self.mark


GOALS = [
    Goal(
        "snake", "return in 1,000 steps", lambda e: e["return"], 14.17, 15, curve="return_per_1000"
    ),
    Goal("maze", "share of unseen 11x11 mazes solved in 200 steps", lambda e: e["score"], 0.988, 6),
    Goal("2048", "points", lambda e: e["score"], 15_020, 16),
    Goal("cartpole", "episode return", lambda e: e["episode_return"], 497, 0.4),
    Goal(
        "drone",
        "metres from the target when an episode ends, crashes included, with ten ranges",
        lambda e: e["distance"],
        0.0194,
        15,
        lower_is_better=True,
        curve="distance",
    ),
    Goal("pong", "lead over the default bot in a match to 5", lambda e: e["score"], 4.426, 5),
    Goal("pong-pixels", "the same lead, from pixels", lambda e: e["score"], 2.87, 20),
    Goal("tag", "catches by three predators in an episode", lambda e: 3 * e["score"], 3.74, 7),
    Goal("survival", "Crafter's score", lambda e: score_of_rates(e["achievements"]), 29.9, 16),
]
