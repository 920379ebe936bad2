"""The rollout buffer: one policy's latest moves, and their advantages."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ocean_envs.core.config import describe
from ocean_envs.core.limits import check_memory
from ocean_envs.training.networks.layers import Moments
from ocean_envs.training.networks.policy import Policy

from . import advantages
from .algorithm import PPO
from .parallel import Ranks
from .samples import Rollout

_FLAGS = ("first", "terminated", "truncated", "valid")
_NUMBERS = ("log_probs", "values", "final_values", "rewards", "advantages", "targets")
_ALWAYS_SENT = ("prepared", "first", "valid", "masks", "actions", "log_probs", *_NUMBERS[-2:])


class RolloutBuffer:
    """NumPy ``tables`` of (steps + 1, rows, ...). The last line has only what follows the moves.

    With ``turns``, each row's column fills at its own pace, and its latest move is not learned
    from, since what follows it is not known yet. That move's value ends the advantages of those
    before it, and it begins the next rollout, where it goes on gathering rewards while it waits.
    """

    def __init__(self, algorithm: PPO, example: Any, rows: int, masked: bool, turns: bool) -> None:
        """``example`` is one prepared observation."""
        self.algorithm, self.policy, self.turns = algorithm, algorithm.policy, turns
        policy, config = self.policy, algorithm.config
        self.shape = steps, _ = config.rollout_steps + turns, rows
        kind = np.int64 if policy.discrete else np.float32
        one: dict[str, Any] = {"prepared": example}
        one |= {"actions": np.zeros(policy.distribution.shape, kind)}
        one |= dict.fromkeys(_FLAGS, np.False_) | dict.fromkeys(_NUMBERS, np.float32(0))
        if masked:
            one["masks"] = np.zeros(sum(policy.choices), bool)
        if config.imitation:
            one["lessons"] = one["actions"]  # what the bot would have done
        self.packing = policy.encoder._packing if config.algorithm else None
        if self.packing:
            one["final_obs"] = self.packing.blank()
            one |= {} if policy.encoder._keeps_observations else {"obs": one["final_obs"]}
        if policy.device.type == "cpu":
            check_memory(
                (steps + 1) * rows * sum(each.nbytes for each in one.values()), "a rollout"
            )
        self.tables = {name: _table(policy, steps + 1, rows, each) for name, each in one.items()}
        #: Without their last line, where the network can read them. They never move.
        self.tensors = {
            name: torch.from_numpy(self.tables[name][:steps]).to(policy.device)
            for name in _ALWAYS_SENT
            if name in self.tables
        }
        self.lengths = np.zeros(rows, np.intp)
        #: What each row remembered before its first move here, and before its latest.
        self.first_memory, self.last_memory = np.zeros((2, rows, policy.memory_size), np.float32)
        self.discounted = np.zeros(rows, np.float32)  # each row's running return
        #: Whether the policy is to copy the ``lessons``.
        self.imitating = False

    def begin_again(self) -> None:
        if not self.turns:
            self.lengths[:] = 0
            return
        last = np.maximum(self.lengths - 1, 0), np.arange(len(self.lengths))
        for table in self.tables.values():
            table[0] = table[last]
        for name in ("rewards", "terminated", "truncated"):
            self.tables[name][1:] = 0
        self.first_memory[:] = self.last_memory
        np.minimum(self.lengths, 1, out=self.lengths)

    def finish(self, moments: Moments, ranks: Ranks) -> Rollout:
        """Works out the values' targets, and the advantages, normalised over all processes."""
        config, steps = self.algorithm.config, self.shape[0]
        table = {name: each[:steps] for name, each in self.tables.items()}
        if self.turns:
            np.less(np.arange(1, steps + 1)[:, None], self.lengths, out=table["valid"])
        if self.imitating:
            table["actions"][table["valid"]] = table["lessons"][table["valid"]]
        self.send(*_ALWAYS_SENT[:-2])
        names = ["obs", "next_obs"] * bool(self.packing) + ["values", "rewards", *_FLAGS]
        names += ["masks"] * ("masks" in table) + ["actions", "log_probs"]
        rollout = Rollout(names, partial(_column, self))
        rewards = self._rewards(rollout) if config.algorithm else table["rewards"]

        first, terminated, truncated, valid = (table[name].view(np.uint8) for name in _FLAGS)
        sums = advantages.discounted_returns(rewards, first, valid, config.gamma, self.discounted)
        moments.add(*_mean_and_variance(*ranks.sums(*sums)))
        spread = float(moments.variance) ** 0.5
        sums = advantages.estimate(
            rewards, 1 / spread if spread > 1e-6 else 1, self.tables["values"],
            table["final_values"], terminated, truncated, valid, config.gamma, config.gae_lambda,
            table["advantages"], table["targets"],
        )  # fmt: skip
        mean, variance = _mean_and_variance(*ranks.sums(*sums))
        table["advantages"] -= mean
        table["advantages"] /= variance**0.5 + 1e-8
        self.send("advantages", "targets")
        rollout._names += ["advantages", "targets"]
        return rollout

    def learn_values_of(self, other: "RolloutBuffer") -> Rollout:
        """For a critic's buffer, which has only its own inputs."""
        for name in ("targets", "valid"):
            self.tables[name][:] = other.tables[name]
        self.send("prepared", "targets", "valid")
        return Rollout(self.tensors, self.tensors.__getitem__)

    def send(self, *names: str) -> None:
        for name in () if self.policy.device.type == "cpu" else self.tensors.keys() & names:
            self.tensors[name].copy_(torch.from_numpy(self.tables[name][: self.shape[0]]))

    def _rewards(self, rollout: Rollout) -> np.ndarray:
        with torch.no_grad():
            rewards = self.algorithm.rewards(rollout)
        name = f"{type(self.algorithm).__name__}.rewards"
        if not isinstance(rewards, Tensor) or rewards.shape != self.shape:
            found = tuple(rewards.shape) if isinstance(rewards, Tensor) else describe(rewards)
            raise ValueError(f"{name} must give a tensor (steps, rows), {self.shape}, not {found}")
        valid = self.tables["valid"][: self.shape[0]]
        values = np.where(valid, rewards.detach().float().cpu().numpy(), np.float32(0))
        if not np.isfinite(values).all():
            raise FloatingPointError(f"{name} gave a reward that is NaN or infinite")
        return np.ascontiguousarray(values)


def _column(buffer: RolloutBuffer, name: str) -> Any:
    tables, packing, steps = buffer.tables, buffer.packing, buffer.shape[0]
    if name in buffer.tensors and not packing:
        return buffer.tensors[name]
    # Otherwise a user's algorithm gets a copy, which it is free to change.
    if packing and name in ("obs", "next_obs"):
        seen = tables.get("obs", tables["prepared"]).reshape(tables["final_obs"].shape)
        values = (seen[:steps] if name == "obs" else seen[1:]).copy()
        if name == "next_obs":
            ended = (tables["terminated"] | tables["truncated"])[:steps]
            values[ended] = tables["final_obs"][:steps][ended]
        return packing.unpack(buffer.policy.tensor(values))
    return buffer.policy.tensor(tables[name][:steps].copy())


def _table(policy: Policy, steps: int, rows: int, one: Any) -> np.ndarray:
    """CUDA copies page-locked memory faster, and NumPy's huge pages speed up reads at random."""
    table = np.zeros((steps, rows, *one.shape), one.dtype)
    return torch.from_numpy(table).pin_memory().numpy() if policy.device.type == "cuda" else table


def _mean_and_variance(count: float, total: float, squares: float) -> tuple[float, float]:
    mean = total / max(count, 1)
    return mean, max(squares / max(count, 1) - mean * mean, 0)
