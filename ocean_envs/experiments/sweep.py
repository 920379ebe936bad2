"""Tunes a trainer for score and training time together, with Optuna."""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from ocean_envs.training.runs.tracking import tracked
from ocean_envs.training.settings.files import read_json

from . import studies, sweep_report, trials, workers
from .flags import above_zero, add_run_flags, workers_from_flags
from .sampling import Chooser, Peers, budget_name, make_sampler, settings_of
from .studies import State, optuna
from .sweep_plan import check_same_plan, make_plan, trainer_for
from .tasks import EVALUATION_ROWS
from .trainers import OCEAN_TRAIN, Trainer

HOPELESS = 10  # when this many trials fail before any works, the fault is not in their settings
FIRST_SEED = 1000  # clear of the seeds with which a suite checks the winner


def record(study: Any, trial: Any, settings: dict[str, Any], result: Any) -> tuple[Any, str]:
    """Stores how a trial ended. Returns it as stored, and in words."""
    if isinstance(result, workers.Failure):
        trial.set_user_attr("error", f"{result.reason}\n{result.details}".strip())
        return study.tell(trial, state=State.FAIL), f"failed: {result.reason}"
    trial.set_user_attr("record", {"settings": settings, **asdict(result)})
    words = f"score {result.score:6.3f} in {result.seconds:.2f} s"
    if result.pruned:
        return study.tell(trial, state=State.PRUNED), f"{words}, pruned"
    return study.tell(trial, [result.score, result.seconds]), words


def search(
    study: Any,
    pool: workers.Workers,
    count: int,
    prune: bool = True,
    trainer: Trainer = OCEAN_TRAIN,
    log: Callable[[dict[str, Any]], None] = lambda row: None,
) -> None:
    """Runs `count` more trials. Only this process touches the study: workers need no files."""
    plan = study.user_attrs["plan"]
    games, space = [trials.Game(**game) for game in plan["games"]], plan["space"]
    worked = study.get_trials(False, [State.COMPLETE, State.PRUNED])
    chooser, peers = Chooser(study, space), Peers(each.user_attrs["record"] for each in worked)

    def jobs() -> Iterator[tuple[Any, workers.Job]]:
        for _ in range(count):
            trial = chooser.begin()
            settings = settings_of(trial.params, space)
            first = FIRST_SEED + trial.number * plan["seeds"]
            seeds = range(first, first + plan["seeds"])
            bars = peers.bars(settings[budget_name(space)]) if prune else []
            changes = (plan.get("keywords") or {}) | settings
            yield (trial, settings), partial(trials.run_trial, games, seeds, changes, bars, trainer)

    began, own, cost, failures = time.monotonic(), time.process_time(), 0.0, 0
    for done, ((trial, settings), result) in enumerate(pool.run(jobs()), 1):
        stored, words = record(study, trial, settings, result)
        chooser.ended(stored)
        print(f"trial {stored.number:5}  {words}", flush=True)
        if isinstance(result, workers.Failure):
            failures += 1
            if failures == done == min(HOPELESS, count) and not worked:
                raise ValueError(f"every trial failed. The last: {result.reason}\n{result.details}")
        else:
            peers.add(stored.user_attrs["record"])
            cost += result.cost
            given = {f"settings/{name}": value for name, value in settings.items()}
            log({"trial": stored.number, **asdict(result), **given})
    wall, own = time.monotonic() - began, time.process_time() - own
    print(
        f"\n{count:,} trials in {wall:,.0f} s: {3600 * count / wall:,.0f} an hour. "
        f"Processor time: {cost:,.0f} s in trials and {own:,.0f} s in choosing and storing them, "
        f"or {3600 * (count - failures) / (cost + own):,.0f} unfailed trials an hour on one core."
    )


def read_space(path: str) -> dict[str, Any]:
    try:
        return read_json(path)
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_game_flags(parser: argparse.ArgumentParser) -> None:
    add, rows = parser.add_argument, EVALUATION_ROWS
    add("games", nargs="*", help='names of games or suites, ids, settings files, or "all"')
    add("--measure", help="episode_return, score, return, or a game's extra")
    add("--eval-envs", type=above_zero(int), help=f"episodes in an evaluation (default {rows})")
    add_run_flags(parser)
    parser.set_defaults(scoring={}, trainer=None, settings=None, wandb=None)


def parse_flags(parser: argparse.ArgumentParser, flags: list[str]) -> argparse.Namespace:
    """``parser`` has the flags of :func:`add_game_flags`."""
    add, count, number = parser.add_argument, above_zero(int), above_zero(float)
    add("--trials", type=count, default=100, help="in all, earlier ones included (default 100)")
    budget = parser.add_mutually_exclusive_group().add_argument
    budget("--seconds", type=number, nargs="+", metavar="S", help="a run's lowest and highest")
    budget("--total-steps", type=count, nargs="+", metavar="N", help="the same, in steps")
    add("--seeds", type=count, help="runs of each game in a trial (default 1)")
    add("--space", type=read_space, metavar="FILE", help="JSON of each setting's choices or range")
    add("--sampler", choices=["tpe", "nsga2", "random"], default="tpe")
    add("--no-prune", action="store_true", help="run every trial to its end")
    add("--dir", type=Path, help="the sweep's folder (default: runs/sweep-GAMES)")
    add("--report", action="store_true", help="run nothing: only write the plots and settings")
    add("--tolerance", type=float, default=0.02, help="score to give up for speed (default 0.02)")
    add("--pick", type=int, metavar="TRIAL", help="write this trial's settings as the best")
    args = parser.parse_intermixed_args(flags)
    if not args.games and not args.dir:
        parser.error("name the games to tune, or the --dir of a sweep")
    if not args.tolerance >= 0:
        parser.error("--tolerance must be 0 or more")
    names = (Path(name.rpartition(":")[2]).stem.lower() for name in args.games)
    args.dir = (args.dir or Path("runs", f"sweep-{'-'.join(names)}")).expanduser()
    return args


def run(args: argparse.Namespace, plan: dict[str, Any] | None) -> Any:
    """Runs the trials that the folder's study lacks, and returns it."""
    with ExitStack() as stack:
        stack.enter_context(studies.claim(args.dir))
        if (study := studies.find(args.dir)) is None:
            if plan is None:
                raise ValueError(f"{args.dir / studies.FILE_NAME} is not a study of Ocean's")
            study = studies.create(args.dir, plan)
        plan = study.user_attrs["plan"]
        check_same_plan(args, plan)
        again, done = studies.requeue_unfinished(study), len(studies.finished(study))
        print(f"{args.dir}: {done:,} of {args.trials:,} trials done, {again} to run again.")
        if done >= args.trials:
            return study
        # With the same seed, a resumed sweep would draw its first trials again.
        study.sampler = make_sampler(args.sampler, len(study.get_trials(deepcopy=False)))
        trainer, logs = trainer_for(args, plan), {}
        if args.wandb:
            name = args.dir.resolve().name
            tracker = tracked(args.wandb, args.dir, plan["flags"], "trial", name=name, group=name)
            logs["log"] = stack.enter_context(tracker)
        args.cpus, args.gpus = plan["flags"].get("cpus"), plan["flags"].get("gpus")
        pool = stack.enter_context(workers_from_flags(args))
        search(study, pool, args.trials - done, not args.no_prune, trainer, **logs)
    return study


def run_from_flags(args: argparse.Namespace) -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = studies.find(args.dir) if args.report else None
    is_new = study is None and (args.report or not studies.has_plan(args.dir))
    if is_new and (args.report or not args.games):
        raise ValueError(f"there is no sweep in {args.dir}")
    if not args.report:
        if is_new and args.gpus and not args.ray:
            workers.LocalWorkers(args.workers, None, workers.Needs(1, args.gpus))  # or refuses
        try:
            study = run(args, make_plan(args) if is_new else None)
        except KeyboardInterrupt:
            print("\nStopped. The same command goes on, and --report shows the results so far.")
            raise
    sweep_report.write(study, args.dir, args.tolerance, args.pick)
