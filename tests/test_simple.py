"""Games made of a struct and three functions. The tutorial's first has nothing that is optional."""

import importlib
import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces
from PIL import Image

import ocean_envs
from ocean_envs.adapters.gymnasium import OceanVectorEnv
from ocean_envs.cli import main
from ocean_envs.core.config import Config, Range, arg
from ocean_envs.core.game import Game
from ocean_envs.play import show
from ocean_envs.runtime.registration import Registration
from ocean_envs.testing import check_game
from tests.command_line import ocean
from tests.cookbook import forks
from tests.render.test_play import Stage
from tests.support import writable

pytestmark = pytest.mark.usefixtures("surroundings")
TUTORIAL = Path(__file__).parents[1] / "docs/cython.md"
CATCHER = "catcher/Catcher-v0"


def write_the_smallest_game(project, page=TUTORIAL):
    assert main(["new", str(project)]) == 0
    section = page.read_text().partition("## When you need more")[0]
    for block, name in re.findall(r"^```\w+\n(# (\S+)\n.*?)^```", section, re.S | re.M):
        (project / name.replace("catcher", project.name)).write_text(block)
    return project


@pytest.fixture(scope="module", autouse=True)
def installed(tmp_path_factory):
    """With its entry point, by which the workers of a sweep find it."""
    project = write_the_smallest_game(tmp_path_factory.mktemp("simple") / "catcher")
    shutil.copy(Path(__file__).with_name("simple_probe.pyx"), project / "src/catcher/probe.pyx")
    forks.build(project)
    subprocess.run([sys.executable, "setup.py", "-q", "egg_info"], cwd=project, check=True)
    forks.load(project)
    Track.rules = importlib.import_module("catcher.probe").Rules
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(project / "src")
        yield
    forks.forget_loaded()


# No bot, scene, keys, arguments or bounds


def test_it_conforms():
    assert len(check_game(CATCHER)) == 12


def test_it_follows_its_rules():
    env = gym.make(CATCHER)
    board = env.reset(seed=0)[0].reshape(10, 5)
    for _ in range(27):
        ball, paddle = board[:9].sum(0).argmax(), board[9].argmax()
        observation, _, terminated, *_ = env.step(1 + np.sign(ball - paddle))
        board = observation.reshape(10, 5)
        assert board.sum() == 2 and not terminated
    assert env.unwrapped.arrays["agents"]["episode_return"].item() == 3


def test_its_frames_show_its_state():
    frames = {}
    for mode in ("ansi", "rgb_array", "human"):
        with gym.make(CATCHER, render_mode=mode) as env:
            env.reset(seed=0)
            frames[mode] = [(env.step(2), env.render())[1] for _ in range(2)]
    assert re.search(r"^Catcher +step 2 .*paddle = 4.*y = 2", frames["ansi"][1], re.S)
    before, after = (frame[100:] for frame in frames["rgb_array"])
    assert (before != after).any()


def test_it_is_listed_watched_recorded_and_timed(capsys):
    assert ocean("list") == ocean("list catcher") == 0
    assert re.search(rf"^catcher +{CATCHER} +1$", capsys.readouterr().out, re.M)
    for command in ("watch catcher --terminal", "watch catcher", "record catcher a.gif"):
        with pytest.warns(UserWarning, match="Catcher has no bot, so moves are random"):
            assert ocean(f"{command} --steps 3 --fps 50") == 0
    assert "paddle = " in capsys.readouterr().out
    assert Image.open("a.gif").n_frames == 3
    assert ocean("bench catcher --json --num-envs 8 --rounds 1 --seconds 0.01") == 0
    assert json.loads(capsys.readouterr().out)["results"][0]["steps_per_second"] > 0


def test_it_is_played_on_the_digits(monkeypatch):
    stage = Stage()
    monkeypatch.setattr(show, "time", stage)
    monkeypatch.setattr(show, "open_window", lambda title, scene: stage)
    stage.script = {1: "2", 2: "2", 3: "0", 4: "3", 5: "h", 6: "escape"}
    assert ocean("play catcher --seed 0") == 0
    shown = " ".join(shape.text for shape in stage.scenes[-1].shapes)
    assert re.search("paddle = 3 .* y = 3", shown)
    assert "2: action 2" in stage.scenes[-1].banner


def test_what_needs_a_bot_is_refused():
    with pytest.raises(ValueError, match=r"Catcher seats at most 1, but .* num_bots is 1"):
        gym.make(CATCHER, num_bots=1)
    env = ocean_envs.parallel_env(CATCHER)
    env.reset()
    with pytest.raises(NotImplementedError, match="Catcher has no bot"):
        env.bot_actions()


def test_it_is_learned_evaluated_and_exported():
    assert ocean("train catcher --total-steps 200000 --threads 1 --eval-envs 32 --run-dir a") == 0
    assert ocean("evaluate a --json a.json") == 0
    results = json.loads(Path("a.json").read_text())
    assert "bot" not in results
    assert results["policy"]["episode_return"] > 5 > 1 > results["random"]["episode_return"]
    assert ocean("export a a.onnx") == ocean("record a a.gif --steps 2") == 0
    (action,) = onnxruntime.InferenceSession("a.onnx").run(None, {"obs": np.eye(50, dtype="f")})
    assert action.shape == (50,)


def test_the_suite_and_a_sweep_take_it(capsys):
    quick = "catcher --seconds 0.01 --set num_envs=6 --workers 1"
    assert ocean(f"suite {quick} --seeds 1") == 0
    assert re.search(r"^catcher .* no bot\s*$", capsys.readouterr().out, re.M)
    assert ocean(f"sweep {quick} --eval-envs 6 --trials 2 --dir sweep") == 0
    assert "2 complete" in capsys.readouterr().out and Path("sweep/best/catcher.json").exists()


def test_environments_do_not_share_the_seed_of_a_space():
    first, second = gym.make(CATCHER), gym.make(CATCHER)
    for env in (first, second):
        env.action_space.seed(0)
    assert all(first.action_space.sample() == second.action_space.sample() for _ in range(20))


# Everything else that simple.pxi offers


@dataclass(frozen=True)
class TrackConfig(Config):
    prize: Range = arg(1.0, "")
    length: int = arg(6, "", low=2, high=8)
    pace: Range = arg(1.0, "", low=0.1, high=2)
    backwards: bool = arg(False, "")
    lane: Literal["left", "middle", "right"] = arg("left", "")
    note: str = arg("", "free text needs no field")


class Track(Game):
    config_class = TrackConfig
    action_space = spaces.Box(-1, 1, (1,))

    def setup(self):
        self.observation_space = spaces.Box(0, 2, (self.config.length + 1,), np.uint8)


@pytest.fixture
def track(monkeypatch):
    """Makes a batch, after any changes to the class."""
    monkeypatch.setitem(sys.modules, "track", sys.modules[__name__])

    def make(changes=(), **arguments):
        for name, value in dict(changes).items():
            monkeypatch.setattr(Track, name, value, raising=False)
        return OceanVectorEnv(Registration("Track-v0", "track:Track", 50), 4, **arguments)

    return make


def test_arguments_fill_their_fields_and_the_rest_starts_as_zeros(track):
    envs = track(prize=(2, 3), pace=2, backwards=True, lane="right", length=8)
    envs.reset(seed=0)
    state = envs.arrays["state"]
    prizes = state["prize"].copy()
    assert len(set(prizes)) == 4 and ((prizes >= 2) & (prizes <= 3)).all()
    envs.configure(prize=5, lane="middle")
    for _ in range(4):
        observations, rewards, terminated, *_ = envs.step(envs.bot_actions())
    assert terminated.all() and (rewards == prizes).all()
    assert observations.tolist() == 4 * [[0, 0, 0, 0, 0, 0, 0, 1, 2]]
    assert (state["mark"]["when"] == 7).all() and (state["track"][:, 2, 7] == 7).all()
    envs.step(envs.bot_actions())
    assert (state["prize"] == 5).all() and (state["lane"] == 1).all() and (state["place"] < 1).all()
    assert not (state["steps"].any() or state["track"].any() or state["mood"].any())


def test_an_ended_episode_is_stepped_no_further(track):
    envs = track(autoreset_mode="Disabled", pace=2, length=2)
    envs.reset(seed=0)
    assert envs.step(envs.bot_actions())[2].all()
    with pytest.raises(gym.error.ResetNeeded):
        envs.step(envs.bot_actions())
    assert (envs.arrays["state"]["steps"] == 1).all()


def test_a_field_that_a_snapshot_lacks_has_its_default_or_its_argument(track):
    def forget(self, fields, version):
        del fields["state.mood"], fields["state.pace"], fields["state.place"]

    envs = track(pace=0.5)
    envs.reset(seed=0)
    snapshot, envs = envs.snapshot(), track({"state_version": 2, "migrate": forget}, pace=0.5)
    envs.restore(snapshot)
    assert envs.arrays["state"][["mood", "pace", "place"]].tolist() == 4 * [(1, 0.5, 0)]


@pytest.mark.parametrize(("field", "value"), [("place", 6), ("length", 8), ("mood", 2)])
def test_a_snapshot_keeps_to_the_bounds(track, field, value):
    envs = track()
    envs.reset(seed=0)
    envs.restore(envs.snapshot())
    writable(envs)["state"][field][1] = value
    with pytest.raises(ValueError, match=f"state.{field} within its limits"):
        envs.restore(envs.snapshot())


def test_a_grid_of_bytes_is_drawn_as_a_board(track):
    envs = track(lane="middle")
    envs.reset(seed=0)
    envs.step(envs.bot_actions())
    scene = envs.game.scene(envs.arrays, 2, 0)
    assert np.argwhere(scene.tiles).tolist() == [[1, 1]] and scene.palette[7].label == "7"
    assert "length = 6" in [entry.label for entry in scene.panel]


def with_argument(name, kind):
    fields = {"__annotations__": {name: kind}, name: arg(kind(1), "")}
    return {"config_class": dataclass(frozen=True)(type("More", (TrackConfig,), fields))}


def observing(*shape, dtype=np.uint8):
    return {"setup": Game.setup, "observation_space": spaces.Box(0, 2, shape, dtype)}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"action_space": spaces.Discrete(2)}, "so step must take `int action`"),
        ({"action_space": spaces.MultiBinary(2)}, "so step must take `int32_t. action`"),
        ({"setup": Game.setup}, "Track.observation_space must be a spaces.Box, .* not None"),
        (observing(7, dtype=np.float32), "observe writes uint8, but .* holds float32"),
        (observing(6), r"observe writes out\[6\], but .* only 6 entries"),
        ({"max_seats": 2}, "for one agent"),
        ({"has_action_mask": True}, "can have no mask"),
        (with_argument("gravity", float), "needs the field `double gravity`"),
        (with_argument("steps", int), "needs the field `int steps`"),
    ],
)
def test_rules_that_do_not_fit_their_game_are_refused(track, changes, reason):
    with pytest.raises((TypeError, ValueError), match=reason):
        track(changes)


def test_a_function_of_another_form_fails_to_compile_beside_the_right_one(tmp_path):
    project = write_the_smallest_game(tmp_path / "careless")
    rules = project / "src/careless/rules.pyx"
    rules.write_text(rules.read_text().replace("Agent* agent, Rng* rng", "Rng* rng, Agent* agent"))
    with pytest.raises(AssertionError, match=r"cdef void step\(State\* state, int action, Agent"):
        forks.build(project)


def test_the_manuals_warehouse_has_a_dict_and_actions_of_two_parts(tmp_path, monkeypatch):
    project = write_the_smallest_game(tmp_path / "shelves", TUTORIAL.with_name("kinds.md"))
    id = forks.load(forks.build(project))
    assert "stable_baselines3" in check_game(id, steps=30)
    env = gym.make(id)
    obs, _ = env.reset(options={"state": {"state.wanted": 1}})
    assert (obs["view"].tolist(), obs["wanted"]) == ([[1, 0, 0]], 1)
    assert env.step([2, 1])[1:3] == (1, True)
    assert ocean("train shelves --total-steps 60000 --threads 1 --eval-steps 5 --run-dir a") == 0
    assert ocean("evaluate a --json a.json") == ocean("export a a.onnx") == 0
    assert json.loads(Path("a.json").read_text())["policy"]["episode_return"] > 0.95
    assert ocean("record a a.gif --steps 3") == ocean("bench shelves --seconds 0.01") == 0

    monkeypatch.setattr(type(env.unwrapped.game), "observation_struct", None)
    with pytest.raises(TypeError, match="its observation_struct must be"):
        gym.make(id)
