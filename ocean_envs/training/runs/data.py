"""Keeps a user's series beside a checkpoint and never in it, so that sharing one shares no data.

Settings are stored with labels in place of data. Each series is a file ``data-DIGEST.npz``.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ocean_envs.core.series import (
    Data,
    Lacking,
    Series,
    digest_in,
    outline_of,
    series_file,
    stored_series,
)
from ocean_envs.evaluation.arguments import GROUPS, Values, game_for, read_both
from ocean_envs.evaluation.envs import ocean_game
from ocean_envs.files import replacing
from ocean_envs.training.settings.for_data import stored_data

#: A dataclass with ``env_id``, ``env_args`` and ``eval_args``: a ``Config`` or a ``Task``.
_Settings = TypeVar("_Settings", bound=Any)


def with_data_read(config: _Settings) -> _Settings:
    """The config with each path, DataFrame or set of arrays as the game's :class:`Data`."""
    return replace(config, **changes) if (changes := _read(vars(config))) else config


def write_data(config: _Settings, folder: Path) -> _Settings:
    """Writes the config's data into ``folder``, and gives the config with labels in its place."""
    return replace(config, **_mapped(_written(vars(config), folder), _label))


def with_data_from(config: _Settings, folder: Path) -> _Settings:
    """The reverse of :func:`write_data`. A label whose data is not in ``folder`` stays a label."""
    return replace(config, **_mapped(vars(config), partial(stored_data, [folder], {})))


def labelled(settings: Values) -> Values:
    """Settings in built-in types, with a label for each series."""
    return settings | _mapped(settings, _label)


def without_data(state: Values, path: Path) -> Values:
    """A checkpoint as it is stored at ``path``. Its data and its frozen runs' go beside it."""
    settings = _written(state["config"], path.resolve().parent)
    outlines = {str(label): label.outline for label in _values(settings, Lacking)}
    outlines |= {str(data): outline_of(data.series) for data in _values(settings, Data)}
    frozen = {name: without_data(each, path) for name, each in state.get("frozen", {}).items()}
    return state | {"config": labelled(settings), "outlines": outlines, "frozen": frozen}


def with_data(state: Values, path: Path) -> Values:
    """The reverse of :func:`without_data`. Up to format 3, the checkpoint itself held the data."""
    state, settings = dict(state), state["config"]
    known: Values = {}
    for label, outline in state.pop("outlines", {}).items():
        known[label] = Lacking(label)
        known[label].outline = outline
    known |= {label: Data(Series.unpack(each)) for label, each in state.pop("series", {}).items()}
    filled = _mapped(settings, partial(stored_data, [path.parent, path.resolve().parent], known))
    frozen = {name: with_data(each, path) for name, each in state.get("frozen", {}).items()}
    return state | {"config": settings | filled, "frozen": frozen}


def _mapped(settings: Values, change: Callable[[Any], Any]) -> dict[str, Values]:
    """The groups of a game's arguments, with each value changed."""
    return {g: {k: change(v) for k, v in settings.get(g, {}).items()} for g in GROUPS}


def _values(settings: Values, kind: type) -> list[Any]:
    return [v for group in GROUPS for v in settings.get(group, {}).values() if isinstance(v, kind)]


def _label(value: Any) -> Any:
    return str(value) if digest_in(value) else value


def _read(settings: Values) -> Values:
    """The groups of arguments with their data read, or nothing if they have none."""
    groups = {group: settings.get(group, {}) for group in GROUPS}
    if not any(groups.values()) or not (entry := ocean_game(settings["env_id"])):
        return {}
    if not _values(groups, Lacking):
        groups = dict(zip(GROUPS, read_both(entry, *groups.values()), strict=True))
    if not _values(groups, Data):
        return {}
    if not any(isinstance(each, Lacking) for each in groups["env_args"].values()):
        # Defaults that follow the data, such as the largest order: a policy needs them on any data.
        game = game_for(entry, groups["env_args"])
        found = {k: getattr(game, k, None) for k, v in vars(game.config).items() if v is None}
        groups["env_args"] = groups["env_args"] | {k: v for k, v in found.items() if type(v) is int}
    return groups


def _written(settings: Values, folder: Path) -> Values:
    """The settings with their data read, which is now in ``folder`` too."""
    settings = settings | _read(settings)
    for data in _values(settings, Data):
        _write(data.series, folder)
    return settings


def _write(series: Series, folder: Path) -> None:
    if stored_series(file := series_file(folder, series.digest), series.digest):
        return
    arrays: Values = {"names": list(series.columns), "values": list(series.columns.values())}
    arrays |= {"source": series.source, "step": series.step or 0}
    arrays |= {} if series.time is None else {"time": series.time}
    with replacing(file) as draft, draft.open("wb") as opened:
        np.savez(opened, **arrays)
