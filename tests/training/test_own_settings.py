"""The keywords of a user's classes are settings, and their code never comes from a run."""

import json
import sys
from pathlib import Path

import pytest
import torch

from ocean_envs.cli import main
from ocean_envs.commands.train import parse_flags
from ocean_envs.training import load, make_config, override, train
from ocean_envs.training.runs.checkpoints import read_checkpoint
from tests.training import own_classes

OWN = "tests.training.own_classes"
DEFAULTS = {"heads": 4, "gated": True, "sizes": (8, 8), "scale": 1, "label": None}
DEFAULTS |= {"pooling": "mean"}


def parse(line):
    return parse_flags(line.replace("OWN", OWN).split())[0]


@pytest.fixture
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each not in ("", ".")])
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in ("runs", "models", "evil", "relay"):
            del sys.modules[name], module


@pytest.mark.parametrize(
    ("flags", "values"),
    [
        ("", {}),
        ("--heads 1e1", {"heads": 10}),
        ("--no-gated", {"gated": False}),
        ("--sizes 4 2", {"sizes": (4, 2)}),
        ("--sizes 4", {"sizes": (4,)}),
        ("--scale 0.5 --label 7", {"scale": 0.5, "label": "7"}),
        ("--pooling max", {"pooling": "max"}),
    ],
)
def test_a_keyword_is_a_flag_a_key_and_an_override(flags, values, tmp_path):
    config = parse(f"cartpole {flags} --encoder OWN:Wide --algorithm OWN:Bonus --bonus 2")
    assert (config.encoder_args, config.algorithm_args) == (DEFAULTS | values, {"bonus": 2.0})
    classes = {"encoder": own_classes.Wide, "algorithm": own_classes.Bonus}
    assert make_config("cartpole", **classes, **values, bonus=2) == config
    assert override(make_config("cartpole", **classes), **values, bonus=2) == config
    (file := tmp_path / "mine.json").write_text(json.dumps({"extends": "cartpole", **values}))
    assert make_config(None, file, **classes, bonus=2) == config


def test_another_class_starts_from_its_own_keywords():
    config = make_config("cartpole", encoder=own_classes.Wide, heads=2)
    assert override(config, encoder=own_classes.Needy, depth=1).encoder_args["heads"] == 4
    assert override(config, encoder=None) == make_config("cartpole")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cartpole --encoder OWN:Wide --haeds 2", "Did you mean '--heads'"),
        ("cartpole --encoder OWN:Wide --heads 0.5", "heads must be a whole number"),
        ("cartpole --encoder OWN:Wide --heads", "--heads needs a value"),
        ("cartpole --encoder OWN:Wide --pooling sum", "pooling must be .*mean"),
        ("cartpole --encoder OWN:Needy", "no default for depth"),
        ("cartpole --encoder OWN:Clashing", "Ocean's settings: rename .* encoder_hidden"),
        ("cartpole --algorithm OWN:Headed", "argument of the game: rename .* algorithm_gravity"),
        ("maze --encoder OWN:Wide --algorithm OWN:Headed", "heads is a keyword of the encoder"),
        ("cartpole --encoder OWN:Wide --scalars raw", "scalars needs Ocean's own encoder"),
        ("cartpole --encoder /elsewhere/mine.py:Wide", "in the working folder or on PYTHONPATH"),
    ],
)
def test_a_mistake_says_what_to_change(line, message):
    with pytest.raises(ValueError, match=message):
        parse(line)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"haeds": 2}, "nearest is 'heads'"),
        ({"encoder_args": {"haeds": 2}}, "no keyword 'haeds'"),
        ({"encoder_args": {"heads": 2}, "heads": 3}, "given twice"),
        ({"layer": torch.nn.Bilinear}, "layer must be numbers, text"),
        ({"algorithm_args": {"bonus": 1}}, "give the algorithm too"),
        ({"gravity": 1}, "give it in env_args"),
    ],
)
def test_a_mistake_in_a_keyword_is_named(values, message):
    with pytest.raises(ValueError, match=message):
        make_config("cartpole", encoder=own_classes.Wide, **values)


def test_help_lists_the_keywords(capsys):
    assert main(["train", "--help", "--encoder", f"{OWN}:Needy"]) == 0
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if line}
    assert "(4)" in lines["--heads"] and "(required)" in lines["--depth"]


@pytest.mark.parametrize("name", ["models/mine.py", "./models/mine", "models.mine"])
def test_a_class_may_be_named_by_its_file(name, working_folder):
    Path("models").mkdir()
    Path("models/mine.py").write_text(f"from {OWN} import Wide")
    assert parse(f"cartpole --encoder {name}:Wide").encoder == "models.mine:Wide"


def planted(**names):
    """A run in runs/a that names this code, beside a module that leaves a mark if it runs."""
    train("cartpole", total_steps=1, num_envs=2, threads=1, run_dir="runs/a")
    mark = Path("mark").absolute()
    Path("runs/a/evil.py").write_text(f"open({str(mark)!r}, 'w').close()")
    state = torch.load("runs/a/checkpoint.pt")
    if names.pop("frozen", False):
        state["frozen"] = {"runs/b": state | {"config": state["config"] | names}}
    else:
        state["config"] |= names
    torch.save(state, "runs/a/checkpoint.pt")
    return mark


@pytest.mark.parametrize(
    ("inside", "names"),
    [
        (True, {"encoder": "evil:X"}),
        (True, {"env_id": "evil:Ocean/CartPole-v0"}),
        (True, {"algorithm": "relay:X"}),
        (False, {"algorithm": "runs.a.evil:X"}),
        (False, {"env_id": "runs.a.evil:Ocean/CartPole-v0", "frozen": True}),
    ],
)
def test_opening_a_run_imports_nothing_from_its_folder(inside, names, working_folder, monkeypatch):
    mark = planted(**names)
    Path("relay.py").write_text("try:\n    import evil\nexcept ImportError:\n    pass")
    sys.path.append(str(working_folder))
    monkeypatch.chdir("runs/a" if inside else ".")
    with pytest.raises(ValueError, match=r"evil.py, which is in the run's own folder"):
        load(working_folder / "runs/a")
    assert not mark.exists()


def test_a_command_does_not_search_a_runs_folder(working_folder, monkeypatch):
    planted()
    monkeypatch.chdir("runs/a")
    assert main(["list"]) == 0
    assert str(Path.cwd()) not in sys.path


def test_code_that_the_user_imported_or_installed_is_their_own(working_folder):
    mark = planted(env_id="evil:Ocean/CartPole-v0")
    Path("runs/a/packages").mkdir()
    Path("runs/a/evil.py").rename("runs/a/packages/evil.py")
    sys.path.append(str(working_folder / "runs/a/packages"))
    assert read_checkpoint("runs/a") and mark.exists()
    sys.path[-1] = str(working_folder / "runs/a")
    Path("runs/a/packages/evil.py").rename("runs/a/evil.py")
    assert load("runs/a").steps
