"""Writes a file whole or not at all, and names it in a command."""

import glob
import importlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CHECKPOINT_NAME = "checkpoint.pt"


def as_typed(*words: str | os.PathLike[str]) -> str:
    """The words as this system's shell takes them."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([os.fspath(word) for word in words])


def search_working_folder() -> None:
    """Lets ``module:Name`` find the user's files, unless they came in a run's folder."""
    if os.getcwd() not in sys.path and not os.path.exists(CHECKPOINT_NAME):
        sys.path.append(os.getcwd())
    importlib.invalidate_caches()


def check_writable(path: str | os.PathLike[str], *suffixes: str) -> Path:
    """Refuses a path that cannot take the file, before any time goes into making it."""
    path = Path(path)
    if suffixes and path.suffix.lower() not in suffixes:
        raise ValueError(f"the file's name must end in {' or '.join(suffixes)}, got {str(path)!r}")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {str(path.parent)!r}")
    changed = [path] if path.exists() else []
    if path.is_file() or not path.exists():
        changed.append(path.resolve().parent)  # where its draft goes
    if path.is_dir() or not all(os.access(each, os.W_OK) for each in changed):
        raise PermissionError(f"cannot write to {str(path)!r}")
    return path


def clear_drafts(path: Path) -> None:
    """Removes what a killed writer of ``path`` left behind."""
    for draft in path.parent.glob(f"{glob.escape(path.name)}.*.tmp"):
        if draft.suffixes[-2][1:].isdigit():
            draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which then takes the place of ``path`` in one step."""
    if path.exists() and not path.is_file():  # such as /dev/stdout
        yield path
        return
    path = path.resolve()
    clear_drafts(path)
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    """Replaces ``path`` in one step. Text is written as UTF-8."""
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
