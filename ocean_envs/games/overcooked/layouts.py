"""Kitchens as text, in JaxMARL's letters."""

from __future__ import annotations

import textwrap

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.config import suggest
from ocean_envs.games.overcooked.rules import MOST_CELLS, Thing

SYMBOLS = {
    "W": Thing.COUNTER,
    "O": Thing.ONION_PILE,
    "B": Thing.PLATE_PILE,
    "P": Thing.POT,
    "X": Thing.HATCH,
    "A": Thing.NOTHING,
    " ": Thing.NOTHING,
    ".": Thing.NOTHING,
}
CLASSIC = {
    "cramped_room": "WWPWW OA.AO W...W WBWXW",
    "asymm_advantages": "WWWWWWWWW O.WXWOW.X W...P...W W.A.PA..W WWWBWBWWW",
    "coord_ring": "WWWPW W.A.P BAW.W O...W WOXWW",
    "forced_coord": "WWWPW O.WAP OAW.W B.W.W WWWXW",
    "counter_circuit": "WWWPPWWW W.A....W B.WWWW.X W.....AW WWWOOWWW",
}


def read_layout(layout: str) -> tuple[NDArray[np.uint8], list[int]]:
    """The things by ``[y, x]``, and the cells in which the two cooks start."""
    if layout in CLASSIC:
        rows = CLASSIC[layout].split()
    else:
        lines = (line.rstrip() for line in layout.upper().splitlines() if line.strip())
        rows = textwrap.dedent("\n".join(lines)).splitlines()
    if len(rows) < 3:
        raise ValueError(f"layout must be a name, or rows of text. {suggest(layout, CLASSIC)}")
    for number, row in enumerate(rows, 1):
        if unknown := sorted(set(row) - set(SYMBOLS)):
            raise ValueError(f"layout, row {number}: {unknown[0]!r} is none of W, O, B, P, X and A")
        if len(row) != len(rows[0]):
            raise ValueError(
                f"layout, row {number}: it has {len(row)} cells, but the first has {len(rows[0])}"
            )
    if len(text := "".join(rows)) > MOST_CELLS:
        raise ValueError(f"layout has {len(text):,} cells, and the most is {MOST_CELLS:,}")
    things = np.array([[SYMBOLS[symbol] for symbol in row] for row in rows], np.uint8)
    if (things == Thing.NOTHING).sum() != (things[1:-1, 1:-1] == Thing.NOTHING).sum():
        raise ValueError("layout needs a counter or the like in every cell of its edge")
    starts = [cell for cell, symbol in enumerate(text) if symbol == "A"]
    if len(starts) != 2:
        raise ValueError(f"layout needs two cooks (A), not {len(starts)}")
    return things, starts[::-1] if layout == "forced_coord" else starts  # as in the original
