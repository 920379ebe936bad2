"""The keywords of a user's encoder or algorithm, as settings like any other."""

import difflib
from collections.abc import Mapping
from contextlib import suppress
from inspect import Parameter
from typing import Any, NamedTuple

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from ocean_envs.core.config import describe
from ocean_envs.evaluation.arguments import Values, argument_names
from ocean_envs.evaluation.tasks import plain

from .classes import BASES, find_class, own_settings
from .config import SETTINGS

#: What ``train`` and its command take beside the settings.
_NOT_SETTINGS = ("settings", "resume", "progress", "host", "help", "traceback")


class Keyword(NamedTuple):
    name: str
    #: "encoder" or "algorithm"
    setting: str
    kind: Any
    default: Any

    def checked(self, given: Any) -> Any:
        with suppress(ValidationError, PydanticUserError):
            value = plain(TypeAdapter(self.kind).validate_python(plain(given)))
            if _storable(value) and not (type(given) is bool and type(value) is not bool):
                return value
        wanted = self.accepts + ", as its annotation or default says" * (self.kind is not Any)
        raise ValueError(f"{self.name} must be {wanted}, not {describe(given)}")

    @property
    def accepts(self) -> str:
        words = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
        words |= {tuple: "a list", Any: "numbers, text or lists of them"}
        return words.get(self.kind) or str(self.kind).replace("typing.", "")


def _storable(value: Any) -> bool:
    """Whether a checkpoint, which holds no code, can hold it."""
    if type(value) in (tuple, dict):
        return all(map(_storable, value.items() if isinstance(value, dict) else value))
    return value is None or type(value) in (bool, int, float, str)


def keywords_of(settings: Mapping[str, Any]) -> dict[str, Keyword]:
    """Those of the classes that the settings name. Each must have a name that is free."""
    found: dict[str, Keyword] = {}
    for setting in (each for each in BASES if settings.get(each)):
        taken = dict.fromkeys(argument_names(settings["env_id"]), "an argument of the game")
        taken |= dict.fromkeys([*SETTINGS, *_NOT_SETTINGS], "one of Ocean's settings")
        taken |= dict.fromkeys(found, "a keyword of the encoder")
        for name, each in own_settings(find_class(setting, settings[setting])).items():
            if name in taken:
                raise ValueError(
                    f"{name} is {taken[name]}: rename that keyword of {settings[setting]}, "
                    f"say to {setting}_{name}"
                )
            found[name] = Keyword(name, setting, each.annotation, each.default)
    return found


def class_arguments(before: Values, values: Values, own: Values) -> Values:
    """``encoder_args`` and ``algorithm_args`` after a change, with their defaults filled in."""
    after = before | values
    keywords = keywords_of(after)
    for name in own.keys() - keywords.keys():
        if name in argument_names(after["env_id"]):
            raise ValueError(f"{name} is an argument of the game: give it in env_args")
        nearest = difflib.get_close_matches(name, [*SETTINGS, *keywords], 1, 0)[0]
        raise ValueError(f"unknown setting {name!r}; the nearest is {nearest!r}")
    result = {}
    for setting in BASES:
        group, its = f"{setting}_args", {k: v for k, v in keywords.items() if v.setting == setting}
        given = values.get(group, {})
        for name in given.keys() & own.keys():
            raise ValueError(f"{name} is given twice: also in {group}")
        if _same_class(setting, before[setting], after[setting]):
            given = before[group] | given
        for name in given.keys() - its.keys() if after[setting] else ():
            raise ValueError(f"{after[setting]} has no keyword {name!r}, only {[*its]}")
        given = given | {name: own[name] for name in own.keys() & its.keys()}
        defaults = {name: plain(each.default) for name, each in its.items()}
        result[group] = {name: value for name, value in defaults.items() if _storable(value)}
        for name, value in given.items():
            result[group][name] = its[name].checked(value) if its else value
    return result


def _same_class(setting: str, earlier: str | None, name: str | None) -> bool:
    """A class that has moved, as from a notebook to a file, keeps its settings."""
    if earlier == name or not same_name(earlier, name):
        return earlier == name
    with suppress(ValueError):
        return find_class(setting, str(earlier)) is find_class(setting, str(name))
    return True


def same_name(one: str | None, other: str | None) -> bool:
    """Whether two classes are called the same, wherever they are."""
    return len({str(each).replace(":", ".").rpartition(".")[2] for each in (one, other)}) == 1


def refuse_missing(settings: Values) -> None:
    for name, setting, _, default in keywords_of(settings).values():
        if default is Parameter.empty and name not in settings[f"{setting}_args"]:
            raise ValueError(f"{settings[setting]} has no default for {name}, so give it a value")
