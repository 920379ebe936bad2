"""Runs a trainer on tasks and seeds, and goes on from what its folder already holds."""

import importlib.metadata
import platform
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from ocean_envs.files import write_whole
from ocean_envs.training.ppo.parallel import cores

from .judging import PATIENCE, POINTS, Outcome, check_trainer, judge
from .results import PLAN_NAME, RUNS_NAME, Plan, Results, claim, read_results
from .tasks import ScoredTask, as_json
from .trainers import Trainer
from .workers import Failure, Workers

#: Told of each run as it ends: the results so far, and the run's task and seed.
Listener = Callable[[Results, str, int], None]
_FIXED = ("settings", "total_steps", "seconds", "clock", "cpus", "gpus")


def run_suite(
    folder: Path,
    trainer: Trainer,
    plan: Plan,
    pool: Workers,
    listener: Listener = lambda *_: None,
    *,
    points: int = POINTS,
    patience: float = PATIENCE,
    retry: bool = False,
) -> Results:
    """More tasks and seeds may join a folder's. ``retry`` runs those that failed again."""
    settings, wanted = plan.settings, list(plan.tasks)
    machine = f"{platform.machine()} {platform.system()}, {cores()} cores"
    machine += f", Ocean {importlib.metadata.version('ocean-envs')}"
    plan = replace(
        plan,
        trainer=trainer.name,
        digest=trainer.digest,
        settings=as_json(settings),
        machine=machine,
    )
    check_trainer(trainer, list(plan.tasks.values()), settings)
    with claim(folder, RUNS_NAME, "suite"):
        results = _joined(folder, plan)
        plan, broken = results.plan, _calibrate(results.plan.tasks, wanted, pool)
        results.save_plan()

        def is_due(name: str, seed: int) -> bool:
            run = results.runs.get((name, seed))
            return run is None or (retry and run.error is not None)

        def job(name: str, seed: int) -> Callable[[], Outcome | Failure]:
            if name in broken:
                return partial(replace, broken[name])
            task = plan.tasks[name]
            return partial(
                judge, trainer, task, plan.allowance(task), seed, settings, points, patience
            )

        due = [(name, seed) for seed in plan.seeds for name in wanted if is_due(name, seed)]
        for (name, seed), outcome in pool.run((key, job(*key)) for key in due):
            if isinstance(outcome, Failure):
                outcome = Outcome(error=outcome.reason, details=outcome.details)
            results.add(name, seed, outcome)
            listener(results, name, seed)
    return results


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
    if not (difference := _difference(earlier.plan, plan)):
        earlier.plan.tasks |= {k: v for k, v in plan.tasks.items() if k not in earlier.plan.tasks}
        earlier.plan.seeds = sorted({*earlier.plan.seeds, *plan.seeds})
        return earlier
    if any(run.value is not None for run in earlier.runs.values()):
        raise ValueError(f"the suite in {folder} has {difference}: use another --dir")
    write_whole(folder / RUNS_NAME, "")  # it holds only failures, of a trainer now mended
    return Results(folder, plan)


def _difference(earlier: Plan, plan: Plan) -> str | None:
    if earlier.trainer != plan.trainer:
        return f"the trainer {earlier.trainer}, not {plan.trainer}"
    if earlier.digest != plan.digest:
        return f"runs of {plan.trainer} from before it was edited"
    for name in _FIXED:
        if (was := getattr(earlier, name)) != (now := getattr(plan, name)):
            return f"{name} {was}, not {now}"
    for name in earlier.tasks.keys() & plan.tasks.keys():
        was, now = (replace(each.tasks[name], random=None, bot=None) for each in (earlier, plan))
        if was != now:
            return f"another task by the name {name}"
    return None
