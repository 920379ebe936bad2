"""Trains variants of `ocean train` on the suite's tasks, for the study in prediction.py."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ocean_envs.experiments.hosting import config_for
from ocean_envs.experiments.results import Plan
from ocean_envs.experiments.suite import run_suite
from ocean_envs.experiments.tasks import ScoredTask, as_json, find_tasks, trainer_settings
from ocean_envs.experiments.trainers import Trainer
from ocean_envs.experiments.workers import open_workers
from ocean_envs.training import Config

TASKS = [
    "maze", "2048", "snake", "drone", "pong", "tag", "survival", "microgrid", "doorkey",
    "foraging", "speaker-listener", "pendulum",
]  # fmt: skip
SEEDS = [1, 2, 3]

#: Each is one change to a task's tuned settings. Every second one is kept for checking.
VARIANTS: dict[str, Callable[[Config], dict[str, Any]]] = {
    "tuned": lambda c: {},
    "adam-at-a-third": lambda c: {"optimizer": "adam", "learning_rate": c.learning_rate / 3},
    "adam-at-0.001": lambda c: {"optimizer": "adam", "learning_rate": 0.001},
    "rate-times-3": lambda c: {"learning_rate": c.learning_rate * 3},
    "rate-over-3": lambda c: {"learning_rate": c.learning_rate / 3},
    "no-annealing": lambda c: {"anneal": False},
    "weight-decay": lambda c: {"weight_decay": 0.5},
    "tanh": lambda c: {"activation": "tanh"},
    "half-the-width": lambda c: {"hidden": [width // 2 for width in c.hidden]},
    "wider-by-half": lambda c: {"hidden": [width * 3 // 2 for width in c.hidden]},
    "one-more-layer": lambda c: {"hidden": [*c.hidden, c.hidden[-1]], "residual": True},
    "memory-everywhere": lambda c: {"recurrent": "mingru"},
    "no-memory": lambda c: {"recurrent": "none"},
    "raw-inputs": lambda c: {} if c.sparse else {"scalars": "raw"},
    "tight-clipping": lambda c: {"clip": 0.05},
    "no-clipping": lambda c: {"clip": 100, "max_grad_norm": 100},
    "no-entropy": lambda c: {"entropy_coef": 0},
    "two-epochs": lambda c: {"epochs": 2},
    "minibatch-times-4": lambda c: {"minibatch_size": c.minibatch_size * 4},
    "monte-carlo-returns": lambda c: {"gae_lambda": 1},
}


def varied(task: ScoredTask, variant: str) -> ScoredTask:
    config = config_for(task, VARIANTS[variant](config_for(task, {})))
    return replace(task, settings=as_json(trainer_settings(config)))


def train_all(folder: Path, workers: int | None) -> dict[str, dict[str, list[float]]]:
    """Each seed's score, by variant and task. It goes on from what the folder holds."""
    scores = {}
    with open_workers(workers) as pool:
        for variant in VARIANTS:
            tasks = {task.name: varied(task, variant) for task in find_tasks(TASKS)}
            plan = Plan(seeds=SEEDS, tasks=tasks, clock="process", points=1)
            results = run_suite(folder / variant, Trainer(), plan, pool)
            scores[variant] = {name: results.scores(name) for name in tasks}
            print(variant, *(f"{sum(each) / len(each):.2f}" for each in scores[variant].values()))
    return scores
