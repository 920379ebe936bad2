"""Plays, watches and records games, with the scripted bot or with a policy of your own.

A policy is called once a step as ``policy(observations, info, starts)`` and returns one action for
each row. ``observations`` and ``info`` are those of a vector environment of one world, and
``starts`` marks the rows whose observation is the first of an episode. It is shown the people's
rows too, but their keys decide. Further keyword arguments go to the game, over its
``play_defaults``.

The policy may also be ``"bot"``, ``"random"``, ``"trained"``, a run or its path, or an exported
file, and those paths may stand in place of the game too. ``greedy`` tells a network to take its
likeliest action. In its own game, a run's arguments replace the ``play_defaults``.
"""

import os
from collections.abc import Iterator
from contextlib import closing
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from ocean_envs.core.config import Argument, whole_number
from ocean_envs.core.extras import require
from ocean_envs.evaluation.players import PolicyFunction as Policy
from ocean_envs.evaluation.players import seeded
from ocean_envs.files import check_writable, replacing, write_whole
from ocean_envs.renderers import png, rgb

from . import gif, notebook, runs, video
from .foreign import ForeignMatch, watch_pictures, watch_text
from .match import Match
from .show import Show

__all__ = ["Policy", "play", "record", "watch"]

_MOST_STEPS = 10**9
_FILMS = {".gif": (gif, gif.write_gif), ".mp4": (video, video.write_mp4)}


def play(
    game_id: str | os.PathLike[str],
    policy: Policy | str | os.PathLike[str] | None = None,
    *,
    players: int = 1,
    seat: int = 0,
    seed: int | None = None,
    fps: float | None = None,
    terminal: bool = False,
    greedy: bool | None = None,
    **arguments: Any,
) -> list[float]:
    """Lets ``players`` people take the seats from ``seat`` on, and ``policy`` the other rows.

    Returns, once they quit, the first person's score in each finished episode.
    """
    players = whole_number("players", players, 1, 8)
    seed = _checked_seed(seed)
    game_id, policy = runs.open_run(game_id, policy, greedy)
    if runs.is_foreign(game_id, policy):
        raise ValueError(f"{game_id} is not an Ocean game, so it can be watched but not played")
    with (
        seeded(seed),
        closing(Match(game_id, policy, arguments, seed, fps, seat, players)) as match,
    ):
        Show(match).run(terminal, None)
        return match.scores


def watch(
    game_id: str | os.PathLike[str],
    policy: Policy | str | os.PathLike[str] | None = None,
    *,
    steps: int | None = None,
    seat: int = 0,
    seed: int | None = None,
    fps: float | None = None,
    terminal: bool = False,
    greedy: bool | None = None,
    **arguments: Any,
) -> list[float]:
    """Shows ``policy`` playing, for ``steps`` steps or until the viewer quits.

    In a notebook it shows a video in the cell, by default of ten seconds. Returns the score of each
    episode that the followed row finished.
    """
    steps = None if steps is None else whole_number("steps", steps, 1, _MOST_STEPS)
    seed = _checked_seed(seed)
    game_id, policy = runs.open_run(game_id, policy, greedy)
    mode = "ansi" if terminal else "rgb_array"
    with seeded(seed), closing(_match(game_id, policy, arguments, mode, seed, fps, seat)) as match:
        if not terminal and notebook.is_open():
            with notebook.shown_video() as path:
                _film(match, path, steps or ceil(notebook.SECONDS * match.fps))
        elif isinstance(match, Match):
            Show(match).run(terminal, steps)
        else:
            watch_text(match, steps) if terminal else watch_pictures(match, game_id, steps)
        return match.scores


def record(
    game_id: str | os.PathLike[str],
    path: str | os.PathLike[str],
    policy: Policy | str | os.PathLike[str] | None = None,
    *,
    steps: int = 200,
    skip: int = 0,
    pixels: tuple[int, int] | None = None,
    zoom: float = 1.0,
    seat: int = 0,
    seed: int | None = None,
    fps: float | None = None,
    greedy: bool | None = None,
    **arguments: Any,
) -> Path:
    """Writes ``steps`` steps of ``policy`` to a GIF or an MP4, after ``skip`` steps off camera.

    A PNG shows the game after all of those steps. ``pixels`` is the width and height. A ``zoom``
    below 1 shows more of the world, and 0 all.
    """
    path = check_writable(path, *_FILMS, ".png")
    if (still := path.suffix.lower() == ".png") and fps is not None:
        raise ValueError("fps is for a GIF or an MP4: a PNG is one picture")
    skip = whole_number("skip", skip, 0, _MOST_STEPS)
    zoom = Argument("zoom", float, low=0, high=4).clean(zoom)
    if pixels is not None:
        if np.shape(pixels) != (2,):
            raise ValueError(f"pixels must be (width, height), not {pixels!r}")
        width, height = (whole_number("each side in pixels", side, 16, 2048) for side in pixels)
        pixels = width, height
    seed = _checked_seed(seed)
    game_id, policy = runs.open_run(game_id, policy, greedy)
    if runs.is_foreign(game_id, policy):
        _only_in_ocean(game_id, pixels=pixels, zoom=zoom != 1)
    match = _match(game_id, policy, arguments, "rgb_array", seed, fps, seat)
    with seeded(seed), closing(match):
        if still:
            for _ in range(skip + whole_number("steps", steps, 0, _MOST_STEPS)):
                match.step()
            write_whole(path, png.encode(_picture(match, pixels, zoom)))
        else:
            _film(match, path, steps, skip, pixels, zoom)
    return path


def _match(
    game_id: str, policy: Any, arguments: Any, mode: str, seed: Any, fps: Any, seat: int
) -> Match | ForeignMatch:
    if not runs.is_foreign(game_id, policy):
        return Match(game_id, policy, arguments, seed, fps, seat)
    _only_in_ocean(game_id, seat=seat)
    return ForeignMatch(game_id, policy, arguments, mode, seed, fps)


def _picture(match: Match | ForeignMatch, pixels: Any, zoom: float) -> np.ndarray:
    if isinstance(match, ForeignMatch):
        return match.frame()
    scene = match.scene()
    return rgb.draw(scene, match.game.title, pixels or scene.pixels, zoom)


def _film(
    match: Any, path: Path, steps: int, skip: int = 0, pixels: Any = None, zoom: float = 1.0
) -> None:
    limits, write = _FILMS[path.suffix.lower()]
    require(limits.LIBRARY, "play")
    stride = ceil(match.fps / limits.FASTEST_FPS)
    steps = whole_number("steps", steps, 1, limits.MOST_FRAMES * stride)
    for _ in range(skip):
        match.step()

    def frames() -> Iterator[np.ndarray]:
        size = pixels
        for step in range(steps):
            if step % stride == 0:
                yield (frame := _picture(match, size, zoom))
                size = frame.shape[1::-1]
            match.step()

    with replacing(path) as draft:
        write(draft, frames(), match.fps / stride)


def _checked_seed(seed: Any) -> int | None:
    return None if seed is None else whole_number("seed", seed, 0, 2**64 - 1)


def _only_in_ocean(game_id: str, **given: Any) -> None:
    for name in filter(given.get, given):
        raise ValueError(f"{name} is for Ocean's games, and {game_id} draws itself")
