# How cars are driven: traffic by the models IDM and MOBIL, and all by the same steering.
# This is part of rules.pyx.

cdef const double COMFORT = 3           # the acceleration that traffic likes, in m/s^2,
cdef const double COMFORT_BRAKING = 5   # the braking,
cdef const double HARDEST = 6           # and the most of either
cdef const double LEAST_GAP = 10        # metres between centres, at rest
cdef const double HEADWAY = 1.5         # seconds more of it
cdef const double WORTH_A_CHANGE = 0.2  # the acceleration that another lane must gain,
cdef const double MOST_IMPOSED = 2      # and the braking that it may force on a follower
cdef const double THINKING_TIME = 1     # seconds between thoughts of that

cdef const double SPEED_LAG = 0.6       # seconds
cdef const double LATERAL_LAG = 0.6
cdef const double HEADING_LAG = 0.2
cdef const double STEEPEST = 0.7071067811865476     # the sine of the most heading across a lane
cdef const double MOST_SLIP = 0.6546536707079771    # and of the slip at full lock, 60 degrees


cdef inline double not_zero(double x) noexcept nogil:
    return x if fabs(x) > 0.01 else 0.01 if x >= 0 else -0.01


cdef inline void follow_road(Road* road, Car* car) noexcept nogil:
    cdef const Lane* lane = &road.lanes[car.target_lane]
    if car.x - lane.start > lane.length - LENGTH / 2:
        car.target_lane = lane.next


cdef void obey(Road* road, Car* car, int action) noexcept nogil:
    """An agent's action. A speed is one up or down from the choice nearest to the car's own."""
    cdef double notch = (car.speed - SLOWEST) / SPEED_STEP
    cdef int lane, choice = (notch > 0.5) + (notch >= 1.5) + (action == FASTER) - (action == SLOWER)
    follow_road(road, car)
    if action in (FASTER, SLOWER):
        car.target_speed = SLOWEST + SPEED_STEP * min(max(choice, 0), 2)
    elif action != IDLE:
        target = &road.lanes[car.target_lane]
        lane = target.left if action == LANE_LEFT else target.right
        if can_change_to(road, lane, car):
            car.target_lane = lane


# The intelligent driver model


cdef inline double wanted_gap(Road* road, int own, int front) noexcept nogil:
    cdef Motion* mine = &road.motions[own]
    cdef Motion* theirs = &road.motions[front]
    cdef double speed = road.cars[own].speed
    cdef double alike = mine.cos * theirs.cos + mine.sin * theirs.sin
    cdef double closing = speed - road.cars[front].speed * alike
    return LEAST_GAP + speed * (HEADWAY + closing * (0.5 / sqrt(COMFORT * COMFORT_BRAKING)))


cdef inline double on_free_road(Road* road, Car* car, double eagerness) noexcept nogil:
    cdef double target = min(max(car.target_speed, 0.01), road.lanes[car.lane].speed_limit)
    cdef double share = car.speed / target
    if share < 1e-9:
        return COMFORT
    cdef double rest = exponential((eagerness - 4) * logarithm(share))
    return COMFORT * (1 - (share * share) * (share * share) * rest)


cdef inline double braking_for(Road* road, int own, int front) noexcept nogil:
    if front < 0:
        return 0
    cdef double gap = not_zero(road.cars[front].x - road.cars[own].x)
    cdef double crowding = wanted_gap(road, own, front) / gap
    return COMFORT * crowding * crowding


cdef inline void choose_accelerations(Road* road) noexcept nogil:
    """From the front back, so that the last car seen on each lane is the one ahead."""
    cdef int ahead[MOST_LANES]
    cdef int place, i, lane
    cdef double braking
    cdef Car* car
    for lane in range(road.num_lanes):
        ahead[lane] = -1
    for i in range(road.num_cars):  # on its own, since the processor can then overlap the cars
        road.motions[i].acceleration = on_free_road(road, &road.cars[i], road.cars[i].eagerness)
    for place in range(road.num_cars - 1, -1, -1):
        i = road.order[place]
        car = &road.cars[i]
        if car.crashed:
            road.motions[i].acceleration = -car.speed
        elif car.driver == TRAFFIC:
            braking = braking_for(road, i, ahead[car.lane])
            if car.target_lane != car.lane:
                braking = max(braking, braking_for(road, i, ahead[car.target_lane]))
            road.motions[i].acceleration = clip(road.motions[i].acceleration - braking, HARDEST)
        else:
            road.motions[i].acceleration = (car.target_speed - car.speed) * (1 / SPEED_LAG)
        if road.motions[i].lanes == <uint32_t> 1 << car.lane:
            ahead[car.lane] = i
            continue
        for lane in range(road.num_lanes):
            ahead[lane] = i if road.motions[i].lanes >> lane & 1 else ahead[lane]


# Changing lanes


cdef inline int neighbour(Road* road, int own, int lane, int way) noexcept nogil:
    """The next car on this lane, ahead if `way` is 1 and behind if it is -1. If none, -1."""
    cdef int place = own if road.order[own] == own else 0
    while road.order[place] != own:
        place += 1
    place += way
    while 0 <= place < road.num_cars:
        if road.motions[road.order[place]].lanes >> lane & 1:
            return road.order[place]
        place += way
    return -1


cdef inline void choose_lanes(Road* road) noexcept nogil:
    cdef int i
    cdef Car* car
    for i in range(road.num_cars):
        car = &road.cars[i]
        if car.driver == NOBODY or (car.crashed and car.driver == TRAFFIC):
            continue
        follow_road(road, car)
        if car.driver == TRAFFIC and car.lane != car.target_lane:
            think_again(road, i)
        elif car.driver == TRAFFIC and car.timer > THINKING_TIME:
            car.timer = 0
            consider_lanes(road, i)


cdef void think_again(Road* road, int own) noexcept nogil:
    """It gives a change up if a car close ahead is making for the same lane."""
    cdef Car* car = &road.cars[own]
    cdef Car* other
    cdef int i
    if road.lanes[car.lane].stretch != road.lanes[car.target_lane].stretch:
        return
    for i in range(road.num_cars):
        other = &road.cars[i]
        if other.target_lane == car.target_lane != other.lane and other.driver != NOBODY:
            if 0 < other.x - car.x < wanted_gap(road, own, i):
                car.target_lane = car.lane
                return


cdef void consider_lanes(Road* road, int own) noexcept nogil:
    """MOBIL, with no politeness. If both sides are good, it takes the right."""
    cdef Car* car = &road.cars[own]
    cdef double braking = braking_for(road, own, neighbour(road, own, car.lane, 1))
    cdef int side, lane, follower
    if fabs(car.speed) < 1 or braking < WORTH_A_CHANGE:
        return
    for side in range(2):
        lane = road.lanes[car.lane].right if side else road.lanes[car.lane].left
        if not can_change_to(road, lane, car):
            continue
        if braking - braking_for(road, own, neighbour(road, own, lane, 1)) < WORTH_A_CHANGE:
            continue
        follower = neighbour(road, own, lane, -1)
        if follower < 0 or road.cars[follower].driver == NOBODY or MOST_IMPOSED >= (
            braking_for(road, follower, own)
            - on_free_road(road, &road.cars[follower], car.eagerness)
        ):
            car.target_lane = lane


# Motion


cdef inline double slip_of(Road* road, Car* car) noexcept nogil:
    """The sine of the angle between where it points and where its steering takes it."""
    cdef double offset = offset_from(road, car.target_lane, car)
    cdef double heading = heading_of(road, car.target_lane, car.x + car.speed * HEADING_LAG / 2)
    if car.crashed or (offset == 0 and heading == car.heading):
        return 0
    cdef double per_speed = 1 / not_zero(car.speed)
    heading += arcsine(clip(-offset * (1 / LATERAL_LAG) * per_speed, STEEPEST))
    return clip(LENGTH / 2 / HEADING_LAG * per_speed * wrapped(heading - car.heading), MOST_SLIP)


cdef inline void move_all(Road* road, double dt) noexcept nogil:
    """A bicycle model, by one Euler step."""
    cdef int i
    cdef Car* car
    cdef Motion* motion
    cdef double slip, grip, acceleration
    for i in range(road.num_cars):
        car, motion = &road.cars[i], &road.motions[i]
        if car.driver == NOBODY:
            continue
        slip, acceleration = slip_of(road, car), motion.acceleration
        grip = sqrt(1 - slip * slip) if slip else 1
        car.x += car.speed * (motion.cos * grip - motion.sin * slip) * dt
        car.y += car.speed * (motion.sin * grip + motion.cos * slip) * dt
        if car.bumped:
            car.x, car.y, car.crashed, car.bumped = car.x + car.bump_x, car.y + car.bump_y, True, 0
        if slip:
            car.heading = wrapped(car.heading + car.speed * slip * (2 / LENGTH) * dt)
            motion.sin, motion.cos = sine_and_cosine(car.heading)
        if fabs(car.speed) > TOP_SPEED:
            acceleration = (
                min(acceleration, TOP_SPEED - car.speed) if car.speed > 0
                else max(acceleration, -TOP_SPEED - car.speed)
            )
        car.speed += acceleration * dt
        car.timer += dt
        if keeps_to_lane(road, car):
            motion.lanes = <uint32_t> 1 << car.lane
        else:
            car.lane, motion.lanes = nearest_lane(road, car), lanes_under(road, car)
    sort_cars(road)
