"""The pixel art of Rooms. In a drawing, ``*`` is the tile's colour, ``+`` lighter, ``-`` darker."""

from __future__ import annotations

import dataclasses
import functools

from ocean_envs.core import scene as s
from ocean_envs.games.rooms import rules
from ocean_envs.games.rooms.rules import Color, Kind

PAINTS: dict[int, s.Color] = {
    Color.RED: (226, 74, 62),
    Color.GREEN: (84, 196, 104),
    Color.BLUE: (72, 136, 236),
    Color.PURPLE: (164, 104, 228),
    Color.YELLOW: (244, 196, 64),
    Color.GREY: (132, 140, 160),
}
# fmt: off
INKS: dict[str, s.Color] = {
    "f": (66, 56, 62), "F": (76, 65, 70), "j": (54, 46, 54), "k": (24, 22, 32),
    "e": (244, 244, 238), "o": (178, 186, 204), "O": (112, 120, 142), "y": (255, 208, 88),
    "c": (250, 140, 52), "t": (64, 222, 200), "T": (36, 150, 146),
}
# fmt: on

_FLOOR = """
    FFFFFFFFFFFj Fffffffffffj Fffffffffffj FfffffffFffj Fffffffffffj Fffffffffffj
    Fffffffffffj Fffffffffffj Fffjfffffffj Fffffffffffj Fffffffffffj jjjjjjjjjjjj
"""
_WALL = """
    +++++-+++++- *****-*****- *****-*****- ------------ ++-+++++-+++ **-*****-***
    **-*****-*** ------------ +++++-+++++- *****-*****- *****-*****- ------------
"""
_OPEN_DOOR = """
    ------------ -+*........- -+*........- -+*........- -+*........- -+*........-
    -+e........- -+*........- -+*........- -+*........- -+*........- -+*........-
"""
_CLOSED_DOOR = """
    ------------ -++++++++++- -+**-**-***- -+**-**-***- -+**-**-***- -+**-**-*ee-
    -+**-**-*ee- -+**-**-***- -+**-**-***- -+**-**-***- -+**-**-***- ------------
"""
_LOCKED_DOOR = """
    ------------ -++++++++++- -+***kk****- -+**k**k***- -+**k**k***- -+*kkkkkk**-
    -+*kkeekk**- -+*kkeekk**- -+*kkkkkk**- -+*********- -+*********- ------------
"""
_KEY = """
    ............ ....+++*.... ...+*--**... ...+*..**... ...+****-... ....-**-....
    .....+*..... .....+***... .....+*--... .....+***... .....----... ............
"""
_BALL = """
    ............ ............ ....++**.... ...+e+***... ..+e+*****.. ..++*****-..
    ..*******-.. ..******--.. ...****--... ....----.... ...jjjjjj... ............
"""
_BOX = """
    ............ ............ .++++++++++. .+********-. .+********-. .----ee----.
    .+***ee***-. .+********-. .+********-. .----------. .jjjjjjjjjj. ............
"""
_CARPET = """
    ............ .----------. .-*-*-*-*--. .--*-*-*-*-. .-*-*-*-*--. .--*-*-*-*-.
    .-*-*-*-*--. .--*-*-*-*-. .-*-*-*-*--. .--*-*-*-*-. .----------. ............
"""
_GOAL = """
    ------------ -**********- -**keeee***- -**keeeeee*- -**keeeee**- -**keee****-
    -**k*******- -**k*******- -**k*******- -*kkk++++**- -**********- ------------
"""
_LAVA = """
    ************ **cc*****--* *cyyc******* **cc***cc*** ******cyyc** *--****cc***
    ************ ***cc*****-* **cyyc****** ***cc***cc** -******cyyc* ********cc**
"""
#: Each kind's glyph and drawing. In a glyph, ``*`` is the first letter of the colour.
KINDS = {
    Kind.EMPTY: ("  ", _FLOOR),
    Kind.WALL: ("##", _WALL),
    Kind.OPEN_DOOR: ("/*", _OPEN_DOOR),
    Kind.CLOSED_DOOR: ("D*", _CLOSED_DOOR),
    Kind.LOCKED_DOOR: ("L*", _LOCKED_DOOR),
    Kind.KEY: ("F*", _KEY),
    Kind.BALL: ("o*", _BALL),
    Kind.GOAL: ("|>", _GOAL),
    Kind.LAVA: ("~~", _LAVA),
    Kind.BOX: ("B*", _BOX),
    Kind.KEY_BOX: ("B*", _BOX),
    Kind.FLOOR: (".*", _CARPET),
}
# A small robot from above, facing east: tracks, a shell, two eyes and a nose.
_ROBOT = """
    ............ .kOkOkOkO... .kOkOkOkO... ..TttttttT.. .TtteettkeT. .TtettttttTy
    .TttttttttTy .TttttttkeT. ..TTTTTTTT.. .kOkOkOkO... .kOkOkOkO... ............
"""
FLOOR = s.Tile(INKS["f"], "  ", sprite=s.Sprite(_FLOOR, INKS))


def _mixed(color: s.Color, towards: int, share: float) -> s.Color:
    red, green, blue = (round(part + share * (towards - part)) for part in color)
    return red, green, blue


@functools.cache
def icon(tile: int) -> s.Tile:
    """A tile's look, with nothing beneath it."""
    color, (glyph, drawing) = Color(rules.codes_of(tile)[1]), KINDS[Kind(rules.kind_of(tile))]
    paint = PAINTS[color]
    inks = INKS | {"*": paint, "+": _mixed(paint, 255, 0.35), "-": _mixed(paint, 0, 0.35)}
    letter = "e" if color == Color.GREY else color.name[0].lower()  # green has the g
    return s.Tile(paint, glyph.replace("*", letter), sprite=s.Sprite(drawing, inks))


def _pose(right_turns: int, glyph: str) -> s.Tile:
    lines = _ROBOT.split()
    for _ in range(right_turns):
        lines = ["".join(column) for column in zip(*reversed(lines), strict=True)]
    return s.Tile(INKS["t"], glyph, sprite=s.Sprite(" ".join(lines), INKS))


def _on_the_floor(tile: int) -> s.Tile:
    if rules.kind_of(tile) == Kind.EMPTY:
        return FLOOR
    look = icon(tile)
    assert look.sprite is not None
    return dataclasses.replace(look, ground=FLOOR) if "." in look.sprite.art else look


TILES = {tile: _on_the_floor(tile) for tile in sorted(rules.TILES)}
#: By direction.
POSES = [_pose(turns, glyph) for turns, glyph in enumerate(("@>", "@v", "<@", "@^"))]
