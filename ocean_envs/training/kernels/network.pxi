cdef enum:
    MOST_LAYERS = 65


cdef class Loss:
    """What :meth:`Network.gradient` descends. A compiled subclass gives the formula."""

    cdef void block_slopes(
        self, const int64_t* samples, int count, int ahead,
        const float* out, float* to_out, int stride,
    ) noexcept nogil:
        """Fills ``to_out`` with the gradient of the summed loss at ``out``, for ``count`` samples.

        ``samples`` goes on with the ``ahead`` that come next, which are worth a prefetch.
        """


cdef const int64_t* checked_samples(samples, Py_ssize_t size) except? NULL:
    cdef Py_ssize_t k, count = len(samples)
    cdef const int64_t* numbers = <int64_t*> data_of(samples, "samples", INT64, count, 1)
    for k in range(count):
        if <uint64_t> numbers[k] >= <uint64_t> size:
            raise ValueError(f"there is no sample {numbers[k]} among {size}")
    return numbers


cdef struct Layer:
    void* linear  # a Linear, but for the first
    int width, stride
    bint residual
    float* active  # on the tape: the activations,
    float* out  # and those plus the input, if residual
    float* to_out  # for one block: the gradient there,
    float* slope  # and that before the activation


cdef class Network(Arena):
    """A policy's forward and backward pass, for one thread. It reads the policy's own arrays.

    ``inputs`` are prepared observations, or the output of an encoder that the kernels do not run.
    ``out`` has a row for each sample, with its value last.
    """

    cdef object table  # None, or what works out the first layer's matrix from other weights
    cdef FirstLayer encoder
    cdef MinGRU mingru
    cdef list linears
    cdef Layer layers[MOST_LAYERS]
    cdef Layer* head
    cdef Layer state  # the memory's width and stride
    cdef int depth, activation, memory_place, memory_size, features, block_size
    cdef bint encodes, loaded, awaits_backward
    cdef Arena tape
    cdef size_t slots

    # The batch at hand.
    cdef Py_ssize_t rows, blocks
    cdef int steps, block_rows
    cdef bint taping  # whether each block has a place of its own on the tape, for `backward`
    cdef int64_t[::1] order  # its samples, block after block
    cdef const uint8_t* first
    cdef float* memory

    def __init__(
        self, dict first_layer, table, list layers, memory, bint tanh, bint residual,
        str routine, bint bfloat16, int steps,
    ):
        """``memory`` is None, or the layer that a minGRU reads and the arrays of its two """
        cdef int place
        cdef Layer* layer
        cdef Linear linear
        self.table, self.depth, width = table, len(layers) + 1, layers[0][0].shape[1]
        if not 2 <= self.depth <= MOST_LAYERS:
            raise ValueError(f"a network has 2 to {MOST_LAYERS} layers, not {self.depth}")
        size = self.block_size = padded(max(BLOCK, steps if memory else 0), 8)
        self.activation, self.head = TANH if tanh else RELU, &self.layers[self.depth - 1]
        self.encoder = FirstLayer(width, routine, size, **first_layer)
        self.encodes = self.encoder.has_bytes or self.encoder.has_scalars
        self.linears = [Linear(arrays, routine, bfloat16, size) for arrays in layers]
        for place in range(self.depth - 1, -1, -1):
            layer = &self.layers[place]
            layer.width = width
            if place:
                linear = self.linears[place - 1]
                layer.linear, layer.width = <void*> linear, linear.outputs
                square = linear.inputs == linear.outputs
                layer.residual = residual and square and layer != self.head
            layer.stride = padded(layer.width, 16)
            layer.slope = self.floats(size * layer.stride)
            shared = layer != self.head and layer[1].residual
            layer.to_out = layer[1].to_out if shared else self.floats(size * layer.stride)
        self.memory_place, self.features = -1, self.layers[self.depth - 2].width
        if memory:
            self.memory_place = memory[0]
            self.linears += [Linear(each, routine, bfloat16, size) for each in memory[1:]]
            self.mingru = MinGRU(*self.linears[self.depth - 1 :], size)
            self.memory_size = self.state.width = self.mingru.size
            self.state.stride = self.mingru.stride
            self.features += self.memory_size * (self.memory_place == self.depth - 2)
        self.order = np.zeros(1, np.int64)

    def act(self, inputs, first, memory, out, bint reload):
        """One step, which updates ``memory``. ``reload`` says that the weights have changed."""
        self._begin(inputs, None, first, memory, False)
        self._run(out, None, reload or not self.loaded)

    def forward(self, inputs, samples not None, first, first_memory, out, features):
        """``samples`` index ``inputs`` and ``first``: with a memory, its rows step after step.

        ``features`` is None, or gets what the head reads.
        """
        self._begin(inputs, samples, first, first_memory, True)
        self._run(out, features, True)
        self.awaits_backward = True

    cdef _run(self, out, features, bint reload):
        cdef Py_ssize_t number, count = self.rows * self.steps
        cdef float* outputs = <float*> data_of(out, "out", FLOAT32, count, self.head.width, True)
        cdef float* read = NULL
        cdef Layer* last = self.head - 1
        cdef Block block
        if features is not None:
            read = <float*> data_of(features, "features", FLOAT32, count, self.features, True)
        if reload and self.table:
            self.table.forward()
        with nogil:
            if reload:
                self._load()
            for number in range(self.blocks):
                block = self._block(number)
                block.ahead *= self.taping  # in acting, the processor foresees reads in order
                self._forward(&block)
                self._write(&block, outputs, self.head.width, self.head.active, self.head)
                if read:
                    self._write(&block, read, self.features, last.out, last)
                if read and self.features > last.width:
                    self._write(
                        &block, read + last.width, self.features, self.mingru.states, &self.state
                    )
                if self.memory_size and not self.taping:
                    self._write(
                        &block, self.memory, self.memory_size, self.mingru.states, &self.state
                    )
        self.encoder.check_codes()

    def backward(self, to_out, to_features, to_inputs):
        """Writes the last ``forward``'s gradient, and for an unknown encoder ``to_inputs``."""
        if not self.awaits_backward:
            raise ValueError("backward must follow forward")
        cdef Py_ssize_t number, count = self.rows * self.steps
        cdef float* slopes = <float*> data_of(to_out, "to_out", FLOAT32, count, self.head.width)
        cdef float* to_read = NULL
        cdef float* to_first = NULL
        cdef Layer* first = self.layers
        cdef Layer* last = self.head - 1
        cdef Block block
        if to_features is not None:
            to_read = <float*> data_of(to_features, "to_features", FLOAT32, count, self.features)
        if not self.encodes:
            to_first = <float*> data_of(to_inputs, "to_inputs", FLOAT32, count, first.width, True)
        elif to_inputs is not None:
            raise ValueError("to_inputs must be None where the kernels run the encoder")
        with nogil:
            self.encoder.begin_gradient()
            for number in range(self.blocks - 1, -1, -1):  # the last are still in the cache
                block = self._block(number)
                self._read(&block, slopes, self.head.width, self.head.slope, self.head)
                if to_read:
                    self._read(&block, to_read, self.features, last.to_out, last)
                if to_read and self.features > last.width:
                    self._read(
                        &block, to_read + last.width, self.features, self.mingru.to_states,
                        &self.state,
                    )
                self._backward(&block, to_read != NULL)
                if to_first:
                    block.at = 0
                    self._write(&block, to_first, first.width, first.slope, first)
            self._store_gradient()
        if self.table:
            self.table.backward()

    def gradient(self, inputs, samples not None, first, first_memory, Loss loss not None):
        """Both passes around a compiled loss, for each block while it is in the cache."""
        cdef Py_ssize_t number
        cdef Layer* head = self.head
        cdef Block block
        if not self.encodes:
            raise ValueError("gradient needs an encoder that the kernels run")
        if (loss.size, loss.outputs + 1) != (len(inputs), head.width):
            raise ValueError(
                f"the loss has {loss.size} samples of {loss.outputs} outputs, "
                f"and the network {len(inputs)} of {head.width - 1}"
            )
        self._begin(inputs, samples, first, first_memory, False)
        if self.table:
            self.table.forward()
        with nogil:
            self._load()
            self.encoder.begin_gradient()
            for number in range(self.blocks):
                block = self._block(number)
                self._forward(&block)
                loss.block_slopes(
                    block.samples, block.count, block.ahead, head.active, head.slope, head.stride
                )
                self._backward(&block, False)
            self._store_gradient()
        self.encoder.check_codes()
        if self.table:
            self.table.backward()

    # ---- A batch, and its blocks

    cdef _begin(self, inputs, samples, first, memory, bint taping):
        """Without ``samples``, the batch is one step of all the inputs."""
        cdef Py_ssize_t size = len(inputs), count = size if samples is None else len(samples)
        cdef const int64_t* given = NULL
        cdef Py_ssize_t rows = count, steps = 1, done = 0, start, row, step
        if samples is not None:
            given = checked_samples(samples, size)
        self.awaits_backward, self.taping = False, taping
        self.encoder.point_at(inputs)
        if self.memory_size:
            rows = count if samples is None or memory is None else len(memory)
            self.first = <uint8_t*> data_of(first, "first", UINT8, size, 1)
            self.memory = <float*> data_of(
                memory, "memory", FLOAT32, rows, self.memory_size, samples is None
            )
            steps = count // rows if rows else 1
            if steps * rows != count or not 0 < steps <= self.block_size:
                raise ValueError(
                    f"{count} samples are not 1 to {self.block_size} steps of {rows} rows"
                )
        self.rows, self.steps, self.block_rows = rows, steps, self.block_size // steps
        self.blocks = (rows + self.block_rows - 1) // self.block_rows
        self._reserve(max(self.blocks * taping, 1) * self.block_size)
        if count > self.order.shape[0]:
            self.order = np.empty(count, np.int64)
        cdef int64_t* order = &self.order[0]
        while done < count:
            start = done // steps
            for step in range(steps):
                for row in range(start, min(start + self.block_rows, rows)):
                    order[done] = given[step * rows + row] if given else row
                    done += 1

    cdef _reserve(self, size_t slots):
        cdef Layer* layer
        if slots <= self.slots:
            return
        self.tape, self.slots = Arena(), 0
        for place in range(self.depth):
            layer = &self.layers[place]
            layer.active = self.tape.floats(slots * layer.stride)
            layer.out = self.tape.floats(slots * layer.stride) if layer.residual else layer.active
        self.encoder.reserve(self.tape, slots)
        if self.memory_size:
            self.mingru.reserve(self.tape, slots)
        self.slots = slots

    cdef inline Block _block(self, Py_ssize_t number) noexcept nogil:
        cdef Py_ssize_t row = number * self.block_rows, done = row * self.steps
        cdef int rows = min(self.rows - row, self.block_rows), count = rows * self.steps
        cdef int ahead = min(self.rows * self.steps - done - count, count)
        return Block(
            row, rows, self.steps, count, &self.order[done], ahead,
            number * self.block_size * self.taping, done * self.taping,
        )

    cdef void _write(
        self, Block* block, float* batch, size_t columns, const float* tape, Layer* layer
    ) noexcept nogil:
        """Copies a block's values of a layer to their places in an array of the whole batch."""
        cdef int step
        for step in range(block.steps):
            copy_rows(
                batch + (step * self.rows + block.row) * columns, columns,
                tape + (block.at + step * block.rows) * layer.stride, layer.stride,
                block.rows, layer.width,
            )

    cdef void _read(
        self, Block* block, const float* batch, size_t columns, float* grad, Layer* layer
    ) noexcept nogil:
        """The reverse, for a gradient."""
        cdef int step
        memset(grad, 0, 4 * padded(block.count, 8) * layer.stride)
        for step in range(block.steps):
            copy_rows(
                grad + step * block.rows * layer.stride, layer.stride,
                batch + (step * self.rows + block.row) * columns, columns, block.rows, layer.width,
            )

    # ---- The passes

    cdef void _load(self) noexcept nogil:
        cdef int place
        self.encoder.load(&self.order[0], self.rows * self.steps)
        for place in range(1, self.depth):
            (<Linear> self.layers[place].linear).load()
        if self.memory_size:
            self.mingru.propose.load()
            self.mingru.recall.load()
        self.loaded = True

    cdef void _forward(self, Block* block) noexcept nogil:
        cdef int place, count = padded(block.count, 8)
        cdef Layer* layer = self.layers
        cdef float* x = NULL
        cdef float* y = layer.active + block.at * layer.stride
        self.encoder.forward(block, y)
        for place in range(self.depth - 1):
            activate(y, count * layer.stride, self.activation)
            if layer.residual:
                add_into(layer.out + block.at * layer.stride, x, y, count * layer.stride)
            x = layer.out + block.at * layer.stride
            layer += 1
            y = layer.active + block.at * layer.stride
            (<Linear> layer.linear).forward(x, y, count, False)
            if place == self.memory_place:
                self.mingru.forward(block, self.first, self.memory, x, y)

    cdef void _backward(self, Block* block, bint from_features) noexcept nogil:
        """Adds the gradient from the head's ``slope``, and perhaps that at the head's inputs."""
        cdef int place, count = padded(block.count, 8)
        cdef Layer* layer = self.head
        cdef Layer* below
        cdef const float* x
        cdef bint given
        clear_padding(layer.slope, block.count, layer.stride)
        for place in range(self.depth - 2, -1, -1):
            below, given = layer - 1, from_features and layer == self.head
            x = below.out + block.at * below.stride
            (<Linear> layer.linear).backward(
                x, layer.slope, below.to_out, count, given or layer.residual
            )
            if place == self.memory_place:
                self.mingru.backward(block, x, layer.slope, below.to_out, given)
            layer = below
            activate_backward(
                layer.slope, layer.to_out, layer.active + block.at * layer.stride,
                count * layer.stride, self.activation,
            )
        self.encoder.backward(block, layer.slope)

    cdef void _store_gradient(self) noexcept nogil:
        cdef int place
        self.encoder.store_gradient()
        for place in range(1, self.depth):
            (<Linear> self.layers[place].linear).store_gradient()
        if self.memory_size:
            self.mingru.propose.store_gradient()
            self.mingru.recall.store_gradient()
