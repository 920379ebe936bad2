"""What PPO should learn in each game, and how soon. learning.py runs these."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ocean_envs.games.survival.score import score_of_rates

Evaluation = dict[str, Any]  # what enjoy.evaluate returns: means over fresh episodes


@dataclass(frozen=True)
class Goal:
    name: str  # also the settings file in examples/settings/, unless `settings` names another
    measure: str  # in words
    of: Callable[[Evaluation], float]
    target: float | None  # None: beat the bot
    seconds: float  # the time that the target allows. The settings may use less
    at_most: bool = False
    settings: str | None = None
    overrides: dict[str, Any] = field(default_factory=dict)
    curve: str = "score"  # the entry of the training history to plot
    seeds: int = 1  # more where a run is short, or seeds differ much


GOALS = [
    Goal("snake", "return in 1,000 steps", lambda e: e["return"], 10, 60, curve="return_per_1000"),
    Goal("maze", "share of unseen 11x11 mazes solved in 200 steps", lambda e: e["score"], 0.9, 300),
    Goal("2048", "mean score", lambda e: e["score"], 10_000, 600),
    Goal("cartpole", "episode return", lambda e: e["episode_return"], 475, 5, seeds=3),
    Goal(
        "drone",
        "metres from the target when an episode ends, crashes included, with ten ranges",
        lambda e: e["distance"],
        0.1,
        120,
        at_most=True,
        curve="distance",
        seeds=3,
    ),
    Goal("pong", "lead over the default bot in a match to 5", lambda e: e["score"], 1, 60),
    Goal("pong-pixels", "the same lead, from pixels", lambda e: e["score"], 1, 300),
    Goal("tag", "catches by three predators in an episode", lambda e: 3 * e["score"], None, 60),
    Goal("survival", "Crafter's score", lambda e: score_of_rates(e["achievements"]), 10, 1200),
]
