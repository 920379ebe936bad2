"""The base class of every game's rules, and the loop that runs episodes around them."""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport isfinite
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy, memset

from ocean_envs.core.rng cimport below, scramble, uniform

import math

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


def dtype_of(struct_view):
    """The NumPy dtype of a Cython struct: `dtype_of(<Snake[:1]> &snake)`."""
    return np.asarray(struct_view).dtype


cdef Agent an_agent
cdef Draw a_draw
AGENT = dtype_of(<Agent[:1]> &an_agent)
DRAW = dtype_of(<Draw[:1]> &a_draw)


cdef char* address(array) except? NULL:
    """Where a contiguous array keeps its data. The caller keeps the array alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    cdef char* data = <char*> view.buf
    PyBuffer_Release(&view)
    return data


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
        self._autoreset = autoreset
        self._in_python = hasattr(self, "step_world")
        self._has_mask = game.has_action_mask
        space = game.action_space
        if space.shape:
            self._num_controls = space.shape[0]
            self._control_low, self._control_high = space.low.copy(), space.high.copy()
        else:
            self._num_actions = space.n

        self._measuring = True
        allocate_all(self, game)
        check_memory(self._bytes_needed, "this batch")
        self._measuring = False
        allocate_all(self, game)
        connect(self)

    def _set_draws(self, draws):
        """Takes a (low, high, shared) for each field of `params`."""
        table = np.zeros(len(draws) + 1, DRAW)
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
                count = 0
                for seat in range(self.num_agents):
                    if chosen[world, seat]:
                        self._queue[world, count] = seat
                        count += 1
                if count == self.num_agents:
                    restart(self, world)
                elif count:
                    respawn(self, world, count)

    def _take_actions(self, const int64_t[::1] actions):
        """Stores one action a row. False if any is out of range."""
        cdef Py_ssize_t seat, learners = self.num_agents
        cdef bint fine = True
        # One long run for each seat, or for the whole batch if it has no bots to step over.
        if self.num_seats == learners:
            return copy_actions(self, &actions[0], 1, &self.actions[0, 0], 1, actions.shape[0])
        for seat in range(learners):
            fine &= copy_actions(
                self, &actions[seat], learners, &self.actions[0, seat], self.num_seats,
                self.num_worlds,
            )
        return fine

    def _take_action(self, int action):
        self.actions[0, 0] = action

    def _take_controls(self, const float[:, ::1] controls):
        """Stores one line of controls a row, clipped. False if any is not finite."""
        cdef int world, seat, i
        cdef float value
        cdef bint finite = True
        for world in range(self.num_worlds):
            for seat in range(self.num_agents):
                for i in range(self._num_controls):
                    value = controls[world * self.num_agents + seat, i]
                    finite &= isfinite(value) != 0
                    self.controls[world, seat, i] = min(
                        max(value, self._control_low[i]), self._control_high[i]
                    )
        return finite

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

    cdef void _step_worlds(self, int first, int last, bint observe) noexcept nogil:
        clear_outputs(self, first * self.num_agents, last * self.num_agents)
        # The same call each time: given constants, the compiler drops the loops over seats.
        if self.num_seats == 1:
            advance_all(self, first, last, observe, 1, 1)
        elif self.num_seats == 2 and self.num_agents == 1:
            advance_all(self, first, last, observe, 1, 2)
        else:
            advance_all(self, first, last, observe, self.num_agents, self.num_seats)

    cdef void _observe_rows(self, int first, int last) noexcept nogil:
        cdef int row, world = first // self.num_agents, seat = first % self.num_agents
        for row in range(first, last):
            observe_row(self, world, seat, row)
            seat += 1
            if seat == self.num_agents:
                world, seat = world + 1, 0


cdef inline bint copy_actions(
    Batch batch, const int64_t* source, Py_ssize_t source_step, int32_t* target,
    Py_ssize_t target_step, Py_ssize_t count,
) noexcept nogil:
    cdef uint64_t action, outside = 0, last = batch._num_actions - 1
    cdef Py_ssize_t i
    for i in range(count):
        action = source[i * source_step]
        outside |= action | (last - action)
        target[i * target_step] = <int32_t> <uint32_t> action
    return not outside >> 63


# Episodes. These are functions so that the compiler can inline them: a method is a virtual call.

cdef inline void advance_all(
    Batch batch, int first, int last, bint observe, int learners, int seats
) noexcept nogil:
    cdef int world, seat
    for world in range(first, last):
        advance(batch, world, learners, seats)
        if observe:
            for seat in range(learners):
                observe_row(batch, world, seat, world * learners + seat)


cdef inline void advance(Batch batch, int world, int learners, int seats) noexcept nogil:
    """One step of one world, with its endings and autoresets."""
    cdef Agent* agents = &batch.agents[world, 0]
    cdef int seat, waiting = 0, ended = 0

    for seat in range(learners):
        if not agents[seat].playing:
            batch._rewards[world * learners + seat] = 0
            batch._queue[world, waiting] = seat
            waiting += 1
    if waiting == learners and batch._autoreset != NEVER:
        restart(batch, world)
        return
    if waiting:
        clear_seats(batch, world, waiting)
    for seat in range(learners, seats):
        if agents[seat].playing:
            ask_bot(batch, world, seat)

    batch.step_world(world)

    cdef double* rewards = &batch._rewards[world * learners]
    cdef int64_t time_limit = batch._time_limit
    for seat in range(learners):
        if agents[seat].playing:
            rewards[seat] = count_step(&agents[seat])
            if agents[seat].terminated or agents[seat].steps >= time_limit:
                end_episode(batch, &agents[seat], world, seat)
                ended += 1
    cdef int queued = waiting if waiting and batch._autoreset != NEVER else 0
    for seat in range(learners, seats):
        if agents[seat].playing:
            count_step(&agents[seat])
        if agents[seat].terminated or not agents[seat].playing:
            batch._queue[world, queued] = seat
            queued += 1
    if queued or ended:
        refill_seats(batch, world, queued, ended)


cdef void clear_seats(Batch batch, int world, int waiting) noexcept nogil:
    """Before a step, the `waiting` rows in the queue leave."""
    cdef int seat, i
    for i in range(waiting):
        seat = batch._queue[world, i]
        if batch.agents[world, seat].leaving:
            take_out(batch, world, seat)


cdef inline void ask_bot(Batch batch, int world, int seat) noexcept nogil:
    cdef int i
    cdef float* controls
    if batch._num_controls:
        controls = &batch.controls[world, seat, 0]
        batch.bot_controls(world, seat, controls)
        for i in range(batch._num_controls):
            controls[i] = min(max(controls[i], batch._control_low[i]), batch._control_high[i])
    else:
        batch.actions[world, seat] = batch.bot_action(world, seat)


cdef inline double count_step(Agent* agent) noexcept nogil:
    cdef double reward = agent.reward
    agent.reward = 0
    agent.episode_return += reward
    agent.steps += 1
    return reward


cdef void end_episode(Batch batch, Agent* agent, int world, int seat) noexcept nogil:
    cdef Py_ssize_t row = world * batch.num_agents + seat, index = world * batch.num_seats + seat
    cdef Report* report
    cdef int i
    agent.playing, agent.leaving = False, True
    batch._ended[row] = True
    batch._terminated[row] = agent.terminated != 0
    batch._truncated[row] = agent.steps >= batch._time_limit
    batch._returns[row] = agent.episode_return
    batch._lengths[row] = agent.steps
    batch._scores[row] = agent.score
    for i in range(batch._num_reports):
        report = &batch._report_list[i]
        memcpy(report.target + row * report.size, report.source + index * report.size, report.size)


cdef void refill_seats(Batch batch, int world, int queued, int ended) noexcept nogil:
    """After a step, spawns the `queued` seats (waiting rows and dead bots) and SAME_STEP rows."""
    cdef int seat
    cdef Py_ssize_t row
    if queued and ended < batch.num_agents:
        respawn(batch, world, queued)
    if not ended or batch._autoreset != SAME_STEP:
        return

    queued = 0
    for seat in range(batch.num_agents):
        if not batch.agents[world, seat].playing:
            row = world * batch.num_agents + seat
            batch.observe(world, seat, &batch._final_observations[row, 0])
            if batch._has_mask:
                batch.legal_actions(world, seat, &batch._final_masks[row, 0])
            batch._queue[world, queued] = seat
            queued += 1
    if ended == batch.num_agents:
        restart(batch, world)
    else:
        respawn(batch, world, queued)


cdef inline void take_out(Batch batch, int world, int seat) noexcept nogil:
    batch.agents[world, seat].playing = batch.agents[world, seat].leaving = False
    batch.remove(world, seat)


cdef void restart(Batch batch, int world) noexcept nogil:
    cdef int seat
    memset(&batch.agents[world, 0], 0, batch.num_seats * sizeof(Agent))
    for seat in range(batch.num_seats):
        draw_params(batch, world, seat, seat == 0)
        batch._queue[world, seat] = seat
    batch.reset_world(world)
    spawn_queue(batch, world, batch.num_seats)


cdef void respawn(Batch batch, int world, int count) noexcept nogil:
    """Starts new episodes for the first `count` seats in the queue, in the running world."""
    cdef int i, seat
    for i in range(count):
        seat = batch._queue[world, i]
        if batch.agents[world, seat].playing or batch.agents[world, seat].leaving:
            take_out(batch, world, seat)
        draw_params(batch, world, seat, False)
    spawn_queue(batch, world, count)


cdef inline void spawn_queue(Batch batch, int world, int count) noexcept nogil:
    cdef int32_t* queue = &batch._queue[world, 0]
    cdef int i, other
    # Shuffled, so that a low row is not first in line when room is short.
    for i in range(count - 1, 0, -1):
        other = below(batch.rng(world), i + 1)
        queue[i], queue[other] = queue[other], queue[i]
    for i in range(count):
        memset(&batch.agents[world, queue[i]], 0, sizeof(Agent))
        batch.agents[world, queue[i]].playing = True
        batch.spawn(world, queue[i])
    batch.refresh(world)


cdef void draw_params(Batch batch, int world, int seat, bint new_world) noexcept nogil:
    """Fills a seat's `params`. Shared fields are drawn once for a world, into seat 0."""
    cdef int i
    cdef double value
    cdef Draw* draw
    cdef uint8_t* field
    for i in range(batch._num_draws):
        draw = &batch._draws[i]
        field = &batch._param_bytes[world, seat, draw.offset]
        if draw.shared and not new_world:
            if seat:
                memcpy(
                    field, &batch._param_bytes[world, 0, draw.offset],
                    8 if draw.kind == FLOAT64 else 4,
                )
            continue
        value = draw.low
        if draw.high > draw.low and draw.kind == INT32:
            value += below(batch.rng(world), <int> (draw.high - draw.low) + 1)
        elif draw.high > draw.low:
            value = uniform(batch.rng(world), draw.low, draw.high)
        if draw.kind == INT32:
            (<int32_t*> field)[0] = <int32_t> value
        elif draw.kind == FLOAT32:
            (<float*> field)[0] = <float> value
        else:
            (<double*> field)[0] = value


cdef inline void observe_row(Batch batch, int world, int seat, Py_ssize_t row) noexcept nogil:
    batch.observe(world, seat, batch._observations_out + row * batch._observation_size)
    if batch._has_mask:
        batch.legal_actions(world, seat, &batch._masks[row, 0])


cdef void clear_outputs(Batch batch, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """Zeroes what the last step wrote for the rows that it ended."""
    if first == last:
        return
    cdef uint8_t* start = &batch._ended[first]
    cdef uint8_t* found = <uint8_t*> memchr(start, 1, last - first)
    cdef Py_ssize_t row
    cdef Report* report
    cdef int i
    while found != NULL:
        row = first + (found - start)
        batch._returns[row] = batch._scores[row] = 0
        batch._lengths[row] = 0
        for i in range(batch._num_reports):
            report = &batch._report_list[i]
            memset(report.target + row * report.size, 0, report.size)
        if batch._autoreset == SAME_STEP:
            memset(&batch._final_observations[row, 0], 0, batch._observation_size)
            if batch._has_mask:
                memset(&batch._final_masks[row, 0], 0, batch._num_actions)
        found = <uint8_t*> memchr(found + 1, 1, last - row - 1)
    memset(start, 0, last - first)
    memset(&batch._terminated[first], 0, last - first)
    memset(&batch._truncated[first], 0, last - first)


# Construction.

cdef zeros(Batch batch, dtype, tuple shape):
    if batch._measuring:
        batch._bytes_needed += math.prod(map(int, shape)) * np.dtype(dtype).itemsize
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

    batch.agents = agents = batch.per_seat("agents", AGENT)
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
    for name, target in batch._reports.items():
        batch._report_list[batch._num_reports] = Report(
            address(batch._state[name]), address(target), target[0].nbytes
        )
        batch._num_reports += 1


# Games in plain Python. A hook cannot raise through the loop, so the first error is kept, the
# remaining hooks are skipped, and the caller raises it.

cdef call_python(Batch batch, str hook, tuple arguments):
    if batch._error is not None:
        return None
    try:
        if hasattr(batch, hook):
            return getattr(batch, hook)(*arguments)
        if hook != "remove":
            raise NotImplementedError(f"{type(batch).__name__} has no {hook} method")
    except BaseException as error:
        batch._error = error


cdef fill_from_python(Batch batch, str hook, int world, int seat, void* out, like):
    """Lets a Python hook fill an array like one row of `like`, and copies that to `out`."""
    array = np.zeros(like.shape[1:], like.dtype)
    call_python(batch, hook, (world, seat, array[...]))
    memcpy(out, address(array), array.nbytes)
