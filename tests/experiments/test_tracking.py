"""Weights & Biases, offline. The tests read back the files that `wandb sync` would send."""

import json
from pathlib import Path

import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

from ocean_envs.experiments import sweep_report
from tests.command_line import ocean
from tests.experiments.helpers import keep_in_this_process, trainer_file

pytestmark = pytest.mark.usefixtures("surroundings")


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    keep_in_this_process(monkeypatch)
    for name, value in {"MODE": "offline", "ERROR_REPORTING": "false", "CONSOLE": "off"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "home"))
    yield
    wandb.teardown()


def logged(folder):
    """The one run in the folder, and its rows. A short file has no record split over blocks."""
    wandb.teardown()
    (path,) = Path(folder).glob("wandb/offline-run-*/*.wandb")
    data, place, records = path.read_bytes(), 7, []
    while place < len(data):  # a checksum, a length and a kind come before each record
        size = int.from_bytes(data[place + 4 : place + 6], "little")
        records.append(Record.FromString(data[place + 7 : (place := place + 7 + size)]))
    rows = [
        {item.key or item.nested_key[0]: json.loads(item.value_json) for item in each.history.item}
        for each in records
        if each.HasField("history")
    ]
    assert not any(each.HasField("stats") for each in records)  # they name the machine
    return next(each.run for each in records if each.HasField("run")), rows


def test_a_run_logs_its_reports_there_and_to_tensorboard():
    line = "train cartpole --total-steps 64 --num-envs 4 --rollout-steps 8 --eval-envs 4"
    assert ocean(f"{line} --report-seconds 0 --run-dir a --wandb mine") == 0
    run, rows = logged("a")
    assert run.project == "mine" and [row["steps"] for row in rows] == [32, 64]
    assert {item.key: item.value_json for item in run.config.update}["num_envs"] == "4"
    assert list(Path("a").glob("**/events.out.tfevents.*"))


def test_no_path_command_line_or_machine_name_is_sent(monkeypatch):
    monkeypatch.delenv("WANDB_CONSOLE")
    monkeypatch.setattr("socket.gethostname", lambda: "secret-machine")
    Path("secret").mkdir()
    Path("secret/sales.csv").write_text("secret_heading\n" + "3\n4\n" * 150)
    line = "train supplychain --data secret/sales.csv --rename secret_heading=demand --wandb mine"
    line += " --total-steps 32 --num-envs 2 --rollout-steps 16 --eval-envs 2 --run-dir a"
    monkeypatch.setattr("sys.argv", ["ocean", *line.split()])
    assert ocean(line) == 0
    wandb.teardown()
    (sent,) = Path("a").glob("wandb/offline-run-*/*.wandb")
    assert b"<sales.csv: 300 rows" in sent.read_bytes() and b"secret" not in sent.read_bytes()
    assert not list(sent.parent.glob("files/*"))


def test_a_suite_logs_each_runs_curve(tmp_path, monkeypatch):
    monkeypatch.setattr("ocean_envs.commands.suite.write_report", lambda *_: None)
    trainer_file(tmp_path, "spend(make_envs, budget, push_left); return balance")
    line = "suite cartpole --trainer mine.py --total-steps 100 --seeds 1 --points 2 --wandb mine"
    assert ocean(line) == 0
    run, rows = logged("results/mine")
    assert (run.project, run.run_group, run.display_name) == ("mine", "mine", "cartpole-1")
    assert [(row["steps"], round(row["cartpole/score"])) for row in rows] == [(50, 0), (100, 1)]


def test_a_sweep_logs_each_trial(tmp_path, monkeypatch):
    monkeypatch.setattr(sweep_report, "write", lambda *_: None)
    trainer_file(tmp_path, "return balance", ", rate=1")
    Path("space.json").write_text('{"rate": [7]}')
    line = "sweep cartpole --trainer mine.py --space space.json --eval-envs 4 --trials 2 --dir s"
    assert ocean(f"{line} --wandb mine") == 0
    assert [(row["trial"], row["settings/rate"]) for row in logged("s")[1]] == [(0, 7), (1, 7)]
