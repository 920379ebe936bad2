# The bot, which sees the whole warehouse and remembers nothing. Part of rules.pyx.

from libc.stdint cimport uint16_t
from libc.stdlib cimport abs
from libc.string cimport memset

from ocean_envs.core.rng cimport side_stream

cdef enum Errand:
    FETCH       # a requested shelf
    DELIVER     # it to a goal
    STOW        # it in an empty bay
    PARK        # under a shelf, out of the way

cdef enum:      # what a search gives in place of a direction
    HERE = 4
    NO_WAY = 5

cdef enum:
    NEAR = 3        # the moves within which a route goes round other robots
    DITHER = 16     # near another robot, one step in this many is random, which ends standoffs


cdef int choose_action(Floor* floor, int seat, int64_t steps) noexcept nogil:
    cdef Robot* robot = &floor.robots[seat]
    cdef Rng rng = side_stream(floor.rng, <unsigned long long> steps * MAX_ROBOTS + seat)
    cdef int[4] fidgets = [WAIT, FORWARD, TURN_LEFT, TURN_RIGHT]
    cdef Errand errand
    if robot.loaded:
        errand = DELIVER if floor.shelves[robot.cell] == REQUESTED else STOW
    else:
        errand = FETCH if has_a_shelf_to_fetch(floor, seat) else PARK
    cdef int way = first_move(floor, seat, errand)
    if way == NO_WAY and errand == FETCH:
        errand = PARK
        way = first_move(floor, seat, errand)
    if way == HERE:
        return TOGGLE_LOAD if errand == FETCH or errand == STOW else WAIT
    if way == NO_WAY or below(&rng, DITHER) == 0 and has_company(floor, seat):
        return fidgets[below(&rng, 4)]
    if way == robot.facing:
        return FORWARD
    return TURN_LEFT if way == (robot.facing + 3) & 3 else TURN_RIGHT


cdef int first_move(Floor* floor, int seat, Errand errand) noexcept nogil:
    """The direction of the nearest end of an errand: a breadth-first search, straight on first."""
    cdef Robot* robot = &floor.robots[seat]
    cdef uint16_t queue[<int> MAX_CELLS]
    cdef uint8_t ways[<int> MAX_CELLS]  # by cell: the first move of the route there
    cdef int turn, way, cell, beside, done = 0, queued = 1, moves = 0, level_end = 1
    cdef int[4] turns = [0, 1, 3, 2]
    if ends_at(floor, seat, errand, robot.cell):
        return HERE
    memset(ways, NO_WAY, floor.num_cells)
    queue[0], ways[robot.cell] = robot.cell, HERE
    while done < queued:
        if done == level_end:
            moves, level_end = moves + 1, queued
        cell = queue[done]
        done += 1
        for turn in range(4):
            way = (robot.facing + turns[turn]) & 3
            beside = neighbour(cell, way, floor.stride)
            if ways[beside] != NO_WAY or not can_enter(floor, robot, beside):
                continue
            if moves < NEAR and obstructs(floor, floor.occupants[beside], way):
                continue
            ways[beside] = ways[cell] if moves else way
            if ends_at(floor, seat, errand, beside):
                return ways[beside]
            queue[queued] = beside
            queued += 1
    return NO_WAY


cdef inline bint obstructs(Floor* floor, int other, int way) noexcept nogil:
    """A robot that drives the same way along a highway can be followed."""
    if other == NOBODY:
        return False
    return floor.robots[other].facing != way or floor.ground[floor.robots[other].cell] == BAY


cdef inline bint ends_at(Floor* floor, int seat, Errand errand, int cell) noexcept nogil:
    cdef int occupant = floor.occupants[cell]
    if errand == DELIVER:
        return floor.ground[cell] == GOAL
    if floor.ground[cell] != BAY or occupant != NOBODY and occupant != seat:
        return False
    if errand == STOW:
        return floor.shelves[cell] == NO_SHELF or occupant == seat
    if errand == PARK:
        return floor.shelves[cell] != NO_SHELF
    return floor.shelves[cell] == REQUESTED and is_nearest(floor, seat, cell)


cdef bint has_a_shelf_to_fetch(Floor* floor, int seat) noexcept nogil:
    """Far quicker than a search that covers the floor and finds none."""
    cdef int cell
    for cell in range(floor.num_cells):
        if floor.shelves[cell] == REQUESTED and ends_at(floor, seat, FETCH, cell):
            return True
    return False


cdef bint is_nearest(Floor* floor, int seat, int cell) noexcept nogil:
    """Whether no other robot with free hands is nearer to a cell."""
    cdef int other, own = distance(floor, floor.robots[seat].cell, cell)
    for other in range(floor.seats):
        if not floor.robots[other].loaded and distance(floor, floor.robots[other].cell, cell) < own:
            return False
    return True


cdef bint has_company(Floor* floor, int seat) noexcept nogil:
    cdef int other, cell = floor.robots[seat].cell
    for other in range(floor.seats):
        if other != seat and distance(floor, floor.robots[other].cell, cell) <= NEAR:
            return True
    return False


cdef inline int distance(Floor* floor, int a, int b) noexcept nogil:
    return abs(a % floor.stride - b % floor.stride) + abs(a // floor.stride - b // floor.stride)
