"""What users give to the ports of Overcooked, SMAX, Hanabi, POPGym and highway-env."""

import gymnasium as gym
import numpy as np
import pytest

import ocean_envs
from ocean_envs import registry
from ocean_envs.games.hanabi import env as hanabi
from tests.support import scripted_actions

KITCHEN = "WWPWWW\nOA..AO\nWBWWXW"


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("overcooked", {"layout": "cramped"}, "cramped_room"),
        ("overcooked", {"layout": KITCHEN.replace("P", "?")}, "row 1"),
        ("overcooked", {"layout": KITCHEN + "W"}, "row 3"),
        ("overcooked", {"layout": KITCHEN.replace("OA", ".A")}, "edge"),
        ("overcooked", {"layout": KITCHEN.replace("..", "A.")}, "two cooks"),
        ("smax", {"allies": "mx"}, "letters"),
        ("smax", {"scenario": "4m"}, "scenario"),
        ("smax", {"observation_type": "conic"}, "observation_type"),
        ("hanabi", {"players": 5, "colors": 1}, "cannot fill"),
        ("hanabi", {"observation_type": "seer"}, "observation_type"),
        ("popgym", {"k": 52}, "less than the 52"),
        ("popgym", {"board_size": 5}, "no use for board_size"),
        ("highway", {"config": {"observation": {"type": "OccupancyGrid"}}}, "observation.type"),
        ("merge", {"lanes_count": 3}, "no use for lanes_count"),
    ],
)
def test_what_cannot_be_played_is_refused_by_name(name, arguments, complaint):
    with pytest.raises((ValueError, TypeError), match=complaint):
        gym.make(registry.find(name).id, **arguments)


def test_a_kitchen_as_people_type_it_is_the_same_and_the_bots_cook_in_it():
    typed = "\r\n" + "".join(
        f"   {row.lower()}  \r\n" for row in KITCHEN.replace(".", " ").split("\n")
    )
    seen = []
    for layout in (KITCHEN, typed):
        envs = gym.make_vec("Ocean/Overcooked-cramped_room-v0", 2, num_agents=2, layout=layout)
        seen.append(envs.reset(seed=0)[0])
    np.testing.assert_array_equal(*seen)
    envs = gym.make_vec("Ocean/Overcooked-forced_coord-v0", 2, num_agents=2)
    envs.reset(seed=0)
    assert sum(envs.step(envs.bot_actions())[1][0] for _ in range(399)) >= 200


def test_hanabis_sizes_are_fixed_and_its_forfeit_leaves_the_score():
    envs = gym.make_vec("Ocean/Hanabi-Full-v0", 2, num_agents=2, forfeit=0.25)
    with pytest.raises(ValueError, match="colors is fixed"):
        envs.configure(colors=4)
    envs.reset(seed=0, options={"state": {"state.fireworks": [[2, 2, 0, 0, 0]]}})
    _, rewards, terminated, _, info = envs.step([0, 0])  # a discard with all tokens is illegal
    assert rewards.tolist() == [-1, -1] and terminated.all() and not info["score"].any()


@pytest.mark.parametrize("sizes", [(5, 5, 5, 5), (2, 1, 2, 1), (3, 4, 3, 2)])
def test_hanabi_plays_soundly_at_other_sizes_under_pythons_checks(sizes):
    game = ocean_envs.register_file(hanabi.__file__, compiled=False)
    given = dict(zip(("num_players", "colors", "ranks", "hand_size"), sizes, strict=True))
    envs, stream = gym.make_vec(game, 1, **given), [0]
    envs.reset(seed=0)
    for _ in range(30):
        assert envs.step(scripted_actions(envs, stream))[0] in envs.observation_space
    envs.restore(envs.snapshot())
    del registry._games[game], gym.registry[game]
