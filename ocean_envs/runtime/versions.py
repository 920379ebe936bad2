"""Versions of a user's game in one file, by which runs, suites and studies know its rules.

A version's id has a digest of the code in its namespace, and no path: ``road-3f2a9c1d/Road-v0``.
The user's own cache says what such an id stands for, so nothing that others send can name a file.
"""

from __future__ import annotations

import ast
import hashlib
import json
import os
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from ocean_envs.files import write_whole

#: What a run's ``sources`` call the version that it was trained on.
RULES = "version of the rules"
_VERSION = re.compile(r"[\w-]+-([0-9a-f]{8})/[\w.-]+")


def is_game_file(name: Any) -> bool:
    """Whether this, in the place of a game, is the path of a game in one file."""
    return isinstance(name, str | os.PathLike) and str(name).lower().endswith(".py")


def refuse_path(name: Any, holder: Any) -> None:
    """For what was stored. Only the user may name a file to run."""
    if is_game_file(name):
        raise ValueError(f"{holder} names the file {name!r} as its game, which Ocean will not run")


def version_in(id: str) -> str | None:
    return found[1] if (found := _VERSION.fullmatch(id)) else None


def plain_id(id: str) -> str:
    """What all the forms and versions of a file share."""
    return re.sub(r"-(python|unchecked|[0-9a-f]{8})/", "/", id)


def versioned_id(id: str, text: str) -> str:
    space, _, name = plain_id(id).rpartition("/")
    return f"{space or 'file'}-{version_of(text)}/{name}"


def version_of(text: str | bytes) -> str:
    """Changes with the code, but not with its comments, its layout or the version of Python."""

    def plain(node: Any) -> Any:
        if isinstance(node, ast.AST):
            fields = {name: plain(x) for name, x in ast.iter_fields(node) if x not in (None, [])}
            return type(node).__name__, fields
        return [*map(plain, node)] if isinstance(node, list) else node

    return hashlib.sha256(ascii(plain(ast.parse(text))).encode()).hexdigest()[:8]


def note(id: str, path: Path, text: str) -> None:
    """Keeps a version that this user has named."""
    (file := _note_of(id)).parent.mkdir(exist_ok=True)
    if noted(id) != (path, text):
        with suppress(OSError):  # another process is writing the same
            write_whole(file, json.dumps({"path": str(path), "text": text}))


def noted(id: str) -> tuple[Path, str] | None:
    """Where that version was when this user last named it, and its text."""
    with suppress(OSError, ValueError, KeyError):
        kept = json.loads(_note_of(id).read_bytes())
        return Path(kept["path"]), kept["text"]
    return None


def tell_of_edit(id: str) -> None:
    """Reads the file, and does not run it."""
    if not (kept := noted(id)) or not (path := kept[0]).is_file():
        return
    with suppress(OSError, ValueError, SyntaxError):
        if version_of(path.read_bytes()) == version_in(id):
            return
    warnings.warn(
        f"{path} has been edited since it was {id}, whose earlier rules are used here. For "
        "today's, name the file: in place of the game, or beside a run as --game FILE",
        stacklevel=1,
    )


def _note_of(id: str) -> Path:
    from ocean_envs.onefile import cache_folder

    return cache_folder() / "versions" / f"{version_in(id)}.json"
