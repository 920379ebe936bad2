"""Signals, full disks, damaged files and other runs' folders."""

import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import torch

from ocean_envs import training
from ocean_envs.cli import main
from ocean_envs.training import load, train
from ocean_envs.training.runs import monitor, tensorboard
from ocean_envs.training.runs.checkpoints import read_checkpoint
from tests.examples.toys import toy, weights

FIXTURES = Path(__file__).parents[1] / "examples"
QUICK = "cartpole --num-envs 8 --rollout-steps 4 --threads 1"
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def ocean_train(line):
    return main(["train", *line.split()])


@posix
@pytest.mark.parametrize(("how", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_signal_saves_even_when_the_reader_has_gone(how, status):
    flags = f"{QUICK} --seconds 600 --report-seconds 0.01 --run-dir a".split()
    with subprocess.Popen(
        [sys.executable, "-m", "ocean_envs", "train", *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(getattr(signal, how), signal.SIG_DFL),
    ) as child:
        try:
            next(line for line in child.stdout if b" steps " in line)
            child.stdout.close()  # as `tee` does on Ctrl-C
            child.send_signal(getattr(signal, how))
            errors = child.stderr.read().decode()
            assert child.wait(60) == status, errors
        finally:
            child.kill()
    assert "--resume a" in errors and "Traceback" not in errors
    assert load("a").steps > 0


def test_an_error_in_the_middle_keeps_what_was_learned():
    def fail_at_the_second_report(run):
        assert len(run.history) < 2, "a bug in the caller"

    with pytest.raises(AssertionError, match="a bug in the caller"):
        train(toy("Toy", run_dir="a", report_seconds=0), progress=fail_at_the_second_report)
    assert load("a").steps == 256


def no_space(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("failing", ["_write", "add"])
def test_a_failed_log_is_one_warning(monkeypatch, failing):
    monkeypatch.setattr(tensorboard.Board, failing, no_space)
    with pytest.warns(UserWarning, match="without the TensorBoard log") as caught:
        train(toy("Toy", run_dir="a", report_seconds=0))
    assert load("a").steps == 2560 and len(caught) == 1


def test_a_full_disk_costs_neither_the_run_nor_the_earlier_checkpoint(monkeypatch, capsys):
    assert ocean_train(f"{QUICK} --total-steps 32 --run-dir a") == 0
    write = Path.write_bytes
    monkeypatch.setattr(monitor, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(
        Path,
        "write_bytes",
        lambda p, data: no_space(write(p, data[:9])) if p.parent.name == "a" else write(p, data),
    )
    with pytest.warns(UserWarning, match="without a checkpoint"):
        assert ocean_train("--resume a --total-steps 320") == 2
    (error,) = capsys.readouterr().err.splitlines()
    (rescued,) = Path().resolve().glob("ocean-run-*/checkpoint.pt")
    assert "No space left on device" in error and str(rescued) in error
    assert (load("a").steps, load(rescued).steps) == (32, 320)
    assert not list(Path("a").glob("*.tmp"))


def test_drafts_of_a_killed_run_are_cleared_and_nothing_else():
    Path("a").mkdir()
    for name in ("checkpoint.pt.123.tmp", "curve.png.9.tmp", "checkpoint.pt.mine.tmp", "notes.tmp"):
        Path("a", name).touch()
    train(toy("Toy", run_dir="a", total_steps=1))
    assert {path.name for path in Path("a").glob("*.tmp")} == {
        "checkpoint.pt.mine.tmp",
        "notes.tmp",
    }


def test_no_command_overwrites_another_run(capsys):
    for name in "ab":
        assert ocean_train(f"{QUICK} --total-steps 32 --run-dir {name}") == 0
    shutil.copy("a/checkpoint.pt", "a/early.pt")
    assert ocean_train("--resume a --total-steps 96") == 0
    kept = {name: Path(name, "checkpoint.pt").read_bytes() for name in "ab"}

    for line in (
        f"{QUICK} --run-dir b",
        "--resume a --run-dir b",
        "--resume a/early.pt --run-dir a",
    ):
        assert ocean_train(f"{line} --total-steps 128") == 2
        assert "holds a run" in capsys.readouterr().err
    assert ocean_train("--resume a/early.pt --total-steps 64") == 0
    assert ocean_train("--resume a --run-dir c --total-steps 128") == 0

    assert kept == {name: Path(name, "checkpoint.pt").read_bytes() for name in "ab"}
    (branch,) = Path("runs").iterdir()
    assert (load(branch).steps, load("c").steps) == (64, 128)


def test_a_program_that_reuses_a_folder_is_refused():
    first = train(toy("Toy", run_dir="a", total_steps=1))
    with pytest.raises(ValueError, match="holds a run"):
        train(toy("Toy", run_dir="a"))
    assert torch.equal(weights(load("a")), weights(first))


def test_two_runs_cannot_share_a_folder():
    def start_another(run):
        with pytest.raises(ValueError, match="another run is training in a"):
            train(toy("Toy", run_dir="a"))
        return True

    assert train(toy("Toy", run_dir="a", report_seconds=0), progress=start_another).steps == 128


def test_a_run_that_is_saved_while_another_is_set_up_is_kept(monkeypatch):
    def another_ends(*_):
        Path("a").mkdir()
        Path("a/checkpoint.pt").write_text("the other run")

    monkeypatch.setattr("ocean_envs.training.trainer.refuse_to_overwrite", another_ends)
    with pytest.raises(ValueError, match="another run has just been saved in a"):
        train(toy("Toy", run_dir="a"))
    assert Path("a/checkpoint.pt").read_text() == "the other run"


def test_resuming_goes_on_with_the_optimisers_state():
    first = train("maze", num_envs=8, total_steps=256, run_dir="a", minibatch_size=10**6)
    more = train(resume="a", total_steps=2 * first.steps)
    bias = more.optimizer.state[more.policy.head.bias]
    assert bias["step"] == more.steps // (8 * more.config.rollout_steps)
    assert more.history[: len(first.history)] == first.history
    assert train(resume="a", total_steps=3 * first.steps, optimizer="adam").steps == 3 * first.steps


def contents(state):
    if isinstance(state, dict):
        return {key: contents(value) for key, value in state.items()}
    return state.numpy().tobytes() if isinstance(state, torch.Tensor) else state


@pytest.mark.parametrize("name", ["snake-format-1.pt", "maze-format-2.pt"])
def test_a_flipped_bit_is_refused_or_changes_nothing(name):
    data, rng = (FIXTURES / name).read_bytes(), random.Random(0)
    whole, refused = contents(read_checkpoint(FIXTURES / name)), 0
    # Half of them fall in the archive's directory, which no checksum covers.
    for place in rng.sample(range(len(data)), 150) + rng.sample(
        range(len(data) - 2000, len(data)), 150
    ):
        flipped = bytearray(data)
        flipped[place] ^= 1 << rng.randrange(8)
        Path("flipped.pt").write_bytes(flipped)
        try:
            state = read_checkpoint("flipped.pt")
        except ValueError as error:
            assert "damaged" in str(error)
            refused += 1
        else:
            assert contents(state) == whole
    assert refused > 150


def test_the_second_checkpoint_format_still_plays_and_resumes():
    """Never regenerate its file: add one for each new version."""
    run = load(FIXTURES / "maze-format-2.pt")
    assert training.evaluate(run.config, run, eval_envs=256)["score"] > 0.9
    more = train(resume=FIXTURES / "maze-format-2.pt", total_steps=run.steps + 1, run_dir=None)
    assert more.steps > run.steps
