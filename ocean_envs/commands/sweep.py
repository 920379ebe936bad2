"""``ocean sweep``"""

import argparse
from pathlib import Path
from typing import Any

from ocean_envs.cli import COMMANDS, Parser, tidy
from ocean_envs.experiments import sweep
from ocean_envs.experiments.flags import above_zero, add_run_flags
from ocean_envs.experiments.tasks import EVALUATION_ROWS
from ocean_envs.training.settings.files import read_json


def _space(path: str) -> dict[str, Any]:
    try:
        return read_json(path)
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def make_parser() -> argparse.ArgumentParser:
    ending = "The same command, or --dir alone, resumes a sweep that was stopped or killed."
    parser = Parser("ocean sweep", description=COMMANDS["sweep"], epilog=ending, allow_abbrev=False)
    add, count, number = parser.add_argument, above_zero(int), above_zero(float)
    add("games", nargs="*", help='names of games or suites, ids, settings files, or "all"')
    add("--measure", help="episode_return, score, return, or a game's extra")
    add("--eval-envs", type=count, help=f"episodes in an evaluation (default {EVALUATION_ROWS})")
    add("--trials", type=count, help="in all, earlier ones included (default 100)")
    budget = parser.add_mutually_exclusive_group().add_argument
    budget("--seconds", type=number, nargs="+", metavar="S", help="a run's lowest and highest")
    budget("--total-steps", type=count, nargs="+", metavar="N", help="the same, in steps")
    add("--seeds", type=count, help="runs of each game in a trial (default 1)")
    add("--space", type=_space, metavar="FILE", help="JSON of each setting's choices or range")
    add("--sampler", choices=["tpe", "nsga2", "random"], help="(default tpe)")
    add("--prune", action=argparse.BooleanOptionalAction, help="stop weak trials early (default)")
    add("--dir", type=Path, help="the sweep's folder (default: runs/sweep-GAMES)")
    add("--report", action="store_true", help="run nothing: only write the plots and settings")
    add("--tolerance", type=float, help="score to give up for speed (default 0.02)")
    add("--pick", type=int, metavar="TRIAL", help="write this trial's settings as the best")
    add_run_flags(parser)
    return parser


def main(words: list[str]) -> int:
    parser = make_parser()
    args = parser.parse_intermixed_args(tidy(words))
    if not args.games and not args.dir:
        parser.error("name the games to tune, or the --dir of a sweep")
    if not (args.tolerance or 0) >= 0:
        parser.error("--tolerance must be 0 or more")
    for name in ("workers", "ray"):
        if args.report and vars(args)[name]:
            parser.error(f"--report runs nothing, so it does not take --{name}")
    names = (Path(name.rpartition(":")[2]).stem.lower() for name in args.games)
    args.dir = (args.dir or Path("runs", f"sweep-{'-'.join(names)}")).expanduser()
    sweep.run_from_flags(args)
    return 0
