"""Training beside another installation of Ocean: `python -m benchmarks.beside OTHER/bin/python`.

Both train each shipped setting for the same steps, in turns, with their default threads. Neither
is slower to a score if its time is no longer and its score no lower.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from statistics import fmean, median
from typing import Any

from ocean_envs.cli import run_command
from ocean_envs.training.settings.files import shipped

#: It uses only what the manual shows, and so runs on any release.
WORKER = """
import json, sys
from ocean_envs import training
for line in sys.stdin:
    run = training.train(**json.loads(line), device="cpu", report_seconds=1e9)
    played = training.evaluate(run.config, run, seed=1, eval_limit=1000)
    score = played.get(run.config.measure or "score", played["return"])
    print(json.dumps({"steps": run.steps, "seconds": run.seconds, "score": score}), flush=True)
"""


def ask(worker: Any, **settings: Any) -> dict[str, float]:
    print(json.dumps(settings), file=worker.stdin, flush=True)
    if not (line := worker.stdout.readline()):
        raise OSError(f"{worker.args[0]} stopped at {settings}")
    return json.loads(line)


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter of the other installation")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="settings to run")
    parser.add_argument("--seconds", type=float, default=2.0, help="about, for each run")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args(flags)
    with ExitStack() as stack:
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        pipes["cwd"] = stack.enter_context(tempfile.TemporaryDirectory())  # not this checkout
        workers = [
            stack.enter_context(subprocess.Popen([python, "-c", WORKER], **pipes))
            for python in (sys.executable, args.python)
        ]
        print(f"{'':28}{'steps':>12}{'our speed over theirs':>23}{'our score':>11}{'theirs':>11}")
        for name in args.only or shipped():
            trial = ask(workers[0], settings=name, seconds=args.seconds / 4)
            steps = round(trial["steps"] * args.seconds / trial["seconds"])
            pairs = [
                [ask(each, settings=name, total_steps=steps, seed=seed) for each in workers]
                for seed in range(1, args.seeds + 1)
            ]
            speed = median(theirs["seconds"] / ours["seconds"] for ours, theirs in pairs)
            scores = (fmean(run["score"] for run in runs) for runs in zip(*pairs, strict=True))
            cells = "".join(f"{score:>11,.4g}" for score in scores)
            print(f"{name:28}{steps:>12,}{speed:>23.2f}{cells}", flush=True)


if __name__ == "__main__":
    run_command(main)
