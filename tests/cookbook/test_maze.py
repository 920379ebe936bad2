import importlib

import gymnasium as gym
import numpy as np
import pytest

from ocean_envs.core import scene
from ocean_envs.testing import check_game
from tests.cookbook.forks import edited_fork

UP, RIGHT, DOWN, LEFT = range(4)
BESIDE_THE_WALKER = [49, 61, 71, 59]  # in a view, in that order
LAYOUT = "SLG\n.M.\nSL."


@pytest.fixture(scope="module")
def game_id(tmp_path_factory):
    return edited_fork("maze", tmp_path_factory.mktemp("fork"))


@pytest.fixture
def tile(game_id):
    return importlib.import_module("mymaze.rules").Tile


@pytest.mark.parametrize("walkers", [1, 2])
@pytest.mark.parametrize("arguments", [{"size": 9}, {"layout": LAYOUT}])
def test_lava_ends_an_episode_and_stays(game_id, tile, walkers, arguments):
    envs = gym.make_vec(game_id, 200, num_agents=walkers, race=True, **arguments)
    beside = envs.reset(seed=0)[0][:, BESIDE_THE_WALKER] == tile.LAVA
    lava, chosen = envs.arrays["tiles"] == tile.LAVA, beside.any(axis=1)
    _, rewards, terminated, _, info = envs.step(beside.argmax(axis=1))
    assert chosen.sum() > 20 and ((rewards == -1) == chosen).all()
    assert terminated[chosen].all() and not info["score"][chosen].any()
    won = np.repeat((rewards == 1).reshape(-1, walkers).any(axis=1), walkers)
    assert (terminated == chosen | won).all()  # a death does not end a race
    assert ((envs.arrays["tiles"] == tile.LAVA) == lava).all()


def test_all_who_face_one_cell_of_lava_fall_in(game_id):
    envs = gym.make_vec(game_id, 2, num_agents=2, layout="SLS\n.G.")
    envs.reset(seed=0)
    cells = envs.arrays["walkers"]["cell"][0]
    assert envs.step(np.where(cells == cells.min(), RIGHT, LEFT))[1].tolist() == [-1, -1]


@pytest.mark.parametrize("walkers", [1, 2])
@pytest.mark.parametrize("arguments", [{"size": (5, 11), "loops": (0, 0.3)}, {"layout": LAYOUT}])
def test_the_bot_goes_round_lava(game_id, walkers, arguments):
    envs = gym.make_vec(game_id, 40, num_agents=walkers, **arguments)
    envs.reset(seed=0)
    solved = np.zeros(40, bool)
    for _ in range(100):
        _, rewards, terminated, _, info = envs.step(envs.bot_actions())
        assert (rewards[terminated] == 1).all()
        if walkers == 1 and terminated.any():
            assert (info["episode_length"] == info["shortest_path"]).all()
        solved |= terminated
    assert solved.all()


def test_a_layout_with_no_way_but_through_lava_is_refused(game_id):
    with pytest.raises(ValueError, match="no path leads from this start"):
        gym.make(game_id, layout="SLG")


@pytest.mark.parametrize("walkers", [1, 2])
def test_mud_costs_and_is_there_again_afterwards(game_id, tile, walkers):
    envs = gym.make_vec(game_id, walkers, num_agents=walkers, layout="\n".join(["SM.G"] * walkers))
    envs.reset(seed=0)
    assert (envs.step([RIGHT] * walkers)[1] == -0.1).all()
    envs.restore(envs.snapshot())
    views, rewards, *_ = envs.step([RIGHT] * walkers)
    assert not rewards.any() and (views[:, BESIDE_THE_WALKER[LEFT]] == tile.MUD).all()


def test_a_walker_whose_floor_became_mud_ends_at_its_first_step(game_id):
    envs = gym.make_vec(game_id, 14 * 50, num_agents=14, size=(7, 7), num_bots=2)
    envs.reset(seed=0)
    outside = envs.arrays["walkers"]["inside"][:, :14].ravel() == 0
    envs.restore(envs.snapshot())
    assert outside.any() and envs.step(envs.bot_actions())[2][outside].all()


def test_the_new_tiles_are_drawn(game_id):
    text, picture = (gym.make(game_id, layout=LAYOUT, render_mode=m) for m in ("ansi", "rgb_array"))
    for env in (text, picture):
        env.reset(seed=0)
    assert "~~" in text.render() and ",," in text.render()
    assert (picture.render() == scene.RED).all(axis=2).any()


@pytest.mark.parametrize("arguments", [{"size": (5, 9)}, {"num_agents": 3, "layout": LAYOUT}])
def test_it_conforms_and_restores(game_id, arguments):
    assert "snapshots" in check_game(game_id, steps=30, **arguments)
