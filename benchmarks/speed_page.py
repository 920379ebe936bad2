"""The words, tables and chart of the speed sections of docs/figures.md."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.cases import BATCH_SIZES, NO_SLOWER
from benchmarks.peers.launcher import FOLDER_VARIABLE, PEERS
from benchmarks.results import Result, cell, results_of, table_rows
from ocean_envs.commands.timing import YARDSTICK, short_number
from ocean_envs.files import replacing

Key = TypeVar("Key")

CHART = "img/batch-sizes.png"
UNLIKE = tuple(peer.label for peer in PEERS.values() if not peer.like_work)

INTRODUCTION = f"""
# Figures

A step is one agent's step, with its observation and any reset, on one core unless a section says
otherwise. The **yardstick** is {YARDSTICK}. It is timed in the
same run, so a ratio to it carries over to another machine better than a rate does. On a shared
virtual machine, rates move by a third with the host's load, and two threads' gain moves with it.
All were measured on such a machine, with two cores, Linux and Python 3.11. AMD's family 25 is Zen 3
or 4, and 26 is Zen 5. Nothing here ran on a GPU. [Studies](studies.md) has what is learned.

```sh
ocean bench                            # every game on your machine, in seconds
python -m benchmarks.speed snake       # one game beside its peers, as a table
python -m benchmarks.figures           # measures everything and rewrites this page
```
"""

METHOD = f"""
## How speed is measured

- Ocean is stepped from Python through its public API, with `copy=False` unless a row says
  otherwise. Info and episode statistics are included. Autoreset is Gymnasium's default, so the step
  that restarts a row counts as a step, as it does for the yardstick.
- Actions are random and made beforehand: uniform over the discrete actions, or over the box of a
  continuous game. A game with action masks replays a recording of random legal moves, because
  illegal ones are cheaper. In a game with turns only a move counts as a step: a row that waits does
  not, and neither does a step that only restarts a game.
- A batch is warmed up first, and its worlds are restarted a few at a time so that their time limits
  are out of step. Every round then holds its share of resets.
- A figure and its comparisons take turns on the same core, round after round. Each is the median of
  its rounds. On a busy machine, `--clock cpu` counts only the time that the process was running.
- The plain Python version of a game steps one world. The copy of a batch's observations is one
  `numpy.copyto`.

### Peers

Peers come from PyPI at pinned versions and need Python 3.11 or later. They are installed on first
use, about 2 GB, in `.peers/` or the folder that `{FOLDER_VARIABLE}` names.
`--no-peers` leaves them out.

The JAX peers run on the CPU under `jit`, `vmap` and `scan`, with their actions and random keys made
beforehand and compilation left out. They are built for accelerators, where they are far faster than
here. A batched peer is tried at more than one batch size and timed at its best.
"""


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    heading, *body = rows
    lines = [heading, ["---"] * len(heading), *body]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n\n"


def grouped(results: list[Result], key: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    groups: dict[Key, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return groups


def measured_on(stored: dict[str, Any]) -> str:
    return f"Measured on {stored['date']}: {stored['hardware']['cpu']}."


def origin(stored: dict[str, Any]) -> str:
    """Says where a part was measured, and how steady its rounds were."""
    spreads = sorted(result.spread for result in results_of(stored) if result.spread is not None)
    if not spreads:
        return measured_on(stored)
    return f"{measured_on(stored)} The rounds' interquartile range was typically " + (
        f"{spreads[len(spreads) // 2]:.0%} of their median, "
        f"by the {stored['settings']['clock']} clock."
    )


def measurements(results: list[Result]) -> str:
    """The benchmark's own table without its targets. What was skipped says why."""
    heading, *body = (row[:-2] for row in table_rows(results))
    for row, result in zip(body, results, strict=True):
        row[-1] = result.note or cell(result.ratio)
        if result.against == cell(result.theirs, result.unit):  # a fixed rate is a target
            row[-3:] = ["-"] * 3
    return markdown_table([heading, *body])


def times(ratio: float) -> str:
    return f"{short_number(ratio)}x" if ratio < 1000 else f"{float(f'{ratio:.3g}'):,.0f}x"


def summary_row(results: list[Result], slow: str = "twin") -> list[str]:
    """One case of one game beside the fastest comparison of each kind that does like work."""
    alike = [each for each in results if not each.against.startswith(UNLIKE)]

    def beside(kind: str, text: Callable[[Result, float], str]) -> str:
        found = [(each.ratio, each) for each in alike if each.kind == kind and each.ratio]
        if not found:
            return "-"
        ratio, fastest = min(found, key=lambda pair: pair[0])
        return text(fastest, ratio)

    first = results[0]
    return [
        first.game,
        first.case,
        cell(first.ours),
        beside("yardstick", lambda _, ratio: times(ratio)),
        beside("peer", lambda peer, ratio: f"{times(ratio)} {peer.against}"),
        beside(slow, lambda _, ratio: times(ratio)),
        beside("copy", lambda _, ratio: f"{short_number(100 * ratio)}%"),
    ]


def worlds(stored: dict[str, Any], docs: Path) -> str:
    copying, search, data = (stored[name] for name in ("copying", "search", "datasets"))
    cost = copying["steps_per_second"] / copying["copies_per_second"]
    rows = [
        ["on one core", "measured"],
        [
            "`copy_worlds` of one 2048 world into 4,096",
            f"the time of {cost:.1f} steps of that batch",
        ],
        [
            "`examples/planning.py 2048`, with 250 playouts for each move",
            f"the 2048 tile in {search['reached']} games of {search['games']}, at "
            f"{short_number(search['rate'])} simulated steps/s",
        ],
        [
            "the same on Connect Four, against the bot",
            "{} won, {} drawn and {} lost".format(*search["connect_four"]),
        ],
        [
            "`ocean collect 2048`, with the bot's search and the writing",
            f"{short_number(data['ours'])} steps/s, and Minari's `DataCollector` "
            f"{short_number(data['minari'])}",
        ],
    ]
    return (
        "`python -m benchmarks.worlds`. A simulated step is a move in a playout that has not ended."
        f"\n\n{markdown_table(rows)}"
        f"{measured_on(stored)}"
    )


def games(stored: dict[str, Any], docs: Path) -> str:
    results = results_of(stored)
    cases = grouped(results, lambda result: (result.game, result.case)).values()
    heading = ["game", "batch", "steps/s", "yardstick", "the same game elsewhere"]
    heading += ["in plain Python", "copying its observations"]
    return (
        "The last four columns give Ocean's speed as a multiple or a share of: the yardstick; the "
        "fastest other package that plays the same game; our own slow version, which the tests "
        "use; and a copy of the observations alone, which no rules could beat. CartPole, Drone "
        "and Pong run in AVX-512 here. A step of Meadow moves hundreds of creatures.\n\n"
        + markdown_table([heading, *map(summary_row, cases)])
        + "These peers do other work, such as emulating an Atari or never resetting, so read each "
        "beside [how it differs](#peers).\n\n"
        + measurements([result for result in results if result.against.startswith(UNLIKE)])
    )


def ports(stored: dict[str, Any], docs: Path) -> str:
    results = results_of(stored)
    cases = grouped(results, lambda result: (result.game, result.case)).values()
    heading = ["id", "batch", "steps/s", "yardstick", "the fastest other port", "the original"]
    return (
        "The last three columns are Ocean's speed as a multiple of another's. An original steps "
        "one world, through `gym.make` with no checker or PettingZoo's parallel API, with its "
        "resets.\n\n"
        + markdown_table([heading, *(summary_row(each, "original")[:-1] for each in cases)])
    )


def draw_sizes(curves: dict[str, dict[int, float]], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, LogLocator

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for game, rates in curves.items():
        axes.plot(list(rates), list(rates.values()), marker="o", markersize=4, label=game)
    axes.set(xscale="log", yscale="log", xlabel="rows in the batch", ylabel="steps/s on one core")
    axes.set_xticks(BATCH_SIZES, [f"{rows:,}" for rows in BATCH_SIZES])
    axes.set_xticks([], minor=True)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.set_yticks([], minor=True)
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    if curves:
        figure.legend(loc="outside right upper", frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, format="png", dpi=120)


def sizes(stored: dict[str, Any], docs: Path) -> str:
    curves: dict[str, dict[int, float]] = {}
    for result in results_of(stored):
        if result.ours is not None:
            curves.setdefault(result.game, {})[result.rows] = result.ours
    draw_sizes(curves, docs / CHART)
    heading = ["steps/s by rows", *(f"{rows:,}" for rows in BATCH_SIZES)]
    body = [[game, *map(cell, map(rates.get, BATCH_SIZES))] for game, rates in curves.items()]
    return (
        "A small batch pays for the call from Python. A large one may no longer fit in the cache. "
        "Each of Meadow's rows has a world of hundreds of creatures to itself. "
        "These runs are short, so the largest batches are timed early in their first episodes."
        f"\n\n![Steps a second against batch size, for each game]({CHART})\n\n"
        + markdown_table([heading, *body])
    )


def table_after(words: str) -> Callable[[dict[str, Any], Path], str]:
    return lambda stored, _: f"{words}\n\n{measurements(results_of(stored))}"


alone = table_after(
    "The table above sets a batch beside one world. Here both are one world, through the same API."
)
apis = table_after(
    "What each API costs. Under PettingZoo, whole episodes are timed with their "
    "resets, and only living agents' steps count."
)
growth = table_after(
    "Random play keeps snakes short, so long ones come from a recording of the bots. "
    "Tag tests every body in a team of up to 16, which is several times cheaper than a search of "
    "its spatial hash, so an agent's cost is constant only from 64 agents up. The largest Snake "
    "board is 37 MB, so each of the 11 lines of every view comes from main memory. "
    "Survival's slowest step shows whether building new worlds stalls a batch."
)


def limits(stored: dict[str, Any], docs: Path) -> str:
    """What large and small batches keep is left to `sizes`."""
    return (
        "The C versions in `benchmarks/c` give the same results as Ocean, bit for bit. They have "
        "the default arguments as constants, check no action and build no info.\n\n"
        + measurements([x for x in results_of(stored) if "C" in x.against.split()])
    )


def threads(stored: dict[str, Any], docs: Path) -> str:
    large = [x for x in results_of(stored) if x.ratio and x.target != str(NO_SLOWER)]
    gains = [f"{x.game}{' in one world' * ('one world' in x.case)} {x.ratio:.1f}" for x in large]
    return (
        "The gain from `num_threads=2` on two cores, by the wall clock, in a large batch: "
        f"{', '.join(gains)}. A batch of 16 rows gains nothing.\n\n"
    )


def cores(stored: dict[str, Any], docs: Path) -> str:
    games = grouped(results_of(stored), lambda result: result.game)
    counts = [result.against for result in next(iter(games.values()), ())]
    rows = [["game", "batch", "steps/s on one thread", *counts]]
    for game, results in games.items():
        gains = [f"{1 / each.ratio:.1f}x" if each.ratio else "-" for each in results]
        rows.append([game, results[0].case, cell(results[0].ours), *gains])
    return (
        "The gain from `num_threads`, by the wall clock. Checking the actions and gathering the "
        "results stay on one thread, so the cheapest games gain least.\n\n" + markdown_table(rows)
    )


def method() -> str:
    rows = [
        [peer.label, f"{peer.package} {peer.version}", peer.differences] for peer in PEERS.values()
    ]
    return METHOD + "\n" + markdown_table([["peer", "package", "how its work differs"], *rows])
