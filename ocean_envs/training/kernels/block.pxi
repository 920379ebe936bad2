cdef enum:
    BLOCK = 64  # samples that go through all the layers together, and so stay in the cache


cdef struct Block:
    # One or more steps of `rows` rows of a batch, from `row`, step after step.
    Py_ssize_t row
    int rows, steps, count
    const int64_t* samples
    int ahead  # how many of the next block's samples follow its own
    # Where it lies on the tape, which holds what the backward pass needs: among the padded
    # activations, and among the lists of sparse layers.
    size_t at, listed


cdef inline void clear_padding(float* values, int count, int stride) noexcept nogil:
    """Products take rows eight at a time."""
    memset(values + count * stride, 0, 4 * (padded(count, 8) - count) * stride)
