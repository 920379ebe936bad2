# The bot of 2048. It is part of rules.pyx.

from ocean_envs.core.grid cimport UP

cdef enum:
    LOST = -1_000_000   # worth less than any board

cdef int32_t[NUM_LINES] WORTH


cdef int best_move(const Moves* moves) noexcept nogil:
    """Expectimax: its move, a 2 on each empty cell in turn, and its best move after that."""
    cdef int direction, points, worth, best = UP, highest = 2 * LOST
    for direction in range(4):
        if moves.legal[direction]:
            worth = mean_worth(moved(moves, direction, &points))
            if worth > highest:
                best, highest = direction, worth
    return best


cdef int mean_worth(Board board) noexcept nogil:
    cdef int place, total = 0, count = count_empty(board)
    if not count:
        return best_worth(board)
    for place in range(count):
        total += best_worth(with_tile(board, place, TWO))
    return total // count


cdef int best_worth(Board board) noexcept nogil:
    cdef Board after
    cdef Moves moves
    cdef int direction, points, highest = LOST
    find_moves(board, &moves)
    for direction in range(4):
        if moves.legal[direction]:
            after = moved(&moves, direction, &points)
            highest = max(highest, rows_worth(after) + rows_worth(transposed(after, True)))
    return highest


cdef inline int rows_worth(Board board) noexcept nogil:
    cdef uint32_t rows[SIDE]
    number_rows(board, KINDS, rows)
    return WORTH[rows[0]] + WORTH[rows[1]] + WORTH[rows[2]] + WORTH[rows[3]]


cdef int line_worth(const uint8_t* tiles) noexcept nogil:
    """How much the bot likes a line: few tiles, small ones, and in order."""
    cdef int i, change, rises = 0, falls = 0, worth = 0
    cdef int weights[SIDE]
    cdef uint8_t after[SIDE]
    for i in range(SIDE):
        weights[i], after[i] = tiles[i] * tiles[i] * tiles[i], EMPTY
        worth += 6 * (tiles[i] == EMPTY) - weights[i] // 4
    for i in range(1, SIDE):
        change = weights[i] - weights[i - 1]
        rises += max(change, 0)
        falls += max(-change, 0)
    return worth - min(rises, falls) + 15 * (slide(tiles, after) > 0)


cdef void fill_worth() noexcept nogil:
    cdef uint8_t tiles[SIDE]
    cdef int number
    for number in range(NUM_LINES):
        spell_line(number, tiles)
        WORTH[number] = line_worth(tiles)


fill_worth()
