"""What an environment's ``render`` calls, whatever its mode."""

import time

import numpy as np

from ocean_envs.core.scene import RENDER_MODES, Scene

from . import ansi, rgb
from .screen import KeyEvent, Screen

_WINDOW_SCALE = 1.25


def open_window(title: str, scene: Scene, shares_events: bool = False) -> Screen:
    """A window of the right shape for a scene."""
    from .window import Window

    width, height = (round(side * _WINDOW_SCALE) for side in scene.pixels)
    return Window(title, (width, height), shares_events)


class Viewer:
    """Renders scenes in one of Gymnasium's modes."""

    def __init__(self, mode: str, title: str, fps: float) -> None:
        if mode not in RENDER_MODES:
            raise ValueError(f"render_mode must be one of {RENDER_MODES}, got {mode!r}")
        self.mode, self.title, self.fps = mode, title, fps
        self._size: tuple[int, int] | None = None
        self._window: Screen | None = None
        self._due = 0.0

    @property
    def window_closed(self) -> bool:
        """Whether a window was opened and has since been closed. It does not open again."""
        return self._window is not None and self._window.closed

    def render(self, scene: Scene) -> str | np.ndarray | None:
        """Text for ``"ansi"`` and an image for ``"rgb_array"``. ``"human"`` keeps to ``fps``."""
        if self.mode == "ansi":
            return ansi.draw(scene, self.title)
        if self.mode == "rgb_array":
            self._size = self._size or scene.pixels
            return rgb.draw(scene, self.title, self._size)
        window = self._window = self._window or open_window(self.title, scene, shares_events=True)
        # The scene reads live arrays, so it is shown first and stays valid while we wait.
        window.show(scene)
        self._due = max(self._due + 1 / self.fps, time.monotonic())
        while events := window.wait(self._due):
            if KeyEvent("escape", True) in events:
                window.close()
        return None

    def close(self) -> None:
        """Closes the window, if there is one."""
        if self._window is not None:
            self._window.close()
