"""The Python half of ``simple.pxi``: fits a ``State`` struct to its game, or says why not."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.config import arguments
from ocean_envs.core.spaces import choices_of

if TYPE_CHECKING:
    from ocean_envs.core.batch import Batch
    from ocean_envs.core.game import Game

_UNTOUCHED = 0xA5
_SPARE_BYTES = 2**16


def check_forms(game: Game[Any], takes: str, observed: str | None, bot: str | None) -> None:
    """Refuses functions whose C types are not those of the game's spaces."""
    title, space = game.title, game.action_space
    if game.max_seats != 1:
        raise TypeError(f"simple.pxi is for one agent, but {title}.max_seats is {game.max_seats}")
    if game.has_action_mask:
        raise TypeError(f"simple.pxi has no action mask, but {title}.has_action_mask is set")
    actions = f"the action space of {title} is {space}"
    kind = "int" if not space.shape else "int32_t*" if choices_of(space) else "float*"
    if takes != kind:
        raise TypeError(f"{actions}, so step must take `{kind} action`")
    if bot not in (None, kind):
        duty = "return an int" if kind == "int" else f"fill a `{kind} action`"
        raise TypeError(f"{actions}, so the bot must {duty}")
    if observed and game.observation_space.dtype != np.dtype(observed):
        raise TypeError(
            f"observe writes {observed}, but the observation space of {title} holds "
            f"{game.observation_space.dtype or 'a struct'}. `float* out` goes with float32, "
            "`uint8_t* out` with uint8, and `void* out` with anything."
        )


def allocate(
    batch: Batch, game: Game[Any], state: np.dtype[Any], module: dict[str, Any]
) -> tuple[NDArray[Any] | None, NDArray[np.intp]]:
    """The states, and for each argument its offset in params, its offset in State and its size."""
    values = _argument_values(game, state)
    params = np.dtype([(name, state[name]) for name in values], align=True)
    if values:
        batch.per_seat("params", params)
    bounds = module["bounds"](game.config) if "bounds" in module else {}
    defaults = module["defaults"](game.config) if "defaults" in module else {}
    states = batch.per_world("state", state, bounds=bounds, default=values | defaults)
    copies = [(_offset(params, key), _offset(state, key), state[key].itemsize) for key in values]
    return states, np.array(copies, np.intp).reshape(-1, 3)


def check_observation(
    game: Game[Any],
    state: np.dtype[Any],
    observations: NDArray[Any],
    observe_a_start: Callable[[Any, Any], None],
) -> None:
    """Refuses an ``observe`` that has outgrown its space, before it can overwrite other memory."""
    one, start = observations[:1], np.zeros(1, state)
    for name, value in _argument_values(game, state).items():
        start[name] = value
    out = np.full(2 * one.nbytes + _SPARE_BYTES, _UNTOUCHED, np.uint8)
    observe_a_start(start, out)
    last = np.flatnonzero(out != _UNTOUCHED).max(initial=0) // one.itemsize
    if last >= one.size:
        raise ValueError(
            f"observe writes out[{last}], but the observation space of {game.title} has only "
            f"{one.size} entries"
        )


def _argument_values(game: Game[Any], state: np.dtype[Any]) -> dict[str, float]:
    """The lowest value of each argument. Free text, and those that may be None, have no field."""
    values = {}
    for each in arguments(game.config_class):
        if each.optional or (each.kind is str and not each.choices):
            continue
        kinds = {"double": "f8", "float": "f4"} if each.kind is float else {"int": "i4"}
        if each.name not in (state.names or ()) or state[each.name] not in kinds.values():
            field = f"{next(iter(kinds))} {each.name}"
            raise TypeError(f"the argument {each.name} needs the field `{field}` in State")
        values[each.name] = each.limits(getattr(game.config, each.name))[0]
    return values


def _offset(struct: np.dtype[Any], name: str) -> int:
    assert struct.fields is not None
    return struct.fields[name][1]
