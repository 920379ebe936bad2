"""How a port answers to the names of its original.

A module ``original.py`` beside a game's ``env.py`` has a subclass of :class:`Imitation` called
``Original``. No rule reads it, and no step calls it.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from ocean_envs.core.config import describe


class Form(NamedTuple):
    """Another form of the observations that the rules write."""

    space: Any
    convert: Callable[[Any], Any]  # of a batch


class Imitation:
    """One world, with the attributes of the original. Each public name of a subclass is one."""

    #: The module that registers the original's ids with Gymnasium, if one does.
    package: ClassVar[str] = ""
    #: The original's arguments that have another name here.
    renamed: ClassVar[Mapping[str, str]] = {}
    #: Those that Ocean has at this value alone.
    fixed: ClassVar[Mapping[str, Any]] = {}
    #: Attributes of the original that Ocean lacks. Assigning one is refused.
    absent: ClassVar[str] = ""
    #: The argument that holds the rules' own time limit. A longer ``max_episode_steps`` raises it.
    limit: ClassVar[str] = ""
    #: Whether ``tuples=True`` fits, although the rows of a world have episodes of their own.
    ends_together: ClassVar[bool] = False

    def __init__(self, world: Any) -> None:
        #: It has ``game``, ``arrays``, ``assign(fields)``, ``set_argument`` and ``np_random``.
        self._world = world

    @classmethod
    def translate(cls, given: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
        """A user's arguments in the game's words. ``own`` are those that the id gives."""
        result = {}
        for name, value in given.items():
            if name in cls.fixed:
                if plain(value) != cls.fixed[name]:
                    raise ValueError(
                        f"Ocean has only {name}={cls.fixed[name]!r}, not {describe(value)}"
                    )
                continue
            if name in cls.renamed and cls.renamed[name] in given:
                raise TypeError(f"{name} is another name for {cls.renamed[name]}: give one")
            result[cls.renamed.get(name, name)] = plain(value)
        return result

    @classmethod
    def form(cls, game: Any) -> Form | None:
        """The form that the arguments ask for, unless the rules write that themselves."""
        return None

    @classmethod
    def spec_of(cls, id: str) -> EnvSpec | None:
        """How to make the original of an id, if its package does not tell Gymnasium."""
        return None

    def plays_on(self) -> bool:
        """Whether a lone environment may step on from this ending."""
        return False

    def before_reset(self) -> None:
        """Lets go of what belongs to the last episode."""

    @classmethod
    @functools.cache
    def attributes(cls) -> frozenset[str]:
        return frozenset(
            name
            for name in set(dir(cls)) - set(dir(Imitation))
            if name[0] != "_" or isinstance(getattr(cls, name), Named)
        )


def plain(value: Any) -> Any:
    """A member of an enum, or a class, as its name in lower case."""
    if isinstance(value, type):
        return value.__name__.lower()
    return value.name.lower() if isinstance(value, enum.Enum) else value


def read_only(values: Any, dtype: Any = None) -> NDArray[Any]:
    """A copy that refuses to change, since the game would not change with it."""
    array = np.array(values, dtype)
    array.flags.writeable = False
    return array


def numbers(name: str, value: Any, count: int) -> NDArray[Any]:
    """``count`` numbers that a user has assigned."""
    try:
        array = np.array(value)
    except ValueError:  # ragged
        array = np.array(None)
    if array.dtype.kind not in "iuf" or array.size != count:
        raise ValueError(f"{name} must be {count} numbers, not {describe(value)}")
    return array.ravel()


class Named:
    """An attribute of an :class:`Imitation`. This base cannot be assigned another value."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, original: Any, owner: type | None = None) -> Any:
        return self if original is None else self.read(original._world)

    def __set__(self, original: Any, value: Any) -> None:
        self.write(original._world, value)

    def read(self, world: Any) -> Any:
        raise NotImplementedError

    def write(self, world: Any, value: Any) -> None:
        if not np.array_equal(value, own := self.read(world)):
            raise AttributeError(f"{self.name} is {describe(own)} in Ocean, and cannot be changed")


class Fixed(Named):
    """A constant, or a function of the game."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def read(self, world: Any) -> Any:
        return self.value(world.game) if callable(self.value) else self.value


class Setting(Named):
    """An argument, times ``scale``. Assigning it takes effect at once, as in the original."""

    def __init__(self, argument: str, scale: float = 1) -> None:
        self.argument, self.scale = argument, scale

    def read(self, world: Any) -> Any:
        return self._scaled(getattr(world.game.config, self.argument), self.scale)

    def write(self, world: Any, value: Any) -> None:
        world.set_argument(self.argument, self._scaled(plain(value), 1 / self.scale))

    def _scaled(self, value: Any, scale: float) -> Any:
        if scale == 1:
            return value
        ends = (scale * numbers(self.name, value, 2 if np.ndim(value) else 1)).tolist()
        return tuple(ends) if len(ends) == 2 else ends[0]


class Fields(Named):
    """Fields of the state, named as ``reset`` takes them: one as a number, several as ``kind``."""

    def __init__(self, *paths: str, kind: Callable[[Any], Any] = read_only) -> None:
        self.paths, self.kind = paths, kind

    def read(self, world: Any) -> Any:
        values = [self._field(world, path).flat[0].item() for path in self.paths]
        return values[0] if len(values) == 1 else self.kind(values)

    def write(self, world: Any, value: Any) -> None:
        values = zip(self.paths, numbers(self.name, value, len(self.paths)), strict=True)
        world.assign({path: np.full(self._field(world, path).shape, x) for path, x in values})

    @staticmethod
    def _field(world: Any, path: str) -> NDArray[Any]:
        return functools.reduce(lambda whole, part: whole[part], path.split("."), world.arrays)


class Part:
    """Stands for an object of the original, such as a player. It takes no new attributes."""

    __slots__ = ("_index", "_world")

    def __init__(self, world: Any, index: int) -> None:
        self._world, self._index = world, index

    def _get(self, array: str, *fields: str) -> list[Any]:
        return [self._world.arrays[array][field][self._index].item() for field in fields]

    def _set(self, array: str, **values: Any) -> None:
        changed = {}
        for field, value in values.items():
            column = self._world.arrays[array][field].tolist()
            column[self._index] = value
            changed[f"{array}.{field}"] = column
        self._world.assign(changed)

    def __eq__(self, other: Any) -> bool:
        alike = type(other) is type(self) and other._world is self._world
        return alike and other._index == self._index

    def __hash__(self) -> int:
        return self._index
