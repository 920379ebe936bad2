# Copies a caller's actions into the seats. It is part of batch.pyx.

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_IsContiguous
from libc.float cimport FLT_MAX
from libc.math cimport fabsf
from libc.stdint cimport uint32_t
from libc.string cimport strcmp


cdef bint _take_actions(Batch batch, array) except -1:
    """See `Engine.take_actions`. A typed memoryview would take longer than a small step."""
    cdef Py_buffer view
    try:
        PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO)
    except (ValueError, BufferError):  # NumPy has no buffer for some dtypes
        return False
    cdef bint fine = is_plain(batch, &view)
    if fine and batch._num_controls:
        fine = copy_controls(batch, <const float*> view.buf)
    elif fine and batch._num_parts:
        fine = copy_parts(batch, <const int64_t*> view.buf)
    elif fine:
        fine = copy_actions(batch, <const int64_t*> view.buf)
        if not fine:
            batch.actions[:, :] = 0  # a hook may use an action as an index at any time
    PyBuffer_Release(&view)
    return fine


cdef bint is_plain(Batch batch, Py_buffer* view) noexcept:
    cdef int width = batch._num_controls or batch._num_parts
    if view.ndim != 1 + (width > 0) or not PyBuffer_IsContiguous(view, b"C"):
        return False
    if view.shape[0] != batch.num_worlds * batch.num_agents or width and view.shape[1] != width:
        return False
    if batch._num_controls:
        if strcmp(view.format, b"f"):
            return False
    elif view.itemsize != 8 or (strcmp(view.format, b"l") and strcmp(view.format, b"q")):
        return False
    return <size_t> view.buf % view.itemsize == 0


cdef bint copy_actions(Batch batch, const int64_t* actions) noexcept:
    """False if any is out of range."""
    cdef Py_ssize_t seat, learners = batch.num_agents, worlds = batch.num_worlds
    cdef int32_t* seats = &batch.actions[0, 0]
    cdef bint fine = True
    # One long run for each seat, or for the whole batch if it has no bots to step over.
    if batch.num_seats == learners:
        return copy_run(batch, actions, 1, seats, 1, worlds * learners)
    for seat in range(learners):
        fine &= copy_run(batch, actions + seat, learners, seats + seat, batch.num_seats, worlds)
    return fine


cdef inline bint copy_run(
    Batch batch, const int64_t* source, Py_ssize_t source_step, int32_t* target,
    Py_ssize_t target_step, Py_ssize_t count,
) noexcept:
    cdef uint64_t action, outside = 0, last = batch._num_actions - 1
    cdef Py_ssize_t i
    for i in range(count):
        action = source[i * source_step]
        outside |= action | (last - action)
        target[i * target_step] = <int32_t> <uint32_t> action
    return not outside >> 63


cdef bint copy_parts(Batch batch, const int64_t* parts) noexcept:
    """False if any is out of range, and that one is not stored."""
    cdef int world, seat, i
    for world in range(batch.num_worlds):
        for seat in range(batch.num_agents):
            for i in range(batch._num_parts):
                if not 0 <= parts[i] < batch._choices[i]:
                    return False
                batch.action_parts[world, seat, i] = parts[i]
            parts += batch._num_parts
    return True


cdef bint copy_controls(Batch batch, const float* controls) noexcept:
    """Clips them too. False if any is not finite."""
    cdef Py_ssize_t world, count = batch.num_agents * batch._num_controls
    cdef bint finite = True
    if batch.num_seats == batch.num_agents:
        return copy_clipped(batch, controls, &batch.controls[0, 0, 0], batch.num_worlds * count)
    for world in range(batch.num_worlds):
        finite &= copy_clipped(batch, controls + world * count, &batch.controls[world, 0, 0], count)
    return finite


cdef inline bint copy_clipped(
    Batch batch, const float* source, float* target, Py_ssize_t count
) noexcept:
    """In long runs, which the compiler vectorises: the limits are those of many rows."""
    cdef const float* low = &batch._control_low[0]
    cdef const float* high = &batch._control_high[0]
    cdef Py_ssize_t i, run
    cdef int finite = 1
    while count:
        run = min(count, batch._control_low.shape[0])
        for i in range(run):
            finite &= fabsf(source[i]) <= FLT_MAX
            target[i] = min(max(source[i], low[i]), high[i])
        source, target, count = source + run, target + run, count - run
    return finite
