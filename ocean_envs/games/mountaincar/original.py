"""The attributes of Gymnasium's two mountain cars."""

from typing import Any

import numpy as np

from ocean_envs.core.imitation import Fields, Fixed, Imitation, Setting, read_only

from .env import ROAD_END, TOP_SPEED, WALL, observation_space


class Bound(Fixed):
    """Gymnasium's bound of the observations. Assigning a number sets our argument of that name."""

    def write(self, world: Any, value: Any) -> None:
        if np.ndim(value):
            return super().write(world, value)
        world.set_argument(self.name, value)


class Original(Imitation):
    package = "gymnasium"
    absent = "screen_width screen_height"

    state = Fields("cars.position", "cars.velocity")
    force = Setting("force")
    power = Setting("force")
    gravity = Setting("gravity")
    goal_position = Setting("goal_position")
    goal_velocity = Setting("goal_velocity")
    min_position = Fixed(WALL)
    max_position = Fixed(ROAD_END)
    max_speed = Fixed(TOP_SPEED)
    min_action = Fixed(-1.0)
    max_action = Fixed(1.0)
    low = Bound(read_only(observation_space.low))
    high = Bound(read_only(observation_space.high))
    low_state = Fixed(read_only(observation_space.low))
    high_state = Fixed(read_only(observation_space.high))

    def get_keys_to_action(self) -> dict[tuple[int, ...], int]:
        """For ``gymnasium.utils.play``: the left and right arrows."""
        left, right = 276, 275
        return {(): 1, (left,): 0, (right,): 2, (right, left): 1}
