cdef enum:
    NARROWEST_BFLOAT16 = 32  # below this, rounding takes longer than it saves


@cython.final
cdef class Linear(Arena):
    """A linear layer, or a part of one. Rows of inputs and outputs are padded with zeros."""

    cdef int inputs, outputs, input_stride, output_stride
    cdef Matmul using
    cdef float[:, :] weight, to_weight  # PyTorch's own
    cdef float[::1] bias, to_bias
    cdef bint has_bias
    cdef float* by_input  # the weight, padded: with a row for each input, or for each output
    cdef float* by_output
    cdef float* forward_weight  # those, packed
    cdef float* backward_weight
    cdef float* start  # the bias, padded
    cdef float* to_by_input
    cdef float* to_start

    def __init__(self, arrays, str routine, bint bfloat16, int block):
        """``arrays`` are the weight, the bias or None, and where their gradients go."""
        self.weight, self.bias, self.to_weight, self.to_bias = arrays
        self.outputs, self.inputs = self.weight.shape[0], self.weight.shape[1]
        self.input_stride, self.output_stride = padded(self.inputs, 16), padded(self.outputs, 16)
        self.has_bias = self.bias is not None
        cdef size_t size = <size_t> self.input_stride * self.output_stride
        cdef size_t longest = max(self.input_stride, self.output_stride)
        bfloat16 &= min(self.inputs, self.outputs) >= NARROWEST_BFLOAT16
        self.using = make_matmul(self, routine, bfloat16, block * longest)
        self.forward_weight = self.by_input = self.floats(size)
        self.backward_weight = self.by_output = self.floats(size)
        if self.using.routine == WITH_BFLOAT16:
            self.forward_weight = self.floats(size // 2)
            self.backward_weight = self.floats(size // 2)
        self.start, self.to_start = self.floats(longest), self.floats(longest)
        self.to_by_input = self.floats(size)

    cdef void load(self) noexcept nogil:
        """Reads the weights as they are now."""
        cdef int inputs = self.input_stride, outputs = self.output_stride
        cdef size_t stride = self.weight.strides[0] // 4
        transpose(self.by_input, outputs, &self.weight[0, 0], stride, self.outputs, self.inputs)
        copy_rows(self.by_output, inputs, &self.weight[0, 0], stride, self.outputs, self.inputs)
        packed(&self.using, self.forward_weight, self.by_input, inputs, outputs)
        packed(&self.using, self.backward_weight, self.by_output, outputs, inputs)
        if self.has_bias:
            memcpy(self.start, &self.bias[0], 4 * self.outputs)

    cdef void forward(self, const float* x, float* y, int count, bint adding) noexcept nogil:
        """``adding`` adds to ``y``, in place of the bias."""
        multiply(
            &self.using, y, y if adding else self.start, self.output_stride * adding,
            x, self.input_stride, self.forward_weight, count, self.output_stride, self.inputs,
        )

    cdef void backward(
        self, const float* x, const float* to_y, float* to_x, int count, bint adding
    ) noexcept nogil:
        multiply_transposed(
            &self.using, self.to_by_input, self.to_by_input, x, self.input_stride, to_y,
            padded(self.inputs, 8), self.output_stride, count,
        )
        if self.has_bias:
            add_rows(self.to_start, to_y, count, self.output_stride)
        if to_x:
            multiply(
                &self.using, to_x, to_x if adding else NULL, self.input_stride, to_y,
                self.output_stride, self.backward_weight, count, self.input_stride, self.outputs,
            )

    cdef void store_gradient(self) noexcept nogil:
        """Hands over what ``backward`` has added up, and begins again."""
        transpose(
            &self.to_weight[0, 0], self.to_weight.strides[0] // 4,
            self.to_by_input, self.output_stride, self.inputs, self.outputs,
        )
        if self.has_bias:
            memcpy(&self.to_bias[0], self.to_start, 4 * self.outputs)
        memset(self.to_by_input, 0, 4 * <size_t> self.input_stride * self.output_stride)
        memset(self.to_start, 0, 4 * self.output_stride)
