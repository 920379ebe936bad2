# Helpers for games on a grid of one-byte tiles, stored line after line.
# A cell is the index y * stride + x. A border of walls makes every neighbour a valid cell.

from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcpy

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


cdef inline int opposite(int direction) noexcept nogil:
    return direction ^ 2


cdef inline int neighbour(int cell, int direction, int stride) noexcept nogil:
    # Arithmetic, because a branch on a policy's action is mispredicted most of the time.
    cdef int distance = 1 + (stride - 1) * (~direction & 1)
    return cell + distance * (((direction + 1) & 2) - 1)


cdef inline void copy_bits(
    uint8_t* target, const uint8_t* source, size_t count, uint8_t mask
) noexcept nogil:
    """Copies the `mask` bits of up to 16 bytes. With a fixed count it is one load and one store."""
    cdef uint8_t piece[16]
    cdef size_t i
    memcpy(piece, source, count)
    for i in range(count):
        piece[i] &= mask
    memcpy(target, piece, count)


cdef inline void copy_window_bits(
    void* out, const uint8_t* centre, int stride, int vision, uint8_t mask
) noexcept nogil:
    """Copies the `mask` bits of the square of tiles within `vision` of `centre`, by lines."""
    cdef Py_ssize_t x, side = 2 * vision + 1
    cdef const uint8_t* source = centre - vision * stride - vision
    cdef uint8_t* target = <uint8_t*> out
    # A wide copy spills into the next line, which is written afterwards, and the last line is
    # copied exactly: nothing outside the window is written.
    if 8 < side <= 16:
        for _ in range(side - 1):
            copy_bits(target, source, 16, mask)
            target += side
            source += stride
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


cdef inline void copy_window(
    void* out, const uint8_t* centre, int stride, int vision
) noexcept nogil:
    """Copies the square of tiles within `vision` of `centre`, line after line."""
    copy_window_bits(out, centre, stride, vision, 0xFF)


cdef inline void prefetch_window(const uint8_t* centre, int stride, int vision) noexcept nogil:
    """Starts loading the tiles that `copy_window` will want."""
    cdef int line
    for line in range(-vision, vision + 1):
        prefetch(centre + line * stride)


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
