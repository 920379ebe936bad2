"""Curiosity by random network distillation (Burda et al., 2018).

    cd examples
    ocean train mountaincarcontinuous --settings default --algorithm curiosity:Curious

One network learns to predict the outputs of another, which stays random. It does so badly on
observations that it has seldom met, and its error is a bonus. Unlike in the paper, the bonus is
centred, so that it pays nothing for just staying alive, and one critic values both rewards.
"""

from typing import Any

import torch
from torch import Tensor, nn

from ocean_envs import training


class Curious(training.PPO):
    def __init__(self, policy: training.Policy, bonus: float = 0.1, code_size: int = 64) -> None:
        super().__init__(policy)
        self.bonus = bonus
        self.target = policy.new_encoder(code_size).requires_grad_(False)
        self.predictor = nn.Sequential(
            policy.new_encoder(code_size), nn.ReLU(), nn.Linear(code_size, code_size)
        )

    def error(self, obs: Any) -> Tensor:
        return (self.predictor(obs) - self.target(obs).tanh()).square().mean(1)

    def rewards(self, rollout: training.Rollout) -> Tensor:
        errors = self.error(rollout.flatten().next_obs)
        errors = errors.sqrt().view_as(rollout.rewards)
        spread, mean = torch.std_mean(errors[rollout.valid], correction=0)
        self.log(surprise=mean)
        return rollout.rewards + self.bonus * (errors - mean) / (spread + 1e-8)

    def loss(self, batch: training.Batch, outputs: training.Outputs) -> Tensor:
        return super().loss(batch, outputs) + self.error(batch.next_obs).mean()
