"""Refuses a package whose Cython source is not built, or has changed since it was."""

from __future__ import annotations

import functools
import importlib
import importlib.machinery
import importlib.util
from pathlib import Path
from typing import Any

from ocean_envs.build import _digest, _read_stamp
from ocean_envs.runtime import faults


def expect_compiled(package: str) -> None:
    """Raises if a ``.pyx`` file in ``package`` has no binary."""
    for folder in map(Path, getattr(importlib.import_module(package), "__path__", ())):
        for source in sorted(folder.rglob("*.pyx")):
            if _binary(source) is None:
                advice = _advice(_project(package))
                raise ImportError(f"{source} is not compiled for this Python. {advice}")


@functools.cache
def check_build(package: str) -> None:
    """Raises if a binary in ``package`` is older than its sources, or cannot safely run."""
    project = _project(package)
    edited: set[Path] = set()
    for folder in map(Path, getattr(importlib.import_module(package), "__path__", ())):
        for module in sorted({path.name.partition(".")[0] for path in folder.iterdir()} - {""}):
            if (stamp := _stamp(folder / module)) is None:
                continue
            found = importlib.util.find_spec(f"{package}.{module}")
            if not isinstance(found and found.loader, importlib.machinery.ExtensionFileLoader):
                continue  # left behind when its source moved, and its name now leads elsewhere
            _refuse_other_interfaces(f"{package}.{module}", stamp, project)
            if stamp["settings"]["boundscheck"]:
                faults.watch()
            for name, digest in stamp["sources"].items():
                path = _locate(name)
                # An installed package need not ship its sources.
                if _digest(path) != digest if path.exists() else project is not None:
                    edited.add(path)
    if edited:
        raise ImportError(
            f"{package} would run old code, because it was compiled before a change to "
            f"{', '.join(map(str, sorted(edited)))}. {_advice(project)}"
        )


def _refuse_other_interfaces(module: str, stamp: dict[str, Any], project: Path | None) -> None:
    """Two binaries that disagree on a class or a struct would read each other's memory wrongly."""
    for name, digest in stamp["interfaces"].items():
        theirs = _stamp(_locate(name))
        if theirs is not None and theirs["interfaces"].get(name) != digest:
            raise ImportError(
                f"{module} was compiled against another version of {name} than the one that is "
                f"running, and must be compiled again. {_advice(project)}"
            )


def _binary(source: Path) -> Path | None:
    built = (source.with_suffix(end) for end in importlib.machinery.EXTENSION_SUFFIXES)
    return next((path for path in built if path.is_file()), None)


def _stamp(source: Path) -> dict[str, Any] | None:
    binary = _binary(source)
    return None if binary is None else _read_stamp(binary)


def _locate(name: str) -> Path:
    """Where the file ``package/path`` of a stamp is now."""
    package, _, rest = name.partition("/")
    return Path(next(iter(importlib.import_module(package).__path__)), rest)


def _project(package: str) -> Path | None:
    """The folder whose ``setup.py`` builds ``package``, or None for an installed copy."""
    top = importlib.import_module(package.partition(".")[0])
    for folder in getattr(top, "__path__", ()):
        root = Path(folder).parent
        root = root.parent if root.name == "src" else root
        if (root / "setup.py").is_file():
            return root
    return None


def _advice(project: Path | None) -> str:
    if project is None:
        return "Install it again from its source."
    ready = all(map(importlib.util.find_spec, ("setuptools", "Cython")))
    tools = "" if ready else "pip install setuptools Cython && "
    return f"In {project}, run: {tools}python setup.py build_ext --inplace"
