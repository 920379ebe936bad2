# The bot: it does the most pressing job that the other cook is not at. This is part of rules.pyx.

cdef enum:
    FAR = 1 << 20
    WHEN_COOKING = 100  # in place of a Thing: a pot that is full,
    WHEN_OPEN           # one with room,
    WHEN_SHARED         # and an empty counter that the other cook can reach

# From one cook, for each cell of floor and each cell that it can face from there.
ctypedef struct Routes:
    int32_t steps[MOST_CELLS]
    uint8_t first[MOST_CELLS]   # the action to begin with


cdef void find_routes(OvercookedRules rules, Cook* cook, int barred, Routes* routes) noexcept nogil:
    cdef int32_t queue[MOST_CELLS]
    cdef int done = 0, count = 1, cell, way, ahead
    for cell in range(rules.kitchen.shape[0]):
        routes.steps[cell] = FAR
    queue[0], routes.steps[cook.cell] = cook.cell, 0
    while done < count:
        cell = queue[done]
        for way in range(4):
            ahead = cell + rules.offsets[way]
            if routes.steps[ahead] == FAR and ahead != barred:
                routes.steps[ahead] = routes.steps[cell] + 1
                routes.first[ahead] = routes.first[cell] if done else way
                queue[count] = ahead
                count += rules.kitchen[ahead] == NOTHING
        done += 1
    ahead = cook.cell + rules.offsets[cook.facing]
    if rules.kitchen[ahead] != NOTHING:
        routes.steps[ahead], routes.first[ahead] = 0, INTERACT


cdef int nearest(
    OvercookedRules rules, int world, Routes* mine, Routes* theirs, int wanted, int also=-1
) noexcept nogil:
    """The cell, or -1. A pot counts as nearer the sooner it will have soup."""
    cdef int cell, thing, pot, cost, best = -1, least = FAR
    for cell in range(rules.kitchen.shape[0]):
        thing, cost = rules.things[world, cell], mine.steps[cell]
        if thing == POT and wanted != POT:
            pot = rules.pots[world, rules.pot_at[cell]]
            thing = WHEN_OPEN if pot > COOKING_TIME else WHEN_COOKING
            cost += 4 * (pot - COOKING_TIME) if thing == WHEN_OPEN else pot
        elif thing == COUNTER and wanted == WHEN_SHARED and theirs.steps[cell] < FAR:
            thing = WHEN_SHARED
        if thing in (wanted, also) and cost < least:
            best, least = cell, cost
    return best


cdef int next_job(
    OvercookedRules rules, int world, int seat, Routes* mine, Routes* theirs
) noexcept nogil:
    """The cell to use next, or -1."""
    cdef int holds = rules.cooks[world, seat].holds, other = rules.cooks[world, 1 - seat].holds
    cdef int i, cell, plates = -(other == PLATE), onions = -(other == ONION)
    cdef bint wanted, sooner, supplies = nearest(rules, world, mine, theirs, POT) < 0
    for i in range(rules.pot_cells.shape[0]):
        plates += rules.pots[world, i] <= COOKING_TIME
        onions += max(rules.pots[world, i] - COOKING_TIME, 0)
    if holds != NOTHING:
        cell = nearest(
            rules, world, mine, theirs,
            HATCH if holds == SOUP else WHEN_COOKING if holds == PLATE else WHEN_OPEN,
        )
        if cell < 0 and (supplies or holds == SOUP):
            return nearest(rules, world, mine, theirs, WHEN_SHARED)
        if cell < 0 and (holds == PLATE or plates > 0):
            return nearest(rules, world, mine, theirs, COUNTER)
        return cell
    cell = nearest(rules, world, mine, theirs, SOUP)
    if cell >= 0 and nearest(rules, world, mine, theirs, HATCH) >= 0:
        return cell
    if supplies:
        if plates > rules.count_on_counters(world, PLATE):
            return nearest(rules, world, mine, theirs, PLATE_PILE)
        wanted = min(onions, 2) > rules.count_on_counters(world, ONION)
        return nearest(rules, world, mine, theirs, ONION_PILE) if wanted else -1
    cell = nearest(rules, world, mine, theirs, PLATE_PILE, PLATE)
    if plates > 0 and cell >= 0:
        i = nearest(rules, world, theirs, mine, PLATE_PILE, PLATE)
        sooner = i >= 0 and theirs.steps[i] < mine.steps[cell] + seat
        if plates > 1 or other != NOTHING or not sooner or onions <= 0:
            return cell
    return nearest(rules, world, mine, theirs, ONION_PILE, ONION) if onions > 0 else -1


cdef int choose_action(OvercookedRules rules, int world, int seat) noexcept nogil:
    cdef Cook* me = &rules.cooks[world, seat]
    cdef Cook* other = &rules.cooks[world, 1 - seat]
    cdef Rng rng = side_stream(rules.rng(world), 2 * rules.agents[world, 0].steps + seat)
    cdef Routes mine, theirs
    find_routes(rules, me, -1, &mine)
    find_routes(rules, other, -1, &theirs)
    cdef int job = next_job(rules, world, seat, &mine, &theirs)
    cdef bint is_close = mine.steps[other.cell] <= 2
    if job >= 0 and (seat or chance(&rng, 0.3)):    # the first cook mostly has the right of way
        find_routes(rules, me, other.cell, &mine)
    if job < 0 or mine.steps[job] == FAR:  # it may be in the other's way
        return below(&rng, STAY + 1) if is_close else STAY
    cdef int action = mine.first[job], ahead = me.cell + rules.offsets[action]
    if action != INTERACT and rules.kitchen[ahead] == NOTHING and theirs.steps[ahead] == 1:
        return STAY if chance(&rng, 0.4 if seat else 0.1) else action  # both may want that cell
    return action
