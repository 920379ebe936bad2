"""Survival: its arguments, spaces and looks. rules.pyx lists the systems that make its rules."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core import scene as s
from ocean_envs.core.config import Config, Range, arg
from ocean_envs.core.game import Arrays, Game, expect, expect_within, live_items
from ocean_envs.core.keys import Key, Keys, arrows
from ocean_envs.core.spaces import state_box
from ocean_envs.games.survival import art
from ocean_envs.games.survival import world as w
from ocean_envs.games.survival.rules import GRID_SHAPE, IMAGE_SHAPE, NUMBERS, SurvivalRules
from ocean_envs.games.survival.score import score_of_rates
from ocean_envs.games.survival.tables import ACHIEVEMENTS, RECIPES, SPECIES
from ocean_envs.games.survival.world import Action, Item, Thing, Tile

LONE_SIDE = 64
CELLS_PER_NEWCOMER = 1024
MIN_SIDE = 16
MIN_CELLS_PER_PLAYER = 16
POOLS = ("animals", "monsters", "arrows", "plants")
CRAFTING_KEYS = {action: recipe.key for action, recipe in RECIPES.items() if recipe.key}


@dataclass(frozen=True)
class SurvivalConfig(Config):
    size: int | None = arg(
        None,
        "the side of the map, a multiple of 8; None is 64, and more with more players",
        low=MIN_SIDE,
        high=w.MAX_SIDE,
    )
    obs_type: Literal["flat", "grid", "codes", "pixels"] = arg(
        "flat", "bits in a vector or a grid, the same as fewer numbers, or RGB"
    )
    fighting: bool = arg(False, "whether players can hit and rob each other", shared=True)
    achievement_reward: float = arg(1.0, "for each first unlock")
    health_reward: float = arg(0.1, "for each point of health gained, and minus it for each lost")
    monster_rate: Range = arg(1.0, "scales how often monsters appear", low=0, high=3, shared=True)
    cow_rate: Range = arg(1.0, "scales how often cows appear", low=0, high=3, shared=True)
    rare_reward: float = arg(0.0, "on top, for wake_up and from defeat_skeleton on")

    def check(self) -> None:
        if self.size is not None and self.size % 8:
            raise ValueError(f"size must be a multiple of 8, not {self.size}")


def _observation_space(obs_type: str) -> spaces.Box:
    if obs_type == "pixels":
        return spaces.Box(0, 255, IMAGE_SHAPE, np.uint8)
    if obs_type != "codes":
        shape = GRID_SHAPE if obs_type == "grid" else (math.prod(GRID_SHAPE),)
        return spaces.Box(0, 1, shape, np.uint8)
    if (cells := len(Tile) * len(Thing)) > 256:
        raise ValueError(f'obs_type="codes" has 256 codes, and tiles times things are {cells}')
    highest = np.ones(1, NUMBERS)
    highest["view"] = highest["faced"] = cells - 1
    highest["counts"] = highest["daylight"] = w.FULL
    highest["facing"] = 3
    return spaces.Box(0, highest.view(np.uint8), dtype=np.uint8)


def _words(name: str) -> str:
    return name.lower().replace("_", " ").replace("rock", "stone")


class Survival(Game[SurvivalConfig]):
    """Gather, craft and stay alive in a generated world, after Crafter (Hafner, 2021).

    A player has health, food, drink and energy, each from 0 to 9. The last three run down, and
    health falls while any of them is 0. Cows and plants feed it, water quenches it and sleep rests
    it. Zombies, skeletons and lava hurt it, and its episode ends with its health.

    It turns and moves, interacts with the tile that it faces, sleeps, places things, and makes
    pickaxes and swords at a table. Each pickaxe mines what the next one is made of, up to
    diamond. The reward is 1 for the first unlock of each of 22 achievements, plus 0.1 times the
    change in health. The score is the number unlocked.

    The players of one world share its resources. They act one after another, in a new random
    order in each step.
    """

    title = "Survival"
    config_class = SurvivalConfig
    rules = SurvivalRules
    agent_name = "player"
    max_seats = 1024
    fps = 6
    training_aids = ("rare_reward",)
    play_defaults: ClassVar = {"max_episode_steps": -1}
    keys = Keys(
        [
            *arrows(Action.MOVE_UP, Action.MOVE_DOWN, Action.MOVE_LEFT, Action.MOVE_RIGHT),
            Key("space", "interact", Action.INTERACT),
            Key("tab", "sleep", Action.SLEEP),
            *(Key(key, _words(a.name).split(" ", 1)[-1], a) for a, key in CRAFTING_KEYS.items()),
        ],
        mode="held",
        idle=Action.WAIT,
    )

    @classmethod
    def natural_agents(cls, config: SurvivalConfig) -> int:
        return 4

    @classmethod
    def further_measures(cls, means: Mapping[str, Any]) -> dict[str, float]:
        return {"crafter_score": score_of_rates(means["achievements"])}

    def setup(self) -> None:
        area = LONE_SIDE**2 + CELLS_PER_NEWCOMER * (self.num_seats - 1)
        self.side = self.config.size or 8 * (math.isqrt(area - 1) // 8 + 1)
        if self.side > w.MAX_SIDE:
            raise ValueError(f"a map of size {self.side} needs a higher MAX_SIDE in world.pxd")
        if self.num_seats > (room := self.side**2 // MIN_CELLS_PER_PLAYER):
            raise ValueError(f"a map of size {self.side} seats {room}, not {self.num_seats:,}")
        self.observation_space = _observation_space(self.config.obs_type)
        self.action_space = spaces.Discrete(len(Action))

    def make_state_space(self) -> spaces.Box:
        cell, last = [(0, max(w.Tile)), (0, max(w.Thing))], self.side - 1
        player = [(-1, last), (-1, last), (0, 3), (0, 1), *[(0, w.FULL)] * (4 + len(w.Item))]
        runs = (self.side**2, cell), (self.num_seats, player), (1, [(0, w.DAY - 1)])
        return state_box(np.int16, *runs)

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        cells, players = arrays["cells"][world], arrays["players"][world]
        player, unlocked = players[seat], arrays["achievements"][world, seat]
        x, y = player["at"].item()
        shapes: list[s.Shape] = [
            s.Pieces(np.argwhere(cells["thing"] == thing)[:, ::-1], poses[0])
            for thing, poses in art.things().items()
            if len(poses) == 1
        ]
        for at, heading in arrays["arrows"][world, : arrays["arrows_count"][world]].tolist():
            shapes.append(s.Pieces(at, art.POSES[Thing.ARROW][heading]))
        for index in np.flatnonzero(players["health"]).tolist():
            poses = art.player_poses(s.agent_color(index % 16)) if index else art.player_poses()
            pose = -1 if players["asleep"][index] else players["facing"][index]
            shapes.append(s.Pieces(players["at"][index].item(), poses[pose]))

        light = 0.0 if player["asleep"] else w.daylight(arrays["clock"][world])
        down, across = np.ogrid[-y : len(cells) - y, -x : len(cells) - x]
        glow = np.clip(1 - np.hypot(across, down, dtype=np.float32) / 6, 0, 0.6)
        day = arrays["agents"]["steps"][world, seat] // w.DAY + 1
        return s.Scene(
            tiles=cells["tile"],
            palette=art.TILES,
            shapes=shapes,
            light=np.minimum(0.3 + 0.7 * light + 0.8 * glow, 1),
            focus=(x + 0.5, y + 0.5),
            view=(w.VIEW_WIDTH + 4, w.VIEW_HEIGHT + 4),
            status=f"{_hint(player, unlocked)}player {seat}   day {day}",
            panel=_panel(player, unlocked),
        )

    def check_state(self, arrays: Arrays) -> None:
        """The rules stop only at the edge of the map."""
        inside = np.pad(np.ones((self.side, self.side), bool), w.BORDER)
        expect((arrays["cells"]["tile"] != Tile.EDGE) == inside, "a map")
        if self.num_seats > 1:
            expect((arrays["terrain"]["tile"] != Tile.EDGE) == inside, "a map in terrain")
        self._check_places(arrays)

    def _check_places(self, arrays: Arrays) -> None:
        """The rules search for the entity that a cell names, so the two must agree."""
        live = {name: live_items(arrays, name) for name in POOLS}
        live["players"] = arrays["players"]["health"] > 0
        seated = arrays["agents"]["playing"] | arrays["agents"]["leaving"]
        expect(seated[live["players"]], "only players in an episode to be alive")
        ripe = arrays["plants"]["age"][live["plants"]] == w.RIPENING
        things: dict[str, Any] = {
            "players": Thing.PLAYER,
            "arrows": Thing.ARROW,
            "plants": np.where(ripe, Thing.RIPE_PLANT, Thing.PLANT),
        }
        for name, hostile in (("animals", False), ("monsters", True)):
            things[name] = arrays[name]["kind"][live[name]]
            kinds = [kind for kind, row in SPECIES.items() if row.hostile == hostile]
            expect(np.isin(things[name], kinds), f"only {name} among the {name}")
        expected = np.zeros_like(arrays["cells"]["thing"])
        for name, thing in things.items():
            at = arrays[name]["at"][live[name]]
            expect_within(np.stack([at["x"], at["y"]]), w.BORDER, w.BORDER + self.side - 1, name)
            expected[live[name].nonzero()[0], at["y"], at["x"]] = thing
        expect(arrays["cells"]["thing"] == expected, "each entity to stand in its cell")
        total = sum(mask.sum() for mask in live.values())
        expect(np.count_nonzero(expected) == total, "entities that do not overlap")

    def migrate(self, fields: dict[str, NDArray[Any]], version: int) -> None:
        if "animals.kind" not in fields:  # every animal was a cow
            live = np.arange(fields["animals.health"].shape[-1]) < fields["animals_count"][:, None]
            fields["animals.kind"] = live * Thing.COW.value


def _hint(player: Any, unlocked: NDArray[Any]) -> str:
    """The key of something new that the player can afford, and what it must stand near."""
    if player["asleep"]:
        return "asleep   "
    for (deed, subject), done in zip(ACHIEVEMENTS.values(), unlocked, strict=True):
        if deed != w.Deed.CRAFT or done or subject not in CRAFTING_KEYS:
            continue
        action = Action(subject)
        if all(player["inventory"][item] >= n for item, n in RECIPES[action].costs.items()):
            near = " and ".join(tile.name for tile in RECIPES[action].near)
            return _words(f"{CRAFTING_KEYS[action]}: {action.name}{near and ' at '}{near}   ")
    return ""


def _panel(player: Any, unlocked: NDArray[Any]) -> list[s.PanelItem]:
    slots = zip(Item, player["inventory"].tolist(), strict=True)
    names = np.array([_words(name) for name in ACHIEVEMENTS])
    done, to_do = names[unlocked != 0].tolist(), names[unlocked == 0].tolist()
    return [
        *(s.Meter(name, player[name], w.FULL, icon.color) for name, icon in art.VITALS.items()),
        s.Heading("inventory"),
        s.Icons([(_words(item.name), art.ICONS[item], amount) for item, amount in slots]),
        s.Heading(f"unlocked {len(done)} of {len(ACHIEVEMENTS)}"),
        *(s.Entry(name, "+", s.GREEN) for name in done[-6:]),
        *(s.Entry(name, color=s.GREY) for name in to_do[: 10 - len(done[-6:])]),
    ]
