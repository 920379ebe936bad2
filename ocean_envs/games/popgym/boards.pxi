# Battleship, minesweeper and the bandit. This is part of rules.pyx.

cdef enum:
    NUM_SHIPS = 4
    SHIP_CELLS = 12

cdef int[NUM_SHIPS] SHIPS = [2, 3, 3, 4]
if sum(SHIPS) != SHIP_CELLS:
    raise ImportError("SHIP_CELLS must be the sum of the SHIPS")


cdef void hide_ships(Table* table) noexcept nogil:
    cdef int side = table.setup.side, ship = 0, along, across, step, first, i
    memset(table.hidden, 0, table.setup.size)
    while ship < NUM_SHIPS:  # a board of 6 or more has room, wherever the earlier ones lie
        along, across = below(table.rng, side - SHIPS[ship] + 1), below(table.rng, side)
        step = side if below(table.rng, 2) else 1
        first = along * step + across * (side + 1 - step)
        for i in range(SHIPS[ship]):
            if table.hidden[first + i * step]:
                break
        else:
            for i in range(SHIPS[ship]):
                table.hidden[first + i * step] = True
            ship += 1


cdef inline double battleship(Table* table, int cell) noexcept nogil:
    cdef bint hit = table.hidden[cell] & (not table.marks[cell])
    table.marks[cell], table.state.seen[0] = True, hit
    table.state.found += hit
    table.agent.terminated = table.state.found == SHIP_CELLS
    return 1.0 / SHIP_CELLS if hit else -1.0 / (table.setup.size - SHIP_CELLS)


cdef void lay_mines(Table* table) noexcept nogil:
    cdef int cell, laid = 0
    memset(table.hidden, 0, table.setup.size)
    while laid < table.setup.num_mines:
        cell = below(table.rng, table.setup.size)
        laid += not table.hidden[cell]
        table.hidden[cell] = True


cdef inline double minesweeper(Table* table, int row, int column) noexcept nogil:
    """The agent sees the mines among the nine cells around its choice."""
    cdef int side = table.setup.side, cell = row * side + column, safe = table.setup.length, x, y
    cdef bint again = table.marks[cell]
    table.state.seen[0], table.marks[cell] = 0, True
    for y in range(max(row - 1, 0), min(row + 2, side)):
        for x in range(max(column - 1, 0), min(column + 2, side)):
            table.state.seen[0] += table.hidden[y * side + x]
    if table.hidden[cell]:
        table.agent.terminated = True
        return -0.5 - 1.0 / safe
    table.state.found += not again
    table.agent.terminated = table.state.found == safe
    return -0.5 / (safe - 2) if again else 1.0 / safe


cdef int right_cell(Table* table) noexcept nogil:
    """The bot sees what is hidden."""
    cdef int cell
    for cell in range(table.setup.size):
        if not table.marks[cell] and table.hidden[cell] == (table.setup.task == BATTLESHIP):
            return cell
    return 0


cdef void draw_odds(Table* table) noexcept nogil:
    cdef int arm
    for arm in range(table.setup.size):
        table.reals[arm] = <float> uniform(table.rng, 0, 1)


cdef inline double bandit(Table* table, int arm) noexcept nogil:
    table.state.seen[0] = chance(table.rng, table.reals[arm])
    return marked(table.state.seen[0], table.setup.length)


cdef int best_arm(Table* table) noexcept nogil:
    cdef int arm, best = 0
    for arm in range(table.setup.size):
        best = arm if table.reals[arm] > table.reals[best] else best
    return best
