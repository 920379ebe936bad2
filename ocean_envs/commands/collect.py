"""``ocean collect``"""

import argparse
import time

from ocean_envs.commands import flags
from ocean_envs.core.config import COMMON
from ocean_envs.datasets import collect
from ocean_envs.evaluation.players import is_run


def add_game_arguments(parser: argparse.ArgumentParser, game: str) -> None:
    if is_run(game):
        flags.add_game_arguments(parser, game)
    else:  # with the game's own defaults, and not those for a person's play
        flags.add_flags(parser, game, COMMON, {})
        parser.set_defaults(played=game)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Minari keeps datasets in ~/.minari/datasets, or in MINARI_DATASETS_PATH."
    add = parser.add_argument
    add("game", help=flags.GAME_OR_RUN)
    add("dataset_id", help="a name and a version, such as ocean/2048/bot-v0")
    add("--policy", metavar="WHO", help=f"{flags.PLAYERS} (default: bot)")
    add("--greedy", action=argparse.BooleanOptionalAction, help="a run takes its likeliest action")
    add("--steps", type=int, metavar="N", default=100_000, help="in all (default: 100000)")
    add("--num-envs", type=int, metavar="N", help="rows that play side by side")
    add("--seed", type=int, metavar="N", default=0, help="the same seed gives the same data")


def run(args: argparse.Namespace) -> int:
    keywords, began = flags.keywords(args), time.perf_counter()
    dataset = collect(keywords.pop("game_id"), **keywords)
    print(
        f"Wrote {dataset.total_steps:,} steps in {dataset.total_episodes:,} episodes to "
        f"{dataset.storage.data_path.parent}, in {time.perf_counter() - began:.1f} s."
    )
    return 0
