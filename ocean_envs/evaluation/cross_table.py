"""Shows the results of a match: as lines of text, and as a picture."""

import os
import warnings
from typing import Any

import numpy as np

from ocean_envs.core.extras import require
from ocean_envs.files import check_writable, replacing

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
FEW_GAMES = 30
_LONGEST_LABEL = 32

Results = dict[str, Any]


def pair_heading(width: int) -> str:
    """``width`` is that of the longest name."""
    return f"{'':{2 * width + 3}}    wins   draws  losses   score  repeats"


def pair_line(pair: Results, width: int) -> str:
    one, other = pair["players"]
    counts = "".join(f"{pair[name]:8,}" for name in ("wins", "draws", "losses"))
    return f"{one:{width}} v {other:{width}}{counts}{pair['score']:8.1%}{pair['repeats']:9,}"


def rating_lines(results: Results) -> list[str]:
    width = max(len(player["name"]) for player in results["players"])
    sure = f"{results['confidence']:.0%} interval"
    lines = [f"{'':{width}}  rating{sure:>16}  lead on the next{sure:>16}"]
    for player in results["players"]:
        span = "" if player["name"] == results["anchor"] else _span(player["interval"])
        line = f"{player['name']:{width}}{round(player['rating']):8}{span:>16}"
        if player["lead"] is not None:
            line += f"{round(player['lead']):18}{_span(player['lead_interval']):>16}"
        lines.append(line.rstrip())
    return lines


def notes(results: Results) -> list[str]:
    """What was played, and whatever a reader must know before trusting the numbers."""
    pairs, unit = results["pairs"], "contests" if results["uneven_teams"] else "games"
    games, repeats, early, cut_off = (
        sum(pair[name] for pair in pairs)
        for name in ("games", "repeats", "ended_in_opening", "cut_off")
    )
    lines = [f"{_setting(results)}."]
    if results["uneven_teams"]:
        lines.append("The teams are uneven, so both seatings of a start make one contest.")
    if repeats:
        lines.append(f"Dropped {repeats:,} of {games + repeats:,} {unit} as repeats of others.")
    if early:
        lines.append(f"Dropped {early:,} {unit} that ended within the opening.")
    if cut_off:
        lines.append(
            f"{cut_off:,} of {games:,} {unit} were cut off by the time limit "
            f"({results['step_limit']:,} steps), and judged as they stood."
        )
    if any(pair["games"] < min(FEW_GAMES, pair["repeats"]) for pair in pairs):
        lines.append("Some pairs have few distinct games. A longer --opening gives more.")
    for player in results["players"]:
        if player.get("trained_with"):
            trained = _listed(player["trained_with"])
            lines.append(f"{player['name']} was trained with {trained}, unlike this match.")
    return lines


def _setting(results: Results) -> str:
    game = results["title"] + f" ({_listed(results['arguments'])})" * bool(results["arguments"])
    starts, opening = _counted(results["starts"], "start"), results["opening"]
    after = f", after {_counted(opening, 'random move')}" * bool(opening)
    return f"{game}: {starts} in both seatings{after}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _listed(arguments: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_short(repr(value))}" for name, value in arguments.items())


def _span(interval: list[float]) -> str:
    return f"{round(interval[0])} to {round(interval[1])}"


def _short(text: str) -> str:
    """The end of a path says most."""
    return text if len(text) <= _LONGEST_LABEL else "..." + text[3 - _LONGEST_LABEL :]


# ---- The picture


def save_picture(results: Results, path: str | os.PathLike[str]) -> None:
    """Draws each pair's score beside the ratings, as a PNG, an SVG or a PDF."""
    path = check_writable(path, *PICTURE_SUFFIXES)
    # A name with dollar signs is no formula, and one in a script that the font lacks no mistake.
    plain_text = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
    with require("matplotlib", "train").rc_context(plain_text), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _figure(results)
        with replacing(path) as draft:
            figure.savefig(draft, format=path.suffix[1:].lower(), dpi=110, bbox_inches="tight")


def _figure(results: Results) -> Any:
    count = len(results["players"])
    widths, height = [1.2 * max(count, 3), 3.2], 0.65 * max(count, 3)
    figure = require("matplotlib.figure", "train").Figure(figsize=(sum(widths), height))
    grid = {"width_ratios": widths, "left": 0, "right": 1, "bottom": 0, "top": 1, "wspace": 0.08}
    table, scale = figure.subplots(1, 2, sharey=True, gridspec_kw=grid)
    _draw_table(table, results)
    _draw_ratings(scale, results)
    figure.suptitle(_setting(results), y=1 + 0.45 / height, va="bottom")
    return figure


def _draw_table(axes: Any, results: Results) -> None:
    names = [player["name"] for player in results["players"]]
    scores = np.full((len(names), len(names)), np.nan)
    for pair in results["pairs"]:
        one, other = map(names.index, pair["players"])
        counts = [pair["wins"], pair["draws"], pair["losses"]]
        scores[one, other], scores[other, one] = pair["score"], 1 - pair["score"]
        for row, column, own in ((one, other, counts), (other, one, counts[::-1])):
            score = scores[row, column]
            style = {"ha": "center", "color": "white" if abs(score - 0.5) > 0.33 else "black"}
            axes.text(column, row + 0.02, _percent(score), size=12, weight="bold", **style)
            axes.text(column, row + 0.29, " / ".join(map(str, own)), size=8, **style)
    axes.imshow(scores, cmap="RdBu", vmin=-0.1, vmax=1.1, aspect="auto")
    labels = [_short(name) for name in names]
    slant = {"rotation": 25, "ha": "right"} if max(map(len, labels)) > 12 else {}
    axes.set_xticks(range(len(names)), labels, **slant)
    axes.set_yticks(range(len(names)), labels)
    axes.set_title("the row's score, and wins / draws / losses", size=10)
    axes.set_facecolor("0.85")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _percent(score: float) -> str:
    """It never rounds a lost game away."""
    return f"{score if score in (0, 1) else min(max(score, 0.01), 0.99):.0%}"


def _draw_ratings(axes: Any, results: Results) -> None:
    for row, player in enumerate(results["players"]):
        rating = player["rating"]
        axes.plot(player["interval"], [row, row], color="0.55", linewidth=2)
        axes.plot(rating, row, "o", color="black")
        axes.text(rating, row - 0.14, str(round(rating)), ha="center", size=9)
    zero = "the mean" if results["anchor"] is None else _short(results["anchor"])
    axes.set_title(f"rating, with its {results['confidence']:.0%} interval", size=10)
    axes.set_xlabel(f"Elo points above {zero}")
    axes.margins(x=0.1)
    axes.grid(axis="x", color="0.9")
    axes.tick_params(axis="y", length=0)
    axes.spines[["left", "top", "right"]].set_visible(False)
