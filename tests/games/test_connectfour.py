import collections
import functools

import gymnasium as gym
import numpy as np
import pytest

import ocean_envs
from tests.support import trajectory_hash
from tests.twins.classic import assert_same_game, original

ID = "Ocean/ConnectFour-v0"


def board_of(text):
    """The lowest lines of a board, with r for red and y for yellow."""
    lines = [[".ry".index(cell) for cell in line] for line in text.split()]
    return np.pad(lines, [(6 - len(lines), 0), (0, 0)])


def position(text, **arguments):
    envs = gym.make_vec(ID, 2, num_agents=2, **arguments)
    envs.reset(seed=0, options={"state": {"board": board_of(text)}})
    return envs


def results(first, second, games=400):
    """Seat 0's score in each game, where each seat follows the bot with arguments of its own."""
    envs = gym.make_vec(ID, games, side="random", **second)
    adviser = gym.make_vec(ID, games, side="random", **first)
    envs.reset(seed=0), adviser.reset(seed=1)
    scores, playing = np.zeros(games), np.ones(games, bool)
    while playing.any():
        state = {"board": envs.arrays["board"] * playing[:, None, None]}
        state["duel.turn"] = state["duel.first_seat"] = envs.arrays["duel"]["first_seat"]
        adviser.reset(options={"state": state})
        *_, ended, _, info = envs.step(adviser.bot_actions())
        scores[ended & playing] = info.get("score", scores)[ended & playing]
        playing &= ~ended
    return scores


def test_thousands_of_games_are_pettingzoos():
    ours, theirs = ocean_envs.aec_env(ID), original("connect_four")
    assert ours.possible_agents == theirs.possible_agents
    assert ours.observation_space("player_0") == theirs.observation_space("player_0")
    assert ours.action_space("player_1") == theirs.action_space("player_1")
    rng, outcomes = np.random.default_rng(0), collections.Counter()

    def choose(mask, bot_share):
        if rng.random() < bot_share:  # which fills boards, and so reaches draws
            return int(ours.bot_actions()[ours.agent_selection])
        return int(rng.choice(np.flatnonzero(mask)))

    for game in range(2200):
        player = functools.partial(choose, bot_share=0.9 * (game >= 2000))
        outcomes[assert_same_game(ours, theirs, player)[1]] += 1
    assert min(outcomes[result] for result in (1, 0, -1)) >= 5


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("yyy.... rrr....", 3),
        ("r...... ry..... ry....y", 0),
        ("..ry... .ryr... ryyry..", 3),
        ("...yr.. ...ryr. ..yryyr", 3),
    ],
)
def test_four_in_a_line_win(text, column):
    _, rewards, terminated, _, info = position(text).step([column, 0])
    assert rewards.tolist() == info["score"].tolist() == [1, -1] and terminated.all()


def test_a_line_does_not_wrap_round_the_edge():
    assert not position("y....yy r....rr").step([1, 0])[2].any()


def test_an_illegal_move_costs_only_its_maker():
    envs = position("y...... r...... y...... r...... y...... r......")
    assert envs.action_masks().tolist() == [[False] + [True] * 6, [False] * 7]
    _, rewards, terminated, truncated, _ = envs.step([0, 3])
    assert rewards.tolist() == [-1, 0] and terminated.all() and not truncated.any()


def test_each_seat_sees_its_own_discs_first():
    obs = position("ry.....").step([6, 0])[0]
    assert obs[0, 5, :, 0].tolist() == [1, 0, 0, 0, 0, 0, 1] and (obs[0] == obs[1, ..., ::-1]).all()


@pytest.mark.parametrize(("side", "share"), [("auto", 0.5), ("first", 0), ("second", 1)])
def test_a_lone_learners_side(side, share):
    obs, _ = gym.make_vec(ID, 2000, side=side).reset(seed=0)
    assert not obs[..., 0].any() and obs[..., 1].sum() / 2000 == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize(
    ("text", "reason"),
    [("r...... .y.....", "no disc above"), ("rr.....", "as many red"), ("yyy.... rrrr...", "won")],
)
def test_impossible_starts_are_refused(text, reason):
    with pytest.raises(ValueError, match=reason):
        position(text)


def test_a_lone_learner_takes_the_side_that_is_to_move():
    for seed in range(8):
        obs, _ = gym.make(ID).reset(seed=seed, options={"state": {"board": board_of("r......")}})
        assert obs.sum() == obs[5, 0, 1] == 1


@pytest.mark.parametrize(
    ("text", "depth", "columns"),
    [
        ("yyy.... rrr....", 1, {3}),
        ("r.....r yyy...r", 2, {3}),
        ("..yy... ..rr...", 3, {1, 4}),  # two ways to win, of which yellow can stop one
    ],
)
def test_the_bot_sees_as_far_as_its_depth(text, depth, columns):
    assert position(text, bot_depth=depth).bot_actions()[0] in columns


def minimax(env, depth):
    """Each column's result within `depth` moves, found by playing them all."""
    values, start = {}, env.snapshot()
    seat = int(env.action_masks().any(axis=1).argmax())
    for column in np.flatnonzero(env.action_masks()[seat]):
        _, rewards, ended, *_ = env.step([column, column])
        deeper = depth > 1 and not ended[0]
        values[column] = -max(minimax(env, depth - 1).values()) if deeper else rewards[seat]
        env.restore(start)
    return values


def test_pruning_never_misses_a_forced_result():
    env, rng, decisive = gym.make_vec(ID, 2, num_agents=2, bot_depth=3), np.random.default_rng(0), 0
    _, info = env.reset(seed=0)
    for _ in range(40):
        if info["acting"].any():
            values = minimax(env, 3)
            assert values[env.bot_actions()[info["acting"].argmax()]] == max(values.values())
            decisive += len(set(values.values())) > 1
        info = env.step((info["action_mask"] + rng.random((2, 7))).argmax(1))[-1]
    assert decisive > 5


@pytest.mark.parametrize(("strong", "weak", "lead"), [(2, 0, 0.85), (4, 1, 0.6), (6, 2, 0.3)])
def test_a_deeper_bot_is_stronger(strong, weak, lead):
    slips = {"bot_slips": 0.05}  # or every game would be the same
    assert results({"bot_depth": strong, **slips}, {"bot_depth": weak, **slips}).mean() > lead


def test_the_golden_hashes():
    assert trajectory_hash(ID) == "123f76ee54ec3749"
    assert trajectory_hash(ID, num_agents=2, side="random", bot_depth=(0, 5)) == "832e3ebe2b853d2d"
