from libc.stdint cimport int64_t, uint8_t

from ocean_envs.training.kernels.loops cimport LANES


cdef class Loss:
    cdef Py_ssize_t size  # the samples that it knows
    cdef int outputs  # for each, apart from the value

    cdef void block_slopes(
        self, const int64_t* samples, int count, int ahead,
        const float* out, float* to_out, int stride,
    ) noexcept nogil


cdef int count_outputs(const int[::1] choices, const float[::1] log_std) except -1
cdef const int64_t* checked_samples(samples, Py_ssize_t size) except? NULL


cdef inline void put_logits(
    float* lane, const float* out, const uint8_t* mask, int count
) noexcept nogil:
    """Copies one sample's logits to its lane of the rows that ``log_softmax`` takes."""
    cdef int j
    cdef float options[2]  # indexed, since a branch on a mask is often mispredicted
    options[0] = -1e9
    for j in range(count):
        options[1] = out[j]
        lane[j * LANES] = options[mask[j] != 0] if mask else out[j]
