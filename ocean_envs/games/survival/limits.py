"""What the compiled rules take for granted of the constants and tables.

It is checked at import, and again when a batch is made.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from enum import IntEnum
from numbers import Integral, Real
from typing import Any

from ocean_envs.games.survival import art, tables
from ocean_envs.games.survival import world as w
from ocean_envs.games.survival.tables import Ground, Recipe, Source, Species
from ocean_envs.games.survival.world import NONE, Action, Deed, Item, Layer, Thing, Tile

_SUBJECTS = {Deed.GATHER: Tile, Deed.BEAT: Thing, Deed.CRAFT: Action}


def check() -> None:
    """Raises ``ValueError`` at the first edit that the rules could not follow."""
    _check_world()
    creatures = [thing for thing in Thing if thing != Thing.NOTHING and thing not in art.POSES]
    _check_keys(tables.SPECIES, creatures, "SPECIES in creatures.pxi")
    _check_keys(tables.SCALES, list(Layer), "SCALES in tables.py")
    _check_keys(art.TILES, list(Tile), "TILES in art.py")
    _check_keys(art.ICONS, list(Item), "ICONS in art.py")
    _check_land([*tables.GROUNDS, *tables.SOURCES], "tables.py: GROUNDS and SOURCES")
    _check_members(tables.RECIPES, Action, "tables.py: RECIPES")
    _check_members([*tables.DAMAGE, *tables.BOT_STOCK], Item, "tables.py: DAMAGE and BOT_STOCK")
    for tile, ground in tables.GROUNDS.items():
        _check_ground(ground, f"tables.py: {Tile(tile).name}")
    for tile, source in tables.SOURCES.items():
        _check_source(source, f"tables.py: {Tile(tile).name}")
    for action, recipe in tables.RECIPES.items():
        _check_recipe(recipe, f"tables.py: {Action(action).name}")
    for kind, species in tables.SPECIES.items():
        _check_species(species, f"creatures.pxi: {Thing(kind).name}")
    _require(
        sum(species.room for species in tables.SPECIES.values()) <= 0.5,
        "creatures.pxi: all `room` must add up to 0.5 at most, so that a new player finds a place",
    )
    for layer, scale in tables.SCALES.items():
        for span in scale:
            _check_range(span, 1, w.MAX_SPAN, f"tables.py: the scale of {Layer(layer).name}")
    for item, damage in tables.DAMAGE.items():
        _check_range(damage, 0, w.FATAL, f"tables.py: the damage of {Item(item).name}")
    for code, look in art.TILES.items():
        _check_look(look, f"art.py: {Tile(code).name}")
    _check_achievements()


def _check_world() -> None:
    for name, low, high, reason in [
        ("FULL", 1, 255, "an item's count is a byte"),
        ("DAY", 1, 10_000, "a table has an entry for each step"),
        ("RIPENING", 1, 2**15 - 1, "a plant's age has 16 bits"),
        ("VIEW_WIDTH", 3, 255, "the view holds a player's neighbours"),
        ("VIEW_HEIGHT", 3, 255, "the view holds a player's neighbours"),
        ("BORDER", max(w.VIEW_WIDTH, w.VIEW_HEIGHT) // 2, 255, "a view reaches over the edge"),
        ("SIGHT", 1, w.MAX_SIDE, "it is the side of a zone"),
        ("REGION", 1, 181, "a region's creatures are counted in 16 bits"),
        ("STAMP_SIDE", 5, 64, "a digit is 5 pixels tall"),
        ("MAX_SIDE", 16, 8192, "lines of noise are on the stack"),
        ("MAX_SPAN", 8, 128, "noise is blended in 128 steps"),
    ]:
        _check_range(getattr(w, name), low, high, f"world.pxd: as {reason}, {name}")
    _require(w.MAX_SPAN % 8 == 0, "world.pxd: noise is made 8 at a time, so 8 must divide MAX_SPAN")
    _require(
        art.numeral(w.FULL).shape[1] <= w.STAMP_SIDE,
        f"world.pxd: FULL has more digits than fit in a STAMP_SIDE of {w.STAMP_SIDE} pixels",
    )
    _require(
        len(Tile) + len(Thing) <= w.SET_SIZE and len(Action) <= w.SET_SIZE,
        f"world.pxd: a set holds {w.SET_SIZE} tiles and things together, or as many actions",
    )
    _require(
        Thing.NOTHING == 0 and Action.WAIT == 0,
        "world.pxd: NOTHING and WAIT must come first in their enums, as zeros stand for them",
    )
    moves = [Action.MOVE_UP, Action.MOVE_RIGHT, Action.MOVE_DOWN, Action.MOVE_LEFT]
    _require(
        moves == list(Action)[Action.MOVE_UP :][:4],
        "world.pxd: MOVE_UP, MOVE_RIGHT, MOVE_DOWN and MOVE_LEFT must follow one another",
    )
    _require(
        len(art.VITALS) == w.NUM_VITALS >= 4,
        "NUM_VITALS in world.pxd must count VITALS in art.py, which list_counts in sight.pxd fills",
    )


def _check_ground(row: Ground, where: str) -> None:
    _check_land(_given(row.replaces), where)
    _check_ranges(row, where, 0, w.FATAL, "harm")
    _check_ranges(row, where, 0.0, 1.0, "share")
    _require((row.replaces != NONE) == (row.share > 0), f"{where} needs both replaces and share")


def _check_source(row: Source, where: str) -> None:
    _check_members(_given(row.gives, row.needs), Item, where)
    _check_land([row.leaves], where)
    _check_ranges(row, where, 0, w.FATAL, "food drink")
    _check_ranges(row, where, 0.0, 1.0, "chance")


def _check_recipe(row: Recipe, where: str) -> None:
    _check_members([*row.costs, *_given(row.item)], Item, where)
    _check_members(row.near, Tile, where)
    _check_land([*row.onto, *_given(row.tile)], where)
    for item, cost in row.costs.items():
        _check_range(cost, 0, w.FULL, f"{where}: the cost in {Item(item).name}")
    _require(
        not (row.onto or row.tile != NONE) if row.item != NONE else bool(row.onto),
        f"{where} must either make an item, or place something and say onto what",
    )


def _check_species(row: Species, where: str) -> None:
    _require(
        type(row.behaviour) is int and row.behaviour > 0,
        f"{where} needs behaviour=behaviour(its function)",
    )
    _check_look(row.look, where)
    _check_land([row.ground, *(row.walks_on or ())], where)
    _check_ranges(row, where, 1, w.FATAL, "health")
    _check_ranges(row, where, 0, 1, "hostile")
    _check_ranges(row, where, 0, 255, "cooldown")
    _check_ranges(row, where, 0, w.FATAL, "food spare keeps_away stays_near")
    _check_ranges(row, where, 0.0, 1.0, "at_start room arrives leaves")
    _check_ranges(row, where, 0.0, float(w.FATAL), "by_day by_night")
    _check_range(row.sees, 0, w.SIGHT, f"{where}: as it may rest beyond SIGHT in world.pxd, sees")
    for step in row.counted:
        _check_range(step, 0, w.DAY - 1, f"{where}: each step of counted")


def _check_achievements() -> None:
    names: dict[tuple[Deed, int], str] = {}
    for name, (deed, subject) in tables.ACHIEVEMENTS.items():
        where = f"tables.py: {name}"
        _check_members([deed], Deed, where)
        _check_range(subject, 0, w.SET_SIZE - 1, f"{where}: the subject")
        if deed in _SUBJECTS:
            _check_members([subject], _SUBJECTS[deed], where)
        first = names.setdefault((deed, subject), name)
        _require(first == name, f"{where} is the same deed as {first}")


def _check_keys(table: Collection[Any], members: list[Any], name: str) -> None:
    _check_members(table, type(members[0]), name)
    for key in table:
        _require(key in members, f"{name} can have no row for {key!r}")
    for member in members:
        _require(member in table, f"{member.name} needs a row in {name}")


def _check_look(look: Any, where: str) -> None:
    sprite = getattr(look, "sprite", None)
    _require(sprite is not None and art.fits(sprite.art), f"{where} needs a look from drawn()")


def _given(*values: int) -> list[int]:
    return [value for value in values if value != NONE]


def _check_members(values: Iterable[Any], enum: type[IntEnum], where: str) -> None:
    for value in values:
        _require(
            type(value) in (enum, int) and 0 <= value < len(enum),
            f"{where} has {value!r} in place of a member of {enum.__name__}",
        )


def _check_land(tiles: list[Any], where: str) -> None:
    _check_members(tiles, Tile, where)
    _require(Tile.EDGE not in tiles, f"{where} cannot use EDGE, which keeps everything on the map")


def _check_ranges(row: Any, where: str, low: float, high: float, fields: str) -> None:
    for field in fields.split():
        _check_range(getattr(row, field), low, high, f"{where}: {field}")


def _check_range(value: Any, low: float, high: float, what: str) -> None:
    kind, noun = (Integral, "a whole number") if isinstance(low, int) else (Real, "a number")
    if not (isinstance(value, kind) and low <= float(value) <= high):
        raise ValueError(f"{what} must be {noun} from {low:g} to {high:g}, not {value!r}")


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)
