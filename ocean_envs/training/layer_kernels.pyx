"""The compiled halves of the layers in layers.py, which checks shapes. All release the GIL."""

import numpy as np

from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memcpy, memset


cdef extern from "vector_loops.h" nogil:
    int list_differences(const uint8_t* a, const uint8_t* b, int size, int* places)
    void gather_rows(
        float* out, const float* start, const float* table, int width,
        const int* rows, const float* scales, int count,
    )
    void scatter_rows(
        const float* values, float* table, int width,
        const int* rows, const float* scales, int count,
    )
    void blend(
        float* after, const float* before, float kept,
        const float* gates, const float* candidates, int size,
    )
    void unblend(
        float* to_gates, float* to_candidates, float* carried, const float* grad,
        const float* before, float kept, const float* gates, const float* candidates, int size,
    )


cdef enum:
    VOTERS = 15  # samples that vote on each place's usual byte


cdef class SparseProduct:
    """A batch of bytes times a matrix, at a cost for only those bytes that are unusual.

    Without ``starts``, a byte multiplies its place's row of the matrix. With them, it is a code
    and picks the row ``starts[place] + code``. The product of the usual bytes is worked out once,
    and each sample adds its differences from them. Any choice of those gives the same result.
    """

    cdef const uint8_t[:, ::1] samples
    cdef const int[::1] starts
    cdef uint8_t[::1] usual
    cdef int[::1] rows
    cdef float[::1] scales
    cdef int places, height
    cdef bint coded

    def __init__(self, const uint8_t[:, ::1] samples, const int[::1] starts, int height):
        self.samples, self.starts, self.height = samples, starts, height
        self.coded, self.places = starts is not None, samples.shape[1]
        self.usual = np.zeros(self.places, np.uint8)
        self.rows = np.empty(self.places + 1, np.intc)
        self.scales = np.ones(self.places, np.float32)
        cdef uint8_t[::1] lead = np.zeros(self.places, np.uint8)
        cdef Py_ssize_t sample, count = samples.shape[0]
        for sample in range(min(count, VOTERS)):
            vote(
                &self.usual[0], &lead[0], &samples[sample * max(count // VOTERS, 1), 0], self.places
            )

    cdef inline int end(self, int place) noexcept nogil:
        return self.starts[place + 1] if place + 1 < self.places else self.height

    cdef int list_usual(self) noexcept nogil:
        """Lists the rows and scales of the usual bytes. Gives -1 for a code with no row."""
        cdef int place, count = 0
        for place in range(self.places):
            if self.coded:
                self.rows[place] = self.starts[place] + self.usual[place]
                if self.rows[place] >= self.end(place):
                    return -1
                count += 1
            elif self.usual[place]:
                self.rows[count], self.scales[count] = place, self.usual[place]
                count += 1
        return count

    cdef inline int list_unusual(self, Py_ssize_t sample) noexcept nogil:
        """The same for the differences of one sample."""
        cdef const uint8_t* values = &self.samples[sample, 0]
        cdef int* rows = &self.rows[0]
        cdef int k, place, count = list_differences(values, &self.usual[0], self.places, rows)
        if not self.coded:
            for k in range(count):
                self.scales[k] = values[rows[k]] - self.usual[rows[k]]
            return count
        for k in range(count):
            place = rows[k]
            rows[k] = self.starts[place] + values[place]
            if rows[k] >= self.end(place):
                return -1
        return count

    def forward(self, const float[:, ::1] matrix, const float[::1] bias, float[:, ::1] out):
        cdef int count, place, row, j, width = matrix.shape[1]
        cdef float[::1] base = np.empty(width, np.float32)
        cdef float[:, ::1] changes = np.empty((self.height * self.coded, width), np.float32)
        cdef const float* table = &changes[0, 0] if self.coded else &matrix[0, 0]
        cdef const float* usual
        cdef Py_ssize_t sample
        cdef int* rows = &self.rows[0]
        cdef float* scales = &self.scales[0]
        with nogil:
            count = self.list_usual()
            if count >= 0:
                gather_rows(&base[0], &bias[0], &matrix[0, 0], width, rows, scales, count)
                for place in range(self.places * self.coded):
                    usual = &matrix[rows[place], 0]
                    for row in range(self.starts[place], self.end(place)):
                        for j in range(width):
                            changes[row, j] = matrix[row, j] - usual[j]
                for sample in range(out.shape[0]):
                    count = self.list_unusual(sample)
                    if count < 0:
                        break
                    gather_rows(&out[sample, 0], &base[0], table, width, rows, scales, count)
        if count < 0:
            raise ValueError("an observation holds a tile code that is outside its space")

    def backward(self, const float[:, ::1] grad, const float[::1] total, float[:, ::1] out):
        """The matrix's gradient, after ``forward``. ``total`` is ``grad`` summed over samples."""
        cdef int count, place, row, usual, j, width = out.shape[1]
        cdef Py_ssize_t sample
        cdef int* rows = &self.rows[0]
        cdef float* scales = &self.scales[0]
        with nogil:
            memset(&out[0, 0], 0, sizeof(float) * self.height * width)
            for sample in range(grad.shape[0]):
                count = self.list_unusual(sample)
                scatter_rows(&grad[sample, 0], &out[0, 0], width, rows, scales, count)
            count = self.list_usual()
            scatter_rows(&total[0], &out[0, 0], width, rows, scales, count)
            for place in range(self.places * self.coded):  # less the samples with other codes
                usual = rows[place]
                for row in range(self.starts[place], self.end(place)):
                    if row != usual:
                        for j in range(width):
                            out[usual, j] -= out[row, j]


cdef inline void vote(uint8_t* usual, uint8_t* lead, const uint8_t* voter, int size) noexcept nogil:
    """Boyer and Moore's count: a byte that most voters have ends up in ``usual``."""
    cdef int place
    for place in range(size):
        usual[place] = usual[place] if lead[place] else voter[place]
        lead[place] += 1 if usual[place] == voter[place] else -1


def scan(
    const float[:, ::1] gates,
    const float[:, ::1] inputs,
    const uint8_t[::1] first,
    const float[:, ::1] memory,
    float[:, ::1] out,
):
    """A minGRU over steps of ``memory``'s rows. The candidates are the right half of ``inputs``."""
    cdef Py_ssize_t i, rows = memory.shape[0]
    cdef int size = memory.shape[1]
    cdef const float* before
    with nogil:
        for i in range(out.shape[0]):
            before = &memory[i, 0] if i < rows else &out[i - rows, 0]
            blend(&out[i, 0], before, not first[i], &gates[i, 0], &inputs[i, size], size)


def scan_backward(
    const float[:, ::1] gates,
    const float[:, ::1] inputs,
    const uint8_t[::1] first,
    const float[:, ::1] memory,
    const float[:, ::1] states,
    const float[:, ::1] grad,
    float[:, ::1] to_inputs,
    float[:, ::1] to_memory,
):
    """``to_memory`` begins as zeros."""
    cdef Py_ssize_t i, rows = memory.shape[0]
    cdef int size = memory.shape[1]
    cdef const float* before
    with nogil:
        for i in range(grad.shape[0] - 1, -1, -1):
            before = &memory[i, 0] if i < rows else &states[i - rows, 0]
            unblend(
                &to_inputs[i, 0], &to_inputs[i, size], &to_memory[i % rows, 0], &grad[i, 0],
                before, not first[i], &gates[i, 0], &inputs[i, size], size,
            )


def pool(const uint8_t[:, :, ::1] images, int factor, uint8_t[:, :, ::1] out):
    """Shrinks each image to the brightest pixel of each block."""
    cdef Py_ssize_t image, y, j, width = images.shape[2], size = factor * width
    cdef int k
    cdef uint8_t[::1] room = np.empty(width, np.uint8)
    cdef uint8_t[::1] dark = np.zeros(size, np.uint8)
    cdef uint8_t* line = &room[0]
    cdef const uint8_t* source
    cdef uint8_t brightest
    with nogil:
        for image in range(out.shape[0]):
            for y in range(out.shape[1]):
                source = &images[image, y * factor, 0]
                if memcmp(source, &dark[0], size) == 0:
                    memset(&out[image, y, 0], 0, out.shape[2])
                    continue
                memcpy(line, source, width)
                for k in range(1, factor):
                    for j in range(width):
                        line[j] = max(line[j], source[k * width + j])
                for j in range(out.shape[2]):
                    brightest = 0
                    for k in range(factor):
                        brightest = max(brightest, line[j * factor + k])
                    out[image, y, j] = brightest
