# A board as bits, in which a line is found with a few shifts. It is part of rules.pyx.
#
# A column takes ROWS bits from the bottom up, and one more that stays 0, so no line wraps round.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ocean_envs.core.duel cimport SECOND

cdef enum:
    CELLS = ROWS * COLUMNS
    PIECE = 16      # cells that are observed at once
    TALL = ROWS + 1

ctypedef struct Position:
    uint64_t discs[2]   # of each side
    uint8_t heights[<int> COLUMNS]
    uint8_t count

if TALL * COLUMNS > 64 or (TALL + 1) * (IN_A_ROW - 1) >= 64:
    raise ImportError("a board must fit in 64 bits: (ROWS + 1) * COLUMNS, and IN_A_ROW on it")
if <int> CELLS < PIECE:
    raise ImportError(f"a board must have {PIECE} cells at least, which are observed at once")
if list(Disc) != [0, 1, 2]:
    raise ImportError("a Position knows only EMPTY, RED and YELLOW, in that order")

# For each side, its disc and the other's, again and again.
cdef uint8_t[2][2 * <int> PIECE] SOUGHT
for place in range(2 * PIECE):
    SOUGHT[0][place], SOUGHT[1][place] = disc_of(place % 2), disc_of(other(place % 2))


cdef inline int cell_at(int column, int height) noexcept nogil:
    return (<int> ROWS - 1 - height) * <int> COLUMNS + column


cdef inline bint has_room(const Position* position, int column) noexcept nogil:
    return position.heights[column] < ROWS


cdef inline bint is_full(const Position* position) noexcept nogil:
    return position.count == CELLS


cdef inline void drop(Position* position, int column, int side) noexcept nogil:
    position.discs[side] |= (<uint64_t> 1) << (column * <int> TALL + position.heights[column])
    position.heights[column] += 1
    position.count += 1


cdef inline bint has_line(const Position* position, int side) noexcept nogil:
    cdef uint64_t discs = position.discs[side]
    return (
        line_starts(discs, 1) | line_starts(discs, TALL)
        | line_starts(discs, TALL - 1) | line_starts(discs, TALL + 1)
    ) != 0


cdef inline uint64_t line_starts(uint64_t discs, int step) noexcept nogil:
    cdef uint64_t starts = discs
    cdef int i
    for i in range(1, <int> IN_A_ROW):
        starts &= discs >> (i * step)
    return starts


cdef inline void read_position(Position* position, const uint8_t* board) noexcept nogil:
    cdef int column, height, disc
    memset(position, 0, sizeof(Position))
    for column in range(<int> COLUMNS):
        for height in range(<int> ROWS):
            disc = board[cell_at(column, height)]
            if disc == EMPTY:
                break
            drop(position, column, FIRST if disc == RED else SECOND)


cdef inline void mark_discs(void* out, const uint8_t* board, int side) noexcept nogil:
    """Two bytes for each cell: whether it holds a disc of this side, and whether the other's."""
    cdef Py_ssize_t piece, start
    for piece in range((<int> CELLS + <int> PIECE - 1) // <int> PIECE):
        start = min(piece * <int> PIECE, <int> CELLS - <int> PIECE)  # the last overlaps
        mark_piece(<uint8_t*> out + 2 * start, board + start, SOUGHT[side])


cdef inline void mark_piece(uint8_t* out, const uint8_t* board, uint8_t* sought) noexcept nogil:
    # Local arrays cannot overlap, so the compiler does them as one vector.
    cdef uint8_t cells[<int> PIECE]
    cdef uint8_t marks[2 * <int> PIECE]
    cdef Py_ssize_t cell
    memcpy(cells, board, PIECE)
    for cell in range(<int> PIECE):
        marks[2 * cell] = cells[cell] == sought[2 * cell]
        marks[2 * cell + 1] = cells[cell] == sought[2 * cell + 1]
    memcpy(out, marks, 2 * PIECE)
