"""Drone: its arguments, spaces and keys. The rules are in rules.pyx and the looks in looks.py."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core.config import Config, IntRange, Range, arg, arguments, check_choices
from ocean_envs.core.game import Arrays, Game, expect_within
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.scene import Scene
from ocean_envs.games.drone.looks import MOTOR_NAMES, draw, numbers
from ocean_envs.games.drone.rules import (
    LIMITS,
    DroneRules,
    Task,
    observation_space,
    state_space,
    steer,
)

MOST_PER_SQUARE_METRE = 16
# The velocity that each key asks of the stabiliser.
KEY_VELOCITIES = {
    Key("up", "away"): (1.2, 0, 0),
    Key("down", "nearer"): (-1.2, 0, 0),
    Key("left", "left"): (0, 1.2, 0),
    Key("right", "right"): (0, -1.2, 0),
    Key("w", "climb"): (0, 0, 0.8),
    Key("s", "sink"): (0, 0, -0.8),
}
_MOTOR = "this motor's full thrust, as a multiple of max_thrust"


@dataclass(frozen=True)
class DroneConfig(Config):
    task: Literal["hover", "waypoints"] = arg("hover", "stay at one target, or fly to each in turn")
    mass: Range = arg(0.03, "in kilograms", low=0.005, high=10)
    inertia: Range = arg(1.4e-5, "in roll or pitch, in kg m^2", low=1e-6, high=1)
    arm_length: Range = arg(0.046, "from the centre to a motor, in metres", low=0.01, high=0.3)
    max_thrust: Range = arg(0.15, "of one motor, in newtons", low=0.01, high=50)
    motor_lag: Range = arg(0.05, "a motor's time constant, in seconds", low=0, high=0.5)
    drag: Range = arg(0.01, "in newtons for each m/s of airspeed", low=0, high=2)
    wind: Range = arg(0.0, "its steady speed, in m/s, from a random side", low=0, high=20)
    gusts: Range = arg(0.0, "the wind's standard deviation on each axis, in m/s", low=0, high=10)
    sensor_noise: Range = arg(0.0, "a multiple of each sensor's unit of noise", low=0, high=100)
    action_delay: IntRange = arg(0, "steps before a command reaches the motors", low=0, high=7)
    difficulty: Range = arg(1.0, "of the start; 0 is at rest on the target", low=0, high=1.4)
    waypoint_radius: Range = arg(0.2, "how near counts as reached, in metres", low=0.01, high=1)
    field_size: float | None = arg(
        None, "its side in metres; None gives 1 m^2 a drone, and 3 m at least", low=1, high=10_000
    )
    num_neighbours: int | None = arg(
        None, "other drones in an observation; None gives 0 alone and 3 in a swarm", low=0, high=16
    )
    hover_reward: float = arg(0.1, "for a step on the target; half of it at 25 cm")
    progress_reward: float = arg(1.0, "for each metre gained on a waypoint")
    waypoint_reward: float = arg(1.0, "for reaching a waypoint")
    spin_reward: float = arg(-0.001, "in each step, for each rad/s of spin")
    crash_reward: float = arg(-1.0, "for hitting the ground or a drone, or getting lost")
    scale: Range = arg(1.0, "of every length, with all else in proportion", low=0.5, high=10)
    front_right: Range = arg(1.0, _MOTOR, low=0.1, high=2)
    back_right: Range = arg(1.0, _MOTOR, low=0.1, high=2)
    back_left: Range = arg(1.0, _MOTOR, low=0.1, high=2)
    front_left: Range = arg(1.0, _MOTOR, low=0.1, high=2)
    payload: Range = arg(0.0, "a share of its mass that it gains in flight", low=0, high=10)
    payload_time: Range = arg(5.0, "when it does, in seconds", low=0, high=1_000_000)
    damage: Range = arg(0.0, "the share of its thrust that one motor loses", low=0, high=0.99)
    damage_time: Range = arg(5.0, "when it does, in seconds", low=0, high=1_000_000)
    damaged_motor: IntRange = arg(0, "which one, by its place in an action", low=0, high=3)


class Drone(Game[DroneConfig]):
    """Quadrotors as rigid bodies in three dimensions, by default the size of a Crazyflie.

    Fifty times a second a drone commands its four motors, from -1 (off) to 1 (full thrust). The
    commands arrive after a delay and the motors follow them with a lag. Gravity and the drag of
    the moving air act too. A drone senses, in its own frame, where its target is, how it moves and
    leans, and the nearest other drones. In flight it may gain a payload, or a motor may weaken.

    In "hover" the reward grows with nearness to one target, and the score counts the steps within
    10 cm of it. In "waypoints" progress and arrival are rewarded, each target that is reached
    gives way to another, and the score counts them. The episode ends when the drone hits the
    ground or another drone, or is more than 4 metres from its target.
    """

    title = "Drone"
    config_class = DroneConfig
    rules = DroneRules
    agent_name = "drone"
    max_seats = 65_536
    fps = round(1 / LIMITS["dt"])
    keys = Keys(list(KEY_VELOCITIES), mode="held")
    play_defaults: ClassVar = {"task": "waypoints", "waypoint_radius": 0.3, "max_episode_steps": -1}

    @classmethod
    def natural_agents(cls, config: DroneConfig) -> int:
        return 4

    def setup(self) -> None:
        config, drones = self.config, self.num_seats
        self.field_size = config.field_size or max(3.0, math.sqrt(drones))
        if drones > MOST_PER_SQUARE_METRE * self.field_size**2:
            raise ValueError(
                f"{drones:,} drones need a field_size of at least "
                f"{math.sqrt(drones / MOST_PER_SQUARE_METRE):g}, not {self.field_size:g}"
            )
        usual = 3 if drones > 1 else 0
        self.num_neighbours = usual if config.num_neighbours is None else config.num_neighbours
        self.observation_space = observation_space(self.num_neighbours)
        self.action_space = spaces.Box(-1, 1, (4,), np.float32)

    def make_state_space(self) -> spaces.Box:
        return state_space(self.num_seats)

    def key_action(self, arrays: Arrays, world: int, seat: int, held: frozenset[str]) -> Any:
        wishes = [velocity for key, velocity in KEY_VELOCITIES.items() if key.label in held]
        return steer(arrays, world, seat, np.sum([(0, 0, 0), *wishes], axis=0))

    def scene(self, arrays: Arrays, world: int, seat: int) -> Scene:
        return draw({name: array[world] for name, array in arrays.items()}, seat)

    def check_state(self, arrays: Arrays) -> None:
        drones, params = arrays["drones"], arrays["params"]
        motors = np.stack([params[name.replace(" ", "_")] for name in MOTOR_NAMES], -1)
        most = (params["max_thrust"] * params["scale"] ** 3)[..., None] * motors
        squares = numbers(drones["attitude"]) ** 2
        expect_within(squares.sum(-1), 0.999, 1.001, "the length of attitude")
        expect_within(drones["thrusts"], 0, 1.001 * most, "thrusts")
        expect_within(drones["craft"]["max_thrusts"], 0, 1.001 * most, "craft.max_thrusts")

    def migrate(self, fields: dict[str, NDArray[Any]], version: int) -> None:
        if "drones.craft.mass" not in fields:  # the parameters alone described the craft
            for name in ("mass", "inertia", "arm_length", "drag"):
                fields[f"drones.craft.{name}"] = fields[f"params.{name}"]
            fields["drones.craft.max_thrusts"] = np.stack([fields["params.max_thrust"]] * 4, -1)


def _check_limits() -> None:
    """What the rules assume of their constants and of the arguments' limits."""
    declared = {each.name: each for each in arguments(DroneConfig)}
    check_choices(DroneConfig, task=Task)
    if declared["action_delay"].high >= LIMITS["history"]:
        raise ImportError("HISTORY in rules.pyx must be more than the longest action_delay")
    if math.sqrt(3) * LIMITS["spin"] * LIMITS["dt"] > 1:
        raise ImportError("a step can turn a drone by 1 radian: lower MAX_SPIN or DT in rules.pyx")
    if LIMITS["gust_seconds"] < LIMITS["dt"]:
        raise ImportError("GUST_SECONDS in rules.pyx must be at least a step, DT")
    if LIMITS["motors"] != 4:
        raise ImportError("flight.pxi and bot.pxi add up the thrusts of exactly four motors")


_check_limits()
