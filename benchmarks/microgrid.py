"""Microgrid beside its targets, on public data: `python -m benchmarks.microgrid`.

The data is that of the CityLearn Challenge 2022: a year of load and solar power from 17 homes in
Fontana, California. pip fetches it in the CityLearn package (MIT licence), by Jose Ramon
Vazquez-Canteli, Kingsley Nweye and Zoltan Nagy, which is read and not installed.
"""

import argparse
import datetime
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.trainer import verdict
from examples import dispatch
from ocean_envs import training
from ocean_envs.cli import run_command
from ocean_envs.commands import timing
from ocean_envs.core.extras import require
from ocean_envs.core.series import Series, read_series
from ocean_envs.files import check_writable, write_whole

PACKAGE, FOLDER = "citylearn==2.1.2", "citylearn/data/citylearn_challenge_2022_phase_all"
FIRST_HOUR = np.datetime64("2016-07-31T23")  # the files give months, weekdays and hours alone
BATTERY = {"capacity": 6.4, "max_power": 5.0}  # as in those homes
#: Where training ends and the judged months begin, and where those end.
MONTHS = {"held-out": ("2017-05-01", None), "tuning": ("2017-03-01", "2017-05-01")}


def citylearn(wheel: Path | None) -> Series:
    if wheel is None:
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--quiet", "--no-deps", "--only-binary=:all:", "--dest", folder]
            subprocess.run([sys.executable, "-m", "pip", "download", *flags, PACKAGE], check=True)
            return citylearn(next(Path(folder).glob("*.whl")))
    pandas = require("pandas", "data")
    with zipfile.ZipFile(wheel) as files:
        homes = json.loads(files.read(f"{FOLDER}/schema.json"))["buildings"].values()
        columns = {"price": pandas.read_csv(files.open(f"{FOLDER}/pricing.csv")).iloc[:, 0]}
        for number, home in enumerate(homes, 1):
            table = pandas.read_csv(files.open(f"{FOLDER}/{home['energy_simulation']}"))
            panels = home["pv"]["attributes"]["nominal_power"]
            columns[f"load_{number}"] = table["Equipment Electric Power [kWh]"]
            columns[f"solar_{number}"] = table["Solar Generation [W/kW]"] * panels / 1000
    return read_series(columns | {"time": FIRST_HOUR + np.arange(len(columns["price"]))})


def speed() -> dict[str, float]:
    settings = timing.Settings()
    steps = timing.random_play(gym.make_vec(dispatch.ID, 4096, copy=False).unwrapped, settings)
    ours, yardstick = (each.value for each in timing.measure([steps, timing.yardstick()], settings))
    ratio = ours / yardstick
    print(f"{ours:,.0f} steps a second, {ratio:.2f}x the yardstick, {verdict(ratio, 0.5)}")
    return {"steps_per_second": ours, "yardstick": yardstick}


def learning(data: Series, args: argparse.Namespace) -> dict[str, Any]:
    split, end = MONTHS[args.months]
    budget = {"total_steps": args.steps} if args.steps else {"seconds": args.seconds}
    budget |= {"threads": args.threads, "seed": args.seed}
    arguments: dict[str, Any] = BATTERY | {"data": data}
    earlier = arguments | {"end": split}
    run = training.train(dispatch.ID, settings=args.settings, env_args=earlier, **budget)
    control = run.config.env_args.get("control", "power")
    periods = dispatch.Periods(**arguments, start=split, end=end, control=control)
    records = periods.compare(training.load_policy(run, greedy=True))
    figures = dispatch.summary(records)
    dispatch.show(figures)
    share, wins = figures["policy"]["share"], records["policy"].saving > records["rule"].saving
    print(f"{share:.3f} of the bound's saving, {verdict(share, 0.8)}")
    print(f"Beating the rule: {'met' if share > figures['rule']['share'] else 'missed'}")
    if args.plot:
        dispatch.plot(periods, records, args.plot)
    return budget | {
        "steps": run.steps,
        "parameters": sum(each.numel() for each in run.policy.parameters()),
        "data": data.digest,
        "months": args.months,
        "periods": len(wins),
        "periods_ahead_of_the_rule": int(wins.sum()),
        "largest_replay_error": periods.replay_error,
        "figures": figures,
    }


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--seconds", type=float, default=300, help="of training")
    budget.add_argument("--steps", type=int, help="of training")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--settings", metavar="FILE", help="in place of the shipped ones")
    parser.add_argument("--months", choices=MONTHS, default="held-out", help="to be judged on")
    parser.add_argument("--wheel", type=Path, help=f"of {PACKAGE}, if you have it")
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="draw the median week")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures here")
    args = parser.parse_args(flags)
    for path in filter(None, (args.plot, args.json)):
        check_writable(path)
    stored = {"date": datetime.date.today().isoformat(), "hardware": timing.hardware()}
    stored |= {"speed": speed(), "learning": learning(citylearn(args.wheel), args)}
    if args.json:
        write_whole(args.json, json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    run_command(main)
