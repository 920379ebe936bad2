"""Structured spaces and roles, under every API."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import ocean_envs
from ocean_envs.core.spaces import check_struct, padded
from ocean_envs.testing import GameCheckError, check_game
from tests import kinds
from tests.kinds import DEPOT, LAMPS, NIM, SIGNAL
from tests.support import GAME_IDS


@pytest.mark.parametrize(
    ("id", "arguments"),
    [
        (DEPOT, {"flatten": True}),
        (DEPOT, {"num_agents": 3, "num_bots": 1}),
        (LAMPS, {}),
        (LAMPS, {"flatten": True}),
        *((SIGNAL, {"actions": kind}) for kind in ("one", "parts", "controls")),
        (SIGNAL, {"flatten": True, "num_agents": 2}),
        (NIM, {}),
        (NIM, {"num_agents": 2}),
    ],
)
def test_each_kind_conforms(id, arguments):
    assert "pettingzoo" in check_game(id, steps=30, **arguments)


def test_a_dict_is_views_of_one_struct():
    envs = gym.make_vec(DEPOT, 4, num_agents=2, copy=False)
    obs, _ = envs.reset(seed=0)
    written = envs._simulation.engine.observations
    assert all(np.shares_memory(part, written) for part in (obs["view"], obs["order"]["amount"]))
    later = envs.step(envs.bot_actions())[0]
    assert np.shares_memory(later["view"], obs["view"]) and later in envs.observation_space
    assert later["order"]["shelf"].tolist() == (envs.arrays["shelf"].ravel() + 1).tolist()
    assert later["lamps"].tolist() == [[0, 1, 0], [1, 1, 0]] * 2


def test_by_default_a_dict_is_the_callers_to_keep():
    envs = gym.make_vec(DEPOT, 64)
    obs, _ = envs.reset(seed=0)
    kept = obs["view"].copy()
    assert (envs.step(envs.bot_actions())[0]["view"] != kept).any() and (obs["view"] == kept).all()


@pytest.mark.parametrize("id", [*kinds.IDS, *GAME_IDS])
def test_flatten_gives_what_gymnasium_makes_of_each_row(id):
    plain, flat = (
        gym.make_vec(id, 3, autoreset_mode="SameStep", max_episode_steps=2, flatten=flatten)
        for flatten in (False, True)
    )
    space = plain.single_observation_space
    assert flat.single_observation_space == spaces.flatten_space(space)
    plain.reset(seed=0), flat.reset(seed=0)
    for _ in range(2):
        actions = plain.bot_actions()
        (obs, *_, info), (flat_obs, *_, flat_info) = plain.step(actions), flat.step(actions)
    rows = gym.vector.utils.iterate(plain.observation_space, obs)
    np.testing.assert_array_equal(flat_obs, [spaces.flatten(space, row) for row in rows])
    last = [spaces.flatten(space, row) for row in info["final_obs"]]
    np.testing.assert_array_equal(flat_info["final_obs"], last)
    assert flat_obs in flat.observation_space
    assert pickle.loads(pickle.dumps(flat)).step(actions)[0].shape == flat_obs.shape


@pytest.mark.parametrize(
    ("id", "wrong", "error", "message"),
    [
        (DEPOT, [[0, 0], [0, 3]], ValueError, r"within MultiDiscrete\(\[4 3\]\), not 3 \(row 1\)"),
        (DEPOT, [[0, 0], [-1, 0]], ValueError, "not -1"),
        (DEPOT, [0, 1], ValueError, r"shape \(2, 2\)"),
        (DEPOT, [[0.0, 0.0]] * 2, TypeError, "integers"),
        (LAMPS, [[0, 1, 2]] * 2, ValueError, "0 or 1, not 2"),
        (LAMPS, [[0, 1, 0.5]] * 2, ValueError, "0 or 1, not 0.5"),
    ],
)
def test_wrong_parts_are_refused(id, wrong, error, message):
    envs = gym.make_vec(id, 2)
    envs.reset(seed=0)
    before = envs.snapshot()
    for actions in (wrong, np.array(wrong)):
        with pytest.raises(error, match=message):
            envs.step(actions)
    assert envs.snapshot() == before


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.float32])
def test_bits_come_in_any_type(dtype):
    envs = gym.make_vec(LAMPS, 8)
    envs.reset(seed=0)
    assert (envs.step(envs.bot_actions().astype(dtype))[1] == 1).all()


@pytest.mark.parametrize("id", [DEPOT, LAMPS])
def test_pettingzoo_gets_masks_that_sample_takes(id):
    env, batch = ocean_envs.parallel_env(id, num_agents=1), gym.make_vec(id)
    for seed in range(20):
        (info,), flat = (
            env.reset(seed=seed)[1].values(),
            batch.reset(seed=seed)[1]["action_mask"][0],
        )
        drawn = [env.action_space("agent_0").sample(info["action_mask"]) for _ in range(80)]
        starts = [0, 4] if id == DEPOT else [0, 2, 4]
        assert set(np.ravel(np.add(drawn, starts))) == set(np.flatnonzero(flat))


@pytest.mark.parametrize("id", [DEPOT, LAMPS, SIGNAL, NIM])
def test_maskable_ppo_learns_on_each_kind(id):
    from sb3_contrib import MaskablePPO

    envs = ocean_envs.sb3_vec_env(id, 4, flatten=id == DEPOT)
    assert MaskablePPO("MlpPolicy", envs, n_steps=16, n_epochs=1).learn(64).num_timesteps == 64


def test_sb3_gets_dicts_but_no_nested_ones(monkeypatch):
    from stable_baselines3 import PPO

    with pytest.raises(ValueError, match="flatten=True"):
        ocean_envs.sb3_vec_env(DEPOT, 2)
    parts = {"view": spaces.Box(0, 9, (2, 4), np.uint8), "shelf": spaces.Discrete(4)}
    monkeypatch.setattr(kinds.Depot, "observation_space", spaces.Dict(parts))
    monkeypatch.setattr(kinds.DepotRules, "observe", lambda self, w, s, out: out["view"].fill(3))
    envs = ocean_envs.sb3_vec_env(DEPOT, 2, max_episode_steps=3)
    assert envs.reset()["view"].dtype == np.float32 and (envs.reset()["view"] == 3).all()
    assert PPO("MultiInputPolicy", envs, n_steps=32, n_epochs=1).learn(64).num_timesteps == 64


@pytest.mark.parametrize(
    ("name", "space", "message"),
    [
        ("observation_space", spaces.Text(5), "observation_space must be .* not Text"),
        ("observation_space", spaces.Tuple([spaces.Discrete(2)]), "not Tuple"),
        ("observation_space", spaces.Dict(a=spaces.Sequence(spaces.Discrete(2))), r"\['a'\] must"),
        ("observation_space", spaces.Dict(), "not Dict"),
        ("action_space", spaces.Dict(a=spaces.Discrete(2)), "action_space must be .* not Dict"),
        ("action_space", spaces.Discrete(3, start=1), "start at 0"),
        ("action_space", spaces.MultiDiscrete([[2, 2], [2, 2]]), "one dimension"),
        ("action_space", spaces.Box(0, 1, (2,), np.float64), "float32"),
        ("action_space", spaces.Box(0, 1, (2,)), "can have no mask"),
    ],
)
def test_other_spaces_are_refused_by_name(monkeypatch, name, space, message):
    monkeypatch.setattr(kinds.Lamps, name, space)
    with pytest.raises(TypeError, match=message):
        gym.make_vec(LAMPS)


def test_a_struct_must_hold_what_its_space_says():
    space = spaces.Dict(a=spaces.Discrete(3), b=spaces.Box(0, 1, (2,)))
    check_struct(np.dtype([("b", "f4", 2), ("a", "i8")]), space, "Seen")
    with pytest.raises(TypeError, match=r"Seen\.a holds int32 .* needs int64"):
        check_struct(np.dtype([("b", "f4", 2), ("a", "i4")]), space, "Seen")
    with pytest.raises(TypeError, match=r"Seen\.b holds float32 of shape \(3,\)"):
        check_struct(np.dtype([("b", "f4", 3), ("a", "i8")]), space, "Seen")
    with pytest.raises(TypeError, match="has the fields"):
        check_struct(np.dtype([("a", "i8")]), space, "Seen")


# Roles


def test_pettingzoo_gives_each_role_its_own_spaces():
    env = ocean_envs.parallel_env(SIGNAL)
    obs, infos = env.reset(seed=0)
    assert [env.observation_space(name).shape for name in env.agents] == [(1,), (3,)]
    assert [env.action_space(name).n for name in env.agents] == [2, 5]
    assert all(obs[name] in env.observation_space(name) for name in env.agents)
    assert [infos[name]["action_mask"].tolist() for name in env.agents] == [[1] * 2, [1] * 5]
    with pytest.raises(ValueError, match="from 0 to 1, not 4"):
        env.step({"speaker_0": 4, "listener_0": 4})


def test_a_batch_pads_and_masks_roles():
    envs = gym.make_vec(SIGNAL, 2, num_agents=2)
    obs, info = envs.reset(seed=0)
    assert envs.single_observation_space == spaces.Box(0, np.float32([2, 1, 1]))
    assert obs[0, 1:].tolist() == [0, 0] and obs[1].tolist() == [0, 1, 1]
    assert info["action_mask"].tolist() == [[1, 1, 0, 0, 0], [1] * 5]
    assert envs.entries_in_use(0)[0].tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("kind", "actions", "given"),
    [
        ("one", [4, 4], [[0, 0, 0], [4, 0, 0]]),
        ("parts", [[2, 3], [2, 3]], [[0, 0, 0], [2, 3, 0]]),
        ("controls", [[1, 1, 1], [1, 1, -1]], [[0.5, 0, 0], [1, 1, -1]]),
    ],
)
def test_the_rules_never_see_an_action_from_the_padding(kind, actions, given):
    envs = gym.make_vec(SIGNAL, 2, num_agents=2, actions=kind)
    envs.reset(seed=0)
    envs.step(actions)
    assert envs.arrays["given"][0].tolist() == given


def test_dicts_are_padded_key_by_key():
    small = spaces.Dict(view=spaces.Box(1, 2, (2, 1)), mood=spaces.Discrete(2))
    large = spaces.Dict(view=spaces.Box(1, 3, (1, 2)), map=spaces.Box(4, 5, (1,)))
    shared = padded([small, large], "x")
    assert shared["view"] == spaces.Box(np.float32([[1, 0], [0, 0]]), np.float32([[3, 3], [2, 0]]))
    assert (shared["mood"], shared["map"]) == (spaces.Discrete(2), spaces.Box(0, 5, (1,)))
    with pytest.raises(TypeError, match="one kind"):
        padded([spaces.Discrete(2), spaces.Box(0, 1, (1,))], "x")


def test_check_game_sees_a_state_that_is_outside_its_space(monkeypatch):
    monkeypatch.setattr(kinds.DepotRules, "observe_state", lambda self, world, out: out.fill(9))
    with pytest.raises(GameCheckError, match="outside state_space"):
        check_game(DEPOT, steps=5, flatten=True)
