"""Writes a run's history for TensorBoard."""

import os
import time
from pathlib import Path
from typing import Any

from ocean_envs.core.extras import require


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
