"""The liberties of chains, on boards whose first two planes are the two sides' pieces."""

import numpy as np

from libc.stdint cimport uint8_t

cdef enum:
    EMPTY = 0
    EDGE = 255


def liberties(const uint8_t[:, :, :, ::1] boards):
    """For each piece, the empty cells that touch its chain. ``boards`` are (rows, y, x, planes)."""
    cdef Py_ssize_t height = boards.shape[1], width = boards.shape[2], stride = width + 2
    cdef Py_ssize_t row, y, x, start, done, size, way, beside, area = (height + 2) * stride
    cdef Py_ssize_t ways[4]
    cdef int count
    cdef uint8_t[::1] sides = np.full(area, EDGE, np.uint8)
    # `seen_by` has the first cell of the last chain that came to a cell, or 0.
    cdef Py_ssize_t[::1] seen_by = np.zeros(area, np.intp), chain = np.zeros(area, np.intp)
    cdef int[:, ::1] counts = np.zeros((boards.shape[0], area), np.intc)
    if boards.shape[3] < 2:
        raise ValueError("boards need a plane for each side")
    ways[:] = [-stride, -1, 1, stride]
    with nogil:
        for row in range(boards.shape[0]):
            seen_by[:] = 0
            for y in range(height):
                for x in range(width):
                    sides[(y + 1) * stride + x + 1] = (
                        (boards[row, y, x, 0] != 0) + 2 * (boards[row, y, x, 1] != 0)
                    )
            for start in range(area):
                if sides[start] == EMPTY or sides[start] == EDGE or seen_by[start]:
                    continue
                chain[0], seen_by[start], size, done, count = start, start, 1, 0, 0
                while done < size:
                    for way in range(4):
                        beside = chain[done] + ways[way]
                        if seen_by[beside] == start:
                            continue
                        if sides[beside] == EMPTY:
                            seen_by[beside], count = start, count + 1
                        elif sides[beside] == sides[start]:
                            seen_by[beside], chain[size], size = start, beside, size + 1
                    done += 1
                for done in range(size):
                    counts[row, chain[done]] = count
    return np.asarray(counts).reshape(-1, height + 2, stride)[:, 1:-1, 1:-1]
