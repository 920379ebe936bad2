import pytest

from ocean_envs import registry
from ocean_envs.experiments import trials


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
