"""PPO's loss and its gradient at a network's outputs, compiled."""

import numpy as np

cimport cython
from libc.math cimport M_PI, expf, fabsf, logf
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memset

from ocean_envs.training.kernels.arrays cimport FLOAT32, INT64, UINT8, data_of
from ocean_envs.training.kernels.cpu cimport Loss, checked_samples, count_outputs, softmax
from ocean_envs.training.kernels.loops cimport prefetch

cdef float LARGEST = 3e38  # so that an infinite ratio, once clipped, counts as 0
cdef int BLOCK = 64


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
    #: The gradient at ``log_std``, over the same samples as :meth:`take_sums`.
    cdef readonly object to_log_std
    cdef dict columns
    cdef const int[::1] choices
    cdef const float[::1] log_std
    cdef float[::1] log_std_slopes
    cdef float[:, ::1] scratch
    cdef const int64_t* actions
    cdef const float* controls
    cdef const float* log_probs
    cdef const float* advantages
    cdef const float* targets
    cdef const uint8_t* valid
    cdef const uint8_t* masks
    cdef int parts
    cdef bint discrete, taken, bad_action
    cdef Sums sums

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
        self.scratch = np.zeros((2, self.outputs + 32), np.float32)  # clear of other threads'

    cdef const float* _floats(self, str name, int width) except? NULL:
        return <float*> data_of(self.columns[name], name, FLOAT32, self.size, width)

    def slopes(self, samples, out, to_out):
        """Fills ``to_out`` with the gradient at ``out``, whose rows are those of ``samples``."""
        cdef Py_ssize_t done = 0, total = len(samples)
        cdef int count, width = self.outputs + 1
        cdef const int64_t* numbers = checked_samples(samples, self.size)
        cdef const float* given = <float*> data_of(out, "out", FLOAT32, total, width)
        cdef float* slopes = <float*> data_of(to_out, "to_out", FLOAT32, total, width, True)
        with nogil:
            while done < total:
                count = min(total - done, BLOCK)
                self.block_slopes(
                    numbers + done, count, min(total - done - count, count),
                    given + done * width, slopes + done * width, width,
                )
                done += count

    def take_sums(self):
        """Since the last call: valid samples, and their policy loss, value loss, entropy, KL."""
        self._begin()
        cdef Sums sums = self.sums
        self.taken = True
        if self.bad_action:
            raise ValueError("a sample holds an action that is outside its space")
        return sums.count, sums.policy_loss, sums.value_loss, sums.entropy, sums.kl

    cdef inline void _begin(self) noexcept nogil:
        if self.taken:
            self.sums, self.taken, self.bad_action = Sums(0, 0, 0, 0, 0), False, False
            if not self.discrete:
                memset(&self.log_std_slopes[0], 0, 4 * self.outputs)

    cdef void block_slopes(
        self, const int64_t* samples, int count, int ahead,
        const float* out, float* to_out, int stride,
    ) noexcept nogil:
        cdef int j, slot, value = self.outputs
        cdef int64_t sample
        cdef float error, log_spread = 0
        self._begin()
        cdef Sums sums = self.sums
        for j in range(self.outputs * (not self.discrete)):
            self.scratch[0, j] = expf(-self.log_std[j])
            log_spread += self.log_std[j] + logf(2 * M_PI) / 2
        for slot in range(count):
            if slot < ahead:
                self._prefetch(samples[count + slot])
            sample = samples[slot]
            if not self.valid[sample]:
                memset(to_out, 0, 4 * (value + 1))
            else:
                if self.discrete:
                    self._categorical(sample, out, to_out, &sums)
                else:
                    self._gaussian(sample, out, to_out, log_spread, &sums)
                error = out[value] - self.targets[sample]
                to_out[value] = 2 * self.value_coef * error
                sums.value_loss += error * error
                sums.count += 1
            out, to_out = out + stride, to_out + stride
        self.sums = sums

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

    cdef inline void _categorical(
        self, int64_t sample, const float* out, float* slope, Sums* sums
    ) noexcept nogil:
        cdef const int64_t* actions = self.actions + sample * self.parts
        cdef const uint8_t* mask = self.masks + sample * self.outputs if self.masks else NULL
        cdef float* logs = &self.scratch[0, 0]
        cdef float* odds = &self.scratch[1, 0]
        cdef float total, log_total, entropy, log_prob = 0, bonus = self.entropy_coef
        cdef int j, part, size, start = 0
        for part in range(self.parts):
            size = self.choices[part]
            if <uint64_t> actions[part] >= <uint64_t> size:
                self.bad_action = True
                memset(slope, 0, 4 * self.outputs)
                return
            total = softmax(out + start, mask + start if mask else NULL, size, logs, odds + start)
            log_total, total, entropy = logf(total), 1 / total, 0
            for j in range(size):
                logs[j] -= log_total
                odds[start + j] *= total
                entropy -= odds[start + j] * logs[j]
            for j in range(size):
                slope[start + j] = bonus * odds[start + j] * (logs[j] + entropy)
            log_prob += logs[actions[part]]
            sums.entropy += entropy
            start += size
        cdef float pull = self._surrogate(sample, log_prob, sums)
        start = 0
        for part in range(self.parts):
            odds[start + actions[part]] -= 1
            start += self.choices[part]
        for j in range(self.outputs):  # no gradient reaches a masked logit
            slope[j] = (slope[j] - pull * odds[j]) * (mask == NULL or mask[j] != 0)

    cdef inline void _gaussian(
        self, int64_t sample, const float* out, float* slope, float log_spread, Sums* sums
    ) noexcept nogil:
        cdef const float* controls = self.controls + sample * self.outputs
        cdef const float* inverse_std = &self.scratch[0, 0]
        cdef float* errors = &self.scratch[1, 0]
        cdef float log_prob = -log_spread
        cdef int j
        for j in range(self.outputs):
            errors[j] = (controls[j] - out[j]) * inverse_std[j]
            log_prob -= errors[j] * errors[j] / 2
        cdef float pull = self._surrogate(sample, log_prob, sums)
        for j in range(self.outputs):
            slope[j] = pull * errors[j] * inverse_std[j]
            self.log_std_slopes[j] += pull * (errors[j] * errors[j] - 1) - self.entropy_coef
        sums.entropy += log_spread + self.outputs / <float> 2

    cdef inline float _surrogate(self, int64_t sample, float log_prob, Sums* sums) noexcept nogil:
        """Adds the clipped loss, or imitation's. Gives its slope in the log-probability."""
        if self.imitating:
            sums.policy_loss -= log_prob
            return -1
        cdef float log_ratio = log_prob - self.log_probs[sample], ratio = expf(log_ratio)
        cdef float advantage = self.advantages[sample]
        cdef float gain = min(ratio, LARGEST) * advantage
        cdef float most = advantage + self.clip * fabsf(advantage)
        sums.policy_loss -= min(gain, most)
        sums.kl += ratio - 1 - log_ratio
        return -advantage * (min(ratio, LARGEST) * (gain <= most))
