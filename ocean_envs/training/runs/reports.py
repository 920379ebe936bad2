"""A run's history: its rows, and their TensorBoard log."""

import os
import time
from pathlib import Path
from typing import Any

from ocean_envs.core.extras import require
from ocean_envs.evaluation.envs import episode_means

from .run import Run

CLOCKS = {"wall": time.perf_counter, "process": time.process_time}


def report(run: Run, rollout: Any, latest: list[dict[str, Any]]) -> dict[str, Any]:
    """A row of the history, for all since the last. ``latest`` has each batch's latest episodes."""
    sums, steps, seconds = rollout.sums, rollout.sums["steps"], rollout.sums["seconds"] or 1e-9
    simulation, learning = sums["simulation"] / seconds, sums["learning"] / seconds
    row = {"steps": run.steps, "seconds": run.seconds, "steps_per_second": steps / seconds}
    row |= {"simulation": simulation, "inference": 1 - simulation - learning, "learning": learning}
    row |= {"return_per_1000": 1000 * sums["reward"] / steps}
    row |= {"episodes": int(rollout.totals["episodes"]), **episode_means(latest)}
    # A game that keeps no score reports 0. That it keeps one shows only when some other value does.
    keeps_score = run.config.measure == "score" or any("score" in each for each in run.history)
    if row.get("score") == 0 and not keeps_score:
        del row["score"]
    rollout.sums.clear()
    rollout.totals.clear()
    return row


class Board:
    """Hands rows to TensorBoard's record writer on the caller's thread, where a failed write can
    be handled. Its ``EventFileWriter`` fails on a thread of its own, with a traceback."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._event = require("tensorboard.compat.proto.event_pb2", "train").Event
        self._writer = require("tensorboard.summary.writer.record_writer", "train").RecordWriter
        self._path = folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        self._write(file_version="brain.Event:2")
        self._write(step=first_step, session_log={"status": "START"})  # hides what a kill undid

    def add(self, row: dict[str, Any]) -> None:
        scalars = {name: value for name, value in row.items() if not isinstance(value, list)}
        values = [{"tag": name, "simple_value": value} for name, value in scalars.items()]
        self._write(step=row["steps"], summary={"value": values})

    def _write(self, **fields: Any) -> None:
        with self._path.open("ab") as file:
            event = self._event(wall_time=time.time(), **fields)
            self._writer(file).write(event.SerializeToString())
