"""A task: a game, its arguments in training and in evaluation, and how a score is measured."""

import math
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
from ocean_envs.core.series import digest_in

from .envs import find_spec, ocean_game, parameters_of, seats, whole_worlds

SEAT_WORDS = ("all", "natural")
#: Arguments of the environment round a game.
OF_THE_ENVIRONMENT = (
    "max_episode_steps", "render_mode", "autoreset_mode", "copy", "num_threads", "flatten",
    "tuples", "final_state",
)  # fmt: skip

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

        Training keeps what makes the task learnable, unless both give the argument. Earlier
        arguments give way to new ones that they clash with, and a full team stays full.
        """
        always = checked_field("env_args", env_args)
        in_evaluation = checked_field("eval_args", eval_args)
        training, evaluation = self.env_args | always, self.env_args | self.eval_args
        counts = [each.get("num_agents") for each in (training, evaluation | in_evaluation)]
        if (always or in_evaluation or "natural" in counts) and (entry := known_game(self.env_id)):
            always, in_evaluation = _as_typed(entry, always), _as_typed(entry, in_evaluation)
            always, in_evaluation = read_both(entry, always, in_evaluation)
            for name in always.keys() & self.eval_args.keys():  # held-out data stays held out
                if (digest := digest_in(always[name])) and digest == digest_in(
                    self.env_args.get(name)
                ):
                    in_evaluation.setdefault(name, self.eval_args[name])
            trained, judged = dict(always), always | in_evaluation
            for name in always.keys() - in_evaluation.keys():
                if name in entry.load().training_aids:
                    judged[name] = self.eval_args.get(name, always[name])
                else:
                    trained[name] = self._in_training(entry, name, always[name])
            training = _merged(entry, self.env_args, trained)
            evaluation = _merged(entry, evaluation, judged)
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
        """What to train on, for a task that is to be judged on ``value``."""
        had, judged = self.env_args.get(name), self.eval_args.get(name)
        if type(value) not in (int, float):
            return value
        if name in entry.load().cheaper_when_less and type(had) is int:
            return min(had, value)
        if judged is None:  # a range on both sides is randomisation, which one value ends
            return value
        if name == "max_episode_steps" and had is not None:
            length = [math.inf if each == -1 else each for each in (had, judged, value)]
            return had if length[0] < min(length[1:]) else value
        if not isinstance(had, tuple):
            return value
        low, high = had
        if high < np.max(judged):  # it stops short of the task
            return min(low, value), min(high, value)
        # A curriculum leads up to the task. Any other range varies it, and must only include it.
        return min(low, value), value if high == judged else max(high, value)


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


def argument_names(env_id: str) -> list[str]:
    """The arguments that any environment is known to take. It may take others."""
    if entry := ocean_game(env_id):
        return [*game_arguments(entry)]
    spec = find_spec(env_id)
    return [*parameters_of(spec.entry_point), *parameters_of(spec.vector_entry_point)]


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


def reading_beside_data(env_id: str, layers: list[Values]) -> list[Values]:
    """Layers of settings with how to read data moved to where the data is, which reads it at once.

    So a flag can say how to read a file's data, and a file how to read a flag's.
    """
    entry = known_game(env_id)
    options = {each.name for each in reading(entry.load().config_class)} if entry else set()
    data = [each.name for each in entry.arguments() if each.is_data] if entry and options else []
    result, groups = [dict(layer) for layer in layers], ("env_args", "eval_args")
    for count, group in enumerate(groups if data else (), 1):
        given = [[checked_field(g, layer.get(g)) for layer in layers] for g in groups[:count]]
        places = [n for n, own in enumerate(given[-1]) if any(own.get(k) is not None for k in data)]
        for place, own in enumerate(given[-1] if places else ()):
            result[place][group] = {k: value for k, value in own.items() if k not in options}
        for place, end in zip(places, [*places[1:], len(layers)], strict=False):
            for own in (own for each in given for own in each[:end]):
                result[place][group] |= {name: own[name] for name in options & own.keys()}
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
    own = {name: value for name, value in values.items() if name not in OF_THE_ENVIRONMENT}
    if own.get("num_agents") in SEAT_WORDS:
        del own["num_agents"]
    return own


def _differs(arguments: Values, name: str, value: Any) -> bool:
    return name not in arguments or (arguments[name] is not value and arguments[name] != value)


def _merged(entry: registry.Registration, earlier: Values, given: Values) -> Values:
    """``given`` over what the game takes of ``earlier``, with a number for its seats."""
    count, place = (earlier | given).get("num_agents"), None
    if count == "natural":
        place = 0
    elif given and "num_agents" not in given and type(count) is int:
        with suppress(ValueError, TypeError):
            place = _full_counts(entry, earlier).index(count)
    if place is not None:
        earlier = {name: value for name, value in earlier.items() if name != "num_agents"}
    merged = earlier | given
    if given and not _takes(entry, merged) and _takes(entry, given) and _takes(entry, earlier):
        merged = given
        for name, value in earlier.items():
            if _takes(entry, more := {name: value} | merged):
                merged = more
    return merged if place is None else merged | {"num_agents": _full_counts(entry, merged)[place]}


def _full_counts(entry: registry.Registration, arguments: Values) -> tuple[int, int]:
    """The ``num_agents`` that fills a world, less any bots, and the one that fills a team."""
    own = for_the_game(arguments | {"num_agents": "natural"})
    bots = own.pop("num_bots", None)
    teams = registry.make_game(entry, own, natural=True).seat_teams()
    if bots and not _takes(entry, own | {"num_agents": len(teams), "num_bots": bots}):
        teams = teams[: max(len(teams) - bots, 1)]
    return len(teams), teams.count(teams[0])


def _takes(entry: registry.Registration, arguments: Values) -> bool:
    try:
        registry.make_game(entry, for_the_game(arguments), natural=False)
    except (ValueError, TypeError):
        return False
    return True
