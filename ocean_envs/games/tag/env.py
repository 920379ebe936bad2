"""Tag: its arguments, teams, spaces and looks. The rules are in rules.pyx."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core import scene as s
from ocean_envs.core.config import Config, Range, arg, arguments
from ocean_envs.core.game import Arrays, Game, expect, expect_within
from ocean_envs.core.keys import Key, Keys
from ocean_envs.games.tag.rules import LIMITS, THRUSTS, Move, TagRules, observation_space

MAX_TEAM = 8192
MAX_SPEED = 2
MAX_CROWD = 16  # agents in a unit of area, of which the largest would cover half
MAX_SIZE = 256
ROUNDING = 1e-9
VIEW = 8  # how much of a large arena is drawn
MOVES = {
    "up": (Move.UP, "w"),
    "down": (Move.DOWN, "s"),
    "left": (Move.LEFT, "a"),
    "right": (Move.RIGHT, "d"),
}


@dataclass(frozen=True)
class TagConfig(Config):
    num_predators: int = arg(3, "learners and bots together", low=1, high=MAX_TEAM)
    num_prey: int = arg(1, "learners and bots together", low=1, high=MAX_TEAM)
    learners: Literal["all", "predators", "prey"] = arg(
        "all", 'the team of the learners; with "all" they are predators first, then prey'
    )
    continuous: bool = arg(False, "whether an action is a thrust (x, y) or one of five moves")
    size: float | None = arg(
        None, "the arena's side; None gives each agent a unit of area", low=2, high=MAX_SIZE
    )
    num_obstacles: int | None = arg(
        None, "None gives one for two units of area", low=0, high=MAX_SIZE**2
    )
    vision: float = arg(3.0, "how far an agent sees", low=0.25, high=8)
    observed_predators: int = arg(3, "how many of the nearest an agent sees", low=0, high=32)
    observed_prey: int = arg(1, "how many of the nearest an agent sees", low=0, high=32)
    observed_obstacles: int = arg(2, "how many of the nearest an agent sees", low=0, high=32)
    predator_speed: Range = arg(1.0, "top speed", low=0, high=MAX_SPEED, shared=True)
    prey_speed: Range = arg(1.3, "top speed", low=0, high=MAX_SPEED, shared=True)
    predator_acceleration: Range = arg(3.0, "at full thrust", low=0, high=10, shared=True)
    prey_acceleration: Range = arg(4.0, "at full thrust", low=0, high=10, shared=True)
    predator_radius: Range = arg(0.075, "of a predator", low=0.05, high=0.1, shared=True)
    prey_radius: Range = arg(0.05, "of a prey", low=0.05, high=0.1, shared=True)
    obstacle_radius: Range = arg(0.2, "of an obstacle", low=0.15, high=0.3, shared=True)
    drag: Range = arg(0.25, "the share of speed lost in a step", low=0.05, high=1, shared=True)
    catch_reward: float = arg(1.0, "for the predator nearest to a caught prey", shared=True)
    assist_reward: float = arg(1.0, "for the rest of the pack", shared=True)
    caught_reward: float = arg(-1.0, "for a prey that is caught", shared=True)
    distance_reward: float = arg(
        0.0, "times the distance to the nearest opponent: prey gain, predators lose", shared=True
    )
    pack_size: int = arg(
        3, "how many of the nearest predators share in a catch", low=1, high=32, shared=True
    )


class Tag(Game[TagConfig]):
    """Predators chase faster prey round obstacles in a square arena.

    A step is a tenth of a second. Every body loses speed to drag, gains some from its thrust, is
    held to its top speed and moves. Thrust is 0 none, 1 up, 2 right, 3 down or 4 left, or with
    ``continuous`` a vector, cut to a length of 1. Walls and obstacles are solid, and give back
    half the speed that goes into them.

    Bodies that then overlap push each other apart like springs. A body loses the share of its next
    thrust that its overlaps are of its radius, so a crowd cannot be crushed.

    A prey that overlaps a predator is caught. The nearest ``pack_size`` predators in its sight are
    rewarded, and it reappears at rest, away from predators if it can. Only the time limit ends an
    episode. A predator scores 1 when it is the nearest to a catch, and a caught prey scores -1.
    """

    title = "Tag"
    config_class = TagConfig
    rules = TagRules
    max_seats = 2 * MAX_TEAM
    uneven_teams = True
    fps = round(1 / LIMITS["dt"])
    training_aids = ("distance_reward",)
    play_defaults: ClassVar = {"continuous": True, "max_episode_steps": 600}

    @classmethod
    def natural_agents(cls, config: TagConfig) -> int:
        teams = {"predators": config.num_predators, "prey": config.num_prey}
        return teams.get(config.learners, sum(teams.values()))

    @classmethod
    def bots_needed(cls, config: TagConfig, num_agents: int) -> int:
        return config.num_predators + config.num_prey - num_agents

    def setup(self) -> None:
        config = self.config
        self._seat_teams()
        self.size = config.size or max(math.sqrt(self.num_seats), 2.0)
        arena = f"an arena of size {self.size:g}"
        if self.num_seats > MAX_CROWD * self.size**2:
            raise ValueError(
                f"{arena} holds {int(MAX_CROWD * self.size**2):,} agents, not {self.num_seats:,}"
            )
        plots = int(self.size) ** 2
        obstacles = plots // 2 if config.num_obstacles is None else config.num_obstacles
        if obstacles > plots:
            raise ValueError(f"num_obstacles is {obstacles:,}, but {arena} has room for {plots:,}")
        self.groups = (
            (self.predators, config.observed_predators),
            (self.prey, config.observed_prey),
            (range(obstacles), config.observed_obstacles),
        )

        place, velocity = [(-1, 1)] * 2, [(-MAX_SPEED, MAX_SPEED)] * 2
        self.observation_space = observation_space(config, MAX_SPEED)
        self.state_space = _box((place + velocity) * self.num_seats + place * obstacles)
        self.action_space = _box(place) if config.continuous else spaces.Discrete(len(Move))
        self.keys = _keys(config.continuous)

    def _seat_teams(self) -> None:
        """Learners have the first seats, so their team is seated first."""
        config, seats = self.config, range(self.config.num_predators + self.config.num_prey)
        teams = f"num_predators={config.num_predators:,} and num_prey={config.num_prey:,}"
        if self.num_agents > (most := self.natural_agents(config)):
            raise ValueError(
                f"num_agents is {self.num_agents:,}, but with {teams}, "
                f'learners="{config.learners}" has room for {most:,}'
            )
        if self.num_seats != len(seats):
            raise ValueError(
                f"bots take every seat that learners leave, so with {teams}, num_bots must be "
                f"{len(seats) - self.num_agents:,}, not {self.num_bots:,}"
            )
        if config.learners == "prey":
            self.prey, self.predators = seats[: config.num_prey], seats[config.num_prey :]
        else:
            self.predators, self.prey = seats[: -config.num_prey], seats[-config.num_prey :]

    def _name(self, seat: int) -> str:
        if seat in self.prey:
            return f"prey_{self.prey.index(seat)}"
        return f"predator_{self.predators.index(seat)}"

    def agent_names(self) -> list[str]:
        return [self._name(seat) for seat in range(self.num_agents)]

    def seat_teams(self) -> list[int]:
        return [int(seat in self.prey) for seat in range(self.num_agents)]

    def merit(self, totals: Arrays) -> NDArray[Any]:
        """Catches made or suffered, weighed so that both teams' means count each one once."""
        score = totals["score"]
        return score * np.where(score > 0, len(self.predators), len(self.prey))

    def state(self, arrays: Arrays) -> NDArray[Any]:
        """What the rules' ``observe_state`` gives, from any arrays."""
        bodies, obstacles = arrays["bodies"], arrays["obstacles"]
        bodies, half = np.roll(bodies, -self.predators.start, axis=1), self.size / 2
        motion = np.concatenate([_places(bodies) / half, _velocities(bodies)], axis=-1)
        parts = [motion, _places(obstacles) / half]
        return np.hstack([part.reshape(len(part), -1) for part in parts], dtype=np.float32)

    def key_action(self, arrays: Arrays, world: int, seat: int, held: frozenset[str]) -> Any:
        return sum((np.array(THRUSTS[MOVES[label][0]]) for label in held), np.zeros(2))

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        bodies, params = arrays["bodies"][world], arrays["params"][world, 0]
        places, scores = _places(bodies), arrays["agents"]["score"][world]
        trails = np.stack([places, places - 0.15 * _velocities(bodies)], axis=1)
        obstacles, edge = _places(arrays["obstacles"][world]), self.size / 2 + 0.05
        shapes: list[s.Shape] = [
            s.Rect((0, 0), (self.size + 0.04,) * 2, s.SLATE, radius=0.04, width=0.025),
            s.Circles(obstacles, params["obstacle_radius"], s.SLATE),
        ]
        for team, radius, color in (
            (self.predators, params["predator_radius"], s.RED),
            (self.prey, params["prey_radius"], s.GREEN),
        ):
            shapes.append(s.Lines(trails[team.start : team.stop], color, radius, opacity=0.3))
            shapes.append(s.Circles(places[team.start : team.stop], radius, color))
            if seat in team:
                shapes.append(s.Circles(places[seat], radius + 0.025, s.WHITE, width=0.012))
        catches = scores[self.predators.start : self.predators.stop].sum()
        return s.Scene(
            bounds=(-edge, edge, edge, -edge),
            shapes=shapes,
            focus=tuple(places[seat]),
            view=(VIEW, VIEW) if self.size > VIEW else None,
            status=f"{self._name(seat)}   score {scores[seat]:g}   catches {catches:g}",
            pixels=(576, 608),
        )

    def check_state(self, arrays: Arrays) -> None:
        bodies, obstacles, half = arrays["bodies"], arrays["obstacles"], self.size / 2
        half_speeds = np.hypot(bodies["vx"] / 2, bodies["vy"] / 2)  # halves cannot overflow
        expect_within(half_speeds, 0, MAX_SPEED / 2 + ROUNDING, "speed")
        expect(abs(_places(obstacles)) < half, "obstacles in the arena")
        side = int(self.size)
        plots = ((_places(obstacles) + half) * (side / self.size)).astype(int) @ (1, side)
        expect(np.diff(plots) > 0, "each obstacle in a plot of its own")


def _places(things: NDArray[Any]) -> NDArray[Any]:
    return np.stack([things["x"], things["y"]], axis=-1)


def _velocities(bodies: NDArray[Any]) -> NDArray[Any]:
    return np.stack([bodies["vx"], bodies["vy"]], axis=-1)


def _box(limits: list[Any]) -> spaces.Box:
    low, high = np.array(limits, np.float32).T.copy()
    return spaces.Box(low, high)


def _keys(continuous: bool) -> Keys:
    """Arrows or WASD for one person, and one set each for two."""

    def layout(names: str) -> list[Key]:
        return [
            Key(names.format(arrow=label, letter=letter), label, None if continuous else move)
            for label, (move, letter) in MOVES.items()
        ]

    shared = [layout("{letter}"), layout("{arrow}")]
    return Keys(layout("{arrow} {letter}"), mode="held", idle=Move.COAST, shared=shared)


def _check_limits() -> None:
    """What the rules assume of their constants and of the arguments' limits."""
    observation_space(TagConfig(), MAX_SPEED)  # which names any field that has no range
    low = {each.name: each.low for each in arguments(TagConfig)}
    high = {each.name: each.high for each in arguments(TagConfig)}
    for name in ("observed_predators", "observed_prey", "observed_obstacles", "pack_size"):
        if high[name] > LIMITS["nearest"]:
            raise ImportError(f"{name} cannot go over {LIMITS['nearest']}: no search lists more")
    if max(high["predator_speed"], high["prey_speed"]) > MAX_SPEED:
        raise ImportError("MAX_SPEED bounds the observation, so it must cover both teams' speeds")
    smallest = min(low["predator_radius"], low["prey_radius"]) + low["obstacle_radius"]
    if MAX_SPEED * LIMITS["dt"] > smallest + ROUNDING:
        raise ImportError(
            "one step could carry a body past an obstacle's middle, and so through it: lower "
            "MAX_SPEED, or DT in rules.pyx, or raise the smallest radii"
        )
    largest = max(high["predator_radius"], high["prey_radius"])
    if 2 * largest + high["obstacle_radius"] > 0.5 + ROUNDING:
        raise ImportError(
            "a body must fit between an obstacle and the edge of its plot, which may be 1 wide: "
            "keep the largest obstacle_radius and twice the largest body's within 0.5"
        )


_check_limits()
