"""``ocean play``"""

import argparse

from ocean_envs.commands import flags
from ocean_envs.play import play

add_game_arguments = flags.add_game_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_shared(parser, live=True)
    parser.add_argument("--players", type=int, metavar="N", default=1, help="people at the keys")


def run(args: argparse.Namespace) -> int:
    if scores := play(**flags.keywords(args)):
        print(f"Best score: {max(scores):,.6g}. Episodes: {len(scores)}.")
    return 0
