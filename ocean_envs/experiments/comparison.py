"""Several results side by side: the tasks that they share, and their data as CSV."""

import csv
import io
from collections.abc import Iterator
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from . import statistics
from .results import Outcome, Results
from .statistics import Interval
from .tasks import ScoredTask

AXES = {"steps": 0, "seconds": 1}  # by their places in a curve's point
AGGREGATES: dict[str, Any] = {
    "interquartile mean": statistics.interquartile_mean,
    "median": statistics.median,
    "mean": statistics.mean,
}


class Row(NamedTuple):
    """One result's runs of one task, in words."""

    label: str
    score: str
    seeds: str
    raw: str = "-"
    steps: str = "-"
    seconds: str = "-"


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


class Comparison:
    """``shared`` are the tasks that count, and ``left_out`` says why each other one does not."""

    def __init__(self, results: dict[str, Results]) -> None:
        self.results = results
        self.tasks: dict[str, ScoredTask] = {}
        for each in results.values():
            self.tasks |= {k: v for k, v in each.plan.tasks.items() if k not in self.tasks}
        self.left_out = {name: why for name in self.tasks if (why := self._why_left_out(name))}
        self.shared = [name for name in self.tasks if name not in self.left_out]

    def _why_left_out(self, name: str) -> str | None:
        for label, results in self.results.items():
            if name not in results.plan.tasks:
                return f"{label} did not run it"
            if why := results.why_unscored(name):
                return f"{label}: {why}"
        tasks = [each.plan.tasks[name] for each in self.results.values()]
        scales = {(each.random, each.bot) for each in tasks}
        if len(scales) > 1 or any(each.task != tasks[0].task for each in tasks):
            return "the results mean different tasks by this name"
        return None

    def scores(self, label: str) -> np.ndarray:
        return np.array([self.results[label].scores(name) for name in self.shared])

    def reasons(self) -> dict[str, list[str]]:
        whys = self.left_out.values()
        return {why: [name for name in self.left_out if self.left_out[name] == why] for why in whys}

    def aggregates(self, label: str) -> dict[str, Interval]:
        return {name: each(self.scores(label)) for name, each in AGGREGATES.items()}

    def improvements(self) -> dict[tuple[str, str], Interval]:
        pairs = combinations(self.results, 2)
        return {pair: statistics.improvement(*map(self.scores, pair)) for pair in pairs}

    def budgets_differ(self) -> bool:
        return any(len({x.budget(k) for x in self.results.values()}) > 1 for k in self.shared)

    def notes(self) -> list[str]:
        """What a reader must know to read the figures."""
        seeds = [each.seeds for each in self.results.values()]
        notes = [
            (not self.shared, "Nothing is averaged: no task with a bot is whole in each result."),
            (self.budgets_differ(), "Their budgets differ: compare curves, not final scores."),
            (min(seeds) == 1, "One seed gives no interval: it cannot show how much is luck."),
        ]
        return [words for holds, words in notes if holds]

    def labels(self, from_training: bool, task: str | None = None) -> list[str]:
        """The results that have this kind of curves, of all tasks or of one."""
        return [
            label
            for label, each in self.results.items()
            if each.from_training == from_training
            and (not task or any(x.curve for x in each.of(task)))
        ]

    def rows(self, name: str) -> list[Row]:
        """Of several results, a task that only one has run is in the CSV files alone."""
        have = {label: each for label, each in self.results.items() if each.of(name)}
        is_shown = len(have) > 1 or len(self.results) == 1
        return [_row(label, each, name) for label, each in have.items() if is_shown]

    def points(self, label: str, task: str, run: Outcome, axis: str) -> tuple[list[float], ...]:
        """A run's curve: its places along an axis, and its scores. Training's stay raw."""
        results = self.results[label]
        scale: Any = float if results.from_training else results.plan.tasks[task].scale
        return [point[AXES[axis]] for point in run.curve], [scale(point[2]) for point in run.curve]

    def curves(self, label: str, axis: str, grid: np.ndarray) -> np.ndarray:
        """Scores as (grid, tasks, runs). A run starts at 0, and keeps its last score."""

        def curve(task: str, run: Outcome) -> np.ndarray:
            places, scores = self.points(label, task, run, axis)
            return np.interp(grid, [0, *places], [0, *scores])

        results = self.results[label]
        runs = [[curve(name, run) for run in results.of(name)] for name in self.shared]
        return np.moveaxis(np.array(runs), -1, 0)

    def runs(self) -> Iterator[tuple[str, ScoredTask, int, Outcome]]:
        for label, results in self.results.items():
            for (name, seed), run in sorted(results.runs.items()):
                yield label, results.plan.tasks[name], seed, run

    def runs_csv(self) -> str:
        rows: list[Any] = [
            ["results", "task", "seed", "status", "value", "score", "steps", "seconds", "note"]
        ]
        for label, task, seed, run in self.runs():
            score = None if run.value is None or task.bot is None else task.scale(run.value)
            rest = run.steps, run.seconds, run.error or run.declined
            rows.append([label, task.name, seed, run.status, run.value, score, *rest])
        return _csv(rows)

    def curves_csv(self) -> str:
        rows: list[Any] = [["results", "task", "seed", "steps", "seconds", "value", "score", "of"]]
        for label, task, seed, run in self.runs():
            is_raw = self.results[label].from_training
            kind = f"{task.history_key} in training" if is_raw else f"{task.measure} in evaluation"
            for point in run.curve:
                score = None if is_raw or task.bot is None else task.scale(point[2])
                rows.append([label, task.name, seed, *point, score, kind])
        return _csv(rows)


def _row(label: str, results: Results, name: str) -> Row:
    task, runs, scores = results.plan.tasks[name], results.of(name), results.scores(name)
    seeds = ", ".join(
        run.status if run.value is None else f"{score:.3f}" + " (stopped)" * run.stopped
        for run, score in zip(runs, scores, strict=True)
    )
    if not (done := [run for run in runs if run.value is not None]):
        return Row(label, f"{runs[0].status}: {runs[0].error or runs[0].declined}", seeds)
    means = (fmean(getattr(run, key) for run in done) for key in ("value", "steps", "seconds"))
    row = Row(label, str(statistics.mean(np.array([scores]))), seeds, *map(number, means))
    if task.bot is None:
        raw = statistics.mean(np.array([[run.value for run in done]]), (task.random or 0,))
        return row._replace(score="no bot", raw=str(raw))
    return row


def _csv(rows: list[list[Any]]) -> str:
    def as_text(cell: Any) -> Any:  # or a spreadsheet would take it for a formula
        is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{cell}" if is_formula else cell

    text = io.StringIO()
    csv.writer(text).writerows([as_text(cell) for cell in row] for row in rows)
    return text.getvalue()
