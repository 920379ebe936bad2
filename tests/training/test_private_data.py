"""A run's data lies beside its checkpoint, so that sharing the checkpoint shares none."""

import gc
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import torch

from ocean_envs import cli, policies, training
from ocean_envs.core.series import Data, read_series
from ocean_envs.training.runs import data, folders
from ocean_envs.training.runs.checkpoints import read_checkpoint
from ocean_envs.training.runs.run import save

#: Trained on OURS and evaluated on OTHER, beside a frozen run that was trained on OURS too.
OLD = Path(__file__).with_name("supplychain-format-3.pt")
OURS, OTHER = 30.0 + np.arange(40) * 7 % 11, 31.0 + np.arange(40) * 5 % 7
SMALL = {"total_steps": 64, "num_envs": 4, "rollout_steps": 16, "threads": 1, "hidden": (8,)}

pytestmark = pytest.mark.usefixtures("surroundings")


def written(name, demand):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(["demand", *map(str, demand)]))
    return str(Path(name).resolve())


def leaks(path, *columns):
    """Whether any value in the checkpoint, however deep, has some of these numbers."""
    text = repr(torch.load(path, weights_only=True))
    forms = [(repr(each[:4].tobytes())[2:-1], str(each[:4].tolist())[1:-1]) for each in columns]
    return "secret" in text or any(form in text for pair in forms for form in pair)


def shared(run):
    """The checkpoint alone, with no series left in memory to answer to its labels."""
    gc.collect()
    Data._in_use.clear()
    Path("elsewhere").mkdir()
    return shutil.copy(Path(run, "checkpoint.pt"), "elsewhere")


def held(run, group="env_args"):
    return getattr(read_checkpoint(run)["config"], group)["data"].series["demand"].tolist()


def trained(folder="run", **more):
    arguments = {"env_args": {"data": written("secret/sales.csv", OURS), "num_agents": 2}}
    arguments["eval_args"] = {"data": OTHER}
    training.train("supplychain", run_dir=folder, **arguments, **SMALL, **more)
    shutil.rmtree("secret")
    return folder


def test_the_data_is_in_the_folder_and_not_in_the_checkpoint_or_its_frozen_runs():
    trained(lineup={"depot1": f"./{trained('first')}"})
    assert read_checkpoint("run")["frozen"] and not leaks("run/checkpoint.pt", OURS, OTHER)
    shutil.rmtree("first")
    Path("run").rename("moved")
    assert (held("moved"), held("moved", "eval_args")) == (OURS.tolist(), OTHER.tolist())
    assert training.train(resume="moved", total_steps=128).steps >= 128


def test_an_old_checkpoint_opens_whole_and_gives_up_its_data_when_saved():
    Path("run").mkdir()
    shutil.copy(OLD, "run/checkpoint.pt")
    assert leaks("run/checkpoint.pt", OURS) and held("run") == OURS.tolist()
    training.train(resume="run", total_steps=256)
    assert not leaks("run/checkpoint.pt", OURS, OTHER)
    assert (held("run"), held("run", "eval_args")) == (OURS.tolist(), OTHER.tolist())
    assert not cli.main(["evaluate", shared("run"), "--data", written("new.csv", OURS * 3)])


def test_a_checkpoint_alone_says_what_it_lacks_and_takes_other_data(capsys):
    alone = shared(trained())
    for words in (["evaluate", alone], ["record", alone, "a.gif"], ["train", "--resume", alone]):
        assert cli.main(words) == 2
        message = capsys.readouterr().err
        assert "40 rows, digest" in message and ".npz" in message and "--data FILE" in message
    other = ["--data", written("new.csv", OURS * 3)]  # whose own largest order would be another
    assert not cli.main(["evaluate", alone, *other])
    assert not cli.main(["record", alone, "a.gif", "--steps", "2", *other])
    assert cli.main(["train", "--resume", alone, *other]) == 2
    again = ["--data", written("again.csv", OURS), "--total-steps", "128"]
    assert cli.main(["train", "--resume", alone, *again]) == 2  # it must not be scored on OURS
    assert "--eval-data FILE" in capsys.readouterr().err
    assert not cli.main(["train", "--resume", alone, *again, "--eval-data", other[1]])
    assert held(alone) == OURS.tolist()


def test_a_checkpoint_alone_is_exported_and_saved_again():
    time = np.arange("2024-03-01", "2024-03-05", dtype="M8[h]")
    columns = dict.fromkeys(("load", "solar", "price", "sell_price"), np.arange(96) / 7)
    arguments = {"data": read_series({"time": time} | columns), "days": 1, "start": "2024-03-03"}
    whole = training.train("microgrid", env_args=arguments, run_dir="run", **SMALL)
    save(training.load(alone := shared("run")), alone)
    model = training.export(alone, "alone.onnx").read_bytes()
    assert policies.load("alone.onnx").config.withheld == ("data", "end", "start")
    assert b"2024-03" not in model
    assert b"digest" not in model and not list(Path("elsewhere").glob("data-*"))
    assert all(
        map(torch.equal, training.load(alone).policy.parameters(), whole.policy.parameters())
    )


def test_a_branch_and_a_rescue_keep_the_data(monkeypatch):
    training.train(resume=trained(), run_dir="branch", total_steps=128)
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    folders._rescue(training.load("run"))
    shutil.rmtree("run")
    assert held("branch") == held(next(Path().glob("ocean-run-*"))) == OURS.tolist()


def test_a_config_goes_into_a_folder_and_back_and_a_damaged_file_is_named():
    config = training.make_config("supplychain", env_args={"data": OURS})
    stored = data.write_data(config.task, Path())
    assert type(stored.env_args["data"]) is str
    assert data.with_data_from(stored, Path()).env_args["data"].series == read_series(
        OURS, "demand"
    )
    (file,) = Path().glob("data-*.npz")
    file.write_bytes(file.read_bytes().replace(OURS[:1].tobytes(), bytes(8)))
    with pytest.warns(UserWarning, match=f"{file} is damaged"):
        assert type(data.with_data_from(stored, Path()).env_args["data"]) is str
    data.write_data(config, Path())
    assert isinstance(data.with_data_from(stored, Path()).env_args["data"], Data)
