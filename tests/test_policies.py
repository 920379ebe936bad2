"""The trained players that ship: each holds its score, and plays wherever the bot does."""

import json
import pickle
import shutil
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest

from benchmarks import players as measuring
from ocean_envs import policies, registry
from ocean_envs.evaluation import evaluate
from ocean_envs.evaluation.players import open_player
from ocean_envs.play.match import Match
from tests.command_line import ocean
from tests.support import GAME_IDS

pytestmark = pytest.mark.usefixtures("surroundings")
NAMES = [entry.name for entry in policies.shipped()]


@pytest.mark.parametrize("name", NAMES)
def test_a_player_holds_its_score(name):
    """Another processor may round a near tie the other way, so there is the score's own margin."""
    record = json.loads((measuring.MEASURED / f"{name}.json").read_text())
    assert record["digest"] == measuring.digest(name), "the figures are of another file"
    recorded, found = record["quick"], measuring.quick(name)
    assert found.keys() == recorded.keys()
    for side, (mean, _) in found.items():
        assert mean >= recorded[side]["least"] > recorded[side]["random"]


@pytest.mark.parametrize("name", NAMES)
def test_a_player_gets_the_arguments_that_it_needs_on_screen(name):
    player = open_player("trained", game=name)
    with closing(Match(name, player, {}, 0, None, 0)) as match:
        for _ in range(3):
            match.step()
        assert (player.owners(match.game) >= 0).all()


def test_its_own_arguments_give_way_to_the_users():
    given = {"layout": "#####\n#S.G#\n#####"}
    with closing(Match("maze", open_player("trained", game="maze"), given, 0, None, 0)) as match:
        assert match.game.config.layout == given["layout"]


def test_every_game_has_one():
    trained = {entry.source for entry in policies.shipped()}
    assert trained == {registry.find(id).source for id in GAME_IDS}


def test_the_manual_has_their_table():
    assert measuring.table() in measuring.PAGE.read_text("utf-8")


def test_playing_imports_no_torch():
    lines = [
        "import sys",
        "from ocean_envs import cli",
        "assert not cli.main('record snake a.gif --policy trained --steps 2'.split())",
        "assert not cli.main('evaluate snake --num-envs 8 --steps 5 --limit 5'.split())",
        "assert 'onnxruntime' in sys.modules and not {'torch', 'onnx'} & sys.modules.keys()",
    ]
    subprocess.run([sys.executable, "-c", "\n".join(lines)], check=True, capture_output=True)


def test_all_together_stay_under_8_mb_in_a_wheel_and_each_has_its_settings():
    files = {path for name in NAMES for path in policies.files(name)}
    assert files == set(policies.FOLDER.glob("*.onnx"))
    assert sum(len(zlib.compress(path.read_bytes(), 1)) for path in files) < 8_000_000
    assert all((policies.FOLDER / f"{name}.json").is_file() for name in NAMES)


def test_greedy_is_the_files_own_action_and_draws_follow_the_logits_and_the_seed():
    envs = gym.make_vec("Ocean/Pong-v0", 1)
    obs, first = envs.reset(seed=0)[0].repeat(4000, 0), np.ones(4000, bool)
    network, (path,) = policies.read("pong")[0], policies.files("pong")
    (action,) = onnxruntime.InferenceSession(path).run(None, {"obs": obs[:1]})
    assert (policies.load("pong")(obs, {}, first) == action).all()
    (logits,) = onnxruntime.InferenceSession(network.model).run(["logits"], {"obs": obs[:1]})
    drawn = policies.load("pong", greedy=False, seed=1)(obs, {}, first)
    odds = np.exp(logits[0]) / np.exp(logits[0]).sum()
    assert odds.max() < 0.95
    np.testing.assert_allclose(np.bincount(drawn, minlength=3) / 4000, odds, atol=0.03)
    twin = pickle.loads(pickle.dumps(policies.load("pong", greedy=False, seed=1)))
    np.testing.assert_array_equal(twin(obs, {}, first), drawn)


def test_a_mask_holds_though_training_had_none():
    obs, _ = gym.make_vec("Ocean/Pong-v0", 9).reset(seed=0)
    allowed = np.arange(9) % 3
    for greedy in (True, False):
        info = {"action_mask": np.eye(3, dtype=np.int8)[allowed]}
        np.testing.assert_array_equal(
            policies.load("pong", greedy)(obs, info, allowed >= 0), allowed
        )


def test_the_value_is_the_discounted_return_in_the_games_units():
    policy, envs = policies.load("cartpole"), gym.make_vec("Ocean/CartPole-v0", 16)
    policy(envs.reset(seed=0)[0], {}, np.ones(16, bool))
    np.testing.assert_allclose(policy.values, 1 / (1 - policy.config.gamma), rtol=0.1)


def test_another_runtime_plays_through_the_numpy_half():
    name, first = "simple_speaker_listener", np.ones(6, bool)
    half = policies.Policy([path.read_bytes() for path in policies.files(name)])
    obs, info = gym.make_vec(registry.find(name).id, 6, num_agents=2).reset(seed=0)
    outputs = []
    for network, feeds in zip(half.networks, half.feeds(obs, info, first), strict=True):
        arrays = onnxruntime.InferenceSession(network.model).run(None, feeds)
        outputs.append({k: each.ravel() for k, each in zip(network.outputs, arrays, strict=True)})
    np.testing.assert_array_equal(half.act(outputs), policies.load(name)(obs, info, first))
    assert np.isfinite(half.values).all()


def test_the_bot_takes_the_seats_that_a_file_does_not_play():
    listener = policies.FOLDER / "simple_speaker_listener-listener.onnx"
    envs = gym.make_vec("Ocean/simple_speaker_listener-v4", 8, num_agents=2)
    (obs, info), policy = envs.reset(seed=0), policies.load(listener)
    with pytest.raises(ValueError, match=r"attach\(envs\)"):
        policy(obs, info, np.ones(8, bool))
    policy.attach(envs)
    assert (policy(obs, info, np.ones(8, bool))[::2] == envs.bot_actions()[::2]).all()
    assert np.isnan(policy.values).tolist() == [True, False] * 4


def test_a_file_of_the_first_release_plays_greedily_and_says_that_it_cannot_sample():
    old = Path(__file__).with_name("examples") / "maze-first-release.onnx"
    model, policy = onnxruntime.InferenceSession(old), policies.load(old)
    envs = gym.make_vec("Ocean/Maze-v0", 4, autoreset_mode="SameStep", max_episode_steps=5)
    (obs, info), first = envs.reset(seed=0), np.ones(4, bool)
    memory = np.zeros((4, model.get_inputs()[-1].shape[1]), np.float32)
    for _ in range(12):
        action, memory = model.run(None, {"obs": obs, "memory": memory * ~first[:, None]})
        np.testing.assert_array_equal(policy(obs, info, first), action)
        np.testing.assert_array_equal(policy._memory[0], memory)
        obs, _, terminated, truncated, info = envs.step(action)
        first = terminated | truncated
    assert ocean(f"record {old} a.png --steps 2") == 0
    with pytest.raises(ValueError, match="export the run again"):
        policies.load(old, greedy=False)


def test_it_is_named_alike_in_every_command(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("sets").resolve()))
    shutil.copy(policies.files("pong")[0], "é b.ONNX")
    scores = [
        evaluate("pong", each, num_envs=4, eval_limit=50, eval_steps=50)
        for each in ("trained", "é b.ONNX")
    ]
    assert scores[0] == scores[1]
    assert not ocean("match pong trained 'é b.ONNX' random --starts 2 --points-to-win 1 --json a")
    assert json.loads(Path("a").read_text())["players"][-1]["name"] == "random"
    assert ocean("collect pong ocean/pong/trained-v0 --policy trained --steps 20") == 0
    assert ocean("evaluate 'é b.ONNX' --num-envs 2 --limit 9 --steps 9 --bot-skill 0 --json a") == 0
    assert json.loads(Path("a").read_text())["task"]["eval_args"] == {"bot_skill": 0}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("watch snake --policy trained --vision 2", "takes observations of the shape"),
        ("watch pong --policy trained --obs-type pixels", "It is for Ocean/Pong-v0"),
        ("watch rware-large-8ag --policy trained", "has no trained player"),
        ("evaluate Taxi-v4", "there is no game"),
        ("evaluate snake --device cpu", "plays on the CPU"),
        ("watch none.onnx", "there is no file 'none.onnx'"),
        ("watch text.onnx", "is not a file of `ocean export`"),
        ("watch snake --policy cut.onnx", "is damaged"),
        ("watch snake --policy later.onnx", "has format 9"),
        ("watch cartpole --policy pong.onnx", "pong.onnx takes observations"),
        ("match pong bot snake.onnx", "was trained on Ocean/Snake-v0"),
    ],
)
def test_what_cannot_play_is_refused(line, complaint, capsys):
    data = policies.files("snake")[0].read_bytes()
    files = {"text": b"policy", "cut": data[:5000], "snake": data}
    files |= {"later": data.replace(b'"format": 1', b'"format": 9')}
    for name, content in (files | {"pong": policies.files("pong")[0].read_bytes()}).items():
        Path(f"{name}.onnx").write_bytes(content)
    assert ocean(line) == 2 and complaint in capsys.readouterr().err
