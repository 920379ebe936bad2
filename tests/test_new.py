"""`ocean new`, short of compiling what it makes: test_install.py does that."""

import subprocess
import sys
from pathlib import Path

import pytest

from ocean_envs.cli import main


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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

    monkeypatch.setattr(Path, "write_text", full)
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
