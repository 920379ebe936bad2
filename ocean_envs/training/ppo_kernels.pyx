"""PPO's arithmetic, compiled: drawing actions, advantages, and the loss's gradient.

``out`` is a policy's output: a line for each action or control, then one of values, with a column
for each sample. rollouts.py and update.py give these arrays of the right shapes.
"""

import numpy as np

from libc.math cimport expf, logf
from libc.stdint cimport int64_t, uint8_t

cdef float ILLEGAL = -1e9  # the logit of a masked action
cdef float HALF_LOG_TWO_PI = 0.9189385332046727


cdef inline float softmax(
    const float* out, Py_ssize_t stride, int count, const uint8_t* legal, float* logits, float* odds
) noexcept nogil:
    """Fills in logits whose largest is 0, and their exponentials. Gives the sum of those."""
    cdef int action
    cdef float largest = ILLEGAL, total = 0
    for action in range(count):
        logits[action] = out[action * stride] if legal == NULL or legal[action] else ILLEGAL
        largest = max(largest, logits[action])
    for action in range(count):
        logits[action] -= largest
        odds[action] = expf(max(logits[action], -60.0))  # below that lie slow, denormal numbers
        odds[action] *= logits[action] > -60
        total += odds[action]
    return total


def draw_choices(
    const float[:, ::1] out,
    const uint8_t[:, ::1] masks,
    const float[::1] noise,
    int64_t[::1] actions,
    float[::1] log_probs,
):
    """``noise`` is uniform from 0 to 1. No draw lands on an action with no chance."""
    cdef int action, chosen, count = out.shape[0] - 1
    cdef float[::1] logits = np.empty(count, np.float32), odds = np.empty(count, np.float32)
    cdef Py_ssize_t row, rows = out.shape[1]
    cdef float total, point, passed
    cdef bint masked = masks is not None
    with nogil:
        for row in range(rows):
            total = softmax(
                &out[0, row], rows, count, &masks[row, 0] if masked else NULL, &logits[0], &odds[0]
            )
            point, passed, chosen = (1 - noise[row]) * total, 0, 0
            for action in range(count - 1):
                passed += odds[action]
                chosen += passed < point
            actions[row], log_probs[row] = chosen, logits[chosen] - logf(total)


def draw_controls(
    const float[:, ::1] out,
    const float[::1] log_std,
    const float[:, ::1] noise,
    float[:, ::1] actions,
    float[::1] log_probs,
):
    """``noise`` is standard normal."""
    cdef Py_ssize_t row, control
    cdef float spread
    with nogil:
        log_probs[:] = 0
        for control in range(log_std.shape[0]):
            spread = expf(log_std[control])
            for row in range(out.shape[1]):
                actions[row, control] = out[control, row] + spread * noise[row, control]
                log_probs[row] -= (
                    noise[row, control] * noise[row, control] / 2
                    + log_std[control] + HALF_LOG_TWO_PI
                )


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


def advantages(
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
    """GAE over (steps, rows). Gives the count, sum and sum of squares of the valid advantages."""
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


cdef struct Sums:
    double count, value_loss, entropy, kl


cdef class Loss:
    """PPO's loss over a rollout's samples, which are numbered step after step.

    Each method fills ``grad`` with the gradient of the loss summed over the ``chosen`` samples,
    and gives the count of valid ones, with their summed value loss, entropy and KL divergence.
    """

    cdef const float[::1] log_probs, gains, targets
    cdef const uint8_t[::1] valid
    cdef float clip, value_coef, entropy_coef

    def __init__(self, config, log_probs, gains, targets, valid):
        self.clip, self.value_coef = config.clip, config.value_coef
        self.entropy_coef = config.entropy_coef
        self.log_probs, self.gains, self.targets, self.valid = log_probs, gains, targets, valid

    cdef inline float pull(
        self, int64_t sample, float log_prob, float value, float* to_value, Sums* sums
    ) noexcept nogil:
        """The loss's slope in an action's log-probability, and in ``to_value`` its slope there."""
        cdef float log_ratio = log_prob - self.log_probs[sample], ratio = expf(log_ratio)
        cdef float gain = self.gains[sample], error = value - self.targets[sample]
        cdef bint clipped = (
            (gain > 0) & (ratio > 1 + self.clip) | (gain < 0) & (ratio < 1 - self.clip)
        )
        to_value[0] = 2 * self.value_coef * error
        sums.count += 1
        sums.value_loss += error * error
        sums.kl += ratio - 1 - log_ratio
        return 0 if clipped else -gain * ratio

    def of_choices(
        self,
        const float[:, ::1] out,
        const int64_t[::1] chosen,
        const int64_t[::1] actions,
        const uint8_t[:, ::1] masks,
        float[:, ::1] grad,
    ):
        cdef int action, count = out.shape[0] - 1
        cdef float[::1] logs = np.empty(count, np.float32), odds = np.empty(count, np.float32)
        cdef Py_ssize_t i, size = out.shape[1]
        cdef int64_t sample
        cdef float total, log_total, entropy, slope
        cdef bint masked = masks is not None
        cdef Sums sums = Sums(0, 0, 0, 0)
        with nogil:
            for i in range(size):
                sample = chosen[i]
                if not self.valid[sample]:
                    grad[:, i] = 0
                    continue
                total = softmax(
                    &out[0, i], size, count, &masks[sample, 0] if masked else NULL,
                    &logs[0], &odds[0],
                )
                log_total, total, entropy = logf(total), 1 / total, 0
                for action in range(count):
                    logs[action] -= log_total
                    odds[action] *= total
                    entropy -= odds[action] * logs[action]
                sums.entropy += entropy
                slope = self.pull(
                    sample, logs[actions[sample]], out[count, i], &grad[count, i], &sums
                )
                for action in range(count):
                    grad[action, i] = odds[action] * (
                        self.entropy_coef * (logs[action] + entropy) - slope
                    )
                grad[actions[sample], i] += slope
        return sums.count, sums.value_loss, sums.entropy, sums.kl

    def of_controls(
        self,
        const float[:, ::1] out,
        const int64_t[::1] chosen,
        const float[:, ::1] actions,
        const float[::1] log_std,
        float[:, ::1] grad,
        float[::1] to_log_std,
    ):
        cdef int control, count = out.shape[0] - 1
        cdef float[::1] errors = np.empty(count, np.float32), inverse = np.empty(count, np.float32)
        cdef Py_ssize_t i
        cdef int64_t sample
        cdef float log_prob, slope, spread = 0
        cdef Sums sums = Sums(0, 0, 0, 0)
        with nogil:
            for control in range(count):
                inverse[control], to_log_std[control] = expf(-log_std[control]), 0
                spread += log_std[control] + HALF_LOG_TWO_PI
            for i in range(out.shape[1]):
                sample = chosen[i]
                if not self.valid[sample]:
                    grad[:, i] = 0
                    continue
                log_prob = -spread
                for control in range(count):
                    errors[control] = actions[sample, control] - out[control, i]
                    errors[control] *= inverse[control]
                    log_prob -= errors[control] * errors[control] / 2
                slope = self.pull(sample, log_prob, out[count, i], &grad[count, i], &sums)
                for control in range(count):
                    grad[control, i] = slope * errors[control] * inverse[control]
                    to_log_std[control] += slope * (errors[control] * errors[control] - 1)
            for control in range(count):
                to_log_std[control] -= self.entropy_coef * sums.count
        return sums.count, sums.value_loss, sums.count * (spread + count / 2.0), sums.kl
