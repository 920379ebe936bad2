"""The pictures of a suite's report, as SVG. Results are told apart by colour."""

import io
from functools import partial
from typing import Any

import numpy as np

from ocean_envs.core.extras import require

from . import statistics
from .comparison import AXES, Comparison
from .statistics import with_interval

COLOURS = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c564b",
    "#7f7f7f", "#9467bd",
]  # fmt: skip
GRID = 60
SCORE = "score (random play 0, bot 1)"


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
    axes.fill_between(places, interval.low, interval.high, color=colour, alpha=0.2, linewidth=0)


def _label_axis(axes: Any, axis: str) -> None:
    axes.set_xlabel(axis)
    ticker = require("matplotlib.ticker", "train")
    axes.xaxis.set_major_formatter(ticker.EngFormatter(sep="") if axis == "steps" else "{x:g}")


def aggregates(values: dict[str, dict[str, statistics.Interval]]) -> bytes:
    names = list(next(iter(values.values())))
    panels = _panels(len(names), (10, 0.9 + 0.35 * len(values)), sharey=True)
    for axes, name in zip(panels, names, strict=True):
        for place, (each, colour) in enumerate(zip(values.values(), COLOURS, strict=False)):
            value, low, high = each[name]
            axes.plot([low, high], [place, place], color=colour, linewidth=7, alpha=0.4)
            axes.plot(value, place, "o", color=colour)
        axes.set(title=name, ylim=(len(values) - 0.5, -0.5))
    panels[0].set_yticks(range(len(values)), [name[:40] for name in values], parse_math=False)
    return _svg(axes)


def curves(comparison: Comparison) -> bytes:
    panels = _panels(2, (10, 3.6), sharey=True)
    for axes, axis in zip(panels, AXES, strict=True):
        for (label, results), colour in zip(comparison.results.items(), COLOURS, strict=False):
            runs = [run for name in comparison.shared for run in results.of(name)]
            grid = np.linspace(0, max(getattr(run, axis) for run in runs) or 1, GRID)
            scores = comparison.curves(label, axis, grid)
            _band(axes, grid, with_interval(statistics.interquartile_mean, scores), colour)
        _label_axis(axes, axis)
    panels[0].set_ylabel("interquartile mean")
    return _svg(axes)


def profiles(comparison: Comparison) -> bytes:
    (axes,) = _panels(1, (6.5, 3.6))
    scores = [comparison.scores(label) for label in comparison.results]
    highest = max(1.0, *(each.max() for each in scores))
    marks = np.linspace(-0.05 * highest, 1.05 * highest, 4 * GRID)
    for each, colour in zip(scores, COLOURS, strict=False):
        _band(axes, marks, with_interval(partial(statistics.profile, marks=marks), each), colour)
    axes.set(xlabel=SCORE, ylabel="share of runs that score more", ylim=(-0.02, 1.02))
    return _svg(axes)


def task_curves(comparison: Comparison, name: str) -> bytes:
    """Every run of one task."""
    panels = _panels(2, (7.5, 2.2), sharey=True)
    for axes, axis in zip(panels, AXES, strict=True):
        for (label, results), colour in zip(comparison.results.items(), COLOURS, strict=False):
            for run in results.of(name):
                points = comparison.points(label, name, run, axis)
                axes.plot(*points, ".-", color=colour, linewidth=1, markersize=4, alpha=0.8)
        if comparison.tasks[name].bot is not None:
            for mark in (0, 1):
                axes.axhline(mark, color="0.5", linewidth=0.8, linestyle="--")
        axes.set_xlim(left=0)
        _label_axis(axes, axis)
    panels[0].set_ylabel("measure" if comparison.tasks[name].bot is None else "score")
    return _svg(axes)
