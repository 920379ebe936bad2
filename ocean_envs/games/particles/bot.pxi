# The bots of Particles. Each picks an aim, imagines each thrust for a moment, and takes the one
# that ends best. None looks at a goal that its agent cannot see. This is part of rules.pyx.

from ocean_envs.core.maths cimport clip

cdef enum:
    NUM_WAYS = NUM_MOVES + 4    # continuous actions can also push along the diagonals
    SWAP_ROUNDS = 3

cdef const double HORIZON = 0.17        # seconds for which a bot imagines its new velocity
cdef const double PREY_HORIZON = 0.3
cdef const double ELBOW_ROOM = 0.04     # that a bot keeps between itself and what is solid

cdef Body THE_MIDDLE    # all zeros
cdef Vector[NUM_WAYS] WAYS
for each_way, (each_x, each_y) in enumerate(
    [THRUSTS[each_move] for each_move in sorted(Move)] + [(-1, -1), (-1, 1), (1, -1), (1, 1)]
):
    WAYS[each_way] = Vector(each_x, each_y)


cdef int choose_action(ParticlesRules rules, int world, int me) noexcept nogil:
    """A bot's word for a goal is the number of that landmark."""
    cdef int word = rules.goals[world, me] if rules.kinds[me].speaks else 0
    if not rules.kinds[me].thrust:
        return word
    cdef Body aim = aim_of(rules, world, me)
    return word * NUM_MOVES + best_way(rules, world, me, &aim, WAYS, NUM_MOVES)


cdef void choose_controls(ParticlesRules rules, int world, int me, float* controls) noexcept nogil:
    cdef bint moves = rules.kinds[me].thrust != 0
    cdef Vector[NUM_WAYS + 1] ways
    cdef Vector way
    cdef Body aim
    cdef int i
    for i in range(rules.controls.shape[2]):
        controls[i] = 0
    if rules.kinds[me].speaks:
        controls[NUM_MOVES * moves + rules.goals[world, me]] = 1
    if moves:
        aim = aim_of(rules, world, me)
        for i in range(<int> NUM_WAYS):
            ways[i] = WAYS[i]
        ways[NUM_WAYS] = straight_at(&rules.bodies[world, me], &aim, rules.kinds[me].thrust)
        way = ways[best_way(rules, world, me, &aim, ways, NUM_WAYS + 1)]
        controls[<int> LEFT], controls[<int> RIGHT] = max(-way.x, 0.0), max(way.x, 0.0)
        controls[<int> DOWN], controls[<int> UP] = max(-way.y, 0.0), max(way.y, 0.0)


# Where to go.

cdef Body aim_of(ParticlesRules rules, int world, int me) noexcept nogil:
    cdef Body* bodies = &rules.bodies[world, 0]
    if rules.num_words:
        return landmark_heard(rules, world, me)
    if rules.has_prey:
        return ahead_of_prey(rules, bodies, me) if me < rules.num_adversaries else THE_MIDDLE
    if not rules.num_landmarks:
        return THE_MIDDLE
    if me < rules.num_adversaries:
        return landmark_suspected(rules, bodies, me)
    return landmark_allotted(rules, bodies, me)


cdef Body landmark_heard(ParticlesRules rules, int world, int me) noexcept nogil:
    """The one with the loudest word, or else the middle of them all."""
    cdef Body* landmarks = &rules.bodies[world, rules.num_seats]
    cdef float* words = &rules.words[world, partner_of(me), 0]
    cdef Body middle = THE_MIDDLE
    cdef int i, loudest = 0
    for i in range(rules.num_landmarks):
        middle.x += landmarks[i].x / rules.num_landmarks
        middle.y += landmarks[i].y / rules.num_landmarks
        if words[i] > words[loudest]:
            loudest = i
    return landmarks[loudest] if words[loudest] else middle


cdef Body landmark_allotted(ParticlesRules rules, Body* bodies, int me) noexcept nogil:
    """Each good agent has one. Pairs swap while that shortens their squared distances."""
    cdef Body* good = &bodies[rules.num_adversaries]
    cdef Body* aims[MAX_AGENTS]
    cdef int a, b, count = rules.num_seats - rules.num_adversaries
    cdef double kept, swapped
    for a in range(count):
        aims[a] = &bodies[rules.num_seats + a % rules.num_landmarks]
    for _ in range(SWAP_ROUNDS):
        for a in range(count):
            for b in range(a):
                kept = squared_distance(&good[a], aims[a]) + squared_distance(&good[b], aims[b])
                swapped = squared_distance(&good[a], aims[b]) + squared_distance(&good[b], aims[a])
                if swapped < kept:
                    aims[a], aims[b] = aims[b], aims[a]
    return aims[me - rules.num_adversaries][0]


cdef Body landmark_suspected(ParticlesRules rules, Body* bodies, int me) noexcept nogil:
    """One that a good agent is near. Among equals, the nearest."""
    cdef int i, best = rules.num_seats
    cdef double doubt, least = INFINITY
    for i in range(rules.num_seats, rules.num_seats + rules.num_landmarks):
        doubt = least_distance(&bodies[i], bodies, rules.num_adversaries, rules.num_seats)
        doubt += 0.3 * distance(&bodies[i], &bodies[me])
        if doubt < least:
            best, least = i, doubt
    return bodies[best]


cdef Body ahead_of_prey(ParticlesRules rules, Body* bodies, int me) noexcept nogil:
    cdef Body* own = &bodies[me]
    cdef int i, prey = rules.num_adversaries
    for i in range(prey + 1, rules.num_seats):
        if squared_distance(own, &bodies[i]) < squared_distance(own, &bodies[prey]):
            prey = i
    return ahead(&bodies[prey], DT + min(HORIZON + 0.5 * distance(own, &bodies[prey]), 0.5))


# How to get there.

cdef int best_way(
    ParticlesRules rules, int world, int me, Body* aim, Vector* ways, int count
) noexcept nogil:
    cdef Body* bodies = &rules.bodies[world, 0]
    cdef bint flees = rules.has_prey and me >= rules.num_adversaries
    cdef double pace = rules.pace(world, me), strength = rules.kinds[me].thrust * pace
    cdef double cost, lowest = INFINITY
    cdef Body moved, later
    cdef int i, best = 0
    for i in range(count):
        moved = bodies[me]
        move(
            &moved, Vector(ways[i].x * strength, ways[i].y * strength),
            rules.kinds[me].top_speed * pace,
        )
        later = ahead(&moved, PREY_HORIZON if flees else HORIZON)
        cost = danger(rules, bodies, &later) if flees else distance(&later, aim)
        if rules.kinds[me].solid:
            cost += crowding(rules, bodies, me, &later)
        if cost < lowest:
            best, lowest = i, cost
    return best


cdef inline double crowding(ParticlesRules rules, Body* bodies, int me, Body* place) noexcept nogil:
    """How far an agent there would be into the room of all that is solid, bar its opponents."""
    cdef bint is_adversary = me < rules.num_adversaries
    cdef double room, total = 0
    cdef Body there
    cdef int i
    for i in range(rules.solids_end):
        if i != me and (i >= rules.num_seats or (i < rules.num_adversaries) == is_adversary):
            there, room = ahead(&bodies[i], 2 * DT), rules.touching(me, i) + ELBOW_ROOM
            if is_within(place, &there, room):
                total += 3 * (room - distance(place, &there))
    return total


cdef inline double danger(ParticlesRules rules, Body* bodies, Body* place) noexcept nogil:
    """How much a prey dislikes a place, for its adversaries and for the edge."""
    cdef double out_x = max(fabs(place.x) - 0.7, 0.0), out_y = max(fabs(place.y) - 0.7, 0.0)
    cdef double total = 4 * (out_x * out_x + out_y * out_y)
    cdef Body there
    cdef int i
    for i in range(rules.num_adversaries):
        there = ahead(&bodies[i], PREY_HORIZON)
        total += 0.25 / (0.05 + distance(place, &there))
    return total


cdef inline Vector straight_at(Body* body, Body* aim, double strength) noexcept nogil:
    """The thrust that would bring a body nearest to its aim at the horizon."""
    cdef Body coasting = ahead(body, DT + (1 - DRAG) * HORIZON)
    cdef double reach = strength * DT * HORIZON
    return Vector(clip((aim.x - coasting.x) / reach, 1), clip((aim.y - coasting.y) / reach, 1))


cdef inline Body ahead(Body* body, double seconds) noexcept nogil:
    cdef Body later = body[0]
    later.x += body.vx * seconds
    later.y += body.vy * seconds
    return later
