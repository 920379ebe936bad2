"""Ranges are the work of the core. CartPole and Drone stand for every game here."""

import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ocean_envs

CARTPOLE, DRONE = "Ocean/CartPole-v0", "Ocean/Drone-v0"
RANGES = {
    CARTPOLE: {
        "cart_mass": (0.5, 2),
        "pole_mass": (0.05, 0.2),
        "pole_length": (0.5, 2),
        "gravity": (5, 15),
        "force": (5, 20),
    },
    DRONE: {
        "mass": (0.02, 0.04),
        "inertia": (1e-5, 2e-5),
        "arm_length": (0.04, 0.06),
        "max_thrust": (0.12, 0.2),
        "motor_lag": (0.02, 0.1),
        "drag": (0, 0.02),
        "wind": (1, 3),
        "gusts": (0.1, 1),
    },
}
NAMES = [(game, name) for game, ranges in RANGES.items() for name in ranges]
each_game = pytest.mark.parametrize("game", RANGES)


def started(game, rows=64, **arguments):
    envs = gym.make_vec(game, rows, **RANGES[game] | arguments)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    return envs


def drawn(envs, name):
    return envs.unwrapped.arrays["params"][name].ravel().copy()


def fractions(envs, game):
    """Where in its range each drawn value lies: (parameter, row)."""
    ranges = RANGES[game].items()
    return np.array([(drawn(envs, name) - low) / (high - low) for name, (low, high) in ranges])


@each_game
def test_draws_are_in_range_uniform_and_independent(game):
    rows = 10_000
    envs = started(game, rows)
    first = fractions(envs, game)
    envs.reset()
    draws = np.vstack([first, fractions(envs, game), np.roll(first, 1, axis=1)])
    assert ((draws >= 0) & (draws <= 1)).all()
    # Kolmogorov and Smirnov's test, at a level of one in ten thousand.
    assert np.abs(np.sort(draws) - np.linspace(0, 1, rows)).max() < 2.23 / math.sqrt(rows)
    assert_allclose(np.corrcoef(draws), np.eye(len(draws)), atol=4.5 / math.sqrt(rows))


def test_a_whole_range_is_uniform_with_both_ends():
    counts = np.bincount(drawn(started(DRONE, 8000, action_delay=(2, 5)), "action_delay"))
    assert_allclose(counts, [0, 0, 2000, 2000, 2000, 2000], rtol=0.08)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize(("game", "num_agents"), [(CARTPOLE, 1), (DRONE, 1), (DRONE, 8)])
def test_values_change_when_a_rows_episode_starts_and_at_no_other_time(game, num_agents, mode):
    envs = started(game, num_agents=num_agents, autoreset_mode=mode)
    waiting, starts = np.zeros(64, bool), 0
    for _ in range(80):
        before = fractions(envs, game)
        _, _, terminated, truncated, _ = envs.step(envs.action_space.sample())
        ended = terminated | truncated
        if mode == "Disabled" and ended.any():
            envs.reset(options={"reset_mask": ended})
        fresh, waiting = (waiting if mode == "NextStep" else ended), ended
        assert ((fractions(envs, game) != before) == fresh).all()
        starts += fresh.sum()
    assert starts > 40


@each_game
def test_the_first_observation_tells_nothing_of_the_values(game):
    # Ranges of any width take the same numbers from the stream, so both batches start alike.
    narrow = {name: (low, (low + high) / 2) for name, (low, high) in RANGES[game].items()}
    ours, theirs = started(game), started(game, **narrow)
    assert_array_equal(ours.reset(seed=1)[0], theirs.reset(seed=1)[0])
    assert (fractions(ours, game) != fractions(theirs, game)).all()
    assert ours.observation_space == gym.make_vec(game, 64).observation_space


@pytest.mark.parametrize(("game", "name"), NAMES)
def test_each_value_acts_on_the_physics(game, name):
    low, high = RANGES[game][name]
    ours, theirs = started(game), started(game, **{name: (low, (low + high) / 2)})
    actions = ours.action_space.sample()
    assert (ours.step(actions)[0] != theirs.step(actions)[0]).any(axis=1).all()


@each_game
def test_a_number_is_a_range_of_no_width(game):
    lows = {name: low for name, (low, _) in RANGES[game].items()}
    numbers = started(game, **lows)
    ranges = started(game, **{name: (low, low) for name, low in lows.items()})
    assert not fractions(numbers, game).any()
    assert_array_equal(numbers.arrays["rng"], ranges.arrays["rng"])
    assert_array_equal(numbers.arrays["params"], ranges.arrays["params"])


@each_game
def test_a_worlds_values_depend_on_its_seed_alone(game):
    envs, env = started(game, num_threads=2), gym.make(game, **RANGES[game])
    env.reset(seed=17)
    assert_array_equal(fractions(env, game)[:, 0], fractions(envs, game)[:, 17])


@pytest.mark.parametrize(("game", "name"), [NAMES[0], NAMES[-1]])
def test_configure_counts_from_each_rows_next_episode(game, name):
    envs, unchanged = (started(game, autoreset_mode="SameStep") for _ in range(2))
    old, restarted = drawn(envs, name), np.zeros(64, bool)
    envs.configure(**{name: (3, 4)})
    while not restarted.all():
        actions = envs.action_space.sample()
        observations, _, terminated, truncated, _ = envs.step(actions)
        restarted |= terminated | truncated
        assert_array_equal(observations[~restarted], unchanged.step(actions)[0][~restarted])
        assert_array_equal(drawn(envs, name)[~restarted], old[~restarted])
        assert (abs(drawn(envs, name)[restarted] - 3.5) <= 0.5).all()


@pytest.mark.parametrize(("game", "name"), [NAMES[0], NAMES[-1]])
def test_snapshots_and_copies_keep_the_values_and_the_ranges(game, name):
    envs = started(game, max_episode_steps=5)
    envs.configure(**{name: (3, 4)})
    restored, copied = gym.make_vec(game, 64, max_episode_steps=5), pickle.loads(pickle.dumps(envs))
    restored.restore(envs.snapshot())
    for _ in range(15):
        actions = envs.action_space.sample()
        observations = envs.step(actions)[0]
        for other in (restored, copied):
            assert_array_equal(other.step(actions)[0], observations)
            assert_array_equal(other.arrays["params"], envs.arrays["params"])
    assert drawn(restored, name).min() >= 3


@pytest.mark.parametrize("make", [gym.make, ocean_envs.parallel_env, ocean_envs.aec_env])
@pytest.mark.parametrize("form", [tuple, list, np.array])
def test_every_api_takes_a_range_in_any_form(make, form):
    env, masses = make(DRONE, mass=form([0.02, 0.04])), []
    for seed in range(3):
        env.reset(seed=seed)
        masses += drawn(env, "mass").tolist()
    assert len(set(masses)) == len(masses)
    assert 0.02 <= min(masses) < max(masses) <= 0.04


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("mass", (0.04, 0.02), ValueError),
        ("mass", (0, 0.04), ValueError),
        ("mass", (0.02, math.inf), ValueError),
        ("mass", (math.nan, 0.04), ValueError),
        ("mass", (0.02,), TypeError),
        ("mass", (0.02, 0.03, 0.04), TypeError),
        ("mass", (0.02, None), TypeError),
        ("mass", "0.02,0.04", TypeError),
        ("action_delay", (0, 1.5), TypeError),
        ("action_delay", (-1, 2), ValueError),
        ("crash_reward", (-2, -1), TypeError),
    ],
)
def test_a_bad_range_is_refused_by_name_and_changes_nothing(name, value, error):
    with pytest.raises(error, match=name):
        gym.make_vec(DRONE, **{name: value})
    envs = started(DRONE, 2)
    before = envs.snapshot()
    with pytest.raises(error, match=name):
        envs.configure(wind=5, **{name: value})
    assert envs.snapshot() == before
