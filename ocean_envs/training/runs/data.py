"""Keeps a user's series beside a checkpoint and never in it, so that sharing one shares no data.

Settings are stored with labels in place of data. Each series is a file ``data-DIGEST.npz``.
"""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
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
from ocean_envs.evaluation.envs import make_envs, ocean_game, seats
from ocean_envs.evaluation.tasks import read_both
from ocean_envs.files import replacing

_GROUPS = ("env_args", "eval_args")
#: A dataclass with ``env_id``, ``env_args`` and ``eval_args``: a ``Config`` or a ``Task``.
_Settings = TypeVar("_Settings", bound=Any)
_Values = dict[str, Any]


def with_data_read(config: _Settings) -> _Settings:
    """The config with each path, DataFrame or set of arrays as the game's :class:`Data`."""
    return replace(config, **changes) if (changes := _read(vars(config))) else config


def write_data(config: _Settings, folder: Path) -> _Settings:
    """Writes the config's data into ``folder``, and gives the config with labels in its place."""
    settings = vars(config) | _read(vars(config))
    for data in _values(settings, Data):
        _write(data.series, folder)
    return replace(config, **_labelled(settings))


def with_data_from(config: _Settings, folder: Path) -> _Settings:
    """The reverse of :func:`write_data`. A label whose data is not in ``folder`` stays a label."""
    return replace(config, **_filled(vars(config), [folder], {}))


def labelled(settings: _Values) -> _Values:
    """Settings in built-in types, with a label for each series."""
    return settings | _labelled(settings)


def without_data(state: _Values, path: Path) -> _Values:
    """A checkpoint as it is stored at ``path``. Its data and its frozen runs' go beside it."""
    settings = state["config"] | _read(state["config"])
    outlines = {str(label): label.outline for label in _values(settings, Lacking)}
    for data in _values(settings, Data):
        _write(data.series, path.resolve().parent)
        outlines[str(data)] = outline_of(data.series)
    frozen = {name: without_data(each, path) for name, each in state.get("frozen", {}).items()}
    return state | {"config": labelled(settings), "outlines": outlines, "frozen": frozen}


def with_data(state: _Values, path: Path) -> _Values:
    """The reverse of :func:`without_data`. Up to format 3, the checkpoint itself held the data."""
    state, settings = dict(state), state["config"]
    known: _Values = {}
    for label, outline in state.pop("outlines", {}).items():
        known[label] = Lacking(label)
        known[label].outline = outline
    known |= {label: Data(Series.unpack(each)) for label, each in state.pop("series", {}).items()}
    filled = _filled(settings, [path.parent, path.resolve().parent], known)
    frozen = {name: with_data(each, path) for name, each in state.get("frozen", {}).items()}
    return state | {"config": settings | filled, "frozen": frozen}


def refuse_other_data(saved: Any, config: Any) -> None:
    """A run goes on with the data that it began with. Evaluation may use any."""
    for name in saved.env_args.keys() | config.env_args.keys():
        theirs, ours = saved.env_args.get(name), config.env_args.get(name)
        if digest_in(theirs) != digest_in(ours):
            raise ValueError(
                f"the run was trained with {name}={theirs}, and cannot go on with {name}={ours}. "
                f"Leave {name} out to use the run's own, or start a new run"
            )


def _groups(settings: Mapping[str, Any]) -> dict[str, _Values]:
    return {group: settings[group] for group in _GROUPS if group in settings}


def _values(settings: _Values, kind: type) -> Iterator[Any]:
    for given in _groups(settings).values():
        yield from (value for value in given.values() if isinstance(value, kind))


def _read(settings: _Values) -> dict[str, _Values]:
    """The groups of arguments with their data read, or nothing if they have none."""
    groups = _groups(settings)
    entry = ocean_game(settings["env_id"]) if any(groups.values()) else None
    if entry and not any(_values(groups, Lacking)):
        both = read_both(entry, groups["env_args"], groups.get("eval_args", {}))
        groups = dict(zip(_GROUPS, both, strict=True))
    if not any(_values(groups, Data)):
        return {}
    if not any(isinstance(each, Lacking) for each in groups["env_args"].values()):
        groups["env_args"] |= _sizes(settings["env_id"], groups["env_args"])
    return groups


def _sizes(env_id: str, arguments: _Values) -> dict[str, int]:
    """Defaults that follow the data, such as the largest order: a policy needs them on any data."""
    with closing(make_envs(env_id, seats(arguments), arguments)) as envs:
        game = envs.unwrapped.game
    found = {name: getattr(game, name, None) for name, v in vars(game.config).items() if v is None}
    return {name: value for name, value in found.items() if type(value) is int}


def _labelled(settings: _Values) -> dict[str, _Values]:
    return {
        group: {name: str(value) if digest_in(value) else value for name, value in given.items()}
        for group, given in _groups(settings).items()
    }


def _filled(settings: _Values, folders: list[Path], known: _Values) -> dict[str, _Values]:
    def filled(value: Any) -> Any:
        if type(value) is not str or not (digest := digest_in(value)):
            return value
        for file in dict.fromkeys(series_file(folder.absolute(), digest) for folder in folders):
            if series := stored_series(file, digest):
                return Data(series)
            if file.exists():
                warnings.warn(f"{file} is damaged, so the data {value} is missing", stacklevel=1)
        return known.get(value, value)

    return {
        group: {name: filled(value) for name, value in given.items()}
        for group, given in _groups(settings).items()
    }


def _write(series: Series, folder: Path) -> None:
    if stored_series(file := series_file(folder, series.digest), series.digest):
        return
    arrays: _Values = {"names": list(series.columns), "values": list(series.columns.values())}
    arrays |= {"source": series.source, "step": series.step or 0}
    arrays |= {} if series.time is None else {"time": series.time}
    with replacing(file) as draft, draft.open("wb") as opened:
        np.savez(opened, **arrays)
