"""Particles: its arguments, seats, spaces and keys. The rules are in rules.pyx."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core.config import Config, Range, arg, check_choices
from ocean_envs.core.game import Arrays, Game
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.scene import Scene
from ocean_envs.games.particles import art
from ocean_envs.games.particles.rules import (
    LIMITS,
    Move,
    ParticlesRules,
    Scenario,
    observation_size,
)
from ocean_envs.games.particles.scenarios import CASTS, Cast, Kind

MOST = int(LIMITS["count"])
FOR_EVERY_SCENARIO = ("scenario", "continuous_actions", "learners")
MOVES = {
    "up": (Move.UP, "w"),
    "down": (Move.DOWN, "s"),
    "left": (Move.LEFT, "a"),
    "right": (Move.RIGHT, "d"),
}
SAYINGS = {f"say {art.letter(word)}": word for word in range(3)}


@dataclass(frozen=True)
class ParticlesConfig(Config):
    scenario: Literal["spread", "reference", "speaker_listener", "adversary", "tag"] = arg(
        "spread", "the task, which the id sets"
    )
    continuous_actions: bool = arg(False, "whether an action is a strength for each move and word")
    learners: Literal["all", "adversaries", "good", "speaker", "listener"] = arg(
        "all", 'the team of the learners; with "all" they come in the order of the agents'
    )
    N: int = arg(3, "spread, adversary: good agents, and as many landmarks", low=1, high=MOST)
    num_good: int = arg(1, "tag: prey", low=1, high=MOST)
    num_adversaries: int = arg(3, "tag: chasers", low=1, high=MOST)
    num_obstacles: int = arg(2, "tag: solid landmarks", low=0, high=MOST)
    local_ratio: Range = arg(
        0.5, "spread, reference: the weight of an agent's own reward", low=0, high=1, shared=True
    )
    collision_penalty: Range = arg(
        1.0, "spread: an agent's own loss for each one that it overlaps", low=0, shared=True
    )
    prey_speed_factor: Range = arg(
        1.0, "tag: multiplies a prey's thrust and top speed", low=0.01, high=10, shared=True
    )
    terminate_on_success: bool = arg(
        False, "spread, tag: end once every landmark is covered, or every prey is touched"
    )
    num_agent_neighbors: int | None = arg(
        None, "spread, adversary, tag: see only this many other agents", low=1, high=MOST
    )
    num_landmark_neighbors: int | None = arg(
        None, "spread, adversary, tag: see only this many landmarks", low=1, high=MOST
    )
    radius: float | None = arg(None, "spread, adversary, tag: see only this far", low=0.001)
    knn_mode: Literal["compact", "masked"] = arg(
        "compact", "whether limited sight lists the nearest first, or keeps each in its own slot"
    )

    @property
    def cast(self) -> Cast:
        return CASTS[self.scenario](self)

    def check(self) -> None:
        cast = self.cast
        for each in fields(self):
            taken = each.name in FOR_EVERY_SCENARIO or each.name in cast.arguments
            if not taken and getattr(self, each.name) != each.default:
                raise ValueError(f'the scenario "{self.scenario}" has no use for {each.name}')
        teams = ["all", *(kind.team for kind in cast.teams)]
        if self.learners not in teams:
            allowed = " or ".join(f'"{team}"' for team in teams)
            raise ValueError(
                f'in the scenario "{self.scenario}", learners must be {allowed}, '
                f'not "{self.learners}"'
            )


check_choices(ParticlesConfig, scenario=Scenario)
if lacking := sorted({each.name.lower() for each in Scenario} - set(CASTS)):
    raise ImportError(f"the scenario {lacking[0]} needs a function in CASTS, in scenarios.py")


class Particles(Game[ParticlesConfig]):
    """Five scenarios of the multi-agent particle environments, step for step as in mpe2.

    Agents are discs on a plane without walls, among landmarks that stay put. In a step of a tenth
    of a second each moves at its old velocity, loses a quarter of that, and gains some from its
    thrust and from the solid bodies that it overlaps. Thrust is 0 none, 1 left, 2 right, 3 down or
    4 up. An agent that speaks also picks a word, which its partner sees after the step.

    In spread, agents cover the landmarks without colliding. In reference, each of two knows the
    other's goal and must tell it. In speaker_listener, one knows the goal and the other can move.
    In adversary, good agents reach a goal without giving it away. In tag, adversaries chase faster
    prey round obstacles.
    """

    title = "Particles"
    config_class = ParticlesConfig
    rules = ParticlesRules
    ported_bounds = True
    max_seats = int(LIMITS["agents"])
    fps = round(1 / LIMITS["dt"])
    play_defaults: ClassVar = {"max_episode_steps": 60}

    @classmethod
    def natural_agents(cls, config: ParticlesConfig) -> int:
        return sum(config.learners in ("all", kind.team) for kind in config.cast.agents)

    @classmethod
    def bots_needed(cls, config: ParticlesConfig, num_agents: int) -> int:
        return max(len(config.cast.agents) - num_agents, 0)

    def setup(self) -> None:
        config, cast = self.config, self.config.cast
        self.cast, agents = cast, cast.agents
        self._check_seats()
        #: Learners have the first seats, so the agents are seated from this one on, and round.
        self.first_learner = [config.learners in ("all", kind.team) for kind in agents].index(True)

        own = {kind: (self._seen_by(kind), self._actions_of(kind)) for kind in cast.teams}
        seated = [agents[self.agent_in(seat)] for seat in range(self.num_seats)]
        self.observation_space, self.action_space = own[seated[0]]
        # Bots observe nothing, so learners of one team need no padding unless a bot's actions do.
        several_teams = len(set(seated[: self.num_agents])) > 1
        if several_teams or any(actions != self.action_space for _, actions in own.values()):
            self.seat_spaces = [own[kind] for kind in seated]
        self.keys = _keys(speaks=cast.words > 0)
        self.uneven_teams = any(kind.team == "adversaries" for kind in cast.teams)

    def _check_seats(self) -> None:
        config, seats = self.config, len(self.cast.agents)
        if self.num_agents > (most := self.natural_agents(config)):
            raise ValueError(
                f'num_agents is {self.num_agents:,}, but learners="{config.learners}" has room for '
                f'{most:,} in the scenario "{config.scenario}" at this size'
            )
        if self.num_seats != seats:
            raise ValueError(
                f"bots take every seat that learners leave, so with {seats:,} agents num_bots "
                f"must be {seats - self.num_agents:,}, not {self.num_bots:,}"
            )

    def _seen_by(self, *kinds: Kind) -> spaces.Box:
        size = sum(observation_size(self.config, self.cast, kind) for kind in kinds)
        return spaces.Box(-np.inf, np.inf, (size,), np.float32)

    def _actions_of(self, kind: Kind) -> spaces.Space[Any]:
        moves, words = len(Move) * bool(kind.thrust), self.cast.words * kind.speaks
        if self.config.continuous_actions:
            return spaces.Box(0, 1, (moves + words,), np.float32)
        return spaces.Discrete(max(moves, 1) * max(words, 1))

    def make_state_space(self) -> spaces.Box:
        return self._seen_by(*self.cast.agents)

    def agent_in(self, seat: int) -> int:
        """The place among the agents, and in ``bodies``, of the one in this seat."""
        return (seat + self.first_learner) % self.num_seats

    def agent_names(self) -> list[str]:
        names = self.cast.names
        return [names[self.agent_in(seat)] for seat in range(self.num_agents)]

    def seat_teams(self) -> list[int]:
        kinds = self.cast.agents
        seats = range(self.num_agents)
        return [int(kinds[self.agent_in(seat)].team == "adversaries") for seat in seats]

    def merit(self, totals: Arrays) -> NDArray[Any]:
        return totals["episode_return"]

    def key_action(self, arrays: Arrays, world: int, seat: int, held: frozenset[str]) -> Any:
        """A person goes on saying a word until they choose another."""
        me = self.agent_in(seat)
        kind = self.cast.agents[me]
        moves = [move for label, (move, _) in MOVES.items() if label in held and kind.thrust]
        words = []
        if kind.speaks:
            words = [word for label, word in SAYINGS.items() if label in held]
            words += np.flatnonzero(arrays["words"][world, me]).tolist()
        if self.config.continuous_actions:
            controls = np.zeros(self.action_space.shape, np.float32)
            controls[moves + [len(Move) * bool(kind.thrust) + word for word in words[:1]]] = 1
            return controls
        # Keys that are down together take turns, which makes a diagonal.
        step = arrays["agents"]["steps"][world, seat]
        move, word = moves[step % len(moves)] if moves else Move.COAST, words[0] if words else 0
        return int(word * len(Move) + move if kind.thrust else word)

    def scene(self, arrays: Arrays, world: int, seat: int) -> Scene:
        return art.scene(self, {name: array[world] for name, array in arrays.items()}, seat)


def _keys(speaks: bool) -> Keys:
    """Arrows or WASD, and the first three words. Two people have a set of each."""

    def layout(names: str, word_keys: str) -> list[Key]:
        moves = [
            Key(names.format(arrow=label, letter=letter), label)
            for label, (_, letter) in MOVES.items()
        ]
        return moves + [Key(*pair) for pair in zip(word_keys, SAYINGS, strict=True) if speaks]

    shared = [layout("{letter}", "123"), layout("{arrow}", "890")]
    return Keys(layout("{arrow} {letter}", "123"), mode="held", shared=shared)
