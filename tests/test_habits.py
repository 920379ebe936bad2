"""What works on a library's own environments works on ours. Most tests run on both."""

import copy
import gc
import pickle
import time
import warnings

import gymnasium as gym
import minari
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.classic.rps import rps
from pettingzoo.utils import aec_to_parallel, parallel_to_aec
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

import ocean_envs
from tests.support import GAME_IDS

THEIRS, OURS = "CartPole-v1", "Ocean/CartPole-v1"
SNAKE = "Ocean/Snake-v0"
ROWS = 3

VECTORS = {
    "their native": lambda **kw: gym.make_vec(THEIRS, ROWS, **kw),
    "their sync": lambda **kw: gym.make_vec(THEIRS, ROWS, "sync", **kw),
    "ours": lambda **kw: gym.make_vec(OURS, ROWS, **kw),
}
VEC_ENVS = {
    "theirs": lambda **kw: DummyVecEnv([lambda: gym.make(THEIRS, **kw).unwrapped] * ROWS),
    "ours": lambda **kw: ocean_envs.sb3_vec_env(OURS, ROWS, **kw),
}
PARALLELS = {"theirs": rps.parallel_env, "ours": lambda **kw: ocean_envs.parallel_env(SNAKE, **kw)}
AECS = {"theirs": rps.env, "ours": lambda **kw: ocean_envs.aec_env(SNAKE, **kw)}


def each(makers, *names):
    names = names or list(makers)
    return pytest.mark.parametrize("make", [makers[name] for name in names], ids=names)


both = pytest.mark.parametrize("game_id", [THEIRS, OURS])


def starts(env, **arguments):
    """The first observations of a few episodes."""
    return np.array([env.reset(**arguments)[0], env.reset()[0], env.reset()[0]]).tolist()


@pytest.mark.parametrize(
    ("base", "makers"),
    [
        (gym.Env, {"theirs": lambda: gym.make(THEIRS), "ours": lambda: gym.make(OURS)}),
        (gym.vector.VectorEnv, VECTORS | {"theirs": VECTORS["their native"]}),
        (VecEnv, VEC_ENVS),
        (ParallelEnv, PARALLELS),
        (AECEnv, AECS),
    ],
    ids=["Env", "VectorEnv", "VecEnv", "ParallelEnv", "AECEnv"],
)
def test_every_public_member_of_the_base_class_is_there_with_the_same_type(base, makers):
    theirs, ours = makers["theirs"](), makers["ours"]()
    theirs.reset(), ours.reset()
    names = {*dir(base), *base.__annotations__, "metadata", "render_mode", "reset_infos"}
    names = {name for name in names if name[0] != "_" and hasattr(theirs, name)}
    assert len(names) > 12
    for name in names:
        mine, other = getattr(ours, name), getattr(theirs, name)
        kind = base if name == "unwrapped" else type(other)
        assert (callable(mine) and callable(other)) or isinstance(mine, kind), name


# Gymnasium's Env


@both
def test_render_with_no_mode_warns(game_id):
    env = gym.make(game_id)
    env.reset()
    with pytest.warns(UserWarning, match="render_mode"):
        assert env.render() is None


@both
def test_the_mode_can_be_assigned_or_collect_a_list(game_id):
    env = gym.make(game_id).unwrapped
    env.reset()
    env.render_mode = "rgb_array"
    assert env.render().ndim == 3
    with gym.make(game_id, render_mode="rgb_array_list") as env:
        env.reset(), env.step(0)
        assert len(env.render()) == 2


@both
def test_render_fps_paces_the_window(game_id):
    with gym.make(game_id, render_mode="human") as env:
        env.reset()
        env.metadata = env.unwrapped.metadata = dict(env.metadata)  # theirs is the class's
        env.metadata["render_fps"] = 10
        env.step(0)
        start = time.monotonic()
        env.step(1), env.step(0), env.step(1)
        assert time.monotonic() - start > 0.19  # three frames take 0.06 at the usual 50


@both
def test_sb3_trains_on_what_its_checker_closed(game_id):
    env = gym.make(game_id, render_mode="rgb_array")
    check_env(env, warn=True, skip_render_check=False)
    assert PPO("MlpPolicy", env, n_steps=64, n_epochs=1).learn(1).num_timesteps == 64


@both
def test_reset_after_close_goes_on_with_the_stream_and_the_settings(game_id):
    closed, kept = gym.make(game_id), gym.make(game_id)
    for env in (closed, kept):
        env.unwrapped.gravity = 30
        env.reset(seed=1)
    closed.close()
    for env in (closed, pickle.loads(pickle.dumps(closed))):
        other = copy.deepcopy(kept)
        assert starts(env) == starts(other)
        assert (env.step(0)[0] == other.step(0)[0]).all()


@pytest.mark.parametrize("game_id", GAME_IDS)
def test_every_game_reopens_as_if_it_had_not_closed(game_id):
    closed, kept = (gym.make_vec(game_id, 2, max_episode_steps=3) for _ in range(2))
    for envs in (closed, kept):
        envs.reset(seed=1)
        envs.step(envs.bot_actions())
    closed.close()
    if kept.game.world_goes_on:  # closing frees the world that the other would go on in
        kept.close()
    np.testing.assert_equal(starts(closed), starts(kept))
    for _ in range(5):
        actions = kept.bot_actions()
        np.testing.assert_equal(closed.step(actions), kept.step(actions))


@both
@pytest.mark.parametrize("through_wrappers", [False, True])
def test_an_assigned_argument_changes_the_game(game_id, through_wrappers):
    heavy, usual = gym.make(game_id), gym.make(game_id)
    if through_wrappers:
        heavy.set_wrapper_attr("gravity", 30)
    else:
        heavy.unwrapped.gravity = 30
    assert (heavy.get_wrapper_attr("gravity"), usual.unwrapped.gravity) == (30, 9.8)
    angle = heavy.reset(seed=0)[0][2]
    usual.reset(seed=0)
    faster = heavy.step(0)[0][3] - usual.step(0)[0][3]
    assert faster == pytest.approx(0.02 * (30 - 9.8) * angle / (0.5 * (4 / 3 - 1 / 11)), 0.01)


def test_a_bad_assignment_is_refused_and_another_games_argument_is_a_plain_attribute():
    cart, snake = gym.make(OURS).unwrapped, gym.make(SNAKE).unwrapped
    for env, name, value, message in (
        (cart, "gravity", -1, "gravity must be"),
        (snake, "width", 99, "width is fixed"),
        (snake, "num_bots", 3, "num_bots is fixed"),
    ):
        before = getattr(env, name)
        with pytest.raises(ValueError, match=message):
            setattr(env, name, value)
        assert getattr(env, name) == before
    assert not hasattr(snake, "gravity")
    snake.gravity = "none"
    assert (snake.gravity, cart.gravity) == ("none", 9.8)
    del snake.gravity
    assert not hasattr(snake, "gravity")


@both
@pytest.mark.parametrize("ask_first", [False, True])
def test_np_random_seed_replays_an_unseeded_run(game_id, ask_first):
    env = gym.make(game_id)
    asked = env.np_random_seed if ask_first else None
    run = starts(env)
    assert asked in (None, env.np_random_seed)
    assert starts(env, seed=env.np_random_seed) == run != starts(gym.make(game_id))


@both
def test_a_seed_shows_in_np_random(game_id):
    env = gym.make(game_id)
    env.reset(seed=7), env.reset()
    assert env.np_random_seed == 7
    assert env.np_random.bit_generator.seed_seq.entropy == 7


@both
def test_assigning_np_random_seeds_the_game(game_id):
    def run(seed):
        env = gym.make(game_id)
        env.np_random = generator = np.random.default_rng(seed)
        observations = starts(env)
        assert (env.np_random, env.np_random_seed) == (generator, -1)
        return observations

    assert run(1) == run(1) != run(2)


def test_a_copy_knows_the_seed_and_a_restored_game_has_none():
    env = gym.make(OURS)
    env.reset(seed=7)
    assert copy.deepcopy(env).np_random_seed == 7
    env.unwrapped.restore(env.unwrapped.snapshot())
    assert env.np_random_seed == -1
    with pytest.raises(TypeError, match="NumPy Generator"):
        env.np_random = 7


@both
def test_the_spec_has_the_threshold_and_makes_the_same_game(game_id):
    env = gym.make(game_id, max_episode_steps=50)
    assert env.spec.reward_threshold == gym.make_vec(game_id).spec.reward_threshold == 475
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert (starts(again, seed=1), again.spec.max_episode_steps) == (starts(env, seed=1), 50)
    assert game_id in str(env)


@pytest.mark.parametrize("game_id", [THEIRS, *GAME_IDS])
@pytest.mark.filterwarnings("ignore:.*is set to None", "ignore:.*eval_env")
def test_minari_records_episodes_with_their_infos(game_id, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gym.make(game_id, max_episode_steps=3), record_infos=True)
    env.action_space.seed(0)
    env.reset(seed=0)
    while not any(env.step(env.action_space.sample())[2:4]):
        pass
    dataset = env.create_dataset("test/random-v0")
    (episode,) = dataset
    if game_id != THEIRS:
        assert episode.infos["episode_length"].tolist() == list(range(len(episode) + 1))
    seen = episode.observations
    first = {key: part[0] for key, part in seen.items()} if isinstance(seen, dict) else seen[0]
    np.testing.assert_equal(dataset.recover_environment().reset(seed=0)[0], first)


# Gymnasium's VectorEnv


@each(VECTORS)
def test_a_batch_replays_from_np_random_seed(make):
    envs = make()
    run = starts(envs)
    assert starts(envs, seed=envs.np_random_seed) == run


def test_a_batch_replays_from_a_list_of_seeds():
    envs = VECTORS["ours"]()
    run = starts(envs, seed=[5, None, 9])
    first, _, last = seeds = envs.np_random_seed
    assert (first, last, envs.get_attr("np_random_seed")) == (5, 9, seeds)
    assert starts(envs, seed=seeds) == run


@each(VECTORS, "their native", "ours")
def test_a_batch_takes_assignments(make):
    first, second = make(), make()
    for envs in (first, second):
        envs.np_random, envs.max_episode_steps = np.random.default_rng(0), 1
    second.gravity = 30
    assert starts(first) == starts(second)
    usual, heavy = first.step(np.zeros(ROWS, int)), second.step(np.zeros(ROWS, int))
    assert usual[3].all()
    assert (usual[0][:, 3] != heavy[0][:, 3]).all()


@each(VECTORS, "their sync", "ours")
def test_call_get_attr_and_set_attr(make):
    envs = make(render_mode="rgb_array")
    for values, expected in ((30, 30), ([20] * ROWS, 20)):
        envs.set_attr("gravity", values)
        assert envs.get_attr("gravity") == envs.call("gravity") == (expected,) * ROWS
    envs.reset(seed=4)
    assert envs.get_attr("np_random_seed") == (4, 5, 6)
    assert envs.get_attr("action_space") == (envs.single_action_space,) * ROWS
    assert [spec.max_episode_steps for spec in envs.get_attr("spec")] == [500] * ROWS
    assert [frame.ndim for frame in (*envs.call("render"), *envs.render())] == [3] * 2 * ROWS
    with pytest.raises(AttributeError):
        envs.get_attr("colour")
    with pytest.raises(ValueError, match=str(ROWS)):
        envs.set_attr("gravity", [1, 2])


def test_what_a_batch_cannot_change_is_refused():
    envs = VECTORS["ours"]()
    with pytest.raises(ValueError, match="whole batch"):
        envs.set_attr("gravity", [1, 2, 3])
    with pytest.raises(ValueError, match="autoreset_mode is fixed"):
        envs.autoreset_mode = "SameStep"


@each(VECTORS, "their sync", "ours")
def test_copy_can_be_assigned(make):
    envs, actions = make(), np.zeros(ROWS, int)
    kept = envs.reset()[0]
    before = kept.copy()
    for envs.copy in (False, True):
        assert np.shares_memory(envs.step(actions)[0], envs.step(actions)[0]) is not envs.copy
    assert (kept == before).all()


@each(VECTORS)
def test_a_batch_warns_of_a_render_with_no_mode_and_resets_after_close(make):
    envs = make()
    envs.reset()
    with pytest.warns(UserWarning, match="render_mode"):
        assert envs.render() in (None, (None,) * ROWS)
    envs.close(), envs.close()
    envs.reset()
    assert envs.step(np.zeros(ROWS, int))[1].tolist() == [1] * ROWS


def test_a_reopened_batch_closes_again():
    envs = VECTORS["ours"]()
    envs.close()
    assert envs.closed
    envs.reset()
    assert not envs.closed
    envs.close()
    with pytest.raises(gym.error.ClosedEnvironmentError):
        envs.bot_actions()


def test_an_unknown_option_warns_under_every_api():
    mask, sb3 = np.array([True, False, False]), VEC_ENVS["ours"]()
    envs = VECTORS["ours"]()
    with pytest.warns(UserWarning, match="'reset_masks'. Did you mean 'reset_mask'") as caught:
        envs.reset(options={"reset_masks": mask})
    assert caught[0].filename == __file__
    sb3.set_options({"floor": 0})
    for env in (gym.make(OURS), PARALLELS["ours"](), AECS["ours"](), sb3):
        with pytest.warns(UserWarning, match="ignores the option 'floor'"):
            env.reset() if env is sb3 else env.reset(options={"floor": 0})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        envs.reset(options={"reset_mask": mask}), envs.reset(options={}), sb3.reset()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Pendulum-v1", {"x_init": 0, "y_init": 0}),
        ("Acrobot-v1", {"low": 0.5, "high": 0.5}),
        ("MountainCar-v0", {"low": 0.25, "high": 0.25}),
    ],
)
def test_a_port_takes_the_originals_options_for_one_reset(name, options):
    wanted, id = gym.make(name).reset(options=options)[0], f"Ocean/{name}"
    sb3, env = ocean_envs.sb3_vec_env(id), gym.make(id)
    usual = env.reset(seed=0)[0]
    sb3.set_options(options)
    for start in (
        env.reset(options=options)[0],
        gym.make_vec(id).reset(options=options)[0][0],
        *ocean_envs.parallel_env(id).reset(options=options)[0].values(),
        sb3.reset()[0],
    ):
        np.testing.assert_allclose(start, wanted, atol=1e-6)
    env.unwrapped.restore(before := env.unwrapped.snapshot())
    with pytest.raises(ValueError, match="must be"):
        env.reset(options=dict.fromkeys(options, 1e6))
    assert env.unwrapped.snapshot() == before and (env.reset(seed=0)[0] == usual).all()


# SB3's VecEnv


@each(VEC_ENVS)
def test_get_attr_reads_what_was_set(make):
    envs = make()
    assert envs.has_attr("gravity")
    envs.set_attr("gravity", 30), envs.set_attr("note", "a")
    assert (envs.get_attr("gravity"), envs.get_attr("note", 1)) == ([30] * ROWS, ["a"])
    envs.env_method("set_wrapper_attr", "gravity", 20)
    assert envs.env_method("get_wrapper_attr", "gravity", indices=[0, 2]) == [20, 20]
    assert envs.env_method("has_wrapper_attr", "colour") == [False] * ROWS
    assert envs.get_attr("spec")[0].reward_threshold == 475
    assert envs.get_attr("action_space") == [envs.action_space] * ROWS


@each(VEC_ENVS)
def test_a_vec_env_seeds_renders_and_reopens(make):
    envs = make()
    assert envs.seed(4) == [4, 5, 6]
    start = envs.reset()
    assert envs.get_attr("np_random_seed") == [4, 5, 6]
    for render, nothing in ((envs.render, None), (envs.get_images, [None] * ROWS)):
        with pytest.warns(UserWarning, match="render.mode"):
            assert render() == nothing
    envs.step_async(np.zeros(ROWS, int))
    envs.seed(4)
    assert (envs.reset() == start).all()  # which cancels the step
    envs.close()
    envs.seed(4)
    assert (envs.reset() == start).all()
    assert envs.step(np.zeros(ROWS, int))[1].tolist() == [1] * ROWS


def test_reset_infos_follow_an_autoreset():
    game = "Ocean/2048-v0"
    ours = ocean_envs.sb3_vec_env(game, 8, max_episode_steps=1)
    theirs = DummyVecEnv([lambda: gym.make(game, max_episode_steps=1)] * 8)
    for envs in (ours, theirs):
        envs.seed(0), envs.reset()
    for _ in range(10):
        actions = ours.bot_actions()
        ours.step(actions), theirs.step(actions)
        for mine, other in zip(ours.reset_infos, theirs.reset_infos, strict=True):
            assert (mine["action_mask"] == other["action_mask"]).all()


# PettingZoo


@pytest.mark.parametrize("makers", [PARALLELS, AECS], ids=["parallel", "aec"])
@pytest.mark.parametrize("whose", ["theirs", "ours"])
def test_a_world_has_its_spaces_by_agent_warns_of_no_mode_and_reopens(makers, whose):
    env = makers[whose]()
    env.reset(seed=0)
    assert env.num_agents == env.max_num_agents == len(env.action_spaces)
    for agent in env.possible_agents:
        assert env.observation_spaces[agent] is env.observation_space(agent)
        assert env.action_spaces[agent] is env.action_space(agent)
    with pytest.warns(UserWarning, match="render.mode"):
        assert env.render() is None
    assert str(env.unwrapped) == env.metadata["name"]
    env.close(), env.close(), env.reset()
    env.step(0 if makers is AECS else dict.fromkeys(env.agents, 0))
    assert env.agents


@each(AECS)
@pytest.mark.filterwarnings("ignore:every agent's episode has ended")
def test_turns_need_a_reset_and_a_spare_last_turn_is_harmless(make):
    env = make(max_cycles=2)
    with pytest.raises((AssertionError, ResetNeeded), match="reset"):
        env.agent_iter()
    env.reset(seed=0)
    for _ in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last(observe=False)
        assert observation is None
        env.step(None if terminated or truncated else 0)
    env.step(None)
    assert env.agents == []


@pytest.mark.parametrize("whose", ["theirs", "ours"])
def test_pettingzoos_conversions_play_the_same_game(whose):
    def play(env):
        results = [env.reset(seed=0)[0]]
        while env.agents:
            results.append(env.step(dict.fromkeys(env.agents, 0))[:4])
        return [results[0], *((*map(dict, step),) for step in results[1:])]

    parallel, aec = PARALLELS[whose], AECS[whose]
    expected = play(parallel(max_cycles=2))
    np.testing.assert_equal(play(aec_to_parallel(aec(max_cycles=2))), expected)
    env = parallel_to_aec(parallel(max_cycles=2))
    env.reset(seed=0)
    np.testing.assert_equal(env.last()[0], expected[0][env.agent_selection])


@pytest.mark.parametrize("make", [ocean_envs.parallel_env, ocean_envs.aec_env])
def test_a_world_takes_assignments_and_replays(make):
    env = make(SNAKE)
    env.food_reward = 2
    env.reset()
    assert (env.arrays["params"]["food_reward"] == 2).all()
    start = env.snapshot()
    env.reset(seed=env.np_random_seed)
    assert env.snapshot() == start


# Snapshots and the time limit

LIMITED = {
    "single": lambda steps: gym.make(OURS, max_episode_steps=steps),
    "vector": lambda steps: gym.make_vec(OURS, 1, max_episode_steps=steps),
    "parallel": lambda steps: ocean_envs.parallel_env(OURS, max_cycles=steps),
    "aec": lambda steps: ocean_envs.aec_env(OURS, max_cycles=steps),
    "sb3": lambda steps: ocean_envs.sb3_vec_env(OURS, 1, max_episode_steps=steps),
}


@each(LIMITED)
@pytest.mark.parametrize("other", [500, -1])
def test_a_snapshot_is_refused_under_another_time_limit(make, other):
    source, target = make(50), make(other)
    source.reset(), target.reset()
    snapshot, before = source.unwrapped.snapshot(), target.unwrapped.snapshot()
    with pytest.raises(ValueError, match=f"max_episode_steps=50, .* max_episode_steps={other}"):
        target.unwrapped.restore(snapshot)
    assert target.unwrapped.snapshot() == before
    for same in LIMITED.values():
        env = same(50)
        env.unwrapped.restore(snapshot)
        assert (env.unwrapped.arrays["rng"] == source.unwrapped.arrays["rng"]).all()


@pytest.mark.filterwarnings("error")
def test_restore_stands_in_for_reset_and_sets_the_wrappers_count():
    env = gym.make(OURS, max_episode_steps=5, render_mode="ansi")
    env.reset(seed=0), env.step(0), env.step(1)
    snapshot = env.unwrapped.snapshot()
    expected = [env.step(action) for action in (0, 1, 0)]
    assert [step[3] for step in expected] == [False, False, True]
    for target in (gym.make(env.spec), env, copy.deepcopy(env)):
        target.unwrapped.restore(snapshot)
        assert target.render()
        np.testing.assert_equal([target.step(action) for action in (0, 1, 0)], expected)


def test_restore_finds_the_wrappers_that_gc_freeze_hides():
    source, target = gym.make(OURS), gym.make(OURS)
    gc.collect(), gc.freeze()  # as servers do before they fork
    source.reset(seed=0)
    target.unwrapped.restore(source.unwrapped.snapshot())
    np.testing.assert_equal(target.step(0), source.step(0))
    assert gc.get_freeze_count()


def test_restore_leaves_other_environments_wrappers_alone(monkeypatch):
    env, other = gym.make(OURS), gym.make(OURS)
    env.reset()
    env.unwrapped.restore(env.unwrapped.snapshot())
    with pytest.raises(ResetNeeded):
        other.step(0)
    monkeypatch.delattr(gc, "get_referrers")  # a search of the whole heap, so only the first time
    other.unwrapped.restore(env.unwrapped.snapshot())
    assert other.step(0)[4]["episode_length"] == 1
