"""Ties an error in either form of a game to a line of its file."""

from __future__ import annotations

import traceback
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from ocean_envs.onefile.file import GameFile

_E = TypeVar("_E", bound=BaseException)


class RulesError(ValueError):
    """A game's file cannot be used as it is. The message says where, and what to write instead."""


def located(error: _E, file: GameFile, lines: Mapping[int, tuple[int, str]] | None = None) -> _E:
    """``error``, with the innermost line of the file in its message.

    ``lines`` has the line and the function that each line of the file's Cython came from.
    """
    place = None
    for frame, line in traceback.walk_tb(error.__traceback__):
        code = frame.f_code
        if lines is not None and code.co_filename.endswith(".pyx"):
            place = lines.get(line, place)
        elif code.co_filename == str(file.path) and not code.co_name.startswith("<genexpr"):
            place = line, code.co_name.replace("<module>", "")
    if place and isinstance(error, Exception) and all(isinstance(x, str) for x in error.args[:2]):
        # Python has five ways to say it.
        text = "division by zero" if isinstance(error, ZeroDivisionError) else str(error)
        if len(error.args) <= 1 and not isinstance(error, KeyError | RulesError):
            error.args = (f"{text} ({file.place(*place)})".lstrip(),)
            error.names_its_line = True  # type: ignore[attr-defined]
    return error if lines is None else error.with_traceback(None)
