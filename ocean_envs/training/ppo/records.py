"""A policy's moves, with a column for each of its rows that fills at that row's own pace."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.selfplay.critics import critic_config
from ocean_envs.training.settings.config import Config

from .learners import Learner
from .parallel import Ranks
from .samples import Samples

_OF_A_MOVE = ("obs", "masks", "actions", "log_probs", "values")


class _Table(Samples):
    """It is written on the host, and goes to the device whole."""

    has_gaps = True

    def __init__(
        self, config: Config, policy: Policy, example: Any, rows: int, masked: bool, ranks: Ranks
    ) -> None:
        super().__init__(config, policy, example, (config.rollout_steps + 1, rows), masked)
        self.total = config.rollout_steps * int(ranks.sums(rows)[0])
        self.host = {k: v.cpu().numpy() for k, v in self.data.items() if k in _OF_A_MOVE}

    def judge(self) -> None:
        if self.policy.device.type != "cpu":
            for name, column in self.host.items():
                self.data[name].copy_(torch.from_numpy(column))


class Record(_Table):
    """A row's last move is not learned from, since what follows it is not known yet.

    Its value ends the advantages of the moves before it, and it begins the next rollout, where
    it goes on gathering the rewards that arrive while its row waits.
    """

    def __init__(
        self, config: Config, learner: Learner, example: Any, rows: int, masked: bool, ranks: Ranks
    ) -> None:
        own = replace(config, value_coef=0) if learner.critic else config
        super().__init__(own, learner.policy, example, rows, masked, ranks)
        self.learner, self.ranks = learner, ranks
        self.lengths = np.zeros(rows, np.intp)
        #: The value of the observation at which a move's episode was cut off.
        self.final_values = np.zeros(self.shape, np.float32)
        #: What each row remembered before its last move.
        self.last_memory = np.zeros((rows, self.policy.memory_size), np.float32)
        #: What the bot would have done in each move, while the policy is ``taught``.
        self.lessons = np.zeros_like(self.host["actions"]) if config.imitation else None
        self.central: _Table | None = None
        if critic := learner.critic:
            blank = np.zeros(critic.observation_shape or (), np.float32)
            self.central = _Table(critic_config(config), critic, blank, rows, False, ranks)

    def begin_again(self) -> None:
        tables = [self.rewards, self.first, self.terminated, self.truncated, self.final_values]
        tables += self.host.values()
        tables += [self.central.host["obs"]] if self.central else []
        tables += [] if self.lessons is None else [self.lessons]
        last = np.maximum(self.lengths - 1, 0), np.arange(len(self.lengths))
        for table in tables:
            table[0] = table[last]
        self.rewards[1:], self.terminated[1:], self.truncated[1:] = 0, False, False
        self.first_memory.copy_(torch.from_numpy(self.last_memory))
        np.minimum(self.lengths, 1, out=self.lengths)

    def judge(self) -> None:
        np.less(np.arange(1, self.shape[0] + 1)[:, None], self.lengths, out=self.valid)
        if self.taught and self.lessons is not None:
            self.host["actions"][self.valid] = self.lessons[self.valid]
        super().judge()
        self.data["first"].copy_(torch.from_numpy(self.first))
        values = self.host["values"]
        following = np.where(self.truncated, self.final_values, np.roll(values, -1, 0))
        self.estimate(values, following, self.learner.return_moments, self.ranks)
        if self.central:
            self.central.valid = self.valid
            for name in ("targets", "valid"):
                self.central.data[name].copy_(self.data[name])
