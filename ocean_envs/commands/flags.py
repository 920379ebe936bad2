"""The flags that ``play``, ``watch`` and ``record`` share, a game's own among them."""

import argparse
from typing import Any

from ocean_envs.core.config import Argument, arguments
from ocean_envs.registry import find

# The simulation checks their limits.
_COMMON = (
    Argument("num_agents", int, help="rows in the world: people first, then the policy or bot"),
    Argument("num_bots", int, help="scripted agents besides"),
    Argument("max_episode_steps", int, help="the time limit, or -1 for none"),
)


def add_shared(parser: argparse.ArgumentParser, live: bool) -> None:
    parser.add_argument("game", help="a name or an id from `ocean list`")
    parser.add_argument("--seed", type=int, metavar="N", help="the same seed gives the same game")
    parser.add_argument("--fps", type=float, metavar="N", help="steps a second")
    parser.add_argument("--seat", type=int, metavar="N", default=0, help="the agent to follow")
    if live:
        parser.add_argument("--terminal", action="store_true", help="use the terminal, no window")


def add_game_arguments(parser: argparse.ArgumentParser, game: str) -> None:
    game_class = find(game).load()
    group = parser.add_argument_group(f"arguments of {game_class.title}")
    for argument in (*_COMMON, *arguments(game_class.config_class)):
        default = game_class.play_defaults.get(argument.name, argument.default)
        words = argument.help + ("" if default is None else f" (default: {default})")
        options: dict[str, Any] = {"dest": argument.name, "default": argparse.SUPPRESS}
        flag = argument.name.replace("_", "-")
        if argument.kind is bool:
            group.add_argument(f"--no-{flag}", action="store_const", const="false", **options)
            options |= {"nargs": "?", "const": "true"}
        group.add_argument(
            f"--{flag}", metavar=_metavar(argument), help=words.replace("%", "%%"), **options
        )


def keywords(args: argparse.Namespace) -> dict[str, Any]:
    """What was given, as keyword arguments for the functions of ``ocean_envs.play``."""
    given = vars(args).copy()
    del given["traceback"]
    given["game_id"] = given.pop("game")
    for argument in (*_COMMON, *arguments(find(args.game).load().config_class)):
        if argument.name in given:
            given[argument.name] = argument.parse(given[argument.name])
    return given


def _metavar(argument: Argument) -> str:
    if argument.choices:
        return "{" + ",".join(argument.choices) + "}"
    if argument.ranged:
        return "N|LOW,HIGH"
    return {bool: "true|false", str: "TEXT"}.get(argument.kind, "N")
