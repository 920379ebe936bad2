"""``ocean export``"""

import argparse

from ocean_envs.training import export


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", help="a run's folder, or a checkpoint")
    parser.add_argument("path", help="the ONNX file to write")


def run(args: argparse.Namespace) -> int:
    path = export(args.run, args.path)
    print(f"Wrote {path} ({path.stat().st_size / 1000:,.0f} kB).")
    return 0
