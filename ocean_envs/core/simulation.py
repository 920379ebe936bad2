"""A game and its batch behind checks. Every adapter is a view of one :class:`Simulation`."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
from gymnasium.error import (
    AlreadyPendingCallError,
    ClosedEnvironmentError,
    NoAsyncCallError,
    ResetNeeded,
)
from numpy.typing import NDArray

from ocean_envs.core import faults, snapshot
from ocean_envs.core.actions import as_actions, give_actions
from ocean_envs.core.batch import Autoreset, Batch
from ocean_envs.core.config import Argument, arguments, describe, suggest, whole_number
from ocean_envs.core.crew import Crew
from ocean_envs.core.game import Arrays, Game, expect, expect_within
from ocean_envs.core.limits import MAX_SEATS, MAX_THREADS
from ocean_envs.registry import Registration

_NO_LIMIT = 2**63 - 1
_VECTOR_ONLY = ("num_envs", "autoreset_mode", "copy", "num_threads")
_COMMON = ("num_agents", "num_bots", "max_episode_steps", "render_mode", *_VECTOR_ONLY)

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
    """Owns the order of calls, seeding, settings and snapshots of one batch."""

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
        self.time_limit = time_limit
        self._arrays = MappingProxyType({k: _read_only(v) for k, v in self.batch._state.items()})
        self._params = _param_arguments(game, self._arrays)
        self._adopt(game)
        self.crew = Crew(self.batch, num_threads)
        self._stop_crew = weakref.finalize(self, self.crew.stop)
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
        self.batch._time_limit = _NO_LIMIT if self._time_limit == -1 else self._time_limit

    @property
    def arrays(self) -> Arrays:
        self._expect(_NEW, _READY, _IN_FLIGHT, call="arrays")
        return self._arrays

    # Episodes

    def reset(self, seed: Any = None, rows: Any = None) -> None:
        """Starts new episodes in ``rows``, a mask, or in all rows."""
        with self._alone("reset", _NEW, _READY):
            chosen = self._clean_mask(rows).reshape(self.num_worlds, -1)
            seeds, given = _clean_seeds(seed, self.num_worlds)
            worlds = np.asarray(chosen.any(axis=1))
            reseed = worlds if self._needs_entropy else worlds & given
            self.batch._seed(seeds, reseed.view(np.uint8))
            self._seeded |= bool((worlds & given).any())
            self._needs_entropy &= not worlds.all()
            self._phase = _NEW
            self.batch._reset(chosen.view(np.uint8))  # Ctrl-C can stop it half-way
            self._phase = _READY
            self._observe()

    def step(self, actions: Any, background: bool = False) -> None:
        """Takes one action a row. The caller holds ``lock`` until it has read the results."""
        if self._phase != _READY:
            self.expect_ready("step")
        if not self.batch._take_actions(actions):
            space = self.game.action_space
            give_actions(self.batch, as_actions(actions, space, (self.num_rows,)), space)
        self.advance(background)

    def advance(self, background: bool = False) -> None:
        """The rest of ``step``, for a caller that called ``expect_ready`` and stored actions."""
        if self.plan.copy:
            self.batch._renew_observations()
        if not background:
            self.crew.step()
            self._raise_hook_error()
            return
        self._phase = _IN_FLIGHT  # first, so that Ctrl-C cannot hide a running step
        try:
            self.crew.start()
        except RuntimeError:  # no thread could be started
            self._phase = _READY
            raise

    def wait(self) -> None:
        with self._alone("step_wait", _READY, _IN_FLIGHT):
            if self._phase != _IN_FLIGHT:
                raise NoAsyncCallError("step_wait was called with no step_async before it", "step")
            self.crew.finish()
            self._phase = _READY
            self._raise_hook_error()

    def expect_ready(self, call: str) -> None:
        """Refuses ``call`` before a reset, during a step and after ``close``."""
        if self._phase != _READY:
            self._expect(_READY, call=call)

    def expect_all_playing(self, advice: str) -> None:
        """Like ``expect_ready``, and refuses to step a row whose episode is over."""
        self.expect_ready("step")
        if (row := self.batch._first_waiting()) >= 0:
            where = f" in row {row}" if self.num_rows > 1 else ""
            raise ResetNeeded(f"the episode{where} has ended: {advice}")

    def bot_actions(self) -> NDArray[Any]:
        with self._alone("bot_actions", _READY):
            actions = self.batch._advise()
            self._raise_hook_error()
            return actions

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions in each row: all of them, in a game without masks."""
        self.expect_ready("action_masks")
        if self.game.has_action_mask:
            return self.batch._outputs["action_mask"] != 0
        if self.game.action_space.shape:
            raise ValueError("continuous actions have no mask")
        return np.ones((self.num_rows, self.batch._num_actions), bool)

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
                self._stop_crew()
                del self.batch, self.crew, self._arrays

    # Settings

    def configure(self, changes: dict[str, Any]) -> None:
        with self._alone("configure", _NEW, _READY):
            self._adopt(self._reconfigured(changes))

    def _reconfigured(self, changes: dict[str, Any]) -> Game[Any]:
        old = self.game
        _refuse_unknown(self.entry, changes, also=_COMMON)
        config = dataclasses.replace(
            old.config, **{k: changes[k] for k in changes.keys() - _COMMON}
        )
        for name in changes:
            same = name not in _COMMON and getattr(config, name) == getattr(old.config, name)
            if name not in self._params and not same:
                raise ValueError(
                    f"{name} is fixed when the environment is made. "
                    f"These can change: {', '.join(self._params) or 'none'}."
                )
        game = type(old)(config, old.num_agents, old.num_bots)
        if (game.observation_space, game.action_space) != (old.observation_space, old.action_space):
            raise ValueError(f"changing {', '.join(changes)} like this would change the spaces")
        return game

    def _adopt(self, game: Game[Any]) -> None:
        draws = {
            name: (*argument.limits(getattr(game.config, name)), argument.shared)
            for name, argument in self._params.items()
        }
        self.batch._set_draws(draws)
        self.game = game

    # Snapshots

    def snapshot(self, extra: Any = None) -> bytes:
        """The whole state. ``extra`` is an adapter's own, as JSON data."""
        with self._alone("snapshot", _READY):
            config = dataclasses.asdict(self.game.config)
            header = {**self._identity(), "config": config, "extra": extra}
            return snapshot.encode(header, self._arrays)

    def restore(self, data: Any) -> None:
        with self._alone("restore", _NEW, _READY):
            header, body = snapshot.split(data)
            fixed = dataclasses.asdict(self.game.config)
            saved = {a.name: a.default for a in arguments(self.game.config_class)}
            saved |= header["config"]
            for source, ours in ((header, self._identity()), (saved, fixed)):
                for name, value in ours.items():
                    theirs = source.get(name)
                    if name not in self._params and theirs != value:
                        raise ValueError(
                            f"the snapshot was taken with {name}={describe(theirs)}, "
                            f"but this environment has {name}={describe(value)}"
                        )
            try:
                game = self._reconfigured(saved)
            except TypeError as error:
                raise ValueError(f"the snapshot is damaged: {error}") from None
            arrays = snapshot.decode(header, body, self._arrays)
            self._check_params(arrays)
            game.check_state(arrays)

            self._phase = _NEW  # so an interrupted copy is never stepped
            for name, array in arrays.items():
                self.batch._state[name][...] = array
            self.batch._refresh()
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

    def _check_params(self, arrays: Arrays) -> None:
        for name, argument in self._params.items():
            values = arrays["params"][name]
            low, high = argument.low, argument.high
            if argument.choices or argument.kind is bool:
                low, high = 0, max(len(argument.choices) - 1, int(argument.kind is bool))
            expect_within(values, values.dtype.type(low), values.dtype.type(high), f"params.{name}")
            if argument.shared:
                expect(values == values[:, :1], f"one params.{name} for a world")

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
            self.batch._renew_observations()
        self.batch._observe()
        self._raise_hook_error()

    def _raise_hook_error(self) -> None:
        error = faults.caught.pop() if faults.caught else self.batch._take_error()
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


def make_game(entry: Registration, user_arguments: dict[str, Any], natural: bool) -> Game[Any]:
    """The game for a user's arguments, which may include ``num_agents`` and ``num_bots``."""
    game_class = entry.load()
    own = dict(user_arguments)
    num_agents, num_bots = own.pop("num_agents", None), own.pop("num_bots", None)
    _refuse_unknown(entry, own)
    config = game_class.config_class(**own)
    if num_agents is None:
        num_agents = game_class.natural_agents(config) if natural else 1
    num_agents = whole_number("num_agents", num_agents, 1, MAX_SEATS)
    if num_bots is None:
        num_bots = max(game_class.bots_needed(config, num_agents), 0)
    return game_class(config, num_agents, whole_number("num_bots", num_bots, 0, MAX_SEATS))


def _refuse_unknown(entry: Registration, names: Any, also: Sequence[str] = ()) -> None:
    known = [argument.name for argument in arguments(entry.load().config_class)]
    for name in names:
        if name in known or name in also:
            continue
        if name in _VECTOR_ONLY:
            raise TypeError(f"{name} is an argument of gym.make_vec, and has no meaning here")
        # Python's own words, which TorchRL looks for when it offers every game a `frameskip`.
        hint = suggest(name, [*known, *_COMMON])
        raise TypeError(f"{entry.id} got an unexpected keyword argument {name!r}. {hint}")


def _param_arguments(game: Game[Any], arrays: Arrays) -> dict[str, Argument]:
    """The arguments that the rules read from ``params``, which are those that can change."""
    known = {argument.name: argument for argument in arguments(game.config_class)}
    names = (arrays["params"].dtype.names or ()) if "params" in arrays else ()
    for name in names:
        if name not in known or known[name].optional:
            raise TypeError(f"params.{name} needs an argument of that name that is never None")
    for name, argument in known.items():
        if argument.ranged and name not in names:
            raise TypeError(f"the argument {name} takes a range, so it must be a field of params")
    return {name: known[name] for name in names}


def _clean_time_limit(steps: Any) -> int:
    steps = whole_number("max_episode_steps", steps, -1, _NO_LIMIT)
    if steps == 0:
        raise ValueError("max_episode_steps must be positive, or -1 for no limit, not 0")
    return steps


def clean_seed(seed: Any) -> int:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer):
        raise TypeError(f"a seed must be a whole number or None, not {describe(seed)}")
    if seed < 0:
        raise ValueError(f"a seed must not be negative, and this is {describe(seed)}")
    return int(seed)


def _clean_seeds(seed: Any, count: int) -> tuple[NDArray[np.uint64], NDArray[np.bool_]]:
    """One seed a world, fresh entropy where none was given, and which were given."""
    if seed is not None and not isinstance(seed, list | tuple | range | np.ndarray):
        first = np.uint64(clean_seed(seed) % 2**64)
        return first + np.arange(count, dtype=np.uint64), np.ones(count, bool)
    seeds = np.frombuffer(os.urandom(8 * count), np.uint64).copy()
    given = np.zeros(count, bool)
    if seed is not None:
        if getattr(seed, "ndim", 1) != 1 or len(seed[: count + 1]) != count:
            raise ValueError(f"a list of seeds must have one for each of the {count} worlds")
        for world, one in enumerate(seed):
            if one is not None:
                seeds[world], given[world] = clean_seed(one) % 2**64, True
    return seeds, given


def in_use(call: str) -> RuntimeError:
    return RuntimeError(f"cannot use {call}: another thread is using this environment")


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view
