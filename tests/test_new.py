"""`ocean new`. test_install.py installs what it makes, and tests/cookbook edits its forks."""

import itertools
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import pytest

from ocean_envs import registry
from ocean_envs.cli import main
from ocean_envs.runtime.registration import Registration
from ocean_envs.training import make_config
from ocean_envs.training.settings.files import shipped
from tests import toy
from tests.cookbook import forks
from tests.support import GAME_IDS, bytes_of, play_on

NUMBERS = itertools.count()  # a package is imported only once


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    forks.forget_loaded()


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *[(name, "cannot name a package") for name in ("My", "my-game", "2x", "a_", "é", "a" * 31)],
        *[(name, "taken by Python") for name in ("class", "none", "random")],
        *[(name, "taken by the build") for name in ("tests", "libc", "rules")],
        ("snake", "taken by the game Ocean/Snake-v0"),
        ("cart_pole", "taken by the game Ocean/CartPole-v0"),
        ("ocean_envs", "taken by the module"),
        ("pillow", "taken by an installed package"),
        ("", "already exists"),
        ("..", "already exists"),
    ],
)
def test_a_bad_name_is_refused_and_nothing_is_made(name, reason, tmp_path, capsys):
    assert main(["new", name]) == 2
    assert reason in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch, lambda path: path.symlink_to("nowhere")])
def test_what_exists_is_left_alone(make, tmp_path, capsys):
    make(tmp_path / "mygame")
    assert main(["new", "mygame"]) == 2
    assert "mygame already exists" in capsys.readouterr().err
    assert not (tmp_path / "mygame/setup.py").exists()


def test_a_failed_write_leaves_no_half_package(tmp_path, monkeypatch, capsys):
    def full(*_):
        raise OSError("no space left")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert main(["new", "mygame"]) == 2
    assert "no space left" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_a_path_is_quoted_and_its_last_part_is_the_name(tmp_path, capsys):
    assert main(["new", "my games/mygame/"]) == 0
    assert "cd 'my games/mygame'" in capsys.readouterr().out
    assert (tmp_path / "my games/mygame/src/mygame/rules.pyx").is_file()


def test_nothing_would_fetch_ocean_by_name(tmp_path, capsys):
    assert main(["new", "mygame"]) == 0
    texts = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any("ocean-envs" in text for text in (*texts, capsys.readouterr().out))


def test_an_isolated_build_says_what_to_run():
    main(["new", "mygame"])
    hidden = "import runpy, sys; sys.modules['ocean_envs'] = None; runpy.run_path('setup.py')"
    result = subprocess.run([sys.executable, "-c", hidden], cwd="mygame", capture_output=True)
    assert result.returncode == 1
    assert b"run: pip install --no-build-isolation --editable ." in result.stderr


# --from


def played(id, **arguments):
    envs = gym.make_vec(id, 4, **arguments)
    return play_on(envs, 50, bytes_of(envs.reset(seed=0)[0]))


def folder_of(entry):
    return Path(sys.modules[entry.load().__module__].__file__).parent


@pytest.mark.parametrize("id", GAME_IDS)
def test_a_fork_plays_and_trains_as_its_original(id, tmp_path):
    """With the original's binaries, which are what the same sources compile to."""
    original = registry.find(id)
    before, names = make_config(id), list(shipped(original))
    names = [name for name in names if name.partition("-")[0] == original.listed_name]
    names = [name for name in names if name not in registry.short_names() or "-" not in name]
    project = forks.fork(id, tmp_path, f"our_{original.listed_name}")
    copy, package = project / "src" / project.name, original.source.rpartition(".")[0]
    for path in folder_of(original).rglob("*.p[xy]*"):
        twin = copy / path.relative_to(folder_of(original))
        if path.suffix in (".pyx", ".pxd", ".pxi"):
            assert twin.read_text() == path.read_text().replace(package, project.name)
    for path in filter(Path.is_file, copy.rglob("*")):
        assert b"ocean_envs.games" not in path.read_bytes() and path.suffix not in (".so", ".pyc")
    for binary in folder_of(original).glob("*.so"):
        shutil.copy(binary, copy)

    fork = registry.find(forks.load(project))
    assert fork.load().__module__.startswith(f"{project.name}.")
    assert fork.load().title == f"Our{original.listed_name.capitalize()}"
    assert gym.spec(fork.id).max_episode_steps == gym.spec(id).max_episode_steps
    assert played(fork.id) == played(id)

    base, ours = fork.name, {f"our{name}": name for name in names}
    if original.name != original.listed_name and original.name in shipped(original):
        base = f"{fork.name}-common"
        ours = {base: original.family, fork.name: original.name}
    assert list(shipped(fork)) == list(ours)
    for name, theirs in ours.items():
        assert make_config(settings=name) == replace(make_config(settings=theirs), env_id=fork.id)
    (copy / f"settings/{fork.name}.json").write_text('{"gamma": 0.123}')
    assert make_config(fork.name).gamma == 0.123
    assert make_config(original.name) == before
    for path in shipped(fork).values():
        assert json.loads(path.read_text()).get("extends", base) == base


@pytest.fixture
def own_game(tmp_path, monkeypatch):
    """A user's package in plain Python, with more lines at the top of its env.py."""
    name = f"walk{next(NUMBERS)}"

    def make(lines=""):
        (tmp_path / name / "art").mkdir(parents=True)
        (tmp_path / name / "__init__.py").write_text("SHARED = 1")
        (tmp_path / name / "art/map.txt").write_text(f"from {name} import")
        code = Path(toy.__file__).read_text().partition("\nID =")[0]
        (tmp_path / name / "parts.py").write_text(code)
        code = f"from {name}.parts import Walk\n{name} = 1\n{lines.replace('NAME', name)}"
        (tmp_path / name / "env.py").write_text(code)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setitem(
            registry._games, "Own-v0", Registration("Own-v0", f"{name}.env:Walk", 9)
        )
        return name

    return make


def test_a_users_own_game_is_forked_with_its_data(own_game, tmp_path):
    name = own_game("from . import parts")
    project = forks.fork("own", tmp_path, "stroll")
    id = forks.load(project)
    assert registry.find(id).load().rules.__module__ == "stroll.parts"
    assert f"\n{name} = 1" in (project / "src/stroll/env.py").read_text()
    assert (project / "src/stroll/art/map.txt").read_text() == f"from {name} import"
    assert '"*.txt"' in (project / "pyproject.toml").read_text()
    assert played(id) == played(toy.ID, max_episode_steps=9)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("from NAME import parts, SHARED", "env.py takes SHARED from __init__.py"),
        ("from . import (\n    SHARED,\n)", "env.py takes SHARED from __init__.py"),
        ("import NAME.parts", "env.py must use `from"),
        ("def later():\n    from ..other import thing", "env.py imports from outside its folder"),
        ("from ocean_envs.games.snake.env import Snake as Walk", "its rules are in ocean_envs"),
    ],
)
def test_a_game_that_a_copy_would_break_is_refused(own_game, lines, reason, capsys):
    own_game(lines)
    assert main(["new", "mygame", "--from", "own"]) == 2
    assert f"Own-v0 cannot be forked: {reason}" in capsys.readouterr().err
    assert not Path("mygame").exists()


def test_a_game_installed_without_its_source_is_refused(own_game, capsys):
    Path(own_game(), "fast.cpython-39.so").touch()
    assert main(["new", "mygame", "--from", "own"]) == 2
    assert "holds compiled rules, but not their .pyx source" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("game", "reason"),
    [("snak", "Did you mean 'snake'?"), ("", "there is no game"), (toy.ID, "not in a package")],
)
def test_a_game_with_no_folder_is_refused(game, reason, tmp_path, capsys):
    assert main(["new", "mygame", "--from", game]) == 2
    assert reason in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
