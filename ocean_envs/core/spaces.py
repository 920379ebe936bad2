"""The spaces that a game may have, and how each lies in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core.config import describe
from ocean_envs.core.limits import check_memory

Space = spaces.Space[Any]
_LEAVES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
_NAMES = "spaces.Box, Discrete, MultiDiscrete"
MOST_CHOICES = 2**24


def check_observation_space(space: Any, name: str) -> None:
    if isinstance(space, spaces.Dict) and len(space):
        for key, part in space.items():
            if not (isinstance(key, str) and key):
                raise TypeError(f"the keys of {name} must be names, not {describe(key)}")
            check_observation_space(part, f"{name}[{key!r}]")
    elif not isinstance(space, _LEAVES):
        raise TypeError(
            f"{name} must be a {_NAMES}, MultiBinary or a Dict of them, not {describe(space)}"
        )


def check_action_space(space: Any, name: str) -> None:
    if not isinstance(space, _LEAVES):
        raise TypeError(f"{name} must be a {_NAMES} or MultiBinary, not {describe(space)}")
    if not isinstance(space, spaces.Discrete) and not (len(space.shape) == 1 and space.shape[0]):
        raise TypeError(f"{name} must have one dimension, not the shape {space.shape}")
    if isinstance(space, spaces.Box) and space.dtype != np.float32:
        raise TypeError(f"{name} must be a Box of float32, not of {space.dtype}")
    if np.any(getattr(space, "start", 0)):
        raise TypeError(f"{name} must start at 0, not be {space}")
    if sum(choices_of(space)) > MOST_CHOICES:
        raise ValueError(f"{name} has over {MOST_CHOICES:,} choices")


def choices_of(space: Any) -> list[int]:
    """How many choices each part of an action has. A ``Discrete`` is one part, a ``Box`` none."""
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    return [2] * int(np.prod(space.shape)) if isinstance(space, spaces.MultiBinary) else []


def random_actions(space: Any, rows: int, rng: np.random.Generator, mask: Any = None) -> Any:
    """Uniform over the actions, or over those that a batch's ``mask`` allows."""
    if isinstance(space, spaces.Box):
        return rng.uniform(space.low, space.high, (rows, *space.shape)).astype(space.dtype)
    choices = choices_of(space)
    draws = rng.random((rows, sum(choices))) + (0 if mask is None else mask)
    parts = [part.argmax(1) for part in np.split(draws, np.cumsum(choices)[:-1], axis=1)]
    actions = np.stack(parts, 1).reshape(rows, *space.shape) + getattr(space, "start", 0)
    return actions.astype(space.dtype)


def as_actions(actions: Any, space: spaces.Space[Any], rows: tuple[int, ...]) -> NDArray[Any]:
    """``actions`` as an array of the right shape and kind. Its values are not yet checked."""
    if type(actions) is not np.ndarray:
        try:
            actions = np.asarray(actions.detach() if hasattr(actions, "detach") else actions)
        except (TypeError, ValueError, RuntimeError) as error:
            raise TypeError(f"actions must be an array of numbers on the CPU: {error}") from None
    # Stable-Baselines3 gives bits as floats.
    kinds = (
        "iu" + "f" * isinstance(space, spaces.Box) + "fb" * isinstance(space, spaces.MultiBinary)
    )
    if actions.dtype.kind not in kinds:
        raise TypeError(
            f"actions must be {'numbers' if 'f' in kinds else 'integers'} in {space}, "
            f"not {actions.dtype} such as {describe(actions.ravel()[:1].tolist())[1:-1]}"
        )
    shape = rows + (space.shape or ())
    if actions.shape != shape:
        raise ValueError(f"actions must have the shape {shape}, not {actions.shape}")
    return actions


def check_values(actions: NDArray[Any], space: spaces.Space[Any]) -> None:
    """Raises for the first value that is not allowed."""
    if isinstance(space, spaces.Discrete):
        wrong, allowed = (actions < 0) | (actions >= space.n), f"from 0 to {space.n - 1}"
    elif isinstance(space, spaces.MultiDiscrete):
        wrong, allowed = (actions < 0) | (actions >= space.nvec), f"within {space}"
    elif isinstance(space, spaces.MultiBinary):
        wrong, allowed = (actions != 0) & (actions != 1), "0 or 1"
    else:
        wrong, allowed = ~np.isfinite(actions), "finite"
    if wrong.any():
        place = tuple(np.argwhere(wrong)[0])
        row = f" (row {place[0]})" if actions.ndim > len(space.shape or ()) else ""
        raise ValueError(f"actions must be {allowed}, not {actions[place]}{row}")


# Structs


def struct_of(space: Any) -> np.dtype[Any]:
    """One observation as a dtype. A ``Dict`` is a struct with its keys in order."""
    if isinstance(space, spaces.Dict):
        return np.dtype([(key, struct_of(part)) for key, part in space.items()], align=True)
    return np.dtype((space.dtype, space.shape)) if space.shape else np.dtype(space.dtype)


def check_struct(struct: np.dtype[Any], space: Any, name: str) -> None:
    """Refuses a struct of the rules that does not hold what ``space`` says, in any order."""
    if not isinstance(space, spaces.Dict):
        wanted = struct_of(space)
        as_bytes = wanted.base.kind == "b" and struct.base == np.uint8
        if struct.shape != wanted.shape or not (struct.base == wanted.base or as_bytes):
            raise TypeError(
                f"{name} holds {struct.base} of shape {struct.shape}, but its space, {space}, "
                f"needs {wanted.base} of shape {wanted.shape}"
            )
    elif set(struct.names or ()) != set(space):
        raise TypeError(
            f"{name} has the fields {list(struct.names or ())}, but its space has {list(space)}"
        )
    else:
        for key, part in space.items():
            check_struct(struct[key], part, f"{name}.{key}")


def count_entries(struct: Any, dtype: type, name: str) -> int:
    """At a game's import: how many entries of a ``Box`` the rules fill when they write a struct."""
    fields = np.asarray(struct).dtype
    for field in fields.names or ():
        if fields[field].base != dtype:
            raise ImportError(
                f"{name}.{field} is {fields[field].base}, but it is written into an array of "
                f"{np.dtype(dtype)}: give it the type of the other fields"
            )
    return fields.itemsize // np.dtype(dtype).itemsize


# Roles


def padded(own: Sequence[Any], name: str) -> Any:
    """The smallest space that holds each of these in its first entries, with zeros after."""
    own = list({id(space): space for space in own}.values())
    first = own[0]
    for space in own:
        dimensions = len(space.shape or ()), len(first.shape or ())
        if type(space) is not type(first) or space.dtype != first.dtype or len({*dimensions}) > 1:
            raise TypeError(
                f"{name} must be of one kind, type and number of dimensions in every seat, to "
                f"share a batch, not {first} and {space}"
            )
    if isinstance(first, spaces.Dict):
        keys = dict.fromkeys(key for space in own for key in space)
        return spaces.Dict([(key, _padded_entry(own, key, name)) for key in keys])
    if np.any([np.any(getattr(space, "start", 0)) for space in own]):
        raise TypeError(f"{name} must start at 0 in every seat, to share a batch")
    if isinstance(first, spaces.Discrete):
        return spaces.Discrete(max(space.n for space in own))
    shape = tuple(np.max([space.shape for space in own], axis=0).astype(int).tolist())
    if isinstance(first, spaces.MultiBinary):
        return spaces.MultiBinary(shape[0] if len(shape) == 1 else shape)
    if isinstance(first, spaces.MultiDiscrete):
        counts = [_spread(space.nvec, shape, 1) for space in own]
        return spaces.MultiDiscrete(np.max(counts, axis=0), first.dtype)
    low = np.min([_spread(space.low, shape, 0) for space in own], axis=0)
    high = np.max([_spread(space.high, shape, 0) for space in own], axis=0)
    return spaces.Box(np.asarray(low), np.asarray(high), dtype=first.dtype)


def _padded_entry(dicts: list[Any], key: str, name: str) -> Any:
    parts = [space[key] for space in dicts if key in space.spaces]
    if len(parts) < len(dicts):
        parts.append(_of_zeros(parts[0]))
    return padded(parts, f"{name}[{key!r}]")


def _of_zeros(space: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _of_zeros(part)) for key, part in space.items()])
    if isinstance(space, spaces.Box):
        return spaces.Box(0, 0, space.shape, space.dtype.type)
    return space


def _spread(values: Any, shape: tuple[int, ...], rest: int) -> Any:
    result = np.full(shape, rest, values.dtype)
    result[tuple(map(slice, values.shape))] = values
    return result


def entries_in_use(own: Any, shared: Any) -> Any:
    """True where a value in the padded space ``shared`` is part of one in ``own``, if any."""
    if isinstance(shared, spaces.Dict):
        parts = {} if own is None else own.spaces
        return {key: entries_in_use(parts.get(key), part) for key, part in shared.items()}
    if own is None:
        return np.zeros(shared.shape, bool)
    return _spread(np.ones(own.shape, bool), shared.shape, False)


# Global states


def state_box(dtype: type, *runs: tuple[int, Sequence[tuple[float, float]]]) -> spaces.Box:
    """A flat space of runs. Each is a count, and the ``(lowest, highest)`` of what it repeats."""
    entries = sum(count * len(limits) for count, limits in runs)
    check_memory(entries * (4 * np.dtype(dtype).itemsize + 2), "the space of a global state")
    parts: list[Any] = [np.tile(np.array(limits, dtype).T, count) for count, limits in runs]
    low, high = np.hstack(parts)
    return spaces.Box(low, high, dtype=dtype)


def leaves(space: Any, value: Any = None) -> Iterator[tuple[Any, Any]]:
    """Each simple space within ``space``, with its part of ``value``."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        yield space, value
        return
    for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
        yield from leaves(part, None if value is None else value[key])
