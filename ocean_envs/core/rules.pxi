# The end of the Cython that is made from a game in one file: inlined.pxi for a class `Rules` whose
# worlds have `SEATS` seats. Knowing that number, it compiles the loop fewer times.

from ocean_envs.core.batch cimport (
    Agent, Batch, _clear_outputs, _clear_seats, _end_episode, _move_varied, _refill_seats,
    _restart,
)

cdef enum:
    _MAY_HAVE_LANES = 0

include "step/loop.pxi"


cdef _flat_void _step_seats(Batch batch, int first, int last, bint observe) noexcept nogil:
    _clear_outputs(batch, first * batch.num_agents, last * batch.num_agents)
    if SEATS == 1 and observe:
        _advance_all(<Rules> batch, first, last, True, 1, 1)
    else:
        _advance_all(<Rules> batch, first, last, observe, batch.num_agents, SEATS)


def _inlined_loop(Rules rules not None):
    """`Batch` looks for this in the module of its class."""
    return <size_t> _step_seats
