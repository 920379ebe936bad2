# In place of inlined.pxi, which compiles the loop for several numbers of seats. This does so once,
# for the constant `SEATS`, or for any number if that is 0. A game in one file ends with it.

from ocean_envs.core.batch cimport (
    Agent, Batch, _clear_seats, _end_episode, _move_varied, _refill_seats, _restart,
)

include "step/loop.pxi"


cdef _flat_void _step_seats(Batch batch, int first, int last, bint observe) noexcept nogil:
    cdef int learners = 1 if SEATS == 1 else batch.num_agents
    _advance_all(<Rules> batch, first, last, observe, learners, SEATS or batch.num_seats)


def _inlined_loop(Rules rules not None):
    """`Batch` looks for this in the module of its class."""
    if SEATS and rules.num_seats != SEATS:
        raise TypeError(f"this loop is for {SEATS} seats")
    return <size_t> _step_seats
