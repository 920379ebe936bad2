"""Real games in one file: each passes every check, that of its two forms among them."""

import signal
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from ocean_envs.testing import GameCheckError, check_game

HEAD = """
import math
from enum import IntEnum
from typing import Literal
import numpy as np
from gymnasium import spaces
from ocean_envs.core.rules import *
"""
NOUGHTS = f"""{HEAD}
class Mark(IntEnum):
    EMPTY, CROSS, NOUGHT = 0, 1, 2

LINES = ((0, 1), (3, 1), (6, 1), (0, 3), (1, 3), (2, 3), (0, 4), (2, 2))
seats, action_space = 2, spaces.Discrete(9)
observation_space = spaces.Dict(
    board=spaces.Box(0, 2, (3, 3), np.uint8), moves=spaces.Discrete(10)
)
state_space = spaces.Box(0, 2, (9,))

class State(Struct):
    board: Array[Mark, 3, 3]
    moves: int

def mark_at(state, cell):
    return state.board[cell // 3, cell % 3]

def reset(state): pass

def turn(state):
    return state.moves % 2

def step(state, seat, action, agent, agents):
    if mark_at(state, action) != Mark.EMPTY:
        agent.reward, agent.terminated = -1, True
        return
    state.board[action // 3][action % 3] = seat + 1
    state.moves += 1
    for start, way in LINES:
        if all(mark_at(state, start + i * way) == seat + 1 for i in range(3)):
            agent.reward, agents[1 - seat].reward, agent.terminated = 1, -1, True
    agent.terminated |= state.moves == 9

def legal_actions(state, mask):
    for cell in range(9):
        mask[cell] = mark_at(state, cell) == Mark.EMPTY

def observe(state, out):
    out["board"], out["moves"] = state.board, state.moves

def observe_state(state, out):
    for cell in range(9):
        out[cell] = mark_at(state, cell)

def bot(state, rng):
    first = below(rng, 9)
    for i in range(9):
        if not mark_at(state, (first + i) % 9):
            return (first + i) % 9
    return 0
"""
SUMO = f"""{HEAD}
seats, max_episode_steps = (1, 4), 25
observation_space, action_space = spaces.Box(-9, 9, (3,)), spaces.Box(-1, 1, (2,))

class Arguments(Config):
    push: Range = arg(0.3, "of a step", low=0, high=1)
    edge: Literal["fall", "wall"] = arg("fall", "what the ring's edge is")

class Disc(Struct):
    x: float
    y: float32

class State(Struct):
    discs: Array[Disc, 4]

def reset(state): pass

def spawn(state, seat, rng):
    state.discs[seat] = Disc(x=uniform(rng, -0.5, 0.5))

def step(state, actions, agents, args):
    for disc, action, agent in zip(state.discs, actions, agents):
        if agent.playing:
            disc.x += args.push * action[0]
            disc.y += args.push * action[1]
            agent.reward = 1 - math.hypot(disc.x, disc.y)
            if args.edge == "wall":
                disc.x, disc.y = clip(disc.x, 1), clip(disc.y, 1)
            else:
                agent.terminated = agent.reward < 0

def observe(state, seat, args, out):
    out[0], out[1], out[2] = state.discs[seat].x, state.discs[seat].y, args.push

def bot(state, seat, action):
    action[0] = -math.tanh(state.discs[seat].x)
"""
COUNTER = f"""{HEAD}
observation_space, action_space = spaces.Box(0, 99, (1,)), spaces.MultiDiscrete([2, 3])
max_episode_steps, PRIZE = 9, 1

class State(Struct):
    count: int

def reset(state): pass

def step(state, action, agent):
    state.count += action[0]
    agent.reward = PRIZE
    while state.count == 5 and action[1] == 2:
        pass

def observe(state, out):
    out[0] = state.count
"""
PLAY = """
import signal, sys, gymnasium as gym, ocean_envs
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
envs = gym.make_vec(ocean_envs.register_file(sys.argv[1]), 1)
envs.reset()
print(type(envs._simulation.batch).__name__, envs.step([[1, 0]])[1], flush=True)
while sys.argv[2:]:
    envs.step([[1, 2]])
"""


def test_turns_masks_a_grid_and_a_dict(game_file):
    id = game_file(NOUGHTS)
    assert {"turns", "python_form"} <= set(check_game(id, steps=30, num_agents=2))
    envs = gym.make_vec(id, 2, num_agents=2)
    envs.reset(seed=0)
    for cell in (0, 3, 4, 5, 8):
        obs, rewards, terminated, *_ = envs.step([cell, cell])
    assert obs["board"][0].tolist() == [[1, 0, 0], [2, 1, 2], [0, 0, 1]]
    assert rewards.tolist() == [1, -1] and terminated.all()


def test_agents_with_episodes_of_their_own_and_continuous_actions(game_file):
    id = game_file(SUMO)
    assert "python_form" in check_game(id, steps=30, num_agents=3, num_bots=1, push=(0.1, 0.5))
    for edge, falls in (("fall", True), ("wall", False)):
        envs = gym.make_vec(id, 4, num_agents=4, edge=edge, push=1)
        envs.reset(seed=0)
        terminated = envs.step(np.array([(1, 1), (0, 0), (0, 0), (0, 0)], np.float32))[2]
        assert terminated.tolist() == [falls, False, False, False]


def test_two_forms_that_differ_fail_the_check(game_file):
    """The compiled form has a constant as it was, and Python sees it change."""
    id = game_file(COUNTER.replace("== 5", "== -1"))
    gym.make_vec(id, 1).game.game_file.names["PRIZE"] = 2
    with pytest.raises(GameCheckError, match="as Python and compiled, the file plays two games"):
        check_game(id, steps=10)


def start(file, *words):
    command = [sys.executable, "-c", PLAY, file, *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_the_cache(tmp_path, monkeypatch):
    """Two processes at once, a damaged binary, an edit with no compiler, and an endless loop."""
    monkeypatch.setenv("OCEAN_CACHE", str(tmp_path))
    (file := tmp_path / "counter.py").write_text(COUNTER)
    assert [each.communicate() for each in [start(file), start(file)]] == [("Rules [1.]\n", "")] * 2
    (binary,) = (path for path in tmp_path.glob("binaries/*") if path.suffix != ".seal")
    made = binary.stat().st_mtime_ns

    endless = start(file, "on")
    try:
        assert endless.stdout.readline() == "Rules [1.]\n" and binary.stat().st_mtime_ns == made
        if sys.platform != "win32":
            with pytest.raises(subprocess.TimeoutExpired):
                endless.wait(0.3)
            endless.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in endless.communicate(timeout=60)[1]
    finally:
        endless.kill()

    binary.write_bytes(binary.read_bytes()[:9000])
    assert start(file).communicate() == ("Rules [1.]\n", "")

    file.write_text(COUNTER.replace("= 9, 1", "= 9, 2"))
    monkeypatch.setenv("CC", "no-such-compiler")
    output, told = start(file).communicate()
    assert output == "PythonRules [2.]\n" and "times slower" in told and "C compiler" in told
