"""``ocean suite``"""

import argparse
import sys
import textwrap
import warnings
from pathlib import Path

from ocean_envs.cli import COMMANDS, Parser, tidy
from ocean_envs.commands.display import say
from ocean_envs.evaluation.tables import table
from ocean_envs.experiments import flags
from ocean_envs.experiments.comparison import Comparison
from ocean_envs.experiments.report import write_report
from ocean_envs.experiments.results import KEPT_NAME, REFERENCE, Plan, Results
from ocean_envs.experiments.runner import POINTS
from ocean_envs.experiments.suite import KEPT_FLAGS, run_suite
from ocean_envs.experiments.summary import summarise
from ocean_envs.experiments.tasks import LATEST, find_tasks, read_suites
from ocean_envs.experiments.trainers import Trainer
from ocean_envs.files import as_typed
from ocean_envs.training.runs.tensorboard import Board
from ocean_envs.training.runs.tracking import tracked

SEEDS = 3


def make_parser() -> argparse.ArgumentParser:
    ending = "The same command resumes a suite that was stopped or killed."
    parser = Parser("ocean suite", description=COMMANDS["suite"], epilog=ending, allow_abbrev=False)
    add, count, number = parser.add_argument, flags.above_zero(int), flags.above_zero(float)
    add(
        "tasks", nargs="*", help="suites, their tasks, games, ids or settings files (default quick)"
    )
    budget = parser.add_mutually_exclusive_group().add_argument
    budget("--total-steps", type=count, metavar="N", help="for each run (default: each task's own)")
    budget("--seconds", type=number, metavar="S", help="for each run, in place of steps")
    few = flags.above_zero(int, 1000)
    add("--seeds", type=few, metavar="K", help=f"runs of each task (default {SEEDS})")
    add("--dir", type=Path, help="for the results (default: results/TRAINER)")
    add("--points", type=few, metavar="N", help=f"evaluations in a curve (default {POINTS})")
    add("--keep", action="store_const", const=True, help="save each run's policy")
    add("--retry", action="store_true", help="run the failed runs again")
    flags.add_run_flags(parser)
    add("--list", action="store_true", help="show the suites and their tasks")
    return parser


def main(words: list[str]) -> int:
    parser = make_parser()
    args = parser.parse_intermixed_args(tidy(words))
    if args.list and (others := [word for word in words if word != "--list"]):
        parser.error(f"--list runs nothing, so it does not take {others[0]}")
    return _list() if args.list else _run(args)


def _list() -> int:
    tasks, suites = read_suites()
    for name, members in suites.items():
        words = "every task below" if name == "all" else ", ".join(members)
        print(textwrap.fill(f"{f'{name}-v{LATEST}':17}{words}", 100, subsequent_indent=" " * 17))
    rows = [[x.name, x.task["env_id"], x.measure, f"{x.steps:,}"] for x in tasks.values()]
    print("", table(["task", "id", "measure", "steps"], rows, 3), sep="\n")
    return 0


def _run(args: argparse.Namespace) -> int:
    tasks = {task.name: task for task in find_tasks(args.tasks or ["quick"])}
    settings = flags.given_settings(args, [task.task for task in tasks.values()])
    trainer = Trainer.read(args.trainer, [task.tuned() | settings for task in tasks.values()])
    names = "total_steps", "seconds", "clock", "cpus", "gpus", *KEPT_FLAGS
    given = {name: value for name in names if (value := vars(args)[name])}
    seeds = list(range(1, (args.seeds or SEEDS) + 1))
    plan = Plan(settings=settings, seeds=seeds, tasks=tasks, **given)
    folder = (args.dir or Path("results", Path(trainer.path or "ocean-train").stem)).expanduser()

    def ended(results: Results, name: str, seed: int) -> None:
        _tell(results, name, seed)
        _log(results, name, seed, results.plan.wandb)

    budget = Results(folder, plan).budget_in_words()
    say(f"{trainer.name} on {', '.join(tasks)}, with {budget}, into {folder}")
    try:
        with flags.workers_from_flags(args) as pool:
            results = run_suite(folder, trainer, plan, pool, ended, args.retry)
    except KeyboardInterrupt:
        say("\nStopped. The same command goes on.", or_stderr=True)
        raise
    comparison = Comparison({folder.resolve().name: results})
    write_report(comparison, folder / "report.html")
    summarise(comparison)
    print(f"Curves and tables: {folder / 'report.html'}")
    if results.plan.keep:
        print(f"Policies: {folder / KEPT_NAME / 'TASK' / 'seed-N'}")
    print(f"Next: ocean compare {as_typed(folder)} {REFERENCE}")
    if failed := sum(run.error is not None for run in results.runs.values()):
        print(f"ocean: {failed} of the runs failed. --retry runs them again", file=sys.stderr)
    return int(failed > 0)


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
