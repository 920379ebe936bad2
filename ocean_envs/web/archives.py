"""The zips that a page unpacks into Pyodide.

They hold bytecode, since compiling the sources would be most of a visitor's wait.
"""

import re
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path

from . import toolchain
from .cache import cached

#: A file's content, or the file, by its path in site-packages.
Files = Mapping[str, bytes | Path]

# Nothing in a game imports these. Without them the first game stays under 15 MB.
_UNUSED_PYTHON = r"""(?x)
    (_pyrepl|__phello__|html|http|sqlite3|unittest|wsgiref|xml|xmlrpc)/.*
  | encodings/(cp(?!437)|mac_|iso|euc|gb|big5|shift_jis|koi8|johab|hz|kz|ptcp|tis|palmos|hp_).*
  | email/(?!__init__).* | logging/(config|handlers).* | urllib/(request|robotparser).*
  | multiprocessing/(dummy|forkserver|managers|pool|popen_|resource_|shared_memory|spawn).*
  | (_pydatetime|_pyio|bdb|cProfile|compileall|doctest|ftplib|imaplib|mailbox|modulefinder|optparse
    |pdb|pickletools|plistlib|poplib|profile|pstats|pyclbr|pydoc|smtplib|socketserver|tabnanny
    |trace|wave|zipapp)\.py
"""
_UNUSED_LIBRARIES = r"""(?x)
    .*/tests/.* | .*_tests\..* | .*/lapack_lite\..* | .*/conftest\.py | .*\.data/.*
  | numpy/(_pyinstaller|core|distutils|doc|f2py|random/_examples|testing)/.*
  | gymnasium/envs/\w+/.*
"""
# Gymnasium imports multiprocessing.synchronize, which wants this. No process is ever started.
_MULTIPROCESSING = b"""
class SemLock:
    SEM_VALUE_MAX = 2**31 - 1

sem_unlink = None
"""


def standard_library() -> Path:
    with zipfile.ZipFile(toolchain.npm_package("pyodide") / "python_stdlib.zip") as library:
        names = [name for name in library.namelist() if name.endswith(".py")]
        files = {
            name: library.read(name) for name in names if not re.fullmatch(_UNUSED_PYTHON, name)
        }
    return archive("python", files, {}, lean=True)


def libraries() -> list[Path]:
    """NumPy, and the other libraries."""
    numpy: dict[str, bytes] = {}
    others = {"_multiprocessing.py": _MULTIPROCESSING}
    for path in toolchain.wheels():
        with zipfile.ZipFile(path) as wheel:
            for name in wheel.namelist():
                if name.endswith((".py", ".so")) and not re.fullmatch(_UNUSED_LIBRARIES, name):
                    (numpy if name.startswith("numpy/") else others)[name] = wheel.read(name)
    return [archive("numpy", numpy, {}, lean=True), archive("gymnasium", others, {})]


def archive(name: str, files: Files, verbatim: Files, lean: bool = False) -> Path:
    """A zip of both, with the Python in ``files`` compiled: if ``lean``, without docstrings."""
    command = ["-P", "-X", "no_debug_ranges", "-m", "compileall", "-qb", "-o", "2" if lean else "0"]
    command += ["--invalidation-mode", "unchecked-hash", "-s", ".", "."]

    def make(folder: Path) -> None:
        tree = folder / "tree"
        tree.mkdir()
        write_files(tree, files)
        toolchain.run(f"compile {name}", "python", *command, cwd=tree)
        for source in list(tree.rglob("*.py")):
            source.unlink()
        write_files(tree, verbatim)
        with zipfile.ZipFile(folder / f"{name}.zip", "w") as result:
            for path in sorted(filter(Path.is_file, tree.rglob("*"))):
                undated = zipfile.ZipInfo(path.relative_to(tree).as_posix())
                result.writestr(undated, path.read_bytes(), zipfile.ZIP_DEFLATED, 9)
        shutil.rmtree(tree)

    return cached(name, [files, verbatim, command, toolchain.PYTHON], make) / f"{name}.zip"


def write_files(draft: Path, files: Files) -> None:
    """Into a folder that nobody reads until it is whole."""
    for name, content in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(content if isinstance(content, bytes) else content.read_bytes())
