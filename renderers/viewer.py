"""What an environment's ``render`` calls, whatever its mode."""

import numpy as np

from ocean_envs.core.scene import Scene

from . import ansi, rgb

MODES = ("ansi", "rgb_array", "human")


class Viewer:
    """Renders scenes in one of Gymnasium's modes."""

    def __init__(self, mode: str, title: str, fps: float) -> None:
        if mode not in MODES:
            raise ValueError(f"render_mode must be one of {MODES}, got {mode!r}")
        self.mode, self.title, self.fps = mode, title, fps
        self.window_closed = False
        self._size: tuple[int, int] | None = None

    def render(self, scene: Scene) -> str | np.ndarray | None:
        """Text for ``"ansi"``, an image for ``"rgb_array"`` and nothing for ``"human"``."""
        if self.mode == "ansi":
            return ansi.draw(scene, self.title)
        self._size = self._size or scene.pixels
        image = rgb.draw(scene, self.title, self._size)
        return image if self.mode == "rgb_array" else None

    def close(self) -> None:
        """Closes the window, if there is one."""
