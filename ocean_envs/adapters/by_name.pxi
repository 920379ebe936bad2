# The step of PettingZoo's APIs, between one world's arrays and dicts by agent. It is part of
# steps.pyx. `playing` gives the seat of each agent whose episode goes on.

from cpython.long cimport PyLong_AsLongAndOverflow

cdef extern from *:
    """
    /* How every NumPy lays out an array, since its own headers compile this into their users. */
    typedef struct {
        PyObject_HEAD
        char *data; int ndim; Py_ssize_t *shape, *strides; PyObject *base, *dtype; int flags;
        PyObject *weak_references;
    } OceanArray;
    """
    ctypedef struct Array "OceanArray":
        char* data
        int ndim, flags
        Py_ssize_t* shape
        PyObject* dtype
        PyObject* weak_references

cdef object INT64 = np.int64, INTEGER = np.integer


@cython.final
cdef class NamedSteps:
    """Copying a dict is far quicker than filling one, so the results are copies of those here.

    As for SB3, an array or an info is given out again if it is unchanged and has no other holder.
    """

    cdef Steps steps
    cdef list names
    cdef dict playing, falses, zeros
    cdef tuple older, newer     # each the observations and the infos of a step
    cdef Py_ssize_t most        # how many were playing when all those were made
    cdef Py_ssize_t choices, row_bytes
    cdef object actions, blank
    cdef int64_t[::1] chosen
    cdef const double[::1] rewards
    cdef const uint8_t[::1] terminated, truncated

    def __init__(self, env):
        self.steps, self.names, game = Steps(env._simulation), list(env._seats), env.game
        outputs, space = self.steps.engine.outputs, game.action_space
        self.older = self.newer = {}, {}
        self.choices = space.n if space.shape == () and game.seat_spaces is None else 0
        self.chosen = self.actions = np.zeros(len(self.names), np.int64)
        self.blank = self.steps.engine.observations[0, ...].copy()
        self.row_bytes, self.rewards = self.blank.nbytes, outputs["rewards"]
        self.terminated = outputs["terminated"].view("u1")
        self.truncated = outputs["truncated"].view("u1")

    cdef bint take(self, actions, dict playing) except -1:
        """Notes a plain dict of valid discrete actions. False for anything else, wrong or not."""
        cdef Py_ssize_t seat, place = 0
        cdef PyObject* key
        cdef PyObject* value
        cdef int overflow
        if type(actions) is not dict or len(<dict> actions) != len(playing):
            return False
        memset(&self.chosen[0], 0, self.chosen.shape[0] * sizeof(int64_t))
        for name, seat in playing.items():
            in_order = PyDict_Next(actions, &place, &key, &value) and key == <PyObject*> name
            action = <object> value if in_order else (<dict> actions).get(name)
            if type(action) is not int and type(action) is not INT64:
                if not isinstance(action, INTEGER) or action.dtype.kind == "m":
                    return False
            self.chosen[seat] = PyLong_AsLongAndOverflow(action, &overflow)   # -1 if too large
            if not 0 <= self.chosen[seat] < self.choices:
                return False
        return True

    cdef tuple results(self, dict playing):
        """The five dicts. Agents whose episodes the step ended leave `playing`."""
        # A copy is quick only until a third of the entries are deleted.
        if playing is not self.playing or 4 * len(playing) < 3 * self.most:
            self.playing, self.most = playing, len(playing)
            self.falses, self.zeros = dict.fromkeys(playing, False), dict.fromkeys(playing, 0.0)
            self.older = only(playing, self.older[0]), only(playing, self.older[1])
            self.newer = only(playing, self.newer[0]), only(playing, self.newer[1])
        self.older, self.newer = self.newer, self.older
        cdef dict observations = self.observations(self.newer[0]), infos = emptied(self.newer[1])
        cdef dict rewards = self.zeros.copy()
        cdef dict terminated = self.falses.copy(), truncated = self.falses.copy()
        cdef Py_ssize_t seat
        if self.steps.turn:
            for name, seat in playing.items():
                infos[name] = info_of(self.steps, seat, False)
        for seat in range(len(self.names)):
            if self.rewards[seat]:
                rewards[self.names[seat]] = self.rewards[seat]
            if self.steps.ended[seat]:
                name = self.names[seat]
                infos[name] = info_of(self.steps, seat, True)
                terminated[name] = <bint> self.terminated[seat]
                truncated[name] = <bint> self.truncated[seat]
                for table in (playing, self.falses, self.zeros) + self.older + self.newer:
                    del table[name]
        return observations, rewards, terminated, truncated, infos

    cdef dict observations(self, dict arrays):
        """`arrays` has the keys of `playing`, in its order."""
        cdef Py_ssize_t seat, place = 0
        cdef PyObject* array
        written = self.steps.engine.observations
        for name, seat in self.playing.items():
            PyDict_Next(arrays, &place, NULL, &array)
            if not is_spare_array(array, <Array*> <PyObject*> self.blank):
                arrays[name] = new = self.blank.copy()
                array = <PyObject*> new
            row = (<Array*> <PyObject*> written).data + seat * self.row_bytes
            memcpy((<Array*> array).data, row, self.row_bytes)
        return arrays.copy()


cdef dict only(dict playing, dict table):
    return {name: table.get(name) for name in playing}


cdef dict emptied(dict infos):
    cdef Py_ssize_t place = 0
    cdef PyObject* name
    cdef PyObject* info
    while PyDict_Next(infos, &place, &name, &info):
        if not is_spare_dict(info, 0):
            infos[<object> name] = {}
    return infos.copy()


cdef inline bint is_spare_array(PyObject* given, Array* blank) noexcept:
    """It owns its memory, so a view of it would be a holder too."""
    cdef Array* array = <Array*> given
    cdef int axis
    if holders_of(given) != 1 or given == <PyObject*> None or array.weak_references != NULL:
        return False
    if array.ndim != blank.ndim or array.dtype != blank.dtype or array.flags != blank.flags:
        return False
    for axis in range(blank.ndim):
        if array.shape[axis] != blank.shape[axis]:
            return False
    return True


cdef dict info_of(Steps steps, int seat, bint ended):
    cdef dict info = steps.engine.totals(seat) if ended else {}
    for output, _ in steps.turn:
        values = (<Output> output).array
        info[(<Output> output).name] = values[seat].copy() if values.ndim > 1 else values.item(seat)
    return info


cdef inline NamedSteps named_steps_of(env, simulation):
    if (steps := simulation.prepared) is None:
        steps = simulation.prepared = NamedSteps(env)
    return <NamedSteps?> steps


def agent_info(env, int seat, bint ended):
    return info_of(named_steps_of(env, env._simulation).steps, seat, ended)


cpdef tuple step_agents(env, actions):
    """The caller is `exclusive`, and has made sure that there are agents to step."""
    simulation, playing = env._simulation, env._playing
    cdef NamedSteps named = named_steps_of(env, simulation)
    if named.take(actions, playing):
        named.steps.advance(simulation, named.actions)
    else:
        simulation.step(env._as_rows(actions))
    results = named.results(playing)
    if env._converts:
        env._convert(results[0], results[4])
    if env.render_mode == "human":
        env._show(env._followed())
    return results


def parallel_step(self, actions):
    """Takes an action for each agent, and returns what PettingZoo's `ParallelEnv.step` does."""
    cdef Calls calls = <Calls?> self._simulation.calls
    calls.take_lock("step")
    try:
        if not (calls.phase == READY and self._playing and self.agents) and self._is_over(actions):
            return {}, {}, {}, {}, {}
        results = step_agents(self, actions)
        self.agents = list(self._playing)
        return results
    finally:
        calls.lock.release()
