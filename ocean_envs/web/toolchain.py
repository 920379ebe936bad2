"""Fetches the compiler and the libraries at pinned versions, with the user's own registry settings.

micromamba is the one tool that a user installs. Node, npm and pip come in its environment.
"""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from ocean_envs.files import write_whole

from .cache import cached

PYTHON = "3.14"
CONDA = ("emscripten=4.0.9", f"python={PYTHON}", "pip")
NPM = {"pyodide": "314.0.8", "onnxruntime-web": "1.31.1"}
WHEELS = (
    "numpy==2.6.0",
    "gymnasium==1.4.0",
    "cloudpickle==3.1.3",
    "farama-notifications==0.0.6",
    "pypng==0.20220715.0",
    "typing-extensions==4.16.0",
)
PLATFORM = "pyemscripten_2026_0_wasm32"
SUFFIX = f".cpython-{PYTHON.replace('.', '')}-wasm32-emscripten.so"


def environment() -> Path:
    """Emscripten, and a Python of Pyodide's version for its headers and its bytecode."""
    if sys.platform == "win32":
        raise OSError("a site is built on Linux or macOS. On Windows, run this in WSL")

    def install(folder: Path) -> None:
        # Its installer leaves a shell function, and the program's path in this variable.
        micromamba = shutil.which("micromamba") or os.environ.get("MAMBA_EXE")
        if not micromamba:
            raise FileNotFoundError(
                "This needs micromamba, to fetch Emscripten. Run: conda install -c conda-forge "
                "micromamba, or: brew install micromamba, or see https://mamba.readthedocs.io"
            )
        print(f"Fetching Emscripten into {folder} (2 GB, once)", flush=True)
        options = "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"
        _run("fetch Emscripten", [micromamba, "create", *options, "-p", folder / "env", *CONDA])

    return cached("tools", CONDA, install) / "env"


def run(task: str, tool: str, *words: str | Path, cwd: Path | None = None) -> str:
    """Runs a program of that environment, whatever other Python or Emscripten the user has."""
    programs = environment() / "bin"
    theirs = r"PYTHON.*|EM_.*|EMCC_.*|EMSDK.*|EMSCRIPTEN.*|LLVM|BINARYEN|NODE_JS"
    variables = {
        name: value for name, value in os.environ.items() if not re.fullmatch(theirs, name)
    }
    variables["PATH"] = os.pathsep.join([str(programs), *os.get_exec_path()])
    return _run(task, [programs / tool, *words], cwd, variables)


def run_python(task: str, *words: str | Path, cwd: Path) -> str:
    """Runs the Python that Ocean is installed in."""
    return _run(task, [sys.executable, *words], cwd)


def _run(
    task: str, command: list[str | Path], cwd: Path | None = None, env: dict[str, str] | None = None
) -> str:
    done = subprocess.run(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if done.returncode:
        last_lines = (done.stderr.strip() or done.stdout.strip()).splitlines()[-30:]
        raise ChildProcessError("\n".join([f"could not {task}:", *last_lines]))
    return done.stdout


def npm_package(name: str) -> Path:
    """The folder of one of ``NPM``. No script of the package is run."""
    wanted = f"{name}@{NPM[name]}"

    def fetch(folder: Path) -> None:
        print(f"Fetching {wanted}", flush=True)
        run(f"fetch {wanted}", "npm", "pack", "--ignore-scripts", wanted, cwd=folder)
        (archive,) = folder.glob("*.tgz")
        _run(f"unpack {wanted}", ["tar", "xzf", archive.name], folder)
        archive.unlink()

    return cached(name, wanted, fetch) / "package"


def wheels() -> list[Path]:
    """NumPy for WebAssembly, and the plain Python that Ocean imports."""

    def fetch(folder: Path) -> None:
        print("Fetching NumPy and Gymnasium", flush=True)
        options = "--no-deps", "--only-binary", ":all:", "--platform", PLATFORM
        run(
            "fetch NumPy and Gymnasium",
            "python",
            "-m",
            "pip",
            "download",
            *options,
            *WHEELS,
            cwd=folder,
        )

    return sorted(cached("wheels", [WHEELS, PLATFORM], fetch).glob("*.whl"))


def headers() -> Path:
    """Python's headers, with the sizes and features that Pyodide records of its own build."""

    def adapt(folder: Path) -> None:
        shutil.copytree(environment() / "include" / f"python{PYTHON}", folder, dirs_exist_ok=True)
        with zipfile.ZipFile(npm_package("pyodide") / "python_stdlib.zip") as library:
            record = library.read("_sysconfigdata__emscripten_wasm32-emscripten.py").decode()
        values = {name: int(value) for name, value in re.findall(r"'(\w+)': (\d+)", record)}

        def definition(line: re.Match[str]) -> str:
            name = line[1]
            if name not in values:
                return line[0]
            return f"#define {name} {values[name]}" if values[name] else f"/* #undef {name} */"

        config = folder / "pyconfig.h"
        pattern = r"^(?:#define|/\* #undef) (\w+) .*"
        write_whole(config, re.sub(pattern, definition, config.read_text("utf-8"), flags=re.M))

    return cached("headers", [CONDA, NPM["pyodide"]], adapt)
