"""Settings, flags, checkpoints and Ctrl-C."""

import json
import shutil
import signal
import tempfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from ocean_envs.cli import main
from ocean_envs.commands.train import parse_flags
from ocean_envs.training import Config, evaluate, load, make_config, train
from tests.examples import toys
from tests.examples.toys import MODES, toy, weights


def parse(line):
    return parse_flags(line.split())[0]


def command(line):
    return main(line.split())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    arguments = {"autoreset_mode": MODES[0], "pay": np.float64(2)}  # neither is plain data
    settings = {"total_steps": 384, "report_seconds": 0, "recurrent": "gru"}
    return folder, train(toy("Aim", run_dir=folder, env_args=arguments, **settings))


def test_flags_override_the_settings_file(tmp_path):
    path = tmp_path / "mine.json"
    settings = {"env_id": "Toys/Toy-v0", "gamma": 0.5, "clip": 0.1, "seconds": 9, "hidden": [8]}
    path.write_text(json.dumps(settings | {"env_args": {"a": 1, "b": 2}}), "utf-8-sig")
    assert parse(f"--settings {path}").seconds == 9
    config = parse(f"--settings {path} --gamma 0.99 --total-steps 5 --b 1,2.5 --eval-c-d=text")
    assert config == Config(
        "Toys/Toy-v0",
        {"a": 1, "b": (1, 2.5)},
        total_steps=5,
        gamma=0.99,
        clip=0.1,
        hidden=(8,),
        eval_args={"c_d": "text"},
    )


def test_only_oceans_games_get_oceans_settings():
    assert parse("--env-id ocean_envs:Ocean/Snake-v0").tile_features == parse("").tile_features > 0
    assert parse("--env-id mine:Other/Snake-v0") == Config("mine:Other/Snake-v0")


def test_game_flags_take_numbers_words_and_negative_values():
    config = parse("--env-id Toys/Toy-v0 --death -1 --walls false --view grid --level=-2")
    assert config.env_args == {"death": -1, "walls": False, "view": "grid", "level": -2}
    config = parse("--corpses no --width none --num-agents 64")
    assert config.env_args == {"corpses": False, "width": None, "num_agents": 64}
    with pytest.raises(ValueError, match="--name VALUE"):
        parse("--walls --view grid")
    with pytest.raises(ValueError, match="tile_tables has no flag"):
        parse("--tile-tables 1 0 -1")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_rat": 1}, "nearest is 'learning_rate'"),
        ({"num_envs": 0}, "num_envs must be"),
        ({"epochs": None}, "epochs must be"),
        ({"total_steps": 2.5}, "total_steps must be"),
        ({"gamma": float("nan")}, "gamma must be"),
        ({"device": "tpu"}, "device must be"),
        ({"hidden": []}, "hidden must be"),
        ({"recurrent": "rnn"}, "recurrent must be"),
        ({"tile_tables": [[0.5, 1, 2]]}, "whole numbers"),
        ({"tile_tables": [[0, 1]]}, "all 3 codes"),
        ({"num_tiles": 2}, "2 tile codes"),
        ({"env_args": {"autoreset_mode": "Disabled"}}, "reset themselves"),
        ({"env_id": "Ocean/Snake-v0", "eval_args": {"vision": 2}}, "the policy has observations"),
        ({"env_id": "Blackjack-v1", "num_tiles": 1}, "need a Box"),
        ({"env_id": "Toys/Picture-v0"}, "does not fit images"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, message):
    with pytest.raises(ValueError, match=message):
        train(toy("Toy", **settings))


def test_a_run_leaves_a_checkpoint_logs_and_a_curve(saved):
    folder, run = saved
    assert torch.load(folder / "checkpoint.pt", weights_only=True)["version"] == 4
    loaded = load(folder, device="cpu")
    assert (loaded.config, loaded.steps, loaded.history) == (run.config, 384, run.history)
    assert evaluate(run.config, loaded) == evaluate(run.config, run)
    logged = EventAccumulator(str(folder)).Reload().Scalars("episode_return")
    assert [event.step for event in logged] == [128, 256, 384]
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_a_failed_save_leaves_the_old_checkpoint(saved, tmp_path, monkeypatch):
    def fill_the_disk(state, file):
        file.write(b"half")
        raise OSError("no space left")

    folder = shutil.copytree(saved[0], tmp_path / "run")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(torch, "save", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        train(resume=folder, total_steps=512)
    assert [path.name for path in folder.glob("checkpoint*")] == ["checkpoint.pt"]
    assert load(folder).steps == 384


def test_unusable_checkpoints_are_refused(saved, tmp_path):
    path = tmp_path / "checkpoint.pt"
    path.write_bytes((saved[0] / "checkpoint.pt").read_bytes()[:999])
    with pytest.raises(ValueError, match="not a checkpoint"):
        load(path)
    for version, message in [
        (5, "has format 5"),
        *((n, "not a whole checkpoint") for n in (1, 3, 4)),
    ]:
        torch.save({"version": version}, path)
        with pytest.raises(ValueError, match=message):
            load(path)
    with pytest.raises(ValueError, match="does not fit"):
        load(saved[0], hidden=(5,))


def test_ctrl_c_saves_and_the_run_resumes(tmp_path, monkeypatch, capsys):
    step, steps = toys.LiveBuffers.step_wait, []

    def press_ctrl_c_in_a_rollout(envs):
        steps.append(envs.num_envs)
        if envs.num_envs == 7 and steps.count(7) == 11:
            signal.raise_signal(signal.SIGINT)
        return step(envs)

    monkeypatch.setattr(toys.LiveBuffers, "step_wait", press_ctrl_c_in_a_rollout)
    handler, game = signal.getsignal(signal.SIGINT), toy("Toy").env_id
    flags = "--num-envs 7 --rollout-steps 4 --total-steps 140 --threads 1"
    flags += " --eval-envs 2 --eval-steps 5 --autoreset-mode SameStep"
    assert command(f"train {game} --run-dir {tmp_path} {flags}") == 130
    assert signal.getsignal(signal.SIGINT) is handler
    stopped = load(tmp_path)
    assert stopped.steps in (56, 84)  # the baseline may have taken some of the steps
    assert f"--resume {tmp_path}" in capsys.readouterr().out

    assert command(f"train {game} --run-dir {tmp_path}") == 2
    assert "holds a run" in capsys.readouterr().err
    still = train(resume=tmp_path, run_dir=None, learning_rate=1e-12)
    assert torch.allclose(weights(still), weights(stopped), atol=1e-9)
    assert command(f"train --resume {tmp_path}") == 0
    done = load(tmp_path)
    assert (done.steps, done.history[: len(stopped.history)]) == (140, stopped.history)
    capsys.readouterr()
    assert command(f"evaluate {tmp_path}") == 0
    assert "trained policy" in capsys.readouterr().out


def test_a_game_with_no_vector_entry_point_trains():
    config = make_config("Pendulum-v1", num_envs=4, total_steps=1024, threads=1)
    assert gym.spec("Pendulum-v1").vector_entry_point is None
    assert train(config).history[-1]["episode_length"] == 200
