"""Swing a rod up and hold it there. With the default arguments this is Gymnasium's Pendulum-v1.

Each step of 0.05 seconds applies a torque from -2 to 2, which is too weak to lift the rod
directly. The agent sees the cosine and sine of the angle from upright, and the spin.

A step costs angle^2 + 0.1 spin^2 + 0.001 torque^2. Only the time limit ends an episode. The
score is the number of steps that end within 0.2 radians of upright.
"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from ocean_envs.core import scene as s
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.rules import (
    Agent,
    Array,
    Config,
    Range,
    Rng,
    Struct,
    arg,
    clip,
    float32,
    sin_cos,
    uniform,
    wrapped,
)

MAX_TORQUE = 2.0  # newton metres
MAX_SPIN = 8.0  # radians a second
SPIN_COST = 0.1  # of its square. The angle's square costs 1
TORQUE_COST = float32(0.001)  # of its square
UPRIGHT = 0.2  # a step that ends within this many radians scores

SEEN = np.array([1, 1, MAX_SPIN], np.float32)  # either way
observation_space = spaces.Box(-SEEN, SEEN)
action_space = spaces.Box(-MAX_TORQUE, MAX_TORQUE, (1,), np.float32)
ported_bounds = True
start_options = ("x_init", "y_init")


class Arguments(Config):
    g: Range = arg(10.0, "gravity, in m/s^2", low=0, high=100)
    mass: Range = arg(1.0, "in kilograms: Gymnasium's `m`", low=0.01, high=100)
    length: Range = arg(1.0, "in metres: Gymnasium's `l`", low=0.1, high=10)
    dt: Range = arg(0.05, "seconds in a step", low=0.001, high=0.2)
    x_init: float = arg(math.pi, "the angle starts within this of upright", low=0, high=100)
    y_init: float = arg(1.0, "the spin starts within this of zero", low=0, high=MAX_SPIN)


class State(Struct):
    angle: float  # anticlockwise from upright
    spin: float
    torque: float32  # of the last step, to be drawn


class Scratch(Struct):
    """What follows from the state and the arguments. It is kept to save time."""

    sin: float
    cos: float
    toppling: float  # the acceleration that gravity gives a level rod
    leverage: float  # and that a unit of torque gives any


def reset(rod: State, rng: Rng, args: Arguments) -> None:
    rod.angle = uniform(rng, -args.x_init, args.x_init)
    rod.spin = uniform(rng, -args.y_init, args.y_init)


def refresh(rod: State, now: Scratch, args: Arguments) -> None:
    now.sin, now.cos = sin_cos(rod.angle)
    now.toppling = 3 * args.g / (2 * args.length)
    now.leverage = 3 / (args.mass * args.length**2)


def step(rod: State, now: Scratch, action: Array[float], agent: Agent, args: Arguments) -> None:
    rod.torque = action[0]
    agent.reward -= cost(rod)
    swing(rod, now, args.dt)
    agent.score += abs(rod.angle) < UPRIGHT


def cost(rod: State) -> float:
    effort = float32(TORQUE_COST * float32(rod.torque**2))
    return wrapped(rod.angle) ** 2 + SPIN_COST * rod.spin**2 + effort


def swing(rod: State, now: Scratch, dt: float) -> None:
    """One semi-implicit Euler step of a uniform rod hinged at one end, with no friction."""
    # In float32, as in Gymnasium. Any other rounding would grow as the rod passes the top.
    drive = float32(float32(now.leverage) * rod.torque)
    rod.spin = clip(rod.spin + (now.toppling * now.sin + drive) * dt, MAX_SPIN)
    rod.angle = wrapped(rod.angle + rod.spin * dt)
    now.sin, now.cos = sin_cos(rod.angle)


def observe(rod: State, now: Scratch, out: Array[float]) -> None:
    out[0], out[1], out[2] = now.cos, now.sin, rod.spin


def bot(rod: State, now: Scratch, action: Array[float]) -> None:
    """Gives the rod the energy that it has at rest on top, and catches it there."""
    surplus = rod.spin**2 / 2 + now.toppling * (now.cos - 1)
    falling = now.toppling * now.sin
    if now.cos > 0.9 and abs(falling) <= MAX_TORQUE * now.leverage:
        wanted = -falling - 10 * wrapped(rod.angle) - 6 * rod.spin  # the acceleration to ask for
    else:
        wanted = -10 * surplus * math.copysign(1, rod.spin)
    action[0] = clip(wanted / now.leverage, MAX_TORQUE)


# Snapshots

state_name = "rods"
bounds = {"angle": (-1e6, 1e6), "spin": (-MAX_SPIN, MAX_SPIN), "torque": (-MAX_TORQUE, MAX_TORQUE)}

# Keys, and looks: a brass rod on a stand, before a dial

title = "Pendulum"
agent_name = "pendulum"
fps = 20
keys = Keys(
    [Key("left a", "anticlockwise"), Key("right d", "clockwise"), Key("space", "gently")],
    mode="held",
)


def key_action(held: frozenset[str]) -> NDArray[np.float32]:
    way = ("anticlockwise" in held) - ("clockwise" in held)
    return np.array([way * MAX_TORQUE / (3 if "gently" in held else 1)], np.float32)


FACE, STAND, FLOOR = (25, 32, 48), (41, 50, 71), (31, 39, 57)
BRASS, SHINE = (196, 116, 62), (255, 226, 176)
DIAL = 1.2  # in lengths of the rod, as is everything here
TRAIL_STEPS = 4


def around(angles: ArrayLike, radius: ArrayLike) -> NDArray[Any]:
    """Points at these angles, anticlockwise from the top."""
    return np.stack([-np.sin(angles) * radius, np.cos(angles) * radius], axis=-1)


def _backdrop() -> list[s.Shape]:
    ticks, top = np.arange(48)[:, None] * np.pi / 24, np.linspace(-UPRIGHT, UPRIGHT, 9)
    return [
        s.Rect((0, -1.5), (6, 0.3), FLOOR),
        s.Circles((0, 0), DIAL, FACE),
        s.Polygon([(0, 0), *around(top, DIAL)], s.GREEN, opacity=0.12),
        s.Lines(around(ticks, [DIAL - 0.05, DIAL]), s.SLATE, width=0.012),
        s.Lines(around(ticks[::6], [DIAL - 0.1, DIAL]), s.GREY, width=0.016),
        s.Circles((0, 0), DIAL + 0.015, s.SLATE, width=0.03),
        s.Lines(around(top, DIAL), s.GREEN, width=0.04),
        s.Polygon([(-0.07, 0), (0.07, 0), (0.2, -1.3), (-0.2, -1.3)], STAND),
        s.Rect((0, -1.31), (0.9, 0.09), s.SLATE, radius=0.03),
        s.Circles([(-0.36, -1.31), (0.36, -1.31)], 0.018, s.GREY),
        s.Circles((0, 0), 0.18, s.SLATE),
    ]


BACKDROP = _backdrop()


def scene(rod: State, agent: Agent, args: Arguments) -> s.Scene:
    angle, spin, torque = rod.angle, rod.spin, rod.torque
    tip = around(angle, 1)
    degrees = (np.degrees(angle) + 180) % 360 - 180
    color = s.GREEN if abs(np.radians(degrees)) < UPRIGHT else s.ORANGE
    trail = [
        s.Polygon(
            [(0, 0), *around(angle - np.linspace(0, steps * spin * args.dt, 8), 1)],
            s.ORANGE,
            opacity=0.05,
        )
        for steps in np.linspace(0.5, TRAIL_STEPS, 5)
    ]
    return s.Scene(
        bounds=(-1.75, 1.35, 1.75, -1.5),
        shapes=[
            *BACKDROP,
            *trail,
            s.Lines([0 * tip, tip], BRASS, width=0.13),
            s.Lines([0 * tip, tip], color, width=0.09),
            s.Lines([0.25 * tip, 0.93 * tip], SHINE, width=0.016, opacity=0.7),
            s.Circles((0, 0), 0.1, s.WHITE),
            s.Circles(around(angle + np.arange(3) * 2 * np.pi / 3, 0.055), 0.018, s.SLATE),
            *_arrow(angle, torque / MAX_TORQUE),
        ],
        status=f"return {agent.episode_return:.0f}   angle {round(degrees):+4d}",
        pixels=(640, 560),
    )


def _arrow(start: float, share: float) -> list[s.Shape]:
    """The motor's effort, as an arrow round the hub."""
    if abs(share) < 0.05:
        return []
    way = np.sign(share)
    arc = start + way * np.linspace(0.5, 0.5 + 3.6 * abs(share), 20)
    head = around(arc[-1] + way * np.array([0, 0, 0.4]), [0.22, 0.38, 0.3])
    return [s.Lines(around(arc, 0.3), s.TEAL, width=0.04), s.Polygon(head, s.TEAL)]
