"""Evaluates, watches, records or plays against a trained policy, as the `ocean` command does.

    python examples/enjoy.py evaluate RUN
    python examples/enjoy.py watch RUN
    python examples/enjoy.py record RUN out.gif
    python examples/enjoy.py play RUN

RUN is a run's folder or a checkpoint. Any other flag goes to the game, as --name VALUE.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np

from ocean_envs import play, training
from ocean_envs.evaluation.scores import play_fresh_worlds, random_player  # noqa: F401
from ocean_envs.play.runs import MOST_AGENTS_SHOWN  # noqa: F401 (for programs that import it here)
from ocean_envs.training.settings.flags import game_flags


def evaluate(
    config: training.Config, player: training.Policy | str | Callable[..., Any]
) -> dict[str, Any]:
    """Plays fresh worlds with a policy, "random", "bot" or a function: see `training.evaluate`."""
    return play_fresh_worlds(config, player)


def compare(run: training.Run) -> None:
    """Prints how the policy does beside random play and the game's bot."""
    training.compare(run)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ("evaluate", "watch", "record", "play"):
        command = commands.add_parser(name, allow_abbrev=False, argument_default=argparse.SUPPRESS)
        command.add_argument("run", help="a run's folder, or a checkpoint")
        command.add_argument("--seed", type=int)
        command.add_argument(
            "--greedy", action=argparse.BooleanOptionalAction, help="take the likeliest action"
        )
        if name == "evaluate":
            command.add_argument("--num-envs", type=int, help="rows to evaluate")
        if name == "record":
            command.add_argument("path", help="the GIF or MP4 to write")
            command.add_argument("--skip", type=int, help="steps to play before it begins")
        if name in ("watch", "play"):
            command.add_argument("--terminal", action="store_true", help="open no window")
        if name != "play":
            command.add_argument("--steps", type=int)
    return parser


def as_function(run: training.Run) -> play.Policy:
    return training.load_policy(run)


def main(flags: list[str]) -> None:
    known, rest = make_parser().parse_known_args(flags)
    options = vars(known)
    command, run = options.pop("command"), training.load(options.pop("run"))
    given = game_flags(rest, run.config.env_id, [])
    arguments = given["env_args"] | given["eval_args"]
    run.config = training.override(
        run.config, eval_greedy=options.pop("greedy", run.config.eval_greedy)
    )
    if command == "evaluate":
        names = {"seed": "seed", "steps": "eval_steps", "num_envs": "eval_envs"}
        settings = {names[name]: value for name, value in options.items()}
        run.config = training.override(run.config, eval_args=arguments, **settings)
        return compare(run)

    show = getattr(play, command)
    result = show(run.config.env_id, policy=as_function(run), **options, **arguments)
    if command == "record":
        print(f"Recorded {result}")
    elif result:
        print(f"Mean score in {len(result)} episodes: {np.mean(result):,.1f}")


if __name__ == "__main__":
    training.run_command(main)
