"""The base class of every game's rules. step/loop.pxi has the loop that calls its hooks."""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t

import sys

import numpy as np


cpdef enum Autoreset:
    NEXT_STEP   # an ended row spawns in the step after
    SAME_STEP   # it spawns at once
    NEVER       # it stays out of the running world until a reset


cdef double unread
LAYOUT = &unread


cdef dict dtypes = {}   # NumPy takes longer to read a format than a small batch takes to make


def dtype_of(struct_view):
    """The NumPy dtype of a Cython struct, as in `dtype_of(<Snake[:1]> LAYOUT)`."""
    view = memoryview(struct_view)
    if (key := (view.format, view.itemsize)) not in dtypes:
        dtypes[key] = np.asarray(view).dtype
    return dtypes[key]


cdef class Batch:
    """Many worlds of one game. Subclass it, in Cython or in Python, and fill in the hooks.

    A world has `num_seats` seats: `num_agents` learners, then the bots. Hooks for different
    worlds may run on different threads, so a hook touches its own world alone. `observe`,
    `legal_actions` and the bot write nothing but their result.

    The hooks below are the defaults. They call the method of the same name on a Python subclass.
    """

    def allocate(self, game):
        """Asks for the game's arrays and keeps what it needs of `game.config`.

        It runs twice. The first run only adds up the memory, and every array is None.
        """

    cdef void reset_world(self, int world) noexcept nogil:
        """Optional: builds a new world with nobody in it. Every seat is spawned next."""
        if self._in_python:
            with gil:
                call_python(self, "reset_world", (world,))

    cdef void spawn(self, int world, int seat) noexcept nogil:
        """Puts an agent into the world, at the start of its episode."""
        with gil:
            call_python(self, "spawn", (world, seat))

    cdef void remove(self, int world, int seat) noexcept nogil:
        """Optional: takes an agent whose episode has ended out of a world that goes on."""
        if self._in_python:
            with gil:
                call_python(self, "remove", (world, seat))

    cdef void refresh(self, int world) noexcept nogil:
        """Optional: rebuilds an index of the state that is kept in `scratch`.

        It runs after spawns and after a restore. A step keeps the index up to date itself.
        """
        if self._in_python:
            with gil:
                call_python(self, "refresh", (world,))

    cdef void step_world(self, int world) noexcept nogil:
        """Moves every playing agent, adds rewards and sets `terminated`."""
        with gil:
            call_python(self, "step_world", (world,))

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        """Fills the whole of `out` with what the agent sees, whether or not it is playing."""
        with gil:
            fill_from_python(self, "observe", (world, seat), out, self._outputs["observations"])

    cdef void prefetch_seat(self, int world, int seat) noexcept nogil:
        """Optional, in Cython: asks memory for what a seat will need a few rows from now."""

    cdef void legal_actions(self, int world, int seat, int8_t* mask) noexcept nogil:
        """Optional: sets each entry of `mask` to 1 or 0."""
        with gil:
            like = self._outputs["action_mask"]
            fill_from_python(self, "legal_actions", (world, seat), mask, like, self._has_roles)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        """Optional: the bot's choice in a Discrete action space."""
        with gil:
            action = call_python(self, "bot_action", (world, seat))
            if isinstance(action, (int, np.integer)) and 0 <= action < self._num_actions:
                return action
            self._error = self._error or ValueError(f"bot_action gave {action!r}, not an action")
            return 0

    cdef void bot_controls(self, int world, int seat, float* controls) noexcept nogil:
        """Optional: the bot's choice in a Box action space."""
        with gil:
            like = np.asarray(self.controls)[0]
            fill_from_python(self, "bot_controls", (world, seat), controls, like)

    cdef void bot_parts(self, int world, int seat, int32_t* parts) noexcept nogil:
        """Optional: the bot's choice in a MultiDiscrete or MultiBinary action space."""
        with gil:
            chosen = np.zeros(self._num_parts, np.int32)
            call_python(self, "bot_parts", (world, seat, chosen))
            if ((chosen < 0) | (chosen >= self._choices)).any():
                self._error = self._error or ValueError(f"bot_parts gave {chosen}, not an action")
            else:
                memcpy(parts, _address(chosen), chosen.nbytes)

    cdef bint is_acting(self, int world, int seat) noexcept nogil:
        """With `takes_turns`: whether this seat is to move. `step_world` moves only such seats."""
        with gil:
            answer = call_python(self, "is_acting", (world, seat))
            return isinstance(answer, (int, np.integer, np.bool_)) and answer != 0

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        """Optional: fills the whole of `out` with the world, as the game's `state_space` says."""
        with gil:
            fill_from_python(self, "observe_state", (world,), out, self._outputs["like_state"])

    # Memory, for `allocate`. Every array starts as zeros.

    def per_world(self, name, dtype, *shape, bounds=None, default=None):
        """State of shape (world, *shape). It shows in `arrays` and goes into snapshots.

        A snapshot is refused unless it keeps to `bounds`: (lowest, highest), or a set or an enum
        of the allowed values. One from before the array existed gets `default`, or else zeros.
        For a struct, each is a dict by field, such as {"x": (0, 9), "target.x": (0, 9)}.
        """
        if name in self._state:
            raise ValueError(f"two arrays are called {name!r}")
        self._state[name] = self.scratch(dtype, *shape)
        self._bounds |= check_bounds(by_field(name, as_dtype(dtype), bounds))
        self._defaults |= by_field(name, as_dtype(dtype), default)
        return self._state[name]

    def per_seat(self, name, dtype, *shape, bounds=None, default=None):
        """State of shape (world, seat, *shape).

        The core fills the one called "params" at the start of each episode, from the game's
        arguments with the names of its fields.
        """
        return self.per_world(name, dtype, self.num_seats, *shape, bounds=bounds, default=default)

    def per_cell(self, name, dtype, height, width, *, bounds=None, default=None):
        """State of shape (world, height, width), which the rules index as [world, cell]."""
        array = self.per_world(name, dtype, height, width, bounds=bounds, default=default)
        return None if array is None else array.reshape(self.num_worlds, -1)

    def scratch(self, dtype, *shape):
        """Working space of shape (world, *shape), which is no part of the state or of snapshots."""
        array = zeros(self, dtype, (self.num_worlds, *shape))
        self._own_bytes += 0 if array is None else array[:1].nbytes
        if self._in_python and array is not None and array.dtype.names:
            return array.view(np.recarray)
        return array

    def report(self, name, dtype, *shape, bounds=None, default=None):
        """Per-seat state whose entry also goes into the info when an episode ends."""
        if len(self._reports) == MAX_REPORTS:
            raise ValueError(f"a game can report at most {MAX_REPORTS} arrays")
        self._reports[name] = zeros(self, dtype, (self.num_worlds * self.num_agents, *shape))
        return self.per_seat(name, dtype, *shape, bounds=bounds, default=default)

    # The rest is for the runtime, which checks what it passes.

    def __init__(self, game, int num_worlds, Autoreset autoreset, bint final_states=False):
        self.num_worlds = num_worlds
        self.num_agents = game.num_agents
        self.num_seats = game.num_agents + game.num_bots
        self._autoreset, self._respawns = autoreset, autoreset != NEVER
        self._in_python = hasattr(self, "step_world")
        self._variants = self._same_params = None
        read_spaces(self, game)
        choose_loop(self)
        compiled = <void*> self.observe_state != <void*> Batch.observe_state
        self._has_state = compiled or self._in_python and hasattr(self, "observe_state")
        self._keeps_final_states = final_states and self._has_state and has_state_space(game)
        compiled = <void*> self.is_acting != <void*> Batch.is_acting
        if self._has_turns and not (compiled or hasattr(self, "is_acting")):
            raise TypeError(f"{game.title} takes turns, so its rules need the hook is_acting")
        if compiled and not self._has_turns:
            raise TypeError(f"the rules of {game.title} have is_acting, so it needs takes_turns")
        self._has_bot = has_bot(self)
        if game.num_bots and not self._has_bot:
            raise ValueError(f"{game.title} has no bot, so num_bots must be 0, not {game.num_bots}")
        measure_and_allocate(self, game)
        if <void*> self.prefetch_seat != <void*> Batch.prefetch_seat:
            # So many worlds outgrow the caches, and memory answers later.
            self._worlds_ahead = 12 if num_worlds >= 2**14 else 4

    cdef void _observe_rows(self, int first, int last) noexcept nogil:
        cdef int world, start, seats = self.num_agents
        for world in range(first // seats, (last + seats - 1) // seats):
            start = world * seats
            if self._varied:
                observe_varied(self, world, max(first - start, 0), min(last - start, seats))
            else:
                _observe_seats(
                    self, world, max(first - start, 0), min(last - start, seats), seats, 0
                )


cdef choose_loop(Batch batch):
    """The loop that inlined.pxi or rules.pxi compiled for this very class, or else one for any."""
    if batch._varied:
        batch._loop = _step_varied
        return
    try:
        loop = sys.modules.get(type(batch).__module__)._inlined_loop(batch)
        batch._loop, batch._inlined = <_Loop> <size_t> loop, True
    except (AttributeError, TypeError):
        batch._loop = _step_worlds


cdef void _step_worlds(Batch batch, int first, int last, bint observe) noexcept nogil:
    _advance_all(batch, first, last, observe, batch.num_agents, batch.num_seats)


cdef bint has_state_space(game) except -1:
    if game.state_space is None:
        raise TypeError(f"the rules of {game.title} have observe_state, so it needs a state_space")
    return True


cdef bint has_bot(Batch batch) except -1:
    if batch._num_parts:
        return <void*> batch.bot_parts != <void*> Batch.bot_parts or hasattr(batch, "bot_parts")
    if batch._num_controls:
        compiled = <void*> batch.bot_controls != <void*> Batch.bot_controls
        return compiled or hasattr(batch, "bot_controls")
    return <void*> batch.bot_action != <void*> Batch.bot_action or hasattr(batch, "bot_action")


ctypedef Batch Rules  # for loop.pxi

include "step/memory.pxi"
include "step/loop.pxi"
include "step/episodes.pxi"
include "step/seats.pxi"
include "step/inputs.pxi"
include "step/python_hooks.pxi"
