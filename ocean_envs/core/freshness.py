"""Tells someone whose Cython source is not built, or has changed since it was."""

from __future__ import annotations

import functools
import importlib
import importlib.machinery
import warnings
from pathlib import Path


@functools.cache
def check_build(package: str) -> None:
    """Raises if a ``.pyx`` file in ``package`` is not compiled, and warns if it has been edited."""
    for folder in getattr(importlib.import_module(package), "__path__", ()):
        for source in Path(folder).glob("*.pyx"):
            root = source.parents[package.count(".") + 1]
            advice = f"In {root}, run: pip install -e ."
            built = (source.with_suffix(end) for end in importlib.machinery.EXTENSION_SUFFIXES)
            binary = next((path for path in built if path.exists()), None)
            if binary is None:
                raise ImportError(f"{source} has not been compiled for this Python. {advice}")
            # An installer writes files in any order, so times mean something only in a checkout.
            if (root / "setup.py").exists():
                for path in (source, *source.parent.glob(f"{source.stem}.pxd")):
                    if path.stat().st_mtime > binary.stat().st_mtime:
                        warnings.warn(
                            f"{path} has changed since it was compiled, so the old code is "
                            f"running. {advice}",
                            stacklevel=2,
                        )
