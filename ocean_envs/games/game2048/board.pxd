# A board held in two 64-bit numbers, so that one operation works on eight cells with no branch.
# A cell is a byte, called a lane. Every tile is below 128, so no sum spills into the next lane.
# The processor must be little-endian.

from libc.stdint cimport uint32_t, uint64_t

ctypedef struct Board:
    uint64_t top        # the first two rows, with the first cell in the lowest lane
    uint64_t bottom


cdef inline Board empty_board() noexcept nogil:
    return Board(0, 0)


cdef inline Board from_rows(uint64_t a, uint64_t b, uint64_t c, uint64_t d) noexcept nogil:
    return Board(a | b << 32, c | d << 32)


cdef inline Board transposed(Board board, bint wanted) noexcept nogil:
    """Rows become columns, if `wanted`: first in each square of four, then among the squares."""
    cdef uint64_t on = -<uint64_t> wanted
    cdef uint64_t top = swap_lanes(board.top, 24, on & 0x00000000FF00FF00ULL)
    cdef uint64_t bottom = swap_lanes(board.bottom, 24, on & 0x00000000FF00FF00ULL)
    cdef uint64_t difference = (top >> 16 ^ bottom) & on & 0x0000FFFF0000FFFFULL
    return Board(top ^ difference << 16, bottom ^ difference)


cdef inline uint64_t swap_lanes(uint64_t half, int shift, uint64_t lower) noexcept nogil:
    cdef uint64_t difference = (half >> shift ^ half) & lower
    return half ^ difference ^ difference << shift


cdef inline void number_rows(Board board, int base, uint32_t* numbers) noexcept nogil:
    """Reads each row as a number of four digits, the lowest first."""
    cdef uint64_t top = in_base(board.top, base), bottom = in_base(board.bottom, base)
    numbers[0], numbers[1] = <uint32_t> top, top >> 32
    numbers[2], numbers[3] = <uint32_t> bottom, bottom >> 32


cdef inline void number_columns(Board board, int base, uint32_t* numbers) noexcept nogil:
    """The same for each column, from the top. It is quicker than transposing the board."""
    cdef uint64_t pairs, lanes = 0x00FF00FF00FF00FFULL
    cdef int odd, half
    for odd in range(2):
        # Four 16-bit sums, each of a cell in the top half and the one two rows below it.
        pairs = (board.top >> 8 * odd & lanes) + base * base * (board.bottom >> 8 * odd & lanes)
        for half in range(2):
            numbers[2 * half + odd] = (
                (pairs >> 16 * half & 0x0000FFFF0000FFFFULL) * (base + (1ULL << 32)) >> 32
            )


cdef inline uint64_t in_base(uint64_t half, int base) noexcept nogil:
    half -= (0x100 - base) * (half >> 8 & 0x00FF00FF00FF00FFULL)
    return half - (0x10000 - base * base) * (half >> 16 & 0x0000FFFF0000FFFFULL)


cdef inline int count_empty(Board board) noexcept nogil:
    return <int> (empties_so_far(board).bottom >> 56)


cdef inline Board with_tile(Board board, int n, int tile) noexcept nogil:
    """Fills empty cell number `n`, from 0."""
    cdef Board counts = empties_so_far(board)
    cdef uint64_t wanted = in_every_lane(n + 1)
    return Board(
        board.top + tile * zeros(board.top | (counts.top ^ wanted)),
        board.bottom + tile * zeros(board.bottom | (counts.bottom ^ wanted)),
    )


cdef inline uint64_t headroom_above(int tile) noexcept nogil:
    """What lifts a lane to 128 or more just if it holds a larger tile."""
    return in_every_lane(127 - tile)


cdef inline bint exceeds(Board board, uint64_t headroom) noexcept nogil:
    return (board.top + headroom | board.bottom + headroom) & in_every_lane(128) != 0


cdef inline Board empties_so_far(Board board) noexcept nogil:
    """In each cell, how many are empty up to and including it."""
    cdef uint64_t top = zeros(board.top) * in_every_lane(1)
    return Board(top, (zeros(board.bottom) + (top >> 56)) * in_every_lane(1))


cdef inline uint64_t zeros(uint64_t half) noexcept nogil:
    """1 in each lane that holds 0, and 0 in the others."""
    return (in_every_lane(128) - half) >> 7 & in_every_lane(1)


cdef inline uint64_t in_every_lane(uint64_t byte) noexcept nogil:
    return byte * 0x0101010101010101ULL
