"""What ``env.unwrapped`` offers under every API."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from gymnasium.error import AlreadyPendingCallError, ClosedEnvironmentError, ResetNeeded

from ocean_envs.core.config import Argument
from ocean_envs.core.game import Arrays, Game
from ocean_envs.core.scene import RENDER_MODES
from ocean_envs.runtime.limits import check_memory
from ocean_envs.runtime.registration import Registration
from ocean_envs.runtime.simulation import Plan, Simulation, in_use

if TYPE_CHECKING:
    from ocean_envs.renderers import Viewer

_Method = TypeVar("_Method", bound=Callable[..., Any])


def exclusive(method: _Method) -> _Method:
    """Refuses other threads from the start of a call until its results have been gathered."""

    @functools.wraps(method)
    def guarded(self: View, *args: Any, **kwargs: Any) -> Any:
        lock = self._simulation.lock
        if not lock.acquire(False):
            raise in_use(method.__name__)
        try:
            return method(self, *args, **kwargs)
        finally:
            lock.release()

    return cast(_Method, guarded)


class View:
    """The base of the adapters. It owns their simulation and their viewer."""

    metadata: dict[str, Any]
    render_mode: str | None

    def _open(self, game: Any, plan: Plan, render_mode: Any, arguments: dict[str, Any]) -> None:
        modes = Argument("render_mode", str, choices=RENDER_MODES, optional=True)
        self.render_mode = modes.clean(render_mode)
        self._simulation = Simulation(Registration(*game), plan, arguments)
        self._viewer: Viewer | None = None
        self.metadata = {"render_modes": list(RENDER_MODES), "render_fps": self.game.fps}

    @property
    def game(self) -> Game[Any]:
        """The game at this size. ``game.config`` holds its current arguments."""
        return self._simulation.game

    @property
    def arrays(self) -> Arrays:
        """Read-only, zero-copy views of the live state. The first axis is the world."""
        return self._simulation.arrays

    @property
    def has_bot(self) -> bool:
        """Whether the game has a scripted bot, for ``bot_actions`` and ``num_bots``."""
        return self._simulation.has_bot

    def configure(self, **params: Any) -> None:
        """Changes rewards, difficulty or ranges from each row's next episode on."""
        self._simulation.configure(params)

    def snapshot(self) -> bytes:
        """The whole state, random streams included, for ``restore``."""
        return self._simulation.snapshot()

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows, in any render mode. With no state to draw it shows text."""
        from ocean_envs.renderers import png, rgb

        try:
            with self._simulation.reading("render") as arrays:
                scene = self.game.scene(arrays, 0, self._followed())
                return png.encode(rgb.draw(scene, self.game.title))
        except (ResetNeeded, AlreadyPendingCallError, ClosedEnvironmentError):
            return None

    def _followed(self) -> int:
        """The seat in the first world that a single picture shows."""
        return 0

    def _frames(self, rows: Iterable[int], count: int = 1) -> list[Any]:
        """What the viewer makes of each of ``count`` rows."""
        if self.render_mode is None:
            raise ValueError(f"to render, make the environment with a render_mode: {RENDER_MODES}")
        frames: list[Any] = []
        with self._simulation.reading("render") as arrays:
            if self._viewer is None:
                from ocean_envs.renderers import Viewer

                self._viewer = Viewer(self.render_mode, self.game.title, self.game.fps)
            for row in rows:
                scene = self.game.scene(arrays, *divmod(row, self.game.num_agents))
                frames.append(self._viewer.render(scene))
                if len(frames) == 1 < count:
                    size = getattr(frames[0], "nbytes", None) or len(frames[0])
                    check_memory(size * count, f"a frame for each of {count:,} rows")
        return frames

    def _render_one(self, row: int = 0) -> Any:
        return self._frames([row])[0]

    def _render_all(self) -> list[Any]:
        """One frame a row. The window shows the first row alone."""
        count = self._simulation.num_rows
        if self.render_mode == "human":
            return self._frames([0]) * count
        return self._frames(range(count), count)

    def _show(self, row: int = 0) -> None:
        if self.render_mode == "human":
            self._render_one(row)

    def _close(self) -> None:
        if hasattr(self, "_simulation"):  # Gymnasium also closes what failed to construct
            self._simulation.close()
            if self._viewer is not None:
                self._viewer.close()
                self._viewer = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_viewer": None}
