"""One run of a suite: trains with a counted budget, and evaluates what the trainer gives."""

import importlib
import random
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from ocean_envs.training.hosting import config_for
from ocean_envs.training.ppo.parallel import torch_threads

from . import workers
from .budget import GRACE, Allowance, Budget, EnvMaker, Overdrawn, checked_policy
from .tasks import ScoredTask
from .trainers import Trainer, check_keywords, on_config

POINTS, CURVE_ROWS = 8, 64
PATIENCE = 120.0
LATEST_SECONDS = 5.0  # past twice its seconds, by when a trainer must have returned


@dataclass
class Outcome:
    """``value`` is the task's measure. A run without one has an ``error``, or was ``declined``."""

    value: float | None = None
    steps: int = 0
    seconds: float = 0.0
    curve: list[tuple[int, float, float]] = field(default_factory=list)  # steps, seconds, value
    stopped: bool = False  # whether the trainer had to be stopped, past its budget
    declined: str | None = None
    error: str | None = None
    details: str = ""


def check_trainer(trainer: Trainer, tasks: list[ScoredTask], settings: dict[str, Any]) -> None:
    """Raises what would fail every run."""
    with trainer.loaded() as module:
        if not on_config(module.train):
            return check_keywords(trainer, module.train, settings)
        for task in tasks:
            config_for(task, settings, module.train.settings_folder)


def takes_config(trainer: Trainer) -> bool:
    with trainer.loaded() as module:
        return on_config(module.train) is not None


def judge(
    trainer: Trainer,
    task: ScoredTask,
    allowance: Allowance,
    seed: int,
    settings: dict[str, Any],
    points: int = POINTS,
    patience: float = PATIENCE,
    look: Callable[[Budget], None] | None = None,
) -> Outcome:
    """The curve has up to ``points``, of which the last is the final evaluation.

    ``look`` is called at each offer of a policy, with the clock stopped.
    """
    outcome, done = Outcome(), 0

    def offered(budget: Budget) -> None:
        nonlocal done
        with budget._paused():
            if done < (due := int(budget.spent * points)) < points:
                done, value = due, task.play(budget._policy, CURVE_ROWS, allowance.threads)
                outcome.curve.append((budget.steps, budget.seconds, value))
            if look:
                look(budget)

    importlib.import_module("torch._dynamo")  # or the first optimiser would, on the run's clock
    with trainer.loaded() as module, torch_threads(allowance.threads):
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)
        budget = Budget(allowance, offered)
        with _watched(budget, patience), closing(EnvMaker(task, budget, seed)) as make_envs:
            try:
                policy = module.train(make_envs, budget, seed, **settings)
            except NotImplementedError as error:
                if budget.steps:
                    raise
                return Outcome(declined=str(error) or "the trainer does not take this task")
            except Overdrawn:
                policy, outcome.stopped = budget._policy, True
                if policy is None:
                    raise ValueError(
                        f"it went on {GRACE:.0%} past its budget, and had offered no policy. Stop "
                        "when budget.spent is 1, or call budget.report(policy)"
                    ) from None
            outcome.steps, outcome.seconds = budget.steps, budget.seconds
            if allowance.seconds and outcome.seconds > 2 * allowance.seconds + LATEST_SECONDS:
                raise ValueError(f"it took {outcome.seconds:,.1f} s of {allowance.seconds:g}")
            policy = checked_policy(policy, "train must return")
            with budget._paused():
                outcome.value = task.play(policy, threads=allowance.threads)
    outcome.curve.append((outcome.steps, outcome.seconds, outcome.value))
    return outcome


@contextmanager
def _watched(budget: Budget, patience: float) -> Iterator[None]:
    """Gives the worker up if the run goes this long without a step, and says where it stood."""
    over, runner = threading.Event(), threading.get_ident()

    def watch() -> None:
        while not over.wait(min(patience / 4, 1)):
            if time.monotonic() - budget._last_step > patience:
                stack = "".join(traceback.format_stack(sys._current_frames()[runner]))
                workers.give_up(f"it hung: no step in {patience:g} s (--patience)", stack)
                return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        over.set()
