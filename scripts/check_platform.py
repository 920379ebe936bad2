"""Builds Ocean for another platform, and tests it there under emulation.

    python scripts/check_platform.py arm        needs gcc-aarch64-linux-gnu and qemu-user-static
    python scripts/check_platform.py windows    needs gcc-mingw-w64-x86-64 and wine
    python scripts/check_platform.py macos      needs `pip install ziglang`, and only compiles
    python scripts/check_platform.py races      this platform, under ThreadSanitizer

Run it on Linux x86-64, in the .venv of scripts/test.sh. It needs uv, and micromamba, which brings
the platform's Python. What it makes stays in build/platforms. Further arguments go to that Python,
in place of the checks.
"""

import importlib.metadata
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ocean_envs.build import extensions
from ocean_envs.cli import run_command

ROOT = Path(__file__).resolve().parents[1]
PYTHON = "3.11"
PACKAGES = "-r pyproject.toml --extra play pytest hypothesis scipy"
# This PyTorch has no CUDA on these platforms, and later pydantics need a library that Wine 8 lacks.
TRAINING = "--extra train torch==2.10.0 pydantic==2.7.0"
COMMANDS = [
    "list",
    "watch survival --terminal --steps 1",
    "watch snake --steps 2",
    "record pong 漢.gif --steps 2",
    "bench cartpole",
    "new mysnake --from snake",
    "train snake --total-steps 20000 --num-envs 64 --eval-steps 20 --threads 1 --run-dir run",
    "train --resume run --total-steps 30000",
    "evaluate run",
    "export run policy.onnx",
]
WITH_WORKERS = "suite cartpole --seeds 2"


@dataclass(frozen=True)
class Platform:
    """Paths lie in its Python's folder, which `{}` stands for in commands."""

    conda: str
    compiler: str
    suffix: str
    headers: str = f"include/python{PYTHON}"
    site: str = f"lib/python{PYTHON}/site-packages"
    link: str = ""
    wheels: str = ""
    python: str = ""
    has_commands: bool = True
    #: QEMU cannot start another Python without changes to the kernel's settings.
    has_children: bool = True
    variables: dict[str, str] = field(default_factory=dict)


PLATFORMS = {
    "arm": Platform(
        "linux-aarch64",
        "aarch64-linux-gnu-gcc -fPIC",
        ".so",
        wheels="aarch64-manylinux_2_28",
        python="qemu-aarch64-static -L /usr/aarch64-linux-gnu {}/bin/python",
        has_children=False,
        variables={"QEMU_SET_ENV": "LD_LIBRARY_PATH={}/lib"},
    ),
    "windows": Platform(
        "win-64",
        "x86_64-w64-mingw32-gcc -DMS_WIN64",
        ".pyd",
        headers="include",
        site="Lib/site-packages",
        link=f"-static-libgcc {{}}/python{PYTHON.replace('.', '')}.dll",
        wheels="x86_64-pc-windows-msvc",
        python="wine {}/python.exe",
        variables={
            "KMP_AFFINITY": "disabled",  # or PyTorch's OpenMP makes a call that Wine lacks
            "WINEPREFIX": "{}-wine",
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "ucrtbase=n,b",  # Microsoft's C library, where a program brings it
        },
    ),
    "macos": Platform(
        "osx-arm64",
        f"{sys.executable} -m ziglang cc -target aarch64-macos",
        ".so",
        link="-undefined dynamic_lookup",
    ),
    "races": Platform(
        "linux-64",
        "gcc -fPIC -fsanitize=thread",
        ".so",
        wheels="x86_64-manylinux_2_28",
        # Its runtime must be loaded first, and needs addresses that are not drawn at random.
        python="setarch -R env LD_PRELOAD=libtsan.so.2 {}/bin/python",
        has_commands=False,
        has_children=False,  # nor can the sanitizer follow a fork among threads
        variables={"TSAN_OPTIONS": "halt_on_error=1", "OPENBLAS_NUM_THREADS": "1"},
    ),
}


def run(*words: object, **options: Any) -> None:
    """Through pipes, since Python does not start under Wine with a file as a standard stream."""
    pipes: Any = {"input": b"", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    result = subprocess.run([*map(str, words)], **pipes, **options)
    print(result.stdout.decode(errors="replace"), end="", flush=True)
    if result.returncode:
        raise ValueError(f"this failed: {' '.join(map(str, words))}")


def fetch_python(platform: Platform, home: Path) -> None:
    if (done := home / "fetched").exists():
        return
    extras = ["libstdcxx"] if platform.conda.startswith("linux") else []
    create = f"micromamba create -qy -c conda-forge --platform {platform.conda} python={PYTHON}"
    systems = {"CONDA_OVERRIDE_GLIBC": "2.28", "CONDA_OVERRIDE_OSX": "13"}
    run(*create.split(), *extras, "-p", home, env=os.environ | systems)
    if platform.wheels:
        words = (
            f"-m uv pip install -q --python-version {PYTHON} --python-platform {platform.wheels}"
        )
        words += f" {PACKAGES} {TRAINING * platform.has_commands}"
        run(sys.executable, *words.split(), "--target", home / platform.site)
    done.touch()


def install(platform: Platform, home: Path) -> None:
    """Lays Ocean out as its wheel would. Cython's C is the same for every platform."""
    site, own = home / platform.site, shutil.ignore_patterns("*.so", "__pycache__")
    for source, target in (("ocean_envs", "ocean_envs"), ("renderers", "ocean_envs/renderers")):
        shutil.copytree(source, site / target, ignore=own, dirs_exist_ok=True)
    version = importlib.metadata.version("ocean-envs")
    (record := site / f"ocean_envs-{version}.dist-info").mkdir(exist_ok=True)
    (record / "METADATA").write_bytes(f"Name: ocean-envs\nVersion: {version}\n".encode())

    def build(module: Any) -> Path:
        binary = site / (module.name.replace(".", "/") + platform.suffix)
        newest = max(os.path.getmtime(source) for source in module.sources)
        if not binary.exists() or binary.stat().st_mtime < newest:
            print(module.name, flush=True)
            flags = ["-shared", "-DNDEBUG", "-fwrapv", *module.extra_compile_args]
            flags += [f"-I{each}" for each in (home / platform.headers, *module.include_dirs)]
            link = platform.link.format(home).split()
            run(*platform.compiler.split(), *flags, *module.sources, *link, "-o", binary)
        return binary

    os.environ["CC"] = platform.compiler  # some flags depend on it
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        built = set(pool.map(build, extensions("ocean_envs")))
    for leftover in set((site / "ocean_envs").rglob(f"*{platform.suffix}")) - built:
        leftover.unlink()


def check(platform: Platform, home: Path, words: list[str]) -> None:
    work = home.with_name(f"{home.name}-work")  # outside the checkout's own package
    shutil.rmtree(work, ignore_errors=True)
    for folder in ("benchmarks", "examples", "scripts", "tests"):
        shutil.copytree(folder, work / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy("pyproject.toml", work)
    variables = {name: value.format(home) for name, value in platform.variables.items()}
    variables = os.environ | variables | {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}
    variables["SDL_VIDEODRIVER"] = "dummy"

    def there(*words: str) -> None:
        run(*platform.python.format(home).split(), *words, cwd=work, env=variables)

    if words:
        return there(*words)
    exchange = "scripts/exchange_snapshots.py"
    run(sys.executable, exchange, "write", work / "from-here")
    there(exchange, "resume", "from-here")
    there(exchange, "write", "from-there")
    run(sys.executable, exchange, "resume", work / "from-there")
    there("scripts/check_games.py")
    there("-m", "pytest", "-q", "-m", "golden", "tests/games")
    there("-m", "pytest", "-q", "--capture=sys", "tests/test_columns.py")
    left_out = "sb3" if platform.has_children else "sb3 or fork or real_signals"
    there("-m", "pytest", "-q", "--capture=sys", "tests/test_threads.py", "-k", f"not ({left_out})")
    if platform.has_commands:
        for command in COMMANDS + [WITH_WORKERS] * platform.has_children:
            there("-m", "ocean_envs", *command.split())


def main(words: list[str]) -> None:
    if not words or words[0] not in PLATFORMS:
        raise ValueError(__doc__)
    os.chdir(ROOT)
    platform, home = PLATFORMS[words[0]], ROOT / "build" / "platforms" / words[0]
    fetch_python(platform, home)
    install(platform, home)
    if platform.python:
        check(platform, home, words[1:])
    print(f"{words[0]}: {'passed' if platform.python else 'compiled'}")


if __name__ == "__main__":
    run_command(main)
