# Helpers for games on a grid of one-byte tiles, stored line after line.
# A cell is the index y * stride + x. A border of walls makes every neighbour a valid cell.

from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcpy, memset

from ocean_envs.core.rng cimport Rng, below

cdef extern from *:
    """
    #if defined(__GNUC__)
    /* gcc deletes a function that does nothing but prefetch, unless it has this empty asm. */
    #define ocean_prefetch(address) ({ __builtin_prefetch(address); __asm__ volatile(""); })
    #else
    #define ocean_prefetch(address) ((void) (address))
    #endif
    """
    # Asks the processor to start loading an address. Any address is safe.
    void prefetch "ocean_prefetch"(const void* address) noexcept nogil

# Clockwise, so that the opposite of a direction is two further on.
cdef enum Direction:
    UP
    RIGHT
    DOWN
    LEFT

cdef enum:
    NOWHERE = -1

cdef enum:
    CACHE_LINE = 64
    WIDE_COPY = 16
    _GUESSES = 16   # at a cell with some tile, before searching for one


cdef inline int opposite(int direction) noexcept nogil:
    return direction ^ 2


cdef inline int opposite_if(bint condition, int direction) noexcept nogil:
    """With no branch, for a condition that is as good as random."""
    return direction ^ (2 * (condition != 0))


cdef inline int neighbour(int cell, int direction, int stride) noexcept nogil:
    """Directions wrap round, so `heading + 1` is always a right turn."""
    # Arithmetic, because a branch on a policy's action is mispredicted most of the time.
    direction &= 3
    cdef int sideways = -(direction & 1)    # all ones for RIGHT and LEFT
    return cell + ((2 - direction) & sideways | (direction - 1) * stride & ~sideways)


cdef inline void copy_bits(
    uint8_t* target, const uint8_t* source, size_t count, uint8_t mask
) noexcept nogil:
    """Copies the `mask` bits of up to 16 bytes. With a fixed count it is one load and one store."""
    cdef uint8_t piece[WIDE_COPY]
    cdef size_t i
    memcpy(piece, source, count)
    for i in range(count):
        piece[i] &= mask
    memcpy(target, piece, count)


cdef inline void copy_square(
    void* out, const uint8_t* centre, int stride, int vision, uint8_t mask
) noexcept nogil:
    cdef Py_ssize_t x, side = 2 * vision + 1
    cdef const uint8_t* source = centre - vision * stride - vision
    cdef uint8_t* target = <uint8_t*> out
    # A wide copy spills into the next line, which is written afterwards, and the last line is
    # copied exactly: nothing outside the window is written.
    if 8 < side <= WIDE_COPY:
        for _ in range(vision):
            copy_bits(target, source, WIDE_COPY, mask)
            copy_bits(target + side, source + stride, WIDE_COPY, mask)
            target += 2 * side
            source += 2 * stride
        copy_bits(target, source, 8, mask)
        copy_bits(target + side - 8, source + side - 8, 8, mask)
    elif 4 < side <= 8:
        for _ in range(side - 1):
            copy_bits(target, source, 8, mask)
            target += side
            source += stride
        copy_bits(target, source, 4, mask)
        copy_bits(target + side - 4, source + side - 4, 4, mask)
    else:
        for _ in range(side):
            for x in range(side):
                target[x] = source[x] & mask
            target += side
            source += stride


cdef inline void copy_window_bits(
    void* out, const uint8_t* centre, int stride, int vision, uint8_t mask
) noexcept nogil:
    """Copies the `mask` bits of the square of tiles within `vision` of `centre`, by lines."""
    # The same call twice: given the usual vision as a constant, the compiler unrolls the loop.
    if vision == 5:
        copy_square(out, centre, stride, 5, mask)
    else:
        copy_square(out, centre, stride, vision, mask)


cdef inline void copy_window(
    void* out, const uint8_t* centre, int stride, int vision
) noexcept nogil:
    """Copies the square of tiles within `vision` of `centre`, line after line."""
    copy_window_bits(out, centre, stride, vision, 0xFF)


cdef inline void prefetch_window(const uint8_t* centre, int stride, int vision) noexcept nogil:
    """Starts loading the tiles that `copy_window` will want. On a small board, after any move."""
    cdef const uint8_t* source = centre - vision * stride - vision
    cdef const uint8_t* last = centre + vision * stride - vision
    cdef int line
    if stride <= CACHE_LINE:
        source, last = source - stride, last + stride
    if last + WIDE_COPY - source <= 8 * CACHE_LINE:
        for line in range(9):   # a fixed number needs no branch
            prefetch(source + line * CACHE_LINE)
    elif stride <= CACHE_LINE:
        while source < last + WIDE_COPY:
            prefetch(source)
            prefetch(source + CACHE_LINE)
            source += 2 * CACHE_LINE
        prefetch(last + WIDE_COPY - 1)
    else:
        # Both ends of each wide copy, as one that waits for a second cache line holds up the rest.
        while source <= last:
            prefetch(source)
            prefetch(source + WIDE_COPY - 1)
            source += stride


cdef inline void fill_board(
    uint8_t* tiles, int width, int height, int border, uint8_t ground, uint8_t wall
) noexcept nogil:
    """Makes a board of `ground` inside a border of `wall`."""
    cdef Py_ssize_t stride = width + 2 * border, done = 1, lines
    cdef uint8_t* first = tiles + border * stride
    memset(tiles, wall, (border + 1) * stride)
    memset(first + height * stride, wall, border * stride)
    memset(first + border, ground, width)
    # Doubling what is done takes a few long copies in place of a short one for each line.
    while done < height:
        lines = min(done, height - done)
        memcpy(first + done * stride, first, lines * stride)
        done += lines


cdef inline int random_cell(
    Rng* rng, int width, int height, int border
) noexcept nogil:
    """Any cell inside the border. Draws y, then x."""
    cdef int y = border + below(rng, height)
    return y * (width + 2 * border) + border + below(rng, width)


cdef inline int next_cell_with(
    const uint8_t* tiles, int num_cells, int start, uint8_t tile
) noexcept nogil:
    """The first cell from `start` on, wrapping round, that holds `tile`, or NOWHERE."""
    cdef const void* found = memchr(tiles + start, tile, num_cells - start)
    if found == NULL:
        found = memchr(tiles, tile, start)
    return NOWHERE if found == NULL else <int> (<const uint8_t*> found - tiles)


cdef inline int random_cell_with(
    Rng* rng, const uint8_t* tiles, int corner, int width, int height, int stride, uint8_t tile
) noexcept nogil:
    """A random cell that holds `tile`, or NOWHERE, in the rectangle whose first cell is `corner`.

    No cell outside the rectangle may hold it. On a nearly full board the odds are not quite even.
    """
    cdef int cell = corner
    for _ in range(_GUESSES):
        cell = corner + below(rng, height) * stride
        cell += below(rng, width)
        if tiles[cell] == tile:
            return cell
    return next_cell_with(tiles, corner + (height - 1) * stride + width, cell, tile)
