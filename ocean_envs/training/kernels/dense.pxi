cdef struct Dense:
    # A linear layer, or a part of one. Lines of inputs and outputs are padded with zeros.
    int inputs, outputs, input_line, output_line
    Multiplier using
    const float* weight  # PyTorch's own, with `line` floats for each output
    const float* bias  # or NULL
    float* to_weight
    float* to_bias
    size_t line
    float* forth  # the weight, padded: with a line for each input, and with one for each output
    float* back
    float* forth_paired
    float* back_paired
    float* start  # the bias, padded
    float* to_forth
    float* to_start


cdef Dense make_dense(Room room, tuple arrays, str routine, bint halved, int block) except *:
    """``arrays`` are the weight, the bias, and where their gradients go."""
    cdef float[:, :] weight = arrays[0], to_weight = arrays[2]
    cdef float[::1] bias = arrays[1], to_bias = arrays[3]
    cdef Dense dense
    dense.outputs, dense.inputs = weight.shape[0], weight.shape[1]
    dense.weight, dense.to_weight = &weight[0, 0], &to_weight[0, 0]
    dense.bias, dense.to_bias = NULL, NULL
    if bias is not None:
        dense.bias, dense.to_bias = &bias[0], &to_bias[0]
    dense.line = weight.strides[0] // sizeof(float)
    dense.input_line, dense.output_line = padded(dense.inputs, 16), padded(dense.outputs, 16)
    cdef size_t size = <size_t> dense.input_line * dense.output_line
    halved = halved and min(dense.inputs, dense.outputs) >= NARROWEST_HALVED
    cdef int longest = max(dense.input_line, dense.output_line)
    dense.using = multiplier(room, routine, halved, block * longest)
    dense.forth, dense.back = room.floats(size), room.floats(size)
    dense.to_forth = room.floats(size)
    dense.forth_paired, dense.back_paired = dense.forth, dense.back
    if dense.using.routine == WITH_BFLOAT16:
        dense.forth_paired, dense.back_paired = room.floats(size // 2), room.floats(size // 2)
    dense.start, dense.to_start = room.floats(dense.output_line), room.floats(dense.output_line)
    return dense


cdef void load_dense(Dense* d) noexcept nogil:
    """Reads the weights as they are now, and clears the gradients."""
    cdef int output
    turn(d.forth, d.output_line, d.weight, d.line, d.outputs, d.inputs)
    for output in range(d.outputs):
        memcpy(d.back + output * d.input_line, d.weight + output * d.line, 4 * d.inputs)
    prepared(&d.using, d.forth_paired, d.forth, d.input_line, d.output_line)
    prepared(&d.using, d.back_paired, d.back, d.output_line, d.input_line)
    if d.bias:
        memcpy(d.start, d.bias, 4 * d.outputs)
    memset(d.to_forth, 0, 4 * <size_t> d.input_line * d.output_line)
    memset(d.to_start, 0, 4 * d.output_line)


cdef inline void dense_forward(Dense* d, const float* x, float* y, int count) noexcept nogil:
    """A part with no bias adds to ``y``."""
    multiply(
        &d.using, y, d.start if d.bias else y, 0 if d.bias else d.output_line,
        x, d.input_line, d.forth_paired, count, d.output_line, d.inputs,
    )


cdef inline void dense_backward(
    Dense* d, const float* x, const float* to_y, float* to_x, bint adding, int count
) noexcept nogil:
    multiply_turned(
        &d.using, d.to_forth, d.to_forth, x, d.input_line, to_y,
        padded(d.inputs, 8), d.output_line, count,
    )
    add_lines(d.to_start, to_y, count, d.output_line)
    if to_x:
        multiply(
            &d.using, to_x, to_x if adding else NULL, d.input_line,
            to_y, d.output_line, d.back_paired, count, d.input_line, d.outputs,
        )


cdef void store_gradient(Dense* d) noexcept nogil:
    turn(d.to_weight, d.line, d.to_forth, d.output_line, d.inputs, d.outputs)
    if d.bias:
        memcpy(d.to_bias, d.to_start, 4 * d.outputs)
