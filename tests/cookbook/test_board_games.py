import gymnasium as gym
import numpy as np

from ocean_envs.testing import check_game
from tests.cookbook.forks import edited_fork


def test_it_takes_five_in_a_row_on_nine_columns(tmp_path):
    id = edited_fork("connectfour", tmp_path)
    envs = gym.make_vec(id, 2, num_agents=2)
    assert envs.reset(seed=0)[0].shape == (2, 6, 9, 2)
    for column in (8, 8, 7, 7, 6, 6, 5, 0):
        assert not envs.step([column, column])[2].any()
    assert envs.bot_actions()[0] == 4 and envs.step([4, 0])[1].tolist() == [1, -1]
    assert {"turns", "final_states", "rendering"} <= {*check_game(id, steps=30, bot_depth=2)}


def test_nobody_plays_on_the_edge(tmp_path):
    id = edited_fork("go", tmp_path)
    envs, inside = gym.make_vec(id, 4, board_size=5, bot_playouts=3), np.pad(np.ones((3, 3)), 1)
    _, info = envs.reset(seed=0)
    for _ in range(30):
        assert (info["action_mask"][:, :25] <= inside.ravel()).all()
        assert ((envs.arrays["board"] != 0) <= inside).all()
        info = envs.step(envs.bot_actions())[-1]
    assert gym.make_vec(id, 2, num_agents=2).reset(seed=0)[1]["action_mask"].sum() == 7 * 7 + 1
    assert "turns" in check_game(id, steps=30, board_size=5, bot_playouts=2)
