"""Attributes that are the game's, so that assigning one takes effect or is refused.

They are its arguments, the attributes of a port's original, and the names of its state. They are
descriptors, added to an adapter's class as games are made. ``__getattr__`` would slow every
attribute that a step reads, and a subclass for each game would hide the library's base class from
those who look at direct bases.
"""

from __future__ import annotations

import enum
import functools
import inspect
from typing import Any

from gymnasium.error import ClosedEnvironmentError, ResetNeeded

from ocean_envs.core.config import Config, arguments
from ocean_envs.core.step.fields import flatten

#: What programs call the state of other environments.
_USUAL = ("state", "agent_pos", "agent_dir", "goal_pos", "position", "grid", "board")


class Kind(enum.Enum):
    ARGUMENT = enum.auto()
    ORIGINAL = enum.auto()
    STATE = enum.auto()


class _Attribute:
    """On a game that has nothing of this name, it is an ordinary attribute."""

    def __init__(self, name: str, method: Any) -> None:
        self.name, self.method = name, method

    def __get__(self, env: Any, owner: type | None = None) -> Any:
        if env is None:
            return self.method or self
        kind = self._kind(env)
        if kind is Kind.ARGUMENT:
            return getattr(env.game.config, self.name)
        if kind is Kind.ORIGINAL:
            return read(env._original(0), self.name)
        if self.name in vars(env):
            return vars(env)[self.name]
        if self.method is None:
            raise self._missing(env)
        return self.method.__get__(env)

    def __set__(self, env: Any, value: Any) -> None:
        kind = self._kind(env)
        if kind is Kind.ARGUMENT:
            env.configure(**{self.name: value})
        elif kind is Kind.ORIGINAL:
            write(env._original(0), self.name, value)
        elif kind is Kind.STATE:
            raise AttributeError(
                f"assigning {self.name} would not change {env.game.title}. Its state is in "
                "`arrays`, and reset(options={'state': {...}}) sets that"
                + ". In a batch, so does set_attr"
                * (self.name in _imitated(env))
            )
        else:
            vars(env)[self.name] = value

    def __delete__(self, env: Any) -> None:
        if self._kind(env):
            raise AttributeError(f"{self.name} belongs to the game, and cannot be deleted")
        if self.name not in vars(env):
            raise self._missing(env)
        del vars(env)[self.name]

    def _kind(self, env: Any) -> Kind | None:
        return vars(env).get("_attributes", {}).get(self.name)

    def _missing(self, env: Any) -> AttributeError:
        return AttributeError(f"{type(env).__name__!r} object has no attribute {self.name!r}")


def read(original: Any, name: str) -> Any:
    try:
        return getattr(original, name)
    except (ResetNeeded, ClosedEnvironmentError):  # as the originals have it before a reset
        return None


def write(original: Any, name: str, value: Any) -> None:
    declared = inspect.getattr_static(original, name)
    if not hasattr(declared, "__set__") or getattr(declared, "fset", True) is None:
        raise AttributeError(f"{name} follows from the rest of the game, and cannot be assigned")
    setattr(original, name, value)


def is_argument(config: Config, name: str) -> bool:
    return any(argument.name == name for argument in arguments(type(config)))


def expose(env: Any, one_world: bool) -> dict[str, Kind]:
    """Adds the attributes, but for names that the adapter or its library has a use for."""
    simulation, adapter = env._simulation, env.__class__
    paths = () if simulation.closed else flatten(simulation.arrays)
    state = {part for path in paths for part in path.split(".")}
    names = dict.fromkeys((*state, *_USUAL, *env._imitation.absent.split()), Kind.STATE)
    names |= dict.fromkeys(_imitated(env), Kind.STATE)
    names |= {argument.name: Kind.ARGUMENT for argument in arguments(type(env.game.config))}
    names |= dict.fromkeys(_imitated(env) if one_world else (), Kind.ORIGINAL)
    names = {name: kind for name, kind in names.items() if name not in _taken(adapter)}
    for name in names:
        if not isinstance(vars(adapter).get(name), _Attribute):
            setattr(adapter, name, _Attribute(name, getattr(adapter, name, None)))
    return names


def _imitated(env: Any) -> frozenset[str]:
    return env._imitation.attributes()


@functools.cache
def _taken(adapter: type) -> frozenset[str]:
    """It is first asked before the class has any of ours. The method ``state`` gets a guard."""
    annotated = (name for base in adapter.__mro__ for name in inspect.get_annotations(base))
    own = (
        x for x in dir(adapter) if not isinstance(inspect.getattr_static(adapter, x), _Attribute)
    )
    return frozenset((*annotated, *own)) - {"state"}
