"""Fits a snapshot to the rules as they are today, and refuses one that they could not step."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.config import arguments, describe
from ocean_envs.core.game import Game, expect, expect_within
from ocean_envs.core.step.fields import flatten
from ocean_envs.runtime import growth, snapshot
from ocean_envs.runtime.engine import Engine
from ocean_envs.runtime.params import Params

_MAX_COUNT = 2**62  # so far below overflow that no run can reach it
CORE_ARRAYS = ("agents", "rng")
Fields = dict[str, NDArray[Any]]


def game_of(
    header: dict[str, Any], identity: dict[str, Any], game: Game[Any], params: Params
) -> Game[Any]:
    """``game`` with the snapshot's arguments. One that the snapshot lacks has its default."""
    saved = {each.name: each.default for each in arguments(game.config_class)} | header["config"]
    fixed = {k: v for k, v in dataclasses.asdict(game.config).items() if k not in params}
    for source, ours in ((header, identity), (saved, fixed)):
        for name, value in ours.items():
            if source.get(name) != value:
                raise ValueError(
                    f"the snapshot was taken with {name}={describe(source.get(name))}, "
                    f"but this environment has {name}={describe(value)}"
                )
    try:
        return params.changed(game, saved)
    except TypeError as error:
        raise ValueError(f"the snapshot is damaged: {error}") from None


def arrays_of(
    header: dict[str, Any], body: memoryview, game: Game[Any], params: Params, engine: Engine
) -> Fields:
    """The snapshot's state, checked, in arrays like the engine's, or longer if they grow."""
    arrays, version = snapshot.decode(header, body), header.get("state_version", 1)
    expect(type(version) is int and version >= 1, "a state_version")
    if version > game.state_version:
        raise ValueError(
            f"the snapshot has state_version {describe(version)}, and these rules of "
            f"{game.title} read up to {game.state_version}"
        )
    if version != game.state_version or header["arrays"] != snapshot.layout(engine.state):
        expect(all(name in arrays for name in CORE_ARRAYS), " and ".join(CORE_ARRAYS))
        lowest = {f"params.{name}": low for name, (low, *_) in params.draws(game).items()}
        fields = _migrated(game, arrays, version)
        like = growth.make_alike(game, fields, engine.state)
        arrays = _by_name(fields, like, lowest | engine.defaults)
    check(arrays, game, params, engine)
    return arrays


def check(arrays: Fields, game: Game[Any], params: Params, engine: Engine) -> None:
    """Refuses worlds that the rules could not step."""
    check_bounds(flatten(arrays), engine.bounds)
    agents = arrays["agents"]
    expect_within(agents["steps"], 0, _MAX_COUNT, "agents.steps")
    expect_within(agents["playing"].astype(int) + agents["leaving"], 0, 1, "agents.playing")
    params.check(arrays)
    game.check_state(arrays)


def _migrated(game: Game[Any], arrays: Fields, version: int) -> Fields:
    fields = {name: values.copy() for name, values in flatten(arrays).items()}
    try:
        game.migrate(fields, version)
    except (LookupError, TypeError) as error:
        raise ValueError(f"the snapshot is damaged, or migrate failed: {error!r}") from error
    return fields


def _by_name(saved: Fields, like: Fields, defaults: dict[str, Any]) -> Fields:
    arrays = {name: np.zeros(array.shape, array.dtype) for name, array in like.items()}
    fields = flatten(arrays)
    advice = "It is damaged, or the game's migrate must convert it."
    if unknown := [name for name in saved if name not in fields]:
        raise ValueError(f"the snapshot holds {describe(unknown)}, which the rules lack. {advice}")
    for name, field in fields.items():
        if name not in saved:
            field[...] = defaults.get(name, np.zeros((), field.dtype))
            continue
        if np.shape(saved[name]) != field.shape:
            raise ValueError(
                f"the snapshot's {name} has the shape {np.shape(saved[name])}, and the rules "
                f"keep {field.shape}. {advice}"
            )
        if not store(field, np.asarray(saved[name])):
            raise ValueError(f"the snapshot's {name} does not fit in {field.dtype}. {advice}")
    return arrays


def store(field: NDArray[Any], values: NDArray[Any]) -> bool:
    """False if a value would change."""
    if (values.dtype.kind in "biuf") != (field.dtype.kind in "biuf"):
        return False
    with np.errstate(all="ignore"):
        field[...] = values
        return bool(np.all((field == values) & (field.astype(values.dtype) == values)))


def check_bounds(fields: Fields, bounds: dict[str, Any]) -> None:
    for name, values in fields.items():
        if values.dtype.kind == "f":
            expect(np.isfinite(values), f"finite numbers in {name}")
        elif values.dtype.kind == "b":
            expect_within(values.view(np.uint8), 0, 1, name)
        allowed = bounds.get(name)
        if isinstance(allowed, tuple | list):
            expect_within(values, allowed[0], allowed[1], name)
        elif allowed is not None:
            expect(np.isin(values, list(allowed)), f"{name} within its limits")
