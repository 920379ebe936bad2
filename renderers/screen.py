"""What a window and a live terminal share: a scene that stays up, zoom keys and a key queue."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from ocean_envs.core.scene import Scene

from .camera import WHOLE_WORLD, widest_zoom

ZOOM_KEYS = ("+", "=", "-", "z")
_POLL_SECONDS = 0.015
_ZOOM_STEP = 2**0.5
_CLOSEST_ZOOM = 4.0


class KeyEvent(NamedTuple):
    name: str
    down: bool


class PointerEvent(NamedTuple):
    """The mouse at a point of the world. Its ``name`` is "point", or "click"."""

    name: str
    at: tuple[float, float]
    down: bool = True


Event = KeyEvent | PointerEvent


def zoomed(zoom: float, key: str, scene: Scene, size: tuple[int, int]) -> float:
    """The zoom after one of ``ZOOM_KEYS``, on a screen of that size."""
    if key == "z":
        return 1.0 if zoom == WHOLE_WORLD else WHOLE_WORLD
    widest, step = widest_zoom(scene, *size), 1 / _ZOOM_STEP if key == "-" else _ZOOM_STEP
    zoom = min(round(max(zoom, widest) * step, 6), _CLOSEST_ZOOM)
    return zoom if zoom > widest else WHOLE_WORLD


class Screen(ABC):
    """Somewhere to show scenes. ``closed`` turns true when the user, or the program, closes it."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.closed = False
        self.zoom = 1.0
        #: Whether to report the mouse.
        self.points = False
        self._scene: Scene | None = None
        self._stale = False

    def show(self, scene: Scene) -> None:
        self._scene, self._stale = scene, False
        if not self.closed:
            self._draw(scene)

    def wait(self, until: float) -> list[Event]:
        """Sleeps until keys arrive, the screen closes or ``time.monotonic()`` is ``until``."""
        while not self.closed:
            events = [event for event in self._poll() if not self._zooms(event)]
            if self._stale and self._scene is not None:
                self.show(self._scene)
            left = until - time.monotonic()
            if events or left <= 0:
                return events
            time.sleep(min(left, _POLL_SECONDS))
        return []

    def _zooms(self, event: Event) -> bool:
        if not event.down or event.name not in ZOOM_KEYS or self._scene is None:
            return False
        self.zoom = zoomed(self.zoom, event.name, self._scene, self._size())
        self._stale = True
        return True

    @abstractmethod
    def close(self) -> None:
        """Gives the screen back. A second call does nothing."""

    @abstractmethod
    def _size(self) -> tuple[int, int]:
        """The width and height in square pixels."""

    @abstractmethod
    def _draw(self, scene: Scene) -> None: ...

    @abstractmethod
    def _poll(self) -> Sequence[Event]:
        """The keys since the last call. It sets ``_stale`` if the picture must be drawn again."""
