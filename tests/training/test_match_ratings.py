"""Ratings, against worked examples and players of known strength."""

from itertools import combinations

import numpy as np
import pytest

from ocean_envs.evaluation import ratings
from ocean_envs.evaluation.ratings import Pairing


def pairing(wins, draws, losses, games_a_start=1):
    outcomes = np.repeat([1, 0.5, 0], [wins, draws, losses])
    return Pairing(outcomes, np.arange(len(outcomes)) // games_a_start)


def simulated(strengths, games, rng):
    chances = {
        (one, other): 1 / (1 + 10 ** ((strengths[other] - strengths[one]) / 400))
        for one, other in combinations(strengths, 2)
    }
    return {
        pair: Pairing(1.0 * (rng.random(games) < chance), np.arange(games) // 2)
        for pair, chance in chances.items()
    }


def interval_of(result):
    samples = ratings.resample(["a", "random"], {("a", "random"): result}, count=400)
    return ratings.interval(samples["a"])


def test_a_pairing_counts_from_the_first_side():
    result = pairing(5, 2, 1)
    assert (result.games, result.wins, result.draws, result.losses) == (8, 5, 2, 1)
    assert result.score == 0.75


@pytest.mark.parametrize(
    ("counts", "odds"),
    [((9, 1, 0), 10), ((0, 1, 9), 1 / 10), ((0, 7, 0), 1), ((200, 0, 0), 401), ((4, 4, 0), 2.6)],
)
def test_two_players_differ_by_their_odds_after_one_more_draw(counts, odds):
    fitted = ratings.fit(["a", "random"], {("a", "random"): pairing(*counts)})
    assert fitted == {"a": pytest.approx(400 * np.log10(odds), abs=0.01), "random": 0}


def test_without_the_anchor_the_mean_is_zero():
    fitted = ratings.fit(["a", "b"], {("a", "b"): pairing(9, 1, 0)})
    assert fitted == pytest.approx({"a": 200, "b": -200})
    assert ratings.fit(["a", "b"], {("a", "b"): pairing(9, 1, 0)}, "a")["b"] == pytest.approx(-400)


def test_players_who_never_met_are_compared_through_others():
    games = {("a", "b"): pairing(10_000, 0, 1000), ("random", "b"): pairing(1000, 0, 10_000)}
    fitted = ratings.fit(["a", "b", "random"], games)
    assert fitted == pytest.approx({"a": 800, "b": 400, "random": 0}, abs=1)


def test_a_ladder_of_clean_sweeps_is_finite_and_in_order():
    names = [*"abcdefg", "random"]
    games = {pair: pairing(2000, 0, 0) for pair in combinations(names, 2)}
    assert (np.diff(list(ratings.fit(names, games).values())) < -400).all()
    assert np.isfinite(list(ratings.resample(names, games, count=50).values())).all()


def test_known_strengths_are_recovered():
    strengths = {"random": 0, "a": 150, "b": 400, "c": 420}
    games = simulated(strengths, 20_000, np.random.default_rng(0))
    assert ratings.fit(list(strengths), games) == pytest.approx(strengths, abs=8)


@pytest.mark.parametrize(("games", "widest"), [(6, 1200), (200, 120)])
def test_intervals_cover_known_strengths(games, widest):
    strengths, rng = {"random": 0, "a": 100, "b": 300}, np.random.default_rng(1)
    covered, widths = [], []
    for seed in range(20):
        played = simulated(strengths, games, rng)
        samples = ratings.resample(list(strengths), played, seed=seed, count=80)
        for name in "ab":
            low, high = ratings.interval(samples[name])
            covered.append(low <= strengths[name] <= high)
            widths.append(high - low)
    assert np.mean(covered) >= 0.8 and np.median(widths) < widest


@pytest.mark.parametrize("counts", [(2, 0, 0), (1, 0, 1), (0, 2, 0), (0, 0, 2), (4, 0, 0)])
def test_a_start_or_two_prove_nothing(counts):
    low, high = interval_of(pairing(*counts, games_a_start=2))
    assert low < 0 < high and high - low > 400


def test_the_games_of_one_start_are_one_piece_of_evidence():
    apart, together = (np.ptp(interval_of(pairing(200, 0, 200, size))) for size in (1, 25))
    assert together == pytest.approx(5 * apart, rel=0.25)


@pytest.mark.parametrize(
    ("names", "pairs", "complaint"),
    [
        (["a"], [], "two or more"),
        (["a", "a"], [], "all different"),
        (["a", "b"], [("a", "c")], "two of the names"),
        (["a", "b"], [("a", "a")], "two of the names"),
        (["a", "b", "c", "d"], [("a", "b"), ("c", "d")], "no games link 'c' to 'a'"),
    ],
)
def test_pairings_that_give_no_ratings_are_refused(names, pairs, complaint):
    with pytest.raises(ValueError, match=complaint):
        ratings.fit(names, {pair: pairing(1, 0, 1) for pair in pairs})


def test_a_pairing_with_no_games_is_refused():
    with pytest.raises(ValueError, match="has no games"):
        ratings.fit(["a", "b"], {("a", "b"): pairing(0, 0, 0)})
