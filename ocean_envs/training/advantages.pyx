"""Returns and advantages over a rollout, as (steps, rows)."""

from libc.stdint cimport uint8_t


def discounted_returns(
    const float[:, ::1] rewards,
    const uint8_t[:, ::1] first,
    float gamma,
    float[::1] running,
):
    """Carries each row's ``running`` return on. Gives the mean and mean square over all steps."""
    cdef Py_ssize_t step, row
    cdef double total = 0, squares = 0
    with nogil:
        for step in range(rewards.shape[0]):
            for row in range(rewards.shape[1]):
                running[row] = rewards[step, row] + gamma * running[row] * (first[step, row] == 0)
                total += running[row]
                squares += <double> running[row] * running[row]
    return total / rewards.size, squares / rewards.size


def estimate(
    const float[:, ::1] rewards,
    float reward_scale,
    const float[:, ::1] values,
    const float[:, ::1] following,
    const uint8_t[:, ::1] terminated,
    const uint8_t[:, ::1] truncated,
    const uint8_t[:, ::1] valid,
    float gamma,
    float gae_lambda,
    float[:, ::1] gains,
    float[:, ::1] targets,
):
    """GAE. Gives the count, sum and sum of squares of the valid advantages."""
    cdef Py_ssize_t step, row, count = 0, last = rewards.shape[0] - 1
    cdef double total = 0, squares = 0
    cdef float gain
    with nogil:
        for step in range(last, -1, -1):
            for row in range(rewards.shape[1]):
                gain = rewards[step, row] * reward_scale - values[step, row]
                if not terminated[step, row]:
                    gain += gamma * following[step, row]
                    if step < last and not truncated[step, row]:
                        gain += gamma * gae_lambda * gains[step + 1, row]
                gains[step, row], targets[step, row] = gain, gain + values[step, row]
                if valid[step, row]:
                    count, total, squares = count + 1, total + gain, squares + <double> gain * gain
    return count, total, squares
