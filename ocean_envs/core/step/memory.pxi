# Counts and allocates a batch's arrays. It is part of batch.pyx.

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer

import math

from ocean_envs.core.spaces import check_struct, choices_of, struct_of
from ocean_envs.core.step.fields import by_field, check_bounds
from ocean_envs.core.limits import check_memory


cdef measure_and_allocate(Batch batch, game):
    batch._measuring, batch._bytes_needed = True, 0
    allocate_all(batch, game)
    check_memory(batch._bytes_needed, "this batch")
    batch._measuring = False
    allocate_all(batch, game)
    connect(batch)


cdef as_dtype(dtype):
    # A compiled module may have its own class for `<Snake[:1]> LAYOUT`, so no `isinstance`.
    return dtype_of(dtype) if hasattr(dtype, "memview") else np.dtype(dtype)


cdef zeros(Batch batch, dtype, tuple shape):
    dtype = as_dtype(dtype)
    if batch._measuring:
        batch._bytes_needed += math.prod(map(int, shape)) * dtype.itemsize
        return None
    return np.zeros(shape, dtype)


cdef allocate_all(Batch batch, game):
    batch._state, batch._reports, batch._bounds, batch._defaults = {}, {}, {}, {}
    rows = batch.num_worlds * batch.num_agents
    seen = observation_dtype(batch, game)
    final_rows = rows if batch._autoreset == SAME_STEP else 0
    batch._outputs = {
        "observations": zeros(batch, seen.base, (rows, *seen.shape)),
        "final_obs": zeros(batch, seen.base, (final_rows, *seen.shape)),
        "action_mask": zeros(batch, np.int8, (rows, batch._mask_size)),
        "final_mask": zeros(batch, np.int8, (final_rows, batch._mask_size)),
        "acting": zeros(batch, bool, (rows if batch._varied else 0,)),
        "rewards": zeros(batch, np.float64, (rows,)),
        "terminated": zeros(batch, bool, (rows,)),
        "truncated": zeros(batch, bool, (rows,)),
        "ended": zeros(batch, bool, (rows,)),
        "episode_return": zeros(batch, np.float64, (rows,)),
        "episode_length": zeros(batch, np.int64, (rows,)),
        "score": zeros(batch, np.float64, (rows,)),
    }
    if batch._measuring:  # Gymnasium's batched space has two bounds and two flags for each entry
        batch._bytes_needed += 2 * rows * (seen.itemsize + math.prod(seen.shape))
    if batch._keeps_final_states:
        space = game.state_space
        batch._outputs["final_state"] = zeros(batch, space.dtype, (batch.num_worlds, *space.shape))
    if batch._has_state and batch._in_python and has_state_space(game):
        space = game.state_space
        batch._outputs["like_state"] = np.zeros((0, *space.shape), space.dtype)

    batch.agents = agents = batch.per_seat("agents", <Agent[:1]> LAYOUT)
    batch.streams = streams = batch.per_world("rng", np.uint64)
    batch.actions = actions = batch.scratch(np.int32, batch.num_seats)
    batch.controls = controls = batch.scratch(np.float32, batch.num_seats, batch._num_controls)
    batch.action_parts = parts = batch.scratch(np.int32, batch.num_seats, batch._num_parts)
    batch._queue = batch.scratch(np.int32, batch.num_seats)
    if batch._in_python and not batch._measuring:
        vars(batch).update(agents=agents, actions=actions, controls=controls, action_parts=parts)
        vars(batch).update(rng=streams[:, None].__getitem__)
    batch._own_bytes = 0
    batch.allocate(game)


cdef observation_dtype(Batch batch, game):
    space, struct = game.observation_space, game.observation_struct
    if struct is not None:
        check_struct(struct := as_dtype(struct), space, f"{game.title}.observation_struct")
        return struct
    if space.shape is None and not batch._in_python:
        raise TypeError(
            f"the observation space of {game.title} is a Dict, so its observation_struct must be "
            "the struct that observe writes: dtype_of(<Seen[:1]> LAYOUT)"
        )
    return struct_of(space)


cdef connect(Batch batch):
    """Points the typed attributes at the arrays that the caller reads."""
    outputs = batch._outputs
    batch._observations = outputs["observations"]
    batch._observations_out = _address(batch._observations)
    batch._observation_size = batch._observations[:1].nbytes
    final = outputs["final_obs"]
    batch._final_observations = final.reshape(len(final), batch._observations[:1].size).view("u1")
    if batch._keeps_final_states:
        batch._final_states = outputs["final_state"].reshape(batch.num_worlds, -1).view("u1")
    batch._acting = outputs["acting"].view("u1")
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
            _address(batch._state[name]), _address(target), target[0].nbytes
        )
        batch._num_reports += 1


cdef char* _address(array) except? NULL:
    """Where a contiguous array keeps its data. The caller keeps the array alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    cdef char* data = <char*> view.buf
    PyBuffer_Release(&view)
    return data
