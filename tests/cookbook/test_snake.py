import importlib

import gymnasium as gym
import numpy as np
import pytest

from ocean_envs.core import scene
from ocean_envs.testing import check_game
from tests.cookbook.forks import edited_fork

BESIDE_THE_HEAD = [49, 61, 71, 59]  # in a view: up, right, down and left


@pytest.fixture(scope="module")
def game_id(tmp_path_factory):
    return edited_fork("snake", tmp_path_factory.mktemp("fork"))


@pytest.fixture
def tile(game_id):
    return importlib.import_module("mysnake.rules").Tile


def count(envs, tile):
    return (envs.arrays["tiles"] == tile).sum(axis=(1, 2))


def meetings(game_id, snakes, tile, **arguments):
    """Steps each lone head at `tile` where it can. Returns the batch, and who did and what came."""
    envs = gym.make_vec(game_id, 3000, num_agents=snakes, **arguments)
    beside = envs.reset(seed=0)[0][:, BESIDE_THE_HEAD] == tile
    _, rewards, terminated, *_ = envs.step(beside.argmax(axis=1))
    chosen = beside.any(axis=1)
    assert chosen.sum() > 20
    return envs, rewards[chosen], terminated[chosen]


@pytest.mark.parametrize("snakes", [1, 12])
def test_poison_kills_and_stays(game_id, tile, snakes):
    envs, rewards, terminated = meetings(game_id, snakes, tile.POISON)
    assert terminated.all() and (rewards == -1).all()
    assert (count(envs, tile.POISON) == 8 * snakes).all()
    assert envs.single_observation_space.high.max() == tile.POISON == max(tile)


@pytest.mark.parametrize("snakes", [1, 2])
def test_gold_pays_and_moves_elsewhere(game_id, tile, snakes):
    envs, rewards, terminated = meetings(game_id, snakes, tile.GOLD, width=8, height=8, num_food=0)
    assert (rewards == np.where(terminated, -1, 1)).all()
    assert terminated.any() == (snakes > 1)  # two who go for it both die
    assert (count(envs, tile.GOLD) == 1).all()
    assert (envs.arrays["snakes"]["length"] == 2).sum() == (~terminated).sum()


@pytest.mark.parametrize("snakes", [1, 12])
def test_the_bot_shuns_poison_and_goes_for_gold(game_id, tile, snakes):
    board = {"width": 24, "height": 24, "num_food": 0, "corpses": False}
    envs = gym.make_vec(game_id, 48, num_agents=snakes, gold_reward=7, **board)
    views, paid = envs.reset(seed=0)[0], 0
    for _ in range(200):
        actions, beside = envs.bot_actions(), views[:, BESIDE_THE_HEAD]
        has_a_way = (beside == tile.EMPTY).any(axis=1) & envs.arrays["agents"]["playing"].ravel()
        assert not (has_a_way & (beside[np.arange(48), actions] == tile.POISON)).any()
        views, rewards, *_ = envs.step(actions)
        paid += (rewards == 7).sum()
    assert paid > 3


def test_a_snake_with_only_poison_to_start_on_dies(game_id):
    envs = gym.make_vec(game_id, 2, width=3, height=3, num_food=0)
    assert envs.reset(seed=0)[0] in envs.observation_space
    envs.restore(envs.snapshot())
    assert envs.step([0, 1])[2].all()


def test_the_new_tiles_are_drawn(game_id):
    text, picture = (
        gym.make(game_id, render_mode=mode, width=12, height=12) for mode in ("ansi", "rgb_array")
    )
    for env in (text, picture):
        env.reset(seed=0)
    assert "><" in text.render() and "$$" in text.render()
    assert (picture.render() == scene.ORANGE).all(axis=2).any()


@pytest.mark.parametrize("arguments", [{}, {"num_agents": 3, "num_bots": 2, "width": 12}])
def test_it_conforms_and_restores(game_id, arguments):
    assert "snapshots" in check_game(game_id, steps=30, **arguments)
