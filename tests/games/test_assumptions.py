"""An edit that the rules cannot follow fails at import, with its reason."""

import importlib
import runpy
from pathlib import Path

import numpy as np
import pytest

from ocean_envs.core.spaces import count_entries
from ocean_envs.games.particles.rules import Sight
from ocean_envs.games.particles.scenarios import Cast, Kind


def import_again(game, folder, old="", new=""):
    module = importlib.import_module(f"ocean_envs.games.{game}" + ".env" * ("." not in game))
    source = Path(module.__file__).read_text()
    assert old in source
    (folder / "env.py").write_text(source.replace(old, new))
    runpy.run_path(str(folder / "env.py"))


@pytest.mark.parametrize(
    ("game", "old", "new", "reason"),
    [
        ("tag", "low=0, high=32", "low=0, high=33", "observed_predators cannot go over 32"),
        ("tag", "low=1, high=32", "low=1, high=33", "pack_size cannot go over 32"),
        ("tag", "high=MAX_SPEED", "high=2.1", "must cover both teams' speeds"),
        ("tag", "MAX_SPEED = 2", "MAX_SPEED = 2.1", "past an obstacle's middle"),
        ("tag", "high=0.3,", "high=0.31,", "must fit between"),
        ("drone", '["hover", "waypoints"]', '["waypoints", "hover"]', "choices of task"),
        ("drone", '"waypoints"]', '"waypoints", "race"]', "choices of task"),
        ("drone", "high=7", "high=8", "HISTORY"),
        ("acrobot", '["book", "nips"]', '["nips", "book"]', "choices of book_or_nips"),
        ("microgrid", '["cost", "saving",', '["saving", "cost",', "choices of reward"),
        ("warehouse", '["global", "individual",', '["individual", "global",', "GLOBAL, INDIVIDUAL"),
        ("rooms.config", '["lava", "wall"]', '["wall", "lava"]', "choices of obstacle_type"),
        (
            "rooms.config",
            '"key", "box"] = arg',
            '"key", "box", "door"] = arg',
            "choices of obj_type",
        ),
        ("particles", '"adversary", "tag"]', '"adversary", "tag", "push"]', "choices of scenario"),
        ("particles", "set(CASTS)", 'set(CASTS.keys() - {"tag"})', "tag needs a function in CASTS"),
        ("supplychain.arguments", '["lost", "backordered"]', '["backordered", "lost"]', "of unmet"),
        ("pong", "high=0.4,", "high=1.5,", "one bounce of each kind"),
        ("pong", "low=0.02, high=2", "low=0.02, high=2.1", "the court ends at 1"),
    ],
)
def test_an_argument_beyond_the_rules(tmp_path, game, old, new, reason):
    with pytest.raises(ImportError, match=reason):
        import_again(game, tmp_path, old, new)


@pytest.mark.parametrize(
    ("game", "constant", "value", "reason"),
    [
        ("tag", "dt", 0.11, "past an obstacle's middle"),
        ("drone", "spin", 30, "MAX_SPIN"),
        ("drone", "gust_seconds", 0.01, "at least a step"),
        ("drone", "motors", 6, "four motors"),
        ("pong", "slope", 4, "one bounce of each kind"),
        ("pong", "face", 1.1, "the court ends at 1"),
        ("pong", "spread", 0.81, "the court ends at 1"),
        ("pong", "slowest", 0, "might never land"),
    ],
)
def test_a_constant_beyond_the_rules(monkeypatch, tmp_path, game, constant, value, reason):
    import_again(game, tmp_path)
    limits = importlib.import_module(f"ocean_envs.games.{game}.rules").LIMITS
    monkeypatch.setitem(limits, constant, value)
    with pytest.raises(ImportError, match=reason):
        import_again(game, tmp_path)


def test_a_struct_that_is_observed_must_have_the_type_of_its_space():
    assert count_entries(np.zeros(1, "f4, (4,)f4"), np.float32, "Own") == 5
    with pytest.raises(ImportError, match=r"Own\.f1 is int32"):
        count_entries(np.zeros(1, "f4, i4"), np.float32, "Own")


def agents(count=2, **fields):
    return Kind("agent", count, 0.1, thrust=5, **fields)


@pytest.mark.parametrize(
    ("teams", "fields", "need"),
    [
        ([agents(0)], {}, "an agent in each"),
        ([agents(), agents(team="adversaries")], {}, "adversaries first"),
        ([agents(), agents(team="listener"), agents()], {}, "side by side"),
        ([agents(team="adversaries")], {"arguments": ("prey_speed_factor",)}, "prey"),
        ([agents()], {"landmarks": agents()}, "never move"),
        ([agents()], {"landmarks": Kind("rock", 0, 0.1), "goals": 1}, "landmarks to draw"),
        ([agents(sees=(Sight.GOAL,))], {}, "goals, for Sight.GOAL"),
        ([agents(sees=(Sight.GOAL_COLOR,))], {"goals": 1}, "goal i for agent i"),
        ([agents(speaks=True)], {"goals": 1, "words": 3}, "goal i for agent i"),
        (
            [agents(sees=(Sight.GOAL_COLOR,))],
            {"landmarks": Kind("landmark", 4, 0.1), "goals": 2},
            "at most 3 landmarks",
        ),
        ([agents(3, sees=(Sight.WORDS,))], {"words": 3}, "exactly two agents"),
        ([agents(speaks=True)], {"goals": 2, "words": 2}, "a word for each"),
    ],
)
def test_a_scenario_that_particles_could_not_play(teams, fields, need):
    with pytest.raises(ValueError, match=need):
        Cast(tuple(teams), **{"landmarks": Kind("landmark", 3, 0.1), **fields})
