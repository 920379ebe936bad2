"""The inline helpers that rules cimport, held to what their docstrings promise."""

import math

import numpy as np
import pytest

from tests.support import compile_probe


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    return compile_probe("helpers_probe", tmp_path_factory.mktemp("helpers"))


@pytest.mark.parametrize(
    ("name", "exact", "limit", "error"),
    [
        ("small_sin", math.sin, 0.25, 1e-16),
        ("small_sin", math.sin, math.pi / 4, 1e-11),
        ("small_cos", math.cos, 0.25, 3e-16),
        ("small_cos", math.cos, math.pi / 4, 2e-10),
        ("sine", math.sin, 7, 1e-9),
        ("sine", math.sin, 1e6, 1e-9),
        ("cosine", math.cos, 1e6, 1e-9),
    ],
)
def test_sines_and_cosines(probe, name, exact, limit, error):
    ours = getattr(probe, name)
    assert max(abs(ours(x) - exact(x)) for x in np.linspace(-limit, limit, 2001)) <= error


def test_sine_and_cosine_take_any_angle(probe):
    for x in np.linspace(-20, 20, 2001):
        assert probe.sine_and_cosine(x) == pytest.approx((math.sin(x), math.cos(x)), abs=1e-9)


def test_decay_is_near_exp_and_only_falls(probe):
    places = np.concatenate([np.linspace(0, 30, 3000), np.geomspace(31, 1e9, 100)])
    values = np.array([probe.decay(x) for x in places])
    assert abs(values - np.exp(-places)).max() <= 3e-4
    assert (np.diff(values) <= 0).all() and values[-1] >= 0


def test_noise_has_mean_0_and_variance_1(probe):
    values = np.array(probe.noise(100_000))
    assert abs(values.mean()) < 0.01 and abs(values.var() - 1) < 0.015 and abs(values).max() < 3.47


def test_a_turn_agrees_with_rodrigues_formula(probe):
    def rotation(turn):
        angle = np.linalg.norm(turn)
        cross = np.cross(np.eye(3), turn / angle)
        return np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross

    rng = np.random.default_rng(0)
    for _ in range(200):
        heading, turn = rng.uniform(-3, 3), rng.normal(size=3)
        turn *= rng.uniform(0.01, 1) / np.linalg.norm(turn)
        axes = probe.axes_after(heading, dict(zip("xyz", turn, strict=True)))
        ours = [[axes[column][row] for column in "xyz"] for row in "xyz"]
        expected = rotation(np.array([0, 0, heading])) @ rotation(turn)
        np.testing.assert_allclose(ours, expected, rtol=0, atol=3e-4)


def test_a_branchless_if_takes_any_true_value(probe):
    assert [probe.branchless_if(condition, -7, 40) for condition in (0, 1, 2, -1)] == [
        40,
        -7,
        -7,
        -7,
    ]


def test_neighbours_go_clockwise_from_up_and_wrap_round(probe):
    cells = [probe.neighbour(100, direction, 13) for direction in range(-4, 8)]
    assert cells == [87, 101, 113, 99] * 3


@pytest.mark.parametrize("vision", range(1, 11))
def test_a_window_is_copied_and_nothing_else_is_written(probe, vision):
    tiles = np.random.default_rng(0).integers(256, size=(40, 37), dtype=np.uint8)
    size = (2 * vision + 1) ** 2
    out = np.full(size + 32, 255, np.uint8)
    probe.copy_window(out[16:], tiles, 12, 20, vision, 63)
    window = tiles[20 - vision : 21 + vision, 12 - vision : 13 + vision] & 63
    assert out.tolist() == [255] * 16 + window.ravel().tolist() + [255] * 16


def test_random_cells_cover_the_inside_of_the_border(probe):
    assert set(probe.random_cells(200, 3, 2, 1)) == {6, 7, 8, 11, 12, 13}


def test_a_lone_tile_is_found_wherever_it_is(probe):
    tiles = np.zeros((12, 14), np.uint8)
    assert probe.random_cells_with(1, tiles, 1) == [-1]
    for y, x in np.ndindex(10, 12):
        tiles[y + 1, x + 1] = 1
        assert set(probe.random_cells_with(8, tiles, 1)) == {(y + 1) * 14 + x + 1}
        tiles[y + 1, x + 1] = 0
