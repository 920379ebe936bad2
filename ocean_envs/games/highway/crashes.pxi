# Collisions between rectangles, by the test of separating axes. This is part of rules.pyx.

cdef const double DIAGONAL = 5.385164807134504      # of a car
cdef const double BARRIER = 2                       # its side


cdef inline double squared_distance(Car* one, Car* other) noexcept nogil:
    return (one.x - other.x) * (one.x - other.x) + (one.y - other.y) * (one.y - other.y)


cdef inline void collide_all(Road* road, double dt, bint traffic_collides) noexcept nogil:
    cdef int place, later, one, other
    cdef double reach = DIAGONAL + 1.25 * TOP_SPEED * dt
    for place in range(road.num_cars - 1):
        one = road.order[place]
        for later in range(place + 1, road.num_cars):
            other = road.order[later]
            if road.cars[other].x - road.cars[one].x > reach:
                break
            if traffic_collides or road.cars[one].driver or road.cars[other].driver:
                collide(road, min(one, other), max(one, other), dt)


cdef inline double extent(Road* road, int index, double x, double y) noexcept nogil:
    """How far a car reaches from its centre along a direction."""
    cdef Motion* motion = &road.motions[index]
    cdef double length = BARRIER if road.cars[index].driver == NOBODY else LENGTH
    cdef double along = x * motion.cos + y * motion.sin, across = y * motion.cos - x * motion.sin
    return (length * fabs(along) + WIDTH * fabs(across)) / 2


cdef inline void collide(Road* road, int first, int second, double dt) noexcept nogil:
    """Cars that overlap crash. Those that will within `dt` are pushed apart, and crash then."""
    cdef Car* a = &road.cars[first]
    cdef Car* b = &road.cars[second]
    cdef double other = sqrt(2) * BARRIER if b.driver == NOBODY else DIAGONAL
    cdef double reach = (DIAGONAL + other) / 2 + a.speed * dt
    if reach < 0 or squared_distance(a, b) > reach * reach:
        return
    cdef Motion* one = &road.motions[first]
    cdef Motion* two = &road.motions[second]
    cdef double move_x = (a.speed * one.cos - b.speed * two.cos) * dt
    cdef double move_y = (a.speed * one.sin - b.speed * two.sin) * dt
    cdef double x = -one.sin, y = one.cos
    cdef double room = WIDTH / 2 + extent(road, second, x, y) + fabs(move_x * x + move_y * y)
    if fabs((a.x - b.x) * x + (a.y - b.y) * y) <= room:    # most pass side by side
        push_apart(road, first, second, move_x, move_y)


cdef void push_apart(
    Road* road, int first, int second, double move_x, double move_y
) noexcept nogil:
    cdef Car* a = &road.cars[first]
    cdef Car* b = &road.cars[second]
    cdef Motion* owner
    cdef bint overlap = True
    cdef double x, y, apart, own, theirs, sweep, low, high, gap
    cdef double least = INFINITY, push_x = 0, push_y = 0
    cdef int side
    for side in range(8):   # the normal of each side of the first, and then of the second
        owner = &road.motions[first if side < 4 else second]
        x, y = (owner.sin, -owner.cos) if side & 1 else (owner.cos, owner.sin)
        x, y = (x, y) if side & 2 else (-x, -y)
        apart, sweep = (a.x - b.x) * x + (a.y - b.y) * y, move_x * x + move_y * y
        own, theirs = extent(road, first, x, y), extent(road, second, x, y)
        overlap &= fabs(apart) <= own + theirs
        low, high = apart - own + min(sweep, 0), apart + own + max(sweep, 0)
        gap = -theirs - high if low < -theirs else low - theirs
        if gap > 0:
            return
        if -gap < least:
            least = -gap
            push_x, push_y = (least * x, least * y) if apart > 0 else (-least * x, -least * y)
    if b.driver == NOBODY:
        bump(a, push_x, push_y, first * MOST_CARS + second)
    else:
        bump(a, push_x / 2, push_y / 2, first * MOST_CARS + second)
        bump(b, -push_x / 2, -push_y / 2, first * MOST_CARS + second)
    a.crashed |= overlap
    b.crashed |= overlap & (b.driver != NOBODY)


cdef inline void bump(Car* car, double x, double y, int rank) noexcept nogil:
    if rank > car.bumped:
        car.bump_x, car.bump_y, car.bumped = x, y, rank
