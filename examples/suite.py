"""Trains every game for a fixed time, and prints scores on which random play is 0 and the bot 1.

    python examples/suite.py --seconds 10 --json before.json
    python examples/suite.py --seconds 10 --set clip=0.1 --against before.json

It runs the ppo.py beside it. `ocean suite` takes any trainer, keeps curves and draws a report.
"""

from __future__ import annotations

import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ocean_envs.cli import run_command
from ocean_envs.experiments import trials as any_trials
from ocean_envs.experiments import workers
from ocean_envs.experiments.flags import workers_from_flags
from ocean_envs.experiments.table import Estimate, Table, print_table, scaled
from ocean_envs.files import check_writable, write_whole

if TYPE_CHECKING or __package__:
    from . import trials
else:
    import trials


def measure(games: list[trials.Game], seeds: int, seconds: float, pool: workers.Workers) -> Table:
    """A game that fails gets an "error" in place of its results, and the others go on."""
    table: Table = {game.name: {"values": [], "scores": [], "steps": []} for game in games}
    ready, results = [], {}
    for name, game in pool.run((game.name, partial(trials.calibrate, game)) for game in games):
        if isinstance(game, workers.Failure):
            table[name]["error"] = game.reason
        else:
            table[name] |= {"random": game.random, "bot": game.bot}
            ready.append(game)
    trial = partial(any_trials.run_trial, changes={"seconds": seconds}, trainer=trials.reference())
    jobs = [
        ((game.name, seed), partial(trial, [game], [seed]))
        for seed in range(1, seeds + 1)
        for game in ready
    ]
    for (name, seed), result in pool.run(jobs):
        results[name, seed] = result
        outcome = result.reason if isinstance(result, workers.Failure) else f"{result.score:.3f}"
        print(f"{len(results)}/{len(jobs)}  {name}, seed {seed}: {outcome}", file=sys.stderr)
    for (name, _), result in sorted(results.items()):
        if isinstance(result, workers.Failure):
            table[name]["error"] = result.reason
        else:
            table[name]["values"] += result.values
            table[name]["scores"].append(result.score)
            table[name]["steps"].append(result.steps)
    return table


def read_scores(path: Path) -> dict[str, Estimate]:
    try:
        return scaled(json.loads(path.read_bytes())["games"])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ValueError(f"{path} is not a file from suite.py --json") from None


def main(flags: list[str]) -> None:
    parser = trials.make_parser(__doc__)
    add = parser.add_argument
    add("--seconds", type=trials.above_zero(float), default=10, help="for each run (default 10)")
    add("--seeds", type=trials.above_zero(int), default=3, help="runs of each game (default 3)")
    add("--json", type=Path, metavar="FILE", help="save every run's result")
    add("--against", type=Path, metavar="FILE", help="show the change from a saved result")
    args = parser.parse_args(flags)
    earlier = read_scores(args.against) if args.against else {}
    games = trials.games_from_flags(args)
    if args.json:
        check_writable(args.json)
    with workers_from_flags(args) as pool:
        table = measure(games, args.seeds, args.seconds, pool)
    if args.json:
        write_whole(args.json, json.dumps({"flags": flags, "games": table}) + "\n")
    print_table(table, earlier)
    if failed := [name for name, row in table.items() if "error" in row]:
        raise ValueError(f"these failed: {', '.join(failed)}")


if __name__ == "__main__":
    run_command(main)
