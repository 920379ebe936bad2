"""The network, and the function that plays with it."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from torch import Tensor, nn

from ocean_envs.core.limits import check_memory
from ocean_envs.core.spaces import choices_of
from ocean_envs.training.settings.config import Config

from .encoders import centre_and_reach, leaves, make_encoder
from .layers import MinGRU, has_bfloat16, linear

NARROWEST_HALVED = 64  # a CPU gains from bfloat16 only where a layer is this wide on both sides


class Policy(nn.Module):
    """Actor and critic on one trunk. ``outputs`` are (actions, rows): softmax is far faster so."""

    def __init__(self, config: Config, observations: gym.Space, actions: gym.Space) -> None:
        super().__init__()
        if not isinstance(actions, Box | Discrete | MultiDiscrete | MultiBinary):
            raise ValueError(
                f"actions must be a Box or Discrete, MultiDiscrete or MultiBinary, not {actions}"
            )
        self.observations, self.observation_shape = observations, observations.shape
        self.space: Any = actions
        #: The number of choices in each part of an action. Each part is drawn on its own.
        self.choices = choices_of(actions)
        self.discrete, self.in_parts = bool(self.choices), bool(self.choices and actions.shape)
        self.encoder = make_encoder(config, observations)
        self.activation = torch.relu_ if config.activation == "relu" else torch.tanh_
        self.residual, self.precision = config.residual, config.precision
        #: False keeps to plain PyTorch on a CPU too, as on other devices.
        self.use_kernels = True

        # The last output is the value.
        hidden, outputs = config.hidden, (sum(self.choices) or gym.spaces.flatdim(actions)) + 1
        sizes = [list(pair) for pair in pairwise([*hidden, outputs])]
        self.wide = any(min(pair) >= NARROWEST_HALVED for pair in sizes[:-1])
        self.memory_size = {"none": 0, "gru": hidden[-1], "mingru": max(min(hidden) // 2, 1)}[
            config.recurrent
        ]
        # A minGRU reads the last layer's input, and that layer reads both.
        self.memory_place, self.min_gru = max(len(hidden) - 2, 0), None
        if config.recurrent == "mingru":
            sizes[self.memory_place][0] += self.memory_size
        check_memory(16 * sum(map(math.prod, sizes)), "the network, with its optimiser,")
        self.layers: Any = nn.ModuleList(nn.Linear(inputs, width) for inputs, width in sizes[:-1])
        self.cell = nn.GRUCell(hidden[-1], hidden[-1]) if config.recurrent == "gru" else None
        self.head = nn.Linear(sizes[-1][0], outputs)
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                nn.init.orthogonal_(layer.weight, 1.0 if layer is self.head else math.sqrt(2))
                nn.init.zeros_(layer.get_parameter("bias"))
        if config.residual:  # so that the sum of many layers begins no larger than a few
            for block in self.layers:
                block.get_parameter("weight").data /= math.sqrt(2 * len(self.layers))
        if config.recurrent == "mingru":
            self.min_gru = MinGRU(hidden[self.memory_place], self.memory_size)
        self.head.weight.data[:-1] *= 0.01  # start with every action about as likely
        if not self.discrete:
            self.log_std = nn.Parameter(torch.full((outputs - 1, 1), config.log_std))
            self.centre, self.reach = centre_and_reach(actions)

    @property
    def device(self) -> torch.device:
        return self.head.bias.device

    @property
    def compiled(self) -> bool:
        return self.use_kernels and self.head.bias.is_cpu

    @property
    def size(self) -> int:
        """The number of parameters."""
        return sum(parameter.numel() for parameter in self.parameters())

    def training_dtype(self) -> torch.dtype:
        """The type in which the fast trainer multiplies. Weights, heads and memory are float32."""
        gains = has_bfloat16(self.device) and (self.wide or self.device.type == "cuda")
        halved = self.precision == "bfloat16" or (self.precision == "auto" and gains)
        return torch.bfloat16 if halved else torch.float32

    def action_mask(self, info: dict[str, Any]) -> Tensor | None:
        masked = self.discrete and "action_mask" in info
        return self.tensor(self.legal(info["action_mask"])) if masked else None

    def legal(self, mask: Any) -> np.ndarray:
        """A row with no legal action, as when it waits for its turn, gets the first alone.

        It then has no choice, so nothing is learned from the action that the game ignores.
        """
        legal = np.asarray(mask) != 0
        if legal.ndim == 2 and legal.shape[1] == sum(self.choices):
            stuck = ~legal.any(1)
            legal[np.ix_(stuck, np.cumsum([0, *self.choices[:-1]]))] = True
        return legal

    def tensor(self, array: np.ndarray) -> Tensor:
        shareable = array.flags.writeable and array.flags.c_contiguous
        return torch.from_numpy(array if shareable else array.copy()).to(self.device)

    def forward(self, obs: Tensor, memory: Tensor, first: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Outputs, values and memory. ``obs`` holds one or more steps of the rows, in turn."""
        out, memory = self.heads(obs, memory, first, torch.float32)
        return out[:-1], out[-1], memory

    def heads(
        self, obs: Tensor, memory: Tensor, first: Tensor, dtype: torch.dtype
    ) -> tuple[Tensor, Tensor]:
        """The same in any precision, with the values as the last line of the outputs."""
        compiled, rows = self.compiled, memory.shape[0]
        x = self.activation(self.encoder(obs, dtype, compiled))
        for place, layer in enumerate([*self.layers, None]):
            inputs = x
            if self.min_gru and place == self.memory_place:
                states = self.min_gru(x, memory, first, compiled)
                inputs, memory = torch.cat([x, states.to(dtype)], 1), states[-rows:]
            if layer is not None:
                y = self.activation(linear(layer, inputs, compiled))
                x = x + y if self.residual and x.shape[1] == y.shape[1] else y
        x = inputs.float()
        if self.cell:
            steps = []
            one_step = x.shape[0] == rows  # an exported batch of any size cannot be split
            for step, forget in (
                [(x, first)] if one_step else zip(x.split(rows), first.split(rows), strict=True)
            ):
                memory = self.cell(step, memory * ~forget[:, None])
                steps.append(memory)
            x = x + torch.cat(steps)  # the shortcut lets it learn at once what needs no memory
        return torch.addmm(self.head.bias[:, None], self.head.weight, x.T), memory

    def sample(
        self,
        outputs: Tensor,
        mask: Tensor | None,
        greedy: bool = False,
        noise: Tensor | None = None,
    ) -> Tensor:
        """``noise`` stands in for fresh draws, and comes from :meth:`noise`."""
        logits = outputs if mask is None else outputs.masked_fill(~mask.T, -1e9)
        if greedy and not self.discrete:
            return outputs.T
        if greedy:
            return self.joined([part.max(0).indices for part in logits.split(self.choices)])
        noise = self.noise(outputs.shape[1]) if noise is None else noise
        if not self.discrete:
            return outputs.T + self.log_std.exp().T * noise
        # Inverting the cumulative odds is several times faster than torch.multinomial. The draw is
        # above 0 and at most the total, so it never lands on an action with no chance.
        chosen = []
        for part, draws in zip(logits.split(self.choices), self._by_part(noise), strict=True):
            odds = part.softmax(0).cumsum(0)
            chosen.append((odds < (1 - draws) * odds[-1]).sum(0))
        return self.joined(chosen)

    def joined(self, parts: list[Tensor]) -> Tensor:
        return torch.stack(parts, 1) if self.in_parts else parts[0]

    def _by_part(self, values: Tensor) -> Sequence[Tensor]:
        return values.unbind(1) if self.in_parts else [values]

    def noise(self, *shape: int) -> Tensor:
        """The randomness of this many actions."""
        if self.discrete:
            return torch.rand((*shape, *[len(self.choices)] * self.in_parts), device=self.device)
        return torch.randn(*shape, len(self.log_std), device=self.device)

    def judge(self, outputs: Tensor, mask: Tensor | None, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability of each action, and the mean entropy."""
        log_probs, entropies = self.judge_each(outputs, mask, actions)
        return log_probs, entropies.mean()

    def judge_each(
        self, outputs: Tensor, mask: Tensor | None, actions: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The log-probability and the entropy of each sample."""
        if not self.discrete:
            spread = self.log_std.sum() + len(outputs) * math.log(2 * math.pi) / 2
            errors = (actions.T - outputs) * (-self.log_std).exp()
            entropy = spread + len(outputs) / 2
            return -errors.square().sum(0) / 2 - spread, entropy.expand(len(actions))
        logits = outputs if mask is None else outputs.masked_fill(~mask.T, -1e9)
        log_probs, entropies = [], []
        for part, chosen in zip(logits.split(self.choices), self._by_part(actions), strict=True):
            logs = part.log_softmax(0)
            log_probs.append(logs.gather(0, chosen[None]).view(-1))
            entropies.append(-(logs.exp() * logs).sum(0))
        return sum(log_probs[1:], log_probs[0]), sum(entropies[1:], entropies[0])

    def for_game(self, actions: Tensor | np.ndarray) -> np.ndarray:
        chosen = actions.cpu().numpy() if isinstance(actions, Tensor) else actions
        space = self.space
        if self.in_parts:
            return (chosen.reshape(-1, *space.shape) + getattr(space, "start", 0)).astype(
                space.dtype
            )
        if self.discrete:
            return chosen + space.start
        # Flat arrays, because NumPy is slow to broadcast along a short last axis.
        lines = np.ascontiguousarray(chosen.T) * self.reach[:, None] + self.centre[:, None]
        lines = lines.clip(space.low.reshape(-1, 1), space.high.reshape(-1, 1), out=lines)
        return np.ascontiguousarray(lines.T, space.dtype).reshape(-1, *space.shape)

    def from_game(self, actions: np.ndarray) -> np.ndarray:
        """The reverse of :meth:`for_game`."""
        if self.discrete:
            return actions - getattr(self.space, "start", 0)
        return (actions.reshape(len(actions), -1) - self.centre) / self.reach

    def check_spaces(self, observations: gym.Space, actions: gym.Space) -> None:
        """Refuses a game that this policy cannot play."""
        ours = self.observation_shape or self.observations, self.space
        theirs = observations.shape or observations, actions
        if ours != theirs:
            raise ValueError(f"the policy has observations and actions {ours}, the game {theirs}")


class Player:
    """A policy with its memory, as a function from a batch of observations to actions.

    Memory belongs to rows. So a batch of another size may come only when all its rows begin.
    """

    #: Whether a row's memory stands still while it waits for its turn.
    skips_waiting = False

    def __init__(self, policy: Policy, rows: int = 0, greedy: bool = False) -> None:
        self.policy, self.greedy = policy, greedy
        self.memory = policy.head.bias.new_zeros(rows, policy.memory_size)

    def attach(self, envs: Any) -> None:
        """Gets ready to play this vector environment, or says why it cannot."""
        self.policy.check_spaces(envs.single_observation_space, envs.single_action_space)

    @torch.no_grad()
    def __call__(self, obs: Any, info: dict[str, Any], first: np.ndarray) -> np.ndarray:
        """``first`` marks the rows whose episode has just begun."""
        policy, first = self.policy, np.asarray(first, bool)
        obs, mask = self._checked(obs, first), policy.action_mask(info)
        if mask is not None and mask.shape != (wanted := (len(first), sum(policy.choices))):
            raise ValueError(f"action_mask must have the shape {wanted}, not {tuple(mask.shape)}")
        memory = self.memory
        if len(memory) != len(first):
            if memory.numel() and not first.all():
                raise ValueError(
                    f"this policy remembers {len(memory)} rows. To go on with {len(first)}, "
                    "mark them all as first"
                )
            memory = memory.new_zeros(len(first), policy.memory_size)
        inputs = policy.tensor(policy.encoder.prepare(obs))
        outputs, _, self.memory = policy(inputs, memory, policy.tensor(first))
        if self.skips_waiting and policy.memory_size and "acting" in info:
            acting, begins = (policy.tensor(each)[:, None] for each in (info["acting"], first))
            self.memory = torch.where(acting, self.memory, memory * ~begins)
        return policy.for_game(policy.sample(outputs, mask, self.greedy))

    def _checked(self, obs: Any, first: np.ndarray) -> Any:
        space = self.policy.observations
        if first.ndim != 1 or not len(first):
            raise ValueError(f"first must have a flag for each row, not the shape {first.shape}")
        for leaf, part in leaves(space, obs):
            if np.shape(part) != (wanted := (len(first), *leaf.shape)):
                raise ValueError(f"observations must have the shape {wanted}, not {np.shape(part)}")
        if space.shape is None:
            return obs
        return np.asarray(obs, space.dtype if hasattr(self.policy.encoder, "pool") else None)
