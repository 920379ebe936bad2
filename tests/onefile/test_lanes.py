"""A game in one file steps in vector lanes where it can, and means the same there."""

import gymnasium as gym
import numpy as np
import pytest

from ocean_envs.onefile.batch_source import translated
from ocean_envs.registry import find
from tests.test_columns import layout_of, pair, play

pytestmark = pytest.mark.usefixtures("untimed")

HEAD = """
import math
from gymnasium import spaces
from ocean_envs.core.rules import *

observation_space, action_space = spaces.Box(-math.inf, math.inf, (7,)), spaces.Discrete(5)
MOVES = ((0, 1), (1, 0), (2, -1), (4, 3), (3, 3))
TABLE = (3, -7, 11, 2**40, 0)

class Point(Struct):
    x: float32
    on: bool
    small: int8

class State(Struct):
    n: int
    x: float
    time: int32
    points: Array[Point, 3]

def reset(state: State, rng: Rng):
    state.n, state.x = below(rng, 2000) - 1000, uniform(rng, -0.8, 0.8)

def observe(state: State, out: Array[float]):
    out[0], out[1], out[2], out[3] = state.n, state.x, state.time, state.points[1].small
    for i, point in enumerate(state.points):
        out[4 + i] = point.x * point.on

def new_x(state: State, index: int) -> Point:
    return Point(x=state.x + TABLE[index], on=True)

def step(state: State, action: int, agent: Agent, rng: Rng):
    state.time += 1
"""
ARITHMETIC = """
    n = state.n * (2**33 if chance(rng, 0.02) else 3) + TABLE[action % 3 - 3 * (state.time == 9)]
    state.n = (n // 7 - n % 5 + abs(n - 9) // 3 + int(state.x * 50) + round(state.x * 9)) % 5000
    action, ahead = MOVES[action]
    state.n -= 2500 + ahead
    sin, cos = sine_and_cosine(state.x)
    state.x = wrapped(0.9 * sin + uniform(rng, -0.1, 0.1) * math.sqrt(abs(cos)) + n / 1e15) / 0.95
    state.points[2] = new_x(state, action % 3)
    for i in range(2):
        state.points[i].on = not state.points[i].on or action == i
        state.points[i].x, state.points[i].small = max(sin, i * cos), n % 100 - 50
    agent.reward += n + (state.x * 2.6) % (2.0 if n % 64 else -0.5) + (action - 1.0) % 2
    agent.terminated = state.n > 2400 and state.points[0].on
    if state.time == 40:
        assert state.x > -9, "never"
"""
MISTAKES = """
    if state.time == 30 and state.n % 16 == 5:
        if state.points[0].small == 1:
            state.points[1] = new_x(state, state.time)
        elif state.points[0].small == 2:
            state.n = TABLE[3] * TABLE[state.time // 10]
        elif state.points[0].small == 3:
            state.x = 1 / (state.time - 30)
        elif state.points[0].small == 4:
            state.x = math.sqrt(-state.time)
        elif state.points[0].small == 5:
            state.points[1].small = state.time * 10
        else:
            raise ValueError("mine")
"""


@pytest.mark.parametrize("checks", [True, False])
def test_arithmetic_is_pythons_there_too(game_file, checks):
    game = game_file(HEAD + ARITHMETIC, checks=checks)
    envs, twin = pair(game, max_episode_steps=50)
    assert play(envs, twin, 300) > 290
    assert envs.snapshot() == twin.snapshot()


def test_mistakes_raise_as_ever(game_file):
    game = game_file(HEAD + MISTAKES)
    kinds = ValueError, IndexError, OverflowError, ZeroDivisionError, ValueError, OverflowError
    for small, kind in enumerate(kinds):
        envs = gym.make_vec(game, 64)
        envs.reset(seed=0, options={"state": {"state.points.small": [small] * 3}})
        for _ in range(29):
            envs.step(np.zeros(64, np.int64))
        assert layout_of(envs).in_columns == layout_of(pair(game)[0]).has_columns
        with pytest.raises(kind, match=r"game\.py, line \d+, in (step|new_x)"):
            envs.step(np.zeros(64, np.int64))
        assert envs.reset(seed=0)[0].shape == (64, 7)


@pytest.mark.parametrize(
    ("line", "in_lanes"),
    [
        ("for point in state.points: point.x += TABLE[action]", True),
        ("state.x = sum(point.x for point in state.points)", True),
        ("state.points[action % 3].x = 1", False),
        ("while state.x > 1: state.x /= 2", False),
        ("for _ in range(action): state.x /= 2", False),
        ("for _ in range(100): state.x /= 2", False),
        ("state.x = math.exp(state.x)", False),
    ],
)
def test_only_a_plain_step_is_compiled_for_lanes(game_file, line, in_lanes):
    game = find(game_file(f"{HEAD}    {line}\n")).load().example()
    assert ("in_columns.pxi" in translated(game.game_file, game.shape, True).text) == in_lanes
