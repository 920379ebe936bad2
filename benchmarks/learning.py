"""Time to score: `python -m benchmarks.learning [goal ...]`.

`ocean train` gets a budget, and half as much again until its mean score on fresh worlds reaches the
goal's mark. Every run has one thread and is timed by processor time.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.goals import GOALS, Goal
from benchmarks.results import stamp
from ocean_envs import training
from ocean_envs.cli import run_command
from ocean_envs.files import write_whole

MEASURED = Path(__file__).parent / "measured" / "learning"
CURVE_POINTS, GROWTH, MOST_TRIES = 40, 1.5, 5
BY_NAME = {goal.name: goal for goal in GOALS}
ONE_CORE: dict[str, Any] = {"threads": 1, "device": "cpu", "clock": "process"}


def summary(goal: Goal, run: Any, evaluation: dict[str, Any]) -> dict[str, Any]:
    rows = [row for row in run.history if goal.curve in row]
    return {
        "seed": run.config.seed,
        "seconds": round(run.seconds, 2),
        "steps": run.steps,
        "parameters": sum(parameter.numel() for parameter in run.policy.parameters()),
        "score": float(goal.of(evaluation)),
        "curve": [[round(row["seconds"], 2), round(row[goal.curve], 4)] for row in rows],
    }


def train_ours(name: str, seed: int, seconds: float, trial: dict[str, Any]) -> dict[str, Any]:
    budget: dict[str, Any] = {"seconds": seconds, "report_seconds": seconds / CURVE_POINTS}
    run = training.train(settings=name, seed=seed, **ONE_CORE | budget | trial)
    return summary(BY_NAME[name], run, training.evaluate(run.config, run))


def play_baseline(name: str, player: str) -> float:
    config = training.make_config(settings=name, seed=1)
    return float(BY_NAME[name].of(training.evaluate(config, player)))


def mean(runs: list[dict[str, Any]], key: str) -> float:
    return fmean(run[key] for run in runs)


def race(goal: Goal, pool: Executor, args: argparse.Namespace) -> dict[str, Any]:
    seeds, too_short = range(1, args.seeds + 1), []
    for tried in range(MOST_TRIES):
        budget = goal.first_budget * args.scale * GROWTH**tried
        jobs = [pool.submit(train_ours, goal.name, s, budget, args.trial or {}) for s in seeds]
        runs = [job.result() for job in jobs]
        if reached := goal.reaches(mean(runs, "score")):
            break
        too_short.append({"seconds": mean(runs, "seconds"), "score": mean(runs, "score")})
    result: dict[str, Any] = {
        name: pool.submit(play_baseline, goal.name, name).result() for name in ("random", "bot")
    }
    result |= {"ours": runs, "too_short": too_short, "reached": reached}
    result |= stamp()
    print(
        f"{goal.name:12} {mean(runs, 'score'):.5g} in {mean(runs, 'seconds'):.2f} s:"
        f" the mark of {goal.mark:g} is {'reached' if reached else 'not reached'}",
        flush=True,
    )
    if args.trial is None:
        args.measured.mkdir(parents=True, exist_ok=True)
        write_whole(args.measured / f"{goal.name}.json", json.dumps(result) + "\n")
    return result


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learning", description=__doc__)
    add = parser.add_argument
    add("goals", nargs="*", help=f"default: all of {', '.join(BY_NAME)}")
    add("--seeds", type=int, default=3)
    add("--workers", type=int, default=os.cpu_count(), help="runs at once")
    add("--scale", type=float, default=1.0, help="of every budget, for a quick look")
    add("--trial", type=json.loads, metavar="JSON", help="settings to try; not stored")
    add("--measured", type=Path, default=MEASURED, help="where results go")
    args = parser.parse_args(flags)
    for name in set(args.goals) - BY_NAME.keys():
        parser.error(f"there is no goal {name!r}: choose from {', '.join(BY_NAME)}")
    if min(args.seeds, args.workers, args.scale) <= 0:
        parser.error("--seeds, --workers and --scale must be above 0")

    goals = [BY_NAME[name] for name in args.goals or BY_NAME]
    pool = ProcessPoolExecutor(args.workers, multiprocessing.get_context("spawn"), warm_up)
    with pool, ThreadPoolExecutor(2) as races:  # a second race fills the gaps of the first
        list(races.map(lambda goal: race(goal, pool, args), goals))


def warm_up() -> None:
    """What PyTorch loads at first use is charged to no run."""
    training.train("cartpole", total_steps=1, **ONE_CORE)


if __name__ == "__main__":
    run_command(main)
