"""An observation as a struct of floats, whose fields and limits give its space.

The limits are written once: :func:`box_of` makes the space from them, and ``keep_within`` in
observations.pxd can clip to them.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core.batch import dtype_of
from ocean_envs.core.step.fields import by_field, flatten

Limits = NDArray[np.float32]


def limits_of(struct: Any, /, **limits: float | tuple[float, float]) -> Limits:
    """Two rows: the lowest and the highest of each float in a struct, ``<Seen[:1]> LAYOUT``.

    Each field has a keyword: ``(lowest, highest)``, or one number for as much either way. It
    covers all of a field that is an array or a struct.
    """
    rows = np.zeros(2, _named(dtype_of(struct), list(limits)))
    declared = by_field("observation", rows.dtype, limits)
    for name, field in flatten({"observation": rows}).items():
        if field.dtype not in (np.float32, np.complex64):
            raise TypeError(f"{name} must be a C float, not {field.dtype}")
        if name not in declared:
            raise ValueError(f"{name} has no limits: give them to limits_of")
        limit = declared[name]
        low, high = limit if isinstance(limit, tuple) else (-limit, limit)
        if not low <= high:
            raise ValueError(f"the limits of {name} run backwards: from {low} to {high}")
        for part in (field.real, field.imag) if field.dtype == np.complex64 else (field,):
            part[0], part[1] = low, high
    return rows.view(np.float32).reshape(2, -1)


def box_of(*parts: Limits) -> spaces.Box:
    """The space of structs that lie one after another."""
    low, high = np.hstack(parts)
    return spaces.Box(low, high)


def _named(dtype: np.dtype[Any], names: list[str]) -> np.dtype[Any]:
    """Cython shows a struct of two floats as a complex number, so its limits go by their order."""
    if dtype.kind != "c":
        return dtype
    if len(names) != 2:
        raise ValueError(f"a struct of two floats needs two limits, in its order, not {names}")
    return np.dtype([(name, f"f{dtype.itemsize // 2}") for name in names])
