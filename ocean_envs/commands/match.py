"""``ocean match``"""

import argparse
import json
from pathlib import Path

from ocean_envs.commands import flags
from ocean_envs.core.config import BOTS_AND_LIMIT, Argument
from ocean_envs.core.extras import require
from ocean_envs.evaluation import contestants, cross_table, matches
from ocean_envs.files import check_writable, write_whole
from ocean_envs.play.runs import is_run

_SEATS = (Argument("num_agents", int, help="rows in a world, shared by the two"), *BOTS_AND_LIMIT)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The game has its default arguments, but for those that shape a run's spaces."
    add = parser.add_argument
    add("game", help="a name or an id from `ocean list`")
    # A game may have an argument that is called players.
    add("entrants", nargs="+", metavar="player", help="bot, random, a run's folder or a checkpoint")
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
        help=f"random moves to begin with (default: {matches.OPENING} in a game with turns)",
    )
    add("--greedy", action=argparse.BooleanOptionalAction, help="runs take their likeliest action")
    add("--seed", type=int, metavar="N", default=0, help="the same seed gives the same games")
    add("--json", metavar="FILE", help="write every result here")
    add("--picture", metavar="FILE", help="draw the cross-table, as .png, .svg or .pdf")


def add_game_arguments(parser: argparse.ArgumentParser, game: str) -> None:
    if is_run(game) or game in contestants.BUILT_IN:
        raise ValueError(f"name the game first, as in `ocean match GAME {game} ...`")
    flags.add_flags(parser, matches.match_game(game).id, _SEATS, {})


def run(args: argparse.Namespace) -> int:
    report, picture = _outputs(args)
    players = contestants.named(args.entrants)
    width, shown = max(map(len, players)), list[str]()

    def show(pair: matches.Results) -> None:
        if not shown:
            print(cross_table.pair_heading(width))
        shown.append(cross_table.pair_line(pair, width))
        print(shown[-1], flush=True)

    results = matches.match(
        args.game,
        players,
        starts=args.starts,
        seed=args.seed,
        opening=args.opening,
        greedy=args.greedy,
        env_args=flags.parsed(args, _SEATS, matches.match_game(args.game).id),
        on_pair=show,
    )
    if report:
        write_whole(report, json.dumps(results, indent=2) + "\n")
    print("", *cross_table.rating_lines(results), "", *cross_table.notes(results), sep="\n")
    if picture:
        cross_table.save_picture(results, picture)
    return 0


def _outputs(args: argparse.Namespace) -> tuple[Path | None, Path | None]:
    """Whatever would stop the results from being written is found before the games."""
    report = picture = None
    if args.json is not None:
        report = check_writable(args.json)
        if report.is_file() and report.suffix == ".pt":
            raise ValueError(f"--json would overwrite the checkpoint {report}")
    if args.picture is not None:
        picture = check_writable(args.picture, *cross_table.PICTURE_SUFFIXES)
        require("matplotlib", "train")
    if report and picture and report.resolve() == picture.resolve():
        raise ValueError("--json and --picture must name different files")
    return report, picture
