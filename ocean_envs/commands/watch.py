"""``ocean watch``"""

import argparse

from ocean_envs.commands import flags
from ocean_envs.play import watch

add_game_arguments = flags.add_game_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_shared(parser, live=True)
    parser.add_argument("--steps", type=int, metavar="N", help="stop after this many steps")


def run(args: argparse.Namespace) -> int:
    watch(**flags.keywords(args))
    return 0
