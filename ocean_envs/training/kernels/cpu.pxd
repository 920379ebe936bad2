from libc.stdint cimport int64_t, uint8_t

from ocean_envs.training.kernels.loops cimport quick_exp


cdef class Loss:
    cdef Py_ssize_t size  # the samples that it knows
    cdef int outputs  # for each, apart from the value

    cdef void block_slopes(
        self, const int64_t* samples, int count, int ahead,
        const float* out, float* to_out, int stride,
    ) noexcept nogil


cdef int count_outputs(const int[::1] choices, const float[::1] log_std) except -1
cdef const int64_t* checked_samples(samples, Py_ssize_t size) except? NULL


cdef inline float softmax(
    const float* out, const uint8_t* mask, int count, float* logits, float* odds
) noexcept nogil:
    """Fills in logits whose largest is 0, and their exponentials. Gives the sum of those."""
    cdef int action
    cdef float largest = -3e38, total = 0
    cdef float options[2]  # indexed, since a branch on a mask is often mispredicted
    options[0] = -1e9  # the logit of a masked action
    for action in range(count):
        options[1] = out[action]
        logits[action] = options[mask == NULL or mask[action] != 0]
        largest = max(largest, logits[action])
    for action in range(count):  # further below the best logit lie slow, denormal odds
        logits[action] -= largest
        odds[action] = quick_exp(logits[action]) * (logits[action] > -60)
        total += odds[action]
    return total
