"""The words, tables and chart of the training sections of docs/figures.md."""

from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.goals import GOALS, Goal
from benchmarks.speed_page import markdown_table, measured_on
from ocean_envs.commands.timing import short_number
from ocean_envs.files import replacing

CHART = "img/learning-curves.png"


def snake(stored: dict[str, Any], docs: Path) -> str:
    settings, rates = stored["settings"], stored["speed"]
    ours = next(iter(rates.values()))
    speed = [
        [name, short_number(rate), f"{ours / rate:.1f}x"]
        for name, rate in rates.items()
        if name != "SB3, large minibatches"  # its ten epochs are other work
    ]
    returns = [
        [
            name,
            f"{result['return']:.2f}",
            short_number(result["steps"]) if "steps" in result else "",
        ]
        for name, result in stored["learning"].items()
        if isinstance(result, dict)
    ]
    race = [
        [
            name,
            f"{result['seconds']:.1f}" if result["reached"] else f"not in {result['seconds']:.0f}",
            short_number(result["steps"]),
            f"{result['return']:.2f}",
        ]
        for name, result in stored["race"].items()
    ]
    return (
        f"{settings['num_envs']:,} snakes and a network of {settings['parameters']:,} parameters, "
        f"with {settings['threads']} threads and no GPU, by the wall clock. `ocean train` gives "
        "each thread a world, and the others have one. A step counts when it has been simulated, "
        "acted on and learned from. SB3 runs on our native `VecEnv` with our widths, epochs and "
        "other settings. It has Adam, at a rate tuned for that, and is given a fixed table of "
        "tiles. PufferLib's trainer gets the same, with one body for actor and critic: "
        "`benchmarks/puffer.py` says how to install it. Its own games were not timed. Its README "
        "gives them as running and training at 1M steps a second or more.\n\n"
        + markdown_table([["trainer", "steps/s", "ours over it"], *speed])
        + f"The return in 1,000 steps on fresh worlds, after {settings['seconds']:g} seconds of "
        "training:\n\n"
        + markdown_table([["player", "return", "steps trained"], *returns])
        + f"The time until the training return reaches {settings['race_return']:g}:\n\n"
        + markdown_table([["trainer", "seconds", "steps", "return on fresh worlds"], *race])
        + f"{measured_on(stored)} PyTorch {stored['torch']}."
    )


def draw_curves(recorded: list[tuple[Goal, dict[str, Any]]], path: Path) -> None:
    from matplotlib.figure import Figure

    lines = -(-len(recorded) // 3)
    figure = Figure(figsize=(10, 2.6 * lines), layout="constrained")
    for place, (goal, result) in enumerate(recorded, 1):
        axes = figure.add_subplot(lines, 3, place)
        for run in result["ours"]:
            axes.plot(*zip(*run["curve"], strict=True), color="C0", lw=1)
        axes.set(title=goal.name, xlabel="seconds on one core", ylabel=goal.curve.replace("_", " "))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
    with replacing(path) as draft:
        figure.savefig(draft, format="png", dpi=100)


def mean(runs: list[Any], key: str) -> float:
    return fmean(run[key] for run in runs)


def scores(runs: list[Any]) -> str:
    return ", ".join(
        f"{run['score']:,.0f}" if run["score"] > 999 else f"{run['score']:.4g}" for run in runs
    )


def learning(stored: dict[str, Any], docs: Path) -> str:
    recorded = [(goal, stored[goal.name]) for goal in GOALS if goal.name in stored]
    draw_curves(recorded, docs / CHART)
    rows = [["settings", "measure", "random", "bot", "score", "seconds", "parameters", "each seed"]]
    for goal, result in recorded:
        runs = result["ours"]
        baselines = [short_number(result[player]) for player in ("random", "bot")]
        seconds = f"{'' if result['reached'] else 'not in '}{mean(runs, 'seconds'):.3g}"
        cells = [f"{goal.mark:,g}", seconds, f"{runs[0]['parameters']:,}", scores(runs)]
        rows.append([goal.name, goal.measure, *baselines, *cells])
    return (
        "The time until the seeds' mean on fresh worlds reaches the score in the table. The budget "
        "is raised by half until it does, so each time is an upper bound. Each run has one thread, "
        "and is timed by processor time. `python -m benchmarks.learning NAME` repeats one.\n\n"
        + markdown_table(rows)
        + "The curves show training episodes, with their exploration."
        f"\n\n![Learning curves]({CHART})\n\n" + measured_on(recorded[0][1])
    )


def rates(stored: dict[str, Any], docs: Path) -> str:
    def cell(variant: dict[str, Any]) -> str:
        return f"{short_number(variant['rate'])} ({variant['parameters']:,})"

    rows = [
        [
            "settings",
            "one thread",
            "two threads",
            "without memory",
            "with a minGRU",
            "with / without",
        ]
    ]
    for name, row in stored["results"].items():
        share = row["with_memory"]["rate"] / row["without_memory"]["rate"]
        rows.append([name, *map(cell, row.values()), f"{share:.0%}"])
    return (
        "Steps a second of `ocean train` by the wall clock, with the network's parameters in "
        "brackets. The last three columns have one thread. Each is the median of short runs that "
        "take turns: `python -m benchmarks.trainer rates`.\n\n"
        + markdown_table(rows)
        + measured_on(stored)
    )


def extending(stored: dict[str, Any], docs: Path) -> str:
    shares: dict[tuple[str, str], list[str]] = {}
    for each in stored["results"]:
        plain = each["rates"]["plain"]
        for title, rate in [*each["rates"].items()][1:]:
            cell = f"{short_number(rate)} ({rate / plain:.0%})"
            shares.setdefault((each["case"], title), []).append(cell)
    rows = [["settings", "with", "one thread", "two threads"]]
    return (
        "Steps a second with [a class of your own](extending.md), and in brackets their share of "
        "the same run's without it. The loss adds a penalty on the features to PPO's, and the "
        "reward a bonus for unlikely actions, so both show the cost of the hook and not that of a "
        "second network. The encoder is that of `examples/attention.py`, and its share is of what "
        "its own forward and backward passes would allow. Each "
        "figure is the median of runs that take turns: `python -m benchmarks.extending`.\n\n"
        + markdown_table(rows + [[*key, *cells] for key, cells in shares.items()])
        + measured_on(stored)
    )


def runs_table(stored: dict[str, Any]) -> str:
    rows = [["case", "parameters", "seconds", "steps", "steps/s", "score of each seed"]]
    for name, runs in stored["results"].items():
        means = [short_number(mean(runs, key)) for key in ("seconds", "steps", "rate")]
        rows.append([name, f"{runs[0]['parameters']:,}", *means, scores(runs)])
    return markdown_table(rows) + measured_on(stored)


def strength(stored: dict[str, Any], docs: Path) -> str:
    return (
        "The shipped settings on two threads, by the wall clock, then on fresh worlds: points in "
        "2048, and Crafter's score in Survival. Survival's observations are symbolic, so its score "
        "does not compare with those published for pixels. `python -m benchmarks.trainer strength`"
        " gives each ten minutes, unless `--seconds` says otherwise."
        "\n\n" + runs_table(stored)
    )


def gpu(stored: dict[str, Any], docs: Path) -> str:
    return (
        f"`python -m benchmarks.trainer gpu`, on an {stored['gpu']}. The games run on the "
        "processor. Snake's score is its return in 1,000 steps, Pong's its lead over the bot, and "
        "the others' as above.\n\n" + runs_table(stored)
    )


def tasks_table(stored: dict[str, Any]) -> str:
    rows = [["task", "cores", "seconds", "steps", "metric", "each seed"]]
    for name in sorted(stored):
        runs = [run for _, run in sorted(stored[name]["seeds"].items())]
        places = {"a GPU" if run["device"] != "cpu" else str(run["threads"]) for run in runs}
        start = [name, " or ".join(sorted(places))]
        start += [short_number(mean(runs, key)) for key in ("seconds", "steps")]
        for title in runs[0]["figures"]:
            rows.append([*start, title, ", ".join(f"{run['figures'][title]:.3g}" for run in runs)])
            start = [""] * len(start)
    return markdown_table(rows) + " ".join(sorted({measured_on(each) for each in stored.values()}))


def ported(stored: dict[str, Any], docs: Path) -> str:
    return (
        "The shipped settings, by the wall clock. Each policy then plays 200 episodes here and 200 "
        "in the original package, as `examples/transfer.py` does, with the return summed over a "
        "world's agents. `python -m benchmarks.tasks TASK` repeats one.\n\n" + tasks_table(stored)
    )


def teams(stored: dict[str, Any], docs: Path) -> str:
    return (
        "[Several players](multi-agent.md#results) describes these tasks. A step is a move of a "
        "policy that learns. A figure against a player is the share of the points in "
        "[a match](matches.md), with a draw as half. `python -m benchmarks.tasks TASK` repeats "
        "one.\n\n" + tasks_table(stored)
    )


def industry(stored: dict[str, Any], docs: Path) -> str:
    return (
        "[SupplyChain](games/supplychain.md#known-answers) with the shipped settings, by the wall "
        "clock, and then the likeliest orders on fresh worlds. The base-stock policy is the bot. "
        "At a lead time of 4 the optimum is 4.73, and each policy plays 512 episodes of 10,000 "
        "periods. On ranges, a policy with memory plays 2,048 episodes of 200, each with a mean "
        "demand from 1 to 10 that only the bot is told. `python -m benchmarks.tasks TASK` repeats "
        "one.\n\n" + tasks_table(stored)
    )


def randomization(stored: dict[str, Any], docs: Path) -> str:
    return (
        "Three policies for [Drone](randomization.md): the shipped `drone-wide`, the same trained "
        "on the default craft alone, and the best that was found without memory. Each flies 2,048 "
        "episodes on the wide ranges, and is on target in that share of the steps. It then flies "
        "each of three craft in MuJoCo 100 times, and holds in that share of the flights. R² is of "
        "a linear probe, fitted on 1,000 flights and judged on 1,000 others. Other work shared the "
        "cores, and the budget is in steps. `python -m benchmarks.tasks TASK` repeats one.\n\n"
        + tasks_table(stored)
    )
