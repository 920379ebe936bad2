"""A task: a game, its arguments in training and in evaluation, and how a score is measured."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from decimal import Decimal
from pathlib import PurePath
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from ocean_envs import registry
from ocean_envs.core.config import COMMON, Argument, describe, read_data, reading
from ocean_envs.core.limits import MAX_SEATS

from .envs import ocean_game

SEAT_WORDS = ("all", "natural")
_NOT_THE_GAMES = ("max_episode_steps", "render_mode", "autoreset_mode", "copy", "num_threads")

Values = dict[str, Any]


@dataclass(frozen=True)
class Task:
    """What is to be learned and how it is judged, whatever the algorithm."""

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

        Earlier arguments that the game does not take together with the new ones give way.
        """
        always = checked_field("env_args", env_args)
        in_evaluation = checked_field("eval_args", eval_args)
        training = self.env_args
        evaluation = {name: value for name, value in self.eval_args.items() if name not in always}
        if (always or in_evaluation) and (entry := known_game(self.env_id)):
            always, in_evaluation = _as_typed(entry, always), _as_typed(entry, in_evaluation)
            always, in_evaluation = read_both(entry, always, in_evaluation)
            training = _compatible(entry, training, always)
            kept = _compatible(entry, training | evaluation, always | in_evaluation)
            defaults = {name: each.default for name, each in game_arguments(entry).items()}
            evaluation = {name: value for name, value in evaluation.items() if name in kept}
            evaluation |= {name: defaults.get(name) for name in training if name not in kept}
        return replace(self, env_args=training | always, eval_args=evaluation | in_evaluation)


def checked_field(name: str, given: Any) -> Any:
    """A value for this field of a task, in its own type. Evaluation runs without pydantic."""
    value = plain(given)
    if value is None and name in ("eval_envs", "measure"):
        return None
    if name in ("env_id", "measure"):
        wanted, fits = "text", isinstance(value, str) and value != ""
    elif name in ("env_args", "eval_args"):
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


def known_game(env_id: str) -> registry.Registration | None:
    try:
        return ocean_game(env_id)
    except (gym.error.Error, ImportError):  # making the game will say so
        return None


def game_arguments(entry: registry.Registration) -> dict[str, Argument]:
    return {each.name: each for each in (*COMMON, *entry.arguments())}


def _as_typed(entry: registry.Registration, given: Values) -> Values:
    """Game arguments get the same leeway as settings: ``"false"``, and 1e6 for a whole number."""

    def whole(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(whole, value))
        return int(value) if isinstance(value, float) and value.is_integer() else value

    known, result = game_arguments(entry), dict(given)
    for name in given.keys() & known.keys():
        value, argument = given[name], known[name]
        if isinstance(value, str) and argument.kind is not str and value not in SEAT_WORDS:
            result[name] = argument.parse(value)
        elif argument.kind is int:
            result[name] = whole(value)
    return result


def read_both(entry: registry.Registration, always: Values, later: Values) -> tuple[Values, Values]:
    """Reads the data of training and of evaluation. How to read the one holds for the other."""
    kind = entry.load().config_class
    how = {each.name: always[each.name] for each in reading(kind) if each.name in always}
    data = [each.name for each in entry.arguments() if each.is_data]
    if all(later.get(name) is None for name in data):
        return read_data(kind, always), read_data(kind, later)
    if all(always.get(name) is None for name in data):
        return {k: v for k, v in always.items() if k not in how}, read_data(kind, how | later)
    always = read_data(kind, always)
    try:
        return always, read_data(kind, how | later)
    except ValueError as error:
        raise ValueError(f"eval_args: {error}") from None


def for_the_game(values: Values) -> Values:
    own = {name: value for name, value in values.items() if name not in _NOT_THE_GAMES}
    if own.get("num_agents") in SEAT_WORDS:
        del own["num_agents"]
    return own


def _compatible(entry: registry.Registration, earlier: Values, given: Values) -> Values:
    """Those of the ``earlier`` arguments that the game takes together with the ``given`` ones."""

    def refusal(values: Values) -> str:
        try:
            registry.make_game(entry, for_the_game(values), natural=False)
        except (ValueError, TypeError) as error:
            return str(error)
        return ""

    if not refusal(earlier | given) or refusal(given) or refusal(earlier):
        return earlier
    kept: Values = {}
    for name, value in earlier.items():
        if reason := refusal(kept | {name: value} | given):
            _notice(f"left out the settings' {name}={describe(value)}: {reason}")
        else:
            kept[name] = value
    return kept


def _notice(text: str) -> None:
    warnings.warn(text, stacklevel=1)
