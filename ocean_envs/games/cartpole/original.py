"""The arguments and attributes of Gymnasium's CartPole."""

from collections.abc import Mapping
from typing import Any

from ocean_envs.core.config import Argument
from ocean_envs.core.imitation import Fields, Fixed, Imitation, Setting

from .env import DT, FALLEN, TRACK_END


class Original(Imitation):
    package = "gymnasium"
    absent = "steps_beyond_terminated screen_width screen_height"

    state = Fields("carts.x", "carts.velocity", "carts.angle", "carts.spin")
    gravity = Setting("gravity")
    masscart = Setting("cart_mass")
    masspole = Setting("pole_mass")
    length = Setting("pole_length", scale=0.5)
    force_mag = Setting("force")
    tau = Fixed(DT)
    x_threshold = Fixed(TRACK_END)
    theta_threshold_radians = Fixed(FALLEN)
    kinematics_integrator = Fixed("euler")
    # Gymnasium keeps these two, so its users assign them after the three that they follow from.
    total_mass = Fixed(lambda game: game.config.pole_mass + game.config.cart_mass)
    polemass_length = Fixed(lambda game: game.config.pole_mass * (game.config.pole_length / 2))

    @classmethod
    def translate(cls, given: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
        given = super().translate(given, own)
        if Argument("sutton_barto_reward", bool).clean(given.pop("sutton_barto_reward", False)):
            return {"step_reward": 0.0, "fall_reward": -1.0} | given
        return given
