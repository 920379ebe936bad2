"""The conformance kit: :func:`check_game` holds any game to what Ocean promises of all."""

from __future__ import annotations

import warnings
from typing import Any

from ocean_envs.checks import libraries, promises
from ocean_envs.checks.subject import Subject

__all__ = ["GameCheckError", "check_game"]


class GameCheckError(AssertionError):
    """A game broke a promise. ``check`` is the name of the check that saw it."""

    def __init__(self, id: str, check: str, cause: BaseException) -> None:
        super().__init__(f"{id} fails the check {check!r}: {type(cause).__name__}: {cause}")
        self.check = check


def check_game(id: str, *, steps: int = 100, **arguments: Any) -> list[str]:
    """Checks a registered game, made with ``arguments``, and raises :class:`GameCheckError`.

    It runs Ocean's own checks for ``steps`` steps each, then those of Gymnasium, PettingZoo and
    Stable-Baselines3, whose warnings count as failures. It returns the names of the checks that
    ran: SB3's is left out if SB3 is not installed, those of a single agent if ``num_agents`` is
    above 1, and those of turns and of a global state if the game has none. A compiled game in one
    file must also play step for step as that file does in Python.
    """
    subject = Subject(id, steps, arguments)
    ran = []
    for check in (*promises.CHECKS, *libraries.CHECKS):
        name = check.__name__.lstrip("_")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", UserWarning)
                warnings.simplefilter("error", RuntimeWarning)
                if check(subject) is not False:
                    ran.append(name)
        except Exception as error:
            raise GameCheckError(subject.id, name, error) from error
    return ran
