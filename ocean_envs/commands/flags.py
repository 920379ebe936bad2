"""The flags that ``play``, ``watch`` and ``record`` share, a game's own among them."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ocean_envs import policies
from ocean_envs.core.config import COMMON, Argument, read_data
from ocean_envs.evaluation.envs import ocean_game
from ocean_envs.evaluation.players import is_run
from ocean_envs.files import check_writable
from ocean_envs.registry import find

GAME_OR_RUN = "a .py file, a name or an id from `ocean list`, a run's folder, or an .onnx file"
PLAYERS = "bot, random, trained, a run's folder, or an .onnx file"


def add_shared(parser: argparse.ArgumentParser, live: bool) -> None:
    parser.add_argument("game", help=GAME_OR_RUN)
    parser.add_argument("--policy", metavar="PLAYER", help=f"{PLAYERS} (default: bot)")
    parser.add_argument(
        "--greedy", action=argparse.BooleanOptionalAction, help="a run takes its likeliest action"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="the same seed gives the same game")
    parser.add_argument("--fps", type=float, metavar="N", help="steps a second")
    parser.add_argument("--seat", type=int, metavar="N", default=0, help="the agent to follow")
    if live:
        parser.add_argument("--terminal", action="store_true", help="use the terminal, no window")


def add_game_arguments(parser: argparse.ArgumentParser, game: str) -> None:
    if not is_run(game):
        add_flags(parser, game, COMMON, find(game).load().play_defaults)
        parser.set_defaults(played=game)
        return
    if policies.is_file(game):
        config: Any = policies.read(game)[0].metadata
    else:
        from ocean_envs.training.runs.checkpoints import read_checkpoint

        config = read_checkpoint(game)["config"]
    if entry := ocean_game(config.env_id):
        add_flags(parser, entry.id, COMMON, config.env_args | config.eval_args)
        parser.set_defaults(played=entry.id)


def add_flags(
    parser: argparse.ArgumentParser,
    game: str,
    common: Sequence[Argument],
    defaults: Mapping[str, Any],
) -> None:
    """Adds a flag for each of ``common`` and of the game's own arguments."""
    entry = find(game)
    group = parser.add_argument_group(f"arguments of {entry.load().title}")
    for argument in (*common, *entry.arguments()):
        default = defaults.get(argument.name, argument.default)
        words = argument.help + ("" if default is None else f" (default: {default})")
        options: dict[str, Any] = {"dest": argument.name, "default": argparse.SUPPRESS}
        flag = argument.name.replace("_", "-")
        if argument.kind is bool:
            group.add_argument(
                f"--no-{flag}",
                action="store_const",
                const="false",
                help=argparse.SUPPRESS,
                **options,
            )
            words += f"; also --no-{flag}"
            options |= {"nargs": "?", "const": "true"}
        if argument.name == "rename":
            options["action"] = _Joined
        group.add_argument(
            f"--{flag}", metavar=_metavar(argument), help=words.replace("%", "%%"), **options
        )


class _Joined(argparse.Action):
    """A flag that may be given again, for more of its list."""

    def __call__(self, _: Any, args: argparse.Namespace, value: Any, flag: Any = None) -> None:
        earlier = getattr(args, self.dest, "")
        setattr(args, self.dest, f"{earlier},{value}" if earlier else value)


def keywords(args: argparse.Namespace) -> dict[str, Any]:
    """What was given, as keyword arguments for the functions of ``ocean_envs.play``."""
    given = vars(args).copy()
    del given["traceback"]
    given["game_id"] = given.pop("game")
    played = given.pop("played", None)  # the game, also where a run was named
    for argument in find(played).arguments() if played else ():
        given.pop(argument.name, None)
    return given | (parsed(args, COMMON, played) if played else {})


def parsed(
    args: argparse.Namespace, common: Sequence[Argument], game: str | None = None
) -> dict[str, Any]:
    """The values of those flags from ``add_flags`` that were given."""
    entry = find(game or args.game)
    given = {
        argument.name: argument.parse(getattr(args, argument.name))
        for argument in (*common, *entry.arguments())
        if argument.name in args
    }
    return read_data(entry.load().config_class, given)


def _metavar(argument: Argument) -> str:
    if argument.choices:
        return "{" + ",".join(argument.choices) + "}"
    if argument.is_data:
        return "FILE"
    if argument.ranged:
        return "N|LOW,HIGH"
    return {bool: "true|false", str: "TEXT|@FILE"}.get(argument.kind, "N")


def json_file(given: str | None) -> Path | None:
    """Where ``--json`` writes, checked before the work that it is to hold."""
    path = None if given is None else check_writable(given)
    if path and path.is_file() and path.suffix == ".pt":
        raise ValueError(f"--json would overwrite the checkpoint {path}")
    return path
