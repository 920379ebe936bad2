"""The arguments and attributes of mpe2's environments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from ocean_envs.core.config import Argument
from ocean_envs.core.imitation import Fields, Imitation, Part, Setting, numbers, read_only
from ocean_envs.games.particles.rules import LIMITS

#: mpe2 keeps only the last version of each scenario.
LATEST = {"simple_spread-v3": "simple_spread-v4", "simple_tag-v3": "simple_tag-v4"}


class Motion(Part):
    """An entity's ``state``."""

    __slots__ = ()

    @property
    def p_pos(self) -> NDArray[Any]:
        return read_only(self._get("bodies", "x", "y"))

    @p_pos.setter
    def p_pos(self, place: Any) -> None:
        x, y = numbers("p_pos", place, 2)
        self._set("bodies", x=x, y=y)

    @property
    def p_vel(self) -> NDArray[Any]:
        return read_only(self._get("bodies", "vx", "vy"))

    @p_vel.setter
    def p_vel(self, velocity: Any) -> None:
        vx, vy = numbers("p_vel", velocity, 2)
        self._set("bodies", vx=vx, vy=vy)

    @property
    def c(self) -> NDArray[Any]:
        return read_only(self._world.arrays["words"][self._index])


class Entity(Part):
    __slots__ = ()

    @property
    def _kind(self) -> Any:
        return self._world.game.cast.bodies[self._index]

    @property
    def name(self) -> str:
        names = self._world.game.cast.names
        landmark = self._index - len(names)
        return names[self._index] if landmark < 0 else f"landmark {landmark}"

    state = property(lambda self: Motion(self._world, self._index))
    size = property(lambda self: self._kind.radius)
    collide = property(lambda self: self._kind.solid)
    movable = property(lambda self: self._kind.thrust > 0)
    silent = property(lambda self: not self._kind.speaks)
    adversary = property(lambda self: self._kind.team == "adversaries")


class Plane(Part):
    """The ``world``."""

    __slots__ = ()
    dim_p, dt = 2, LIMITS["dt"]

    @property
    def entities(self) -> tuple[Entity, ...]:
        return tuple(Entity(self._world, i) for i in range(len(self._world.game.cast.bodies)))

    agents = property(lambda self: self.entities[: self._world.game.num_seats])
    landmarks = property(lambda self: self.entities[self._world.game.num_seats :])


class Original(Imitation):
    package = "mpe2"
    fixed = {"benchmark_data": False, "curriculum": False}  # noqa: RUF012
    absent = "benchmark_data dynamic_rescaling current_actions"
    ends_together = True

    steps = Fields("agents.steps")
    local_ratio = Setting("local_ratio")

    @classmethod
    def translate(cls, given: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
        given = super().translate(given, own)
        # It is about mpe2's own pictures, and both values are in use as its default.
        Argument("dynamic_rescaling", bool).clean(given.pop("dynamic_rescaling", True))
        return given

    @classmethod
    def spec_of(cls, id: str) -> EnvSpec:
        return EnvSpec(id, f"mpe2.{LATEST.get(id, id).replace('-', '_')}:parallel_env")

    @property
    def world(self) -> Plane:
        return Plane(self._world, 0)
