"""The base class of every game's rules. loop.pxi has the loop that calls its hooks."""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memchr

from ocean_envs.core.rng cimport scramble

import math
import sys

import numpy as np

from ocean_envs.core.limits import check_memory


cpdef enum Autoreset:
    NEXT_STEP   # an ended row spawns in the step after
    SAME_STEP   # it spawns at once
    NEVER       # it stays out of the running world until a reset

cdef enum:
    INT32
    FLOAT32
    FLOAT64

PARAM_KINDS = {np.dtype(np.int32): INT32, np.dtype(np.float32): FLOAT32, np.dtype(float): FLOAT64}


cdef object ndarray = np.ndarray
cdef double unread
LAYOUT = &unread


def dtype_of(struct_view):
    """The NumPy dtype of a Cython struct, as in `dtype_of(<Snake[:1]> LAYOUT)`."""
    return np.asarray(struct_view).dtype


cdef char* address(array) except? NULL:
    """Where a contiguous array keeps its data. The caller keeps the array alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    cdef char* data = <char*> view.buf
    PyBuffer_Release(&view)
    return data


cdef int heed_ctrl_c(Batch batch, int done, int step) except -1 nogil:
    """For a loop over many seats: now and then, raises if Ctrl-C has been pressed."""
    if done and done % batch._seats_between_checks < step:
        with gil:
            PyErr_CheckSignals()
    return 0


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
        """Builds a new world with nobody in it. Every seat is spawned next."""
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
        """Optional, in Cython: rebuilds an index of the state that is kept in `scratch`.

        It runs after spawns and after a restore. A step keeps the index up to date itself.
        """

    cdef void step_world(self, int world) noexcept nogil:
        """Moves every playing agent at once, adds rewards and sets `terminated`."""
        with gil:
            call_python(self, "step_world", (world,))

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        """Fills the whole of `out` with what the agent sees, whether or not it is playing."""
        with gil:
            fill_from_python(self, "observe", world, seat, out, self._outputs["observations"])

    cdef void prefetch_seat(self, int world, int seat) noexcept nogil:
        """Optional, in Cython: asks memory for what a seat will need a few rows from now."""

    cdef void legal_actions(self, int world, int seat, int8_t* mask) noexcept nogil:
        """Optional: sets each entry of `mask` to 1 or 0."""
        with gil:
            fill_from_python(self, "legal_actions", world, seat, mask, self._outputs["action_mask"])

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        """The bot's choice in a Discrete action space."""
        with gil:
            action = call_python(self, "bot_action", (world, seat))
            if isinstance(action, (int, np.integer)) and 0 <= action < self._num_actions:
                return action
            self._error = self._error or ValueError(f"bot_action gave {action!r}, not an action")
            return 0

    cdef void bot_controls(self, int world, int seat, float* controls) noexcept nogil:
        """The bot's choice in a Box action space."""
        with gil:
            like = np.asarray(self.controls)[0]
            fill_from_python(self, "bot_controls", world, seat, controls, like)

    # Memory, for `allocate`. Every array starts as zeros.

    def per_world(self, name, dtype, *shape):
        """State of shape (world, *shape). It shows in `arrays` and goes into snapshots."""
        if name in self._state:
            raise ValueError(f"two arrays are called {name!r}")
        self._state[name] = self.scratch(dtype, *shape)
        return self._state[name]

    def per_seat(self, name, dtype, *shape):
        """State of shape (world, seat, *shape).

        The core fills the one called "params" at the start of each episode, from the game's
        arguments with the names of its fields.
        """
        return self.per_world(name, dtype, self.num_seats, *shape)

    def per_cell(self, name, dtype, height, width):
        """State of shape (world, height, width), which the rules index as [world, cell]."""
        array = self.per_world(name, dtype, height, width)
        return None if array is None else array.reshape(self.num_worlds, -1)

    def scratch(self, dtype, *shape):
        """Working space of shape (world, *shape), which is no part of the state or of snapshots."""
        array = zeros(self, dtype, (self.num_worlds, *shape))
        if self._in_python and array is not None and array.dtype.names:
            return array.view(np.recarray)
        return array

    def report(self, name, dtype, *shape):
        """Per-seat state whose entry also goes into the info when an episode ends."""
        if len(self._reports) == MAX_REPORTS:
            raise ValueError(f"a game can report at most {MAX_REPORTS} arrays")
        self._reports[name] = zeros(self, dtype, (self.num_worlds * self.num_agents, *shape))
        return self.per_seat(name, dtype, *shape)

    # The rest is for ocean_envs.core.simulation, which checks what it passes.

    def __init__(self, game, int num_worlds, Autoreset autoreset):
        self.num_worlds = num_worlds
        self.num_agents = game.num_agents
        self.num_seats = game.num_agents + game.num_bots
        self._autoreset, self._respawns = autoreset, autoreset != NEVER
        choose_loop(self)
        self._in_python = hasattr(self, "step_world")
        self._has_mask = game.has_action_mask
        self._prefetches = <void*> self.prefetch_seat != <void*> Batch.prefetch_seat
        space = game.action_space
        if space.shape:
            self._num_controls = space.shape[0]
            self._control_low, self._control_high = space.low.copy(), space.high.copy()
        else:
            self._num_actions = space.n

        self._measuring = True
        allocate_all(self, game)
        check_memory(self._bytes_needed, "this batch")
        # The work of a reset or a bot goes with the number of seats, or with the size of a world.
        bytes_per_seat = self._bytes_needed // (num_worlds * self.num_seats)
        self._seats_between_checks = min(8192, 1 + 2**25 // bytes_per_seat)
        self._measuring = False
        allocate_all(self, game)
        connect(self)

    def _set_draws(self, draws):
        """Takes a (low, high, shared) for each field of `params`."""
        table = np.zeros(len(draws) + 1, dtype_of(<Draw[:1]> LAYOUT))
        for index, (name, (low, high, shared)) in enumerate(draws.items()):
            dtype, offset = self._state["params"].dtype.fields[name]
            if dtype not in PARAM_KINDS:
                raise TypeError(f"params.{name} must be an int32, a float32 or a float64")
            table[index] = (offset, PARAM_KINDS[dtype], shared, low, high)
        self._draws = table
        self._num_draws = len(draws)

    def _seed(self, const uint64_t[::1] seeds, const uint8_t[::1] chosen):
        cdef int world
        for world in range(self.num_worlds):
            if chosen[world]:
                self.streams[world] = scramble(seeds[world])

    def _reset(self, const uint8_t[:, ::1] chosen):
        """Starts a new episode in each chosen row."""
        cdef int world, seat, count
        with nogil:
            for world in range(self.num_worlds):
                heed_ctrl_c(self, world * self.num_seats, self.num_seats)
                count = 0
                for seat in range(self.num_agents):
                    if chosen[world, seat]:
                        self._queue[world, count] = seat
                        count += 1
                if count == self.num_agents:
                    _restart(self, world)
                elif count:
                    respawn(self, world, count)

    def _take_actions(self, actions):
        """Stores one action a row, from an aligned, contiguous int64 or float32 array.

        False for anything else, and if a value is not allowed.
        """
        return type(actions) is ndarray and take_actions(self, actions)

    def _take_action(self, int action):
        self.actions[0, 0] = action

    def _renew_observations(self):
        """Sends the next observations to a new array, which is cheaper than copying them."""
        self._observations = np.empty_like(self._outputs["observations"])
        self._observations_out = address(self._observations)

    def _refresh(self):
        cdef int world
        with nogil:
            for world in range(self.num_worlds):
                self.refresh(world)

    def _observe(self):
        with nogil:
            self._observe_rows(0, self.num_worlds * self.num_agents)

    def _advise(self):
        """What the bot would do in each row."""
        cdef int world, seat
        shape = (self.num_worlds, self.num_agents)
        cdef int64_t[:, ::1] actions = np.zeros(shape, np.int64)
        cdef float[:, :, ::1] controls = np.zeros((*shape, self._num_controls), np.float32)
        with nogil:
            for world in range(self.num_worlds):
                for seat in range(self.num_agents):
                    heed_ctrl_c(self, world * self.num_agents + seat, 1)
                    if not self.agents[world, seat].playing:
                        continue
                    if self._num_controls:
                        self.bot_controls(world, seat, &controls[world, seat, 0])
                    else:
                        actions[world, seat] = self.bot_action(world, seat)
        if self._num_controls:
            clipped = np.clip(controls, self._control_low, self._control_high)
            return clipped.reshape(-1, self._num_controls)
        return np.array(actions).reshape(-1)

    def _any_ended(self):
        return memchr(&self._ended[0], 1, self._ended.shape[0]) != NULL

    def _first_waiting(self):
        """The first row whose episode is over, or -1."""
        cdef int world, seat
        for world in range(self.num_worlds):
            for seat in range(self.num_agents):
                if not self.agents[world, seat].playing:
                    return world * self.num_agents + seat
        return -1

    def _totals(self, int seat):
        """The episode so far of a seat in the first world."""
        cdef Agent* agent = &self.agents[0, seat]
        totals = {
            "episode_return": agent.episode_return,
            "episode_length": agent.steps,
            "score": agent.score,
        }
        for name in self._reports:
            totals[name] = self._state[name][0, seat].copy()
        return totals

    def _take_error(self):
        """What a Python hook raised since the last call, or None."""
        error, self._error = self._error, None
        return error

    cdef void _observe_rows(self, int first, int last) noexcept nogil:
        cdef int world, start, seats = self.num_agents
        for world in range(first // seats, (last + seats - 1) // seats):
            start = world * seats
            _observe_seats(self, world, max(first - start, 0), min(last - start, seats), seats, 0)


# Construction.

cdef choose_loop(Batch batch):
    """The loop that inlined.pxi compiled for this very class, or else the one for any."""
    try:
        batch._loop = <_Loop> <size_t> sys.modules[type(batch).__module__]._inlined_loop(batch)
        batch._inlined = True
    except (KeyError, AttributeError, TypeError):
        batch._loop = _step_worlds


cdef zeros(Batch batch, dtype, tuple shape):
    # Each compiled module has its own class for `<Snake[:1]> LAYOUT`, so `isinstance` cannot tell.
    dtype = dtype_of(dtype) if hasattr(dtype, "memview") else np.dtype(dtype)
    if batch._measuring:
        batch._bytes_needed += math.prod(map(int, shape)) * dtype.itemsize
        return None
    return np.zeros(shape, dtype)


cdef allocate_all(Batch batch, game):
    batch._state, batch._reports, batch._bytes_needed = {}, {}, 0
    rows = batch.num_worlds * batch.num_agents
    space = game.observation_space
    final_rows = rows if batch._autoreset == SAME_STEP else 0
    mask_size = batch._num_actions if batch._has_mask else 0
    batch._outputs = {
        "observations": zeros(batch, space.dtype, (rows, *space.shape)),
        "final_obs": zeros(batch, space.dtype, (final_rows, *space.shape)),
        "action_mask": zeros(batch, np.int8, (rows, mask_size)),
        "final_mask": zeros(batch, np.int8, (final_rows, mask_size)),
        "rewards": zeros(batch, np.float64, (rows,)),
        "terminated": zeros(batch, bool, (rows,)),
        "truncated": zeros(batch, bool, (rows,)),
        "ended": zeros(batch, bool, (rows,)),
        "episode_return": zeros(batch, np.float64, (rows,)),
        "episode_length": zeros(batch, np.int64, (rows,)),
        "score": zeros(batch, np.float64, (rows,)),
    }
    # Gymnasium's batched space holds two bounds and two flags for each entry of each row.
    batch._bytes_needed += 2 * rows * (space.low.nbytes + space.low.size)

    batch.agents = agents = batch.per_seat("agents", <Agent[:1]> LAYOUT)
    batch.streams = streams = batch.per_world("rng", np.uint64)
    batch.actions = actions = batch.scratch(np.int32, batch.num_seats)
    batch.controls = controls = batch.scratch(np.float32, batch.num_seats, batch._num_controls)
    batch._queue = batch.scratch(np.int32, batch.num_seats)
    if batch._in_python and not batch._measuring:
        vars(batch).update(
            agents=agents, actions=actions, controls=controls, rng=streams[:, None].__getitem__
        )
    batch.allocate(game)


cdef connect(Batch batch):
    """Points the typed attributes at the arrays that the caller reads."""
    outputs = batch._outputs
    batch._observations = outputs["observations"]
    batch._observations_out = address(batch._observations)
    batch._observation_size = batch._observations[0].nbytes
    final = outputs["final_obs"]
    batch._final_observations = final.reshape(len(final), batch._observations[0].size).view("u1")
    batch._masks, batch._final_masks = outputs["action_mask"], outputs["final_mask"]
    batch._rewards = outputs["rewards"]
    batch._terminated = outputs["terminated"].view("u1")
    batch._truncated = outputs["truncated"].view("u1")
    batch._ended = outputs["ended"].view("u1")
    batch._returns = outputs["episode_return"]
    batch._lengths = outputs["episode_length"]
    batch._scores = outputs["score"]
    if "params" in batch._state:
        batch._param_bytes = np.asarray(batch._state["params"])[..., None].view("u1")
    totals = ("episode_return", "episode_length", "score")
    batch._endings = {name: outputs[name] for name in totals} | batch._reports
    for name, target in batch._reports.items():
        batch._report_list[batch._num_reports] = Report(
            address(batch._state[name]), address(target), target[0].nbytes
        )
        batch._num_reports += 1


ctypedef Batch Rules  # for loop.pxi
include "loop.pxi"
include "episodes.pxi"
include "inputs.pxi"
include "python_hooks.pxi"
