"""A comparison as one HTML file, which needs no other file and no network."""

import base64
from pathlib import Path

from ocean_envs.core.extras import require
from ocean_envs.files import write_whole

from . import charts
from .comparison import AGGREGATES, Comparison, number


def csv_paths(path: Path) -> tuple[Path, Path]:
    return path.with_name(f"{path.stem}-runs.csv"), path.with_name(f"{path.stem}-curves.csv")


def write_report(comparison: Comparison, path: Path) -> None:
    """Writes the page, and its data as two CSV files beside it."""
    texts = comparison.runs_csv(), comparison.curves_csv()
    tables = dict(zip(csv_paths(path), texts, strict=True))
    jinja = require("jinja2", "train")
    pages = jinja.Environment(autoescape=True, undefined=jinja.StrictUndefined, trim_blocks=True)
    pages.filters |= {"number": number, "base64": lambda data: base64.b64encode(data).decode()}
    page = pages.from_string(Path(__file__).with_name("report.html.in").read_text("utf-8"))
    write_whole(path, page.render(all=comparison, charts=charts, tables=tables, kinds=AGGREGATES))
    for place, text in tables.items():
        write_whole(place, text)
