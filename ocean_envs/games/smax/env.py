"""SMAX: its arguments, spaces and scene. The rules are in rules.pyx."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from gymnasium import spaces

from ocean_envs.core import scene as s
from ocean_envs.core.config import Config, arg, check_choices
from ocean_envs.core.game import Arrays, Game, expect_within
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.spaces import state_box
from ocean_envs.games.smax.rules import (
    MOST_UNITS,
    NUM_KINDS,
    OTHER_SIZE,
    OWN_SIZE,
    UNITS,
    Action,
    AttackMode,
    SmaxRules,
)

LETTERS = list(UNITS)
_, _, _, REACH, SIGHT, RADIUS, HEALTH, COOLDOWN = map(np.array, zip(*UNITS.values(), strict=True))
MOVES = {"north": "up w", "east": "right d", "south": "down s", "west": "left a"}
GROUND, SIDES = (30, 38, 44), (s.BLUE, s.RED)


@dataclass(frozen=True)
class SmaxConfig(Config):
    allies: str = arg("mmm", f"a letter for each unit of the learners' side: {''.join(UNITS)}")
    enemies: str = arg("mmm", "the same for the scripted side")
    map_width: float = arg(32.0, "of the field", low=8, high=1000)
    map_height: float = arg(32.0, "of the field", low=8, high=1000)
    max_steps: int = arg(100, "an episode has one step more than this", low=1)
    won_battle_bonus: float = arg(1.0, "for a win", shared=True)
    use_self_play_reward: bool = arg(False, "only that bonus, or its loss", shared=True)
    see_enemy_actions: bool = arg(True, "whether enemies' last actions are seen", shared=True)
    walls_cause_death: bool = arg(True, "whether the field's edge kills", shared=True)
    enemy_shoots: bool = arg(True, "whether enemies attack", shared=True)
    attack_mode: Literal["closest", "random"] = arg("closest", "whom they pick", shared=True)
    smacv2_position_generation: bool = arg(False, "surrounded or mirrored starts", shared=True)
    smacv2_unit_type_generation: bool = arg(False, "random kinds of unit", shared=True)

    def check(self) -> None:
        for name, letters in (("allies", self.allies), ("enemies", self.enemies)):
            if not 0 < len(letters) <= MOST_UNITS // 2 or set(letters) - set(UNITS):
                raise ValueError(
                    f"{name} must be 1 to {MOST_UNITS // 2} of the letters {', '.join(UNITS)}, "
                    f"not {letters[:80]!r}"
                )


check_choices(SmaxConfig, attack_mode=AttackMode)


class Smax(Game[SmaxConfig]):
    """A squad fights a scripted enemy, as in StarCraft II's micromanagement. A port of SMAX.

    Each learner is a unit that sees only what is near. For half a second it can go 0 north, 1 east,
    2 south or 3 west, 4 stop, or with 5 and up shoot at an enemy in range. The field's edge kills.

    All allies share the reward: the share of the enemy's health that it lost, and 1 more for a
    win. The episode ends when a side is dead. The score is 1 for a win.
    """

    title = "SMAX"
    config_class = SmaxConfig
    rules = SmaxRules
    agent_name = "ally"
    max_seats = MOST_UNITS // 2
    has_action_mask = rows_end_together = ported_bounds = True
    fps = 3
    keys = Keys([*map(Key, MOVES.values(), MOVES), Key("space", "shoot")], mode="held")

    @classmethod
    def natural_agents(cls, config: SmaxConfig) -> int:
        return len(config.allies)

    @classmethod
    def bots_needed(cls, config: SmaxConfig, num_agents: int) -> int:
        return len(config.allies) - num_agents

    def setup(self) -> None:
        config = self.config
        if self.num_seats != len(config.allies):
            raise ValueError(
                f"num_agents={self.num_agents} and num_bots={self.num_bots} must add up to the "
                f"{len(config.allies)} allies"
            )
        self.num_units, self.time_limit = len(config.allies + config.enemies), config.max_steps + 1
        highest = np.ones(OTHER_SIZE * (self.num_units - 1) + OWN_SIZE, np.float32)
        highest[1 - OWN_SIZE : 3 - OWN_SIZE] = 2  # a unit can start or be pushed off the field
        self.observation_space = spaces.Box(-highest, highest)
        self.action_space = spaces.Discrete(Action.ATTACK + len(config.enemies))

    def make_state_space(self) -> spaces.Box:
        config, count = self.config, self.num_units
        place = [(-side, 2 * side) for side in (config.map_width, config.map_height)]
        unit = [(0, 1), *place, (-config.max_steps - 1, 2), *[(0, 1)] * NUM_KINDS]
        return state_box(
            np.float32, (count, unit), (count, [(0, 1)]), (count, [(0, NUM_KINDS - 1)])
        )

    def seat_teams(self) -> list[int]:
        return [0] * self.num_agents

    def check_state(self, arrays: Arrays) -> None:
        units, allies = arrays["units"], self.num_seats
        foes = np.where(np.arange(self.num_units) < allies, self.num_units - allies, allies)
        expect_within(units["action"], 0, Action.STOP + foes, "units.action")
        expect_within(units["health"], 0, HEALTH[units["kind"]], "units.health")

    def key_action(self, arrays: Arrays, world: int, seat: int, held: frozenset[str]) -> int:
        """A shot goes to the weakest enemy in range."""
        me, enemies = arrays["units"][world, seat], arrays["units"][world, self.num_seats :]
        near = np.hypot(enemies["x"] - me["x"], enemies["y"] - me["y"]) < REACH[me["kind"]]
        if "shoot" in held and (targets := np.flatnonzero(near & (enemies["health"] > 0))).size:
            return Action.ATTACK + int(targets[enemies["health"][targets].argmin()])
        ways = [way for way, name in enumerate(MOVES) if name in held]
        return (
            ways[arrays["agents"]["steps"][world, seat] % len(ways)] if ways else int(Action.STOP)
        )

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        units, allies = arrays["units"][world], self.num_seats
        width, height = self.config.map_width, self.config.map_height
        places, alive = np.stack([units["x"], units["y"]], axis=1), units["health"] > 0
        kinds, share = units["kind"], units["health"] / HEALTH[units["kind"]]
        shapes: list[s.Shape] = [
            s.Rect((width / 2, height / 2), (width, height), GROUND),
            s.Rect((width / 2, height / 2), (width, height), s.ORANGE, width=0.1),
            s.Circles(places[~alive], 0.25, s.SLATE),
        ]
        if alive[seat]:
            shapes.append(s.Circles(places[seat], SIGHT[kinds[seat]], s.WHITE, opacity=0.04))
            shapes.append(s.Circles(places[seat], REACH[kinds[seat]], s.BLUE, 0.04, 0.4))
        for i in np.flatnonzero(alive & (units["action"] >= Action.ATTACK)):
            foe = units["action"][i] - Action.ATTACK
            victim = allies + foe if i < allies else allies - 1 - foe
            if units["cooldown"][i] > COOLDOWN[kinds[i]] - 0.6:
                shapes.append(s.Lines(places[[i, victim]], SIDES[int(i >= allies)], 0.07, 0.8))
        for i in np.flatnonzero(alive):
            (x, y), radius = places[i].tolist(), RADIUS[kinds[i]]
            shapes += [
                s.Circles((x, y), radius, s.TEAL if i == seat else SIDES[int(i >= allies)]),
                s.Text((x, y), LETTERS[kinds[i]], 0.8 * radius, s.NIGHT),
                s.Rect((x - (1 - share[i]) / 2, y + radius + 0.18), (share[i], 0.13), s.GREEN),
            ]
        middle = places[alive].mean(axis=0) if alive.any() else (width / 2, height / 2)
        spread = 2 * abs(places[alive] - middle).max(initial=0) + 6
        return s.Scene(
            bounds=(-1, height + 1, width + 1, -1),
            shapes=shapes,
            focus=(float(middle[0]), float(middle[1])),
            view=(max(spread, 16), max(spread, 16) * 0.7),
            minimap=False,
            status=f"step {arrays['agents']['steps'][world, seat]}",
            panel=[
                s.Meter("allies", float(share[:allies].mean()) * 100 // 1, 100, s.BLUE),
                s.Meter("enemies", float(share[allies:].mean()) * 100 // 1, 100, s.RED),
            ],
        )
