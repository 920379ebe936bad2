import gymnasium as gym
import numpy as np
import pytest

from ocean_envs.evaluation import evaluate
from ocean_envs.testing import check_game
from tests.support import trajectory_hash, writable

ID = "Ocean/Lander-v0"
RANGES = {"gravity": (2.0, 5.0), "thrust": (7.0, 12.0), "wind": (0.0, 8.0), "roughness": (0.0, 4.0)}
LEFT, COAST, RIGHT, BURN = 0, 1, 2, 4


def step_from(action=COAST, ground=5.0, arguments=(), **fields):
    """Over level ground, in still air, with the pad's middle at 20 m."""
    envs = gym.make_vec(ID, 1, **{"wind": 0, "gusts": 0, **dict(arguments)})
    envs.reset(seed=0)
    craft = writable(envs)["state"]
    craft[:] = 0
    for name, value in ({"x": 20, "y": 15, "pad": 10, "ground": ground} | fields).items():
        craft[name] = value
    obs, reward, terminated, _, info = envs.step([action])
    return craft[0], obs[0], reward[0], terminated[0], info.get("score", [0])[0]


def test_gravity_thrust_and_drag():
    assert step_from()[0]["vy"] == pytest.approx(-3.7 * 0.05)
    assert step_from(BURN, vy=2)[0]["vy"] == pytest.approx(2 + (8 - 3.7 - 0.2) * 0.05)
    tilted = step_from(BURN, angle=np.pi / 6)[0]
    assert (tilted["vx"], tilted["x"]) == pytest.approx((-0.2, 19.99))
    assert step_from(wind=10, mean_wind=10)[0]["vx"] == pytest.approx(0.05)


def test_left_turns_anticlockwise_and_a_spin_decays():
    spins = [step_from(action, spin=1)[0]["spin"] for action in (LEFT, COAST, RIGHT)]
    assert spins == pytest.approx([1.1, 0.95, 0.8])


@pytest.mark.parametrize(
    ("fields", "score"),
    [
        ({}, 1),
        ({"x": 20.95}, 1),
        ({"x": 21.05}, 0),
        ({"vy": -1.4}, 0),
        ({"vx": 1.1}, 0),
        ({"angle": -0.19}, 1),
        ({"angle": -0.21}, 0),
        ({"y": 29.5}, 0),
        ({"x": 0.9, "y": 15}, 0),
        ({"x": 39.1, "y": 15}, 0),
    ],
)
def test_only_a_soft_upright_touch_on_the_pad_is_a_landing(fields, score):
    *_, reward, terminated, found = step_from(**{"y": 6.02, "vy": -1} | fields)
    assert terminated and found == score
    assert reward == pytest.approx(10 if score else -10, abs=0.2)


@pytest.mark.parametrize(("x", "touches"), [(20.1, False), (20.6, True)])
def test_a_foot_meets_a_slope(x, touches):
    ground = np.where(np.arange(21) > 10, 9.0, 5.0)
    assert step_from(x=x, y=9, ground=ground)[3] == touches


def test_a_step_is_paid_its_progress_less_its_fuel():
    hover = {"gravity": 8, "fuel_cost": 0.5}
    assert step_from(BURN, arguments=hover)[2] == -0.5
    assert step_from(vy=-2, arguments={"gravity": 0})[2] == pytest.approx(0.3 * (0.0995 + 0.01))


def test_what_it_sees():
    fields = {"x": 14, "y": 16, "angle": 0.5, "wind": 5, "mean_wind": 5, "vx": 5}
    obs = step_from(ground=np.arange(21.0), arguments={"gravity": 0}, **fields)[1]
    heights = [(15 - 14.25 / 2 - away) / 10 for away in range(-2, 3)]
    assert obs == pytest.approx([-0.575, 0.5, 1, 0, 0.5, 0, 0.5, *heights], abs=1e-6)


def test_the_ground_is_rough_but_for_a_level_pad():
    envs = gym.make_vec(ID, 500, roughness=3)
    envs.reset(seed=0)
    ground, pad = envs.arrays["state"]["ground"], envs.arrays["state"]["pad"]
    on_pad = np.take_along_axis(ground, pad[:, None] + [-1, 0, 1], 1)
    assert not np.ptp(on_pad, axis=1).any() and set(pad) == set(range(2, 19))
    assert 2.9 < abs(np.diff(ground)).max() <= 3 and (ground.min(), ground.max()) == (1, 11)


@pytest.mark.parametrize("arguments", [{}, RANGES])
def test_the_bot_lands_and_random_play_does_not(arguments):
    assert evaluate(ID, "bot", **arguments)["score"] > 0.9
    assert evaluate(ID, "random", **arguments)["score"] < 0.02


@pytest.mark.parametrize(
    ("held", "action"), [("", COAST), ("left", LEFT), ("engine right", 5), ("left right", COAST)]
)
def test_keys(held, action):
    env = gym.make(ID).unwrapped
    env.reset(seed=0)
    assert env.game.key_action(env.arrays, 0, 0, frozenset(held.split())) == action
    assert env.game.title == "Lander"


@pytest.mark.golden
def test_golden_trajectories():
    assert trajectory_hash(ID) == "18e3de83d6dc97d5"
    assert trajectory_hash(ID, **RANGES) == "53ea77a5785e7b35"


def test_conformance_with_ranges():
    check_game(ID, steps=40, **RANGES)
