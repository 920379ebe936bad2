# What the core does around a game's hooks in every step, for a class called `Rules`.
# batch.pyx compiles it for any game, and inlined.pxi or rules.pxi for one. Its names begin with an
# underscore so that they clash with none of that game's.

cdef extern from *:
    """
    #if defined(OCEAN_FLAGS_FOR_LANES) && __GNUC__ >= 12  /* which adds these to the others */
    #define ocean_flat_void __attribute__((flatten, optimize("ssa-phiopt", "tree-pre"))) void
    #elif defined(__GNUC__)
    #define ocean_flat_void __attribute__((flatten)) void
    #else
    #define ocean_flat_void void
    #endif
    #if defined(__GNUC__)
    #define ocean_assume(fact) ({ if (!(fact)) __builtin_unreachable(); })
    #else
    #define ocean_assume(fact) ((void) 0)
    #endif
    """
    # As a function's result, it makes the compiler inline all that the function calls.
    ctypedef void _flat_void "ocean_flat_void"
    # Lets the compiler use a fact that it cannot prove.
    void _assume "ocean_assume"(bint fact) noexcept nogil

cdef enum:
    _LOOK_AHEAD = 4  # how many seats early a game may prefetch


cdef inline void _advance_all(
    Rules rules, Py_ssize_t first, Py_ssize_t last, bint observe, int learners, int seats
) noexcept nogil:
    cdef Agent* agents = &rules.agents[0, 0] + first * seats
    cdef Py_ssize_t world
    for world in range(first, last):
        _advance(rules, agents, world, learners, seats, False)
        if observe:
            _observe_seats(rules, world, 0, learners, learners, last)
        agents += seats


cdef inline void _advance(
    Rules rules, Agent* agents, Py_ssize_t world, int learners, int seats, bint varied
) noexcept nogil:
    """One step of one world, with its endings and autoresets.

    `varied` is a constant, which is true only in the loop of seats.pxi.
    """
    cdef int seat, waiting = 0, queued = 0, ended = 0

    for seat in range(learners):
        if not agents[seat].playing:
            rules._rewards[world * learners + seat] = 0
            rules._queue[world, waiting] = seat
            waiting += 1
    if waiting and waiting >= rules._restart_at and rules._respawns:
        _restart(rules, world)
        return
    if waiting:
        queued = waiting if rules._respawns else 0
        _clear_seats(rules, world, waiting)

    if varied:
        _move_varied(rules, world)
    else:
        _move(rules, agents, world, learners, seats)

    for seat in range(learners):
        if agents[seat].playing:
            rules._rewards[world * learners + seat] = _count_step(&agents[seat])
            if agents[seat].terminated or agents[seat].steps >= rules._time_limit:
                _end_episode(rules, &agents[seat], world, seat)
                ended += 1
    for seat in range(learners, seats):
        if agents[seat].playing:
            _count_step(&agents[seat])
        if agents[seat].terminated or not agents[seat].playing:
            rules._queue[world, queued] = seat
            queued += 1
    if queued or ended:
        _refill_seats(rules, world, queued, ended)


cdef inline void _move(
    Rules rules, Agent* agents, Py_ssize_t world, int learners, int seats
) noexcept nogil:
    cdef int seat
    if seats > learners + 1 and rules._share_out != NULL:
        rules._share_out(rules._pool, _ask_if_bot)
    else:
        for seat in range(learners, seats):
            if agents[seat].playing:
                _ask_bot(rules, world, seat)
    # Where `seats` is a constant, so are these, and the game's own loops over seats vanish too.
    _assume(rules.num_seats == seats)
    _assume(rules.agents.strides[0] == seats * <Py_ssize_t> sizeof(Agent))
    _assume(rules.actions.strides[0] == seats * <Py_ssize_t> sizeof(rules.actions[0, 0]))
    rules.step_world(world)


cdef inline void _observe_seats(
    Rules rules, Py_ssize_t world, int first, int last, int learners, Py_ssize_t last_world
) noexcept nogil:
    """The game may prefetch for a later seat or world, but never for one of another thread's."""
    cdef int seat
    cdef Py_ssize_t row
    for seat in range(first, last):
        if rules._worlds_ahead:
            if learners > _LOOK_AHEAD:
                if seat + _LOOK_AHEAD < last:
                    rules.prefetch_seat(world, seat + _LOOK_AHEAD)
            elif world + rules._worlds_ahead < last_world:
                rules.prefetch_seat(world + rules._worlds_ahead, seat)
        row = world * learners + seat
        rules.observe(world, seat, rules._observations_out + row * rules._observation_size)
        if rules._has_mask:
            rules.legal_actions(world, seat, &rules._masks[row, 0])


cdef void _ask_if_bot(Batch batch, int world, int seat) noexcept nogil:
    if seat >= batch.num_agents and batch.agents[world, seat].playing:
        _ask_bot(<Rules> batch, world, seat)


cdef inline void _ask_bot(Rules rules, int world, int seat) noexcept nogil:
    cdef int i
    cdef float* controls
    if rules._num_controls:
        controls = &rules.controls[world, seat, 0]
        rules.bot_controls(world, seat, controls)
        for i in range(rules._num_controls):
            controls[i] = _clipped(rules, controls[i], i)
    else:
        rules.actions[world, seat] = rules.bot_action(world, seat)


cdef inline float _clipped(Rules rules, float control, int i) noexcept nogil:
    return min(max(control, rules._control_low[i]), rules._control_high[i])


cdef inline double _count_step(Agent* agent) noexcept nogil:
    cdef double reward = agent.reward
    agent.reward = 0
    agent.episode_return += reward
    agent.steps += 1
    return reward
