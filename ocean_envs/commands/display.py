"""Shows a run as it trains: a live panel in a terminal, and plain lines anywhere else."""

import math
import os
import sys
import threading
from contextlib import suppress
from datetime import timedelta
from typing import Any

from ocean_envs.core.extras import require
from ocean_envs.evaluation.scores import Results, with_further_measures
from ocean_envs.evaluation.tables import percent
from ocean_envs.training.runs.baselines import training_baselines
from ocean_envs.training.runs.run import Run
from ocean_envs.training.settings.config import Config

BARS, HISTORY_WIDTH = "▁▂▃▄▅▆▇█", 32
_lost_reader = threading.Event()


def say(*words: object, or_stderr: bool = False) -> None:
    """Prints if it can. A run outlives its reader, as when Ctrl-C also ends a ``| tee``."""
    try:
        print(*words, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for Python's last flush
        _lost_reader.set()
    if or_stderr and _lost_reader.is_set():
        with suppress(OSError):
            print(*words, file=sys.stderr, flush=True)


def seconds_left(run: Run) -> float:
    steps, seconds = run.config.budget
    by_steps = (steps - run.steps) / run.history[-1]["steps_per_second"]
    return max(min(seconds - run.seconds, by_steps), 0)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


class Display:
    """A ``progress`` function. Scores are those of training episodes, with their exploration."""

    def __init__(self, config: Config) -> None:
        self._config, self._measure = config, config.measure or "episode_return"
        self._scores: list[float] = []
        self._live: Any = None
        self._results: dict[str, Results] = {}  # of the baselines

    def measure_baselines(self) -> None:
        self._results = training_baselines(self._config)

    def __call__(self, run: Run) -> None:
        if self._live is None:
            self._begin(run)
        row = run.history[-1]
        keeps_score = "score" in row or any(each.get("score") for each in self._results.values())
        if "rating" in row:
            self._choose("rating")
            self._results = {k[7:]: {"rating": v} for k, v in row.items() if k[:7] == "rating/"}
        elif keeps_score and not self._config.measure and self._measure != "rating":
            self._choose("score")
        results = with_further_measures(self._config, row | {"return": row["return_per_1000"]})
        if self._measure in results:
            self._scores.append(results[self._measure])
        if self._live:
            with suppress(OSError):
                self._live.update(self._panel(run), refresh=True)
        else:
            say(self._line(run))

    def close(self) -> None:
        if self._live:
            with suppress(OSError):
                self._live.stop()

    def _begin(self, run: Run) -> None:
        run.baselines = self._results
        several = f"The policies {', '.join(run.learners)}, with"
        networks = several if len(run.learners) > 1 else "A network of"
        say(f"{networks} {run.size:,} parameters, on {run.policy.device}.")
        console = require("rich.console", "train").Console(markup=False, highlight=False)
        self._live = False
        if console.is_terminal and not console.is_dumb_terminal and sys.stdout.isatty():
            self._live = require("rich.live", "train").Live(console=console, auto_refresh=False)
            self._live.start()

    def _choose(self, measure: str) -> None:
        if measure != self._measure:
            self._measure, self._scores = measure, []

    @property
    def _baselines(self) -> dict[str, float]:
        name = self._measure
        return {title: results[name] for title, results in self._results.items() if name in results}

    @property
    def _title(self) -> str:
        return "return/1000" if self._measure == "return" else self._measure.replace("_", " ")

    def _line(self, run: Run) -> str:
        row, score = run.history[-1], _number(self._scores[-1]) if self._scores else "-"
        beside = ", ".join(f"{name} {_number(value)}" for name, value in self._baselines.items())
        line = f"{min(run.spent, 1):4.0%} {run.seconds:5.0f} s, {seconds_left(run):.0f} s left"
        line += f"  {run.steps:>12,} steps {row['steps_per_second']:>9,.0f}/s"
        line += f"  {self._title} {score}" + f" ({beside})" * bool(beside)
        line += f"  {_waiting(row)}" * (not self._scores)
        return line + (f"  on {row['range_share']:.0%} of the ranges" if _widens(row) else "")

    def _panel(self, run: Run) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        def bar(share: float, style: str) -> ProgressBar:
            return ProgressBar(1, share, HISTORY_WIDTH, complete_style=style, finished_style=style)

        row, table = run.history[-1], Table.grid(padding=(0, 2))
        spent, left = (
            timedelta(seconds=round(min(s, 1e9))) for s in (run.seconds, seconds_left(run))
        )
        table.add_row(
            "progress", bar(run.spent, "blue"), f"{min(run.spent, 1):.0%}  {spent}, {left} left"
        )
        scores = {"policy": self._scores[-1]} if self._scores else {}
        scores |= self._baselines
        # Bars run from random play, where it is known, since less is better in some measures.
        start = self._baselines.get("random play", 0)
        reach = max((value - start for value in scores.values()), key=abs, default=0) or 1
        for name, value in scores.items():
            style = "green" if name == "policy" else "grey62"
            table.add_row(
                name, bar((value - start) / reach, style), f"{self._title} {_number(value)}"
            )
        if not self._scores:
            table.add_row("policy", _waiting(row))
        if _widens(row):
            table.add_row("ranges", bar(row["range_share"], "blue"), f"{row['range_share']:.0%}")
        table.add_row("so far", _sparkline(self._scores), f"{run.steps:,} steps")
        shares = "game {simulation:.0%}  act {inference:.0%}  learn {learning:.0%}".format(**row)
        table.add_row("time", shares, f"{row['steps_per_second']:,.0f} steps/s")
        return table


def _waiting(row: dict[str, Any]) -> str:
    """Until each row has ended an episode, a mean would be that of the short ones."""
    return f"{percent(row['finished'])} finished, return/1000 {_number(row['return_per_1000'])}"


def _widens(row: dict[str, Any]) -> bool:
    return row.get("range_share", 1) < 1


def _sparkline(scores: list[float]) -> str:
    shown = [s for s in scores[:: len(scores) // HISTORY_WIDTH + 1] if math.isfinite(s)]
    low, high = min(shown, default=0), max(shown, default=0)
    levels = (int((score - low) / (high - low or 1) * (len(BARS) - 1)) for score in shown)
    return "".join(BARS[level] for level in levels)
