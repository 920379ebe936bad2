"""A run's folder: which one it gets, and that no other run is overwritten there."""

import os
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock

from ocean_envs.evaluation.envs import find_spec
from ocean_envs.files import clear_drafts
from ocean_envs.training.settings.config import Config

from .checkpoints import CHECKPOINT_NAME, PathLike, checkpoint_path
from .curve import draw_curve
from .run import Run, save
from .tensorboard import Board

CURVE_NAME, LOCK_NAME = "curve.png", ".lock"


def new_folder(env_id: str) -> str:
    name, now = find_spec(env_id).name.lower(), time.strftime("%Y%m%d-%H%M%S")
    return f"runs/{name}-{now}-{os.getpid()}"


def holds_another(folder: PathLike, resume: PathLike | None) -> bool:
    """Whether saving there would replace a checkpoint other than the one that is resumed."""
    there = Path(folder, CHECKPOINT_NAME).expanduser()
    own = checkpoint_path(resume) if resume else None
    return there.exists() and not (own and own.exists() and there.samefile(own))


def folder_to_resume_in(resume: PathLike, env_id: str) -> str:
    """A run goes on in its own folder. From an earlier checkpoint of it, a new run branches off."""
    home = checkpoint_path(resume).parent
    return new_folder(env_id) if holds_another(home, resume) else str(home)


def refuse_to_overwrite(config: Config, resume: PathLike | None) -> None:
    if config.run_dir and holds_another(config.run_dir, resume):
        raise ValueError(
            f"{config.run_dir} holds a run: go on with --resume {config.run_dir}, "
            "or choose another --run-dir"
        )


class Folder:
    """Only the last checkpoint is worth stopping for. Any other failed write is a warning."""

    def __init__(self, path: str, resume: PathLike | None, first_step: int) -> None:
        self.path = Path(path).expanduser()
        self.checkpoint = self.path / CHECKPOINT_NAME
        self.path.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(self.path / LOCK_NAME, blocking=False)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise ValueError(f"another run is training in {path}") from None
        if holds_another(self.path, resume):  # it came while this one was being set up
            self._lock.release()
            raise ValueError(f"another run has just been saved in {path}")
        self._failed: set[str] = set()
        for name in (CHECKPOINT_NAME, CURVE_NAME):
            clear_drafts(self.path / name)
        self._board = self._attempt("the TensorBoard log", Board, self.path, first_step)

    def log(self, row: dict[str, Any]) -> None:
        if "the TensorBoard log" not in self._failed:  # no reader gets past half a record
            self._attempt("the TensorBoard log", self._board.add, row)

    def save_in_passing(self, run: Run) -> None:
        self._attempt("a checkpoint", save, run, self.checkpoint)

    def save_at_the_end(self, run: Run) -> None:
        try:
            save(run, self.checkpoint)
        except OSError as error:
            raise OSError(f"{error}. {_rescue(run)}") from None
        if run.history:
            self._attempt("the curve", draw_curve, run, self.path / CURVE_NAME)

    def close(self) -> None:
        self._lock.release()

    def _attempt(self, what: str, write: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return write(*arguments)
        except OSError as error:
            if what not in self._failed:
                warnings.warn(f"the run goes on without {what}: {error}", stacklevel=1)
            self._failed.add(what)
            return None


def _rescue(run: Run) -> str:
    """Tries the system's temporary folder, which may be on another disk."""
    try:
        path = Path(tempfile.mkdtemp(prefix="ocean-run-"), CHECKPOINT_NAME)
        save(run, path)
    except OSError:
        return "Any earlier checkpoint there is unchanged."
    return f"The checkpoint is in {path} instead."
