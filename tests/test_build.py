"""Out-of-date builds and entry points, on a real package that is too small to take long."""

import importlib.machinery
import os
import shutil
import subprocess
import sys

import pytest
import setuptools  # noqa: F401  (before any test loads the old distutils)

from ocean_envs.build import extensions

SUFFIX = importlib.machinery.EXTENSION_SUFFIXES[0]
FILES = {
    "setup.py": "from setuptools import setup\nfrom ocean_envs.build import extensions\n"
    "setup(name='tiny', packages=['tiny'], ext_modules=extensions('tiny'))\n",
    "tiny/__init__.py": "",
    "tiny/sizes.pxd": "cdef enum:\n    WIDTH = 1\n",
    "tiny/shapes.pxd": "from tiny.sizes cimport WIDTH\ncdef enum:\n    AREA = WIDTH * 10\n",
    "tiny/rules.pyx": "from tiny.shapes cimport AREA\narea = AREA\n"
    "cdef unsigned char[::1] cells = bytearray(area)\n",
}
LOAD = """
from ocean_envs.runtime.freshness import check_build, expect_compiled
expect_compiled("tiny")
check_build("tiny")
from tiny.rules import area
print("area", area)
"""


def python(folder, *arguments, fails=False):
    result = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, timeout=300
    )
    assert bool(result.returncode) == fails, result.stderr
    return result.stderr + result.stdout


def build(folder, fails=False):
    python(folder, "setup.py", "build_ext", "--inplace", fails=fails)


def load(folder, fails=False):
    return python(folder, "-c", LOAD, fails=fails)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("built"), FILES)
    build(folder)
    return folder


@pytest.fixture
def project(built, tmp_path):
    return shutil.copytree(built, tmp_path / "project")


def test_an_unbuilt_module_says_how_to_build_it(tmp_path):
    output = load(write(tmp_path, FILES), fails=True)
    assert "rules.pyx is not compiled for this Python" in output
    assert f"In {tmp_path}, run: python setup.py build_ext --inplace" in output


def test_new_times_and_line_endings_are_no_change(project):
    for source in project.glob("tiny/*.p[xy][dx]"):
        source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
        os.utime(source, (2**32, 2**32))
    assert load(project) == "area 10\n"


def test_an_edit_two_cimports_away_is_refused_and_rebuilt_however_old_its_time(project):
    sizes = write(project, {"tiny/sizes.pxd": "cdef enum:\n    WIDTH = 2\n"}) / "tiny/sizes.pxd"
    os.utime(sizes, (0, 0))
    output = load(project, fails=True)
    assert f"tiny would run old code, because it was compiled before a change to {sizes}" in output
    assert output.endswith(f"In {project}, run: python setup.py build_ext --inplace\n")
    build(project)
    assert load(project) == "area 20\n"


def test_a_failed_build_leaves_the_old_code_refused(project):
    write(project, {"tiny/rules.pyx": "area = (\n"})
    build(project, fails=True)
    assert "would run old code" in load(project, fails=True)


def test_a_binary_that_outlives_its_source_is_refused_only_in_a_project(project):
    (project / "tiny/rules.pyx").unlink()
    assert "would run old code" in load(project, fails=True)
    (project / "setup.py").unlink()
    assert load(project) == "area 10\n"


def test_a_build_removes_its_own_leftovers_and_no_others(project):
    (rules,), (shared,) = (project.glob(f"tiny/{name}*{SUFFIX}") for name in ("rules", "_cython_"))
    for binary, name in ((rules, "renamed"), (shared, "_cython_3_0_0")):
        shutil.copy(binary, project / f"tiny/{name}{SUFFIX}")
    (foreign := project / f"tiny/foreign{SUFFIX}").write_bytes(b"compiled by something else")
    build(project)
    assert set(project.glob(f"tiny/*{SUFFIX}")) == {rules, shared, foreign}


def test_cythons_own_code_is_compiled_once_for_a_package_and_taken_from_no_other(built):
    """Ocean's copy would not do: a wheel of Ocean may come from another version of Cython."""
    (shared,) = built.glob(f"tiny/_cython_*{SUFFIX}")
    rules = (built / f"tiny/rules{SUFFIX}").read_bytes()
    assert len(rules) < shared.stat().st_size / 2
    program = "import sys, tiny.rules; print(*(m for m in sys.modules if '._cython_' in m))"
    assert python(built, "-c", program).split() == [f"tiny.{shared.name.removesuffix(SUFFIX)}"]


@pytest.mark.parametrize(("switch", "checked"), [("", True), ("0", False)])
def test_indices_are_checked_unless_switched_off(switch, checked, project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setattr("Cython.Build.cythonize", lambda _, **given: options.update(given) or [])
    monkeypatch.setenv("OCEAN_BOUNDS_CHECK", switch)
    options = {}
    extensions("tiny")
    assert options["compiler_directives"]["boundscheck"] is checked


def test_an_sdist_needs_no_c(tmp_path):
    python(write(tmp_path, FILES), "setup.py", "sdist")
    assert list(tmp_path.rglob("*.c")) == []


def test_mistakes_in_a_build_are_named(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, FILES))
    with pytest.raises(ValueError, match="tinny is not the folder of a package"):
        extensions("tinny")
    monkeypatch.setenv("OCEAN_BOUNDS_CHECK", "false")
    with pytest.raises(ValueError, match="OCEAN_BOUNDS_CHECK must be 0 or 1, not 'false'"):
        extensions("tiny")


def test_a_broken_entry_point_hides_no_other_game(tmp_path):
    entry_points = "[ocean_envs.games]\na = broken\nb = sound\n"
    files = {
        "others-1.dist-info/METADATA": "Name: others\nVersion: 1\n",
        "others-1.dist-info/entry_points.txt": entry_points,
        "broken.py": "raise RuntimeError('a slip')",
        "sound.py": "import ocean_envs\nocean_envs.register('Other/Worm-v0', "
        "'ocean_envs.games.snake.env:Snake', max_episode_steps=9)",
    }
    output = python(write(tmp_path, files), "-m", "ocean_envs", "list", "worm")
    assert "the games in broken did not load: a slip" in output
    assert "Other/Worm-v0" in output
