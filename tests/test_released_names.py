"""What a release let a program import, it still can.

Each line of released-names.txt is a module or a .pxd file, and then its names. Only add to it.
"""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LINES = map(str.split, (ROOT / "tests/released-names.txt").read_text().splitlines())
NAMES = {source: names for source, *names in LINES}
HELPERS = [source for source in NAMES if source.endswith(".pxd")]


@pytest.mark.parametrize("path", [source for source in NAMES if source not in HELPERS])
def test_a_released_module_has_its_names(path):
    module = importlib.import_module(path)
    assert [name for name in NAMES[path] if not hasattr(module, name)] == []


def test_cython_finds_the_released_helpers(tmp_path):
    lines = [
        f"from {source.removesuffix('.pxd').replace('/', '.')} cimport {', '.join(NAMES[source])}"
        for source in HELPERS
    ]
    (game := tmp_path / "game.pyx").write_text("\n".join(lines))
    command = [sys.executable, "-m", "cython", "-3", "-I", ROOT, game]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
