from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t

from ocean_envs.core.rng cimport Rng

# What the core knows of the agent in each seat. The rules read `playing` and write the first three.
ctypedef struct Agent:
    double reward           # add to it during a step
    double score            # the game's own measure of this episode, 0 at its start
    uint8_t terminated      # set it to end the episode
    uint8_t playing         # false from the end of an episode to the next spawn
    uint8_t leaving         # its episode has ended, but `remove` is yet to be called
    int64_t steps
    double episode_return

cdef enum:
    _INT32
    _FLOAT32
    _FLOAT64

# How one field of a game's `Params` struct is filled at the start of an episode.
ctypedef struct Draw:
    int32_t offset
    int32_t kind            # one of the three above
    int32_t shared
    double low
    double high

# A per-seat array whose entry goes into the info when an episode ends.
ctypedef struct Report:
    char* source
    char* target
    Py_ssize_t size

cdef enum:
    MAX_REPORTS = 16

# `<Snake[:1]> LAYOUT` stands for the struct `Snake` wherever a dtype is wanted. It is never read.
cdef void* LAYOUT

cdef extern from *:
    """
    enum { OCEAN_LANES = 32, OCEAN_CHECK = 0, OCEAN_POINT, OCEAN_LOAD, OCEAN_STORE };
    typedef struct {
        int job, fits, has_two_steps, stays;
        unsigned zero;
        char *block, *own;
        size_t world, lane, floats, bytes, core_bytes, own_bytes, count, shadow;
    } OceanColumns;
    """
    enum:
        _LANES "OCEAN_LANES"    # the worlds in a block of columns
        _CHECK "OCEAN_CHECK"    # the jobs: see whether the batch `fits`,
        _POINT "OCEAN_POINT"    # point a copy of the rules at its `own` memory,
        _LOAD "OCEAN_LOAD"      # copy a `lane` of a `block` to a `world`,
        _STORE "OCEAN_STORE"    # and back, unless the lane `stays`

    # One pass through a game's `list_columns`. See in_columns.pxi.
    ctypedef struct Columns "OceanColumns":
        int job
        bint fits, has_two_steps
        int stays           # 0 or -1
        unsigned zero
        char* block
        char* own
        size_t shadow       # how far after a field in `own` its loaded value is kept, or 0
        size_t world, lane, floats, count   # the last two are of an observation and of columns
        size_t bytes, core_bytes, own_bytes  # of a world's arrays, the core's, and their copy

cdef class Batch

# Steps the worlds from `first` up to `last`.
ctypedef void (*_Loop)(Batch batch, int first, int last, bint observe) noexcept nogil
# Works on one seat. sharing.pxd says what it may touch.
ctypedef void (*SeatHook)(Batch batch, int world, int seat) noexcept nogil
ctypedef void (*_ShareOut)(void* pool, SeatHook hook) noexcept nogil


cdef class Batch:
    cdef readonly int num_worlds, num_agents, num_seats
    cdef Agent[:, ::1] agents           # [world, seat]
    cdef int32_t[:, ::1] actions        # [world, seat], for a Discrete action space
    cdef float[:, :, ::1] controls      # [world, seat, i], for a Box action space
    cdef int32_t[:, :, ::1] action_parts    # [world, seat, i], for MultiDiscrete and MultiBinary
    cdef Rng[::1] streams

    cdef inline Rng* rng(self, int world) noexcept nogil:
        return &self.streams[world]

    cdef inline bint seldom(self, bint condition) noexcept nogil:
        """`condition`, for a branch that is kept out of vector lanes.

        There it is false. If it should not be, that world's step is thrown away and taken alone.
        """
        if self._in_lanes:
            if condition:
                self._left_out = -1
            return False
        return condition

    # What a game fills in. batch.pyx says what each must do.
    cdef void reset_world(self, int world) noexcept nogil
    cdef void spawn(self, int world, int seat) noexcept nogil
    cdef void remove(self, int world, int seat) noexcept nogil
    cdef void refresh(self, int world) noexcept nogil
    cdef void step_world(self, int world) noexcept nogil
    cdef void observe(self, int world, int seat, void* out) noexcept nogil
    cdef void prefetch_seat(self, int world, int seat) noexcept nogil
    cdef void legal_actions(self, int world, int seat, int8_t* mask) noexcept nogil
    cdef int bot_action(self, int world, int seat) noexcept nogil
    cdef void bot_controls(self, int world, int seat, float* controls) noexcept nogil
    cdef void bot_parts(self, int world, int seat, int32_t* parts) noexcept nogil
    cdef bint is_acting(self, int world, int seat) noexcept nogil
    cdef void observe_state(self, int world, void* out) noexcept nogil

    # The rest is the core's own.
    cdef _Loop _loop
    cdef int64_t _time_limit
    cdef int _worlds_ahead      # how early the game prefetches, or 0
    cdef int _autoreset, _num_actions, _num_controls, _num_draws, _num_reports
    cdef bint _respawns, _has_mask, _has_bot, _measuring
    cdef readonly bint _in_python, _inlined
    cdef readonly dict _state
    cdef dict _bounds, _defaults        # by field, as "array.field"
    cdef dict _outputs, _reports
    cdef dict _endings                  # what the info says of an ended episode, by row
    cdef object _observations
    cdef object _bytes_needed, _error
    cdef char* _observations_out
    cdef Py_ssize_t _observation_size
    cdef uint8_t[:, :, ::1] _param_bytes
    cdef Draw[::1] _draws               # `_num_draws` for each set of arguments in use
    cdef const int32_t[::1] _variants   # each world's set, or None if all have the first
    cdef const uint8_t[::1] _same_params    # every new world's `params`, or None if they differ
    cdef Report _report_list[MAX_REPORTS]
    cdef const float[::1] _control_low, _control_high
    cdef int32_t[:, ::1] _queue
    cdef double[::1] _rewards, _returns, _scores
    cdef int64_t[::1] _lengths
    cdef uint8_t[::1] _terminated, _truncated, _ended
    cdef uint8_t[:, ::1] _final_observations
    cdef int8_t[:, ::1] _masks, _final_masks
    cdef bint _has_state, _keeps_final_states
    cdef uint8_t[:, ::1] _final_states
    # For step/seats.pxi.
    cdef bint _varied, _has_turns, _has_roles, _rules_mask, _holds_bots
    cdef int _restart_at        # a world restarts when this many of its learners have ended,
    cdef bint _goes_on          # unless this has them spawn into it
    cdef int _num_parts, _mask_size
    cdef const int32_t[::1] _choices            # of each part of an action
    cdef const int32_t[:, ::1] _own_choices     # the same, by seat
    cdef const float[:, ::1] _own_low, _own_high
    cdef uint8_t[::1] _acting
    # For in_columns.pxi. The first two are set only in its copy of the rules.
    cdef bint _in_lanes
    cdef int _left_out  # 0 or -1, since gcc 12 puts no choice between truths in vector lanes
    cdef bint _any_values       # whether lanes take worlds in which what is `often_zero` is not
    cdef int _zero
    cdef Py_ssize_t _own_bytes  # of one world, in the game's own arrays
    # For sharing.pxd. The pool sets `_share_out` while its threads are free to take seats.
    cdef int _num_shares, _share_size
    cdef _ShareOut _share_out
    cdef void* _pool

    cdef void _observe_rows(self, int first, int last) noexcept nogil


# For the runtime.
cdef void _clear_outputs(Batch batch, Py_ssize_t first, Py_ssize_t last) noexcept nogil
cdef char* _address(array) except? NULL
cdef bint _take_actions(Batch batch, array) except -1
cdef void _respawn(Batch batch, int world, int count) noexcept nogil
cdef bint _acts(Batch batch, int world, int seat) noexcept nogil
cdef void _open_play(Batch batch, int world) noexcept nogil

# For step/loop.pxi.
cdef void _restart(Batch batch, int world) noexcept nogil
cdef void _clear_seats(Batch batch, int world, int waiting) noexcept nogil
cdef void _end_episode(Batch batch, Agent* agent, int world, int seat) noexcept nogil
cdef void _refill_seats(Batch batch, int world, int queued, int ended) noexcept nogil
cdef void _move_varied(Batch batch, int world) noexcept nogil
