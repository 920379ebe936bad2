"""The sizes past which a batch is refused, before it is allocated."""

from __future__ import annotations

import math
import os

MAX_SEATS = 2**24  # learners and bots, over all the worlds of a batch
MAX_THREADS = 256
DEFAULT_MEMORY_GIB = 4.0
MEMORY_VARIABLE = "OCEAN_MEMORY_LIMIT_GIB"


def memory_limit() -> float:
    """In bytes."""
    text = os.environ.get(MEMORY_VARIABLE) or DEFAULT_MEMORY_GIB
    try:
        limit = float(text)
    except ValueError:
        limit = math.nan
    if not limit > 0:
        raise ValueError(f"{MEMORY_VARIABLE} must be a positive number, not {text!r}")
    return limit * 2**30


def check_memory(num_bytes: int, what: str) -> None:
    """Refuses ``what`` if it needs more than the limit."""
    limit = memory_limit() / 2**30
    if num_bytes / 2**30 > limit:
        raise ValueError(
            f"{what} needs {num_bytes / 2**30:,.2f} GiB of memory, over the limit of {limit:g} GiB."
            f" Use fewer rows or smaller worlds, or set {MEMORY_VARIABLE}."
        )
