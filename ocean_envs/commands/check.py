"""``ocean check``"""

import argparse

from ocean_envs.commands import flags
from ocean_envs.core.config import COMMON, whole_number
from ocean_envs.testing import GameCheckError, check_game


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("game", help="a .py file, a name or an id from `ocean list`")
    parser.add_argument("--steps", type=int, metavar="N", default=100, help="in each check (100)")


def add_game_arguments(parser: argparse.ArgumentParser, game: str) -> None:
    flags.add_flags(parser, game, COMMON, {})


def run(args: argparse.Namespace) -> int:
    steps = whole_number("steps", args.steps, 1, 10**9)
    try:
        ran = check_game(args.game, steps=steps, **flags.parsed(args, COMMON))
    except GameCheckError as error:
        raise ValueError(str(error)) from error
    print(f"{args.game} passes {len(ran)} checks: {', '.join(ran)}.")
    return 0
