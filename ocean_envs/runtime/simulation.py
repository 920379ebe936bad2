"""The life of one batch, call by call. Every adapter is a view of one :class:`Simulation`."""

from __future__ import annotations

import dataclasses
import sys
import weakref
from contextlib import AbstractContextManager
from types import MappingProxyType
from typing import Any, NoReturn

import numpy as np
from gymnasium.error import NoAsyncCallError, ResetNeeded
from numpy.typing import NDArray

from ocean_envs.core.batch import Batch
from ocean_envs.core.game import Arrays, Game
from ocean_envs.core.limits import check_memory
from ocean_envs.core.spaces import as_actions, choices_of
from ocean_envs.runtime import faults, saving, worlds
from ocean_envs.runtime.actions import as_row_mask, give_actions
from ocean_envs.runtime.calls import CLOSED, IN_FLIGHT, NEW, READY, Calls
from ocean_envs.runtime.engine import Engine
from ocean_envs.runtime.loans import Loans
from ocean_envs.runtime.params import Params
from ocean_envs.runtime.plan import LONGEST_EPISODE, Plan, clean_time_limit
from ocean_envs.runtime.registration import Registration, make_game
from ocean_envs.runtime.seeds import Streams, clean_seeds
from ocean_envs.runtime.threads import ThreadPool
from ocean_envs.runtime.variants import Variants


class Simulation:
    """Keeps the calls to one batch in order. Adapters read the results from ``engine``."""

    def __init__(self, entry: Registration, plan: Plan, user_arguments: dict[str, Any]) -> None:
        self.entry, self.plan = entry, plan
        user_arguments = dict(user_arguments)
        time_limit = user_arguments.pop("max_episode_steps", None)
        self._time_limit = clean_time_limit(
            entry.max_episode_steps if time_limit is None else time_limit
        )
        steps = max(self._time_limit, plan.outer_limit)
        self.game = game = make_game(entry, user_arguments, plan.natural, steps)
        self.num_worlds, self._num_threads = plan.count_worlds(game), plan.count_threads()
        self.num_rows = self.num_worlds * game.num_agents
        self.calls, self.variants = Calls(), Variants([game])
        self._draws: dict[Any, bytes] = {}  # by config
        self._allocate()
        self.has_bot = self.engine.has_bot
        self.streams = Streams(self.engine.state["rng"])

    def _allocate(self) -> None:
        """Makes all that ``close`` lets go."""
        game = self.game
        final_states = self.plan.keeps_final_states(game)
        self.batch: Batch = game.rules(game, self.num_worlds, self.plan.autoreset, final_states)
        self.engine = Engine(self.batch)
        if self.plan.final_state and not self.engine.has_state:
            raise ValueError(f"final_state needs rules with observe_state, unlike {game.title}'s")
        self._views = {name: _read_only(array) for name, array in self.engine.state.items()}
        self._arrays = MappingProxyType(self._views)
        self.params = Params(self.entry, self.game, self._arrays)
        self.adopt(self.variants)
        self._send_time_limit()
        self.threads = ThreadPool(self.batch, self._num_threads)
        has_columns = self.threads.layout.has_columns
        self.calls.use_structs = self.threads.use_structs if has_columns else None
        self._lent = Loans(self._arrays, self.threads) if has_columns else self._arrays
        #: For an adapter: what it has looked up for its steps, until the batch or the plan changes.
        self.prepared: Any = None
        self._stop_threads = weakref.finalize(self, self.threads.stop)

    @property
    def time_limit(self) -> int:
        """The most steps in an episode, or -1 for no limit."""
        return self._time_limit

    @time_limit.setter
    def time_limit(self, steps: int) -> None:
        with self.calls.alone("max_episode_steps", NEW, READY, CLOSED):
            self._time_limit = clean_time_limit(steps)
            if not self.closed:
                self._send_time_limit()

    @property
    def arrays(self) -> Arrays:
        self.calls.expect("arrays", NEW, READY, IN_FLIGHT)
        return self._lent

    @property
    def closed(self) -> bool:
        return self.calls.phase == CLOSED

    # Episodes

    def reset(
        self, seed: Any = None, rows: Any = None, state: Any = None, changes: Any = None
    ) -> bool:
        """Starts new episodes in ``rows``, a mask, or in all rows. True if it seeded a world.

        ``changes`` are arguments for these episodes alone.
        """
        with self.calls.alone("reset", NEW, READY, CLOSED):
            chosen = as_row_mask("reset_mask", rows, self.num_rows).reshape(self.num_worlds, -1)
            if self.calls.phase != READY and not chosen.all():
                raise ResetNeeded("the first reset must cover every row, with no reset_mask")
            if self.game.rows_end_together and (chosen != chosen[:, :1]).any():
                raise ValueError(
                    f"the rows of a world of {self.game.title} share one episode, so reset_mask "
                    "must have all of them or none"
                )
            seed, usual = clean_seeds(seed, self.num_worlds), self.variants
            variants = usual.changed(self.params, changes) if changes else usual
            if self.closed:
                self._allocate()
                self.streams.move_to(self.engine.state["rng"])
                self.calls.phase = NEW
            try:
                if changes:
                    self.adopt(variants)
                if state is None:
                    seeded = self.begin(seed, chosen)
                else:
                    seeded = worlds.start_from(self, state, seed, chosen)
            finally:
                if changes:
                    self.adopt(usual)
            self.resume()
            return seeded

    def begin(self, seed: Any, chosen: NDArray[np.bool_], holding_bots: bool = False) -> bool:
        """The middle of ``reset``. The caller is ``alone``, and goes on to ``resume``."""
        running, self.calls.phase = self.calls.phase == READY, NEW
        seeded = self.streams.begin(seed, np.asarray(chosen.any(axis=1)))
        self.engine.go_on(self.game.world_goes_on and running and not (seeded or holding_bots))
        self.engine.reset(chosen.view(np.uint8), holding_bots)  # Ctrl-C can stop it half-way
        self._raise_hook_error()
        return seeded

    def resume(self) -> None:
        """Observes a state that is whole again."""
        self.calls.phase = READY
        self.engine.go_on(self.game.world_goes_on)
        if self.plan.copy:
            self.engine.renew_observations()
        self.engine.observe()
        self._raise_hook_error()

    def step(self, actions: Any, background: bool = False) -> None:
        """Takes one action a row. The caller is ``exclusive`` until it has read the results."""
        if self.calls.phase != READY:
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
        try:
            self.calls.phase = IN_FLIGHT  # first, so that Ctrl-C cannot hide a running step
            self.threads.start()
        except BaseException:
            self.calls.phase = IN_FLIGHT if self.threads.in_flight else READY
            raise

    def wait(self) -> None:
        with self.calls.alone("step_wait", READY, IN_FLIGHT):
            if self.calls.phase != IN_FLIGHT:
                raise NoAsyncCallError("step_wait was called with no step_async before it", "step")
            self.threads.finish()
            self.calls.phase = READY
            self._raise_hook_error()

    def expect_ready(self, call: str) -> None:
        """Refuses ``call`` before a reset, during a step and after ``close``."""
        if self.calls.phase != READY:
            self.calls.expect(call, READY)

    def expect_all_playing(self, advice: str) -> None:
        """Like ``expect_ready``, and refuses to step a row whose episode is over."""
        self.expect_ready("step")
        if (row := self.engine.first_waiting()) >= 0:
            where = f" in row {row}" if self.num_rows > 1 else ""
            raise ResetNeeded(f"the episode{where} has ended: {advice}")

    def bot_actions(self, rows: Any = None) -> NDArray[Any]:
        with self.calls.alone("bot_actions", READY):
            if not self.has_bot:
                raise NotImplementedError(f"{self.game.title} has no bot")
            actions = self.engine.bot_actions(as_row_mask("rows", rows, self.num_rows))
            self._raise_hook_error()
            space = self.game.action_space
            return actions.astype(space.dtype, copy=False) if space.shape else actions

    def states(self) -> NDArray[Any]:
        """The global state of each world."""
        with self.reading("state") as arrays:
            space = self.game.state_space
            if space is None or not self.engine.has_state:
                return self.game.state(arrays)
            check_memory(self.num_worlds * space.low.nbytes, "the state of every world")
            self.engine.observe_states(
                states := np.empty((self.num_worlds, *space.shape), space.dtype)
            )
            self._raise_hook_error()
            return states

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions in each row: all of them, in a game without masks."""
        self.expect_ready("action_masks")
        if self.game.has_action_mask:
            return self.engine.outputs["action_mask"] != 0
        if not (choices := choices_of(self.game.action_space)):
            raise ValueError("continuous actions have no mask")
        return np.ones((self.num_rows, sum(choices)), bool)

    def reading(self, call: str) -> AbstractContextManager[Arrays]:
        """Lends the state at a moment when it is whole and nothing is stepping it."""
        return self.calls.alone(call, READY, lending=self._arrays)

    def close(self) -> None:
        """Waits for a running step, then lets the threads and the memory go until a ``reset``."""
        with self.calls.lock:
            if self.closed:
                return
            self._stop_threads()
            self.threads.use_structs()
            self.calls.phase, self.calls.use_structs = CLOSED, None
            self.streams.put_away()
            self._arrays, self.prepared = MappingProxyType({}), None
            del self.batch, self.engine, self.threads, self._views, self._lent

    # Settings

    def configure(self, changes: dict[str, Any], chosen: Any = None) -> None:
        """``chosen`` names some worlds, or is ``None`` for all."""
        with self.calls.alone("configure", NEW, READY, CLOSED):
            variants, count = self.variants, self.num_worlds
            if chosen is None:
                return self.adopt(variants.changed(self.params, changes))
            chosen = worlds.as_worlds(chosen, count, "worlds")
            used, picks = np.unique(variants.places_of(chosen), return_inverse=True)
            # With no world chosen, the changes are checked all the same.
            olds = [variants.games[place] for place in used] or [self.game]
            games = [self.params.changed(game, changes) for game in olds]
            self.adopt(variants.given(chosen, games, picks, count))

    def seed_from(self, generator: Any) -> None:
        with self.calls.alone("np_random", NEW, READY, CLOSED):
            self.streams.seed_from(generator)

    def set_copy(self, copy: bool) -> None:
        with self.calls.alone("copy", NEW, READY, CLOSED):
            if self.plan.copy and not self.closed:
                self.engine.renew_observations()  # the last ones belong to the caller
            self.plan, self.prepared = dataclasses.replace(self.plan, copy=copy), None

    def adopt(self, variants: Variants) -> None:
        """Takes arguments for each world. The caller is ``alone``."""
        if hasattr(self, "engine"):
            engine, known = self.engine, self._draws
            engine.grow(variants.array_lengths(self._arrays), self._views)
            self._draws = {
                game.config: known.get(game.config) or engine.draw_table(self.params.draws(game))
                for game in variants.games
            }
            engine.set_draws(list(self._draws.values()), variants.places)
        self.variants, self.game = variants, variants.games[0]

    def refit(self, game: Game[Any]) -> None:
        """Goes on with other fixed arguments and the same arrays. The caller is ``alone``."""
        self.variants, self.game = Variants([game]), game
        if self.closed:
            return
        state = self.engine.state
        self._stop_threads()
        self._allocate()
        for name, array in state.items():
            self.engine.state[name][...] = array
        self.streams.move_to(self.engine.state["rng"])
        if self.calls.phase == READY:
            self.engine.refresh()
            self.resume()

    def make_room(self, arrays: Arrays) -> None:
        """Lengthens the arrays that can grow until those of ``arrays`` fit."""
        names = self.game.array_lengths(arrays)
        self.engine.grow({name: arrays[name].shape[1] for name in names}, self._views)

    def _send_time_limit(self) -> None:
        limit = LONGEST_EPISODE if self._time_limit == -1 else self._time_limit
        self.engine.set_time_limit(min(limit, self.game.time_limit or limit))

    # Saved state

    def load(self, variants: Variants, arrays: Arrays) -> None:
        """Takes a state that has passed its checks. The caller is ``alone``."""
        self.make_room(arrays)
        self.engine.grow(variants.array_lengths(arrays), self._views)
        self.calls.phase = NEW  # so an interrupted copy is never stepped
        for name, array in arrays.items():
            room = self.engine.state[name]
            longer = room.shape != array.shape
            room[...] = (
                np.pad(array, [(0, 0), (0, room.shape[1] - array.shape[1])]) if longer else array
            )
        self.engine.refresh()
        self.adopt(variants)
        self.streams.forget_seed()
        self.let_bots_move(np.arange(self.num_worlds))
        self.resume()

    def let_bots_move(self, chosen: NDArray[np.int64]) -> None:
        """Worlds from a batch with other learners may stand at a bot's turn, where no step would
        leave them. The caller is ``alone``, and goes on to ``resume``."""
        game = self.game
        if game.takes_turns and game.rows_end_together and game.num_bots:
            playing = self.engine.state["agents"]["playing"][chosen, : game.num_agents]
            self.calls.phase = NEW  # Ctrl-C can stop it half-way
            self.engine.open_play(chosen[playing.all(axis=1)])
            self._raise_hook_error()

    __reduce__ = saving.reduce
    __setstate__ = saving.set_state

    # Guards

    def _raise_hook_error(self) -> None:
        error = faults.caught.pop() if faults.caught else self.engine.take_error()
        if error is not None:
            self.fail(error)

    def fail(self, error: BaseException) -> NoReturn:
        self.calls.phase = NEW  # the rules stopped half-way
        self.threads.use_structs()
        raise error


# Stored pickles name `Simulation` and `Plan` by this path, after the adapter that imports them.
sys.modules["ocean_envs.core.simulation"] = sys.modules[__name__]


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view
