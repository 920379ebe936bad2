"""Compiler settings for every Cython module, in Ocean and in games built outside it.

Environment variables switch the kind of build:

``OCEAN_BOUNDS_CHECK=0`` or ``1``
    Whether a bad index into a typed array raises an ``IndexError`` that names the line. By default
    it does in every package but Ocean.
``OCEAN_SANITIZE=1``
    Adds AddressSanitizer and UBSan to the bounds checks (gcc and clang).
``OCEAN_ANNOTATE=1``
    Writes Cython's annotated HTML for each module under ``build/cython``.

Each binary carries a stamp: its settings and a digest of every file that went into it. A build
compares stamps to find what is out of date, and so does ``ocean_envs.runtime.freshness`` at import.
Ocean's own ``setup.py`` runs this file by its path, so it imports nothing of Ocean at its top.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import hashlib
import importlib.machinery
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

__all__ = ["extensions"]

_OCEAN = Path(__file__).resolve().parent
_GENERATED = Path("build", "cython")
_TRANSLATED = Path("build", "rules")
#: The exit code of :func:`compile_one` on a machine that cannot compile.
NO_COMPILER = 3
#: Worked out by the compiler, these could differ in the last bit from what Python's `math` gives.
_LIBRARY_CALLS = (
    "sin cos tan asin acos atan atan2 sinh cosh tanh exp expm1 log log1p log2 log10 pow"
)
#: For gcc to put a step in vector lanes it must leave no loop in it, and two of its passes make
#: values that its vectoriser lacks. core/step/loop.pxi turns those on again for its own loop.
_FOR_LANES = """-fno-ssa-phiopt -fno-tree-pre --param=max-completely-peel-times=64
    --param=max-completely-peeled-insns=2000 --param=max-peel-branches=256
    -DOCEAN_FLAGS_FOR_LANES"""
#: What runs once, at an import or when a batch is made, is over half of the C.
_SET_UP = b"""\
#if defined(__GNUC__) && !defined(__clang__)
#define CYTHON_SMALL_CODE __attribute__((optimize("O0")))
#else
#define CYTHON_SMALL_CODE
#endif
"""
_STAMP_MARK = "ocean-stamp:"
# Exported, so that no linker drops it.
_STAMP_SOURCE = """\
#ifdef _WIN32
__declspec(dllexport)
#else
__attribute__((used, visibility("default")))
#endif
const char ocean_stamp[] = %s;
"""


def extensions(package: str) -> list[Any]:
    """The ``ext_modules`` for all ``.pyx`` files in a top-level package, given as its folder."""
    folder = Path(os.path.relpath(package))
    if not (folder / "__init__.py").is_file():
        raise ValueError(f"{package} is not the folder of a package: it has no __init__.py")
    sanitize = _switch("OCEAN_SANITIZE")
    checked = sanitize or _switch("OCEAN_BOUNDS_CHECK", default=folder.resolve() != _OCEAN)
    annotate = _switch("OCEAN_ANNOTATE")

    from setuptools import Extension  # before Cython, which would load the old distutils

    flags, found = _flags(sanitize), _written(folder)
    made = {} if _only_packing() else translated(folder, checked)
    names, sources = [*found, *made], [*found.values(), *made.values()]
    modules = [_extension(name, path, flags, checked) for name, path in found.items()]
    modules += [_extension(name, path, _flags_of_rules(sanitize)) for name, path in made.items()]
    if _only_packing() or not modules:
        return modules

    from Cython.Build import cythonize

    # Cython's own code, most of it for typed arrays, is compiled once for the package. Only the
    # same version of Cython can call it, which its name makes sure of.
    shared = folder / _shared_name()
    names.append(f"{folder.name}.{shared.name}")
    modules.append(Extension(names[-1], [f"{shared.as_posix()}.c"], **_flags(sanitize, hot=False)))
    directives = _directives(checked)
    include_path = [str(folder.parent), str(_OCEAN.parent)]
    settings = flags | directives | {"shared": names[-1]}
    stamps = [_write_stamp(path, _inputs(path, folder, include_path), settings) for path in sources]
    stamps.append(_write_stamp(shared, {}, settings))
    with _no_collections():
        modules = cythonize(
            modules,
            build_dir=str(_GENERATED),
            include_path=include_path,
            compiler_directives=directives,
            shared_utility_qualified_name=names[-1],
            annotate=annotate,
            force=annotate,
            # Elsewhere a new process would run setup.py again.
            nthreads=(os.cpu_count() or 0) if _forks() and len(modules) > 1 else 0,
        )
    for module in modules:
        index = names.index(module.name)
        module.sources.append(stamps[index].as_posix())
        if folder.resolve() == _OCEAN:
            _mark_set_up(module)
        if checked:
            _name_failing_lines(Path(module.sources[0]))
        if annotate and index < len(sources):
            print(f"Annotated: {(_GENERATED / sources[index]).with_suffix('.html').resolve()}")
    _remove_leftovers(folder, names)
    return modules


def _extension(name: str, source: Path, flags: dict[str, Any], checked: bool = False) -> Any:
    """Among index checks a step has no vectors, and gcc would take minutes to find that out."""
    from setuptools import Extension

    module, more = Extension(name, [source.as_posix()], **flags), _FOR_LANES.split()
    if b"core/in_columns.pxi" not in source.read_bytes() or _switch("OCEAN_SANITIZE"):
        return module
    if checked:
        module.extra_compile_args = [*module.extra_compile_args, "-DOCEAN_NO_LANES"]
    elif _accepts(*_compiler(), *more):
        module.extra_compile_args = [*module.extra_compile_args, *more]
    return module


def _compiler() -> list[str]:
    return (os.environ.get("CC") or sysconfig.get_config_var("CC") or "cl").split()


@functools.cache
def _accepts(*command: str) -> bool:
    """Whether a compiler with these flags compiles an empty file."""
    if not shutil.which(command[0]):
        return False
    words = [*command, "-S", "-x", "c", "-", "-o", "-"]
    return not subprocess.run(words, input=b"", capture_output=True, check=False).returncode


def _written(folder: Path) -> dict[str, Path]:
    return {_module(path, folder): path for path in sorted(folder.rglob("*.pyx"))}


def _module(path: Path, folder: Path) -> str:
    return ".".join(path.relative_to(folder.parent).with_suffix("").parts)


def _shared_name() -> str:
    import Cython

    return "_cython_" + re.sub(r"\W", "_", Cython.__version__)


# Games in one file


def translated(folder: Path, checked: bool = False) -> dict[str, Path]:
    """Writes the Cython of each game in one file in a package, and gives its path by module."""
    made = {}
    for path in sorted(folder.rglob("*.py")):
        text = path.read_bytes()
        if b"ocean_envs.core.rules" not in text or not re.search(rb"(?m)^class State\(", text):
            continue
        # A package cannot be imported before it is built, so its __init__.py is passed over.
        for package in (_OCEAN, folder.resolve()):
            if package.name not in sys.modules:
                sys.modules[package.name] = types.ModuleType(package.name)
                sys.modules[package.name].__path__ = [str(package)]
        loading = importlib.import_module("ocean_envs.onefile.loading")
        module = importlib.import_module(_module(path, folder))
        for name, source in loading.sources_of_module(module, checked).items():
            made[f"{module.__package__}.{name}"] = target = _TRANSLATED / f"{name}.pyx"
            if not target.exists():  # its name is its digest
                target.parent.mkdir(parents=True, exist_ok=True)
                _replace(target, source.encode())
    return made


def compile_one(name: str) -> None:
    """Builds ``NAME.pyx`` in the working folder, against the Ocean that is installed."""
    try:
        from setuptools import Distribution, Extension  # before Cython, as above

        from Cython.Build import cythonize  # isort: skip
    except ImportError as error:
        _cannot_compile(f"{error.name} is not installed: pip install Cython setuptools")

    def make(module: Any) -> None:
        command = Distribution({"ext_modules": [module]}).get_command_obj("build_ext")
        command.inplace = True
        command.ensure_finalized()
        command.run()

    def expect_compiler() -> None:
        code = b"#include <Python.h>\nPyMODINIT_FUNC PyInit_probe(void){return 0;}"
        _replace(Path("probe.c"), code)
        try:
            make(Extension("probe", ["probe.c"]))
        except Exception:
            _cannot_compile("there is no working C compiler with Python's headers")

    if not (_compiler() and shutil.which(_compiler()[0])):
        expect_compiler()
    shared = any(_OCEAN.glob(f"{_shared_name()}.*"))
    gc.disable()  # as in _no_collections. This process ends with the build
    (module,) = cythonize(
        [_extension(name, Path(f"{name}.pyx"), _flags_of_rules(_switch("OCEAN_SANITIZE")))],
        include_path=[str(_OCEAN.parent)],
        compiler_directives=_directives(False),  # the rules have checks of their own
        shared_utility_qualified_name=f"ocean_envs.{_shared_name()}" if shared else None,
    )
    try:
        make(module)
    except Exception:
        expect_compiler()
        raise


def _cannot_compile(reason: str) -> NoReturn:
    print(f"\n{reason}", file=sys.stderr)
    sys.exit(NO_COMPILER)


def _flags_of_rules(sanitize: bool) -> dict[str, Any]:
    flags = _flags(sanitize)
    if sys.platform != "win32":
        flags["extra_compile_args"] += [f"-fno-builtin-{name}" for name in _LIBRARY_CALLS.split()]
        flags["libraries"] = ["m"]
    return flags


# Settings


def _switch(name: str, default: bool = False) -> bool:
    value = os.environ.get(name, "")
    if value not in ("", "0", "1"):
        raise ValueError(f"{name} must be 0 or 1, not {value!r}")
    return value == "1" if value else default


def _directives(checked: bool) -> dict[str, Any]:
    return {
        "language_level": 3,
        "boundscheck": checked,
        "initializedcheck": checked,
        "wraparound": False,
        "cdivision": True,
        "auto_pickle": False,
        "optimize.use_switch": False,  # gcc puts no switch in vector lanes
        "unraisable_tracebacks": not checked,  # ocean_envs.runtime.faults says it better
    }


def _flags(sanitize: bool, hot: bool = True) -> dict[str, Any]:
    link = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if sanitize else []
    if sys.platform == "win32":
        if sanitize:
            raise ValueError("OCEAN_SANITIZE needs gcc or clang, on Linux or macOS")
        flags = ["/O2", "/fp:precise"]
    else:
        # A fused multiply-add rounds differently, so trajectories would depend on the processor.
        flags = ["-ffp-contract=off", "-fno-math-errno", "-Wno-unused"]
        flags += ["-fno-trapping-math", "-fopenmp-simd"]  # for lanes. They change no result
        flags += (
            ["-O1", "-g", "-fno-wrapv", *link] if sanitize else ["-O3" if hot else "-O1", "-g0"]
        )
    return {"extra_compile_args": flags, "extra_link_args": link}


def _only_packing() -> bool:
    """Whether setuptools was asked for an sdist or for metadata, which need no C."""
    words = sys.argv[1:]
    compiles = any(word.startswith(("build", "bdist", "install", "develop")) for word in words)
    return not compiles and not {"sdist", "egg_info", "dist_info"}.isdisjoint(words)


def _forks() -> bool:
    import multiprocessing

    return multiprocessing.get_all_start_methods()[0] == "fork"


@contextlib.contextmanager
def _no_collections() -> Iterator[None]:
    """Cython would spend a third of its time looking for garbage among its trees."""
    usual = gc.get_threshold()
    gc.set_threshold(10**6)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _mark_set_up(module: Any) -> None:
    """In our games and in the core, no step calls a function that returns a Python object."""
    c_file = Path(module.sources[0])
    code = c_file.read_bytes()
    once = rb"int __pyx_pf_\w+init__\("
    if re.match(r"ocean_envs\.(games|core)\.", module.name):
        once += rb"|PyObject \*__pyx_(?:f|pf|pw|gb)_"
    if _SET_UP not in code:
        code = re.sub(rb"(?m)^static (?=%s)" % once, b"static CYTHON_SMALL_CODE ", code)
        _replace(c_file, code.replace(b"\n", b"\n" + _SET_UP, 1))  # Cython reads the first line


def _name_failing_lines(c_file: Path) -> None:
    """Cython knows the line at which a ``noexcept`` function failed, but reports only its name."""
    plain = b"ctx = PyUnicode_FromString(name);"
    located = b'ctx = PyUnicode_FromFormat("%s, line %d, in %s", filename, lineno, name);'
    code = c_file.read_bytes()
    if plain in code:
        _replace(c_file, code.replace(plain, located))


def _replace(path: Path, content: bytes) -> None:
    """In one step, since half a file would pass for up to date."""
    draft = path.with_suffix(".tmp")
    draft.write_bytes(content)
    draft.replace(path)


def _remove_leftovers(folder: Path, names: list[str]) -> None:
    """Removes our binaries of other modules. They would still be imported, and go into wheels."""
    for copy in (folder, *Path("build").glob(f"lib*/{folder.name}")):
        for binary in copy.rglob(f"*{importlib.machinery.EXTENSION_SUFFIXES[0]}"):
            name = ".".join(
                (*binary.relative_to(copy.parent).parts[:-1], binary.name.split(".")[0])
            )
            if name not in names and _read_stamp(binary):
                binary.unlink()


# Stamps


def _inputs(source: Path, folder: Path, include_path: list[str]) -> dict[str, Path]:
    """The files of this package and of Ocean that go into a module, as ``package/path``."""
    from Cython.Build.Dependencies import DependencyTree
    from Cython.Compiler.Main import CompilationOptions, Context

    context = Context.from_options(CompilationOptions(include_path=include_path))
    tree = DependencyTree(context, quiet=True)
    headers = tree.distutils_info(str(source)).values.get("depends", ())
    paths = {Path(name).resolve() for name in (*tree.all_dependencies(str(source)), *headers)}
    return {
        path.relative_to(package.parent).as_posix(): path
        for package in (folder.resolve(), _OCEAN)
        for path in paths
        if path.is_relative_to(package) and path.is_file()
    }


def _digest(path: Path, comments: bool = True) -> str:
    text = path.read_bytes().replace(b"\r\n", b"\n")
    if not comments:
        text = b" ".join(re.sub(rb"#.*", b"", text).split())
    return hashlib.sha256(text).hexdigest()[:16]


def _write_stamp(source: Path, inputs: dict[str, Path], settings: dict[str, Any]) -> Path:
    """Writes a module's stamp as a C file, and discards any C that was made under another."""
    stamp = {
        "settings": settings,
        "sources": {name: _digest(path) for name, path in inputs.items()},
        # These lay out memory that two binaries share, so both must be built from the same text.
        "interfaces": {
            name: _digest(path, comments=False)
            for name, path in inputs.items()
            if path.suffix == ".pxd" and path.with_suffix(".pyx").exists()
        },
    }
    code = _STAMP_SOURCE % json.dumps(_STAMP_MARK + json.dumps(stamp, sort_keys=True))
    target = (_GENERATED / source).with_suffix(".stamp.c")
    if target.exists():
        if target.read_text() == code:
            return target
        # Cython goes by times, which miss a change of settings and a file restored as older.
        for suffix in (".c", ".cpp"):
            (_GENERATED / source).with_suffix(suffix).unlink(missing_ok=True)
    target.parent.mkdir(parents=True, exist_ok=True)
    _replace(target, code.encode())
    return target


def _read_stamp(binary: Path) -> dict[str, Any] | None:
    """The stamp in a binary, which is not loaded. None if something else compiled it."""
    found = re.search(_STAMP_MARK.encode() + rb"(\{[^\0]*)\0", binary.read_bytes())
    return json.loads(found[1]) if found else None
