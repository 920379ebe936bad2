"""A minibatch's gradient on a CPU: the kernels make both passes, each thread for a share."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ocean_envs.training.networks.compiled import CompiledNetwork, knows_encoder
from ocean_envs.training.networks.distributions import masked
from ocean_envs.training.networks.policy import Outputs

from .actors import encoded
from .algorithm import PPO
from .buffer import RolloutBuffer
from .clipped_loss import ClippedLoss
from .gradient import Gradient
from .samples import KnownLoss

MEASURES = ("policy_loss", "value_loss", "entropy", "kl")


class CompiledGradient(Gradient):
    """PyTorch runs only what is a user's, and an encoder that the kernels do not know.

    :meth:`PPO.loss` takes PyTorch seventy operations, longer than a small network's passes. So its
    compiled twin goes with the forward pass, and ``super().loss`` is only handed the result.
    """

    def __init__(self, buffer: RolloutBuffer, *arguments: Any) -> None:
        super().__init__(buffer, *arguments)
        policy, self.arrays = self.policy, {name: each.numpy() for name, each in self.flat.items()}
        self.whole, self.ours = knows_encoder(policy), type(self.algorithm).loss is PPO.loss
        self.uses_torch = not (self.whole and self.ours)
        # The kernels' gradients lie in the order of all the policy's parameters, frozen ones too.
        self.shares = [torch.zeros(policy.size) for _ in range(self.pool.size)]
        self.networks = [CompiledNetwork(policy, each, buffer.shape[0]) for each in self.shares]
        parameters = list(policy.parameters())
        trained = np.repeat([p in self.grads for p in parameters], [p.numel() for p in parameters])
        self._trained = slice(None) if trained.all() else trained
        self._own = self.sums.numpy()[: trained.sum()]
        choices = np.array(policy.choices, np.intc) if policy.discrete else None
        log_std = None if policy.discrete else policy.log_std.detach().numpy()[:, 0]
        self.losses = [ClippedLoss(self.arrays, choices, log_std, 0, 0, 0) for _ in self.shares]

    def _sum_up(self, picked: Tensor) -> None:
        self.sums.numpy()[:], config = 0, self.algorithm.config
        if not (parts := self._split(picked)):
            return
        for loss in self.losses:
            loss.clip, loss.value_coef = config.clip, config.value_coef
            loss.entropy_coef, loss.imitating = config.entropy_coef, self.buffer.imitating
        ours = self.ours and self.rollout._unchanged()
        if ours and self.whole:  # a block of samples goes through all while it is in the cache

            def both_passes(at: int) -> None:
                (samples, memory), arrays = parts[at], self.arrays
                self.networks[at].gradient(
                    arrays["prepared"], samples, arrays["first"], memory, self.losses[at]
                )

            self.pool.map(both_passes, range(len(parts)))
            self._count(*self._take_sums())
        else:
            self._in_two_passes(parts, ours)
        for share in self.shares[: len(parts)]:
            self._own += share.numpy()[self._trained]

    def _split(self, picked: Tensor) -> list[tuple[np.ndarray, Any]]:
        """Each thread's samples, and the memory that their rows began with."""
        rows, count = picked.numpy(), min(len(picked), self.pool.size)
        parts = [rows[len(rows) * n // count : len(rows) * (n + 1) // count] for n in range(count)]
        if not self.policy.memory_size:
            return [(part, None) for part in parts]
        starts, memory = self._starts.numpy(), self.buffer.first_memory
        return [((starts + part).ravel(), memory[part]) for part in parts]

    def _take_sums(self) -> tuple[float, dict[str, float], Any]:
        """Of the compiled loss: its valid samples, its measures' means and ``log_std``'s slopes."""
        slopes = None if self.policy.discrete else sum(each.to_log_std for each in self.losses)  # type: ignore[misc]
        count, *totals = map(sum, zip(*(each.take_sums() for each in self.losses), strict=True))
        return count, {k: v / max(count, 1) for k, v in zip(MEASURES, totals, strict=True)}, slopes

    def _count(self, count: float, measures: dict[str, float], to_log_std: Any) -> None:
        if to_log_std is not None and self.policy.log_std in self.grads:
            self.grads[self.policy.log_std].numpy()[:, 0] += to_log_std
        self.sums.numpy()[-1] += count
        self.algorithm.log(**measures)
        self._note(count)

    @torch.enable_grad()
    def _in_two_passes(self, parts: list[tuple[np.ndarray, Any]], ours: bool) -> None:
        policy, order = self.policy, np.concatenate([samples for samples, _ in parts])
        samples, ends = torch.from_numpy(order), np.cumsum([0, *(len(part[0]) for part in parts)])
        spans = [slice(*ends[at : at + 2]) for at in range(len(parts))]
        inputs, first, x = self.arrays["prepared"], self.arrays["first"], None
        if not self.whole:
            x = encoded(policy, self._column("prepared", samples), self.dtype)
            inputs, first, order = x.detach().numpy(), first[order], np.arange(len(order))
        out, to_out = np.empty((2, len(order), policy.head.out_features), np.float32)
        features: Any = None if ours else np.empty((len(order), policy.feature_size), np.float32)

        def forward(at: int) -> None:
            span, (own, memory) = spans[at], parts[at]
            wanted = None if ours else features[span]
            self.networks[at].forward(inputs, order[span], first, memory, out[span], wanted)
            self.losses[at].slopes(own, out[span], to_out[span])

        self.pool.map(forward, range(len(parts)))
        to_features, to_inputs = None, None if x is None else np.empty_like(inputs)
        if ours:
            self._count(*self._take_sums())
        else:
            to_features = self._through_the_loss(samples, features, out, to_out)

        def backward(at: int) -> None:
            slopes = to_out, to_features, to_inputs
            self.networks[at].backward(*(s if s is None else s[spans[at]] for s in slopes))

        self.pool.map(backward, range(len(parts)))
        if x is not None and x.requires_grad:
            x.backward(torch.from_numpy(to_inputs))

    def _through_the_loss(self, samples: Tensor, features: Any, out: Any, to_out: Any) -> Any:
        """Turns ``to_out`` from PPO's slopes into those of the user's loss. Gives the features'."""
        count, measures, to_log_std = self._take_sums()
        leaves = [
            torch.from_numpy(each).requires_grad_() for each in (features, out[:, :-1], out[:, -1])
        ]
        logits = masked(leaves[1], self._column("masks", samples))
        known = KnownLoss(self.algorithm.config, measures)
        self._backward(
            samples, Outputs(leaves[0], logits, leaves[2], self.policy.distribution), known
        )
        share = 0.0 if known.value.grad is None else float(known.value.grad) / count
        to_out *= share
        self._count(0, {}, None if to_log_std is None else share * to_log_std)
        for leaf, slopes in zip(leaves[1:], (to_out[:, :-1], to_out[:, -1]), strict=True):
            if leaf.grad is not None:
                slopes += leaf.grad.numpy()
        return None if leaves[0].grad is None else leaves[0].grad.numpy()
