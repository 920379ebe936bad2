# The lanes, and who starts on them. This is part of rules.pyx.

from ocean_envs.core.batch import dtype_of

cdef const double LANE_WIDTH = 4
cdef const double BEND = 3.25   # the ramp's bend is half a wave of this height

cdef enum:
    NO_LANE = -1
    # Among the lanes of the merge, which `lanes_of` lists.
    SLIP_ROAD = 4
    RAMP = 7
    RAMPS_BEND = 8

ctypedef struct Lane:
    double start, length, y, speed_limit
    int32_t place       # among the lanes side by side, from the left
    int32_t left, right, next
    int32_t stretch     # the same for lanes side by side
    int32_t forbidden   # no car may change into it


def lanes_of(config):
    """The merge has three stretches of two lanes. A ramp bends to a third lane in the second."""
    if config.course == "highway":
        stretches = [(0, 10_000, [LANE_WIDTH * i for i in range(config.lanes_count)], 30)]
        onward = range(config.lanes_count)
    else:
        stretches = [(0, 230, [0, 4], 20), (230, 80, [0, 4, 8], 20), (310, 150, [0, 4], 20)]
        stretches += [(0, 150, [14.5], 20), (150, 80, [14.5 - BEND], 20)]
        onward = [2, 3, 5, 6, 6, 5, 6, RAMPS_BEND, SLIP_ROAD]
    lanes = []
    for stretch, (start, length, ys, limit) in enumerate(stretches):
        for place, y in enumerate(ys):
            own = len(lanes)
            sides = own - 1 if place else NO_LANE, own + 1 if place + 1 < len(ys) else NO_LANE
            closed = config.course == "merge" and own in (SLIP_ROAD, RAMP, RAMPS_BEND)
            lanes.append((start, length, y, limit, place, *sides, onward[own], stretch, closed))
    return np.array(lanes, dtype_of(<Lane[:1]> LAYOUT))


cdef inline bint bends(Road* road, int lane) noexcept nogil:
    return road.merges and lane == RAMPS_BEND


cdef inline double phase_at(Road* road, double x) noexcept nogil:
    return fmod((x - road.lanes[RAMPS_BEND].start) / road.lanes[RAMPS_BEND].length, 2) * M_PI


cdef inline double offset_from(Road* road, int lane, Car* car) noexcept nogil:
    """How far the car is to the right of the lane's middle."""
    if bends(road, lane):
        return car.y - road.lanes[lane].y - BEND * sine_and_cosine(phase_at(road, car.x))[1]
    return car.y - road.lanes[lane].y


cdef inline double heading_of(Road* road, int lane, double x) noexcept nogil:
    if not bends(road, lane):
        return 0
    cdef double sin = sine_and_cosine(phase_at(road, x))[0]
    cdef double slope = -BEND * M_PI / road.lanes[lane].length * sin
    return arcsine(slope / sqrt(1 + slope * slope))


cdef inline bint is_on(Road* road, int lane, Car* car, double margin) noexcept nogil:
    cdef double along = car.x - road.lanes[lane].start
    return (
        -LENGTH <= along < road.lanes[lane].length + LENGTH
        and fabs(offset_from(road, lane, car)) <= LANE_WIDTH / 2 + margin
    )


cdef inline bint is_on_road(Road* road, Car* car) noexcept nogil:
    return is_on(road, car.lane, car, 0)


cdef inline bint can_change_to(Road* road, int lane, Car* car) noexcept nogil:
    return (
        lane != NO_LANE and not road.lanes[lane].forbidden
        and 0 <= car.x - road.lanes[lane].start < road.lanes[lane].length + LENGTH
        and fabs(offset_from(road, lane, car)) <= 2 * LANE_WIDTH
    )


cdef inline bint keeps_to_lane(Road* road, Car* car) noexcept nogil:
    """Whether it is so well within an open lane that no other comes into question. Most are."""
    cdef const Lane* lane = &road.lanes[car.lane]
    return (
        (fabs(car.y - lane.y) < 0.9) & (not lane.forbidden)
        & (lane.start + LENGTH < car.x) & (car.x < lane.start + lane.length - LENGTH)
    )


cdef uint32_t lanes_under(Road* road, Car* car) noexcept nogil:
    cdef uint32_t lanes = 0
    cdef int lane
    for lane in range(road.num_lanes):
        lanes |= <uint32_t> is_on(road, lane, car, 1) << lane
    return lanes


cdef int nearest_lane(Road* road, Car* car) noexcept nogil:
    """By the metres to it, plus the radians between its heading and the car's."""
    cdef double along, distance, least = INFINITY
    cdef int lane, nearest = 0
    for lane in range(road.num_lanes):
        along = car.x - road.lanes[lane].start
        distance = max(along - road.lanes[lane].length, 0) + max(-along, 0)
        if distance < least:
            distance += fabs(offset_from(road, lane, car))
            distance += fabs(wrapped(car.heading - heading_of(road, lane, car.x)))
            if distance < least:
                nearest, least = lane, distance
    return nearest


cdef inline double wrapped(double angle) noexcept nogil:
    if fabs(angle) < M_PI:
        return angle
    return fmod(fmod(angle + M_PI, 2 * M_PI) + 2 * M_PI, 2 * M_PI) - M_PI


cdef inline void sort_cars(Road* road) noexcept nogil:
    """By insertion, since few have changed places."""
    cdef int i, place, car
    for i in range(1, road.num_cars):
        place, car = i, road.order[i]
        while place and is_behind(road, car, road.order[place - 1]):
            road.order[place] = road.order[place - 1]
            place -= 1
        road.order[place] = car


cdef inline bint is_behind(Road* road, int one, int other) noexcept nogil:
    if road.cars[one].x != road.cars[other].x:
        return road.cars[one].x < road.cars[other].x
    return one < other


cdef void put_car(
    Road* road, int index, int driver, int lane, double x, double speed
) noexcept nogil:
    cdef Car* car = &road.cars[index]
    car.x, car.y, car.speed, car.target_speed = x, road.lanes[lane].y, speed, speed
    car.driver, car.lane, car.target_lane, car.eagerness = driver, lane, lane, 4
    car.timer = fmod((car.x + car.y) * M_PI, 1)


cdef void fill_merge(Road* road, Rng* rng) noexcept nogil:
    cdef double[3] places = [90, 70, 5]
    cdef double[3] speeds = [29, 31, 31.5]
    cdef int i, lane
    cdef double x
    put_car(road, 0, SEATED, 1, 30, 30)
    for i in range(3):
        lane = below(rng, 2)
        x = places[i] + uniform(rng, -5, 5)
        put_car(road, 1 + i, TRAFFIC, lane, x, speeds[i] + uniform(rng, -1, 1))
    put_car(road, 4, TRAFFIC, RAMP, 110, 20)
    road.cars[4].target_speed = 30
    put_car(road, 5, NOBODY, SLIP_ROAD, 310, 0)
