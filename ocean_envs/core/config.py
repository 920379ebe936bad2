"""A game's arguments: one frozen dataclass, from which come checks, flags and docs."""

from __future__ import annotations

import ast
import codecs
import dataclasses
import difflib
import functools
import numbers
import os
import reprlib
import types
import typing
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, TypeVar

import numpy as np

from ocean_envs.core.series import Data, digest_in

#: A number, or a ``(low, high)`` range from which each episode draws its own.
Range = float | tuple[float, float]
#: The same for whole numbers. Both ends can be drawn.
IntRange = int | tuple[int, int]

_DEFAULT_BOUND = 10**9
_MAX_FILE_BYTES = 2**22
_T = TypeVar("_T")


def arg(
    default: _T,
    help: str,
    *,
    low: float = -_DEFAULT_BOUND,
    high: float = _DEFAULT_BOUND,
    shared: bool = False,
) -> _T:
    """Declares a field of a :class:`Config`. ``low`` and ``high`` are both allowed values.

    A ``shared`` parameter belongs to the world: it is drawn when the world resets and is the
    same in every seat. The others are drawn for each agent when it spawns.
    """
    details = {"help": help, "low": low, "high": high, "shared": shared}
    return dataclasses.field(default=default, metadata=details)


@dataclass(frozen=True)
class Config:
    """The base of a game's arguments.

    A field is a ``bool``, ``int``, ``float``, ``str``, ``Literal`` of strings, :data:`Range`,
    :data:`IntRange` or a subclass of :class:`Data`, and may allow ``None``. Rules between fields
    go in :meth:`check`.
    """

    def __post_init__(self) -> None:
        for argument in arguments(type(self)):
            object.__setattr__(self, argument.name, argument.clean(getattr(self, argument.name)))
        self.check()

    def check(self) -> None:
        """Raises ``ValueError`` if the fields do not fit together."""


@dataclass(frozen=True)
class Argument:
    """All that is known of one argument."""

    name: str
    kind: type
    default: Any = None
    help: str = ""
    low: float = -_DEFAULT_BOUND
    high: float = _DEFAULT_BOUND
    shared: bool = False
    choices: tuple[str, ...] = ()
    optional: bool = False
    ranged: bool = False

    @property
    def is_data(self) -> bool:
        return issubclass(self.kind, Data)

    @property
    def accepts(self) -> str:
        """The allowed values, in words."""
        if self.choices:
            words = " or ".join(f'"{choice}"' for choice in self.choices)
        elif self.is_data:
            words = "a CSV file's path, a DataFrame or arrays"
        elif self.kind in (int, float):
            words = "a whole number" if self.kind is int else "a number"
            words += f" from {self.low:,} to {self.high:,}"
        else:
            words = "True or False" if self.kind is bool else "text"
        return words + ", or a (low, high) range" * self.ranged + ", or None" * self.optional

    def clean(self, value: Any) -> Any:
        """``value`` as a plain Python value, or an exception that says what is allowed."""
        if isinstance(value, np.ndarray | np.generic) and value.size <= 2:
            value = value.tolist()
        if value is None and self.optional:
            return None
        if issubclass(self.kind, Data):
            return self.kind.of(self.name, value)
        if self.ranged and isinstance(value, tuple | list) and len(value) == 2:
            low, high = (self._clean_one(end, value) for end in value)
            if low > high:
                raise ValueError(f"the range for {self.name} runs backwards: {low} > {high}")
            return low, high
        return self._clean_one(value, value)

    def _clean_one(self, value: Any, whole: Any) -> Any:
        wanted: Any = {int: numbers.Integral, float: numbers.Real}.get(self.kind, self.kind)
        if not isinstance(value, wanted) or (isinstance(value, bool) and self.kind is not bool):
            raise TypeError(self._refusal(whole))
        if self.kind in (int, float) and not self.low <= value <= self.high:
            raise ValueError(self._refusal(whole))
        if self.choices and value not in self.choices:
            raise ValueError(self._refusal(whole))
        return self.kind(value)

    def _refusal(self, value: Any) -> str:
        return f"{self.name} must be {self.accepts}, not {describe(value)}"

    def parse(self, text: str) -> Any:
        """The value of a command-line flag. A range is ``low,high``, and text may be ``@FILE``."""
        word = text.strip().lower()
        if self.optional and word == "none":
            return None
        if self.is_data:
            return text if isinstance(text, Data) else text.removeprefix("@")  # see `read_data`
        if self.kind is str:
            return self.clean(_read_text(text[1:]) if text.startswith("@") else text)
        try:
            if self.kind is bool:
                return bool(["false", "true", "no", "yes", "0", "1"].index(word) % 2)
            ends = [self.kind(end) for end in word.strip("()[]").split(",")]
        except ValueError:
            raise ValueError(self._refusal(text)) from None
        return self.clean(ends[0] if len(ends) == 1 else tuple(ends))

    def limits(self, value: Any) -> tuple[float, float]:
        """The least and the most that ``value`` puts into ``params``. A choice is its index."""
        if self.choices:
            value = self.choices.index(value)
        return value if isinstance(value, tuple) else (value, value)


# Arguments of every game. The simulation checks their limits.
BOTS_AND_LIMIT = (
    Argument("num_bots", int, help="scripted agents besides"),
    Argument("max_episode_steps", int, help="the time limit, or -1 for none"),
)
COMMON = (
    Argument("num_agents", int, help="rows in the world: people first, then the policy or bot"),
    *BOTS_AND_LIMIT,
)
# An environment or its `configure` takes these, so they would never reach a game.
_RESERVED = {
    *(argument.name for argument in COMMON),
    *("num_envs", "render_mode", "autoreset_mode", "copy", "num_threads"),
    *("flatten", "tuples", "final_state", "worlds"),
}
#: How to read its data, for every game that takes some. They never reach the game's ``Config``.
READING = tuple(
    Argument(name, bool if name == "dayfirst" else str, help=help, optional=True)
    for name, help in {
        "rename": "the data's headings as the game's, such as PV=solar,Use=load (kWh)",
        "timezone": "where the data's clock was, such as Europe/Berlin",
        "dayfirst": "whether 01/02/2024 in the data is in February",
        "decimal": "the data's decimal mark, if 1,234 could be read either way",
        "encoding": "of the data's file, if not UTF-8",
    }.items()
)


def reading(config_class: type[Config]) -> tuple[Argument, ...]:
    """Those of :data:`READING` that this game takes. An argument of its own comes first."""
    own = {each.name: each.is_data for each in arguments(config_class)}
    return tuple(each for each in READING if each.name not in own and any(own.values()))


def read_data(config_class: type[Config], given: dict[str, Any]) -> dict[str, Any]:
    """A user's arguments with the data read as the :func:`reading` ones say, which then go."""
    result = dict(given)
    options = {each.name: result.pop(each.name, None) for each in reading(config_class)}
    options = {name: value for name, value in options.items() if value is not None}
    taken = [x for x in arguments(config_class) if x.is_data and result.get(x.name) is not None]
    if options and not taken:
        raise ValueError(f"{next(iter(options))} says how to read data, so give the data with it")
    for each in taken:
        result[each.name] = typing.cast(Any, each.kind).of(each.name, result[each.name], **options)
    return result


def _read_text(path: str) -> str:
    """A text file as any editor saves it. What cannot be decoded is left for the game to refuse."""
    with open(os.path.expanduser(path), "rb") as file:  # no shell expands a ~ after the @
        data = file.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise ValueError(f"{path} is too large for an argument: over {_MAX_FILE_BYTES:,} bytes")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace")


def arguments(config_class: type[Config]) -> tuple[Argument, ...]:
    """The arguments that ``config_class`` declares, in order."""
    return _arguments(typing.cast(Any, config_class))  # mypy takes a dataclass type as unhashable


@functools.cache
def _arguments(config_class: type[Config]) -> tuple[Argument, ...]:
    hints = typing.get_type_hints(config_class)
    return tuple(_read(field, hints[field.name]) for field in dataclasses.fields(config_class))


def _read(field: dataclasses.Field[Any], hint: Any) -> Argument:
    if field.name in _RESERVED:
        raise TypeError(f"{field.name} is an argument of every environment: rename the game's own")
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    options = typing.get_args(hint) if is_union else (hint,)
    choices = typing.get_args(options[0]) if typing.get_origin(options[0]) is Literal else ()
    kind = str if choices else options[0]
    is_data = isinstance(kind, type) and issubclass(kind, Data)
    if kind not in (bool, int, float, str) and not is_data:
        raise TypeError(f"the argument {field.name} cannot have the type {hint}")
    return Argument(
        field.name,
        kind,
        field.default,
        choices=choices,
        optional=type(None) in options,
        ranged=any(typing.get_origin(option) is tuple for option in options),
        **field.metadata,
    )


def check_choices(config_class: type[Config], **enums: type[IntEnum]) -> None:
    """At a game's import: each argument's choices must be its enum's names, in their order.

    The rules get a choice as its index, so any other order would swap the meanings. A name may
    go on after an underscore, as ``LAVA_RIVERS`` for "lava".
    """
    declared = {each.name: each.choices for each in arguments(config_class)}
    for name, enum in enums.items():
        choices, names = declared[name], {each.value: each.name for each in enum}
        if len(choices) != len(names) or not all(
            f"{names.get(i)}_".startswith(f"{choice.upper()}_") for i, choice in enumerate(choices)
        ):
            raise ImportError(
                f"the choices of {name} are {', '.join(choices)}, but the rules' {enum.__name__} "
                f"has {', '.join(names.values())}. They must match, counted from 0 in one order"
            )


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """``value`` as an ``int``, or an exception that names it."""
    return Argument(name, int, low=low, high=high).clean(value)


def literal(text: str) -> Any:
    """A typed word as the Python value that it spells, or else as it is."""
    try:
        return ast.literal_eval({"true": "True", "false": "False", "none": "None"}.get(text, text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def describe(value: Any) -> str:
    """A short ``repr`` for a message, however large the value."""
    if isinstance(value, int) and value.bit_length() > 128:
        return f"a number of {value.bit_length()} bits"
    if digest_in(value):
        return str(value)[-200:]
    try:
        return reprlib.repr(value)
    except ValueError:
        return f"this {type(value).__name__}"


def suggest(name: str, known: Iterable[str], chief: Iterable[str] | None = None) -> str:
    """The end of a message about an unknown name: the nearest known one, or else a list of
    the ``chief`` ones, which are all by default."""
    known = list(known)
    nearest = difflib.get_close_matches(name, known, n=1)
    listed = ", ".join(known if chief is None else chief)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {listed}."
