import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ocean_envs.games.drone.looks import numbers
from ocean_envs.testing import check_game
from tests.cookbook.forks import edited_fork
from tests.games.test_drone import ID, RANGES, SWARM

AIRFLOW = slice(20, 23)


@pytest.fixture(scope="module")
def fork(tmp_path_factory):
    return edited_fork("drone", tmp_path_factory.mktemp("drone"))


def seen_after_a_flight(envs, steps=5):
    envs.reset(seed=0)
    for _ in range(steps):
        seen, *_ = envs.step(envs.bot_actions())
    return seen


@pytest.mark.parametrize("num_agents", [1, 32])
def test_the_sensor_reads_the_airflow_in_the_drones_frame(fork, num_agents):
    envs = gym.make_vec(fork, 64, num_agents=num_agents, wind=(0, 20), gusts=1)
    seen, drones = seen_after_a_flight(envs), envs.arrays["drones"].ravel()
    flow = numbers(drones["wind"]) + numbers(drones["gust"]) - numbers(drones["velocity"])
    w, axis = np.hsplit(numbers(drones["attitude"]), [1])
    expected = flow + 2 * np.cross(axis, np.cross(axis, flow) - w * flow)
    assert abs(expected).max() > 10
    assert_allclose(seen[:, AIRFLOW], expected.clip(-10, 10), atol=1e-5)


@pytest.mark.parametrize("num_agents", [1, 32])
def test_the_rest_of_the_observation_and_its_space_are_as_before(fork, num_agents):
    new, old = (gym.make_vec(id, 64, num_agents=num_agents, **RANGES) for id in (fork, ID))
    assert_array_equal(np.delete(seen_after_a_flight(new), AIRFLOW, 1), seen_after_a_flight(old))
    high = np.insert(old.single_observation_space.high, AIRFLOW.start, [10] * 3)
    assert new.single_observation_space == gym.spaces.Box(-high, high)


def test_the_sensor_has_its_unit_of_noise(fork):
    clean, noisy = (gym.make_vec(fork, 2000, sensor_noise=level) for level in (1e-9, 2))
    errors = noisy.reset(seed=0)[0] - clean.reset(seed=0)[0]
    assert_allclose(errors[:, AIRFLOW].std(axis=0), 0.2, rtol=0.06)


@pytest.mark.parametrize("arguments", [{"num_agents": 1}, SWARM])
def test_it_conforms_renders_and_restores(fork, arguments):
    assert {"rendering", "snapshots"} <= {*check_game(fork, steps=25, **RANGES | arguments)}
