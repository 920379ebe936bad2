"""A state in columns gives what it gives in structs, whatever is done between the steps."""

import copy
import sys
import threading

import gymnasium as gym
import numpy as np
import pytest

from ocean_envs.checks.subject import same
from ocean_envs.core.spaces import random_actions
from ocean_envs.core.step.fields import flatten
from ocean_envs.runtime import threads

pytestmark = pytest.mark.usefixtures("untimed")

WORLDS = 75  # two blocks, and some that stay in structs
NOISY = {"gusts": 1.0, "sensor_noise": (0.0, 1.0), "action_delay": (0, 4), "wind": 1.0}
MISHAPS = {"payload": 0.2, "payload_time": (0.0, 0.4), "damage": 0.2, "damage_time": (0.0, 0.4)}
CASES = [
    ("CartPole-v1", {"gravity": (2.0, 12.0)}),
    ("Pendulum-v1", {}),
    ("MountainCar-v0", {"low": -1.2, "high": 0.6}),
    ("MountainCarContinuous-v0", {}),
    ("Acrobot-v1", {"torque_noise_max": 0.5, "gravity": (2.0, 10.0)}),
    ("Pong-v0", {"points_to_win": 1, "paddle_speed": (0.03, 0.06)}),
    ("Drone-v0", {}),
    ("Drone-v0", {"task": "waypoints", "waypoint_radius": 0.3}),
    ("Drone-v0", NOISY | MISHAPS | {"damaged_motor": (0, 3)}),
]


def layout_of(envs):
    return envs._simulation.threads.layout


def pair(game, **arguments):
    """The first may use columns, and the second may not."""
    both = [gym.make_vec(game, WORLDS, **arguments) for _ in range(2)]
    if not layout_of(both[0]).has_columns and not vector_kinds():
        pytest.skip("no lanes are compiled for this processor")
    layout_of(both[1]).has_columns = False
    assert same(*(envs.reset(seed=3) for envs in both))
    return both


def vector_kinds():
    batch = gym.make_vec("Ocean/Pendulum-v1")._simulation.batch
    return len(sys.modules[type(batch).__module__]._column_loops(batch)[-1])


def play(envs, twin, steps, seed=0):
    """Counts the steps in columns."""
    rng, count = np.random.default_rng(seed), 0
    for _ in range(steps):
        actions = random_actions(envs.single_action_space, envs.num_envs, rng)
        assert same(envs.step(actions), twin.step(actions))
        count += layout_of(envs).in_columns
    return count


@pytest.mark.parametrize("kinds", [1, 2])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(("game", "arguments"), CASES)
def test_each_width_of_lanes_plays_as_structs_do(game, arguments, mode, kinds, monkeypatch):
    monkeypatch.setattr(threads, "VECTOR_KINDS", kinds)
    envs, twin = pair(f"Ocean/{game}", autoreset_mode=mode, max_episode_steps=60, **arguments)
    assert play(envs, twin, 200) > 190
    assert envs.snapshot() == twin.snapshot()


@pytest.mark.parametrize(
    ("game", "arguments"),
    [
        ("Pong-v0", {"frame_skip": 2}),
        ("Pong-v0", {"obs_type": "pixels", "frame_skip": 1}),
        ("Pong-v0", {"num_agents": 2}),
        ("Drone-v0", {"num_bots": 1}),
        ("Drone-v0", {"num_neighbours": 1}),
        ("Lander-v0", {}),
    ],
)
def test_other_batches_keep_to_structs(game, arguments):
    assert not layout_of(gym.make_vec(f"Ocean/{game}", 64, **arguments)).has_columns


def test_an_array_that_is_not_listed_keeps_them_there_too():
    envs, twin = pair("Ocean/Pong-v0")
    envs._simulation.batch.scratch(np.int32)
    assert not play(envs, twin, 20)


def restart(envs):
    envs.close()
    return envs.reset()


def copied(envs):
    return copy.deepcopy(envs).step(np.zeros(WORLDS, np.int64))


def in_the_background(envs):
    envs.step_async(np.ones(WORLDS, np.int64))
    steps = envs.arrays["agents"]["steps"]
    return envs.step_wait(), steps.copy()


BETWEEN_STEPS = {
    "arrays": lambda envs: {name: array.copy() for name, array in flatten(envs.arrays).items()},
    "snapshot": lambda envs: envs.restore(envs.snapshot()),
    "reset": lambda envs: envs.reset(options={"reset_mask": np.arange(WORLDS) % 3 == 0}),
    "state": lambda envs: envs.reset(options={"state": {"carts.x": 1.0}}),
    "bot": lambda envs: envs.bot_actions(),
    "configure": lambda envs: envs.configure(worlds=[1, 40], gravity=3.0),
    "copy_worlds": lambda envs: envs.copy_worlds(2, range(30, 40)),
    "reseed": lambda envs: envs.reseed(5),
    "get_attr": lambda envs: envs.get_attr("state"),
    "set_attr": lambda envs: envs.set_attr("gravity", 5.0),
    "limit": lambda envs: setattr(envs, "max_episode_steps", 15),
    "close": restart,
    "copy": copied,
    "step_async": in_the_background,
}


@pytest.mark.parametrize("name", BETWEEN_STEPS)
def test_every_call_finds_the_state_of_the_last_step(name):
    envs, twin = pair("Ocean/CartPole-v1")
    assert play(envs, twin, 25) and layout_of(envs).in_columns
    assert same(BETWEEN_STEPS[name](envs), BETWEEN_STEPS[name](twin))
    if name == "close":
        layout_of(twin).has_columns = False
    assert play(envs, twin, 25, seed=1) > 15
    assert envs.snapshot() == twin.snapshot()


def test_any_part_of_a_view_stays_live_for_as_long_as_it_is_held():
    envs, twin = pair("Ocean/CartPole-v1")
    arrays = envs.arrays
    assert play(envs, twin, 10)
    angles = arrays["carts"]["angle"][5:]
    assert not play(envs, twin, 20)
    assert same(angles, twin.arrays["carts"]["angle"][5:]) and not angles.flags.writeable
    assert arrays["params"].dtype == twin._simulation.engine.state["params"].dtype
    del angles
    assert play(envs, twin, 10)


def test_threads_share_whole_blocks():
    envs, twin = pair("Ocean/Pong-v0", num_threads=2)
    envs._simulation.threads.min_share = 0
    assert play(envs, twin, 150) > 140
    assert envs.snapshot() == twin.snapshot()


def test_another_thread_may_look_at_the_arrays():
    envs, twin = pair("Ocean/CartPole-v1")
    done, seen = threading.Event(), []

    def look():
        while not done.wait(1e-3 if len(seen) % 8 else 0.01):  # time for columns, at any speed
            seen.append(envs.arrays["agents"]["steps"].max())

    (thread := threading.Thread(target=look)).start()
    try:
        assert play(envs, twin, 2000)
    finally:
        done.set()
        thread.join()
    assert seen and envs.snapshot() == twin.snapshot()


def test_rows_that_wait_for_a_reset_stay_as_they_ended():
    envs, twin = pair("Ocean/CartPole-v1", autoreset_mode="Disabled", gravity=0.0, force=0.5)
    rng, in_columns = np.random.default_rng(0), 0
    for _ in range(300):
        actions = rng.integers(2, size=WORLDS)
        results = envs.step(actions)
        assert same(results, twin.step(actions))
        in_columns += layout_of(envs).in_columns
        if results[2].any():
            assert same(*(x.reset(options={"reset_mask": results[2]}) for x in (envs, twin)))
    assert in_columns > 20


def test_columns_are_given_up_where_most_worlds_are_left_out():
    envs, twin = pair("Ocean/CartPole-v1", max_episode_steps=2)
    assert 0 < play(envs, twin, 300) < 50


def test_and_where_they_are_slower(monkeypatch):
    monkeypatch.setattr(threads, "SLOWER", 0)
    assert 0 < play(*pair("Ocean/Pendulum-v1"), 300) < 10
