"""Survival's pixel art, for the window and for pixel observations."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core import scene as s
from ocean_envs.games.survival.tables import SPECIES
from ocean_envs.games.survival.world import FULL, NUM_POSES, STAMP_SIDE, Item, Thing, Tile

SIDE = 8  # of every sprite

# fmt: off
INKS: dict[str, s.Color] = {
    "g": (92, 164, 82), "G": (112, 184, 94), "f": (36, 104, 62), "F": (56, 134, 70),
    "s": (226, 204, 144), "S": (206, 182, 122), "p": (112, 94, 80), "P": (98, 82, 70),
    "w": (56, 118, 204), "W": (122, 178, 240), "l": (220, 72, 36), "y": (255, 196, 72),
    "r": (134, 138, 150), "R": (100, 104, 118), "o": (176, 180, 192), "k": (26, 26, 36),
    "b": (168, 116, 64), "B": (104, 68, 40), "i": (232, 168, 120), "d": (120, 244, 240),
    "h": (250, 208, 168), "e": (242, 242, 236), "z": (158, 208, 170), "u": (104, 66, 150),
    "x": (232, 64, 84), "n": (240, 156, 168), "c": (244, 124, 52), "K": (62, 62, 76),
}
# fmt: on


def fits(art: str) -> bool:
    return [len(line) for line in art.split()] == [SIDE] * SIDE


def drawn(ink: str, glyph: str, art: str, **inks: s.Color) -> s.Tile:
    """Eight lines of eight inks. ``ink`` and ``glyph`` stand for it where it is too small."""
    if not fits(art):
        raise ValueError(f"a sprite needs {SIDE} lines of {SIDE} inks, not {art!r}")
    colors = INKS | inks
    return s.Tile(colors[ink], glyph, sprite=s.Sprite(art, colors))


def _on(ground: str, art: str) -> str:
    return "".join(under if over == "." else over for under, over in zip(ground, art, strict=True))


_GRASS = "gggggggg gGgggggg gggggGgg gggggggg gggggggg ggGggggg ggggggGg gggggggg"
_PATH = "pppppppp ppPppppp ppppppPp pppppppp pPpppppp pppppppp ppppPPpp pppppppp"
_STONE = "oooorooR orrrrrrR orrrrRrR rrrrrrrR orRrrrrR orrrrrrR orrrrrrR RRRRRRRR"
_RIPPLES = "........ .**..... ...*.... ........ ........ ....**.. ......*. ........"
_ORE = "........ .**..... .**..**. .....**. ..**.... ..***... ...*..*. ........"
_TREE = "..FFFf.. .FGFFFf. FFFFFFff FFGFFfff .fFffff. ..fBBf.. ...BB... ..BBBB.."
_TABLE = "........ bbbbbbbb bsbbsbbb bbbbbbbb BBBBBBBB .B....B. .B....B. .B....B."
_FURNACE = ".RRRRRR. RooooooR RorrrrrR RrkkkkrR RrklkkrR RrlyylrR RryyyyrR RRRRRRRR"
_SPROUT = "........ ........ .ff..ff. ..ffff.. ...f.... ...f.... ..BBB... ........"
_PICKAXE = "..****.. .....**. ....b.** ...b...* ..b....* .b...... b....... ........"
_SWORD = "......** .....*** ....***. .B.***.. ..B**... ..bB.... .b..B... ........"
_LUMP = "........ ..****.. .*e****. .******. .******. ..****.. ........ ........"

TILES: dict[int, s.Tile] = {
    Tile.GRASS: drawn("g", "  ", _GRASS),
    Tile.SAND: drawn("s", "..", _PATH.replace("p", "s").replace("P", "S")),
    Tile.PATH: drawn("p", " .", _PATH),
    Tile.WATER: drawn("w", "~~", _RIPPLES.replace(".", "w").replace("*", "W")),
    Tile.LAVA: drawn("l", "^^", _RIPPLES.replace(".", "l").replace("*", "y")),
    Tile.TREE: drawn("f", "/\\", _on(_GRASS, _TREE)),
    Tile.STONE: drawn("r", "##", _STONE),
    Tile.COAL_ORE: drawn("k", "#c", _on(_STONE, _ORE.replace("*", "k"))),
    Tile.IRON_ORE: drawn("i", "#i", _on(_STONE, _ORE.replace("*", "i"))),
    Tile.DIAMOND_ORE: drawn("d", "<>", _on(_STONE, _ORE.replace("*", "d"))),
    Tile.TABLE: drawn("b", "TT", _on(_PATH, _TABLE)),
    Tile.FURNACE: drawn("y", "FF", _on(_PATH, _FURNACE)),
    Tile.EDGE: drawn("k", "XX", "kkkkkkkk " * 8),
}

_BODY = " .cccccc. .hcccch. ..BBBB.. ..k..k.."
_FACES = {
    "@^": "..BBBB.. .BBBBBB. .BBBBBB. ..hBBh.." + _BODY,
    "@>": "..BBBB.. .BBBBBB. .BBhhkh. ..Bhhhh. ..cccc.. ..ccchh. ..BBBB.. ..k..kk.",
    "@v": "..BBBB.. .BBBBBB. .hkhhkh. ..hhhh.." + _BODY,
    "<@": "..BBBB.. .BBBBBB. .hkhhBB. .hhhhB.. ..cccc.. .hhccc.. ..BBBB.. .kk..k..",
    "zZ": "....eee. .....e.. ....eee. ........ BBh.ccc. Bhhccccc Bhhccccc eeeBBBBB",
}
_ARROWS = {
    "^|": "...e.... ..eee... ...b.... ...b.... ...b.... ..xbx... ..x.x... ........",
    "->": "........ ........ .xx...e. ..bbbbee .xx...e. ........ ........ ........",
    "v|": "........ ..x.x... ..xbx... ...b.... ...b.... ...b.... ..eee... ...e....",
    "<-": "........ ........ .e...xx. eebbbb.. .e...xx. ........ ........ ........",
}


@functools.cache
def player_poses(shirt: s.Color = INKS["c"]) -> list[s.Tile]:
    return [drawn("c", glyph, art, c=shirt) for glyph, art in _FACES.items()]


_RIPE = "..xx.... .fxxfxx. xxfffxx. xxffff.. ...fxx.. ...fxx.. ..BBB... ........"
#: The poses of each thing that is no creature. A creature's look is in its row.
POSES = {
    Thing.PLAYER: player_poses(),
    Thing.ARROW: [drawn("e", glyph, art) for glyph, art in _ARROWS.items()],
    Thing.PLANT: [drawn("f", ",,", _SPROUT)],
    Thing.RIPE_PLANT: [drawn("x", "%%", _RIPE)],
}

_LOG = "........ ........ .bbbbbs. bBBbbsBs bbbBBsBs .bbbbbs. ........ ........"
_GEM = "........ ..dddd.. .deeddW. ddeddddW .ddddWW. ..ddWW.. ...WW... ........"
ICONS = {
    Item.SAPLING: drawn("G", ",,", _SPROUT.replace("f", "G")),
    Item.WOOD: drawn("b", "==", _LOG),
    Item.ROCK: drawn("o", "()", _LUMP.replace("*", "o")),
    Item.COAL: drawn("K", "()", _LUMP.replace("*", "K")),
    Item.IRON: drawn("i", "()", _LUMP.replace("*", "i")),
    Item.DIAMOND: drawn("d", "<>", _GEM),
    Item.WOOD_PICKAXE: drawn("b", "-)", _PICKAXE.replace("*", "b")),
    Item.STONE_PICKAXE: drawn("r", "-)", _PICKAXE.replace("*", "r")),
    Item.IRON_PICKAXE: drawn("i", "-)", _PICKAXE.replace("*", "i")),
    Item.WOOD_SWORD: drawn("b", "+-", _SWORD.replace("*", "b")),
    Item.STONE_SWORD: drawn("r", "+-", _SWORD.replace("*", "r")),
    Item.IRON_SWORD: drawn("i", "+-", _SWORD.replace("*", "i")),
}

_HEART = ".xx.xx.. xexxxxx. xxxxxxx. xxxxxxx. .xxxxx.. ..xxx... ...x.... ........"
_MEAT = "...ccc.. ..ccicc. ..ccccc. ..ccccc. ..eccc.. eee..... .e...... ........"
_DROP = "...W.... ...W.... ..WWW... .WWWWW.. .WeWWW.. .WWWWw.. ..Www... ........"
_BOLT = "....yy.. ...yy... ..yy.... .yyyyy.. ...yy... ..yy.... .yy..... ........"
VITALS = {
    "health": drawn("x", "<3", _HEART),
    "food": drawn("c", "()", _MEAT),
    "drink": drawn("W", "~~", _DROP),
    "energy": drawn("y", "!!", _BOLT),
}


def things() -> dict[Thing, list[s.Tile]]:
    """The poses of everything that can stand on a tile."""
    return {kind: [row.look] for kind, row in SPECIES.items() if row.look} | POSES


# The small pictures from which pixel observations are put together.

Stamps = NDArray[np.uint8]
# The digits from 0 to 9 as five lines of three pixels. Each line is an octal digit.
_DIGITS = ["75557", "26227", "71747", "71317", "55711", "74717", "74757", "71122", "75757", "75717"]


def pictures() -> tuple[Stamps, Stamps]:
    """The stamps of cells by [tile, thing, pose], and of counts by [index, amount]."""
    poses = tuple(tuple(things().get(thing, ())) for thing in Thing)
    cells = _cells(tuple(TILES[tile] for tile in Tile), poses)
    return cells, _counts(*(ICONS[item] for item in Item), *VITALS.values())


def numeral(amount: int) -> NDArray[np.bool_]:
    """Its lit pixels, with a gap between digits."""
    lines = np.array([[int(line) for line in _DIGITS[int(digit)]] for digit in str(amount)])
    lit = lines[..., None] >> np.array([3, 2, 1, 0]) & 1
    return np.hstack(list(lit))[:, 1:].astype(bool)


@functools.cache
def _cells(tiles: tuple[s.Tile, ...], standing: tuple[tuple[s.Tile, ...], ...]) -> Stamps:
    cells = np.zeros((len(tiles), len(standing), NUM_POSES, SIDE, SIDE, 3), int)
    for tile, look in enumerate(tiles):
        _paint(look, cells[tile])
    for thing, poses in enumerate(standing):
        for pose, look in enumerate(poses):
            _paint(look, cells[:, thing, pose])
    return _shrunk(cells)


@functools.cache
def _counts(*looks: s.Tile) -> Stamps:
    icons = np.zeros((len(looks), FULL + 1, SIDE, SIDE, 3), int)
    for index, look in enumerate(looks):
        _paint(look, icons[index, 1:])
    counts = _shrunk(icons)
    for amount in range(1, FULL + 1):
        lit = numeral(amount)
        corner = counts[:, amount, -lit.shape[0] :, -lit.shape[1] :]
        corner[:] = np.where(lit[..., None], 255, corner // 3)
    return counts


def _paint(look: s.Tile, canvas: NDArray[Any]) -> None:
    assert look.sprite is not None
    for y, line in enumerate(look.sprite.art.split()):
        for x, ink in enumerate(line):
            if ink != ".":
                canvas[..., y, x, :] = look.sprite.colors[ink]


def _shrunk(images: NDArray[Any]) -> Stamps:
    """From SIDE pixels a side to STAMP_SIDE, by area, and in whole numbers to be portable."""
    spread = np.eye(SIDE, dtype=int).repeat(STAMP_SIDE, 0)
    overlap = spread.reshape(STAMP_SIDE, SIDE, SIDE).sum(1)
    summed = (overlap @ (overlap @ images).swapaxes(-2, -3)).swapaxes(-2, -3)
    return (summed // SIDE**2).astype(np.uint8)
