"""The words and tables of the sections of docs/studies.md on suites and sweeps."""

import math
from pathlib import Path
from statistics import fmean, median, stdev
from typing import Any

from benchmarks.prediction import analyse
from benchmarks.speed_page import markdown_table, measured_on

Stored = dict[str, Any]


def score(value: float) -> str:
    return f"{value:.2f}".replace("-0.00", "0.00")


def interval(values: list[float]) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(*values)


def trainers(stored: Stored, docs: Path) -> str:
    results = stored["trainers"]
    head = ["trainer", *next(iter(results.values()))["scores"], "interquartile mean", "seconds"]
    rows = [
        [
            name,
            *(score(mean) for mean in each["scores"].values()),
            score(each["iqm"][0]),
            f"{each['seconds']:.0f}",
        ]
        for name, each in results.items()
    ]
    return (
        "`ocean suite quick` with three seeds, on two cores. Random play scores 0 and a game's bot "
        "1. The seconds are the whole command's. The "
        "first has settings tuned for each game. The others have one untuned set, so this "
        "shows the tool, and does not rank the algorithms.\n\n"
        + markdown_table([head, *rows])
        + measured_on(stored)
    )


def prediction(stored: Stored, docs: Path) -> str:
    scores = stored["scores"]
    found, tasks = analyse(scores), list(scores["tuned"])
    correlations = [[*words, interval(values)] for *words, values in found["rows"]]
    by_variant = [
        [name, *(score(fmean(each[task])) for task in tasks)] for name, each in scores.items()
    ]
    return (
        f"{len(scores)} variants of `ocean train`, each one change to a task's tuned settings, on "
        f"{len(tasks)} tasks with three seeds and each task's own steps. The figure is Spearman's "
        "correlation, over variants, between mean scores on two sets of tasks. Its 95% interval "
        "is a bootstrap over variants and seeds. Half of the variants were used to choose `quick`, "
        f"the four tasks that best agree with all: {', '.join(found['quick'])}."
        "\n\n"
        + markdown_table([["these", "predict", "variants", "correlation"], *correlations])
        + "On the other half, `quick` predicts no better than Maze and 2048 "
        "do, and with so few the intervals are too wide to tell the two apart. Most of the "
        "changes do harm, so this shows that harm carries over more than that gains "
        "do. Where a task already has a variant's setting, its score is the tuned one.\n\n"
        + markdown_table([["variant", *tasks], *by_variant])
        + measured_on(stored)
    )


def defaults(stored: Stored, docs: Path) -> str:
    columns = [("seconds", "default"), ("steps", "default")]

    def share(budget: str, name: str, task: str) -> float:
        return fmean(stored[budget][name][task]) / fmean(stored[budget]["tuned"][task])

    tasks = list(stored["seconds"]["tuned"])
    rows = [
        [
            task,
            f"{fmean(stored['seconds']['tuned'][task]):.2f}",
            *(f"{share(*column, task):.0%}" for column in columns),
        ]
        for task in tasks
    ]
    medians = [f"**{median(share(*column, task) for task in tasks):.0%}**" for column in columns]
    head = ["task", "tuned score in 5 s", "default", "default, at equal steps"]
    return (
        "The defaults come from the best of 100 trials over eight other games, from "
        "`python -m benchmarks.experiments search-defaults`. They have half its rows and "
        "minibatch, and tanh for its relu, so as to learn CartPole in short budgets, and Acrobot. "
        "Here that trial plays a task of each game "
        "that was left out, for 5 processor seconds and for the task's own steps. A share is of "
        "the score with that game's tuned settings, by the mean of three seeds. "
        "Where a share is far above 100%, the game's own settings are for runs of "
        "minutes, and start slowly.\n\n"
        + markdown_table([head, *rows, ["median", "", *medians]])
        + measured_on(stored)
    )


def tuning(stored: Stored, docs: Path) -> str:
    def mean(values: list[float]) -> str:
        return f"{fmean(values):.2f} ± {stdev(values) / math.sqrt(len(values)):.2f}"

    rows = [
        [seconds, str(len(each["particles"])), mean(each["particles"]), mean(each["simple_spread"])]
        for seconds, each in stored["returns"].items()
    ]
    head = ["processor seconds", "seeds", "`particles.json`", "`simple_spread.json`"]
    return (
        "`simple_spread.json` is the best of 1,000 trials of 2.5 seconds that began from the "
        "family's settings: `python -m benchmarks.experiments search-spread`. This is an agent's "
        "return, with its standard error over seeds that the sweep did not use.\n\n"
        + markdown_table([head, *rows])
        + measured_on(stored)
    )


def scale(stored: Stored, docs: Path) -> str:
    costs = list(stored["milliseconds"].items())
    shown = {costs[0][0], *(count for count, _ in costs[4::5])}
    rows = [[f"{int(n):,}", *(f"{ms:.1f}" for ms in each)] for n, each in costs if n in shown]
    return (
        "`ocean sweep` with TPE, over thirteen settings of a trainer that trains nothing. These "
        "are milliseconds for each trial, as the mean of the last thousand. The first column is "
        "the processor time of the sweep's own process.\n\n"
        + markdown_table([["trials", "choosing and storing", "with the trial, by the wall"], *rows])
        + f"The study then holds {stored['bytes'] / 1e6:.0f} MB. A new command resumes it, runs a "
        f"trial and writes the report in {stored['resume']:.0f} seconds.\n\n" + measured_on(stored)
    )
