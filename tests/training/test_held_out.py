"""A user's data: which rows train and which evaluate, and the settings that follow from it."""

import json
import sys

import gymnasium as gym
import numpy as np
import pytest

from benchmarks import sites
from benchmarks.made_up_sites import site
from ocean_envs import cli, registry, training
from ocean_envs.commands.periods import periods
from ocean_envs.evaluation.bounds import bound
from ocean_envs.games.microgrid.profiles import generated

YEAR = site("office", 60, 0)["data"]  # from 1 January to 29 December 2024
SALES = np.arange(100) % 7


def config_of(env_args=None, **settings):
    return training.make_config("microgrid", env_args={"data": YEAR} | (env_args or {}), **settings)


def bounds_of(config):
    both = config.env_args, config.env_args | config.eval_args
    return [each.get(name) for each in both for name in ("start", "end")]


MAR, JUL, SEP = "2024-03-01", "2024-07-01", "2024-09-30"


@pytest.mark.parametrize(
    ("given", "in_evaluation", "expected"),
    [
        ({}, {}, [None, SEP, SEP, None]),
        ({"end": None}, {}, [None, SEP, SEP, None]),
        ({"end": JUL}, {}, [None, JUL, JUL, None]),
        ({"start": JUL}, {}, [JUL, "2024-11-14", "2024-11-14", None]),
        ({"start": MAR, "end": JUL}, {}, [MAR, JUL, JUL, None]),
        ({}, {"start": JUL}, [None, JUL, JUL, None]),
        ({}, {"end": MAR}, [MAR, None, None, MAR]),
        ({}, {"start": MAR, "end": JUL}, [JUL, None, MAR, JUL]),
        ({"end": MAR}, {"start": JUL}, [None, MAR, JUL, None]),
        ({"start": JUL}, {"end": MAR}, [JUL, None, None, MAR]),
        ({"end": JUL}, {"start": JUL, "end": None}, [None, JUL, JUL, None]),
        ({}, {"data": site("home", 60, 0)["data"]}, [None] * 4),
    ],
)
def test_training_and_evaluation_share_no_row(given, in_evaluation, expected):
    config = config_of(given, eval_args=in_evaluation)
    assert bounds_of(config) == expected
    assert periods(config).endswith("which is held out.")


def test_too_little_data_is_refused_and_the_way_out_says_what_it_does():
    short = {"data": YEAR.between(end="2024-01-11")}
    for given in short, {"end": "2024-12-28"}:
        with pytest.raises(ValueError, match=r"an episode takes 168.*--eval-start none"):
            config_of(given)
    assert "training has 240 rows too" in periods(config_of(short, eval_args={"start": None}))
    assert bounds_of(config_of(short | {"days": 2})) == [None, "2024-01-08", "2024-01-08", None]


def test_every_game_with_data_holds_some_out():
    samples = {"microgrid": YEAR, "supplychain": SALES}
    ours = [game for game in registry.games() if game.source.startswith("ocean_envs.")]
    assert {game.name for game in ours if any(x.is_data for x in game.arguments())} == {*samples}
    for name, data in samples.items():
        for settings in None, "default":
            config = training.make_config(name, settings, env_args={"data": data})
            assert periods(config).endswith("which is held out.")


def test_a_supply_chain_plays_only_its_own_rows_with_the_same_actions():
    config = training.make_config("supplychain", env_args={"data": [3] * 75 + [40] * 25})
    assert "rows 0 to 74 " in periods(config) and "rows 75 to 99 " in periods(config)
    both = [gym.make_vec(config.env_id, 16, **config.env_args | x) for x in ({}, config.eval_args)]
    assert both[0].single_action_space == both[1].single_action_space
    for envs, demand in zip(both, (3, 40), strict=True):
        envs.reset(seed=0)
        assert {*np.ravel([envs.step(np.zeros(16, int))[0][:, 2] for _ in range(24)])} == {demand}
    with pytest.raises(ValueError, match="start and end need data"):
        gym.make(config.env_id, end="5")


def test_the_discount_is_the_same_for_an_hour_at_any_step():
    hourly, fine = config_of(), config_of(site("office", 5, 0))
    assert fine.gamma**12 == pytest.approx(hourly.gamma, 1e-4) and hourly.gamma < 1
    assert fine.gae_lambda**12 == pytest.approx(hourly.gae_lambda, 1e-4)
    assert fine.eval_steps == 12 * hourly.eval_steps == 2016
    assert "control" not in training.make_config("microgrid").env_args


def test_what_the_user_gives_wins_and_changes_nothing_else(tmp_path):
    usual, ours = config_of(), {"control": "power", "reward": "cost", "load_scale": 2.0}
    changed = vars(config_of(gamma=0.5))
    assert {name for name, value in vars(usual).items() if changed[name] != value} == {"gamma"}
    file = {"extends": "microgrid", "gamma": 0.5, "env_args": ours, "eval_args": {"solar_scale": 3}}
    (path := tmp_path / "mine.json").write_text(json.dumps(file))
    for config in config_of(settings=path), config_of(ours, gamma=0.5, eval_args=file["eval_args"]):
        judged = config.env_args | config.eval_args
        assert ours.items() <= config.env_args.items() and ours.items() <= judged.items()
        assert (config.gamma, config.gae_lambda, judged["solar_scale"]) == (
            0.5,
            usual.gae_lambda,
            3,
        )
    assert config_of({"num_agents": 3}).num_envs % 3 == 0


def test_evaluate_names_the_periods_and_shows_the_bound(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    small = {"total_steps": 256, "num_envs": 8, "rollout_steps": 32, "eval_envs": 4, "threads": 1}
    training.train(config_of({"days": 2}, run_dir="run", **small))
    assert not cli.main(["evaluate", "run", "--json", "out.json"])
    said, results = capsys.readouterr().out, json.loads((tmp_path / "out.json").read_text())
    assert "Training is on 2024-01-01 to 2024-09-29 23:00" in said
    assert "Evaluation is on 2024-09-30 to 2024-12-29 23:00" in said and "\nbound " in said
    assert results["bound"]["score"] > max(results[x]["score"] for x in ("bot", "policy", "random"))

    assert not cli.main(["evaluate", "run", "--bound-seconds", "1e-9"])
    assert "give more with --bound-seconds" in capsys.readouterr().out
    monkeypatch.setitem(sys.modules, "scipy.sparse", None)
    assert not cli.main(["evaluate", "run"])
    assert "The bound is left out" in capsys.readouterr().out


def test_the_bound_is_that_of_the_episodes_that_the_players_get():
    """With one price and a perfect battery, nothing beats storing the sun, as the rule does."""
    data = generated().between("2021-04-01", "2021-07-01")
    columns = {"load": data["load_1"], "solar": data["solar_1"], "price": np.full(len(data), 0.3)}
    ideal = {"charge_efficiency": 1, "discharge_efficiency": 1, "self_discharge": 0, "wear": 0}
    ideal |= {"data": {"time": data.time} | columns, "peak_price": 0, "sell_price": 0, "days": 2}
    config = config_of(ideal | {"num_agents": 2}, eval_envs=8, seed=7)
    assert bound(config, 60)["score"] == pytest.approx(training.evaluate(config, "bot")["score"])
    for arguments in {"num_bots": 1}, {"max_episode_steps": 10}:
        assert bound(training.override(config, eval_args=arguments), 60) is None
    assert bound(training.make_config("cartpole"), 60) is None


def test_it_beats_the_rule_on_an_offices_held_out_months(tmp_path):
    flags = "--sites office --minutes 60 --seeds 1 --steps 1500000 --threads 1 --json"
    sites.main([*flags.split(), str(tmp_path / "out.json")])
    (row,) = json.loads((tmp_path / "out.json").read_text())["sites"]
    assert 0 < row["rule"] < row["policy"][0] < row["bound"]
