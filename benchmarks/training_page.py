"""The words, tables and chart of the training sections of docs/figures.md."""

import statistics
from pathlib import Path
from typing import Any

from benchmarks.goals import GOALS, Goal
from benchmarks.speed_page import markdown_table
from ocean_envs.commands.timing import describe_hardware, short_number

CHART = "img/learning-curves.png"


def snake(stored: dict[str, Any], docs: Path) -> str:
    settings, rates = stored["settings"], stored["speed"]
    ours = next(iter(rates.values()))
    speed = [[name, short_number(rate), f"{ours / rate:.1f}x"] for name, rate in rates.items()]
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
        f"{settings['num_envs']:,} snakes in one world, with {settings['threads']} threads and no "
        "GPU, by the wall clock. A step counts when it has been simulated, acted on and learned "
        "from. SB3 runs on our native `VecEnv`, once with our rollouts and minibatches and its "
        "other defaults (two 64x64 networks, ten epochs), and once with our widths, inputs and "
        "settings. The guide is 1M steps/s, and the target 15 times SB3.\n\n"
        + markdown_table([["trainer", "steps/s", "ours over it"], *speed])
        + f"The return in 1,000 steps on fresh worlds, after {settings['seconds']:g} seconds of "
        "training. The target is 10.\n\n"
        + markdown_table([["player", "return", "steps trained"], *returns])
        + f"The time until the training return reaches {settings['race_return']:g}:\n\n"
        + markdown_table([["trainer", "seconds", "steps", "return on fresh worlds"], *race])
        + f"Measured on {stored['date']}: {describe_hardware(stored['hardware'])}, "
        f"torch {stored['torch']}."
    )


def draw_curves(recorded: list[tuple[Goal, list[Any]]], path: Path) -> None:
    from matplotlib.figure import Figure

    lines = -(-len(recorded) // 3)
    figure = Figure(figsize=(10, 2.6 * lines), layout="constrained")
    for place, (goal, runs) in enumerate(recorded, 1):
        axes = figure.add_subplot(lines, 3, place)
        for run in runs:
            axes.plot(*zip(*run["curve"], strict=True))
        axes.set(title=goal.name, xlabel="seconds on one core", ylabel=goal.curve.replace("_", " "))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=100)


def goal_row(goal: Goal, runs: list[Any]) -> list[str]:
    def mean(key: str) -> str:
        return short_number(statistics.mean(run[key] for run in runs))

    bound = "the bot's" if goal.target is None else short_number(goal.target)
    met = sum(run["met"] for run in runs)
    return [
        goal.name,
        goal.measure,
        mean("random"),
        mean("bot"),
        ", ".join(short_number(run["policy"]) for run in runs),
        f"{mean('seconds')} s, {mean('steps')} steps",
        f"{'at most' if goal.at_most else 'at least'} {bound} in {goal.seconds:,g} s",
        "met" if met == len(runs) else f"met in {met} of {len(runs)}" if met else "missed",
    ]


def learning(stored: dict[str, Any], docs: Path) -> str:
    recorded = [(goal, stored[goal.name]) for goal in GOALS if goal.name in stored]
    draw_curves(recorded, docs / CHART)
    heading = [
        "settings",
        "measure",
        "random",
        "bot",
        "PPO, each seed",
        "after",
        "target",
        "verdict",
    ]
    return (
        "`examples/ppo.py` with the shipped settings, evaluated on fresh worlds. Each run has one "
        "thread and is timed by processor time, although the targets allow two cores. The machine "
        "is that of the other sections, with other work running. `python -m benchmarks.learning "
        "NAME` repeats one. The curves show training episodes, with their exploration. Maze's "
        "starts high because the first episodes to end are the solved ones.\n\n"
        + markdown_table([heading, *(goal_row(goal, runs) for goal, runs in recorded)])
        + f"![Learning curves]({CHART})"
    )
