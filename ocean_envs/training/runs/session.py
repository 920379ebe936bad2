"""The chores around a training loop: games, clocks, reports, checkpoints and signals."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from ocean_envs.evaluation.envs import TRAINING_WORLDS, Episodes, make_envs
from ocean_envs.signals import Stop, deferred_signals
from ocean_envs.training.hosting import Host
from ocean_envs.training.ppo.curriculum import Widening
from ocean_envs.training.ppo.parallel import Ranks, threads
from ocean_envs.training.runs.scores import check_evaluation
from ocean_envs.training.settings.config import Config, plain

from .data import labelled, refuse_other_data, with_data_read
from .folders import Folder
from .reports import CLOCKS, report
from .run import PathLike, Run, read_checkpoint, restore
from .tracking import tracked

CHECKPOINT_SECONDS = 30

#: Called after each report. True stops the run.
Progress = Callable[[Run], Any]


class Session:
    """A run in progress. A trainer calls ``collected`` and ``learned`` while it ``goes_on``."""

    def __init__(
        self,
        run: Run,
        parts: list[Episodes],
        progress: Progress | None,
        folder: Folder | None,
        stop: Stop,
        ranks: Ranks,
    ) -> None:
        self.run = run
        #: The vector environments that hold the rows, freshly reset.
        self.parts = parts
        self._progress, self._folder, self._stop, self._ranks = progress, folder, stop, ranks
        self._clock = CLOCKS[run.config.clock]
        self._last_save, self._over = run.seconds, run.spent >= 1
        #: Takes each row of the history, for a log outside the run's folder.
        self.log: Callable[[dict[str, Any]], None] = lambda row: None
        #: Told whether a report is the last, it gives more for that row of the history.
        self.further: Callable[[bool], dict[str, float]] = lambda last: {}
        self._widening = None if run.config.widen_at is None else Widening(run, parts, ranks)
        self._told = 0.0, 0.0  # the episodes and the score that it has had since the last report

    def goes_on(self) -> bool:
        self._began = self._clock()
        return not self._over

    def collected(self) -> None:
        self._collected = self._clock()

    def learned(self, rollout: Any, losses: dict[str, float], steps: int | None = None) -> None:
        """Counts an update. ``rollout`` has the ``sums`` and ``totals`` for a report."""
        run, config, ranks, now = self.run, self.run.config, self._ranks, self._clock()
        times = now - self._began, now - self._collected  # reports and saves are not training time
        *times, signalled = ranks.sums(*times, self._stop.is_set())  # type: ignore[assignment]
        seconds, learning = (each / (ranks.size if config.clock == "wall" else 1) for each in times)
        steps = steps or config.num_envs * config.rollout_steps
        run.steps += steps
        run.seconds += seconds
        if isinstance(self._progress, Host):  # a suite's counts are the ones that hold
            run.steps, run.seconds = self._progress.budget.steps, self._progress.budget.seconds
        for name, amount in (("steps", steps), ("seconds", seconds), ("learning", learning)):
            rollout.sums[name] += amount
        if self._widening:
            told, self._told = self._told, (rollout.totals["episodes"], rollout.totals["score"])
            self._widening.follow(self._told[0] - told[0], self._told[1] - told[1])
            losses = losses | {"range_share": self._widening.share}
        self._over = run.spent >= 1 or bool(signalled)
        if self._over or rollout.sums["seconds"] >= config.report_seconds:
            self._report(rollout, losses)
        if self._folder and run.seconds - self._last_save >= CHECKPOINT_SECONDS:
            self._folder.save_in_passing(run)
            self._last_save = run.seconds

    def _report(self, rollout: Any, losses: dict[str, float]) -> None:
        latest = [part.latest() for part in self.parts]
        everyone = self._ranks.gather((rollout.sums["reward"], rollout.totals["episodes"], latest))
        rewards, episodes, latest = zip(*everyone, strict=True)
        rollout.sums["reward"], rollout.totals["episodes"] = sum(rewards), sum(episodes)
        self._told = 0.0, 0.0
        row = report(self.run, rollout, [batch for each in latest for batch in each])
        self.run.history.append(row | losses | self.further(self._over))
        if self._folder:
            self._folder.log(self.run.history[-1])
        self.log(self.run.history[-1])
        enough = self._ranks.rank == 0 and self._progress and self._progress(self.run)
        self._over |= bool(self._ranks.sums(bool(enough))[0])


@contextmanager
def open_session(
    config: Config,
    progress: Progress | None = None,
    resume: PathLike | None = None,
    batches: Sequence[tuple[int, dict[str, Any]]] = (),
    ranks: Ranks | None = None,
) -> Iterator[Session]:
    """Sets a run up, and saves it at the end: also after a signal or an error, if it is sound.

    ``batches`` has the rows and the game's arguments for each vector environment. By default
    there is one, or two halves for ``async_step``. If the folder holds another run, that is kept
    under a new name.
    """
    ranks, saved = ranks or Ranks(), read_checkpoint(resume) if resume else None
    config = with_data_read(config)
    if saved:
        refuse_other_data(saved["config"], config)
    start = saved["steps"] if saved else 0
    with threads(config), ExitStack() as stack:
        torch.manual_seed((config.seed + start) % 2**64)
        parts, make = [], progress.make_envs if isinstance(progress, Host) else make_envs
        for number, (rows, arguments) in enumerate(batches or _halves(config)):
            envs = stack.enter_context(closing(make(config.env_id, rows, arguments)))
            if config.async_step and not batches and not hasattr(envs, "step_async"):
                raise ValueError("async_step needs a game with step_async()")
            place = number * ranks.size + ranks.rank
            parts.append(Episodes(envs, (config.seed, TRAINING_WORLDS, place, start)))
        run = restore(Run(config, envs), saved) if saved else Run(config, envs)
        run.skips_waiting = False  # until the trainer says otherwise
        if ranks.rank:  # the same weights as the others, but draws of its own
            torch.manual_seed(int(torch.randint(2**62, (ranks.size,))[ranks.rank]))
        if isinstance(progress, Host):
            progress(run)  # so that it has a policy, however soon the budget ends
        elif config.eval_args or config.eval_envs:  # a mistake should show now, not after training
            check_evaluation(run)
        folder = None
        if config.run_dir and ranks.rank == 0:
            folder = stack.enter_context(closing(Folder(config.run_dir, resume, start + 1)))
        log = None
        if config.wandb and ranks.rank == 0:
            name = Path(config.run_dir).name if config.run_dir else None
            settings = labelled(plain(asdict(config)))
            tracker = tracked(
                config.wandb, config.run_dir, settings, "steps", name=name, group=name
            )
            log = stack.enter_context(tracker)
        stop = stack.enter_context(deferred_signals())
        whole = False
        try:
            session = Session(run, parts, progress, folder, stop, ranks)
            session.log = log or session.log
            yield session
            whole = True
        finally:
            stop.saving = True
            if folder and (whole or (run.steps > start and run.is_finite())):
                folder.save_at_the_end(run)


def _halves(config: Config) -> list[tuple[int, dict[str, Any]]]:
    if config.groups or config.precision == "bfloat16":
        warnings.warn("only `ocean train` heeds groups and precision", stacklevel=1)
    for name in config.multi_agent:
        raise ValueError(f"only `ocean train` has the setting {name}")
    count = 2 if config.async_step else 1
    if config.num_envs % count:
        raise ValueError("async_step needs an even num_envs")
    return [(config.num_envs // count, config.env_args)] * count
