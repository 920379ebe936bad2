"""The fast trainer's update. It takes the same steps as ``learn`` in examples/ppo.py."""

from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor

from ocean_envs.training import kernels
from ocean_envs.training.networks import compiled as fused
from ocean_envs.training.networks.optimizer import Optimizer
from ocean_envs.training.runs.run import Run

from .clipped_loss import ClippedLoss
from .graphs import Graphed, Stream, finish_all
from .parallel import Ranks, Team, torch_threads
from .rollouts import Rollouts
from .samples import Samples

MEASURES = ("value_loss", "entropy", "kl")
FEWEST_SHARED = 30_000  # parameters, for threads to share the optimiser's step


def make_update(rollouts: Rollouts) -> "Update":
    run = rollouts.run
    return updater(run, rollouts, run.optimizer, rollouts.team, rollouts.ranks)


def updater(run: Run, table: Samples, optimizer: Optimizer, team: Team, ranks: Ranks) -> "Update":
    return (FusedUpdate if table.fused else GraphedUpdate)(run, table, optimizer, team, ranks)


class Update:
    """Learns from a table of samples, each time that it is called.

    All that a minibatch gives lies in one vector of sums: the gradients, the number of valid
    samples, then the measures. So one addition joins the work of threads, or of processes.
    """

    def __init__(
        self, run: Run, table: Samples, optimizer: Optimizer, team: Team, ranks: Ranks
    ) -> None:
        self.run, self.table, self.optimizer, self.team, self.ranks = (
            run,
            table,
            optimizer,
            team,
            ranks,
        )
        self.policy, self.config = table.policy, table.config
        self.samples = {name: column.flatten(0, 1) for name, column in table.data.items()}
        self.parameters = list(self.policy.parameters())
        self.sums = self.policy.head.bias.new_zeros(self.policy.size + 1 + len(MEASURES))
        self.gradient, self.count, self.measures = self.sums.split([self.policy.size, 1, 3])
        pieces = self.gradient.split([parameter.numel() for parameter in self.parameters])
        for parameter, piece in zip(self.parameters, pieces, strict=True):
            parameter.grad = piece.view_as(parameter)
        self.measured = self.sums.new_zeros(1 + len(MEASURES))
        self.stream = Stream(self.policy.device)
        self.prepare()

    def prepare(self) -> None:
        """Sets up what the engine needs."""

    def __call__(self) -> dict[str, float]:
        rate = self.optimizer.param_groups[0]["lr"] = self.run.learning_rate
        self.table.judge()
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
        table, (steps, rows) = self.table, self.table.shape
        count = max(round(table.total / self.config.minibatch_size), 1)
        choices, among = rows if self.policy.memory_size else steps * rows, None
        if table.has_gaps and table.fused and not self.policy.memory_size:
            among = torch.from_numpy(table.valid.ravel().nonzero()[0])
            choices = len(among)
        for _ in range(self.config.epochs):
            order = torch.randperm(choices, device=self.policy.device)
            yield from (order if among is None else among[order]).tensor_split(count)

    def learn_from(self, picked: Tensor, rate: float) -> None:
        raise NotImplementedError

    def scalar_sums(self, obs: Tensor, centre: Tensor) -> Tensor:
        """For each scalar: the sum of its distances from ``centre``, and of their squares."""
        gaps = obs[:, self.policy.encoder.split :].float() - centre
        return torch.stack([gaps.sum(0), gaps.square_().sum(0)])

    def _follow_scalars(self) -> None:
        moments, obs = self.policy.encoder.moments, self.table.seen()
        sums = self.ranks.add_up(self.scalar_sums(obs, moments.mean))
        if count := self.ranks.sums(len(obs))[0]:
            gap, square = sums / count
            moments.add(moments.mean + gap, (square - gap * gap).clamp(min=0))


class FusedUpdate(Update):
    """Each thread's kernel takes a share of the minibatch, and then some of the parameters."""

    def prepare(self) -> None:
        vectors = [self.sums, *(self.sums.clone() for _ in range(self.team.size - 1))]
        self.shares = [vector.numpy() for vector in vectors]
        self.size = len(self.gradient)
        self.kernels = [
            fused.CompiledNetwork(self.policy, vector[: self.size], self.table.shape[0])
            for vector in vectors
        ]
        self.columns = {name: column.numpy() for name, column in self.samples.items()}
        factors = self.config.clip, self.config.value_coef, self.config.entropy_coef
        self.losses = [
            ClippedLoss(self.columns, *self.table.distribution(), *factors) for _ in vectors
        ]
        self.descents = fused.descents(self.optimizer, self.policy)
        # Waking a thread takes longer than a small network's whole step.
        self.spread = self.team.map if self.size >= FEWEST_SHARED else map

    def learn_from(self, picked: Tensor, rate: float) -> None:
        team, size, choices, sums = self.team, self.size, picked.numpy(), self.shares[0]

        def sum_up(place: int) -> None:
            share = choices[
                len(choices) * place // team.size : len(choices) * (place + 1) // team.size
            ]
            loss, table, memory = self.losses[place], self.table, None
            if self.policy.memory_size:
                steps, rows = table.shape
                memory = table.first_memory.numpy()[share]
                share = (np.arange(0, steps * rows, rows)[:, None] + share).ravel()
            loss.imitating = table.taught
            obs, first = self.columns["obs"], self.columns["first"]
            self.kernels[place].gradient(obs, share, first, memory, loss)
            count, _, *measures = loss.take_sums()
            self.shares[place][size:] = count, *measures
            if loss.to_log_std is not None:  # the first parameter
                self.shares[place][: len(loss.to_log_std)] = loss.to_log_std

        team.map(sum_up, range(team.size))
        for share in self.shares[1:]:
            sums += share
        self.ranks.add_up(self.sums)
        if count := float(sums[size]):
            self.measured.numpy()[:] += sums[size:]
            length = kernels.length(sums[:size]) / count
            shrink = min(self.config.max_grad_norm / (length + 1e-6), 1) / count
            list(self.spread(lambda descent: descent.step(rate, shrink), self.descents))

    def scalar_sums(self, obs: Tensor, centre: Tensor) -> Tensor:
        return torch.from_numpy(kernels.column_sums(obs.numpy(), centre.numpy()))


class GraphedUpdate(Update):
    """PyTorch learns. On CUDA a minibatch is two graphs, around the exchange among processes.

    A graph's shapes are fixed, so samples that are not valid stay in, with a weight of zero.
    """

    def prepare(self) -> None:
        steps, rows = self.table.shape
        self.starts = torch.arange(0, steps * rows, rows, device=self.policy.device)[:, None]
        self.rate, self.taught = self.sums.new_zeros(()), self.sums.new_zeros(())
        self.by_size: dict[int, tuple[Tensor, Graphed]] = {}  # an uneven split has two sizes
        self.descend = Graphed(self._descend, self.stream)

    def learn_from(self, picked: Tensor, rate: float) -> None:
        if len(picked) not in self.by_size:
            fixed = picked.clone()
            self.by_size[len(picked)] = fixed, Graphed(lambda: self._sum_up(fixed), self.stream)
        place, sum_up = self.by_size[len(picked)]
        place.copy_(picked)
        self.rate.fill_(rate)
        self.taught.fill_(self.table.taught)
        with torch_threads(self.team.size) if self.sums.is_cpu else nullcontext():
            sum_up() if len(picked) else self.sums.zero_()
            self.ranks.add_up(self.sums)
            self.descend()

    def _replay(self, picked: Tensor) -> tuple[Tensor, Tensor]:
        """The samples of a minibatch, and the policy's output for them."""
        chosen, memory, first = picked, self.table.first_memory, self.samples["first"]
        if self.policy.memory_size:
            chosen = (self.starts + picked).view(-1)
            memory, first = memory.index_select(0, picked), first.index_select(0, chosen)
        obs = self.samples["obs"].index_select(0, chosen)
        return chosen, self.policy.heads(obs, memory, first, self.table.dtype)[0]

    @torch.enable_grad()
    def _sum_up(self, picked: Tensor) -> None:
        config, (chosen, out) = self.config, self._replay(picked)
        names = {"masks", "actions", "log_probs", "advantages", "targets", "valid"}
        batch = {k: v.index_select(0, chosen) for k, v in self.samples.items() if k in names}
        log_probs, entropy = self.policy.judge_each(out[:-1], batch.get("masks"), batch["actions"])
        log_ratio = (1 - self.taught) * (log_probs - batch["log_probs"])
        ratio, gains, valid = log_ratio.exp(), batch["advantages"], batch["valid"].float()
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        value_loss = (out[-1] - batch["targets"]).square()
        losses = config.value_coef * value_loss - config.entropy_coef * entropy
        losses = losses - torch.minimum(ratio * gains, clipped * gains) - self.taught * log_probs
        gradients = torch.autograd.grad((losses * valid).sum(), self.parameters)
        with torch.no_grad():
            measures = torch.stack([valid, value_loss, entropy, ratio - 1 - log_ratio]) @ valid
            torch.cat([each.reshape(-1) for each in (*gradients, measures)], out=self.sums)

    def _descend(self) -> None:
        self.measured += self.sums[self.policy.size :]
        count = self.count.clamp(min=1)
        length = torch.linalg.vector_norm(self.gradient) / count
        self.gradient *= (self.config.max_grad_norm / (length + 1e-6)).clamp(max=1) / count
        # Apple's Adam cannot read its rate from a tensor.
        self.optimizer.descend(self.rate.item() if self.rate.is_mps else self.rate)
