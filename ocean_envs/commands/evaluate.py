"""``ocean evaluate``"""

import argparse
import json
from dataclasses import asdict
from typing import Any

from ocean_envs import training
from ocean_envs.cli import COMMANDS, Parser, tidy
from ocean_envs.commands.flags import json_file
from ocean_envs.commands.periods import periods
from ocean_envs.commands.train_flags import game_flags
from ocean_envs.core.config import Argument
from ocean_envs.evaluation.bounds import bound
from ocean_envs.evaluation.tables import figure, percent, table
from ocean_envs.files import write_whole
from ocean_envs.training.runs.run import load_to_play
from ocean_envs.training.runs.scores import compare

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
    path = json_file(args.json)
    seconds = Argument("--bound-seconds", float, low=0).clean(args.bound_seconds)
    trained = load_to_play(args.run, **{_SETTINGS[k]: given[k] for k in given.keys() & _SETTINGS})
    arguments = game_flags(words, trained.config.env_id, [*_SETTINGS, "json", "bound_seconds"])
    for name in arguments["env_args"].keys() & arguments["eval_args"].keys():
        flag = name.replace("_", "-")
        raise ValueError(f"--{flag} and --eval-{flag} are the same here: give one")
    config = trained.config = training.override(
        trained.config, eval_args=arguments["env_args"] | arguments["eval_args"]
    )
    results, notes = compare(trained), [periods(config)]
    try:
        if seconds and (best := bound(config, seconds)):
            results["bound"] = best
    except TimeoutError:
        notes.append(f"The bound takes over {seconds:g} s: give more with --bound-seconds.")
    except ImportError as error:
        notes.append(f"The bound is left out: {error}")
    if any(0 < result.get("finished", 1) < 1 for result in results.values()):
        limit = config.eval_limit or config.eval_steps
        notes.append(f"Episodes that outlasted {limit:,} steps count as they stood then.")
    print("", _table(config, results), *filter(None, notes), sep="\n")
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


def _table(config: training.Config, results: dict[str, Any]) -> str:
    columns = {"return": f"return in {config.eval_steps:,} steps"} if config.eval_steps else {}
    columns |= {"episode_return": "episode return", "episode_length": "length"}
    if any(result.get("score") for result in results.values()):  # not every game keeps one
        columns["score"] = "score"
    if config.measure not in (None, "return", *columns):
        columns[str(config.measure)] = str(config.measure).replace("_", " ")
    rows = [
        [title, *(_cell(result, name) for name in (*columns, "finished"))]
        for title, result in results.items()
    ]
    return table(["On fresh worlds", *columns.values(), "finished"], rows)


def _cell(result: dict[str, Any], name: str) -> str:
    if name not in result:
        return "-"
    if name == "finished":
        return percent(result[name])
    return figure(result[name], result["margins"].get(name))
