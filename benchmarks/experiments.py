"""Measures suites and sweeps: `python -m benchmarks.experiments PART`.

A part keeps its runs in --dir, and goes on from there if it was stopped.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks import variants
from benchmarks.peers.launcher import ROOT
from benchmarks.results import stamp
from ocean_envs.cli import run_command
from ocean_envs.commands.sweep import make_parser
from ocean_envs.experiments import studies, sweep
from ocean_envs.experiments.comparison import Comparison
from ocean_envs.experiments.results import read_results
from ocean_envs.experiments.sampling import make_sampler
from ocean_envs.experiments.sweep_plan import stored_plan
from ocean_envs.experiments.trainers import Trainer
from ocean_envs.experiments.workers import open_workers
from ocean_envs.files import write_whole

Stored = dict[str, Any]
SEARCHES = Path(__file__).with_name("searches")
#: The defaults are tuned on the first tasks, and checked on one of each other game.
TUNED_ON = ["2048", "drone", "doorkey", "tag", "snake", "foraging", "pong", "pendulum"]
LEFT_OUT = [
    "maze", "cartpole", "survival", "supplychain", "connectfour", "go", "microgrid", "warehouse",
    "spread", "acrobot", "mountaincarcontinuous",
]  # fmt: skip
TRAINERS = {"ocean train": None, "ppo.py": "ppo", "PQN": "pqn", "SB3": "sb3_trainer"}
SCALE_TRIALS, SCALE_STRETCH = 20_000, 1000


def ocean(args: argparse.Namespace, *words: object, quiet: bool = False) -> float:
    """Runs the command, and gives its seconds."""
    began, workers = time.monotonic(), ["--workers", args.workers] if args.workers else []
    command = [sys.executable, "-m", "ocean_envs", *map(str, [*words, *workers])]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL if quiet else None)
    return time.monotonic() - began


def scores(args: argparse.Namespace, name: str, *words: object) -> dict[str, list[float]]:
    ocean(args, "suite", *words, "--points", 1, "--clock", "process", "--dir", args.dir / name)
    results = read_results(args.dir / name)
    return {task: results.scores(task) for task in results.plan.tasks}


def prediction(args: argparse.Namespace) -> Stored:
    return {"scores": variants.train_all(args.dir, args.workers)}


def search_defaults(args: argparse.Namespace) -> None:
    """Its best settings, less the task and the budget, are where the defaults come from."""
    words = [*(f"{task}-v1" for task in TUNED_ON), "--settings", SEARCHES / "default-start.json"]
    words += ["--space", SEARCHES / "default-space.json", "--seconds", 4, "--eval-envs", 128]
    words += ["--clock", "process", "--trials", 100, "--tolerance", 0]
    ocean(args, "sweep", *words, "--dir", args.dir)


def defaults(args: argparse.Namespace) -> Stored:
    starts = {"tuned": [], "default": ["--settings", "default"]}
    by_time = {
        name: scores(args, f"{name}-seconds", *LEFT_OUT, *words, "--seconds", 5)
        for name, words in starts.items()
    }
    reference = read_results("reference")
    by_steps = {"tuned": {task: reference.scores(task) for task in LEFT_OUT}}
    by_steps["default"] = scores(args, "default-steps", *LEFT_OUT, *starts["default"])
    return {"seconds": by_time, "steps": by_steps}


def search_spread(args: argparse.Namespace) -> None:
    """Its best settings are the shipped simple_spread.json."""
    words = ["particles", "--space", SEARCHES / "spread-space.json", "--seconds", 2.5]
    words += ["--clock", "process", "--eval-envs", 1023, "--trials", 1000, "--tolerance", 0]
    ocean(args, "sweep", *words, "--dir", args.dir)


def tuning(args: argparse.Namespace) -> Stored:
    """An agent's return in simple_spread, on seeds that no sweep uses."""
    stored: Stored = {}
    for seconds, seeds in ((2.5, 10), (30, 3)):
        for settings in ("particles", "simple_spread"):
            words = ["spread", "--settings", settings, "--seconds", seconds, "--seeds", seeds]
            scores(args, name := f"{settings}-{seconds}", *words)
            runs = read_results(args.dir / name).of("spread")
            stored.setdefault(str(seconds), {})[settings] = [run.value for run in runs]
    return {"returns": stored}


def trainers(args: argparse.Namespace) -> Stored:
    """The first call's seconds count, so a part that was stopped needs a new --dir."""
    stored = {}
    for title, name in TRAINERS.items():
        words = ["--trainer", ROOT / "examples" / f"{name}.py"] if name else []
        seconds = ocean(args, "suite", "quick", *words, "--dir", args.dir / (name or "ocean"))
        comparison = Comparison({title: (results := read_results(args.dir / (name or "ocean")))})
        stored[title] = {
            "seconds": seconds,
            "scores": {task: fmean(results.scores(task)) for task in comparison.shared},
            "iqm": [*map(float, comparison.aggregates(title)["interquartile mean"])],
        }
    return {"trainers": stored}


def scale(args: argparse.Namespace) -> Stored:
    """The processor time of the sweep's own process: choosing, storing and sending trials."""
    file = Path(__file__).with_name("idle_trainer.py")
    words = ["sweep", "cartpole", "--trainer", file, "--seconds", 1, 16, "--eval-envs", 4]
    words += ["--dir", args.dir]
    ocean(args, *words, "--trials", 1, quiet=True)
    studies.optuna.logging.set_verbosity(studies.optuna.logging.ERROR)
    study, costs = studies.find(args.dir), {}
    plan = stored_plan(study, make_parser().parse_args(["--dir", str(args.dir)]))
    study.sampler = make_sampler("tpe", 0)
    with open_workers(1) as pool, redirect_stdout(None):
        while (done := len(studies.finished(study))) < SCALE_TRIALS:
            count = SCALE_STRETCH - done % SCALE_STRETCH
            began, own = time.monotonic(), time.process_time()
            sweep.search(study, plan, Trainer.read(file), pool, count)
            spent = time.process_time() - own, time.monotonic() - began
            costs[done + count] = [1000 * each / count for each in spent]
            print(done + count, costs[done + count], file=sys.stderr)
    seconds = ocean(args, *words, "--trials", SCALE_TRIALS + 1, quiet=True)
    size = (args.dir / studies.FILE_NAME).stat().st_size
    return {"milliseconds": costs, "resume": seconds, "bytes": size}


PARTS: dict[str, Callable[[argparse.Namespace], Stored | None]] = {
    each.__name__.replace("_", "-"): each
    for each in (trainers, prediction, search_defaults, defaults, search_spread, tuning, scale)
}


def main(flags: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.experiments", description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--dir", type=Path, help="default: runs/PART")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--measured", type=Path, default=ROOT / "benchmarks" / "measured")
    args = parser.parse_args(flags)
    args.dir = args.dir or Path("runs", args.part)
    args.dir.mkdir(parents=True, exist_ok=True)
    if stored := PARTS[args.part](args):
        stored |= stamp()
        write_whole(args.measured / f"{args.part}.json", json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    run_command(main)
