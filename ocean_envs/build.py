"""Compiler settings for every Cython module, in Ocean and in games built outside it.

Environment variables switch the kind of build:

``OCEAN_BOUNDS_CHECK=1``
    Checks every array index. A bad one prints an ``IndexError`` that names the function.
``OCEAN_SANITIZE=1``
    Adds AddressSanitizer and UBSan to the bounds checks (gcc and clang).
``OCEAN_ANNOTATE=1``
    Writes Cython's annotated HTML for each module under ``build/``.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any


def _switch(name: str) -> bool:
    return os.environ.get(name, "0") not in ("", "0")


def extensions(package: str) -> list[Any]:
    """The ``ext_modules`` for all ``.pyx`` files below the folder ``package``."""
    from Cython.Build import cythonize
    from setuptools import Extension

    sanitize = _switch("OCEAN_SANITIZE")
    checked = sanitize or _switch("OCEAN_BOUNDS_CHECK")
    annotate = _switch("OCEAN_ANNOTATE")

    link_flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if sanitize else []
    if sys.platform == "win32":
        flags = ["/O2", "/fp:precise"]
    else:
        # A fused multiply-add rounds differently, so trajectories would depend on the processor.
        flags = ["-ffp-contract=off", "-fno-math-errno", "-Wno-unused-function"]
        flags += ["-O1", "-g", "-fno-wrapv", *link_flags] if sanitize else ["-O3", "-g0"]

    root = Path(__file__).resolve().parent
    modules = [
        Extension(
            ".".join(source.with_suffix("").parts),
            [source.as_posix()],
            extra_compile_args=flags,
            extra_link_args=link_flags,
        )
        for source in sorted(Path(package).rglob("*.pyx"))
    ]
    # Writing the C files anew when the kind of build changes makes setuptools compile again.
    kind = "sanitized" if sanitize else "checked" if checked else "release"
    last_kind = Path("build", "kind.txt")
    changed = not last_kind.exists() or last_kind.read_text() != kind
    last_kind.parent.mkdir(exist_ok=True)
    last_kind.write_text(kind)
    return cythonize(
        modules,
        build_dir="build/cython",
        include_path=[".", str(root.parent)],
        annotate=annotate,
        force=annotate or changed,
        compiler_directives={
            "language_level": 3,
            "boundscheck": checked,
            "initializedcheck": checked,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    )
