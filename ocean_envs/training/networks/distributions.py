"""How a network's outputs become actions, and those become the game's.

``logits`` are (rows, outputs). A network's actions count from 0, or have their bounds at -1 and 1.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ocean_envs.core.spaces import choices_of

from .encoders import centre_and_reach

ILLEGAL = -1e9  # the logit of a masked action


def masked(logits: Tensor, mask: Tensor | None) -> Tensor:
    return logits if mask is None else logits.masked_fill(~mask, ILLEGAL)


class Categorical:
    """Each part of an action is drawn on its own."""

    def __init__(self, space: Any) -> None:
        self.space, self.choices = space, choices_of(space)
        self.shape = (len(self.choices),) * bool(space.shape)  # of one action
        self.start = np.asarray(getattr(space, "start", 0), np.int64)

    def noise(self, logits: Tensor) -> Tensor:
        return torch.rand(len(logits), len(self.choices), device=logits.device)

    def sample(self, logits: Tensor, noise: Tensor) -> Tensor:
        # Inverting the cumulative odds is several times faster than torch.multinomial. The draw is
        # above 0 and at most the total, so it never lands on an action with no chance.
        chosen = []
        for part, draws in zip(self._parts(logits), noise.T, strict=True):
            odds = part.softmax(0).cumsum(0)
            chosen.append((odds < (1 - draws) * odds[-1]).sum(0))
        return self._joined(chosen)

    def mode(self, logits: Tensor) -> Tensor:
        return self._joined([part.argmax(1) for part in logits.split(self.choices, 1)])

    def log_prob(self, logits: Tensor, actions: Tensor) -> Tensor:
        pairs = zip(self._parts(logits), actions.view(len(actions), -1).T, strict=True)
        return torch.cat([part.log_softmax(0).gather(0, one[None]) for part, one in pairs]).sum(0)

    def entropy(self, logits: Tensor) -> Tensor:
        logs = torch.cat([part.log_softmax(0) for part in self._parts(logits)])
        return -(logs.exp() * logs).sum(0)

    def _parts(self, logits: Tensor) -> Iterator[Tensor]:
        return iter(logits.T.split(self.choices))  # a softmax is slow along a short last axis

    def _joined(self, parts: list[Tensor]) -> Tensor:
        return torch.stack(parts, 1) if self.shape else parts[0]

    def to_game(self, actions: np.ndarray) -> np.ndarray:
        shifted = actions.reshape(-1, *self.space.shape) + self.start
        return shifted.astype(self.space.dtype, copy=False)

    def traced(self, logits: Tensor) -> dict[str, Tensor]:
        """For export, in PyTorch alone: the game's likeliest action, and what a draw needs."""
        action = self.mode(logits).reshape(-1, *self.space.shape) + torch.tensor(self.start)
        return {"action": action, "logits": logits}

    def from_game(self, actions: np.ndarray) -> np.ndarray:
        return (actions - self.start).reshape(-1, *self.shape)


class Gaussian:
    """The logits are the means. ``log_std`` is the policy's parameter, as (outputs, 1)."""

    def __init__(self, space: Any, log_std: Tensor) -> None:
        self.space, self.log_std, self.shape = space, log_std, (len(log_std),)
        self.centre, self.reach = centre_and_reach(space)

    def noise(self, logits: Tensor) -> Tensor:
        return torch.randn(logits.shape, device=logits.device)

    def sample(self, logits: Tensor, noise: Tensor) -> Tensor:
        return logits + self.log_std.exp().T * noise

    def mode(self, logits: Tensor) -> Tensor:
        return logits

    def log_prob(self, logits: Tensor, actions: Tensor) -> Tensor:
        errors = (actions - logits) * (-self.log_std).exp().T
        return (len(self.log_std) - errors.square().sum(1)) / 2 - self.entropy(logits)

    def entropy(self, logits: Tensor) -> Tensor:
        return (self.log_std + math.log(2 * math.pi * math.e) / 2).sum().expand(len(logits))

    def to_game(self, actions: np.ndarray) -> np.ndarray:
        # In lines, because NumPy is slow to broadcast along a short last axis.
        space = self.space
        lines = np.ascontiguousarray(actions.T) * self.reach[:, None] + self.centre[:, None]
        lines = lines.clip(space.low.reshape(-1, 1), space.high.reshape(-1, 1), out=lines)
        return np.ascontiguousarray(lines.T, space.dtype).reshape(-1, *space.shape)

    def traced(self, logits: Tensor) -> dict[str, Tensor]:
        low, high = torch.tensor(self.space.low), torch.tensor(self.space.high)
        reach = torch.tensor(self.reach).float()
        mean = torch.tensor(self.centre).float() + reach * logits
        action = mean.reshape(-1, *low.shape).to(low.dtype).maximum(low).minimum(high)
        spread = (reach * self.log_std.exp().T).expand_as(mean)
        return {"action": action, "mean": mean, "spread": spread}

    def from_game(self, actions: np.ndarray) -> np.ndarray:
        return (actions.reshape(len(actions), -1) - self.centre) / self.reach
