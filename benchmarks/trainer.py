"""How fast `ocean train` runs, and how far it gets: `python -m benchmarks.trainer PART`.

rates     steps a second with each shipped setting: on one thread, on two, and with memory
strength  the scores of 2048 and Survival after ten minutes on two cores
gpu       large networks on CUDA
"""

import argparse
import json
from pathlib import Path
from statistics import fmean, median
from typing import Any

import torch

from benchmarks.goals import GOALS
from benchmarks.results import stamp
from ocean_envs import training
from ocean_envs.cli import run_command
from ocean_envs.files import check_writable, write_whole

BY_NAME = {goal.name: goal for goal in GOALS}
LEAST_WITH_MEMORY = 0.6
STRENGTH_TARGETS = {"2048": 25_000, "survival": 50}

_LARGE: dict[str, Any] = {"residual": True, "learning_rate": 0.004, "epochs": 1}
_SNAKES = _LARGE | {"hidden": (352,) * 3, "tile_features": 0, "entropy_coef": 0.03, "seconds": 30}
#: Title, settings, changes to them, and the target: steps a second or a score.
GPU_CASES: list[tuple[str, str, dict[str, Any], str, float]] = [
    ("Snake's own settings", "snake", {"seconds": 30}, "rate", 15e6),
    ("4,096 snakes", "snake", _SNAKES | {"minibatch_size": 32_768}, "rate", 5e6),
    (
        "65,536 snakes",
        "snake",
        _SNAKES | {"num_envs": 65_536, "minibatch_size": 65_536},
        "rate",
        15e6,
    ),
    (
        "Pong from pixels",
        "pong-pixels",
        _LARGE
        | {
            "sparse": False,
            "pixel_pool": 1,
            "num_envs": 2048,
            "minibatch_size": 4096,
            "seconds": 30,
        },
        "rate",
        200_000,
    ),
    *(
        (
            name,
            name,
            _LARGE
            | {"hidden": (512,) * 4, "num_envs": 16_384, "minibatch_size": 32_768, "seconds": 300},
            "score",
            bot,
        )
        for name, bot in (("2048", 37_000), ("survival", 73))
    ),
]


def verdict(value: float, target: float) -> str:
    return f"target {target:,.10g}: {'met' if value >= target else 'missed'}"


def steady_rate(run: training.Run) -> float:
    """Leaves out the first report, which holds the warm-up."""
    first, last = run.history[0], run.history[-1]
    if first is last:
        return last["steps_per_second"]
    return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])


def rates(args: argparse.Namespace) -> dict[str, Any]:
    """The variants of a setting take turns, a round for each seed. Each gets its median."""
    variants: dict[str, dict[str, Any]] = {
        "one_thread": {"threads": 1},
        "two_threads": {"threads": 2},
        "without_memory": {"threads": 1, "recurrent": "none"},
        "with_memory": {"threads": 1, "recurrent": "mingru"},
    }
    seconds, results = args.seconds or 1.5, {}
    for name in args.only or BY_NAME:
        base = training.make_config(
            settings=name, device="cpu", seconds=seconds, report_seconds=seconds / 8
        )
        configs = {title: training.override(base, **changes) for title, changes in variants.items()}
        found: dict[str, list[float]] = {title: [] for title in variants}
        sizes = {}
        for seed in range(1, args.seeds + 1):
            runs: dict[str, training.Run] = {}
            for title, config in configs.items():
                same = next((runs[other] for other in runs if configs[other] == config), None)
                runs[title] = same or training.train(config, seed=seed)
                found[title].append(steady_rate(runs[title]))
                sizes[title] = runs[title].policy.size
        row = {title: {"rate": median(found[title]), "parameters": sizes[title]} for title in found}
        share = row["with_memory"]["rate"] / row["without_memory"]["rate"]
        results[name] = row
        print(
            f"{name:12}{sizes['one_thread']:>8,} parameters {row['one_thread']['rate']:>10,.0f}/s,"
            f" on two threads {row['two_threads']['rate']:>10,.0f}/s."
            f" With memory {share:.2f} of without, {verdict(share, LEAST_WITH_MEMORY)}",
            flush=True,
        )
    return results


def scored(name: str, seed: int, **changes: Any) -> dict[str, Any]:
    run = training.train(settings=name, seed=seed, **changes)
    score = BY_NAME[name].of(training.evaluate(run.config, run))
    result = {"seed": seed, "seconds": round(run.seconds, 1), "steps": run.steps}
    result |= {"parameters": run.policy.size, "rate": steady_rate(run), "score": float(score)}
    print(" ", name, result, flush=True)
    return result


def strength(args: argparse.Namespace) -> dict[str, Any]:
    results = {}
    for name in args.only or STRENGTH_TARGETS:
        changes = {"seconds": args.seconds or 600, "threads": 2, "device": "cpu"}
        results[name] = [scored(name, seed, **changes) for seed in range(1, args.seeds + 1)]
        score = fmean(run["score"] for run in results[name])
        print(f"{name}: {score:,.1f}, {verdict(score, STRENGTH_TARGETS[name])}", flush=True)
    return results


def gpu(args: argparse.Namespace) -> dict[str, Any]:
    results = {}
    for title, name, changes, key, target in GPU_CASES:
        if name in (args.only or BY_NAME):
            changes = changes | {"device": "cuda", "seconds": args.seconds or changes["seconds"]}
            results[title] = [scored(name, seed, **changes) for seed in range(1, args.seeds + 1)]
            value = fmean(run[key] for run in results[title])
            print(f"{title}: {key} {value:,.1f}, {verdict(value, target)}", flush=True)
    return results


PARTS = {"rates": rates, "strength": strength, "gpu": gpu}


def main(flags: list[str]) -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--only", nargs="+", choices=BY_NAME, help="settings to run")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", type=float, help="for each run, in place of the part's own")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures here")
    args = parser.parse_args(flags)
    if args.seeds < 1 or (args.part == "strength" and {*(args.only or ())} - {*STRENGTH_TARGETS}):
        parser.error(f"give 1 seed or more, and for strength only {' or '.join(STRENGTH_TARGETS)}")
    if args.json:
        check_writable(args.json)
    stored = stamp()
    if args.part == "gpu" and torch.cuda.is_available():
        stored["gpu"] = f"{torch.cuda.get_device_name()}, torch {torch.__version__}"
    stored |= {"results": PARTS[args.part](args)}
    if args.json:
        write_whole(args.json, json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    run_command(main)
