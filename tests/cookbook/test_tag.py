import gymnasium as gym
import numpy as np
import pytest

from ocean_envs.testing import check_game
from tests.cookbook.forks import edited_fork
from tests.games.test_tag import CROWD, Arena, distances

CATCH = 0.075 + 0.05 + 0.3


@pytest.fixture(scope="module")
def fork(tmp_path_factory):
    return edited_fork("tag", tmp_path_factory.mktemp("tag"))


def far_apart(count):
    """Places that are over 1.5 from the middle and from each other."""
    return [(2 * (i % 8) - 7, 2 * (i // 8) + 2) for i in range(count)]


@pytest.mark.parametrize("others", [0, 14, 15, 24])  # every body is tested, up to 16
@pytest.mark.parametrize(
    ("gap", "rewards"), [(0.42, [1, -1.01]), (0.43, [0, -0.01]), (1.49, [0, -0.01]), (1.51, [0, 0])]
)
def test_reach_and_fear_act_where_no_bodies_touch(fork, others, gap, rewards):
    arena = Arena([*far_apart(others), (gap, 0)], [(0, 0)], game=fork, size=16, pack_size=1)
    assert arena.step() == pytest.approx([0] * others + rewards)
    assert arena.body(others) == (gap, 0, 0, 0)


def test_a_catch_from_beyond_sight_is_rewarded(fork):
    assert Arena([(0.4, 0)], [(0, 0)], game=fork, vision=0.25).step() == [1, -1.01]


@pytest.mark.parametrize(("predators", "prey"), [(5, 5), (200, 100)])
def test_a_crowd_agrees_with_brute_force(fork, predators, prey):
    half = np.sqrt(predators + prey) / 2
    points = np.random.default_rng(0).uniform(0.1 - half, half - 0.1, (predators + prey, 2))
    arena = Arena(points[:predators].tolist(), points[predators:].tolist(), game=fork)
    apart = distances(points[predators:], points[:predators])
    caught = apart.min(axis=1) < CATCH
    assert 0 < caught.sum() < prey
    assert arena.step()[predators:] == pytest.approx(-0.01 * (apart < 1.5).sum(axis=1) - caught)


def test_one_learner_among_bots_catches_more(fork):
    def catches(reach):
        envs = gym.make_vec(fork, 64, reach=reach)
        envs.reset(seed=0)
        for _ in range(100):
            *_, info = envs.step(envs.bot_actions())
        return info["score"].sum()

    assert catches(0.3) > 2 * catches(0) > 0


@pytest.mark.parametrize("arguments", [{}, {"num_agents": 20, "reach": (0.1, 0.4), **CROWD}])
def test_it_conforms_renders_and_restores(fork, arguments):
    assert {"rendering", "snapshots"} <= {*check_game(fork, steps=25, **arguments)}
