"""A run's picture: its scores beside the baselines, then its losses and whatever else it logs."""

import math
import warnings
from pathlib import Path
from typing import Any

from ocean_envs.evaluation.envs import ocean_game
from ocean_envs.evaluation.pictures import picture
from ocean_envs.evaluation.scores import with_further_measures

from .baselines import training_baselines
from .run import Run

_SCORES = ("rating", "score", "episode_return", "episode_length")
_FIRST = (*_SCORES, "policy_loss", "value_loss", "entropy", "kl")
_LEFT_OUT = {"steps", "seconds", "steps_per_second", "simulation", "inference", "learning"}
_LEFT_OUT |= {"episodes", "finished", "learning_rate"}
_COLUMNS, _MOST_PANELS = 4, 24


def draw_curve(run: Run, path: Path) -> None:
    config, baselines = run.config, _baselines(run)
    rows = [with_further_measures(config, row) for row in run.history]
    measure = {"return": "return_per_1000"}.get(config.measure or "", config.measure)
    left_out = {name for results in baselines.values() for name in results} - {measure, *_FIRST}
    if not any("score" in row for row in run.history):  # the game keeps none
        left_out.add("score")
    if measure != "return_per_1000" and "episode_return" in rows[-1]:
        left_out.add("return_per_1000")
    panels = _panels(rows)
    in_order = dict.fromkeys([measure, *_FIRST, *reversed(panels)])
    names = [name for name in in_order if name in panels.keys() - left_out][:_MOST_PANELS]

    lines = math.ceil(len(names) / _COLUMNS)
    columns = math.ceil(len(names) / lines)
    height = 2.7 * lines + 0.4
    with picture(Path(path), (3.6 * columns, height)) as figure:
        figure.suptitle(f"{config.env_id}, {run.seconds:,.0f} s of training")
        figure.supxlabel("million steps", size=10)
        for place, name in enumerate(names, 1):
            axes = figure.add_subplot(lines, columns, place, title=name.replace("_", " "))
            own = "policy" if len(panels[name]) > 1 else None
            for label, points in panels[name].items():
                axes.plot(*zip(*points, strict=True), ".-", label=label or own)
            key = "return" if name == measure == "return_per_1000" else name
            for (title, results), style in zip(baselines.items(), (":", "--"), strict=False):
                if key in results:
                    axes.axhline(results[key], color="0.35", linestyle=style, label=title)
            if any(axes.get_legend_handles_labels()[1]):
                axes.legend(fontsize=8)
            axes.grid(alpha=0.3)
        # Fixed margins, since fitting them takes longer than drawing.
        figure.subplots_adjust(0.2 / columns, 0.6 / height, 0.98, 1 - 0.7 / height, 0.25, 0.35)


def _baselines(run: Run) -> dict[str, dict[str, Any]]:
    """Another package's environment may be costly to make again, so only a display does that."""
    if run.baselines is None and ocean_game(run.config.env_id):
        try:
            return training_baselines(run.config)
        except Exception as error:  # a user's bot or game must not cost them the run
            warnings.warn(f"the curve has no baselines: {error!r}", stacklevel=1)
    return run.baselines or {}


def _panels(rows: list[dict[str, Any]]) -> dict[str, dict[str, list[tuple[float, float]]]]:
    """Points by panel and line. ``prey/entropy`` and ``rating/bot`` are lines of a shared panel."""
    panels: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for row in rows:
        for key, value in row.items():
            if key not in _LEFT_OUT and isinstance(value, int | float):
                label, _, name = key.rpartition("/")
                if key.startswith(("rating/", "against/")):
                    name, _, label = key.partition("/")
                points = panels.setdefault(name, {}).setdefault(label, [])
                points.append((row["steps"] / 1e6, value))
    return panels
