"""What a trainer is given: environments whose steps are counted, and the budget that they use."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from ocean_envs.core.config import describe, suggest, whole_number
from ocean_envs.core.limits import MAX_SEATS
from ocean_envs.evaluation.envs import (
    TRAINING_WORLDS,
    find_spec,
    make_envs,
    parameters_of,
    scattered,
    seats,
    whole_worlds,
)
from ocean_envs.training.runs.reports import CLOCKS

from .tasks import ScoredTask

GRACE, GRACE_SECONDS = 0.1, 1.0  # past the budget, in which to finish an update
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


class Overdrawn(BaseException):
    """Ends a trainer that goes on past its budget. ``except Exception`` does not hold it up."""


class Budget:
    """``steps`` and ``seconds`` are what has been used, of ``total_steps`` or ``total_seconds``."""

    def __init__(self, allowance: Allowance, offered: Callable[["Budget"], None]) -> None:
        self._allowance, self._offered = allowance, offered
        self._clock, self._lock = CLOCKS[allowance.clock], threading.Lock()
        self._steps, self._began = 0, self._clock()
        self._paused_at: float | None = None
        self._policy: Any = None
        self._last_step = time.monotonic()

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
        """From 0 to 1."""
        if self.total_steps:
            return min(self._steps / self.total_steps, 1.0)
        return min(self.seconds / self.total_seconds, 1.0)

    def report(self, policy: Any) -> None:
        """Offers the policy as it now is. Call it often: only a few offers are evaluated."""
        self._policy = checked_policy(policy, "budget.report takes")
        self._offered(self)

    def __deepcopy__(self, memo: Any) -> "Budget":
        return self  # so that a copy of an environment draws on the same budget

    def __reduce__(self) -> Any:
        raise TypeError("a suite's environments cannot leave the process that counts their steps")

    def _draw(self, steps: int) -> None:
        if self.total_steps:
            over = self._steps + steps > self.total_steps * (1 + GRACE) and self.spent >= 1
        else:
            over = self.seconds > self.total_seconds * (1 + GRACE) + GRACE_SECONDS
        if over:
            raise Overdrawn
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

    def __init__(self, env: VectorEnv, budget: Budget, seed: int) -> None:
        super().__init__(env)
        self._budget, self._seed, self._rows = budget, seed, env.num_envs

    @property
    def unwrapped(self) -> Any:
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        return getattr(self.env.unwrapped, name)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        seed, self._seed = self._seed if seed is None else seed, None  # type: ignore[assignment]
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
        self.task, self._config, self._budget, self._seed = task, task.config(), budget, seed
        self.name, self.env_id = task.name, self._config.env_id
        self.num_agents = seats(self._config.env_args)
        self._made: list[CountedEnvs] = []

    def __call__(self, num_envs: int, **options: Any) -> CountedEnvs:
        """The rows are rounded down to whole worlds, of which there is at least one."""
        rows = whole_number("num_envs", num_envs, 1, MAX_SEATS)
        for name in options.keys() - OPTIONS:
            raise TypeError(
                f"the task is fixed, and {name!r} is not free. {suggest(name, OPTIONS)}"
            )
        arguments = self._config.env_args
        rows = whole_worlds(rows, arguments)
        if rows > (self._budget.total_steps or math.inf):
            raise ValueError(f"one step of {rows:,} rows is more than the whole budget")
        offered = parameters_of(find_spec(self.env_id).vector_entry_point)
        usual = {"autoreset_mode": AutoresetMode.NEXT_STEP, "copy": True}
        options = {name: usual[name] for name in usual if name in offered} | options
        if not offered:  # Gymnasium makes the batch, of single environments
            options = {"vector_kwargs": options}
        envs = make_envs(self.env_id, rows, arguments | options)
        seed = scattered((self._seed, TRAINING_WORLDS, len(self._made)), envs)
        self._made.append(CountedEnvs(envs, self._budget, seed))
        return self._made[-1]

    def close(self) -> None:
        for envs in self._made:
            envs.close()
