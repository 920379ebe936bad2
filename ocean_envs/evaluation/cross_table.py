"""Draws the results of a match."""

import os
from typing import Any

import numpy as np

from ocean_envs.files import check_writable

from .pictures import picture
from .scores import Results
from .tables import figure, percent

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_LONGEST_LABEL = 32


def save_picture(results: Results, path: str | os.PathLike[str]) -> None:
    """Draws each pair's result beside each player's, as a PNG, an SVG or a PDF."""
    path = check_writable(path, *PICTURE_SUFFIXES)
    count = max(len(results["players"]), 3)
    widths, height = [1.2 * count, 3.2], 0.65 * count
    with picture(path, (sum(widths), height), dpi=110, bbox_inches="tight") as drawing:
        drawing.suptitle(heading(results), y=1 + 0.45 / height, va="bottom")
        _draw(drawing, widths, results)


def _draw(drawing: Any, widths: list[float], results: Results) -> None:
    labels = [short(player["name"]) for player in results["players"]]
    grid = {"width_ratios": widths, "left": 0, "right": 1, "bottom": 0, "top": 1, "wspace": 0.08}
    matrix, scale = drawing.subplots(1, 2, sharey=True, gridspec_kw=grid)
    (_draw_cross_play if results["cooperative"] else _draw_ratings)(matrix, scale, results)
    slant = {"rotation": 25, "ha": "right"} if max(map(len, labels)) > 12 else {}
    matrix.set_xticks(range(len(labels)), labels, **slant)
    matrix.set_yticks(range(len(labels)), labels)
    matrix.set_facecolor("0.85")
    matrix.tick_params(length=0)
    matrix.spines[:].set_visible(False)
    scale.margins(x=0.1)
    scale.grid(axis="x", color="0.9")
    scale.tick_params(axis="y", length=0)
    scale.spines[["left", "top", "right"]].set_visible(False)


def _write_cell(axes: Any, row: int, column: int, large: str, small: str, dark: bool) -> None:
    style = {"ha": "center", "color": "white" if dark else "black"}
    axes.text(column, row + 0.02, large, size=12, weight="bold", **style)
    axes.text(column, row + 0.29, small, size=8, **style)


def _draw_ratings(matrix: Any, scale: Any, results: Results) -> None:
    names = [player["name"] for player in results["players"]]
    scores = np.full((len(names), len(names)), np.nan)
    for pair in results["pairs"]:
        one, other = map(names.index, pair["players"])
        counts = [str(pair[name]) for name in ("wins", "draws", "losses")]
        scores[one, other], scores[other, one] = pair["score"], 1 - pair["score"]
        for row, column, own in ((one, other, counts), (other, one, counts[::-1])):
            score = scores[row, column]
            _write_cell(
                matrix, row, column, percent(score), " / ".join(own), abs(score - 0.5) > 0.33
            )
    matrix.imshow(scores, cmap="RdBu", vmin=-0.1, vmax=1.1, aspect="auto")
    matrix.set_title("the row's score, and wins / draws / losses", size=10)
    for row, player in enumerate(results["players"]):
        scale.plot(player["interval"], [row, row], color="0.55", linewidth=2)
        scale.plot(player["rating"], row, "o", color="black")
        scale.text(player["rating"], row - 0.14, str(round(player["rating"])), ha="center", size=9)
    zero = "the mean" if results["anchor"] is None else short(results["anchor"])
    scale.set_title(f"rating, with its {results['confidence']:.0%} interval", size=10)
    scale.set_xlabel(f"Elo points above {zero}")


def _draw_cross_play(matrix: Any, scale: Any, results: Results) -> None:
    count, measure = len(results["players"]), results["measure"].replace("_", " ")
    means = np.reshape([pair["mean"] for pair in results["pairs"]], (count, count))
    shades = (means - means.min()) / (np.ptp(means) or 1)
    for (row, column), pair in zip(np.ndindex(count, count), results["pairs"], strict=True):
        mean, _, reach = mean_of(pair).partition(" ")
        _write_cell(matrix, row, column, mean, reach, shades[row, column] > 0.6)
    matrix.imshow(shades, cmap="Blues", vmin=-0.1, vmax=1.1, aspect="auto")
    matrix.set_title(f"{measure}, with self-play on the diagonal", size=10)
    matrix.set_ylabel(short(", ".join(results["seats"][0])))
    matrix.set_xlabel(short(", ".join(results["seats"][1])))
    for key, shift, color in (("self_play", -0.12, "black"), ("cross_play", 0.12, "tab:orange")):
        for row, player in enumerate(results["players"]):
            label = None if row else key.replace("_", "-")
            scale.plot(player[key]["mean"], row + shift, "o", color=color, label=label)
            if player[key]["interval"]:
                scale.plot(player[key]["interval"], [row + shift] * 2, color=color, alpha=0.5)
    scale.legend(fontsize=8)
    scale.set_title(f"{measure}, with its {results['confidence']:.0%} interval", size=10)


def mean_of(estimate: Results) -> str:
    interval = estimate["interval"]
    return figure(estimate["mean"], interval and (interval[1] - interval[0]) / 2)


def heading(results: Results) -> str:
    game = results["title"] + f" ({listed(results['arguments'])})" * bool(results["arguments"])
    starts, opening = _counted(results["starts"], "start"), results["opening"]
    after = f", after {_counted(opening, 'random move')}" * bool(opening)
    seatings = "for each pair" if results["cooperative"] else "in both seatings"
    return f"{game}: {starts} {seatings}{after}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(arguments: dict[str, Any]) -> str:
    return ", ".join(f"{name}={short(repr(value))}" for name, value in arguments.items())


def short(text: str) -> str:
    """The end of a path says most."""
    return text if len(text) <= _LONGEST_LABEL else "..." + text[3 - _LONGEST_LABEL :]
