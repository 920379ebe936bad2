"""Bradley-Terry ratings on the Elo scale, from the games of pairs of players."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ocean_envs.core.config import describe
from ocean_envs.core.extras import require

ELO = 400 / math.log(10)  # points for a unit of log-odds
RESAMPLES, CONFIDENCE = 1000, 0.95
_LEAST_WEIGHT = 1e-4  # of an imagined result, so that every resample has a finite fit


@dataclass(frozen=True, eq=False)
class Pairing:
    """The distinct games of two players, from the first one's side.

    With uneven teams a game here is a contest: both seatings of one start.
    """

    #: For each game 1 if it was won, 0.5 if drawn and 0 if lost.
    outcomes: np.ndarray
    #: For each game the number of its start. Games of one start are resampled together.
    starts: np.ndarray
    #: Games left out, because each was the same as one that counts.
    repeats: int = 0
    #: Games left out, because they ended before the players had a move.
    ended_in_opening: int = 0
    #: Games that count, in which the time limit ended some row's episode.
    cut_off: int = 0
    #: Each player's mean merit.
    merits: tuple[float, float] = (0.0, 0.0)

    @property
    def games(self) -> int:
        return len(self.outcomes)

    @property
    def wins(self) -> int:
        return int(np.sum(self.outcomes == 1))

    @property
    def draws(self) -> int:
        return self.games - self.wins - self.losses

    @property
    def losses(self) -> int:
        return int(np.sum(self.outcomes == 0))

    @property
    def score(self) -> float:
        """The share of games won, with a draw as half a win."""
        return float(np.mean(self.outcomes))


Pairings = Mapping[tuple[str, str], Pairing]


def fit(
    names: Sequence[str], pairings: Pairings, anchor: str | None = "random"
) -> dict[str, float]:
    """Each player's rating. The ``anchor`` has 0, or if it did not play, the mean is 0.

    Each player is given about one imagined draw, spread over its opponents. That keeps a rating
    finite when every game was won. Pairs may be missing, if the rest still link all players.
    """
    wins = _imagined_wins(names, pairings)
    return dict(zip(names, _solve(wins, names, pairings, anchor).tolist(), strict=True))


def resample(
    names: Sequence[str],
    pairings: Pairings,
    anchor: str | None = "random",
    seed: int = 0,
    count: int = RESAMPLES,
) -> dict[str, np.ndarray]:
    """``count`` ratings of each player, from a Bayesian bootstrap over the starts.

    Every start gets a random weight, the same in all pairs. So do the imagined results, as whole
    starts: a plain bootstrap would find no doubt in two games won out of two.
    """
    imagined, rng = _imagined_wins(names, pairings), np.random.default_rng(seed)
    starts = 1 + max(int(np.max(pairing.starts)) for pairing in pairings.values())
    games_a_start = max(np.bincount(pairing.starts).max() for pairing in pairings.values())
    samples = []
    for _ in range(count):
        wins = games_a_start * np.maximum(rng.gamma(imagined), _LEAST_WEIGHT * imagined)
        samples.append(_solve(wins, names, pairings, anchor, rng.exponential(size=starts)))
    return dict(zip(names, np.transpose(samples), strict=True))


def interval(samples: np.ndarray) -> list[float]:
    """The middle ``CONFIDENCE`` of resampled values."""
    return np.quantile(samples, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist()


def margin(values: np.ndarray) -> float | None:
    """Half the width of Student's interval for the mean of independent values, if two or more."""
    if len(values) < 2:
        return None
    quantile = require("scipy.special", "train").stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2)
    return float(quantile * values.std(ddof=1) / math.sqrt(len(values)))


def _imagined_wins(names: Sequence[str], pairings: Pairings) -> np.ndarray:
    """How often each player is taken to have beaten each other. The games must link them all."""
    if len(set(names)) != len(names) or len(names) < 2:
        raise ValueError(f"ratings need two or more names, all different, not {describe(names)}")
    met = np.zeros((len(names), len(names)), bool)
    for (one, other), pairing in pairings.items():
        if one == other or one not in names or other not in names:
            raise ValueError(f"a pairing must be of two of the names, not of {one!r} and {other!r}")
        if not pairing.games:
            raise ValueError(f"the pairing of {one!r} and {other!r} has no games")
        met[names.index(one), names.index(other)] = True
    met = met | met.T
    linked = np.linalg.matrix_power(met | np.eye(len(names), dtype=bool), len(names))[0]
    if not linked.all():
        apart = names[int(linked.argmin())]
        raise ValueError(f"no games link {apart!r} to {names[0]!r}, so they cannot be compared")
    shares = met / met.sum(1, keepdims=True)
    return (shares + shares.T) / 4


def _solve(
    wins: np.ndarray,
    names: Sequence[str],
    pairings: Pairings,
    anchor: str | None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Adds the games to the imagined ``wins``, each with its start's weight, and rates them."""
    for pair, pairing in pairings.items():
        one, other = map(names.index, pair)
        counts = np.ones(pairing.games) if weights is None else weights[pairing.starts]
        wins[one, other] += counts @ pairing.outcomes
        wins[other, one] += counts @ (1 - pairing.outcomes)
    strengths = require("choix", "train").ilsr_pairwise_dense(wins, max_iter=10_000, tol=1e-5)
    zero = strengths[names.index(anchor)] if anchor in names else strengths.mean()
    return ELO * (strengths - zero)
