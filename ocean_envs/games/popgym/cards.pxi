# The tasks with cards. A card is its colour, its suit or its rank. This is part of rules.pyx.

cpdef enum:
    RECITE = 0  # the two phases of autoencode
    WATCH = 1
    HIGHER = 0  # a guess in higher_lower


cdef void shuffle_into(uint8_t* cards, int count, int kinds, Rng* rng) noexcept nogil:
    cdef int i, other, card = 0
    for i in range(count):
        other = below(rng, i + 1)
        cards[i] = cards[other]
        cards[other], card = card, card + 1 if card + 1 < kinds else 0


cdef void deal(Table* table) noexcept nogil:
    cdef int size = table.setup.size, task = table.setup.task
    cdef int32_t* seen = table.state.seen
    shuffle_into(table.hidden, size, table.setup.kinds, table.rng)
    seen[0] = table.hidden[0]
    if task == AUTOENCODE:
        seen[0], seen[1] = WATCH, table.hidden[0]
    elif task == COUNT_RECALL:  # a second deck asks the questions
        shuffle_into(table.hidden + size, size, table.setup.kinds, table.rng)
        seen[1], table.marks[seen[0]] = table.hidden[size], 1
    elif task == CONCENTRATION:
        seen[0] = seen[1] = -1


cdef inline double marked(bint right, int questions) noexcept nogil:
    """All the answers of an episode are worth from -1 to 1."""
    return (2.0 * right - 1) / questions


cdef inline void turn_next(Table* table) noexcept nogil:
    table.state.seen[0] = table.hidden[table.state.clock]
    table.agent.terminated = table.state.clock == table.setup.size - 1


cdef inline double repeat_previous(Table* table, int action) noexcept nogil:
    cdef int asked = table.state.clock - table.setup.k
    turn_next(table)
    if asked < 0:
        return 0
    return marked(action == table.hidden[asked], table.setup.size - table.setup.k)


cdef inline double repeat_first(Table* table, int action) noexcept nogil:
    turn_next(table)
    return marked(action == table.hidden[0], table.setup.size - 1)


cdef inline double autoencode(Table* table, int action) noexcept nogil:
    cdef int clock = table.state.clock, size = table.setup.size
    table.state.seen[0] = WATCH if clock < size - 1 else RECITE
    table.state.seen[1] = table.hidden[clock] if clock < size else 0
    table.agent.terminated = clock == 2 * size - 1
    return marked(action == table.hidden[2 * size - 1 - clock], size) if clock >= size else 0


cdef inline double count_recall(Table* table, int action) noexcept nogil:
    cdef int count = table.marks[table.state.seen[1]]
    turn_next(table)
    table.state.seen[1] = table.hidden[table.setup.size + table.state.clock]
    table.marks[table.state.seen[0]] += 1
    return marked(action == count, table.setup.size - 1)


cdef inline double higher_lower(Table* table, int action) noexcept nogil:
    cdef int last = table.state.seen[0]
    table.marks[last] += 1
    turn_next(table)
    cdef int rise = table.state.seen[0] - last
    return (rise != 0) * marked((rise > 0) == (action == HIGHER), table.setup.size)


cdef inline double concentration(Table* table, int place) noexcept nogil:
    """A miss costs one share for each card that it turned."""
    cdef State* state = table.state
    cdef int turned = 1 + state.pending, first = state.seen[0] if state.pending else place
    state.seen[0], state.seen[1] = first, place
    state.pending = turned == 1 and not table.marks[place]
    if state.pending:
        return 0
    if table.marks[place] or first == place or table.hidden[first] != table.hidden[place]:
        return -turned / <double> table.setup.length
    table.marks[first] = table.marks[place] = True
    state.found += 1
    table.agent.terminated = state.found == table.setup.size // 2
    return 1.0 / (table.setup.size // 2)


cdef inline int face_of(Table* table, int place) noexcept nogil:
    """A card that is face down shows as one more kind."""
    cdef bint up = (
        table.marks[place] | (place == table.state.seen[0]) | (place == table.state.seen[1])
    )
    return table.hidden[place] if up else table.setup.kinds


cdef int right_card(Table* table) noexcept nogil:
    """The bot forgets nothing. In concentration it also sees through the cards."""
    cdef State* state = table.state
    cdef int task = table.setup.task, size = table.setup.size, clock = state.clock + 1, i, lead = 0
    if task == REPEAT_PREVIOUS:
        return table.hidden[max(clock - table.setup.k, 0)]
    if task == REPEAT_FIRST:
        return table.hidden[0]
    if task == AUTOENCODE:
        return table.hidden[min(max(2 * size - 1 - clock, 0), size - 1)]
    if task == COUNT_RECALL:
        return min(table.marks[state.seen[1]], size // table.setup.kinds)
    if task == HIGHER_LOWER:
        for i in range(table.setup.kinds):
            lead += (size // table.setup.kinds - table.marks[i]) * (
                (i > state.seen[0]) - (i < state.seen[0])
            )
        return lead < 0
    for i in range(size):
        if not table.marks[i] and not (
            state.pending and (i == state.seen[0] or table.hidden[i] != table.hidden[state.seen[0]])
        ):
            return i
    return 0
