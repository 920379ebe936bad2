"""Who is in each scenario, and what they see. Their rewards are in rewards.pxi."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from ocean_envs.games.particles.rules import Sight

if TYPE_CHECKING:
    from ocean_envs.games.particles.env import ParticlesConfig

SIGHT_LIMITS = ("num_agent_neighbors", "num_landmark_neighbors", "radius", "knn_mode")


@dataclass(frozen=True)
class Kind:
    """Some bodies that are alike: a team of agents, or the landmarks."""

    name: str
    count: int
    radius: float
    solid: bool = False
    thrust: float = 0.0  # with none, it never moves
    top_speed: float = math.inf
    speaks: bool = False
    sees: tuple[Sight, ...] = ()  # its observation, in order
    team: str = "good"  # its name as a value of `learners`


@dataclass(frozen=True)
class Cast:
    """What a scenario is made of."""

    teams: tuple[Kind, ...]
    landmarks: Kind
    arguments: tuple[str, ...] = ()  # those that it takes, besides the ones that all do
    scatter: float = 1.0  # landmarks start this far from the middle at most, in x and in y
    goals: int = 0  # how many landmarks are drawn, each from all of them
    words: int = 0  # how many there are to choose from
    shades: tuple[float, float] = (0, 0)  # of a goal's colour: its own channel, and the others

    def __post_init__(self) -> None:
        for need, met in self._needs().items():
            if not met:
                raise ValueError(f"a Cast needs {need}")

    def _needs(self) -> dict[str, bool]:
        """What the rules and the bots take for granted, and whether it holds."""
        agents, landmarks = self.agents, self.landmarks.count
        sides = [side for side, _ in groupby(kind.team for kind in self.teams)]
        seen = {sight for kind in self.teams for sight in kind.sees}
        told = [
            me for me, kind in enumerate(agents) if kind.speaks or Sight.GOAL_COLOR in kind.sees
        ]
        talk = self.words > 0 or Sight.WORDS in seen or any(kind.speaks for kind in agents)
        has_prey = "prey_speed_factor" in self.arguments
        return {
            "an agent in each of its teams": all(kind.count > 0 for kind in self.teams),
            "any adversaries first": "adversaries" not in sides[1:],
            "the Kinds of one team side by side": len(set(sides)) == len(sides),
            "prey, to take prey_speed_factor": not has_prey or sides[-1] != "adversaries",
            "landmarks with no thrust, as they never move": not self.landmarks.thrust,
            "landmarks to draw its goals from": not self.goals or landmarks > 0,
            "goals, for Sight.GOAL": Sight.GOAL not in seen or self.goals > 0,
            "goal i for agent i, if that speaks or has Sight.GOAL_COLOR": (
                max(told, default=-1) < self.goals
            ),
            "at most 3 landmarks, for Sight.GOAL_COLOR": (
                Sight.GOAL_COLOR not in seen or landmarks <= 3
            ),
            "exactly two agents, to have words": not talk or len(agents) == 2,
            "landmarks and a word for each, to have words": not talk or self.words >= landmarks > 0,
        }

    @property
    def agents(self) -> list[Kind]:
        return [team for team in self.teams for _ in range(team.count)]

    @property
    def bodies(self) -> list[Kind]:
        return self.agents + [self.landmarks] * self.landmarks.count

    @property
    def names(self) -> list[str]:
        return [f"{team.name}_{number}" for team in self.teams for number in range(team.count)]


def spread(config: ParticlesConfig) -> Cast:
    sees = (Sight.VELOCITY, Sight.POSITION, Sight.LANDMARKS, Sight.OTHERS, Sight.SILENCE)
    return Cast(
        teams=(Kind("agent", config.N, 0.15, solid=True, thrust=5, sees=sees),),
        landmarks=Kind("landmark", config.N, 0.05),
        arguments=("N", "local_ratio", "collision_penalty", "terminate_on_success", *SIGHT_LIMITS),
    )


def reference(config: ParticlesConfig) -> Cast:
    sees = (Sight.VELOCITY, Sight.LANDMARKS, Sight.GOAL_COLOR, Sight.WORDS)
    return Cast(
        teams=(Kind("agent", 2, 0.05, thrust=5, speaks=True, sees=sees),),
        landmarks=Kind("landmark", 3, 0.05),
        arguments=("local_ratio",),
        goals=2,
        words=10,
        shades=(0.75, 0.25),
    )


def speaker_listener(config: ParticlesConfig) -> Cast:
    sees = (Sight.VELOCITY, Sight.LANDMARKS, Sight.WORDS)
    return Cast(
        teams=(
            Kind("speaker", 1, 0.075, speaks=True, sees=(Sight.GOAL_COLOR,), team="speaker"),
            Kind("listener", 1, 0.075, thrust=5, sees=sees, team="listener"),
        ),
        landmarks=Kind("landmark", 3, 0.04),
        goals=1,
        words=3,
        shades=(0.65, 0.15),
    )


def adversary(config: ParticlesConfig) -> Cast:
    sees = (Sight.LANDMARKS, Sight.OTHERS)
    return Cast(
        teams=(
            Kind("adversary", 1, 0.15, thrust=5, sees=sees, team="adversaries"),
            Kind("agent", config.N, 0.15, thrust=5, sees=(Sight.GOAL, *sees)),
        ),
        landmarks=Kind("landmark", config.N, 0.08),
        arguments=("N", *SIGHT_LIMITS),
        goals=1,
    )


def tag(config: ParticlesConfig) -> Cast:
    sees = (Sight.VELOCITY, Sight.POSITION, Sight.LANDMARKS, Sight.OTHERS, Sight.GOOD_VELOCITIES)
    chasers = Kind(
        "adversary",
        config.num_adversaries,
        0.075,
        solid=True,
        thrust=3,
        top_speed=1.0,
        sees=sees,
        team="adversaries",
    )
    prey = Kind("agent", config.num_good, 0.05, solid=True, thrust=4, top_speed=1.3, sees=sees)
    sizes = ("num_good", "num_adversaries", "num_obstacles")
    return Cast(
        teams=(chasers, prey),
        landmarks=Kind("obstacle", config.num_obstacles, 0.2, solid=True),
        arguments=(*sizes, "prey_speed_factor", "terminate_on_success", *SIGHT_LIMITS),
        scatter=0.9,
    )


CASTS: dict[str, Callable[[ParticlesConfig], Cast]] = {
    each.__name__: each for each in (spread, reference, speaker_listener, adversary, tag)
}
