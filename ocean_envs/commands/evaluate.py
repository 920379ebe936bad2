"""``ocean evaluate``"""

import argparse
import json
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from ocean_envs import policies
from ocean_envs.cli import COMMANDS, Parser, tidy
from ocean_envs.commands import flags
from ocean_envs.commands.periods import periods
from ocean_envs.core.config import COMMON, Argument, whole_number
from ocean_envs.evaluation import scores
from ocean_envs.evaluation.bounds import bound
from ocean_envs.evaluation.envs import ocean_game
from ocean_envs.evaluation.players import TRAINED, is_run
from ocean_envs.evaluation.tables import figure, percent, table
from ocean_envs.evaluation.tasks import task_of
from ocean_envs.files import write_whole
from ocean_envs.play.runs import warn_of_withheld

_SETTINGS = {
    "seed": "seed",
    "steps": "eval_steps",
    "num_envs": "eval_envs",
    "greedy": "eval_greedy",
}
_SETTINGS |= {"limit": "eval_limit", "device": "device"}


class Scored(NamedTuple):
    #: A run's settings or a file's metadata, with the task that was played.
    config: Any
    seed: int
    results: dict[str, Any]
    about: dict[str, Any]


def _parser() -> argparse.ArgumentParser:
    ending = "Any other flag goes to the game, as --name VALUE."
    parser = Parser(
        "ocean evaluate", description=COMMANDS["evaluate"], epilog=ending, allow_abbrev=False
    )
    add = parser.add_argument
    add("run", help="a run's folder, a checkpoint, an .onnx file, or a game for its trained player")
    add("--policy", choices=[TRAINED], help="what a game's name means in any case")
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
    given = {_SETTINGS[k]: v for k, v in vars(args).items() if k in _SETTINGS and v is not None}
    path = flags.json_file(args.json)
    seconds = Argument("--bound-seconds", float, low=0).clean(args.bound_seconds)
    if args.policy and is_run(args.run):
        raise ValueError("a run brings its own policy: give a game's id to use another")
    exported = policies.is_file(args.run) or not is_run(args.run)
    config, seed, results, about = (_of_export if exported else _of_run)(args.run, given, words)
    notes = [periods(config)]
    try:
        if seconds and (best := bound(config, seconds, seed)):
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
        report: dict[str, Any] = {"task": asdict(task_of(config)), "seed": seed} | about
        names = {"random play": "random", "trained policy": "policy"}
        for title, result in results.items():
            seated, _, player = title.rpartition(": ")
            place = report.setdefault("policies", {}).setdefault(seated, {}) if seated else report
            place[names.get(player, player)] = result
        write_whole(path, json.dumps(report, indent=2, default=str) + "\n")
    return 0


def _of_run(path: str, given: dict[str, Any], words: list[str]) -> Scored:
    from ocean_envs import training
    from ocean_envs.commands.train_flags import game_flags
    from ocean_envs.training.runs.run import load_to_play
    from ocean_envs.training.runs.scores import compare

    run = load_to_play(path, **given)
    arguments = game_flags(words, run.config.env_id, [*_SETTINGS, "json", "bound_seconds"])
    for name in arguments["env_args"].keys() & arguments["eval_args"].keys():
        flag = name.replace("_", "-")
        raise ValueError(f"--{flag} and --eval-{flag} are the same here: give one")
    config = run.config = training.override(
        run.config, eval_args=arguments["env_args"] | arguments["eval_args"]
    )
    about = {"greedy": config.eval_greedy, "steps": run.steps, "parameters": run.size}
    return Scored(config, config.seed, compare(run), about)


def _of_export(source: str, given: dict[str, Any], words: list[str]) -> Scored:
    """A file or a game's trained player, on the task of the run that made it, with no PyTorch."""
    if "device" in given:
        raise ValueError("--device is for a run: an exported policy plays on the CPU")
    greedy, seed = given.pop("eval_greedy", None), given.pop("seed", 1)
    policy = policies.load(source, greedy)
    parser, entry = Parser("ocean evaluate", allow_abbrev=False), ocean_game(policy.config.env_id)
    if entry:
        flags.add_flags(parser, entry.id, COMMON, {})
    args = parser.parse_args(words)
    arguments = flags.parsed(args, COMMON, entry.id) if entry else {}
    warn_of_withheld(policy, arguments)
    task = replace(task_of(policy.config), **given).with_arguments(eval_args=arguments)
    config, seed = replace(policy.config, **vars(task)), whole_number("seed", seed, 0, 2**63 - 1)
    results = scores.titled(scores.compare(policy, config, seed))
    return Scored(config, seed, results, {"greedy": policy.greedy})


def _table(config: Any, results: dict[str, Any]) -> str:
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
