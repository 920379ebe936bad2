# Snake's bot. It is part of rules.pyx.

cdef int best_move(SnakeBoard rules, int world, int seat) noexcept nogil:
    """The move that is safest and, among equals, nearest to something edible in view."""
    cdef Snake* snake = &rules.snakes[world, seat]
    cdef uint8_t* head = &rules.tiles[world, snake.head]
    cdef Rng rng = side_stream(rules.rng(world), rules.agents[world, seat].steps + snake.head)
    cdef int turn, direction, cost, best = snake.heading, lowest = 1 << 30
    cdef int first = snake.heading if below(&rng, 8) else below(&rng, 4)
    for turn in range(4):
        direction = (first + turn) % 4
        cost = danger(rules, head + rules.offsets[direction]) + distance(rules, head, direction)
        if cost < lowest:
            best, lowest = direction, cost
    return best


cdef int danger(SnakeBoard rules, const uint8_t* target) noexcept nogil:
    cdef int side, tile, exits = 0, heads = 0
    if kills(tile_at(target, 0)):
        return 100_000
    for side in range(4):
        tile = tile_at(target, rules.offsets[side])
        exits += not kills(tile)
        heads += tile == HEAD
    return 10_000 * (exits == 0) + 1_000 * (heads > 1) + 2 * (exits == 1)


cdef int distance(SnakeBoard rules, const uint8_t* head, int direction) noexcept nogil:
    """Moves to the nearest edible tile in view on that side of the head."""
    cdef Py_ssize_t moves, ahead, aside, vision = rules.vision
    cdef Py_ssize_t forward = rules.offsets[direction]
    cdef Py_ssize_t sideways = rules.offsets[(direction + 1) % 4]
    for moves in range(1, 2 * vision + 1):
        for ahead in range(max(moves - vision, 1), min(moves, vision) + 1):
            aside = (moves - ahead) * sideways
            if is_edible(head[ahead * forward - aside]) or is_edible(head[ahead * forward + aside]):
                return moves
    return 2 * vision + 1
