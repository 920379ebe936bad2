"""Who acts, under every API."""

import gymnasium as gym
import numpy as np
import pytest

import ocean_envs
from ocean_envs.testing import GameCheckError, check_game
from tests import kinds
from tests.kinds import NIM
from tests.support import GAME_IDS


def test_only_games_with_turns_say_who_acts():
    for id in GAME_IDS:
        info = gym.make_vec(id).reset(seed=0)[1]
        assert ("acting" in info) == (id[6:] in ("ConnectFour-v0", "Go-v0", "Hanabi-Full-v0"))


def test_one_row_of_a_world_acts_and_the_others_still_get_rewards():
    envs = gym.make_vec(NIM, 3, num_agents=3)
    _, info = envs.reset(options={"state": {"turn": 0}})
    assert info["acting"].tolist() == [True, False, False]
    assert info["action_mask"].tolist() == [[1, 1, 1], [0, 0, 0], [0, 0, 0]]
    obs, rewards, *_, info = envs.step([2, 0, 1])
    assert obs[:, 0].tolist() == [9] * 3 and rewards.tolist() == [0, 0.125, 0]
    assert info["acting"].tolist() == [False, False, True]  # taking three reversed the order


def test_aec_follows_the_true_order_and_adds_up_what_came_while_waiting():
    env, turns = ocean_envs.aec_env(NIM), []
    env.reset(options={"state": {"turn": 0}})
    actions = iter([0, 2, 0, 2, 0, 2])
    for agent in env.agent_iter():
        observation, reward, terminated, *_ = env.last()
        turns.append((int(agent[-1]), int(observation["observation"][0]), reward))
        env.step(None if terminated else next(actions))
    assert turns[:6] == [
        (0, 12, 0),
        (1, 11, 0.125),
        (0, 8, 0),
        (2, 7, 0.125),
        (0, 4, 0.125),
        (1, 3, 0.25),
    ]
    assert turns[6:] == [(2, 0, 0.125), (0, 0, 0), (1, 0, 1)]
    assert not env.metadata["is_parallelizable"]


def test_the_parallel_api_needs_only_the_action_that_counts():
    env = ocean_envs.parallel_env(NIM)
    _, infos = env.reset(options={"state": {"turn": 1}})
    assert [info["acting"] for info in infos.values()] == [False, True, False]
    with pytest.raises(ValueError, match="no action for agent_1"):
        env.step({"agent_0": 0})
    assert env.step({"agent_1": 1})[0]["agent_0"][0] == 10


@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
@pytest.mark.parametrize("id", [NIM, "Ocean/ConnectFour-v0", "Ocean/Go-v0"])
def test_a_lone_learner_never_waits(id, mode):
    arguments = {"board_size": 5, "bot_playouts": 2} if "Go" in id else {}
    envs, endings = gym.make_vec(id, 16, autoreset_mode=mode, **arguments), 0
    _, info = envs.reset(seed=0)
    assert info["acting"].all()
    for _ in range(40):
        *_, terminated, truncated, info = envs.step(envs.bot_actions())
        assert (info["acting"] == (~(terminated | truncated) | (mode == "SameStep"))).all()
        endings += terminated.sum()
    assert endings > 16


def test_a_game_that_the_bots_end_before_the_learner_moves_ends_at_its_first_step():
    env = gym.make(NIM)
    env.reset(options={"state": {"turn": 2, "sticks": 2}})
    _, reward, terminated, _, info = env.step(2)
    assert (reward, terminated, info["episode_length"]) == (0.125, True, 1)


def test_bots_that_never_hand_back_do_not_hang(monkeypatch):
    monkeypatch.setattr(kinds.NimRules, "is_acting", lambda self, world, seat: seat == 1)
    monkeypatch.setattr(kinds.NimRules, "step_world", lambda self, world: None)
    assert not gym.make(NIM).reset(seed=0)[1]["acting"]


def test_rows_that_share_an_episode_reset_together():
    envs = gym.make_vec(NIM, 6, num_agents=3)
    envs.reset(seed=0)
    before = envs.snapshot()
    with pytest.raises(ValueError, match="all of them or none"):
        envs.reset(options={"reset_mask": np.arange(6) < 2})
    assert envs.snapshot() == before


def test_turns_need_their_hook(monkeypatch):
    monkeypatch.delattr(kinds.NimRules, "is_acting")
    with pytest.raises(TypeError, match="need the hook is_acting"):
        gym.make(NIM)


def test_check_game_sees_a_waiting_row_that_is_heard(monkeypatch):
    honest = kinds.NimRules.step_world

    def step_world(self, world):
        honest(self, world)
        self.pay(world, 0, self.actions[world, 0])

    monkeypatch.setattr(kinds.NimRules, "step_world", step_world)
    with pytest.raises(GameCheckError, match="a row that waits has an effect"):
        check_game(NIM, steps=10)
