# The shaped reward: the saving, plus the change in a potential. It is part of rules.pyx.
#
# Charging costs now and pays hours later, and the first peaks of a period cost what would be paid
# anyway. A new policy sees only the costs, and learns to leave the battery empty. The potential
# gives the credit at once. It is 0 when the period ends, so the best policy stays the same.

cdef const double CLOSING_HOURS = 12    # over which stored energy loses its worth
cdef const int HALVINGS = 8             # in the search for the least peak


cdef inline double potential(MicrogridRules rules, int world, int seat) noexcept nogil:
    cdef Feeder* feeder = &rules.feeders[world]
    cdef Params* params = &rules.params[world, seat]
    cdef Survey* period = &rules.surveys[world]
    cdef int left = rules.length - feeder.step
    if left == 0:
        return 0
    cdef double given = rules.sites[world, seat].charge * params.capacity
    given *= params.discharge_efficiency * min(left * rules.hours / CLOSING_HOURS, 1.0)
    # A peak that cannot be avoided is free. What idle batteries would pay for theirs depends on no
    # action, so it comes evenly, and not in spikes.
    cdef double peaks = min(feeder.peak, period.least_peak) - feeder.idle_peak
    peaks += (period.idle_peak - period.least_peak) * feeder.step / rules.length
    return (
        given * positive(period.mean_price - params.wear)
        + params.peak_price * peaks / rules.num_seats
    )


cdef Survey survey(MicrogridRules rules, int world) noexcept nogil:
    cdef const float* prices = rules.series(world, 0, PRICE) - rules.feeders[world].step
    cdef double price = 0, highest = 0
    cdef int step
    for step in range(rules.length):
        price += prices[step]
        highest = max(highest, demand_at(rules, world, step))

    cdef Params battery = pooled(rules, world)
    cdef double low = positive(highest - battery.max_power), high = highest
    for _ in range(HALVINGS):
        if can_stay_below(rules, world, &battery, (low + high) / 2):
            high = (low + high) / 2
        else:
            low = (low + high) / 2
    price *= rules.params[world, 0].price_scale / rules.length
    return Survey(mean_price=price, least_peak=low, idle_peak=highest)


cdef inline double demand_at(MicrogridRules rules, int world, int step) noexcept nogil:
    """The sum of the sites' load less solar, in any step of the period."""
    cdef int seat, ahead = step - rules.feeders[world].step
    cdef double demand = 0
    for seat in range(rules.num_seats):
        demand += rules.params[world, seat].load_scale * rules.series(world, seat, LOAD)[ahead]
        demand -= rules.params[world, seat].solar_scale * rules.series(world, seat, SOLAR)[ahead]
    return demand


cdef inline Params pooled(MicrogridRules rules, int world) noexcept nogil:
    """One battery that can do all that the feeder's can."""
    cdef Params pool = rules.params[world, 0]
    cdef Params* each
    cdef double stored = pool.initial_charge * pool.capacity
    cdef int seat
    for seat in range(1, rules.num_seats):
        each = &rules.params[world, seat]
        stored += each.initial_charge * each.capacity
        pool.capacity += each.capacity
        pool.max_power += each.max_power
        pool.charge_efficiency = max(pool.charge_efficiency, each.charge_efficiency)
        pool.discharge_efficiency = max(pool.discharge_efficiency, each.discharge_efficiency)
    pool.initial_charge = stored / pool.capacity
    return pool


cdef inline bint can_stay_below(
    MicrogridRules rules, int world, Params* battery, double peak
) noexcept nogil:
    """Whether the battery lasts, if it charges whenever that sets no higher peak."""
    cdef double room, stored = battery.initial_charge * battery.capacity
    cdef int step
    for step in range(rules.length):
        room = peak - demand_at(rules, world, step)
        stored += rules.hours * min(positive(room), battery.max_power) * battery.charge_efficiency
        stored -= rules.hours * positive(-room) / battery.discharge_efficiency
        if stored < 0:
            return False
        stored = min(stored, battery.capacity)
    return True
