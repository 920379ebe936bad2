"""Random play in Survival beside the `crafter` package: `python -m benchmarks.random_play`."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from benchmarks.peers.launcher import ROOT, interpreter
from ocean_envs.cli import run_command
from ocean_envs.games.survival import ACHIEVEMENT_NAMES, crafter_score
from ocean_envs.games.survival.world import Action

TOLERANCE = 5  # percentage points


class Episodes(NamedTuple):
    lengths: np.ndarray
    achievements: np.ndarray

    @property
    def rates(self) -> dict[str, float]:
        return dict(zip(ACHIEVEMENT_NAMES, 100 * self.achievements.mean(axis=0), strict=True))


def survival_episodes(count: int) -> Episodes:
    """The first episode of each world: those that end within a fixed time would be too short."""
    envs, rng = gym.make_vec("Ocean/Survival-v0", count, copy=False), np.random.default_rng(0)
    envs.reset(seed=0)
    lengths, achievements = np.zeros(count), np.zeros((count, len(ACHIEVEMENT_NAMES)))
    while not lengths.all():
        _, _, terminated, truncated, info = envs.step(rng.integers(np.full(count, len(Action))))
        if (first := (terminated | truncated) & (lengths == 0)).any():
            lengths[first] = info["episode_length"][first]
            achievements[first] = info["achievements"][first]
    return Episodes(lengths, achievements)


def crafter_episodes(count: int, python: str) -> Episodes:
    command = [python, "-m", "benchmarks.peers.crafter_random", str(count)]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    episodes = [json.loads(line) for line in lines]
    return Episodes(
        np.array([episode["length"] for episode in episodes]),
        np.array([np.isin(ACHIEVEMENT_NAMES, episode["unlocked"]) for episode in episodes]),
    )


def main(flags: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.random_play", description=__doc__)
    parser.add_argument("--episodes", type=int, default=500, help="of Crafter; ours are 8,192")
    parser.add_argument("--python", help="one with crafter; numba makes its resets far quicker")
    args = parser.parse_args(flags)
    if args.episodes < 1:
        parser.error("--episodes must be 1 or more")
    ours = survival_episodes(8192)
    theirs = crafter_episodes(args.episodes, args.python or str(interpreter("native")))

    print("| random play | Survival | Crafter |\n|---|---|---|")
    print(f"| episodes | {len(ours.lengths):,} | {len(theirs.lengths):,} |")
    print(f"| mean length | {ours.lengths.mean():.0f} | {theirs.lengths.mean():.0f} |")
    for name in ACHIEVEMENT_NAMES:
        if max(ours.rates[name], theirs.rates[name]) >= 1:
            print(f"| `{name}` | {ours.rates[name]:.1f}% | {theirs.rates[name]:.1f}% |")
    scores = (f"{crafter_score(episodes.achievements):.2f}" for episodes in (ours, theirs))
    print(f"| score | {' | '.join(scores)} |")
    gap = max(abs(ours.rates[name] - theirs.rates[name]) for name in ACHIEVEMENT_NAMES)
    print(f"\nThe largest gap in any rate is {gap:.1f} points, and {TOLERANCE} are allowed.")
    return int(gap > TOLERANCE)


if __name__ == "__main__":
    run_command(lambda flags: sys.exit(main(flags)))
