"""PPO in one file of plain PyTorch, for any Gymnasium vector environment.

    python examples/ppo.py --env-id Ocean/Snake-v0 --seconds 60

A game's tuned settings come from settings/<game>.json, or from --settings FILE, and flags override
them. Any other flag goes to the game: --name VALUE always, --eval-name VALUE in evaluation only.
--resume RUN continues a run.

All of the algorithm is here. harness.py has the chores: flags, checkpoints, logs and evaluation.
"""

import math
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import gymnasium as gym
import numpy as np

if TYPE_CHECKING or __package__:
    from . import harness
else:
    import harness

import torch
from torch import Tensor, nn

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
    reward_scale: float | None = None  # None divides by the spread of the discounted return

    hidden: tuple[int, ...] = (64, 64)  # layer widths
    activation: Literal["relu", "tanh"] = "tanh"  # relu is faster, tanh more forgiving
    recurrent: Literal["none", "gru", "lstm"] = "none"  # a last layer with memory
    num_tiles: int | None = None  # leading entries that are tile codes (None: all or none, by type)
    tile_tables: tuple[tuple[int, ...], ...] = ()  # inputs as tables by code; without any, one-hot
    scalars: Literal["normalize", "bounds", "raw"] = "normalize"  # scaling of the other entries
    conv: tuple[tuple[int, int, int], ...] = ((16, 6, 6), (32, 4, 2))  # channels, kernel, stride
    pixel_pool: int = 1  # shrink images by this factor first, keeping each block's brightest
    log_std: float = -0.5  # initial noise of continuous actions, whose bounds count as -1 and 1

    eval_args: dict[str, Any] = field(default_factory=dict)  # game arguments in evaluation only
    eval_envs: int | None = None  # rows in evaluation (None: num_envs)
    eval_steps: int = 1000  # evaluation sums rewards over this many steps (0: no evaluation)...
    eval_limit: int = 10_000  # ...and goes on up to here, until every row has ended an episode
    eval_greedy: bool = False  # evaluate the likeliest action instead of a sample

    run_dir: str | None = None  # for the checkpoint, logs and curve (flags: a new one in runs/)
    report_seconds: float = 1.0
    checkpoint_seconds: float = 30.0

    def __post_init__(self) -> None:
        counts = "num_envs total_steps threads rollout_steps minibatch_size epochs"
        counts += " pixel_pool eval_envs"
        rules: list[tuple[str, str, Callable[[Any], object]]] = [
            (counts, "a whole number above 0", lambda x: operator.index(x) > 0),
            (
                "seed num_tiles eval_steps eval_limit",
                "a whole number",
                lambda x: operator.index(x) >= 0,
            ),
            ("seconds learning_rate clip max_grad_norm reward_scale", "above 0", lambda x: x > 0),
            ("value_coef entropy_coef", "0 or more", lambda x: x >= 0),
            ("gamma gae_lambda", "from 0 to 1", lambda x: 0 <= x <= 1),
            ("hidden", "one or more widths above 0", lambda x: min(x, default=0) > 0),
            ("device", "auto, cpu, cuda or cuda:N", re.compile(r"auto|cpu|cuda(:\d+)?").fullmatch),
            ("clock", "wall or process", lambda x: x in harness.CLOCKS),
            ("activation", "relu or tanh", lambda x: x in ("relu", "tanh")),
            ("recurrent", "none, gru or lstm", lambda x: x in ("none", "gru", "lstm")),
            ("scalars", "normalize, bounds or raw", lambda x: x in ("normalize", "bounds", "raw")),
            ("tile_tables", "of whole numbers from -128 to 127", _fit_in_bytes),
        ]
        for names, wanted, holds in rules:
            for name in names.split():
                value = getattr(self, name)
                try:
                    good = holds(value)
                except TypeError:
                    good = False
                if not good and not (value is None and getattr(Config, name) is None):
                    raise ValueError(f"{name} must be {wanted}, not {value!r}")
        if self.async_step and self.num_envs % 2:
            raise ValueError("async_step needs an even num_envs")


def _fit_in_bytes(tables: Any) -> bool:
    return all(value in range(-128, 128) for table in tables for value in table)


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

    def __init__(self, config: Config, box: gym.spaces.Box) -> None:
        super().__init__()
        low, high, width = box.low.ravel(), box.high.ravel(), config.hidden[0]
        small = box.dtype.kind in "iu" and low.min() >= 0 and high.max() < MOST_TILE_CODES
        tiles = low.size * bool(small or config.tile_tables)
        self.tiles = tiles = tiles if config.num_tiles is None else config.num_tiles
        if tiles > low.size or not all(low[:tiles] >= 0) or not all(high[:tiles] <= 255):
            raise ValueError(f"{box} does not begin with {tiles} tile codes from 0 to 255")
        codes = high[:tiles].astype(np.int64) + 1
        if any(len(table) < codes.max(initial=0) for table in config.tile_tables):
            raise ValueError(f"each of tile_tables needs a value for all {codes.max()} codes")
        self.tables = [
            np.array(table, np.int8).tobytes().ljust(256) for table in config.tile_tables
        ]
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
            add_up = (
                SumOfRows.apply if obs.is_cpu else partial(nn.functional.embedding_bag, mode="sum")
            )
            out = add_up(picks, weight)
        if not self.scalars:
            return out
        scalars = obs[:, self.split :].float()
        if self.scalars != "raw":
            scalars = (scalars - self.moments.mean) * (self.moments.variance + 1e-8).rsqrt()
            scalars = scalars.clamp_(-10, 10)
        return out + self.scalar_layer(scalars) if self.tiles else self.scalar_layer(scalars)


class PixelEncoder(nn.Module):
    """The first layers, for images with their channels first or last."""

    def __init__(self, config: Config, box: gym.spaces.Box) -> None:
        super().__init__()
        self.axes = (0, 1, 2, 3) if box.shape[0] <= box.shape[2] else (0, 3, 1, 2)
        self.pool = config.pixel_pool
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
        if isinstance(observations, gym.spaces.Discrete) and observations.start == 0:
            observations = gym.spaces.Box(0, int(observations.n) - 1, (1,), np.int64)
            config = replace(config, num_tiles=1)
        if not isinstance(observations, gym.spaces.Box):
            raise ValueError(f"observations must be a Box or Discrete, not {observations}")
        if not isinstance(actions, gym.spaces.Box | gym.spaces.Discrete):
            raise ValueError(f"actions must be a Box or Discrete, not {actions}")
        self.space: Any = actions
        self.discrete = isinstance(actions, gym.spaces.Discrete)
        image = len(observations.shape) == 3 and bool((observations.high == 255).all())
        self.encoder: Any = (PixelEncoder if image else FlatEncoder)(config, observations)
        self.activation = torch.relu_ if config.activation == "relu" else torch.tanh_
        self.layers = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(config.hidden))
        width = config.hidden[-1]
        cell = {"gru": nn.GRUCell, "lstm": nn.LSTMCell}.get(config.recurrent)
        self.cell = cell(width, width) if cell else None
        self.memory_size = {"none": 0, "gru": width, "lstm": 2 * width}[config.recurrent]
        self.head = nn.Linear(width, gym.spaces.flatdim(actions) + 1)  # the last one is the value
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                nn.init.orthogonal_(layer.weight, 1.0 if layer is self.head else math.sqrt(2))
                nn.init.zeros_(layer.get_parameter("bias"))
        self.head.weight.data[:-1] *= 0.01  # start with every action about as likely
        if not self.discrete:
            self.log_std = nn.Parameter(torch.full((len(self.head.bias) - 1, 1), config.log_std))
            self.centre, self.reach = centre_and_reach(actions)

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
                memory = memory * ~forget[:, None]
                if isinstance(self.cell, nn.LSTMCell):
                    memory = torch.cat(self.cell(inputs, memory.chunk(2, dim=1)), dim=1)
                else:
                    memory = self.cell(inputs, memory)
                steps.append(memory[:, : x.shape[1]])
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
        return policy.for_game(policy.sample(outputs, action_mask(policy, info), self.greedy))


def action_mask(policy: Policy, info: dict[str, Any]) -> Tensor | None:
    return policy.tensor(info["action_mask"] != 0) if "action_mask" in info else None


# ---- Collecting experience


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

    def __init__(self, config: Config, policy: Policy, batches: list[harness.Batch]) -> None:
        self.config, self.policy, self.batches = config, policy, batches
        self.data: dict[str, Tensor] = {}  # name -> (steps + 1, rows, ...)
        self.memory = policy.head.bias.new_zeros(config.num_envs, policy.memory_size)
        size = config.num_envs // len(batches)
        self.rows = [slice(start, start + size) for start in range(0, config.num_envs, size)]

    def store(self, step: int, rows: slice, **columns: Any) -> None:
        for name, column in columns.items():
            column = column if isinstance(column, Tensor) else self.policy.tensor(column)
            if name not in self.data:
                shape = (self.config.rollout_steps + 1, self.config.num_envs, *column.shape[1:])
                self.data[name] = column.new_zeros(shape)
            self.data[name][step, rows] = column

    @torch.no_grad()
    def collect(self) -> None:
        steps, overlap = self.config.rollout_steps, self.config.async_step
        self.first_memory = self.memory.clone()
        for step in range(steps + 1):
            for batch, rows in zip(self.batches, self.rows, strict=True):
                if overlap and step > 0:
                    self.record(step - 1, batch, rows, batch.wait())
                actions = self.act(step, batch, rows)
                if actions is not None and overlap:
                    batch.send(actions)
                elif actions is not None:
                    self.record(step, batch, rows, batch.step(actions))

    def act(self, step: int, batch: harness.Batch, rows: slice) -> np.ndarray | None:
        policy = self.policy
        self.store(step, rows, obs=policy.encoder.prepare(batch.obs), first=batch.first)
        obs, first = self.data["obs"][step, rows], self.data["first"][step, rows]
        outputs, values, memory = policy(obs, self.memory[rows], first)
        self.store(step, rows, values=values, valid=~batch.over)
        if step == self.config.rollout_steps:
            return None  # only its value is needed: the next rollout acts on this observation
        self.memory[rows] = memory
        mask = action_mask(policy, batch.info)
        actions = policy.sample(outputs, mask)
        self.store(step, rows, actions=actions, log_probs=policy.judge(outputs, mask, actions)[0])
        if mask is not None:
            self.store(step, rows, masks=mask)
        return policy.for_game(actions)

    def record(self, step: int, batch: harness.Batch, rows: slice, result: tuple) -> None:
        _, rewards, terminated, truncated, info = result
        policy, final_values = self.policy, np.zeros(len(rewards), np.float32)
        if batch.same_step and truncated.any():
            cut = np.flatnonzero(truncated)
            obs = policy.tensor(policy.encoder.prepare(np.stack(info["final_obs"][cut])))
            going_on = policy.tensor(np.zeros(len(cut), bool))
            final_values[cut] = policy(obs, self.memory[rows][cut], going_on)[1].cpu().numpy()
        self.store(step, rows, rewards=rewards.astype(np.float32), final_values=final_values)
        self.store(step, rows, terminated=terminated, truncated=truncated)

    def samples(self, reward_scale: float | Tensor) -> dict[str, Tensor]:
        """The columns that learning reads, as (steps * rows, ...)."""
        data = {name: column[:-1] for name, column in self.data.items()}
        following = self.data["values"][1:]
        final_values, truncated = data.pop("final_values"), data.pop("truncated")
        if self.batches[0].same_step:  # the stored successor already belongs to the next episode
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
            yield from ((part, rollout.memory) for part in shuffled.tensor_split(count))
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
    for index, memory in minibatches(config, rollout, valid) if valid.any() else ():
        if not len(index):
            continue
        part = {name: column.index_select(0, index) for name, column in samples.items()}
        outputs, values, _ = policy(part.pop("obs"), memory, part["first"])
        if policy.cell and not (keep := part["valid"]).all():
            if not keep.any():
                continue
            outputs, values = outputs[:, keep], values[keep]
            part = {name: column[keep] for name, column in part.items()}
        log_probs, entropy = policy.judge(outputs, part.get("masks"), part["actions"])
        log_ratio = log_probs - part["log_probs"]
        ratio = log_ratio.exp()
        policy_loss = clipped_loss(ratio, part["advantages"], config.clip)
        value_loss = nn.functional.mse_loss(values, part["targets"])
        run.optimizer.zero_grad()
        (policy_loss + config.value_coef * value_loss - config.entropy_coef * entropy).backward()
        nn.utils.clip_grad_norm_(parameters, config.max_grad_norm, foreach=True)
        run.optimizer.step()
        with torch.no_grad():
            measures.append(torch.stack([value_loss, entropy, (ratio - 1 - log_ratio).mean()]))
    if not all(parameter.isfinite().all() for parameter in parameters):
        raise FloatingPointError("training diverged: check the rewards, or lower learning_rate")
    if (
        getattr(policy.encoder, "scalars", None) == "normalize"
    ):  # only now, so that ratios begin at 1
        policy.encoder.moments.update(samples["obs"][:, policy.encoder.split :].float())
    means = torch.stack(measures).mean(0).tolist() if measures else []
    return dict(zip(("value_loss", "entropy", "kl"), means, strict=False)) | {"learning_rate": rate}


def reward_scale(run: Run, rollout: Rollout, discounted: Tensor) -> float | Tensor:
    """`discounted` is each row's running discounted return, which this brings up to date."""
    if run.config.reward_scale is not None:
        return run.config.reward_scale
    seen: list[Tensor] = []
    for rewards, first in zip(rollout.data["rewards"][:-1], rollout.data["first"], strict=False):
        seen.append(rewards + run.config.gamma * (seen[-1] if seen else discounted) * ~first)
    discounted.copy_(seen[-1])
    run.return_moments.update(torch.cat(seen))
    spread = run.return_moments.variance.sqrt()
    return torch.where(spread > 1e-6, 1 / spread, 1.0)


def train(
    config: Config,
    progress: Callable[[Run], bool | None] | None = None,
    resume: str | Path | None = None,
) -> Run:
    """Calls `progress` after each report, and stops if that returns True."""
    with harness.Monitor(config, progress, resume) as monitor:
        run = Run(config, monitor.batches[0].envs)
        rollout = Rollout(config, run.policy, monitor.batches)
        discounted = rollout.memory.new_zeros(config.num_envs)
        while monitor.goes_on(run):
            rollout.collect()
            with monitor.learning():
                samples = rollout.samples(reward_scale(run, rollout, discounted))
                monitor.losses = learn(run, rollout, samples)
    return run


def make_config(env_id: str | None = None, settings: Any = None, **overrides: Any) -> Config:
    """The settings file (a path, or a name in settings/; by default the game's) with overrides."""
    return harness.override(harness.read_settings(Config(), env_id, settings), **overrides)


def load(path: str | Path, **overrides: Any) -> Run:
    """Opens a checkpoint, or the one in a run's folder."""
    state = harness.read_checkpoint(path)
    config = harness.override(Config(**state["config"]), **{"device": "auto", **overrides})
    with closing(harness.make_envs(config.env_id, config.num_envs, config.env_args)) as envs:
        run = Run(config, envs)
    harness.restore(run, state)
    return run


def evaluate(config: Config, player: Policy | str | Callable[..., Any]) -> dict[str, Any]:
    """Plays fresh worlds with a policy, "random", "bot" or a function like `Player`."""
    if isinstance(player, Policy):
        player = Player(player, config.eval_envs or config.num_envs, config.eval_greedy)
    return harness.evaluate(config, player)


if __name__ == "__main__":
    harness.run_command(harness.train_from_flags, Config(), train, evaluate, __doc__)
