cdef enum:
    UNUSUAL_COST = 4  # an unusual scalar takes as long as this many in a full product,
    LISTING_COST = 64  # and finding a sample's unusual ones as long as this many


@cython.final
cdef class FirstLayer(Arena):
    """An encoder of bytes, of scalars, or of both in that order. With neither, a plain copy."""

    cdef int width, stride, columns, split
    cdef const uint8_t* inputs
    cdef size_t input_bytes  # in a row
    cdef bint bad_code
    cdef float* bias  # the sum of those of the two kinds of input
    cdef float* to_bias

    cdef SparseLayer sparse
    cdef float[:, ::1] matrix, to_matrix
    cdef uint8_t* codes  # one sample's, where they arrive as floats, beside scalars

    cdef Linear dense
    cdef float[::1] mean, variance, scalar_bias, to_scalar_bias, byte_bias, to_byte_bias
    cdef float* centre
    cdef float* scale
    cdef float most
    cdef float* scalars  # on the tape
    cdef bint has_bytes, has_scalars, normalises

    cdef SparseLayer unusual  # stands in for `dense` while `skips`
    cdef bint skips
    cdef float* usual
    cdef uint8_t* flags

    def __init__(
        self, int width, str routine, int block,
        bytes=None, starts=None, float scale=1, scalars=None, moments=None,
    ):
        """``bytes`` and ``scalars`` are each a weight, a bias, and where their gradients go."""
        self.width, self.columns, self.stride = width, width, padded(width, 16)
        self.bias, self.to_bias = self.floats(self.stride), self.floats(self.stride)
        self.has_bytes, self.has_scalars = bytes is not None, scalars is not None
        if self.has_bytes:
            self.matrix, self.byte_bias, self.to_matrix, self.to_byte_bias = bytes
            self.sparse = SparseLayer(starts, len(self.matrix), width, scale, routine)
            self.split = self.columns = self.sparse.places
            self.codes = <uint8_t*> self.take(self.split)
        if self.has_scalars:
            weight, self.scalar_bias, to_weight, self.to_scalar_bias = scalars
            self.dense = Linear((weight, None, to_weight, None), routine, False, block)
            self.dense.start, self.columns = self.bias, self.split + self.dense.inputs
            self.unusual = SparseLayer(None, self.dense.inputs, self.stride, 1, routine)
            size = self.dense.input_stride
            self.centre, self.scale = self.floats(size), self.floats(size)
            self.usual, self.flags = self.floats(size), <uint8_t*> self.take(size)
            self.normalises = moments is not None
            self.most = 10 if self.normalises else INFINITY
            if self.normalises:
                self.mean, self.variance = moments

    cdef reserve(self, Arena tape, size_t slots):
        if self.has_bytes:
            self.sparse.reserve(tape, slots)
        if self.has_scalars:
            self.unusual.reserve(tape, slots)
            self.scalars = tape.floats(slots * self.dense.input_stride)

    cdef point_at(self, inputs):
        cdef Dtype dtype = UINT8 if self.has_bytes and not self.has_scalars else FLOAT32
        self.inputs = <uint8_t*> data_of(inputs, "inputs", dtype, len(inputs), self.columns)
        self.input_bytes, self.bad_code = self.columns * inputs.itemsize, False

    cdef check_codes(self):
        if self.bad_code:
            raise ValueError("an observation holds a tile code that is outside its space")

    cdef inline const float* _floats(self, int64_t sample) noexcept nogil:
        return <const float*> (self.inputs + sample * self.input_bytes)

    cdef const uint8_t* _bytes(self, int64_t sample) noexcept nogil:
        if not self.has_scalars:
            return self.inputs + sample * self.input_bytes
        cdef const float* values = self._floats(sample)
        cdef uint8_t* codes = self.codes
        cdef int place, inside, outside = 0, count = self.split
        for place in range(count):
            inside = (values[place] >= 0) & (values[place] < 256)
            codes[place], outside = <int> (values[place] if inside else 0), outside | (not inside)
        self.bad_code |= outside
        return codes

    cdef inline void _prefetch(self, Block* block, int slot) noexcept nogil:
        """Asks for this slot's sample in the next block. Many at once would stall."""
        if slot >= block.ahead:
            return
        cdef const uint8_t* row = self.inputs + block.samples[block.count + slot] * self.input_bytes
        cdef size_t byte
        for byte in range(0, self.input_bytes, 64):
            prefetch(row + byte)
        prefetch(row + self.input_bytes - 1)

    cdef void load(self, const int64_t* samples, Py_ssize_t count) noexcept nogil:
        """Reads the weights as they are now, for samples like these."""
        cdef int j, number
        for j in range(self.width):
            self.bias[j] = self.byte_bias[j] if self.has_bytes else 0
            self.bias[j] += self.scalar_bias[j] if self.has_scalars else 0
        if self.has_bytes:
            for number in range(VOTERS * (count > 0)):
                vote(
                    self.sparse.usual, self.sparse.lead,
                    self._bytes(samples[count * number // VOTERS]), self.split, number == 0,
                )
            self.sparse.load(&self.matrix[0, 0], self.bias)
        if self.has_scalars:
            self.dense.load()
            for j in range(self.dense.inputs):
                self.centre[j], self.scale[j] = 0, 1
                if self.normalises:
                    self.centre[j] = self.mean[j]
                    self.scale[j] = 1 / sqrtf(self.variance[j] + <float> 1e-8)
            self.skips = count > 0 and not self.has_bytes and self._skipping_pays(samples, count)
        if self.skips:
            for j in range(self.columns):
                self.usual[j] = self.usual[j] if isfinite(self.usual[j]) else 0
                self.unusual.usual_inputs[j] = self.usual[j]
            standardise(
                self.unusual.usual_inputs, self.centre, self.scale, self.most, 1, self.columns
            )
            self.unusual.load_base(self.dense.by_input, self.bias)

    cdef bint _skipping_pays(self, const int64_t* samples, Py_ssize_t count) noexcept nogil:
        cdef int number, unusual = 0
        if self.columns <= LISTING_COST:
            return False
        for number in range(VOTERS):
            vote(
                self.usual, self.unusual.lead,
                self._floats(samples[count * number // VOTERS]), self.columns, number == 0,
            )
        for number in range(VOTERS):
            unusual += self._list_unusual(samples[count * number // VOTERS], self.unusual.rows)
        return UNUSUAL_COST * unusual < VOTERS * (self.columns - LISTING_COST)

    cdef inline int _list_unusual(self, int64_t sample, int* places) noexcept nogil:
        flag_differences(self.flags, self._floats(sample), self.usual, self.columns)
        return list_differences(self.flags, self.unusual.usual, self.columns, places)  # zeros

    cdef void _read_unusual(self, size_t slot, int64_t sample) noexcept nogil:
        cdef size_t begin = self.unusual.ends[slot]
        cdef int* places = self.unusual.rows + begin
        cdef float* scales = self.unusual.scales + begin
        cdef const float* usual = self.unusual.usual_inputs
        cdef const float* values = self._floats(sample)
        cdef const float* centre = self.centre
        cdef const float* scale = self.scale
        cdef float most = self.most
        cdef int j, k, count = self._list_unusual(sample, places)
        for k in range(count):
            j = places[k]
            scales[k] = limited((values[j] - centre[j]) * scale[j], most) - usual[j]
        self.unusual.ends[slot + 1] = begin + count

    cdef void _read_scalars(self, Block* block, float* scalars) noexcept nogil:
        cdef int slot, size = self.dense.inputs, stride = self.dense.input_stride
        for slot in range(block.count):
            self._prefetch(block, slot)
            values = self._floats(block.samples[slot]) + self.split
            memcpy(scalars + slot * stride, values, 4 * size)
        if self.normalises:
            standardise(scalars, self.centre, self.scale, self.most, block.count, stride)
        clear_padding(scalars, block.count, stride)

    cdef void forward(self, Block* block, float* out) noexcept nogil:
        cdef int slot, count = block.count
        cdef const uint8_t* codes
        cdef float* scalars
        clear_padding(out, count, self.stride)
        if self.has_bytes:
            for slot in range(count):
                codes = self._bytes(block.samples[slot])
                self.bad_code |= self.sparse.read(block.listed + slot, codes)
            for slot in range(count):
                self._prefetch(block, slot)
                self.sparse.forward(block.listed + slot, out + slot * self.stride)
        if self.skips:
            for slot in range(count):
                self._read_unusual(block.listed + slot, block.samples[slot])
            for slot in range(count):
                self._prefetch(block, slot)
                self.unusual.forward(block.listed + slot, out + slot * self.stride)
        elif self.has_scalars:
            scalars = self.scalars + block.at * self.dense.input_stride
            self._read_scalars(block, scalars)
            self.dense.forward(scalars, out, padded(count, 8), self.has_bytes)
        elif not self.has_bytes:
            for slot in range(count):
                memcpy(out + slot * self.stride, self._floats(block.samples[slot]), 4 * self.width)

    cdef void begin_gradient(self) noexcept nogil:
        memset(self.to_bias, 0, 4 * self.stride)
        if self.has_bytes:
            memset(&self.to_matrix[0, 0], 0, 4 * <size_t> self.sparse.height * self.width)

    cdef void backward(self, Block* block, const float* to_out) noexcept nogil:
        cdef int slot, count = block.count
        add_rows(self.to_bias, to_out, count, self.stride)
        for slot in range(count * self.has_bytes):
            self.sparse.backward(
                block.listed + slot, to_out + slot * self.stride, &self.to_matrix[0, 0]
            )
        for slot in range(count * self.skips):
            self.unusual.backward(
                block.listed + slot, to_out + slot * self.stride, self.dense.to_by_input
            )
        if self.has_scalars and not self.skips:
            self.dense.backward(
                self.scalars + block.at * self.dense.input_stride, to_out, NULL,
                padded(count, 8), False,
            )

    cdef void store_gradient(self) noexcept nogil:
        if self.has_bytes:
            self.sparse.finish(self.to_bias, &self.to_matrix[0, 0])
            memcpy(&self.to_byte_bias[0], self.to_bias, 4 * self.width)
        if self.skips:
            self.unusual.finish(self.to_bias, self.dense.to_by_input)
        if self.has_scalars:
            self.dense.store_gradient()
            memcpy(&self.to_scalar_bias[0], self.to_bias, 4 * self.width)
