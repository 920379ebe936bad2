"""Each benchmark of the trainer runs, on a tiny budget, and its section of the page renders."""

import json
import sys

import pytest

from benchmarks import figures, learning, tasks, trainer


def test_they_run_and_their_results_reach_the_page(tmp_path, capsys):
    quick = ["--seeds", "1", "--seconds", "0.05", "--json"]
    trainer.main(["rates", "--only", "cartpole", *quick, str(tmp_path / "rates.json")])
    trainer.main(["strength", "--only", "2048", *quick, str(tmp_path / "strength.json")])
    flags = ["--seeds", "1", "--workers", "1", "--scale", "0.02"]
    learning.main(["cartpole", *flags, "--measured", str(tmp_path / "learning")])
    assert "target 25,000: missed" in capsys.readouterr().out

    race = json.loads((tmp_path / "learning" / "cartpole.json").read_text())
    assert race["random"] < 30 and race["bot"] == 500
    assert race["reached"] == (race["ours"][0]["score"] >= 497)
    (tmp_path / "img").mkdir()
    page = "".join(figures.pages(tmp_path, tmp_path).values())
    assert page.count("\n| cartpole |") == 2 and page.count("\n| 2048 |") == 1
    assert f"| {race['ours'][0]['parameters']:,} |" in page


@pytest.mark.parametrize(
    "name",
    [
        "pendulum",
        "pong",
        "tag",
        "speaker-listener",
        "rware-tiny-4ag-mappo",
        "supplychain-lead-time-4",
    ],
)
def test_a_task_keeps_each_seed_and_reaches_the_page(name, tmp_path, monkeypatch):
    if name == "speaker-listener" and sys.version_info < (3, 11):
        pytest.skip("mpe2 needs Python 3.11")
    monkeypatch.setattr(tasks, "TRANSFER_EPISODES", 2)
    flags = [name, "--share", "1e-5", "--threads", "1", "--measured", str(tmp_path), "--seeds"]
    for seed in "121"[: 3 if name == "pendulum" else 1]:
        tasks.main([*flags, seed])
    stored = json.loads((tmp_path / tasks.TASKS[name].part / f"{name}.json").read_text())
    assert [*stored["seeds"]] == (["1", "2"] if name == "pendulum" else ["1"])
    assert tasks.TASKS[name].targets.keys() <= stored["seeds"]["1"]["figures"].keys()
    assert f"\n| {name} | 1 |" in figures.pages(tmp_path, tmp_path)["studies.md"]
