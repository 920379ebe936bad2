"""From the observations that the rules wrote to those of a space: views, roles and flat vectors."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core.imitation import Form
from ocean_envs.core.limits import check_memory
from ocean_envs.core.spaces import choices_of


def shown_space(space: Any, flatten: bool, form: Form | None, rows: int = 1) -> Any:
    if not flatten:
        return form.space if form else space
    if not isinstance(space, spaces.Box):
        check_memory(rows * spaces.flatdim(space) * 26, "a batch of flat observations")
    return spaces.flatten_space(space)


def presenter(space: Any, flatten: bool, form: Form | None) -> Callable[[Any], Any] | None:
    """What turns a batch as it was written into one in ``shown_space``, unless it is one."""
    if form and not flatten:
        return lambda written: form.convert(views(space, written))
    if not flatten:
        return (lambda written: views(space, written)) if space.shape is None else None
    dtype = spaces.flatten_space(space).dtype
    return lambda written: flattened(space, views(space, written)).astype(dtype, copy=False)


def views(space: Any, written: NDArray[Any]) -> Any:
    """The entries of ``space``. Those that only other roles have are left out."""
    if isinstance(space, spaces.Dict):
        return {key: views(part, written[key]) for key, part in space.items()}
    if written.shape[1:] != space.shape:
        written = written[(slice(None), *map(slice, space.shape))]
    return written.view(space.dtype)  # C has two names for an int64, and none for a bool


def flattened(space: Any, batch: Any) -> NDArray[Any]:
    """As ``gymnasium.spaces.flatten`` gives each row, with choices one-hot."""
    if isinstance(space, spaces.Dict):
        return np.hstack([flattened(part, batch[key]) for key, part in space.items()])
    lines = batch.reshape(len(batch), int(np.prod(space.shape)))
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return lines
    choices = choices_of(space)
    starts = np.cumsum([0, *choices[:-1]]) - np.ravel(space.start)
    one_hot = np.zeros((len(lines), sum(choices)), space.dtype)
    np.put_along_axis(one_hot, lines + starts, 1, axis=1)
    return one_hot


def flat_entries(space: Any, flags: Any) -> NDArray[np.bool_]:
    """A flag for each entry of a value, repeated for each that it has when it is flat."""
    if isinstance(space, spaces.Dict):
        return np.hstack([flat_entries(part, flags[key]) for key, part in space.items()])
    one_hot = isinstance(space, spaces.Discrete | spaces.MultiDiscrete)
    return np.repeat(flags, choices_of(space) if one_hot else 1)


def row_of(space: Any, batch: Any, row: int) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: row_of(part, batch[key], row) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(row_of(part, own, row) for part, own in zip(space, batch, strict=True))
    return batch[row] if isinstance(space, spaces.Discrete | spaces.Text) else batch[row, ...]


def own_mask(own: Any, shared: Any, mask: NDArray[np.int8]) -> Any:
    """One row of a batch's masks, in the form that ``own.sample`` takes."""
    starts = itertools.accumulate(choices_of(shared), initial=0)
    parts = [mask[at : at + count] for at, count in zip(starts, choices_of(own), strict=False)]
    if isinstance(own, spaces.MultiBinary):  # 0 or 1 fixes a bit, and 2 leaves it free
        can_be_0, can_be_1 = np.transpose(parts)
        return can_be_1 * (1 + can_be_0)
    return parts[0] if isinstance(own, spaces.Discrete) else tuple(parts)
