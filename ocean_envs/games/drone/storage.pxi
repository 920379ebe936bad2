# How Drone keeps its commands and its sightings, and finds who is near. It is part of rules.pyx.

from libc.string cimport memcpy, memset

from ocean_envs.core.neighbours cimport clear_hash, insert, sort_hash, within
from ocean_envs.core.sharing cimport share_of


cdef inline void clear_drone(DroneRules rules, int world, int seat) noexcept nogil:
    """Zeroes all that a drone keeps, a new field too."""
    memset(&rules.drones[world, seat], 0, sizeof(Drone))
    memset(&rules.commands[world, seat, 0, 0], 0, HISTORY * MOTORS * sizeof(float))
    forget_sightings(rules, world, seat)


# Commands lie in a ring. env.py checks at import that it is longer than any delay.
# Vector lanes cannot each go to a place of their own, so there all places are gone through.

cdef inline void add_command(DroneRules rules, int world, int seat) noexcept nogil:
    cdef Command* commands = <Command*> &rules.commands[world, seat, 0, 0]
    cdef Command* given = <Command*> &rules.controls[world, seat, 0]
    rules.drones[world, seat].latest += 1
    cdef int place, wanted = place_of(&rules.drones[world, seat], 0)
    if not rules._in_lanes:
        commands[wanted] = given[0]
        return
    for place in range(<int> HISTORY):
        copy_if(place == wanted, &commands[place], given)


cdef inline Command command_of(DroneRules rules, int world, int seat, int steps_ago) noexcept nogil:
    cdef float* commands = &rules.commands[world, seat, 0, 0]
    if not rules._in_lanes:
        return command(commands, &rules.drones[world, seat], steps_ago)
    cdef int place, wanted = place_of(&rules.drones[world, seat], steps_ago)
    cdef Command found = (<Command*> &rules.controls[world, seat, 0])[0]    # the latest
    for place in range(<int> HISTORY):
        copy_if((steps_ago != 0) & (place == wanted), &found, <Command*> commands + place)
    return found


cdef inline void copy_if(bint wanted, Command* target, Command* source) noexcept nogil:
    cdef int motor
    for motor in range(MOTORS):
        old, new = target.motors[motor], source.motors[motor]
        target.motors[motor] = new if wanted else old


cdef inline Command command(const float* commands, Drone* drone, int steps_ago) noexcept nogil:
    return (<Command*> commands)[place_of(drone, steps_ago)]


cdef inline int place_of(Drone* drone, int steps_ago) noexcept nogil:
    return (drone.latest + HISTORY - <uint64_t> steps_ago) % <uint64_t> HISTORY


cdef inline void index_drones(DroneRules rules, int world) noexcept nogil:
    """Files the playing drones by where they are, for `drones_near`."""
    cdef SpatialHash* near = &rules.hashes[world, 0]
    cdef Drone* drones = &rules.drones[world, 0]
    cdef int seat
    clear_hash(near)
    for seat in range(rules.num_seats):
        if rules.agents[world, seat].playing:
            insert(near, seat, drones[seat].position.x, drones[seat].position.y)
    sort_hash(near)


cdef inline int drones_near(DroneRules rules, int world, int seat, double distance) noexcept nogil:
    """Counts the others within `distance` over the ground, at any height.

    Their seats are in `found_by` until the next search. It is for `meet`, which files the drones
    first: a sensor shows what `meet` has stored, as with the sightings.
    """
    cdef Vector place = rules.drones[world, seat].position
    cdef int32_t* found = found_by(rules, world, seat)
    return within(&rules.hashes[world, 0], place.x, place.y, distance, seat, found)


cdef inline int32_t* found_by(DroneRules rules, int world, int seat) noexcept nogil:
    return &rules.found[world, share_of(rules, seat), 0]


cdef inline void forget_sightings(DroneRules rules, int world, int seat) noexcept nogil:
    if rules.num_neighbours:
        memset(&rules.sightings[world, seat, 0], 0, rules.num_neighbours * sizeof(Sighting))


cdef inline void keep_nearest(Sighting* kept, int count, Sighting sighting) noexcept nogil:
    """Files a sighting in a list that has the nearest first."""
    cdef int place = count - 1
    if sighting.closeness <= kept[place].closeness:
        return
    while place and sighting.closeness > kept[place - 1].closeness:
        kept[place] = kept[place - 1]
        place -= 1
    kept[place] = sighting
