"""``ocean cython``"""

import argparse

from ocean_envs.commands import flags
from ocean_envs.core.config import COMMON
from ocean_envs.onefile.batch_source import translated
from ocean_envs.registry import find, make_game

_SEATS = [each for each in COMMON if each.name in ("num_agents", "num_bots")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("game", help="a file, or the name of a game that is one")
    parser.add_argument("--checks", action="store_true", help="with the checks, as it is compiled")


def add_game_arguments(parser: argparse.ArgumentParser, game: str) -> None:
    flags.add_flags(parser, game, _SEATS, {})


def run(args: argparse.Namespace) -> int:
    entry = find(args.game)
    if (file := entry.load().game_file) is None:
        raise ValueError(f"{entry.id} is not a game in one file. `ocean new NAME --from` copies it")
    game = make_game(entry, flags.parsed(args, _SEATS), natural=True)
    print(translated(file, game.shape, args.checks).text, end="")  # type: ignore[attr-defined]
    return 0
