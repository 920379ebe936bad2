"""A sweep's trial: trains one set of settings on each task, and scores the result."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean
from typing import Any

from .runner import run_trainer
from .sampling import LOOKS
from .sweep_plan import SweepPlan
from .tasks import ScoredTask
from .trainers import Trainer


@dataclass
class Result:
    values: list[float] = field(default_factory=list)  # each finished run's measure, unscaled
    score: float = 0.0  # the mean scaled score, or the last look's if pruned
    seconds: float = 0.0  # of training, in the mean run
    steps: float = 0.0  # in the mean run
    looks: list[float] = field(default_factory=list)  # the score so far at each look
    pruned: bool = False
    cost: float = 0.0  # processor seconds, set-up and evaluation included


def run_trial(
    trainer: Trainer,
    plan: SweepPlan,
    seeds: Sequence[int],
    drawn: dict[str, Any],
    bars: Sequence[float] = (),
) -> Result:
    """One run for each task and seed. It stops if its score at a look is under that look's bar."""
    began, result = time.process_time(), Result()
    with trainer.loaded():
        prepared = [plan.for_trial(task, drawn) for task in plan.tasks]
    runs = [(*each, seed) for seed in seeds for each in prepared]
    scores: list[float] = []
    spent: list[tuple[float, int]] = []

    def look(task: ScoredTask, share: float, evaluate: Callable[[], float]) -> bool:
        done = (len(scores) + share) / len(runs)
        due = [bar for mark, bar in zip(LOOKS, bars, strict=False) if mark <= done]
        if due := due[len(result.looks) :]:
            score = fmean([*scores, task.scale(evaluate())])
            result.looks += [score] * len(due)
            result.pruned = score < max(due)
        return result.pruned

    for task, settings, seed in runs:
        means = plan.allowance(drawn), seed, settings
        outcome = run_trainer(trainer, task, *means, points=1, look=partial(look, task))
        if outcome.declined:
            raise NotImplementedError(f"{task.name}: {outcome.declined}")
        spent.append((outcome.seconds, outcome.steps))
        if outcome.value is None:
            break
        result.values.append(outcome.value)
        scores.append(task.scale(outcome.value))
    result.score = result.looks[-1] if result.pruned else fmean(scores)
    result.seconds, result.steps = map(fmean, zip(*spent, strict=True))
    result.cost = time.process_time() - began
    return result
