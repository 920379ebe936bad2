"""Rock a weak car out of a valley. Its two ids are Gymnasium's two mountain cars.

The engine cannot climb to the flag on the right, so the car must first back up the other
side. The agent sees its position and velocity. The episode ends at the flag, and the score is
1 if the car got there.

In MountainCar-v0 an action pushes: 0 left, 1 not at all, 2 right. Every step costs 1. In
MountainCarContinuous-v0 it is a throttle from -1 to 1. A step costs 0.1 throttle^2, and the
flag gives 100.
"""

import math
from enum import IntEnum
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
    saturate,
    sin_cos,
    uniform,
)

WALL = -1.2  # the left end of the road
ROAD_END = 0.6
TOP_SPEED = 0.07  # in a step
WAVES = 3.0  # the road's height goes as sin(WAVES * position)


class Push(IntEnum):
    LEFT = 0
    COAST = 1
    RIGHT = 2


PUSHES = (-1.0, 0.0, 1.0)  # the throttle of each
if len(PUSHES) != len(Push):
    raise ImportError("every Push needs an entry in PUSHES")


class Arguments(Config):
    continuous: bool = arg(False, "a throttle from -1 to 1, in place of three actions")
    force: Range = arg(0.001, "the speed that a step at full throttle adds", low=0, high=0.1)
    gravity: Range = arg(0.0025, "the speed that the steepest slope adds", low=0, high=0.1)
    goal_position: Range = arg(0.5, "where the flag stands", low=WALL, high=ROAD_END)
    goal_velocity: Range = arg(0.0, "the least velocity that counts there", low=-1, high=1)
    step_cost: float = arg(1.0, "of every step, the last included")
    fuel_cost: float = arg(0.0, "of a step, times the square of its throttle")
    goal_reward: float = arg(0.0, "added at the flag")
    low: float = arg(-0.6, "the leftmost start", low=WALL, high=ROAD_END)
    high: float = arg(-0.4, "the rightmost start", low=WALL, high=ROAD_END)

    def check(self) -> None:
        if self.low > self.high:
            raise ValueError(f"low must not be above high, but {self.low} > {self.high}")


start_options = ("low", "high")
observation_space = spaces.Box(*np.array([(WALL, -TOP_SPEED), (ROAD_END, TOP_SPEED)], np.float32))


def action_space(args: Arguments) -> spaces.Space[Any]:
    return spaces.Box(-1, 1, (1,), np.float32) if args.continuous else spaces.Discrete(len(Push))


class State(Struct):
    position: float
    velocity: float
    throttle: float32  # of the last step, to be drawn


def reset(car: State, rng: Rng, args: Arguments) -> None:
    car.position = uniform(rng, args.low, args.high)


def step(car: State, action: int | Array[float], agent: Agent, args: Arguments) -> None:
    if isinstance(action, int):
        drive(car, PUSHES[action], agent, args, single=False)
    else:
        drive(car, action[0], agent, args, single=True)


def real(value: float, single: bool) -> float:
    """Gymnasium's continuous car does its sums in float32, and the other in float64."""
    return float32(value) if single else value


def drive(car: State, throttle: float, agent: Agent, args: Arguments, single: bool) -> None:
    """One semi-implicit Euler step, with its reward."""
    position, velocity = real(car.position, single), real(car.velocity, single)
    slope = real(args.gravity * sin_cos(real(WAVES * position, single))[1], single)
    push = real(throttle * real(args.force, single), single)
    velocity = real(velocity + real(push - slope, single), single)
    velocity = real(saturate(velocity, TOP_SPEED), single)
    position = min(real(position + velocity, single), real(ROAD_END, single))
    if position <= real(WALL, single):
        position, velocity = real(WALL, single), max(velocity, 0)
    car.position, car.velocity, car.throttle = position, velocity, throttle

    agent.reward -= args.step_cost + throttle**2 * args.fuel_cost
    at_flag = position >= real(args.goal_position, single)
    if at_flag and velocity >= real(args.goal_velocity, single):
        agent.reward += args.goal_reward
        agent.terminated, agent.score = True, 1


def observe(car: State, out: Array[float]) -> None:
    out[0], out[1] = car.position, car.velocity


def bot_action(car: State, args: Arguments) -> int:
    """Pushes the way that it rolls, and turns back once it has the energy for the climb."""
    if car.velocity == 0:
        return Push.RIGHT if car.position < -0.48 else Push.LEFT
    return Push.RIGHT if car.velocity > 0 or can_climb(car, args) else Push.LEFT


def can_climb(car: State, args: Arguments) -> bool:
    """Whether full throttle to the right would take it over the top, with some speed to spare."""
    hill = args.gravity / WAVES
    energy = car.velocity**2 / 2 + hill * sin_cos(WAVES * car.position)[0]
    work = args.force * (math.pi / 2 / WAVES - car.position)
    return energy + work > 1.6 * hill


def bot_controls(car: State, action: Array[float], args: Arguments) -> None:
    """Pushes in proportion to its speed, which gains the most energy for the fuel."""
    wanted = 0.0075 * car.velocity + math.copysign(3e-5, car.velocity)
    action[0] = clip(wanted / args.force, 1) if args.force else 0


# Snapshots

state_name = "cars"
bounds = {
    "position": (min(WALL, float32(WALL)), max(ROAD_END, float32(ROAD_END))),
    "velocity": (min(-TOP_SPEED, float32(-TOP_SPEED)), max(TOP_SPEED, float32(TOP_SPEED))),
    "throttle": (-1, 1),
}

# Keys, and looks: a valley at dusk

title = "MountainCar"
agent_name = "car"
fps = 30
keys = Keys([Key("left a", "left"), Key("right d", "right")], mode="held")


def key_action(held: frozenset[str], args: Arguments) -> Any:
    throttle = ("right" in held) - ("left" in held)
    if args.continuous:
        return np.array([throttle], np.float32)
    return int({-1: Push.LEFT, 0: Push.COAST, 1: Push.RIGHT}[throttle])


RELIEF = 0.3  # half the height of a hill, as drawn
BOUNDS = LEFT, TOP, RIGHT, BOTTOM = (WALL - 0.2, 0.72, ROAD_END + 0.2, -0.48)
XS = np.linspace(LEFT - 0.1, RIGHT + 0.1, 60)
# Each layer is close in colour to the one behind, so a terminal with no colours leaves it out.
SKY, DUSK, FAR, NEAR = (36, 34, 64), (58, 44, 80), (46, 50, 84), (32, 38, 62)
SOIL, STONE = (46, 36, 42), (60, 50, 54)
GRASS, PINE = (84, 160, 104), (40, 92, 78)
BARK, TYRE, GLASS = (112, 80, 60), (20, 22, 28), (176, 222, 250)


def road(x: ArrayLike, lift: float = 0) -> NDArray[Any]:
    return np.stack([x, RELIEF * np.sin(WAVES * np.asarray(x)) + lift], axis=-1)


def _land(skyline: ArrayLike, color: s.Color) -> s.Polygon:
    return s.Polygon([(XS[0], BOTTOM), *np.asarray(skyline), (XS[-1], BOTTOM)], color)


def _peaks(*heights: float) -> NDArray[Any]:
    return np.column_stack([np.linspace(XS[0], XS[-1], len(heights)), heights])


def _pine(x: float, size: float) -> list[s.Shape]:
    foot, bough = road(x), np.array([(-0.3, 0), (0.3, 0), (0, 0.5)])
    tiers = [bough * (1 - 0.2 * tier) + (0, 0.2 + 0.25 * tier) for tier in range(3)]
    return [
        s.Lines([foot, foot + np.array([0, 0.3 * size])], BARK, width=0.09 * size),
        *(s.Polygon(foot + size * tier, PINE) for tier in tiers),
    ]


def _backdrop() -> list[s.Shape]:
    count = np.arange(40)
    stars = np.column_stack([LEFT + 2.2 * (count * 0.618 % 1), 0.68 - 0.25 * (count * 0.43 % 1)])
    stones = road(LEFT + 2.2 * (count * 0.382 % 1)) - np.outer(0.09 + count * 0.271 % 0.5, [0, 1])
    pines = ((-1.34, 0.2), (-0.93, 0.15), (-0.82, 0.11), (-0.2, 0.12), (0.17, 0.16), (0.73, 0.18))
    wall = road(WALL - 0.085)
    return [
        *(
            s.Rect(((LEFT + RIGHT) / 2, 0.46 - 0.08 * band), (3, 0.08), DUSK, opacity=share)
            for band, share in enumerate(np.linspace(0.2, 1, 6))
        ),
        s.Circles(stars[:14], 0.003, s.WHITE, opacity=0.7),
        s.Circles((-0.72, 0.52), 0.1, s.YELLOW, opacity=0.08),
        s.Circles((-0.72, 0.52), 0.06, (250, 238, 196)),
        _land(_peaks(0.36, 0.42, 0.16, 0.3, 0.1, 0.38, 0.24, 0.46, 0.34, 0.4), FAR),
        _land(_peaks(0.32, 0.25, 0.2, 0.02, 0.12, -0.08, 0.1, 0.08, 0.3, 0.33, 0.28, 0.2), NEAR),
        *(shape for x, size in pines for shape in _pine(x, size)),
        s.Rect((wall[0], wall[1] + 0.03), (0.04, 0.16), s.GREY, radius=0.008),
        _land(road(XS), SOIL),
        s.Lines(road(XS, -0.012), GRASS, width=0.024),
        s.Circles(stones, 0.006 + 0.004 * (count % 3), STONE),
    ]


BACKDROP = _backdrop()


def scene(car: State, agent: Agent, args: Arguments) -> s.Scene:
    position, velocity, throttle = car.position, car.velocity, car.throttle
    flag = _flag(args.goal_position, agent.steps, s.GREEN if agent.score else s.YELLOW)
    return s.Scene(
        bounds=BOUNDS,
        background=SKY,
        shapes=[*BACKDROP, *flag, *_car(position, throttle)],
        status=f"return {agent.episode_return:.1f}   velocity {velocity:+.3f}",
        pixels=(768, 448),
    )


def _flag(x: float, steps: int, color: s.Color) -> list[s.Shape]:
    cloth = np.array([(0, 0.22), (0.11, 0.185 + 0.008 * np.sin(steps / 3)), (0, 0.15)])
    pole = [road(x), road(x, 0.22)]
    return [s.Polygon(road(x) + cloth, color), s.Lines(pole, s.WHITE, width=0.008)]


def _car(position: float, throttle: float) -> list[s.Shape]:
    tilt = np.arctan(RELIEF * WAVES * np.cos(WAVES * position))
    turn = np.array([(np.cos(tilt), np.sin(tilt)), (-np.sin(tilt), np.cos(tilt))])

    def placed(*points: tuple[float, float]) -> NDArray[Any]:
        return road(position) + np.array(points) / 100 @ turn

    wheels = placed((-4.4, 2), (4.4, 2))
    exhaust = placed(*((-np.sign(throttle) * away, away / 3) for away in (9.5, 12.5, 16)))
    puffs = s.Circles(exhaust, abs(throttle) * np.array([0.008, 0.012, 0.016]), s.WHITE, 0, 0.4)
    return [
        *([puffs] if abs(throttle) > 0.02 else []),
        s.Polygon(placed((-6, 5), (-4.6, 9.4), (1.8, 9.4), (4.4, 5)), s.RED),
        s.Polygon(placed((-4.8, 5.8), (-3.9, 8.5), (1.3, 8.5), (3, 5.8)), GLASS),
        s.Lines(placed((-1.3, 5.8), (-1.3, 8.6)), s.RED, width=0.007),
        s.Polygon(placed((-7.4, 2), (-7.2, 5.8), (4, 5.8), (7.2, 5), (7.6, 2)), s.RED),
        s.Circles(placed((6.8, 4.2)), 0.008, s.YELLOW),
        s.Circles(wheels, 0.021, TYRE),
        s.Circles(wheels, 0.01, s.WHITE),
    ]
