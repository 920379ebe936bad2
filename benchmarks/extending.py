"""What a user's own code costs in training: `python -m benchmarks.extending [--json FILE]`.

The variants of a case take turns, and each gets the median of its rounds, by the wall clock.
"""

import argparse
import datetime
import json
import time
from pathlib import Path
from statistics import fmean, median
from typing import Any

import torch
from torch import Tensor

from benchmarks.trainer import steady_rate, verdict
from examples.attention import Attention
from ocean_envs import training
from ocean_envs.cli import run_command
from ocean_envs.commands.timing import hardware
from ocean_envs.files import check_writable, write_whole

GAMES = ("snake", "maze", "2048", "drone", "tag", "survival", "pong", "cartpole")
LEAST_SHARES = {"loss": 0.7, "reward": 0.7, "encoder": 0.9, "central critic": 0.5}


class OwnLoss(training.PPO):
    """Small, so that the figure is the cost of the hook and not that of a second network."""

    def loss(self, batch: training.Batch, outputs: training.Outputs) -> Tensor:
        return super().loss(batch, outputs) + 1e-4 * outputs.features.square().mean()


class OwnReward(training.PPO):
    def rewards(self, rollout: training.Rollout) -> Tensor:
        return rollout.rewards + 1e-4 * rollout.log_probs.neg()


def rate(settings: str, seconds: float, **changes: Any) -> float:
    budget: Any = {"seconds": seconds, "report_seconds": seconds / 8, "device": "cpu"}
    return steady_rate(training.train(settings=settings, **budget | changes))


def encoders_own_rate(settings: str, threads: int) -> float:
    """Steps a second if all but the module's passes were free: acting, and then each epoch."""
    run = training.train(settings=settings, encoder=Attention, total_steps=1, device="cpu")
    config, encoder = run.config, run.policy.encoder
    obs = torch.randn(config.num_envs * config.rollout_steps, *encoder.space.shape)
    earlier, times = torch.get_num_threads(), []
    torch.set_num_threads(threads)
    for _ in range(4):
        began = time.perf_counter()
        with torch.no_grad():
            for step in obs.split(config.num_envs):
                encoder.eval()(step)
        for minibatch in obs.chunk(round(len(obs) / config.minibatch_size)) * config.epochs:
            out = encoder.train()(minibatch)
            out.backward(out.detach())
        times.append(time.perf_counter() - began)
    torch.set_num_threads(earlier)
    return len(obs) / fmean(times[1:])


def cases(seconds: float, threads: int) -> dict[str, dict[str, Any]]:
    """For each, functions that give steps a second. The first is what the others are held to."""

    def of(settings: str, **changes: Any) -> Any:
        return lambda: rate(settings, seconds, threads=threads, **changes)

    found = {
        name: {
            "plain": of(name),
            "loss": of(name, algorithm=OwnLoss),
            "reward": of(name, algorithm=OwnReward),
        }
        for name in GAMES
    }
    found["attention on tag"] = {
        "plain": lambda: encoders_own_rate("tag", threads),
        "encoder": lambda: rate("tag", 3 * seconds, threads=threads, encoder=Attention),
    }
    found["warehouse"] = {"plain": of("warehouse"), "central critic": of("warehouse-mappo")}
    return found


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=cases(0, 0), help="cases to run")
    parser.add_argument("--seconds", type=float, default=1.0, help="for each run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--json", type=check_writable, metavar="FILE", help="write the figures")
    args = parser.parse_args(flags)
    results = []
    for threads in args.threads:
        for name, variants in cases(args.seconds, threads).items():
            if name not in (args.only or [name]):
                continue
            rounds = [[measure() for measure in variants.values()] for _ in range(args.rounds)]
            rates = dict(zip(variants, map(median, zip(*rounds, strict=True)), strict=True))
            results.append({"case": name, "threads": threads, "rates": rates})
            for title in [*rates][1:]:
                share = rates[title] / rates["plain"]
                print(
                    f"{name:17}{threads} threads, {title:15}{rates[title]:>10,.0f}/s, {share:.2f}"
                    f" of {rates['plain']:,.0f}, {verdict(share, LEAST_SHARES[title])}",
                    flush=True,
                )
    if args.json:
        stored = {"date": datetime.date.today().isoformat(), "hardware": hardware()}
        write_whole(Path(args.json), json.dumps(stored | {"results": results}, indent=1) + "\n")


if __name__ == "__main__":
    run_command(main)
