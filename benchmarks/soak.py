"""Runs each game for a long time and fails on any sign of wear: `python -m benchmarks.soak`.

Every step's observations must lie in their space and its rewards be finite. The state must pass
the checks of `restore` all along, and memory must stay flat. Linux only, as it reads /proc.
"""

from __future__ import annotations

import argparse
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from ocean_envs import registry
from ocean_envs.cli import run_command
from ocean_envs.core.config import arguments
from ocean_envs.core.spaces import random_actions
from ocean_envs.runtime.registration import make_game

CHECKPOINTS = 20
SLACK_MB = 8  # what the allocator may keep back
PIXEL_SHARE = 100  # pixel observations run for this many times fewer steps
QUICK_BOTS = {"Ocean/ConnectFour-v0": {"bot_depth": 1}, "Ocean/Go-v0": {"bot_playouts": 0}}


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def expect(condition: Any, problem: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {problem}")


def inside(space: Any, batch: Any) -> bool:
    if isinstance(space, gym.spaces.Dict):
        return all(inside(part, batch[name]) for name, part in space.items())
    return space.contains(batch.min(0)) and space.contains(batch.max(0))


def soak(game_id: str, steps: int, rows: int, seconds: float = 1e9, **settings: Any) -> str:
    """Plays random actions, and the bot's for one step in every 16, in worlds that run on."""
    turns = registry.find(game_id).load().takes_turns
    if turns:  # the bots' searches would take days, and an illegal move ends a game
        settings = QUICK_BOTS.get(game_id, {}) | settings
    envs: Any = gym.make_vec(game_id, rows, copy=False, **settings)
    rng = np.random.default_rng(0)
    space, episodes, memory = envs.single_observation_space, 0, []
    envs.reset(seed=0)
    envs.action_space.seed(0)
    actions = [envs.action_space.sample() for _ in range(61)]
    rounds, step = -(-steps // rows // CHECKPOINTS), 0
    for _ in range(CHECKPOINTS):
        deadline, last = time.perf_counter() + seconds / CHECKPOINTS, step + rounds
        while step < last and time.perf_counter() < deadline:
            chosen = actions[step % len(actions)] if step % 16 else envs.bot_actions()
            if turns and step % 16:
                chosen = random_actions(envs.single_action_space, rows, rng, envs.action_masks())
            observations, rewards, terminated, truncated, _ = envs.step(chosen)
            expect(inside(space, observations), f"{game_id} left its space at step {step}")
            expect(np.isfinite(rewards).all(), f"{game_id} gave a reward that is not finite")
            episodes += int(np.count_nonzero(terminated | truncated))
            step += 1
        envs.restore(envs.snapshot())
        memory.append(resident_mb())
    growth = memory[-1] - memory[2]
    expect(growth < SLACK_MB, f"{game_id} grew by {growth:.1f} MB")
    return f"{step * rows:,} steps, {episodes:,} episodes, {growth:+.1f} MB"


def churn(count: int) -> str:
    """Makes, steps and closes environments of every game in turn."""
    games, start = registry.games(), 0.0
    for index in range(count):
        if index == count // 10:
            start = resident_mb()
        envs: Any = gym.make_vec(games[index % len(games)].id, 4, num_threads=1 + index % 3)
        envs.reset()
        envs.step(envs.bot_actions())
        envs.close()
    growth = resident_mb() - start
    expect(growth < SLACK_MB, f"making and closing environments leaked {growth:.1f} MB")
    expect(threading.active_count() == 1, "threads were left running")
    return f"{count:,} made and closed, {growth:+.1f} MB"


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("games", nargs="*", help="default: all")
    parser.add_argument("--steps", type=int, default=100_000_000, help="for each game")
    parser.add_argument("--seconds", type=float, default=120, help="at most, for a slow game")
    parser.add_argument("--environments", type=int, default=10_000, help="to make and close")
    args = parser.parse_args(flags)
    for entry in [registry.find(name) for name in args.games] or registry.games():
        agents = make_game(entry, {}, natural=True).num_agents
        result = soak(entry.id, args.steps, 1024 * agents, args.seconds, num_agents=agents)
        print(entry.id, result, flush=True)
        if any("pixels" in each.choices for each in arguments(entry.load().config_class)):
            result = soak(entry.id, args.steps // PIXEL_SHARE, 16, args.seconds, obs_type="pixels")
            print(entry.id, "pixels", result, flush=True)
    print(churn(args.environments))


if __name__ == "__main__":
    run_command(main)
