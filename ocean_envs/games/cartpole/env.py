"""Balance a pole on a cart. With the default arguments this is Gymnasium's CartPole-v1.

Each step of 0.02 seconds pushes the cart: 0 left, 1 right. The agent sees the cart's position
and velocity, and the pole's angle and spin. All four start within 0.05 of zero.

Every step gives a reward. The episode ends when the pole leans more than 12 degrees or the
cart is more than 2.4 metres from the middle. The score is the number of steps.
"""

import math
from enum import IntEnum

import numpy as np
from gymnasium import spaces

from ocean_envs.core.game import Arrays, expect_within
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.rules import (
    Agent,
    Array,
    Config,
    Range,
    Rng,
    Struct,
    arg,
    sine_and_cosine,
    uniform,
)
from ocean_envs.core.scene import GREY, ORANGE, RED, SLATE, TEAL, WHITE, Circles, Lines, Rect, Scene

DT = 0.02  # seconds in a step
TRACK_END = 2.4  # metres from the middle
FALLEN = 0.20943951023931953  # 12 degrees from upright, in radians
TOP_SPEED = 20.0  # the most that an observation shows


class Push(IntEnum):
    LEFT = 0
    RIGHT = 1


PUSHES = (-1.0, 1.0)  # the direction of each
if len(PUSHES) != len(Push):
    raise ImportError("every Push needs an entry in PUSHES")


class Arguments(Config):
    cart_mass: Range = arg(1.0, "in kilograms", low=0.1, high=100)
    pole_mass: Range = arg(0.1, "in kilograms", low=0.001, high=10)
    pole_length: Range = arg(1.0, "in metres: twice Gymnasium's `length`", low=0.1, high=10)
    gravity: Range = arg(9.8, "in m/s^2", low=0, high=100)
    force: Range = arg(10.0, "of a push, in newtons", low=0, high=100)
    step_reward: float = arg(1.0, "for every step, the last included")
    fall_reward: float = arg(0.0, "added when the pole falls or the cart leaves the track")
    low: float = arg(-0.05, "the least that each part of the state starts at", low=-10, high=10)
    high: float = arg(0.05, "the most that each part of the state starts at", low=-10, high=10)
    clip_speeds: bool = arg(True, "whether observations keep the two speeds within 20")

    def check(self) -> None:
        if self.low > self.high:
            raise ValueError(f"low must not be above high, but {self.low} > {self.high}")


def observation_space(args: Arguments) -> spaces.Box:
    speed = TOP_SPEED if args.clip_speeds else math.inf
    seen = np.array([2 * TRACK_END, speed, 2 * FALLEN, speed], np.float32)  # either way
    return spaces.Box(-seen, seen)


action_space = spaces.Discrete(len(Push))
clip_observations = ported_bounds = True
start_options = ("low", "high")


class State(Struct):
    x: float
    velocity: float
    angle: float
    spin: float


def reset(cart: State, rng: Rng, args: Arguments) -> None:
    cart.x = uniform(rng, args.low, args.high)
    cart.velocity = uniform(rng, args.low, args.high)
    cart.angle = uniform(rng, args.low, args.high)
    cart.spin = uniform(rng, args.low, args.high)


def step(cart: State, action: int, agent: Agent, args: Arguments) -> None:
    push(cart, args, args.force * PUSHES[action])
    agent.score += 1
    agent.reward += args.step_reward
    if abs(cart.x) > TRACK_END or abs(cart.angle) > FALLEN:
        agent.reward += args.fall_reward
        agent.terminated = True


def push(cart: State, args: Arguments, force: float) -> None:
    """One Euler step of a uniform rod hinged on a cart, with no friction."""
    sin, cos = sine_and_cosine(cart.angle)
    pole_mass = args.pole_mass
    total_mass, radius = args.cart_mass + pole_mass, args.pole_length / 2
    drive = force + pole_mass * radius * cart.spin * cart.spin * sin
    topple = args.gravity * sin
    scale = DT / (4 / 3 * total_mass * radius - pole_mass * radius * cos**2)
    cart.x += DT * cart.velocity
    cart.angle += DT * cart.spin
    cart.velocity += (4 / 3 * drive - pole_mass * cos * topple) * radius * scale
    cart.spin += (total_mass * topple - cos * drive) * scale


def observe(cart: State, out: Array[float]) -> None:
    out[0], out[1], out[2], out[3] = cart.x, cart.velocity, cart.angle, cart.spin


def bot(cart: State) -> int:
    """Drives under the pole, and a little further, so that it leans towards the middle."""
    lean = cart.angle + 0.3 * cart.spin + 0.03 * cart.x + 0.07 * cart.velocity
    return Push.RIGHT if lean > 0 else Push.LEFT


# Snapshots

state_name = "carts"
bounds = (-1e12, 1e12)


def check_state(arrays: Arrays) -> None:
    playing = arrays["agents"]["playing"][:, 0] != 0
    expect_within(arrays["carts"]["angle"][playing], -10, 10, "a standing pole's angle")


# Looks and keys

title = "CartPole"
agent_name = "cart"
fps = 50
keys = Keys([Key("left a", "left"), Key("right d", "right")], mode="held")
# On Earth the pole falls faster than a person can react.
play_defaults = {"pole_length": 1.5, "gravity": 1.6, "force": 2.0}


def key_action(held: frozenset[str], agent: Agent) -> int:
    right = "right" in held if len(held) == 1 else agent.steps % 2  # else left and right in turn
    return int(Push.RIGHT if right else Push.LEFT)


def scene(cart: State, agent: Agent, args: Arguments) -> Scene:
    x, angle, length = cart.x, cart.angle, args.pole_length
    hinge = (x, 0.3)
    tip = (x + length * math.sin(angle), 0.3 + length * math.cos(angle))
    zoom = max(1, (length + 0.6) / 2.2)
    return Scene(
        bounds=(-3 * zoom, 2.2 * zoom, 3 * zoom, -0.6 * zoom),
        shapes=[
            Rect((0, -0.03), (2 * TRACK_END + 0.7, 0.06), SLATE, radius=0.03),
            *(Rect((end * (TRACK_END + 0.34), 0.1), (0.08, 0.32), RED) for end in (-1, 1)),
            Rect((x, 0.2), (0.6, 0.22), TEAL, radius=0.05),
            Circles([(x - 0.18, 0.07), (x + 0.18, 0.07)], 0.07, GREY),
            Lines([hinge, tip], RED if agent.terminated else ORANGE, width=0.06),
            Circles(hinge, 0.05, WHITE),
        ],
        status=f"steps {agent.steps}   angle {math.degrees(angle):+5.1f}",
        pixels=(768, 400),
    )
