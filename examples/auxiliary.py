"""An auxiliary loss: the policy's features must also predict what an action leads to.

    cd examples
    ocean train pong --algorithm auxiliary:Predictive --prediction-coef 0.5

A small head takes the features and the action. It predicts the reward, and how the policy's
encoder will read the next observation. So the network has something to learn in every step, also
where rewards are rare.
"""

import torch
from gymnasium.spaces import Discrete
from torch import Tensor, nn
from torch.nn import functional

from ocean_envs import training


class Predictive(training.PPO):
    def __init__(self, policy: training.Policy, prediction_coef: float = 0.5) -> None:
        super().__init__(policy)
        self.prediction_coef, space = prediction_coef, policy.action_space
        self.choices = int(space.n) if isinstance(space, Discrete) else 0
        inputs = policy.feature_size + (self.choices or torch.Size(space.shape).numel())
        width = self.config.hidden[0]
        self.head = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width + 1))

    def loss(self, batch: training.Batch, outputs: training.Outputs) -> Tensor:
        actions = functional.one_hot(batch.actions, self.choices) if self.choices else batch.actions
        predicted = self.head(torch.cat([outputs.features, actions.float()], 1))
        with torch.no_grad():  # or the encoder would learn to give the same for everything
            following = self.policy.encoder(batch.next_obs)
        reward_loss = functional.huber_loss(predicted[:, 0], batch.rewards)
        next_loss = 1 - functional.cosine_similarity(predicted[:, 1:], following).mean()
        self.log(reward_loss=reward_loss, next_loss=next_loss)
        return super().loss(batch, outputs) + self.prediction_coef * (reward_loss + next_loss)
