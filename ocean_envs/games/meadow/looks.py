"""Meadow as a scene. A creature's colour is its hue, which its relatives share."""

from __future__ import annotations

import colorsys

import numpy as np

from ocean_envs.core import scene as s
from ocean_envs.core.game import Arrays
from ocean_envs.games.meadow.rules import BORDER, MOST_ENERGY, PLANT, ROCK, THICKET, Kind

SOILS, HUES = 4, 64
BUSH, STONE, CREATURES = 3 * SOILS, 3 * SOILS + 3, 128  # the first code of each
VIEW = (40, 30)
_PLANTS = (
    "...... ...... ...... ..g.g. ...g.. ......",
    "...... .g..g. .g.gg. ..gg.. ..gg.. ......",
)
_HUNTER = "*......* **....** ******** *k****k* ******** .*wwww*. ..****.. ........"
_WAYS = ((0, -1), (1, 0), (0, 1), (-1, 0))


def _palette() -> dict[int, s.Tile]:
    grounds = [(44 - 5 * rich, 40 + 3 * rich, 30) for rich in range(SOILS)] + [(12, 30, 34)]
    sprites = [s.Sprite(art, {"g": (78, 140, 70)}) for art in _PLANTS]
    palette = {STONE: s.WALL}
    for index, (red, green, blue) in enumerate(grounds):
        palette[3 * index] = ground = s.Tile((red, green, blue), "%%" * (index == SOILS))
        for height, (glyph, sprite) in enumerate(zip((" ,", ",,"), sprites, strict=True), 1):
            color = red + 4 * height, green + 20 * height, blue + 4 * height
            palette[3 * index + height] = s.Tile(color, glyph, sprite=sprite, ground=ground)
    for hue in range(HUES):
        pale, vivid = _color(hue, 0.4), _color(hue, 0.95)
        face = s.Sprite(_HUNTER, {"*": vivid, "k": s.NIGHT, "w": s.WHITE})
        palette[CREATURES + hue] = s.Tile(pale, "()", "disc", ground=palette[3])
        palette[CREATURES + HUES + hue] = s.Tile(vivid, "VV", sprite=face, ground=palette[3])
    return palette


def _color(hue: int, saturation: float) -> s.Color:
    red, green, blue = colorsys.hsv_to_rgb(hue / HUES, saturation, 255)
    return round(red), round(green), round(blue)


PALETTE = _palette()


def scene(arrays: Arrays, world: int, seat: int, seats: int) -> s.Scene:
    tiles, ledger = arrays["tiles"][world], arrays["ledger"][world]
    creatures = arrays["creatures"][world, : arrays["creatures_count"][world]]
    codes = np.where(tiles & THICKET, BUSH, arrays["soil"][world] // (256 // SOILS) * 3)
    codes = np.where(tiles & ROCK, STONE, codes + (tiles & PLANT)).astype(np.uint8)
    alive, kinds, me = creatures["energy"] > 0, creatures["kind"], creatures[seat]
    hues = creatures["genome"]["traits"]["hue"] // (256 // HUES)
    codes.flat[creatures["cell"][alive]] = (CREATURES + HUES * kinds + hues)[alive]
    place = np.add(np.divmod(me["cell"], tiles.shape[1])[::-1], 1.5 - BORDER)
    nose = place + 0.62 * np.array(_WAYS[me["facing"]])
    counts = np.bincount(kinds[seats:], minlength=len(Kind))
    return s.Scene(
        tiles=codes[BORDER - 1 : 1 - BORDER, BORDER - 1 : 1 - BORDER],
        palette=PALETTE,
        shapes=[s.Circles(place, 0.62, s.WHITE, width=0.12), s.Circles(nose, 0.2, s.WHITE)],
        focus=tuple(place),
        view=VIEW,
        status=f"step {ledger['step']:,}   young {me['young']}",
        panel=[
            s.Meter("energy", int(me["energy"]), MOST_ENERGY, s.YELLOW),
            s.Meter("age", int(me["age"]), int(arrays["params"]["lifespan"][world, 0]), s.GREY),
            s.Heading("in the wild"),
            s.Entry("grazers", f"{counts[Kind.GRAZER]:,}", icon=PALETTE[CREATURES + 20]),
            s.Entry("hunters", f"{counts[Kind.HUNTER]:,}", icon=PALETTE[CREATURES + HUES]),
            s.Entry("generation", int(creatures["generation"].max())),
        ],
    )
