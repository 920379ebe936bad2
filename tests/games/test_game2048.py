import itertools

import gymnasium as gym
import numpy as np
import pytest

import ocean_envs
from ocean_envs.testing import check_game
from tests.support import assert_twin_agrees, trajectory_hash, writable
from tests.twins.game2048 import Twin, moved

ID = "Ocean/2048-v0"
UP, RIGHT, DOWN, LEFT = range(4)
FULLEST = """131072 65536 32768 16384
               1024  2048  4096  8192
                512   256   128    64
                  4     8    16    32"""


def exponents(text):
    """A board drawn as face values, with a dot for an empty cell. Missing rows are empty."""
    tiles = [0 if word == "." else int(word).bit_length() - 1 for word in text.split()]
    return np.array(tiles + [0] * (16 - len(tiles)), np.uint8)


def set_up(boards, rows=1, **arguments):
    """A batch that holds these boards."""
    boards = exponents(boards) if isinstance(boards, str) else boards
    envs = gym.make_vec(ID, rows if boards.ndim == 1 else len(boards), **arguments)
    envs.reset(seed=0)
    writable(envs)["board"][:] = boards.reshape(-1, 4, 4)
    envs.restore(envs.snapshot())
    return envs


def without_new_tile(board, expected):
    (new,) = np.flatnonzero(board != expected)
    return expected[new] == 0 and board[new] in (1, 2)


def random_legal(rng, mask):
    return (rng.random(mask.shape) + mask).argmax(axis=1)


def first_episodes(envs, choose):
    """Each row's score and length in its first episode. Counting more would favour short ones."""
    info = envs.reset(seed=0)[1]
    results = np.zeros((2, envs.num_envs))
    while not results[1].all():
        info = envs.step(choose(info["action_mask"]))[4]
        if "score" in info:
            new = info["_score"] & (results[1] == 0)
            results[:, new] = info["score"][new], info["episode_length"][new]
    return results


@pytest.mark.parametrize(
    ("before", "action", "after", "points"),
    [
        (". 2 . 4", LEFT, "2 4 . .", 0),
        ("2 . . 2", LEFT, "4 . . .", 4),
        ("2 2 2 .", LEFT, "4 2 . .", 4),
        ("2 2 2 .", RIGHT, ". . 2 4", 4),
        ("2 2 2 2", LEFT, "4 4 . .", 8),
        ("2 2 4 8", LEFT, "4 4 8 .", 4),
        ("4 2 2 .", LEFT, "4 4 . .", 4),
        ("2 4 2 .", RIGHT, ". 2 4 2", 0),
        ("2 . . .  2 8 . .  4 . . .  4 8 . .", UP, "4 16 . .  8 . . .", 28),
        ("2 . . .  2 . . .  2 . . .", DOWN, ". . . .  . . . .  2 . . .  4 . . .", 4),
        ("65536 65536 . .", RIGHT, ". . . 131072", 131_072),
    ],
)
def test_a_move(before, action, after, points):
    boards, rewards, terminated, _, _ = set_up(before).step([action])
    assert without_new_tile(boards[0], exponents(after))
    assert (rewards[0], terminated[0]) == (points, False)


def test_moves_and_masks_match_the_twin_on_boards_of_every_kind():
    rng = np.random.default_rng(0)
    lines = np.array(list(itertools.product([0, 1, 2, 13], repeat=4)), np.uint8)
    boards = np.zeros((len(lines), 16), np.uint8)
    boards[:, 4:8] = lines
    crowded = rng.integers(0, 5, (600, 16)).astype(np.uint8) + (np.arange(600) % 2)[:, None]
    crowded[:, 5:7] = np.minimum(crowded[:, 5:7], 2)
    boards = np.concatenate([boards, boards.reshape(-1, 4, 4).transpose(0, 2, 1).reshape(-1, 16)])
    boards = np.concatenate([boards, crowded.astype(np.uint8)])
    boards = boards[(np.sort(boards) <= np.arange(2, 18)).all(axis=1)]
    for action in range(4):
        envs = set_up(boards)
        masks = envs.restore(envs.snapshot())[1]["action_mask"]
        results, rewards, *_ = envs.step(np.full(len(boards), action))
        for board, mask, result, reward in zip(boards, masks, results, rewards, strict=True):
            values = [2**tile if tile else 0 for tile in board.tolist()]
            after, points = moved(values, action)
            assert (mask[action], reward) == (after != values, points)
            expected = exponents(" ".join(str(value or ".") for value in after))
            assert without_new_tile(result, expected) if mask[action] else (result == board).all()


def test_a_new_tile_is_uniform_over_the_empty_cells_and_a_4_one_time_in_ten():
    rows = 30_000
    boards = set_up("8 8 . 16  32 64 32 64  . 128 . .", rows).step(np.full(rows, LEFT))[0]
    after = exponents("16 16 . .  32 64 32 64  128 . . .")
    assert (boards[:, after > 0] == after[after > 0]).all()
    new = boards[:, after == 0]  # cells 3 and 9 have just been freed
    assert ((new > 0).sum(axis=1) == 1).all()
    np.testing.assert_allclose((new > 0).mean(axis=0), 1 / 9, atol=0.007)
    assert (new.max(axis=1) == 2).mean() == pytest.approx(0.1, abs=0.007)


def test_a_game_starts_with_two_tiles():
    boards = gym.make_vec(ID, 4000).reset(seed=0)[0]
    assert ((boards > 0).sum(axis=1) == 2).all()
    np.testing.assert_allclose((boards > 0).mean(axis=0), 2 / 16, atol=0.02)
    assert (boards == 2).sum() / 8000 == pytest.approx(0.1, abs=0.015)


def test_an_illegal_move_changes_nothing():
    envs = set_up("2 4 . .", illegal_reward=-3, move_reward=1)
    stream = envs.arrays["rng"].copy()
    boards, rewards, terminated, _, info = envs.step([LEFT])
    assert (boards[0] == exponents("2 4 . .")).all()
    assert (rewards[0], terminated[0], envs.arrays["rng"]) == (-3, False, stream)
    assert info["action_mask"].tolist() == [[0, 1, 1, 0]]


def test_illegal_moves_cannot_make_an_episode_endless():
    envs = set_up("2 4 . .", max_episode_steps=-1)
    assert [envs.step([UP])[2][0] for _ in range(100)] == [False] * 99 + [True]


def test_a_legal_move_clears_the_count_of_illegal_ones():
    envs = set_up("2 4 . .", max_illegal_moves=2)
    envs.step([UP])
    assert envs.arrays["illegal_moves"][0] == 1
    envs.step([DOWN])
    assert envs.arrays["illegal_moves"][0] == 0


def test_the_game_ends_on_the_fullest_board():
    envs = set_up(FULLEST.replace("4     8    16    32", "8 16 32 ."), four_chance=1)
    boards, _, terminated, truncated, info = envs.step([RIGHT])
    assert (boards[0] == exponents(FULLEST)).all()
    assert envs.single_observation_space.contains(boards[0])
    assert (terminated[0], truncated[0], info["action_mask"].any()) == (True, False, False)
    assert info["max_tile"][0] == 131_072


def test_a_full_board_with_a_merge_goes_on():
    envs = set_up(FULLEST.replace("4     8    16    32", "4 16 32 ."), four_chance=1)
    *_, terminated, _, info = envs.step([RIGHT])
    assert (terminated[0], info["action_mask"].tolist()) == (False, [[0, 1, 0, 1]])


def test_max_tile_is_reported_at_every_kind_of_ending():
    envs = gym.make_vec(ID, 256, max_episode_steps=3, max_illegal_moves=1, four_chance=0.3)
    envs.reset(seed=0)
    rng = np.random.default_rng(0)
    for _ in range(20):
        boards, *_, info = envs.step(rng.integers(0, 4, 256))
        ended = info["_score"]
        assert (info["max_tile"][ended] == 2 ** boards[ended].max(axis=1).astype(int)).all()


def test_random_legal_play_scores_what_it_does_in_the_real_game():
    rng = np.random.default_rng(0)
    scores, lengths = first_episodes(gym.make_vec(ID, 20_000), lambda mask: random_legal(rng, mask))
    assert scores.mean() == pytest.approx(1094, abs=15)  # four standard errors
    assert scores.std() == pytest.approx(534, abs=15)
    assert lengths.mean() == pytest.approx(118, abs=1.5)


def test_the_bot_plays_legal_moves_and_goes_far():
    envs = gym.make_vec(ID, 32, max_illegal_moves=1)
    scores, _ = first_episodes(envs, lambda mask: envs.bot_actions())
    assert scores.mean() > 25_000


@pytest.mark.parametrize("native", [True, False], ids=["sb3_vec_env", "gym.make"])
def test_maskable_ppo_never_plays_an_illegal_move(native):
    sb3_contrib = pytest.importorskip("sb3_contrib")
    arguments = {"illegal_reward": -1}
    env = ocean_envs.sb3_vec_env(ID, 2, **arguments) if native else gym.make(ID, **arguments)
    model = sb3_contrib.MaskablePPO("MlpPolicy", env, n_steps=256, n_epochs=1, seed=0, device="cpu")
    model.learn(256)
    assert model.rollout_buffer.rewards.min() == 0
    assert not model.rollout_buffer.action_masks.all()
    assert model.ep_info_buffer[0]["r"] > 100


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"max_illegal_moves": 2, "illegal_reward": -1.0, "four_chance": (0.0, 1.0)},
        {"max_episode_steps": 50, "point_reward": 0.25, "move_reward": 1.0, "obs_type": "grid"},
        {"max_episode_steps": 150, "obs_type": "afterstates"},
    ],
)
def test_the_twin_agrees(arguments):
    assert assert_twin_agrees(ID, Twin, 1200, bot_share=0.2, **arguments) > 3


@pytest.mark.parametrize(
    "arguments",
    [{"num_agents": 2}, {"num_bots": 1}, {"four_chance": 1.5}, {"max_illegal_moves": 0}],
)
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        gym.make_vec(ID, 2, **arguments)


@pytest.mark.parametrize("board", ["262144", "131072 131072", "131072 65536 65536"])
def test_a_snapshot_that_could_pass_the_largest_tile_is_refused(board):
    with pytest.raises(ValueError, match="damaged"):
        set_up(board)


@pytest.mark.parametrize("obs_type", ["grid", "afterstates"])
def test_another_set_up_conforms(obs_type):
    check_game(ID, obs_type=obs_type, four_chance=(0, 1), max_illegal_moves=2)


def test_golden_trajectories():
    assert trajectory_hash(ID, steps=1000) == "17e465e439525138"
    assert trajectory_hash(ID, four_chance=(0, 1), max_illegal_moves=1) == "0899e13ecac45f08"
