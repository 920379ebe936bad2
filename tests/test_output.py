"""Files are replaced whole, and output that nobody reads is no error."""

import os
import re
import signal
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from ocean_envs.renderers import rgb
from PIL import ImageFile

from ocean_envs import cli
from ocean_envs.files import check_writable, replacing, write_whole

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, pipes and modes")

ROOT = Path(__file__).parents[1]
WRITES = re.compile(
    r"""(\w*)\.write_(?:text|bytes)\(|savefig\((\w*)|(\w*)\.?open\([^)]*["'][wx]\+?b?["']"""
)
#: The files that may write in place, and why nothing is lost.
IN_PLACE = {
    "ocean_envs/experiments/local_ray.py": "a temporary folder",
    "ocean_envs/web/archives.py": "a new folder, which counts only once it is finished",
    "scripts/check_platform.py": "a build folder",
    "benchmarks/peers/launcher.py": "a marker that is cut short only causes a new install",
    "scripts/try_libraries.py": "a marker that is cut short only causes a new install",
}


def test_nothing_writes_over_a_file_in_place():
    found = {
        path.relative_to(ROOT).as_posix()
        for folder in ("ocean_envs", "renderers", "examples", "benchmarks", "scripts")
        for path in (ROOT / folder).rglob("*.py")
        for targets in WRITES.findall(path.read_text("utf-8"))
        if "draft" not in targets
    }
    # `ocean new` fills a new folder, and removes it if it is stopped.
    assert {name for name in found if "commands/new" not in name} == IN_PLACE.keys()


def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    path, link = tmp_path / "private.json", tmp_path / "link.json"
    path.touch(0o600)
    link.symlink_to(path)
    write_whole(link, "±")
    assert path.read_bytes() == "±".encode() and path.stat().st_mode & 0o777 == 0o600
    assert link.is_symlink() and len(list(tmp_path.iterdir())) == 2


def test_a_failed_write_names_the_file_and_leaves_it(tmp_path):
    write_whole(path := tmp_path / "a", b"earlier")
    with pytest.raises(OSError, match=f"cannot write {path}: full"), replacing(path) as draft:
        draft.write_bytes(b"ha")
        raise OSError("full")
    assert path.read_bytes() == b"earlier" and list(tmp_path.iterdir()) == [path]


def test_a_folder_with_no_room_for_a_draft_is_refused_early(tmp_path, monkeypatch):
    (path := tmp_path / "a").touch()
    monkeypatch.setattr(os, "access", lambda each, _: each != tmp_path)  # root may write anywhere
    with pytest.raises(PermissionError, match="cannot write to"):
        check_writable(path)


@pytest.mark.parametrize(
    ("name", "module", "encode"), [("a.gif", ImageFile, "_save"), ("a.mp4", rgb, "draw")]
)
def test_ctrl_c_while_a_recording_is_encoded_leaves_the_earlier_one(
    name, module, encode, tmp_path, monkeypatch
):
    path = tmp_path / name
    path.write_bytes(b"earlier")
    real = getattr(module, encode)

    def interrupted(*arguments, **keywords):
        if len(list(tmp_path.iterdir())) > 1 or path.read_bytes() != b"earlier":
            signal.raise_signal(signal.SIGINT)  # now that the encoder has begun a file
        return real(*arguments, **keywords)

    monkeypatch.setattr(module, encode, interrupted)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's & ignores it
    try:
        steps = "3" if module is ImageFile else "3000"
        status = cli.main(["record", "snake", str(path), "--steps", steps, "--pixels", "160x120"])
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert status == 130
    assert path.read_bytes() == b"earlier" and list(tmp_path.iterdir()) == [path]


@pytest.fixture(params=[-1, 1], ids=["held back", "line by line"])
def unread(request):
    """A pipe whose reader has gone. Closing it flushes, as Python does when it exits."""
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w", request.param) as pipe:
        yield pipe


@pytest.mark.parametrize(
    "line",
    [
        *("", "--help", "--version", "list", "list snake", "watch snake --terminal --steps 2"),
        *(f"{name} --help" for name in cli.COMMANDS),
    ],
)
def test_a_command_whose_reader_has_gone_ends_quietly(line, unread, capsys):
    with redirect_stdout(unread), pytest.raises(SystemExit, match=r"^0$"):
        sys.exit(cli.main(line.split()))
    unread.flush()
    assert capsys.readouterr().err == ""


def test_a_script_that_loses_its_reader_ends_quietly_and_not_as_a_success(unread):
    with redirect_stdout(unread), pytest.raises(SystemExit, match=r"^141$"):
        cli.run_command(lambda _: print("trial 1", flush=True))
    unread.flush()


def test_a_lost_reader_hides_no_error(unread):
    def command(_):
        sys.stdout.write("held back")
        raise ValueError("a slip")

    with redirect_stdout(unread), pytest.raises(SystemExit, match="error: a slip"):
        cli.run_command(command)


@pytest.mark.parametrize("program", ["-m ocean_envs", "-m benchmarks.figures"])
def test_python_has_nothing_to_add_as_it_exits(program):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        command = [sys.executable, *program.split(), "--help"]
        result = subprocess.run(command, cwd=ROOT, stdout=pipe, stderr=subprocess.PIPE)
    assert (result.stderr, result.returncode) == (b"", 0)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_to_a_full_disk_is_an_error(capsys):
    with open("/dev/full", "w") as full, redirect_stdout(full):
        assert cli.main(["--version"]) == 2
    assert "No space left" in capsys.readouterr().err
