# Optional, for speed: compiles the core's loop together with one game, so that the compiler can
# inline the hooks. It goes after a final class:
#
#     ctypedef SnakeRules Rules
#     include "ocean_envs/core/inlined.pxi"
#
# A class that is itself called Rules needs only the second line.

from ocean_envs.core.batch cimport (
    Agent, Batch, _clear_seats, _end_episode, _move_varied, _refill_seats, _restart,
)

include "step/loop.pxi"


cdef _flat_void _step_worlds(Batch batch, int first, int last, bint observe) noexcept nogil:
    # The same call each time: given constants, the compiler drops the loops over seats.
    if observe and batch.num_seats == 1:
        _advance_all(<Rules> batch, first, last, True, 1, 1)
    elif observe and batch.num_seats == 2 and batch.num_agents == 1:
        _advance_all(<Rules> batch, first, last, True, 1, 2)
    elif observe and batch.num_seats == 2:
        _advance_all(<Rules> batch, first, last, True, 2, 2)
    else:
        _advance_all(<Rules> batch, first, last, observe, batch.num_agents, batch.num_seats)


def _inlined_loop(Rules rules not None):
    """`Batch` looks for this in the module of its class."""
    return <size_t> _step_worlds
