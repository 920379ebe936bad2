# An inverter's modes. It is part of rules.pyx.
#
# A mode says what to draw from the grid, and the battery makes up the difference. So it means the
# same at a site of any size, follows the load exactly, and sets no new peak by accident.

cdef const double LIFT = 0.05   # of max_power: how far EASE and RAISE let the peak rise in a step


cdef inline double mode_power(MicrogridRules rules, int world, int seat) noexcept nogil:
    cdef Params* params = &rules.params[world, seat]
    cdef int mode = rules.actions[world, seat]
    cdef double surplus = -net_load(&rules.present[world, seat])
    # The site's share of what the feeder can draw besides, before it sets a new peak.
    cdef double room = (rules.feeders[world].peak - rules.demands[world]) / rules.num_seats
    if params.peak_price == 0:
        room = params.max_power
    if mode == EASE or mode == RAISE:
        room += LIFT * params.max_power

    if mode == COVER:
        return surplus
    if mode == HOLD or mode == EASE:
        return min(positive(surplus), room)
    if mode == CHARGE or mode == RAISE:
        return room
    if mode == SELL:
        return -params.max_power
    if mode == RULE:
        return wanted_power(rules, world, seat)
    return 0
