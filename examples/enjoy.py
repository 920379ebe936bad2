"""Evaluates, watches, records or plays against a policy that ppo.py trained.

    python examples/enjoy.py evaluate RUN
    python examples/enjoy.py watch RUN
    python examples/enjoy.py record RUN out.gif
    python examples/enjoy.py play RUN

RUN is a run's folder or a checkpoint. Any other flag goes to the game, as --name VALUE.
"""

import argparse
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from ocean_envs import play

if TYPE_CHECKING or __package__:
    from . import harness, ppo
else:
    import harness
    import ppo

MOST_AGENTS_SHOWN = 64  # stands for num_agents "all" on screen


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
            command.add_argument("path", help="the GIF to write")
            command.add_argument("--skip", type=int, help="steps to play before it begins")
        if name in ("watch", "play"):
            command.add_argument("--terminal", action="store_true", help="open no window")
        if name != "play":
            command.add_argument("--steps", type=int)
    return parser


def as_function(run: ppo.Run) -> play.Policy:
    """The policy for a world whose number of rows shows only at its first step."""
    players: list[ppo.Player] = []

    def act(obs: np.ndarray, info: dict[str, Any], first: np.ndarray) -> np.ndarray:
        if not players:
            players.append(ppo.Player(run.policy, len(obs), run.config.eval_greedy))
        return players[0](obs, info, first)

    return act


def main(flags: list[str]) -> None:
    known, rest = make_parser().parse_known_args(flags)
    options = vars(known)
    command, run = options.pop("command"), ppo.load(options.pop("run"))
    given = harness.game_flags(rest, run.config.env_id)
    config = run.config = harness.override(
        run.config,
        eval_args=given["env_args"] | given["eval_args"],
        eval_greedy=options.pop("greedy", run.config.eval_greedy),
    )
    if command == "evaluate":
        names = {"seed": "seed", "steps": "eval_steps", "num_envs": "eval_envs"}
        run.config = harness.override(config, **{names[k]: v for k, v in options.items()})
    with closing(harness.evaluation_envs(run.config)) as envs:
        harness.check_spaces(run.policy, envs)
    if command == "evaluate":
        return harness.compare(run, ppo.evaluate)

    harness.torch.set_num_threads(1)  # one world is too little work to share
    arguments = config.env_args | config.eval_args
    for name in ("autoreset_mode", "copy", "num_threads"):
        arguments.pop(name, None)
    if arguments.get("num_agents") == "all":
        arguments["num_agents"] = min(config.num_envs, MOST_AGENTS_SHOWN)
    if command == "play" and arguments.get("num_agents", 1) == 1:
        for name in {"num_agents", "num_bots"} - given["env_args"].keys():
            arguments.pop(name, None)  # the policy trained alone: let the game seat both
    result = getattr(play, command)(config.env_id, policy=as_function(run), **options, **arguments)
    if command == "record":
        print(f"Recorded {result}")
    elif result:
        print(f"Mean score in {len(result)} episodes: {np.mean(result):,.1f}")


if __name__ == "__main__":
    harness.run_command(main)
