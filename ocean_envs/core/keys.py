"""How a person plays a game: which key gives which action. Nothing here needs pygame.

::

    keys = Keys([Key("up w", "up", UP), Key("down s", "down", DOWN)], mode="held", idle=STAY)
"""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

Mode = Literal["queued", "held", "turns"]

# The commands keep these for quit, pause, restart, help, next agent and zoom.
_RESERVED = {"escape", "p", "r", "h", "n", "z", "+", "=", "-"}
_NAMED = {"up", "down", "left", "right", "space", "tab", "return", "backspace"}
_FREE = (_NAMED | set(string.ascii_lowercase + string.digits + ",./;[]")) - _RESERVED
POINTING_KEYS = ["up", "down", "left", "right", "space", "return"]


@dataclass(frozen=True)
class Key:
    """One control.

    Attributes:
        names: The keys that work it, separated by spaces: letters, digits, ``up``, ``down``,
            ``left``, ``right``, ``space``, ``tab``, ``return`` or ``backspace``. The commands
            keep ``p``, ``r``, ``h``, ``n`` and ``z`` for themselves.
        label: What the help calls it.
        action: The discrete action. Leave it out of every key, and each step's action comes from
            ``Game.key_action(arrays, world, seat, held)`` instead, where ``held`` is the set of
            the labels of the controls that are down.
    """

    names: str
    label: str
    action: int | None = None

    def __post_init__(self) -> None:
        for name in self.names.split() or [""]:
            if name not in _FREE:
                raise ValueError(f"{name!r} is not a key that a game can use: {sorted(_FREE)}")


@dataclass(frozen=True)
class Keys:
    """A game's controls.

    In every mode a press counts for one step at least, however short it was.

    Attributes:
        controls: The controls of a person who plays alone.
        mode: ``"queued"`` runs in real time and takes one press a step, in order (Snake).
            ``"held"`` also repeats a key for as long as it is down (Pong, Survival).
            ``"turns"`` takes a step only when a key is pressed (Maze, 2048).
        idle: The action of a step with no key. ``None`` repeats the last action; the bot steers
            until the first press.
        shared: One list of controls for each of several people at one keyboard. In a game with
            turns they share ``controls`` instead.
        pointing: Whether a person also picks cells of the scene, with the mouse, or with the
            arrows and then space or return. ``Game.cell_action`` gives the action for a cell.
    """

    controls: Sequence[Key]
    mode: Mode = "queued"
    idle: int | None = None
    shared: Sequence[Sequence[Key]] = ()
    pointing: bool = False

    def __post_init__(self) -> None:
        if self.mode not in get_args(Mode):
            raise ValueError(f"mode must be one of {get_args(Mode)}, got {self.mode!r}")
        for keyboard in (self.controls, [key for player in self.shared for key in player]):
            names = [name for key in keyboard for name in key.names.split()]
            names += POINTING_KEYS * self.pointing
            if twice := {name for name in names if names.count(name) > 1}:
                raise ValueError(f"keys with more than one use: {sorted(twice)}")
            if len({key.action is None for key in keyboard}) > 1:
                raise ValueError("give every key an action, or none of them")


def arrows(up: int, down: int, left: int, right: int) -> list[Key]:
    """The arrow keys and WASD, for the four actions given."""
    return [
        Key("up w", "up", up),
        Key("down s", "down", down),
        Key("left a", "left", left),
        Key("right d", "right", right),
    ]
