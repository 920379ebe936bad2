"""Keeps what a build makes under a digest of all that went into it, so nothing there is stale."""

import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ocean_envs.core.extras import require
from ocean_envs.onefile import cache_folder


def folder() -> Path:
    return cache_folder() / "web"


def digest(value: Any) -> str:
    """Of bytes, of a file's content, or of JSON that holds those."""
    if isinstance(value, Path):
        value = value.read_bytes()
    if not isinstance(value, bytes):
        value = json.dumps(value, sort_keys=True, default=digest).encode()
    return hashlib.sha256(value).hexdigest()[:16]


def lock(name: str) -> Any:
    """Makes other builds wait. It ends with its process, however that ends."""
    return require("filelock", "web").FileLock(folder() / f"{name}.lock")


def cached(name: str, inputs: Any, make: Callable[[Path], object]) -> Path:
    """The folder that ``make`` fills, now or in an earlier build with the same ``inputs``."""
    place = folder() / f"{name}-{digest(inputs)}"
    # It is filled where it stays, since a conda environment cannot be moved.
    finished = place / ".finished"
    with lock(place.name):
        if not finished.exists():
            shutil.rmtree(place, ignore_errors=True)
            place.mkdir(parents=True)
            make(place)
            finished.touch()
    return place
