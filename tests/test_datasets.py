import gymnasium as gym
import minari
import numpy as np
import pytest

from examples import behaviour_cloning, planning
from ocean_envs import cli, training
from ocean_envs.datasets import collect
from tests import kinds
from tests.support import GAME_IDS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "data"


def at(values, step):
    return {k: at(v, step) for k, v in values.items()} if isinstance(values, dict) else values[step]


@pytest.mark.parametrize("id", [*GAME_IDS, *kinds.IDS])
def test_the_recovered_game_replays_the_dataset(id):
    collect(id, "test/data-v0", steps=70, num_envs=1, seed=4, max_episode_steps=30)
    dataset = minari.load_dataset("test/data-v0")
    env, episodes = dataset.recover_environment(), list(dataset.iterate_episodes())
    assert dataset.total_steps == sum(map(len, episodes)) == 70 and len(episodes) >= 3
    for number, episode in enumerate(episodes):
        obs, info = env.reset(seed=None if number else 4)
        for step in range(len(episode) + 1):
            np.testing.assert_equal(at(episode.observations, step), obs)
            if "action_mask" in info:
                np.testing.assert_equal(episode.infos["action_mask"][step], info["action_mask"])
            if step < len(episode):
                obs, reward, terminated, truncated, info = env.step(episode.actions[step])
                assert (reward, terminated) == (episode.rewards[step], episode.terminations[step])
                cut = episode is episodes[-1] and step == len(episode) - 1 and not terminated
                assert episode.truncations[step] == (truncated or cut)


@pytest.mark.parametrize("steps", [1, 7, 1500, 5003])
def test_rows_make_up_exactly_the_steps_in_whole_episodes(steps):
    dataset = collect("2048", "data-v0", "random", steps=steps)
    assert dataset.total_steps == steps
    for episode in dataset.iterate_episodes():
        ended = episode.terminations | episode.truncations
        assert ended[-1] and not ended[:-1].any()
        assert episode.infos["action_mask"][np.arange(len(episode)), episode.actions].all()
        totals = (2 ** episode.observations.astype(int) * (episode.observations > 0)).sum(axis=1)
        assert totals[0] <= 8 and set(np.diff(totals)) <= {2, 4}


def test_the_command_takes_a_run_and_the_games_flags(capsys):
    training.train("snake", total_steps=4096, num_envs=64, run_dir="run", env_args={"vision": 2})
    for number, words in enumerate(["run", "snake --policy run --greedy"]):
        assert cli.main(f"collect {words} --steps 99 a-v{number} --food-reward 3".split()) == 0
        assert "Wrote 99 steps" in capsys.readouterr().out
        config = minari.load_dataset(f"a-v{number}").recover_environment().unwrapped.game.config
        assert (config.vision, config.food_reward) == (2, 3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("2048 taken-v0", "already exists"),
        ("2048 ../up-v0", "a name and a version"),
        ("2048 unversioned", "a name and a version"),
        ("2048 a-v0 --policy bott", '"bot", "random" or a run'),
        ("2048 a-v0 --steps 0", "steps"),
        ("2048 a-v0 --greedy", "greedy is for a trained run"),
        ("snake a-v0 --num-agents 2", "one agent's"),
    ],
)
def test_mistakes_are_one_line_and_leave_the_datasets_alone(words, message, capsys, folder):
    collect("2048", "taken-v0", steps=5)
    assert cli.main(["collect", *words.split()]) != 0
    assert message in capsys.readouterr().err
    assert [path.name for path in folder.iterdir()] == ["taken-v0"]
    assert minari.load_dataset("taken-v0").total_steps == 5


def test_an_interrupted_dataset_is_removed(folder):
    def policy(obs, info, first):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        collect("2048", "a-v0", policy)
    assert not (folder / "a-v0").exists()


def test_the_clone_of_a_bot_plays_nearly_as_well(capsys):
    collect("cartpole", "a-v0", steps=20_000)
    behaviour_cloning.main(["a-v0", "--episodes", "3"])
    assert float(capsys.readouterr().out.split()[-1]) > 400


def test_the_planner_beats_random_play_and_plays_connect_four(capsys):
    assert planning.play("2048", 4, playouts=8, depth=10, seed=0)["max_tile"].min() >= 512
    planning.main(["connectfour", "--games", "8"])
    assert capsys.readouterr().out.splitlines()[-1].startswith("score:")


def test_the_planner_cannot_see_the_real_future():
    moves = []
    for future in range(2):
        real = gym.make_vec("Ocean/2048-v0", 64)
        _, info = real.reset(seed=0)
        real.reseed(1000 * future)
        moves.append(planning.Planner(real, 1, 20, seed=0)(info["action_mask"]))
    assert (moves[0] == moves[1]).all()
