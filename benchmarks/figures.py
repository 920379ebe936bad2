"""Runs the benchmarks and rewrites their two pages: `python -m benchmarks.figures [part ...]`.

Each part keeps its results in benchmarks/measured/, so one can be measured again without the rest.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import (
    experiments_page,
    meadow,
    onefile,
    papers,
    programs,
    speed,
    speed_page,
    training_page,
)
from benchmarks.peers.launcher import ROOT
from benchmarks.results import report, stamp
from ocean_envs.cli import run_command
from ocean_envs.commands.bench import settings_from
from ocean_envs.files import write_whole

Stored = dict[str, Any]
ONLY_BY_NAME = {"gpu", "cores", "programs", "papers"}  # they need another machine or packages


@dataclass(frozen=True)
class Part:
    """One section of the page.

    `measure` takes the command line and returns what JSON can hold, or None if it has stored that
    itself, in a file or a folder of the part's name. `render` takes what was stored and the docs
    folder, saves its charts under img/ there, and returns the Markdown below the title.
    """

    name: str
    title: str
    measure: Callable[[argparse.Namespace], Stored | None]
    render: Callable[[Stored, Path], str]


def speed_part(topic: str, title: str, render: Callable[[Stored, Path], str]) -> Part:
    def measure(args: argparse.Namespace) -> Stored:
        settings = settings_from(args)
        cases = speed.select(topics=[topic], peers=not args.no_peers)
        return report(settings, speed.run_cases(cases, settings))

    return Part(
        topic, title, measure, lambda stored, docs: render(stored, docs) + speed_page.origin(stored)
    )


def run_module(*words: str) -> None:
    """Training gets a process of its own, free of the speed benchmarks' pinning to one core."""
    subprocess.run([sys.executable, "-m", *words], cwd=ROOT, check=True)


def measure_snake_training(args: argparse.Namespace) -> Stored:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "training.json")
        run_module("benchmarks.training", "--json", str(path))
        stored = json.loads(path.read_text())
    return stored | stamp()


def measure_learning(args: argparse.Namespace) -> None:
    run_module("benchmarks.learning", "--measured", str(args.measured / "learning"))


def measure_worlds(args: argparse.Namespace) -> None:
    run_module("benchmarks.worlds", "--json", str(args.measured / "worlds.json"))


def measure_extending(args: argparse.Namespace) -> None:
    run_module("benchmarks.extending", "--json", str(args.measured / "extending.json"))


def measure_programs(args: argparse.Namespace) -> None:
    run_module("benchmarks.programs", "--json", str(args.measured / "programs.json"))


def trainer_part(name: str, title: str) -> Part:
    def measure(args: argparse.Namespace) -> None:
        run_module("benchmarks.trainer", name, "--json", str(args.measured / f"{name}.json"))

    return Part(name, title, measure, getattr(training_page, name))


def tasks_part(name: str, title: str) -> Part:
    def measure(args: argparse.Namespace) -> None:
        run_module("benchmarks.tasks", name, "--measured", str(args.measured))

    return Part(name, title, measure, getattr(training_page, name))


def experiments_part(name: str, title: str) -> Part:
    def measure(args: argparse.Namespace) -> None:
        with tempfile.TemporaryDirectory() as runs:
            run_module("benchmarks.experiments", name, f"--measured={args.measured}", "--dir", runs)

    return Part(name, title, measure, getattr(experiments_page, name))


def folder_part(name: str, title: str, module: Any, *parts: str) -> Part:
    def measure(args: argparse.Namespace) -> None:
        run_module(module.__name__, *parts, "--measured", str(args.measured / name))

    return Part(name, title, measure, lambda x, docs: module.page(x, docs) + origins(x))


def origins(stored: Stored) -> str:
    return "\n\n" + " ".join(dict.fromkeys(map(speed_page.measured_on, stored.values())))


FIGURES = [
    speed_part("games", "Each game beside its peers", speed_page.games),
    speed_part("ports", "Each port beside its original", speed_page.ports),
    speed_part("alone", "A port's one world", speed_page.alone),
    folder_part("papers", "The benchmarks of recent papers", papers, *papers.PARTS),
    folder_part("meadow", "Meadow", meadow, "speed", "evolution", "survival"),
    speed_part("limits", "Beside plain C", speed_page.limits),
    Part("onefile", "Games in one file", lambda x: onefile.measure(settings_from(x)), onefile.page),
    speed_part("sizes", "Batch sizes", speed_page.sizes),
    speed_part("apis", "Through each API", speed_page.apis),
    speed_part("threads", "Two threads", speed_page.threads),
    speed_part("cores", "Many threads", speed_page.cores),
    trainer_part("rates", "Training speed"),
    Part("training", "Beside other trainers", measure_snake_training, training_page.snake),
    trainer_part("gpu", "Training on a GPU"),
    Part("programs", "The ports in other programs", measure_programs, programs.page),
]
STUDIES = [
    Part("learning", "Time to score", measure_learning, training_page.learning),
    trainer_part("strength", "Longer runs"),
    Part("extending", "With your own code", measure_extending, training_page.extending),
    tasks_part("ported", "Training on the ports"),
    tasks_part("teams", "Self-play and teams"),
    tasks_part("industry", "Training on a supply chain"),
    tasks_part("randomization", "Flying craft that are not known"),
    experiments_part("trainers", "Trainers on the quick suite"),
    experiments_part("prediction", "Do a few tasks predict the rest?"),
    experiments_part("defaults", "One default for all games"),
    experiments_part("tuning", "A sweep of 1,000 trials"),
    experiments_part("scale", "A long study"),
    Part("worlds", "Copies, planning and datasets", measure_worlds, speed_page.worlds),
    speed_part("growth", "As worlds grow", speed_page.growth),
]
PARTS = FIGURES + STUDIES
OF_STUDIES = """# Studies

What `ocean train` learns and how soon, and the measurements behind its defaults and suites.
[Figures](figures.md) has the speeds, and defines the yardstick.
`python -m benchmarks.figures` rewrites both pages."""


def sections(parts: list[Part], measured: Path, docs: Path) -> Iterator[str]:
    """A part that has not been measured has none."""
    for part in parts:
        path = measured / f"{part.name}.json"
        files = {x.stem: json.loads(x.read_text()) for x in path.with_suffix("").glob("*.json")}
        if stored := json.loads(path.read_text()) if path.exists() else files:
            yield f"## {part.title}\n\n{part.render(stored, docs)}"


def pages(measured: Path, docs: Path) -> dict[str, str]:
    figures = [speed_page.INTRODUCTION, *sections(FIGURES, measured, docs), speed_page.method()]
    texts = {"figures.md": figures, "studies.md": [OF_STUDIES, *sections(STUDIES, measured, docs)]}
    return {name: "\n\n".join(map(str.strip, each)) + "\n" for name, each in texts.items()}


def main(argv: list[str] | None = None) -> int:
    names = [part.name for part in PARTS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.figures", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"measure only these: {', '.join(names)}")
    parser.add_argument("--render-only", action="store_true", help="use the stored results")
    parser.add_argument("--measured", type=Path, default=ROOT / "benchmarks" / "measured")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs")
    speed.add_arguments(parser)
    args = parser.parse_args(argv)
    if unknown := [name for name in args.parts if name not in names]:
        parser.error(f"no part is called {unknown[0]!r}; choose from {', '.join(names)}")
    if args.render_only and args.parts:
        parser.error("--render-only measures nothing, so it takes no parts")

    for folder in (args.measured, args.docs / "img"):
        folder.mkdir(parents=True, exist_ok=True)
    for part in PARTS:
        if not args.render_only and part.name in (args.parts or set(names) - ONLY_BY_NAME):
            stored = part.measure(args)
            if stored is not None:
                text = json.dumps(stored, indent=1)
                write_whole(args.measured / f"{part.name}.json", text + "\n")
    for name, text in pages(args.measured, args.docs).items():
        write_whole(args.docs / name, text)
        print(f"Wrote {args.docs / name}")
    return 0


if __name__ == "__main__":
    run_command(lambda flags: sys.exit(main(flags)))
