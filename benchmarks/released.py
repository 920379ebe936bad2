"""The examples of the first release, from the repository's history, as a yardstick."""

import functools
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

COMMIT = "6c4a5d6"
ROOT = Path(__file__).parents[1]


def git(*words: str) -> bytes:
    done = subprocess.run(["git", *words], cwd=ROOT, capture_output=True)
    if done.returncode:
        raise FileNotFoundError(f"this needs a git clone whose history holds commit {COMMIT}")
    return done.stdout


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    names = git("ls-tree", "-r", "--name-only", f"{COMMIT}:examples").decode().split()
    folder = tempfile.TemporaryDirectory()
    for name in names:
        path = Path(folder.name, "released_examples", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(git("show", f"{COMMIT}:examples/{name}"))
    sys.path.append(folder.name)
    return folder


def example(name: str) -> Any:
    """One of its modules, such as "ppo", with the settings that it was released with."""
    _folder()
    return importlib.import_module(f"released_examples.{name}")
