"""Trains every game for a fixed time, and prints scores on which random play is 0 and the bot 1.

    python examples/suite.py --seconds 10 --json before.json
    python examples/suite.py --seconds 10 --set clip=0.1 --against before.json

Run it before and after a change to ppo.py, to judge the change in minutes.
"""

from __future__ import annotations

import json
import math
import sys
from functools import partial
from pathlib import Path
from statistics import fmean, variance
from typing import TYPE_CHECKING, Any

from ocean_envs.runtime.files import check_writable, write_whole

if TYPE_CHECKING or __package__:
    from . import ppo, trials, workers
else:
    import ppo
    import trials
    import workers

Table = dict[str, dict[str, Any]]  # by game: "random", "bot", and a list for each seed's results
Estimate = tuple[float, float]  # a mean, and its standard error (NaN from one seed)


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
    jobs = [
        ((game.name, seed), partial(trials.run_trial, [game], [seed], {"seconds": seconds}))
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


def estimate(scores: list[float]) -> Estimate:
    return fmean(scores), math.sqrt(variance(scores) / len(scores)) if scores[1:] else math.nan


def overall(estimates: list[Estimate]) -> Estimate:
    means, errors = zip(*estimates, strict=True)
    return fmean(means), math.hypot(*errors) / len(errors)


def cell(value: Estimate, sign: str = "") -> str:
    mean, error = value
    return (f"{mean:{sign}.3f}" + ("" if math.isnan(error) else f" ± {error:.3f}")).rjust(18)


def scaled(table: Table) -> dict[str, Estimate]:
    usable = {name: row for name, row in table.items() if "error" not in row}
    return {name: estimate(row["scores"]) for name, row in usable.items() if row["bot"] is not None}


def print_table(table: Table, earlier: dict[str, Estimate]) -> None:
    scores, width = scaled(table), max(map(len, [*table, "mean"])) + 1
    changes = {
        name: (mean - earlier[name][0], math.hypot(error, earlier[name][1]))
        for name, (mean, error) in scores.items()
        if name in earlier
    }
    titles = "".join(f"{title:>11}" for title in ("steps", "random", "bot", "policy"))
    print(f"{'game':{width}}{titles}{'score':>18}{'change'.rjust(18) * bool(changes)}")
    for name, row in table.items():
        if "error" in row:
            print(f"{name:{width}}failed: {row['error']}")
            continue
        raw = row["random"], row["bot"], fmean(row["values"])
        line = f"{name:{width}}{fmean(row['steps']):11,.0f}"
        line += "".join("-".rjust(11) if value is None else f"{value:11,.2f}" for value in raw)
        line += cell(scores[name]) if name in scores else "no bot".rjust(18)
        print(line + (cell(changes[name], "+") if name in changes else ""))
    if len(scores) > 1:
        line = f"{'mean':{width + len(titles)}}{cell(overall([*scores.values()]))}"
        print(line + (cell(overall([*changes.values()]), "+") if changes else ""))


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
    with workers.open_workers(args.workers, args.ray, args.timeout) as pool:
        table = measure(games, args.seeds, args.seconds, pool)
    if args.json:
        write_whole(args.json, json.dumps({"flags": flags, "games": table}) + "\n")
    print_table(table, earlier)
    if failed := [name for name, row in table.items() if "error" in row]:
        raise ValueError(f"these failed: {', '.join(failed)}")


if __name__ == "__main__":
    ppo.run_command(main)
