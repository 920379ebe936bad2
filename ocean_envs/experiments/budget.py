"""What a trainer is given: environments whose steps are counted, and the budget that they use."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from ocean_envs.core.config import describe, suggest, whole_number
from ocean_envs.core.limits import MAX_SEATS
from ocean_envs.evaluation.envs import find_spec, make_envs, parameters_of, seats, whole_worlds
from ocean_envs.evaluation.episodes import TRAINING_WORLDS, scattered
from ocean_envs.evaluation.tasks import Task
from ocean_envs.training.runs.monitor import CLOCKS

from .tasks import ScoredTask

GRACE, GRACE_SECONDS = 0.1, 1.0  # past the budget, in which to finish an update
PATIENCE = 120.0
#: Arguments of a batch that do not change the task.
OPTIONS = ("autoreset_mode", "copy", "num_threads", "final_state")


@dataclass(frozen=True)
class Allowance:
    """What one run may use. It has either steps or seconds."""

    steps: int | None = None
    seconds: float | None = None
    clock: str = "wall"
    threads: int = 1
    device: str = "cpu"
    patience: float = PATIENCE  # the seconds without a step after which it has hung
    keep: bool = False  # whether it has a folder to save in


class Overdrawn(BaseException):
    """Ends a trainer that goes on past its budget. ``except Exception`` does not hold it up."""


class Budget:
    """``steps`` and ``seconds`` are what has been used, of ``total_steps`` or ``total_seconds``."""

    def __init__(
        self, allowance: Allowance, offered: Callable[[], None], folder: Path | None = None
    ) -> None:
        self._allowance, self._offered, self.folder = allowance, offered, folder
        self._clock, self._lock = CLOCKS[allowance.clock], threading.Lock()
        self._steps, self._began = 0, self._clock()
        self._paused_at: float | None = None
        self._policy: Any = None
        self._last_step = time.monotonic()
        self._rows = 0  # of the latest step
        self._stepped_at, self._longest_wait, self._has_learned = 0.0, 0.0, False

    steps = property(lambda self: self._steps)
    total_steps = property(lambda self: self._allowance.steps)
    total_seconds = property(lambda self: self._allowance.seconds)
    threads = property(lambda self: self._allowance.threads)
    device = property(lambda self: self._allowance.device)
    clock = property(lambda self: self._allowance.clock)

    @property
    def seconds(self) -> float:
        return (self._clock() if self._paused_at is None else self._paused_at) - self._began

    @property
    def spent(self) -> float:
        """From 0 to 1. It is also 1 when another step would be too many."""
        if self.total_steps:
            return 1.0 if self._exceeds(self._rows) else min(self._steps / self.total_steps, 1.0)
        return min(self.seconds / self.total_seconds, 1.0)

    def report(self, policy: Any) -> None:
        """Offers the policy as it now is. Call it often: only a few offers are evaluated."""
        self._policy = checked_policy(policy, "budget.report takes")
        self._has_learned = self._steps > 0
        self._offered()

    def __deepcopy__(self, memo: Any) -> "Budget":
        return self  # so that a copy of an environment draws on the same budget

    def __reduce__(self) -> Any:
        raise TypeError("a suite's environments cannot leave the process that counts their steps")

    def _exceeds(self, steps: int) -> bool:
        """Whether these further steps would be past the budget and its grace."""
        if self.total_steps:
            return self._steps + steps > self.total_steps * (1 + GRACE)
        # However short the budget, there is a moment for a first update.
        extra = 0 if self._has_learned else GRACE_SECONDS
        return self.seconds > self.total_seconds * (1 + GRACE) + extra

    def _is_late(self) -> bool:
        """Whether it has gone on past its seconds for longer than an update can explain."""
        most = (self.total_seconds or math.inf) * (1 + GRACE) + GRACE_SECONDS
        return self.seconds > most + self._longest_wait

    def _draw(self, steps: int) -> None:
        if self._exceeds(steps):
            raise Overdrawn
        self._longest_wait = max(self._longest_wait, (now := self.seconds) - self._stepped_at)
        self._stepped_at, self._rows = now, steps
        with self._lock:
            self._steps += steps
        self._last_step = time.monotonic()

    @contextmanager
    def _paused(self) -> Iterator[None]:
        self._paused_at, self._last_step = self._clock(), time.monotonic()
        try:
            yield
        finally:
            self._began += self._clock() - self._paused_at
            self._paused_at, self._last_step = None, time.monotonic()


def checked_policy(policy: Any, start: str) -> Any:
    if not callable(policy):
        raise TypeError(f"{start} a function (obs, info, first), not {describe(policy)}")
    return policy


class CountedEnvs(VectorWrapper):
    """Counts a step for each row. It stands as its own ``unwrapped``, so that no step slips by."""

    def __init__(self, env: VectorEnv, budget: Budget, seed: tuple[int, ...]) -> None:
        super().__init__(env)
        self._budget, self._seed, self._rows = budget, seed, env.num_envs
        self._is_seeded = False
        env.action_space.seed(scattered(seed))

    @property
    def unwrapped(self) -> Any:
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        return getattr(self.env.unwrapped, name)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        """A trainer's own seed is mixed with the run's, or seeds 1 and 2 would share worlds."""

        def mixed(own: Any) -> int | None:
            if own is None:
                return None
            return scattered((*self._seed, whole_number("seed", own, 0, 2**64)), self.env)

        seed = mixed(seed) if np.ndim(seed) == 0 else [mixed(each) for each in seed]
        if seed is None and not self._is_seeded:
            seed = scattered(self._seed, self.env)
        self._is_seeded = True
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        self._budget._draw(self._rows)
        return self.env.step(actions)

    def step_async(self, actions: Any) -> None:
        self._budget._draw(self._rows)
        self.env.step_async(actions)  # type: ignore[attr-defined]


class EnvMaker:
    """A trainer's ``make_envs``. ``name``, ``env_id`` and ``num_agents`` say what it makes."""

    def __init__(self, task: ScoredTask, budget: Budget, seed: int) -> None:
        self.task, self._budget, self._seed = task, budget, seed
        self.name, self.env_id = task.name, task.task["env_id"]
        self._arguments = Task(**task.task).env_args
        self.num_agents = seats(self._arguments)
        self._made: list[CountedEnvs] = []

    def __call__(self, num_envs: int, **options: Any) -> CountedEnvs:
        """The rows are rounded down to whole worlds, of which there is at least one."""
        rows = whole_number("num_envs", num_envs, 1, MAX_SEATS)
        for name in options.keys() - OPTIONS:
            raise TypeError(
                f"the task is fixed, and {name!r} is not free. {suggest(name, OPTIONS)}"
            )
        rows = whole_worlds(rows, self._arguments)
        if rows > (self._budget.total_steps or math.inf):
            raise ValueError(f"one step of {rows:,} rows is more than the whole budget")
        offered = parameters_of(find_spec(self.env_id).vector_entry_point)
        usual = {"autoreset_mode": AutoresetMode.NEXT_STEP, "copy": True}
        options = {name: usual[name] for name in usual if name in offered} | options
        if not offered:  # Gymnasium makes the batch, of single environments
            options = {"vector_kwargs": options}
        envs = make_envs(self.env_id, rows, self._arguments | options)
        seed = self._seed, TRAINING_WORLDS, len(self._made)
        self._made.append(CountedEnvs(envs, self._budget, seed))
        return self._made[-1]

    def close(self) -> None:
        for envs in self._made:
            envs.close()
