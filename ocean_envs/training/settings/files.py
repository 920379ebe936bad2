"""Where settings come from: the game's own file, a user's file, and overrides on top of those."""

import difflib
import importlib.util
import json
import os
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import json5

from ocean_envs import registry
from ocean_envs.core.config import describe, suggest
from ocean_envs.evaluation.envs import full_id, seats, whole_worlds
from ocean_envs.evaluation.tasks import for_the_game, known_game

from .config import RIVALS, SETTINGS, Config, checked

MOST_FILE_BYTES = 2**20
SECTIONS = ("task", "trainer")
DEFAULT = Path(__file__).with_name("default.json")  # for a game on Ocean that has no file
FEWEST_DEFAULT_STEPS = 1_000_000  # its batches are large, so fewer give too few updates

Values = dict[str, Any]


# ---- Files


def read_json(path: str | os.PathLike[str]) -> Values:
    """A file of names and values as people type it: comments and trailing commas are fine."""
    with open(os.path.expanduser(path), "rb") as file:
        data = file.read(MOST_FILE_BYTES + 1)
    if len(data) > MOST_FILE_BYTES:
        raise ValueError(f"{path} is too large for settings: over {MOST_FILE_BYTES:,} bytes")
    try:
        values = json5.loads(data.decode(json.detect_encoding(data)), allow_duplicate_keys=False)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not JSON: {str(error).replace('<string>:', 'line ')}"
        ) from None
    if not isinstance(values, dict):
        raise ValueError(f"{path} must hold names and values in braces, not {describe(values)}")
    return values


def shipped(entry: registry.Registration | None = None) -> dict[str, Path]:
    """The files in the ``settings`` folder of one game or of all, by name."""
    files = {}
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
    if (base := values.pop("extends", None)) is None:
        return [(path, values)]
    files = shipped() | {DEFAULT.stem: DEFAULT}
    if not isinstance(base, str) or base not in files or files[base] in seen:
        raise ValueError(f"{path} cannot extend {describe(base)}. {suggest(str(base), files)}")
    return [*_layers(files[base], (*seen, files[base])), (path, values)]


def _default_file(env_id: str, given: Values, folder: Path | None) -> Path | None:
    """The game's own, or a variant such as ``pong-pixels`` if the user asks for its arguments."""
    namespace, name, _ = gym.envs.registration.parse_env_id(env_id.rpartition(":")[2])
    path = folder / f"{name.lower()}.json" if folder and namespace == "Ocean" else None
    if path and path.is_file() and read_json(path) != {"extends": path.stem}:
        return path
    if (entry := known_game(env_id)) is None:
        return None
    files = shipped(entry)
    if entry.family:
        return files.get(entry.name) or files.get(entry.family, DEFAULT)
    for variant in (path for name, path in files.items() if name != entry.name):
        needs = _layers(variant)[-1][1].get("env_args")
        if needs and needs.items() <= given.items():
            return variant
    return files.get(entry.name, DEFAULT)


def _suits_default(overrides: Values) -> bool:
    """Its values were tuned together. A rate that was chosen for Adam would not suit its Muon."""
    steps = checked("total_steps", overrides.get("total_steps")) or FEWEST_DEFAULT_STEPS
    return steps >= FEWEST_DEFAULT_STEPS and overrides.keys().isdisjoint(read_json(DEFAULT))


def _named_file(settings: Any, folder: Path | None) -> Path:
    path = Path(settings).expanduser()
    if path.exists() and not path.is_dir():
        return path
    files = shipped() | {DEFAULT.stem: DEFAULT}
    files |= {each.stem: each for each in (folder.glob("*.json") if folder else ())}
    if str(settings) not in files:
        hint = suggest(path.stem, files)
        raise FileNotFoundError(f"there is no settings file {str(settings)!r}. {hint}")
    return files[str(settings)]


def make_config(env_id: str | None = None, settings: Any = None, **overrides: Any) -> Config:
    """The settings file (a path, or a shipped one's name; by default the game's) with overrides."""
    return config_from(None, env_id, settings, overrides)


def config_from(folder: Path | None, env_id: Any, settings: Any, overrides: Values) -> Config:
    """:func:`make_config`, with the files in ``folder`` ahead of the shipped ones."""
    env_id = None if env_id is None else full_id(checked("env_id", env_id))
    if settings is None:
        given = checked("env_args", overrides.get("env_args"))
        path = _default_file(env_id or Config.env_id, given, folder)
        if path == DEFAULT and not _suits_default(overrides):
            path = None
    else:
        path = _named_file(settings, folder)
    config, chosen = Config(env_id or Config.env_id), False
    for source, values in _layers(path) if path else ():
        try:
            named = env_id or full_id(checked("env_id", values.get("env_id", config.env_id)))
            config = _over_a_file(config, values | {"env_id": named})
        except (ValueError, TypeError) as error:
            raise ValueError(f"{source}: {error}") from None
        chosen = _chose_seats(chosen, values)
    return _seated(_over_a_file(config, overrides), _chose_seats(chosen, overrides))


def seated_override(config: Config, values: Values) -> Config:
    """:func:`override`, and then the seats that the result needs."""
    given = "num_agents" in config.env_args
    if _wants_every_seat(config):
        return _seated(override(config, **values), given or _chose_seats(False, values))
    return _seated(override(config, **values), _chose_seats(given, values))


def _chose_seats(earlier: bool, values: Values) -> bool:
    """A number of agents that was chosen before the players were gives way to them."""
    players = values.keys() & {"policies", "lineup", "league"}
    return "num_agents" in (values.get("env_args") or ()) or (earlier and not players)


def _wants_every_seat(config: Config) -> bool:
    return config.by_seat or config.league > 0


def _seated(config: Config, chosen: bool) -> Config:
    """``num_agents="natural"`` becomes the game's own seats, less any that bots were asked for.

    So does a number that was not ``chosen``, if the settings want every seat. One policy is then
    still evaluated in the seats that it had.
    """
    had = config.env_args.get("num_agents")
    entry = known_game(config.env_id) if had == "natural" or _wants_every_seat(config) else None
    if had == "natural" and entry is None:
        raise ValueError(f'num_agents="natural" needs a game built on Ocean, not {config.env_id}')
    if entry is None or (had != "natural" and chosen):
        return config
    own = for_the_game(config.env_args)
    own.pop("num_agents", None)
    bots = own.pop("num_bots", None) or 0
    agents = max(
        registry.make_game(entry, own, natural=True).num_agents - bots, seats(config.env_args)
    )
    in_evaluation = config.eval_args
    if had != "natural" and not config.by_seat:
        in_evaluation = {"num_agents": had or 1} | in_evaluation
    return _over_a_file(config, {"env_args": {"num_agents": agents}, "eval_args": in_evaluation})


def _over_a_file(base: Config, values: Values) -> Config:
    """Rows are rounded to whole worlds, unless the same hand chose both numbers."""
    config = override(base, **values)
    groups = {"num_envs": config.env_args, "eval_envs": config.env_args | config.eval_args}
    chose_seats = any("num_agents" in (values.get(k) or ()) for k in ("env_args", "eval_args"))
    for name, game_args in groups.items():
        rows = getattr(config, name)
        if rows and rows % seats(game_args) and (name in values) != chose_seats:
            whole = whole_worlds(rows, game_args)
            config = replace(config, **{name: whole})  # type: ignore[arg-type]
            if name in values:
                _notice(f"{name} is {whole}, not {rows}, to fill worlds of {seats(game_args)}")
    return config


# ---- Overrides


def override(config: Config, **values: Any) -> Config:
    """The config with changes, to which whatever they clash with gives way.

    Game arguments are merged, and a new one holds in evaluation too. A budget replaces both of the
    earlier ones.
    """
    for name in values.keys() - SETTINGS.keys():
        nearest = difflib.get_close_matches(name, SETTINGS, 1, 0)[0]
        raise ValueError(f"unknown setting {name!r}; the nearest is {nearest!r}")
    values = {name: checked(name, value) for name, value in values.items()}
    if values.keys() & {"seconds", "total_steps"}:
        values = {"seconds": None, "total_steps": None, **values}
    chosen = {name for name, value in values.items() if value != SETTINGS[name].default}
    for one, other in (*RIVALS, *(pair[::-1] for pair in RIVALS)):
        if one in chosen:
            values.setdefault(other, SETTINGS[other].default)
    task = replace(config.task, env_id=values.get("env_id", config.env_id))
    task = task.with_arguments(values.get("env_args"), values.get("eval_args"))
    return replace(config, **values | {"env_args": task.env_args, "eval_args": task.eval_args})


def _notice(text: str) -> None:
    warnings.warn(text, stacklevel=1)
