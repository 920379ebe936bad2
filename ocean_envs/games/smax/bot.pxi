# The original's scripted enemy, and our bot for the allies. This is part of rules.pyx.

cdef enum:  # occasions for luck, after the ticks
    WHOM_TO_CHASE = TICKS
    WHOM_TO_SHOOT


cdef inline int enemy_action(
    SmaxRules rules, Unit* units, int index, Params* params, uint64_t luck
) noexcept nogil:
    """It keeps to its victim while it can. Otherwise it takes a new one, or chases any in sight."""
    cdef Unit* me = &units[index]
    cdef int in_sight[MOST_UNITS]
    cdef int in_reach[MOST_UNITS]
    cdef int ally, seen = 0, near = 0, victim = -1
    if me.health <= 0:
        return STOP
    if me.rally_x == 0 and me.rally_y == 0:  # across the map from its start
        me.rally_x, me.rally_y = rules.width - me.x, rules.height - me.y
    for ally in range(rules.num_seats - 1, -1, -1):
        in_sight[seen] = in_reach[near] = ally
        seen += is_within(me, &units[ally], KINDS[me.kind].sight)
        near += is_within(me, &units[ally], KINDS[me.kind].reach)
    if me.victim >= 0 and is_within(me, &units[me.victim], KINDS[me.kind].reach):
        victim = me.victim
    elif near and params.attack_mode == RANDOM:
        victim = in_reach[<int> (luck_of(luck, index, WHOM_TO_SHOOT) * near) % near]
    elif near:
        victim = closest(me, units, in_reach, near)
    me.victim = victim
    if victim >= 0 and params.enemy_shoots:
        return ATTACK + rules.num_seats - 1 - victim
    if not seen:
        return towards(me.rally_x - me.x, me.rally_y - me.y)
    ally = in_sight[<int> (luck_of(luck, index, WHOM_TO_CHASE) * seen) % seen]
    return towards(units[ally].x - me.x, units[ally].y - me.y)


cdef inline int closest(Unit* me, Unit* units, int* among, int count) noexcept nogil:
    cdef int i, best = among[0]
    for i in range(1, count):
        if squared(me, &units[among[i]]) < squared(me, &units[best]):
            best = among[i]
    return best


cdef inline int towards(float east, float north) noexcept nogil:
    cdef int way, best = NORTH
    cdef float gain, most = north
    for way in range(<int> EAST, <int> STOP):
        gain = EASTWARDS[way] * east + NORTHWARDS[way] * north
        best, most = way if gain > most else best, max(gain, most)
    return best


cdef int ally_action(SmaxRules rules, Unit* units, int seat) noexcept nogil:
    """It shoots the weakest enemy in range, or else walks at the nearest, seen or not."""
    cdef Unit* me = &units[seat]
    cdef int living[MOST_UNITS]
    cdef int i, count = 0, weakest = -1
    for i in range(rules.num_seats, rules.num_units):
        living[count] = i
        count += units[i].health > 0
        if is_within(me, &units[i], KINDS[me.kind].reach):
            if weakest < 0 or units[i].health < units[weakest].health:
                weakest = i
    if weakest >= 0:
        return ATTACK + weakest - rules.num_seats
    if not count or me.health <= 0:
        return STOP
    i = closest(me, units, living, count)
    return towards(units[i].x - me.x, units[i].y - me.y)
