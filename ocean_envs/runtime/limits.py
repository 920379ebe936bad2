"""The sizes past which a batch is refused."""

from ocean_envs.core.step.memory_limit import DEFAULT_MEMORY_GIB, MEMORY_VARIABLE, check_memory

__all__ = ["DEFAULT_MEMORY_GIB", "MAX_SEATS", "MAX_THREADS", "MEMORY_VARIABLE", "check_memory"]

MAX_SEATS = 2**24  # learners and bots, over all the worlds of a batch
MAX_THREADS = 256
