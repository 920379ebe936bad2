# Optional, for speed: lets a batch keep its state in one array for each field, and step in vector
# lanes. It goes after inlined.pxi or rules.pxi, with a function that lists the game's arrays:
#
#     cdef inline void list_columns(Rules rules, Columns* columns) noexcept nogil:
#         usual_batch(rules, columns, learners=1, bots=0, controls=0, observed=sizeof(Seen))
#         column(columns, rules.carts, <Cart*> NULL)
#         column(columns, rules.params, <Params*> NULL, 1)
#
# The game's own hooks then run on a copy of the rules whose arrays are local variables, which
# hold one world. The compiler keeps those in registers, and turns the loop over a block's worlds
# into vector code. If it cannot, the results are the same. runtime/layout.pxi does the rest.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ocean_envs.core.batch cimport _CHECK, _LANES, _LOAD, _POINT, _STORE, Columns

include "step/column_macros.pxi"

cdef enum:
    _MOST_WORDS = 256   # in one world
    _MOST_SEEN = 64     # floats, in all its observations or actions
    _MOST_SEATS = 8

# What a block's step takes and gives, but for the state. Each array is a variable of its own.
ctypedef struct _Passed:
    int32_t (*actions)[_LANES]
    float (*controls)[_LANES]
    uint32_t (*seen)[_LANES]
    double* rewards
    int32_t* left_out


# For `list_columns`, with `column`.

cdef inline void usual_batch(
    Rules rules, Columns* columns, int learners, int bots, int controls, size_t observed
) noexcept nogil:
    """Columns are compiled for these seats, floats in an action and bytes in an observation."""
    cdef int seat, seats = learners + bots
    cdef Agent* agents = <Agent*> _entries(columns, rules.agents, <Agent*> NULL, seats)
    for seat in range(seats):
        _long(columns, &agents[seat].reward)
        _long(columns, &agents[seat].score)
        _long(columns, &agents[seat].steps)
        _long(columns, &agents[seat].episode_return)
    column(columns, rules.streams, <uint64_t*> NULL)
    _entries(columns, rules.actions, <int32_t*> NULL, seats)
    _entries(columns, rules.controls, <float*> NULL, seats, controls)
    constant(columns, &rules.num_agents, learners)
    constant(columns, &rules.num_seats, seats)
    constant(columns, &rules._num_controls, controls)
    columns.floats, columns.core_bytes = observed // sizeof(float), columns.bytes
    if columns.job == _CHECK:
        columns.fits &= <size_t> rules._observation_size == observed == 4 * columns.floats
        columns.fits &= learners * columns.floats <= _MOST_SEEN and seats <= _MOST_SEATS
        columns.fits &= not (bots and controls) and seats * controls <= _MOST_SEEN


cdef inline void constant(Columns* columns, int* attribute, int value) noexcept nogil:
    """Columns are compiled for this value of an attribute of the rules."""
    if columns.job == _CHECK:
        columns.fits &= attribute[0] == value
    elif columns.job == _POINT:
        attribute[0] = value


cdef inline void often_zero(Rules rules, Columns* columns, void* field, size_t size) noexcept nogil:
    """After a field's array: has the step compiled once more, for batches in which it is 0."""
    columns.has_two_steps = True
    if columns.job == _LOAD and rules._in_lanes and not rules._any_values:
        rules.seldom(_take_bits(field, size) != 0)


# The rest is the core's own.

cdef inline void _visit(
    Rules rules, Columns* columns, int job, Py_ssize_t world, char* block, size_t lane
) noexcept nogil:
    columns.job, columns.world, columns.block, columns.lane = job, world, block, lane
    columns.bytes = columns.count = columns.own_bytes = columns.has_two_steps = 0
    columns.zero = rules._zero
    list_columns(rules, columns)


cdef _folded_void _check_columns(Batch batch, Columns* columns) noexcept nogil:
    """Leaves the size of a block in `count`, in words."""
    columns.shadow = 0
    _visit(<Rules> batch, columns, _CHECK, 0, NULL, 0)
    columns.count *= _COLUMN
    columns.fits &= columns.own_bytes <= 8 * _MOST_WORDS


cdef _folded_void _to_columns(Batch batch, Py_ssize_t world, char* block, int lane) noexcept nogil:
    cdef Columns columns
    columns.shadow = 0
    _visit(<Rules> batch, &columns, _STORE, world, block, lane)


cdef _folded_void _to_structs(Batch batch, Py_ssize_t world, char* block, int lane) noexcept nogil:
    cdef Columns columns
    columns.shadow = 0
    _visit(<Rules> batch, &columns, _LOAD, world, block, lane)


cdef inline _folded_void _step_lane(
    Py_ssize_t lane, Rules own, _Block block, _Passed* passed, bint any_values
) noexcept nogil:
    """One step of one world, unless it is left out: then its lane stays as it was."""
    cdef uint64_t[2 * _MOST_WORDS] entries
    cdef float[_MOST_SEEN] seen
    cdef Columns columns
    columns.own, columns.shadow = <char*> entries, 8 * _MOST_WORDS
    _visit(own, &columns, _POINT, 0, NULL, 0)
    cdef Py_ssize_t seat, i, learners = own.num_agents, seats = own.num_seats
    cdef Py_ssize_t width = own._num_controls, floats = columns.floats
    cdef Agent* agents = <Agent*> _data(own.agents)
    cdef double reward
    own._in_lanes, own._left_out, own._share_out = True, 0, NULL
    own._any_values = any_values
    _visit(own, &columns, _LOAD, 0, block, lane)
    for seat in range(seats):
        agents[seat].playing, agents[seat].terminated, agents[seat].leaving = True, False, False
    for seat in range(learners):
        own.actions[0, seat] = 0 if width else passed.actions[seat][lane]
        for i in range(width):
            own.controls[0, seat, i] = passed.controls[seat * width + i][lane]
    for seat in range(learners, seats):
        own.actions[0, seat] = own.bot_action(0, seat)

    # This says the same again, so that the compiler need not look back past a loop for it.
    _visit(own, &columns, _POINT, 0, NULL, 0)
    own.step_world(0)
    for seat in range(seats):
        reward = _count_step(&agents[seat])
        own.seldom(agents[seat].terminated != 0)
        if seat < learners:
            passed.rewards[lane * learners + seat] = reward
            own.seldom(agents[seat].steps >= own._time_limit)

    _visit(own, &columns, _POINT, 0, NULL, 0)
    for seat in range(learners):
        own.observe(0, seat, &seen[seat * floats])
    passed.left_out[lane] = columns.stays = own._left_out
    _visit(own, &columns, _STORE, 0, block, lane)
    _to_lane(&columns, passed.seen, seen, learners * floats)


cdef inline _folded_void _step_block(
    Rules rules, _Block block, Py_ssize_t first, uint32_t* left_out
) noexcept nogil:
    cdef void* own = _copy_of(rules)
    cdef int32_t[_MOST_SEATS][_LANES] actions
    cdef float[_MOST_SEEN][_LANES] controls
    cdef uint32_t[_MOST_SEEN][_LANES] seen
    cdef double[_MOST_SEATS * _LANES] rewards
    cdef int32_t[_LANES] masks
    cdef _Passed passed
    passed.actions, passed.controls, passed.seen = &actions[0], &controls[0], &seen[0]
    passed.rewards, passed.left_out = rewards, masks
    cdef Columns columns
    cdef uint64_t[_MOST_WORDS] unread
    columns.own, columns.shadow = <char*> unread, 0
    _visit(<Rules> own, &columns, _POINT, 0, NULL, 0)
    cdef Py_ssize_t learners = (<Rules> own).num_agents, seats = (<Rules> own).num_seats
    cdef Py_ssize_t floats = learners * columns.floats, width = (<Rules> own)._num_controls
    if width:
        _transpose(passed.controls, &rules.controls[first, 0, 0], _LANES, seats * width)
    else:
        _transpose(passed.actions, &rules.actions[first, 0], _LANES, seats)
    if columns.has_two_steps and rules._any_values:
        _each_lane(_step_lane, own, block, &passed, <int> True)
    else:
        _each_lane(_step_lane, own, block, &passed, <int> False)

    memcpy(&rules._rewards[first * learners], passed.rewards, _LANES * learners * sizeof(double))
    _transpose(<float*> rules._observations_out + first * floats, passed.seen, floats, _LANES)
    cdef uint32_t bits = 0
    cdef int lane
    for lane in range(_LANES):
        bits |= <uint32_t> masks[lane] & 1U << lane
    left_out[0] = bits


# Two functions for each width, since clang simplifies once for each call that it chooses to inline.

cdef _flat_narrow_void _narrow(Batch batch, _Block block, int first, uint32_t* bits) noexcept nogil:
    if _HAS_NARROW:
        _step_block(<Rules> batch, block, first, bits)


cdef _flat_wide_void _wide(Batch batch, _Block block, int first, uint32_t* bits) noexcept nogil:
    if _HAS_WIDE:
        _step_block(<Rules> batch, block, first, bits)


cdef _narrow_void _step_narrow(Batch batch, _Block block, int first, uint32_t* bits) noexcept nogil:
    _narrow(batch, block, first, bits)


cdef _wide_void _step_wide(Batch batch, _Block block, int first, uint32_t* bits) noexcept nogil:
    _wide(batch, block, first, bits)


def _column_loops(Rules rules not None):
    """`Layout` looks for this in the module of a batch's class. The widest lanes come last."""
    if not _HAS_NARROW:
        return 0, 0, 0, []
    steps = [<size_t> _step_narrow] * _runs_narrow() + [<size_t> _step_wide] * _runs_wide()
    return <size_t> _check_columns, <size_t> _to_columns, <size_t> _to_structs, steps
