"""What a benchmark finds, and how that is stored."""

import argparse
import datetime
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ocean_envs.commands.timing import Settings, hardware, short_number
from ocean_envs.files import write_whole


class Unavailable(Exception):
    """Something cannot be measured here. The message says why, and goes in the report."""


@dataclass(frozen=True)
class Target:
    """A bound on a ratio. A guide is a bound that depends on the machine or on taste."""

    bound: float
    at_most: bool = False
    guide: bool = False

    def is_met(self, ratio: float) -> bool:
        return ratio <= self.bound if self.at_most else ratio >= self.bound

    def __str__(self) -> str:
        side = "at most" if self.at_most else "at least"
        return f"{side} {short_number(self.bound)}" + (" (guide)" if self.guide else "")


@dataclass(frozen=True)
class Result:
    """One of our figures beside one comparison. A figure that is `None` was not measured."""

    game: str
    topic: str
    case: str
    unit: str
    rows: int = 0  # the batch size, for the chart
    against: str = ""
    kind: str = ""
    target: str = ""
    verdict: str = "reported"  # or met, missed or skipped
    ours: float | None = None
    theirs: float | None = None
    ratio: float | None = None
    spread: float | None = None
    note: str = ""


def stamp() -> dict[str, Any]:
    """When and where something was measured."""
    return {"date": datetime.date.today().isoformat(), "hardware": hardware()}


def run_parts(
    flags: list[str], about: str | None, parts: Mapping[str, Callable[[], Any]], folder: Path
) -> None:
    """A command line that runs the parts that it names, and stores the rows that each gives."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--measured", type=Path, default=folder)
    args = parser.parse_args(flags)
    args.measured.mkdir(exist_ok=True)
    for name in args.parts:
        if rows := parts[name]():
            print(*rows, sep="\n", flush=True)
            text = json.dumps(stamp() | {"rows": rows}, indent=1)
            write_whole(args.measured / f"{name}.json", text + "\n")


def report(settings: Settings, results: list[Result]) -> dict[str, Any]:
    return stamp() | {
        "settings": asdict(settings),
        "results": [asdict(result) for result in results],
    }


def results_of(stored: dict[str, Any]) -> list[Result]:
    return [Result(**fields) for fields in stored["results"]]


def cell(value: float | None, unit: str = "") -> str:
    return "-" if value is None else f"{short_number(value)} {unit}".strip()


def ratio_cell(result: Result) -> str:
    """A miss gets more digits if it would otherwise read the same as its target."""
    text = cell(result.ratio)
    return (
        f"{result.ratio:.6g}"
        if result.verdict == "missed" and text in result.target.split()
        else text
    )


def table_rows(results: list[Result]) -> list[list[str]]:
    """Returns a heading and a row for each result. What the row above has said is left blank."""
    rows = [["game", "case", "ours", "beside", "theirs", "ratio", "target", "verdict"]]
    above = None
    for result in results:
        ours = [result.game, result.case, cell(result.ours, result.unit)]
        rows.append(
            [
                *(["", "", ""] if ours == above else ours),
                result.against,
                cell(result.theirs, result.unit),
                ratio_cell(result),
                result.target,
                f"{result.verdict}: {result.note}" if result.note else result.verdict,
            ]
        )
        above = ours
    return rows
