"""The fast trainer's experience: groups of rows that step side by side, and their advantages."""

import time
from collections import defaultdict
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ocean_envs.evaluation.envs import Episodes, final_observations, game_of
from ocean_envs.training.networks import compiled as fused
from ocean_envs.training.runs.reports import CLOCKS
from ocean_envs.training.runs.run import Run

from .graphs import Graphed, Stream, finish_all
from .parallel import Ranks, Team
from .samples import Samples


class Rollouts(Samples):
    """The latest steps of every row, all played by one policy."""

    def __init__(self, run: Run, parts: list[Episodes], team: Team, ranks: Ranks) -> None:
        self.run, self.team, self.ranks = run, team, ranks
        sizes = [part.envs.num_envs for part in parts]
        example = run.policy.encoder.prepare(parts[0].obs)[0]
        # Ocean's games give a mask always or never. Others may begin to at any step.
        unmasked = game_of(parts[0].envs) and "action_mask" not in parts[0].info
        shape = run.config.rollout_steps, sum(sizes)
        super().__init__(run.config, run.policy, example, shape, not unmasked)
        self._values, self._following = self.on_host(), np.empty(self.shape, np.float32)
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
        values, following = self._values.copy_(self.data["values"]).numpy(), self._following
        following[:-1] = values[1:]
        for group in self.groups:
            group.put_last_values(following)
        self.estimate(values, following, self.run.return_moments, self.ranks)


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
        # The last observations of truncated episodes, of which learning needs the values.
        self._unseen: list[tuple[int, np.ndarray, np.ndarray, Tensor]] = []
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
                    self._set_aside(step, cut, final)
            self._last_values = self.value_present()
            if self._unseen:
                self._value_unseen()
        return simulating / (time.perf_counter() - began)

    def value_present(self) -> np.ndarray:
        """The value of what each row sees now, which the next rollout will act on."""
        episodes, policy = self.episodes, self.policy
        return self._value(policy.encoder.prepare(episodes.obs), self.memory, episodes.first)

    def _value(self, obs: np.ndarray, memory: Tensor, first: np.ndarray) -> np.ndarray:
        policy = self.policy
        out, _ = policy.heads(policy.tensor(obs), memory, policy.tensor(first), self.rollouts.dtype)
        return out[-1].cpu().numpy()

    def _set_aside(self, step: int, rows: np.ndarray, obs: Any) -> None:
        policy, memory = self.policy, self.memory
        memory = memory[policy.tensor(rows)] if policy.memory_size else memory[: len(rows)]
        self._unseen.append((step, rows + self.rows.start, policy.encoder.prepare(obs), memory))

    def _value_unseen(self) -> None:
        _, rows, obs, memory = zip(*self._unseen, strict=True)
        ends = list(accumulate(map(len, rows)))
        values = self._value(np.concatenate(obs), torch.cat(memory), np.zeros(ends[-1], bool))
        self._values = np.split(values, ends[:-1])

    def put_last_values(self, following: np.ndarray) -> None:
        """Fills in the values that follow the rollout's last step, and each truncated one."""
        following[-1, self.rows] = self._last_values
        for place, (step, rows, *_) in enumerate(self._unseen):
            following[step, rows] = self._values[place]


class FusedGroup(Group):
    """One kernel runs the policy and draws the actions, straight into the rollout."""

    def __init__(self, rollouts: Rollouts, episodes: Episodes, rows: slice) -> None:
        super().__init__(rollouts, episodes, rows)
        self.arrays = {name: column.numpy() for name, column in self.data.items()}
        self.kernel = fused.CompiledNetwork(self.policy)

    def act(self, step: int, obs: np.ndarray, mask: Any) -> np.ndarray:
        arrays = self.arrays
        arrays["obs"][step], arrays["first"][step] = obs, self.episodes.first
        if "masks" in arrays:
            arrays["masks"][step] = mask
        self.rollouts.act(self.kernel, step, self.rows, self.memory, step == 0)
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
            if name in ("obs", "first", "masks", "actions", "values")
        }
        self.arrays = {name: column.numpy() for name, column in self.host.items()}
        self.step = torch.zeros(1, dtype=torch.int64, device=self.policy.device)
        self.policy_step = Graphed(self._policy_step, self.stream)
        self.value_step = Graphed(self._value_step, self.stream)

    @property
    def settled(self) -> bool:  # type: ignore[override]
        return self.policy_step.settled and self.value_step.settled

    def act(self, step: int, obs: np.ndarray, mask: Any) -> np.ndarray:
        self.arrays["obs"][:], self.arrays["first"][:] = obs, self.episodes.first
        if "masks" in self.arrays:
            self.arrays["masks"][:] = mask
        self.policy_step()
        self.stream.finish()
        return self.arrays["actions"]

    def value_present(self) -> np.ndarray:
        self.arrays["obs"][:] = self.policy.encoder.prepare(self.episodes.obs)
        self.arrays["first"][:] = self.episodes.first
        self.value_step()
        self.stream.finish()
        return self.arrays["values"]

    def _heads(self, *names: str) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """What was sent to the device, then the policy's output and memory for it."""
        policy = self.policy
        now = {
            name: self.host[name].to(policy.device, non_blocking=self.locked)
            for name in ("obs", "first", *names)
            if name in self.host
        }
        return now, *policy.heads(now["obs"], self.memory, now["first"], self.rollouts.dtype)

    def _value_step(self) -> None:
        self.host["values"].copy_(self._heads()[1][-1], non_blocking=self.locked)

    def _policy_step(self) -> None:
        policy, (now, out, memory) = self.policy, self._heads("masks")
        noise = self.data["noise"].index_select(0, self.step)[0]
        actions = policy.sample(out[:-1], now.get("masks"), noise=noise).contiguous()
        self.host["actions"].copy_(actions, non_blocking=self.locked)
        log_probs, _ = policy.judge_each(out[:-1], now.get("masks"), actions)
        now |= {"actions": actions, "log_probs": log_probs, "values": out[-1]}
        for name, column in now.items():
            self.data[name].index_put_((self.step,), column[None])
        self.memory.copy_(memory)
        self.step.add_(1).remainder_(len(self.data["obs"]))
