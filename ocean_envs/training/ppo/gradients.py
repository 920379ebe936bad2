"""A minibatch's gradient, with as much of it in the kernels as the network and the loss allow."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ocean_envs.core.config import describe
from ocean_envs.training.networks.compiled import CompiledNetwork, can_compile, knows_encoder
from ocean_envs.training.networks.distributions import masked
from ocean_envs.training.networks.policy import Outputs

from .actors import encoded
from .algorithm import MEASURES, PPO, compiled_loss
from .buffer import RolloutBuffer
from .graphs import Graph, Stream
from .parallel import ThreadPool
from .samples import Batch, Rollout


def make_gradient(buffer: RolloutBuffer, *arguments: Any) -> "Gradient":
    if not can_compile(buffer.policy, buffer.shape[0]):
        return Gradient(buffer, *arguments)
    ours = knows_encoder(buffer.policy) and type(buffer.algorithm).loss is PPO.loss
    return (CompiledGradient if ours else MixedGradient)(buffer, *arguments)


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
        self.sums = policy.head.bias.new_zeros(sum(sizes) + 1)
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

    def _backward(self, samples: Tensor, outputs: Outputs) -> None:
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


class MixedGradient(Gradient):
    """The kernels make both passes, each thread for a share. The loss between them is PyTorch's,
    and so is an encoder that they do not know."""

    def __init__(self, buffer: RolloutBuffer, *arguments: Any) -> None:
        super().__init__(buffer, *arguments)
        self.arrays = {name: column.numpy() for name, column in self.flat.items()}
        self.whole = knows_encoder(self.policy)
        # The kernels' gradients lie in the order of all the policy's parameters, frozen ones too.
        self.shares = [torch.zeros(self.policy.size) for _ in range(self.pool.size)]
        self.networks = [
            CompiledNetwork(self.policy, each, buffer.shape[0]) for each in self.shares
        ]
        parameters = list(self.policy.parameters())
        trained = np.repeat([p in self.grads for p in parameters], [p.numel() for p in parameters])
        self._trained = slice(None) if trained.all() else trained
        self._own = self.sums.numpy()[: trained.sum()]

    def _split(self, picked: Tensor) -> list[tuple[np.ndarray, Any]]:
        """Each thread's samples, and the memory that their rows began with."""
        rows, count = picked.numpy(), min(len(picked), self.pool.size)
        parts = [
            rows[len(rows) * at // count : len(rows) * (at + 1) // count] for at in range(count)
        ]
        if not self.policy.memory_size:
            return [(part, None) for part in parts]
        starts, memory = self._starts.numpy(), self.buffer.first_memory
        return [((starts + part).ravel(), memory[part]) for part in parts]

    def _add_shares(self, count: int) -> None:
        for share in self.shares[:count]:
            self._own += share.numpy()[self._trained]

    @torch.enable_grad()
    def _sum_up(self, picked: Tensor) -> None:
        self.sums.zero_()
        if not (parts := self._split(picked)):
            return
        policy, order = self.policy, np.concatenate([samples for samples, _ in parts])
        samples, count = torch.from_numpy(order), len(order)
        ends = np.cumsum([0, *(len(each) for each, _ in parts)]).tolist()
        spans = [slice(*ends[at : at + 2]) for at in range(len(parts))]
        inputs, first, x = self.arrays["prepared"], self.arrays["first"], None
        if not self.whole:
            x = encoded(policy, self._column("prepared", samples), self.dtype)
            inputs, first, order = x.detach().numpy(), first[order], np.arange(count)
        out = np.empty((count, policy.head.out_features), np.float32)
        features = np.empty((count, policy.feature_size), np.float32)

        def forward(at: int) -> None:
            span, memory = spans[at], parts[at][1]
            self.networks[at].forward(inputs, order[span], first, memory, out[span], features[span])

        self.pool.map(forward, range(len(parts)))
        ours = [torch.from_numpy(each).requires_grad_() for each in (features, out)]
        logits, values = ours[1].split([out.shape[1] - 1, 1], 1)
        logits = masked(logits, self._column("masks", samples))
        self._backward(samples, Outputs(ours[0], logits, values[:, 0], policy.distribution))
        to_features, to_out = (None if p.grad is None else p.grad.numpy() for p in ours)
        to_out = np.zeros_like(out) if to_out is None else to_out
        to_inputs = None if x is None else np.empty_like(inputs)

        def backward(at: int) -> None:
            slopes = to_out, to_features, to_inputs
            self.networks[at].backward(
                *(None if each is None else each[spans[at]] for each in slopes)
            )

        self.pool.map(backward, range(len(parts)))
        self._add_shares(len(parts))
        if x is not None and x.requires_grad:
            x.backward(torch.from_numpy(to_inputs))


class CompiledGradient(MixedGradient):
    """With Ocean's own encoder and loss, a block of samples goes through all while in the cache."""

    def __init__(self, buffer: RolloutBuffer, *arguments: Any) -> None:
        super().__init__(buffer, *arguments)
        self.losses = [compiled_loss(self.algorithm, self.arrays) for _ in self.networks]
        self.uses_torch = False

    def _sum_up(self, picked: Tensor) -> None:
        parts, arrays, sums = self._split(picked), self.arrays, self.sums.numpy()

        def sum_up(at: int) -> None:
            (samples, memory), loss = parts[at], self.losses[at]
            loss.imitating = self.buffer.imitating
            self.networks[at].gradient(arrays["prepared"], samples, arrays["first"], memory, loss)

        self.pool.map(sum_up, range(len(parts)))
        sums[:] = 0
        self._add_shares(len(parts))
        for loss in self.losses[: len(parts)]:
            if loss.to_log_std is not None and self.policy.log_std in self.grads:
                self.grads[self.policy.log_std].numpy()[:, 0] += loss.to_log_std
            count, *totals = loss.take_sums()
            sums[-1] += count
            for name, total in zip(MEASURES, totals, strict=True):
                pair = self._logged.setdefault(name, [0, 0])
                pair[:] = pair[0] + total, pair[1] + count
