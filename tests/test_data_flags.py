"""The way out that a message offers works, typed as it stands, wherever data is taken."""

import ast
import json
import pickle
import re
import shlex
from pathlib import Path

import gymnasium as gym
import pytest

from ocean_envs import cli, training
from ocean_envs.core.series import read_series

ID = "Ocean/SupplyChain-v0"
CLEAN = {"time": ["2024-02-01", "2024-02-02", "2024-02-03"], "demand": [2, 3, 4]}
NIGHT = [f"2024-03-31 0{hour}:00" for hour in (0, 1, 3)]
SMALL = "--total-steps 32 --num-envs 2 --rollout-steps 16 --threads 1 --eval-envs 2 --eval-steps 3"

pytestmark = pytest.mark.usefixtures("surroundings")


def table(header="time;demand", times=CLEAN["time"], cells=(2, 3, 4), encoding="utf-8"):
    rows = [header, *(f"{time};{cell}" for time, cell in zip(times, cells, strict=True))]
    return "\n".join(rows).encode(encoding)


#: A file, the heading that a user would fill in, and what it holds.
FAULTY = {
    "heading": (table("time;Sold, net (units)"), "Sold, net (units)", CLEAN),
    "day": (table(times=[f"0{day}/02/2024" for day in (1, 2, 3)]), "", CLEAN),
    "decimal": (table(cells=("2,000", 3, 4)), "", CLEAN),
    "utf-16": (table(encoding="utf-16"), "", CLEAN),
    "cp1252": (table("time;Stück", encoding="cp1252"), "Stück", CLEAN),
    "clock": (
        table(times=NIGHT),
        "",
        CLEAN | {"time": [f"{NIGHT[0]}+01", f"{NIGHT[1]}+01", f"{NIGHT[2]}+02"]},
    ),
    "other dates": (table("Due;demand", ["2024-05-17"] * 3), "", {"demand": [2, 3, 4]}),
}


def label_of(name):
    Path("a.csv").write_bytes(FAULTY[name][0])
    return read_series(FAULTY[name][2]).digest


def followed(words, capsys, heading="Sales"):
    """Adds the first flag that each message offers, until the command runs."""
    for _ in range(3):
        if not cli.main(words):
            return words
        message = capsys.readouterr().err.replace("YOUR DEMAND", heading)
        assert not re.search(r"(rename|timezone|dayfirst|decimal|encoding)=", message)
        for flag in dict(
            re.findall(r"(--[a-z-]+) ('[^']*'|[^\s']*[^\s'.]|[.,])", message)[::-1]
        ).items():
            words = [*words, flag[0], *shlex.split(flag[1])]
    raise AssertionError(message)


@pytest.mark.parametrize("name", FAULTY)
def test_in_python(name):
    digest, options = label_of(name), {}
    with pytest.raises(ValueError, match=r"a\.csv") as caught:
        gym.make(ID, data="a.csv")
    message = str(caught.value).replace("YOUR DEMAND", FAULTY[name][1])
    for option, value in re.findall(r'(\w+)=(\{.*?\}|".*?"|True)', message):
        options.setdefault(option, ast.literal_eval(value))
    envs = gym.make_vec(ID, 2, data="a.csv", **options)
    envs.reset(seed=0)
    assert digest in envs.game.config.data
    # The options are no arguments of the game, so the same data in any form takes its snapshots.
    gym.make_vec(ID, 2, data=FAULTY[name][2]).restore(envs.snapshot())
    Path("a.csv").unlink()
    assert pickle.loads(pickle.dumps(envs)).snapshot() == envs.snapshot()


@pytest.mark.parametrize("name", FAULTY)
def test_in_training(name, capsys):
    digest = label_of(name)
    words = ["train", "supplychain", "--data", "a.csv", "--run-dir", "run", *SMALL.split()]
    followed(words, capsys, FAULTY[name][1])
    assert digest in training.load("run").config.env_args["data"]


def test_in_each_command_and_in_a_settings_file(capsys, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("datasets").resolve()))
    Path("clean.csv").write_bytes(table())
    Path("a.csv").write_bytes(table("time;Sales", [f"0{day}/02/2024" for day in (1, 2, 3)]))
    both = f"train supplychain --data clean.csv --eval-data a.csv --run-dir run {SMALL}"
    assert "--eval-dayfirst" in followed(both.split(), capsys)
    for command in (
        "evaluate run",
        "watch run --steps 2 --fps 1000",
        "record supplychain a.gif --steps 2",
        "collect supplychain mine/sales-v0 --steps 6 --num-envs 1",
        "bench supplychain --num-envs 2 --rounds 1 --seconds 0.01",
    ):
        words = followed([*command.split(), "--data", "a.csv"], capsys)
        assert words[-4:] == ["--rename", "Sales=demand", "--dayfirst", "true"]
    assert cli.main(["play", "supplychain", "--data", "a.csv", "--rename", "Sales=demand"]) == 2
    assert "--dayfirst true" in capsys.readouterr().err

    arguments = {"data": "a.csv", "rename": {"Sales": "demand"}, "dayfirst": True}
    for in_file in (arguments.keys(), {"data", "rename"}, {"dayfirst"}):
        Path("mine.json").write_text(json.dumps({"env_args": {k: arguments[k] for k in in_file}}))
        rest = {name: value for name, value in arguments.items() if name not in in_file}
        config = training.make_config(ID, "mine.json", env_args=rest)
        assert config.env_args["data"].series == read_series(CLEAN)


def test_rename_may_be_given_again():
    Path("a.csv").write_bytes(table("Week;Sales", [1, 2, 4]))
    flags = ["supplychain", "--data", "a.csv", "--rename", "Week=other", "--rename=Sales=demand"]
    assert not cli.main(["train", *flags, "--run-dir", "run", *SMALL.split()])
    assert not cli.main(["record", *flags, "a.gif", "--steps", "1"])


def test_a_unit_that_is_only_misnamed(capsys):
    rows = [f"2024-01-01 {hour:02}:00,1,0,0.3" for hour in range(24)]
    Path("a.csv").write_text("\n".join(["time,Use (avg),solar,price (EUR)", *rows]))
    words = shlex.split("record microgrid a.gif --steps 1 --days 1 --data a.csv --rename Use=load")
    assert followed(words, capsys)[-1] == "Use=load (kW),price (EUR)=price (/kWh)"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"timezone": "UTC"}, "give the data with it"),
        ({"data": read_series(CLEAN), "dayfirst": True}, "is read already"),
        ({"data": [1, 2], "timezone": "UTC"}, "has no dates"),
        ({"data": CLEAN, "timezone": "Berlin"}, "timezone must be"),
        ({"data": CLEAN, "rename": "demand"}, "takes pairs"),
        ({"data": CLEAN, "rename": "sales=demand"}, "no column 'sales' to rename"),
        ({"data": __file__, "encoding": "klingon"}, "cannot be read as 'klingon'"),
    ],
)
def test_an_option_is_used_or_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(ID, **arguments)
