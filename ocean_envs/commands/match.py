"""``ocean match``"""

import argparse
import itertools
import json
from pathlib import Path

from ocean_envs.commands import flags, match_text
from ocean_envs.core.config import BOTS_AND_LIMIT, Argument
from ocean_envs.core.extras import require
from ocean_envs.evaluation import cross_table, matches
from ocean_envs.evaluation.players import BUILT_IN, TRAINED, is_run
from ocean_envs.files import check_writable, write_whole

_SEATS = (Argument("num_agents", int, help="rows in a world, shared by the two"), *BOTS_AND_LIMIT)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The game has its default arguments, but for those that shape a run's spaces."
    add = parser.add_argument
    add("game", help="a .py file, a name or an id from `ocean list`")
    # A game may have an argument that is called players.
    add("entrants", nargs="+", metavar="player", help=flags.PLAYERS)
    add(
        "--starts",
        type=int,
        metavar="N",
        default=matches.STARTS,
        help=f"for each pair, each played in both seatings (default: {matches.STARTS})",
    )
    add(
        "--opening",
        type=int,
        metavar="N",
        help=f"random moves to begin with (default: {matches.OPENING} for rivals who take turns)",
    )
    add("--greedy", action=argparse.BooleanOptionalAction, help="runs take their likeliest action")
    add("--seed", type=int, metavar="N", default=0, help="the same seed gives the same games")
    add("--json", metavar="FILE", help="write every result here")
    add("--picture", metavar="FILE", help="draw the results, as .png, .svg or .pdf")


def add_game_arguments(parser: argparse.ArgumentParser, game: str) -> None:
    if is_run(game) or game in (*BUILT_IN, TRAINED):
        raise ValueError(f"name the game first, as in `ocean match GAME {game} ...`")
    flags.add_flags(parser, matches.match_game(game).id, _SEATS, {})


def run(args: argparse.Namespace) -> int:
    report, picture = _outputs(args)
    console = require("rich.console", "train").Console(stderr=True)
    played = itertools.count(1)
    with console.status("Playing") as status:  # only in a terminal
        results = matches.match(
            args.game,
            args.entrants,
            starts=args.starts,
            seed=args.seed,
            opening=args.opening,
            greedy=args.greedy,
            env_args=flags.parsed(args, _SEATS, matches.match_game(args.game).id),
            on_pair=lambda _: status.update(f"Pairs played: {next(played)}"),
        )
    if report:
        write_whole(report, json.dumps(results, indent=2, default=str) + "\n")
    print(match_text.text(results))
    if picture:
        cross_table.save_picture(results, picture)
    return 0


def _outputs(args: argparse.Namespace) -> tuple[Path | None, Path | None]:
    """Whatever would stop the results from being written is found before the games."""
    report, picture = flags.json_file(args.json), None
    if args.picture is not None:
        picture = check_writable(args.picture, *cross_table.PICTURE_SUFFIXES)
        require("matplotlib", "train")
    if report and picture and report.resolve() == picture.resolve():
        raise ValueError("--json and --picture must name different files")
    return report, picture
