# Where a warehouse is kept, and how it is shown to robots and to a critic. Part of rules.pyx.
# A cell is the index y * stride + x in a grid with a border of OUTSIDE, as wide as robots see.

from libc.string cimport memcpy, memset

from ocean_envs.core.batch cimport LAYOUT, Batch
from ocean_envs.core.grid cimport DOWN, LEFT, RIGHT, UP, neighbour, random_cell

import numpy as np

from ocean_envs.core.batch import dtype_of
from ocean_envs.core.spaces import count_entries


cpdef enum Limit:
    MAX_ROBOTS = 1024
    MAX_CELLS = 16384   # with the border. The bot searches them on the stack

cdef enum:  # what `occupants` holds in place of a seat
    NOBODY = -1
    CLAIMED = -2

ctypedef struct Mover:
    int32_t seat
    int32_t cargo

ctypedef struct Move:   # a row of MOVES, for a robot that faces one way
    int32_t offset      # from its cell to its target
    int32_t facing      # afterwards

# One world, for the length of a call.
ctypedef struct Floor:
    int seats, stride, num_cells, num_movers
    const uint8_t* ground   # by cell
    uint8_t* shelves        # by cell, whether standing or carried
    int16_t* occupants      # by cell
    Robot* robots           # by seat
    int32_t* targets        # by seat: the cell that it wants to be in after this step
    int32_t* claims         # the free cells among those
    Mover* movers
    Rng* rng

# An observation is an `Own`, and then a `Sight` for each cell in view. `describe` fills the first
# and `look_around` the others.
ctypedef struct Own:
    float x, y, loaded
    float facing[4]
    float on_highway

ctypedef struct Sight:
    float robot
    float facing[4]
    float shelf, requested

cdef enum:
    NO_ROBOT = 4    # after the four directions, in the table of sights

# The order of directions in observations, which is not clockwise.
SHOWN_DIRECTIONS = (UP, DOWN, LEFT, RIGHT)
OWN_SIZE = count_entries(<Own[:1]> LAYOUT, np.float32, "Own")
SIGHT_SIZE = count_entries(<Sight[:1]> LAYOUT, np.float32, "Sight")


cdef check_rules():
    if is_drivable(OUTSIDE):
        raise ImportError("OUTSIDE must not be drivable: nothing else keeps a robot on the floor")
    if sorted(Action) != list(range(len(Action))):
        raise ImportError("the Actions must count up from 0")
    for action in Action:
        if action not in MOVES:
            raise ImportError(f"{action.name} needs a row in MOVES")
        if MOVES[action][:2] not in ((0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)):
            raise ImportError(
                f"{action.name} must drive to one of the four cells beside a robot, or stay: "
                "traffic.pxi looks no further"
            )
    if <int> MAX_ROBOTS > 2**15 or <int> MAX_CELLS > 2**16:
        raise ImportError("MAX_ROBOTS can be 32,768 and MAX_CELLS 65,536: both are kept in 16 bits")


cdef class WarehouseStorage(Batch):
    cdef int width, height, border, stride, sensor_range
    cdef int64_t max_steps, max_inactivity_steps    # 0 is no limit
    # The same in every world.
    cdef const uint8_t[::1] ground
    cdef const int32_t[::1] goals
    cdef const float[:, ::1] coordinates    # [cell]: x and y, as observations give them
    cdef Sight[:, ::1] sights               # [shelf, facing or NO_ROBOT]
    cdef Move[:, ::1] moves                 # [action, facing]
    # The state.
    cdef uint8_t[:, ::1] shelves
    cdef Robot[:, ::1] robots
    cdef Clock[::1] clocks
    cdef Params[:, ::1] params
    # Scratch.
    cdef int16_t[:, ::1] occupants
    cdef int32_t[:, ::1] targets, claims
    cdef Mover[:, ::1] movers

    def allocate(self, game):
        config, (lines, stride) = game.config, game.ground.shape
        self.height, self.width = game.layout.shape
        self.border, self.stride, self.sensor_range = game.border, stride, config.sensor_range
        self.max_steps = config.max_steps or 0
        self.max_inactivity_steps = config.max_inactivity_steps or 0
        self.ground = game.ground.ravel()
        self.goals = np.flatnonzero(game.ground == GOAL).astype(np.int32)
        self.coordinates = game.coordinates()
        self.sights, self.moves = table_of_sights(), table_of_moves(stride)

        self.shelves = self.per_cell("shelves", np.uint8, lines, stride, bounds=Shelf)
        bounds = dict(cell=(0, lines * stride - 1), facing=(0, 3), loaded=(0, 1), delivered=(0, 1))
        self.robots = self.per_seat("robots", <Robot[:1]> LAYOUT, bounds=bounds)
        self.clocks = self.per_world("clocks", <Clock[:1]> LAYOUT, bounds=(0, 2**62))
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        self.occupants = self.scratch(np.int16, lines * stride)
        self.targets = self.scratch(np.int32, self.num_seats)
        self.claims = self.scratch(np.int32, self.num_seats)
        self.movers = self.scratch(<Mover[:1]> LAYOUT, self.num_seats)

    cdef inline Floor floor(self, int world) noexcept nogil:
        return Floor(
            seats=self.num_seats, stride=self.stride, num_cells=self.ground.shape[0], num_movers=0,
            ground=&self.ground[0], shelves=&self.shelves[world, 0],
            occupants=&self.occupants[world, 0], robots=&self.robots[world, 0],
            targets=&self.targets[world, 0], claims=&self.claims[world, 0],
            movers=&self.movers[world, 0], rng=self.rng(world),
        )

    cdef inline Move move_of(self, Robot* robot, int action) noexcept nogil:
        """From a table, because a branch on a policy's action is mispredicted most of the time."""
        return self.moves[action, robot.facing]

    cdef inline void clear(self, int world) noexcept nogil:
        memset(&self.robots[world, 0], 0, self.num_seats * sizeof(Robot))
        memset(&self.clocks[world], 0, sizeof(Clock))

    cdef inline int any_cell(self, Rng* rng) noexcept nogil:
        return random_cell(rng, self.width, self.height, self.border)

    cdef void refresh(self, int world) noexcept nogil:
        cdef Floor floor = self.floor(world)
        cdef int cell, seat
        for cell in range(floor.num_cells):
            floor.occupants[cell] = NOBODY
        for seat in range(floor.seats):
            floor.occupants[floor.robots[seat].cell] = seat

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef Robot* robot = &self.robots[world, seat]
        cdef Own* own = <Own*> out
        self.describe(robot, own)
        # The same call twice: given the usual range as a constant, the compiler unrolls the loops.
        if self.sensor_range == 1:
            self.look_around(world, robot.cell, 1, <Sight*> (own + 1))
        else:
            self.look_around(world, robot.cell, self.sensor_range, <Sight*> (own + 1))

    cdef inline void describe(self, Robot* robot, Own* own) noexcept nogil:
        own.x, own.y = self.coordinates[robot.cell, 0], self.coordinates[robot.cell, 1]
        own.loaded, own.on_highway = robot.loaded, self.ground[robot.cell] != BAY
        memcpy(own.facing, self.sights[0, robot.facing].facing, sizeof(own.facing))

    cdef inline void look_around(self, int world, int centre, int reach, Sight* out) noexcept nogil:
        cdef Floor floor = self.floor(world)
        cdef const Sight* sights = &self.sights[0, 0]
        cdef Py_ssize_t x, y, cell, seat, pose
        for y in range(-reach, reach + 1):
            for x in range(-reach, reach + 1):
                cell = centre + y * floor.stride + x
                seat = floor.occupants[cell]
                pose = NO_ROBOT if seat < 0 else floor.robots[seat].facing
                out[0] = sights[floor.shelves[cell] * (NO_ROBOT + 1) + pose]  # all else is 0
                out += 1

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        """Each robot, a plane of shelves, a plane of requests, and the two clocks."""
        cdef float* values = <float*> out
        cdef const uint8_t* line
        cdef int seat, x, y, area = self.width * self.height
        for seat in range(self.num_seats):
            self.describe(&self.robots[world, seat], <Own*> values)
            values += sizeof(Own) // sizeof(float)
            values[0] = self.robots[world, seat].delivered
            values += 1
        for y in range(self.height):
            line = &self.shelves[world, (y + self.border) * self.stride + self.border]
            for x in range(self.width):
                values[x], values[area + x] = line[x] != NO_SHELF, line[x] == REQUESTED
            values += self.width
        values[area] = share_used(self.clocks[world].steps, self.max_steps)
        values[area + 1] = share_used(self.clocks[world].idle, self.max_inactivity_steps)


cdef inline double share_used(int64_t steps, int64_t limit) noexcept nogil:
    return <double> min(steps, limit) / limit if limit else 0


cdef table_of_sights():
    """What a cell looks like, for its shelf and its robot's pose. With no robot it shows up."""
    table = np.zeros((max(Shelf) + 1, NO_ROBOT + 1), dtype_of(<Sight[:1]> LAYOUT))
    for shelf in Shelf:
        for pose, facing in enumerate((UP, RIGHT, DOWN, LEFT, UP)):
            sight = table[shelf, pose]
            sight["robot"], sight["facing"] = pose != NO_ROBOT, np.equal(SHOWN_DIRECTIONS, facing)
            sight["shelf"], sight["requested"] = shelf != NO_SHELF, shelf == REQUESTED
    return table


cdef table_of_moves(int stride):
    table = np.zeros((len(Action), 4), dtype_of(<Move[:1]> LAYOUT))
    for action, (ahead, right, turns) in MOVES.items():
        for facing in range(4):
            offset = ahead * neighbour(0, facing, stride) + right * neighbour(0, facing + 1, stride)
            table[action, facing] = offset, (facing + turns) & 3
    return table
