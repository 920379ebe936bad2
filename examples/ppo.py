"""PPO in one file of plain PyTorch, for any Gymnasium vector environment.

    python examples/ppo.py --env-id Ocean/Snake-v0 --seconds 60

Settings come from settings/<game>.json, if that is beside this file, or from --settings FILE, and
flags override them. Any other flag goes to the game: --name VALUE always, --eval-name VALUE in
evaluation only. --resume RUN continues a run. enjoy.py evaluates and shows the trained policy.

The algorithm comes first and ends with train(). The chores follow it.
"""

import argparse
import ast
import difflib
import importlib
import inspect
import json
import math
import os
import re
import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import reduce
from itertools import pairwise
from operator import index
from pathlib import Path
from typing import Any, Literal, get_args

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode

from ocean_envs import registry
from ocean_envs.core.config import arguments as declared_arguments
from ocean_envs.core.extras import require

os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # idle threads that spin long starve busy cores
require("torch", "train")
import torch  # noqa: E402
from torch import Tensor, nn  # noqa: E402

SETTINGS = Path(__file__).parent / "settings"
CHECKPOINT_NAME, CHECKPOINT_VERSION, CHECKPOINT_SECONDS = "checkpoint.pt", 1, 30
CLOCKS = {"wall": time.perf_counter, "process": time.process_time}
PROGRESS = {"return_per_1000": "return/1000", "episode_return": "episode", "score": "score"}
TRAINING_WORLDS, EVALUATION_WORLDS = 0, 1  # separate streams of seeds
MOST_TILE_CODES = 32  # integer observations with no more values than this count as tiles


@dataclass(frozen=True)
class Config:
    env_id: str = "Ocean/Snake-v0"  # any Gymnasium id; "module:Id" imports the module first
    env_args: dict[str, Any] = field(default_factory=dict)  # the game's arguments
    num_envs: int = 256  # rows in the batch
    total_steps: int | None = None  # stop after this many steps...
    seconds: float | None = None  # ...or this much training time (60 if neither is given)
    clock: Literal["wall", "process"] = "wall"  # "process" counts processor time, over all threads
    seed: int = 1
    device: str = "auto"  # "auto" takes CUDA when there is one
    threads: int | None = None  # PyTorch's threads (None: its own choice, up to 4)
    async_step: bool = False  # simulate one half of the batch while the policy runs on the other

    rollout_steps: int = 32  # steps of each row between updates
    minibatch_size: int = 1024
    epochs: int = 2
    learning_rate: float = 0.003
    anneal: bool = True  # lower the learning rate to zero over the budget
    gamma: float = 0.99
    gae_lambda: float = 0.95
    clip: float = 0.2
    value_coef: float = 0.5
    entropy_coef: float = 0.01
    max_grad_norm: float = 0.5

    hidden: tuple[int, ...] = (64, 64)  # layer widths
    activation: Literal["relu", "tanh"] = "tanh"  # relu is faster, tanh more forgiving
    recurrent: Literal["none", "gru"] = "none"  # a last layer with memory
    num_tiles: int | None = None  # leading entries that are tile codes (None: all or none, by type)
    tile_tables: tuple[tuple[int, ...], ...] = ()  # inputs as tables by code; without any, one-hot
    scalars: Literal["normalize", "raw"] = "normalize"  # scaling of the other entries
    conv: tuple[tuple[int, int, int], ...] = ((16, 6, 6), (32, 4, 2))  # channels, kernel, stride
    pixel_pool: int = 1  # shrink images by this factor first, keeping each block's brightest
    log_std: float = -0.5  # initial noise of continuous actions, whose bounds count as -1 and 1

    eval_args: dict[str, Any] = field(default_factory=dict)  # game arguments in evaluation only
    eval_envs: int | None = None  # rows in evaluation (None: num_envs)
    eval_steps: int = 1000  # evaluation sums rewards over this many steps...
    eval_limit: int = 10_000  # ...and goes on up to here, until every row has ended an episode
    eval_greedy: bool = False  # evaluate the likeliest action instead of a sample

    run_dir: str | None = None  # for the checkpoint, logs and curve (flags: a new one in runs/)
    report_seconds: float = 1.0

    def __post_init__(self) -> None:
        def check(names: str, wanted: str, holds: Callable[[Any], object]) -> None:
            for name in names.split():
                value = getattr(self, name)
                with suppress(TypeError):
                    if (value is None and getattr(Config, name) is None) or holds(value):
                        continue
                raise ValueError(f"{name} must be {wanted}, not {value!r}")

        counts = "num_envs total_steps threads rollout_steps minibatch_size epochs pixel_pool"
        check(f"{counts} eval_envs", "a whole number above 0", lambda x: index(x) > 0)
        check("seed num_tiles eval_steps eval_limit", "a whole number", lambda x: index(x) >= 0)
        check("seconds learning_rate clip max_grad_norm", "above 0", lambda x: x > 0)
        check("value_coef entropy_coef", "0 or more", lambda x: x >= 0)
        check("gamma gae_lambda", "from 0 to 1", lambda x: 0 <= x <= 1)
        check("hidden", "one or more widths above 0", lambda x: min(x, default=0) > 0)
        check("device", "auto, cpu, cuda or cuda:N", re.compile(r"auto|cpu|cuda(:\d+)?").fullmatch)
        for name in ("clock", "activation", "recurrent", "scalars"):
            choices = get_args(Config.__annotations__[name])
            check(name, " or ".join(choices), choices.__contains__)


# ---- The policy


class Moments(nn.Module):
    """A running mean and variance."""

    def __init__(self, mean: Any, variance: Any) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(mean, dtype=torch.float32))
        self.variance = nn.Buffer(torch.tensor(variance, dtype=torch.float32))
        self.count = nn.Buffer(torch.zeros(()))

    def update(self, batch: Tensor) -> None:
        """Every batch counts the same."""
        self.count.add_(1)
        mean = batch.mean(0)
        variance, gap, share = (batch - mean).square().mean(0), mean - self.mean, 1 / self.count
        self.mean.add_(share * gap)
        self.variance.add_(share * (variance - self.variance + (1 - share) * gap**2))


def centre_and_reach(box: Any) -> tuple[np.ndarray, np.ndarray]:
    """The middle and half the width of each entry's bounds, or 0 and 1 where it has none."""
    low, high = box.low.ravel().astype(float), box.high.ravel().astype(float)
    bounded = (low > -1e9) & (high < 1e9) & (low < high)
    low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
    return (high + low) / 2, (high - low) / 2


class SumOfRows(torch.autograd.Function):
    """`one_hot(picks) @ weight` without the zeros. PyTorch's own gradient is slow on a CPU."""

    @staticmethod
    def forward(ctx: Any, picks: Tensor, weight: Tensor) -> Tensor:
        ctx.picks, ctx.size = picks, len(weight)
        return nn.functional.embedding_bag(picks, weight.detach(), mode="sum")

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        # A weight's gradient is the sum over the samples that picked it. Narrow keys sort by radix.
        picks = ctx.picks.numpy().ravel().astype(np.min_scalar_type(ctx.size))
        samples = torch.from_numpy(picks.argsort(kind="stable") // ctx.picks.shape[1])
        counts = ctx.picks.view(-1).bincount(minlength=ctx.size)
        starts = counts.cumsum(0) - counts
        return None, nn.functional.embedding_bag(samples, grad.contiguous(), starts, mode="sum")


class FlatEncoder(nn.Module):
    """The first layer, for tile codes followed by scalars. Either part may be empty."""

    def __init__(self, config: Config, box: Box) -> None:
        super().__init__()
        low, high, width = box.low.ravel(), box.high.ravel(), config.hidden[0]
        small = box.dtype.kind in "iu" and low.min() >= 0 and high.max() < MOST_TILE_CODES
        tiles = low.size * bool(small or config.tile_tables)
        self.tiles = tiles = tiles if config.num_tiles is None else config.num_tiles
        if tiles > low.size or not all(low[:tiles] >= 0) or not all(high[:tiles] <= 255):
            raise ValueError(f"{box} does not begin with {tiles} tile codes from 0 to 255")
        codes = high[:tiles].astype(np.int64) + 1
        for table in config.tile_tables:
            if len(table) < codes.max(initial=0) or not set(table) <= set(range(-128, 128)):
                wanted = f"whole numbers from -128 to 127 for all {codes.max(initial=0)} codes"
                raise ValueError(f"each of tile_tables needs {wanted}")
        self.tables = [np.array(t, np.int8).tobytes().ljust(256) for t in config.tile_tables]
        self.split = tiles * max(len(self.tables), 1)
        if tiles and self.tables:
            self.tile_layer = nn.Linear(self.split, width)
        elif tiles:
            self.one_hot_weight = nn.Parameter(torch.randn(codes.sum(), width) / math.sqrt(tiles))
            self.first_code = nn.Buffer(torch.tensor(codes.cumsum() - codes, dtype=torch.int32))
        centre, reach = (part[tiles:] for part in centre_and_reach(box))
        self.scalars = config.scalars if centre.size else None
        if self.scalars:
            self.moments = Moments(centre, reach**2)
            self.scalar_layer = nn.Linear(centre.size, width)

    def prepare(self, obs: np.ndarray) -> np.ndarray:
        """What a rollout stores: as few bytes as possible, with the tables already looked up."""
        obs = obs.reshape(len(obs), -1)
        if not self.tables:
            return obs.astype(np.float32) if obs.dtype == np.float64 else obs
        # translate() looks bytes up several times faster than indexing in NumPy or PyTorch.
        codes = bytearray(np.ascontiguousarray(obs[:, : self.tiles], np.uint8).data)
        parts = [np.frombuffer(codes.translate(table), np.int8) for table in self.tables]
        parts = [part.reshape(len(obs), self.tiles) for part in parts]
        parts += [obs[:, self.tiles :]] if self.scalars else []
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def forward(self, obs: Tensor) -> Tensor:
        if self.tiles and self.tables:
            out = self.tile_layer(obs[:, : self.split].float())
        elif self.tiles:
            picks, weight = obs[:, : self.split].int() + self.first_code, self.one_hot_weight
            if obs.is_cpu:
                out = SumOfRows.apply(picks, weight)
            else:
                out = nn.functional.embedding_bag(picks, weight, mode="sum")
        if not self.scalars:
            return out
        scalars = obs[:, self.split :].float()
        if self.scalars == "normalize":
            scalars = (scalars - self.moments.mean) * (self.moments.variance + 1e-8).rsqrt()
            scalars = scalars.clamp_(-10, 10)
        return out + self.scalar_layer(scalars) if self.tiles else self.scalar_layer(scalars)


class PixelEncoder(nn.Module):
    """The first layers, for images with their channels first or last."""

    def __init__(self, config: Config, box: Box) -> None:
        super().__init__()
        self.axes = (0, 1, 2, 3) if box.shape[0] <= box.shape[2] else (0, 3, 1, 2)
        self.pool, self.scalars = config.pixel_pool, None
        blank = torch.tensor(self.prepare(box.low[None])).float()
        self.layers = nn.Sequential()
        for channels, kernel, stride in config.conv:
            if not 0 < kernel <= min(blank.shape[2:]) or min(channels, stride) < 1:
                raise ValueError(f"conv {config.conv} does not fit images of shape {box.shape}")
            layer = nn.Conv2d(blank.shape[1], channels, kernel, stride)
            self.layers.extend([layer, nn.ReLU(inplace=True)])
            blank = layer(blank)
        self.layers.extend([nn.Flatten(), nn.Linear(blank.numel(), config.hidden[0])])

    def prepare(self, obs: np.ndarray) -> np.ndarray:
        obs, pool = obs.transpose(self.axes), self.pool
        height, width = (size - size % pool for size in obs.shape[2:])
        obs = reduce(np.maximum, (obs[:, :, start:height:pool] for start in range(pool)))
        return reduce(np.maximum, (obs[..., start:width:pool] for start in range(pool)))

    def forward(self, obs: Tensor) -> Tensor:
        return self.layers(obs.float().mul_(1 / 255))


class Policy(nn.Module):
    """Actor and critic on one trunk. `outputs` are (actions, rows): softmax is far faster so."""

    def __init__(self, config: Config, observations: gym.Space, actions: gym.Space) -> None:
        super().__init__()
        self.observation_shape = observations.shape
        if isinstance(observations, Discrete) and observations.start == 0:
            observations = Box(0, int(observations.n) - 1, (1,), np.int64)
            config = replace(config, num_tiles=1)
        if not isinstance(observations, Box):
            raise ValueError(f"observations must be a Box or Discrete, not {observations}")
        if not isinstance(actions, Box | Discrete):
            raise ValueError(f"actions must be a Box or Discrete, not {actions}")
        self.space: Any = actions
        self.discrete = isinstance(actions, Discrete)
        image = len(observations.shape) == 3 and bool((observations.high == 255).all())
        self.encoder: Any = (PixelEncoder if image else FlatEncoder)(config, observations)
        self.activation = torch.relu_ if config.activation == "relu" else torch.tanh_
        self.layers = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(config.hidden))
        width = config.hidden[-1]
        self.cell = nn.GRUCell(width, width) if config.recurrent == "gru" else None
        self.memory_size = width if self.cell else 0
        self.head = nn.Linear(width, gym.spaces.flatdim(actions) + 1)  # the last one is the value
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                nn.init.orthogonal_(layer.weight, 1.0 if layer is self.head else math.sqrt(2))
                nn.init.zeros_(layer.get_parameter("bias"))
        self.head.weight.data[:-1] *= 0.01  # start with every action about as likely
        if not self.discrete:
            self.log_std = nn.Parameter(torch.full((len(self.head.bias) - 1, 1), config.log_std))
            self.centre, self.reach = centre_and_reach(actions)

    def action_mask(self, info: dict[str, Any]) -> Tensor | None:
        return self.tensor(info["action_mask"] != 0) if "action_mask" in info else None

    def tensor(self, array: np.ndarray) -> Tensor:
        array = array if array.flags.writeable else array.copy()
        return torch.from_numpy(array).to(self.head.bias.device)

    def forward(self, obs: Tensor, memory: Tensor, first: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Outputs, values and memory. `obs` holds one or more steps of `memory`'s rows, in turn."""
        x = self.activation(self.encoder(obs))
        for layer in self.layers:
            x = self.activation(layer(x))
        if self.cell:
            steps = []
            for inputs, forget in zip(x.split(len(memory)), first.split(len(memory)), strict=True):
                memory = self.cell(inputs, memory * ~forget[:, None])
                steps.append(memory)
            x = x + torch.cat(steps)  # the shortcut lets it learn at once what needs no memory
        out = torch.addmm(self.head.bias[:, None], self.head.weight, x.T)
        outputs, values = out.split([len(out) - 1, 1])
        return outputs, values.view(-1), memory

    def sample(self, outputs: Tensor, mask: Tensor | None, greedy: bool = False) -> Tensor:
        if not self.discrete:
            noise = 0 if greedy else self.log_std.exp() * torch.randn_like(outputs)
            return (outputs + noise).T
        logits = outputs if mask is None else outputs.masked_fill(~mask.T, -1e9)
        if greedy:
            return logits.max(0).indices
        # Inverting the cumulative odds is several times faster than torch.multinomial. The draw is
        # above 0 and at most the total, so it never lands on an action with no chance.
        odds = logits.softmax(0).cumsum(0)
        return (odds < (1 - torch.rand_like(odds[0])) * odds[-1]).sum(0)

    def judge(self, outputs: Tensor, mask: Tensor | None, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability of each action, and the mean entropy."""
        if not self.discrete:
            spread = self.log_std.sum() + len(outputs) * math.log(2 * math.pi) / 2
            errors = (actions.T - outputs) * (-self.log_std).exp()
            return -errors.square().sum(0) / 2 - spread, spread + len(outputs) / 2
        logs = (outputs if mask is None else outputs.masked_fill(~mask.T, -1e9)).log_softmax(0)
        return logs.gather(0, actions[None]).view(-1), (logs.exp() * logs).sum() / -len(actions)

    def for_game(self, actions: Tensor) -> np.ndarray:
        chosen, space = actions.cpu().numpy(), self.space
        if self.discrete:
            return chosen + space.start
        scaled = (self.centre + self.reach * chosen).reshape(-1, *space.shape)
        return scaled.clip(space.low, space.high).astype(space.dtype)


class Player:
    """A policy with its memory, as a function from a batch of observations to actions."""

    def __init__(self, policy: Policy, rows: int, greedy: bool = False) -> None:
        self.policy, self.greedy = policy, greedy
        self.memory = policy.head.bias.new_zeros(rows, policy.memory_size)

    @torch.no_grad()
    def __call__(self, obs: np.ndarray, info: dict[str, Any], first: np.ndarray) -> np.ndarray:
        """`first` marks the rows whose episode has just begun."""
        policy = self.policy
        inputs = policy.tensor(policy.encoder.prepare(obs))
        outputs, _, self.memory = policy(inputs, self.memory, policy.tensor(first))
        return policy.for_game(policy.sample(outputs, policy.action_mask(info), self.greedy))


# ---- Collecting experience


class Episodes:
    """Resets a vector environment, then follows each row's episode under either autoreset mode."""

    def __init__(self, envs: Any, seed: tuple[int, ...]) -> None:
        mode = AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        if mode == AutoresetMode.DISABLED:
            raise ValueError("the environments must reset themselves: NEXT_STEP or SAME_STEP")
        self.envs, self.same_step = envs, mode == AutoresetMode.SAME_STEP
        # World w takes seed + w, so neighbouring seeds would share worlds unless scattered.
        self.obs, self.info = envs.reset(seed=int(np.random.default_rng(seed).integers(2**31)))
        self.first = np.ones(envs.num_envs, bool)  # this observation begins an episode
        self.over = np.zeros(envs.num_envs, bool)  # it ends one, and the next step only resets
        self.returns, self.lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)

    def advance(self, result: tuple, totals: dict[str, Any], counted: Any = True) -> None:
        """Takes a step's result, and adds the `counted` rows' ended episodes to `totals`."""
        self.obs, rewards, terminated, truncated, self.info = result
        ended = terminated | truncated
        self.returns += rewards
        self.lengths += ~self.over
        self.first, self.over = (ended, self.over) if self.same_step else (self.over, ended)
        if ended.any():
            rows = np.flatnonzero(ended & counted)
            final = self.info.get("final_info", self.info)
            reported = final if "episode_return" in final else {}  # Ocean's score and extras
            columns = {k: v for k, v in reported.items() if k[0] != "_" and k != "action_mask"}
            columns |= {"episode_return": self.returns, "episode_length": self.lengths}
            for name, column in columns.items():
                totals[name] += column[rows].sum(0, dtype=float)
            totals["episodes"] += len(rows)
            self.returns[ended] = self.lengths[ended] = 0


def advantages(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    gamma: float,
    gae_lambda: float,
) -> Tensor:
    """GAE over (steps, rows). At an episode's end, `next_values` is that of its last observation.

    A truncated episode would have gone on, so that value counts. A terminated one has no future.
    """
    result = rewards + gamma * next_values * ~terminated - values
    carry = gamma * gae_lambda * ~(terminated | truncated)
    for step in reversed(range(len(result) - 1)):
        result[step].addcmul_(carry[step], result[step + 1])
    return result


class Rollout:
    """The latest steps of every row. All is copied in, since the game reuses its buffers."""

    def __init__(self, config: Config, policy: Policy, parts: list[Episodes]) -> None:
        self.config, self.policy, self.parts = config, policy, parts  # two halves if async_step
        self.data: dict[str, Tensor] = {}  # name -> (steps + 1, rows, ...)
        self.memory = policy.head.bias.new_zeros(config.num_envs, policy.memory_size)
        self.discounted = self.memory.new_zeros(config.num_envs)  # each row's running return
        self.totals: dict[str, Any] = defaultdict(float)  # over episodes since the last report
        self.sums: dict[str, float] = defaultdict(float)  # of steps, reward and time since then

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
                self.store(step, rows, values=values, valid=~part.over)
                if step == config.rollout_steps:
                    continue  # only its value is needed: the next rollout acts on this observation
                self.memory[rows] = memory
                mask = policy.action_mask(part.info)
                actions = policy.sample(outputs, mask)
                log_probs, _ = policy.judge(outputs, mask, actions)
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
        if part.same_step and truncated.any():
            cut = np.flatnonzero(truncated)
            obs = policy.tensor(policy.encoder.prepare(np.stack(info["final_obs"][cut])))
            going_on = policy.tensor(np.zeros(len(cut), bool))
            final_values[cut] = policy(obs, self.memory[rows][cut], going_on)[1].cpu().numpy()
        self.store(step, rows, rewards=rewards.astype(np.float32), final_values=final_values)
        self.store(step, rows, terminated=terminated, truncated=truncated)

    def reward_scale(self, moments: Moments) -> Tensor:
        """One over the running spread of the discounted return."""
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
        following = self.data["values"][1:]
        final_values, truncated = data.pop("final_values"), data.pop("truncated")
        if self.parts[0].same_step:  # the stored successor already belongs to the next episode
            following = torch.where(truncated, final_values, following)
        rewards, values = data.pop("rewards") * reward_scale, data.pop("values")
        ends, config = (data.pop("terminated"), truncated), self.config
        gains = advantages(rewards, values, following, *ends, config.gamma, config.gae_lambda)
        data |= {"advantages": gains, "targets": gains + values}
        return {name: column.flatten(0, 1) for name, column in data.items()}


# ---- Learning


class Run:
    """All that a checkpoint holds."""

    def __init__(self, config: Config, envs: gym.vector.VectorEnv) -> None:
        device = config.device.replace("auto", "cuda" if torch.cuda.is_available() else "cpu")
        if device.startswith("cuda") and not torch.cuda.is_available():
            raise ValueError(f"device is {device!r}, but PyTorch finds no CUDA device")
        self.config = config
        self.policy = Policy(config, envs.single_observation_space, envs.single_action_space)
        self.policy.to(device)
        self.return_moments = Moments(0.0, 1.0).to(device)
        self.optimizer = torch.optim.Adam(self.policy.parameters(), eps=1e-5, fused=True)
        self.steps, self.seconds = 0, 0.0
        self.history: list[dict[str, Any]] = []  # one report about every report_seconds

    @property
    def spent(self) -> float:
        """The share of the budget that is used."""
        steps, seconds = self.config.total_steps, self.config.seconds
        seconds = seconds or (math.inf if steps else 60)
        return max(self.steps / (steps or math.inf), self.seconds / seconds)


def minibatches(config: Config, rollout: Rollout, valid: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Indices of samples, with the memory that their rows began with."""
    count = max(round(len(valid) / config.minibatch_size), 1)
    for _ in range(config.epochs):
        if config.recurrent == "none":
            usable = valid.nonzero().view(-1)
            shuffled = usable[torch.randperm(len(usable), device=valid.device)]
            yield from ((chosen, rollout.memory) for chosen in shuffled.tensor_split(count))
        else:  # whole rows, so that memory is replayed in order
            starts = torch.arange(0, len(valid), config.num_envs, device=valid.device)[:, None]
            for rows in torch.randperm(config.num_envs, device=valid.device).tensor_split(count):
                yield (starts + rows).view(-1), rollout.first_memory[rows]


def clipped_loss(ratio: Tensor, gains: Tensor, clip: float) -> Tensor:
    """PPO's objective: a sample stops counting once its ratio has moved `clip` in its favour."""
    free = (ratio.detach() - 1) * gains.sign() < clip
    return -(ratio * (gains * free)).mean()


def learn(run: Run, rollout: Rollout, samples: dict[str, Tensor]) -> dict[str, float]:
    config, policy, parameters = run.config, run.policy, list(run.policy.parameters())
    rate = config.learning_rate * (1 - run.spent if config.anneal else 1)
    run.optimizer.param_groups[0]["lr"] = rate
    valid, gains = samples["valid"], samples["advantages"]
    # The step that only resets a row under NEXT_STEP is no transition, and is left out of all.
    spread, mean = torch.std_mean(gains if valid.all() else gains[valid], correction=0)
    samples["advantages"] = (gains - mean) / (spread + 1e-8)
    measures = []
    for chosen, memory in minibatches(config, rollout, valid):
        batch = {name: column.index_select(0, chosen) for name, column in samples.items()}
        outputs, values, _ = policy(batch.pop("obs"), memory, batch["first"])
        if policy.cell and not (keep := batch["valid"]).all():
            outputs, values = outputs[:, keep], values[keep]
            batch = {name: column[keep] for name, column in batch.items()}
        if not len(values):
            continue
        log_probs, entropy = policy.judge(outputs, batch.get("masks"), batch["actions"])
        log_ratio = log_probs - batch["log_probs"]
        ratio = log_ratio.exp()
        policy_loss = clipped_loss(ratio, batch["advantages"], config.clip)
        value_loss = nn.functional.mse_loss(values, batch["targets"])
        run.optimizer.zero_grad()
        (policy_loss + config.value_coef * value_loss - config.entropy_coef * entropy).backward()
        nn.utils.clip_grad_norm_(parameters, config.max_grad_norm, foreach=True)
        run.optimizer.step()
        with torch.no_grad():
            measures.append(torch.stack([value_loss, entropy, (ratio - 1 - log_ratio).mean()]))
    if not all(parameter.isfinite().all() for parameter in parameters):
        raise FloatingPointError("training diverged: check the rewards, or lower learning_rate")
    if policy.encoder.scalars == "normalize":  # only now, so that ratios begin at 1
        policy.encoder.moments.update(samples["obs"][:, policy.encoder.split :].float())
    means = torch.stack(measures).mean(0).tolist() if measures else []
    return dict(zip(("value_loss", "entropy", "kl"), means, strict=False)) | {"learning_rate": rate}


def train(config: Config, progress: Callable[[Run], Any] | None = None, resume: Any = None) -> Run:
    """Calls `progress` after each report, and stops if that returns True. `resume` is a path."""
    saved = read_checkpoint(resume) if resume else None
    start, clock = saved["steps"] if saved else 0, CLOCKS[config.clock]
    with threads(config), ExitStack() as stack:
        torch.manual_seed(config.seed + start)
        parts, count = [], 2 if config.async_step else 1
        for number in range(count):
            envs = make_envs(config.env_id, config.num_envs // count, config.env_args)
            stack.callback(envs.close)
            if config.async_step and (config.num_envs % 2 or not hasattr(envs, "step_async")):
                raise ValueError("async_step needs an even num_envs and a game with step_async()")
            parts.append(Episodes(envs, (config.seed, TRAINING_WORLDS, number, start)))
        run = restore(Run(config, envs), saved) if saved else Run(config, envs)
        rollout = Rollout(config, run.policy, parts)
        if config.eval_args or config.eval_envs:  # a mistake should show now, not after training
            check_evaluation(run)
        if folder := config.run_dir:
            board = require("torch.utils.tensorboard", "train").SummaryWriter
            writer = stack.enter_context(board(folder, purge_step=start + 1))
        ctrl_c = stack.enter_context(deferred_ctrl_c())

        last_save, stop = run.seconds, run.spent >= 1
        while not stop:
            began = clock()
            rollout.collect()
            collected = clock()
            losses = learn(run, rollout, rollout.samples(rollout.reward_scale(run.return_moments)))
            ended = clock()  # reports and saves are not training time

            run.steps += config.num_envs * config.rollout_steps
            run.seconds += ended - began
            rollout.sums["steps"] += config.num_envs * config.rollout_steps
            rollout.sums["seconds"] += ended - began
            rollout.sums["learning"] += ended - collected
            stop = run.spent >= 1 or ctrl_c.is_set()
            if stop or rollout.sums["seconds"] >= config.report_seconds:
                run.history.append(report(run, rollout) | losses)
                for name, value in run.history[-1].items():
                    if folder and not isinstance(value, list):
                        writer.add_scalar(name, value, run.steps)
                stop |= bool(progress and progress(run))
            if folder and run.seconds - last_save >= CHECKPOINT_SECONDS:
                save(run, Path(folder, CHECKPOINT_NAME))
                last_save = run.seconds
        if folder:
            save(run, Path(folder, CHECKPOINT_NAME))
            draw_curve(run, Path(folder, "curve.png"))
    return run


# ---- Chores: settings and environments


def plain(value: Any) -> Any:
    """The value in built-in types, all that a checkpoint may hold, with tuples for lists."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return tuple(map(plain, value))
    if isinstance(value, AutoresetMode):
        return value.value
    return str(value) if isinstance(value, Path) else value


def override(config: Config, **values: Any) -> Config:
    """Game arguments are merged, and a budget replaces both of the earlier ones."""
    for name in values.keys() - vars(config):
        nearest = difflib.get_close_matches(name, vars(config), 1, 0)[0]
        raise ValueError(f"unknown setting {name!r}; the nearest is {nearest!r}")
    if values.keys() & {"seconds", "total_steps"}:
        values = {"seconds": None, "total_steps": None, **values}
    for name in ("env_args", "eval_args"):
        values[name] = getattr(config, name) | values.get(name, {})
    return replace(config, **plain(values))


def make_config(env_id: str | None = None, settings: Any = None, **overrides: Any) -> Config:
    """The settings file (a path, or a name in settings/; by default the game's) with overrides."""
    shipped = {path.stem: path for path in SETTINGS.glob("*.json")}
    if settings is None:
        plain_id = (env_id or Config.env_id).rpartition(":")[2]
        namespace, name, _ = gym.envs.registration.parse_env_id(plain_id)
        settings = shipped.get(name.lower()) if namespace == "Ocean" else None
    elif not Path(settings).is_file():
        settings = shipped.get(str(settings), settings)
    try:
        config = override(Config(), **json.loads(Path(settings).read_bytes()) if settings else {})
    except (ValueError, TypeError) as error:
        raise ValueError(f"{settings}: {error}") from None
    return override(config, env_id=env_id or config.env_id, **overrides)


def find_spec(env_id: str) -> gym.envs.registration.EnvSpec:
    module, _, name = env_id.rpartition(":")
    if module:
        importlib.import_module(module)
    if name not in gym.registry:
        registry.games()  # installed packages register theirs only when asked
    return gym.spec(name)


def make_envs(env_id: str, num_envs: int, arguments: dict[str, Any]) -> Any:
    """Asks for live buffers and same-step resets where they are offered: both save time."""
    spec = find_spec(env_id)
    entry: Any = spec.vector_entry_point
    entry = gym.envs.registration.load_env_creator(entry) if isinstance(entry, str) else entry
    offered = inspect.signature(entry).parameters if entry else ()
    fast: dict[str, Any] = {"autoreset_mode": AutoresetMode.SAME_STEP, "copy": False}
    arguments = {name: value for name, value in fast.items() if name in offered} | arguments
    if arguments.get("num_agents") == "all":
        arguments["num_agents"] = num_envs
    return gym.make_vec(spec.id, num_envs, **arguments)


def evaluation_envs(config: Config) -> Any:
    rows = config.eval_envs or config.num_envs
    return make_envs(config.env_id, rows, config.env_args | config.eval_args)


def check_evaluation(run: Run) -> None:
    ours = run.policy.observation_shape, run.policy.space
    with closing(evaluation_envs(run.config)) as envs:
        theirs = envs.single_observation_space.shape, envs.single_action_space
    if ours != theirs:
        raise ValueError(f"the policy has observations and actions {ours}, the game {theirs}")


@contextmanager
def threads(config: Config) -> Iterator[None]:
    earlier = torch.get_num_threads()
    torch.set_num_threads(config.threads or min(earlier, 4))
    try:
        yield
    finally:
        torch.set_num_threads(earlier)


# ---- Chores: checkpoints

SAVED_MODULES = ("policy", "return_moments", "optimizer")
SAVED_VALUES = ("steps", "seconds", "history")


def save(run: Run, path: Path) -> None:
    state = {"version": CHECKPOINT_VERSION, "config": plain(asdict(run.config))}
    state |= {name: getattr(run, name).state_dict() for name in SAVED_MODULES}
    state |= {name: getattr(run, name) for name in SAVED_VALUES}
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)  # atomic: a reader sees the old checkpoint or the new one
    finally:
        draft.unlink(missing_ok=True)


def read_checkpoint(path: str | Path) -> dict[str, Any]:
    """Takes a checkpoint or its run's folder. Settings that Config does not have are left out."""
    path = Path(path, CHECKPOINT_NAME) if Path(path).is_dir() else Path(path)
    with path.open("rb") as file:
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
            version = int(state["version"])
        except Exception as error:  # torch.load has many ways to fail on a damaged file
            raise ValueError(f"{path} is not a checkpoint of ppo.py") from error
    if version > CHECKPOINT_VERSION:
        raise ValueError(f"{path} has format {version}; this ppo.py reads {CHECKPOINT_VERSION}")
    settings = {name: value for name, value in state["config"].items() if name in vars(Config())}
    return state | {"config": Config(**settings)}


def restore(run: Run, state: dict[str, Any]) -> Run:
    try:
        for name in SAVED_MODULES:
            getattr(run, name).load_state_dict(state[name])
    except RuntimeError as error:
        raise ValueError(f"the checkpoint does not fit this game or network: {error}") from None
    for name in SAVED_VALUES:
        setattr(run, name, state[name])
    return run


def load(path: str | Path, **overrides: Any) -> Run:
    saved = read_checkpoint(path)
    config = override(saved["config"], **{"device": "auto", **overrides})
    with closing(make_envs(config.env_id, config.num_envs, config.env_args)) as envs:
        return restore(Run(config, envs), saved)


@contextmanager
def deferred_ctrl_c() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event, and is raised at the end. A second does not wait."""
    pressed = threading.Event()

    def note(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pressed.set()

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            earlier = signal.signal(signal.SIGINT, note)
            stack.callback(signal.signal, signal.SIGINT, earlier)
        yield pressed
    if pressed.is_set():
        raise KeyboardInterrupt


# ---- Chores: reports


def episode_means(totals: dict[str, Any]) -> dict[str, Any]:
    count = int(totals.pop("episodes", 0))
    return {"episodes": count} | {k: (v / count).tolist() for k, v in totals.items() if count}


def report(run: Run, rollout: Rollout) -> dict[str, Any]:
    """A row of the history, for all that happened since the last one."""
    sums, steps, seconds = rollout.sums, rollout.sums["steps"], rollout.sums["seconds"]
    simulation, learning = sums["simulation"] / seconds, sums["learning"] / seconds
    row = {"steps": run.steps, "seconds": run.seconds, "steps_per_second": steps / seconds}
    row |= {"simulation": simulation, "inference": 1 - simulation - learning, "learning": learning}
    row |= {"return_per_1000": 1000 * sums["reward"] / steps, **episode_means(rollout.totals)}
    rollout.sums.clear()
    rollout.totals.clear()
    return row


def draw_curve(run: Run, path: Path) -> None:
    names = [name for name in PROGRESS if any(name in row for row in run.history)]
    figure = require("matplotlib.figure", "train").Figure((4 * len(names), 3.2), layout="tight")
    figure.suptitle(f"{run.config.env_id}, {run.seconds:,.0f} s of training")
    for name, axes in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        rows = [row for row in run.history if name in row]
        axes.plot([row["steps"] / 1e6 for row in rows], [row[name] for row in rows], ".-")
        axes.set(xlabel="million steps", title=name.replace("_", " "))
        axes.grid(alpha=0.3)
    figure.savefig(path)


def print_progress(run: Run) -> None:
    row = run.history[-1]
    line = "{seconds:4.0f} s {steps:>11,} steps {steps_per_second:>9,.0f}/s".format(**row)
    line += "  sim {simulation:3.0%} infer {inference:3.0%} learn {learning:3.0%}".format(**row)
    print(line, *(f" {text} {row[k]:.2f}" for k, text in PROGRESS.items() if k in row), flush=True)


# ---- Chores: the command line


def literal(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def game_flags(flags: list[str], env_id: str) -> dict[str, dict[str, Any]]:
    """Reads --name VALUE and --eval-name VALUE. An Ocean game parses its own arguments."""
    game: Any = find_spec(env_id).kwargs.get("game") if flags else None
    rules: Any = game.load() if isinstance(game, registry.Registration) else None
    parsers = {a.name: a.parse for a in declared_arguments(rules.config_class)} if rules else {}
    words = [w for flag in flags for w in (flag.split("=", 1) if flag[:2] == "--" else [flag])]
    result: dict[str, dict[str, Any]] = {"env_args": {}, "eval_args": {}}
    for flag, text in zip(words[::2], [*words[1::2], "--"], strict=False):
        if not flag.startswith("--") or text.startswith("--"):
            raise ValueError(f"expected --name VALUE for a game's argument, not {flag!r}")
        name = flag[2:].replace("-", "_")
        if name in vars(Config()):
            raise ValueError(f"{name} has no flag: put it in a file for --settings")
        group = "eval_args" if name.startswith("eval_") else "env_args"
        name = name.removeprefix("eval_")
        result[group][name] = parsers.get(name, literal)(text)
    return result


def parse_flags(flags: list[str]) -> tuple[Config, Path | None]:
    """The config, and the run to resume."""
    first = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    first.add_argument("--env-id", "--env_id")
    first.add_argument("--settings")
    first.add_argument("--resume", type=Path)
    source, flags = first.parse_known_args(flags)
    if source.resume and source.settings:
        raise ValueError("a resumed run keeps its own settings: change them with flags")
    if source.resume:
        folder = source.resume if source.resume.is_dir() else source.resume.parent
        base = read_checkpoint(source.resume)["config"]
        base = replace(base, env_id=source.env_id or base.env_id, run_dir=str(folder))
    else:
        base = make_config(source.env_id, source.settings)
    # With these blank, a value in them can only have come from a flag.
    blank = replace(base, env_args={}, eval_args={}, total_steps=None, seconds=None)
    given, rest = require("tyro", "train").cli(
        Config, args=flags, default=blank, description=__doc__, return_unknown_args=True
    )
    changed = {name: value for name, value in vars(given).items() if value != getattr(blank, name)}
    return override(base, **changed | game_flags(rest, base.env_id)), source.resume


def main(flags: list[str]) -> None:
    config, resume = parse_flags(flags)
    name, now = find_spec(config.env_id).name.lower(), time.strftime("%Y%m%d-%H%M%S")
    folder = config.run_dir or f"runs/{name}-{now}-{os.getpid()}"
    checkpoint = Path(folder, CHECKPOINT_NAME)
    if checkpoint.exists() and not resume:
        raise ValueError(f"{folder} holds a run: go on with --resume, or choose another --run-dir")
    print(f"Training {config.env_id} in {folder}. Ctrl-C saves and stops.", flush=True)
    try:
        train(replace(config, run_dir=folder), print_progress, resume)
    except KeyboardInterrupt:
        if checkpoint.exists():
            print(f"\nTo go on: python {sys.argv[0]} --resume {folder}")
        raise
    print(f"Saved {CHECKPOINT_NAME}, curve.png and TensorBoard logs in {folder}")
    if (enjoy := Path(sys.argv[0]).with_name("enjoy.py")).exists():
        print(f"To evaluate it: python {enjoy} evaluate {folder}")


def run_command(command: Callable[[list[str]], None]) -> None:
    """Runs a script's main function, with a mistake of the user's as one line."""
    sys.path.append(os.getcwd())  # for "module:Id"
    mistakes = ValueError, TypeError, OSError, ImportError, FloatingPointError, gym.error.Error
    try:
        command(sys.argv[1:])
    except mistakes as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    run_command(main)
