cdef int count_outputs(const int[::1] choices, const float[::1] log_std) except -1:
    """For an action of parts with these sizes, or else for Gaussian controls."""
    cdef int part, outputs = 0
    if choices is None and log_std is not None:
        return log_std.shape[0]
    if choices is None:
        raise ValueError("an action needs choices or log_std")
    for part in range(choices.shape[0]):
        if choices[part] < 1:
            raise ValueError(f"each part of an action needs a choice, not {choices[part]}")
        outputs += choices[part]
    return outputs


def draw(out, masks, noise, const int[::1] choices, const float[::1] log_std, actions, log_probs):
    """Fills in an action for each row of a network's ``out``, and its log-probability.

    ``choices`` has the size of each part of an action, and ``noise`` a uniform number for each.
    Without them, controls are Gaussian and the noise is normal.
    """
    cdef bint discrete = choices is not None
    cdef int outputs = count_outputs(choices, log_std)
    cdef int parts = choices.shape[0] if discrete else outputs
    cdef Py_ssize_t row = 0, rows = len(out)
    cdef const float* given = <float*> data_of(out, "out", FLOAT32, rows, outputs + 1)
    cdef const float* random = <float*> data_of(noise, "noise", FLOAT32, rows, parts)
    cdef void* drawn = data_of(
        actions, "actions", INT64 if discrete else FLOAT32, rows, parts, True
    )
    cdef float* logs = <float*> data_of(log_probs, "log_probs", FLOAT32, rows, 1, True)
    cdef const uint8_t* mask = NULL
    if masks is not None:
        mask = <uint8_t*> data_of(masks, "masks", UINT8, rows, outputs)
    cdef bytearray memory = bytearray(8 * LANES * outputs)
    cdef float* scratch = <float*> <char*> memory
    with nogil:
        if not discrete:
            draw_gaussian(given, random, &log_std[0], outputs, rows, <float*> drawn, logs, scratch)
        while discrete and row < rows:
            draw_categorical(
                given + row * (outputs + 1), mask + row * outputs if mask else NULL,
                random + row * parts, &choices[0], parts, outputs, min(rows - row, LANES),
                <int64_t*> drawn + row * parts, logs + row, scratch,
            )
            row += LANES


cdef void draw_gaussian(
    const float* out, const float* noise, const float* log_std, int size, Py_ssize_t rows,
    float* controls, float* log_probs, float* std,
) noexcept nogil:
    cdef Py_ssize_t row, j
    cdef float log_prob, log_spread = 0
    for j in range(size):
        std[j] = expf(log_std[j])
        log_spread += log_std[j] + logf(2 * M_PI) / 2
    for row in range(rows):
        log_prob = -log_spread
        for j in range(size):
            controls[j] = out[j] + std[j] * noise[j]
            log_prob -= noise[j] * noise[j] / 2
        log_probs[row] = log_prob
        out, noise, controls = out + size + 1, noise + size, controls + size


cdef void draw_categorical(
    const float* out, const uint8_t* masks, const float* noise, const int* choices, int parts,
    int outputs, int count, int64_t* actions, float* log_probs, float* logs,
) noexcept nogil:
    cdef float* sums = logs + outputs * LANES
    cdef float points[LANES]
    cdef int chosen[LANES]
    cdef Py_ssize_t i, j, part, last
    for i in range(count):
        put_logits(logs + i, out, masks + i * outputs if masks else NULL, outputs)
        log_probs[i], out = 0, out + outputs + 1
    for part in range(parts):
        last = choices[part] - 1
        log_softmax(logs, sums, points, last + 1)
        for j in range(last * LANES):
            sums[j + LANES] += sums[j]
        for i in range(count):  # above 0 and at most the total, so never at an impossible action
            points[i], chosen[i] = (1 - noise[i * parts + part]) * sums[last * LANES + i], 0
        for j in range(last):
            for i in range(count):
                chosen[i] += sums[j * LANES + i] < points[i]
        for i in range(count):
            actions[i * parts + part] = chosen[i]
            log_probs[i] += logs[chosen[i] * LANES + i]
        logs += choices[part] * LANES
