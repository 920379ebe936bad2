"""The compiled halves of the layers in layers.py, which checks shapes. All release the GIL."""

import numpy as np

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memset

from ocean_envs.training.kernels.vector_loops cimport (
    blend,
    gather_rows,
    list_differences,
    scatter_rows,
    unblend,
)

include "room.pxi"
include "sparse.pxi"


cdef class SparseProduct:
    """A :class:`SparseLayer` over one whole batch."""

    cdef const uint8_t[:, ::1] samples
    cdef SparseLayer layer

    def __init__(self, samples, starts, shape, float scale):
        self.samples, self.layer = samples, SparseLayer(starts, shape[0], shape[1], scale, 1)

    def forward(self, const float[:, ::1] matrix, const float[::1] bias, float[:, ::1] out):
        cdef Py_ssize_t sample
        with nogil:
            self.layer.load(&matrix[0, 0], &bias[0], &self.samples[0, 0], out.shape[0])
            for sample in range(out.shape[0]):
                self.layer.read(0, &self.samples[sample, 0])
                self.layer.forward(0, &out[sample, 0])
        if self.layer.spoilt:
            raise ValueError(BAD_CODE)

    def backward(self, const float[:, ::1] grad, const float[::1] total, float[:, ::1] out):
        """Adds the matrix's gradient to zeros. ``total`` is ``grad`` summed over the samples."""
        cdef Py_ssize_t sample
        with nogil:
            for sample in range(grad.shape[0]):
                self.layer.read(0, &self.samples[sample, 0])
                self.layer.backward(0, &grad[sample, 0], &out[0, 0])
            self.layer.finish(&total[0], &out[0, 0])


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


def pool(const uint8_t[:, ::1] images, const int[::1] blocks, uint8_t[:, ::1] out):
    """Brings zeros up to the brightest pixel of each block. A pixel in no block has -1."""
    cdef int k, pixel, size = images.shape[1]
    cdef uint8_t[::1] dark = np.zeros(size, np.uint8)
    cdef int[::1] lit = np.empty(size + 1, np.intc)
    cdef const uint8_t* source
    cdef uint8_t* target
    cdef Py_ssize_t image
    with nogil:
        for image in range(images.shape[0]):
            source, target = &images[image, 0], &out[image, 0]
            for k in range(list_differences(source, &dark[0], size, &lit[0])):
                pixel = lit[k]
                if blocks[pixel] >= 0:
                    target[blocks[pixel]] = max(target[blocks[pixel]], source[pixel])
