"""Settings as people type them, and the shipped ones giving way to them."""

import json

import pytest

from ocean_envs import registry
from ocean_envs.evaluation.envs import evaluation_envs, make_envs
from ocean_envs.training import Config, make_config, override, train
from ocean_envs.training.settings.files import shipped
from ocean_envs.training.settings.flags import parse_flags
from tests import toy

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
        ("--hidden 32 16 Taxi-v4", {"hidden": (32, 16), "env_id": "Taxi-v4"}),
        ("--hidden=32,16 --no-anneal", {"hidden": (32, 16), "anneal": False}),
        (
            "--anneal false --residual --log_std -1",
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
        ("maze --size 31", {"eval_args": {"start_level": 10**9}}),
        ("maze --size 31 --eval-size 9", {"eval_args": {"start_level": 10**9, "size": 9}}),
        ("tag --distance-reward 0.1", {"eval_args": {}}),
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
    ],
)
def test_a_mistake_in_a_flag_is_named(line, message):
    with pytest.raises((ValueError, OSError), match=message):
        parse(line)


@pytest.mark.parametrize("flag", ["--layout", "--eval-layout"])
def test_a_layout_is_not_refused_over_a_shipped_size(tmp_path, flag):
    (tmp_path / "maze.txt").write_text(MAZE)
    with pytest.warns(UserWarning, match="left out the settings' size"):
        config = parse(f"maze {flag} @{tmp_path / 'maze.txt'} --total-steps 1 --eval-envs 2")
    trained = make_envs(config.env_id, 1, config.env_args).unwrapped.game.config
    assert (trained.layout is None) == (trained.size == (5, 11)) == (flag == "--eval-layout")
    assert evaluation_envs(config).unwrapped.game.config.layout == MAZE
    assert train(config).steps > 0


def test_a_clash_between_the_users_own_arguments_is_refused():
    with pytest.raises(ValueError, match="leave them out with a layout"):
        train("maze", env_args={"layout": MAZE, "size": 9})


def test_rows_are_rounded_to_shipped_worlds_with_a_word():
    with pytest.warns(UserWarning, match="num_envs is 999, not 1000"):
        assert parse("tag --num-envs 1000").num_envs == 999


def test_an_override_holds_in_evaluation_too():
    config = override(Config("Ocean/Maze-v0", eval_args={"size": 11}), env_args={"size": 31})
    assert evaluation_envs(config).unwrapped.game.config.size == 31


def test_only_a_game_on_ocean_with_no_file_gets_the_tuned_default(tmp_path):
    tuned = make_config(toy.ID, settings="default")
    assert (tuned.optimizer, tuned.env_id) == ("muon", toy.ID)
    assert make_config(toy.ID) == tuned
    assert read(tmp_path, f'{{"extends": "default", "env_id": "{toy.ID}"}}') == tuned
    assert make_config(toy.ID, env_args={"num_agents": 3}).num_envs == 510
    assert make_config("CartPole-v1") == Config("CartPole-v1")
    assert make_config("cartpole").hidden != tuned.hidden


@pytest.mark.parametrize("own", [{"learning_rate": 3e-4}, {"num_envs": 8}, {"total_steps": 60_000}])
def test_a_program_with_its_own_settings_or_few_steps_keeps_the_plain_defaults(own):
    assert make_config(toy.ID, **own) == Config(toy.ID, **own)
    assert make_config(toy.ID, "default", **own).optimizer == "muon"
    assert make_config(toy.ID, total_steps=10**6, seed=3).optimizer == "muon"
