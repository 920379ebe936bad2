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
    cdef int j, parts = choices.shape[0] if discrete else outputs
    cdef Py_ssize_t row, rows = len(out)
    cdef const float* given = <float*> data_of(out, "out", FLOAT32, rows, outputs + 1)
    cdef const float* random = <float*> data_of(noise, "noise", FLOAT32, rows, parts)
    cdef void* drawn = data_of(
        actions, "actions", INT64 if discrete else FLOAT32, rows, parts, True
    )
    cdef float* logs = <float*> data_of(log_probs, "log_probs", FLOAT32, rows, 1, True)
    cdef const uint8_t* mask = NULL
    if masks is not None:
        mask = <uint8_t*> data_of(masks, "masks", UINT8, rows, outputs)
    cdef bytearray scratch = bytearray(8 * outputs)
    cdef float* spare = <float*> <char*> scratch
    cdef float log_prob, log_spread = 0
    cdef const float* logits
    with nogil:
        for j in range(outputs * (not discrete)):
            spare[j] = expf(log_std[j])
            log_spread += log_std[j] + logf(2 * M_PI) / 2
        for row in range(rows):
            log_prob, logits = -log_spread, given + row * (outputs + 1)
            for j in range(parts):
                if discrete:
                    (<int64_t*> drawn)[row * parts + j] = choose(
                        logits, mask, choices[j], random[j], spare, &log_prob
                    )
                    logits += choices[j]
                    mask = mask + choices[j] if mask else NULL
                else:
                    (<float*> drawn)[row * parts + j] = logits[j] + spare[j] * random[j]
                    log_prob -= random[j] * random[j] / 2
            logs[row], random = log_prob, random + parts


cdef inline int choose(
    const float* out, const uint8_t* mask, int count, float noise, float* logits, float* log_prob
) noexcept nogil:
    """The point is above 0 and at most the total, so it never lands on an action with no chance."""
    cdef float* odds = logits + count
    cdef float total = softmax(out, mask, count, logits, odds)
    cdef float passed = 0, point = (1 - noise) * total
    cdef int action, chosen = 0
    for action in range(count - 1):
        passed += odds[action]
        chosen += passed < point
    log_prob[0] += logits[chosen] - logf(total)
    return chosen
