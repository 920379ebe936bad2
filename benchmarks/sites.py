"""Microgrid on sites of every size and step, with no settings: `python -m benchmarks.sites`.

Each run is what `ocean train microgrid --data FILE --capacity C --max-power P` does. It is judged
on the months that it held out, beside the rule and the bound in the same episodes.
"""

import argparse
import datetime
import itertools
import json
from pathlib import Path
from typing import Any

from benchmarks.made_up_sites import BATTERIES, site
from ocean_envs import training
from ocean_envs.cli import run_command
from ocean_envs.commands import timing
from ocean_envs.evaluation.bounds import bound
from ocean_envs.files import check_writable, write_whole

TUNED_ON = 0  # the draw of the sites on whose first nine months the settings were chosen


def measure(kind: str, minutes: int, args: argparse.Namespace) -> dict[str, Any]:
    budget = {"total_steps": args.steps} if args.steps else {"seconds": args.seconds}
    arguments = site(kind, minutes, args.draw)
    config = training.make_config("microgrid", env_args=arguments, threads=args.threads, **budget)
    best = bound(config, seconds=3600)
    assert best is not None
    rule = training.evaluate(config, "bot")["score"]
    runs = [training.train(config, seed=seed) for seed in range(1, args.seeds + 1)]
    saved = [training.evaluate(config, run)["score"] for run in runs]
    cells = "".join(f"{each:10.2f}" for each in (rule, *saved, best["score"]))
    print(f"{kind:8}{minutes:8}{cells}  {'met' if min(saved) > rule else 'missed'}", flush=True)
    figures = {"rule": rule, "policy": saved, "bound": best["score"]}
    return {"site": kind, "minutes": minutes, "steps": [run.steps for run in runs]} | figures


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add, budget = parser.add_argument, parser.add_mutually_exclusive_group()
    budget.add_argument("--seconds", type=float, default=60, help="of each run")
    budget.add_argument("--steps", type=int, help="of each run")
    add("--threads", type=int)
    add("--seeds", type=int, default=3)
    add("--sites", nargs="+", choices=BATTERIES, default=list(BATTERIES))
    add("--minutes", nargs="+", type=int, choices=(5, 15, 30, 60), default=[5, 15, 60])
    add("--draw", type=int, default=TUNED_ON + 1, help="of the sites' habits and weather")
    add("--json", type=Path, metavar="FILE", help="write the figures here")
    args = parser.parse_args(flags)
    if args.json:
        check_writable(args.json)
    titles = ["rule", *(f"seed {seed + 1}" for seed in range(args.seeds)), "bound"]
    print("The saving in a held-out week. The target is that every seed beats the rule.")
    print(f"{'site':8}{'minutes':>8}{''.join(title.rjust(10) for title in titles)}")
    rows = [measure(*each, args) for each in itertools.product(args.sites, args.minutes)]
    if args.json:
        stored: dict[str, Any] = {
            "date": datetime.date.today().isoformat(),
            "hardware": timing.hardware(),
        }
        stored |= {"draw": args.draw, "threads": args.threads, "sites": rows}
        write_whole(args.json, json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    run_command(main)
