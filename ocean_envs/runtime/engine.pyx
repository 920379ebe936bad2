"""Everything that the runtime and the adapters do to a batch, but for the step itself.

It checks nothing: `Simulation` does.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ocean_envs.core.batch cimport (
    _FLOAT32, _FLOAT64, _INT32, LAYOUT, Agent, Batch, Draw, _acts, _address, _open_play, _respawn,
    _restart, _take_actions,
)
from ocean_envs.core.rng cimport scramble

import numpy as np

from ocean_envs.core.batch import dtype_of
from ocean_envs.core.limits import check_memory

PARAM_KINDS = {np.dtype("i4"): _INT32, np.dtype("f4"): _FLOAT32, np.dtype("f8"): _FLOAT64}
cdef object ndarray = np.ndarray


@cython.final
cdef class Engine:
    cdef Batch batch
    cdef int seats_between_checks
    cdef readonly object observations       # of the last reset or step
    cdef readonly dict outputs              # its other results, by row
    cdef readonly dict endings, reports     # the info of ended episodes, and the game's part of it
    cdef readonly dict state, bounds, defaults
    cdef readonly bint has_bot, has_state

    def __init__(self, Batch batch not None):
        self.batch, self.has_bot = batch, batch._has_bot
        self.has_state = batch._has_state
        self.observations, self.outputs = batch._observations, batch._outputs
        self.endings, self.reports = batch._endings, batch._reports
        self.state, self.bounds, self.defaults = batch._state, batch._bounds, batch._defaults
        # The work of a reset or a bot goes with the number of seats, or with the size of a world.
        bytes_per_seat = batch._bytes_needed // (batch.num_worlds * batch.num_seats)
        most = 16 if batch._has_turns else 8192  # such bots search
        self.seats_between_checks = min(most, 1 + 2**25 // bytes_per_seat)

    def set_time_limit(self, int64_t steps):
        self.batch._time_limit = steps

    def draw_table(self, draws):
        """For `set_draws`, from a (low, high, shared) for each field of `params`."""
        table = np.zeros(len(draws), dtype_of(<Draw[:1]> LAYOUT))
        for index, (name, (low, high, shared)) in enumerate(draws.items()):
            dtype, offset = self.state["params"].dtype.fields[name]
            if dtype not in PARAM_KINDS:
                raise TypeError(f"params.{name} must be an int32, a float32 or a float64")
            table[index] = (offset, PARAM_KINDS[dtype], shared, low, high)
        return table.tobytes()

    def set_draws(self, list tables, variants):
        """`variants` has the place in `tables` for each world, or is None for the first."""
        cdef Batch batch = self.batch
        joined = bytearray().join([*tables, bytes(sizeof(Draw))])
        batch._draws = np.frombuffer(joined, dtype_of(<Draw[:1]> LAYOUT))
        batch._num_draws, batch._variants = len(tables[0]) // sizeof(Draw), variants
        batch._same_params, draws = None, np.asarray(batch._draws)[:batch._num_draws]
        if variants is None and len(draws) and (draws["low"] == draws["high"]).all():
            same = np.zeros(1, self.state["params"].dtype)
            same[0] = tuple(draws["low"].tolist())
            batch._same_params = same.view(np.uint8)

    def go_on(self, bint flag):
        """Whether a world that would restart keeps running, with its learners spawned anew."""
        self.batch._goes_on = flag

    def reset(self, const uint8_t[:, ::1] chosen, bint holding_bots=False):
        """Starts a new episode in each chosen row. Bots that are held wait for `open_play`."""
        cdef Batch batch = self.batch
        cdef int world, seat, count
        batch._holds_bots = holding_bots
        try:
            with nogil:
                for world in range(batch.num_worlds):
                    self.heed_ctrl_c(world * batch.num_seats, batch.num_seats)
                    count = 0
                    for seat in range(batch.num_agents):
                        if chosen[world, seat]:
                            batch._queue[world, count] = seat
                            count += 1
                    if count == batch.num_agents:
                        _restart(batch, world)
                    elif count:
                        _respawn(batch, world, count)
        finally:
            batch._holds_bots = False

    def open_play(self, const int64_t[::1] worlds):
        cdef Batch batch = self.batch
        cdef int i
        with nogil:
            for i in range(worlds.shape[0]):
                self.heed_ctrl_c(i, 1)
                _open_play(batch, worlds[i])

    def grow(self, lengths, dict views):
        """Lengthens the arrays that are shorter than this, and renews their read-only `views`."""
        cdef Batch batch = self.batch
        short = {name: self.state[name] for name in lengths}
        short = {name: old for name, old in short.items() if old.shape[1] < lengths[name]}
        if not short:
            return
        added = sum([
            len(old) * lengths[name] * old.itemsize - old.nbytes for name, old in short.items()
        ])
        check_memory(batch._bytes_needed + added, "with worlds of that size, this batch")
        longer = {
            name: np.pad(old, [(0, 0), (0, lengths[name] - old.shape[1])])
            for name, old in short.items()
        }
        # No Python code runs from here on, so Ctrl-C cannot leave it half done.
        for name, array in longer.items():
            setattr(batch, name, array)
            self.state[name], views[name] = array, array.view()
            views[name].flags.writeable = False
        batch._bytes_needed += added

    def take_actions(self, actions):
        """Stores one action a row, from an aligned, contiguous int64 or float32 array.

        False for anything else, and if a value is not allowed.
        """
        cdef Batch batch = self.batch
        return type(actions) is ndarray and _take_actions(batch, actions)

    def take_action(self, int action):
        cdef Batch batch = self.batch
        batch.actions[0, 0] = action

    def renew_observations(self):
        """Sends the next observations to a new array, which is cheaper than copying them."""
        cdef Batch batch = self.batch
        self.observations = batch._observations = np.empty_like(self.observations)
        batch._observations_out = _address(batch._observations)

    def refresh(self):
        cdef Batch batch = self.batch
        cdef int world
        with nogil:
            for world in range(batch.num_worlds):
                batch.refresh(world)

    def observe(self):
        cdef Batch batch = self.batch
        with nogil:
            batch._observe_rows(0, batch.num_worlds * batch.num_agents)

    def bot_actions(self, rows):
        """What the bot would do in each of these rows that acts, and zeros in the others."""
        cdef Batch batch = self.batch
        cdef uint8_t[:, ::1] asked = rows.view(np.uint8).reshape(batch.num_worlds, -1)
        cdef int world, seat
        shape = (batch.num_worlds, batch.num_agents)
        cdef int64_t[:, ::1] actions = np.zeros(shape, np.int64)
        cdef float[:, :, ::1] controls = np.zeros((*shape, batch._num_controls), np.float32)
        cdef int32_t[:, :, ::1] parts = np.zeros((*shape, batch._num_parts), np.int32)
        with nogil:
            for world in range(batch.num_worlds):
                for seat in range(batch.num_agents):
                    self.heed_ctrl_c(world * batch.num_agents + seat, 1)
                    if not (asked[world, seat] and _acts(batch, world, seat)):
                        continue
                    if batch._num_controls:
                        batch.bot_controls(world, seat, &controls[world, seat, 0])
                    elif batch._num_parts:
                        batch.bot_parts(world, seat, &parts[world, seat, 0])
                    else:
                        actions[world, seat] = batch.bot_action(world, seat)
        if batch._num_controls:
            width = batch._num_controls
            clipped = np.clip(controls, batch._control_low[:width], batch._control_high[:width])
            return clipped.reshape(-1, width)
        if batch._num_parts:
            return np.array(parts).reshape(-1, batch._num_parts)
        return np.array(actions).reshape(-1)

    def observe_states(self, states):
        """Fills a new array, with a line for each world."""
        cdef Batch batch = self.batch
        cdef char* out = _address(states)
        cdef Py_ssize_t world, size = states[:1].nbytes
        with nogil:
            for world in range(batch.num_worlds):
                batch.observe_state(world, out + world * size)

    def copy_worlds(
        self, Engine origin not None, const int64_t[::1] sources, const int64_t[::1] targets
    ):
        """From arrays of the same shapes, or shorter where they can grow. It is never cut short."""
        cdef Batch batch = self.batch
        cdef Py_ssize_t i
        # A source that is overwritten first must be read beforehand.
        gather = origin is self and overwrites(sources, targets, batch.num_worlds)
        read = np.asarray(sources)
        arrays = {name: array[read] if gather else array for name, array in origin.state.items()}
        if gather:
            sources = np.arange(len(read))
        for name, array in self.state.items():
            copy_lines(arrays[name], array, sources, targets)
        with nogil:
            for i in range(targets.shape[0]):
                batch.refresh(targets[i])

    def first_waiting(self):
        """The first row whose episode is over, or -1."""
        cdef Batch batch = self.batch
        cdef int world, seat
        for world in range(batch.num_worlds):
            for seat in range(batch.num_agents):
                if not batch.agents[world, seat].playing:
                    return world * batch.num_agents + seat
        return -1

    def totals(self, int seat):
        """The episode so far of a seat in the first world."""
        cdef Batch batch = self.batch
        cdef Agent* agent = &batch.agents[0, seat]
        totals = {
            "episode_return": agent.episode_return,
            "episode_length": agent.steps,
            "score": agent.score,
        }
        for name in batch._reports:
            totals[name] = batch._state[name][0, seat].copy()
        return totals

    def take_error(self):
        """What a Python hook raised since the last call, or None."""
        cdef Batch batch = self.batch
        error, batch._error = batch._error, None
        return error

    cdef int heed_ctrl_c(self, int done, int step) except -1 nogil:
        """For a loop over many seats: now and then, raises if Ctrl-C has been pressed."""
        if done and done % self.seats_between_checks < step:
            with gil:
                PyErr_CheckSignals()
        return 0


def seed_streams(uint64_t[::1] streams, const uint64_t[::1] seeds, const uint8_t[::1] chosen):
    cdef Py_ssize_t world
    for world in range(streams.shape[0]):
        if chosen[world]:
            streams[world] = scramble(seeds[world])


include "copies.pxi"
