"""A policy that learns, with all that learns beside it."""

from dataclasses import replace
from difflib import get_close_matches
from inspect import isfunction
from typing import Any

import torch

from ocean_envs.training.networks.encoder import explained
from ocean_envs.training.networks.layers import Moments
from ocean_envs.training.networks.optimizer import Optimizer
from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.settings.classes import find_class

from .algorithm import PPO


class Learner:
    """``critic`` is a network of its own for the values. The policy then has no value loss."""

    def __init__(self, policy: Policy, critic: Policy | None, device: torch.device) -> None:
        self.policy, self.algorithm = policy, _algorithm(policy).to(device)
        self.optimizer = Optimizer(policy.to(device), self.algorithm)
        self.return_moments = Moments(0.0, 1.0).to(device)
        self.critic: Any = critic
        if critic:
            self.algorithm.config = replace(self.algorithm.config, value_coef=0)
            self.critic_optimizer = Optimizer(critic.to(device), PPO(critic))

    @property
    def modules(self) -> dict[str, Any]:
        """What a checkpoint holds of it."""
        return {name: part for name, part in vars(self).items() if part is not None}


def _algorithm(policy: Policy) -> PPO:
    if (name := policy.config.algorithm) is None:
        return PPO(policy)
    kind = find_class("algorithm", name)
    methods = [key for key in dir(kind) if not hasattr(PPO, key) and isfunction(getattr(kind, key))]
    for hook in (key for key in ("rewards", "loss") if getattr(kind, key) is getattr(PPO, key)):
        for near in get_close_matches(hook, methods, 1, 0.8):
            raise ValueError(f"Ocean calls {hook}, and never {near}: rename that method of {name}")
    try:
        algorithm = kind(policy, **policy.config.algorithm_args)
        if not hasattr(algorithm, "_logged"):
            raise TypeError("its __init__ must call super().__init__(policy)")
        if any(map(torch.nn.parameter.is_lazy, algorithm.parameters())):
            raise TypeError("a lazy layer must get its size in __init__, as policy.feature_size")
    except Exception as error:
        made = f"is made as {kind.__name__}(policy)"
        raise ValueError(
            f"the algorithm {name} fails as it {made}{explained(error, kind)}"
        ) from error
    return algorithm
