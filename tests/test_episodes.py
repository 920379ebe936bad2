"""Endings, autoresets, seeds and settings, on a game simple enough to follow by eye."""

import copy
import pickle

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

import ocean_envs
from tests import toy
from tests.support import writable

SNAKE = "Ocean/Snake-v0"
LEFT, RIGHT = 0, 1


def walkers(places, **arguments):
    envs = gym.make_vec(toy.ID, len(places), **arguments)
    envs.reset(seed=0)
    writable(envs)["places"].flat = places
    return envs


def test_next_step_ignores_the_action_after_an_ending():
    envs = walkers([6, 4])
    observations, rewards, terminated, _, info = envs.step([RIGHT, RIGHT])
    assert (observations[:, 0].tolist(), rewards.tolist()) == ([7, 5], [1, 0])
    assert terminated.tolist() == info["_episode_return"].tolist() == [True, False]
    assert info["score"].tolist() == [7, 0]

    observations, rewards, terminated, _, info = envs.step([LEFT, RIGHT])
    assert observations[0, 0] < 4
    assert observations[1, 0] == 6
    assert not (rewards.any() or terminated.any())
    assert envs.arrays["agents"]["steps"].ravel().tolist() == [0, 2]
    assert set(info) == {"action_mask", "_action_mask"}


def test_same_step_gives_the_last_observation_and_info():
    envs = walkers([6, 6], autoreset_mode=AutoresetMode.SAME_STEP)
    observations, *_, info = envs.step([RIGHT, LEFT])
    assert observations[0, 0] < 4
    assert info["final_obs"].tolist() == [[7, 1], [0, 0]]
    assert info["_final_obs"].tolist() == info["_final_info"].tolist() == [True, False]

    envs.step([RIGHT, RIGHT])
    *_, info = envs.step([LEFT, RIGHT])
    assert info["final_obs"].tolist() == [[0, 0], [7, 1]]
    final = {key: value.tolist() for key, value in info["final_info"].items() if key[0] != "_"}
    assert final == {
        "episode_return": [0, 1],
        "episode_length": [0, 3],
        "score": [0, 7],
        "left_turns": [0, 1],
        "action_mask": [[0, 0], [1, 1]],
    }


def test_disabled_waits_for_a_reset_mask():
    envs = walkers([6, 4], autoreset_mode=AutoresetMode.DISABLED)
    *_, terminated, _, _ = envs.step([RIGHT, RIGHT])
    with pytest.raises(ResetNeeded, match="row 0"):
        envs.step([RIGHT, RIGHT])
    options = {"reset_mask": terminated}
    observations, _ = envs.reset(options=options)
    assert observations[0, 0] < 4
    assert observations[1, 0] == 5
    assert "reset_mask" in options


def test_the_time_limit_truncates_and_never_terminates():
    envs = walkers([0, 5], max_episode_steps=2)
    envs.step([LEFT, RIGHT])
    _, _, terminated, truncated, _ = envs.step([LEFT, RIGHT])
    assert (terminated.tolist(), truncated.tolist()) == ([False, True], [True, True])


def test_minus_one_is_no_time_limit():
    envs = walkers([0], max_episode_steps=-1)
    assert not any(envs.step([LEFT])[3][0] for _ in range(60))


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize(("places", "goal"), [([6, 0], 7), ([6, 6], 9)])
def test_a_world_resets_only_when_all_its_rows_end_at_once(mode, places, goal):
    envs = walkers(places, num_agents=2, autoreset_mode=mode)
    envs.configure(goal=9)
    envs.step([RIGHT, RIGHT])
    envs.step([RIGHT, RIGHT])
    assert envs.arrays["params"]["goal"].tolist() == [[goal, goal]]


def test_a_bot_that_ends_is_back_in_the_same_step():
    envs = gym.make_vec(toy.ID, 1, num_bots=1)
    envs.reset(seed=0)
    writable(envs)["places"][0] = 0, 6
    observations, rewards, terminated, *_ = envs.step([RIGHT])
    assert (observations.shape, rewards.tolist(), terminated.tolist()) == ((1, 2), [0], [False])
    assert envs.arrays["places"][0, 1] < 4
    assert envs.arrays["agents"]["playing"].all()


def test_configure_applies_from_each_rows_next_episode():
    envs = walkers([6, 5], num_agents=2, autoreset_mode=AutoresetMode.SAME_STEP)
    envs.configure(prize=5)
    assert envs.step([RIGHT, RIGHT])[1].tolist() == [1, 0]
    writable(envs)["places"][0, 0] = 6
    assert envs.step([RIGHT, RIGHT])[1].tolist() == [5, 1]
    assert envs.game.config.prize == 5


def test_world_w_is_seeded_with_s_plus_w():
    def start(seed, rows):
        return gym.make_vec(SNAKE, rows, num_agents=2).reset(seed=seed)[0]

    assert (start(10, 6)[4:] == start(12, 2)).all()
    assert (start([12, 10], 4) == start(10, 6)[[4, 5, 0, 1]]).all()
    assert (start(10, 2) != start(11, 2)).any()
    assert (start(2**64 - 1, 4)[2:] == start(0, 2)).all()


def test_no_seed_is_fresh_entropy_and_then_the_stream_goes_on():
    first, second = gym.make_vec(SNAKE, 4), gym.make_vec(SNAKE, 4)
    assert (first.reset()[0] != second.reset()[0]).any()
    start = first.reset(seed=3)[0]
    second.reset(seed=3)
    later = first.reset()[0]
    assert (later == second.reset()[0]).all()
    assert (later != start).any()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(cloudpickle.dumps(env))])
@pytest.mark.parametrize("reset_first", [False, True])
def test_copies_of_an_unseeded_environment_play_different_games(clone, reset_first):
    env = ocean_envs.parallel_env(SNAKE)
    if reset_first:
        env.reset()
    copies = [clone(env), clone(env)]
    for each in copies:
        each.reset()
    assert copies[0].snapshot() != copies[1].snapshot()


def test_a_copy_of_a_seeded_environment_resets_as_it_does():
    env = gym.make(SNAKE)
    env.reset(seed=1)
    twin = copy.deepcopy(env)
    assert (twin.reset()[0] == env.reset()[0]).all()


def test_arrays_are_live_and_read_only():
    envs = gym.make_vec(SNAKE, 2)
    envs.reset(seed=0)
    heads = envs.arrays["snakes"]["head"]
    before = heads.copy()
    envs.step(envs.bot_actions())
    assert (heads != before).all()
    with pytest.raises(ValueError, match="read-only"):
        heads[0] = 0
    envs.close()
    assert (heads != before).all()  # still safe to read


@pytest.mark.parametrize("fresh", [True, False])
def test_copy_decides_whether_results_are_overwritten(fresh):
    envs = walkers([6, 4], copy=fresh, autoreset_mode=AutoresetMode.SAME_STEP, max_episode_steps=1)
    steps = [envs.step([RIGHT, RIGHT]) for _ in range(2)]
    arrays = [
        [*step[:4], step[4]["final_obs"], step[4]["action_mask"], step[4]["final_info"]["score"]]
        for step in steps
    ]
    assert [np.shares_memory(a, b) for a, b in zip(*arrays, strict=True)] == [not fresh] * 7


def test_an_error_in_a_python_hook_reaches_the_caller(monkeypatch):
    envs = walkers([0, 0])
    with monkeypatch.context() as patch:
        patch.setattr(toy.WalkRules, "step_world", lambda self, world: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            envs.step([RIGHT, RIGHT])
    with pytest.raises(ResetNeeded):
        envs.step([RIGHT, RIGHT])
    envs.reset()
    assert not envs.step([RIGHT, RIGHT])[2].any()
