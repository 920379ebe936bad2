"""Checks a caller's actions and reset masks, and hands actions to a batch."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core.game import Game
from ocean_envs.core.spaces import as_actions, check_values
from ocean_envs.runtime.engine import Engine


def as_row_mask(name: str, rows: Any, count: int) -> NDArray[np.bool_]:
    """Which of ``count`` rows the argument ``name`` chooses. ``None`` is all of them."""
    if rows is None:
        return np.ones(count, bool)
    mask = np.array(rows)
    if mask.dtype != bool:
        raise TypeError(f"{name} must hold booleans, not {mask.dtype}")
    if mask.shape != (count,):
        raise ValueError(f"{name} must have the shape ({count},), not {mask.shape}")
    return mask


def give_actions(engine: Engine, actions: NDArray[Any], space: spaces.Space[Any]) -> None:
    """Stores one action a row for the next step. Finite controls are clipped to the space."""
    if not isinstance(space, spaces.Box):
        if actions.dtype.kind == "f":
            check_values(actions, space)
        fine = engine.take_actions(_plain(actions, np.int64))
    elif actions.dtype == np.float32:
        fine = engine.take_actions(_plain(actions, np.float32))
    else:
        # Clipped first, or a large finite value would become infinite as a float32.
        check_values(actions, space)
        fine = engine.take_actions(_plain(np.clip(actions, space.low, space.high), np.float32))
    if not fine:
        check_values(actions, space)
        raise ValueError("the actions changed while they were being read")


def clean_action(space: Any, action: Any) -> NDArray[Any]:
    """One agent's action, checked against its own space."""
    array = as_actions(action, space, ())
    check_values(array, space)
    if isinstance(space, spaces.Box):
        return np.clip(array, space.low, space.high).astype(np.float32)
    return array.astype(np.int64)


def padded_actions(game: Game[Any], by_seat: dict[int, Any]) -> NDArray[Any]:
    """The rows of one world, from actions in each seat's own space."""
    every = np.zeros((game.num_agents, *game.action_space.shape), game.action_space.dtype)
    for seat, given in by_seat.items():
        action = clean_action(game.spaces_of(seat)[1], given)
        every.reshape(len(every), -1)[seat, : action.size] = action
    return every


def own_action(game: Game[Any], rows: NDArray[Any], seat: int) -> Any:
    """The reverse, for one seat."""
    if game.seat_spaces is None or rows.ndim == 1:
        return rows[seat]
    own = game.spaces_of(seat)[1]
    action = rows[seat, : own.shape[0]]
    return action.clip(own.low, own.high) if isinstance(own, spaces.Box) else action


def _plain(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    array = np.ascontiguousarray(array, dtype).view(dtype)  # the view drops an explicit byte order
    return array if array.flags.aligned else array.copy()
