# Tag's bot. It is part of rules.pyx.

from ocean_envs.core.rng cimport scramble

cdef enum:
    BOT_WATCHES = 3     # how many predators a prey bot minds
    BOT_PATIENCE = 30   # steps before a bot that sees no opponent picks a new way

cdef const double BOT_HORIZON = 0.3     # seconds that a bot looks ahead


cdef int best_move(TagRules rules, int world, int seat, int last) noexcept nogil:
    """Imagines each move up to `last` for a moment, and takes the one that ends best."""
    cdef Body* body = &rules.bodies[world, seat]
    cdef Params* params = &rules.params[world, 0]
    cdef int32_t[BOT_WATCHES] found
    cdef int32_t obstacle
    cdef int i, move, best = COAST, team = rules.team(seat)
    cdef int count = rules.look(world, seat, opponents(team), BOT_WATCHES if team else 1, found)
    cdef Rng whim
    if not count:
        whim = scramble(seat) + <uint64_t> rules.agents[world, seat].steps // BOT_PATIENCE
        return 1 + below(&whim, last)
    cdef bint sees_obstacle = rules.look(world, seat, OBSTACLE, 1, &obstacle)
    cdef double cost, lowest = 1e300, stride = speed_of(params, team) * BOT_HORIZON / 2
    cdef double reach = radius_of(params, team) + params.obstacle_radius
    cdef Vector place
    for move in range(1, last + 1):
        place.x = body.x + body.vx * BOT_HORIZON / 2 + MOVE_X[move] * stride
        place.y = body.y + body.vy * BOT_HORIZON / 2 + MOVE_Y[move] * stride
        if sees_obstacle:
            place = outside(place, rules.obstacles[world, obstacle], reach)
        if team == PREDATOR:
            cost = gap(place, ahead(&rules.bodies[world, found[0]]))
        else:
            cost = cornered(place, rules.half_size)
            for i in range(count):
                cost += 1 / (0.01 + gap(place, ahead(&rules.bodies[world, found[i]])))
        if cost < lowest:
            best, lowest = move, cost
    return best


cdef inline Vector outside(Vector place, Vector centre, double reach) noexcept nogil:
    if gap(place, centre) >= reach * reach:
        return place
    cdef Vector away = direction(place.x - centre.x, place.y - centre.y, 1)
    return Vector(centre.x + away.x * reach, centre.y + away.y * reach)


cdef inline Vector ahead(Body* body) noexcept nogil:
    return Vector(body.x + body.vx * BOT_HORIZON, body.y + body.vy * BOT_HORIZON)


cdef inline double gap(Vector a, Vector b) noexcept nogil:
    """The square of the distance."""
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)


cdef inline double cornered(Vector place, double half_size) noexcept nogil:
    """How much a prey dislikes the walls near a place, on the scale of its fear of predators."""
    cdef double x = wall_nearness(place.x, half_size), y = wall_nearness(place.y, half_size)
    return 8 * (x * x * x * x + y * y * y * y)
