"""Pendulum: its arguments, spaces and keys. The rules are in rules.pyx."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core.config import Config, Range, arg
from ocean_envs.core.game import Arrays, Game
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.scene import Scene
from ocean_envs.games.pendulum.looks import draw
from ocean_envs.games.pendulum.rules import LIMITS, PendulumRules, observation_space

MAX_TORQUE, MAX_SPIN, _ = LIMITS


@dataclass(frozen=True)
class PendulumConfig(Config):
    g: Range = arg(10.0, "gravity, in m/s^2", low=0, high=100)
    mass: Range = arg(1.0, "in kilograms: Gymnasium's `m`", low=0.01, high=100)
    length: Range = arg(1.0, "in metres: Gymnasium's `l`", low=0.1, high=10)
    dt: Range = arg(0.05, "seconds in a step", low=0.001, high=0.2)
    x_init: float = arg(math.pi, "the angle starts within this of upright", low=0, high=100)
    y_init: float = arg(1.0, "the spin starts within this of zero", low=0, high=MAX_SPIN)


class Pendulum(Game[PendulumConfig]):
    """Swing a rod up and hold it there. With the default arguments this is Gymnasium's Pendulum-v1.

    Each step of 0.05 seconds applies a torque from -2 to 2, which is too weak to lift the rod
    directly. The agent sees the cosine and sine of the angle from upright, and the spin.

    A step costs angle^2 + 0.1 spin^2 + 0.001 torque^2. Only the time limit ends an episode. The
    score is the number of steps that end within 0.2 radians of upright.
    """

    title = "Pendulum"
    start_options = ("x_init", "y_init")
    config_class = PendulumConfig
    rules = PendulumRules
    ported_bounds = True
    agent_name = "pendulum"
    fps = 20
    keys = Keys(
        [Key("left a", "anticlockwise"), Key("right d", "clockwise"), Key("space", "gently")],
        mode="held",
    )

    def setup(self) -> None:
        self.observation_space = observation_space()
        self.action_space = spaces.Box(-MAX_TORQUE, MAX_TORQUE, (1,), np.float32)

    def key_action(
        self, arrays: Arrays, world: int, seat: int, held: frozenset[str]
    ) -> NDArray[np.float32]:
        way = ("anticlockwise" in held) - ("clockwise" in held)
        return np.array([way * MAX_TORQUE / (3 if "gently" in held else 1)], np.float32)

    def scene(self, arrays: Arrays, world: int, seat: int) -> Scene:
        return draw(arrays["rods"][world], arrays["params"][world, 0], arrays["agents"][world, 0])
