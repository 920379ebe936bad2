"""A minibatch's gradient, through the algorithm's loss."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from ocean_envs.core.config import describe
from ocean_envs.training.networks.policy import Outputs

from .buffer import RolloutBuffer
from .graphs import Graph, Stream
from .parallel import ThreadPool
from .samples import Batch, KnownLoss, Rollout


class Gradient:
    """PyTorch does it all. On CUDA a minibatch is one graph, unless some code is a user's.

    A call leaves in ``sums`` the gradient of the summed loss, and last the number of samples.
    """

    def __init__(
        self, buffer: RolloutBuffer, parameters: list[Tensor], pool: ThreadPool, stream: Stream
    ) -> None:
        self.buffer, self.pool, self.stream = buffer, pool, stream
        self.algorithm, self.policy = _, policy = buffer.algorithm, buffer.policy
        self.dtype, self.uses_torch = policy.training_dtype(), policy.device.type == "cpu"
        self.fixed_shapes = not (
            policy.compiled or policy.config.encoder or policy.config.algorithm
        )
        sizes = [each.numel() for each in parameters]
        self.sums = torch.zeros(sum(sizes) + 1, device=policy.device)
        pieces = zip(parameters, self.sums[:-1].split(sizes), strict=True)
        self.grads = {each: piece.view_as(each) for each, piece in pieces}
        for parameter, grad in self.grads.items():
            parameter.grad = grad
        self.flat = {name: each.flatten(0, 1) for name, each in buffer.tensors.items()}
        self.first_memory = torch.from_numpy(buffer.first_memory).to(policy.device)
        steps, rows = buffer.shape
        self._starts = torch.arange(0, steps * rows, rows, device=policy.device)[:, None]
        self._graphs: dict[tuple[int, bool], tuple[Tensor, Graph]] = {}
        #: For each name that was logged, the sums of its values and of their weights.
        self._logged: dict[str, list[Any]] = {}

    @contextmanager
    def over(self, rollout: Rollout) -> Iterator[None]:
        """Holds for the minibatches of one update."""
        self.rollout = rollout
        self.first_memory.copy_(torch.from_numpy(self.buffer.first_memory))
        self._note(1)  # what `rewards` logged
        try:
            self.policy.encoder.train()
            yield
        finally:
            self.policy.encoder.eval()
            del self.rollout
        for name, each in self.algorithm.named_parameters():
            if each.requires_grad and each not in self.grads:
                kind = type(self.algorithm).__name__
                raise ValueError(f"{kind} must make {name} in __init__, or it is never optimised")

    def __call__(self, picked: Tensor) -> None:
        """``picked`` are samples, or with a memory rows."""
        if not (self.fixed_shapes and len(picked)):
            return self._sum_up(picked)
        if (key := (len(picked), self.buffer.imitating)) not in self._graphs:
            self._graphs[key] = picked.clone(), Graph(self.stream)
        place, graph = self._graphs[key]
        graph.run(self._sum_up, place.copy_(picked))

    @torch.no_grad()
    def hand_over(self, picked: Tensor, rate: float) -> None:
        """For an algorithm that takes its own steps."""
        samples = self._samples(picked)
        if len(samples := samples[self._column("valid", samples)]):
            self.algorithm.learn(Batch(self.rollout, samples, self.buffer.imitating, None), rate)
            self._note(len(samples))

    def logged(self) -> dict[str, float]:
        pairs = self._logged.items()
        means = {name: float(total / weight) for name, (total, weight) in pairs if weight}
        for pair in self._logged.values():  # in place, since a graph adds to them
            pair[:] = [each.zero_() if isinstance(each, Tensor) else 0 for each in pair]
        return means

    def _samples(self, picked: Tensor) -> Tensor:
        return (self._starts + picked).view(-1) if self.policy.memory_size else picked

    def _column(self, name: str, samples: Tensor) -> Any:
        return self.flat[name].index_select(0, samples) if name in self.flat else None

    @torch.enable_grad()
    def _sum_up(self, picked: Tensor) -> None:
        self.sums.zero_()
        if not len(picked):
            return
        samples, memory = self._samples(picked), self.first_memory
        memory = memory.index_select(0, picked) if self.policy.memory_size else memory
        prepared, masks, first = (self._column(k, samples) for k in ("prepared", "masks", "first"))
        self._backward(samples, self.policy.replay(prepared, masks, memory, first, self.dtype))

    def _backward(self, samples: Tensor, outputs: Outputs, known: KnownLoss | None = None) -> None:
        """Adds the loss's gradient to the parameters, as far as PyTorch can follow it."""
        valid, weights = self._column("valid", samples), None
        count: Any = len(samples)
        if self.fixed_shapes:
            count = valid.sum()
            weights = valid / count.clamp(min=1)
        elif not valid.all():
            if not (count := len(kept := valid.nonzero()[:, 0])):
                return
            parts = samples, outputs.features, outputs.logits, outputs.values
            samples, features, logits, values = (each.index_select(0, kept) for each in parts)
            outputs = Outputs(features, logits, values, outputs.distribution)
        batch = Batch(self.rollout, samples, self.buffer.imitating, weights)
        if known:
            batch._known, known.outputs = known, (outputs.logits, outputs.values)
        loss = self.algorithm.loss(batch, outputs)
        if not (isinstance(loss, Tensor) and loss.numel() == 1 and loss.requires_grad):
            found = f"the shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else describe(loss)
            raise ValueError(
                f"{type(self.algorithm).__name__}.loss must give one number that has a gradient, "
                f"not {found}. Take each term's mean, and add it to super().loss(batch, outputs)"
            )
        (loss * count).backward()
        self.sums[-1] += count
        self._note(count)
        for parameter, grad in self.grads.items():
            if parameter.grad is not grad:
                raise ValueError("Ocean takes the optimiser's steps: leave zero_grad() out")

    def _note(self, weight: Any) -> None:
        for name, value in self.algorithm._logged.items():
            value = float(value) if self.policy.compiled else value
            pair = self._logged.setdefault(name, [0, 0])
            pair[0] += value * weight
            pair[1] += weight
        self.algorithm._logged.clear()
