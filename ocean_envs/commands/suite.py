"""``ocean suite``"""

import argparse
import sys
import textwrap
import warnings
from pathlib import Path

from ocean_envs.cli import COMMANDS, Parser, tidy
from ocean_envs.experiments import flags
from ocean_envs.experiments.comparison import Comparison
from ocean_envs.experiments.judging import PATIENCE, POINTS, takes_config
from ocean_envs.experiments.report import csv_paths, in_words, write_report
from ocean_envs.experiments.results import REFERENCE, Plan, Results
from ocean_envs.experiments.suite import run_suite
from ocean_envs.experiments.table import print_table
from ocean_envs.experiments.tasks import LATEST, find_tasks, read_suites
from ocean_envs.experiments.trainers import Trainer
from ocean_envs.files import as_typed, check_writable
from ocean_envs.training.runs.display import say
from ocean_envs.training.runs.reports import Board
from ocean_envs.training.runs.tracking import tracked

SEEDS = 3


def _parser() -> argparse.ArgumentParser:
    ending = "The same command resumes a suite that was stopped or killed."
    parser = Parser("ocean suite", description=COMMANDS["suite"], epilog=ending, allow_abbrev=False)
    add, count, number = parser.add_argument, flags.above_zero(int), flags.above_zero(float)
    add(
        "tasks", nargs="*", help="suites, their tasks, games, ids or settings files (default quick)"
    )
    flags.add_trainer_flags(parser)
    budget = parser.add_mutually_exclusive_group().add_argument
    budget("--total-steps", type=count, metavar="N", help="for each run (default: each task's own)")
    budget("--seconds", type=number, metavar="S", help="for each run, in place of steps")
    few = flags.above_zero(int, 1000)
    add("--seeds", type=few, metavar="K", help=f"runs of each task (default {SEEDS})")
    add("--dir", type=Path, help="for the results (default: results/TRAINER)")
    add("--points", type=few, metavar="N", help=f"evaluations in a curve (default {POINTS})")
    add("--patience", type=number, metavar="S", help=f"to wait for a step (default {PATIENCE:g})")
    add("--retry", action="store_true", help="run the failed runs again")
    flags.add_run_flags(parser)
    add("--list", action="store_true", help="show the suites and their tasks")
    add("--compare", nargs="+", metavar="DIR", help=f'results, or "{REFERENCE}", for a report')
    add("--out", type=Path, metavar="FILE", help="of --compare (default report.html)")
    return parser


def main(words: list[str]) -> int:
    parser = _parser()
    args = parser.parse_intermixed_args(tidy(words))
    given = {name for name, value in vars(args).items() if value}
    for mode, takes in (("list", {"list"}), ("compare", {"compare", "out"})):
        if mode in given and (others := sorted(given - takes)):
            name = args.tasks[0] if others[0] == "tasks" else f"--{others[0].replace('_', '-')}"
            parser.error(f"--{mode} runs nothing, so it does not take {name}")
    if args.list:
        return _list()
    if args.compare:
        return _compare(args.compare, (args.out or Path("report.html")).expanduser())
    if args.out:
        parser.error("--out goes with --compare. A suite writes to --dir")
    return _run(args)


def _list() -> int:
    tasks, suites = read_suites()
    for name, members in suites.items():
        words = "every task below" if name == "all" else ", ".join(members)
        print(textwrap.fill(f"{f'{name}-v{LATEST}':17}{words}", 100, subsequent_indent=" " * 17))
    print(f"\n{'task':23}{'id':38}{'measure':16}{'steps':>9}")
    for name, task in tasks.items():
        print(f"{name:23}{task.task['env_id']:38}{task.measure:16}{task.steps:9,}")
    return 0


def _compare(folders: list[str], path: Path) -> int:
    check_writable(path, ".html", ".htm")
    for each in csv_paths(path):
        check_writable(each)
    comparison = Comparison.of_folders(folders)
    write_report(comparison, path)
    _summarise(comparison)
    print(f"Wrote {path}, with its data in {' and '.join(map(str, csv_paths(path)))}")
    return 0


def _summarise(comparison: Comparison) -> None:
    if not comparison.shared:
        return
    print(
        f"\nInterquartile mean over {len(comparison.shared)} of the tasks, with its 95% interval:"
    )
    for label in comparison.results:
        print(f"  {in_words(comparison.aggregates(label)['interquartile mean'])}  {label}")
    for (ours, theirs), chance in comparison.improvements().items():
        print(f"The chance that a run of {ours} beats one of {theirs}: {in_words(chance)}")
    if comparison.budgets_differ():
        print("Their budgets differ.")


def _run(args: argparse.Namespace) -> int:
    trainer = Trainer.read(args.trainer)
    tasks = {task.name: task for task in find_tasks(args.tasks or ["quick"])}
    plan = Plan(
        settings=flags.given_settings(args, takes_config(trainer)),
        total_steps=args.total_steps,
        seconds=args.seconds,
        clock=args.clock or "wall",
        cpus=args.cpus or 1,
        gpus=args.gpus or 0.0,
        seeds=list(range(1, (args.seeds or SEEDS) + 1)),
        tasks=tasks,
    )
    folder = (args.dir or Path("results", Path(trainer.path or "ocean-train").stem)).expanduser()

    def ended(results: Results, name: str, seed: int) -> None:
        _tell(results, name, seed)
        _log(results, name, seed, args.wandb)

    points, patience = args.points or POINTS, args.patience or PATIENCE
    say(f"{trainer.name} on {', '.join(tasks)}, with {plan.budget_in_words()}, into {folder}")
    try:
        with flags.workers_from_flags(args) as pool:
            results = run_suite(
                folder,
                trainer,
                plan,
                pool,
                ended,
                retry=args.retry,
                points=points,
                patience=patience,
            )
    except KeyboardInterrupt:
        say("\nStopped. The same command goes on.", or_stderr=True)
        raise
    comparison = Comparison({folder.resolve().name: results})
    write_report(comparison, folder / "report.html")
    print()
    print_table({name: _row(results, name) for name in results.plan.tasks if results.of(name)}, {})
    _summarise(comparison)
    print(f"Curves and tables: {folder / 'report.html'}")
    print(f"Next: ocean suite --compare {as_typed(folder)} {REFERENCE}")
    if failed := sum(run.error is not None for run in results.runs.values()):
        print(f"ocean: {failed} of the runs failed. --retry runs them again", file=sys.stderr)
    return int(failed > 0)


def _row(results: Results, name: str) -> dict[str, object]:
    task, runs = results.plan.tasks[name], results.of(name)
    if not (done := [run for run in runs if run.value is not None]):
        return {"error": runs[0].error or runs[0].declined, "declined": bool(runs[0].declined)}
    row = {"values": [run.value for run in done], "steps": [run.steps for run in done]}
    return row | {"random": task.random, "bot": task.bot, "scores": results.scores(name)}


def _tell(results: Results, name: str, seed: int) -> None:
    run, plan = results.runs[name, seed], results.plan
    if run.value is None:
        words = f"declined: {run.declined}" if run.declined else f"failed: {run.error}"
    else:
        words = f"{plan.tasks[name].scale(run.value):.3f} in {run.seconds:.1f} s"
        words += ", stopped past its budget" * run.stopped
    say(f"{len(results.runs)}/{len(plan.tasks) * len(plan.seeds)}  {name}, seed {seed}: {words}")


def _log(results: Results, name: str, seed: int, project: str | None) -> None:
    """A run's curve, for TensorBoard and perhaps Weights & Biases."""
    plan, task = results.plan, results.plan.tasks[name]
    rows = [
        {"steps": steps, "seconds": seconds, f"{name}/score": task.scale(value)}
        for steps, seconds, value in results.runs[name, seed].curve
    ]
    if not rows:
        return
    try:
        (place := results.folder / "tensorboard" / name / f"seed-{seed}").mkdir(0o777, True, True)
        board = Board(place, 0)
        for row in rows:
            board.add(row)
    except OSError as error:
        warnings.warn(f"the suite goes on without a TensorBoard log: {error}", stacklevel=1)
    if project:
        settings = {"trainer": plan.trainer, "task": name, "seed": seed, **plan.settings}
        naming = {
            "name": f"{name}-{seed}",
            "group": results.folder.resolve().name,
            "job_type": name,
        }
        with tracked(project, results.folder, settings, "steps", **naming) as log:
            for row in rows:
                log(row)
