"""Compiles Cython modules for Pyodide, with the settings of the native build."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ocean_envs import build
from ocean_envs.core.extras import require
from ocean_envs.files import write_whole

from . import toolchain
from .archives import write_files
from .cache import cached

_OCEAN = Path(build.__file__).parent
# Python's own build gives every extension the first two. The rest are Pyodide's ABI.
_FLAGS = ("-DNDEBUG", "-fwrapv", "-fPIC", "-fwasm-exceptions", "-sSUPPORT_LONGJMP=wasm")
# From -O2 on, linking runs Binaryen, and conda-forge pairs Emscripten with too old a one.
_LINK = ("-O1", "-sSIDE_MODULE=1", "-fwasm-exceptions")


class Module(NamedTuple):
    name: str
    #: A ``.pyx`` file, or None for the code that Cython's modules share.
    source: Path | None = None
    #: The folder of its top-level package.
    package: Path = _OCEAN
    #: Whether it is the Cython that a game in one file became.
    translated: bool = False

    @property
    def file(self) -> str:
        """Where it lies in site-packages."""
        return self.name.replace(".", "/") + toolchain.SUFFIX


#: One serves the users' packages too, as the same Cython compiles them all.
SHARED = Module("ocean_envs._cython")


def from_text(name: str, text: str) -> Module:
    """The module for a game in one file."""
    folder = cached("translated", text, lambda folder: write_whole(folder / "rules.pyx", text))
    return Module(name, folder / "rules.pyx", translated=True)


def compiled(modules: set[Module]) -> dict[Module, Path]:
    """The binary of each, from the cache where it can be."""
    require("Cython", "web")
    toolchain.headers()
    ordered = sorted(modules, key=lambda module: module.name)
    inputs = list(map(_inputs, ordered))  # Cython's own caches are not made for threads
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        return dict(zip(ordered, pool.map(_binary, ordered, inputs), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


def _inputs(module: Module) -> dict[str, bytes]:
    """All that goes into it, as ``package/path``."""
    if module.source is None:
        return {}
    if re.search(rb"^# *distutils: *(language|sources)\b", module.source.read_bytes(), re.M):
        raise ValueError(f"{module.source} needs C++ or further C files, which a site cannot build")
    root = module.package.parent
    paths = build._inputs(module.source, module.package, [str(root), str(_OCEAN.parent)])
    paths[f"{module.name.replace('.', '/')}.pyx"] = module.source
    paths |= {each.relative_to(root).as_posix(): each for each in module.source.parent.glob("*.h")}
    return {name: path.read_bytes() for name, path in paths.items()}


def _binary(module: Module, inputs: dict[str, bytes]) -> Path:
    source = Path(*module.name.split("."))
    directives = ",".join(f"{name}={value}" for name, value in build._directives(False).items())
    cython = ["-m", "cython", "-X", directives]
    if inputs:
        cython += ["--shared", SHARED.name, "--module-name", module.name, "-I.", f"{source}.pyx"]
    else:
        cython += ["--generate-shared", f"{source}.c"]
    native = (
        build._flags_of_rules(False) if module.translated else build._flags(False, bool(inputs))
    )
    emcc = [*native["extra_compile_args"], *_FLAGS, "-I."]
    headers, task = toolchain.headers(), f"compile {module.name} for a browser"

    def make(folder: Path) -> None:
        print(f"Compiling {module.name}", flush=True)
        # From a copy, since Cython writes into a binary the path of each file that it reads.
        tree = folder / "tree"
        packages = {each for name in (str(source), *inputs) for each in Path(name).parents[:-1]}
        write_files(tree, {f"{each}/__init__.py": b"" for each in packages} | inputs)
        toolchain.run_python(task, *cython, cwd=tree)
        toolchain.run(
            task, "emcc", *emcc, f"-I{headers}", "-c", f"{source}.c", "-o", "a.o", cwd=tree
        )
        toolchain.run(task, "emcc", *_LINK, "a.o", "-o", folder / "module.wasm", cwd=tree)
        shutil.rmtree(tree)

    settings = cython, emcc, _LINK, headers.name, require("Cython", "web").__version__
    return cached(module.name, [inputs, settings], make) / "module.wasm"
