"""Copying worlds, planning and datasets beside their targets: `python -m benchmarks.worlds`."""

import argparse
import datetime
import json
import os
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari

from benchmarks.trainer import verdict
from examples import planning
from ocean_envs.cli import run_command
from ocean_envs.commands import timing
from ocean_envs.datasets import collect
from ocean_envs.files import check_writable, write_whole

ID, WORLDS = "Ocean/2048-v0", 4096


def copying(args: argparse.Namespace) -> dict[str, float]:
    settings = timing.Settings()
    envs, copies = (gym.make_vec(ID, WORLDS, copy=False).unwrapped for _ in range(2))
    steps = timing.random_play(envs, settings)
    copy_worlds: Any = copies.copy_worlds  # type: ignore[attr-defined]
    copy = timing.Workload(lambda world: copy_worlds(world, range(WORLDS), envs), range(64), WORLDS)
    stepped, copied = (figure.value for figure in timing.measure([steps, copy], settings))
    cost = stepped / copied
    print(f"One world into {WORLDS:,} costs {cost:.2f} steps, at most 2: {_word(cost <= 2)}")
    return {"steps_per_second": stepped, "copies_per_second": copied}


def search(args: argparse.Namespace) -> dict[str, Any]:
    found = planning.play("2048", args.games, 250, 42, seed=0)
    won, rate = int((found["max_tile"] >= 2048).sum()), found["steps_per_second"]
    print(f"2048 in {won} games of {args.games}, 8 of 10 wanted: {_word(won >= 0.8 * args.games)}")
    print(f"{rate:,.0f} simulated steps a second, {verdict(rate, 3e6)}")
    scores = planning.play("connectfour", 4 * args.games, 250, 42, seed=0)["score"]
    record = [int((scores == result).sum()) for result in (1, 0, -1)]
    print("Connect Four against the bot: {} won, {} drawn, {} lost".format(*record))
    return {"games": args.games, "reached": won, "rate": rate, "connect_four": record}


def datasets(args: argparse.Namespace) -> dict[str, float]:
    began, few = time.perf_counter(), args.steps // 50
    env: Any = minari.DataCollector(gym.make(ID), record_infos=True)
    env.reset(seed=0)
    for _ in range(few):
        if any(env.step(env.unwrapped.bot_actions())[2:4]):
            env.reset()
    env.create_dataset("theirs-v0")
    middle = time.perf_counter()
    collect(ID, "ours-v0", steps=args.steps)
    theirs, ours = few / (middle - began), args.steps / (time.perf_counter() - middle)
    print(
        f"{ours:,.0f} steps a second, {ours / theirs:.0f}x Minari's, {verdict(ours / theirs, 20)}"
    )
    return {"ours": ours, "minari": theirs}


def _word(met: bool) -> str:
    return "met" if met else "missed"


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=10, help="of 2048 for the planner")
    parser.add_argument("--steps", type=int, default=1_000_000, help="in the dataset")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures here")
    args = parser.parse_args(flags)
    if args.json:
        check_writable(args.json)
    stored = {"date": datetime.date.today().isoformat(), "hardware": timing.hardware()}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`.*` is set to None")
        os.environ["MINARI_DATASETS_PATH"] = folder
        stored |= {part.__name__: part(args) for part in (copying, search, datasets)}
    if args.json:
        write_whole(args.json, json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    run_command(main)
