# Tag's bot. It is part of rules.pyx.

from libc.stdint cimport uint64_t

from ocean_envs.core.rng cimport scramble

cdef enum:
    BOT_WATCHES = 3     # how many predators a prey bot minds
    BOT_PATIENCE = 30   # steps before a bot that sees no opponent picks a new way

cdef const double BOT_HORIZON = 0.3     # seconds that a bot looks ahead

# The ways that a bot can go: these moves, then the diagonals of continuous actions.
cdef enum:
    STRAIGHT_WAYS = 4
    ALL_WAYS = 8

cdef int[STRAIGHT_WAYS] BOT_MOVES = [UP, RIGHT, DOWN, LEFT]
cdef Vector[ALL_WAYS] BOT_THRUSTS
for way, (way_x, way_y) in enumerate(
    [THRUSTS[move] for move in BOT_MOVES]
    + [(0.7071, 0.7071), (0.7071, -0.7071), (-0.7071, -0.7071), (-0.7071, 0.7071)]
):
    BOT_THRUSTS[way] = Vector(way_x, way_y)

if BOT_WATCHES > <int> MAX_NEAREST:
    raise ImportError(f"BOT_WATCHES is over {MAX_NEAREST}, the most that a search can list")


cdef int best_way(TagRules rules, int world, int seat, int ways) noexcept nogil:
    """Imagines each of the first `ways` for a moment, and takes the one that ends best."""
    cdef Body* body = &rules.bodies[world, seat]
    cdef Params* params = &rules.params[world, 0]
    cdef int32_t[BOT_WATCHES] found
    cdef int32_t obstacle
    cdef int i, way, best = 0, team = rules.team(seat)
    cdef int watched = BOT_WATCHES if team == PREY else 1
    cdef int count = rules.look(world, seat, opponents(team), watched, found)
    cdef Rng whim
    if not count:
        whim = scramble(seat) + <uint64_t> rules.agents[world, seat].steps // BOT_PATIENCE
        return below(&whim, ways)
    cdef bint sees_obstacle = rules.look(world, seat, OBSTACLE, 1, &obstacle)
    cdef double cost, lowest = 1e300, stride = speed_of(params, team) * BOT_HORIZON / 2
    cdef double reach = radius_of(params, team) + params.obstacle_radius
    cdef Vector place
    for way in range(ways):
        place.x = body.x + body.vx * BOT_HORIZON / 2 + BOT_THRUSTS[way].x * stride
        place.y = body.y + body.vy * BOT_HORIZON / 2 + BOT_THRUSTS[way].y * stride
        if sees_obstacle:
            place = outside(place, rules.obstacles[world, obstacle], reach)
        if team == PREDATOR:
            cost = gap(place, ahead(&rules.bodies[world, found[0]]))
        else:
            cost = cornered(place, rules.half_size)
            for i in range(count):
                cost += 1 / (0.01 + gap(place, ahead(&rules.bodies[world, found[i]])))
        if cost < lowest:
            best, lowest = way, cost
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
