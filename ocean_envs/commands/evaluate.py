"""``ocean evaluate``"""

import argparse
import json
from dataclasses import asdict
from typing import Any

from ocean_envs import training
from ocean_envs.cli import COMMANDS, Parser, tidy
from ocean_envs.core.config import Argument
from ocean_envs.files import check_writable, write_whole
from ocean_envs.training.settings.flags import game_flags

_SETTINGS = {
    "seed": "seed",
    "steps": "eval_steps",
    "num_envs": "eval_envs",
    "greedy": "eval_greedy",
}
_SETTINGS |= {"limit": "eval_limit", "device": "device"}


def _parser() -> argparse.ArgumentParser:
    ending = "Any other flag goes to the game, as --name VALUE."
    parser = Parser(
        "ocean evaluate", description=COMMANDS["evaluate"], epilog=ending, allow_abbrev=False
    )
    add = parser.add_argument
    add("run", help="a run's folder, or a checkpoint")
    add("--json", metavar="FILE", help="also write every result here")
    add("--seed", type=int, metavar="N", help="of the worlds (default: the run's)")
    add("--num-envs", "--eval-envs", type=int, metavar="N", help="rows, each with one episode")
    add("--steps", "--eval-steps", type=int, metavar="N", help="to sum the return over")
    add("--limit", "--eval-limit", type=int, metavar="N", help="steps for episodes to end in")
    add(
        "--greedy",
        "--eval-greedy",
        action=argparse.BooleanOptionalAction,
        help="take the likeliest action",
    )
    add(
        "--bound-seconds",
        type=float,
        default=300,
        metavar="S",
        help="to spend on a game's bound on the score (default: 300); 0 leaves it out",
    )
    add("--device", help="auto (the default), cpu, cuda or mps")
    return parser


def main(words: list[str]) -> int:
    args, words = _parser().parse_known_args(tidy(words))
    given = {name: value for name, value in vars(args).items() if value is not None}
    path = check_writable(given["json"]) if "json" in given else None
    if path and path.is_file() and path.suffix == ".pt":
        raise ValueError(f"--json would overwrite the checkpoint {path}")
    seconds = Argument("--bound-seconds", float, low=0).clean(args.bound_seconds)
    trained = training.load(args.run, **{_SETTINGS[k]: given[k] for k in given.keys() & _SETTINGS})
    arguments = game_flags(words, trained.config.env_id, [*_SETTINGS, "json", "bound_seconds"])
    for name in arguments["env_args"].keys() & arguments["eval_args"].keys():
        flag = name.replace("_", "-")
        raise ValueError(f"--{flag} and --eval-{flag} are the same here: give one")
    config = trained.config = training.override(
        trained.config, eval_args=arguments["env_args"] | arguments["eval_args"]
    )
    results = training.compare(trained, seconds)
    if path:
        report: dict[str, Any] = {
            "task": asdict(config.task),
            "seed": config.seed,
            "greedy": config.eval_greedy,
        }
        report |= {"steps": trained.steps, "parameters": trained.size}
        names = {"random play": "random", "trained policy": "policy"}
        for title, result in results.items():
            seated, _, player = title.rpartition(": ")
            place = report.setdefault("policies", {}).setdefault(seated, {}) if seated else report
            place[names.get(player, player)] = result
        write_whole(path, json.dumps(report, indent=2, default=str) + "\n")
    return 0
