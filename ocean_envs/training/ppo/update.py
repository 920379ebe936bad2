"""The update: epochs of minibatches, each a gradient and a step of the optimiser."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ocean_envs.training import kernels
from ocean_envs.training.networks import compiled
from ocean_envs.training.networks.optimizer import Optimizer

from .algorithm import PPO
from .buffer import RolloutBuffer
from .compiled_gradient import CompiledGradient
from .gradient import Gradient
from .graphs import Graph, Stream, finish_all
from .parallel import Ranks, ThreadPool, torch_threads
from .samples import Rollout

FEWEST_SHARED = 30_000  # parameters, for threads to share the optimiser's step
MOST_SCALARS = 2**20  # that the running moments read of a rollout


class Update:
    """Learns from a buffer, each time that it is called.

    A minibatch gives one vector of sums: the gradients, and then the number of valid samples. So
    one addition joins the work of threads, or of processes.
    """

    def __init__(
        self, buffer: RolloutBuffer, optimizer: Optimizer, pool: ThreadPool, ranks: Ranks
    ) -> None:
        self.buffer, self.optimizer, self.pool, self.ranks = buffer, optimizer, pool, ranks
        self.policy, self.config = policy, config = buffer.policy, buffer.algorithm.config
        self.own_steps = type(buffer.algorithm).learn is not PPO.learn
        if self.own_steps and ranks.size > 1:
            raise ValueError(f"{config.algorithm} takes its own steps, so it needs one process")
        if not (self.own_steps or optimizer.parameters):
            raise ValueError(f"{config.encoder} has no weights that a loss can train")
        total = config.rollout_steps * ranks.sums(buffer.shape[1])[0]
        self.minibatches = max(round(total / config.minibatch_size), 1)
        self.stream = Stream(policy.device)
        kind = CompiledGradient if compiled.can_compile(policy, buffer.shape[0]) else Gradient
        self.gradient = kind(buffer, [*optimizer.parameters], pool, self.stream)
        self.sums = self.gradient.sums
        self.descents = compiled.descents(optimizer, policy) if compiled.can_descend(policy) else []
        self.rate, self.graph = self.sums.new_zeros(()), Graph(self.stream)

    def __call__(self, rollout: Rollout, rate: float) -> dict[str, float]:
        """Gives the means of what the algorithm logged."""
        policy, gradient = self.policy, self.gradient
        self.rate.fill_(rate)
        finish_all(policy.device)
        shared = torch_threads(self.pool.size) if gradient.uses_torch else nullcontext()
        with self.stream.current(), shared, gradient.over(rollout):
            for picked in self._minibatches():
                if self.own_steps:
                    gradient.hand_over(picked, rate)
                    continue
                gradient(picked)
                self.ranks.add_up(self.sums)
                self._compiled_step(rate) if self.descents else self.graph.run(self._step)
        self.stream.finish()
        if not self.optimizer.is_finite():
            raise FloatingPointError("training diverged: check the rewards, or lower learning_rate")
        # Only now, so that ratios begin at 1.
        if not policy.config.encoder and policy.encoder.scalars == "normalize":
            self._follow_scalars()
        return gradient.logged()

    def _minibatches(self) -> Iterator[Tensor]:
        """Samples, or with memory whole rows, so that it is replayed in order."""
        (steps, rows), valid = self.buffer.shape, self.buffer.tensors["valid"]
        count, among = rows if self.policy.memory_size else steps * rows, None
        if self.buffer.turns and not (self.policy.memory_size or self.gradient.fixed_shapes):
            among = valid.view(-1).nonzero()[:, 0]
            count = len(among)
        for _ in range(self.config.epochs):
            order = torch.randperm(count, device=self.policy.device)
            yield from (order if among is None else among[order]).tensor_split(self.minibatches)

    def _compiled_step(self, rate: float) -> None:
        sums = self.sums.numpy()
        if count := float(sums[-1]):
            length = kernels.length(sums[:-1]) / count
            shrink = min(self.config.max_grad_norm / (length + 1e-6), 1) / count
            # Waking a thread takes longer than a small network's whole step.
            spread: Any = self.pool.map if len(sums) >= FEWEST_SHARED else map
            list(spread(lambda descent: descent.step(rate, shrink), self.descents))

    def _step(self) -> None:
        gradient, count = self.sums[:-1], self.sums[-1].clamp(min=1)
        length = torch.linalg.vector_norm(gradient) / count
        gradient *= (self.config.max_grad_norm / (length + 1e-6)).clamp(max=1) / count
        # Apple's Adam cannot read its rate from a tensor.
        self.optimizer.descend(self.rate.item() if self.rate.is_mps else self.rate)

    def _follow_scalars(self) -> None:
        """A rollout that has left the cache is read only in part: a few of its steps."""
        encoder, tensors = self.policy.encoder, self.buffer.tensors
        prepared, moments = tensors["prepared"], encoder.moments
        apart = -(-prepared.numel() // MOST_SCALARS) if prepared.is_cpu else 1
        steps = torch.randperm(len(prepared))[::apart] if apart > 1 else slice(None)
        scalars = prepared[steps][..., encoder.tiles :].flatten(0, 1)
        if self.buffer.turns:
            scalars = scalars[tensors["valid"][steps].view(-1)]
        if self.policy.compiled:
            values = np.ascontiguousarray(scalars.numpy(), np.float32)
            sums = torch.from_numpy(kernels.column_sums(values, moments.mean.numpy()))
        else:
            gaps = scalars.float() - moments.mean
            sums = torch.stack([gaps.sum(0), gaps.square_().sum(0)])
        self.ranks.add_up(sums)
        if count := self.ranks.sums(len(scalars))[0]:
            gap, square = sums / count
            moments.add(moments.mean + gap, (square - gap * gap).clamp(min=0))
