"""Returns and advantages over a rollout, as (steps, rows)."""

from libc.stdint cimport uint8_t


def discounted_returns(
    const float[:, ::1] rewards,
    const uint8_t[:, ::1] first,
    const uint8_t[:, ::1] valid,
    float gamma,
    float[::1] running,
):
    """Carries each row's ``running`` return on, through the ``valid`` steps.

    Gives their count, and the sum and sum of squares of those returns.
    """
    cdef Py_ssize_t step, row, count = 0
    cdef double total = 0, squares = 0
    with nogil:
        for step in range(rewards.shape[0]):
            for row in range(rewards.shape[1]):
                if valid[step, row]:
                    running[row] *= gamma * (first[step, row] == 0)
                    running[row] += rewards[step, row]
                    count, total = count + 1, total + running[row]
                    squares += <double> running[row] * running[row]
    return count, total, squares


def estimate(
    const float[:, ::1] rewards,
    float reward_scale,
    const float[:, ::1] values,
    const float[:, ::1] final_values,
    const uint8_t[:, ::1] terminated,
    const uint8_t[:, ::1] truncated,
    const uint8_t[:, ::1] valid,
    float gamma,
    float gae_lambda,
    float[:, ::1] gains,
    float[:, ::1] targets,
):
    """GAE. Gives the count, sum and sum of squares of the valid advantages.

    ``values`` has one more step than the rest.
    """
    cdef Py_ssize_t step, row, count = 0, last = rewards.shape[0] - 1
    cdef double total = 0, squares = 0
    cdef float gain
    with nogil:
        for step in range(last, -1, -1):
            for row in range(rewards.shape[1]):
                gain = rewards[step, row] * reward_scale - values[step, row]
                if truncated[step, row] and not terminated[step, row]:
                    gain += gamma * final_values[step, row]
                elif not terminated[step, row]:
                    gain += gamma * values[step + 1, row]
                    if step < last and valid[step + 1, row]:
                        gain += gamma * gae_lambda * gains[step + 1, row]
                gains[step, row], targets[step, row] = gain, gain + values[step, row]
                if valid[step, row]:
                    count, total, squares = count + 1, total + gain, squares + <double> gain * gain
    return count, total, squares
