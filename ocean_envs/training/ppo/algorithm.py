"""PPO's reward and loss, as a class to extend."""

from typing import Any

import torch
from torch import Tensor, nn

from ocean_envs.training.networks.policy import Outputs, Policy
from ocean_envs.training.settings.classes import Extensible

from .samples import Batch, Rollout


class PPO(nn.Module, Extensible):
    """What one policy learns from (Schulman et al., 2017). Override ``rewards`` or ``loss``.

    The modules and parameters that ``__init__`` makes are optimised with the policy's, unless
    they have no ``requires_grad``, and are saved with the run, as are buffers. Further keywords of
    a subclass's ``__init__`` are settings.

    ``policy`` has ``observation_space``, ``action_space``, ``feature_size`` and
    ``new_encoder(width)``, and ``policy(obs)`` gives its outputs for any other observations.
    ``config`` has the run's settings.
    """

    _setting, _given_arguments = "algorithm", 1
    policy: Policy

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        vars(self)["policy"] = policy  # as a submodule it would be saved twice
        self.config = policy.config
        self._logged: dict[str, Any] = {}

    def rewards(self, rollout: Rollout) -> Tensor:
        """The rewards to learn from, as (steps, rows). Reports keep the game's own.

        It is called once for each rollout, without gradients.
        """
        return rollout.rewards

    def loss(self, batch: Batch, outputs: Outputs) -> Tensor:
        """The number to lower for a minibatch: the paper's equation 9, negated."""
        config = self.config
        if (known := batch._known) and known.holds_for(config, batch, outputs):
            self.log(**known.measures)
            return known.value.clone()
        log_probs = outputs.log_prob(batch.actions)
        log_ratio = (log_probs - batch.log_probs) * (not batch.imitating)
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        surrogate = torch.minimum(ratio * batch.advantages, clipped * batch.advantages)
        policy_loss = -batch.mean(log_probs if batch.imitating else surrogate)
        value_loss = batch.mean((outputs.values - batch.targets).square())
        entropy, kl = batch.mean(outputs.entropy()), batch.mean(ratio - 1 - log_ratio)
        self.log(policy_loss=policy_loss, value_loss=value_loss, entropy=entropy, kl=kl)
        return policy_loss + config.value_coef * value_loss - config.entropy_coef * entropy

    def learn(self, batch: Batch, rate: float) -> None:
        """Override it to change the weights yourself, in place of ``loss`` and the optimiser.

        It is called for each minibatch, without gradients. ``rate`` is the learning rate by now.
        """
        raise NotImplementedError("learn takes the place of Ocean's own step, and cannot call it")

    def log(self, **numbers: Tensor | float) -> None:
        """Puts numbers into the run's history, logs and picture, as their means over an update."""
        for name, value in numbers.items():
            if isinstance(value, Tensor):
                value = value.detach().float().mean() if value.ndim else value.detach()
            self._logged[name] = value

    def load_state_dict(self, state_dict: Any, *args: Any, **kwargs: Any) -> Any:
        """A buffer may have grown since ``__init__``, or have begun as None."""
        for path, module in self.named_modules():
            for name, buffer in module._buffers.items():
                saved = state_dict.get(f"{path}.{name}".lstrip("."))
                if saved is not None and (buffer is None or buffer.shape != saved.shape):
                    module._buffers[name] = torch.empty_like(saved, device=self.policy.device)
        return super().load_state_dict(state_dict, *args, **kwargs)
