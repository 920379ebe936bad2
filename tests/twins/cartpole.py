"""CartPole in slow and obvious Python."""

import math

import numpy as np

from ocean_envs.core.rng import uniform
from tests.twins.base import TwinBase

DEFAULTS = {
    "cart_mass": 1.0,
    "pole_mass": 0.1,
    "pole_length": 1.0,
    "gravity": 9.8,
    "force": 10.0,
    "step_reward": 1.0,
    "fall_reward": 0.0,
}
DT = 0.02


class Twin(TwinBase):
    def __init__(self, seed, num_agents=1, max_episode_steps=500, **arguments):
        self.arguments = DEFAULTS | arguments
        super().__init__(seed, num_agents, 0, max_episode_steps)

    def draw_params(self, seat, new_world):
        return {name: self.draw(value) for name, value in self.arguments.items()}

    def reset_world(self):
        pass

    def spawn(self, seat):
        self.state = [uniform(self.rng, -0.05, 0.05) for _ in range(4)]

    def step_world(self, actions):
        params, agent = self.params[0], self.agents[0]
        x, velocity, angle, spin = self.state
        force = params["force"] if actions[0] == 1 else -params["force"]
        mass, length = params["pole_mass"], params["pole_length"]

        # Lagrange's two equations, in the accelerations of the cart and of the pole:
        #   a * cart + b * pole = sideways,   b * cart + c * pole = toppling
        a = params["cart_mass"] + mass
        b = mass * length / 2 * math.cos(angle)
        c = mass * length**2 / 3
        sideways = force + mass * length / 2 * spin**2 * math.sin(angle)
        toppling = mass * params["gravity"] * length / 2 * math.sin(angle)
        cart = (sideways * c - toppling * b) / (a * c - b * b)
        pole = (toppling * a - sideways * b) / (a * c - b * b)

        x, angle = x + DT * velocity, angle + DT * spin
        self.state = [x, velocity + DT * cart, angle, spin + DT * pole]
        agent.score += 1
        agent.reward += params["step_reward"]
        if abs(x) > 2.4 or abs(angle) > math.radians(12):
            agent.reward += params["fall_reward"]
            agent.terminated = True

    def observe(self, seat):
        limits = [4.8, 20, math.radians(24), 20]
        clipped = [
            max(-most, min(part, most)) for part, most in zip(self.state, limits, strict=True)
        ]
        return np.array(clipped, np.float32)
