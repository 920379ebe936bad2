import json
import os
import signal
import subprocess
import sys

import gymnasium as gym
import minari
import numpy as np
import pytest

from examples import behaviour_cloning, planning
from ocean_envs import cli, registry, training
from ocean_envs.datasets import collect
from ocean_envs.runtime.registration import make_game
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
        seed = about(dataset)[number].get("seed")
        assert (seed is None) == (number > 0)
        obs, info = env.reset(seed=seed)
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
        ("2048 a-v0 --policy bott", '"bot", "random", "trained", a run'),
        ("2048 taken-v0/a-v0", "cannot hold another"),
        ("2048 new/place/a-v0 --num-envs 0", "num_envs"),
        ("2048 a-v0 --seed -1", "seed"),
        ("2048 a-v0 --policy random --no-greedy", "greedy is for a trained run"),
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


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_interrupted_dataset_is_removed(error, folder):
    def policy(obs, info, first):
        raise error

    with pytest.raises(error):
        collect("2048", "place/a-v0", policy)
    assert not any(folder.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_one_signal_stops_it_though_it_lands_where_exceptions_are_dropped(number, folder):
    class Dropped:
        def __del__(self):
            signal.raise_signal(number)

    calls = []

    def policy(obs, info, first):
        calls.append(bool(Dropped()))
        return np.zeros(len(first), int)

    with pytest.raises((KeyboardInterrupt, SystemExit)):
        collect("cartpole", "a-v0", policy)
    assert len(calls) == 1 and not any(folder.iterdir())


def test_a_second_writer_of_an_id_is_refused_and_neither_is_listed_too_early(folder):
    def policy(obs, info, first):
        with pytest.raises(FileExistsError, match="already being collected"):
            collect("2048", "place/a-v0")
        assert not minari.list_local_datasets()
        return np.zeros(len(first), int)

    assert collect("cartpole", "place/a-v0", policy, steps=9).total_steps == 9
    assert list(minari.list_local_datasets()) == ["place/a-v0"]
    assert minari.namespace.list_local_namespaces() == ["place"]


def test_a_dataset_that_another_program_finishes_first_is_kept(folder):
    def policy(obs, info, first):
        (folder / "a-v0").mkdir()
        (folder / "a-v0/theirs").touch()
        return [0]

    with pytest.raises(FileExistsError, match="already exists"):
        collect("cartpole", "a-v0", policy, steps=1)
    assert [path.name for path in folder.rglob("*")] == ["a-v0", "theirs"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the size of files")
def test_a_full_disk_is_an_error_and_the_next_writer_clears_up_after_a_killed_one(folder):
    code = """
import os, resource
from ocean_envs.datasets import collect
for size in (0, 100, 3000, 50_000, 300_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, -1))
    try:
        collect("pendulum", "a-v0", steps=20_000)
    except OSError as error:
        print(error, os.listdir(os.environ["MINARI_DATASETS_PATH"]), flush=True)
collect("pendulum", "a-v0", lambda *_: os._exit(9))
"""
    done = subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (9, "")
    assert done.stdout == "cannot write the dataset a-v0: File too large []\n" * 5
    assert os.listdir(folder) and not minari.list_local_datasets()
    collect("pendulum", "a-v0", steps=5)
    assert os.listdir(folder) == ["a-v0"]


def test_a_seed_gives_the_same_data_and_another_shares_no_episode():
    first, again, other = (
        {
            each.observations.tobytes()
            for each in collect("pendulum", f"a-v{n}", steps=3200, seed=seed)
        }
        for n, seed in enumerate([0, 0, 1])
    )
    assert first == again and len(first) == 16 and not first & other


def test_each_flag_of_the_command_is_used():
    words = "collect snake a-v0 --policy random --steps 12 --num-envs 3 --seed 5 --num-bots 2"
    assert cli.main([*words.split(), "--max-episode-steps", "2", "--width", "30"]) == 0
    arguments = {"num_bots": 2, "max_episode_steps": 2, "width": 30}
    same = collect("snake", "a-v1", "random", steps=12, num_envs=3, seed=5, **arguments)
    dataset = minari.load_dataset("a-v0")
    np.testing.assert_equal([vars(each) for each in dataset], [vars(each) for each in same])
    assert sum("seed" in each for each in about(dataset)) == 3 and max(map(len, dataset)) == 2
    game = dataset.recover_environment().unwrapped.game
    assert (game.num_bots, game.config.width, dataset.total_steps) == (2, 30, 12)


def test_actions_are_stored_as_the_game_took_them():
    dataset = collect("pendulum", "a-v0", lambda obs, info, first: obs[:, :1] * 0 + 9, steps=9)
    assert {float(action) for each in dataset for action in each.actions.flat} == {2}


@pytest.mark.parametrize("from_a_run", [False, True])
def test_the_metadata_names_no_file_and_no_package_to_install(from_a_run, folder, tmp_path):
    (path := tmp_path / "secret.csv").write_text("demand\n" + "3\n5\n" * 200)
    if from_a_run:
        trained("supplychain", "secret-run", env_args={"data": path})
        dataset = collect(tmp_path / "secret-run", "a-v0", steps=9)
    else:
        dataset = collect("supplychain", "a-v0", steps=9, data=path)
    stored = b"".join(each.read_bytes() for each in folder.glob("a-v0/data/*"))
    assert not any(word.encode() in stored for word in ("secret", tmp_path.name, "ocean-envs"))
    assert "requirements" not in json.loads((folder / "a-v0/data/metadata.json").read_text())
    assert dataset.recover_environment(data=path).observation_space == dataset.observation_space


def about(dataset):
    return list(dataset.storage.get_episode_metadata(range(len(dataset))))


def trained(id, run_dir="run", **settings):
    small = {"total_steps": 1, "threads": 1, "num_envs": 12, "device": "cpu"}
    return training.train(id, run_dir=run_dir, **small | settings)


def team_of(id):
    entry = registry.find(id)
    return make_game(entry, {}, natural=True).num_agents if entry.load().max_seats > 1 else 1


@pytest.mark.parametrize("id", [*GAME_IDS, *kinds.IDS])
def test_a_run_of_each_game_is_collected_with_all_of_its_team(id):
    agents = team_of(id)
    policies = "role" if agents > 1 else "shared"
    arguments = {"num_agents": agents}
    trained(id, num_envs=2 * agents, policies=policies, env_args=arguments, eval_args=arguments)
    dataset = collect("run", "a-v0", steps=(steps := 6 * agents + 1), num_envs=2 * agents)
    assert dataset.total_steps == sum(map(len, dataset)) == steps
    assert len({each.get("agent") for each in about(dataset)}) == agents
    for episode in dataset:
        ended = episode.terminations | episode.truncations
        assert ended[-1] and not ended[:-1].any()
        assert all(action in dataset.action_space for action in episode.actions)
    if dataset.env_spec is not None or id in GAME_IDS:
        env = dataset.recover_environment()
        assert (env.observation_space, env.action_space) == (
            dataset.observation_space,
            dataset.action_space,
        )


def test_a_run_of_another_packages_environment_is_refused_with_the_way_out(folder):
    trained("CartPole-v1")
    with pytest.raises(ValueError, match="DataCollector"):
        collect("run", "a-v0")
    assert not any(folder.iterdir())


def test_with_turns_an_episode_has_its_own_moves_and_the_result():
    trained("connectfour", env_args={"num_agents": 2})
    dataset = collect("run", "a-v0", steps=301, num_agents=2, num_envs=4)
    whole = [episode for episode in dataset if episode.terminations[-1]]
    for episode in dataset:
        own = episode.observations.reshape(len(episode) + 1, -1, 2)[..., 0].sum(1)
        assert own.tolist() == list(range(len(episode) + 1))
        assert episode.infos["action_mask"][np.arange(len(episode)), episode.actions].all()
        assert episode.terminations[-1] or episode.infos["action_mask"][-1].any()
    results = [episode.rewards[-1] for episode in whole]
    assert dataset.total_steps == 301 and min(results.count(1), results.count(-1)) > 5


@pytest.mark.parametrize(
    ("id", "settings", "flags", "agents"),
    [
        ("supplychain", {"env_args": {"network": "beer", "num_agents": 4}}, "", 4),
        ("supplychain", {"env_args": {"network": "beer", "num_agents": 4}}, "--num-agents 1", 1),
        ("pong", {"policies": "seat", "env_args": {"num_agents": 2}}, "--greedy", 2),
        ("tag", {"env_args": {"num_agents": 4}, "lineup": {"prey": "random"}}, "", 3),
        ("snake", {}, "--num-envs 5", 5),
        ("drone", {"recurrent": "gru"}, "--num-agents 2", 2),
    ],
)
def test_a_dataset_has_the_seats_that_the_runs_own_policies_play(id, settings, flags, agents):
    trained(id, **settings)
    assert cli.main(f"collect run a-v0 --steps 50 {flags}".split()) == 0
    assert len({each.get("agent") for each in about(minari.load_dataset("a-v0"))}) == agents


def test_the_clone_of_a_bot_plays_nearly_as_well(capsys):
    collect("cartpole", "a-v0", steps=20_000)
    behaviour_cloning.main(["a-v0", "--episodes", "3"])
    assert float(capsys.readouterr().out.split()[-1]) > 400


def test_the_planner_beats_random_play_and_plays_connect_four(capsys):
    assert planning.play("2048", 4, playouts=8, depth=10, seed=0)["max_tile"].min() >= 512
    planning.main(["connectfour", "--games", "8"])
    assert capsys.readouterr().out.splitlines()[-1].startswith("score:")


def test_the_planners_seeds_share_no_game(monkeypatch):
    streams = []

    def note(real, *_):
        streams.extend(real.arrays["rng"].tolist())
        raise InterruptedError

    monkeypatch.setattr(planning, "Planner", note)
    for seed in range(2):
        with pytest.raises(InterruptedError):
            planning.play("2048", 8, playouts=1, depth=1, seed=seed)
    assert len(set(streams)) == 16


def test_the_planner_cannot_see_the_real_future():
    moves = []
    for future in range(2):
        real = gym.make_vec("Ocean/2048-v0", 64)
        _, info = real.reset(seed=0)
        real.reseed(1000 * future)
        moves.append(planning.Planner(real, 1, 20, seed=0)(info["action_mask"]))
    assert (moves[0] == moves[1]).all()
