cdef enum:
    VOTERS = 15  # samples that vote on each place's usual byte

BAD_CODE = "an observation holds a tile code that is outside its space"


@cython.final
cdef class SparseLayer(Room):
    """Bytes times a matrix, at a cost for only those bytes that are unusual.

    Without ``starts``, a byte times ``scale`` multiplies its place's row of the matrix. With them,
    it is a code and picks the row ``starts[place] + code``. The product of the usual bytes is
    worked out once, and each sample adds its differences. Any choice of them gives the same result.
    """

    cdef int places, height, width, slots
    cdef bint coded, spoilt
    cdef float scale
    cdef uint8_t* usual
    cdef uint8_t* lead
    cdef int* starts
    cdef int* rows  # for each slot, what its sample adds: rows, their scales and how many
    cdef float* scales
    cdef int* counts
    cdef float* base
    cdef float* changes
    cdef const float* table

    def __init__(self, const int[::1] starts, int height, int width, float scale, int slots):
        cdef int place
        self.coded, self.scale, self.slots = starts is not None, scale, slots
        self.height, self.width = height, width
        self.places = starts.shape[0] if self.coded else height
        self.usual = <uint8_t*> self.take(self.places)
        self.lead = <uint8_t*> self.take(self.places)
        self.starts = <int*> self.take(self.places + 1)
        self.rows = <int*> self.take(<size_t> slots * (self.places + 1))
        self.scales = self.floats(<size_t> slots * (self.places + 1))
        self.counts, self.base = <int*> self.take(slots), self.floats(width)
        if self.coded:
            self.changes = self.floats(<size_t> height * width)
            for place in range(self.places):
                self.starts[place] = starts[place]
            self.starts[self.places] = height
            for place in range(self.places + 1):
                self.scales[place] = 1

    cdef void load(
        self, const float* matrix, const float* bias, const uint8_t* samples, Py_ssize_t count
    ) noexcept nogil:
        """Gets ready for samples like these."""
        cdef int place, row, j, width = self.width
        cdef const float* usual
        cdef const float* line
        cdef float* change
        cdef Py_ssize_t voter, apart = max(count // VOTERS, 1) * self.places
        memset(self.lead, 0, self.places)
        for voter in range(min(count, VOTERS)):
            vote(self.usual, self.lead, samples + voter * apart, self.places)
        self.spoilt, self.table = False, matrix
        if self.coded:
            self.table = self.changes
            for place in range(self.places):
                if self.starts[place] + self.usual[place] >= self.starts[place + 1]:
                    self.usual[place] = 0
                usual = matrix + <size_t> (self.starts[place] + self.usual[place]) * width
                for row in range(self.starts[place], self.starts[place + 1]):
                    line = matrix + <size_t> row * width
                    change = self.changes + <size_t> row * width
                    for j in range(width):
                        change[j] = line[j] - usual[j]
        gather_rows(self.base, bias, matrix, width, self.rows, self.scales, self._list_usual())

    cdef int _list_usual(self) noexcept nogil:
        cdef int place, count = 0
        for place in range(self.places):
            if self.coded:
                self.rows[count] = self.starts[place] + self.usual[place]
                count += 1
            else:
                self.rows[count], self.scales[count] = place, self.scale * self.usual[place]
                count += self.usual[place] != 0
        return count

    cdef inline float* _scales(self, int slot) noexcept nogil:
        return self.scales if self.coded else self.scales + <size_t> slot * (self.places + 1)

    cdef void read(self, int slot, const uint8_t* sample) noexcept nogil:
        """Lists a sample's differences in a slot. A code with no row sets ``spoilt``."""
        cdef int* rows = self.rows + <size_t> slot * (self.places + 1)
        cdef float* scales = self._scales(slot)
        cdef const int* starts = self.starts
        cdef const uint8_t* usual = self.usual
        cdef float scale = self.scale
        cdef int k, place, outside = 0, count = list_differences(sample, usual, self.places, rows)
        if self.coded:
            for k in range(count):
                place = rows[k]
                rows[k] = starts[place] + sample[place]
                outside |= rows[k] >= starts[place + 1]
        else:
            for k in range(count):
                scales[k] = scale * (sample[rows[k]] - usual[rows[k]])
        self.spoilt |= outside
        self.counts[slot] = 0 if outside else count

    cdef inline void forward(self, int slot, float* out) noexcept nogil:
        cdef int* rows = self.rows + <size_t> slot * (self.places + 1)
        gather_rows(
            out, self.base, self.table, self.width, rows, self._scales(slot), self.counts[slot]
        )

    cdef inline void backward(self, int slot, const float* grad, float* to_matrix) noexcept nogil:
        cdef int* rows = self.rows + <size_t> slot * (self.places + 1)
        scatter_rows(grad, to_matrix, self.width, rows, self._scales(slot), self.counts[slot])

    cdef void finish(self, const float* total, float* to_matrix) noexcept nogil:
        """Adds the usual bytes' share of the gradient. ``total`` is the sum over all samples."""
        cdef int place, row, j, width = self.width
        cdef float* usual
        cdef float* other
        scatter_rows(total, to_matrix, width, self.rows, self.scales, self._list_usual())
        for place in range(self.places * self.coded):  # less the samples with other codes
            usual = to_matrix + <size_t> self.rows[place] * width
            for row in range(self.starts[place], self.starts[place + 1]):
                other = to_matrix + <size_t> row * width
                if other != usual:
                    for j in range(width):
                        usual[j] -= other[j]


cdef inline void vote(uint8_t* usual, uint8_t* lead, const uint8_t* voter, int size) noexcept nogil:
    """Boyer and Moore's count: a byte that most voters have ends up in ``usual``."""
    cdef int place
    cdef uint8_t ours, theirs, ahead
    for place in range(size):
        ours, theirs, ahead = usual[place], voter[place], lead[place]
        ours = ours if ahead else theirs
        usual[place], lead[place] = ours, ahead + 2 * (ours == theirs) - 1
