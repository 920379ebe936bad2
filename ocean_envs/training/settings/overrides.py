"""Changes some of a run's settings, and what has to change with them."""

from dataclasses import replace
from typing import Any

from ocean_envs.evaluation.arguments import Values, game_for
from ocean_envs.evaluation.envs import known_game, seats, whole_worlds

from .classes import BASES
from .config import RIVALS, SETTINGS, Config, checked
from .keywords import class_arguments, refuse_missing
from .needs import unused

_CLASSES = {*BASES, *(f"{name}_args" for name in BASES)}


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


def seated_override(config: Config, values: Values) -> Config:
    """:func:`override` as a run's last word: with the seats that it needs, and all of it used."""
    result = with_seats(config, {"encoder_args": {}} | values)
    refuse_missing(vars(result))
    for name, need in unused(result, changed(config, result, values)).items():
        raise ValueError(f"{name} needs {need}, and has no effect here")
    groups = {"num_envs": result.env_args, "eval_envs": result.env_args | result.eval_args}
    for name, arguments in groups.items():
        if (rows := getattr(result, name) or 0) % (world := seats(arguments)):
            raise ValueError(
                f"{name} must be a multiple of num_agents ({world}), such as "
                f"{whole_worlds(rows, arguments)}, not {rows}"
            )
    return result


def with_seats(config: Config, values: Values) -> Config:
    """Players by seat, a league or sparring get every seat, unless ``values`` has ``num_agents``.

    One policy is still evaluated in the seats that it had, if it sees the same there.
    """
    result, had = override(config, **values), config.env_args.get("num_agents")
    opposed, was_opposed = (each.league or each.sparring for each in (result, config))
    wanted = result.by_seat or opposed or (result.multi_agent and had == "all")
    already = type(had) is int and (config.by_seat or (was_opposed and not result.by_seat))
    if "num_agents" in (values.get("env_args") or ()) or already or not wanted:
        return result
    if not (entry := known_game(result.env_id)):
        return result
    config = replace(config, env_id=result.env_id)
    natural = config.task.with_arguments({"num_agents": "natural"}).env_args
    count = max(seats(natural), seats(config.env_args))
    seating, evaluation = {"num_agents": count}, config.eval_args
    if result.by_seat > config.by_seat:
        evaluation = {}
    elif not result.by_seat:
        before, after = (game_for(entry, config.env_args | each) for each in (evaluation, seating))
        if before.observation_space.shape == after.observation_space.shape:
            evaluation = {"num_agents": had or 1} | evaluation
    return override(override(config, env_args=seating, eval_args=evaluation), **values)


def changed(before: Config, after: Config, values: Values) -> list[str]:
    """The given settings, less those that only repeat an inherited value or the default."""
    return [
        name
        for name in values
        if name in SETTINGS and not name.endswith("_args")
        if getattr(after, name) not in (getattr(before, name), SETTINGS[name].default)
    ]
