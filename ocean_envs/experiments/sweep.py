"""Tunes a trainer for score and training time together, with Optuna."""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from typing import Any

from ocean_envs.training.runs.tracking import tracked

from . import flags, studies, sweep_report, trials, workers
from .results import claim
from .sampling import Chooser, Peers, budget_name, make_sampler, settings_of
from .studies import State, optuna
from .sweep_plan import SweepPlan, make_plan, stored_plan, trainer_for
from .tasks import as_json
from .trainers import Trainer

HOPELESS = 10  # when this many trials fail before any works, the fault is not in their settings
FIRST_SEED = 1001  # clear of the seeds with which a suite checks the winner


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
    plan: SweepPlan,
    trainer: Trainer,
    pool: workers.Workers,
    count: int,
    log: Callable[[dict[str, Any]], None] = lambda row: None,
) -> None:
    """Runs `count` more trials. Only this process touches the study: workers need no files."""
    space, each_has = plan.space, plan.flags["seeds"]
    worked = study.get_trials(False, [State.COMPLETE, State.PRUNED])
    chooser, peers = Chooser(study, space), Peers(each.user_attrs["record"] for each in worked)

    def jobs() -> Iterator[tuple[Any, workers.Job]]:
        for _ in range(count):
            trial = chooser.begin()
            settings = settings_of(trial.params, space)
            first = FIRST_SEED + trial.number * each_has
            seeds = range(first, first + each_has)
            bars = peers.bars(settings[budget_name(space)]) if plan.flags["prune"] else []
            yield (trial, settings), partial(trials.run_trial, trainer, plan, seeds, settings, bars)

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


def run(args: argparse.Namespace) -> tuple[Any, SweepPlan]:
    """Runs the trials that the folder's study lacks. A mistake in a new one writes nothing."""
    plan = None if (args.dir / studies.FILE_NAME).exists() else _new_plan(args)
    with ExitStack() as stack:
        stack.enter_context(claim(args.dir, studies.FILE_NAME, "sweep"))
        if (study := studies.find(args.dir)) is None:
            plan, study = plan or _new_plan(args), studies.create(args.dir)
        else:
            plan = stored_plan(study, args)
        wanted, done = plan.flags["trials"], len(studies.finished(study))
        if done < wanted:
            worked = study.get_trials(False, [State.COMPLETE, State.PRUNED])
            trainer = trainer_for(plan, args, bool(worked))
            args.cpus, args.gpus = plan.flags["cpus"], plan.flags["gpus"]
            pool = stack.enter_context(flags.workers_from_flags(args))
        for task in plan.tasks:
            task.with_data_in(args.dir, write=True)
        study.set_user_attr("plan", {"format": studies.FORMAT, **as_json(asdict(plan))})
        again = studies.requeue_unfinished(study)
        print(f"{args.dir}: {done:,} of {wanted:,} trials done, {again} to run again.")
        if done < wanted:
            # With the same seed, a resumed sweep would draw its first trials again.
            study.sampler = make_sampler(plan.flags["sampler"], len(study.get_trials(False)))
            pool.timeout, logs = plan.flags["timeout"], []
            if project := plan.flags["wandb"]:
                name = args.dir.resolve().name
                tracker = tracked(project, args.dir, plan.flags, "trial", name=name, group=name)
                logs.append(stack.enter_context(tracker))
            search(study, plan, trainer, pool, wanted - done, *logs)
    return study, plan


def _new_plan(args: argparse.Namespace) -> SweepPlan:
    if not args.games:
        raise ValueError(f"there is no sweep in {args.dir}")
    if args.gpus and not args.ray:
        workers.LocalWorkers(args.workers, workers.Needs(1, args.gpus))  # or refuses
    return make_plan(args)


def run_from_flags(args: argparse.Namespace) -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if args.report:
        if (study := studies.find(args.dir)) is None:
            raise ValueError(f"there is no sweep in {args.dir}")
        plan = stored_plan(study, args)
    else:
        try:
            study, plan = run(args)
        except KeyboardInterrupt:
            print("\nStopped. The same command goes on, and --report shows the results so far.")
            raise
    sweep_report.write(study, plan, args.dir, args.pick)
