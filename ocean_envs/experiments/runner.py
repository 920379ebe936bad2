"""One run of a suite or a sweep: trains with a counted budget, and evaluates the policy."""

import importlib
import random
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ocean_envs.training.ppo.parallel import torch_threads

from . import workers
from .budget import GRACE, Allowance, Budget, EnvMaker, Overdrawn, checked_policy
from .results import Outcome
from .tasks import ScoredTask
from .trainers import Trainer

POINTS, CURVE_ROWS = 8, 64

#: Told the share of the budget that is spent, and given a way to evaluate. True ends the run.
Look = Callable[[float, Callable[[], float]], bool]


class _Pruned(BaseException):
    pass


def run_trainer(
    trainer: Trainer,
    task: ScoredTask,
    allowance: Allowance,
    seed: int,
    settings: dict[str, Any],
    points: int = POINTS,
    look: Look = lambda *_: False,
) -> Outcome:
    """The curve has up to ``points``, of which the last is the final evaluation.

    ``look`` is called at each offer of a policy, with the clock stopped.
    """
    outcome, done = Outcome(), 0

    def evaluate(policy: Any, rows: int | None = None) -> float:
        def watched(*given: Any) -> Any:  # however long it takes, each move is a sign of life
            budget._last_step = time.monotonic()
            return policy(*given)

        vars(watched)["attach"] = getattr(policy, "attach", lambda envs: None)
        return task.play(watched, rows, allowance.threads)

    def offered() -> None:
        nonlocal done
        with budget._paused():
            if done < (due := int(budget.spent * points)) < points:
                done, value = due, evaluate(budget._policy, CURVE_ROWS)
                outcome.curve.append((budget.steps, budget.seconds, value))
            if look(budget.spent, lambda: evaluate(budget._policy)):
                raise _Pruned

    importlib.import_module("torch._dynamo")  # or the first optimiser would, on the run's clock
    with trainer.loaded() as module, torch_threads(allowance.threads), ExitStack() as stack:
        # Its files go back with the outcome, since a worker may share no disk with the suite.
        kept = Path(stack.enter_context(tempfile.TemporaryDirectory())) if allowance.keep else None
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)
        budget = Budget(allowance, offered, kept)
        stack.enter_context(_watched(budget, allowance.patience))
        make_envs = stack.enter_context(closing(EnvMaker(task, budget, seed)))
        try:
            policy = module.train(make_envs, budget, seed, **settings)
        except NotImplementedError as error:
            if budget.steps:
                raise
            return Outcome(declined=str(error) or "the trainer does not take this task")
        except _Pruned:
            return Outcome(None, budget.steps, budget.seconds, stopped=True)
        except Overdrawn:
            policy, outcome.stopped = budget._policy, True
            if policy is None:
                raise ValueError(
                    f"it went on {GRACE:.0%} past its budget, and had offered no policy. Stop "
                    "when budget.spent is 1, or call budget.report(policy)"
                ) from None
        outcome.steps, outcome.seconds = budget.steps, budget.seconds
        if budget._is_late():
            raise ValueError(f"it took {outcome.seconds:,.1f} s of {allowance.seconds:g}")
        outcome.value = evaluate(checked_policy(policy, "train must return"))
        for path in filter(Path.is_file, kept.rglob("*") if kept else ()):
            outcome.files[path.relative_to(kept or "").as_posix()] = path.read_bytes()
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
