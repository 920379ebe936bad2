"""The pixel art of Overcooked."""

from __future__ import annotations

import functools

from ocean_envs.core import scene as s
from ocean_envs.games.overcooked.rules import COOKING_TIME, EMPTY_POT, READY, RECIPE, Action, Thing

# fmt: off
INKS: dict[str, s.Color] = {
    "f": (58, 64, 82), "F": (66, 73, 93), "w": (176, 132, 90), "W": (198, 156, 110),
    "d": (132, 94, 64), "y": (240, 196, 84), "Y": (255, 232, 160), "b": (190, 138, 50),
    "e": (240, 242, 246), "g": (176, 186, 204), "k": (30, 30, 40), "i": (84, 90, 108),
    "s": (226, 124, 52), "n": (96, 200, 120), "h": (244, 200, 164), "r": (240, 96, 72),
}
# fmt: on
_FLOOR = " ".join(["FFFFFFffffff"] * 6 + ["ffffffFFFFFF"] * 6)
_COUNTER = " ".join(["WWWWWWWWWWWd", *["Wwwwwwwwwwwd"] * 10, "dddddddddddd"])
_ON_TOP = {
    Thing.ONION: ("o ", "..n... ..yy.. .yYyy. yYyyyb yyyybb .ybbb."),
    Thing.PLATE: ("_ ", ".eeee. eeggee egeege egeege eeggee .eeee."),
    Thing.SOUP: ("@ ", ".eeee. esssse essyse esysse esssse .eeee."),
    Thing.ONION_PILE: ("OO", "dddddd dYyYyd dybybd dYyYyd dybybd dddddd"),
    Thing.PLATE_PILE: ("BB", ".eeee. eeeeee geeeeg egggge geeeeg .gggg."),
    Thing.HATCH: ("XX", "kkkkkk kknnkk knnnnk nknnkn kknnkk kknnkk"),
}
_COOK = """
    ...eeeeee... ..eeeeeeee.. ..eeeeeege.. ...gggggg... ...hhhhhh... ...h{eyes}h...
    ...hhhhhh... ..********.. .h**eeee**h. ..**eeee**.. ...******... ...kk..kk...
"""
_EYES = {Action.UP: "dddd", Action.DOWN: "khhk", Action.RIGHT: "hkhk", Action.LEFT: "khkh"}
APRONS = (s.BLUE, s.GREEN)
STEPS = {Action.UP: (0, -1), Action.DOWN: (0, 1), Action.RIGHT: (1, 0), Action.LEFT: (-1, 0)}
COUNTER = s.Tile(INKS["w"], "##", sprite=s.Sprite(_COUNTER, INKS))
LOADS = {thing: s.Sprite(art, INKS) for thing, (_, art) in _ON_TOP.items()}


def _on_a_counter(glyph: str, art: str, margin: int) -> s.Tile:
    blank = ["." * (6 + 2 * margin)] * margin
    lines = [*blank, *("." * margin + line + "." * margin for line in art.split()), *blank]
    return s.Tile(INKS["y"], glyph, sprite=s.Sprite(" ".join(lines), INKS), ground=COUNTER)


PALETTE: dict[int, s.Tile] = {
    Thing.NOTHING: s.Tile(INKS["f"], "  ", sprite=s.Sprite(_FLOOR, INKS)),
    Thing.COUNTER: COUNTER,
    Thing.POT: COUNTER,
    **{x: _on_a_counter(*look, 2 if x <= Thing.SOUP else 1) for x, look in _ON_TOP.items()},
}


@functools.cache
def pot(status: int) -> s.Tile:
    onions = min(EMPTY_POT - status, RECIPE)
    broth = "k" if status > COOKING_TIME else "s"
    a, b, c = ("y" if i < onions and status != READY else broth for i in range(3))
    fire = "r" if READY < status <= COOKING_TIME else "i"
    art = f"{fire}gggg{fire} g{broth}{a}{broth}{broth}g g{broth * 3}{b}g g{c}{broth * 3}g"
    glyph = f"P{onions}" if status >= COOKING_TIME else "P!" if status == READY else f"{status:2}"
    return _on_a_counter(glyph, f"{art} g{broth * 4}g {fire}gggg{fire}", 1)


@functools.cache
def cook(seat: int, facing: int, holds: int) -> s.Tile:
    art = _COOK.format(eyes=_EYES[Action(facing)])
    glyph = "^v><"[facing] + (_ON_TOP[Thing(holds)][0][0] if holds else str(seat))
    return s.Tile(APRONS[seat], glyph, sprite=s.Sprite(art, INKS | {"*": APRONS[seat]}))
