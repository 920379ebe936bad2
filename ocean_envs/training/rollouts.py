"""The fast trainer's experience: groups of rows that step side by side, and their advantages."""

import time
from collections import defaultdict
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ocean_envs.runtime.limits import check_memory

from . import advantages, fused
from .envs import Episodes, final_observations
from .graphs import Graphed, Stream, finish_all
from .layers import array
from .parallel import Ranks, Team
from .reports import CLOCKS
from .run import Run


class Rollouts:
    """The latest steps of every row, as (steps, rows, ...).

    What the network reads is in ``data``, on its device. Rewards and endings stay on the host.
    """

    def __init__(self, run: Run, parts: list[Episodes], team: Team, ranks: Ranks) -> None:
        self.run, self.team, self.ranks = run, team, ranks
        self.policy = policy = run.policy
        self.dtype = policy.training_dtype()
        sizes = [part.envs.num_envs for part in parts]
        self.shape = steps, rows = run.config.rollout_steps, sum(sizes)

        example = torch.from_numpy(np.array(policy.encoder.prepare(parts[0].obs)[:1]))[0]
        self.fused = fused.routine(policy) is not None
        self.fused &= not policy.memory_size or steps <= fused.LONGEST_MEMORY
        if self.fused and policy.encoder.scalars:
            example = example.float()
        outputs = len(policy.head.bias) - 1
        if policy.device.type == "cpu":
            check_memory(steps * rows * (example.nbytes + 8 * outputs + 48), "a rollout")
        columns = {"obs": example, "first": torch.tensor(False), "valid": torch.tensor(False)}
        columns |= dict.fromkeys(("log_probs", "values", "advantages", "targets"), torch.zeros(()))
        columns["noise"] = torch.zeros(policy.noise(0).shape[1:])
        columns["actions"] = columns["noise"].long() if policy.discrete else columns["noise"]
        # Ocean's games give a mask always or never. Others may begin to at any step.
        unmasked = hasattr(parts[0].envs.unwrapped, "game") and "action_mask" not in parts[0].info
        if policy.discrete and not unmasked:
            columns["masks"] = torch.zeros(outputs, dtype=torch.bool)
        self.data = {
            name: torch.zeros(steps, rows, *one.shape, dtype=one.dtype, device=policy.device)
            for name, one in columns.items()
        }
        self.first_memory = policy.head.bias.new_zeros(rows, policy.memory_size)
        self.rewards = np.zeros(self.shape, np.float32)
        self.first, self.valid, self.terminated, self.truncated = np.zeros((4, steps, rows), bool)
        self.discounted = np.zeros(rows, np.float32)  # each row's running return

        kind = FusedGroup if self.fused else GraphedGroup
        self.groups = [
            kind(self, part, slice(end - size, end))
            for part, size, end in zip(parts, sizes, accumulate(sizes), strict=True)
        ]
        self.totals: dict[str, Any] = defaultdict(float)  # over episodes since the last report
        self.sums: dict[str, float] = defaultdict(float)  # of steps, reward and time since then

    def collect(self) -> None:
        clock = CLOCKS[self.run.config.clock]
        began = clock()
        # Drawn here, so that results depend neither on the threads' timing nor on graphs.
        self.data["noise"].copy_(self.policy.noise(*self.shape))
        finish_all(self.policy.device)
        if all(group.settled for group in self.groups):
            shares = self.team.map(Group.collect, self.groups)
        else:
            shares = [group.collect() for group in self.groups]
        for group in self.groups:
            for name, total in group.totals.items():
                self.totals[name] += total
            group.totals.clear()
        self.sums["reward"] += float(self.rewards.sum(dtype=float))
        self.sums["simulation"] += (clock() - began) * sum(shares) / len(shares)

    def judge(self) -> None:
        """Works out the advantages, normalised over all processes, and the values' targets."""
        config, data, ranks = self.run.config, self.data, self.ranks
        flags = (self.first, self.terminated, self.truncated, self.valid)
        first, terminated, truncated, valid = (each.view(np.uint8) for each in flags)
        moments, size = self.run.return_moments, self.rewards.size
        mean, square = advantages.discounted_returns(
            self.rewards, first, config.gamma, self.discounted
        )
        moments.add(*_mean_and_variance(*ranks.sums(size, size * mean, size * square)))
        spread = float(moments.variance) ** 0.5

        values = array(data["values"].cpu())
        following = np.roll(values, -1, 0)
        for group in self.groups:
            group.put_last_values(following)
        gains, targets = np.empty((2, *self.shape), np.float32)
        sums = advantages.estimate(
            self.rewards, 1 / spread if spread > 1e-6 else 1, values, following,
            terminated, truncated, valid, config.gamma, config.gae_lambda, gains, targets,
        )  # fmt: skip
        mean, variance = _mean_and_variance(*ranks.sums(*sums))
        for name, column in (("advantages", gains), ("targets", targets), ("valid", self.valid)):
            data[name].copy_(torch.from_numpy(column))
        data["advantages"].sub_(mean).div_(variance**0.5 + 1e-8)


def _mean_and_variance(count: float, total: float, squares: float) -> tuple[float, float]:
    mean = total / max(count, 1)
    return mean, max(squares / max(count, 1) - mean * mean, 0)


class Group:
    """Some of the rows, with a vector environment and a memory of their own."""

    settled = True  # whether it may run beside the others

    def __init__(self, rollouts: Rollouts, episodes: Episodes, rows: slice) -> None:
        self.rollouts, self.episodes, self.rows = rollouts, episodes, rows
        self.policy = rollouts.policy
        self.data = {name: column[:, rows] for name, column in rollouts.data.items()}
        self.memory = rollouts.first_memory[rows].clone()
        self.stream = Stream(self.policy.device)
        self.totals: dict[str, Any] = defaultdict(float)

    def act(self, step: int, obs: np.ndarray, mask: Any) -> np.ndarray:
        """Chooses the actions for ``episodes``, and stores what learning needs of them."""
        raise NotImplementedError

    def collect(self) -> float:
        """Plays a rollout. Gives the share of its time that went to the game."""
        rollouts, episodes, policy, rows = self.rollouts, self.episodes, self.policy, self.rows
        began, simulating = time.perf_counter(), 0.0
        # Observations that nobody acts on, of which learning needs the values.
        self._unseen: list[tuple[int, np.ndarray, np.ndarray, Tensor, np.ndarray]] = []
        with torch.no_grad(), self.stream.current():
            rollouts.first_memory[rows] = self.memory
            for step in range(len(rollouts.rewards)):
                rollouts.first[step, rows], rollouts.valid[step, rows] = (
                    episodes.first,
                    ~episodes.over,
                )
                mask = episodes.info.get("action_mask", True)
                if policy.discrete and "acting" in episodes.info:
                    mask = policy.legal(mask)
                moves = policy.for_game(self.act(step, policy.encoder.prepare(episodes.obs), mask))
                before = time.perf_counter()
                result = episodes.envs.step(moves)
                simulating += time.perf_counter() - before
                episodes.advance(result, self.totals)
                _, rollouts.rewards[step, rows], terminated, truncated, info = result
                rollouts.terminated[step, rows], rollouts.truncated[step, rows] = (
                    terminated,
                    truncated,
                )
                if episodes.same_step and len(cut := truncated.nonzero()[0]):
                    final = final_observations(episodes.envs, info, cut)
                    self._set_aside(step, cut, final, np.zeros(len(cut), bool))
            # Put first, so that a row that was cut off on the last step keeps its final value.
            self._set_aside(step, np.arange(len(episodes.first)), episodes.obs, episodes.first, 0)
            self._value_unseen()
        return simulating / (time.perf_counter() - began)

    def _set_aside(
        self, step: int, rows: np.ndarray, obs: Any, first: np.ndarray, place: int | None = None
    ) -> None:
        policy = self.policy
        memory = (
            self.memory[policy.tensor(rows)] if policy.memory_size else self.memory[: len(rows)]
        )
        entry = step, rows + self.rows.start, policy.encoder.prepare(obs), memory, first
        self._unseen.insert(len(self._unseen) if place is None else place, entry)

    def _value_unseen(self) -> None:
        _, rows, obs, memory, first = zip(*self._unseen, strict=True)
        inputs, begins = (self.policy.tensor(np.concatenate(each)) for each in (obs, first))
        out, _ = self.policy.heads(inputs, torch.cat(memory), begins, self.rollouts.dtype)
        self._values = np.split(out[-1].cpu().numpy(), list(accumulate(map(len, rows))))

    def put_last_values(self, following: np.ndarray) -> None:
        """Fills in the values that follow the rollout's last step, and each truncated one."""
        for (step, rows, *_), values in zip(self._unseen, self._values, strict=False):
            following[step, rows] = values


class FusedGroup(Group):
    """One kernel runs the policy and draws the actions, straight into the rollout."""

    def __init__(self, rollouts: Rollouts, episodes: Episodes, rows: slice) -> None:
        super().__init__(rollouts, episodes, rows)
        self.arrays = {name: column.numpy() for name, column in self.data.items()}
        unused = torch.empty(self.policy.size)
        self.kernel = fused.FusedPolicy(self.policy, rollouts.run.config, rollouts.data, unused)

    def act(self, step: int, obs: np.ndarray, mask: Any) -> np.ndarray:
        arrays = self.arrays
        arrays["obs"][step], arrays["first"][step] = obs, self.episodes.first
        if "masks" in arrays:
            arrays["masks"][step] = mask
        self.kernel.act(step * self.rollouts.shape[1] + self.rows.start, self.memory, step == 0)
        return arrays["actions"][step]


class GraphedGroup(Group):
    """PyTorch runs the policy. On CUDA its whole step, with the copies in and out, is one graph.

    Observations travel as the bytes that they are, from page-locked memory. While one group waits
    for the GPU, the others simulate.
    """

    def __init__(self, rollouts: Rollouts, episodes: Episodes, rows: slice) -> None:
        super().__init__(rollouts, episodes, rows)
        self.locked = self.policy.device.type == "cuda"
        self.host = {
            name: torch.zeros(column.shape[1:], dtype=column.dtype, pin_memory=self.locked)
            for name, column in self.data.items()
            if name in ("obs", "first", "masks", "actions")
        }
        self.arrays = {name: column.numpy() for name, column in self.host.items()}
        self.step = torch.zeros(1, dtype=torch.int64, device=self.policy.device)
        self.policy_step = Graphed(self._policy_step, self.stream)

    @property
    def settled(self) -> bool:  # type: ignore[override]
        return self.policy_step.settled

    def act(self, step: int, obs: np.ndarray, mask: Any) -> np.ndarray:
        self.arrays["obs"][:], self.arrays["first"][:] = obs, self.episodes.first
        if "masks" in self.arrays:
            self.arrays["masks"][:] = mask
        self.policy_step()
        self.stream.finish()
        return self.arrays["actions"]

    def _policy_step(self) -> None:
        policy = self.policy
        now = {
            name: column.to(policy.device, non_blocking=self.locked)
            for name, column in self.host.items()
            if name != "actions"
        }
        out, memory = policy.heads(now["obs"], self.memory, now["first"], self.rollouts.dtype)
        noise = self.data["noise"].index_select(0, self.step)[0]
        actions = policy.sample(out[:-1], now.get("masks"), noise=noise).contiguous()
        self.host["actions"].copy_(actions, non_blocking=self.locked)
        log_probs, _ = policy.judge_each(out[:-1], now.get("masks"), actions)
        now |= {"actions": actions, "log_probs": log_probs, "values": out[-1]}
        for name, column in now.items():
            self.data[name].index_put_((self.step,), column[None])
        self.memory.copy_(memory)
        self.step.add_(1).remainder_(len(self.data["obs"]))
