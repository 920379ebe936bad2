"""How often the suite's 95% intervals hold the truth: `python -m benchmarks.coverage`.

It makes up scores whose true aggregates are known, and prints the table of docs/suite.md.
"""

from typing import Any

import numpy as np
from scipy import stats

from ocean_envs.experiments import statistics

#: Runs' scores, from a generator, a shape, and each task's level, spread and chance of success.
KINDS: dict[str, Any] = {
    "normal": lambda rng, shape, level, spread, _: level + spread * rng.normal(size=shape),
    "all tasks alike": lambda rng, shape, *_: 0.7 + 0.15 * rng.normal(size=shape),
    "skewed": lambda rng, shape, level, spread, _: level - spread * rng.exponential(size=shape),
    "heavy tails": lambda rng, shape, level, spread, _: level + spread * rng.standard_t(3, shape),
    "solved or not": lambda rng, shape, level, _, chance: (
        (rng.random(shape) < chance) * level + 0.02 * rng.normal(size=shape)
    ),
}
MANY = 1000  # runs of each task, which stand for all


def coverage(kind: str, tasks: int, seeds: int, suites: int, repeats: int) -> dict[str, float]:
    """For each interval, the share that held the truth, over made-up suites and their repeats."""
    rng, hits = np.random.default_rng([tasks, seeds]), dict[str, list[float]]()
    for _ in range(suites):
        level, spread = rng.uniform(0.3, 1.1, (tasks, 1)), 0.02 * 12 ** rng.random((tasks, 1))
        traits = level, spread, rng.uniform(0.3, 0.95, (tasks, 1))
        shapes = (tasks, MANY), (repeats, tasks, seeds)
        ours = [KINDS[kind](rng, shape, *traits) for shape in shapes]
        lead = rng.uniform(0, 0.2)
        theirs = [KINDS[kind](rng, shape, *traits) - lead for shape in shapes]
        for name, (truth, found) in _intervals(ours, theirs).items():
            truth = np.reshape(truth.value, np.shape(found.value)[1:])
            hits.setdefault(name, []).append(np.mean((found.low <= truth) & (truth <= found.high)))
    return {name: float(np.mean(each)) for name, each in hits.items()}


def _intervals(ours: list[np.ndarray], theirs: list[np.ndarray]) -> dict[str, list[Any]]:
    """Each statistic of the many runs, and of the few."""
    marks = np.array([0.25, 0.5, 0.75, 1])
    wins = stats.mannwhitneyu(ours[0], theirs[0], axis=1).statistic.mean() / MANY**2
    # Part of the way along a curve, runs have come further than others.
    so_far = [
        each * stats.norm.cdf(4 * (rival - rival.mean()))
        for each, rival in zip(ours, theirs, strict=True)
    ]
    return {
        "interquartile mean": [*map(statistics.interquartile_mean, ours)],
        "median": [*map(statistics.median, ours)],
        "mean": [*map(statistics.mean, ours)],
        "each task": [statistics.mean(each[..., None, :]) for each in ours],
        "improvement": [statistics.Interval(wins), statistics.improvement(ours[1], theirs[1])],
        "curves": [*map(statistics.interquartile_mean, so_far)],
        "profile": [statistics.profile(each, marks) for each in ours],
    }


def bootstrap_coverage(method: str, repeats: int = 300) -> float:
    """SciPy's, for the mean of three normal runs of each of four tasks."""
    rng = np.random.default_rng(0)
    scores = tuple(rng.normal(size=(4, repeats, 3)))
    found = stats.bootstrap(
        scores,
        lambda *tasks, axis: sum(each.mean(axis) for each in tasks),
        axis=-1,
        method=method,
        n_resamples=999,
        random_state=rng,
    ).confidence_interval
    return float(np.mean((found.low <= 0) & (found.high >= 0)))


def main() -> None:
    for number, (tasks, seeds) in enumerate((t, s) for t in (1, 4, 23) for s in (2, 3, 5, 10)):
        found = [coverage(kind, tasks, seeds, 40, 100) for kind in KINDS]
        if not number:
            print(f"| tasks | seeds | {' | '.join(found[0])} |\n{'|---' * (2 + len(found[0]))}|")
        cells = (f"{min(each[name] for each in found):.0%}" for name in found[0])
        print(f"| {tasks} | {seeds} | {' | '.join(cells)} |")
    for method in ("percentile", "BCa"):
        print(f"scipy.stats.bootstrap, {method}: {bootstrap_coverage(method):.0%}")


if __name__ == "__main__":
    main()
