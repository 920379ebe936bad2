"""What ``env.unwrapped`` offers under every API."""

from __future__ import annotations

import dataclasses
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.error import AlreadyPendingCallError, ClosedEnvironmentError, ResetNeeded

from ocean_envs.adapters.attributes import expose
from ocean_envs.adapters.observations import presenter, row_of, shown_space
from ocean_envs.core.config import Argument, describe, suggest
from ocean_envs.core.game import Arrays, Game
from ocean_envs.core.imitation import Imitation
from ocean_envs.core.limits import check_memory
from ocean_envs.core.scene import RENDER_MODES
from ocean_envs.runtime import worlds as world_values
from ocean_envs.runtime.assigning import World
from ocean_envs.runtime.calls import exclusive
from ocean_envs.runtime.plan import Plan
from ocean_envs.runtime.registration import Registration
from ocean_envs.runtime.saving import restore_snapshot, take_snapshot
from ocean_envs.runtime.seeds import UNKNOWN
from ocean_envs.runtime.simulation import Simulation

if TYPE_CHECKING:
    from ocean_envs.renderers import Viewer

_RENDER_FPS = Argument('metadata["render_fps"]', float, low=0, high=math.inf)


def check_options(options: Any, game: Game[Any], known: Sequence[str] = ()) -> dict[str, Any]:
    """Warns of the options of a ``reset`` that it will not read, and returns those of the start."""
    if options is not None and not isinstance(options, Mapping):
        raise TypeError(f"options must be a dict or None, not {describe(options)}")
    start = ("state", *game.start_options)
    for name in options or ():
        if name not in (*known, *start):
            hint = f"{suggest(str(name), [*known, *start])} To change the game, call configure."
            warnings.warn(f"reset ignores the option {describe(name)}. {hint}", stacklevel=3)
    return {
        name: value
        for name, value in (options or {}).items()
        if name in start and value is not None
    }


class View:
    """The base of the adapters. It owns their simulation and their viewer."""

    metadata: dict[str, Any]
    render_mode: str | None
    _np_random: np.random.Generator | None = None
    #: Turns what the rules wrote into observations, unless it is those already.
    _present: Callable[[Any], Any] | None

    def _open(self, game: Any, plan: Plan, render_mode: Any, given: dict[str, Any]) -> None:
        modes = Argument("render_mode", str, choices=RENDER_MODES, optional=True)
        self.render_mode = modes.clean(render_mode)
        entry, given = Registration(*game), dict(given)
        flatten = Argument("flatten", bool).clean(given.pop("flatten", False))
        plan = dataclasses.replace(plan, flatten=flatten)
        if "max_cycles" in given:  # PettingZoo's name. make_vec passes the id's own limit too
            if given.get("max_episode_steps") not in (None, entry.max_episode_steps):
                raise TypeError("max_cycles is another name for max_episode_steps: give one")
            given["max_episode_steps"] = given.pop("max_cycles")
        self._simulation = Simulation(entry, plan, given)
        self._choose_presenter()
        self._viewer: Viewer | None = None
        self.metadata = {"render_modes": list(RENDER_MODES), "render_fps": self.game.fps}

    def _choose_presenter(self) -> None:
        """Makes all that follows from the simulation, and that no pickle holds."""
        simulation, space = self._simulation, self.game.observation_space
        self._imitation = simulation.entry.imitation()
        self._originals: dict[int, Imitation] = {}
        self._form, flatten = self._imitation.form(self.game), simulation.plan.flatten
        self._row_space = shown_space(space, flatten, self._form, simulation.num_rows)
        self._present = presenter(space, flatten, self._form)
        self._attributes = expose(self, one_world=simulation.plan.num_envs is None)

    def _original(self, world: int) -> Imitation:
        if world not in self._originals:
            self._originals[world] = self._imitation(World(self, world))
        return self._originals[world]

    def _observations(self) -> Any:
        written = self._simulation.engine.observations
        return written if self._present is None else self._present(written)

    def _by_row(self, written: Any) -> list[Any]:
        batch = written if self._present is None else self._present(written)
        return [row_of(self._row_space, batch, row) for row in range(len(written))]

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

    @property
    def num_bots(self) -> int:
        """The scripted agents in each world."""
        return self.game.num_bots

    @num_bots.setter
    def num_bots(self, count: int) -> None:
        if count != self.num_bots:
            self.configure(num_bots=count)  # which says why it cannot

    @property
    def np_random_seed(self) -> Any:
        """The seed with which ``reset`` replays this run, or -1 if there is none."""
        return self._simulation.streams.seed

    @property
    def np_random(self) -> np.random.Generator:
        """A generator for wrappers, seeded with the game. Assigning one seeds the game from it."""
        if self._np_random is None:
            seed = self._simulation.streams.seed_of(0)
            self._np_random = np.random.default_rng(None if seed == UNKNOWN else seed)
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._simulation.seed_from(generator)
        self._np_random = generator

    def configure(self, worlds: Any = None, **params: Any) -> None:
        """Changes rewards, difficulty or ranges from each row's next episode on.

        ``worlds`` limits that to one world, a sequence of them, or those in a mask.
        """
        self._simulation.configure(params, worlds)

    @exclusive
    def copy_worlds(self, sources: Any, targets: Any, origin: Any = None) -> Any:
        """World ``targets[i]`` becomes a copy of ``sources[i]``. Returns what ``reset`` would.

        One source serves many targets. ``origin`` is another environment to copy from.
        """
        source = self if origin is None else getattr(origin, "unwrapped", origin)
        if not isinstance(source, View):
            raise TypeError(f"origin must be an environment of Ocean's, not {describe(origin)}")
        world_values.copy_worlds(self._simulation, sources, targets, source._simulation)
        return self._resumed()

    def reseed(self, seed: Any, worlds: Any = None) -> None:
        """Gives worlds the random streams that ``reset(seed=seed)`` would, and changes no more."""
        world_values.reseed(self._simulation, seed, worlds)

    def _resumed(self) -> Any:
        """What ``reset`` would return, once the state has been replaced."""
        raise NotImplementedError

    def snapshot(self) -> bytes:
        """The whole state, random streams included, for ``restore``."""
        return take_snapshot(self._simulation, self._time_limit())

    def _restore(self, snapshot: bytes) -> None:
        restore_snapshot(self._simulation, snapshot, self._time_limit())

    def _time_limit(self) -> int | None:
        return self._simulation.time_limit

    def _reset(self, seed: Any, start: dict[str, Any], rows: Any = None) -> None:
        for original in self._originals.values():
            original.before_reset()
        changes = dict(start)
        if self._simulation.reset(seed, rows, changes.pop("state", None), changes):
            first = self._simulation.streams.seed_of(0)
            if first != UNKNOWN:
                self._np_random = np.random.default_rng(first)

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

    def _frames(self, rows: Sequence[int]) -> list[Any]:
        """What the viewer makes of each row."""
        count = len(rows)
        if self.render_mode is None:
            message = f"to render, make the environment with a render_mode: {RENDER_MODES}"
            warnings.warn(message, stacklevel=4)
            return [None] * count
        frames: list[Any] = []
        with self._simulation.reading("render") as arrays:
            viewer = self._current_viewer(self.render_mode)
            for row in rows:
                scene = self.game.scene(arrays, *divmod(row, self.game.num_agents))
                frames.append(viewer.render(scene))
                if frames[0] is None:  # a window, which shows the first row alone
                    return frames * count
                if len(frames) == 1 < count:
                    size = getattr(frames[0], "nbytes", None) or len(frames[0])
                    check_memory(size * count, f"a frame for each of {count:,} rows")
        return frames

    def _current_viewer(self, mode: str) -> Viewer:
        """Users assign ``render_mode`` and ``metadata["render_fps"]`` at any time."""
        if self._viewer is None or self._viewer.mode != mode:
            from ocean_envs.renderers import Viewer

            viewer = Viewer(mode, self.game.title, self.game.fps)
            self._close_viewer()
            self._viewer = viewer
        if mode == "human":
            fps = _RENDER_FPS.clean(self.metadata.get("render_fps", self.game.fps))
            self._viewer.fps = fps or math.inf  # as pygame's clock reads 0
        return self._viewer

    def _render_one(self, row: int = 0) -> Any:
        return self._frames([row])[0]

    def _render_all(self) -> list[Any]:
        return self._frames(range(self._simulation.num_rows))

    def _show(self, row: int = 0) -> None:
        if self.render_mode == "human":
            self._render_one(row)

    def _close(self) -> None:
        if hasattr(self, "_simulation"):  # Gymnasium also closes what failed to construct
            self._simulation.close()
            self._close_viewer()

    def _close_viewer(self) -> None:
        if self._viewer is not None:
            self._viewer.close()
            self._viewer = None

    def __getstate__(self) -> dict[str, Any]:
        made = ("_present", "_row_space", "_imitation", "_originals", "_form", "_attributes")
        return {k: v for k, v in vars(self).items() if k not in made} | {"_viewer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._choose_presenter()
        # Stored pickles may hold the seed in the adapter, and PettingZoo's generator by this name.
        seed = vars(self).pop("_np_random_seed", None), vars(self).pop("_last_seed", None)
        self._simulation.streams.recall_seed(seed[0] if seed[1] is None else seed[1])
        self._np_random = vars(self).pop("np_random", self._np_random)
