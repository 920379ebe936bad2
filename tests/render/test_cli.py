"""The ``ocean`` command, as a user types it."""

import io
import os
import select
import signal
import subprocess
import sys

import pytest

from ocean_envs.commands import watch
from ocean_envs.registry import games
from tests.command_line import ocean

pytestmark = pytest.mark.usefixtures("surroundings")
NAMES = [entry.listed_name for entry in games()]


def test_list_names_every_game_and_describes_one(capsys):
    assert ocean("list") == ocean("list snake") == 0
    out = capsys.readouterr().out
    assert all(entry.listed_name in out for entry in games()) and "vision = 5" in out


@pytest.mark.parametrize("name", NAMES)
def test_every_game_can_be_watched_and_recorded(name, capsys, tmp_path):
    assert ocean(f"watch {name} --terminal --steps 2 --fps 50 --seed 0") == 0
    assert "esc: quit" in capsys.readouterr().out
    assert ocean(f"watch {name} --steps 2 --fps 50 --seed 0") == 0
    assert ocean(f"record {name} out.gif --steps 2 --pixels 160x120 --seed 0") == 0
    assert (tmp_path / "out.gif").read_bytes().startswith(b"GIF89a")
    with pytest.raises(SystemExit, match="0"):
        ocean(f"play {name} --help")
    assert "--num-agents" in capsys.readouterr().out


def test_a_games_arguments_are_flags(monkeypatch):
    given = {}
    monkeypatch.setattr(watch, "watch", lambda **keywords: given.update(keywords))
    ocean("watch --seed 4 Snake --num_agents 3 --width=9 --no-corpses --death-reward -1e-3")
    wanted = {"seed": 4, "num_agents": 3, "width": 9, "corpses": False, "death_reward": -0.001}
    assert wanted.items() <= given.items() and "height" not in given


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("paly snake", "Did you mean 'play'?"),
        ("play", "required: game"),
        ("play snek", "Did you mean 'snake'?"),
        ("play snake --widht 9", "Did you mean '--width'?"),
        ("play snake extra", "does not take 'extra'"),
        ("play snake --width wide", "width must be a whole number"),
        ("play snake --width 2 --height 2", "do not fit"),
        ("play snake --players 2", "no keys for 2 players"),
        ("play snake --terminal", "to play in the terminal"),
        ("watch snake --fps nan", "fps must be"),
        ("watch snake --seed -1", "seed must be a whole number from 0"),
        ("watch snake --seat 99", "seat must be"),
        ("watch snake --steps 0", "steps must be"),
        ("record snake", "required: path"),
        ("record snake out.avi", "must end in .gif or .mp4 or .png"),
        ("record snake nowhere/out.gif", "no folder"),
        ("record snake out.gif --steps 999999", "steps must be"),
        ("record snake out.gif --pixels big", "such as 640x480"),
        ("record snake out.gif --pixels 99999x9", "pixels must be"),
    ],
)
def test_a_mistake_is_one_clear_line(line, message, capsys, tmp_path):
    assert ocean(line) == 2
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("module", "line"), [("pygame", "watch snake"), ("PIL", "record snake a.gif")]
)
def test_a_missing_extra_names_its_install_command(module, line, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, module, None)
    assert ocean(line) == 2 and 'pip install ".[play]"' in capsys.readouterr().err


@pytest.mark.parametrize(("how", "status"), [("escape", 0), ("SIGINT", 130), ("SIGTERM", 143)])
def test_leaving_puts_the_terminal_back(how, status):
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    before = termios.tcgetattr(theirs)

    def read_until(marker):
        seen = b""
        while marker not in seen:
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 65536)

    child = subprocess.Popen(
        [sys.executable, "-m", "ocean_envs", "play", "snake", "--terminal"],
        stdin=theirs,
        stdout=theirs,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        read_until(b"esc: quit")
        assert termios.tcgetattr(theirs) != before
        os.write(ours, b"\x1b") if how == "escape" else child.send_signal(getattr(signal, how))
        read_until(b"\x1b[?25h\x1b[?1049l")
        assert (child.communicate(timeout=60)[1], child.returncode) == (b"", status)
        assert termios.tcgetattr(theirs) == before
    finally:
        child.kill()
        os.close(ours), os.close(theirs)


def test_a_name_that_the_output_cannot_encode_is_no_failure(monkeypatch):
    monkeypatch.setattr(sys, "stdout", output := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert ocean("record pong 漢.gif --steps 1") == 0
    assert output.buffer.getvalue().startswith(rb"Wrote \u6f22.gif")
