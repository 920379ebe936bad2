# What the agent sees. This is part of rules.pyx. views.pxi makes tables of these rules at import.

cpdef enum:
    CHANNELS = 3    # the codes that an observation has for a cell


def codes_of(tile):
    thing, state = CODES[Kind(kind_of(tile))]
    return thing, color_of(tile), state


cdef void spread_light(const bint* opaque, bint* lit, bint* lit_ahead, int side) noexcept nogil:
    """The rule of sight, for one line across the view. What is lit is seen.

    It runs for the agent's line, where only its own cell is lit, and then for each line ahead.
    """
    cdef int cell, beside
    for _ in range(side):   # light may be passed on along the whole line
        for cell in range(side):
            if lit[cell] and not opaque[cell]:
                for beside in range(max(cell - 1, 0), min(cell + 2, side)):
                    lit[beside] = True
                    lit_ahead[beside] = True
