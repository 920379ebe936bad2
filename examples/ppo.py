"""PPO as the paper writes it (Schulman et al., 2017), in one file to read, copy and change.

    python examples/ppo.py --env-id Ocean/Pong-v0 --save pong.pt
    python examples/ppo.py --load pong.pt --total-steps 0     # only evaluates
    ocean suite quick --trainer examples/ppo.py --set gamma=0.97

It takes any Gymnasium id. One network, which has no memory, plays every row.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector.utils import iterate
from torch import Tensor, nn
from torch.distributions import Categorical, Independent, Normal

import ocean_envs  # noqa: F401 (registers the games)


@dataclass
class Config:
    num_envs: int = 128  # rows in the batch
    rollout_steps: int = 16  # moves of a row between updates
    minibatch_size: int = 512
    epochs: int = 3
    learning_rate: float = 0.003  # it falls to zero over the budget
    gamma: float = 0.98
    gae_lambda: float = 0.9
    clip: float = 0.2
    value_coef: float = 0.5
    entropy_coef: float = 0.01
    max_grad_norm: float = 0.5
    hidden: tuple[int, ...] = (64, 64)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            share = name in ("gamma", "gae_lambda")
            above = np.min(value) >= 0 if share or name.endswith("coef") else np.min(value) > 0
            if not above or (share and value > 1):
                raise ValueError(f"{name} cannot be {value}")


SPACE = {  # for `ocean sweep`
    "learning_rate": {"low": 3e-4, "high": 3e-2, "log": True},
    "entropy_coef": {"low": 1e-4, "high": 0.1, "log": True},
    "gamma": [0.9, 0.95, 0.98, 0.99, 0.995],
}


def ppo(agent: "Agent", envs: Any, config: Config, spent: Callable[[int], float]) -> Iterator[str]:
    """Algorithm 1. Yields a line of progress after each update. `spent(steps)` runs from 0 to 1."""
    optimizer = torch.optim.Adam(agent.parameters(), config.learning_rate, eps=1e-5)
    rollout = Rollout(envs, agent, config)
    while spent(rollout.steps) < 1:
        rollout.step()
        if rollout.moves.max() > config.rollout_steps:
            update(agent, optimizer, samples := rollout.samples(), config)
            yield f"{rollout.steps:,} steps, {samples['rewards'].mean():8.4f} reward a move"
            optimizer.param_groups[0]["lr"] = config.learning_rate * (1 - spent(rollout.steps))


def update(agent: "Agent", optimizer: Any, samples: dict[str, Tensor], config: Config) -> None:
    spread, mean = torch.std_mean(samples["advantages"], correction=0)
    samples["advantages"] = (samples["advantages"] - mean) / (spread + 1e-8)
    count = max(round(len(samples["obs"]) / config.minibatch_size), 1)
    for _ in range(config.epochs):
        for chosen in torch.randperm(len(samples["obs"])).tensor_split(count):
            optimizer.zero_grad()
            loss(agent, {name: each[chosen] for name, each in samples.items()}, config).backward()
            if not nn.utils.clip_grad_norm_(agent.parameters(), config.max_grad_norm).isfinite():
                raise FloatingPointError("training diverged: check the rewards and learning_rate")
            optimizer.step()
    agent.inputs.update(samples["obs"])  # only now, so that ratios begin at 1


def loss(agent: "Agent", batch: dict[str, Tensor], config: Config) -> Tensor:
    """Minus the objective of equation 9, with the clipped surrogate of equation 7."""
    policy, values = agent(batch["obs"], batch["masks"])
    ratio = (policy.log_prob(batch["actions"]) - batch["log_probs"]).exp()
    clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
    surrogate = torch.min(ratio * batch["advantages"], clipped * batch["advantages"])
    value_loss, entropy = (values - batch["targets"]).square(), policy.entropy()
    return -(surrogate - config.value_coef * value_loss + config.entropy_coef * entropy).mean()


class Rollout:
    """Tables of (moves, rows). A row that waits, for its turn or to be reset, makes no move."""

    def __init__(self, envs: Any, agent: "Agent", config: Config) -> None:
        self.envs, self.agent, self.config, self.steps = envs, agent, config, 0
        self.same_step = envs.metadata.get("autoreset_mode") == gym.vector.AutoresetMode.SAME_STEP
        self.obs, self.info = envs.reset()
        self.tables: dict[str, np.ndarray] = {}
        self.moves, self.returns = np.zeros(envs.num_envs, int), np.zeros(envs.num_envs)
        self.has_moved, self.resetting = np.zeros((2, envs.num_envs), bool)

    def step(self) -> None:
        agent, tables = self.agent, self.tables
        move = agent.act(self.obs, self.info)
        move |= dict.fromkeys(("rewards", "final_values"), np.zeros_like(move["values"]))
        move["ended"] = np.zeros_like(self.has_moved)
        rows = np.flatnonzero(~self.resetting & self.info.get("acting", True))
        for name, new in move.items():
            if name not in tables:
                tables[name] = np.zeros((self.config.rollout_steps + 1, *new.shape), new.dtype)
            tables[name][self.moves[rows], rows] = new[rows]
        self.moves[rows] += 1
        self.has_moved[rows] = True

        result = self.envs.step(agent.for_game(move["actions"]))
        self.obs, rewards, terminated, truncated, self.info = result
        self.steps += len(rewards)
        ended, rows = terminated | truncated, np.flatnonzero(self.has_moved)
        last = self.moves[rows] - 1, rows  # what reaches a row counts for its last move
        tables["rewards"][last] += rewards[rows]
        tables["ended"][last] = ended[rows]
        # A truncated episode would have gone on, so its last observation has a value.
        if len(cut := np.flatnonzero(self.has_moved & truncated & ~terminated)):
            shown = iterate(agent.batch_space, self.obs)  # under SAME_STEP, of the next episode
            finals = self.info["final_obs"] if self.same_step else list(shown)
            final = agent.read(finals[row] for row in cut)
            tables["final_values"][self.moves[cut] - 1, cut] = agent(final)[1].numpy(force=True)
        self.has_moved &= ~ended
        self.resetting = ended & (not self.same_step)

    def samples(self) -> dict[str, Tensor]:
        """Takes out all but each row's last move, since what follows that is not known yet."""
        tables, gamma, tensor = self.tables, self.config.gamma, self.agent.tensor
        rewards, values, ended = tables["rewards"], tables["values"], tables["ended"]
        known = np.arange(len(values))[:, None] < self.moves - 1

        # Rewards are divided by the spread of the discounted return, so that values are near 1.
        returns = np.zeros_like(rewards)
        for t in range(len(values)):
            returns[t] = rewards[t] + gamma * self.returns
            self.returns = np.where(known[t], returns[t] * ~ended[t], self.returns)
        self.agent.returns.update(tensor(returns[known]))
        spread = float(self.agent.returns.variance.sqrt())
        rewards = rewards / (spread if spread > 1e-6 else 1)

        advantages = np.zeros_like(values)  # GAE: equations 11 and 12
        for t in reversed(range(len(values) - 1)):
            next_values = np.where(ended[t], tables["final_values"][t], values[t + 1])
            delta = rewards[t] + gamma * next_values - values[t]
            later = gamma * self.config.gae_lambda * ~ended[t] * advantages[t + 1]
            advantages[t] = known[t] * (delta + later)

        columns = tables | {"advantages": advantages, "targets": advantages + values}
        samples = {name: tensor(column[known]) for name, column in columns.items()}
        for table in tables.values():
            table[0] = table[self.moves - 1, np.arange(len(self.moves))]
        self.moves = self.moves.clip(max=1)
        return samples


class Agent(nn.Module):
    """Actor and critic on one trunk. An action has one or more parts, each drawn on its own."""

    def __init__(self, envs: Any, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.seen = seen = envs.single_observation_space
        self.batch_space, self.space = envs.observation_space, envs.single_action_space
        # Small whole numbers name tiles, in no order. Anything else is a quantity.
        whole = isinstance(seen, spaces.Box) and seen.dtype.kind in "iu" and seen.low.min() >= 0
        self.codes = int(seen.high.max()) + 1 if whole and seen.high.max() < 32 else 0
        self.inputs, self.returns = Moments(spaces.flatdim(seen)), Moments()
        self.choices = np.ravel(getattr(self.space, "nvec", getattr(self.space, "n", []))).tolist()
        if isinstance(self.space, spaces.MultiBinary):
            self.choices = [2] * spaces.flatdim(self.space)
        self.outputs = sum(self.choices) or spaces.flatdim(self.space)
        self.log_std = nn.Parameter(torch.full([0 if self.choices else self.outputs], -0.5))
        widths = pairwise([spaces.flatdim(seen) * max(self.codes, 1), *hidden, self.outputs + 1])
        self.layers = nn.ModuleList(layers := [nn.Linear(*pair) for pair in widths])
        for layer in layers:
            nn.init.orthogonal_(layer.weight, 1 if layer is layers[-1] else 2**0.5)
            nn.init.zeros_(layer.bias)
        layers[-1].weight.data[:-1] *= 0.01  # every action begins about as likely

    def forward(self, obs: Tensor, masks: Tensor | None = None) -> tuple[Any, Tensor]:
        """The distribution of each row's action, and its value."""
        x = obs[..., None] == self.tensor(np.arange(self.codes)) if self.codes else self.inputs(obs)
        for layer in self.layers[:-1]:
            x = layer(x.flatten(1).float()).tanh()
        outputs, values = self.layers[-1](x).split([self.outputs, 1], 1)
        if not self.choices:
            return Independent(Normal(outputs, self.log_std.exp()), 1), values[:, 0]
        logits = outputs if masks is None else outputs.masked_fill(~masks, -1e9)
        parts = nn.utils.rnn.pad_sequence(list(logits.T.split(self.choices)), padding_value=-1e9)
        return Independent(Categorical(logits=parts.permute(2, 1, 0)), 1), values[:, 0]

    @torch.no_grad()
    def act(self, obs: Any, info: dict[str, Any]) -> dict[str, np.ndarray]:
        obs = self.read(iterate(self.batch_space, obs))
        masks = self.tensor(info.get("action_mask", np.ones((len(obs), self.outputs))) != 0)
        policy, values = self(obs, masks)
        move = {"obs": obs, "masks": masks, "actions": policy.sample(), "values": values}
        move["log_probs"] = policy.log_prob(move["actions"])
        return {name: column.cpu().numpy() for name, column in move.items()}

    def play(self, obs: Any, info: dict[str, Any], first: Any = None) -> np.ndarray:
        return self.for_game(self.act(obs, info)["actions"])

    def for_game(self, actions: np.ndarray) -> np.ndarray:
        space, actions = self.space, actions.reshape(-1, *self.space.shape)
        if not self.choices and space.is_bounded():  # -1 and 1 are the bounds
            actions = space.low + (actions.clip(-1, 1) + 1) / 2 * (space.high - space.low)
        return (actions + getattr(space, "start", 0)).astype(space.dtype)

    def read(self, rows: Any) -> Tensor:
        return self.tensor(np.array([spaces.flatten(self.seen, row) for row in rows], np.float32))

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.log_std.device)


class Moments(nn.Module):
    """Standardises by a running mean and variance, in which every batch counts the same."""

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.mean, self.variance = nn.Buffer(torch.zeros(shape)), nn.Buffer(torch.ones(shape))
        self.count = nn.Buffer(torch.zeros(()))

    def forward(self, batch: Tensor) -> Tensor:
        return ((batch - self.mean) / (self.variance + 1e-8).sqrt()).clamp(-10, 10)

    def update(self, batch: Tensor) -> None:
        gap, share = batch.mean(0) - self.mean, 1 / self.count.add_(1)
        variance = (batch - batch.mean(0)).square().mean(0)
        self.variance.add_(share * (variance - self.variance + (1 - share) * gap**2))
        self.mean.add_(share * gap)


def train(make_envs: Any, budget: Any, seed: int, **settings: Any) -> Any:
    """What `ocean suite` and `ocean sweep` call."""
    torch.manual_seed(seed)
    envs = make_envs((config := Config(**settings)).num_envs)
    agent = Agent(envs, config.hidden).to(budget.device)
    for _ in ppo(agent, envs, config, lambda steps: budget.spent):
        budget.report(agent.play)
    return agent.play


def evaluate(agent: Agent, envs: Any, limit: int = 10_000) -> float:
    """The mean return of each row's first episode, or of as much as fits in `limit` steps."""
    (obs, info), returns, playing = envs.reset(), 0, np.ones(envs.num_envs, bool)
    while playing.any() and (limit := limit - 1) >= 0:
        obs, rewards, terminated, truncated, info = envs.step(agent.play(obs, info))
        returns, playing = returns + playing * rewards, playing & ~(terminated | truncated)
    return float(np.mean(returns))


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="PPO in one file.")
    run = {"env_id": "Ocean/CartPole-v1", "total_steps": 1_000_000, "seed": 1, "device": "cpu"}
    for name, value in (run | vars(Config())).items():
        kind: Any = {"type": int, "nargs": "+"} if name == "hidden" else {"type": type(value)}
        parser.add_argument("--" + name.replace("_", "-"), default=value, help=str(value), **kind)
    parser.add_argument("--env-args", type=json.loads, default={}, help='such as {"size": 9}')
    parser.add_argument("--save", type=Path, help="a new file for the weights; by default in runs/")
    parser.add_argument("--load", help="begin with the weights and the flags in this file")
    if (load := parser.parse_args(words).load) and torch.__version__ < "2.10":
        parser.error("--load needs PyTorch 2.10 or later: before it, such a file could run code")
    saved = load and torch.load(load, "cpu", weights_only=True)
    flags = parser.parse_args(words, argparse.Namespace(**saved["flags"] if saved else {}))
    config = Config(**{name: getattr(flags, name) for name in vars(Config())})
    path = vars(flags).pop("save") or Path("runs", f"ppo-{time.time_ns()}.pt")
    torch.set_num_threads(1)  # more only slow so small a network down
    torch.manual_seed(flags.seed)
    envs = gym.make_vec(flags.env_id, config.num_envs, **flags.env_args)
    agent = Agent(envs, config.hidden).to(flags.device)
    if saved:
        agent.load_state_dict(saved["weights"])
    training_seed, fresh_seed = np.random.default_rng(flags.seed).integers(2**31, size=2).tolist()
    if flags.total_steps > 0:
        envs.reset(seed=training_seed)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)  # never over an earlier run, and a bad path shows now
        try:
            for progress in ppo(agent, envs, config, lambda steps: steps / flags.total_steps):
                print(progress, end="\r")
        finally:  # also after Ctrl-C
            torch.save({"flags": vars(flags), "weights": agent.state_dict()}, path)
            print(f"\nSaved {path}")
    envs.reset(seed=fresh_seed)
    print(f"Episode return on fresh worlds: {evaluate(agent, envs):.2f}")


if __name__ == "__main__":
    main()
