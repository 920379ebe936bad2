"""Acrobot: its arguments, spaces and keys. The rules are in rules.pyx."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from gymnasium import spaces

from ocean_envs.core.config import Config, Range, arg, check_choices
from ocean_envs.core.game import Arrays, Game
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.scene import Scene
from ocean_envs.games.acrobot.looks import draw
from ocean_envs.games.acrobot.rules import AcrobotRules, Equations, Twist, observation_space


@dataclass(frozen=True)
class AcrobotConfig(Config):
    link_length_1: Range = arg(1.0, "of the inner link, in metres", low=0.1, high=4)
    link_mass_1: Range = arg(1.0, "of the inner link, in kilograms", low=0.1, high=10)
    link_mass_2: Range = arg(1.0, "of the outer link, in kilograms", low=0.1, high=10)
    link_com_pos_1: Range = arg(0.5, "metres from pivot to inner centre of mass", low=0, high=4)
    link_com_pos_2: Range = arg(0.5, "metres from elbow to outer centre of mass", low=0, high=4)
    link_moi: Range = arg(1.0, "each link's moment of inertia, in kg m^2", low=0.05, high=100)
    gravity: Range = arg(9.8, "in m/s^2", low=0, high=100)
    torque: Range = arg(1.0, "of a twist, in newton metres", low=0, high=100)
    torque_noise_max: Range = arg(0.0, "the most noise in a step's torque", low=0, high=100)
    dt: Range = arg(0.2, "seconds in a step", low=0.001, high=0.2)
    book_or_nips: Literal["book", "nips"] = arg("book", "whose equations: the paper's lack a term")
    low: float = arg(-0.1, "the least that an angle or spin starts at", low=-12, high=12)
    high: float = arg(0.1, "the most that an angle or spin starts at", low=-12, high=12)

    def check(self) -> None:
        if self.low > self.high:
            raise ValueError(f"low must not be above high, but {self.low} > {self.high}")


check_choices(AcrobotConfig, book_or_nips=Equations)


class Acrobot(Game[AcrobotConfig]):
    """Swing two links up to a bar. With the default arguments this is Gymnasium's Acrobot-v1.

    The links hang from a free pivot, and a motor turns the elbow between them. Each step of 0.2
    seconds twists it: 0 clockwise, 1 not at all, 2 anticlockwise. The agent sees the cosine and
    sine of both angles, and both spins.

    The episode ends when the tip is more than one link's length above the pivot. Every other step
    costs 1. The score is 1 if the tip got there.
    """

    title = "Acrobot"
    start_options = ("low", "high")
    config_class = AcrobotConfig
    rules = AcrobotRules
    agent_name = "acrobot"
    fps = 10
    keys = Keys(
        [
            Key("left a", "clockwise", Twist.CLOCKWISE),
            Key("right d", "anticlockwise", Twist.ANTICLOCKWISE),
        ],
        mode="held",
        idle=Twist.COAST,
    )

    def setup(self) -> None:
        self.observation_space = observation_space()
        self.action_space = spaces.Discrete(len(Twist))

    def scene(self, arrays: Arrays, world: int, seat: int) -> Scene:
        return draw(arrays["joints"][world], arrays["params"][world, 0], arrays["agents"][world, 0])
