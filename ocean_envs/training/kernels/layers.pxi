# The compiled halves of the PyTorch layers in networks/, which check their shapes.

cdef class SparseProduct(Arena):
    """A :class:`SparseLayer` over one whole batch."""

    cdef const uint8_t[:, ::1] samples
    cdef SparseLayer layer

    def __init__(self, samples, starts, shape, float scale):
        self.samples, self.layer = samples, SparseLayer(starts, shape[0], shape[1], scale)
        self.layer.reserve(self, 1)

    def forward(self, const float[:, ::1] matrix, const float[::1] bias, float[:, ::1] out):
        cdef Py_ssize_t sample, count = out.shape[0]
        cdef int number
        with nogil:
            for number in range(VOTERS * (count > 0)):
                vote(
                    self.layer.usual, self.layer.lead,
                    &self.samples[voter(number, count), 0], self.layer.places, number == 0,
                )
            self.layer.load(&matrix[0, 0], &bias[0])
            for sample in range(count):
                self.layer.read(0, &self.samples[sample, 0])
                self.layer.forward(0, &out[sample, 0])
        self.layer.check_codes()

    def backward(self, const float[:, ::1] grad, const float[::1] total, float[:, ::1] out):
        """Adds the matrix's gradient to zeros. ``total`` is ``grad`` summed over the samples."""
        cdef Py_ssize_t sample
        with nogil:
            for sample in range(grad.shape[0]):
                self.layer.read(0, &self.samples[sample, 0])
                self.layer.backward(0, &grad[sample, 0], &out[0, 0])
            self.layer.finish(&total[0], &out[0, 0])


def scan(
    float[:, ::1] proposals, const uint8_t[::1] first, const float[:, ::1] memory, float[:, ::1] out
):
    """A minGRU over steps of ``memory``'s rows. The gates in ``proposals`` become sigmoids."""
    cdef Py_ssize_t i, rows = memory.shape[0]
    cdef const float* before
    with nogil:
        for i in range(out.shape[0]):
            before = &memory[i, 0] if i < rows else &out[i - rows, 0]
            mingru_step(&out[i, 0], before, not first[i], &proposals[i, 0], memory.shape[1])


def scan_backward(
    const float[:, ::1] proposals, const uint8_t[::1] first, const float[:, ::1] memory,
    const float[:, ::1] states, const float[:, ::1] grad,
    float[:, ::1] to_proposals, float[:, ::1] to_memory,
):
    """``to_memory`` begins as zeros."""
    cdef Py_ssize_t i, rows = memory.shape[0], size = memory.shape[1]
    cdef const float* before
    with nogil:
        for i in range(grad.shape[0] - 1, -1, -1):
            before = &memory[i, 0] if i < rows else &states[i - rows, 0]
            mingru_step_backward(
                &to_proposals[i, 0], &to_proposals[i, size], &to_memory[i % rows, 0], &grad[i, 0],
                before, not first[i], &proposals[i, 0], size,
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


def column_sums(const float[:, ::1] values, centre):
    """For each column: the sum of its distances from ``centre``, and the sum of their squares."""
    cdef size_t rows = values.shape[0], width = values.shape[1]
    cdef const float* middle = <float*> data_of(centre, "centre", FLOAT32, width, 1)
    cdef double[:, ::1] sums = np.zeros((2, width))
    if rows and width:
        with nogil:
            add_moments(&sums[0, 0], &sums[1, 0], &values[0, 0], middle, rows, width)
    return np.asarray(sums)
