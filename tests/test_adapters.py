"""What each library expects beyond its own checker."""

import ast
import importlib
import inspect
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
import supersuit
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import DtypeObservation
from gymnasium.wrappers import vector as wrappers
from stable_baselines3 import PPO
from stable_baselines3.common import vec_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

import ocean_envs
from ocean_envs.adapters import vec_normalize
from tests import toy
from tests.support import writable

SNAKE = "Ocean/Snake-v0"
SMALL = {"width": 6, "height": 6}


def test_importing_needs_only_numpy_and_gymnasium():
    code = """
import sys
sys.modules["pettingzoo"] = None
import gymnasium as gym
env = gym.make("ocean_envs:Ocean/Snake-v0", render_mode="rgb_array")
env.reset(), env.step(0)
assert "ocean_envs.renderers" not in sys.modules
env.render()
assert not {"torch", "pygame", "PIL", "stable_baselines3", "Cython"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["view", "rows", "agents", "gymnasium", "pettingzoo", "sb3"])
def test_an_adapter_uses_no_private_member_but_its_own(name):
    source = (Path(ocean_envs.__file__).parent / "adapters" / f"{name}.py").read_text()
    used = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute)]
    private = [node for node in used if node.attr.startswith("_") and not node.attr.endswith("__")]
    assert {ast.unparse(node.value) for node in private} - {"source", "super()"} == {"self"}
    assert "batch" not in {node.attr for node in used}


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[sb3\]"'):
        ocean_envs.sb3_vec_env(SNAKE)


def test_a_single_environment_reports_an_episode_that_the_wrapper_ends():
    env = gym.make(toy.ID, max_episode_steps=2)
    env.reset(seed=0)
    env.step(0)
    _, _, terminated, truncated, info = env.step(0)
    assert (terminated, truncated, info["episode_length"], info["left_turns"]) == (
        False,
        True,
        2,
        2,
    )


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_gymnasium_counts_the_same_episodes(mode):
    envs = gym.make_vec(SNAKE, 8, num_agents=2, autoreset_mode=mode, **SMALL)
    assert envs.metadata["autoreset_mode"] is envs.autoreset_mode is mode
    envs = wrappers.RecordEpisodeStatistics(envs)
    if mode is AutoresetMode.SAME_STEP and "SAME_STEP" not in inspect.getsource(type(envs)):
        pytest.skip("this Gymnasium's wrapper counts as under NEXT_STEP, for any environment")
    envs.reset(seed=0)
    episodes = 0
    for _ in range(100):
        *_, info = envs.step(envs.unwrapped.bot_actions())
        if "episode" in info:
            ours = info.get("final_info", info)
            assert info["episode"]["r"] == pytest.approx(ours["episode_return"])
            assert (info["episode"]["l"] == ours["episode_length"]).all()
            episodes += info["_episode"].sum()
    assert episodes > 10


def test_vector_wrappers_stack():
    envs = gym.make_vec(SNAKE, 4, obs_type="grid", **SMALL)
    envs = wrappers.DtypeObservation(wrappers.FlattenObservation(envs), np.float32)
    envs = wrappers.NormalizeReward(wrappers.NormalizeObservation(envs))
    envs = wrappers.DictInfoToList(wrappers.ClipReward(envs, -1, 1))
    envs.reset(seed=0)
    steps = [envs.step([0, 1, 2, 3]) for _ in range(10)]
    assert steps[-1][0].shape == (4, 121)
    assert any("episode_return" in info for step in steps for info in step[4])


@pytest.mark.parametrize("vector", [False, True])
def test_record_video(tmp_path, vector):
    if vector and not hasattr(wrappers, "RecordVideo"):
        pytest.skip("this Gymnasium records single environments only")
    if vector:
        env = gym.make_vec(SNAKE, 2, render_mode="rgb_array")
        env = wrappers.RecordVideo(env, tmp_path / "video")
    else:
        env = gym.wrappers.RecordVideo(gym.make(SNAKE, render_mode="rgb_array"), tmp_path / "video")
    env.reset(seed=0)
    for _ in range(3):
        env.step(env.unwrapped.bot_actions())
    env.close()
    (video,) = tmp_path.glob("video/*.mp4")
    assert video.stat().st_size > 1000


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_pettingzoo_makes_it_by_id():
    env = pettingzoo.make("parallel", SNAKE, max_cycles=5, num_agents=3)
    assert (env.possible_agents, env.max_cycles) == (["snake_0", "snake_1", "snake_2"], 5)
    assert isinstance(pettingzoo.make("aec", SNAKE), pettingzoo.AECEnv)


def test_an_ended_agent_leaves_and_stays_out():
    env = ocean_envs.parallel_env(toy.ID, num_agents=3, max_cycles=3)
    env.reset(seed=0)
    writable(env)["places"][0] = 0, 6, 2
    observations, rewards, terminated, _, infos = env.step(dict.fromkeys(env.agents, 1))
    assert rewards == {"agent_0": 0, "agent_1": 1, "agent_2": 0}
    assert [name for name in observations if terminated[name]] == ["agent_1"]
    assert infos["agent_1"]["episode_return"] == 1
    assert env.agents == list(env.bot_actions()) == ["agent_0", "agent_2"]

    observations, *_ = env.step({"agent_0": 1, "agent_1": 1, "agent_2": 0})
    assert {name: view[0] for name, view in observations.items()} == {"agent_0": 2, "agent_2": 2}
    assert env.step(env.bot_actions())[3] == {"agent_0": True, "agent_2": True}
    assert env.agents == []
    assert env.step({}) == ({}, {}, {}, {}, {})
    with pytest.raises(ResetNeeded):
        env.step({"agent_0": 1})


@pytest.mark.parametrize(
    ("actions", "error", "message"),
    [
        ({"snake_0": 0}, ValueError, "no action for snake_1"),
        ({"snake_0": 0, "snek_1": 0}, ValueError, "Did you mean 'snake_1'"),
        ({"snake_0": 0, "snake_1": 0, 2: 0}, ValueError, "no agent 2"),
        ({"snake_0": 0, "snake_1": 7}, ValueError, "from 0 to 3"),
        ({"snake_0": 0, "snake_1": None}, TypeError, "integers"),
        ([0, 0], TypeError, "dict by agent name"),
    ],
)
def test_bad_parallel_actions(actions, error, message):
    env = ocean_envs.parallel_env(SNAKE, num_agents=2)
    env.reset(seed=0)
    before = env.snapshot()
    with pytest.raises(error, match=message):
        env.step(actions)
    assert env.snapshot() == before


def turns(env, count):
    """What each agent is told at its turn, when all follow the bot."""
    for agent in env.agent_iter(count):
        observation, reward, terminated, truncated, info = env.last()
        yield agent, observation.tolist(), reward, terminated, truncated, dict(info)
        env.step(None if terminated or truncated else env.bot_actions()[agent])


def test_aec_plays_the_game_that_parallel_does():
    parallel = ocean_envs.parallel_env(SNAKE, **SMALL)
    expected = {name: [view.tolist()] for name, view in parallel.reset(seed=1)[0].items()}
    returns = defaultdict(float)
    while parallel.agents:
        observations, rewards, *_ = parallel.step(parallel.bot_actions())
        for name, view in observations.items():
            expected[name].append(view.tolist())
            returns[name] += rewards[name]

    aec, seen, earned = ocean_envs.aec_env(SNAKE, **SMALL), defaultdict(list), defaultdict(float)
    aec.reset(seed=1)
    for agent, observation, reward, *_ in turns(aec, 10_000):
        seen[agent].append(observation)
        earned[agent] += reward
    assert (seen, earned) == (expected, returns)


@pytest.mark.parametrize("taken", range(0, 40, 3))
def test_an_aec_snapshot_holds_the_turn(taken):
    env, other = (ocean_envs.aec_env(SNAKE, width=4, height=4) for _ in range(2))
    env.reset(seed=1)
    list(turns(env, taken))
    other.restore(env.snapshot())
    assert list(turns(other, 100)) == list(turns(env, 100))


def test_a_bad_aec_action_is_refused_at_its_own_turn():
    env = ocean_envs.aec_env(SNAKE)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="from 0 to 3"):
        env.step(4)
    assert env.agent_selection == "snake_0"


def test_sb3_equals_dummy_vec_env():
    arguments = {"max_episode_steps": 12, **SMALL}
    ours = ocean_envs.sb3_vec_env(SNAKE, 4, **arguments)
    theirs = make_vec_env(lambda: DtypeObservation(gym.make(SNAKE, **arguments), np.float32), 4)
    assert ours.observation_space == theirs.observation_space
    for envs in (ours, theirs):
        envs.seed(3)
    assert (ours.reset() == theirs.reset()).all()
    endings = set()
    for _ in range(100):
        actions = ours.bot_actions()
        (*mine, my_infos), (*other, other_infos) = ours.step(actions), theirs.step(actions)
        for a, b in zip(mine, other, strict=True):
            assert a.dtype == b.dtype
            assert (a == b).all()
        for done, a, b in zip(mine[2], my_infos, other_infos, strict=True):
            assert a["TimeLimit.truncated"] is b["TimeLimit.truncated"]
            assert ("episode" in a) == done
            if done:
                assert (a["terminal_observation"] == b["terminal_observation"]).all()
                assert a["episode"]["r"] == pytest.approx(b["episode"]["r"])
                assert (a["episode"]["l"], a["score"]) == (b["episode"]["l"], b["score"])
                endings.add(a["TimeLimit.truncated"])
    assert endings == {False, True}


def through_supersuit(**arguments):
    env = supersuit.black_death_v3(ocean_envs.parallel_env(SNAKE, num_agents=2, **arguments))
    envs = supersuit.pettingzoo_env_to_vec_env_v1(env)
    return supersuit.concat_vec_envs_v1(envs, 2, base_class="stable_baselines3")


@pytest.mark.filterwarnings("ignore:.*fork.*deadlocks:DeprecationWarning")
@pytest.mark.parametrize("obs_type", ["flat", "grid"])
@pytest.mark.parametrize(
    "make",
    [
        lambda **arguments: ocean_envs.sb3_vec_env(SNAKE, 4, **arguments),
        lambda **arguments: make_vec_env(SNAKE, 4, env_kwargs=arguments),
        lambda **arguments: VecFrameStack(make_vec_env(SNAKE, 4, env_kwargs=arguments), 2),
        lambda **arguments: SubprocVecEnv([lambda: gym.make(SNAKE, **arguments)] * 4, "fork"),
        through_supersuit,
    ],
)
def test_sb3_stores_normalised_observations_as_they_are(make, obs_type, request):
    envs = VecNormalize(make(obs_type=obs_type))
    request.addfinalizer(envs.close)
    model = PPO("MlpPolicy", envs, n_steps=16, n_epochs=1).learn(1)
    stored = model.rollout_buffer.observations
    assert -10 <= stored.min() < 0 < stored.max() <= 10


def test_vec_normalize_is_left_alone_around_other_environments_and_for_rewards_only():
    space = gym.spaces.Box(0, 9, (4,), np.uint8)
    other = make_vec_env(
        lambda: gym.wrappers.TransformObservation(gym.make("CartPole-v1"), abs, space)
    )
    for envs in (VecNormalize(other), VecNormalize(make_vec_env(SNAKE), norm_obs=False)):
        assert envs.observation_space.dtype == np.uint8


@pytest.mark.parametrize("ocean_first", [False, True])
def test_vec_normalize_is_extended_in_either_order_of_imports(ocean_first, monkeypatch):
    monkeypatch.setattr(sys, "meta_path", [f for f in sys.meta_path if "Watcher" not in repr(f)])
    monkeypatch.setattr(vec_env, "vec_normalize", vec_env.vec_normalize)
    monkeypatch.delitem(sys.modules, name := vec_env.vec_normalize.__name__)
    if not ocean_first:
        importlib.import_module(name)
    vec_normalize.extend_when_imported()
    envs = importlib.import_module(name).VecNormalize(make_vec_env(SNAKE))
    assert envs.observation_space.dtype == np.float32


def test_sb3_gets_images_as_bytes():
    envs = ocean_envs.sb3_vec_env("Ocean/Pong-v0", obs_type="pixels")
    assert envs.reset().dtype == envs.observation_space.dtype == np.uint8


def test_sb3_may_keep_what_it_is_given():
    envs = ocean_envs.sb3_vec_env(SNAKE, 2, max_episode_steps=1)
    envs.reset()
    steps = [envs.step([0, 0]) for _ in range(2)]
    arrays = [[*step[:3], step[3][0]["terminal_observation"]] for step in steps]
    assert not any(np.shares_memory(a, b) for a, b in zip(*arrays, strict=True))


def test_sb3_attributes_and_methods():
    envs = ocean_envs.sb3_vec_env(toy.ID, 3)
    envs.reset()
    assert envs.get_attr("render_mode", [0, 2]) == [None, None]
    assert envs.has_attr("action_masks")
    assert not envs.has_attr("colour")
    assert (np.stack(envs.env_method("action_masks")) == envs.action_masks()).all()
    envs.env_method("configure", prize=4)
    assert envs.game.config.prize == 4
    with pytest.raises(ValueError, match="whole batch"):
        envs.env_method("configure", prize=5, indices=[0])


@pytest.mark.filterwarnings("error::UserWarning")
def test_sb3_trains_and_evaluates():
    envs = ocean_envs.sb3_vec_env(toy.ID, 8, max_episode_steps=12)
    model = PPO("MlpPolicy", envs, n_steps=32, learning_rate=0.01, seed=0).learn(1500)
    assert evaluate_policy(model, envs, 8)[0] == 1


def test_the_bot_answers_only_for_the_rows_that_are_asked():
    envs = gym.make_vec("Ocean/Go-v0", 6, board_size=7, bot_playouts=5)
    envs.reset(seed=0)
    rows, everywhere = np.arange(6) % 2 == 0, envs.unwrapped.bot_actions()
    assert everywhere[~rows].any()
    assert (envs.unwrapped.bot_actions(rows) == everywhere * rows).all()
    with pytest.raises(TypeError, match="rows must hold booleans"):
        envs.unwrapped.bot_actions([0, 2])
    with pytest.raises(ValueError, match=r"rows must have the shape \(6,\)"):
        envs.unwrapped.bot_actions(rows[:3])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_writing_to_the_masks_of_an_info_changes_no_other_and_no_later_one(mode):
    def arrays(info):
        inner = info.get("final_info", {})
        return {k: v for k, v in info.items() if v is not inner} | {
            f"/{k}": inner[k] for k in inner
        }

    live, copied = (
        gym.make_vec("Ocean/2048-v0", 4, autoreset_mode=mode, max_episode_steps=3, copy=copy)
        for copy in (False, True)
    )
    live.reset(seed=0), copied.reset(seed=0)
    for step in range(9):
        ours, theirs = (arrays(envs.step(np.full(4, step % 4))[4]) for envs in (live, copied))
        assert list(ours) == list(theirs)
        for name, array in ours.items():
            assert (array == theirs[name]).all(), name
            if name.lstrip("/").startswith("_"):
                array[:] = ~array


def marked(info):
    """It holds what it did, but its size in memory tells it from a new one."""
    info.update(dict.fromkeys(range(99)))
    for key in range(99):
        del info[key]
    return sys.getsizeof(info)


def test_an_info_that_nothing_holds_is_handed_out_again():
    envs, env = ocean_envs.sb3_vec_env("pendulum", 4), ocean_envs.parallel_env("pendulum")
    envs.reset(), env.reset()
    for step in (
        lambda: envs.step(np.zeros((4, 1), np.float32))[3][0],
        lambda: env.step(env.bot_actions())[4][env.agents[0]],
    ):
        size = marked(step())
        assert [sys.getsizeof(step()) == size for _ in range(2)] == [False, True]


def test_what_an_agent_keeps_or_changes_is_never_handed_out_again():
    env, plain = (ocean_envs.parallel_env("snake", num_agents=9, obs_type="grid") for _ in "ab")
    kept, every = [(env.reset(seed=0)[0]["snake_0"], plain.reset(seed=0)[0]["snake_0"])], []
    for _ in range(12):
        actions = dict(reversed(env.bot_actions().items()))
        results, expected = env.step(actions), plain.step(actions)
        every.append(expected)  # so all of its arrays are new
        np.testing.assert_equal(results, expected)
        seen, right, infos = [*results[0].values()], [*expected[0].values()], [*results[4].values()]
        assert all(each.flags.writeable and each.dtype == np.uint8 for each in seen)
        kept += [(seen[0], right[0]), (seen[1][2:], right[1][2:]), (memoryview(seen[2]), right[2])]
        kept += [(infos[0], {})]
        seen[3].resize(121, refcheck=False), seen[4].resize((1, 11), refcheck=False)
        seen[5].flags.writeable, seen[6][:], infos[1]["mine"] = False, 9, 1
        results[0].clear(), results[1].clear(), results[2].update(snake_0=True)
    for ours, theirs in kept:
        assert np.array_equal(ours, theirs)
    assert len({id(ours) for ours, _ in kept}) == len(kept)


def test_an_sb3_info_that_is_kept_or_changed_is_never_handed_out_again():
    envs = ocean_envs.sb3_vec_env("Ocean/Pendulum-v1", 4)
    envs.reset()
    actions, kept = np.zeros((4, 1), np.float32), []
    for _ in range(6):
        infos = envs.step(actions)[3]
        assert infos == [{"TimeLimit.truncated": False}] * 4
        assert not any(info is each for info in infos for each in kept)
        kept.append(infos[0])
        infos[1]["mine"], infos[2]["TimeLimit.truncated"] = 1, True
        infos[3]["renamed"] = infos[3].pop("TimeLimit.truncated")
        infos.reverse()
