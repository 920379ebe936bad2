"""The attributes of Gymnasium's Pendulum."""

from ocean_envs.core.imitation import Fields, Fixed, Imitation, Setting

from .env import MAX_SPIN, MAX_TORQUE


class Original(Imitation):
    package = "gymnasium"
    absent = "screen_dim"

    state = Fields("rods.angle", "rods.spin")
    last_u = Fields("rods.torque")
    g = Setting("g")
    m = Setting("mass")
    l = Setting("length")  # noqa: E741
    dt = Setting("dt")
    max_speed = Fixed(MAX_SPIN)
    max_torque = Fixed(MAX_TORQUE)
