"""Runs a trainer on tasks and seeds, and goes on from what its folder already holds."""

import importlib.metadata
import platform
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ocean_envs.files import write_whole
from ocean_envs.training.ppo.parallel import cores

from .hosting import SIZES, chosen, config_for, refuse_idle
from .results import PLAN_NAME, RUNS_NAME, Outcome, Plan, Results, claim, read_results
from .runner import POINTS, run_trainer
from .tasks import ScoredTask, as_json, trainer_settings
from .trainers import Trainer
from .workers import Failure, Workers

#: Told of each run as it ends: the results so far, and the run's task and seed.
Listener = Callable[[Results, str, int], None]
_FIXED = ("total_steps", "seconds", "clock", "cpus", "gpus", "points", "keep")
KEPT_FLAGS = ("points", "keep", "patience", "timeout", "wandb")  # if they are not given again


def run_suite(
    folder: Path,
    trainer: Trainer,
    plan: Plan,
    pool: Workers,
    listener: Listener = lambda *_: None,
    retry: bool = False,
) -> Results:
    """More tasks and seeds may join a folder's. ``retry`` runs those that failed again."""
    settings, wanted = plan.settings, list(plan.tasks)
    machine = f"{platform.machine()} {platform.system()}, {cores()} cores"
    machine += f", Ocean {importlib.metadata.version('ocean-envs')}"
    plan = replace(plan, trainer=trainer.name, digest=trainer.digest, machine=machine)
    _check(trainer, plan)
    with claim(folder, RUNS_NAME, "suite"):
        with trainer.loaded():
            results = _joined(folder, replace(plan, settings=as_json(settings)))
        plan, pool.timeout = results.plan, results.plan.timeout
        broken = _calibrate(plan.tasks, wanted, pool)
        plan.points = plan.points or POINTS
        results.save_plan()

        def is_due(name: str, seed: int) -> bool:
            run = results.runs.get((name, seed))
            return run is None or (retry and run.error is not None)

        def job(name: str, seed: int) -> Callable[[], Outcome | Failure]:
            if name in broken:
                return partial(replace, broken[name])
            means = (task := plan.tasks[name]), plan.allowance(task), seed, settings
            return partial(run_trainer, trainer, *means, plan.points or POINTS)

        due = [(name, seed) for seed in plan.seeds for name in wanted if is_due(name, seed)]
        for (name, seed), outcome in pool.run((key, job(*key)) for key in due):
            if isinstance(outcome, Failure):
                outcome = Outcome(error=outcome.reason, details=outcome.details)
            elif plan.keep and outcome.value is not None and not outcome.files:
                outcome = Outcome(error="--keep: the trainer saved nothing in budget.folder")
            results.add(name, seed, outcome)
            listener(results, name, seed)
    return results


def _check(trainer: Trainer, plan: Plan) -> None:
    """Raises what would fail every run of a task."""
    if trainer.path:
        return trainer.check_keywords(plan.settings)
    with trainer.loaded():
        usual = [config_for(task, plan.settings) for task in plan.tasks.values()]
        refuse_idle(chosen(plan.settings), usual)
        for task, config in zip(plan.tasks.values(), usual, strict=True):
            used = config_for(task, plan.settings, plan.allowance(task).steps)
            for name in (x for x in SIZES if getattr(used, x) != getattr(config, x)):
                print(f"{task.name} takes {name}={getattr(used, name)}, to fit the budget")


def _calibrate(tasks: dict[str, ScoredTask], names: list[str], pool: Workers) -> dict[str, Failure]:
    """Gives each task that has no scale its own. Returns those that cannot be played."""
    broken = {}
    jobs = [(name, tasks[name].calibrated) for name in names if tasks[name].random is None]
    for name, result in pool.run(jobs):
        if isinstance(result, Failure):
            broken[name] = result
        else:
            tasks[name] = result
    return broken


def _joined(folder: Path, plan: Plan) -> Results:
    """The folder's results, with the plan's further tasks and seeds."""
    if not (folder / PLAN_NAME).exists():
        if (folder / RUNS_NAME).stat().st_size:
            raise ValueError(f"{folder} has runs but no {PLAN_NAME}: use another --dir")
        return Results(folder, plan)
    earlier = read_results(folder)
    was = earlier.plan
    was.points = was.points or plan.points  # the first release did not store them
    plan = replace(plan, **{x: getattr(was, x) for x in KEPT_FLAGS if getattr(plan, x) is None})
    if not (difference := _difference(was, plan)):
        tasks = {name: task.with_data_in(folder) for name, task in was.tasks.items()}
        for name, task in plan.tasks.items():  # as it was just found, on the folder's scale
            stored = tasks.get(name, task)
            tasks[name] = replace(task, random=stored.random, bot=stored.bot)
        seeds = sorted({*was.seeds, *plan.seeds})
        earlier.plan = replace(plan, tasks=tasks, seeds=seeds, machine=was.machine)
        return earlier
    if any(run.value is not None for run in earlier.runs.values()):
        raise ValueError(f"the suite in {folder} has {difference}: use another --dir")
    write_whole(folder / RUNS_NAME, "")  # it holds only failures, of a trainer now mended
    return Results(folder, plan)


def _difference(earlier: Plan, plan: Plan) -> str | None:
    if earlier.trainer != plan.trainer:
        return f"the trainer {earlier.trainer}, not {plan.trainer}"
    for name in _FIXED:
        if (was := getattr(earlier, name)) != (now := getattr(plan, name)):
            return f"{name} {was}, not {now}"
    for task in plan.tasks.values():
        before = earlier.tasks.get(task.name, task)
        if (before.task, before.steps) != (task.task, task.steps):
            return f"another task by the name {task.name}"
        was, now = earlier.settings, plan.settings
        if plan.trainer == Trainer().name:  # what counts is what they come to
            was, now = _in_effect(before, was), _in_effect(task, now)
        for name in sorted(was.keys() | now.keys()):
            if (old := was.get(name, "unset")) != (new := now.get(name, "unset")):
                return f"the setting {name} {old}, not {new}"
    if earlier.digest != plan.digest:
        return f"runs of {plan.trainer} from before its code was edited"
    return None


def _in_effect(task: ScoredTask, settings: dict[str, Any]) -> dict[str, Any]:
    try:
        return as_json(trainer_settings(config_for(task, settings)))
    except ValueError:  # such as of a class that has gone since
        return settings
