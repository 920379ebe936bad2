# The beginnings and ends of episodes, which loop.pxi calls on. It is part of batch.pyx.

from libc.string cimport memchr, memcmp, memcpy, memset

from ocean_envs.core.rng cimport below, uniform


cdef void _clear_seats(Batch batch, int world, int waiting) noexcept nogil:
    """Before a step, the `waiting` rows in the queue leave."""
    cdef int seat, i
    for i in range(waiting):
        seat = batch._queue[world, i]
        if batch.agents[world, seat].leaving:
            take_out(batch, world, seat)


cdef void _end_episode(Batch batch, Agent* agent, int world, int seat) noexcept nogil:
    cdef Py_ssize_t row = world * batch.num_agents + seat, index = world * batch.num_seats + seat
    cdef Report* report
    cdef int i
    agent.playing, agent.leaving = False, True
    batch._ended[row] = True
    batch._terminated[row] = agent.terminated != 0
    batch._truncated[row] = agent.steps >= batch._time_limit
    batch._returns[row] = agent.episode_return
    batch._lengths[row] = agent.steps
    batch._scores[row] = agent.score
    for i in range(batch._num_reports):
        report = &batch._report_list[i]
        memcpy(report.target + row * report.size, report.source + index * report.size, report.size)


cdef void _refill_seats(Batch batch, int world, int queued, int ended) noexcept nogil:
    """After a step, spawns the `queued` seats (waiting rows and dead bots) and SAME_STEP rows."""
    cdef int seat
    cdef Py_ssize_t row
    if queued and ended < batch._restart_at:
        _respawn(batch, world, queued)
    if not ended or batch._autoreset != SAME_STEP:
        return

    if batch._keeps_final_states:
        batch.observe_state(world, &batch._final_states[world, 0])
    queued = 0
    for seat in range(batch.num_agents):
        if not batch.agents[world, seat].playing:
            row = world * batch.num_agents + seat
            observe_last(batch, world, seat, row)
            batch._queue[world, queued] = seat
            queued += 1
    if ended >= batch._restart_at:
        _restart(batch, world)
    else:
        _respawn(batch, world, queued)


cdef inline void observe_last(Batch batch, int world, int seat, Py_ssize_t row) noexcept nogil:
    observe_role(batch, world, seat, &batch._final_observations[row, 0])
    if batch._has_mask:
        mask_role(batch, world, seat, &batch._final_masks[row, 0])


cdef inline void take_out(Batch batch, int world, int seat) noexcept nogil:
    batch.agents[world, seat].playing = batch.agents[world, seat].leaving = False
    batch.remove(world, seat)


cdef void _restart(Batch batch, int world) noexcept nogil:
    cdef int seat
    if batch._goes_on:
        for seat in range(batch.num_agents):
            batch._queue[world, seat] = seat
        _respawn(batch, world, batch.num_agents)
        return
    for seat in range(batch.num_seats):
        memset(&batch.agents[world, seat], 0, sizeof(Agent))
        if batch._same_params is None:
            draw_params(batch, world, seat, seat == 0)
        else:
            params = &batch._param_bytes[world, seat, 0]
            memcpy(params, &batch._same_params[0], batch._same_params.shape[0])
        batch._queue[world, seat] = seat
    batch.reset_world(world)
    spawn_queue(batch, world, batch.num_seats)


cdef void _respawn(Batch batch, int world, int count) noexcept nogil:
    """Starts new episodes for the first `count` seats in the queue, in the running world."""
    cdef int i, seat
    if batch._goes_on:
        update_shared(batch, world)
    for i in range(count):
        seat = batch._queue[world, i]
        if batch.agents[world, seat].playing or batch.agents[world, seat].leaving:
            take_out(batch, world, seat)
        draw_params(batch, world, seat, False)
    spawn_queue(batch, world, count)


cdef inline void spawn_queue(Batch batch, int world, int count) noexcept nogil:
    cdef int32_t* queue = &batch._queue[world, 0]
    cdef int i, other
    # Shuffled, so that a low row is not first in line when room is short.
    for i in range(count - 1, 0, -1):
        other = below(batch.rng(world), i + 1)
        queue[i], queue[other] = queue[other], queue[i]
    for i in range(count):
        memset(&batch.agents[world, queue[i]], 0, sizeof(Agent))
        batch.agents[world, queue[i]].playing = True
        batch.spawn(world, queue[i])
    batch.refresh(world)
    if batch._has_turns and not batch._holds_bots:
        let_bots_move(batch, world)


cdef void _open_play(Batch batch, int world) noexcept nogil:
    """What a reset leaves out under `_holds_bots`."""
    if batch._has_turns:
        let_bots_move(batch, world)


cdef void draw_params(Batch batch, int world, int seat, bint new_world) noexcept nogil:
    """Fills a seat's `params`. Shared fields are drawn once for a world, into seat 0."""
    cdef int i
    cdef Py_ssize_t first = first_draw(batch, world)
    cdef double value
    cdef Draw* draw
    cdef uint8_t* field
    for i in range(batch._num_draws):
        draw = &batch._draws[first + i]
        field = &batch._param_bytes[world, seat, draw.offset]
        if draw.shared and not new_world:
            if seat:
                memcpy(
                    field, &batch._param_bytes[world, 0, draw.offset],
                    8 if draw.kind == _FLOAT64 else 4,
                )
            continue
        value = draw.low
        if draw.high > draw.low and draw.kind == _INT32:
            value += below(batch.rng(world), <int> (draw.high - draw.low) + 1)
        elif draw.high > draw.low:
            value = uniform(batch.rng(world), draw.low, draw.high)
        store(field, draw, value)


cdef void update_shared(Batch batch, int world) noexcept nogil:
    """A world that goes on may never be reset, so a spawn brings in what `configure` has set."""
    cdef Py_ssize_t i, first = first_draw(batch, world)
    cdef int seat, size
    cdef double stored
    cdef Draw* draw
    for i in range(batch._num_draws):
        draw = &batch._draws[first + i]
        if draw.shared and draw.high == draw.low:
            store(&stored, draw, draw.low)
            size = 8 if draw.kind == _FLOAT64 else 4
            if memcmp(&batch._param_bytes[world, 0, draw.offset], &stored, size):
                for seat in range(batch.num_seats):
                    memcpy(&batch._param_bytes[world, seat, draw.offset], &stored, size)


cdef inline Py_ssize_t first_draw(Batch batch, int world) noexcept nogil:
    return 0 if batch._variants is None else <Py_ssize_t> batch._variants[world] * batch._num_draws


cdef inline void store(void* field, Draw* draw, double value) noexcept nogil:
    if draw.kind == _INT32:
        (<int32_t*> field)[0] = <int32_t> value
    elif draw.kind == _FLOAT32:
        (<float*> field)[0] = <float> value
    else:
        (<double*> field)[0] = value


cdef void _clear_outputs(Batch batch, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """Zeroes what the last step wrote for the rows that it ended."""
    if first == last:
        return
    cdef uint8_t* start = &batch._ended[first]
    cdef uint8_t* found = <uint8_t*> memchr(start, 1, last - first)
    cdef Py_ssize_t row
    cdef Report* report
    cdef int i
    while found != NULL:
        row = first + (found - start)
        batch._returns[row] = batch._scores[row] = 0
        batch._lengths[row] = 0
        for i in range(batch._num_reports):
            report = &batch._report_list[i]
            memset(report.target + row * report.size, 0, report.size)
        if batch._autoreset == SAME_STEP:
            memset(&batch._final_observations[row, 0], 0, batch._observation_size)
            if batch._has_mask:
                memset(&batch._final_masks[row, 0], 0, batch._mask_size)
        found = <uint8_t*> memchr(found + 1, 1, last - row - 1)
    memset(start, 0, last - first)
    memset(&batch._terminated[first], 0, last - first)
    memset(&batch._truncated[first], 0, last - first)
