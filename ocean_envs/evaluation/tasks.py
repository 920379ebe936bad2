"""A task: a game, its arguments in training and in evaluation, and how a score is measured."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from decimal import Decimal
from pathlib import PurePath
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from ocean_envs import registry
from ocean_envs.core.config import describe
from ocean_envs.core.limits import MAX_SEATS
from ocean_envs.core.series import digest_in

from .arguments import Values, game_arguments, joined, read_both, typed
from .envs import known_game, seats, whole_worlds


@dataclass(frozen=True)
class Task:
    """What is to be learned and how it is evaluated, whatever the algorithm."""

    env_id: str
    env_args: Values = field(default_factory=dict)
    eval_args: Values = field(default_factory=dict)
    eval_envs: int | None = None
    eval_steps: int = 1000
    eval_limit: int = 10_000
    measure: str | None = None

    def __post_init__(self) -> None:
        for each in fields(self):
            object.__setattr__(self, each.name, checked_field(each.name, getattr(self, each.name)))

    def with_arguments(
        self, env_args: Values | None = None, eval_args: Values | None = None
    ) -> "Task":
        """The task with these of the game's arguments. ``env_args`` hold in evaluation too.

        Training keeps what makes the task learnable, unless both give the argument. Earlier
        arguments give way to new ones that they clash with, and a full team stays full.
        """
        always = checked_field("env_args", env_args)
        in_evaluation = checked_field("eval_args", eval_args)
        training, evaluation = self.env_args | always, self.env_args | self.eval_args
        counts = [each.get("num_agents") for each in (training, evaluation | in_evaluation)]
        if (always or in_evaluation or "natural" in counts) and (entry := known_game(self.env_id)):
            always, in_evaluation = read_both(
                entry, typed(entry, always), typed(entry, in_evaluation)
            )
            for name in always.keys() & self.eval_args.keys():  # held-out data stays held out
                digest = digest_in(always[name])
                if digest and digest == digest_in(self.env_args.get(name)):
                    in_evaluation.setdefault(name, self.eval_args[name])
            trained, evaluated = dict(always), always | in_evaluation
            for name in always.keys() - in_evaluation.keys():
                if name in entry.load().training_aids:
                    evaluated[name] = self.eval_args.get(name, always[name])
                else:
                    trained[name] = self._in_training(entry, name, always[name])
            training = joined(entry, self.env_args, trained)
            evaluation = joined(entry, evaluation, evaluated)
            defaults = {name: each.default for name, each in game_arguments(entry).items()}
            evaluation = {name: defaults.get(name) for name in training} | evaluation
        elif "natural" in counts:
            raise ValueError(f'num_agents="natural" needs a game built on Ocean, not {self.env_id}')
        else:
            evaluation |= always | in_evaluation
        apart = self.eval_args.keys() - always.keys() | in_evaluation.keys()
        apart |= {name for name, value in evaluation.items() if _differs(training, name, value)}
        rows = self.eval_envs
        if rows and seats(evaluation) != seats(self.env_args | self.eval_args):
            rows = whole_worlds(rows, evaluation)
        evaluation = {name: value for name, value in evaluation.items() if name in apart}
        return replace(self, env_args=training, eval_args=evaluation, eval_envs=rows)

    def _in_training(self, entry: registry.Registration, name: str, value: Any) -> Any:
        """What to train on, for a task that is to be evaluated on ``value``."""
        had, target = self.env_args.get(name), self.eval_args.get(name)
        if type(value) not in (int, float):
            return value
        if name in entry.load().cheaper_when_less and type(had) is int:
            return min(had, value)
        if target is None:  # a range on both sides is randomisation, which one value ends
            return value
        if name == "max_episode_steps" and had is not None:
            length = [math.inf if each == -1 else each for each in (had, target, value)]
            return had if length[0] < min(length[1:]) else value
        if not isinstance(had, tuple):
            return value
        low, high = had
        if high < np.max(target):  # it stops short of the task
            return min(low, value), min(high, value)
        # A curriculum leads up to the task. Any other range varies it, and must only include it.
        return min(low, value), value if high == target else max(high, value)


def task_of(config: Any) -> Task:
    """The task of a run's settings, or of an exported file's."""
    return Task(**{each.name: getattr(config, each.name) for each in fields(Task)})


def checked_field(name: str, given: Any) -> Any:
    """A task's field, or any ``_args``, in its own type. Evaluation runs without pydantic."""
    value = plain(given)
    if value is None and name in ("eval_envs", "measure"):
        return None
    if name in ("env_id", "measure"):
        wanted, fits = "text", isinstance(value, str) and value != ""
    elif name.endswith("_args"):
        value, wanted = {} if value is None else value, 'names with values, such as {"size": 9}'
        fits = isinstance(value, dict) and all(isinstance(key, str) for key in value)
    else:
        low, high, wanted = 0, 2**63 - 1, "a whole number, 0 or more"
        if name == "eval_envs":
            low, high, wanted = 1, MAX_SEATS, f"a whole number from 1 to {MAX_SEATS:,}"
        fits = False
        with suppress(ArithmeticError, TypeError, ValueError):
            number = Decimal(value)
            if fits := type(value) is not bool and low <= number <= high and number % 1 == 0:
                value = int(number)
    if not fits:
        raise ValueError(f"{name} must be {wanted}, not {describe(given)}")
    return value


def plain(value: Any) -> Any:
    """The value in built-in types, all that a checkpoint may hold, with tuples for lists."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.names:
        return {name: plain(value[name]) for name in value.dtype.names}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "M":
        return plain(value.astype("M8[s]").astype(str))
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return tuple(map(plain, value))
    if isinstance(value, AutoresetMode):
        return value.value
    return str(value) if isinstance(value, PurePath) else value


def _differs(arguments: Values, name: str, value: Any) -> bool:
    return name not in arguments or (arguments[name] is not value and arguments[name] != value)
