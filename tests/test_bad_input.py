"""Bad input gets a clear exception and changes nothing."""

import dataclasses
import struct
import tracemalloc
import zlib

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.error import ClosedEnvironmentError, ResetNeeded

import ocean_envs
from ocean_envs.core.config import Config, arg
from tests import toy

SNAKE = "Ocean/Snake-v0"
MAKERS = {
    "single": (lambda **kw: gym.make(SNAKE, **kw).unwrapped, 0),
    "vector": (lambda **kw: gym.make_vec(SNAKE, 2, **kw), [0, 0]),
    "parallel": (lambda **kw: ocean_envs.parallel_env(SNAKE, num_agents=1, **kw), {"snake_0": 0}),
    "aec": (lambda **kw: ocean_envs.aec_env(SNAKE, **kw), 0),
    "sb3": (lambda **kw: ocean_envs.sb3_vec_env(SNAKE, 2, **kw), [0, 0]),
}


@pytest.fixture
def envs():
    """A running batch, which must be exactly as it was when the test ends."""
    envs = gym.make_vec(SNAKE, 4, num_agents=2)
    envs.reset(seed=0)
    before = envs.snapshot()
    yield envs
    assert envs.snapshot() == before


@pytest.mark.parametrize("api", MAKERS)
def test_calls_before_reset_and_after_close(api):
    make, action = MAKERS[api]
    env = make(render_mode="ansi")
    calls = [lambda: env.step(action), env.bot_actions, env.snapshot, env.render]
    for call in calls:
        with pytest.raises(ResetNeeded, match="call reset before"):
            call()
    env.reset()
    env.close()
    env.close()
    for call in [*calls, lambda: env.arrays, lambda: env.restore(b"")]:
        with pytest.raises(ClosedEnvironmentError, match=r"closed\. reset opens it again"):
            call()
    env.configure(food_reward=2)
    env.reset()
    assert (env.arrays["params"]["food_reward"] == 2).all()
    env.step(action)


@pytest.mark.parametrize("api", MAKERS)
@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"widht": 10}, TypeError, "argument 'widht'. Did you mean 'width'"),
        ({"frameskip": 1}, TypeError, "unexpected keyword argument 'frameskip'"),  # for TorchRL
        ({"num_bot": 1}, TypeError, "Did you mean 'num_bots'"),
        ({"width": -3}, ValueError, "width must be a whole number from 1"),
        ({"width": 10**5000}, ValueError, "width must be"),
        ({"width": 2.5}, TypeError, "width must be"),
        ({"width": True}, TypeError, "width must be"),
        ({"width": "9"}, TypeError, "width must be"),
        ({"food_reward": float("nan")}, ValueError, "food_reward must be"),
        ({"food_reward": (0, 1)}, TypeError, "food_reward must be"),
        ({"corpses": "no"}, TypeError, "True or False"),
        ({"obs_type": "pixels"}, ValueError, '"flat" or "grid"'),
        ({"num_bots": -1}, ValueError, "num_bots must be"),
        ({"render_mode": "video"}, ValueError, "render_mode must be"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_bad_arguments(api, arguments, error, message):
    with pytest.raises(error, match=message):
        MAKERS[api][0](**arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_envs": 0}, "num_envs must be"),
        ({"num_envs": 2**40}, "num_envs must be"),
        ({"num_envs": 5, "num_agents": 2}, "multiple of num_agents"),
        ({"num_envs": 2**20, "num_bots": 100}, "at most 16,777,216"),
        ({"num_agents": 0}, "num_agents must be"),
        ({"max_episode_steps": 0}, "positive, or -1"),
        ({"num_threads": 0}, "num_threads must be"),
        ({"autoreset_mode": "sometimes"}, "autoreset_mode must be"),
    ],
)
def test_bad_batch_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(SNAKE, **arguments)


def test_batch_arguments_are_refused_elsewhere():
    with pytest.raises(ValueError, match="make_vec, ocean_envs"):
        gym.make(SNAKE, num_agents=2)
    with pytest.raises(TypeError, match=r"argument of gym\.make_vec"):
        ocean_envs.parallel_env(SNAKE, num_envs=2)


def test_an_unknown_game_names_the_nearest():
    with pytest.raises(ValueError, match="Did you mean 'Ocean/Snake-v0'"):
        ocean_envs.parallel_env("Ocean/Snak-v0")


def test_the_memory_limit_refuses_before_allocating(monkeypatch):
    monkeypatch.setenv("OCEAN_MEMORY_LIMIT_GIB", "0.05")
    gym.make_vec(SNAKE, 1000)
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"needs 0\.\d+ GiB of memory, over the limit of 0\.05"):
        gym.make_vec(SNAKE, 100_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000


def test_frames_for_too_many_rows_are_refused(monkeypatch):
    envs = gym.make_vec(SNAKE, 1000, render_mode="rgb_array")
    envs.reset()
    monkeypatch.setenv("OCEAN_MEMORY_LIMIT_GIB", "0.05")
    with pytest.raises(ValueError, match="a frame for each of 1,000 rows"):
        envs.render()


@pytest.mark.parametrize(
    ("actions", "error", "message"),
    [
        ([0, 1, 2], ValueError, r"shape \(4,\), not \(3,\)"),
        ([[0], [1], [2], [3]], ValueError, "shape"),
        (0, ValueError, "shape"),
        ([0, 1, 4, 3], ValueError, r"from 0 to 3, not 4 \(row 2\)"),
        ([0, 1, 2, -1], ValueError, "not -1"),
        ([0, 1, 2, 2**32], ValueError, "not 4294967296"),
        ([0, 1, 2, -(2**63)], ValueError, "from 0 to 3"),
        (np.array([0, 1, 2, 2**64 - 1], np.uint64), ValueError, "not 18446744073709551615"),
        ([0, 1, 2, 10**30], TypeError, "integers"),
        ([0, 1, 2, np.nan], TypeError, "integers"),
        ([0.0, 1.0, 2.0, 3.0], TypeError, "integers"),
        ([True] * 4, TypeError, "integers"),
        ("left", TypeError, "integers"),
        (None, TypeError, "integers"),
        ([0, [1], 2, 3], TypeError, "array of numbers"),
        (torch.zeros(4, device="meta"), TypeError, "on the CPU"),
    ],
)
def test_bad_actions(envs, actions, error, message):
    for step in (envs.step, envs.step_async):
        with pytest.raises(error, match=message):
            step(actions)


@pytest.mark.parametrize("action", [4, -1, 1.0, np.nan, None, [1], True, np.int8(9), 2**70])
def test_a_bad_single_action(action):
    env = gym.make(SNAKE).unwrapped
    env.reset(seed=0)
    before = env.snapshot()
    with pytest.raises((TypeError, ValueError), match="actions must"):
        env.step(action)
    assert env.snapshot() == before


def test_a_refused_action_is_not_left_where_a_hook_could_read_it():
    envs = gym.make_vec(toy.ID, 2)
    envs.reset()
    with pytest.raises(ValueError, match="from 0 to 1"):
        envs.step(np.array([1, 1000]))
    assert envs._simulation.batch.actions.max() <= 1


def test_a_single_environment_must_be_reset_after_an_ending():
    env = gym.make(SNAKE, width=1, height=1)
    env.reset()
    assert env.step(0)[2]
    with pytest.raises(ResetNeeded, match="has ended"):
        env.step(0)


MOVES = np.array([3, 0, 2, 1])


@pytest.mark.parametrize(
    "actions",
    [
        MOVES.tolist(),
        tuple(MOVES),
        *(MOVES.astype(dtype) for dtype in ("i1", "u1", "i2", "u2", "i4", "u4", "u8", ">i8")),
        MOVES.astype(MOVES.dtype.newbyteorder("<")),
        np.repeat(MOVES, 2)[::2],
        MOVES[::-1].copy()[::-1],
        np.frombuffer(MOVES.tobytes(), MOVES.dtype),
        np.frombuffer(b" " + MOVES.tobytes(), MOVES.dtype, offset=1),
        torch.tensor(MOVES),
        torch.tensor(MOVES, dtype=torch.uint8),
    ],
)
def test_good_actions(actions):
    envs = gym.make_vec(SNAKE, 4)
    envs.reset(seed=0)
    envs.step(actions)
    assert envs.arrays["snakes"]["heading"].ravel().tolist() == MOVES.tolist()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"seed": -1}, ValueError, "negative"),
        ({"seed": 1.5}, TypeError, "whole number"),
        ({"seed": [1, 2, 3, 4]}, ValueError, "each of the 2 worlds"),
        ({"seed": range(10**30)}, ValueError, "each of the 2 worlds"),
        ({"seed": [1, "2"]}, TypeError, "whole number"),
        ({"options": 3}, TypeError, "options must be"),
        ({"options": {"reset_mask": [1, 0, 0, 0]}}, TypeError, "booleans"),
        ({"seed": 1, "options": {"reset_mask": [True]}}, ValueError, "shape"),
    ],
)
def test_bad_resets(envs, arguments, error, message):
    with pytest.raises(error, match=message):
        envs.reset(**arguments)


def test_the_first_reset_covers_every_row():
    with pytest.raises(ResetNeeded, match="first reset"):
        gym.make_vec(SNAKE, 2).reset(options={"reset_mask": np.array([True, False])})


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"food_reward": 2, "vision": 3}, ValueError, "vision is fixed"),
        ({"num_agents": 4}, ValueError, "num_agents is fixed"),
        ({"food_rewards": 2}, TypeError, "Did you mean 'food_reward'"),
        ({"food_reward": 2, "max_length": 0}, ValueError, "max_length must be"),
    ],
)
def test_bad_configure(envs, changes, error, message):
    with pytest.raises(error, match=message):
        envs.configure(**changes)


@pytest.mark.parametrize(
    ("game", "arguments", "message"),
    [
        ("Ocean/CartPole-v0", {"num_agents": 1}, "taken with id='Ocean/CartPole-v0'"),
        (SNAKE, {"num_envs": 6}, "num_envs=6, but this environment has num_envs=4"),
        (SNAKE, {"num_agents": 4}, "num_agents=4"),
        (SNAKE, {"width": 20}, "width=20"),
        (SNAKE, {"vision": 4}, "vision=4"),
    ],
)
def test_a_snapshot_of_something_else(envs, game, arguments, message):
    other = gym.make_vec(game, **{"num_envs": 4, "num_agents": 2, **arguments})
    other.reset()
    with pytest.raises(ValueError, match=message):
        envs.restore(other.snapshot())


def test_a_damaged_snapshot(envs):
    good = envs.snapshot()
    for place in range(0, len(good), 97):
        flipped = good[:place] + bytes([good[place] ^ 4]) + good[place + 1 :]
        for damaged in (good[:place], flipped, good + b"0"):
            with pytest.raises(ValueError, match="damaged"):
                envs.restore(damaged)
    with pytest.raises(TypeError, match="bytes from snapshot"):
        envs.restore("state.bin")


def test_a_snapshot_from_a_later_format(envs):
    data = bytearray(envs.snapshot()[:-4])
    data[8] += 1
    with pytest.raises(ValueError, match="has format 2"):
        envs.restore(data + struct.pack("<I", zlib.crc32(data)))


def test_a_snapshot_brings_its_settings():
    source, target = gym.make_vec(SNAKE, food_reward=3), gym.make_vec(SNAKE)
    source.reset()
    target.restore(source.snapshot())
    assert target.game.config.food_reward == 3


def test_a_spec_survives_json():
    spec = gym.envs.registration.EnvSpec.from_json(gym.make(SNAKE, width=7).spec.to_json())
    assert gym.make(spec).unwrapped.game.width == 7


@pytest.mark.parametrize("name", ["flatten", "tuples", "final_state", "worlds", "copy", "num_bots"])
def test_a_games_argument_cannot_hide_behind_one_of_every_environment(name):
    fields = [(name, bool, arg(False, ""))]
    with pytest.raises(TypeError, match=f"{name} is an argument of every environment"):
        dataclasses.make_dataclass("Arguments", fields, bases=(Config,), frozen=True)()
