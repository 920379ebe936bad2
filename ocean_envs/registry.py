"""The games by id, and their entries in Gymnasium's and PettingZoo's registries."""

from __future__ import annotations

import functools
import importlib
import importlib.metadata
import os
import pkgutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, parse_env_id

from ocean_envs.core.config import Argument, describe, suggest
from ocean_envs.runtime import versions
from ocean_envs.runtime.freshness import check_build, expect_compiled
from ocean_envs.runtime.registration import Registration, parts_of
from ocean_envs.runtime.registration import make_game as make_game
from ocean_envs.runtime.versions import RULES as RULES
from ocean_envs.runtime.versions import is_game_file as is_game_file
from ocean_envs.runtime.versions import refuse_path as refuse_path
from ocean_envs.runtime.versions import version_in as version_in

if TYPE_CHECKING:
    from ocean_envs.core.game import Game

#: A package lists the module that registers its games under this group of entry points.
ENTRY_POINT_GROUP = "ocean_envs.games"

_THRESHOLD = Argument("reward_threshold", float, optional=True)
_games: dict[str, Registration] = {}
_named: tuple[list[Registration], dict[str, Registration]] = [], {}
_run_loader = ""
_read_files: dict[Any, Registration] = {}
_game_for_runs: list[str] = []


def register(
    id: str,
    game: str | type[Game[Any]],
    *,
    max_episode_steps: int,
    reward_threshold: float | None = None,
    defaults: Mapping[str, Any] | None = None,
) -> None:
    """Makes a game available under every API.

    ``game`` is a :class:`~ocean_envs.core.game.Game` subclass at the top level of a module, or
    ``"module:Class"`` to import it at first use. ``max_episode_steps`` is -1 for no limit.
    ``reward_threshold`` is the mean return at which the game counts as solved, for its ``spec``.
    ``defaults`` are arguments that this id gives the game, unless the user gives others.
    """
    pairs = tuple(dict(defaults or {}).items())
    _add(Registration(id, _source(game), max_episode_steps, pairs), reward_threshold)


def register_family(game: str | type[Game[Any]]) -> None:
    """Registers the ``IDS`` of the module ``ids.py`` beside the game's own.

    ``IDS`` maps each id to its arguments, with any ``max_episode_steps`` and ``reward_threshold``
    among them. The folder's name stands for the first id.
    """
    source = _source(game)
    package = source.partition(":")[0].rpartition(".")[0]
    if not package:
        raise ValueError(f"{source} must be in a package, with an ids.py beside it")
    family = package.rpartition(".")[2]
    for id, given in importlib.import_module(f"{package}.ids").IDS.items():
        own = dict(given)
        limit, threshold = own.pop("max_episode_steps", -1), own.pop("reward_threshold", None)
        _add(Registration(id, source, limit, tuple(own.items()), family), threshold)


def register_file(
    path: str | os.PathLike[str],
    *,
    id: str | None = None,
    compiled: bool = True,
    checks: bool | None = None,
    text: str | None = None,
) -> str:
    """Runs a game in one file, registers it and returns its id. Call it again after an edit.

    The rules compile when the first environment is made, or with ``compiled=False`` run as
    Python. ``checks`` says whether compiled rules check indices and arithmetic, which they do
    unless ``OCEAN_BOUNDS_CHECK`` is 0. ``text`` takes the place of the file's contents.
    """
    from ocean_envs.onefile import loading
    from ocean_envs.runtime.plan import clean_time_limit

    source = loading.source_of(path, text, compiled, checks)
    game = loading.load("", source)
    variant = "python" if not compiled else "unchecked" if checks is False else ""
    id, names = id or loading.default_id(game, variant), game.game_file.names
    if id in gymnasium.registry and not getattr(_entry_of(id), "file", None):
        raise ValueError(f"{id} is another game's id. Give {game.game_file.path.name} its own ID")
    limit = names.get("max_episode_steps")
    entry = Registration(id, source, clean_time_limit(-1 if limit is None else limit))
    return _replace(entry)


def _replace(entry: Registration) -> str:
    if _games.get(entry.id) != entry or entry.id not in gymnasium.registry:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Overriding environment")
            _add(entry, _file_of(entry).names.get("reward_threshold"))
    return entry.id


def _file_of(entry: Registration) -> Any:
    return entry.load().game_file


def _entry_of(id: str) -> Any:
    return gymnasium.registry[id].kwargs.get("game")


def register_run_loader(source: str) -> None:
    """Names, as ``"module:function"``, what opens runs for the layers below the trainer."""
    global _run_loader
    _run_loader = source


def load_run(run: Any, greedy: bool | None) -> Any:
    """The player of a run or its path: a function with ``attach``, ``greedy`` and ``config``."""
    return pkgutil.resolve_name(_run_loader)(run, greedy)


def check_compiled(*packages: str) -> None:
    """Raises if their Cython modules are not built, or if a source has changed since."""
    for package in packages:
        expect_compiled(package)
        check_build(package)


def _source(game: str | type[Game[Any]]) -> str:
    source = game if isinstance(game, str) else f"{game.__module__}:{game.__qualname__}"
    if ":" not in source or "<locals>" in source:
        raise ValueError(f"{source} must name a class at the top level of a module: 'module:Class'")
    return source


def _add(entry: Registration, reward_threshold: float | None) -> None:
    id, max_episode_steps = entry.id, entry.max_episode_steps
    threshold = None if reward_threshold is None else _THRESHOLD.clean(reward_threshold)
    if _games.get(id) == entry and id in gymnasium.registry:
        gymnasium.registry[id].reward_threshold = threshold
        return
    # gymnasium.register reads the whole registry for each id, and a family can have thousands.
    quickly = entry.family and id not in gymnasium.registry
    spec = (EnvSpec if quickly else gymnasium.register)(
        id,
        entry_point="ocean_envs.adapters.gymnasium:OceanEnv",
        vector_entry_point="ocean_envs.adapters.gymnasium:OceanVectorEnv",
        max_episode_steps=None if max_episode_steps == -1 else max_episode_steps,
        reward_threshold=threshold,
        kwargs={"game": entry},
    )
    if spec:
        gymnasium.registry[id] = spec
    _games[id] = entry
    if add := _pettingzoos_register():
        for kind, name in (("parallel", "OceanParallelEnv"), ("aec", "OceanAECEnv")):
            add(kind, id, f"ocean_envs.adapters.pettingzoo:{name}", kwargs={"game": entry})


@functools.cache
def _pettingzoos_register() -> Any:
    try:
        from pettingzoo import register
    except ImportError:  # not installed, or older than its registry
        return None
    return register


@functools.cache
def _load_installed_games() -> None:
    for entry_point in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry_point.load()
        except Exception as error:
            warnings.warn(f"the games in {entry_point.value} did not load: {error}", stacklevel=2)


def all_ids() -> list[Registration]:
    """Every id, those of other installed packages included."""
    _load_installed_games()
    return [each for each in _games.values() if each.family or not _is_version(each)]


def _is_version(entry: Registration) -> bool:
    return bool(entry.file and version_in(entry.id))


def games() -> list[Registration]:
    """Every game. A family is here once, by its first id."""
    firsts: dict[str, Registration] = {}
    for entry in all_ids():
        firsts.setdefault(entry.source if entry.family else entry.id, entry)
    return list(firsts.values())


def family_of(entry: Registration) -> list[Registration]:
    """The ids of its family, or itself alone."""
    if not entry.family:
        return [entry]
    return [each for each in all_ids() if each.family and each.source == entry.source]


def short_names() -> dict[str, Registration]:
    """The latest version of each id by its short name. A family's name means its first id."""
    global _named
    _load_installed_games()
    if _named[0] != (entries := [*_games.values()]):  # there are thousands
        families = {entry.family: entry for entry in games() if entry.family}
        by_version = sorted(all_ids(), key=lambda entry: parts_of(entry.id)[2] or 0)
        latest = {entry.name: entry for entry in by_version}
        latest |= {name: x for name, x in families.items() if latest.get(name, x).family == name}
        _named = entries, latest
    return _named[1].copy()


def with_version(name: str) -> str:
    """The latest version of an id that was given without one, as ``gymnasium.make`` takes it."""
    stem = f"{name}-v"
    ids = [id for id in gymnasium.registry if id.startswith(stem) and id[len(stem) :].isdecimal()]
    return max(ids, key=lambda id: int(id[len(stem) :]), default=name)


def find(name: str) -> Registration:
    """The game with this id, ``"module:id"``, file or short name. With no version, the latest."""
    name = registered(name)
    if not isinstance(name, str):
        raise TypeError(f"a game's id must be text, not {describe(name)}")
    module, _, name = name.rpartition(":")
    if module:
        importlib.import_module(module)
    if name in _games:
        return _games[name]
    known = short_names() | _games
    entry = known.get(with_version(name)) or known.get(name) or known.get(name.lower())
    if entry is None:
        listed = [each.listed_name for each in games()]
        raise ValueError(f"there is no game {name!r}. {suggest_game(name, known, listed)}")
    return entry


def suggest_game(name: str, known: Any, listed: list[str]) -> str:
    return (
        f"Did you mean {name}.py?" if os.path.isfile(f"{name}.py") else suggest(name, known, listed)
    )


# Files in the place of a game


def registered(name: Any) -> Any:
    """Registers a file that the user names, or a version of one that they once did. Gives the id.

    Any other name stays as it is.
    """
    if is_game_file(name):
        path = Path(os.path.abspath(os.path.expanduser(name)))
        switches = map(os.environ.get, ("OCEAN_COMPILE", "OCEAN_BOUNDS_CHECK"))
        key = path, path.is_file() and path.read_bytes(), *switches
        if key not in _read_files:  # a command asks many times, and the file should run once
            _read_files[key] = _games[register_file(path)]
        return _replace(_read_files[key])
    if not isinstance(name, str) or not version_in(name) or name in gymnasium.registry:
        return name
    if (kept := versions.noted(name)) is None:
        raise ValueError(
            f"{name} is a version of a game in one file that you have not used here, and Ocean "
            "runs no file unless you name it. If you trust that file, add --game FILE, or call "
            "ocean_envs.register_file(FILE) first"
        )
    versions.tell_of_edit(name)
    return register_file(kept[0], id=name, text=kept[1])


def pinned(name: str) -> str:
    """For a file or its id, the id of the rules that it has now, which is what to store."""
    entry = _games.get(name := registered(name))
    if entry is None or entry.file is None or version_in(name):
        return name
    text = _file_of(entry).text
    versions.note(id := versions.versioned_id(name, text), entry.file, text)
    return _replace(entry._replace(id=id))


def rules_for(stored: Any, holder: Any) -> Any:
    """The id on which a run or an export opens: its own, unless the user has named its file."""
    refuse_path(stored, holder)
    version = isinstance(stored, str) and version_in(stored)
    files = [each for each in all_ids() if each.file] if version else []
    same = [each.id for each in files if versions.version_of(_file_of(each).text) == version]
    alike = [each.id for each in files if each.name == parse_env_id(stored)[1].lower()]
    if not (named := _game_for_runs or same or alike):
        if version:
            versions.tell_of_edit(stored)
        return stored
    if version_in(id := pinned(named[-1])) != version:
        words = f"{holder} was trained on other rules than {_games[id].file} has now"
        warnings.warn(f"{words}, and gets today's", stacklevel=1)
    return id


@contextmanager
def opening_runs_on(file: str) -> Iterator[None]:
    _game_for_runs.append(registered(file))
    try:
        yield
    finally:
        _game_for_runs.pop()


def versions_in_use() -> list[dict[str, Any]]:
    """The keywords of ``register_file`` that give another machine each version that is here."""
    found = [each for each in _games.values() if _is_version(each)]
    games: list[Any] = [each.load() for each in found]
    return [
        {"path": each.file, "id": each.id, "text": game.game_file.text}
        | {"compiled": game.compiled, "checks": game.checks}
        for each, game in zip(found, games, strict=True)
    ]
