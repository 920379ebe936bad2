"""Keeps a run's counts and history as it trains, and saves it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ocean_envs.signals import Stop, deferred_signals
from ocean_envs.training.ppo.loop import Loop
from ocean_envs.training.settings.config import plain

from .checkpoints import PathLike
from .data import labelled
from .folders import Folder
from .reports import report
from .run import Run
from .tracking import tracked

CHECKPOINT_SECONDS = 30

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

    def count(self, collecting: float, learning: float, budget: Any = None) -> None:
        """Takes an update's times. A suite's ``budget`` has counts of its own, which hold."""
        run, loop, ranks = self.run, self.loop, self.loop.ranks
        *times, signalled = ranks.sums(collecting, learning, self._stop.is_set())
        collecting, learning = (
            t / (ranks.size if run.config.clock == "wall" else 1) for t in times
        )
        run.steps = budget.steps if budget else run.steps + loop.steps
        run.seconds = budget.seconds if budget else run.seconds + collecting + learning
        loop.sums["steps"] += loop.steps
        loop.sums["seconds"] += collecting + learning
        loop.sums["simulation"] += collecting * loop.simulating
        loop.sums["learning"] += learning
        self.over = run.spent >= 1 or bool(signalled)

    def note(self, measures: dict[str, float]) -> None:
        """Reports and saves, if either is due."""
        if self.over or self.loop.sums["seconds"] >= self.run.config.report_seconds:
            self._report(measures)
        if self.folder and self.run.seconds - self._last_save >= CHECKPOINT_SECONDS:
            self.folder.save_in_passing(self.run)
            self._last_save = self.run.seconds

    def _report(self, measures: dict[str, float]) -> None:
        run, loop, ranks = self.run, self.loop, self.loop.ranks
        latest: Any = [each.group.episodes.latest() for each in loop.collectors]
        everyone = ranks.gather((loop.sums["reward"], loop.totals["episodes"], latest))
        rewards, episodes, latest = zip(*everyone, strict=True)
        loop.sums["reward"], loop.totals["episodes"] = sum(rewards), sum(episodes)
        row = report(run, loop, [batch for each in latest for batch in each])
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
        folder, logs = None, []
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
