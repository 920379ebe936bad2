"""A user's encoders and algorithm, with keywords of their own."""

from __future__ import annotations

from typing import Literal

from torch import nn

from ocean_envs.training import PPO, Encoder


class Wide(Encoder):
    def __init__(
        self,
        space,
        width,
        heads=4,
        gated=True,
        sizes=(8, 8),
        scale: float = 1,
        label: str | None = None,
        pooling: Literal["mean", "max"] = "mean",
        layer=nn.Linear,
    ):
        super().__init__(space, width)
        self.layer = layer(space.shape[0], width)

    def forward(self, obs):
        return self.layer(obs.float())


class Needy(Wide):
    def __init__(self, space, width, *, depth: int, **others):
        super().__init__(space, width, **others)


class Clashing(Encoder):
    def __init__(self, space, width, hidden=4):
        super().__init__(space, width)


class Bonus(PPO):
    def __init__(self, policy, bonus=0.1):
        super().__init__(policy)


class Headed(PPO):
    def __init__(self, policy, heads=1, gravity=1.0):
        super().__init__(policy)
