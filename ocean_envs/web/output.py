"""Puts a site into its folder. The manifest lists what was written, and nothing else is touched."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ocean_envs.signals import deferred_signals

from .archives import Files, write_files
from .cache import digest, lock

MANIFEST = "manifest.json"
_GENERATOR = "ocean web"
_DRAFT = ".ocean-draft"


def check_folder(folder: Path) -> dict[str, str]:
    """Refuses one that is not free for a site. Gives the digests of any earlier site's files."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise NotADirectoryError(f"{str(nearest)!r} is not a folder")
    if not os.access(nearest, os.W_OK):
        raise PermissionError(f"cannot write to {str(nearest)!r}")
    if (written := _written(folder)) is None:
        # A hidden file, such as a repository's .git, is no sign that the folder is in other use.
        if others := sorted(path.name for path in folder.glob("[!.]*")):
            raise FileExistsError(
                f"{str(folder)!r} holds files that are no site of `ocean web`, such as "
                f"{others[0]!r}. Give a new or empty folder as the first argument"
            )
        return {}
    return written


def _written(folder: Path) -> dict[str, str] | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        written = dict(manifest["written"])
        inside = ((folder / name).resolve().is_relative_to(folder.resolve()) for name in written)
        if manifest["generator"] == _GENERATOR and all(inside):
            return written
    return None


def publish(folder: Path, files: Files, manifest: dict[str, Any]) -> None:
    """Writes all into a draft first, so that an interrupted build leaves the earlier site whole."""
    written = {name: digest(content) for name, content in sorted(files.items())}
    text = json.dumps({"generator": _GENERATOR, **manifest, "written": written}, indent=1)
    with lock(f"site-{digest(str(folder.resolve()))}"):
        earlier, draft = check_folder(folder), folder / _DRAFT
        for name in sorted(earlier | written):
            path = folder / name
            if path.exists() and digest(path) not in (earlier.get(name), written.get(name)):
                raise FileExistsError(
                    f"{str(path)!r} is not as `ocean web` wrote it, and would be lost. Move it away"
                )
        try:
            shutil.rmtree(draft, ignore_errors=True)
            write_files(draft, {**files, MANIFEST: text.encode()})
            with deferred_signals():
                for name in (*written, MANIFEST):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (draft / name).replace(folder / name)
                _remove(folder, earlier.keys() - written.keys())
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
        with suppress(OSError):  # unless it is empty now
            (folder / name).parent.rmdir()
