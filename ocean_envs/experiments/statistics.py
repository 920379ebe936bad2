"""Aggregates of a few runs on many tasks (Agarwal et al., 2021), with intervals that cover.

Scores are arrays of (..., tasks, runs). At three runs of each task a bootstrap's intervals are far
too narrow, SciPy's too (`python -m benchmarks.coverage`), so these are Student's and Clopper and
Pearson's. With one run of each task there are none.
"""

from typing import Any, NamedTuple

import numpy as np

from ocean_envs.core.extras import require

stats = require("scipy.stats", "train")
TAIL = 0.025  # on each side


class Interval(NamedTuple):
    value: Any
    low: Any = None
    high: Any = None

    def __str__(self) -> str:
        ends = "" if self.low is None else f" ({self.low:.3f} to {self.high:.3f})"
        return f"{self.value:.3f}{ends}"


def _unseen(scores: np.ndarray) -> float:
    """The share of a kind of outcome, such as failing to learn, that all these runs may miss."""
    return 1 - (2 * TAIL) ** (1 / (scores.shape[-2] * scores.shape[-1]))


def _around(value: Any, variances: np.ndarray, runs: int, unseen: float, ends: Any) -> Interval:
    """Each task adds to the variance, and an ``unseen`` share of runs may lie at either end."""
    total = variances.sum(-1)
    tasks = np.square(total) / np.maximum(np.square(variances).sum(-1), 1e-300)
    # Welch would count all those tasks' degrees of freedom, which is too many if scores are skewed.
    reach = stats.t.isf(TAIL, (runs - 1) * np.sqrt(np.maximum(tasks, 1))) * np.sqrt(total)
    down, up = np.maximum(value - min(ends), 0), np.maximum(max(ends) - value, 0)
    return Interval(
        value, value - np.hypot(reach, unseen * down), value + np.hypot(reach, unseen * up)
    )


def mean(scores: np.ndarray, ends: tuple[float, ...] = (0, 1)) -> Interval:
    """``ends`` are the scores of a run that fails to learn and of one that succeeds."""
    (tasks, runs), value = scores.shape[-2:], scores.mean((-2, -1))
    if runs == 1:
        return Interval(value)
    return _around(value, scores.var(-1, ddof=1) / runs / tasks**2, runs, _unseen(scores), ends)


def interquartile_mean(scores: np.ndarray) -> Interval:
    """The mean of all runs on all tasks, less the lowest and the highest quarter."""
    pooled, runs = np.sort(scores.reshape(*scores.shape[:-2], -1)), scores.shape[-1]
    value, cut = stats.trim_mean(pooled, 0.25, axis=-1), pooled.shape[-1] // 4
    if runs == 1:
        return Interval(value)
    # Yuen's variance, with the runs clipped one place further out than he does.
    limits = (pooled[..., place, None, None] for place in (max(cut - 1, 0), -max(cut, 1)))
    variances = scores.clip(*limits).var(-1, ddof=1) * runs / (pooled.shape[-1] - 2 * cut) ** 2
    return _around(value, variances, runs, _unseen(scores), (0, 1))


def median(scores: np.ndarray) -> Interval:
    """Of the tasks' means. Its ends are the medians of their intervals' ends."""
    if scores.shape[-2] <= 2:
        return mean(scores)
    means, runs = scores.mean(-1), scores.shape[-1]
    if runs == 1:
        return Interval(np.median(means, -1))
    reach = stats.t.isf(TAIL, runs - 1) * scores.std(-1, ddof=1) / np.sqrt(runs)
    reach = np.hypot(reach, _unseen(scores) / 2)
    return Interval(*(np.median(each, -1) for each in (means, means - reach, means + reach)))


def _share(value: Any, count: float) -> Interval:
    """Clopper and Pearson's interval, for a share of this many trials."""
    hits, misses = value * count, (1 - value) * count
    low, high = stats.beta.ppf(TAIL, hits, misses + 1), stats.beta.isf(TAIL, hits + 1, misses)
    return Interval(value, np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1))


def profile(scores: np.ndarray, marks: np.ndarray) -> Interval:
    """The share of runs above each mark, as (..., marks)."""
    (tasks, runs), value = scores.shape[-2:], (scores[..., None] > marks).mean((-3, -2))
    return Interval(value) if runs == 1 else _share(value, tasks * runs)


def improvement(ours: np.ndarray, theirs: np.ndarray) -> Interval:
    """The chance that a run of ours beats one of theirs on a random task. A tie counts half."""
    value = (np.sign(ours[..., :, None] - theirs[..., None, :]).mean((-3, -2, -1)) + 1) / 2
    # It varies at most as a share of this many pairs does (Birnbaum and Klose, 1957).
    runs = min(ours.shape[-1], theirs.shape[-1])
    return Interval(value) if runs == 1 else _share(value, ours.shape[-2] * runs)
