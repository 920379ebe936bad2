"""Compiled or not, rules mean what they mean in Python, and fail where it fails.

One file has all the cases, since each compilation takes seconds.
"""

import math
import re
from types import SimpleNamespace

import gymnasium as gym
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import ocean_envs
from ocean_envs import registry
from tests.support import writable

WHOLE = [
    "a + b", "a - b", "a * b", "a // b", "a % b", "a // -3", "a % -3", "a % 8", "a // 8", "-a",
    "abs(a)", "divmod(a, b)[0]", "divmod(a, b)[1]", "a >> b", "a << b % 70", "a & b | ~a ^ b",
    "a ** (b % 5)", "a ** 2", "min(a, b, 3)", "max(a, -1)", "a and b", "a or b", "a < b < 5",
    "a in (1, 2, b)", "a if x > y else b", "TABLE[a]", "int(x)", "round(x)", "math.floor(x)",
    "math.ceil(x)", "sum(i for i in range(a % 9, b % 5, -2))", "any(t > a for t in TABLE)",
    "(a > 0) + (b > 0) - (x > 0)", "100000 * 100000 + a % 2",
]  # fmt: skip
REAL = [
    "x + y", "x * y - x", "x / y", "x // y", "x % y", "x % -2.5", "a % 99 / (b % 7)", "x * (a % 9)",
    "min(x, y)", "max(x, y)", "abs(x)", "math.sqrt(x)", "math.log(x)", "math.exp(x)", "math.sin(x)",
    "math.acos(x)", "math.atan2(x, y)", "math.fmod(x, y)", "math.pow(x, y)", "x or y",
]  # fmt: skip
#: Statements, which the tests also run on Python's own objects and lists.
ALIASES = [
    "car = cars[a]; car.x += 5; cars[b].x *= 2",
    "cars[a], cars[b] = cars[b], cars[a]; cars[0].x = 7",
    "one, other = cars[a], cars[b]; one.x, other.x = other.x + 1, one.x + 2",
    "faster(cars[a], cars[b]).x = 9",
    "car = cars[a]; state.whole = car is cars[b]",
    "spare = copy(cars[a]); cars[a].x = 9; cars[b].x += spare.x",
    "cars[bump(cars[a])].x += cars[b].x",
    "cars[b].x = cars[a].x + bump(cars[a]) + cars[a].x",
    "row = cars[a].trail; row[b] = 4; cars[b].x = cars[a].trail[b]",
]
CASES = [
    *(f"state.whole = {each}" for each in WHOLE),
    *(f"state.real = {each}" for each in REAL),
    *ALIASES,
    "state.small = a",
]
HELPERS = """
import math
TABLE = (3, -1, 4)

def faster(one, other):
    return one if one.x > other.x else other

def bump(car):
    car.x += 10
    return 1
"""
TEXT = f"""{HELPERS}
from gymnasium import spaces
from ocean_envs.core.rules import Array, Struct, copy, int8

observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete({len(CASES)})

class Car(Struct):
    x: int
    trail: Array[int, 3]

class State(Struct):
    a: int
    b: int
    x: float
    y: float
    whole: int
    real: float
    small: int8
    cars: Array[Car, 3]

def reset(state):
    for i, car in enumerate(state.cars):
        car.x = i + 1

def observe(out):
    pass

def step(state, action):
    a, b, x, y, cars = state.a, state.b, state.x, state.y, state.cars
""" + "".join(f"    if action == {i}: {case}\n" for i, case in enumerate(CASES))
FORMS = {"python": {"compiled": False}, "checked": {}, "unchecked": {"checks": False}}

EDGES = [-(2**63), -(2**63) + 1, -(2**32), -(2**31), 2**31, 3_037_000_500, 2**62, 2**63 - 1]
wholes = st.integers(-4, 4) | st.sampled_from(EDGES) | st.integers(-(2**63), 2**63 - 1)
reals = st.sampled_from([0.0, -0.0, 0.5, -2.5, 3.0, 2.0**63]) | st.floats(-9, 9) | st.floats()


@pytest.fixture(scope="module")
def forms():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "_games", dict(registry._games))
        ids = {x: ocean_envs.register_file("cases.py", text=TEXT, **FORMS[x]) for x in FORMS}
        made = {form: gym.make_vec(id, 1) for form, id in ids.items()}
    for id in ids.values():
        del gym.registry[id]
    return made


def in_python(case, **numbers):
    """The result on plain objects, which know nothing of Ocean."""
    cars = [SimpleNamespace(x=i + 1, trail=[0] * 3) for i in range(3)]
    state = SimpleNamespace(whole=0, real=0.0, small=0)
    names = {"state": state, "cars": cars, "copy": lambda car: SimpleNamespace(**vars(car))}
    exec(f"{HELPERS}\n{case}", names | numbers)
    if not (-(2**63) <= state.whole < 2**63 and -128 <= state.small < 128):
        raise OverflowError
    return state.whole, state.small, float(state.real), [[car.x, *car.trail] for car in cars]


def in_ocean(envs, case, **numbers):
    envs.reset(seed=0)
    (state,) = writable(envs)["state"]
    for name, value in numbers.items():
        state[name] = value
    envs.step([CASES.index(case)])
    cars = [[car["x"], *car["trail"]] for car in state["cars"]]
    return state["whole"], state["small"], float(state["real"]), cars


def assert_same_meaning(forms, case, **numbers):
    try:
        *expected, real, cars = in_python(case, **numbers)
    except (ArithmeticError, ValueError, IndexError) as error:
        line = TEXT.count("\n", 0, TEXT.index(f": {case}\n")) + 1
        for form in ("python", "checked"):
            with pytest.raises(type(error), match=re.escape(f"(cases.py, line {line}, in step: ")):
                in_ocean(forms[form], case, **numbers)
        return
    for form, envs in forms.items():
        *found, its_real, its_cars = in_ocean(envs, case, **numbers)
        assert (found, repr(its_real), its_cars) == (expected, repr(real), cars), (form, case)


@given(wholes, wholes, reals, reals)
@example(-7, 2, -7.5, 2.0)
@example(7, -2, 7.5, -2.0)
@example(1, 0, 1.0, 0.0)
@example(-(2**63), -1, math.inf, -0.0)
@example(2**63 - 1, 1, math.nan, 1.0)
@example(127, 128, -1e-300, 1e300)
def test_numbers(forms, a, b, x, y):
    for case in (each for each in CASES if each not in ALIASES):
        if case != "state.whole = divmod(a, b)[1]" or (a, b) != (-(2**63), -1):  # [0] overflows
            assert_same_meaning(forms, case, a=a, b=b, x=x, y=y)


@given(st.integers(-4, 3), st.integers(-4, 3))
@example(1, 1)
@example(0, -3)
def test_aliases_and_indices(forms, a, b):
    for case in ALIASES:
        assert_same_meaning(forms, case, a=a, b=b, x=0.0, y=0.0)
