"""A policy that learns, with all that learns beside it."""

from typing import Any

import torch
from gymnasium import spaces

from ocean_envs.evaluation.envs import game_of
from ocean_envs.training.networks.layers import Moments
from ocean_envs.training.networks.optimizer import Optimizer
from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.selfplay.critics import KNOWLEDGE, critic_config
from ocean_envs.training.selfplay.seating import SHARED, learners, spaces_for
from ocean_envs.training.settings.config import Config


class Learner:
    """``critic`` is one that knows more: a network of the same shape, with no choice of action."""

    def __init__(
        self, config: Config, own: tuple[Any, Any], state: Any, device: torch.device
    ) -> None:
        def trained(policy: Policy) -> tuple[Policy, Optimizer]:
            policy.to(device)
            return policy, Optimizer(policy, config.optimizer == "muon", config.weight_decay)

        self.policy, self.optimizer = trained(Policy(config, *own))
        self.return_moments = Moments(0.0, 1.0).to(device)
        self.critic: Policy | None = None
        self.critic_optimizer: Optimizer | None = None
        if state is not None:
            network = Policy(critic_config(config), state, spaces.Discrete(1))
            self.critic, self.critic_optimizer = trained(network)

    @property
    def modules(self) -> dict[str, Any]:
        """What a checkpoint holds of it."""
        return {name: part for name, part in vars(self).items() if part is not None}


def make_learners(config: Config, envs: Any, device: torch.device) -> dict[str, Learner]:
    batch = envs.single_observation_space, envs.single_action_space
    if not config.multi_agent:
        return {SHARED: Learner(config, batch, None, device)}
    if (game := game_of(envs)) is None:
        raise ValueError(f"{config.multi_agent[0]} needs a game built on Ocean")
    made = {}
    for name, seats in learners(config, game).items():
        own = spaces_for(envs, seats) if config.by_seat else batch
        state = None if config.critic == "own" else KNOWLEDGE[config.critic].space(envs, own[0])
        made[name] = Learner(config, own, state, device)
    return made
