"""Set a craft down on the one flat pad in rough ground, in gusts of wind.

Each step of 0.05 seconds turns it: 0 left, 1 not at all, 2 right. Adding 3 also fires the engine.
The episode ends when a foot touches, and the score is 1 for a slow, upright landing on the pad.
"""

import math

import numpy as np
from gymnasium import spaces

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
    below,
    clip,
    sin_cos,
    uniform,
    wrapped,
)

DT, WIDTH, HEIGHT, SPAN = 0.05, 40, 28, 2  # seconds, then metres. The ground bends at each SPAN
PAD, FOOT = 2, 1.0  # from the pad's middle to its ends, and from the craft's out and down to a foot
SAFE_SPEED, SAFE_TILT, DRAG = 1.5, 0.2, 0.1  # m/s, radians, and a share of the airspeed a second

observation_space, clip_observations = spaces.Box(-5, 5, (12,)), True
action_space = spaces.Discrete(6)


class Arguments(Config):
    gravity: Range = arg(3.7, "in m/s^2", low=0, high=30)
    thrust: Range = arg(8.0, "the engine's acceleration, in m/s^2", low=0, high=60)
    torque: Range = arg(3.0, "the acceleration of a turn, in rad/s^2", low=0, high=30)
    wind: Range = arg(4.0, "the most that it averages in an episode, in m/s", low=0, high=30)
    gusts: Range = arg(0.5, "the most that it changes in a step, in m/s", low=0, high=5)
    roughness: Range = arg(2.0, "the most that the ground rises in 2 m, in m", low=0, high=5)
    fuel_cost: float = arg(0.02, "of a step with the engine on")


class State(Struct):
    x: float
    y: float
    vx: float
    vy: float
    angle: float  # anticlockwise from upright
    spin: float
    wind: float  # to the right
    mean_wind: float
    burning: bool  # in the last step, to be drawn
    pad: int  # the place in `ground` of its middle
    ground: Array[float, WIDTH // SPAN + 1]


def reset(craft: State, args: Arguments, rng: Rng) -> None:
    craft.pad, height = 2 + below(rng, len(craft.ground) - 4), uniform(rng, 2, 8)
    for i in range(len(craft.ground)):
        if i not in (craft.pad, craft.pad + 1):
            height = 6 + clip(height + uniform(rng, -1, 1) * args.roughness - 6, 5)
        craft.ground[i] = height
    craft.x, craft.y, craft.vx = uniform(rng, 6, WIDTH - 6), HEIGHT - 5, uniform(rng, -2, 2)
    craft.angle = uniform(rng, -0.3, 0.3)
    craft.wind = craft.mean_wind = uniform(rng, -1, 1) * args.wind


def step(craft: State, action: int, agent: Agent, args: Arguments, rng: Rng) -> None:
    burn, turn = divmod(action, 3)
    before = trouble(craft)
    craft.wind += 0.02 * (craft.mean_wind - craft.wind) + uniform(rng, -1, 1) * args.gusts
    craft.spin += DT * (args.torque * (1 - turn) - craft.spin)
    craft.angle, craft.burning = wrapped(craft.angle + DT * craft.spin), burn == 1
    sin, cos = sin_cos(craft.angle)
    craft.vx += DT * (DRAG * (craft.wind - craft.vx) - burn * args.thrust * sin)
    craft.vy += DT * (burn * args.thrust * cos - DRAG * craft.vy - args.gravity)
    craft.x, craft.y = craft.x + DT * craft.vx, craft.y + DT * craft.vy
    agent.reward = before - trouble(craft) - burn * args.fuel_cost
    for side in (-FOOT, FOOT):
        x, y = craft.x + side * cos + FOOT * sin, craft.y + side * sin - FOOT * cos
        agent.terminated |= y <= ground_at(craft, x) or not (0 < x < WIDTH and y < HEIGHT)
    if agent.terminated:
        across, up = from_pad(craft)
        soft = math.hypot(craft.vx, craft.vy) < SAFE_SPEED and abs(craft.angle) < SAFE_TILT
        agent.score = soft and abs(across) <= PAD - FOOT and up < FOOT
        agent.reward += 10 if agent.score else -10


def ground_at(craft: State, x: float) -> float:
    place = min(max(x / SPAN, 0), len(craft.ground) - 1.001)
    left = int(place)
    return craft.ground[left] + (place - left) * (craft.ground[left + 1] - craft.ground[left])


def from_pad(craft: State) -> tuple[float, float]:
    return craft.x - SPAN * craft.pad, craft.y - FOOT - craft.ground[craft.pad]


def trouble(craft: State) -> float:
    """How far it is from rest on the pad. A step is paid what it takes off this."""
    across, up = from_pad(craft)
    return 0.3 * (math.hypot(across, up) + math.hypot(craft.vx, craft.vy)) + abs(craft.angle)


def observe(craft: State, out: Array[float]) -> None:
    across, up = from_pad(craft)
    out[0], out[1], out[2], out[3] = across / 10, up / 10, craft.vx / 5, craft.vy / 5
    out[4], out[5], out[6] = craft.angle, craft.spin, craft.wind / 10
    for i in range(5):  # its height over the ground, from 4 m left to 4 m right
        out[7 + i] = (craft.y - FOOT - ground_at(craft, craft.x + 2 * (i - 2))) / 10


def bot(craft: State) -> int:
    """Leans to fly towards the pad, and keeps clear of the ground until it is over it."""
    across, up = from_pad(craft)
    push = clip(-0.45 * across, 4) - craft.vx - DRAG * (craft.wind - craft.vx)
    lead = clip(-0.25 * push, 0.5 if up > 1 else 0.12) - craft.angle - 0.5 * craft.spin
    near = max(ground_at(craft, craft.x + 1.5 * i + craft.vx * (i > 1)) for i in range(-1, 3))
    room = up if abs(across) < 0.8 else craft.y - FOOT - near - min(abs(across), 4)
    return 3 * (craft.vy < -clip(0.6 + 0.5 * room, 4)) + 1 - (lead > 0.02) + (lead < -0.02)


bounds = dict.fromkeys(State.__annotations__, (-1e6, 1e6)) | {"pad": (1, WIDTH // SPAN - 1)}
title = "Lander"
fps, agent_name = 20, "craft"
keys = Keys([Key("up w space", "engine"), Key("left a", "left"), Key("right d", "right")], "held")


def key_action(held: frozenset[str]) -> int:
    return 3 * ("engine" in held) + 1 + ("right" in held) - ("left" in held)


CRAFT = s.Sprite(
    "....www.... ...wwwww... ..wwbbbww.. ..wwbbbww.. ..wwwwwww.. .yyyyyyyyy. .yoyoyoyoy. "
    ".yyyyyyyyy. .g..ggg..g. g.........g gg.......gg",
    {"w": s.WHITE, "b": s.BLUE, "y": s.YELLOW, "o": s.ORANGE, "g": s.GREY},
)
XS = np.arange(0, WIDTH + 1, SPAN)
HILLS = s.Polygon([(0, 0), *np.c_[XS, 11 + 2 * np.sin(XS**2)], (WIDTH, 0)], (42, 34, 54))
SPECKS = np.random.default_rng(0).random((60, 2)) * (WIDTH, HEIGHT)


def scene(craft: State, agent: Agent) -> s.Scene:
    sin, cos = sin_cos(craft.angle)
    at, ground = np.array([craft.x, craft.y]), np.column_stack([XS, craft.ground])
    flame = np.array([(-0.3, -0.7), (0.3, -0.7), (0, -2.4 - agent.steps % 3 / 3)])
    dust = (SPECKS[:24] + np.array([agent.steps * DT * craft.mean_wind, 0])) % (WIDTH, HEIGHT)
    pad, ending = ground[craft.pad - 1 : craft.pad + 2], s.GREEN if agent.score else s.RED
    shapes: list[s.Shape] = [
        s.Circles(SPECKS[24:], 0.06, s.WHITE, opacity=0.7),
        s.Circles([(32, 22), (31.4, 22.4)], [2.2, 1.5], [(60, 66, 110), (72, 80, 128)]),
        HILLS,
        s.Lines(dust[:, None] + [(0, 0), (craft.wind / 5, 0)], s.GREY, width=0.05, opacity=0.4),
        s.Polygon([(0, 0), *ground, (WIDTH, 0)], (104, 58, 54)),
        s.Lines(ground, (190, 112, 84), width=0.2),
        s.Lines(pad, s.TEAL, width=0.35),
        s.Circles(pad[::2], 0.3, s.YELLOW, opacity=0.5 + agent.steps // 10 % 2 / 2),
        *[s.Polygon(at + flame @ [(cos, sin), (-sin, cos)], s.ORANGE)] * craft.burning,
        *[s.Circles(at, 2.2, ending, opacity=0.35)] * agent.terminated,
        s.Picture((craft.x, craft.y), (2 * FOOT, 2 * FOOT), CRAFT, craft.angle),
    ]
    status = f"speed {math.hypot(craft.vx, craft.vy):.1f}   wind {craft.wind:+.1f}"
    return s.Scene(bounds=(0, HEIGHT, WIDTH, 0), shapes=shapes, status=status, pixels=(768, 568))
