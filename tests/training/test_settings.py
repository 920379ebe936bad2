"""Settings as people type them, and the shipped ones giving way to them."""

import json

import gymnasium
import pytest

from ocean_envs import registry
from ocean_envs.commands.train import parse_flags
from ocean_envs.evaluation.envs import evaluation_envs, full_id, make_envs
from ocean_envs.training import Config, evaluate, make_config, override, train
from ocean_envs.training.settings.files import shipped
from tests import toy
from tests.examples.toys import TAXI

CLEAN = '{"env_id": "Ocean/Maze-v0", "anneal": false, "total_steps": 1000000, "hidden": [64]}'
MAZE = "#####\n#S.G#\n#####\n"


def parse(line):
    return parse_flags(line.split())[0]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.json").write_text(text, encoding)
    return make_config(settings=tmp_path / "mine.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("false", '"false"'),
        ("1000000", "1e6"),
        ("1000000", '"1000000"'),
        ("[64]", "[64.0]"),
        ("[64]", "[64,]"),
        ("]}", '], "env_args": null}'),
        ("]}", "],\r\n}"),
        ("]}", "]  // one layer\n}"),
        ('"Ocean/Maze-v0"', "'maze'"),
    ],
)
def test_a_file_as_people_type_it_reads_as_a_clean_one(tmp_path, clean, typed, encoding):
    expected = Config("Ocean/Maze-v0", anneal=False, total_steps=10**6, hidden=(64,))
    config = read(tmp_path, CLEAN.replace(clean, typed), encoding)
    assert config == expected
    assert (type(config.total_steps), type(config.hidden[0])) == (int, int)


def test_a_games_arguments_get_the_same_leeway(tmp_path):
    text = '{"env_id": "maze", "env_args": {"race": "false", "num_levels": 1e6, "size": [5.0, 9]}}'
    assert repr(read(tmp_path, text).env_args) == repr(
        {"race": False, "num_levels": 10**6, "size": (5, 9)}
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"anneal": "maybe"}', "anneal must be true or false, not 'maybe'"),
        ('{"epochs": true}', "epochs must be a whole number above 0, not True"),
        ('{"hidden": [64.5]}', "hidden must be a list"),
        ('{"hidden": 64}', "hidden must be a list"),
        ('{"env_args": [1]}', "env_args must be names with values"),
        ('{"gamma": "0,9"}', "gamma must be from 0 to 1"),
        ('{"seed": 1, "seed": 2}', 'Duplicate key "seed"'),
        ('{"seed": 1, "task": {"seed": 2}}', "sets seed twice"),
        ('{"seed": 1\n "epochs": 2}', "line 2"),
        ('{"extends": "snek"}', "Did you mean 'snake'"),
        ('{"sparse": true, "tile_features": 2}', "sparse takes the place of tile_features"),
        ("[1]", "names and values"),
        ("", "not JSON"),
    ],
)
def test_a_mistake_in_a_file_names_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(tmp_path, text)
    assert "mine.json" in str(caught.value)


def test_a_file_can_extend_a_shipped_one(tmp_path):
    assert read(tmp_path, '{"extends": "tag", "clip": 0.1}') == make_config("tag", clip=0.1)


def test_every_game_ships_settings_with_no_table_written_by_hand():
    ours = {game.listed_name for game in registry.games() if game.id.startswith("Ocean/")}
    assert ours <= shipped().keys()
    for name, path in shipped().items():
        assert json.loads(path.read_text()).keys() - {"extends"} == {"task", "trainer"}
        assert make_config(settings=name).tile_tables == ()


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("maze --total-steps 1e6", {"total_steps": 10**6, "seconds": None}),
        ("--seconds 5 maze", {"seconds": 5, "env_id": "Ocean/Maze-v0"}),
        ("--race yes --size 9 maze", {"env_id": "Ocean/Maze-v0"}),
        ("--optimizer adam maze", {"optimizer": "adam", "env_id": "Ocean/Maze-v0"}),
        (f"--hidden 32 16 {TAXI}", {"hidden": (32, 16), "env_id": TAXI}),
        ("--hidden=32,16 --no-anneal", {"hidden": (32, 16), "anneal": False}),
        (
            "--anneal false --log_std -1e0 --residual pendulum",
            {"anneal": False, "residual": True, "log_std": -1},
        ),
        ("survival --no-residual --no-sparse", {"residual": False, "sparse": False}),
        ("--threads None --run-dir 1e3", {"threads": None, "run_dir": "1e3"}),
        ("--no-corpses --num-agents 8", {"env_args": {"corpses": False, "num_agents": 8}}),
        # What the user asks for comes ahead of what is shipped.
        ("pong --obs-type pixels", {"sparse": True}),
        (
            "pong --obs-type pixels --conv 8 3 3 8 2 2",
            {"sparse": False, "conv": ((8, 3, 3), (8, 2, 2))},
        ),
        ("survival --obs-type pixels", {"sparse": False}),
        ("survival --scalars raw --num-tiles 0", {"sparse": False}),
        ("tag --num-agents 5 --num-predators 5", {"num_envs": 1535}),
        ("--seconds 5 2048", {"env_id": "Ocean/2048-v0"}),
        ("--lineup prey=bot --lineup predator=a tag", {"lineup": {"prey": "bot", "predator": "a"}}),
        ("Ocean/Pong", {"env_id": "Ocean/Pong-v0", "hidden": (48, 48)}),
        ("ocean_envs:Ocean/Pong", {"env_id": "ocean_envs:Ocean/Pong-v0"}),
        ("CartPole", {"env_id": "Ocean/CartPole-v0"}),
        ("Taxi", {"env_id": TAXI}),
    ],
)
def test_flags_as_people_type_them(line, wanted):
    config = parse(line)
    assert {name: getattr(config, name) for name in wanted} == wanted


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("maze --learning-rat 0.1", "Did you mean '--learning-rate'"),
        ("CartPole-v1 --learning-rat 0.1", "Did you mean '--learning-rate'"),
        ("maze --siez 9", "Did you mean '--size'"),
        ("maze --no-aneal", "aneal"),
        ("maez", "Did you mean 'maze'"),
        ("maze snake", "one game"),
        ("maze --seconds", "--seconds needs a value"),
        ("maze --seconds soon", "seconds must be above 0"),
        ("maze --hidden 64x64", "hidden must be"),
        ("maze --optimizer sgd", "adam or muon"),
        ("maze --settings nowhere.json", "no settings file"),
        ("--resume nowhere", "no checkpoint"),
        ("maze --gamma 0.9 --gamma 0.8", "--gamma is given twice"),
        ("maze --no-anneal --anneal", "--anneal is given twice"),
        ("maze --size 9 --size=11", "--size is given twice"),
        ("maze --race --no-race", "--race is given twice"),
        ("tag --lineup prey=bot --lineup prey=a", "once for each role"),
        ("maze --no-gamma", "--gamma is not a switch"),
        ("maze --gamma 0.9 0.8", "gamma must be"),
        ("tag --num-envs 1000", "num_envs must be a multiple of num_agents .3., such as 999"),
        ("tag --eval-envs 64", "eval_envs must be a multiple"),
        ("CartPole-v1 --num-agents natural", "needs a game built on Ocean"),
    ],
)
def test_a_mistake_in_a_flag_is_named(line, message):
    with pytest.raises((ValueError, OSError), match=message):
        parse(line)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("flag", ["--layout", "--eval-layout"])
def test_a_layout_is_not_refused_over_a_shipped_size(tmp_path, flag):
    (tmp_path / "maze.txt").write_text(MAZE)
    config = parse(f"maze {flag} @{tmp_path / 'maze.txt'} --total-steps 1 --eval-envs 2")
    trained = make_envs(config.env_id, 1, config.env_args).unwrapped.game.config
    assert (trained.layout is None) == (trained.size == (5, 11)) == (flag == "--eval-layout")
    assert evaluation_envs(config).unwrapped.game.config.layout == MAZE
    assert train(config).steps > 0


def test_a_clash_between_the_users_own_arguments_is_refused():
    with pytest.raises(ValueError, match="leave them out with a layout"):
        train("maze", env_args={"layout": MAZE, "size": 9})


def test_an_override_holds_in_evaluation_too():
    config = override(Config("Ocean/Maze-v0", eval_args={"size": 11}), env_args={"size": 31})
    assert evaluation_envs(config).unwrapped.game.config.size == 31


@pytest.mark.parametrize(
    ("game", "given", "sizes"),
    [
        ("snake", {"device": "cuda"}, (32_768, 65_536, 4096)),
        ("snake", {"device": "cuda:1", "seconds": 5, "eval_envs": 8}, (32_768, 65_536, 8)),
        ("snake", {"device": "auto"}, (4096, 8192, None)),
        ("snake", {"device": "cuda", "total_steps": 10**6}, (4096, 8192, None)),
        ("snake", {"device": "cuda", "num_envs": 4096}, (4096, 8192, None)),
        ("snake", {"device": "cuda", "minibatch_size": 64}, (4096, 64, None)),
        ("snake", {"device": "cuda", "settings": "mine.json"}, (4096, 8192, None)),
        ("cartpole", {"device": "cuda"}, (256, 1024, None)),
    ],
)
def test_cuda_enlarges_only_sizes_that_nobody_chose(game, given, sizes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.json").write_text('{"extends": "snake"}')
    config = make_config(game, **given)
    assert (config.num_envs, config.minibatch_size, config.eval_envs) == sizes


@pytest.mark.parametrize("name", shipped())
def test_the_sizes_for_cuda_make_a_batch(name):
    config = make_config(settings=name, device="cuda")
    make_envs(config.env_id, config.num_envs, config.env_args).close()


def test_an_id_needs_no_version():
    for entry in [*registry.games(), *registry.all_ids()[::20]]:
        bare = entry.id.rpartition("-v")[0]
        assert registry.find(bare).id == full_id(bare)
        assert registry.find(entry.name).id == full_id(bare) or entry.name == "cartpole"
    assert full_id("cartpole") == "Ocean/CartPole-v0"  # a family's name means its first id


# ---- One set of defaults


@pytest.mark.parametrize("env_id", [toy.ID, "FrozenLake-v1"])
@pytest.mark.parametrize("own", [{}, {"gamma": 0.5}, {"num_envs": 8}, {"total_steps": 100}])
def test_a_game_with_no_file_gets_the_defaults_and_only_what_was_given(env_id, own):
    assert make_config(env_id, **own) == Config(env_id, **own)


def test_default_stands_for_no_file(tmp_path):
    assert make_config("maze", "default") == Config("Ocean/Maze-v0") != make_config("maze")
    assert read(tmp_path, '{"extends": "default", "env_id": "maze"}') == Config("Ocean/Maze-v0")


def test_the_defaults_learn_in_a_short_budget():
    run = train("CartPole-v1", settings="default", total_steps=60_000, threads=1)
    assert evaluate(run.config, run, eval_envs=16, eval_steps=0)["episode_return"] > 200


# ---- A game's arguments


@pytest.mark.parametrize(
    ("line", "name", "trained", "judged"),
    [
        ("maze --size 15", "size", (5, 15), 15),
        ("maze --size 7", "size", (5, 7), 7),
        ("maze --size 15,15", "size", (15, 15), (15, 15)),
        ("maze --size 15 --eval-size 15", "size", 15, 15),
        ("maze --size 31 --eval-size 9", "size", 31, 9),
        ("maze --eval-size 21", "size", (5, 11), 21),
        ("maze --start-level 7", "start_level", 7, 10**9),
        ("maze --max-episode-steps 500", "max_episode_steps", 500, 500),
        ("connectfour --bot-depth 6", "bot_depth", (1, 6), 6),
        ("connectfour --bot-slips 0", "bot_slips", (0, 0.2), 0),
        ("connectfour --bot-slips 0.5", "bot_slips", (0, 0.5), 0.5),
        ("go --bot-playouts 50", "bot_playouts", 0, 50),
        ("go --bot-playouts 50,50", "bot_playouts", (50, 50), (50, 50)),
        ("tag --distance-reward 0.1", "distance_reward", 0.1, 0),
        ("drone --mass 0.05", "mass", 0.05, 0.05),
        ("drone --max-episode-steps 900", "max_episode_steps", 100, 900),
        ("drone --max-episode-steps -1", "max_episode_steps", 100, -1),
        ("supplychain --max-episode-steps 20", "max_episode_steps", 20, 20),
        ("--settings supplychain-ranges --demand-mean 20", "demand_mean", 20, 20),
        ("--settings drone-wide --payload-time 6", "payload_time", (0.5, 2.5), 6),
    ],
)
def test_an_argument_sets_the_task_and_keeps_what_makes_it_learnable(line, name, trained, judged):
    config = parse(line)
    assert (config.env_args[name], (config.env_args | config.eval_args)[name]) == (trained, judged)


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_file_given_its_own_task_stays_as_it_is(name):
    config = make_config(settings=name)
    aids = registry.find(config.env_id).load().training_aids
    for key, value in config.eval_args.items():
        if key not in (*aids, "num_agents", "learners") and not isinstance(value, tuple):
            again = make_config(settings=name, env_args={key: value})
            assert again.env_args == config.env_args
            assert again.env_args | again.eval_args == config.env_args | config.eval_args


@pytest.mark.parametrize(
    ("line", "trained", "judged"),
    [
        ("simple_tag --num-adversaries 6", 7, 6),
        ("simple_tag --eval-num-adversaries 6", 4, 6),
        ("simple_tag --learners good", 1, 1),
        ("simple_tag --policies role", 4, 4),
        ("simple_tag --policies role --eval-learners good", 4, 1),
        ("simple_tag --league 0.2 --num-adversaries 6", 7, 6),
        ("simple_adversary --N 6", 7, 6),
        ("simple_adversary --N 6 --eval-num-agents 3", 7, 3),
        ("tag --num-predators 5", 5, 5),
        ("tag --learners prey --num-prey 2", 2, 2),
        ("tag --league 0.2 --num-predators 5", 6, 5),
        ("tag --policies role --num-bots 1", 3, 3),
        ("--settings tag-teams --num-prey 2", 5, 5),
        ("foraging --num-players 3", 3, 3),
    ],
)
def test_a_full_team_stays_full(line, trained, judged):
    config = parse(line)
    assert config.env_args["num_agents"] == trained and config.num_envs % trained == 0
    assert evaluation_envs(config).unwrapped.game.num_agents == judged


def test_a_flag_that_is_also_the_games_must_say_whose_it_is():
    gymnasium.register("Test/Groups-v0", lambda groups=1, seed=0: None)
    with pytest.raises(ValueError, match="write --trainer-groups or --game-groups"):
        parse("Test/Groups-v0 --groups 3")
    config = parse("Test/Groups-v0 --trainer-groups 3 --game-groups 4 --seed 5 --game-seed 6")
    del gymnasium.registry["Test/Groups-v0"]
    assert (config.groups, config.seed, config.env_args) == (3, 5, {"groups": 4, "seed": 6})


# ---- Settings that would change nothing


@pytest.mark.parametrize(
    ("game", "values"),
    [
        ("maze", {"log_std": 0}),
        ("maze", {"conv": [[8, 3, 1]]}),
        ("maze", {"pixel_pool": 2}),
        ("maze", {"scalars": "raw"}),
        ("maze", {"league_every": 5}),
        ("maze", {"league_size": 5}),
        ("maze", {"opening": 2}),
        ("maze", {"groups": 1, "async_step": True}),
        ("maze", {"num_tiles": 0, "tile_features": 2}),
        ("cartpole", {"tile_features": 2}),
        ("cartpole", {"tile_tables": [[0, 1]]}),
        ("cartpole", {"tile_pairs": 2}),
        ("cartpole", {"sparse": True}),
        ("cartpole", {"hidden": [8, 4], "residual": True}),
        ("cartpole", {"hidden": [8, 8], "device": "cpu", "precision": "bfloat16"}),
        (TAXI, {"num_tiles": 2}),
        ("Blackjack-v1", {"tile_features": 2}),
        ("pong", {"env_args": {"obs_type": "pixels"}, "num_tiles": 4}),
    ],
)
def test_a_setting_that_would_change_nothing_is_refused_by_name(game, values, tmp_path):
    message = f"{[*values][-1]} needs .*, and has no effect here"
    with pytest.raises(ValueError, match=message):
        make_config(game, **values)
    with pytest.raises(ValueError, match=f"mine.json: {message}"):
        read(tmp_path, json.dumps({"env_id": game, **values}))


def test_an_inherited_setting_stays_harmless(tmp_path):
    assert make_config("maze", "pendulum").log_std == 0
    (tmp_path / "mine.json").write_text('{"extends": "pong-league", "league_every": 5}')
    assert make_config(settings=tmp_path / "mine.json", league=0).league_every == 5
    (tmp_path / "mine.json").write_text('{"tile_features": 3}')
    assert make_config("maze", tmp_path / "mine.json").tile_features == 3
    assert make_config("survival", env_args={"obs_type": "pixels"}).conv == ((16, 7, 7), (16, 3, 1))
    config = make_config(settings="survival-codes", env_args={"obs_type": "pixels"})
    assert config.num_tiles is None
