import collections

import gymnasium as gym
import numpy as np
import pytest

import ocean_envs
from ocean_envs.core.spaces import random_actions
from tests.support import trajectory_hash
from tests.twins.classic import assert_same_game, original

ID = "Ocean/Go-v0"
PASS = 25


class Position:
    """A 5x5 game of two learners, drawn with b for black and w for white."""

    def __init__(self, text, white_moves=False, **arguments):
        board = [[".bw".index(cell) for cell in line] for line in text.split()]
        state = {"board": np.pad(board, [(0, 5 - len(board)), (0, 0)]), "duel.turn": white_moves}
        self.envs = gym.make_vec(ID, 2, num_agents=2, board_size=5, **arguments)
        self.obs, self.info = self.envs.reset(seed=0, options={"state": state})

    def play(self, *moves):
        for move in moves:
            self.obs, rewards, self.ended, _, self.info = self.envs.step([move, move])
        return rewards.tolist()

    def is_legal(self, move):
        return bool(self.info["action_mask"][:, move].any())

    @property
    def text(self):
        return " ".join("".join(".bw"[i] for i in line) for line in self.envs.arrays["board"][0])


@pytest.mark.parametrize(
    ("size", "komi", "games"),
    [(5, 0, 1500), (6, 2.5, 400), (9, 7.5, 100), (13, 7.5, 8), (19, 7.5, 3)],
)
def test_thousands_of_games_are_pettingzoos(size, komi, games):
    arguments = {"board_size": size, "komi": komi}
    ours, theirs = ocean_envs.aec_env(ID, **arguments), original("go", **arguments)
    assert ours.possible_agents == theirs.possible_agents
    assert ours.observation_space("white_0") == theirs.observation_space("white_0")
    assert ours.action_space("black_0") == theirs.action_space("black_0")
    rng, outcomes = np.random.default_rng(size), collections.Counter()

    def choose(mask):
        outcomes["ko"] += int(ours.arrays["moves"]["ko"][0] >= 0)
        return int(rng.choice(np.flatnonzero(mask)))

    for _ in range(games):
        outcomes[assert_same_game(ours, theirs, choose)[1]] += 1
    assert outcomes["ko"] > 0 and (komi or min(outcomes[result] for result in (1, 0, -1)) > 5)


def test_a_chain_with_no_liberty_is_captured():
    game = Position("wwb.. b....")
    game.play(6)
    assert game.text.startswith("..b.. bb...")


def test_suicide_is_illegal_unless_it_captures():
    assert not Position(".w... w....").is_legal(0)
    assert not Position("b.w.. ww...").is_legal(1)
    assert Position(".wb.. wb...").is_legal(0)


def test_a_ko_cannot_be_retaken_at_once():
    game = Position(".bw.. bw.w. .bw..")
    game.play(7)
    assert game.text.startswith(".bw.. b.bw.") and not game.is_legal(6)
    game.play(24, 20)
    assert game.is_legal(6)


def test_taking_back_more_than_one_stone_is_no_ko():
    game = Position("b.wb. wwb..", white_moves=False)
    game.play(1)
    assert game.text.startswith("bb.b.") and game.is_legal(2)


@pytest.mark.parametrize(("komi", "rewards"), [(4.5, [1, -1]), (5, [0, 0]), (5.5, [-1, 1])])
def test_area_and_komi_decide(komi, rewards):
    game = Position("..bw. " * 5, komi=komi)
    assert game.play(PASS) == [0, 0] and not game.ended.any()
    assert game.play(PASS) == rewards and game.ended.all()


def test_points_and_stones_may_be_paid_and_leave_the_score_alone():
    game = Position("..bw. " * 5, komi=1, point_reward=0.25, stone_reward=-0.5)
    assert game.play(0) == [-0.5, 0] and game.play(PASS) == [0, 0]
    assert game.play(PASS) == [2, -2] and game.info["score"].tolist() == [1, -1]


def test_a_region_that_touches_both_is_nobodys():
    assert Position("b...w", komi=0).play(PASS, PASS) == [0, 0]


def test_an_illegal_move_costs_only_its_maker():
    game = Position("b....", white_moves=True)
    assert game.play(0) == [0, -1] and game.ended.all()


def test_a_given_position_shows_as_the_last_move_made_it():
    game = Position("bw...")
    assert game.obs[0, 0, :2, :2].tolist() == [[False, True], [True, False]]
    assert not game.obs[0, ..., 2:].any() and game.obs[1, ..., 16].all()
    with pytest.raises(ValueError, match="a liberty for every chain"):
        Position("bbw.. ww...")


def test_names_follow_the_sides():
    def names(**arguments):
        return ocean_envs.aec_env(ID, **arguments).possible_agents

    assert names(side="second") == ["white_0", "black_0"]
    assert names(side="random") == ["player_0", "player_1"] and names(num_agents=1) == ["player_0"]


def score_against(playouts, adviser, games=60):
    """The mean score of a player against the bot on 7x7."""
    envs = gym.make_vec(ID, games, board_size=7, bot_playouts=playouts)
    _, info = envs.reset(seed=0)
    scores, playing = np.zeros(games), np.ones(games, bool)
    while playing.any():
        *_, ended, _, info = envs.step(adviser(envs, info))
        scores[ended & playing] = info.get("score", scores)[ended & playing]
        playing &= ~ended
    return scores.mean()


def test_more_playouts_are_stronger():
    rng = np.random.default_rng(0)

    def at_random(envs, info):
        return random_actions(envs.single_action_space, envs.num_envs, rng, info["action_mask"])

    def with_ten_playouts(envs, info):
        weaker = gym.make_vec(ID, envs.num_envs, board_size=7)
        weaker.copy_worlds(range(envs.num_envs), range(envs.num_envs), envs)
        weaker._simulation.engine.state["params"]["bot_playouts"] = 10
        return weaker.bot_actions()

    assert score_against(100, at_random) < -0.95
    assert score_against(0, with_ten_playouts) > 0.4
    assert score_against(300, with_ten_playouts, games=30) < -0.7


def test_the_bot_fills_no_eye_of_its_own_and_passes_to_win():
    assert Position(".b.bb " + "bbbbb " * 4).envs.bot_actions()[0] == PASS
    game = Position("..bw. " * 5, white_moves=True, komi=0)
    game.play(PASS)
    assert game.envs.bot_actions()[0] == PASS


def test_the_golden_hashes():
    assert trajectory_hash(ID, steps=120, bot_playouts=20) == "827ae807a648693b"
    assert trajectory_hash(ID, num_agents=2, board_size=5, komi=(0, 9)) == "c2942c0f8fcd0fb4"
