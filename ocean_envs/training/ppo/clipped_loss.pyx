"""PPO's loss and its gradient at a network's outputs, compiled."""

import numpy as np

cimport cython
from libc.math cimport M_PI, expf, fabsf, logf
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memset

from ocean_envs.training.kernels.arrays cimport FLOAT32, INT64, UINT8, data_of
from ocean_envs.training.kernels.cpu cimport Loss, checked_samples, count_outputs, put_logits
from ocean_envs.training.kernels.loops cimport LANES, exp_lanes, log_softmax, prefetch

# Indexed, since a branch on a mask or on clipping is often mispredicted.
cdef float[2] FLAGS = [0, 1]


cdef struct Sums:
    double count, policy_loss, value_loss, entropy, kl


@cython.final
cdef class ClippedLoss(Loss):
    """The loss summed over valid samples, for one thread. It reads its arrays as they change.

    ``columns`` has a row for each sample in ``actions``, ``log_probs``, ``advantages``,
    ``targets``, ``valid`` and perhaps ``masks``. ``choices`` has the size of each part of an
    action, or is None for Gaussian controls with ``log_std``.
    """

    #: Whether the actions are a teacher's, to be copied whatever their advantages.
    cdef public bint imitating
    cdef public float clip, value_coef, entropy_coef
    #: The gradient at ``log_std``, until :meth:`take_sums` clears it.
    cdef readonly object to_log_std
    cdef dict columns
    cdef const int[::1] choices
    cdef const float[::1] log_std
    cdef float[::1] log_std_slopes
    cdef float[:, :, ::1] scratch
    cdef const int64_t* actions
    cdef const float* controls
    cdef const float* log_probs
    cdef const float* advantages
    cdef const float* targets
    cdef const uint8_t* valid
    cdef const uint8_t* masks
    cdef int parts
    cdef bint discrete, bad_action
    cdef Sums sums
    # For the samples at hand, side by side.
    cdef float new_log_probs[LANES]
    cdef float entropies[LANES]
    cdef float pulls[LANES]  # the slope in the log-probability

    def __init__(self, columns, choices, log_std, float clip, float value_coef, float entropy_coef):
        self.columns, self.choices, self.log_std = dict(columns), choices, log_std
        self.clip, self.value_coef, self.entropy_coef = clip, value_coef, entropy_coef
        self.size, self.outputs = len(columns["valid"]), count_outputs(self.choices, self.log_std)
        self.discrete = choices is not None
        self.parts = len(choices) if self.discrete else self.outputs
        self.valid = <uint8_t*> data_of(columns["valid"], "valid", UINT8, self.size, 1)
        self.log_probs, self.targets = self._floats("log_probs", 1), self._floats("targets", 1)
        self.advantages = self._floats("advantages", 1)
        if self.discrete:
            actions = columns["actions"]
            self.actions = <int64_t*> data_of(actions, "actions", INT64, self.size, self.parts)
        else:
            self.controls = self._floats("actions", self.outputs)
            self.log_std_slopes = self.to_log_std = np.zeros(self.outputs, np.float32)
        if (masks := columns.get("masks")) is not None:
            self.masks = <uint8_t*> data_of(masks, "masks", UINT8, self.size, self.outputs)
        self.scratch = np.zeros((2, self.outputs, LANES), np.float32)

    cdef const float* _floats(self, str name, int width) except? NULL:
        return <float*> data_of(self.columns[name], name, FLOAT32, self.size, width)

    def slopes(self, samples, out, to_out):
        """Fills ``to_out`` with the gradient at ``out``, whose rows are those of ``samples``."""
        cdef int total = len(samples), width = self.outputs + 1
        cdef const int64_t* numbers = checked_samples(samples, self.size)
        cdef const float* given = <float*> data_of(out, "out", FLOAT32, total, width)
        cdef float* slopes = <float*> data_of(to_out, "to_out", FLOAT32, total, width, True)
        with nogil:
            self.block_slopes(numbers, total, 0, given, slopes, width)

    def take_sums(self):
        """Since the last call: valid samples, and their policy loss, value loss, entropy, KL."""
        sums, bad_action = self.sums, self.bad_action
        self.sums, self.bad_action = Sums(0, 0, 0, 0, 0), False
        if not self.discrete:
            self.log_std_slopes[:] = 0
        if bad_action:
            raise ValueError("a sample holds an action that is outside its space")
        return sums.count, sums.policy_loss, sums.value_loss, sums.entropy, sums.kl

    cdef void block_slopes(
        self, const int64_t* samples, int count, int ahead,
        const float* out, float* to_out, int stride,
    ) noexcept nogil:
        cdef const int64_t* coming = samples + count
        cdef int i, lanes
        while count:
            lanes = min(count, LANES)
            for i in range(min(lanes, ahead)):
                self._prefetch(coming[i])
            if self.discrete:
                self._categorical(samples, lanes, out, stride)
                self._surrogate(samples, lanes, out, to_out, stride)
                self._categorical_slopes(samples, lanes, to_out, stride)
            else:
                self._gaussian(samples, lanes, out, stride)
                self._surrogate(samples, lanes, out, to_out, stride)
                self._gaussian_slopes(samples, lanes, to_out, stride)
            for i in range(lanes):
                if not self.valid[samples[i]]:
                    memset(to_out + i * stride, 0, 4 * (self.outputs + 1))
            samples, out, to_out = samples + lanes, out + lanes * stride, to_out + lanes * stride
            count, coming, ahead = count - lanes, coming + lanes, ahead - lanes

    cdef inline void _prefetch(self, int64_t sample) noexcept nogil:
        prefetch(self.valid + sample)
        prefetch(self.log_probs + sample)
        prefetch(self.advantages + sample)
        prefetch(self.targets + sample)
        if self.discrete:
            prefetch(self.actions + sample * self.parts)
        else:
            prefetch(self.controls + sample * self.parts)
        if self.masks:
            prefetch(self.masks + sample * self.outputs)

    cdef void _surrogate(
        self, const int64_t* samples, int count, const float* out, float* to_out, size_t stride
    ) noexcept nogil:
        """Adds up the losses, and fills in ``pulls`` and the slope in each value."""
        cdef float log_ratios[LANES]
        cdef float ratios[LANES]
        cdef float advantage, gain, most, error
        cdef Sums sums = self.sums
        cdef int i
        for i in range(LANES):
            log_ratios[i] = self.new_log_probs[i] - self.log_probs[samples[i]] if i < count else 0
        exp_lanes(ratios, log_ratios)
        for i in range(count):
            if not self.valid[samples[i]]:
                continue
            if self.imitating:
                self.pulls[i] = -1
                sums.policy_loss -= self.new_log_probs[i]
            else:
                advantage = self.advantages[samples[i]]
                gain, most = ratios[i] * advantage, advantage + self.clip * fabsf(advantage)
                self.pulls[i] = -gain * FLAGS[gain <= most]
                sums.policy_loss -= min(gain, most)
                sums.kl += ratios[i] - 1 - log_ratios[i]
            error = out[i * stride + self.outputs] - self.targets[samples[i]]
            to_out[i * stride + self.outputs] = 2 * self.value_coef * error
            sums.value_loss += error * error
            sums.entropy += self.entropies[i]
            sums.count += 1
        self.sums = sums

    cdef inline const uint8_t* _mask(self, int64_t sample) noexcept nogil:
        return self.masks + sample * self.outputs if self.masks else NULL

    cdef inline int _action(self, int64_t sample, int part) noexcept nogil:
        cdef uint64_t action = self.actions[sample * self.parts + part]
        if action < <uint64_t> self.choices[part]:
            return action
        self.bad_action |= self.valid[sample]
        return 0

    cdef void _categorical(
        self, const int64_t* samples, int count, const float* out, size_t stride
    ) noexcept nogil:
        """Leaves in ``scratch`` the negated slopes of the entropy bonus and the log-probability."""
        cdef float* logs = &self.scratch[0, 0, 0]
        cdef float* probs = &self.scratch[1, 0, 0]
        cdef float entropy[LANES]
        cdef float bonus = self.entropy_coef
        cdef Py_ssize_t i, _, part, chosen
        for i in range(count):
            put_logits(logs + i, out + i * stride, self._mask(samples[i]), self.outputs)
            self.new_log_probs[i] = self.entropies[i] = 0
        for part in range(self.parts):
            log_softmax(logs, probs, entropy, self.choices[part])
            for i in range(count):
                self.new_log_probs[i] += logs[self._action(samples[i], part) * LANES + i]
                self.entropies[i] += entropy[i]
            for _ in range(self.choices[part]):
                for i in range(LANES):
                    logs[i] = bonus * probs[i] * (logs[i] + entropy[i])
                logs, probs = logs + LANES, probs + LANES
            for i in range(count):
                chosen = self._action(samples[i], part) - self.choices[part]
                probs[chosen * LANES + i] -= 1

    cdef void _categorical_slopes(
        self, const int64_t* samples, int count, float* to_out, size_t stride
    ) noexcept nogil:
        cdef float* slopes = &self.scratch[0, 0, 0]
        cdef const float* probs = &self.scratch[1, 0, 0]
        cdef const uint8_t* mask
        cdef Py_ssize_t i, j, outputs = self.outputs
        for j in range(outputs):
            for i in range(LANES):
                slopes[j * LANES + i] -= self.pulls[i] * probs[j * LANES + i]
        for i in range(count):
            mask = self._mask(samples[i])
            for j in range(outputs):  # no gradient reaches a masked logit
                to_out[i * stride + j] = slopes[j * LANES + i] * FLAGS[not mask or mask[j] != 0]

    cdef void _gaussian(
        self, const int64_t* samples, int count, const float* out, size_t stride
    ) noexcept nogil:
        """Leaves in ``scratch`` each control's error, in standard deviations."""
        cdef float inverse_std, error, log_spread = 0
        cdef Py_ssize_t i, j
        for j in range(self.outputs):
            log_spread += self.log_std[j] + logf(2 * M_PI) / 2
        for i in range(count):
            self.new_log_probs[i], self.entropies[i] = -log_spread, log_spread + self.outputs / 2.0
        for j in range(self.outputs):
            inverse_std = expf(-self.log_std[j])
            for i in range(count):
                error = self.controls[samples[i] * self.outputs + j] - out[i * stride + j]
                self.scratch[0, j, i] = error = error * inverse_std
                self.new_log_probs[i] -= error * error / 2

    cdef void _gaussian_slopes(
        self, const int64_t* samples, int count, float* to_out, size_t stride
    ) noexcept nogil:
        cdef float inverse_std, error, total
        cdef Py_ssize_t i, j
        for j in range(self.outputs):
            inverse_std, total = expf(-self.log_std[j]), 0
            for i in range(count):
                error = self.scratch[0, j, i]
                to_out[i * stride + j] = self.pulls[i] * error * inverse_std
                if self.valid[samples[i]]:
                    total += self.pulls[i] * (error * error - 1) - self.entropy_coef
            self.log_std_slopes[j] += total
