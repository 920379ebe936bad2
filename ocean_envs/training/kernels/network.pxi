cdef enum:
    BLOCK = 64  # samples that go through all the layers together, and so stay in the cache
    MOST_LAYERS = 65
    NARROWEST_HALVED = 32  # below this, rounding to bfloat16 takes longer than it saves


cdef struct Layer:
    Dense dense
    int line
    bint residual
    float* active  # for each sample of a block: the activations,
    float* out  # those plus the input, if residual,
    float* to_out  # the gradient there,
    float* slope  # and the gradient before the activation


cdef struct Memory:
    int size, line, place  # it reads the layer at `place`, and the next one reads it
    Dense propose, recall
    float* before  # for each row of a block
    float* carried
    float* kept  # for each sample: 0 where an episode begins
    float* proposals  # its gates, and then its candidates
    float* states
    float* to_proposals
    float* to_states


cdef class Network(Room):
    """:class:`Policy`'s forward and backward pass over a block of samples. It serves one thread.

    ``parts`` comes from ``fused.py``. It holds the policy's own arrays, which must not move.
    """

    cdef object parts
    cdef int depth, block, activation, inputs
    cdef Layer layers[MOST_LAYERS]
    cdef Memory memory
    cdef SparseLayer sparse  # or None, and the first layer is dense
    cdef float[:, ::1] matrix, to_matrix
    cdef float[::1] bias, to_bias, mean, variance
    cdef float* scalars
    cdef float* centre
    cdef float* scale
    cdef float* to_first_bias
    cdef bint is_sparse, normalises

    def __init__(self, parts, str routine, bint halved, int steps):
        cdef int place
        cdef Layer* layer
        self.parts, self.depth = parts, len(parts.layers)
        if not 2 <= self.depth <= MOST_LAYERS:
            raise ValueError(f"a network has 2 to {MOST_LAYERS} layers, not {self.depth}")
        self.block = padded(max(BLOCK, steps if parts.memory else 0), 8)
        self.activation = TANH if parts.tanh else RELU
        self.is_sparse, self.normalises = parts.sparse is not None, parts.moments is not None
        for place in range(self.depth - 1, -1, -1):
            layer = &self.layers[place]
            if place == 0 and self.is_sparse:
                self._make_sparse()
                layer.line = padded(self.sparse.width, 16)
            else:
                layer.dense = make_dense(
                    self, parts.layers[place], routine, halved and place > 0, self.block
                )
                layer.line = layer.dense.output_line
            layer.residual = parts.residual and 0 < place < self.depth - 1
            layer.residual &= layer.dense.inputs == layer.dense.outputs
            layer.active, layer.slope = self._lines(layer.line), self._lines(layer.line)
            layer.out = self._lines(layer.line) if layer.residual else layer.active
            shared = place + 1 < self.depth and self.layers[place + 1].residual
            layer.to_out = self.layers[place + 1].to_out if shared else self._lines(layer.line)
        self.to_first_bias = self.floats(self.layers[0].line)
        if not self.is_sparse:
            self.inputs = self.layers[0].dense.inputs
            self.scalars = self._lines(padded(self.inputs, 16))
            self.centre, self.scale = self.floats(self.inputs + 16), self.floats(self.inputs + 16)
        if self.normalises:
            self.mean, self.variance = parts.moments
        self.memory.place = -1
        if parts.memory:
            self._make_memory(routine, halved)

    cdef float* _lines(self, int line) except NULL:
        return self.floats(<size_t> self.block * line)

    cdef _make_sparse(self):
        starts, scale = self.parts.sparse
        self.matrix, self.bias, self.to_matrix, self.to_bias = self.parts.layers[0]
        self.sparse = SparseLayer(
            starts, self.matrix.shape[0], self.matrix.shape[1], scale, self.block
        )
        self.inputs = self.sparse.places

    cdef _make_memory(self, str routine, bint halved):
        cdef Memory* m = &self.memory
        m.place, propose, recall = self.parts.memory
        m.propose = make_dense(self, propose, routine, halved, self.block)
        m.recall = make_dense(self, recall, routine, halved, self.block)
        m.size, m.line, m.kept = m.recall.inputs, m.recall.input_line, self._lines(1)
        m.before, m.carried = self._lines(m.line), self._lines(m.line)
        m.proposals = self._lines(m.propose.output_line)
        m.to_proposals = self._lines(m.propose.output_line)
        m.states, m.to_states = self._lines(m.line), self._lines(m.line)

    cdef void load(self, const uint8_t* samples, Py_ssize_t count) noexcept nogil:
        """Reads the weights as they are now, for observations like these."""
        cdef int place
        if self.is_sparse:
            self.sparse.load(&self.matrix[0, 0], &self.bias[0], samples, count)
        for place in range(self.is_sparse, self.depth):
            load_dense(&self.layers[place].dense)
        for place in range(self.inputs * self.normalises):
            self.centre[place] = self.mean[place]
            self.scale[place] = 1 / sqrtf(self.variance[place] + <float> 1e-8)
        if self.memory.size:
            load_dense(&self.memory.propose)
            load_dense(&self.memory.recall)

    cdef inline void read(self, int slot, const uint8_t* obs) noexcept nogil:
        """Puts an observation's bytes into the block."""
        if self.is_sparse:
            self.sparse.read(slot, obs)
        else:
            memcpy(self.scalars + slot * self.layers[0].dense.input_line, obs, 4 * self.inputs)

    cdef void forward(self, int count, int rows) noexcept nogil:
        """The block holds ``count`` samples: one or more steps of ``rows`` rows, in turn."""
        cdef int place, slot, lines = padded(count, 8)
        cdef Layer* layer = &self.layers[0]
        cdef float* x = NULL
        if self.is_sparse:
            for slot in range(count):
                self.sparse.forward(slot, layer.active + slot * layer.line)
        else:
            if self.normalises:
                standardise(
                    self.scalars, self.centre, self.scale, 10, count, layer.dense.input_line
                )
            dense_forward(&layer.dense, self.scalars, layer.active, lines)
        for place in range(1, self.depth):
            activate(layer.active, lines * layer.line, self.activation)
            if layer.residual:
                add_into(layer.out, x, layer.active, lines * layer.line)
            x, layer = layer.out, &self.layers[place]
            dense_forward(&layer.dense, x, layer.active, lines)
            if place - 1 == self.memory.place:
                remember(&self.memory, x, count, rows)
                dense_forward(&self.memory.recall, self.memory.states, layer.active, lines)

    cdef void begin_gradient(self) noexcept nogil:
        if self.is_sparse:
            memset(&self.to_matrix[0, 0], 0, 4 * <size_t> self.sparse.height * self.sparse.width)
            memset(self.to_first_bias, 0, 4 * self.layers[0].line)

    cdef void backward(self, int count, int rows) noexcept nogil:
        """Adds the block's gradient, from the last layer's ``slope``."""
        cdef int place, slot, lines = padded(count, 8)
        cdef Layer* layer = &self.layers[self.depth - 1]
        cdef Layer* below
        memset(layer.slope + count * layer.line, 0, 4 * (lines - count) * layer.line)
        for place in range(self.depth - 2, -1, -1):
            below = &self.layers[place]
            dense_backward(
                &layer.dense, below.out, layer.slope, below.to_out, layer.residual, lines
            )
            if place == self.memory.place:
                unremember(&self.memory, below.out, layer.slope, below.to_out, count, rows)
            layer = below
            unactivate(layer.slope, layer.to_out, layer.active, lines * layer.line, self.activation)
        if self.is_sparse:
            add_lines(self.to_first_bias, layer.slope, count, layer.line)
            for slot in range(count):
                self.sparse.backward(slot, layer.slope + slot * layer.line, &self.to_matrix[0, 0])
        else:
            dense_backward(&layer.dense, self.scalars, layer.slope, NULL, False, lines)

    cdef void finish_gradient(self) noexcept nogil:
        cdef int place
        if self.is_sparse:
            self.sparse.finish(self.to_first_bias, &self.to_matrix[0, 0])
            memcpy(&self.to_bias[0], self.to_first_bias, 4 * self.sparse.width)
        for place in range(self.is_sparse, self.depth):
            store_gradient(&self.layers[place].dense)
        if self.memory.size:
            store_gradient(&self.memory.propose)
            store_gradient(&self.memory.recall)

    cdef check_codes(self):
        if self.is_sparse and self.sparse.spoilt:
            raise ValueError(BAD_CODE)


cdef inline const float* state_before(Memory* m, int slot, int rows) noexcept nogil:
    return m.before + slot * m.line if slot < rows else m.states + (slot - rows) * m.line


cdef void remember(Memory* m, const float* x, int count, int rows) noexcept nogil:
    """The minGRU's scan."""
    cdef int slot
    dense_forward(&m.propose, x, m.proposals, padded(count, 8))
    for slot in range(count):
        open_and_blend(
            m.states + slot * m.line, state_before(m, slot, rows), m.kept[slot],
            m.proposals + slot * m.propose.output_line, m.size,
        )


cdef void unremember(
    Memory* m, const float* x, const float* slope, float* to_x, int count, int rows
) noexcept nogil:
    cdef int slot, at, lines = padded(count, 8), line = m.propose.output_line
    dense_backward(&m.recall, m.states, slope, m.to_states, False, lines)
    memset(m.carried, 0, 4 * rows * m.line)
    memset(m.to_proposals + count * line, 0, 4 * (lines - count) * line)
    for slot in range(count - 1, -1, -1):
        at = slot * line
        unblend(
            m.to_proposals + at, m.to_proposals + at + m.size, m.carried + slot % rows * m.line,
            m.to_states + slot * m.line, state_before(m, slot, rows), m.kept[slot],
            m.proposals + at, m.proposals + at + m.size, m.size,
        )
    dense_backward(&m.propose, x, m.to_proposals, to_x, True, lines)
