"""Tables as plain text."""

import io
from collections.abc import Iterable, Sequence

from ocean_envs.core.extras import require


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> str:
    """The first columns hold ``names``, and the others numbers. No cell is cut short."""
    grid = require("rich.table", "train").Table(*headings, box=None, pad_edge=False)
    for column in grid.columns[names:]:
        column.justify = "right"
    for row in rows:
        grid.add_row(*row)
    plain = {"markup": False, "emoji": False, "highlight": False, "color_system": None}
    console = require("rich.console", "train").Console
    console(file=(text := io.StringIO()), width=2**20, force_jupyter=False, **plain).print(grid)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def figure(value: float, margin: float | None = None) -> str:
    """A mean, with half the width of its interval."""
    places = 0 if abs(value) >= 1000 else 3 if 0 < abs(value) < 1 else 2
    return f"{value:,.{places}f}" + (f" ± {margin:,.{places}f}" if margin else "")


def percent(share: float) -> str:
    """It never rounds one case in many away."""
    return f"{share if share in (0, 1) else min(max(share, 0.01), 0.99):.0%}"
