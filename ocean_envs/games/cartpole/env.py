"""CartPole: its arguments, spaces and looks. The rules are in rules.pyx."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

from gymnasium import spaces

from ocean_envs.core.config import Config, Range, arg
from ocean_envs.core.game import Arrays, Game, expect_within
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.scene import GREY, ORANGE, RED, SLATE, TEAL, WHITE, Circles, Lines, Rect, Scene
from ocean_envs.games.cartpole.rules import LIMITS, CartPoleRules, Push, observation_space

TRACK_END, FALLEN, TOP_SPEED = LIMITS


@dataclass(frozen=True)
class CartPoleConfig(Config):
    cart_mass: Range = arg(1.0, "in kilograms", low=0.1, high=100)
    pole_mass: Range = arg(0.1, "in kilograms", low=0.001, high=10)
    pole_length: Range = arg(1.0, "in metres: twice Gymnasium's `length`", low=0.1, high=10)
    gravity: Range = arg(9.8, "in m/s^2", low=0, high=100)
    force: Range = arg(10.0, "of a push, in newtons", low=0, high=100)
    step_reward: float = arg(1.0, "for every step, the last included")
    fall_reward: float = arg(0.0, "added when the pole falls or the cart leaves the track")


class CartPole(Game[CartPoleConfig]):
    """Balance a pole on a cart. With the default arguments this is Gymnasium's CartPole-v1.

    Each step of 0.02 seconds pushes the cart: 0 left, 1 right. The agent sees the cart's position
    and velocity, and the pole's angle and spin. All four start within 0.05 of zero.

    Every step gives a reward. The episode ends when the pole leans more than 12 degrees or the
    cart is more than 2.4 metres from the middle. The score is the number of steps.
    """

    title = "CartPole"
    config_class = CartPoleConfig
    rules = CartPoleRules
    agent_name = "cart"
    fps = 50
    keys = Keys([Key("left a", "left"), Key("right d", "right")], mode="held")
    # On Earth the pole falls faster than a person can react.
    play_defaults: ClassVar = {"pole_length": 1.5, "gravity": 1.6, "force": 2.0}

    def setup(self) -> None:
        self.observation_space = observation_space()
        self.action_space = spaces.Discrete(len(Push))

    def key_action(self, arrays: Arrays, world: int, seat: int, held: frozenset[str]) -> int:
        coasting = arrays["agents"]["steps"][world, 0] % 2  # left and right in turn
        right = "right" in held if len(held) == 1 else coasting
        return int(Push.RIGHT if right else Push.LEFT)

    def scene(self, arrays: Arrays, world: int, seat: int) -> Scene:
        x, angle = arrays["carts"][["x", "angle"]][world].item()
        agent, length = arrays["agents"][world, 0], arrays["params"]["pole_length"][world, 0]
        hinge = (x, 0.3)
        tip = (x + length * math.sin(angle), 0.3 + length * math.cos(angle))
        zoom = max(1, (length + 0.6) / 2.2)
        return Scene(
            bounds=(-3 * zoom, 2.2 * zoom, 3 * zoom, -0.6 * zoom),
            shapes=[
                Rect((0, -0.03), (2 * TRACK_END + 0.7, 0.06), SLATE, radius=0.03),
                *(Rect((end * (TRACK_END + 0.34), 0.1), (0.08, 0.32), RED) for end in (-1, 1)),
                Rect((x, 0.2), (0.6, 0.22), TEAL, radius=0.05),
                Circles([(x - 0.18, 0.07), (x + 0.18, 0.07)], 0.07, GREY),
                Lines([hinge, tip], RED if agent["terminated"] else ORANGE, width=0.06),
                Circles(hinge, 0.05, WHITE),
            ],
            status=f"steps {agent['steps']}   angle {math.degrees(angle):+5.1f}",
            pixels=(768, 400),
        )

    def check_state(self, arrays: Arrays) -> None:
        carts, playing = arrays["carts"], arrays["agents"]["playing"][:, 0] != 0
        expect_within(carts["angle"][playing], -FALLEN, FALLEN, "a standing pole's angle")
