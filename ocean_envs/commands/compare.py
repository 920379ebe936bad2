"""``ocean compare``"""

import argparse
from pathlib import Path

from ocean_envs.experiments.comparison import Comparison
from ocean_envs.experiments.groups import gather
from ocean_envs.experiments.report import csv_paths, write_report
from ocean_envs.experiments.summary import summarise
from ocean_envs.files import check_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", metavar="FOLDER", help='a run, a suite\'s results, or "reference"')
    add("--out", type=Path, default="report.html", metavar="FILE", help="(default report.html)")


def run(args: argparse.Namespace) -> int:
    path = check_writable(args.out.expanduser(), ".html", ".htm")
    tables = [check_writable(each) for each in csv_paths(path)]
    comparison = Comparison(gather(args.folders))
    write_report(comparison, path)
    summarise(comparison)
    print(f"Wrote {path}, with its data in {' and '.join(map(str, tables))}")
    return 0
