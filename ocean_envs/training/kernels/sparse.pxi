cdef extern from "differences.h" nogil:
    int list_differences(const uint8_t* a, const uint8_t* b, int size, int* places)
    int list_rows(
        const uint8_t* sample, const uint8_t* usual, const int* starts, int size, bint coded,
        int* rows, bint avx512,
    )

cdef enum:
    VOTERS = 15  # samples that vote on each place's usual value

ctypedef fused Value:
    uint8_t
    float


@cython.final
cdef class SparseLayer(Arena):
    """Inputs times a matrix, at a cost for only those inputs that are unusual.

    Without ``starts``, an input multiplies its place's row of the matrix. With them, it is a code
    and picks the row ``starts[place] + code``. The product of the usual inputs is worked out once,
    and each sample adds its differences. Any choice of them gives the same result.
    """

    cdef int places, height, width
    cdef bint coded, avx512
    cdef float scale
    cdef uint8_t* usual  # bytes,
    cdef float* usual_inputs  # and as they multiply the matrix, which is 1 for a code
    cdef int* usual_rows
    cdef uint8_t* lead
    cdef int* starts
    cdef float* base
    cdef float* changes
    cdef const float* table
    # The sample in a slot adds these rows, from `ends[slot]` up to `ends[slot + 1]`.
    cdef int* rows
    cdef float* scales
    cdef size_t* ends

    def __init__(self, const int[::1] starts, int height, int width, float scale, str routine):
        cdef int place
        self.avx512 = routines().index(routine) + 1 >= WITH_AVX512
        self.coded, self.scale, self.height, self.width = starts is not None, scale, height, width
        self.places = starts.shape[0] if self.coded else height
        self.usual, self.lead = <uint8_t*> self.take(self.places), <uint8_t*> self.take(self.places)
        self.usual_rows, self.usual_inputs = <int*> self.take(self.places), self.floats(self.places)
        self.starts, self.base = <int*> self.take(self.places + 1), self.floats(width)
        self.changes = self.floats(<size_t> height * width * self.coded)
        for place in range(self.places):
            self.usual_rows[place] = self.starts[place] = starts[place] if self.coded else place
            self.usual_inputs[place] = 1
        self.starts[self.places] = height

    cdef reserve(self, Arena tape, size_t slots):
        """Only the pages that differences reach are ever touched."""
        self.rows = <int*> tape.take(slots * self.places + 16)
        self.scales = tape.floats(slots * self.places * (not self.coded))
        self.ends = <size_t*> tape.take(2 * slots + 2)

    cdef void load(self, const float* matrix, const float* bias) noexcept nogil:
        """Gets ready for samples like ``usual``."""
        cdef int place, row, j, width = self.width
        cdef const float* usual
        cdef const float* other
        cdef float* change
        for place in range(self.places):
            if not self.coded:
                self.usual_inputs[place] = self.scale * self.usual[place]
                continue
            if self.starts[place] + self.usual[place] >= self.starts[place + 1]:
                self.usual[place] = 0
            self.usual_rows[place] = self.starts[place] + self.usual[place]
            usual = matrix + <size_t> self.usual_rows[place] * width
            for row in range(self.starts[place], self.starts[place + 1]):
                other, change = matrix + <size_t> row * width, self.changes + <size_t> row * width
                for j in range(width):
                    change[j] = other[j] - usual[j]
        self.load_base(matrix, bias)

    cdef void load_base(self, const float* matrix, const float* bias) noexcept nogil:
        self.table = <const float*> self.changes if self.coded else matrix
        gather_rows(
            self.base, bias, matrix, self.width, self.usual_rows, self.usual_inputs, self.places
        )

    cdef bint read(self, size_t slot, const uint8_t* sample) noexcept nogil:
        """Lists a sample's differences after the last slot's. True if a code has no row."""
        cdef int* rows = self.rows + self.ends[slot]
        cdef float* scales = self._scales(slot)
        cdef const uint8_t* usual = self.usual
        cdef float scale = self.scale
        cdef int k, count
        count = list_rows(sample, usual, self.starts, self.places, self.coded, rows, self.avx512)
        for k in range(0 if self.coded else count):
            scales[k] = scale * (sample[rows[k]] - usual[rows[k]])
        self.ends[slot + 1] = self.ends[slot] + max(count, 0)
        return count < 0

    cdef inline float* _scales(self, size_t slot) noexcept nogil:
        return self.usual_inputs if self.coded else self.scales + self.ends[slot]

    cdef inline void forward(self, size_t slot, float* out) noexcept nogil:
        gather_rows(
            out, self.base, self.table, self.width,
            self.rows + self.ends[slot], self._scales(slot), self.ends[slot + 1] - self.ends[slot],
        )

    cdef void backward(self, size_t slot, const float* grad, float* to_matrix) noexcept nogil:
        scatter_rows(
            grad, to_matrix, self.width,
            self.rows + self.ends[slot], self._scales(slot), self.ends[slot + 1] - self.ends[slot],
        )

    cdef void finish(self, const float* total, float* to_matrix) noexcept nogil:
        """Adds the usual inputs' share of the gradient. ``total`` is the sum over all samples."""
        cdef int place, row, j, width = self.width
        cdef float* usual
        cdef float* other
        scatter_rows(total, to_matrix, width, self.usual_rows, self.usual_inputs, self.places)
        for place in range(self.places * self.coded):  # less the samples with other codes
            usual = to_matrix + <size_t> self.usual_rows[place] * width
            for row in range(self.starts[place], self.starts[place + 1]):
                other = to_matrix + <size_t> row * width
                if other != usual:
                    for j in range(width):
                        usual[j] -= other[j]


cdef inline void vote(
    Value* usual, uint8_t* lead, const Value* values, int size, bint opening
) noexcept nogil:
    """Boyer and Moore's count: a value that most voters have ends up in ``usual``."""
    cdef int place
    cdef Value ours, theirs
    cdef uint8_t ahead
    if opening:
        memset(lead, 0, size)
    for place in range(size):
        ours, theirs, ahead = usual[place], values[place], lead[place]
        ours = ours if ahead else theirs
        usual[place], lead[place] = ours, ahead + 2 * (ours == theirs) - 1
