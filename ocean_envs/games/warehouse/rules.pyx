"""The rules of Warehouse. env.py tells them in prose, and traffic.pxi says who gives way."""

cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t

from ocean_envs.core.batch cimport Agent
from ocean_envs.core.rng cimport Rng, below


cpdef enum Action:
    WAIT
    FORWARD
    TURN_LEFT
    TURN_RIGHT
    TOGGLE_LOAD

# By action: the cells that a robot drives ahead and to its right, and its right turns after that.
MOVES = {
    Action.WAIT: (0, 0, 0),
    Action.FORWARD: (1, 0, 0),
    Action.TURN_LEFT: (0, 0, -1),
    Action.TURN_RIGHT: (0, 0, 1),
    Action.TOGGLE_LOAD: (0, 0, 0),
}

cpdef enum Ground:
    OUTSIDE
    BAY         # where a shelf starts, and where one may be put down
    HIGHWAY
    GOAL

cpdef enum Shelf:
    NO_SHELF
    PLAIN
    REQUESTED

cpdef enum RewardType:  # the choices of `reward_type` in env.py
    GLOBAL
    INDIVIDUAL
    TWO_STAGE

# Every field of these two is 0 at the start of an episode, but for a robot's cell and facing.
ctypedef struct Robot:
    int32_t cell        # only `drive` changes it, which takes any load along
    int32_t facing      # clockwise from up
    int32_t loaded      # whether it holds the shelf in its cell
    int32_t delivered   # whether it has delivered since it last put a shelf down

ctypedef struct Clock:
    int64_t steps
    int64_t idle        # steps since the last delivery

# Each field is filled from the argument of the same name in env.py.
ctypedef struct Params:
    int32_t request_queue_size
    int32_t reward_type

include "storage.pxi"
include "traffic.pxi"
include "bot.pxi"


cpdef inline bint is_drivable(int ground) noexcept nogil:
    return ground != OUTSIDE


cdef inline bint shelf_stands_at(Floor* floor, int cell) noexcept nogil:
    cdef int seat = floor.occupants[cell]
    return floor.shelves[cell] != NO_SHELF and not (seat >= 0 and floor.robots[seat].loaded)


cdef inline bint can_enter(Floor* floor, Robot* robot, int cell) noexcept nogil:
    """As far as walls and shelves go. A robot with no load drives under shelves."""
    return is_drivable(floor.ground[cell]) and not (robot.loaded and shelf_stands_at(floor, cell))


check_rules()


@cython.final
cdef class WarehouseRules(WarehouseStorage):
    cdef void step_world(self, int world) noexcept nogil:
        cdef Floor floor = self.floor(world)
        cdef int32_t* actions = &self.actions[world, 0]
        cdef Robot* robot
        cdef int seat, target
        for seat in range(floor.seats):
            robot = &floor.robots[seat]
            target = robot.cell + self.move_of(robot, actions[seat]).offset
            floor.targets[seat] = target if can_enter(&floor, robot, target) else robot.cell
        choose_movers(&floor)
        drive(&floor)
        for seat in range(floor.seats):
            robot = &floor.robots[seat]
            robot.facing = self.move_of(robot, actions[seat]).facing
            if actions[seat] == TOGGLE_LOAD:
                self.toggle_load(&floor, world, seat)
        self.keep_time(world, self.take_deliveries(&floor, world))

    cdef inline void toggle_load(self, Floor* floor, int world, int seat) noexcept nogil:
        cdef Robot* robot = &floor.robots[seat]
        if not robot.loaded:
            robot.loaded = floor.shelves[robot.cell] != NO_SHELF
        elif floor.ground[robot.cell] == BAY:
            if robot.delivered and self.params[world, 0].reward_type == TWO_STAGE:
                self.agents[world, seat].reward += 0.5
            robot.loaded = robot.delivered = False

    cdef inline bint take_deliveries(self, Floor* floor, int world) noexcept nogil:
        """Goal by goal, so a shelf that one requests may be delivered at the next."""
        cdef bint any_delivered = False
        cdef int i, goal
        for i in range(self.goals.shape[0]):
            goal = self.goals[i]
            if floor.shelves[goal] == REQUESTED and floor.occupants[goal] != NOBODY:
                self.request_a_shelf(floor)     # first, so that it is never the same one
                floor.shelves[goal] = PLAIN
                floor.robots[floor.occupants[goal]].delivered = any_delivered = True
                self.reward_delivery(world, floor.occupants[goal])
        return any_delivered

    cdef void reward_delivery(self, int world, int courier) noexcept nogil:
        cdef Agent* agents = &self.agents[world, 0]
        cdef int seat, reward_type = self.params[world, 0].reward_type
        for seat in range(self.num_seats):
            agents[seat].score += 1
            if reward_type == GLOBAL or seat == courier:
                agents[seat].reward += 0.5 if reward_type == TWO_STAGE else 1

    cdef void request_a_shelf(self, Floor* floor) noexcept nogil:
        """The loop ends, as the arguments and `check_state` leave at least one plain shelf."""
        cdef int cell = self.any_cell(floor.rng)
        while floor.shelves[cell] != PLAIN:
            cell = self.any_cell(floor.rng)
        floor.shelves[cell] = REQUESTED

    cdef inline void keep_time(self, int world, bint any_delivered) noexcept nogil:
        cdef Clock* clock = &self.clocks[world]
        cdef int seat
        clock.steps += 1
        clock.idle = 0 if any_delivered else clock.idle + 1
        if 0 < self.max_steps <= clock.steps or 0 < self.max_inactivity_steps <= clock.idle:
            for seat in range(self.num_seats):
                self.agents[world, seat].terminated = True

    cdef void reset_world(self, int world) noexcept nogil:
        cdef Floor floor = self.floor(world)
        cdef int cell, seat
        self.clear(world)
        for cell in range(self.ground.shape[0]):
            floor.shelves[cell] = PLAIN if floor.ground[cell] == BAY else NO_SHELF
            floor.occupants[cell] = NOBODY
        for _ in range(self.params[world, 0].request_queue_size):
            self.request_a_shelf(&floor)
        for seat in range(floor.seats):
            cell = self.any_cell(floor.rng)
            # The loop ends, as `setup` refuses more robots than there are such cells.
            while floor.occupants[cell] != NOBODY or not is_drivable(floor.ground[cell]):
                cell = self.any_cell(floor.rng)
            floor.occupants[cell] = seat
            floor.robots[seat].cell, floor.robots[seat].facing = cell, below(floor.rng, 4)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        """Nothing is left to do: robots begin and end together, with their world."""

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        cdef Floor floor = self.floor(world)
        return choose_action(&floor, seat, self.clocks[world].steps)

# Compiles the core's loop together with these rules, which is faster.
ctypedef WarehouseRules Rules
cdef enum:
    SEATS = 0   # any number
include "ocean_envs/core/rules.pxi"
