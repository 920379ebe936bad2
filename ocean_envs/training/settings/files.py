"""Where settings come from: the game's own file, a user's file, and overrides on top of those."""

import copy
import functools
import importlib.util
import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import json5

from ocean_envs import registry
from ocean_envs.core.config import describe, suggest
from ocean_envs.core.series import Data, digest_in, series_file, stored_series
from ocean_envs.evaluation.envs import full_id, seats, whole_worlds
from ocean_envs.evaluation.tasks import Values, for_the_game, known_game, reading_beside_data

from .classes import BASES
from .config import RIVALS, SETTINGS, Config, checked
from .for_data import for_data
from .keywords import class_arguments, refuse_missing
from .needs import FIRST_LAYER, unused

MOST_FILE_BYTES = 2**20
SECTIONS = ("task", "trainer")
DEFAULT = "default"  # in place of a file's name: the defaults alone, without the game's file
_CLASSES = {*BASES, *(f"{name}_args" for name in BASES)}


# ---- Files


def read_json(path: str | os.PathLike[str]) -> Values:
    """A file of names and values as people type it: comments and trailing commas are fine."""
    with open(os.path.expanduser(path), "rb") as file:
        data = file.read(MOST_FILE_BYTES + 1)
    if len(data) > MOST_FILE_BYTES:
        raise ValueError(f"{path} is too large for settings: over {MOST_FILE_BYTES:,} bytes")
    try:
        values = copy.deepcopy(_parsed(data))
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not JSON: {str(error).replace('<string>:', 'line ')}"
        ) from None
    if not isinstance(values, dict):
        raise ValueError(f"{path} must hold names and values in braces, not {describe(values)}")
    return values


@functools.lru_cache(256)
def _parsed(data: bytes) -> Any:
    """json5 is pure Python, and takes milliseconds for a file."""
    return json5.loads(data.decode(json.detect_encoding(data)), allow_duplicate_keys=False)


def shipped(entry: registry.Registration | None = None) -> dict[str, Path]:
    """The files in the ``settings`` folder of one game or of all, by name."""
    files: dict[str, Path] = {}
    for game in [entry] if entry else registry.games():
        with suppress(ImportError, ValueError):  # a game in a script or a notebook has no folder
            spec = importlib.util.find_spec(game.source.partition(":")[0])
            folder = Path(spec.origin).with_name("settings") if spec and spec.origin else None
            for path in sorted(folder.glob("*.json")) if folder else ():
                if game.family or game.name in (path.stem, path.stem.rpartition("-")[0]):
                    files[path.stem] = path
    return files


def _layers(path: Path, seen: tuple[Path, ...] = ()) -> list[tuple[Path, Values]]:
    """What a file says, after what the shipped files that it extends say."""
    values = read_json(path)
    for name in SECTIONS:
        section = values.pop(name, {})
        if not isinstance(section, dict):
            raise ValueError(f"{path}: {name} must hold names and values in braces")
        for twice in section.keys() & values.keys():
            raise ValueError(f"{path} sets {twice} twice")
        values |= section
    groups = values.get("env_args"), values.get("eval_args")
    for group in (each for each in groups if isinstance(each, dict)):
        for name, label in group.items():
            if digest := digest_in(label):  # a sweep puts the data beside its best settings
                series = stored_series(series_file(path.parent, digest), digest)
                group[name] = Data(series) if series else label
    if (base := values.pop("extends", None)) in (None, DEFAULT):
        return [(path, values)]
    files = shipped()
    if not isinstance(base, str) or base not in files or files[base] in seen:
        hint = suggest(str(base), [*files, DEFAULT])
        raise ValueError(f"{path} cannot extend {describe(base)}. {hint}")
    return [*_layers(files[base], (*seen, files[base])), (path, values)]


def _games_file(env_id: str, given: Values) -> Path | None:
    """The game's own, or a variant such as ``pong-pixels`` if the user asks for its arguments."""
    if (entry := known_game(env_id)) is None:
        return None
    files = shipped(entry)
    if entry.family:
        return files.get(entry.name) or files.get(entry.family)
    for variant in (path for name, path in files.items() if name != entry.name):
        needs = _layers(variant)[-1][1].get("env_args")
        if needs and needs.items() <= given.items():
            return variant
    return files.get(entry.name)


def _named_file(settings: Any) -> Path | None:
    path = Path(settings).expanduser()
    if path.exists() and not path.is_dir():
        return path
    files = shipped() | {DEFAULT: None}
    if str(settings) not in files:
        hint = suggest(path.stem, files)
        raise FileNotFoundError(f"there is no settings file {str(settings)!r}. {hint}")
    return files[str(settings)]


def sources(env_id: Any, settings: Any, given: Values) -> tuple[Values, list[tuple[Path, Values]]]:
    """The game and the classes that a new run ends up with, if any are named, and its files."""
    env_id = None if env_id is None else full_id(checked("env_id", env_id))
    if settings is None:
        path = _games_file(env_id or Config.env_id, checked("env_args", given.get("env_args")))
    else:
        path = _named_file(settings)
    layers = _layers(path) if path else []
    named: Values = {}
    for _, values in [*layers, (None, given | ({"env_id": env_id} if env_id else {}))]:
        named |= {name: checked(name, values[name]) for name in values.keys() & {"env_id", *BASES}}
    return named | {name: full_id(named[name]) for name in named.keys() & {"env_id"}}, layers


def make_config(env_id: str | None = None, settings: Any = None, **overrides: Any) -> Config:
    """The settings file (a path, or a shipped one's name; by default the game's) with overrides."""
    named, layers = sources(env_id, settings, overrides)
    config, idle = Config(named.get("env_id", Config.env_id)), {}
    *files, overrides = reading_beside_data(config.env_id, [*(v for _, v in layers), overrides])
    for (path, _), values in zip(layers, files, strict=True):
        ours = settings is None or path in shipped().values()
        # A file may hold the keywords of a class that only a flag names.
        unnamed = {name: named.get(name) for name in BASES if not (ours or getattr(config, name))}
        try:
            before = config
            config = _seated(config, unnamed | values | {"env_id": config.env_id})
            if ours:
                config = replace(config, num_envs=whole_worlds(config.num_envs, config.env_args))
            elif "env_id" in named:
                idle = unused(config, _changed(before, config, values))
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path}: {error}") from None
    theirs = [values for path, values in layers if settings and path not in shipped().values()]
    wanted = for_data(config.task, overrides, theirs, tuned=len(theirs) < len(layers))
    config = seated_override(config, wanted)
    for name, need in unused(config, idle.keys() - overrides.keys()).items():
        raise ValueError(f"{path}: {name} needs {need}, and has no effect here")
    if layers:  # their first layer may be for other observations than these
        inherited = _changed(Config(), config, dict.fromkeys(FIRST_LAYER))
        if overrides.get("env_args") or (env_id and settings):
            usual = {name: SETTINGS[name].default for name in unused(config, inherited)}
            config = replace(config, **usual)  # type: ignore[arg-type]
    return config


# ---- Overrides


def seated_override(config: Config, values: Values) -> Config:
    """:func:`override` as a run's last word: with the seats that it needs, and all of it used."""
    result = _seated(config, {"encoder_args": {}} | values)
    refuse_missing(vars(result))
    for name, need in unused(result, _changed(config, result, values)).items():
        raise ValueError(f"{name} needs {need}, and has no effect here")
    groups = {"num_envs": result.env_args, "eval_envs": result.env_args | result.eval_args}
    for name, arguments in groups.items():
        if (rows := getattr(result, name) or 0) % (world := seats(arguments)):
            raise ValueError(
                f"{name} must be a multiple of num_agents ({world}), such as "
                f"{whole_worlds(rows, arguments)}, not {rows}"
            )
    return result


def _changed(before: Config, after: Config, values: Values) -> list[str]:
    """The given settings, less those that only repeat an inherited value or the default."""
    return [
        name
        for name in values
        if name in SETTINGS and not name.endswith("_args")
        if getattr(after, name) not in (getattr(before, name), SETTINGS[name].default)
    ]


def _seated(config: Config, values: Values) -> Config:
    """Players by seat, or a league, get every seat, unless the same hand gives ``num_agents``.

    One policy is still evaluated in the seats that it had, if it sees the same there.
    """
    result, had = override(config, **values), config.env_args.get("num_agents")
    wanted = result.by_seat or result.league or (result.multi_agent and had == "all")
    already = type(had) is int and (config.by_seat or (config.league and not result.by_seat))
    if "num_agents" in (values.get("env_args") or ()) or already or not wanted:
        return result
    if not (entry := known_game(result.env_id)):
        return result
    config = replace(config, env_id=result.env_id)
    count = max(
        seats(config.task.with_arguments({"num_agents": "natural"}).env_args),
        seats(config.env_args),
    )
    seating, judged = {"num_agents": count}, config.eval_args
    if result.by_seat > config.by_seat:
        judged = {}
    elif not result.by_seat:
        games = [
            registry.make_game(entry, for_the_game(config.env_args | each), natural=False)
            for each in (judged, seating)
        ]
        if games[0].observation_space.shape == games[1].observation_space.shape:
            judged = {"num_agents": had or 1} | judged
    return override(override(config, env_args=seating, eval_args=judged), **values)


def override(config: Config, **values: Any) -> Config:
    """The config with changes, to which whatever they clash with gives way.

    A game's arguments are merged, as by :meth:`Task.with_arguments`. A budget replaces both of the
    earlier ones. The keywords of its encoder and its algorithm count as settings.
    """
    own = {name: value for name, value in values.items() if name not in SETTINGS}
    values = {name: checked(name, value) for name, value in values.items() if name not in own}
    if own or values.keys() & _CLASSES:
        values |= class_arguments(vars(config), values, own)
    if values.keys() & {"seconds", "total_steps"}:
        values = {"seconds": None, "total_steps": None, **values}
    chosen = {name for name, value in values.items() if value != SETTINGS[name].default}
    for one, other in (*RIVALS, *(pair[::-1] for pair in RIVALS)):
        if one in chosen:
            values.setdefault(other, SETTINGS[other].default)
    task = replace(config.task, env_id=values.get("env_id", config.env_id))
    task = task.with_arguments(values.pop("env_args", None), values.pop("eval_args", None))
    if seats(task.env_args) != seats(config.env_args):
        values.setdefault("num_envs", whole_worlds(config.num_envs, task.env_args))
    return replace(config, **vars(task) | values)
