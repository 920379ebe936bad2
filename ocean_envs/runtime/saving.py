"""What a snapshot and a pickle hold of a simulation.

``time_limit`` is the one in force, which a wrapper may keep, or ``None`` if it is not known.
"""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from ocean_envs.runtime import growth, restoring, snapshot
from ocean_envs.runtime.calls import CLOSED, NEW, READY
from ocean_envs.runtime.variants import Variants
from ocean_envs.runtime.versions import plain_id

if TYPE_CHECKING:
    from ocean_envs.runtime.simulation import Simulation


def take_snapshot(simulation: Simulation, time_limit: int | None, extra: Any = None) -> bytes:
    """The whole state. ``extra`` is an adapter's own, as JSON data."""
    with simulation.reading("snapshot") as arrays:
        game = simulation.game
        header = _identity(simulation, time_limit)
        header |= {"config": dataclasses.asdict(game.config), "extra": extra}
        header |= simulation.variants.save()
        if game.state_version != 1:
            header["state_version"] = game.state_version
        return snapshot.encode(
            header, growth.trimmed(simulation.variants.array_lengths(arrays), arrays)
        )


def restore_snapshot(simulation: Simulation, data: Any, time_limit: int | None) -> None:
    with simulation.calls.alone("restore", NEW, READY):
        header, body = snapshot.split(data)
        identity = _identity(simulation, time_limit if "max_episode_steps" in header else None)
        game = restoring.game_of(header, identity, simulation.game, simulation.params)
        variants = Variants.load(header, game, simulation.params, simulation.num_worlds)
        arrays = restoring.arrays_of(header, body, game, simulation.params, simulation.engine)
        simulation.load(variants, arrays)


def _identity(simulation: Simulation, time_limit: int | None) -> dict[str, Any]:
    """What a snapshot and the batch that takes it must share, besides the game's arguments."""
    entry = simulation.entry
    return {
        # The forms and versions of a game in one file share their snapshots.
        "id": plain_id(entry.id) if entry.file else entry.id,
        "num_envs": simulation.num_rows,
        "num_agents": simulation.game.num_agents,
        "num_bots": simulation.game.num_bots,
    } | ({} if time_limit is None else {"max_episode_steps": time_limit})


def reduce(simulation: Simulation) -> tuple[Any, ...]:
    simulation.calls.expect("pickle or copy", NEW, READY, CLOSED)
    game = simulation.game
    user_arguments = dataclasses.asdict(game.config) | {
        "num_agents": game.num_agents,
        "num_bots": game.num_bots,
        "max_episode_steps": simulation.time_limit,
    }
    data = take_snapshot(simulation, None) if simulation.calls.phase == READY else None
    state = {"snapshot": data, "closed": simulation.closed}
    state |= simulation.variants.save() if data is None else {}
    state |= simulation.streams.save(in_snapshot=data is not None)
    return type(simulation), (simulation.entry, simulation.plan, user_arguments), state


def set_state(simulation: Simulation, state: dict[str, Any]) -> None:
    if state["snapshot"] is not None:
        restore_snapshot(simulation, state["snapshot"], None)
    else:
        simulation.adopt(
            Variants.load(state, simulation.game, simulation.params, simulation.num_worlds)
        )
    simulation.streams.load(state, in_snapshot=state["snapshot"] is not None)
    if state["closed"]:
        simulation.close()
