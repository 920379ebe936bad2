"""Crafter's measure of an agent, from the achievements of its episodes."""

import numpy as np
from numpy.typing import ArrayLike

from ocean_envs.games.survival.tables import ACHIEVEMENTS

#: What each entry of ``info["achievements"]`` stands for.
ACHIEVEMENT_NAMES = tuple(ACHIEVEMENTS)


def crafter_score(achievements: ArrayLike) -> float:
    """The geometric mean of the success rates in percent, each offset by 1: from 0 to 100.

    ``achievements`` has one row for each ended episode, as ``info["achievements"]`` gives it.
    """
    unlocked, width = np.asarray(achievements), len(ACHIEVEMENTS)
    if unlocked.ndim != 2 or unlocked.shape[1] != width or not len(unlocked):
        raise ValueError(
            f"achievements must have a row of {width} for each of one or more episodes, "
            f"not the shape {unlocked.shape}"
        )
    if not np.isin(unlocked, (0, 1)).all():
        raise ValueError("achievements must hold only 0 and 1")
    return score_of_rates(unlocked.astype(bool).mean(axis=0))


def score_of_rates(rates: ArrayLike) -> float:
    """The same from the share of episodes, from 0 to 1, that unlock each achievement."""
    return float(np.expm1(np.log1p(100 * np.asarray(rates)).mean()))
