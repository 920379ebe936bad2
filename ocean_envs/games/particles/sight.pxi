# The parts that observations are made of. scenarios.py says who has which, and `see` writes them.
# This is part of rules.pyx.

cpdef enum Sight:
    VELOCITY
    POSITION
    GOAL                # the offset of the goal that all share
    GOAL_COLOR          # red, green and blue of the goal that this agent knows
    LANDMARKS           # their offsets
    OTHERS              # the offsets of the other agents
    GOOD_VELOCITIES     # of the other agents that are no adversaries
    WORDS               # what the partner said in the last step
    SILENCE             # two zeros for each other agent, where the original has unused channels

cdef enum:
    HIDDEN = -1
    NUM_CHANNELS = 3


def observation_size(config, cast, kind):
    """How many numbers `see` writes for an agent of this kind. Every Sight needs its row."""
    others, landmarks = len(cast.agents) - 1, cast.landmarks.count
    good = sum(each.team != "adversaries" for each in cast.agents) - (kind.team != "adversaries")
    if config.knn_mode == "compact":
        others = config.num_agent_neighbors or others
        landmarks = config.num_landmark_neighbors or landmarks
        if config.num_agent_neighbors or config.radius is not None:
            good = others
    sizes = {
        Sight.VELOCITY: 2,
        Sight.POSITION: 2,
        Sight.GOAL: 2,
        Sight.GOAL_COLOR: NUM_CHANNELS,
        Sight.LANDMARKS: 2 * landmarks,
        Sight.OTHERS: 2 * others,
        Sight.GOOD_VELOCITIES: 2 * good,
        Sight.WORDS: cast.words,
        Sight.SILENCE: 2 * others,
    }
    return sum(sizes[sight] for sight in kind.sees)


cdef check_sizes(ParticlesRules rules, config, cast):
    """If `see` and `observation_size` disagreed, one observation would spill into the next."""
    cdef float[MAX_SIGHTS * MAX_BODIES * 8] room
    cdef int me = 0
    for kind in cast.teams:
        written = see(rules, 0, me, &room[0]) - &room[0]
        if written != (size := observation_size(config, cast, kind)):
            raise ValueError(
                f"see writes {written} numbers for {kind.name}, but observation_size says {size}: "
                "each Sight needs its case in one and its row in the other"
            )
        me += kind.count


cdef read_sight(ParticlesRules rules, config, cast):
    rules.most_others = config.num_agent_neighbors or 0     # 0 is no limit
    rules.most_landmarks = config.num_landmark_neighbors or 0
    rules.vision = INFINITY if config.radius is None else config.radius
    rules.compact = config.knn_mode == "compact"
    rules.shades = cast.shades


cdef inline float* see(ParticlesRules rules, int world, int me, float* out) noexcept nogil:
    """Writes an agent's observation. It and its parts give the place where the next one starts."""
    cdef Body* bodies = &rules.bodies[world, 0]
    cdef int i, part, sight, agents = rules.num_seats
    for part in range(rules.kinds[me].num_sights):
        sight = rules.kinds[me].sights[part]
        if sight == VELOCITY:
            out = put(out, bodies[me].vx, bodies[me].vy)
        elif sight == POSITION:
            out = put(out, bodies[me].x, bodies[me].y)
        elif sight == GOAL:
            out = put_offset(out, &bodies[me], rules.goal(world, 0))
        elif sight == GOAL_COLOR:
            for i in range(<int> NUM_CHANNELS):
                out[i] = rules.shades[i != rules.goals[world, me]]
            out += NUM_CHANNELS
        elif sight == LANDMARKS:
            out = see_offsets(
                rules, bodies, me, agents, agents + rules.num_landmarks, rules.most_landmarks, out
            )
        elif sight == OTHERS:
            out = see_offsets(rules, bodies, me, 0, agents, rules.most_others, out)
        elif sight == GOOD_VELOCITIES:
            out = see_good_velocities(rules, bodies, me, out)
        elif sight == WORDS:
            for i in range(rules.num_words):
                out[i] = rules.words[world, partner_of(me), i]
            out += rules.num_words
        elif sight == SILENCE:
            for i in range(count_slots(rules, agents - 1, rules.most_others)):
                out = put(out, 0, 0)
    return out


cdef inline float* see_offsets(
    ParticlesRules rules, Body* bodies, int me, int first, int end, int most, float* out
) noexcept nogil:
    cdef int[MAX_AGENTS] slots
    cdef int i
    if sees_every(rules, most):
        for i in range(first, end):
            if i != me:
                out = put_offset(out, &bodies[me], &bodies[i])
        return out
    for i in range(fill_slots(rules, bodies, me, first, end, most, slots)):
        if slots[i] == HIDDEN:
            out = put(out, 0, 0)
        else:
            out = put_offset(out, &bodies[me], &bodies[slots[i]])
    return out


cdef inline float* see_good_velocities(
    ParticlesRules rules, Body* bodies, int me, float* out
) noexcept nogil:
    """Compact slots may hold anybody, so each has a velocity: zeros for an adversary."""
    cdef int[MAX_AGENTS] slots
    cdef int i, first_good = rules.num_adversaries
    if sees_every(rules, rules.most_others):
        for i in range(first_good, rules.num_seats):
            if i != me:
                out = put(out, bodies[i].vx, bodies[i].vy)
        return out
    cdef int count = fill_slots(rules, bodies, me, 0, rules.num_seats, rules.most_others, slots)
    for i in range(0 if rules.compact else first_good - (me < first_good), count):
        if slots[i] == HIDDEN or slots[i] < first_good:
            out = put(out, 0, 0)
        else:
            out = put(out, bodies[slots[i]].vx, bodies[slots[i]].vy)
    return out


cdef inline bint sees_every(ParticlesRules rules, int most) noexcept nogil:
    return not most and rules.vision == INFINITY


cdef inline int count_slots(ParticlesRules rules, int bodies, int most) noexcept nogil:
    return most if rules.compact and most else bodies


cdef int fill_slots(
    ParticlesRules rules, Body* bodies, int me, int first, int end, int most, int* slots
) noexcept nogil:
    """For limited sight: puts a body or HIDDEN into each slot, and counts the slots.

    Compact slots are nearest first. Otherwise every body but `me` has its own.
    """
    cdef int[MAX_AGENTS] nearest
    cdef int i, count = count_slots(rules, end - first - (first <= me < end), most)
    cdef int seen = list_in_sight(rules, bodies, me, first, end, nearest)
    for i in range(count):
        slots[i] = HIDDEN
    for i in range(min(seen, most) if most else seen):
        slots[i if rules.compact else nearest[i] - first - (first <= me < nearest[i])] = nearest[i]
    return count


cdef inline int list_in_sight(
    ParticlesRules rules, Body* bodies, int me, int first, int end, int* nearest
) noexcept nogil:
    """Lists the others that are within `vision`, nearest first, and counts them."""
    cdef double[MAX_AGENTS] distances
    cdef double away
    cdef int other, rank, count = 0
    for other in range(first, end):
        away = distance(&bodies[me], &bodies[other])
        if other != me and away <= rules.vision:
            rank = count
            while rank and distances[rank - 1] > away:
                nearest[rank], distances[rank] = nearest[rank - 1], distances[rank - 1]
                rank -= 1
            nearest[rank], distances[rank] = other, away
            count += 1
    return count


cdef inline float* put_offset(float* out, Body* own, Body* other) noexcept nogil:
    return put(out, other.x - own.x, other.y - own.y)


cdef inline float* put(float* out, double x, double y) noexcept nogil:
    out[0], out[1] = x, y
    return out + 2
