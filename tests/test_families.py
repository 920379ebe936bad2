"""Ids as data, and the tuples that lbforaging and rware have."""

import pickle
import re
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest

import ocean_envs
from ocean_envs import registry
from ocean_envs.training import make_config
from tests.command_line import ocean
from tests.cookbook import forks
from tests.support import GAME_IDS

MEMBERS = [entry for entry in registry.all_ids() if entry.family]
#: The two largest families differ only in their numbers, so one id in 23 stands for those.
SAMPLED = [
    x for i, x in enumerate(MEMBERS) if x.family not in ("foraging", "warehouse") or i % 23 == 0
]
SAMPLED = [entry for entry in SAMPLED if not re.search("tiny-1[6-9]ag-easy", entry.id)]
TUPLED = ["Ocean/Foraging-8x8-2p-2f-coop-v3", "Ocean/rware-tiny-4ag-v2"]


def test_the_list_has_a_line_for_each_game_and_a_family_shows_its_ids(capsys):
    assert ocean("list") == 0
    lines = capsys.readouterr().out.splitlines()
    assert sum("Test/" not in line for line in lines) <= len(GAME_IDS) + 3 < len(MEMBERS)
    assert ocean("list minigrid-doorkey-5x5") == 0
    out = capsys.readouterr().out
    assert "size = 5" in out and "Ocean/MiniGrid-MemoryS7-v0" in out


def test_importing_ocean_loads_no_rules_and_no_original():
    code = "import sys, ocean_envs; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    names = loaded.stdout.split()
    assert "ocean_envs.games.rooms.ids" in names
    assert not [name for name in names if name.endswith((".rules", ".env")) and "ocean" in name]
    assert not {"minigrid", "lbforaging", "rware", "mpe2"} & {*names}


def test_every_id_steps_and_has_settings_for_itself():
    for entry in SAMPLED:
        config = make_config(entry.id)
        assert config.env_id == entry.id and config.optimizer == "muon"
        envs = gym.make_vec(entry.id, config.env_args.get("num_agents", 1), **config.env_args)
        envs.reset(seed=0)
        assert envs.step(envs.unwrapped.bot_actions())[0] in envs.observation_space, entry.id


def test_a_users_argument_comes_before_an_ids_own():
    env = gym.make("Ocean/MiniGrid-DoorKey-5x5-v0", size=7)
    assert (env.unwrapped.size, env.unwrapped.layout) == (7, "door_key")
    assert registry.find("rooms").id == "Ocean/MiniGrid-DoorKey-8x8-v0"


def test_natural_seats_follow_the_id_and_the_arguments():
    assert make_config("rware-tiny-2ag").env_args["num_agents"] == 2
    config = make_config("warehouse", env_args={"n_agents": 5})
    assert config.env_args["num_agents"] == 5 and config.num_envs % 5 == 0
    assert make_config("warehouse", env_args={"num_bots": 1}).env_args["num_agents"] == 3


@pytest.mark.parametrize(("given", "limit"), [({}, 100), ({"max_episode_steps": 7}, 7)])
def test_the_lesser_of_two_time_limits_holds(given, limit):
    envs = gym.make_vec("Ocean/MiniGrid-Empty-5x5-v0", 1, **given)
    envs.reset(seed=0)
    assert [envs.step([0])[3][0] for _ in range(limit)] == [False] * (limit - 1) + [True]


def test_a_fork_of_one_id_has_its_arguments_and_its_settings(tmp_path):
    package = forks.fork("minigrid-memorys7", tmp_path, "recall") / "src" / "recall"
    assert "'layout': 'memory'" in (package / "__init__.py").read_text()
    assert not (package / "ids.py").exists()
    own = (package / "settings" / "recall.json").read_text()
    assert '"recall-common"' in own and "MiniGrid" not in own


@pytest.mark.parametrize("id", TUPLED)
def test_tuples_are_the_rows_of_one_world(id):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "(?s).*reward")
        env = gym.make(id, tuples=True)
        envs = gym.make_vec(id, agents := env.unwrapped.n_agents, num_agents=agents)
        assert env.action_space == gym.spaces.Tuple([envs.single_action_space] * agents)
        np.testing.assert_equal(env.reset(seed=3)[0], tuple(envs.reset(seed=3)[0]))
        total, over = 0, False
        while not over:
            actions = env.unwrapped.bot_actions()
            obs, rewards, over, truncated, _ = env.step(actions)
            rows, paid, ended, *_ = envs.step(actions)
            np.testing.assert_equal((obs, rewards), (tuple(rows), paid.tolist()))
            assert obs in env.observation_space and over is bool(ended[0]) and truncated is False
            total += sum(rewards)
    assert total > 0
    with pytest.raises(gym.error.ResetNeeded):
        env.step(actions)


@pytest.mark.parametrize("id", TUPLED)
def test_tuples_can_be_seeded_copied_and_refused_bad_actions(id):
    env, other = (gym.make(id, tuples=True) for _ in "ab")
    for each in (env, other):
        each.unwrapped.seed(5)
    np.testing.assert_equal(env.reset(), other.reset())
    before = env.unwrapped.snapshot()
    with pytest.raises(ValueError, match="shape"):
        env.step((0,) * 7)
    assert env.unwrapped.snapshot() == before
    actions = env.action_space.sample()
    np.testing.assert_equal(pickle.loads(pickle.dumps(env)).step(actions), env.step(actions))
    assert gym.make(id, tuples=False).action_space == env.action_space[0]


def test_tuples_are_refused_where_agents_end_apart():
    with pytest.raises(ValueError, match="parallel_env"):
        gym.make("Ocean/Snake-v0", tuples=True)
    with pytest.raises(ValueError, match=r"must be in a package, with an ids\.py"):
        ocean_envs.register_family("script:Game")
