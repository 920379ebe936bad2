# The bot: it overtakes where there is room, and otherwise keeps its distance. Part of rules.pyx.

cdef const double FORESIGHT = 2     # seconds


cdef double room_in(Road* road, int own, int lane, int way) noexcept nogil:
    """The least gap, now and soon, to a car ahead or behind that is on or heads for this lane."""
    cdef Car* me = &road.cars[own]
    cdef Car* car
    cdef double gap, least = SIGHT
    cdef int i
    for i in range(road.num_cars):
        car = &road.cars[i]
        gap = way * (car.x - me.x)
        if i != own and gap >= 0 and (
            fabs(car.y - road.lanes[lane].y) < 3
            or road.lanes[car.target_lane].y == road.lanes[lane].y
        ):
            least = min(least, gap + FORESIGHT * min(way * (car.speed - me.speed), 0))
    return least


cdef int careful_action(Road* road, int own) noexcept nogil:
    cdef Car* me = &road.cars[own]
    cdef const Lane* lane = &road.lanes[me.target_lane]
    cdef double ahead = room_in(road, own, me.target_lane, 1), most = ahead, room
    cdef int side, other, action = IDLE
    for side in range(2 * (fabs(me.y - lane.y) < 1)):
        other = lane.right if side else lane.left
        if can_change_to(road, other, me) and room_in(road, own, other, -1) > 7:
            room = room_in(road, own, other, 1) + (5 if side else -5)
            if ahead > 3 and room > max(most, 20):
                action, most = LANE_RIGHT if side else LANE_LEFT, room
    if action != IDLE:
        return action
    return SLOWER if ahead < 18 else FASTER if ahead > 38 else IDLE
