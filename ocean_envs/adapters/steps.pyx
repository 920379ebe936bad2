"""An API's step as one compiled call, since in a small batch Python would cost the most.

Whatever is unusual goes to `Simulation.step`, which converts it or says what is wrong.
"""

cimport cython
from cpython.dict cimport PyDict_Next
from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_GetItem
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy, memset

from ocean_envs.runtime.calls cimport Calls

from time import time

import numpy as np

from ocean_envs.adapters.observations import row_of
from ocean_envs.core.batch import Autoreset
from ocean_envs.runtime import calls as phases
from ocean_envs.runtime import faults

cdef int READY = phases.READY
cdef list caught = faults.caught


@cython.final
cdef class Output:
    """One array of a step's results, as the caller gets it."""

    cdef object name, array, copy

    def __init__(self, name, array, bint copy):
        self.name, self.array, self.copy = name, array, array.copy if copy else None

    cdef inline get(self):
        return self.array if self.copy is None else self.copy()


@cython.final
cdef class Mask:
    """Gymnasium's `_name` in an info. Wrappers write to those, so each has memory of its own."""

    cdef object name, array, copy
    cdef const uint8_t[::1] source
    cdef uint8_t[::1] target

    def __init__(self, name, source, bint copy):
        self.name, self.array, self.copy = f"_{name}", source.copy(), source.copy if copy else None
        self.source, self.target = source.view(np.uint8), self.array.view(np.uint8)

    cdef inline get(self):
        if self.copy is not None:
            return self.copy()
        memcpy(&self.target[0], &self.source[0], self.source.shape[0])
        return self.array


cdef list masked(dict arrays, rows, bint copy):
    return [(Output(name, array, copy), Mask(name, rows, copy)) for name, array in arrays.items()]


cdef inline dict filled(dict info, list entries):
    for output, mask in entries:
        info[(<Output> output).name] = (<Output> output).get()
        info[(<Mask> mask).name] = (<Mask> mask).get()
    return info


@cython.final
cdef class Steps:
    """All that a step looks up, for as long as the simulation keeps its batch and its plan."""

    cdef Calls calls
    cdef object engine, take_actions, renew, run, take_error
    cdef bint copy, restarts, same_step, has_final_state
    cdef const uint8_t[::1] ended
    cdef Output rewards, terminated, truncated, final_obs
    cdef Mask has_final_obs, has_final_info
    cdef list turn, endings

    def __init__(self, simulation):
        engine, game, plan = simulation.engine, simulation.game, simulation.plan
        outputs, ended, copy = engine.outputs, engine.outputs["ended"], plan.copy
        self.calls, self.engine, self.run = simulation.calls, engine, simulation.threads.step
        self.take_actions, self.take_error = engine.take_actions, engine.take_error
        self.copy, self.renew = copy, engine.renew_observations
        self.restarts = plan.autoreset is not Autoreset.NEVER
        self.same_step = plan.autoreset is Autoreset.SAME_STEP
        self.has_final_state, self.ended = "final_state" in outputs, ended.view(np.uint8)
        self.rewards, self.terminated, self.truncated, self.final_obs = [
            Output(name, outputs[name], copy)
            for name in ("rewards", "terminated", "truncated", "final_obs")
        ]
        self.has_final_obs = Mask("final_obs", ended, copy)
        self.has_final_info = Mask("final_info", ended, copy)
        given = {"action_mask": game.has_action_mask, "acting": game.takes_turns}
        turn = {name: outputs[name] for name in given if given[name]}
        self.turn = masked(turn, np.ones_like(ended), copy)
        last = engine.endings
        if self.same_step and game.has_action_mask:
            last = last | {"action_mask": outputs["final_mask"]}
        self.endings = masked(last, ended, copy)

    cdef inline bint any_ended(self) noexcept:
        return memchr(&self.ended[0], 1, self.ended.shape[0]) != NULL

    cdef int advance(self, simulation, actions) except -1:
        if self.calls.phase != READY or not self.take_actions(actions):
            simulation.step(actions)
            return 0
        if self.copy:
            self.renew()
        self.run()
        if (error := caught.pop() if caught else self.take_error()) is not None:
            simulation.fail(error)
        return 0

    cdef tuple results(self, env):
        cdef dict info = filled({}, self.turn)
        present = env._present
        if not self.any_ended():
            pass
        elif self.same_step:
            info["final_obs"] = self.final_obs.get() if present is None else env._last_seen()
            info["_final_obs"] = self.has_final_obs.get()
            if self.has_final_state:
                info["final_state"] = env._last_states()
                info["_final_state"] = info["_final_obs"].copy()
            info["final_info"] = filled({}, self.endings)
            info["_final_info"] = self.has_final_info.get()
        else:
            filled(info, self.endings)
        if env.render_mode is not None:
            env._show()
        observations = self.engine.observations
        if present is not None:
            observations = present(observations)
        return observations, self.rewards.get(), self.terminated.get(), self.truncated.get(), info


cdef inline Steps steps_of(simulation, call):
    if (steps := simulation.prepared) is None:
        simulation.expect_ready(call)
        steps = simulation.prepared = Steps(simulation)
    return <Steps?> steps


def step(self, actions):
    """Takes one action a row, and returns what Gymnasium's `VectorEnv.step` does."""
    simulation = self._simulation
    cdef Calls calls = <Calls?> simulation.calls
    cdef Steps steps
    calls.take_lock("step")
    try:
        steps = steps_of(simulation, "step")
        if not steps.restarts:
            self._expect_all_playing()
        steps.advance(simulation, actions)
        return steps.results(self)
    finally:
        calls.lock.release()


def results(env):
    """What `step` returns, for a step that has ended in the background."""
    return steps_of(env._simulation, "step_wait").results(env)


def turn_info(env):
    """Who may do what in the next step."""
    return filled({}, steps_of(env._simulation, "reset").turn)


cdef extern from "Python.h":
    Py_ssize_t holders_of "Py_REFCNT"(PyObject* item)
    Py_ssize_t size_of "PyDict_GET_SIZE"(PyObject* table)

cdef str CUT_SHORT = "TimeLimit.truncated"
cdef dict ENDING = dict.fromkeys(
    [CUT_SHORT, "episode_return", "episode_length", "score", "terminal_observation", "episode"]
)
cdef object FLOAT32 = np.dtype(np.float32)


@cython.final
cdef class Sb3Steps:
    """The same for SB3, which wants a dict for each row.

    Making those costs more than a step, so one is given out again if nothing else holds it and it
    is as it was made.
    """

    cdef Steps steps
    cdef list older, newer  # a caller still holds the last step's while it takes the next
    cdef object dtype, ended, final_obs
    cdef dict reports
    cdef bint has_masks
    cdef const uint8_t[::1] terminated
    cdef const double[::1] returns, scores
    cdef const int64_t[::1] lengths

    def __init__(self, env):
        self.steps, game = Steps(env._simulation), env.game
        self.older, self.newer = [None] * env.num_envs, [None] * env.num_envs
        self.dtype, outputs = env.observation_space.dtype, self.steps.engine.outputs
        self.has_masks = game.has_action_mask or game.takes_turns
        self.final_obs, self.reports = outputs["final_obs"], self.steps.engine.reports
        self.terminated, self.lengths = outputs["terminated"].view("u1"), outputs["episode_length"]
        self.ended = outputs["ended"]
        self.returns, self.scores = outputs["episode_return"], outputs["score"]

    cdef tuple results(self, env):
        cdef list infos = self.plain_infos()
        ended = self.ended.copy()
        if self.steps.any_ended():
            self.add_endings(env, infos, ended.nonzero()[0])
        if self.has_masks:
            env._add_masks(infos, ended)
        if env.render_mode is not None:
            env._show()
        observations = self.shown(env, self.steps.engine.observations)
        return observations, self.steps.rewards.array.astype(FLOAT32), ended, infos

    cdef inline shown(self, env, written):
        if env._present is None and self.dtype is not None:
            return written if written.dtype is self.dtype else written.astype(self.dtype)
        return env._shown(written)

    cdef list plain_infos(self):
        cdef list infos = self.older
        cdef Py_ssize_t row
        self.older, self.newer = self.newer, infos
        for row in range(len(infos)):
            if not is_spare(PyList_GET_ITEM(infos, row)):
                infos[row] = {CUT_SHORT: False}
        return infos[:]

    cdef add_endings(self, env, list infos, rows):
        cdef Py_ssize_t row, place = 0
        cdef dict info
        last, seconds = self.shown(env, self.final_obs.take(rows, 0)), time() - env._started
        if self.dtype is None:
            last = [row_of(env.observation_space, last, i) for i in range(len(rows))]
        for row in rows.tolist():
            total, length = <object> self.returns[row], <object> self.lengths[row]
            infos[row] = info = ENDING.copy()
            info[CUT_SHORT], info["score"] = not self.terminated[row], self.scores[row]
            info["episode_return"], info["episode_length"] = total, length
            info["terminal_observation"] = PySequence_GetItem(last, place)
            info["episode"] = {"r": total, "l": length, "t": seconds}
            for name, values in self.reports.items():
                info[name] = values[row].copy()
            place += 1


cdef inline Sb3Steps sb3_steps_of(env, simulation):
    if (steps := simulation.prepared) is None:
        simulation.expect_ready("step")
        steps = simulation.prepared = Sb3Steps(env)
    return <Sb3Steps?> steps


def sb3_step(self, actions):
    """Takes one action a row, and returns what SB3's `VecEnv.step` does."""
    simulation = self._simulation
    cdef Calls calls = <Calls?> simulation.calls
    cdef Sb3Steps steps
    calls.take_lock("step")
    try:
        steps = sb3_steps_of(self, simulation)
        steps.steps.advance(simulation, actions)
        return steps.results(self)
    finally:
        calls.lock.release()


def sb3_results(env):
    """What `sb3_step` returns, for a step that has ended in the background."""
    return sb3_steps_of(env, env._simulation).results(env)


cdef inline bint is_spare(PyObject* info) noexcept:
    cdef PyObject* key
    cdef PyObject* value
    cdef Py_ssize_t place = 0
    if not is_spare_dict(info, 1):
        return False
    PyDict_Next(<dict> info, &place, &key, &value)
    return key == <PyObject*> CUT_SHORT and <object> value is False


cdef inline bint is_spare_dict(PyObject* info, Py_ssize_t size) noexcept:
    return holders_of(info) == 1 and info != <PyObject*> None and size_of(info) == size


include "by_name.pxi"
