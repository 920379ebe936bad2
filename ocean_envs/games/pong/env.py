"""Pong: its arguments, spaces and looks. The rules are in rules.pyx."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from gymnasium import spaces

from ocean_envs.core import scene as s
from ocean_envs.core.config import Config, Range, arg, arguments
from ocean_envs.core.game import Arrays, Game, expect_within
from ocean_envs.core.keys import Key, Keys
from ocean_envs.games.pong.rules import LIMITS, Move, PongRules, observation_space

FACE = LIMITS["face"]
SLOWEST = LIMITS["slowest"]
ROUNDING = 1e-9
COLORS = (s.TEAL, s.ORANGE)


@dataclass(frozen=True)
class PongConfig(Config):
    obs_type: Literal["state", "pixels"] = arg("state", "eight numbers, or a stack of images")
    frame_skip: int | None = arg(
        None, "frames in a step; None is 1 for state and 4 for pixels", low=1, high=16
    )
    frame_stack: int = arg(4, "images in an observation of pixels", low=1, high=16)
    resolution: int = arg(84, "pixels along each side of an image", low=20, high=512)
    points_to_win: int = arg(5, "the points that end a match", low=1, high=1000, shared=True)
    bot_skill: Range = arg(0.85, "at 1 the bot never misjudges a shot", low=0, high=1)
    ball_speed: Range = arg(
        0.04, "how far a serve crosses in a frame", low=SLOWEST, high=LIMITS["speed"], shared=True
    )
    speed_up: Range = arg(1.08, "each hit multiplies the speed by this", low=1, high=2, shared=True)
    ball_size: Range = arg(0.08, "the ball's width and height", low=0.01, high=0.4, shared=True)
    paddle_speed: Range = arg(0.04, "how far a paddle moves in a frame", low=0, high=0.5)
    paddle_height: Range = arg(0.36, "the court is 2 high", low=0.02, high=2)
    point_reward: float = arg(1.0, "for winning a point")
    miss_reward: float = arg(-1.0, "for losing a point")
    hit_reward: float = arg(0.0, "for returning the ball")


class Pong(Game[PongConfig]):
    """Two paddles and a ball, in a court that runs from -1 to 1 each way.

    An action is 0 stay, 1 up or 2 down, and lasts for ``frame_skip`` frames. In each frame the
    paddles move, and then the ball. It bounces off the top and the bottom.

    Where its path meets the line of a paddle's face, it is either returned or lost. A return is
    faster by ``speed_up``, and the further from the paddle's middle the steeper, up to 45 degrees.
    A miss gives the other side a point and ends the step: the paddles go back to the middle and
    the ball is served from the net to the side that missed. The match ends when a side has
    ``points_to_win``. The score is points won less points lost.

    Both sides see themselves on the left, so one policy can play either.
    """

    title = "Pong"
    config_class = PongConfig
    rules = PongRules
    agent_name = "paddle"
    max_seats = 2
    fps = 30
    keys = Keys(
        [Key("up w", "up", Move.UP), Key("down s", "down", Move.DOWN)],
        mode="held",
        idle=Move.STAY,
        shared=[
            [Key("w", "up", Move.UP), Key("s", "down", Move.DOWN)],
            [Key("up", "up", Move.UP), Key("down", "down", Move.DOWN)],
        ],
    )
    play_defaults: ClassVar = {"frame_skip": 1, "max_episode_steps": -1}

    @classmethod
    def natural_agents(cls, config: PongConfig) -> int:
        return 2

    @classmethod
    def bots_needed(cls, config: PongConfig, num_agents: int) -> int:
        return 2 - num_agents

    def setup(self) -> None:
        config = self.config
        if self.num_seats != 2:
            raise ValueError("Pong has two paddles, so with num_agents=1, num_bots must be 1")
        pixels = config.obs_type == "pixels"
        self.frame_skip = config.frame_skip or (4 if pixels else 1)
        self.num_frames = config.frame_stack if pixels else 0
        self.action_space = spaces.Discrete(len(Move))
        if pixels:
            shape = (config.frame_stack, config.resolution, config.resolution)
            self.observation_space = spaces.Box(0, 255, shape, np.uint8)
        else:
            self.observation_space = observation_space()

    def make_state_space(self) -> spaces.Box:
        return observation_space()

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        ball, paddles, params = (arrays[name][world] for name in ("ball", "paddles", "params"))
        size, points = params["ball_size"][0], paddles["points"].tolist()
        shapes: list[s.Shape] = [s.Rect((0, 0), (2.04, 2.04), s.SLATE, radius=0.03, width=0.016)]
        shapes += [s.Rect((0, y), (0.014, 0.07), s.SLATE) for y in np.linspace(-0.91, 0.91, 14)]
        for side, color, paddle, own in zip((-1, 1), COLORS, paddles, params, strict=True):
            center = (side * (FACE + 0.03), paddle["y"])
            shapes.append(s.Text((side * 0.3, 0.76), str(paddle["points"]), 0.18, color))
            shapes.append(s.Rect(center, (0.06, own["paddle_height"]), color, radius=0.02))
        shapes.append(s.Rect((ball["x"], ball["y"]), (size, size), s.WHITE, radius=size / 3))
        won = max(points) == params["points_to_win"][0]
        return s.Scene(
            bounds=(-1.06, 1.06, 1.06, -1.06),
            shapes=shapes,
            status=f"{points[0]} : {points[1]}   first to {params['points_to_win'][0]}",
            banner=f"{'left' if points[0] > points[1] else 'right'} wins" if won else "",
            pixels=(576, 608),
        )

    def check_state(self, arrays: Arrays) -> None:
        ball, paddles, params = arrays["ball"], arrays["paddles"], arrays["params"]
        inset = params["ball_size"][:, 0] / 2 - ROUNDING
        expect_within(abs(ball["x"]), 0, FACE - inset, "the ball's x")
        expect_within(abs(ball["y"]), 0, 1 - inset, "the ball's y")
        expect_within(abs(ball["vx"]), SLOWEST, LIMITS["speed"], "the ball's vx")
        expect_within(abs(ball["vy"]), 0, abs(ball["vx"]) * LIMITS["slope"], "the ball's vy")
        expect_within(paddles["points"], 0, params["points_to_win"], "points")


def _check_limits() -> None:
    """What the rules assume of their constants and of the arguments' limits."""
    high = {each.name: each.high for each in arguments(PongConfig)}
    radius, speed, slope = high["ball_size"] / 2, LIMITS["speed"], LIMITS["slope"]
    if speed > 2 * (FACE - radius) or speed * slope > 2 * (1 - radius):
        raise ImportError(
            "a frame has at most one bounce of each kind, but the largest ball could cross the "
            "court in one: lower TOP_SPEED or a slope in rules.pyx, or the limit of ball_size"
        )
    if max(FACE, LIMITS["spread"] + radius, high["paddle_height"] / 2) > 1:
        raise ImportError(
            "the court ends at 1, and must hold FACE in rules.pyx, the largest ball at "
            "SERVE_SPREAD and half of the largest paddle_height"
        )
    if SLOWEST <= 0:
        raise ImportError("SLOWEST in rules.pyx must be over 0, or a shot might never land")


_check_limits()
