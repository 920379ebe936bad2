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


def _no_window(reason: str) -> OSError:
    return OSError(
        f"cannot open a window: {reason}. Use the terminal (--terminal, render_mode='ansi') or "
        "images (ocean record, render_mode='rgb_array')."
    )


def _expect_main_thread() -> None:
    if sys.platform == "darwin" and threading.current_thread() is not threading.main_thread():
        raise _no_window("macOS ends a process that uses one outside its main thread")


def start_pygame() -> Any:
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


class Window(Screen):
    def __init__(self, title: str, size: tuple[int, int]) -> None:
        super().__init__(title)
        self._pygame = start_pygame()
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
            size = self._size()
            image = rgb.draw(scene, self.title, size, self.zoom)
            surface = self._pygame.image.frombuffer(image.data, size, "RGB")
            self._video.Texture.from_surface(self._renderer, surface).draw()
            self._renderer.present()

    def _poll(self) -> list[Event]:
        pygame = self._pygame
        for event in pygame.event.get() if self._alive() else ():
            source = getattr(event, "window", None)
            window = next((window for window in _open if window._window is source), None)
            if window is not None:
                window._take(event)
            elif pygame.display.get_surface() is not None:
                pygame.event.post(event)  # it belongs to the program's own pygame window
            elif event.type == pygame.QUIT:
                for window in list(_open):
                    window.close()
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
