"""A game and its batch behind checks. Every adapter is a view of one :class:`Simulation`."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
import weakref
from collections.abc import Iterator
from types import MappingProxyType
from typing import Any

import numpy as np
from gymnasium.error import (
    AlreadyPendingCallError,
    ClosedEnvironmentError,
    NoAsyncCallError,
    ResetNeeded,
)
from gymnasium.spaces import flatdim
from numpy.typing import NDArray

from ocean_envs.core.batch import Autoreset, Batch
from ocean_envs.core.config import whole_number
from ocean_envs.core.game import Arrays, Game
from ocean_envs.runtime import faults, growth, restoring, snapshot
from ocean_envs.runtime.actions import as_actions, give_actions
from ocean_envs.runtime.engine import Engine
from ocean_envs.runtime.limits import MAX_SEATS, MAX_THREADS
from ocean_envs.runtime.params import Params
from ocean_envs.runtime.registration import Registration, make_game
from ocean_envs.runtime.seeds import world_seeds
from ocean_envs.runtime.threads import ThreadPool

_NO_LIMIT = 2**63 - 1

# Where a simulation is in its life.
_NEW, _READY, _IN_FLIGHT, _CLOSED = range(4)


@dataclasses.dataclass(frozen=True)
class Plan:
    """What an adapter decides about its batch."""

    autoreset: Autoreset = Autoreset.NEVER
    #: ``None`` is one world.
    num_envs: int | None = None
    num_threads: int = 1
    #: Whether each call writes its observations to a new array.
    copy: bool = True
    #: Whether ``num_agents`` defaults to the game's natural number.
    natural: bool = False


class Simulation:
    """Keeps the calls to one batch in order. Adapters read the results from ``engine``."""

    def __init__(self, entry: Registration, plan: Plan, user_arguments: dict[str, Any]) -> None:
        self.entry, self.plan = entry, plan
        user_arguments = dict(user_arguments)
        time_limit = user_arguments.pop("max_episode_steps", None)
        self.game = game = make_game(entry, user_arguments, natural=plan.natural)

        rows = game.num_agents if plan.num_envs is None else plan.num_envs
        self.num_rows = whole_number("num_envs", rows, 1, MAX_SEATS)
        self.num_worlds, left_over = divmod(self.num_rows, game.num_agents)
        if left_over:
            raise ValueError(
                f"num_envs ({rows}) must be a multiple of num_agents ({game.num_agents})"
            )
        if self.num_worlds * game.num_seats > MAX_SEATS:
            raise ValueError(f"a batch holds at most {MAX_SEATS:,} agents and bots in all")
        num_threads = whole_number("num_threads", plan.num_threads, 1, MAX_THREADS)
        time_limit = _clean_time_limit(
            entry.max_episode_steps if time_limit is None else time_limit
        )

        self.batch: Batch = game.rules(game, self.num_worlds, plan.autoreset)
        self.engine = Engine(self.batch)
        self.has_bot = self.engine.has_bot
        self.time_limit = time_limit
        self._views = {name: _read_only(array) for name, array in self.engine.state.items()}
        self._arrays = MappingProxyType(self._views)
        self.params = Params(entry, game, self._arrays)
        self._adopt(game)
        self.threads = ThreadPool(self.batch, num_threads)
        self._stop_threads = weakref.finalize(self, self.threads.stop)
        self.lock = threading.RLock()
        self._phase = _NEW
        self._seeded = False
        self._needs_entropy = True

    @property
    def time_limit(self) -> int:
        """The most steps in an episode, or -1 for no limit."""
        return self._time_limit

    @time_limit.setter
    def time_limit(self, steps: int) -> None:
        self._time_limit = _clean_time_limit(steps)
        self.engine.set_time_limit(_NO_LIMIT if self._time_limit == -1 else self._time_limit)

    @property
    def arrays(self) -> Arrays:
        self._expect(_NEW, _READY, _IN_FLIGHT, call="arrays")
        return self._arrays

    # Episodes

    def reset(self, seed: Any = None, rows: Any = None) -> None:
        """Starts new episodes in ``rows``, a mask, or in all rows."""
        with self._alone("reset", _NEW, _READY):
            chosen = self._clean_mask(rows).reshape(self.num_worlds, -1)
            seeds, given = world_seeds(seed, self.num_worlds)
            worlds = np.asarray(chosen.any(axis=1))
            reseed = worlds if self._needs_entropy else worlds & given
            self.engine.seed(seeds, reseed.view(np.uint8))
            self._seeded |= bool((worlds & given).any())
            self._needs_entropy &= not worlds.all()
            self._phase = _NEW
            self.engine.reset(chosen.view(np.uint8))  # Ctrl-C can stop it half-way
            self._phase = _READY
            self._observe()

    def step(self, actions: Any, background: bool = False) -> None:
        """Takes one action a row. The caller holds ``lock`` until it has read the results."""
        if self._phase != _READY:
            self.expect_ready("step")
        if not self.engine.take_actions(actions):
            space = self.game.action_space
            give_actions(self.engine, as_actions(actions, space, (self.num_rows,)), space)
        self.advance(background)

    def advance(self, background: bool = False) -> None:
        """The rest of ``step``, for a caller that called ``expect_ready`` and stored actions."""
        if self.plan.copy:
            self.engine.renew_observations()
        if not background:
            self.threads.step()
            self._raise_hook_error()
            return
        self._phase = _IN_FLIGHT  # first, so that Ctrl-C cannot hide a running step
        try:
            self.threads.start()
        except RuntimeError:  # no thread could be started
            self._phase = _READY
            raise

    def wait(self) -> None:
        with self._alone("step_wait", _READY, _IN_FLIGHT):
            if self._phase != _IN_FLIGHT:
                raise NoAsyncCallError("step_wait was called with no step_async before it", "step")
            self.threads.finish()
            self._phase = _READY
            self._raise_hook_error()

    def expect_ready(self, call: str) -> None:
        """Refuses ``call`` before a reset, during a step and after ``close``."""
        if self._phase != _READY:
            self._expect(_READY, call=call)

    def expect_all_playing(self, advice: str) -> None:
        """Like ``expect_ready``, and refuses to step a row whose episode is over."""
        self.expect_ready("step")
        if (row := self.engine.first_waiting()) >= 0:
            where = f" in row {row}" if self.num_rows > 1 else ""
            raise ResetNeeded(f"the episode{where} has ended: {advice}")

    def bot_actions(self) -> NDArray[Any]:
        with self._alone("bot_actions", _READY):
            if not self.has_bot:
                raise NotImplementedError(f"{self.game.title} has no bot")
            actions = self.engine.bot_actions()
            self._raise_hook_error()
            return actions

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions in each row: all of them, in a game without masks."""
        self.expect_ready("action_masks")
        if self.game.has_action_mask:
            return self.engine.outputs["action_mask"] != 0
        if self.game.action_space.shape:
            raise ValueError("continuous actions have no mask")
        return np.ones((self.num_rows, flatdim(self.game.action_space)), bool)

    @contextlib.contextmanager
    def reading(self, call: str) -> Iterator[Arrays]:
        """Lends the state at a moment when it is whole and nothing is stepping it."""
        with self._alone(call, _READY):
            yield self._arrays

    def close(self) -> None:
        """Waits for a running step, then lets the threads and the memory go."""
        with self.lock:
            if self._phase != _CLOSED:
                self._phase = _CLOSED
                self._stop_threads()
                del self.batch, self.engine, self.threads, self._arrays, self._views

    # Settings

    def configure(self, changes: dict[str, Any]) -> None:
        with self._alone("configure", _NEW, _READY):
            self._adopt(self.params.changed(self.game, changes))

    def _adopt(self, game: Game[Any]) -> None:
        self.engine.grow(game.array_lengths(self._arrays), self._views)
        self.engine.set_draws(self.params.draws(game))
        self.game = game

    # Snapshots

    def snapshot(self, extra: Any = None) -> bytes:
        """The whole state. ``extra`` is an adapter's own, as JSON data."""
        with self._alone("snapshot", _READY):
            config = dataclasses.asdict(self.game.config)
            header = self._identity() | {"config": config, "extra": extra}
            if self.game.state_version != 1:
                header["state_version"] = self.game.state_version
            return snapshot.encode(header, growth.trimmed(self.game, self._arrays))

    def restore(self, data: Any) -> None:
        with self._alone("restore", _NEW, _READY):
            header, body = snapshot.split(data)
            game = restoring.game_of(header, self._identity(), self.game, self.params)
            arrays = restoring.arrays_of(header, body, game, self.params, self.engine)
            self.engine.grow(growth.lengths(game, arrays), self._views)

            self._phase = _NEW  # so an interrupted copy is never stepped
            for name, array in arrays.items():
                self.engine.state[name][...] = array
            self.engine.refresh()
            self._adopt(game)
            self._phase = _READY
            self._needs_entropy = False
            self._observe()

    def _identity(self) -> dict[str, Any]:
        return {
            "id": self.entry.id,
            "num_envs": self.num_rows,
            "num_agents": self.game.num_agents,
            "num_bots": self.game.num_bots,
        }

    def __reduce__(self) -> tuple[Any, ...]:
        self._expect(_NEW, _READY, _CLOSED, call="pickle or copy")
        user_arguments = dataclasses.asdict(self.game.config) | {
            "num_agents": self.game.num_agents,
            "num_bots": self.game.num_bots,
            "max_episode_steps": self.time_limit,
        }
        data = self.snapshot() if self._phase == _READY else None
        state = {"snapshot": data, "seeded": self._seeded, "closed": self._phase == _CLOSED}
        return Simulation, (self.entry, self.plan, user_arguments), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["snapshot"] is not None:
            self.restore(state["snapshot"])
        # Libraries copy one environment to get many, and then reset each with no seed.
        self._seeded = state["seeded"] and state["snapshot"] is not None
        self._needs_entropy = not self._seeded
        if state["closed"]:
            self.close()

    # Guards

    @contextlib.contextmanager
    def _alone(self, call: str, *phases: int) -> Iterator[None]:
        if not self.lock.acquire(False):
            raise in_use(call)
        try:
            self._expect(*phases, call=call)
            yield
        finally:
            self.lock.release()

    def _expect(self, *phases: int, call: str) -> None:
        if self._phase in phases:
            return
        if self._phase == _CLOSED:
            raise ClosedEnvironmentError(f"cannot use {call}: the environment is closed")
        if self._phase == _NEW:
            raise ResetNeeded(f"call reset before {call}")
        raise AlreadyPendingCallError(f"call step_wait before {call}: a step is running", "step")

    def _observe(self) -> None:
        if self.plan.copy:
            self.engine.renew_observations()
        self.engine.observe()
        self._raise_hook_error()

    def _raise_hook_error(self) -> None:
        error = faults.caught.pop() if faults.caught else self.engine.take_error()
        if error is not None:
            self._phase = _NEW  # the rules stopped half-way
            raise error

    def _clean_mask(self, rows: Any) -> NDArray[np.bool_]:
        if rows is None:
            return np.ones(self.num_rows, bool)
        mask = np.array(rows)
        if mask.dtype != bool:
            raise TypeError(f"reset_mask must hold booleans, not {mask.dtype}")
        if mask.shape != (self.num_rows,):
            raise ValueError(f"reset_mask must have the shape ({self.num_rows},), not {mask.shape}")
        if self._phase == _NEW and not mask.all():
            raise ResetNeeded("the first reset must cover every row, with no reset_mask")
        return mask


def _clean_time_limit(steps: Any) -> int:
    steps = whole_number("max_episode_steps", steps, -1, _NO_LIMIT)
    if steps == 0:
        raise ValueError("max_episode_steps must be positive, or -1 for no limit, not 0")
    return steps


def in_use(call: str) -> RuntimeError:
    return RuntimeError(f"cannot use {call}: another thread is using this environment")


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view
