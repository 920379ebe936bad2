"""The ``config`` and the attributes of highway-env's environments."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from numpy.typing import NDArray

from ocean_envs.core.config import describe
from ocean_envs.core.imitation import Imitation, Part, numbers, read_only
from ocean_envs.games.highway.rules import Driver, lanes_of

#: Keys that are about its own pictures, and change no step.
_LOOKS = """screen_width screen_height centering_position scaling show_trajectories render_agent
    offscreen_rendering real_time_rendering"""
_NODES = {"highway": ["01"], "merge": ["ab", "bc", "cd", "jk", "kb"]}


def _field(name: str, kind: type = float) -> property:
    return property(
        lambda car: kind(car._get("cars", name)[0]), lambda car, x: car._set("cars", **{name: x})
    )


class Vehicle(Part):
    __slots__ = ()
    LENGTH, WIDTH = 5.0, 2.0
    speed, target_speed, heading = map(_field, ("speed", "target_speed", "heading"))
    crashed = _field("crashed", bool)

    @property
    def position(self) -> NDArray[Any]:
        return read_only(self._get("cars", "x", "y"))

    @position.setter
    def position(self, place: Any) -> None:
        x, y = numbers("position", place, 2)
        self._set("cars", x=x, y=y)

    @property
    def lane_index(self) -> tuple[Any, ...]:
        config = self._world.game.config
        lane = lanes_of(config)[self._get("cars", "lane")[0]]
        return *_NODES[config.course][lane["stretch"]], int(lane["place"])


class Road(Part):
    __slots__ = ()

    @property
    def vehicles(self) -> tuple[Vehicle, ...]:
        count = (self._world.arrays["cars"]["driver"] != Driver.NOBODY).sum()
        return tuple(Vehicle(self._world, index) for index in range(count))


class Original(Imitation):
    package = "highway_env"
    fixed = {  # noqa: RUF012
        "other_vehicles_type": "highway_env.vehicle.behavior.IDMVehicle",
        "manual_control": False,
        "neighbour_vehicles_connected_lanes": False,
        "observation.type": "Kinematics",
        "features": ["presence", "x", "y", "vx", "vy"],
        "features_range": None,
        "order": "sorted",
        "clip": True,
        "observe_intentions": False,
        "include_obstacles": True,
        "action.type": "DiscreteMetaAction",
        "longitudinal": True,
        "lateral": True,
        "target_speeds": None,
    }
    absent = "action_type observation_type time"

    @classmethod
    def translate(cls, given: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
        given = dict(given)
        config = _as_dict("config", given.pop("config", None) or {})
        for part in config.keys() & {"observation", "action"}:
            inner = _as_dict(part, config.pop(part))
            if str(inner.get("type")).startswith("MultiAgent"):
                inner = _as_dict(f"{part}_config", inner.get(f"{part}_config"))
            names = {"type": f"{part}.type", "vehicles_count": "observed_vehicles"}
            config |= {names.get(name, name): value for name, value in inner.items()}
        given = {k: v for k, v in config.items() if k not in _LOOKS.split()} | given
        if "reward_speed_range" in given:
            ends = numbers("reward_speed_range", given.pop("reward_speed_range"), 2)
            given["reward_speed_low"], given["reward_speed_high"] = ends
        return super().translate(given, own)

    @property
    def config(self) -> Mapping[str, Any]:
        return MappingProxyType(dataclasses.asdict(self._world.game.config))

    @property
    def controlled_vehicles(self) -> tuple[Vehicle, ...]:
        return tuple(Vehicle(self._world, index) for index in self._world.game.car_of)

    vehicle = property(lambda self: self.controlled_vehicles[0])
    road = property(lambda self: Road(self._world, 0))


def _as_dict(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict, not {describe(value)}")
    return dict(value)
