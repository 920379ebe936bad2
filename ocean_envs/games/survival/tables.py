"""What can be walked on, gathered, made and achieved. A change here needs no build.

The rules read these tables when a batch is made, and limits.py checks them first.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ocean_envs.core import scene as s
from ocean_envs.games.survival import world as w
from ocean_envs.games.survival.world import FATAL, NONE, Action, Deed, Item, Layer, Thing, Tile


class Ground(NamedTuple):
    """How a tile behaves. One with no row is a wall."""

    walkable: bool = False  # by players and creatures. Arrows fly over it
    low: bool = False  # arrows fly over it all the same
    harm: int = 0  # a player can step on it, walkable or not, and then loses this much health
    fragile: bool = False  # an arrow that hits it leaves path
    # A new map has it in place of this share of another tile. For other shapes, see terrain.pxd.
    replaces: int = NONE
    share: float = 0.0


GROUNDS = {
    Tile.GRASS: Ground(walkable=True),
    Tile.SAND: Ground(walkable=True),
    Tile.PATH: Ground(walkable=True),
    Tile.WATER: Ground(low=True),
    Tile.LAVA: Ground(low=True, harm=FATAL),
    Tile.TABLE: Ground(fragile=True),
    Tile.FURNACE: Ground(fragile=True),
}


class Source(NamedTuple):
    """What a player gets who interacts with a tile."""

    gives: int = NONE
    needs: int = NONE
    leaves: int = Tile.PATH
    chance: float = 1.0
    food: int = 0
    drink: int = 0


SOURCES = {
    Tile.GRASS: Source(Item.SAPLING, leaves=Tile.GRASS, chance=0.1),
    Tile.WATER: Source(drink=1, leaves=Tile.WATER),
    Tile.TREE: Source(Item.WOOD, leaves=Tile.GRASS),
    Tile.STONE: Source(Item.ROCK, needs=Item.WOOD_PICKAXE),
    Tile.COAL_ORE: Source(Item.COAL, needs=Item.WOOD_PICKAXE),
    Tile.IRON_ORE: Source(Item.IRON, needs=Item.STONE_PICKAXE),
    Tile.DIAMOND_ORE: Source(Item.DIAMOND, needs=Item.IRON_PICKAXE),
}


class Recipe(NamedTuple):
    """What an action makes. With neither a tile nor an item, it is a plant."""

    costs: Mapping[Item, int] = {}
    near: Sequence[Tile] = ()  # all of these within one tile, diagonals included
    onto: Sequence[Tile] = ()  # what the tile ahead may be, for something that is placed
    tile: int = NONE
    item: int = NONE
    key: str = ""  # for a person who plays


_LAND = (Tile.GRASS, Tile.SAND, Tile.PATH)
_OPEN = (*_LAND, Tile.WATER, Tile.LAVA)
_WOODEN = Recipe({Item.WOOD: 1}, near=(Tile.TABLE,))
_STONE = Recipe({Item.WOOD: 1, Item.ROCK: 1}, near=(Tile.TABLE,))
_IRON = Recipe({Item.WOOD: 1, Item.COAL: 1, Item.IRON: 1}, near=(Tile.TABLE, Tile.FURNACE))
RECIPES = {
    Action.PLACE_STONE: Recipe({Item.ROCK: 1}, onto=_OPEN, tile=Tile.STONE, key="e"),
    Action.PLACE_TABLE: Recipe({Item.WOOD: 2}, onto=_LAND, tile=Tile.TABLE, key="t"),
    Action.PLACE_FURNACE: Recipe({Item.ROCK: 4}, onto=_LAND, tile=Tile.FURNACE, key="f"),
    Action.PLACE_PLANT: Recipe({Item.SAPLING: 1}, onto=(Tile.GRASS,), key="g"),
    Action.MAKE_WOOD_PICKAXE: _WOODEN._replace(item=Item.WOOD_PICKAXE, key="1"),
    Action.MAKE_STONE_PICKAXE: _STONE._replace(item=Item.STONE_PICKAXE, key="2"),
    Action.MAKE_IRON_PICKAXE: _IRON._replace(item=Item.IRON_PICKAXE, key="3"),
    Action.MAKE_WOOD_SWORD: _WOODEN._replace(item=Item.WOOD_SWORD, key="4"),
    Action.MAKE_STONE_SWORD: _STONE._replace(item=Item.STONE_SWORD, key="5"),
    Action.MAKE_IRON_SWORD: _IRON._replace(item=Item.IRON_SWORD, key="6"),
}

DAMAGE = {Item.WOOD_SWORD: 2, Item.STONE_SWORD: 3, Item.IRON_SWORD: 5}  # bare hands do 1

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

#: How wide and how tall the features of each layer of noise are, in tiles.
SCALES = {
    Layer.PEAKS: (13, 13),
    Layer.CRAGS: (5, 5),
    Layer.LAKES: (14, 14),
    Layer.SHORES: (5, 5),
    Layer.CAVES: (6, 6),
    Layer.RICHES: (7, 7),
    Layer.TUNNELS_ACROSS: (12, 2),
    Layer.TUNNELS_DOWN: (2, 12),
}

#: The bot gathers until it holds this many of an item, and one of any other.
BOT_STOCK = {Item.SAPLING: 0, Item.WOOD: 5, Item.ROCK: 6, Item.COAL: 2, Item.IRON: 2}


class Species(NamedTuple):
    """A kind of creature."""

    health: int = 1

    # Where and when it appears. A census brings the number in each region towards what it wants.
    ground: int = Tile.GRASS
    at_start: float = 0.01  # the share of that ground on which a new world has one
    by_day: float = 1  # how many a region wants at noon, rounded down
    by_night: float = 1
    spare: int = 1  # how many more it puts up with
    arrives: float = 0.001  # as `at_start`, at each census, in regions that have too few
    leaves: float = 0.2  # the chance for each one in a region with too many
    keeps_away: int = 5  # it does not arrive this near to a player
    stays_near: int = 7  # it does not leave this near to a player
    counted: Sequence[int] = range(25, w.DAY, 50)  # the steps of the day with a census
    room: float = 1 / 64  # the slots that it adds to its pool, as a share of the map's tiles

    behaviour: int = 0  # behaviour(the function that is its turn)
    look: s.Tile | None = None  # from art.drawn
    # A monster has a turn in every step, keeps clear of new players and follows `monster_rate`,
    # and the bot fights it. An animal has a turn in half of the steps, and follows `cow_rate`.
    hostile: bool = False
    sees: int = w.SIGHT  # how far `prey_of` looks
    cooldown: int = 0  # turns after a bite or a shot
    food: int = 0  # for the player who kills it
    walks_on: Sequence[Tile] | None = None  # None: the walkable tiles


#: Its rows are in creatures.pxi, each beside its function.
SPECIES: dict[Thing, Species] = {}


def capacity(area: int, hostile: bool) -> int:
    """How many monsters, or else animals, a map of this many tiles can hold."""
    return max(int(area * sum(row.room for row in SPECIES.values() if row.hostile == hostile)), 1)


def as_struct() -> dict[str, Any]:
    """All the tables in the shape of the ``Tables`` struct, to which Cython converts them."""
    walkable = _where(GROUNDS, "walkable")
    safe = walkable & ~_where(GROUNDS, "harm")
    recipes = [RECIPES.get(action, Recipe())._asdict() for action in Action]
    for recipe in recipes:
        recipe["costs"] = [recipe["costs"].get(item, 0) for item in Item]
        recipe["near"], recipe["onto"] = _set(recipe["near"]), _set(recipe["onto"])
    species = [SPECIES.get(thing, Species(at_start=0))._asdict() for thing in Thing]
    for row in species:
        row["walks_on"] = walkable if row["walks_on"] is None else _set(row["walks_on"])
    counted = [0] * w.DAY
    for kind, creature in SPECIES.items():
        for step in creature.counted:
            counted[step] |= 1 << kind
    placed_by = {recipe.tile: action for action, recipe in RECIPES.items()}
    indices = {deed: index for index, deed in enumerate(ACHIEVEMENTS.values())}
    return {
        "walkable": walkable,
        "harmful": _where(GROUNDS, "harm"),
        "low": _where(GROUNDS, "low") | walkable,
        "fragile": _where(GROUNDS, "fragile"),
        "gatherable": _set(SOURCES),
        "diggable": _set(tile for tile, row in SOURCES.items() if safe >> row.leaves & 1),
        "edible": _where(SOURCES, "food"),
        "drinkable": _where(SOURCES, "drink"),
        "creatures": _set(SPECIES),
        "monsters": _where(SPECIES, "hostile"),
        "meals": _where(SPECIES, "food") | _set([Thing.RIPE_PLANT]),
        "grounds": [GROUNDS.get(tile, Ground())._asdict() for tile in Tile],
        "sources": [SOURCES.get(tile, Source())._asdict() for tile in Tile],
        "recipes": recipes,
        "species": species,
        "scales": [{"wide": SCALES[layer][0], "tall": SCALES[layer][1]} for layer in Layer],
        "counted": counted,
        "placed_by": [placed_by.get(tile, NONE) for tile in Tile],
        "damage": [DAMAGE.get(item, 1) for item in Item],
        "bot_stock": [min(BOT_STOCK.get(item, 1), w.FULL) for item in Item],
        "unlocks": [[indices.get((deed, i), NONE) for i in range(w.SET_SIZE)] for deed in Deed],
    }


def _set(kinds: Iterable[int]) -> int:
    return sum(1 << kind for kind in set(kinds))


def _where(table: Mapping[Any, Any], field: str) -> int:
    return _set(kind for kind, row in table.items() if getattr(row, field))
