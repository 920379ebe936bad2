"""Worlds as values: naming some, copying them, and starting them from a user's state."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from ocean_envs.core.config import describe, suggest
from ocean_envs.core.game import StateError, expect
from ocean_envs.core.step.fields import flatten
from ocean_envs.runtime import restoring
from ocean_envs.runtime.calls import NEW, READY
from ocean_envs.runtime.engine import first_repeat
from ocean_envs.runtime.seeds import clean_seeds
from ocean_envs.runtime.variants import Worlds

if TYPE_CHECKING:
    from ocean_envs.runtime.simulation import Simulation


def as_worlds(value: Any, count: int, name: str) -> Worlds:
    """Numbers of worlds, from one, a sequence of them, a slice or a mask."""
    if isinstance(value, slice):
        value = range(count)[value]
    if isinstance(value, range) and all(0 <= end < count for end in (*value[:1], *value[-1:])):
        return np.arange(value.start, value.stop, value.step, dtype=np.int64)
    try:
        worlds = np.array([value[0], value[-1]] if isinstance(value, range) else value, ndmin=1)
    except ValueError:  # ragged
        worlds = np.array(None)
    if worlds.dtype == bool and np.shape(value) == (count,):
        return np.flatnonzero(worlds)
    if worlds.ndim != 1 or (worlds.size and worlds.dtype.kind not in "iu"):
        raise TypeError(
            f"{name} must be a world's number, a sequence of them, or a mask of {count} booleans, "
            f"not {describe(value)}"
        )
    if worlds.size and not (worlds.min() >= 0 and worlds.max() < count):
        wrong = worlds[(worlds < 0) | (worlds >= count)][0]
        raise ValueError(f"{name} must be worlds from 0 to {count - 1}, not {wrong}")
    return worlds.astype(np.int64, copy=False)


def reseed(simulation: Simulation, seed: Any, worlds: Any) -> None:
    with simulation.calls.alone("reseed", READY):
        count = simulation.num_worlds
        chosen = np.full(count, worlds is None)
        if worlds is not None:
            chosen[as_worlds(worlds, count, "worlds")] = True
        simulation.streams.reseed(clean_seeds(seed, count), chosen)


# Copies


def copy_worlds(target: Simulation, sources: Any, targets: Any, origin: Simulation) -> None:
    with target.calls.alone("copy_worlds", NEW, READY), origin.reading("copy_worlds"):
        if origin is not target:
            _expect_alike(target, origin)
        sources = as_worlds(sources, origin.num_worlds, "sources")
        targets = as_worlds(targets, target.num_worlds, "targets")
        if len(sources) == 1:
            sources = np.full(len(targets), sources[0])
        if len(sources) != len(targets):
            raise ValueError(
                f"give one source, or one for each target: not {len(sources)} for {len(targets)}"
            )
        if (world := first_repeat(targets, target.num_worlds)) >= 0:
            raise ValueError(f"targets has world {world} twice")
        if target.calls.phase == NEW and len(targets) < target.num_worlds:
            raise ResetNeeded("call reset before copy_worlds, or copy into every world")

        variants, theirs = target.variants, origin.variants
        alike = variants.places is None and theirs.places is None
        if not (alike and (origin is target or origin.game.config == target.game.config)):
            used, picks = np.unique(theirs.places_of(sources), return_inverse=True)
            configs = [dataclasses.asdict(theirs.games[place].config) for place in used]
            games = [target.params.changed(target.game, config) for config in configs]
            variants = variants.given(targets, games, picks, target.num_worlds)
        if origin is not target:
            target.make_room(origin.arrays)
        if variants is not target.variants:
            target.adopt(variants)
        if len(targets):
            target.engine.copy_worlds(origin.engine, sources, targets)
            target.streams.forget_seed()
            target.let_bots_move(targets)
        target.resume()


def _expect_alike(target: Simulation, origin: Simulation) -> None:
    def identity(each: Simulation) -> dict[str, Any]:
        game = each.game
        # Where all seats share one episode, a world is the same whoever sits in them.
        seats = ("num_seats",) if game.rows_end_together else ("num_agents", "num_bots")
        fixed = {k: v for k, v in vars(game.config).items() if k not in each.params}
        return {"id": each.entry.id} | {name: getattr(game, name) for name in seats} | fixed

    theirs = identity(origin)
    for name, ours in identity(target).items():
        if theirs[name] != ours:
            raise ValueError(
                f"the origin has {name}={describe(theirs[name])}, "
                f"but this environment has {name}={describe(ours)}"
            )


# Starts


def start_from(simulation: Simulation, state: Any, seed: Any, rows: NDArray[np.bool_]) -> bool:
    """Resets whole worlds and puts ``state`` in them, or leaves all as it was."""
    engine, streams = simulation.engine, simulation.streams
    if (rows.any(axis=1) != rows.all(axis=1)).any():
        raise ValueError(
            "a state is of a whole world, so reset_mask must have all its rows or none"
        )
    worlds = np.flatnonzero(rows[:, 0])
    own = {name: x for name, x in engine.state.items() if name not in restoring.CORE_ARRAYS}
    given = _given_fields(state, flatten(own), worlds)
    before = {name: array.copy() for name, array in engine.state.items()}
    phase, seeds = simulation.calls.phase, streams.memory()
    try:
        seeded = simulation.begin(seed, rows, holding_bots=True)
        if len(worlds):
            _put(simulation, given, worlds)
        return seeded
    except BaseException as error:
        for name, array in before.items():
            engine.state[name][...] = array
        streams.recall(seeds)
        simulation.calls.phase = NEW
        if phase == READY:
            engine.refresh()
            simulation.resume()
        if isinstance(error, StateError):
            raise ValueError(f"this state is not allowed: expected {error.wanted}") from None
        raise


def assign(simulation: Simulation, world: int, state: Any) -> None:
    """Puts ``state`` into a running world, or leaves it as it was."""
    with simulation.calls.alone("assigning to the state", READY):
        worlds = np.array([world])
        given = _given_fields(state, flatten(simulation.engine.state), worlds)
        try:
            _put(simulation, given, worlds)
        except StateError as error:
            raise ValueError(f"this state is not allowed: expected {error.wanted}") from None
        simulation.resume()


def _put(simulation: Simulation, given: restoring.Fields, worlds: Worlds) -> None:
    engine, game = simulation.engine, simulation.game
    arrays = {name: array[worlds] for name, array in engine.state.items()}
    fields = flatten(arrays)
    for name, values in given.items():
        expect(restoring.store(fields[name], values), f"{name} to fit in {fields[name].dtype}")
    restoring.check_bounds({name: fields[name] for name in given}, engine.bounds)
    game.complete_start(fields, given.keys())
    restoring.check(arrays, game, simulation.params, engine)
    for name, array in arrays.items():
        engine.state[name][worlds] = array
    engine.refresh()
    if game.has_action_mask:
        simulation.resume()
        masks = engine.outputs["action_mask"].reshape(simulation.num_worlds, -1)[worlds]
        expect(masks.any(axis=1) | (game.takes_turns and game.num_bots > 0), "a legal move")
    engine.open_play(worlds)


def _given_fields(state: Any, fields: restoring.Fields, worlds: Worlds) -> restoring.Fields:
    """Each field for the chosen worlds. The user gives one for all, or one for every world."""
    if not isinstance(state, Mapping):
        raise TypeError(f"the option state must be a dict of arrays by name, not {describe(state)}")
    given = {}
    for name, value in state.items():
        if name not in fields:
            raise ValueError(f"the state has no {describe(name)}. {suggest(str(name), fields)}")
        count, *sides = fields[name].shape
        shape, flat = tuple(sides), (math.prod(sides),)
        try:
            values = np.array(value)
        except ValueError:  # ragged
            values = np.array(None)
        if values.dtype.kind not in "biuf":
            raise TypeError(f"{name} must be an array of numbers, not {describe(value)}")
        if values.shape in (shape, flat) or (values.shape == () and flat == (1,)):
            given[name] = values.reshape(shape)
        elif values.shape in ((count, *shape), (count, *flat)) or (
            values.shape == (count,) and flat == (1,)
        ):
            given[name] = values.reshape(count, *shape)[worlds]
        else:
            raise ValueError(
                f"{name} must have the shape {shape}, or {(count, *shape)} for each world its own, "
                f"not {values.shape}"
            )
    return given
