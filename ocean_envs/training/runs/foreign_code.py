"""A checkpoint names code to import, but none may come from the folder that it came in."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from ocean_envs.training.settings.classes import BASES, is_given


def refuse_foreign_code(state: dict[str, Any], path: Path) -> None:
    """Imports the modules that a stored checkpoint names, and sees where their imports lead."""
    if not (modules := set(_modules(state)) - sys.modules.keys()):
        return
    guard: Any = _Guard({path.parent.resolve(), path.resolve().parent})
    importlib.invalidate_caches()
    sys.path.append(working := os.getcwd())
    sys.meta_path.insert(0, guard)
    try:
        for name in sorted(modules):
            with suppress(Exception):  # whatever needs the module will say what is wrong with it
                importlib.import_module(name)
    finally:
        sys.meta_path.remove(guard)
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(working)]
    for file in guard.refused:
        raise ValueError(
            f"{path} would run {file}, which is in the run's own folder. If you trust that code, "
            "keep it in a folder that does not hold the checkpoint, and work from there"
        )


def _modules(state: dict[str, Any]) -> Iterator[str]:
    for name in map(state["config"].get, ("env_id", *BASES)):
        if isinstance(name, str) and ":" in name and not is_given(name):
            yield name.rpartition(":")[0]
    for frozen in state.get("frozen", {}).values():
        yield from _modules(frozen)


class _Guard:
    """An import hook that finds nothing, and stops what would be found in these folders."""

    def __init__(self, folders: set[Path]) -> None:
        self.folders = folders
        self.refused: list[str] = []

    def _holds(self, path: Path) -> bool:
        places = path.parent.resolve() / path.name, path.resolve()
        return any(folder in place.parents for folder in self.folders for place in places)

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None or not self._holds(file := Path(spec.origin)):
            return
        # A checkpoint in a home folder lies above the user's installed packages, and one in a
        # project beside a package that is already running.
        root = file.parents[name.count(".") + (spec.submodule_search_locations is not None)]
        package = getattr(sys.modules.get(name.partition(".")[0]), "__file__", None)
        installed = self._holds(root) and root.resolve() != Path.cwd()
        if not (installed or (package and self._holds(Path(package)))):
            self.refused.append(spec.origin)
            raise ImportError(f"{spec.origin} is in a run's folder")
