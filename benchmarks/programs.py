"""Other people's programs on an original and on its port: `python -m benchmarks.programs`.

`--python` is an interpreter that has Ocean and examples/requirements/programs.txt.
"""

import argparse
import csv
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.peers.launcher import ROOT
from benchmarks.results import stamp
from benchmarks.speed_page import measured_on
from ocean_envs.cli import run_command
from ocean_envs.files import write_whole
from ocean_envs.training import train

Curve = list[tuple[float, float]]  # seconds, and the mean return then
DOOR_KEY = "MiniGrid-DoorKey-5x5-v0"
EPISODES = 100  # in a mean from rl_zoo3's logs
#: rl_zoo3 looks its recipes up by id, so the port needs the same one under its own.
RECIPE = f"""
import pathlib, rl_zoo3, yaml
path = pathlib.Path(rl_zoo3.__file__).parent / "hyperparams/ppo.yml"
recipes = yaml.safe_load(path.read_text())
hyperparams = dict.fromkeys(("{DOOR_KEY}", "Ocean/{DOOR_KEY}"), recipes["{DOOR_KEY}"])
"""


def output_of(*words: Any, cwd: Any = ROOT) -> str:
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.check_output([*map(str, words)], cwd=cwd, env=one_thread, text=True)


def printed(text: str) -> Curve:
    return [(float(a), float(b)) for a, b in re.findall(r"seconds (\S+) return (\S+)", text)]


def rl_zoo3(python: str, port: bool, seed: int) -> Curve:
    game = [f"Ocean/{DOOR_KEY}", "--env-kwargs", "mission:True"] if port else [DOOR_KEY]
    with tempfile.TemporaryDirectory() as folder:
        write_whole(Path(folder, "recipe.py"), RECIPE)
        flags = f"--algo ppo --conf-file recipe --gym-packages ocean_envs --seed {seed}".split()
        output_of(python, "-m", "rl_zoo3.train", *flags, "--env", *game, cwd=folder)
        logs = [x.read_text().splitlines()[1:] for x in Path(folder).rglob("*.monitor.csv")]
    ended = sorted((float(x["t"]), float(x["r"])) for log in logs for x in csv.DictReader(log))
    return [
        (ended[end][0], statistics.mean(total for _, total in ended[end - EPISODES : end]))
        for end in range(EPISODES, len(ended), 10)
    ]


def torch_ac(python: str, port: bool, seed: int) -> Curve:
    game = "Ocean/" * port + DOOR_KEY
    return printed(output_of(python, "examples/torch_ac_ppo.py", game, "--seed", seed))


def benchmarl(python: str, port: bool, seed: int) -> Curve:
    flags = ["--seed", seed, "--frames", 48_000, *["--original"] * (not port)]
    return printed(output_of(python, "examples/benchmarl_mappo.py", *flags))


def ocean_train(python: str, port: bool, seed: int) -> Curve:
    game = "Ocean/" * port + DOOR_KEY
    run = train(game, seed=seed, threads=1, total_steps=600_000, report_seconds=0)
    return [(x["seconds"], x["episode_return"]) for x in run.history if "episode_return" in x]


#: Each program's task, and the mean return to reach.
PROGRAMS: dict[str, tuple[Callable[[str, bool, int], Curve], str, float]] = {
    "rl_zoo3's PPO recipe": (rl_zoo3, DOOR_KEY, 0.9),
    "torch-ac's PPO": (torch_ac, DOOR_KEY, 0.9),
    "BenchMARL's MAPPO": (benchmarl, "simple_spread-v4", -22),
    "`ocean train`": (ocean_train, DOOR_KEY, 0.9),
}


def measure(python: str, seeds: int) -> dict[str, Any]:
    rows = []
    for name, (program, task, score) in PROGRAMS.items():
        row: dict[str, Any] = {"program": name, "task": task, "score": score}
        for side, port in (("original", False), ("port", True)):
            curves = [program(python, port, seed) for seed in range(seeds)]
            row[side] = [next((t for t, mean in each if mean >= score), None) for each in curves]
            row[f"{side}_last"] = [each[-1] for each in curves]
        print(row, flush=True)
        rows.append(row)
    return {"rows": rows} | stamp()


def page(stored: dict[str, Any], docs: Path) -> str:
    def times(row: dict[str, Any], side: str) -> str:
        return ", ".join(
            f"not in {seconds:.3g} ({last:.3g})" if each is None else f"{each:.3g}"
            for each, (seconds, last) in zip(row[side], row[f"{side}_last"], strict=True)
        )

    lines = [
        f"| {x['program']} | {x['task']} | {x['score']} | "
        f"{times(x, 'original')} | {times(x, 'port')} |"
        for x in stored["rows"]
    ]
    return "\n".join(
        [
            "Seconds until the mean return in training reaches a score, for each seed, with one "
            "thread of PyTorch. Only the id and its arguments change. The first three step one "
            "world at a time, and spend most of their time in their networks. A run that "
            "did not reach the score has its last return in brackets.",
            "",
            "| program | task | score | on the original | on the port |",
            "|---|---|---|---|---|",
            *lines,
            "",
            measured_on(stored),
        ]
    )


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--json", type=Path, default=ROOT / "benchmarks/measured/programs.json")
    args = parser.parse_args(flags)
    write_whole(args.json, json.dumps(measure(args.python, args.seeds), indent=1) + "\n")


if __name__ == "__main__":
    run_command(main)
