"""``ocean export``"""

import argparse
from pathlib import Path

from ocean_envs.files import check_writable
from ocean_envs.training import export
from ocean_envs.training.runs.run import load_to_play


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", help="a run's folder, or a checkpoint")
    parser.add_argument("path", help="the ONNX file to write; several policies add their names")
    parser.add_argument("--policy", metavar="NAME", help="only this one, of a run with several")


def run(args: argparse.Namespace) -> int:
    path = check_writable(Path(args.path).expanduser(), ".onnx")
    trained = load_to_play(args.run, device="cpu")
    files = {args.policy: path}
    if args.policy is None and len(trained.learners) > 1:
        files = {name: path.with_stem(f"{path.stem}-{name}") for name in trained.learners}
    for name, file in files.items():
        print(f"Wrote {file} ({export(trained, file, name).stat().st_size / 1000:,.0f} kB).")
    return 0
