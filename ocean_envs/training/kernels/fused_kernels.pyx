"""PPO for small networks on a CPU, with no PyTorch and no GIL between a batch and its result.

At these sizes PyTorch spends four fifths of its time outside matrix products. Here a block of
samples passes through every layer, the loss and back while it is in the cache. fused.py gives
these classes arrays of the right shapes.
"""

import numpy as np

cimport cython
from libc.math cimport expf, fabsf, logf, pow, sqrt, sqrtf
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from ocean_envs.training.kernels.vector_loops cimport *

include "room.pxi"
include "products.pxi"
include "sparse.pxi"
include "dense.pxi"
include "network.pxi"
include "descent.pxi"

cdef float ILLEGAL = -1e9  # the logit of a masked action
cdef float NO_CHANCE = -60  # further below the best logit lie slow, denormal odds
cdef float LARGEST = 3e38  # so that an infinite ratio, once clipped, counts as 0
cdef float HALF_LOG_TWO_PI = 0.9189385332046727


cdef struct Sums:
    double count, value_loss, entropy, kl


@cython.final
cdef class Worker(Network):
    """Acts and learns on a rollout's samples, which are numbered step after step."""

    cdef const uint8_t[:, ::1] obs, masks
    cdef const uint8_t[::1] first, valid
    cdef const float[:, ::1] noise
    cdef const float[::1] gains, targets, log_std
    cdef float[::1] log_probs, values, to_log_std
    cdef int64_t[::1] choices
    cdef float[:, ::1] controls
    cdef bint discrete, masked, taught
    cdef int outputs, steps
    cdef Py_ssize_t rows
    cdef float clip, value_coef, entropy_coef, log_spread
    cdef float* logits
    cdef float* odds
    cdef float* spread
    cdef int64_t* samples  # those in the block

    def __init__(self, parts, samples, config, str routine, bint halved):
        super().__init__(parts, routine, halved, config.rollout_steps)
        self.obs, self.masks, self.noise = samples["obs"], samples.get("masks"), samples["noise"]
        self.first, self.valid = samples["first"], samples["valid"]
        self.gains, self.targets = samples["advantages"], samples["targets"]
        self.log_probs, self.values = samples["log_probs"], samples["values"]
        self.discrete, self.masked = parts.log_std is None, self.masks is not None
        if self.discrete:
            self.choices = samples["actions"]
        else:
            self.controls, (self.log_std, self.to_log_std) = samples["actions"], parts.log_std
        self.outputs = self.layers[self.depth - 1].dense.outputs - 1
        self.steps, self.rows = config.rollout_steps, self.obs.shape[0] // config.rollout_steps
        self.clip, self.value_coef = config.clip, config.value_coef
        self.entropy_coef = config.entropy_coef
        self.logits, self.odds = self.floats(self.outputs), self.floats(self.outputs)
        self.spread, self.samples = self.floats(self.outputs), <int64_t*> self.take(2 * self.block)

    cdef void _load(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
        cdef int control
        self.load(&self.obs[start, 0], count)
        self.log_spread = 0
        for control in range(self.outputs * (not self.discrete)):
            self.spread[control] = expf(self.log_std[control])
            self.log_spread += self.log_std[control] + HALF_LOG_TWO_PI

    cdef inline float _softmax(self, const float* out, int64_t sample) noexcept nogil:
        """Fills in logits whose largest is 0, and their exponentials. Gives the sum of those."""
        cdef int action, count = self.outputs
        cdef float* logits = self.logits
        cdef float* odds = self.odds
        cdef float largest = ILLEGAL, total = 0
        cdef float options[2]  # indexed, since a branch on a mask is often mispredicted
        options[0] = ILLEGAL
        for action in range(count):
            options[1] = out[action]
            logits[action] = options[not self.masked or self.masks[sample, action]]
            largest = max(largest, logits[action])
        for action in range(count):
            logits[action] -= largest
            odds[action] = quick_exp(logits[action]) * (logits[action] > NO_CHANCE)
            total += odds[action]
        return total

    # ---- Acting

    def act(self, Py_ssize_t start, float[:, ::1] memory, bint reload):
        """Draws the actions of the samples from ``start``, one for each row of ``memory``."""
        cdef Memory* m = &self.memory
        cdef Layer* head = &self.layers[self.depth - 1]
        cdef Py_ssize_t block, row, rows = memory.shape[0]
        cdef int slot, count
        with nogil:
            if reload:
                self._load(start, rows)
            for block in range((rows + BLOCK - 1) // BLOCK):
                row = block * BLOCK
                count = min(rows - row, BLOCK)
                for slot in range(count):
                    self.read(slot, &self.obs[start + row + slot, 0])
                for slot in range(count * (m.size > 0)):
                    m.kept[slot] = not self.first[start + row + slot]
                    memcpy(m.before + slot * m.line, &memory[row + slot, 0], 4 * m.size)
                self.forward(count, count)
                for slot in range(count * (m.size > 0)):
                    memcpy(&memory[row + slot, 0], m.states + slot * m.line, 4 * m.size)
                for slot in range(count):
                    self._draw(head.active + slot * head.line, start + row + slot)
        self.check_codes()

    cdef inline void _draw(self, const float* out, int64_t sample) noexcept nogil:
        cdef int action, chosen = 0
        cdef float total, point, noise, passed = 0, log_prob = -self.log_spread
        if self.discrete:  # the point is above 0, so it never lands on an action with no chance
            total = self._softmax(out, sample)
            point = (1 - self.noise[sample, 0]) * total
            for action in range(self.outputs - 1):
                passed += self.odds[action]
                chosen += passed < point
            self.choices[sample], log_prob = chosen, self.logits[chosen] - logf(total)
        else:
            for action in range(self.outputs):
                noise = self.noise[sample, action]
                self.controls[sample, action] = out[action] + self.spread[action] * noise
                log_prob -= noise * noise / 2
        self.log_probs[sample], self.values[sample] = log_prob, out[self.outputs]

    # ---- Learning

    def gradient(self, const int64_t[::1] picked, const float[:, ::1] first_memory, bint taught):
        """The gradient of the loss, summed over the ``picked`` samples or, with memory, rows.

        Gives the count of valid samples, with their summed value loss, entropy and KL divergence.
        """
        cdef Memory* m = &self.memory
        cdef Layer* head = &self.layers[self.depth - 1]
        cdef int slot, at, rows, count, steps = self.steps if m.size else 1
        cdef int most = self.block // steps
        cdef int64_t* samples = self.samples
        cdef Py_ssize_t ahead, done = 0
        cdef Sums sums = Sums(0, 0, 0, 0)
        self.taught = taught
        with nogil:
            self._load(0, self.obs.shape[0])
            self.begin_gradient()
            if not self.discrete:
                self.to_log_std[:] = 0
            while done < picked.shape[0]:
                rows = min(picked.shape[0] - done, most)
                count = rows * steps
                for slot in range(rows):
                    samples[slot] = picked[done + slot]
                for slot in range(rows, count):
                    samples[slot] = samples[slot - rows] + self.rows
                for slot in range(count):
                    self.read(slot, &self.obs[samples[slot], 0])
                for slot in range(count * (m.size > 0)):
                    m.kept[slot] = not self.first[samples[slot]]
                for slot in range(rows * (m.size > 0)):
                    memcpy(m.before + slot * m.line, &first_memory[samples[slot], 0], 4 * m.size)
                self.forward(count, rows)
                for slot in range(count):
                    ahead = done + rows + (slot % rows if m.size else slot)  # in the next block
                    if ahead < picked.shape[0]:
                        self._prefetch(samples[slot] + picked[ahead] - picked[ahead - rows])
                    at = slot * head.line
                    self._loss(samples[slot], head.active + at, head.slope + at, &sums)
                self.backward(count, rows)
                done += rows
            self.finish_gradient()
        return sums.count, sums.value_loss, sums.entropy, sums.kl

    cdef inline void _prefetch(self, int64_t sample) noexcept nogil:
        cdef Py_ssize_t byte
        for byte in range(0, self.obs.shape[1], 64):
            prefetch(&self.obs[sample, byte])
        prefetch(&self.obs[sample, self.obs.shape[1] - 1])
        prefetch(&self.valid[sample])
        prefetch(&self.log_probs[sample])
        prefetch(&self.gains[sample])
        prefetch(&self.targets[sample])
        if self.discrete:
            prefetch(&self.choices[sample])
        else:
            prefetch(&self.controls[sample, 0])
        if self.masked:
            prefetch(&self.masks[sample, 0])

    cdef inline void _loss(
        self, int64_t sample, const float* out, float* slope, Sums* sums
    ) noexcept nogil:
        """Fills ``slope`` with the loss's gradient at one sample's outputs and value."""
        cdef int action, count = self.outputs
        cdef float total, log_total, pull, log_prob, entropy = 0, bonus = self.entropy_coef
        cdef float* logits = self.logits
        cdef float* odds = self.odds
        if not self.valid[sample]:
            memset(slope, 0, 4 * (count + 1))
            return
        if self.discrete:
            total = self._softmax(out, sample)
            log_total, total = logf(total), 1 / total
            for action in range(count):
                logits[action] -= log_total
                odds[action] *= total
                entropy -= odds[action] * logits[action]
            pull = self._pull(sample, logits[self.choices[sample]], sums)
            for action in range(count):
                slope[action] = odds[action] * (bonus * (logits[action] + entropy) - pull)
            slope[self.choices[sample]] += pull
        else:
            log_prob, entropy = -self.log_spread, self.log_spread + count / <float> 2
            for action in range(count):  # `odds` holds each error, in spreads
                odds[action] = (self.controls[sample, action] - out[action]) / self.spread[action]
                log_prob -= odds[action] * odds[action] / 2
            pull = self._pull(sample, log_prob, sums)
            for action in range(count):
                slope[action] = pull * odds[action] / self.spread[action]
                self.to_log_std[action] += pull * (odds[action] * odds[action] - 1) - bonus
        cdef float error = out[count] - self.targets[sample]
        slope[count] = 2 * self.value_coef * error
        sums.count += 1
        sums.value_loss += error * error
        sums.entropy += entropy

    cdef inline float _pull(self, int64_t sample, float log_prob, Sums* sums) noexcept nogil:
        """The clipped loss's slope in an action's log-probability, or imitation's."""
        if self.taught:
            return -1
        cdef float log_ratio = log_prob - self.log_probs[sample], ratio = expf(log_ratio)
        cdef float gain = self.gains[sample]
        cdef bint free = (ratio - 1) * gain <= self.clip * fabsf(gain)  # or it is clipped
        sums.kl += ratio - 1 - log_ratio
        return -gain * (min(ratio, LARGEST) * free)


def column_sums(const float[:, ::1] values, const float[::1] centre):
    """For each column: the sum of its distances from ``centre``, and the sum of their squares."""
    cdef double[:, ::1] sums = np.zeros((2, values.shape[1]))
    cdef Py_ssize_t i, j
    cdef double gap
    with nogil:
        for i in range(values.shape[0]):
            for j in range(values.shape[1]):
                gap = <double> values[i, j] - centre[j]
                sums[0, j] += gap
                sums[1, j] += gap * gap
    return np.asarray(sums)
