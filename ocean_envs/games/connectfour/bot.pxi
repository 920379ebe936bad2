# Connect Four's bot: alpha-beta search. It is part of rules.pyx.

from ocean_envs.core.rng cimport Rng, below, chance, side_stream

cdef enum:
    WON = 100_000   # less the discs on the board, so that sooner is better


def lines_through_cells():
    counts, along = np.zeros((COLUMNS, ROWS), np.intc), np.arange(IN_A_ROW)
    for column, height in np.ndindex(COLUMNS, ROWS):
        for across, up in ((1, 0), (0, 1), (1, 1), (1, -1)):
            columns, heights = column + across * along, height + up * along
            if columns.max() < COLUMNS and 0 <= heights.min() and heights.max() < ROWS:
                counts[columns, heights] += 1
    return counts


cdef int[:, ::1] WORTH = lines_through_cells()
# From the middle out, since the best move tried first cuts the most.
cdef int[::1] ORDER = np.intc(np.argsort(abs(2 * np.arange(COLUMNS) + 1 - COLUMNS), kind="stable"))


cdef int best_move(ConnectFourRules rules, int world, int seat) noexcept nogil:
    """The best column at the bot's depth, and a random one among equals."""
    cdef Position* position = &rules.positions[world]
    cdef Params* params = &rules.params[world, seat]
    cdef Rng rng = side_stream(rules.rng(world), 3 * position.discs[0] + position.discs[1])
    cdef int depth = 0 if chance(&rng, params.bot_slips) else params.bot_depth
    cdef int i, value, column, best = 0, equals = 0, highest = -WON, side = rules.duels[world].turn
    for i in range(<int> COLUMNS):
        column = ORDER[i]
        if not has_room(position, column):
            continue
        # One below the best so far, or a move that is as good would pass for a worse one.
        value = value_of(position[0], column, side, depth, 0, highest - 1, WON) if depth else 0
        if value > highest:
            highest, equals = value, 0
        if value == highest:
            equals += 1
            if below(&rng, equals) == 0:
                best = column
    return best


cdef int value_of(
    Position position, int column, int side, int depth, int lead, int low, int high
) noexcept nogil:
    """Of a move, to the side that makes it: exact between `low` and `high`, and else a bound.

    `lead` is the worth of the cells that this side has taken in the search, less the other's.
    """
    cdef int i, value = WON
    lead += WORTH[column, position.heights[column]]
    drop(&position, column, side)
    if has_line(&position, side):
        return WON - position.count
    if is_full(&position):
        return 0
    if depth == 1:
        return lead
    for i in range(<int> COLUMNS):
        if has_room(&position, ORDER[i]):
            value = min(
                value, -value_of(position, ORDER[i], other(side), depth - 1, -lead, -high, -low)
            )
            if value <= low:
                break
            high = min(high, value)
    return value
