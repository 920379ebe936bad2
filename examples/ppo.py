"""PPO as the paper writes it (Schulman et al., 2017), for any Gymnasium vector environment.

    python examples/ppo.py --env-id Ocean/Snake-v0 --seconds 60

This is the file to read, copy and change. `ocean train` takes the same flags and the same steps,
several times faster. The networks and the chores (settings, logs, checkpoints) come from
`ocean_envs.training`. Settings in settings/<game>.json beside this file replace the game's own.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ocean_envs import training
from ocean_envs.files import as_typed
from ocean_envs.training import CLOCKS, Config, Episodes, Moments, Policy, Run
from ocean_envs.training.released import *  # noqa: F403 (for programs that import this file)

# PyTorch comes last, since Ocean sets how its threads wait.
# isort: split
import numpy as np
import torch
from torch import Tensor

SETTINGS = Path(__file__).parent / "settings"


@training.suite_trainer(SETTINGS)  # so that `ocean suite --trainer` takes this file too
def train(config: Config, progress: Callable[[Run], Any] | None = None, resume: Any = None) -> Run:
    """Calls `progress` after each report, and stops if that returns True. `resume` is a path."""
    with training.open_session(config, progress, resume) as session:
        run = session.run  # the policy, its optimiser, and how much of the budget is spent
        rollout = Rollout(config, run.policy, session.parts)
        while session.goes_on():
            rollout.collect()
            session.collected()
            samples = rollout.samples(rollout.reward_scale(run.return_moments))
            session.learned(rollout, learn(run, rollout, samples))
    return run


# ---- 1. Play: every row takes `rollout_steps` steps


class Rollout:
    """The latest steps of every row. All is copied in, since the game reuses its buffers."""

    def __init__(self, config: Config, policy: Policy, parts: list[Episodes]) -> None:
        self.config, self.policy, self.parts = config, policy, parts  # two halves if async_step
        self.data: dict[str, Tensor] = {}  # name -> (steps + 1, rows, ...)
        self.memory = torch.zeros(config.num_envs, policy.memory_size, device=policy.device)
        self.discounted = self.memory.new_zeros(config.num_envs)  # each row's running return
        self.totals: dict[str, Any] = defaultdict(float)  # over episodes since the last report
        self.sums: dict[str, float] = defaultdict(float)  # of steps, reward and time since then

    @torch.no_grad()
    def collect(self) -> None:
        config, policy, size = self.config, self.policy, self.parts[0].envs.num_envs
        self.first_memory = self.memory.clone()
        for step in range(config.rollout_steps + 1):
            for number, part in enumerate(self.parts):
                rows = slice(number * size, (number + 1) * size)
                if config.async_step and step > 0:
                    self.record(step - 1, part, rows, self.simulate(part.envs.step_wait))

                self.store(step, rows, obs=policy.encoder.prepare(part.obs), first=part.first)
                obs, first = self.data["obs"][step, rows], self.data["first"][step, rows]
                outputs, values, memory = policy(obs, self.memory[rows], first)
                # Under NEXT_STEP, the step after an ending only resets. It is no transition.
                self.store(step, rows, values=values, valid=~part.over)
                if step == config.rollout_steps:
                    continue  # only its value is needed: the next rollout acts on this observation

                mask = policy.action_mask(part.info)
                actions = policy.sample(outputs, mask)
                log_probs, _ = policy.judge(outputs, mask, actions)
                self.memory[rows] = memory
                self.store(step, rows, actions=actions, log_probs=log_probs)
                if mask is not None:
                    self.store(step, rows, masks=mask)

                moves = policy.for_game(actions)
                if config.async_step:
                    self.simulate(part.envs.step_async, moves)
                else:
                    self.record(step, part, rows, self.simulate(part.envs.step, moves))

    def record(self, step: int, part: Episodes, rows: slice, result: tuple) -> None:
        _, rewards, terminated, truncated, info = result
        part.advance(result, self.totals)
        self.sums["reward"] += float(rewards.sum())
        policy, final_values = self.policy, np.zeros(len(rewards), np.float32)
        if part.same_step and truncated.any():  # these rows already show their next episode
            cut = np.flatnonzero(truncated)
            obs = policy.encoder.prepare(training.final_observations(part.envs, info, cut))
            going_on = policy.tensor(np.zeros(len(cut), bool))
            _, values, _ = policy(policy.tensor(obs), self.memory[rows][cut], going_on)
            final_values[cut] = values.cpu().numpy()
        self.store(step, rows, rewards=rewards.astype(np.float32), final_values=final_values)
        self.store(step, rows, terminated=terminated, truncated=truncated)

    def store(self, step: int, rows: slice, **columns: Any) -> None:
        for name, column in columns.items():
            column = column if isinstance(column, Tensor) else self.policy.tensor(column)
            if name not in self.data:
                shape = (self.config.rollout_steps + 1, self.config.num_envs, *column.shape[1:])
                self.data[name] = column.new_zeros(shape)
            self.data[name][step, rows] = column

    def simulate(self, call: Callable[..., Any], *arguments: Any) -> Any:
        began = CLOCKS[self.config.clock]()
        result = call(*arguments)
        self.sums["simulation"] += CLOCKS[self.config.clock]() - began
        return result

    def reward_scale(self, moments: Moments) -> Tensor:
        """One over the running spread of the discounted return, so that values are near 1."""
        returns = []
        for rewards, first in zip(self.data["rewards"][:-1], self.data["first"], strict=False):
            self.discounted = rewards + self.config.gamma * self.discounted * ~first
            returns.append(self.discounted)
        moments.update(torch.cat(returns))
        spread = moments.variance.sqrt()
        return torch.where(spread > 1e-6, 1 / spread, 1.0)

    def samples(self, reward_scale: float | Tensor) -> dict[str, Tensor]:
        """The columns that learning reads, as (steps * rows, ...)."""
        data = {name: column[:-1] for name, column in self.data.items()}
        next_values = self.data["values"][1:]
        final_values, truncated = data.pop("final_values"), data.pop("truncated")
        if self.parts[0].same_step:
            next_values = torch.where(truncated, final_values, next_values)
        rewards, values = data.pop("rewards") * reward_scale, data.pop("values")
        ends, config = (data.pop("terminated"), truncated), self.config
        gains = advantages(rewards, values, next_values, *ends, config.gamma, config.gae_lambda)
        data |= {"advantages": gains, "targets": gains + values}
        return {name: column.flatten(0, 1) for name, column in data.items()}


# ---- 2. Judge: how much better than expected did each action turn out?


def advantages(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    gamma: float,
    gae_lambda: float,
) -> Tensor:
    """GAE over (steps, rows), the paper's equations 11 and 12.

    At an episode's end, `next_values` is that of its last observation. A truncated episode would
    have gone on, so that value counts. A terminated one has no future.
    """
    deltas = rewards + gamma * next_values * ~terminated - values
    goes_on = ~(terminated | truncated)
    result, advantage = torch.empty_like(deltas), torch.zeros_like(deltas[0])
    for t in reversed(range(len(deltas))):
        advantage = result[t] = deltas[t] + gamma * gae_lambda * goes_on[t] * advantage
    return result


# ---- 3. Learn: make the better actions likelier, but not by too much at once


def clipped_loss(ratio: Tensor, gains: Tensor, clip: float) -> Tensor:
    """Minus the clipped surrogate objective, equation 7. `gains` are the advantages."""
    return -torch.min(ratio * gains, ratio.clamp(1 - clip, 1 + clip) * gains).mean()


def learn(run: Run, rollout: Rollout, samples: dict[str, Tensor]) -> dict[str, float]:
    config, policy = run.config, run.policy
    rate = run.optimizer.param_groups[0]["lr"] = run.learning_rate
    valid, gains = samples["valid"], samples["advantages"]
    spread, mean = torch.std_mean(gains[valid], correction=0)
    samples["advantages"] = (gains - mean) / (spread + 1e-8)

    measures = []
    for chosen, memory in minibatches(config, rollout, valid):
        batch = {name: column.index_select(0, chosen) for name, column in samples.items()}
        outputs, values, _ = policy(batch.pop("obs"), memory, batch["first"])
        if not (keep := batch["valid"]).all():
            outputs, values = outputs[:, keep], values[keep]
            batch = {name: column[keep] for name, column in batch.items()}
        if not len(values):
            continue

        log_probs, entropy = policy.judge(outputs, batch.get("masks"), batch["actions"])
        log_ratio = log_probs - batch["log_probs"]
        ratio = log_ratio.exp()
        policy_loss = clipped_loss(ratio, batch["advantages"], config.clip)
        value_loss = (values - batch["targets"]).square().mean()
        loss = policy_loss + config.value_coef * value_loss - config.entropy_coef * entropy  # eq. 9

        run.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), config.max_grad_norm, foreach=True)
        run.optimizer.step()
        with torch.no_grad():
            measures.append(torch.stack([value_loss, entropy, (ratio - 1 - log_ratio).mean()]))

    if not run.is_finite():
        raise FloatingPointError("training diverged: check the rewards, or lower learning_rate")
    if policy.encoder.scalars == "normalize":  # only now, so that ratios begin at 1
        policy.encoder.moments.update(samples["obs"][:, policy.encoder.split :].float())
    means = torch.stack(measures).mean(0).tolist() if measures else []
    return dict(zip(("value_loss", "entropy", "kl"), means, strict=False)) | {"learning_rate": rate}


def minibatches(config: Config, rollout: Rollout, valid: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Indices of samples, with the memory that their rows began with."""
    count = max(round(len(valid) / config.minibatch_size), 1)
    for _ in range(config.epochs):
        if config.recurrent == "none":
            for chosen in torch.randperm(len(valid), device=valid.device).tensor_split(count):
                yield chosen[valid[chosen]], rollout.memory
        else:  # whole rows, so that memory is replayed in order
            starts = torch.arange(0, len(valid), config.num_envs, device=valid.device)[:, None]
            for rows in torch.randperm(config.num_envs, device=valid.device).tensor_split(count):
                if len(rows):
                    yield (starts + rows).view(-1), rollout.first_memory[rows]


# ---- Settings and flags


def make_config(env_id: str | None = None, settings: Any = None, **overrides: Any) -> Config:
    """The settings file (a path, or a name; by default the game's) with overrides."""
    return training.config_from(SETTINGS, env_id, settings, overrides)


def parse_flags(flags: list[str]) -> tuple[Config, Path | None]:
    """The config, and the run to resume."""
    return training.parse_flags(flags, SETTINGS)


def main(flags: list[str]) -> None:
    training.train_from_flags(train, flags, f"python {as_typed(sys.argv[0])}", SETTINGS)


if __name__ == "__main__":
    training.run_command(main)
