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
from ocean_envs.evaluation.arguments import GROUPS, Values, game_for
from ocean_envs.evaluation.envs import full_id, known_game, port_of, whole_worlds
from ocean_envs.training.settings.for_data import reading_beside_data

from .classes import BASES
from .config import SETTINGS, Config, checked
from .for_data import for_data, stored_data
from .needs import FIRST_LAYER, unused
from .overrides import changed, seated_override, with_seats

MOST_FILE_BYTES = 2**20
SECTIONS = ("task", "trainer")
DEFAULT = "default"  # in place of a file's name: the defaults alone, without the game's file
_OF_A_PORT = ("env_id", "env_args", "eval_args", "measure", "critic", "imitation", "team_reward")
_ORIGINAL_WORLDS = 64  # in evaluation
#: These grow for ``device="cuda"``, unless the user has chosen any.
_SIZES, _GPU_FACTOR, _MANY_ROWS = ("num_envs", "minibatch_size", "imitation"), 8, 1024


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
            spec = None if game.file else importlib.util.find_spec(game.source.partition(":")[0])
            origin = game.file or (spec and spec.origin)
            folder = Path(origin).with_name("settings") if origin else None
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
    for group in (values[name] for name in GROUPS if isinstance(values.get(name), dict)):
        # A sweep puts the data beside its best settings.
        group |= {name: stored_data([path.parent], {}, value) for name, value in group.items()}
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


def _for_the_original(port: registry.Registration) -> list[tuple[Path, Values]]:
    """An original learns with its port's settings, so that the two runs compare."""
    path, seats = _games_file(port.id, {}), game_for(port, {}, natural=True).num_agents
    if path is None:
        return []
    values = {name: value for _, layer in _layers(path) for name, value in layer.items()}
    values = {name: values[name] for name in values.keys() - {*_OF_A_PORT, *FIRST_LAYER}}
    team = {"env_args": {"num_agents": seats}} if seats > 1 else {}
    return [(path, values | team | {"eval_envs": _ORIGINAL_WORLDS * seats})]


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
    if settings is None and env_id and (port := port_of(env_id)):
        layers = _for_the_original(port)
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
            config = with_seats(config, unnamed | values | {"env_id": config.env_id})
            if ours:
                config = replace(config, num_envs=whole_worlds(config.num_envs, config.env_args))
            elif "env_id" in named:
                idle = unused(config, changed(before, config, values))
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path}: {error}") from None
    theirs = [values for path, values in layers if settings and path not in shipped().values()]
    wanted = for_data(config.task, overrides, theirs, tuned=len(theirs) < len(layers))
    config = seated_override(config, wanted)
    for name, need in unused(config, idle.keys() - overrides.keys()).items():
        raise ValueError(f"{path}: {name} needs {need}, and has no effect here")
    if layers:  # their first layer may be for other observations than these
        inherited = changed(Config(), config, dict.fromkeys(FIRST_LAYER))
        if overrides.get("env_args") or (env_id and settings):
            usual = {name: SETTINGS[name].default for name in unused(config, inherited)}
            config = replace(config, **usual)  # type: ignore[arg-type]
    return config if theirs or overrides.keys() & _SIZES else _for_device(config)


def _for_device(config: Config) -> Config:
    """A GPU takes a large batch in the time of a small one, so it fits more into a time budget.

    Settings with few rows are those of a slow game, or of a task that needs no more.
    """
    if not config.device.startswith("cuda") or config.total_steps:
        return config
    if config.num_envs < _MANY_ROWS or not known_game(config.env_id):
        return config
    larger: Any = {name: _GPU_FACTOR * getattr(config, name) for name in _SIZES}
    return replace(config, eval_envs=config.eval_envs or config.num_envs, **larger)
