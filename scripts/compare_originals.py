"""Plays the ports of Overcooked, SMAX, Hanabi, POPGym and highway-env beside their originals.

It needs the packages of benchmarks/peers/papers.txt. With --record it stores what the originals
gave, for the tests.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1]))

import numpy as np

from ocean_envs.cli import run_command
from tests.twins import papers

BOT_SHARES = (1, 0.8, 0.2, 0)  # of the actions, by episode
STARTS = 300


def some_actions(envs: Any, twin: Any, bot_share: float, rng: np.random.Generator) -> Any:
    actions = envs.bot_actions()
    for row in np.flatnonzero(rng.random(len(actions)) >= bot_share):
        actions[row] = envs.single_action_space.sample()
        if getattr(twin, "legal_only", False) and (legal := envs.action_masks()[row]).any():
            actions[row] = rng.choice(np.flatnonzero(legal))
    return actions


def episode(envs: Any, twin: Any, seed: int, counts: Counter[str]) -> list[dict[str, Any]]:
    """The original's results, each with the actions before it and with ours."""
    rng = np.random.default_rng(seed)
    envs.single_action_space.seed(seed)
    found = papers.shown(envs, envs.reset(seed=seed)[0])
    steps = [{"expected": twin.follow(envs), "found": found}]
    while not (np.any(found["terminated"]) or np.any(found["truncated"])):
        actions = some_actions(envs, twin, BOT_SHARES[seed % 4], rng)
        before = {name: array.copy() for name, array in envs.arrays.items()}
        found = papers.shown(envs, *envs.step(actions)[:4])
        expected = twin.step(actions, envs, before, counts)
        steps.append({"expected": expected, "found": found, "actions": actions})
    return steps


def compare(name: str, more: int, record: bool) -> bool:
    family, counts = papers.module(name), Counter[str]()
    kept: dict[str, Any] = {}
    wrong = total = 0
    for case, (game_id, arguments, recorded) in enumerate(family.CASES):
        if not recorded + more:
            continue
        envs, twin = papers.ours(game_id, arguments), family.Twin(game_id, arguments)
        for seed in range(recorded + more):
            steps = episode(envs, twin, seed, counts if seed < recorded else Counter())
            for index, step in enumerate(steps):
                if names := papers.mismatches(step["found"], step["expected"], family.TOLERANCE):
                    print(f"{game_id} {arguments}, seed {seed}, step {index}: {names} differ")
                    wrong += 1
            total += len(steps)
            if seed < recorded:
                kept[f"{case}/{seed}/actions"] = [step["actions"] for step in steps[1:]]
                for key in {key for step in steps for key in step["expected"]}:
                    at = [i for i, step in enumerate(steps) if key in step["expected"]]
                    values = [steps[i]["expected"][key] for i in at]
                    kept[f"{case}/{seed}/{key}"] = np.stack(np.broadcast_arrays(*values))
                    kept[f"{case}/{seed}/{key}/at"] = at
    for case, (game_id, arguments) in enumerate(family.STARTS):
        envs, twin = papers.ours(game_id, arguments, 8 * STARTS), family.Twin(game_id, arguments)
        envs.reset(seed=0)
        kept[f"starts/{case}"] = theirs = np.float32([twin.features(x) for x in range(STARTS)])
        if columns := papers.unlike_columns(family.features(envs), theirs):
            print(f"{game_id}: the starts differ in the columns {columns}")
            wrong += 1
    missed = [rule for rule in family.RARE if not counts[rule]]
    print(f"{name}: {wrong} of {total:,} steps differ. Not reached: {missed}. {dict(counts)}")
    if record and not wrong and not missed:
        papers.RECORDINGS.mkdir(exist_ok=True)
        np.savez_compressed(papers.RECORDINGS / f"{name}.npz", counts=json.dumps(counts), **kept)
    return not wrong and not missed


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(papers.NAMES)}")
    parser.add_argument("--more", type=int, default=0, help="further episodes of each case")
    parser.add_argument("--record", action="store_true")
    args = parser.parse_args(flags)
    if unknown := set(args.names) - set(papers.NAMES):
        parser.error(f"there is no original called {unknown.pop()!r}")
    results = [compare(name, args.more, args.record) for name in args.names or papers.NAMES]
    sys.exit(not all(results))


if __name__ == "__main__":
    run_command(main)
