# Between one world's arrays and PettingZoo's dicts, where Python's loops would outlast the step.
# `playing` gives the seat of each agent whose episode goes on. It is part of engine.pyx.

from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.sequence cimport PySequence_GetItem

cdef object integer = np.integer

cdef enum:
    # Observations are views of one array, unless that keeps this many bytes of ended rows alive.
    MOST_WASTED = 4096


def take_named_actions(Engine engine not None, actions, dict playing not None):
    """Stores a plain dict of valid discrete actions. False for anything else, wrong or not."""
    cdef Batch batch = engine.batch
    cdef int seat, overflow
    cdef long chosen
    if type(actions) is not dict or len(actions) != len(playing):
        return False
    if batch._num_controls or batch._num_parts or batch._has_roles:
        return False
    for seat in range(batch.num_agents):
        batch.actions[0, seat] = 0
    for name, seat in playing.items():
        action = (<dict> actions).get(name)
        if type(action) is not int and isinstance(action, integer) and action.dtype.kind != "m":
            action = int(action)
        if type(action) is not int:
            return False
        chosen = PyLong_AsLongAndOverflow(action, &overflow)   # -1 if it is too large
        if not 0 <= chosen < batch._num_actions:
            return False
        batch.actions[0, seat] = chosen
    return True


cpdef dict info_of(Engine engine, int seat, bint ended):
    cdef dict result = engine.totals(seat) if ended else {}
    if engine.batch._has_mask:
        result["action_mask"] = engine.outputs["action_mask"][seat].copy()
    if engine.batch._has_turns:
        result["acting"] = <bint> engine.batch._acting[seat]
    return result


def named_results(Engine engine not None, dict playing not None):
    """The five dicts of a step. Agents whose episodes it ended leave `playing`."""
    cdef Batch batch = engine.batch
    # Copying a dict is far quicker than filling one, until a third of its entries are deleted.
    if playing is not engine.named or 4 * len(playing) < 3 * engine.first_named:
        engine.falses, engine.zeros = dict.fromkeys(playing, False), dict.fromkeys(playing, 0.0)
        engine.named, engine.first_named = playing, len(playing)
    cdef dict terminated = engine.falses.copy(), rewards = engine.zeros.copy()
    cdef dict observations = rewards.copy(), infos = rewards.copy(), truncated = terminated.copy()
    cdef bint copy = (batch.num_agents - len(playing)) * batch._observation_size > MOST_WASTED
    cdef Py_ssize_t seat, place = 0
    cdef list ended = []
    rows = batch._observations[list(playing.values())] if copy else batch._observations
    for name, seat in playing.items():
        observations[name] = PySequence_GetItem(rows, place if copy else seat)
        if batch._rewards[seat]:
            rewards[name] = batch._rewards[seat]
        infos[name] = info_of(engine, seat, batch._ended[seat])
        if batch._ended[seat]:
            terminated[name] = <bint> batch._terminated[seat]
            truncated[name] = <bint> batch._truncated[seat]
            ended.append(name)
        place += 1
    for name in ended:
        del playing[name], engine.falses[name], engine.zeros[name]
    return observations, rewards, terminated, truncated, infos
