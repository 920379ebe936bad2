"""Trains each game with its shipped settings: `python -m benchmarks.learning [goal ...]`.

Training gets one thread and its budget is counted in processor time, so a busy machine slows a
run down but does not cut it short. The targets allow two cores, and one is the harder test.
"""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.goals import GOALS, Goal
from examples import enjoy, ppo

MEASURED = Path(__file__).parent / "measured" / "learning"
CURVE_POINTS = 60


def measure(goal: Goal, seed: int = 1, **overrides: Any) -> dict[str, Any]:
    overrides = {**goal.overrides, "threads": 1, "device": "cpu", "seed": seed, **overrides}
    config = ppo.make_config(settings=goal.settings or goal.name, **overrides)
    budget = min(config.seconds or goal.seconds, goal.seconds)
    config = replace(config, seconds=budget, report_seconds=budget / CURVE_POINTS)
    run = ppo.train(replace(config, clock="process"), ppo.print_progress)
    players: dict[str, Any] = {"policy": run.policy, "random": "random", "bot": "bot"}
    values = {name: goal.of(enjoy.evaluate(config, player)) for name, player in players.items()}
    target = values["bot"] if goal.target is None else goal.target
    return {
        "seed": seed,
        "seconds": round(run.seconds, 1),
        "steps": run.steps,
        **{name: float(value) for name, value in values.items()},
        "met": bool(values["policy"] <= target if goal.at_most else values["policy"] >= target),
        "curve": [
            [round(row["seconds"], 2), round(row[goal.curve], 4)]
            for row in run.history
            if goal.curve in row
        ],
    }


def main(flags: list[str]) -> None:
    goals = {goal.name: goal for goal in GOALS}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learning", description=__doc__)
    parser.add_argument("goals", nargs="*", help=f"default: all of {', '.join(goals)}")
    parser.add_argument("--seeds", type=int, help="default: the goal's own number")
    parser.add_argument("--trial", type=json.loads, metavar="JSON", help="settings; not stored")
    parser.add_argument("--run-dir", help="keep the last seed's checkpoint here")
    parser.add_argument("--measured", type=Path, default=MEASURED, help="where results go")
    args = parser.parse_args(flags)
    for name in set(args.goals) - goals.keys():
        parser.error(f"there is no goal {name!r}: choose from {', '.join(goals)}")

    for name in args.goals or goals:
        settings = {"run_dir": args.run_dir, **(args.trial or {})}
        seeds = range(1, (args.seeds or goals[name].seeds) + 1)
        runs = [measure(goals[name], seed, **settings) for seed in seeds]
        for run in runs:
            print(name, {key: value for key, value in run.items() if key != "curve"}, flush=True)
        if args.trial is None:
            args.measured.mkdir(parents=True, exist_ok=True)
            (args.measured / f"{name}.json").write_text(json.dumps(runs) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
