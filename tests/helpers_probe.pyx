"""maths.pxd and grid.pxd for Python, so that test_helpers.py can drive them."""

from libc.stdint cimport uint8_t

from ocean_envs.core cimport grid, maths
from ocean_envs.core.rng cimport Rng


def small_sin(x):
    return maths.small_sin(x)


def small_cos(x):
    return maths.small_cos(x)


def sine(x):
    return maths.sine(x)


def cosine(x):
    return maths.cosine(x)


def sine_and_cosine(x):
    return maths.sine_and_cosine(x)


def decay(x):
    return maths.decay(x)


def branchless_if(int condition, yes, no):
    return maths.branchless_if(condition, yes, no)


def noise(count):
    cdef Rng rng = 0
    return [maths.noise(&rng) for _ in range(count)]


def axes_after(heading, maths.Vector turn):
    return maths.axes_of(maths.turned(maths.about_z(heading), turn))


def neighbour(cell, direction, stride):
    return grid.neighbour(cell, direction, stride)


def copy_window(uint8_t[::1] out, uint8_t[:, ::1] tiles, int x, int y, vision, mask):
    grid.copy_window_bits(&out[0], &tiles[y, x], tiles.shape[1], vision, mask)


def random_cells(count, width, height, border):
    cdef Rng rng = 0
    return [grid.random_cell(&rng, width, height, border) for _ in range(count)]


def random_cells_with(count, uint8_t[:, ::1] tiles, tile):
    """Inside a border of one cell."""
    cdef Rng rng = 0
    cdef int height = tiles.shape[0], stride = tiles.shape[1]
    return [
        grid.random_cell_with(&rng, &tiles[0, 0], stride + 1, stride - 2, height - 2, stride, tile)
        for _ in range(count)
    ]
