"""Every command on every game, with a run of its own."""

import json
import os
import select
import subprocess
import sys

import imageio_ffmpeg
import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image

from ocean_envs import play, policies, training
from ocean_envs.core.spaces import leaves
from ocean_envs.evaluation.envs import evaluation_envs, ocean_game
from ocean_envs.evaluation.episodes import Episodes
from ocean_envs.training.selfplay.seating import learners
from ocean_envs.training.settings.files import shipped
from tests.command_line import ocean
from tests.examples.toys import TAXI, toy

pytestmark = pytest.mark.usefixtures("surroundings")
FOREIGN = [TAXI, "Blackjack-v1", "Pendulum-v1"]
QUICK = "--total-steps 1 --num-envs 12 --threads 1 --eval-envs 12 --eval-steps 5 --eval-limit 5"


def agreement(run, path, name=None, most_steps=400):
    """Plays whole episodes with the file alone. Gives how many, and how often the run agreed."""
    config = training.override(run.config, eval_envs=12)
    model = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [each.name for each in model.get_inputs()]
    policy, envs = training.load_policy(run, greedy=True), evaluation_envs(config)
    episodes, rows, loaded = Episodes(envs, (0,)), slice(None), policies.load(path, greedy=True)
    loaded.attach(envs)
    if len(run.learners) > 1:
        game = envs.unwrapped.game
        rows = np.isin(np.arange(12) % game.num_agents, learners(config, game)[name])
    memory, same = np.zeros((12, run.policy.memory_size), "float32"), []
    for _ in range(most_steps):
        memory[episodes.first] = 0
        parts = [part for _, part in leaves(envs.single_observation_space, episodes.obs)]
        inputs = {"action_mask": episodes.info.get("action_mask"), "memory": memory}
        inputs["acting"] = episodes.info.get("acting")
        inputs |= dict(zip(names, parts, strict=False))
        action, *rest = model.run(None, {name: inputs[name] for name in names})
        (memory,) = rest or [memory]
        expected = policy(episodes.obs, episodes.info, episodes.first)
        played = loaded(episodes.obs, episodes.info, episodes.first)
        moving = np.broadcast_to(episodes.info.get("acting", True), 12)[rows]
        np.testing.assert_allclose(played[rows][moving], action[rows][moving], atol=1e-5)
        assert played.dtype == expected.dtype
        assert action in envs.action_space and action.dtype == expected.dtype
        same.append(np.isclose(action, expected, atol=1e-4)[rows].mean())
        episodes.advance(envs.step(action))
        if episodes.count >= 12:
            break
    return episodes.count, np.mean(same)


def decisive(run):
    """An untrained policy's choices are near ties, and its scaling is near none."""
    torch.manual_seed(0)
    for learner in run.learners.values():
        for name, parameter in learner.policy.named_parameters():
            parameter.data += torch.randn_like(parameter) * (0.3 if "head" in name else 0.05)
    return run


@pytest.mark.parametrize("name", [*shipped(), *FOREIGN])
def test_train_evaluate_watch_record_play_and_export(name, capsys, monkeypatch, tmp_path):
    game = name if name in FOREIGN else f"--settings {name}"
    assert ocean(f"train {game} {QUICK} --run-dir 'my run'") == 0
    assert "ocean evaluate 'my run'" in capsys.readouterr().out
    run = training.load("my run")
    entry = ocean_game(run.config.env_id)

    assert ocean("evaluate 'my run' --json out.json --steps 7") == 0
    report = json.loads((tmp_path / "out.json").read_text())
    assert report["task"]["eval_steps"] == 7
    assert ("policies" in report) == (len(run.learners) > 1)
    for each in report.get("policies", {"": report}).values():
        assert ("bot" in each) == bool(entry)
        assert {"return", "finished"} <= each["policy"].keys() & each["random"].keys()

    assert ocean("watch 'my run' --steps 2 --fps 500 --greedy") == 0
    assert ocean("watch 'my run' --steps 2 --fps 500 --terminal") == 2 * (name in FOREIGN[1:])
    assert ocean("record 'my run' out.gif --steps 3 --fps 10 --seed 0") == 0
    assert Image.open("out.gif").width > 100
    assert ocean("record 'my run' out.mp4 --steps 3 --fps 10") == 0
    assert imageio_ffmpeg.count_frames_and_secs("out.mp4")[0] == 3

    monkeypatch.setattr(play.Show, "run", lambda show, *_: [show._match.step() for _ in range(5)])
    capsys.readouterr()
    if entry and entry.load().max_seats > 1:
        assert ocean("play 'my run'") == 2 * (name == "merge")  # that road has one seat
    else:
        assert ocean("play 'my run'") == 2 and "watch" in capsys.readouterr().err

    limit = {"max_episode_steps": 40}
    run.config = training.override(run.config, eval_args=limit)
    for policy in decisive(run).learners:
        training.export(run, "out.onnx", policy)
        episodes, same = agreement(run, "out.onnx", policy)
        assert episodes >= 12 and same > 0.995


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Toy", {"tile_tables": [[-1, 0, 1], [0, 1, 0]]}),
        ("Mixed", {"num_tiles": 1, "recurrent": "gru"}),
        ("Photo", {"conv": [[4, 1, 1]], "pixel_pool": 2}),
        ("Numbered", {}),
        ("Parts", {}),
    ],
)
def test_other_kinds_of_network_export_alike(name, settings):
    run = training.train(toy(name, **settings, run_dir="a"))
    assert ocean("export a out.onnx") == 0
    assert agreement(run, "out.onnx") == (12, 1)
    inputs = [each.name for each in onnxruntime.InferenceSession("out.onnx").get_inputs()]
    assert inputs[0] == ("cue" if name == "Parts" else "obs")
    with open("out.onnx", "rb") as file:
        assert b"site-packages" not in file.read()


@pytest.mark.parametrize(
    ("name", "trained", "flags", "shown"),
    [
        ("tag", "", "", {"continuous": False}),
        ("cartpole", "", "", {"gravity": 9.8}),
        ("drone", "", "--wind 5", {"task": "hover", "mass": (0.02, 0.04), "wind": 5}),
        ("pong", "--obs-type pixels", "", {"frame_skip": None}),
        ("maze", "--size 9", "", {"size": 9}),
    ],
)
def test_a_run_is_shown_in_its_own_game(name, trained, flags, shown, monkeypatch):
    configs = []
    monkeypatch.setattr(play.Show, "run", lambda show, *_: configs.append(show._match.game.config))
    assert ocean(f"train {name} {trained} {QUICK} --run-dir a") == ocean(f"watch a {flags}") == 0
    assert {key: getattr(configs[0], key) for key in shown} == shown
    policy = training.load_policy("a")
    play.watch(policy.config.env_id, policy, **{"wind": 5} if flags else {})
    assert configs[1] == configs[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate nowhere", "there is no game"),
        ("evaluate runs/nowhere", "no checkpoint"),
        ("evaluate a --siez 9", "Did you mean '--size'"),
        ("evaluate a --vision 2", "the policy has observations"),
        ("evaluate a --gamma 0.5", "training only"),
        ("evaluate a --json nowhere/out.json", "no folder"),
        ("evaluate a --json a/checkpoint.pt", "would overwrite"),
        ("export a out.pt", "must end in .onnx"),
        ("watch runs/nowhere", "no checkpoint"),
        ("watch a --vision 2", "the policy has observations"),
        ("watch maze --greedy", "for a trained run"),
        ("train Nowhere-v0", "Nowhere"),
        ("train cartpole --measure scor", "Did you mean 'score'"),
    ],
)
def test_a_mistake_is_one_clear_line(line, message, capsys):
    training.train("maze", total_steps=1, num_envs=2, eval_envs=2, run_dir="a")
    assert ocean(line) == 2
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error


def test_a_lineup_for_another_packages_environment_is_refused_in_words(capsys):
    assert ocean("train CartPole-v1 --lineup prey=bot --total-steps 1") != 0
    assert "lineup needs a game built on Ocean" in capsys.readouterr().err


def test_piped_progress_is_plain_lines_with_the_baselines(capsys):
    assert ocean("train cartpole --total-steps 16384 --report-seconds 0 --threads 1") == 0
    out = capsys.readouterr().out
    half, whole = (line for line in out.splitlines() if " steps " in line)
    assert half.startswith(" 50%") and whole.startswith("100%") and "0 s left" in whole
    assert "episode return" in whole and "bot 500" in whole and "random play 2" in whole
    assert "\x1b" not in out and "\r" not in out


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_live_panel_and_its_cursor_back():
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "ocean_envs", "train", "cartpole", "--seconds", "0.2"]
    with subprocess.Popen(command, stdout=theirs, env=os.environ | {"TERM": "xterm"}) as child:
        seen = b""
        while b"Next:" not in seen:
            assert select.select([ours], [], [], 120)[0], seen
            seen += os.read(ours, 65536)
    os.close(ours), os.close(theirs)
    assert child.returncode == 0 and seen.index(b"\x1b[?25l") < seen.index(b"\x1b[?25h")
    assert all(word in seen for word in (b"progress", b"left", b"steps/s", b"random play", b"bot"))
