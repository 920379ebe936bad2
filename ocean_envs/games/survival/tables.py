"""What can be gathered, made, met and achieved. The rules read these when a batch is made."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ocean_envs.games.survival.world import NONE, Action, Deed, Item, Thing, Tile


class Source(NamedTuple):
    gives: int = NONE
    needs: int = NONE
    leaves: int = Tile.PATH
    chance: float = 1.0


class Recipe(NamedTuple):
    costs: Mapping[Item, int] = {}
    near: tuple[Tile, ...] = ()  # all of these within one tile, diagonals included
    onto: tuple[Tile, ...] = ()  # what the faced tile may be, for something that is placed
    tile: int = NONE
    item: int = NONE  # with neither a tile nor an item, it is a plant


class Species(NamedTuple):
    health: int = 0
    ground: int = NONE  # the tile on which it appears
    at_start: float = 0  # the share of that ground on which a new world has one
    by_day: float = 0  # how many a region wants at noon, rounded down
    by_night: float = 0
    spare: int = 0  # how many more it puts up with
    arrives: float = 0  # the same share at each census, in regions that have too few
    leaves: float = 0  # the chance for each one in a region with too many
    keeps_away: int = 0  # it does not arrive this near to a player. At most 8, as is the next
    stays_near: int = 0  # it does not leave this near to a player


SOURCES = {
    Tile.GRASS: Source(Item.SAPLING, leaves=Tile.GRASS, chance=0.1),
    Tile.TREE: Source(Item.WOOD, leaves=Tile.GRASS),
    Tile.STONE: Source(Item.ROCK, needs=Item.WOOD_PICKAXE),
    Tile.COAL_ORE: Source(Item.COAL, needs=Item.WOOD_PICKAXE),
    Tile.IRON_ORE: Source(Item.IRON, needs=Item.STONE_PICKAXE),
    Tile.DIAMOND_ORE: Source(Item.DIAMOND, needs=Item.IRON_PICKAXE),
}

_LAND = (Tile.GRASS, Tile.SAND, Tile.PATH)
_WOODEN = Recipe({Item.WOOD: 1}, near=(Tile.TABLE,))
_STONE = Recipe({Item.WOOD: 1, Item.ROCK: 1}, near=(Tile.TABLE,))
_IRON = Recipe({Item.WOOD: 1, Item.COAL: 1, Item.IRON: 1}, near=(Tile.TABLE, Tile.FURNACE))
RECIPES = {
    Action.PLACE_STONE: Recipe({Item.ROCK: 1}, (), (*_LAND, Tile.WATER, Tile.LAVA), Tile.STONE),
    Action.PLACE_TABLE: Recipe({Item.WOOD: 2}, onto=_LAND, tile=Tile.TABLE),
    Action.PLACE_FURNACE: Recipe({Item.ROCK: 4}, onto=_LAND, tile=Tile.FURNACE),
    Action.PLACE_PLANT: Recipe({Item.SAPLING: 1}, onto=(Tile.GRASS,)),
    Action.MAKE_WOOD_PICKAXE: _WOODEN._replace(item=Item.WOOD_PICKAXE),
    Action.MAKE_STONE_PICKAXE: _STONE._replace(item=Item.STONE_PICKAXE),
    Action.MAKE_IRON_PICKAXE: _IRON._replace(item=Item.IRON_PICKAXE),
    Action.MAKE_WOOD_SWORD: _WOODEN._replace(item=Item.WOOD_SWORD),
    Action.MAKE_STONE_SWORD: _STONE._replace(item=Item.STONE_SWORD),
    Action.MAKE_IRON_SWORD: _IRON._replace(item=Item.IRON_SWORD),
}

DAMAGE = {Item.WOOD_SWORD: 2, Item.STONE_SWORD: 3, Item.IRON_SWORD: 5}  # bare hands do 1

SPECIES = {
    Thing.COW: Species(3, Tile.GRASS, 0.016, 1, 1, 1, 0.0005, 0.2, keeps_away=4, stays_near=7),
    Thing.ZOMBIE: Species(5, Tile.GRASS, 0.008, 0.5, 3.5, 0, 0.0038, 0.28, keeps_away=5),
    Thing.SKELETON: Species(3, Tile.PATH, 0.025, 1, 1, 1, 0.005, 0.2, keeps_away=6, stays_near=7),
}

ACHIEVEMENTS: dict[str, tuple[Deed, int]] = {
    "wake_up": (Deed.WAKE, 0),
    "collect_sapling": (Deed.GATHER, Tile.GRASS),
    "place_plant": (Deed.CRAFT, Action.PLACE_PLANT),
    "collect_wood": (Deed.GATHER, Tile.TREE),
    "collect_drink": (Deed.GATHER, Tile.WATER),
    "place_table": (Deed.CRAFT, Action.PLACE_TABLE),
    "eat_cow": (Deed.BEAT, Thing.COW),
    "defeat_zombie": (Deed.BEAT, Thing.ZOMBIE),
    "make_wood_pickaxe": (Deed.CRAFT, Action.MAKE_WOOD_PICKAXE),
    "make_wood_sword": (Deed.CRAFT, Action.MAKE_WOOD_SWORD),
    "collect_stone": (Deed.GATHER, Tile.STONE),
    "place_stone": (Deed.CRAFT, Action.PLACE_STONE),
    "collect_coal": (Deed.GATHER, Tile.COAL_ORE),
    "make_stone_pickaxe": (Deed.CRAFT, Action.MAKE_STONE_PICKAXE),
    "make_stone_sword": (Deed.CRAFT, Action.MAKE_STONE_SWORD),
    "place_furnace": (Deed.CRAFT, Action.PLACE_FURNACE),
    "defeat_skeleton": (Deed.BEAT, Thing.SKELETON),
    "collect_iron": (Deed.GATHER, Tile.IRON_ORE),
    "make_iron_pickaxe": (Deed.CRAFT, Action.MAKE_IRON_PICKAXE),
    "make_iron_sword": (Deed.CRAFT, Action.MAKE_IRON_SWORD),
    "eat_plant": (Deed.BEAT, Thing.RIPE_PLANT),
    "collect_diamond": (Deed.GATHER, Tile.DIAMOND_ORE),
}


def as_struct() -> dict[str, Any]:
    """All the tables in the shape of the ``Tables`` struct, to which Cython converts them."""
    recipes = [RECIPES.get(action, Recipe())._asdict() for action in Action]
    for recipe in recipes:
        recipe["costs"] = [recipe["costs"].get(item, 0) for item in Item]
        for tiles in ("near", "onto"):
            recipe[tiles] = sum(1 << tile for tile in recipe[tiles])
    indices = {deed: index for index, deed in enumerate(ACHIEVEMENTS.values())}
    return {
        "sources": [SOURCES.get(tile, Source())._asdict() for tile in Tile],
        "recipes": recipes,
        "species": [SPECIES.get(thing, Species())._asdict() for thing in Thing],
        "damage": [DAMAGE.get(item, 1) for item in Item],
        "unlocks": [[indices.get((deed, i), NONE) for i in range(len(Action))] for deed in Deed],
    }
