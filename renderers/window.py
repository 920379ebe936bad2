"""A resizable pygame window. Any number can be open at once.

``pygame.display`` has a single window, so these come from ``pygame._sdl2.video``, of which we use
only what both pygame and pygame-ce have.
"""

import ctypes
import importlib
import itertools
import os
import sys
import threading
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.extras import require
from ocean_envs.core.scene import Scene

from . import rgb
from .screen import Event, KeyEvent, PointerEvent, Screen

_INVISIBLE_DRIVERS = ("offscreen", "dummy", "evdev")
_DISPLAY_SIGNS = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER")
_ALIASES = {"enter": "return", "keypad enter": "return"}
_MOST_WAITING_KEYS = 256
_MARKERS = 1024
_markers = itertools.count()

# SDL has one event queue, so whichever window reads it delivers to all of them.
_open: "weakref.WeakSet[Window]" = weakref.WeakSet()
# The events that were put back for the program, by the identity of their attributes, which pygame
# keeps. Each holds those, so that no other takes their identity, and whether it was a window's.
_put_back: dict[int, tuple[Any, bool]] = {}


def _no_window(reason: str) -> OSError:
    return OSError(
        f"cannot open a window: {reason}. Use the terminal (--terminal, render_mode='ansi') or "
        "images (ocean record, render_mode='rgb_array')."
    )


def _expect_main_thread() -> None:
    if sys.platform == "darwin" and threading.current_thread() is not threading.main_thread():
        raise _no_window("macOS ends a process that uses one outside its main thread")


def _start_pygame() -> Any:
    _expect_main_thread()
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    # Otherwise SDL turns SIGTERM into an event, and a training run can no longer be stopped.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    pygame = require("pygame", "play")
    started = pygame.display.get_init()
    # Asked in this state, the Wayland library prints an error of its own before ours.
    if sys.platform == "linux" and not started and not any(map(os.environ.get, _DISPLAY_SIGNS)):
        raise _no_window("there is no display")
    try:
        pygame.display.init()
    except pygame.error as error:
        raise _no_window(str(error)) from None
    if pygame.display.get_driver() in _INVISIBLE_DRIVERS and not os.environ.get("SDL_VIDEODRIVER"):
        if not started:
            pygame.display.quit()
        raise _no_window("there is no display")
    if pygame.display.get_driver() == "x11":
        # Our frames are already in memory. Sent through OpenGL without a GPU, they cost twice.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
    return pygame


def _deliver_events(pygame: Any) -> None:
    """Shows each new event to its window, and leaves in the queue, in order, what the program may
    read. pygame cannot look at the queue without emptying it."""
    events, owners = pygame.event.get(), {id(window._window): window for window in _open}
    has_its_own = pygame.display.get_surface() is not None
    kept, closed_ours = [], False
    for event in events:
        window = owners.get(id(getattr(event, "window", None)))
        if id(event.__dict__) in _put_back:
            kept.append((event, _put_back[id(event.__dict__)][1]))
        elif window is not None:
            window._take(event)
            closed_ours |= event.type == pygame.WINDOWCLOSE and not window.shares_events
            # Beside a window of the program's own, a click or a closing would pass for that one's.
            is_key = event.type in (pygame.KEYDOWN, pygame.KEYUP, pygame.TEXTINPUT)
            if window.shares_events and (is_key or not has_its_own):
                kept.append((event, True))
        elif not (event.type == pygame.QUIT and closed_ours):  # SDL's, after its last window
            kept.append((event, False))
            for each in owners.values() if event.type == pygame.QUIT and not has_its_own else ():
                each.close()
    # Most programs never read the queue, and a full one would take no more.
    too_many = sum(ours for _, ours in kept) - _MOST_WAITING_KEYS
    _put_back.clear()
    for event, ours in kept:
        too_many -= ours
        if not (ours and too_many >= 0):
            _put_back[id(event.__dict__)] = event.__dict__, ours
            pygame.event.post(event)


class Window(Screen):
    """With ``shares_events``, the program can read this window's keys and mouse too."""

    def __init__(self, title: str, size: tuple[int, int], shares_events: bool = False) -> None:
        super().__init__(title)
        self.shares_events = shares_events
        self._pygame = _start_pygame()
        self._video = importlib.import_module("pygame._sdl2.video")
        self._window = self._video.Window(f"Ocean: {title}", size=size, resizable=True)
        self._renderer = self._video.Renderer(self._window, accelerated=0)
        self._keys: deque[Event] = deque(maxlen=_MOST_WAITING_KEYS)
        _open.add(self)
        # Shutting pygame down unblocks every type of event, which is how `_alive` can tell.
        self._marker = self._pygame.NUMEVENTS - 1 - next(_markers) % _MARKERS
        self._pygame.event.set_blocked(self._marker)

    def close(self) -> None:
        if self._alive():
            self._forget()
            del self._renderer  # SDL needs it to go before its window
            self._window.destroy()
            self._pygame.event.pump()  # macOS takes a window down only when events are read

    def _forget(self) -> None:
        self.closed = True
        _open.discard(self)

    def _alive(self) -> bool:
        """Closing one of Gymnasium's own environments shuts pygame down, with every window."""
        pygame = self._pygame
        if not self.closed:
            _expect_main_thread()
        if self.closed or (pygame.display.get_init() and pygame.event.get_blocked(self._marker)):
            return not self.closed
        self._forget()
        for freed in (self._renderer, self._window):  # so that pygame never frees them again
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(freed))
        return False

    def _size(self) -> tuple[int, int]:
        width, height = self._window.size
        return max(width, 1), max(height, 1)

    def _draw(self, scene: Scene) -> None:
        if self._alive():
            self.paint(rgb.draw(scene, self.title, self._size(), self.zoom))

    def paint(self, image: NDArray[np.uint8]) -> None:
        """Fills the window with a picture."""
        if self._alive():
            pixels, size = np.ascontiguousarray(image).data, image.shape[1::-1]
            surface = self._pygame.image.frombuffer(pixels, size, "RGB")
            self._video.Texture.from_surface(self._renderer, surface).draw()
            self._renderer.present()

    def _poll(self) -> list[Event]:
        if self._alive():
            _deliver_events(self._pygame)
        keys = [] if self.closed else list(self._keys)
        self._keys.clear()
        return keys

    def _take(self, event: Any) -> None:
        pygame = self._pygame
        if event.type == pygame.WINDOWCLOSE:
            self.close()
        elif event.type in (pygame.WINDOWSIZECHANGED, pygame.WINDOWEXPOSED):
            self._stale = True
        elif event.type == pygame.MOUSEWHEEL and event.y:
            self._keys.append(KeyEvent("+" if event.y > 0 else "-", True))
        elif event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN) and self.points:
            clicked = event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT
            if self._scene and (at := rgb.locate(self._scene, self._size(), self.zoom, event.pos)):
                self._keys.append(PointerEvent("click" if clicked else "point", at))
        elif event.type in (pygame.KEYDOWN, pygame.KEYUP):
            name = pygame.key.name(event.key)
            name = name[1] if len(name) == 3 and name[0] == "[" else name  # the keypad's "[1]"
            self._keys.append(KeyEvent(_ALIASES.get(name, name), event.type == pygame.KEYDOWN))
