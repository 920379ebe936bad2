"""The fast trainer's update. It takes the same steps as ``learn`` in examples/ppo.py."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from . import ppo_kernels
from .graphs import Graphed, Stream, finish_all
from .layers import array, empty
from .rollouts import Rollouts

MEASURES = ("value_loss", "entropy", "kl")


def make_update(rollouts: Rollouts) -> "Update":
    return (CompiledUpdate if rollouts.policy.compiled else GraphedUpdate)(rollouts)


class Update:
    """Learns from the rollouts, each time that it is called.

    All that a minibatch gives lies in one vector of sums: the gradients, the number of valid
    samples, then the measures. So one addition joins the work of threads, or of processes.
    """

    def __init__(self, rollouts: Rollouts) -> None:
        self.rollouts, self.run, self.policy = rollouts, rollouts.run, rollouts.policy
        self.samples = {name: column.flatten(0, 1) for name, column in rollouts.data.items()}
        self.parameters = list(self.policy.parameters())
        self.sums = self.policy.head.bias.new_zeros(self.policy.size + 1 + len(MEASURES))
        self.gradient, self.count, self.measures = self.sums.split([self.policy.size, 1, 3])
        pieces = self.gradient.split([parameter.numel() for parameter in self.parameters])
        for parameter, piece in zip(self.parameters, pieces, strict=True):
            parameter.grad = piece.view_as(parameter)
        self.measured = self.sums.new_zeros(1 + len(MEASURES))
        steps, rows = rollouts.shape
        self.starts = torch.arange(0, steps * rows, rows, device=self.policy.device)[:, None]
        self.stream = Stream(self.policy.device)

    def __call__(self) -> dict[str, float]:
        rate = self.run.optimizer.param_groups[0]["lr"] = self.run.learning_rate
        self.rollouts.judge()
        self.measured.zero_()
        finish_all(self.policy.device)
        with self.stream.current():
            for picked in self._minibatches():
                self.learn_from(picked, rate)
        self.stream.finish()
        if not self.run.is_finite():
            raise FloatingPointError("training diverged: check the rewards, or lower learning_rate")
        if self.policy.encoder.scalars == "normalize":  # only now, so that ratios begin at 1
            self._follow_scalars()
        count, *totals = self.measured.tolist()
        means = {name: total / count for name, total in zip(MEASURES, totals, strict=True) if count}
        return means | {"learning_rate": rate}

    def _minibatches(self) -> Iterator[Tensor]:
        """Samples, or with memory whole rows, so that it is replayed in order."""
        config, (steps, rows) = self.run.config, self.rollouts.shape
        count = max(round(steps * config.num_envs / config.minibatch_size), 1)
        choices = rows if self.policy.memory_size else steps * rows
        for _ in range(config.epochs):
            yield from torch.randperm(choices, device=self.policy.device).tensor_split(count)

    def replay(self, picked: Tensor) -> tuple[Tensor, Tensor]:
        """The samples of a minibatch, and the policy's output for them."""
        if self.policy.memory_size:
            chosen = (self.starts + picked).view(-1)
            memory = self.rollouts.first_memory.index_select(0, picked)
            first = self.samples["first"].index_select(0, chosen)
        else:
            chosen, memory, first = picked, self.rollouts.first_memory, self.samples["first"]
        obs = self.samples["obs"].index_select(0, chosen)
        return chosen, self.policy.heads(obs, memory, first, self.rollouts.dtype)[0]

    def learn_from(self, picked: Tensor, rate: float) -> None:
        raise NotImplementedError

    def _follow_scalars(self) -> None:
        encoder, ranks = self.policy.encoder, self.rollouts.ranks
        scalars = self.samples["obs"][:, encoder.split :].float()
        if ranks.size == 1:
            return encoder.moments.update(scalars)
        (count,) = ranks.sums(len(scalars))
        mean = ranks.add_up(scalars.sum(0)) / count
        encoder.moments.add(mean, ranks.add_up((scalars - mean).square().sum(0)) / count)


def _flattened(pieces: Sequence[Tensor], out: Tensor) -> None:
    torch.cat([piece.reshape(-1) for piece in pieces], out=out)


class CompiledUpdate(Update):
    """On a CPU: each thread takes a share of the minibatch, and a kernel is the loss."""

    def __init__(self, rollouts: Rollouts) -> None:
        super().__init__(rollouts)
        self.arrays = {name: array(column) for name, column in self.samples.items()}
        columns = (self.arrays[name] for name in ("log_probs", "advantages", "targets", "valid"))
        self.loss = ppo_kernels.Loss(self.run.config, *columns)
        self.shares = [self.sums, *(self.sums.clone() for _ in range(rollouts.team.size - 1))]

    def learn_from(self, picked: Tensor, rate: float) -> None:
        team = self.rollouts.team
        team.map(self._sum_up, list(zip(picked.tensor_split(team.size), self.shares, strict=True)))
        for share in self.shares[1:]:
            self.sums += share
        self.rollouts.ranks.add_up(self.sums)
        if not (count := self.count.item()):
            return
        self.measured += self.sums[self.policy.size :]
        length = torch.linalg.vector_norm(self.gradient).item() / count
        self.gradient *= min(self.run.config.max_grad_norm / (length + 1e-6), 1) / count
        self.run.optimizer.descend(rate, team.map)

    def _sum_up(self, job: tuple[Tensor, Tensor]) -> None:
        picked, sums = job
        if not len(picked):
            sums.zero_()
            return
        policy, actions = self.policy, self.arrays["actions"]
        with torch.enable_grad():
            chosen, out = self.replay(picked)
        grad = empty(*out.shape)
        if policy.discrete:
            masks, own = self.arrays.get("masks"), []
            measures = self.loss.of_choices(array(out), chosen.numpy(), actions, masks, grad)
        else:
            log_std = array(policy.log_std).ravel()
            to_log_std = np.empty_like(log_std)
            own = [torch.from_numpy(to_log_std)]  # a module's own parameter is listed first
            measures = self.loss.of_controls(
                array(out), chosen.numpy(), actions, log_std, grad, to_log_std
            )
        gradients = torch.autograd.grad(out, self.parameters[len(own) :], torch.from_numpy(grad))
        _flattened([*own, *gradients, torch.tensor(measures)], sums)


class GraphedUpdate(Update):
    """On a GPU: a minibatch is two graphs, with the exchange among processes between them.

    A graph's shapes are fixed, so samples that are not valid stay in, with a weight of zero.
    """

    def __init__(self, rollouts: Rollouts) -> None:
        super().__init__(rollouts)
        self.rate = self.sums.new_zeros(())
        self.by_size: dict[int, tuple[Tensor, Graphed]] = {}  # an uneven split has two sizes
        self.descend = Graphed(self._descend, self.stream)

    def learn_from(self, picked: Tensor, rate: float) -> None:
        if len(picked) not in self.by_size:
            fixed = picked.clone()
            self.by_size[len(picked)] = fixed, Graphed(lambda: self._sum_up(fixed), self.stream)
        place, sum_up = self.by_size[len(picked)]
        place.copy_(picked)
        self.rate.fill_(rate)
        sum_up() if len(picked) else self.sums.zero_()
        self.rollouts.ranks.add_up(self.sums)
        self.descend()

    @torch.enable_grad()
    def _sum_up(self, picked: Tensor) -> None:
        config, (chosen, out) = self.run.config, self.replay(picked)
        names = {"masks", "actions", "log_probs", "advantages", "targets", "valid"}
        batch = {k: v.index_select(0, chosen) for k, v in self.samples.items() if k in names}
        log_probs, entropy = self.policy.judge_each(out[:-1], batch.get("masks"), batch["actions"])
        log_ratio, gains = log_probs - batch["log_probs"], batch["advantages"]
        ratio, valid = log_ratio.exp(), batch["valid"].float()
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        value_loss = (out[-1] - batch["targets"]).square()
        losses = config.value_coef * value_loss - config.entropy_coef * entropy
        losses = losses - torch.minimum(ratio * gains, clipped * gains)
        gradients = torch.autograd.grad((losses * valid).sum(), self.parameters)
        with torch.no_grad():
            measures = torch.stack([valid, value_loss, entropy, ratio - 1 - log_ratio]) @ valid
            _flattened([*gradients, measures], self.sums)

    def _descend(self) -> None:
        self.measured += self.sums[self.policy.size :]
        count = self.count.clamp(min=1)
        length = torch.linalg.vector_norm(self.gradient) / count
        self.gradient *= (self.run.config.max_grad_norm / (length + 1e-6)).clamp(max=1) / count
        # Only CUDA's Adam reads its rate from the device.
        self.run.optimizer.descend(self.rate if self.rate.is_cuda else self.rate.item())
