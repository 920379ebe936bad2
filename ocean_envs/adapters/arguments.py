"""A game's arguments as attributes, so that ``env.unwrapped.gravity = 30`` configures.

They are descriptors, added to an adapter's class as games are made. ``__getattr__`` would slow
every attribute that a step reads, and a subclass for each game would hide the library's base class
from those who look at direct bases.
"""

from __future__ import annotations

import inspect
from typing import Any

from ocean_envs.core.config import Config, arguments


class _Attribute:
    """One argument. On a game that has none of this name, it is an ordinary attribute."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, env: Any, owner: type | None = None) -> Any:
        if env is None:
            return self
        if self._applies(env):
            return getattr(env.game.config, self.name)
        if self.name not in vars(env):
            raise self._missing(env)
        return vars(env)[self.name]

    def __set__(self, env: Any, value: Any) -> None:
        if self._applies(env):
            env.configure(**{self.name: value})
        else:
            vars(env)[self.name] = value

    def __delete__(self, env: Any) -> None:
        if self._applies(env):
            raise AttributeError(f"{self.name} is an argument of the game, and cannot be deleted")
        if self.name not in vars(env):
            raise self._missing(env)
        del vars(env)[self.name]

    def _applies(self, env: Any) -> bool:
        return hasattr(env, "game") and is_argument(env.game.config, self.name)

    def _missing(self, env: Any) -> AttributeError:
        return AttributeError(f"{type(env).__name__!r} object has no attribute {self.name!r}")


def is_argument(config: Config, name: str) -> bool:
    return any(argument.name == name for argument in arguments(type(config)))


def expose(adapter: type, config: Config) -> None:
    """Adds the attributes, but for names that the adapter or its library has a use for."""
    for argument in arguments(type(config)):
        name = argument.name
        if not hasattr(adapter, name) and not any(
            name in inspect.get_annotations(base) for base in adapter.__mro__
        ):
            setattr(adapter, name, _Attribute(name))
