"""Keeps a run's counts and history as it trains, and saves it."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ocean_envs.evaluation.episodes import episode_means
from ocean_envs.signals import Stop, deferred_signals
from ocean_envs.training.ppo.loop import Loop
from ocean_envs.training.settings.config import plain

from .checkpoints import PathLike
from .data import labelled
from .folders import Folder
from .run import Run
from .tracking import tracked

CHECKPOINT_SECONDS = 30
CLOCKS = {"wall": time.perf_counter, "process": time.process_time}

#: Called after each report. True stops the run.
Progress = Callable[[Run], Any]


class Monitor:
    """``rate`` is told whether a report is the last, and gives more for that row of the history."""

    def __init__(self, run: Run, loop: Loop, progress: Any, rate: Any, stop: Stop) -> None:
        self.run, self.loop, self._progress, self._rate, self._stop = (
            run,
            loop,
            progress,
            rate,
            stop,
        )
        self.folder: Folder | None = None
        #: Each takes every row of the history.
        self.logs: list[Callable[[dict[str, Any]], None]] = []
        self._last_save, self.over = run.seconds, run.spent >= 1
        #: Since the last report: steps, seconds, and those of the game and of learning.
        self._since, self._episodes = np.zeros(4), 0

    def count(self, collecting: float, learning: float, budget: Any = None) -> None:
        """Takes an update's times. A suite's ``budget`` has counts of its own, which hold."""
        run, loop, ranks = self.run, self.loop, self.loop.ranks
        *times, signalled = ranks.sums(collecting, learning, self._stop.is_set())
        collecting, learning = (
            t / (ranks.size if run.config.clock == "wall" else 1) for t in times
        )
        run.steps = budget.steps if budget else run.steps + loop.steps
        run.seconds = budget.seconds if budget else run.seconds + collecting + learning
        self._since += loop.steps, collecting + learning, collecting * loop.simulating, learning
        self.over = run.spent >= 1 or bool(signalled)

    def note(self, measures: dict[str, float]) -> None:
        """Reports and saves, if either is due."""
        if self.over or self._since[1] >= self.run.config.report_seconds:
            self._report(measures)
        if self.folder and self.run.seconds - self._last_save >= CHECKPOINT_SECONDS:
            self.folder.save_in_passing(self.run)
            self._last_save = self.run.seconds

    def _row(self) -> dict[str, Any]:
        """Of the history, for all that has happened since the last."""
        run, loop, groups = (
            self.run,
            self.loop,
            [each.group.episodes for each in self.loop.collectors],
        )
        own = sum(loop.rewards.values()), sum(g.count for g in groups), [g.latest() for g in groups]
        rewards, episodes, latest = zip(*loop.ranks.gather(own), strict=True)
        steps, seconds, simulation, learning = np.maximum(self._since, 1e-9).tolist()
        row = {"steps": run.steps, "seconds": run.seconds, "steps_per_second": steps / seconds}
        row |= {"simulation": simulation / seconds, "learning": learning / seconds}
        row["inference"] = 1 - row["simulation"] - row["learning"]
        row |= {"return_per_1000": 1000 * sum(rewards) / steps}
        row |= {"episodes": sum(episodes) - self._episodes}
        row |= episode_means([batch for each in latest for batch in each])
        # A game that keeps no score reports 0. That it keeps one shows only in some other value.
        keeps_score = run.config.measure == "score" or any("score" in each for each in run.history)
        if row.get("score") == 0 and not keeps_score:
            del row["score"]
        self._since[:], self._episodes = 0, sum(episodes)
        loop.rewards.clear()
        loop.moves.clear()
        return row

    def _report(self, measures: dict[str, float]) -> None:
        run, ranks, row = self.run, self.loop.ranks, self._row()
        for name in measures.keys() & {*row, "score", "episode_return", "episode_length"}:
            raise ValueError(f"the algorithm logs {name!r}, which the history has: rename it")
        run.history.append(row | measures | (self._rate(self.over) if self._rate else {}))
        for log in self.logs:
            log(run.history[-1])
        enough = ranks.rank == 0 and self._progress and self._progress(run)
        self.over |= bool(ranks.sums(bool(enough))[0])


@contextmanager
def monitored(
    run: Run, loop: Loop, progress: Progress | None, rate: Any, resume: PathLike | None
) -> Iterator[Monitor]:
    """Saves the run at the end: also after a signal or an error, if it is sound."""
    config, start, speaks = run.config, run.steps, loop.ranks.rank == 0
    with ExitStack() as stack:
        folder = None
        logs: list[Any] = []
        if config.run_dir and speaks:
            folder = stack.enter_context(closing(Folder(config.run_dir, resume, start + 1)))
            logs.append(folder.log)
        if config.wandb and speaks:
            name = Path(config.run_dir).name if config.run_dir else None
            settings = labelled(plain(asdict(config)))
            tracker = tracked(
                config.wandb, config.run_dir, settings, "steps", name=name, group=name
            )
            logs.append(stack.enter_context(tracker))
        stop, whole = stack.enter_context(deferred_signals()), False
        try:
            monitor = Monitor(run, loop, progress, rate, stop)
            monitor.folder, monitor.logs = folder, logs
            yield monitor
            whole = True
        finally:
            stop.saving = True
            if folder and (whole or (run.steps > start and run.is_finite())):
                folder.save_at_the_end(run)
