"""``ocean export``"""

import argparse

from ocean_envs.training import export, export_all


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", help="a run's folder, or a checkpoint")
    parser.add_argument("path", help="the ONNX file to write; several policies add their names")
    parser.add_argument("--policy", metavar="NAME", help="only this one, of a run with several")
    parser.add_argument("--half", action="store_true", help="store the weights as float16")


def run(args: argparse.Namespace) -> int:
    if args.policy is None:
        files = export_all(args.run, args.path, args.half)
    else:
        files = [export(args.run, args.path, args.policy, args.half)]
    for file in files:
        print(f"Wrote {file} ({file.stat().st_size / 1000:,.0f} kB).")
    return 0
