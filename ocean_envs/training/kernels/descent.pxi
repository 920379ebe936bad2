@cython.final
cdef class Descent(Arena):
    """:class:`Optimizer`'s step for one parameter, on its own arrays, which must not move."""

    cdef public Descent following  # None, or a step to take in the same call
    cdef float[:, ::1] weight, grad, mean, square
    cdef float[::1] steps
    cdef float beta1, beta2, epsilon, decay, momentum, size, a, b, c
    cdef int iterations, height, width
    cdef bint transposed
    cdef Matmul using
    cdef float* ahead
    cdef float* x  # the direction, padded, with its longer side as its height
    cdef float* other
    cdef float* gram
    cdef float* factor

    def __init__(self, arrays, adam, muon, float decay, str routine, bint bfloat16):
        """``muon`` is None for a parameter that Adam moves."""
        self.weight, self.grad, self.mean, self.square, self.steps = arrays
        self.beta1, self.beta2, self.epsilon = adam
        self.decay = decay
        if muon is None:
            return
        self.momentum, self.size, (self.a, self.b, self.c), self.iterations = muon
        self.transposed = self.weight.shape[0] < self.weight.shape[1]
        self.height = padded(max(self.weight.shape[0], self.weight.shape[1]), 16)
        self.width = padded(min(self.weight.shape[0], self.weight.shape[1]), 16)
        cdef size_t size = <size_t> self.height * self.width
        self.using = make_matmul(self, routine, bfloat16, size)
        self.ahead, self.x, self.other = self.floats(size), self.floats(size), self.floats(size)
        self.gram, self.factor = self.floats(self.width ** 2), self.floats(self.width ** 2)

    def step(self, float rate, float shrink):
        """``shrink`` scales the gradient first."""
        with nogil:
            self._step(rate, shrink)

    cdef void _step(self, float rate, float shrink) noexcept nogil:
        if self.decay:
            self._scale(1 - rate * self.decay)
        if self.iterations:
            self._muon(rate, shrink)
        else:
            self._adam(rate, shrink)
        if self.following is not None:
            self.following._step(rate, shrink)

    cdef void _scale(self, float factor) noexcept nogil:
        cdef float* weight = &self.weight[0, 0]
        cdef Py_ssize_t j
        for j in range(self.weight.shape[0] * self.weight.shape[1]):
            weight[j] *= factor

    cdef void _adam(self, float rate, float shrink) noexcept nogil:
        cdef float* weight = &self.weight[0, 0]
        cdef float* grad = &self.grad[0, 0]
        cdef float* mean = &self.mean[0, 0]
        cdef float* square = &self.square[0, 0]
        cdef float slope, epsilon = self.epsilon, new = 1 - self.beta1, newer = 1 - self.beta2
        cdef Py_ssize_t j
        self.steps[0] += 1
        cdef float step = rate / (1 - pow(self.beta1, self.steps[0]))
        cdef float unbias = 1 / (1 - pow(self.beta2, self.steps[0]))
        for j in range(self.weight.shape[0] * self.weight.shape[1]):
            slope = shrink * grad[j]
            mean[j] = flushed(mean[j] + new * (slope - mean[j]), 1e-20)
            square[j] = flushed(square[j] + newer * (slope * slope - square[j]), 1e-30)
            weight[j] -= step * mean[j] / (sqrtf(square[j] * unbias) + epsilon)

    cdef void _muon(self, float rate, float shrink) noexcept nogil:
        cdef int rows = self.weight.shape[0], columns = self.weight.shape[1], _
        cdef float* grad = &self.grad[0, 0]
        cdef float* mean = &self.mean[0, 0]
        cdef float* weight = &self.weight[0, 0]
        cdef float* ahead = self.ahead
        cdef float slope, momentum = self.momentum
        cdef Py_ssize_t j, size = <Py_ssize_t> rows * columns
        for j in range(size):
            slope = shrink * grad[j]
            mean[j] = flushed(slope + momentum * (mean[j] - slope), 1e-20)
            ahead[j] = slope + momentum * (mean[j] - slope)
        cdef float scale = 1 / (length_of(ahead, size) + 1e-12)
        for j in range(size):
            ahead[j] *= scale
        if self.transposed:
            transpose(self.x, self.width, ahead, columns, rows, columns)
        else:
            copy_rows(self.x, self.width, ahead, columns, rows, columns)
        for _ in range(self.iterations):
            self._iterate()
        if self.transposed:
            transpose(ahead, columns, self.x, self.width, columns, rows)
        else:
            copy_rows(ahead, columns, self.x, self.width, rows, columns)
        scale = rate * self.size
        for j in range(size):
            weight[j] -= scale * ahead[j]

    cdef void _iterate(self) noexcept nogil:
        """``x = x @ (a + b * gram + c * gram @ gram)``, where ``gram = x.T @ x``."""
        cdef int j, width = self.width
        cdef float* gram = self.gram
        cdef float* factor = self.factor
        cdef float b = self.b, c = self.c
        multiply_transposed(
            &self.using, gram, NULL, self.x, width, self.x, width, width, self.height
        )
        multiply_transposed(&self.using, factor, NULL, gram, width, gram, width, width, width)
        for j in range(width * width):
            factor[j] = b * gram[j] + c * factor[j]
        for j in range(width):
            factor[j * width + j] += self.a
        cdef const float* right = packed(&self.using, self.using.right, factor, width, width)
        multiply(&self.using, self.other, NULL, 0, self.x, width, right, self.height, width, width)
        self.x, self.other = self.other, self.x


cdef inline float flushed(float mean, float least) noexcept nogil:
    """With no gradient, a running mean sinks into the denormals, where Intel's cores crawl."""
    return 0 if fabsf(mean) < least else mean


cdef double length_of(const float* values, Py_ssize_t size) noexcept nogil:
    """In lanes, since a compiler may not reorder one long sum."""
    cdef float lanes[16]
    cdef double total = 0
    cdef Py_ssize_t start, j
    memset(lanes, 0, sizeof(lanes))
    for start in range(0, size - 15, 16):
        for j in range(16):
            lanes[j] += values[start + j] * values[start + j]
    for j in range(size - size % 16, size):
        total += values[j] * values[j]
    for j in range(16):
        total += lanes[j]
    return sqrt(total)


def length(const float[::1] values not None):
    return length_of(&values[0], len(values)) if len(values) else 0.0
