"""Names each plain field of a game's state, as ``tiles`` or ``snakes.head``."""

from __future__ import annotations

from collections.abc import Mapping, Set
from enum import EnumMeta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.config import suggest


def flatten(arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """A view of each plain array, and of each plain field of a struct however deep."""
    flat = {}
    for name, array in arrays.items():
        if array.dtype.names is None:
            flat[name] = array
        else:
            flat |= flatten({f"{name}.{field}": array[field] for field in array.dtype.names})
    return flat


def check_bounds(bounds: dict[str, Any]) -> dict[str, Any]:
    for name, allowed in bounds.items():
        pair = isinstance(allowed, tuple | list) and len(allowed) == 2
        if not (pair or isinstance(allowed, Set | range | EnumMeta)):
            raise TypeError(
                f"the bounds of {name} must be (lowest, highest), a set or an enum, not {allowed!r}"
            )
    return bounds


def by_field(name: str, dtype: np.dtype[Any], declared: Any) -> dict[str, Any]:
    """What was ``declared`` with an array, for each of its fields. A struct's covers its parts."""
    if declared is None:
        return {}
    known = list(flatten({name: np.zeros(0, dtype)}))
    if not isinstance(declared, Mapping):
        return dict.fromkeys(known, declared)
    result: dict[str, Any] = {}
    for field, value in declared.items():
        parts = [each for each in known if f"{each}.".startswith(f"{name}.{field}.")]
        if not parts:
            hint = suggest(field, [each.removeprefix(f"{name}.") for each in known])
            raise ValueError(f"the array {name!r} has no field {field!r}. {hint}")
        result |= dict.fromkeys(parts, value)
    return result
