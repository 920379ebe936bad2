# What the loop does in place of its plain steps where seats differ: in games with turns, with
# roles, or with actions of several parts. It is part of batch.pyx.

cdef enum:
    MOST_BOT_TURNS = 10_000  # in one step, so that bots who never hand back cannot hang it


cdef void _step_varied(Batch batch, int first, int last, bint observe) noexcept nogil:
    cdef int world, seat
    cdef Agent* agents
    for world in range(first, last):
        agents = &batch.agents[world, 0]
        _advance(batch, agents, world, batch.num_agents, batch.num_seats, True)
        if observe:
            if batch._worlds_ahead and world + batch._worlds_ahead < last:
                for seat in range(min(batch.num_agents, <int> _LOOK_AHEAD)):
                    batch.prefetch_seat(world + batch._worlds_ahead, seat)
            observe_varied(batch, world, 0, batch.num_agents)


cdef void _move_varied(Batch batch, int world) noexcept nogil:
    if batch._has_turns and not any_learner_lives(batch, world):
        return  # the bots ended it with their opening moves
    move_once(batch, world)
    if batch._has_turns:
        let_bots_move(batch, world)


cdef inline void move_once(Batch batch, int world) noexcept nogil:
    cdef int seat
    for seat in range(batch.num_agents, batch.num_seats):
        if acts(batch, world, seat):
            if batch._num_parts:
                batch.bot_parts(world, seat, &batch.action_parts[world, seat, 0])
            else:
                _ask_bot(batch, world, seat)
    if batch._has_roles:
        for seat in range(batch.num_seats):
            keep_to_role(batch, world, seat)
    batch.step_world(world)


cdef void let_bots_move(Batch batch, int world) noexcept nogil:
    """Plays on until a learner is to move."""
    if batch.num_seats == batch.num_agents:
        return
    for _ in range(MOST_BOT_TURNS):
        if not any_learner_lives(batch, world) or any_acts(batch, world, 0, batch.num_agents):
            return
        if not any_acts(batch, world, batch.num_agents, batch.num_seats):
            return
        move_once(batch, world)


cdef inline bint lives(Batch batch, int world, int seat) noexcept nogil:
    return batch.agents[world, seat].playing and not batch.agents[world, seat].terminated


cdef inline bint acts(Batch batch, int world, int seat) noexcept nogil:
    if batch._has_turns:
        return lives(batch, world, seat) and batch.is_acting(world, seat)
    return batch.agents[world, seat].playing


cdef bint _acts(Batch batch, int world, int seat) noexcept nogil:
    return acts(batch, world, seat)


cdef inline bint any_learner_lives(Batch batch, int world) noexcept nogil:
    cdef int seat
    for seat in range(batch.num_agents):
        if lives(batch, world, seat):
            return True
    return False


cdef inline bint any_acts(Batch batch, int world, int first, int last) noexcept nogil:
    cdef int seat
    for seat in range(first, last):
        if acts(batch, world, seat):
            return True
    return False


cdef inline int32_t* choices_at(Batch batch, int world, int seat) noexcept nogil:
    if batch._num_parts:
        return &batch.action_parts[world, seat, 0]
    return &batch.actions[world, seat]


cdef void keep_to_role(Batch batch, int world, int seat) noexcept nogil:
    """The rules never see an action from outside a seat's own space."""
    cdef int i
    cdef float* control
    for i in range(batch._num_controls):
        control = &batch.controls[world, seat, i]
        control[0] = min(max(control[0], batch._own_low[seat, i]), batch._own_high[seat, i])
    cdef int32_t* chosen = choices_at(batch, world, seat)
    for i in range(batch._choices.shape[0]):
        if chosen[i] >= batch._own_choices[seat, i]:
            chosen[i] = 0


cdef inline void observe_varied(Batch batch, int world, int first, int last) noexcept nogil:
    """A row that waits for its turn has no legal action."""
    # Whose turn it is cannot be foreseen, so those seats are listed, with no branch.
    cdef int32_t* listed = &batch._queue[world, first]
    cdef Py_ssize_t row = <Py_ssize_t> world * batch.num_agents, size = batch._observation_size
    cdef int seat, i, count = 0
    cdef bint acting
    for seat in range(first, last):
        acting = batch._acting[row + seat] = acts(batch, world, seat)
        observe_role(batch, world, seat, batch._observations_out + (row + seat) * size)
        listed[count] = seat
        count += acting | (not batch.agents[world, seat].playing)
    if not batch._has_mask:
        return
    if count < last - first:
        memset(&batch._masks[row + first, 0], 0, <size_t> (last - first) * batch._mask_size)
    for i in range(count):
        mask_role(batch, world, listed[i], &batch._masks[row + listed[i], 0])


cdef inline void observe_role(Batch batch, int world, int seat, void* out) noexcept nogil:
    if batch._has_roles:
        memset(out, 0, batch._observation_size)
    batch.observe(world, seat, out)


cdef inline void mask_role(Batch batch, int world, int seat, int8_t* mask) noexcept nogil:
    if batch._has_roles or not batch._rules_mask:
        memset(mask, 1, batch._mask_size)
    if batch._rules_mask:
        batch.legal_actions(world, seat, mask)
    if batch._has_roles:
        mask_padding(batch, seat, mask)


cdef void mask_padding(Batch batch, int seat, int8_t* mask) noexcept nogil:
    cdef int i, own
    for i in range(batch._choices.shape[0]):
        own = batch._own_choices[seat, i]
        memset(mask + own, 0, batch._choices[i] - own)
        mask += batch._choices[i]


cdef read_spaces(Batch batch, game):
    """Notes the sizes of a game's actions, and of each seat's own if they differ."""
    space, choices = game.action_space, choices_of(game.action_space)
    batch._choices = np.array(choices, np.int32)
    batch._has_mask, batch._rules_mask = game.has_action_mask, game.rules_give_masks
    batch._mask_size = sum(choices) if batch._has_mask else 0
    if not choices:
        batch._num_controls = space.shape[0]
        rows = 1 + 256 // batch._num_controls  # for `copy_clipped`
        batch._control_low = np.tile(space.low, rows)
        batch._control_high = np.tile(space.high, rows)
    elif space.shape:
        batch._num_parts = len(choices)
    else:
        batch._num_actions = space.n
    batch._has_turns, batch._has_roles = game.takes_turns, game.seat_spaces is not None
    batch._restart_at = 1 if game.rows_end_together else game.num_agents
    batch._varied = batch._has_turns or batch._has_roles or batch._num_parts
    if not batch._has_roles:
        return
    own_choices = np.ones((batch.num_seats, len(choices)), np.int32)
    low, high = np.zeros((2, batch.num_seats, batch._num_controls), np.float32)
    for seat, (_, own) in enumerate(game.seat_spaces):
        if choices:
            own_choices[seat, : len(choices_of(own))] = choices_of(own)
        else:
            low[seat, : own.shape[0]], high[seat, : own.shape[0]] = own.low, own.high
    batch._own_choices, batch._own_low, batch._own_high = own_choices, low, high
