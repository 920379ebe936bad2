"""The fast trainer's update. It takes the same steps as ``learn`` in examples/ppo.py."""

from collections.abc import Iterator
from contextlib import nullcontext

import torch
from torch import Tensor

from . import fused, fused_kernels
from .graphs import Graphed, Stream, finish_all
from .parallel import torch_threads
from .rollouts import Rollouts

MEASURES = ("value_loss", "entropy", "kl")
FEWEST_SHARED = 30_000  # parameters, for threads to share the optimiser's step


def make_update(rollouts: Rollouts) -> "Update":
    return (FusedUpdate if rollouts.fused else GraphedUpdate)(rollouts)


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

    def learn_from(self, picked: Tensor, rate: float) -> None:
        raise NotImplementedError

    def scalar_sums(self, centre: Tensor) -> Tensor:
        """For each scalar: the sum of its distances from ``centre``, and of their squares."""
        gaps = self.samples["obs"][:, self.policy.encoder.split :].float() - centre
        return torch.stack([gaps.sum(0), gaps.square_().sum(0)])

    def _follow_scalars(self) -> None:
        moments, config = self.policy.encoder.moments, self.run.config
        sums = self.rollouts.ranks.add_up(self.scalar_sums(moments.mean))
        gap, square = sums / (config.num_envs * config.rollout_steps)
        moments.add(moments.mean + gap, (square - gap * gap).clamp(min=0))


class FusedUpdate(Update):
    """Each thread's kernel takes a share of the minibatch, and then some of the parameters."""

    def __init__(self, rollouts: Rollouts) -> None:
        super().__init__(rollouts)
        vectors = [self.sums, *(self.sums.clone() for _ in range(rollouts.team.size - 1))]
        self.shares = [vector.numpy() for vector in vectors]
        self.size = len(self.gradient)
        self.kernels = [
            fused.FusedPolicy(self.policy, self.run.config, rollouts.data, vector[: self.size])
            for vector in vectors
        ]
        self.descents = fused.descents(self.run.optimizer, self.policy)
        # Waking a thread takes longer than a small network's whole step.
        self.spread = rollouts.team.map if self.size >= FEWEST_SHARED else map

    def learn_from(self, picked: Tensor, rate: float) -> None:
        team, size, choices, sums = self.rollouts.team, self.size, picked.numpy(), self.shares[0]

        def sum_up(place: int) -> None:
            share = choices[
                len(choices) * place // team.size : len(choices) * (place + 1) // team.size
            ]
            self.shares[place][size:] = self.kernels[place].gradient(
                share, self.rollouts.first_memory
            )

        team.map(sum_up, range(team.size))
        for share in self.shares[1:]:
            sums += share
        self.rollouts.ranks.add_up(self.sums)
        if count := float(sums[size]):
            self.measured.numpy()[:] += sums[size:]
            length = fused_kernels.length(sums[:size]) / count
            shrink = min(self.run.config.max_grad_norm / (length + 1e-6), 1) / count
            list(self.spread(lambda descent: descent.step(rate, shrink), self.descents))

    def scalar_sums(self, centre: Tensor) -> Tensor:
        return torch.from_numpy(
            fused_kernels.column_sums(self.samples["obs"].numpy(), centre.numpy())
        )


class GraphedUpdate(Update):
    """PyTorch learns. On CUDA a minibatch is two graphs, around the exchange among processes.

    A graph's shapes are fixed, so samples that are not valid stay in, with a weight of zero.
    """

    def __init__(self, rollouts: Rollouts) -> None:
        super().__init__(rollouts)
        steps, rows = rollouts.shape
        self.starts = torch.arange(0, steps * rows, rows, device=self.policy.device)[:, None]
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
        with torch_threads(self.rollouts.team.size) if self.sums.is_cpu else nullcontext():
            sum_up() if len(picked) else self.sums.zero_()
            self.rollouts.ranks.add_up(self.sums)
            self.descend()

    def _replay(self, picked: Tensor) -> tuple[Tensor, Tensor]:
        """The samples of a minibatch, and the policy's output for them."""
        chosen, memory, first = picked, self.rollouts.first_memory, self.samples["first"]
        if self.policy.memory_size:
            chosen = (self.starts + picked).view(-1)
            memory, first = memory.index_select(0, picked), first.index_select(0, chosen)
        obs = self.samples["obs"].index_select(0, chosen)
        return chosen, self.policy.heads(obs, memory, first, self.rollouts.dtype)[0]

    @torch.enable_grad()
    def _sum_up(self, picked: Tensor) -> None:
        config, (chosen, out) = self.run.config, self._replay(picked)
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
            torch.cat([each.reshape(-1) for each in (*gradients, measures)], out=self.sums)

    def _descend(self) -> None:
        self.measured += self.sums[self.policy.size :]
        count = self.count.clamp(min=1)
        length = torch.linalg.vector_norm(self.gradient) / count
        self.gradient *= (self.run.config.max_grad_norm / (length + 1e-6)).clamp(max=1) / count
        # Apple's Adam cannot read its rate from a tensor.
        self.run.optimizer.descend(self.rate.item() if self.rate.is_mps else self.rate)
