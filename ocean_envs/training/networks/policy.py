"""The network: an encoder, hidden layers, any memory, and heads for the action and the value."""

import math
from dataclasses import dataclass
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
from ocean_envs.training.settings.needs import NARROWEST_HALVED

from .distributions import Categorical, Gaussian, masked
from .encoder import Encoder, users_encoder
from .encoders import make_encoder
from .layers import MinGRU, has_bfloat16, linear
from .observations import check_space


@dataclass
class Outputs:
    """What a policy makes of some observations. The first axis of each is the sample."""

    #: What the heads read, ``policy.feature_size`` wide.
    features: Tensor
    #: Of all parts of a choice side by side, with -1e9 where it is masked; or a Box's means.
    logits: Tensor
    values: Tensor
    distribution: Categorical | Gaussian
    #: What the rows remember after these observations.
    memory: Tensor | None = None

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.distribution.log_prob(self.logits, actions)

    def entropy(self) -> Tensor:
        return self.distribution.entropy(self.logits)


class Policy(nn.Module):
    """Actor and critic on one trunk."""

    def __init__(self, config: Config, observations: gym.Space, actions: gym.Space) -> None:
        super().__init__()
        if not isinstance(actions, Box | Discrete | MultiDiscrete | MultiBinary):
            raise ValueError(
                f"actions must be a Box or Discrete, MultiDiscrete or MultiBinary, not {actions}"
            )
        check_space(observations)
        self.config = config
        self.observation_space: Any = observations
        self.action_space: Any = actions
        #: The number of choices in each part of an action.
        self.choices = choices_of(actions)
        self.discrete = bool(self.choices)
        # The last output is the value.
        hidden, outputs = config.hidden, (sum(self.choices) or gym.spaces.flatdim(actions)) + 1
        self.encoder: Any = self.new_encoder([*hidden, outputs][0])
        self.activation = torch.relu if config.activation == "relu" else torch.tanh
        #: False keeps to plain PyTorch on a CPU too, as on other devices.
        self.use_kernels = True

        sizes = [list(pair) for pair in pairwise([*hidden, outputs])]
        self.wide = self.encoder._wide or any(min(pair) >= NARROWEST_HALVED for pair in sizes[:-1])
        self.memory_size = 0
        if config.recurrent != "none":
            self.memory_size = hidden[-1] if config.recurrent == "gru" else max(min(hidden) // 2, 1)
        # A minGRU reads the last layer's input, and that layer reads both.
        self.memory_place, self.min_gru = max(len(hidden) - 2, 0), None
        if config.recurrent == "mingru":
            sizes[self.memory_place][0] += self.memory_size
        check_memory(16 * sum(map(math.prod, sizes)), "the network, with its optimiser,")
        self.layers: Any = nn.ModuleList(nn.Linear(inputs, width) for inputs, width in sizes[:-1])
        self.cell = nn.GRUCell(hidden[-1], hidden[-1]) if config.recurrent == "gru" else None
        self.feature_size = sizes[-1][0] if hidden else outputs
        #: With no hidden layers there is none, and the encoder gives the outputs.
        self.head: Any = nn.Linear(self.feature_size, outputs) if hidden else None
        self._anchor = nn.Buffer(torch.zeros(()), persistent=False)  # it tells the device
        ours = [] if config.encoder else self.encoder.modules()
        for layer in (*ours, *self.layers, self.head):
            if isinstance(layer, nn.Linear | nn.Conv2d):
                nn.init.orthogonal_(layer.weight, 1.0 if layer is self.head else math.sqrt(2))
                nn.init.zeros_(layer.get_parameter("bias"))
        if config.residual:  # so that the sum of many layers begins no larger than a few
            for block in self.layers:
                block.get_parameter("weight").data /= math.sqrt(2 * len(self.layers))
        if config.recurrent == "mingru":
            self.min_gru = MinGRU(hidden[self.memory_place], self.memory_size)
        if self.head:
            self.head.weight.data[:-1] *= 0.01  # start with every action about as likely
        if not self.discrete:
            self.log_std = nn.Parameter(torch.full((outputs - 1, 1), config.log_std))
        self.distribution = (
            Categorical(actions) if self.discrete else Gaussian(actions, self.log_std)
        )
        self.eval()  # but for its updates

    def new_encoder(self, width: int) -> Encoder:
        """An encoder of the policy's kind with fresh weights, and its running moments."""
        if self.config.encoder:
            return users_encoder(self.config, self.observation_space, width)
        encoder = make_encoder(self.config, self.observation_space, width)
        if hasattr(self, "encoder") and hasattr(encoder, "moments"):
            encoder.moments = self.encoder.moments
        return encoder

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    @property
    def compiled(self) -> bool:
        return self.use_kernels and self._anchor.is_cpu

    @property
    def size(self) -> int:
        """The number of parameters."""
        return sum(parameter.numel() for parameter in self.parameters())

    def training_dtype(self) -> torch.dtype:
        """The type in which training multiplies. Weights, heads and memory are float32."""
        gains = has_bfloat16(self.device) and (self.wide or self.device.type == "cuda")
        halved = {"bfloat16": True, "auto": gains, "float32": False}[self.config.precision]
        return torch.bfloat16 if halved else torch.float32

    def tensor(self, array: np.ndarray) -> Tensor:
        shareable = array.flags.writeable and array.flags.c_contiguous
        return torch.from_numpy(array if shareable else array.copy()).to(self.device)

    def forward(
        self, obs: Any, mask: Tensor | None = None, memory: Tensor | None = None
    ) -> Outputs:
        """One step, on tensors of what the game gives. With no ``memory``, episodes begin."""
        x = self.encoder(obs)
        memory = x.new_zeros(x.shape[0], self.memory_size) if memory is None else memory
        return self._trunk(x, mask, memory, x.new_zeros(x.shape[0], dtype=torch.bool))

    def replay(
        self,
        prepared: Tensor,
        mask: Tensor | None,
        memory: Tensor,
        first: Tensor,
        dtype: torch.dtype = torch.float32,
    ) -> Outputs:
        """One or more steps of the rows of ``memory``, in turn, as a rollout stores them."""
        x = self.encoder._encode(prepared, dtype)
        return self._trunk(x, mask, memory, first)

    def _trunk(self, x: Tensor, mask: Tensor | None, memory: Tensor, first: Tensor) -> Outputs:
        if self.head is None:
            x = x.float()
            return Outputs(x, masked(x[:, :-1], mask), x[:, -1], self.distribution, memory)
        rows, x = memory.shape[0], self.activation(x)
        for place, layer in enumerate([*self.layers, None]):
            inputs = x
            if self.min_gru and place == self.memory_place:
                states = self.min_gru(x, memory, first)
                inputs, memory = torch.cat([x, states.to(x.dtype)], 1), states[-rows:]
            if layer is not None:
                y = self.activation(linear(layer, inputs))
                x = x + y if self.config.residual and x.shape[1] == y.shape[1] else y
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
        out = torch.addmm(self.head.bias[:, None], self.head.weight, x.T).T
        return Outputs(x, masked(out[:, :-1], mask), out[:, -1], self.distribution, memory)

    def check_spaces(self, observations: gym.Space, actions: gym.Space) -> None:
        """Refuses a game that this policy cannot play."""
        ours = self.observation_space.shape or self.observation_space, self.action_space
        theirs = observations.shape or observations, actions
        if ours != theirs:
            raise ValueError(f"the policy has observations and actions {ours}, the game {theirs}")
