"""Trains the players that ship, measures them, and writes their table in the manual.

python -m benchmarks.players snake maze     # from ocean_envs/policies/NAME.json
python -m benchmarks.players snake --run runs/a   # exports a run of those settings
python -m benchmarks.players snake --measure      # only measures the file that is there
python -m benchmarks.players                      # only writes the table
"""

import argparse
import hashlib
import json
import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ocean_envs import policies, registry
from ocean_envs.cli import Parser, run_command
from ocean_envs.commands.timing import cpu_name
from ocean_envs.evaluation.envs import evaluation_envs, seats, whole_worlds
from ocean_envs.evaluation.scores import compare, play_fresh_worlds
from ocean_envs.evaluation.tables import figure
from ocean_envs.evaluation.tasks import Task, task_of
from ocean_envs.files import write_whole

MEASURED = Path(__file__).with_name("measured") / "players"
PAGE = Path(__file__).parents[1] / "docs" / "trained.md"
SEED, QUICK_SEED = 2, 3  # settings were tuned on the worlds of seed 1
QUICK_ROWS, QUICK_STEPS = 32, 300


def measure_of(task: Task, results: dict[str, Any]) -> str:
    return task.measure or ("score" if results.get("score") else "episode_return")


def quick(name: str, player: str = "trained") -> dict[str, list[float]]:
    """For a test: by side, the return of a few episodes, cut short, with its 95% margin."""
    policy = policies.load(name)
    task = task_of(policy.config)
    arguments = task.env_args | task.eval_args
    if arguments.get("num_agents") == "all":  # one world would give no margin
        task = task.with_arguments(eval_args={"num_agents": QUICK_ROWS // 4})
    named = arguments.keys() & registry.find(name).load().cheaper_when_less
    if cheaper := [each for each in named if each.startswith("bot_")]:
        task = replace(task, eval_args=task.eval_args | dict.fromkeys(cheaper, 1))
    arguments = task.env_args | task.eval_args
    rows = max(whole_worlds(QUICK_ROWS, arguments), 8 * seats(arguments))
    task = replace(task, eval_envs=rows, eval_steps=0, eval_limit=QUICK_STEPS, measure=None)
    with closing(evaluation_envs(task)) as envs:
        sides, limit = policy.sides(envs.unwrapped.game), envs.unwrapped.max_episode_steps
    if not 0 < limit <= QUICK_STEPS:
        task = replace(task, eval_args=task.eval_args | {"max_episode_steps": QUICK_STEPS})
    who = policy if player == "trained" else player
    results = {
        side: play_fresh_worlds(task, who, QUICK_SEED, seats=own, margins=True)
        for side, own in sides.items()
    }
    return {k: [r["episode_return"], r["margins"]["episode_return"]] for k, r in results.items()}


def pass_marks(name: str) -> dict[str, dict[str, float]]:
    """What :func:`quick` must reach: its present figure, less the margin and 1% of its lead.

    However wide the margin, it must keep half of its lead over random play.
    """
    own, at_random = quick(name), quick(name, "random")
    marks = {}
    for side, (mean, margin) in own.items():
        lead = mean - (random := at_random[side][0])
        marks[side] = {"least": mean - min(margin + lead / 100, lead / 2), "random": random}
    return marks


def digest(name: str) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, policies.files(name)))).hexdigest()[:16]


def scores(name: str) -> dict[str, Any]:
    """By side, each player's mean and margin on the task in the file."""
    policy = policies.load(name)
    task, sides = task_of(policy.config), {}
    for side, results in compare(policy, policy.config, SEED).items():
        measure = measure_of(task, results["trained policy"])
        sides[side] = {"measure": measure} | {
            title.split()[0]: [each[measure], each["margins"].get(measure)]
            for title, each in results.items()
        }
    return sides


def retrain(name: str, folder: str | None) -> dict[str, Any]:
    from ocean_envs import training

    if folder is None:
        run = training.train(settings=policies.FOLDER / f"{name}.json", clock="process")
    else:
        run = training.load(folder, device="cpu")
    if run.config.env_id != registry.find(name).id:
        raise ValueError(f"that is a run of {run.config.env_id}, not of {name}")
    training.export_all(run, policies.FOLDER / f"{name}.onnx", half=True)
    seconds = round(run.seconds, 1)
    return {"steps": run.steps, "seconds": seconds, "parameters": run.size, "on": cpu_name()}


def table() -> str:
    head = ["player", "measure", "random", "bot", "trained", "kB", "steps", "seconds"]
    rows = [head, ["---"] * len(head)]
    for entry in policies.shipped():
        record = json.loads((MEASURED / f"{entry.name}.json").read_text("utf-8"))
        size = sum(path.stat().st_size for path in policies.files(entry.id)) / 1000
        costs = [f"{size:,.0f}", f"{record['steps'] / 1e6:,.0f}M", f"{record['seconds']:,.0f}"]
        for side, own in record["scores"].items():
            link = f"[{entry.name}](games/{entry.listed_name}.md)" + f", {side}" * bool(side)
            cells = [_cell(*own.get(player, (None, None))) for player in head[2:5]]
            rows.append([link, own["measure"].replace("_", " "), *cells, *costs])
            costs = [""] * len(costs)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(mean: float | None, margin: float | None) -> str:
    return "" if mean is None else figure(mean, margin)


def main(words: list[str]) -> None:
    parser = Parser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="games or ids")
    parser.add_argument("--run", metavar="FOLDER", help="export this run, and do not train")
    parser.add_argument("--measure", action="store_true", help="neither train nor export")
    args = parser.parse_args(words)
    if args.run and (args.measure or len(args.names) != 1):
        raise ValueError("--run goes with one name, and without --measure")
    for name in [registry.find(each).name for each in args.names]:
        path = MEASURED / f"{name}.json"
        record = json.loads(path.read_text("utf-8")) if args.measure else retrain(name, args.run)
        record |= {"digest": digest(name), "scores": scores(name), "quick": pass_marks(name)}
        lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items()]
        write_whole(path, "{\n" + ",\n".join(lines) + "\n}\n")
        print(name, json.dumps(record["scores"]), flush=True)
    if not args.names:
        page = PAGE.read_text("utf-8")
        write_whole(
            PAGE, re.sub(r"^\| player \|.*?\n\n", f"{table()}\n\n", page, flags=re.M | re.S)
        )


if __name__ == "__main__":
    run_command(main)
