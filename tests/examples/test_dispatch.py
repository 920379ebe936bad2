"""Microgrid from a user's file to a trained run, its comparison and its plot."""

import json
import zipfile

import pandas as pd
import pytest

from benchmarks import microgrid
from examples import dispatch
from ocean_envs import cli, training
from ocean_envs.games.microgrid.profiles import generated


def three_weeks(home):
    data = generated().between("2021-06-01", "2021-06-22")
    columns = {name: data[f"{name}_{home}"] for name in ("load", "solar")}
    return pd.DataFrame({"time": data.time, **columns, "price": data["price"]})


def test_a_run_keeps_its_data_and_is_judged_on_later_dates(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    three_weeks(1).to_csv("site.csv", index=False)
    flags = "--data site.csv --end 2021-06-08"
    flags += " --run-dir run --total-steps 1024 --num-envs 32 --rollout-steps 32 --threads 1"
    assert not cli.main(["train", "microgrid", *flags.split()])
    assert "<site.csv: 504 rows, digest" in capsys.readouterr().out

    three_weeks(2).to_csv("site.csv", index=False)
    with pytest.raises(ValueError, match=r"trained with data=<site\.csv.*cannot go on"):
        training.train(resume="run", env_args={"data": "site.csv"}, total_steps=2048)
    (tmp_path / "site.csv").unlink()
    assert training.train(resume="run", total_steps=2048).steps == 2048
    assert not cli.main(["evaluate", "run", "--num-envs", "4", "--json", "results.json"])

    capsys.readouterr()
    dispatch.main(["run", "--plot", "week.png"])
    title, _, *lines = capsys.readouterr().out.splitlines()
    shares = {line.split()[0]: float(line.split()[-1].rstrip("%")) for line in lines}
    assert title == "Means of 2 billing periods"
    assert shares["policy"] < shares["rule"] < shares["bound"] == 100 and shares["idle"] == 0
    assert (tmp_path / "week.png").read_bytes().startswith(b"\x89PNG")


def test_the_benchmark_reads_a_package_and_holds_its_last_months_out(tmp_path, monkeypatch):
    home, year = {"pv": {"attributes": {"nominal_power": 4}}}, generated().between(0, 6900)
    readings = {"Equipment Electric Power [kWh]": year["load_1"]}
    readings["Solar Generation [W/kW]"] = 250 * year["solar_1"]
    files = {
        "schema.json": json.dumps({"buildings": {"1": home | {"energy_simulation": "1.csv"}}}),
        "pricing.csv": pd.DataFrame({"price": year["price"]}).to_csv(index=False),
        "1.csv": pd.DataFrame(readings).to_csv(index=False),
    }
    with zipfile.ZipFile(tmp_path / "data.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(f"{microgrid.FOLDER}/{name}", text)
    monkeypatch.chdir(tmp_path)
    assert microgrid.citylearn(tmp_path / "data.whl")["solar_1"] == pytest.approx(year["solar_1"])
    microgrid.main(["--wheel", "data.whl", "--steps", "1024", "--json", "out.json"])
    stored = json.loads((tmp_path / "out.json").read_text())["learning"]
    assert stored["periods"] == 2 and stored["largest_replay_error"] < 1e-4
