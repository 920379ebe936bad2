"""A run's history: its rows, its TensorBoard log and its curve."""

import os
import time
from pathlib import Path
from typing import Any

from ocean_envs.core.extras import require
from ocean_envs.files import replacing

from ocean_envs.evaluation.envs import episode_means
from .run import Run

CLOCKS = {"wall": time.perf_counter, "process": time.process_time}
PROGRESS = {"return_per_1000": "return/1000", "episode_return": "episode", "score": "score"}
CURVES = (*PROGRESS, "rating", "range_share")


def report(run: Run, rollout: Any) -> dict[str, Any]:
    """A row of the history, for all that happened since the last one."""
    sums, steps, seconds = rollout.sums, rollout.sums["steps"], rollout.sums["seconds"] or 1e-9
    simulation, learning = sums["simulation"] / seconds, sums["learning"] / seconds
    row = {"steps": run.steps, "seconds": run.seconds, "steps_per_second": steps / seconds}
    row |= {"simulation": simulation, "inference": 1 - simulation - learning, "learning": learning}
    row |= {"return_per_1000": 1000 * sums["reward"] / steps, **episode_means(rollout.totals)}
    rollout.sums.clear()
    rollout.totals.clear()
    return row


class Board:
    """Writes TensorBoard's log on the caller's thread, where a failed write can be handled."""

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


def draw_curve(run: Run, path: Path) -> None:
    names = [name for name in CURVES if any(name in row for row in run.history)]
    figure = require("matplotlib.figure", "train").Figure((4 * len(names), 3.2), layout="tight")
    figure.suptitle(f"{run.config.env_id}, {run.seconds:,.0f} s of training", parse_math=False)
    for name, axes in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        rows = [row for row in run.history if name in row]
        axes.plot([row["steps"] / 1e6 for row in rows], [row[name] for row in rows], ".-")
        axes.set(xlabel="million steps", title=name.replace("_", " "))
        axes.grid(alpha=0.3)
    with replacing(Path(path)) as draft:
        figure.savefig(draft, format=Path(path).suffix[1:] or "png")
