"""Does training on ranges help a drone to hover in physics that it has never met?

    python examples/domain_randomization.py

Trains three policies for the same number of steps: one on fixed physics, one on ranges, and a
recurrent one on those. Then it moves each parameter to well beyond the ranges, and plots how each
policy hovers. Finished runs are kept in --folder and used again.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ocean_envs import training
from ocean_envs.cli import run_command
from ocean_envs.core.extras import require
from ocean_envs.files import replacing

RANGES = {
    "mass": (0.02, 0.04), "inertia": (1e-5, 2e-5), "arm_length": (0.04, 0.055),
    "max_thrust": (0.13, 0.18), "motor_lag": (0.02, 0.08), "drag": (0.005, 0.015), "wind": (0, 2),
    "gusts": (0, 0.5), "sensor_noise": (0, 1), "action_delay": (0, 1),
}  # fmt: skip
SETTINGS = training.Config(
    "Ocean/Drone-v0", RANGES, num_envs=1024, rollout_steps=32, minibatch_size=2048, epochs=2,
    optimizer="adam", learning_rate=0.004, gamma=0.98, gae_lambda=0.92, entropy_coef=0,
    hidden=(64, 64), activation="relu", log_std=-1.2, eval_steps=500, eval_greedy=True,
    value_coef=0.5,
)  # fmt: skip
POLICIES = {
    "fixed": replace(SETTINGS, env_args={}),
    "ranges": SETTINGS,
    "recurrent": replace(SETTINGS, recurrent="gru", hidden=(64, 32)),
}
# The parameter, its unit and its values. Every other parameter keeps its default.
SWEEPS: list[tuple[str, str, list[float]]] = [
    ("mass", "kg", [0.01, 0.015, 0.02, 0.03, 0.04, 0.045, 0.05]),
    ("motor_lag", "s", [0.02, 0.05, 0.08, 0.12, 0.16, 0.2, 0.25]),
    ("wind", "m/s", [0, 1, 2, 3, 4, 5, 6]),
]
# The rows of the table. Each value in the last three is outside the training ranges.
TRIALS: dict[str, dict[str, Any]] = {
    "default physics": {},
    "the training ranges": RANGES,
    "unseen: light": {"mass": (0.012, 0.018)},
    "unseen: heavy and slow": {"mass": (0.042, 0.048), "motor_lag": (0.09, 0.12)},
    "unseen: windy": {"wind": (2.5, 4), "gusts": (0.6, 1)},
}
EPISODE_STEPS = 500


def trained(name: str, seed: int, args: argparse.Namespace) -> training.Run:
    folder = args.folder / f"{name}-{args.steps}-{seed}"
    config = replace(POLICIES[name], total_steps=args.steps, seed=seed)
    config = replace(config, run_dir=str(folder), eval_envs=args.episodes)
    begun = (folder / "checkpoint.pt").exists()
    print(f"{name}, seed {seed}: {folder}", flush=True)
    return training.train(config, resume=folder if begun else None)


def hover(run: training.Run, physics: dict[str, Any]) -> tuple[float, float]:
    """The percentage of a full episode spent within 10 cm, and the mean final distance in cm."""
    result = training.evaluate(replace(run.config, env_args=physics), run)
    return 100 * result["score"] / EPISODE_STEPS, 100 * result["distance"]


def print_table(runs: dict[str, list[training.Run]]) -> None:
    print("\nTime within 10 cm (least to most over the seeds), and the distance at the end\n")
    print(f"| physics | {' | '.join(runs)} |\n{'|---' * (len(runs) + 1)}|")
    for trial, physics in TRIALS.items():
        cells = []
        for seeds in runs.values():
            times, distances = np.transpose([hover(run, physics) for run in seeds])
            spread = f"{times.min():.0f}-{times.max():.0f}"
            cells.append(f"{times.mean():.0f}% ({spread}), {distances.mean():.0f} cm")
        print(f"| {trial} | {' | '.join(cells)} |", flush=True)


def plot(runs: dict[str, list[training.Run]], path: Path) -> None:
    figure = require("matplotlib.figure", "train").Figure((11, 3.6), layout="tight")
    panels = figure.subplots(1, len(SWEEPS), sharey=True)
    for axes, (parameter, unit, values) in zip(panels, SWEEPS, strict=True):
        axes.axvspan(*RANGES[parameter], color="0.92", label="training range")
        for name, seeds in runs.items():
            times = np.array([[hover(run, {parameter: v})[0] for v in values] for run in seeds])
            (line,) = axes.plot(values, times.mean(0), ".-", label=name)
            axes.fill_between(values, times.min(0), times.max(0), color=line.get_color(), alpha=0.2)
        axes.set(xlabel=f"{parameter} ({unit})", ylim=(0, 100))
    panels[0].set_ylabel("time within 10 cm of the target (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="upper center", ncols=4)
    figure.get_layout_engine().set(rect=(0, 0, 1, 0.92))
    with replacing(path) as draft:
        figure.savefig(draft, format="png")


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=4_000_000, help="of training, for each run")
    parser.add_argument("--episodes", type=int, default=128, help="for each run at each point")
    parser.add_argument("--folder", type=Path, default=Path("runs", "domain_randomization"))
    args = parser.parse_args(flags)
    if min(args.seeds, args.steps, args.episodes) < 1:
        parser.error("--seeds, --steps and --episodes must be at least 1")
    seeds = range(1, args.seeds + 1)
    runs = {name: [trained(name, seed, args) for seed in seeds] for name in POLICIES}
    print_table(runs)
    plot(runs, args.folder / "randomization.png")
    print(f"\nSaved {args.folder / 'randomization.png'}")


if __name__ == "__main__":
    run_command(main)
