"""The pictures of a suite's report, as SVG. Results are told apart by colour."""

import io
from typing import Any

import numpy as np

from ocean_envs.core.extras import require

from . import statistics
from .comparison import AGGREGATES, AXES, Comparison

COLOURS = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c564b",
    "#7f7f7f", "#9467bd",
]  # fmt: skip
GRID = 60
SCORE = "score (random play 0, bot 1)"


def colour(comparison: Comparison, label: str) -> str:
    return COLOURS[list(comparison.results).index(label)]


def _panels(count: int, size: tuple[float, float], **sharing: Any) -> Any:
    figure = require("matplotlib.figure", "train").Figure(size, layout="constrained")
    panels = figure.subplots(1, count, squeeze=False, **sharing)[0]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return panels


def _svg(axes: Any) -> bytes:
    draft = io.BytesIO()
    with require("matplotlib", "train").rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        axes.figure.savefig(draft, format="svg", metadata={"Date": None})
    return draft.getvalue()


def _band(axes: Any, places: Any, interval: statistics.Interval, colour: str) -> None:
    axes.plot(places, interval.value, color=colour)
    if interval.low is not None:
        axes.fill_between(places, interval.low, interval.high, color=colour, alpha=0.2, linewidth=0)


def _label_axis(axes: Any, axis: str) -> None:
    axes.set_xlabel(axis)
    ticker = require("matplotlib.ticker", "train")
    axes.xaxis.set_major_formatter(ticker.EngFormatter(sep="") if axis == "steps" else "{x:g}")


def aggregates(comparison: Comparison) -> bytes:
    values = {label: comparison.aggregates(label) for label in comparison.results}
    names = list(AGGREGATES)
    panels = _panels(len(names), (10, 0.9 + 0.35 * len(values)), sharey=True)
    for axes, name in zip(panels, names, strict=True):
        for place, (each, ink) in enumerate(zip(values.values(), COLOURS, strict=False)):
            value, low, high = each[name]
            if low is not None:
                axes.plot([low, high], [place, place], color=ink, linewidth=7, alpha=0.4)
            axes.plot(value, place, "o", color=ink)
        axes.set(title=name, ylim=(len(values) - 0.5, -0.5))
    panels[0].set_yticks(range(len(values)), [name[:40] for name in values], parse_math=False)
    return _svg(axes)


def curves(comparison: Comparison) -> bytes:
    panels = _panels(2, (10, 3.6), sharey=True)
    for axes, axis in zip(panels, AXES, strict=True):
        for label in comparison.labels(from_training=False):
            runs = [x for name in comparison.shared for x in comparison.results[label].of(name)]
            grid = np.linspace(0, max(getattr(run, axis) for run in runs) or 1, GRID)
            scores = comparison.curves(label, axis, grid)
            _band(axes, grid, statistics.interquartile_mean(scores), colour(comparison, label))
        _label_axis(axes, axis)
    panels[0].set_ylabel("interquartile mean")
    return _svg(axes)


def profiles(comparison: Comparison) -> bytes:
    (axes,) = _panels(1, (6.5, 3.6))
    scores = [comparison.scores(label) for label in comparison.results]
    highest = max(1.0, *(each.max() for each in scores))
    marks = np.linspace(-0.05 * highest, 1.05 * highest, 4 * GRID)
    for each, ink in zip(scores, COLOURS, strict=False):
        _band(axes, marks, statistics.profile(each, marks), ink)
    axes.set(xlabel=SCORE, ylabel="share of runs that score more", ylim=(-0.02, 1.02))
    return _svg(axes)


def task_curves(comparison: Comparison, name: str, from_training: bool) -> bytes:
    """Every run of one task."""
    panels, task = _panels(2, (7.5, 2.2), sharey=True), comparison.tasks[name]
    for axes, axis in zip(panels, AXES, strict=True):
        for label in comparison.labels(from_training, name):
            style = {"color": colour(comparison, label), "linewidth": 1, "markersize": 4}
            for run in comparison.results[label].of(name):
                axes.plot(*comparison.points(label, name, run, axis), ".-", alpha=0.8, **style)
        for mark in () if from_training or task.bot is None else (0, 1):
            axes.axhline(mark, color="0.5", linewidth=0.8, linestyle="--")
        axes.set_xlim(left=0)
        _label_axis(axes, axis)
    title = task.measure if task.bot is None else "score"
    panels[0].set_ylabel(
        f"{task.history_key}\nin training" if from_training else title, parse_math=False
    )
    return _svg(axes)
