"""The games by id, and their entries in Gymnasium's and PettingZoo's registries."""

from __future__ import annotations

import functools
import importlib
import importlib.metadata
import warnings
from typing import TYPE_CHECKING, Any

import gymnasium

from ocean_envs.core.config import Argument, describe, suggest
from ocean_envs.runtime.registration import Registration

if TYPE_CHECKING:
    from ocean_envs.core.game import Game

#: A package lists the module that registers its games under this group of entry points.
ENTRY_POINT_GROUP = "ocean_envs.games"

_games: dict[str, Registration] = {}


def register(
    id: str,
    game: str | type[Game[Any]],
    *,
    max_episode_steps: int,
    reward_threshold: float | None = None,
) -> None:
    """Makes a game available under every API.

    ``game`` is a :class:`~ocean_envs.core.game.Game` subclass at the top level of a module, or
    ``"module:Class"`` to import it at first use. ``max_episode_steps`` is -1 for no limit.
    ``reward_threshold`` is the mean return at which the game counts as solved, for its ``spec``.
    """
    source = game if isinstance(game, str) else f"{game.__module__}:{game.__qualname__}"
    if ":" not in source or "<locals>" in source:
        raise ValueError(f"{source} must name a class at the top level of a module: 'module:Class'")
    entry = Registration(id, source, max_episode_steps)
    threshold = Argument("reward_threshold", float, optional=True).clean(reward_threshold)
    if _games.get(id) == entry and id in gymnasium.registry:
        gymnasium.registry[id].reward_threshold = threshold
        return
    gymnasium.register(
        id,
        entry_point="ocean_envs.adapters.gymnasium:OceanEnv",
        vector_entry_point="ocean_envs.adapters.gymnasium:OceanVectorEnv",
        max_episode_steps=None if max_episode_steps == -1 else max_episode_steps,
        reward_threshold=threshold,
        kwargs={"game": entry},
    )
    _games[id] = entry
    _register_with_pettingzoo(entry)


def _register_with_pettingzoo(entry: Registration) -> None:
    try:
        from pettingzoo import register
    except ImportError:  # not installed, or older than its registry
        return
    for kind, name in (("parallel", "OceanParallelEnv"), ("aec", "OceanAECEnv")):
        register(kind, entry.id, f"ocean_envs.adapters.pettingzoo:{name}", kwargs={"game": entry})


@functools.cache
def _load_installed_games() -> None:
    for entry_point in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry_point.load()
        except Exception as error:
            warnings.warn(f"the games in {entry_point.value} did not load: {error}", stacklevel=2)


def games() -> list[Registration]:
    """Every game, those of other installed packages included."""
    _load_installed_games()
    return list(_games.values())


def find(name: str) -> Registration:
    """The game with this id, ``"module:id"``, or short name (its latest version)."""
    if not isinstance(name, str):
        raise TypeError(f"a game's id must be text, not {describe(name)}")
    module, _, name = name.rpartition(":")
    if module:
        importlib.import_module(module)
    if name in _games:
        return _games[name]
    known = {entry.name: entry for entry in games()} | _games
    entry = known.get(name) or known.get(name.lower())
    if entry is None:
        raise ValueError(f"there is no game {name!r}. {suggest(name, known)}")
    return entry
