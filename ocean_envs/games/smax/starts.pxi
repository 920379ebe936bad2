# Who fights, and where they start. This is part of rules.pyx.

cdef const double SCATTER = 2   # a group starts within this of its middle, in x and in y


cdef void line_up(SmaxRules rules, Unit* units, Params* params, Rng* rng) noexcept nogil:
    cdef int i, allies = rules.num_seats
    memset(units, 0, rules.num_units * sizeof(Unit))
    for i in range(rules.num_units):
        units[i].kind, units[i].action, units[i].victim = rules.lineup[i], STOP, -1
        if params.smacv2_unit_type_generation:  # the enemies mirror the allies, then are marines
            units[i].kind = below(rng, NUM_KINDS) if i < allies else 0
            if allies <= i < 2 * allies:
                units[i].kind = units[i - allies].kind
        units[i].health = KINDS[units[i].kind].health
    if not params.smacv2_position_generation:
        for i in range(rules.num_units):
            scatter(&units[i], rng, rules.width * (0.25 if i < allies else 0.75), rules.height / 2)
    elif chance(rng, 0.5):
        surround(rules, units, rng)
    else:
        reflect(rules, units, rng)


cdef inline void scatter(Unit* unit, Rng* rng, double x, double y) noexcept nogil:
    unit.x = x + uniform(rng, -SCATTER, SCATTER)
    unit.y = y + uniform(rng, -SCATTER, SCATTER)


cdef void reflect(SmaxRules rules, Unit* units, Rng* rng) noexcept nogil:
    """The allies are anywhere in the west, and each enemy mirrors one."""
    cdef int i, allies = rules.num_seats
    for i in range(rules.num_units):
        if allies <= i < 2 * allies:
            units[i].x, units[i].y = rules.width - units[i - allies].x, units[i - allies].y
        else:
            units[i].x = (uniform(rng, 0, 0.5) + 0.5 * (i >= allies)) * rules.width
            units[i].y = uniform(rng, 0, rules.height)


cdef void surround(SmaxRules rules, Unit* units, Rng* rng) noexcept nogil:
    """One side is in the middle, and the other in four groups on the diagonals."""
    cdef double outwards[4]
    cdef bint allies_inside = chance(rng, 0.5)
    cdef int i, group
    cdef double way
    for group in range(4):
        outwards[group] = uniform(rng, 0, 0.5)
    for i in range(rules.num_units):
        group = below(rng, 4)
        way = 0 if (i < rules.num_seats) == allies_inside else outwards[group]
        scatter(
            &units[i], rng,
            rules.width * (0.5 + (way if group & 1 else -way)),
            rules.height * (0.5 + (way if group & 2 else -way)),
        )
