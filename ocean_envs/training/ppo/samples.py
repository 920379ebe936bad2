"""What one network learns from: a table of samples, and their advantages."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ocean_envs.core.limits import check_memory
from ocean_envs.training import kernels
from ocean_envs.training.networks import compiled as fused
from ocean_envs.training.networks.layers import Moments
from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.settings.config import Config

from . import advantages
from .parallel import Ranks


class Samples:
    """Tables of (steps, rows, ...), where ``example`` is one prepared observation.

    What the network reads is in ``data``, on its device. Rewards and endings stay on the host.
    """

    #: Whether many places in the tables hold no sample, so that they are worth passing over.
    has_gaps = False
    #: Whether the actions are a teacher's, to be copied whatever their advantages.
    taught = False

    def __init__(
        self,
        config: Config,
        policy: Policy,
        example: np.ndarray,
        shape: tuple[int, int],
        masked: bool,
    ) -> None:
        self.shape = steps, rows = shape
        self.config, self.policy = replace(config, rollout_steps=steps), policy
        self.dtype = policy.training_dtype()
        #: The samples that all processes together learn from in an update.
        self.total = config.rollout_steps * config.num_envs
        self.fused = fused.can_compile(policy, steps) and fused.knows_encoder(policy)
        obs = torch.from_numpy(np.array(example))
        obs = obs.float() if self.fused and policy.encoder.scalars else obs
        outputs = len(policy.head.bias) - 1
        if policy.device.type == "cpu":
            check_memory(steps * rows * (obs.nbytes + 8 * outputs + 48), "a rollout")
        columns = {"obs": obs, "first": torch.tensor(False), "valid": torch.tensor(False)}
        columns |= dict.fromkeys(("log_probs", "values", "advantages", "targets"), torch.zeros(()))
        columns["noise"] = torch.zeros(policy.noise(0).shape[1:])
        columns["actions"] = columns["noise"].long() if policy.discrete else columns["noise"]
        if policy.discrete and masked:
            columns["masks"] = torch.zeros(outputs, dtype=torch.bool)
        self.data = {
            name: torch.zeros(steps, rows, *one.shape, dtype=one.dtype, device=policy.device)
            for name, one in columns.items()
        }
        self.first_memory = policy.head.bias.new_zeros(rows, policy.memory_size)
        self.rewards = np.zeros(shape, np.float32)
        self.first, self.valid, self.terminated, self.truncated = np.zeros((4, *shape), bool)
        self.discounted = np.zeros(rows, np.float32)  # each row's running return
        self._gains, self._targets = self.on_host(), self.on_host()

    def distribution(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The sizes of an action's parts, or else ``log_std``, as the kernels take them."""
        if self.policy.discrete:
            return np.array(self.policy.choices, np.intc), None
        return None, self.policy.log_std.detach().numpy()[:, 0]

    def act(
        self, network: fused.CompiledNetwork, step: int, rows: slice, memory: Tensor, reload: bool
    ) -> None:
        """Draws the actions of these rows."""
        now = {name: column.numpy()[step, rows] for name, column in self.data.items()}
        out = np.empty((len(memory), self.policy.head.out_features), np.float32)
        network.act(now["obs"], now["first"], memory.numpy(), out, reload)
        drawn = now["actions"], now["log_probs"]
        kernels.draw(out, now.get("masks"), now["noise"], *self.distribution(), *drawn)
        now["values"][:] = out[:, -1]

    def on_host(self) -> Tensor:
        """A table of numbers that goes to and from the device quickly."""
        return torch.empty(self.shape, pin_memory=self.policy.device.type == "cuda")

    def judge(self) -> None:
        """Fills in the advantages, the targets and which samples are valid."""
        raise NotImplementedError

    def seen(self) -> Tensor:
        """The observations that the game gave."""
        obs = self.data["obs"].flatten(0, 1)
        return obs[self.data["valid"].flatten()] if self.has_gaps else obs

    def estimate(
        self, values: np.ndarray, following: np.ndarray, moments: Moments, ranks: Ranks
    ) -> None:
        """Works out the advantages, normalised over all processes, and the values' targets."""
        config, data = self.config, self.data
        flags = (self.first, self.terminated, self.truncated, self.valid)
        first, terminated, truncated, valid = (each.view(np.uint8) for each in flags)
        returns = advantages.discounted_returns(
            self.rewards, first, valid if self.has_gaps else None, config.gamma, self.discounted
        )
        moments.add(*_mean_and_variance(*ranks.sums(*returns)))
        spread = float(moments.variance) ** 0.5

        gains, targets = self._gains.numpy(), self._targets.numpy()
        sums = advantages.estimate(
            self.rewards, 1 / spread if spread > 1e-6 else 1, values, following,
            terminated, truncated, valid, config.gamma, config.gae_lambda, gains, targets,
        )  # fmt: skip
        mean, variance = _mean_and_variance(*ranks.sums(*sums))
        data["advantages"].copy_(self._gains)
        data["targets"].copy_(self._targets)
        data["valid"].copy_(torch.from_numpy(self.valid))
        data["advantages"].sub_(mean).div_(variance**0.5 + 1e-8)


def _mean_and_variance(count: float, total: float, squares: float) -> tuple[float, float]:
    mean = total / max(count, 1)
    return mean, max(squares / max(count, 1) - mean * mean, 0)
