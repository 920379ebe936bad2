"""Rewrites the argument table of each game's page from the game's own dataclass."""

from __future__ import annotations

import re
from pathlib import Path

from ocean_envs import registry
from ocean_envs.core.config import READING
from ocean_envs.files import write_whole
from ocean_envs.runtime.simulation import Plan, Simulation

PAGES = Path(__file__).parents[1] / "docs" / "games"
TABLE = re.compile(r"(?<=<!-- arguments -->\n).*?(?=<!-- /arguments -->)", re.DOTALL)


def argument_table(entry: registry.Registration) -> str:
    simulation = Simulation(entry, Plan(), {})
    changeable = simulation.arrays["params"].dtype.names if "params" in simulation.arrays else ()
    lines = ["| argument | default | meaning | allowed | `configure` |", "|---|---|---|---|---|"]
    for argument in (each for each in entry.arguments() if each not in READING):
        default = repr(argument.default).replace("'", '"')
        live = "yes" if argument.name in {*(changeable or ())} - {*simulation.game.fixed} else "no"
        cells = (f"`{argument.name}`", f"`{default}`", argument.help, argument.accepts, live)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n" + "\n".join(lines) + "\n\n"


def current_page(entry: registry.Registration) -> tuple[Path, str]:
    """Where a game's page is, and what it should say."""
    path = PAGES / f"{entry.listed_name}.md"
    text, count = TABLE.subn(lambda _: argument_table(entry), path.read_text(encoding="utf-8"))
    if count != 1:
        raise ValueError(f"{path} needs one pair of <!-- arguments --> and <!-- /arguments -->")
    return path, text


if __name__ == "__main__":
    for game in registry.games():
        if (PAGES / f"{game.listed_name}.md").exists():
            write_whole(*current_page(game))
