"""A run keeps the series that it was given, so that it opens after their files have gone."""

from dataclasses import replace
from typing import Any

from ocean_envs.core.series import Data, Series

from ocean_envs.training.settings.config import Config
from ocean_envs.evaluation.envs import ocean_game

_GROUPS = ("env_args", "eval_args")


def with_data_read(config: Config) -> Config:
    """The config with each path, DataFrame or set of arrays as the game's :class:`Data`."""
    entry = ocean_game(config.env_id)
    known = {each.name: each for each in entry.arguments() if each.is_data} if entry else {}
    changes: dict[str, Any] = {
        group: given | {name: known[name].clean(given[name]) for name in given.keys() & known}
        for group in _GROUPS
        if (given := getattr(config, group)).keys() & known
    }
    return replace(config, **changes) if changes else config


def packed(settings: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint's ``config`` with labels for data, and the ``series`` that they stand for."""
    settings = dict(settings)
    series: dict[str, Any] = {}
    for group in _GROUPS:
        held = {name: each for name, each in settings[group].items() if isinstance(each, Data)}
        settings[group] = settings[group] | {name: str(each) for name, each in held.items()}
        series |= {str(each): each.series.pack() for each in held.values()}
    return {"config": settings} | ({"series": series} if series else {})


def unpacked(state: dict[str, Any]) -> dict[str, Any]:
    """The reverse of :func:`packed`: a checkpoint's settings, with its data."""
    held = {label: Data(Series.unpack(each)) for label, each in state.get("series", {}).items()}

    def filled(given: dict[str, Any]) -> dict[str, Any]:
        return {k: held.get(v, v) if type(v) is str else v for k, v in given.items()}

    settings = state["config"]
    return settings | {group: filled(settings[group]) for group in _GROUPS if held}


def refuse_other_data(saved: Config, config: Config) -> None:
    """A run goes on with the data that it began with. Evaluation may use any."""
    for name in saved.env_args.keys() | config.env_args.keys():
        theirs, ours = saved.env_args.get(name), config.env_args.get(name)
        if (isinstance(theirs, Data) or isinstance(ours, Data)) and theirs != ours:
            raise ValueError(
                f"the run was trained with {name}={theirs}, and cannot go on with {name}={ours}. "
                f"Leave {name} out to use the run's own, or start a new run"
            )
