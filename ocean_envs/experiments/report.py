"""A comparison as one HTML file, which needs no other file and no network."""

import base64
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from statistics import fmean

from ocean_envs.files import write_whole

from . import charts
from .comparison import AGGREGATES, Comparison, status
from .results import Results
from .statistics import Interval

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2530; background: #fff;
       max-width: 1000px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #d5dbe1 } h3 { margin: 1.6em 0 .2em }
table { border-collapse: collapse; margin: .6em 0; font-variant-numeric: tabular-nums }
th, td { padding: .25em 1.2em .25em 0; border-bottom: 1px solid #e6eaee; text-align: left;
         vertical-align: top }
img { max-width: 100% } small, .note { color: #5a6572 } pre { overflow-x: auto; font-size: 12px }
.warning { background: #fff4e0; border-left: 4px solid #e69f00; padding: .5em .8em }
.failed { color: #b3261e } .name { white-space: nowrap }
"""


class Html(str):
    """Text that is already markup. Any other is escaped."""


def tag(name: str, *parts: str, kind: str = "") -> Html:
    inside = "".join(part if isinstance(part, Html) else escape(part) for part in parts)
    return Html(
        f'<{name} class="{kind}">{inside}</{name}>' if kind else f"<{name}>{inside}</{name}>"
    )


def _table(head: Iterable[str], rows: Iterable[Iterable[str]]) -> Html:
    lines = [tag("tr", *(tag("td", cell) for cell in row)) for row in rows]
    return tag("table", tag("tr", *(tag("th", cell) for cell in head)), *lines)


def _data(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _picture(svg: bytes, words: str) -> Html:
    return Html(f'<img alt="{escape(words)}" src="{_data("image/svg+xml", svg)}">')


def _name(comparison: Comparison, label: str) -> Html:
    colour = charts.COLOURS[list(comparison.results).index(label)]
    return tag("span", Html(f'<span style="color:{colour}">■</span> '), label, kind="name")


def in_words(interval: Interval) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(*map(float, interval))


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def csv_paths(path: Path) -> tuple[Path, Path]:
    return path.with_name(f"{path.stem}-runs.csv"), path.with_name(f"{path.stem}-curves.csv")


def write_report(comparison: Comparison, path: Path) -> None:
    """Writes the page, and its data as two CSV files beside it."""
    tables = dict(
        zip(csv_paths(path), (comparison.runs_csv(), comparison.curves_csv()), strict=True)
    )
    links = [
        Html(
            f'<a download="{escape(place.name)}" href="{_data("text/csv", text.encode())}">'
            f"{escape(place.name)}</a> "
        )
        for place, text in tables.items()
    ]
    title = " against ".join(comparison.results)
    body = [tag("h1", title), *_overview(comparison), *_failures(comparison)]
    body += [*_aggregates(comparison), *_tasks(comparison), tag("h2", "Data"), tag("p", *links)]
    head = Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width">')
    head = tag("head", head, tag("title", title), tag("style", Html(STYLE)))
    write_whole(path, f'<!doctype html>\n<html lang="en">{head}{tag("body", *body)}</html>\n')
    for place, text in tables.items():
        write_whole(place, text)


def _overview(comparison: Comparison) -> Iterator[Html]:
    def row(label: str, results: Results) -> list[str]:
        plan = results.plan
        settings = ", ".join(f"{name}={value}" for name, value in plan.settings.items())
        means = f"{plan.cpus} core{'s' * (plan.cpus > 1)}"
        means += f", {plan.gpus:g} GPU" * bool(plan.gpus)
        trainer = tag("span", plan.trainer, " ", tag("small", settings))
        seeds = str(len(plan.seeds))
        return [
            _name(comparison, label),
            trainer,
            plan.budget_in_words(),
            seeds,
            means,
            plan.machine,
        ]

    head = ["results", "trainer", "budget", "seeds", "a run has", "machine"]
    yield _table(head, [row(*entry) for entry in comparison.results.items()])
    if comparison.budgets_differ():
        words = "These results had different budgets. Compare their curves, not their final scores."
        yield tag("p", words, kind="warning")
    if min(len(each.plan.seeds) for each in comparison.results.values()) < 3:
        yield tag("p", "With fewer than three seeds, intervals are far too narrow.", kind="warning")
    by_reason: dict[str, list[str]] = {}
    for name, why in comparison.left_out.items():
        by_reason.setdefault(why, []).append(name)
    for why, names in by_reason.items():
        yield tag("p", f"Left out of the aggregates: {', '.join(names)} ({why}).", kind="note")


def _failures(comparison: Comparison) -> Iterator[Html]:
    rows = [
        [_name(comparison, label), name, str(seed), _cause(run.error, run.details)]
        for label, results in comparison.results.items()
        for (name, seed), run in sorted(results.runs.items())
        if run.error is not None
    ]
    if rows:
        yield tag("h2", f"{len(rows)} run{'s' * (len(rows) > 1)} failed", kind="failed")
        yield tag("p", "A failed run scores 0, as random play does.", kind="note")
        yield _table(["results", "task", "seed", "cause"], rows)


def _cause(error: str, details: str) -> str:
    return tag("details", tag("summary", error), tag("pre", details)) if details else error


def _aggregates(comparison: Comparison) -> Iterator[Html]:
    if not comparison.shared:
        yield tag(
            "p", "No task is in all of these results, so nothing is averaged.", kind="warning"
        )
        return
    count = len(comparison.shared)
    legend = tag(
        "p", *(tag("span", _name(comparison, each), "\u2003") for each in comparison.results)
    )
    values = {label: comparison.aggregates(label) for label in comparison.results}
    yield tag("h2", f"Final scores over {count} task{'s' * (count > 1)}")
    words = "Random play is 0 and a game's bot is 1. Intervals are 95%, by stratified bootstrap."
    yield tag("p", words, kind="note")
    yield _picture(charts.aggregates(values), "aggregate scores")
    rows = [[_name(comparison, k), *map(in_words, each.values())] for k, each in values.items()]
    yield _table(["results", *AGGREGATES], rows)
    if chances := comparison.improvements():
        yield tag("h2", "Probability of improvement")
        words = "The chance that one run beats another on a random task, by any margin."
        yield tag("p", f"{words} An interval that holds 0.5 shows no difference.", kind="note")
        rows = [[*(_name(comparison, k) for k in pair), in_words(p)] for pair, p in chances.items()]
        yield _table(["a run of", "beats one of", "probability"], rows)
    yield tag("h2", "Learning curves")
    yield tag("p", "A run that has ended keeps its last score.", kind="note")
    yield from (legend, _picture(charts.curves(comparison), "curves by steps and by time"))
    yield tag("h2", "Performance profiles")
    yield from (legend, _picture(charts.profiles(comparison), "performance profiles"))


def _tasks(comparison: Comparison) -> Iterator[Html]:
    yield tag("h2", "Each task")
    for name, task in comparison.tasks.items():
        have = {label: each for label, each in comparison.results.items() if each.of(name)}
        if not have:
            continue
        ends = {"random play": task.random, "bot": task.bot}
        scale = "".join(f", {who} {_number(end)}" for who, end in ends.items() if end is not None)
        yield tag("h3", name)
        yield tag("p", f"{task.task['env_id']}, by {task.measure}{scale}", kind="note")
        rows = [[_name(comparison, label), *_row(each, name)] for label, each in have.items()]
        raw = f"raw {task.measure}"
        yield _table(["results", "score", "each seed", raw, "steps", "seconds"], rows)
        if any(run.curve for each in have.values() for run in each.of(name)):
            yield _picture(charts.task_curves(comparison, name), f"the curves of {name}")


def _row(results: Results, name: str) -> list[str]:
    runs, scores = results.of(name), results.scores(name)
    seeds = []
    for run, score in zip(runs, scores, strict=True):
        shown = status(run) if run.value is None else _number(score) + " (stopped)" * run.stopped
        seeds += [tag("span", shown, kind="failed" * (run.error is not None)), ", "]
    if not (done := [run for run in runs if run.value is not None]):
        return ["-", tag("span", *seeds[:-1]), "-", "-", "-"]
    means = [fmean(getattr(run, key) for run in done) for key in ("value", "steps", "seconds")]
    mean = "no bot" if results.plan.tasks[name].bot is None else f"{fmean(scores):.3f}"
    return [mean, tag("span", *seeds[:-1]), *map(_number, means)]
