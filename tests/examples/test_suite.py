import json

import pytest

from examples import suite, trials
from ocean_envs import registry


def test_all_means_every_registered_game():
    games = trials.find_games(["all"], {})
    assert [game.config().env_id for game in games] == [entry.id for entry in registry.games()]


def test_a_game_is_found_by_name_id_or_file_and_twins_stay_apart(tmp_path):
    (tmp_path / "mine.json").write_text('{"env_id": "Ocean/Tag-v0", "env_args": {"num_agents": 3}}')
    names = ["cartpole", "Ocean/CartPole-v0", str(tmp_path / "mine.json")]
    games = trials.find_games(names, {"num_envs": 64})
    assert [game.name for game in games] == ["cartpole", "cartpole+1", "mine"]
    assert [game.config().num_envs for game in games] == [64, 64, 63]
    with pytest.raises(ValueError, match="cartpole"):
        trials.find_games(["cartpol"], {})


def test_random_play_scores_0_and_the_bot_1():
    game = trials.calibrate(*trials.find_games(["cartpole"], {}, eval_envs=16))
    assert game.random < 50 and game.bot == 500
    for player, score in (("random", 0), ("bot", 1)):
        assert game.scale(game.play(player, game.worker_config(seed=5))) == score


def test_the_table_has_means_errors_and_changes(capsys):
    row = {"random": 0, "bot": 10, "steps": [100, 100]}
    table = {
        "a": row | {"values": [2, 8], "scores": [0.2, 0.8]},
        "b": row | {"values": [6, 14], "scores": [0.6, 1.4]},
    }
    suite.print_table(table, {"a": (0.25, 0.4)})
    _, a, b, mean = (" ".join(line.split()) for line in capsys.readouterr().out.splitlines())
    assert a == "a 100 0.00 10.00 5.00 0.500 ± 0.300 +0.250 ± 0.500"
    assert b == "b 100 0.00 10.00 10.00 1.000 ± 0.400"
    assert mean == "mean 0.750 ± 0.250 +0.250 ± 0.500"


def test_the_command_runs_each_seed_and_outlives_a_broken_game(tmp_path, capsys):
    broken, saved = tmp_path / "broken.json", tmp_path / "saved.json"
    broken.write_text('{"env_id": "Ocean/CartPole-v0", "env_args": {"nonsense": 1}}')
    flags = "cartpole tag --seconds 0.01 --seeds 2 --eval-envs 6 --set num_envs=6 --workers 1"
    with pytest.raises(ValueError, match="these failed: broken"):
        suite.main([str(broken), *flags.split(), "--json", str(saved)])
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines] == ["game", "broken", "cartpole", "tag", "mean"]
    assert "nonsense" in lines[1]
    row = json.loads(saved.read_text())["games"]["cartpole"]
    expected = [(value - row["random"]) / (row["bot"] - row["random"]) for value in row["values"]]
    assert len(expected) == 2 and row["scores"] == expected
    assert suite.read_scores(saved).keys() == {"cartpole", "tag"}
    with pytest.raises(ValueError, match="not a file from suite"):
        suite.read_scores(broken)
