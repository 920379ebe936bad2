# Moves of a whole board, from the rule for one line. It is part of rules.pyx.
# There are few enough lines to `slide` all of them at import, so a move is four look-ups with no
# branch to mispredict. A change to `slide` needs none here.

from libc.string cimport memcmp

from ocean_envs.games.game2048.board cimport from_rows, number_columns, number_rows, transposed

cdef enum:
    KINDS = MAX_TILE + 1
    NUM_LINES = KINDS * KINDS * KINDS * KINDS

cdef enum:
    ROWS = 0
    COLUMNS = 1

# For up, right, down and left.
cdef uint8_t[4] AXIS = [COLUMNS, ROWS, COLUMNS, ROWS]
cdef uint8_t[4] WAY = [TO_START, TO_END, TO_END, TO_START]

# What can be done on a board. It is worked out once, for the mask, the ending and the next step.
ctypedef struct Moves:
    uint32_t lines[2][SIDE]     # the place of each row and column in the tables
    int8_t legal[4]

cdef Slid[2][NUM_LINES] SLID
cdef Slid* TABLE[4]             # the half of SLID for each direction
cdef uint8_t[NUM_LINES] WAYS    # a bit for each way that changes the line
cdef int8_t[4][4][4] LEGAL     # the mask, by the ways that change any row and any column


cdef inline void spell_line(int number, uint8_t* tiles) noexcept nogil:
    cdef int i
    for i in range(SIDE):
        tiles[i], number = number % KINDS, number // KINDS


cdef void fill_tables() noexcept nogil:
    cdef uint8_t tiles[SIDE]
    cdef int way, number, rows, columns, direction
    for direction in range(4):
        TABLE[direction] = SLID[WAY[direction]]
    for rows in range(4):
        for columns in range(4):
            for direction in range(4):
                number = rows if AXIS[direction] == ROWS else columns
                LEGAL[rows][columns][direction] = number >> WAY[direction] & 1
    for number in range(NUM_LINES):
        spell_line(number, tiles)
        for way in range(2):
            SLID[way][number] = slide(tiles, way)
            WAYS[number] |= (memcmp(&SLID[way][number].line, tiles, SIDE) != 0) << way


fill_tables()


cdef inline bint find_moves(Board board, Moves* moves) noexcept nogil:
    """Fills in `moves`. False if there is none."""
    number_rows(board, KINDS, moves.lines[ROWS])
    number_columns(board, KINDS, moves.lines[COLUMNS])
    cdef int i, rows = 0, columns = 0
    for i in range(SIDE):
        rows |= WAYS[moves.lines[ROWS][i]]
        columns |= WAYS[moves.lines[COLUMNS][i]]
    memcpy(moves.legal, LEGAL[rows][columns], 4)
    return rows | columns != 0


cdef inline const Slid* look_up(const Moves* moves, int direction, int line) noexcept nogil:
    return TABLE[direction] + moves.lines[AXIS[direction]][line]


cdef inline Board moved(const Moves* moves, int direction, int* points) noexcept nogil:
    """The board after its tiles have slid."""
    cdef const Slid* a = look_up(moves, direction, 0)
    cdef const Slid* b = look_up(moves, direction, 1)
    cdef const Slid* c = look_up(moves, direction, 2)
    cdef const Slid* d = look_up(moves, direction, 3)
    points[0] = a.points + b.points + c.points + d.points
    return transposed(from_rows(a.line, b.line, c.line, d.line), AXIS[direction] == COLUMNS)
