"""MountainCar: its arguments, spaces and keys. The rules are in rules.pyx."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from ocean_envs.core.config import Config, Range, arg
from ocean_envs.core.game import Arrays, Game
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.scene import Scene
from ocean_envs.games.mountaincar.looks import draw
from ocean_envs.games.mountaincar.rules import LIMITS, MountainCarRules, Push, observation_space

WALL, ROAD_END, TOP_SPEED, _ = LIMITS


@dataclass(frozen=True)
class MountainCarConfig(Config):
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


class MountainCar(Game[MountainCarConfig]):
    """Rock a weak car out of a valley. Its two ids are Gymnasium's two mountain cars.

    The engine cannot climb to the flag on the right, so the car must first back up the other
    side. The agent sees its position and velocity. The episode ends at the flag, and the score is
    1 if the car got there.

    In MountainCar-v0 an action pushes: 0 left, 1 not at all, 2 right. Every step costs 1. In
    MountainCarContinuous-v0 it is a throttle from -1 to 1. A step costs 0.1 throttle^2, and the
    flag gives 100.
    """

    title = "MountainCar"
    start_options = ("low", "high")
    config_class = MountainCarConfig
    rules = MountainCarRules
    agent_name = "car"
    fps = 30
    keys = Keys([Key("left a", "left"), Key("right d", "right")], mode="held")

    def setup(self) -> None:
        self.observation_space = observation_space()
        if self.config.continuous:
            self.action_space = spaces.Box(-1, 1, (1,), np.float32)
        else:
            self.action_space = spaces.Discrete(len(Push))

    def key_action(self, arrays: Arrays, world: int, seat: int, held: frozenset[str]) -> Any:
        throttle = ("right" in held) - ("left" in held)
        if self.config.continuous:
            return np.array([throttle], np.float32)
        return int({-1: Push.LEFT, 0: Push.COAST, 1: Push.RIGHT}[throttle])

    def scene(self, arrays: Arrays, world: int, seat: int) -> Scene:
        return draw(arrays["cars"][world], arrays["params"][world, 0], arrays["agents"][world, 0])
