import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ocean_envs.testing import check_game
from tests.support import assert_twin_agrees, trajectory_hash, writable
from tests.twins.cartpole import Twin

ID = "Ocean/CartPole-v0"
RANGES = {
    "cart_mass": (0.5, 2.0),
    "pole_mass": (0.05, 0.5),
    "pole_length": (0.5, 2.0),
    "gravity": (5.0, 15.0),
    "force": (8.0, 20.0),
}


def both_step_from(state, action, ours, theirs):
    ours.reset(seed=0)
    theirs.reset(seed=0)
    writable(ours)["carts"][0] = tuple(state)
    theirs.state = np.array(state)
    mine, reference = ours.step(action), theirs.step(action)
    assert_allclose(ours.unwrapped.arrays["carts"][0].item(), theirs.state, rtol=0, atol=1e-14)
    assert_allclose(mine[0], reference[0], rtol=2e-7)
    assert mine[1:4] == reference[1:4]
    return mine[2]


@pytest.mark.parametrize(
    ("arguments", "attributes"),
    [
        ({}, {}),
        ({"step_reward": 0, "fall_reward": -1}, {"_sutton_barto_reward": True}),
        (
            {"cart_mass": 2, "pole_mass": 0.5, "pole_length": 3, "gravity": 3.7, "force": 25},
            {"masspole": 0.5, "total_mass": 2.5, "length": 1.5, "polemass_length": 0.75}
            | {"gravity": 3.7, "force_mag": 25},
        ),
    ],
)
def test_a_step_is_gymnasiums_from_the_same_state(arguments, attributes):
    ours, theirs = gym.make(ID, **arguments), gym.make("CartPole-v1").unwrapped
    vars(theirs).update(attributes)
    states = np.random.default_rng(0).uniform(-1, 1, (1000, 4)) * [2.4, 4, 0.209, 4]
    endings = sum(both_step_from(state, i % 2, ours, theirs) for i, state in enumerate(states))
    assert 50 < endings < 200


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize(("index", "name"), [(0, "x_threshold"), (2, "theta_threshold_radians")])
def test_the_limits_are_gymnasiums_to_the_last_bit(index, name, side):
    ours, theirs = gym.make(ID), gym.make("CartPole-v1").unwrapped
    state = np.zeros(4)
    state[index] = side * getattr(theirs, name)
    assert not both_step_from(state, 0, ours, theirs)
    state[index] = np.nextafter(state[index], side * np.inf)
    assert both_step_from(state, 0, ours, theirs)


def test_whole_episodes_are_gymnasiums():
    ours, theirs = gym.make(ID), gym.make("CartPole-v1")
    random = np.random.default_rng(1)
    for seed in range(50):
        ours.reset(seed=seed)
        theirs.reset()
        theirs.unwrapped.state = np.array(ours.unwrapped.arrays["carts"][0].item())
        ended = False
        while not ended:
            action = int(random.integers(2))
            mine, reference = ours.step(action), theirs.step(action)
            assert_allclose(mine[0], reference[0], atol=1e-6)
            assert mine[1:4] == reference[1:4]
            ended = mine[2]
    assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps


def test_episodes_start_uniformly_near_zero():
    observations, _ = gym.make_vec(ID, num_envs=20_000).reset(seed=0)
    assert 0.0499 < np.abs(observations).max() <= 0.05
    assert_allclose(np.cov(observations.T) / (0.1**2 / 12), np.eye(4), atol=0.03)


@pytest.mark.parametrize("arguments", [{}, RANGES, {"step_reward": 0.5, "fall_reward": -3.0}])
def test_the_twin_agrees(arguments):
    # Short episodes, because a balanced pole magnifies the last bit of a sine without limit.
    endings = assert_twin_agrees(
        ID, Twin, 800, tolerance=1e-6, bot_share=0.3, max_episode_steps=100, **arguments
    )
    assert endings >= 7


@pytest.mark.parametrize("arguments", [{}, RANGES])
def test_the_bot_lasts_the_whole_episode(arguments):
    envs = gym.make_vec(ID, num_envs=256, **arguments)
    envs.reset(seed=0)
    for _ in range(500):
        _, _, terminated, truncated, info = envs.step(envs.bot_actions())
        assert not terminated.any()
    assert truncated.all()
    assert (info["score"] == 500).all()


def test_the_most_violent_physics_stays_in_the_space_and_restores():
    violent = {"cart_mass": 0.1, "pole_length": 0.1, "gravity": (0, 100), "force": (0, 100)}
    envs = gym.make_vec(ID, num_envs=512, pole_mass=(0.001, 10), **violent)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for _ in range(50):
        assert envs.step(envs.action_space.sample())[0] in envs.observation_space
        envs.restore(envs.snapshot())


@pytest.mark.parametrize(("field", "value"), [("angle", 11.0), ("spin", 1e200)])
def test_an_impossible_snapshot_is_refused(field, value):
    envs = gym.make_vec(ID, num_envs=2)
    envs.reset(seed=0)
    writable(envs)["carts"][field][1] = value
    with pytest.raises(ValueError, match="damaged"):
        envs.restore(envs.snapshot())


@pytest.mark.parametrize("bad", [{"cart_mass": 0}, {"pole_length": (0, 1)}, {"num_bots": 1}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        gym.make(ID, **bad)


def test_golden_trajectories():
    assert trajectory_hash(ID) == "eddf76093ebb53c8"
    assert trajectory_hash(ID, **RANGES) == "311c7a679788b648"


def test_conformance_with_ranges():
    check_game(ID, steps=40, **RANGES)


@pytest.mark.parametrize(("held", "pushes"), [({"left"}, -4), ({"right"}, 4), (set(), 0)])
def test_a_key_pushes_and_no_key_coasts(held, pushes):
    env = gym.make(ID).unwrapped
    start = env.reset(seed=0)[0]
    for _ in range(4):
        observation = env.step(env.game.key_action(env.arrays, 0, 0, frozenset(held)))[0]
    assert observation[1] - start[1] == pytest.approx(0.195 * pushes, abs=0.01)
