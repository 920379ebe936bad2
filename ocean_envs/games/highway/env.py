"""Highway: its arguments, spaces and scene. The rules are in rules.pyx."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core import scene as s
from ocean_envs.core.config import Config, Range, arg
from ocean_envs.core.game import Arrays, Game, expect
from ocean_envs.core.keys import Key, Keys
from ocean_envs.games.highway.rules import (
    FEATURES,
    MOST_CARS,
    MOST_LANES,
    Action,
    Driver,
    HighwayRules,
    lanes_of,
)

MOST_SEATS = 64
#: The arguments that one road alone has.
ONLY_FOR = {
    "highway": """lanes_count vehicles_count controlled_vehicles initial_lane_id duration
        ego_spacing vehicles_density normalize_reward offroad_terminal""",
    "merge": "merging_speed_reward",
}
GRASS, ASPHALT = (34, 62, 46), (52, 56, 68)
_CAR = ".kk....kk. ********** **gg***g** **gg***g** ********** .kk....kk."
LOOKS = {
    color: s.Sprite(_CAR, {"*": color, "g": (28, 36, 54), "k": (16, 16, 22)})
    for color in (s.BLUE, s.GREEN, s.YELLOW, s.RED)
}


def _shared(default: Any, help: str) -> Any:
    return arg(default, help, low=-1000, high=1000, shared=True)


@dataclass(frozen=True)
class HighwayConfig(Config):
    course: Literal["highway", "merge"] = arg("highway", "straight, or with a ramp that joins it")
    lanes_count: int = arg(4, "side by side", low=1, high=MOST_LANES)
    vehicles_count: int = arg(50, "of traffic", low=0, high=MOST_CARS - MOST_SEATS)
    controlled_vehicles: int = arg(1, "the least number of seats", low=1, high=MOST_SEATS)
    initial_lane_id: int | None = arg(None, "where seats start; None is any", low=0)
    duration: float = arg(40.0, "seconds in an episode", low=0.01, high=10**6)
    simulation_frequency: int = arg(15, "moves of the cars in a second", low=1, high=1000)
    policy_frequency: int = arg(1, "steps in a second", low=1, high=1000)
    ego_spacing: Range = arg(
        2.0, "room behind a seat at the start", low=0.01, high=100, shared=True
    )
    vehicles_density: Range = arg(1.0, "of traffic at the start", low=0.01, high=100, shared=True)
    traffic_collides: bool = _shared(True, "whether traffic can hit other traffic")
    offroad_terminal: bool = _shared(False, "whether leaving the road ends an episode")
    collision_reward: float = _shared(-1.0, "for a crash")
    right_lane_reward: float = _shared(0.1, "for the rightmost lane")
    high_speed_reward: float = _shared(0.4, "at the speed `reward_speed_high`, or above")
    lane_change_reward: float = _shared(0.0, "for changing lanes; only the merge pays it")
    merging_speed_reward: float = _shared(-0.5, "merge: for holding up a car on the slip road")
    reward_speed_low: float = _shared(20.0, "the speed that earns nothing")
    reward_speed_high: float = _shared(30.0, "the speed that earns most")
    normalize_reward: bool = _shared(True, "whether rewards are scaled to lie from 0 to 1")
    observed_vehicles: int = arg(5, "lines of an observation", low=1, high=MOST_CARS)
    see_behind: bool = arg(False, "whether cars more than 10 m behind are seen")
    absolute: bool = arg(False, "whether other cars are seen from the road, not from one's own")
    normalize: bool = arg(True, "whether observations are scaled and clipped to within 1")

    def check(self) -> None:
        others = ONLY_FOR["merge" if self.course == "highway" else "highway"].split()
        for each in fields(self):
            if each.name in others and getattr(self, each.name) != each.default:
                raise ValueError(f'the course "{self.course}" has no use for {each.name}')
        if self.policy_frequency > self.simulation_frequency:
            raise ValueError("policy_frequency must not be above simulation_frequency")
        if (self.initial_lane_id or 0) >= self.lanes_count:
            raise ValueError(f"initial_lane_id must be below lanes_count, {self.lanes_count}")
        if self.reward_speed_low >= self.reward_speed_high:
            raise ValueError("reward_speed_low must be below reward_speed_high")
        worst = self.collision_reward + self.merging_speed_reward * (self.course == "merge")
        if self.normalize_reward and worst == self.high_speed_reward + self.right_lane_reward:
            raise ValueError("to be scaled, collision_reward must differ from the best reward")


class Highway(Game[HighwayConfig]):
    """Drive fast through traffic that changes lanes, and do not crash. A port of highway-env.

    Once a second the agent can 0 move a lane left, 1 go on, 2 move a lane right, 3 speed up or
    4 slow down, among 20, 25 and 30 m/s. It sees its own car and the four nearest.

    A step pays for speed and for keeping right. A crash ends the episode, and on the merge so does
    the end of the road. The score is the mean speed.
    """

    title = "Highway"
    config_class = HighwayConfig
    rules = HighwayRules
    action_space = spaces.Discrete(len(Action))
    agent_name = "car"
    max_seats = MOST_SEATS
    rows_end_together = ported_bounds = True
    training_aids = (
        "collision_reward",
        "right_lane_reward",
        "high_speed_reward",
        "reward_speed_high",
        "normalize_reward",
    )
    cheaper_when_less = ("vehicles_count",)
    fps, bench_rows = 3, 256
    keys = Keys(
        [
            Key("up w", "lane left", Action.LANE_LEFT),
            Key("down s", "lane right", Action.LANE_RIGHT),
            Key("right d", "faster", Action.FASTER),
            Key("left a", "slower", Action.SLOWER),
        ],
        idle=Action.IDLE,
    )

    @classmethod
    def natural_agents(cls, config: HighwayConfig) -> int:
        return config.controlled_vehicles

    @classmethod
    def bots_needed(cls, config: HighwayConfig, num_agents: int) -> int:
        return config.controlled_vehicles - num_agents

    def setup(self) -> None:
        config, seats = self.config, self.num_seats
        share, extra = divmod(config.vehicles_count, seats)
        #: Each seat's place in ``cars``.
        self.car_of = [seat * (share + 1) + min(seat, extra) for seat in range(seats)]
        self.num_cars = seats + config.vehicles_count if config.course == "highway" else 6
        if config.course == "highway":
            self.time_limit = math.ceil(config.duration * config.policy_frequency)
        elif seats > 1:
            raise ValueError("the merge has one seat, so num_agents must be 1 and num_bots 0")
        shape = (config.observed_vehicles, FEATURES)
        self.observation_space = spaces.Box(-np.inf, np.inf, shape, np.float32)

    def make_state_space(self) -> spaces.Box:
        size = self.num_seats * self.config.observed_vehicles * FEATURES
        return spaces.Box(-np.inf, np.inf, (size,), np.float32)

    def merit(self, totals: Arrays) -> NDArray[Any]:
        return totals["episode_return"]

    def check_state(self, arrays: Arrays) -> None:
        drivers = np.full(self.num_cars, Driver.TRAFFIC)
        drivers[-1] = Driver.NOBODY if self.config.course == "merge" else Driver.TRAFFIC
        drivers[self.car_of] = Driver.SEATED
        expect(arrays["cars"]["driver"] == drivers, "each car's own driver")

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        cars, lanes = arrays["cars"][world], lanes_of(self.config)
        me, agent = cars[self.car_of[seat]], arrays["agents"][world, seat]
        left, right, middle = me["x"] - 25, me["x"] + 75, lanes["y"].max() / 2
        shapes: list[s.Shape] = []
        for lane in lanes[::-1]:
            shapes += _lane(lane, left - 5, right + 5)
        for index in np.flatnonzero((cars["x"] > left - 5) & (cars["x"] < right + 5)):
            car = cars[index]
            if car["driver"] == Driver.NOBODY:
                shapes.append(s.Rect((car["x"], car["y"]), (2, 2), s.ORANGE))
                continue
            color = s.GREEN if index == self.car_of[seat] else (s.BLUE, s.YELLOW)[car["driver"]]
            look = LOOKS[s.RED if car["crashed"] else color]
            shapes.append(s.Picture((car["x"], car["y"]), (5, 2.6), look, car["heading"]))
        reach = max(middle + 6, 14)
        return s.Scene(
            bounds=(left, middle - reach, right, middle + reach),
            background=GRASS,
            shapes=shapes,
            status=f"{me['speed']:.0f} m/s   return {agent['episode_return']:.1f}",
            pixels=(896, 320),
        )


def _lane(lane: Any, left: float, right: float) -> list[s.Shape]:
    start, end = max(lane["start"], left), min(lane["start"] + lane["length"], right)
    if start >= end:
        return []
    x = np.linspace(start, end, 12)
    bends = lane["forbidden"] and lane["start"] == 150
    y = lane["y"] + 3.25 * bends * np.cos((x - lane["start"]) / lane["length"] * np.pi)
    sides = [np.stack([x, y + offset], axis=1) for offset in (-2, 2)]
    shapes: list[s.Shape] = [s.Polygon([*sides[0], *sides[1][::-1]], ASPHALT)]
    shapes += [
        s.Lines(x, s.WHITE, 0.2)
        for x, k in zip(sides, ("left", "right"), strict=True)
        if lane[k] < 0
    ]
    if lane["right"] >= 0:
        dashes = np.arange(start // 8 + 1, (end - 3) // 8 + 1)[:, None] * 8 + [0, 3]
        shapes.append(s.Lines(np.stack([dashes, 0 * dashes + lane["y"] + 2], axis=2), s.GREY, 0.2))
    return shapes
