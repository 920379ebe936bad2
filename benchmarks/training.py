"""Measures training on 4,096 snakes in one world: python -m benchmarks.training [PART ...]

speed     trained steps a second, beside Stable-Baselines3's PPO, and PufferLib's if installed
learning  the return after a fixed time, for several seeds, beside random play and the bot
race      the wall time that each needs to reach the same return
"""

import argparse
import importlib.util
import json
import os
import statistics
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import ocean_envs
from ocean_envs import training
from ocean_envs.cli import run_command
from ocean_envs.files import write_whole
from ocean_envs.training import Config

# The trainer's import comes first, since it sets how PyTorch's threads wait.
# isort: split
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import FlattenExtractor

from benchmarks import puffer

GAME = "Ocean/Snake-v0"
SPEED_GUIDE, TIMES_SB3, TIMES_PUFFER, RETURN_TARGET = 1_000_000, 15, 8, 10
RACE_WINDOW = 256  # a trainer's return is its mean reward over this many steps of every row
# SB3 has neither Muon nor a learned table, so it gets what was tuned for Adam with a fixed one.
TILE_TABLE = (1, 1, 0, -1, -1, -1)
FOR_ADAM: dict[str, Any] = {"learning_rate": 0.035, "entropy_coef": 0.06}

#: Called after each update with its rollout's return in 1,000 steps. True stops the training.
Watcher = Callable[[float], bool]
Trainer = Callable[[Config, Watcher], Any]


def train_ours(config: Config, watch: Watcher) -> training.Run:
    endless = replace(config, total_steps=sys.maxsize, seconds=None, anneal=False, report_seconds=0)
    return training.train(endless, progress=lambda run: watch(run.history[-1]["return_per_1000"]))


class TileTable(FlattenExtractor):
    """One number for each tile, as our network gets. Ours has to learn them."""

    def __init__(self, space: Any, table: tuple[int, ...]) -> None:
        super().__init__(space)
        self.table = torch.tensor(table, dtype=torch.float32)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.table.expand(len(observations), -1).gather(1, observations.long())


class AfterUpdate(BaseCallback):
    def __init__(self, watch: Watcher) -> None:
        super().__init__()
        self.watch, self.stop = watch, False
        self.rewards: list[float] = []

    def _on_rollout_start(self) -> None:
        self.stop = bool(self.rewards) and self.watch(1000 * statistics.mean(self.rewards))
        self.rewards.clear()

    def _on_step(self) -> bool:
        self.rewards.append(float(self.locals["rewards"].mean()))
        return not self.stop


def train_sb3(config: Config, watch: Watcher, **settings: Any) -> Callable[..., np.ndarray]:
    """SB3 as it comes, but for our rollouts and minibatches and any `settings`."""
    envs = ocean_envs.sb3_vec_env(GAME, config.num_envs, num_agents=config.num_envs)
    settings |= {"n_steps": config.rollout_steps, "batch_size": config.minibatch_size}
    torch.set_num_threads(config.threads or 1)
    with closing(envs):
        model = PPO("MlpPolicy", envs, seed=config.seed, device="cpu", **settings)
        model.learn(sys.maxsize, AfterUpdate(watch), log_interval=None)  # type: ignore[arg-type]
    return lambda obs, *_: model.predict(obs, deterministic=config.eval_greedy)[0]


def train_matched_sb3(config: Config, watch: Watcher) -> Callable[..., np.ndarray]:
    """SB3 with our settings, inputs and widths. Its actor and critic cannot share a layer."""
    config = replace(config, **FOR_ADAM)
    network = {
        "net_arch": list(config.hidden),
        "activation_fn": {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[config.activation],
        "features_extractor_class": TileTable,
        "features_extractor_kwargs": {"table": TILE_TABLE},
    }
    same = {name: getattr(config, name) for name in ("learning_rate", "gamma", "gae_lambda")}
    same |= {"n_epochs": config.epochs, "clip_range": config.clip, "vf_coef": config.value_coef}
    same |= {"ent_coef": config.entropy_coef, "max_grad_norm": config.max_grad_norm}
    return train_sb3(config, watch, policy_kwargs=network, **same)


def train_puffer(config: Config, watch: Watcher) -> Any:
    return puffer.train(replace(config, **FOR_ADAM), watch, TILE_TABLE)


OURS, STOCK, MATCHED = "ocean train", "SB3, large minibatches", "SB3, our settings"
TRAINERS: dict[str, Trainer] = {
    OURS: train_ours,
    STOCK: train_sb3,
    MATCHED: train_matched_sb3,
}
if importlib.util.find_spec("pufferlib"):
    TRAINERS["PufferLib 3.0"] = train_puffer


def verdict(value: float, target: float) -> str:
    return f"target {target:,}: {'met' if value >= target else 'missed'}"


def steps_per_second(train: Trainer, config: Config, seconds: float) -> float:
    """Times whole updates. The first is a warm-up."""
    times: list[float] = []

    def watch(_: float) -> bool:
        times.append(time.perf_counter())
        return times[-1] - times[0] >= seconds

    train(config, watch)
    return (len(times) - 1) * config.num_envs * config.rollout_steps / (times[-1] - times[0])


def speed(config: Config, options: argparse.Namespace) -> dict[str, Any]:
    rates = {}
    for name, train in TRAINERS.items():
        rates[name] = rate = steps_per_second(train, config, options.speed_seconds)
        ratio = rates[OURS] / rate
        target = TIMES_SB3 if "SB3" in name else TIMES_PUFFER
        note = f"ours is {ratio:.1f} times that, {verdict(ratio, target)}"
        note = verdict(rate, SPEED_GUIDE) if name == OURS else note
        print(f"  {name:24}{rate:>11,.0f} steps/s  {note}", flush=True)
    return rates


def learning(config: Config, options: argparse.Namespace) -> dict[str, Any]:
    results = {name: training.evaluate(config, name) for name in ("random", "bot")}
    for name, result in results.items():
        print(f"  {name:24}return {result['return']:6.2f}", flush=True)
    returns = []
    for seed in range(1, options.seeds + 1):
        run = training.train(replace(config, seed=seed, seconds=options.seconds, total_steps=None))
        result = training.evaluate(run.config, run) | {
            "steps": run.steps,
            "seconds": run.seconds,
        }
        results[f"seed {seed}"] = result
        returns.append(result["return"])
        trained = f"after {run.steps:,} steps in {run.seconds:.1f} s"
        print(f"  {f'seed {seed}':24}return {returns[-1]:6.2f}  {trained}", flush=True)
    mean = statistics.mean(returns)
    print(f"  {'mean':24}return {mean:6.2f}  {verdict(mean, RETURN_TARGET)}")
    return {"mean_return": mean, **results}


def time_to_return(train: Trainer, config: Config, goal: float, cap: float) -> dict[str, Any]:
    """Includes building the worlds and the network. Both train at a constant learning rate."""
    window = deque[float](maxlen=max(RACE_WINDOW // config.rollout_steps, 1))
    result: dict[str, Any] = {"steps": 0}
    start = time.perf_counter()

    def watch(latest: float) -> bool:
        window.append(latest)
        result["steps"] += config.num_envs * config.rollout_steps
        result["seconds"] = time.perf_counter() - start
        result["reached"] = len(window) == window.maxlen and statistics.mean(window) >= goal
        return result["reached"] or result["seconds"] >= cap

    player = train(config, watch)
    return result | {"return": training.evaluate(config, player)["return"]}


def race(config: Config, options: argparse.Namespace) -> dict[str, Any]:
    results = {}
    training.train(config, total_steps=1)  # PyTorch's own late imports are charged to neither
    for name in (each for each in TRAINERS if each != STOCK):
        result = time_to_return(TRAINERS[name], config, options.race_return, options.race_cap)
        results[name] = result
        outcome = f"{'reached' if result['reached'] else 'had not reached'} {options.race_return:g}"
        spent = f"{result['seconds']:.1f} s and {result['steps']:,} steps"
        print(f"  {name:24}{outcome} after {spent}; {result['return']:.2f} on fresh worlds")
    return results


PARTS = {"speed": speed, "learning": learning, "race": race}


def above_zero(kind: type) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not kind(text) > 0:
            raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
        return kind(text)

    return number


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    for name, default, meaning in [
        ("speed-seconds", 10.0, "for each trainer in speed"),
        ("seconds", 20.0, "for each seed in learning"),
        ("seeds", 3, "in learning"),
        ("race-cap", 150.0, "the most seconds that each gets in race"),
        ("num-envs", 4096, "snakes"),
        ("threads", 2, "for each trainer"),
    ]:
        kind = above_zero(type(default))
        parser.add_argument(f"--{name}", type=kind, default=default, help=f"{meaning} ({default})")
    parser.add_argument("--race-return", type=float, default=RETURN_TARGET, help="race's goal")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures here")
    options = parser.parse_args(flags)
    for part in set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {part!r}: choose from {', '.join(PARTS)}")

    config = training.make_config(
        GAME, num_envs=options.num_envs, threads=options.threads, device="cpu"
    )
    samples = config.num_envs * config.rollout_steps
    config = replace(config, minibatch_size=min(config.minibatch_size, samples))
    settings = {name: value for name, value in vars(options).items() if name != "json"}
    network = training.train(config, total_steps=1).policy
    settings["parameters"] = sum(parameter.numel() for parameter in network.parameters())
    report = {"settings": settings, "cores": os.cpu_count(), "torch": torch.__version__}
    for name in options.parts or PARTS:
        if options.json:  # early, so that a bad path costs no training and a stop loses no part
            write_whole(options.json, json.dumps(report, indent=2) + "\n")
        print(f"{name}: {config.num_envs:,} snakes, {config.threads} threads", flush=True)
        report[name] = PARTS[name](config, options)
    if options.json:
        write_whole(options.json, json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    run_command(main)
