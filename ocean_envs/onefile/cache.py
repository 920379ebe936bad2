"""The user's cache: binaries by the digest of all that went into them, and registered files."""

from __future__ import annotations

import functools
import hashlib
import importlib.machinery
import importlib.metadata
import importlib.util
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import threading
import types
import warnings
from contextlib import suppress
from pathlib import Path

from ocean_envs import build
from ocean_envs.files import write_whole
from ocean_envs.onefile.batch_source import Source
from ocean_envs.onefile.file import GameFile, digest_of
from ocean_envs.onefile.mistakes import RulesError

#: Held while a game is loaded or compiled.
LOCK = threading.RLock()
_SUFFIX = importlib.machinery.EXTENSION_SUFFIXES[0]
_OCEAN = Path(build.__file__).parent
_SETTINGS = ("CC", "CFLAGS", "CPPFLAGS", "LDFLAGS", "OCEAN_SANITIZE")


class NoCompilerError(RuntimeError):
    """This machine cannot compile any game."""


def cache_folder() -> Path:
    """``OCEAN_CACHE``, or else ``ocean_envs`` among the user's caches."""
    caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    usual = os.path.join(caches, "ocean_envs")
    folder = Path(os.path.abspath(os.path.expanduser(os.environ.get("OCEAN_CACHE") or usual)))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        os.environ["OCEAN_CACHE"] = other = tempfile.mkdtemp(prefix="ocean-")  # for workers too
        warnings.warn(
            f"{folder} cannot be written ({error.strerror}), so games compile anew in {other}. "
            "Set OCEAN_CACHE to a folder that can",
            stacklevel=2,
        )
        return Path(other)
    return folder


# Files


def keep(text: str) -> None:
    """Notes that this user has registered this text."""
    if recall(digest := digest_of(text)) is None:
        (folder := cache_folder() / "files").mkdir(exist_ok=True)
        with suppress(OSError):  # another process is writing the same
            write_whole(folder / f"{digest}.py", text)


def recall(digest: str) -> str | None:
    """The text that this user registered with this digest."""
    if not re.fullmatch(r"[0-9a-f]+", digest):
        return None
    try:
        text = (cache_folder() / "files" / f"{digest}.py").read_bytes().decode()
    except (OSError, UnicodeError):
        return None
    return text if digest_of(text) == digest else None


# Binaries


def module_name(source: Source) -> str:
    """That of the binary that a package's build makes of this Cython."""
    return f"_rules_{digest_of(source.text)[:12]}"


def built_with(package: str, source: Source) -> types.ModuleType | None:
    name = f"{package}.{module_name(source)}".lstrip(".")
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def compiled(file: GameFile, source: Source) -> types.ModuleType:
    key = [source.text, _tools(), *(os.environ.get(name, "") for name in _SETTINGS)]
    name = f"_ocean_rules_{digest_of(repr(key))}"
    if name not in sys.modules:
        binary = cache_folder() / "binaries" / f"{name}{_SUFFIX}"
        if not _is_whole(binary):
            _compile(file, source, name, binary)
        spec = importlib.util.spec_from_file_location(name, binary)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        sys.modules[name] = module
    return sys.modules[name]


@functools.cache
def _tools() -> str:
    """A digest of all else that decides what a binary does."""
    try:
        cython = importlib.metadata.version("Cython")
    except importlib.metadata.PackageNotFoundError:
        raise NoCompilerError("Cython is not installed: pip install Cython setuptools") from None
    sources = [_OCEAN / "build.py", *sorted(_OCEAN.glob("core/**/*.px[di]"))]
    binaries = sorted(path.name for path in _OCEAN.glob("_cython_*"))
    versions = [cython, sys.version, sysconfig.get_platform(), binaries]
    return digest_of(repr([*versions, *map(build._digest, sources)]))


def _seal(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _is_whole(binary: Path) -> bool:
    """Loading half of a binary, as a full disk or a power cut leaves it, would crash."""
    try:
        return _seal(binary.read_bytes()) == binary.with_suffix(".seal").read_bytes()
    except OSError:
        return False


def _compile(file: GameFile, source: Source, name: str, binary: Path) -> None:
    """In a process and a folder of its own, from which the result moves in one step."""
    if sys.platform == "emscripten":
        raise NoCompilerError("a browser has no C compiler")
    binary.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="draft-", dir=binary.parent) as folder:
        write_whole(Path(folder, f"{name}.pyx"), source.text)
        program = "import runpy, sys; runpy.run_path(sys.argv[1])['compile_one'](sys.argv[2])"
        result = subprocess.run(
            [sys.executable, "-c", program, build.__file__, name],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if result.returncode == build.NO_COMPILER:
            raise NoCompilerError(result.stderr.strip().splitlines()[-1])
        if result.returncode:
            raise _failure(file, source, result.stdout + result.stderr, binary.with_suffix(".log"))
        made, seal = Path(folder, binary.name), Path(folder, "seal")
        write_whole(seal, _seal(made.read_bytes()))
        if not _is_whole(binary):  # as it is if another process was quicker
            made.replace(binary)
            seal.replace(binary.with_suffix(".seal"))


def _failure(file: GameFile, source: Source, output: str, log: Path) -> RulesError:
    write_whole(log, f"{output}\n{source.text}")
    found = re.search(r"^[^ ]*\.pyx:(\d+):\d+: (.*)", output, re.MULTILINE)
    if found and (place := source.lines.get(int(found[1]))):
        return RulesError(
            f"Cython cannot compile this, and says: {found[2]}. Write it in simpler steps "
            f"({file.place(*place)})"
        )
    return RulesError(
        f"{file.path.name} did not compile, and {log} says why. compiled=False runs it as Python"
    )
