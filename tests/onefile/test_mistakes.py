"""What cannot compile gets one message, with the user's line and what to write instead."""

import gymnasium as gym
import pytest

from ocean_envs.cli import main
from ocean_envs.onefile import RulesError

GAME = """\
import random
import numpy as np
from gymnasium import spaces
from ocean_envs.core.rules import Array, Struct, copy
observation_space, action_space = spaces.Box(0, 1, (2,)), spaces.Discrete(2)
NAMES, COUNT = {"a": 1}, 0
class Car(Struct):
    x: float
class State(Struct):
    lane: int
    cars: Array[Car, 2]
def reset(state): pass
def observe(state, out): out[0] = state.lane
def step(state, action, agent):
    pass
"""
LINE = GAME.count("\n")


def with_step(code):
    return GAME.replace("    pass\n", "".join(f"    {line}\n" for line in code.split("\n")))


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("seen = [0, 1]", "Write an Array with a fixed length"),
        ("xs = [car.x for car in state.cars]", "Write an Array with a fixed length"),
        ("name = 'left'", "Write an IntEnum"),
        ("name = f'{action}'", "Write an IntEnum"),
        ("state.lane = NAMES[action]", "Write a Struct"),
        ("near = lambda car: car.x", "at the top level of the file"),
        ("def near(car): return car.x", "at the top level of the file"),
        ("global COUNT", "Make it a field of State"),
        ("state.lane = random.randrange(2)", "Write below(rng, n)"),
        ("state.lane = np.sign(action)", "Write math's functions"),
        ("print(action)", "--python"),
        ("state.cars.append(1)", "keep a count beside it"),
        ("state.cars[:1].fill(0)", "Write a loop"),
        ("state.lane = action / 2", "// for /"),
        ("state.cars[action * 0.5].x = 1", "Write int(...)"),
        ("state.lame = 1", "Did you mean 'lane'?"),
        ("state.lane = acton", "Did you mean 'action'?"),
        ("state.lane = None", "such as -1"),
        ("agent.steps = 0", "can only be read"),
        ("step(state, action, agent)", "Write a loop"),
        ("if action: best = 1\nstate.lane = best", "Give it a value further up"),
        ("a = state.cars[0]\nstate.cars[0] = state.cars[1]\nstate.cars[1] = a", "a = copy(...)"),
        ("big = Array[float, 99999]()", "Use a Scratch"),
    ],
)
def test_a_refusal_has_the_line_and_advice(code, advice, game_file):
    with pytest.raises(RulesError) as refusal:
        game_file(with_step(code))
    message, last = str(refusal.value), code.split("\n")[-1]
    assert advice in message and "\n" not in message
    assert message.endswith(f"(game.py, line {LINE + code.count(chr(10))}: {last})")


@pytest.mark.parametrize(
    ("right", "wrong", "told"),
    [
        ("lane: int", "lane: list[int]", r"State.lane cannot be list.*line 9"),
        ("lane: int", "lane: int = 3", "give it its value in reset"),
        ("Array[Car, 2]", "Array[Car]", "an Array with its length"),
        ("class State(Struct)", "class State", r"class State\(Struct\)"),
        ("def observe", "def observation", "has no observe"),
        ("action, agent)", "action, agnet)", "cannot take `agnet`"),
        ("    pass", "    return 1.0", "must return nothing"),
    ],
)
def test_a_mistake_in_the_outline_is_named(right, wrong, told, game_file):
    with pytest.raises((RulesError, TypeError), match=told):
        game_file(GAME.replace(right, wrong))


def test_as_python_the_rules_may_print(game_file, capsys):
    envs = gym.make_vec(game_file(with_step("print([action], state.cars[0])"), compiled=False), 1)
    envs.reset()
    envs.step([1])
    assert capsys.readouterr().out == "[1] Car(x=0.0)\n"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("    ", "\t").rstrip().encode(),
    ],
)
def test_a_file_is_the_same_however_it_is_saved(saved, game_file, tmp_path, capsys):
    def cython_of(path):
        assert main(["cython", str(path), "--checks"]) == 0
        return capsys.readouterr().out

    text = with_step("größe = action  # é\nstate.lane = größe")
    (tmp_path / "clean.py").write_bytes(text.encode())
    (tmp_path / "saved.py").write_bytes(saved(text))
    assert cython_of(tmp_path / "saved.py") == cython_of(tmp_path / "clean.py")
