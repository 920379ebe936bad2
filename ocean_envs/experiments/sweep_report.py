"""What a sweep found: the front of score against time, two plots, and the best settings."""

from __future__ import annotations

import json
import math
import textwrap
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

from ocean_envs.core.extras import require
from ocean_envs.evaluation.tables import table
from ocean_envs.files import as_typed, replacing, write_whole
from ocean_envs.training import Config
from ocean_envs.training.settings.needs import unused

from . import studies
from .flags import dashed
from .sampling import budget_name, front
from .studies import State, optuna
from .sweep_plan import BUDGETS, SweepPlan
from .tasks import as_json

FEWEST_FOR_IMPORTANCE = 20  # the top tenth must hold two trials
MOST_FOR_IMPORTANCE, MOST_LISTED = 2000, 40


def choose(complete: list[Any], tolerance: float, pick: int | None) -> Any:
    """The picked trial, or the quickest whose score is within `tolerance` of the highest."""
    if pick is None:
        best = front(complete)
        return next(each for each in best if each.values[0] >= best[-1].values[0] - tolerance)
    for trial in complete:
        if trial.number == pick:
            return trial
    raise ValueError(f"--pick needs a trial that ran to its end, and {pick} is none")


def new_axes(title: str) -> Any:
    figure = require("matplotlib.figure", "sweep").Figure((7.5, 4.4), layout="tight")
    axes = figure.subplots()
    axes.set_title(textwrap.shorten(title, 80), parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def save(axes: Any, path: Path) -> None:
    with replacing(path) as draft:
        axes.figure.savefig(draft, format="png")


def draw_front(study: Any, plan: SweepPlan, best: Any, title: str, path: Path) -> None:
    axes = new_axes(title)
    pruned = [trial.user_attrs["record"] for trial in study.get_trials(False, [State.PRUNED])]
    by_seconds = budget_name(plan.space) == "seconds"
    budgets = [(each["settings"] if by_seconds else each)["seconds"] for each in pruned]
    label = f"pruned ({'budget' if by_seconds else 'time'}, last score)"
    axes.plot(budgets, [each["score"] for each in pruned], "x", ms=4, color="0.7", label=label)
    complete = study.get_trials(False, [State.COMPLETE])
    scores, seconds = zip(*(trial.values for trial in complete), strict=True)
    axes.plot(seconds, scores, "o", ms=4, alpha=0.6, label="complete")
    scores, seconds = zip(*(trial.values for trial in front(complete)), strict=True)
    axes.step(seconds, scores, "o-", ms=4, where="post", label="front")
    axes.plot(*best.values[::-1], "*", ms=15, color="C3", label=f"best: trial {best.number}")
    game = plan.tasks[0]
    unit = "processor seconds" if plan.flags["clock"] == "process" else "seconds"
    score = game.measure if game.bot is None else "score (random play 0, bot 1)"
    axes.set(xscale="log", xlabel=f"{unit} of training in a run", ylabel=score)
    ticker = require("matplotlib.ticker", "sweep")
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=4, frameon=False)
    save(axes, path)


def importances(study: Any) -> dict[str, float]:
    """PED-ANOVA: how far the tenth of trials nearest the front stand out in each setting.

    Optuna would read only complete trials. The pruned ones show what does not work, so they are
    entered too, behind all others.
    """
    both = optuna.create_study(directions=study.directions)
    ended = study.get_trials(False, [State.COMPLETE, State.PRUNED])
    scores, seconds = zip(*(trial.values for trial in ended if trial.values), strict=True)
    ended = ended[:: math.ceil(len(ended) / MOST_FOR_IMPORTANCE)]
    last = [min(scores) - 1, max(seconds) + 1]
    both.add_trials(
        optuna.create_trial(
            params=trial.params, distributions=trial.distributions, values=trial.values or last
        )
        for trial in ended
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
        # Against the whole space: against the trials, what the sampler settled early would vanish.
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(evaluate_on_local=False)
        return optuna.importance.get_param_importances(both, evaluator=evaluator)


def draw_importances(study: Any, title: str, path: Path) -> None:
    axes, shares = new_axes(title), importances(study)
    bars = axes.barh(list(shares)[::-1], list(shares.values())[::-1])
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.set_xlabel("importance for reaching the front (PED-ANOVA)")
    save(axes, path)


def write(study: Any, plan: SweepPlan, folder: Path, pick: int | None) -> None:
    ended, complete = studies.finished(study), study.get_trials(False, [State.COMPLETE])
    counts = Counter(trial.state for trial in ended)
    print(
        f"{len(ended):,} trials: {counts[State.COMPLETE]:,} complete, "
        f"{counts[State.PRUNED]:,} pruned, {counts[State.FAIL]:,} failed"
    )
    if not complete:
        raise ValueError(f"no trial in {folder} has run to its end")
    best = choose(complete, plan.flags["tolerance"], pick)
    print("\nThe front:")
    whole = front(complete)
    listed = {trial.number for trial in whole[:: -math.ceil(len(whole) / MOST_LISTED)]}
    rows = [
        [str(x.number), f"{x.values[1]:.2f}", f"{x.values[0]:.3f}", "best" * (x is best)]
        for x in whole
        if x.number in listed or x is best
    ]
    print(table(["trial", "seconds", "score", ""], rows, 0))
    title = f"{len(ended):,} trials: {', '.join(game.name for game in plan.tasks)}"
    draw_front(study, plan, best, title, folder / "front.png")
    print(f"\nScore against time: {folder / 'front.png'}")
    if len(complete) + counts[State.PRUNED] >= FEWEST_FOR_IMPORTANCE:
        draw_importances(study, title, folder / "importance.png")
        print(f"What matters: {folder / 'importance.png'}")
    else:
        print(f"The plot of importance needs {FEWEST_FOR_IMPORTANCE} trials.")
    _write_best(plan, best, folder / "best")


def _write_best(plan: SweepPlan, best: Any, folder: Path) -> None:
    drawn = best.user_attrs["record"]["settings"]
    budget = {name: drawn[name] for name in BUDGETS if name in drawn}
    folder.mkdir(exist_ok=True)
    if plan.keywords is not None:
        _write(plan.for_trial(plan.tasks[0], drawn)[1], path := folder / "settings.json")
        words = ["ocean", "suite", *plan.flags["games"], "--trainer", plan.trainer["path"]]
        words += [word for name in budget for word in (dashed(name), str(budget[name]))]
        return print(f"Trial {best.number}: {as_typed(*words, '--settings', path)}")
    usual = as_json(vars(Config())) | {"env_id": None}
    for task in plan.tasks:
        task = plan.for_trial(task.with_data_in(folder, write=True), drawn)[0]
        settings = as_json(task.task | budget | task.tuned() | {"threads": plan.flags["cpus"]})
        changed = {name: value for name, value in settings.items() if value != usual[name]}
        for name in unused(Config(**settings), changed):  # tuned for what a trial has replaced
            del changed[name]
        _write(changed, path := folder / f"{task.name}.json")
        print(f"Trial {best.number}: {as_typed('ocean', 'train', '--settings', path)}")


def _write(settings: dict[str, Any], path: Path) -> None:
    lines = [f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in settings.items()]
    write_whole(path, "{\n" + ",\n".join(lines) + "\n}\n")
