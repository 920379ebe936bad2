"""The rules of Maze. env.py tells them in prose."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint16_t
from libc.string cimport memcpy, memset

from ocean_envs.core.batch cimport LAYOUT, Batch
from ocean_envs.core.grid cimport (
    CACHE_LINE, NOWHERE, UP, copy_window, neighbour, opposite, prefetch, prefetch_window,
    random_cell_with,
)
from ocean_envs.core.maths cimport branchless_if
from ocean_envs.core.rng cimport Rng, below, chance, scramble

import numpy as np


# WALL is 0, so that memory which no maze uses reads as wall.
cpdef enum Tile:
    WALL
    FLOOR
    GOAL
    WALKER      # plus the direction that it faces

cpdef enum Limit:
    MAX_SIZE = 63

cdef enum:
    UNDUG = 255         # within a reset only: a room that no passage has reached
    LOTS = 12           # shares out evenly among two, three or four directions

# A maze is packed at the start of its world's tiles, so that it takes few cache lines. Between
# its lines lies as much wall as a walker can see, so no view needs a bounds check.
ctypedef struct Maze:
    Rng stream          # seeded by the level alone: it builds the maze and places the walkers
    int32_t width
    int32_t height

ctypedef struct Walker:
    int32_t cell
    int32_t inside      # false once it has reached the goal or left

ctypedef struct Params:
    double goal_reward
    double step_reward
    double loops
    int32_t size
    int32_t num_levels
    int32_t start_level
    int32_t race


cdef uint8_t[16][LOTS] PICKS
for directions in range(1, 16):
    members = [direction for direction in range(4) if directions >> direction & 1]
    for lot in range(LOTS):
        PICKS[directions][lot] = members[lot * len(members) // LOTS]


cdef inline int pick(int directions, int lot) noexcept nogil:
    """One of a set of directions, given as bits. A table, because digging is mostly this."""
    return PICKS[directions][lot]


@cython.final
cdef class MazeRules(Batch):
    cdef int vision, small_width
    cdef uint8_t[:, ::1] small_tiles, large_tiles
    cdef uint16_t[:, ::1] distances     # moves to the goal
    cdef Maze[::1] mazes
    cdef Walker[:, ::1] walkers
    cdef Params[:, ::1] params
    cdef int32_t[:, ::1] levels, shortest_paths, targets

    # A user's layout, which every reset copies. Its width is 0 if there is none.
    cdef int layout_width, layout_height, num_starts
    cdef const uint8_t[::1] layout_tiles
    cdef const uint16_t[::1] layout_distances
    cdef const int32_t[::1] spawn_cells

    def allocate(self, game):
        self.vision, self.small_width = game.config.vision, game.small_width
        self.small_tiles = self.per_world("small_tiles", np.uint8, game.small_cells)
        self.large_tiles = self.per_world("large_tiles", np.uint8, game.large_cells)
        self.distances = self.per_world(
            "distances", np.uint16, max(game.small_cells, game.large_cells)
        )
        self.mazes = self.per_world("mazes", <Maze[:1]> LAYOUT)
        self.walkers = self.per_seat("walkers", <Walker[:1]> LAYOUT)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        self.levels = self.report("level", np.int32)
        self.shortest_paths = self.report("shortest_path", np.int32)
        self.targets = self.scratch(np.int32, self.num_seats)
        if game.layout is not None:
            self.layout_height, self.layout_width = game.layout.tiles.shape
            self.layout_tiles = game.pack(game.layout.tiles)
            self.layout_distances = game.pack(game.layout.distances)
            self.spawn_cells = game.cells(game.layout.spawns, self.layout_width)
            self.num_starts = game.layout.num_starts

    cdef inline uint8_t* tiles(self, int world) noexcept nogil:
        # `configure` may ask for any size. If small mazes lay as far apart as the largest needs,
        # each would have a page of memory to itself, and a step would take half as long again.
        if self.mazes[world].width <= self.small_width:
            return &self.small_tiles[world, 0]
        return &self.large_tiles[world, 0]

    cdef inline int stride(self, int world) noexcept nogil:
        return self.mazes[world].width + self.vision

    cdef inline int cell_at(self, int world, int x, int y) noexcept nogil:
        return (y + self.vision) * self.stride(world) + x + self.vision

    cdef inline int end(self, int world) noexcept nogil:
        """The first cell after the maze. From there on all is wall."""
        return self.cell_at(world, 0, self.mazes[world].height)

    # Building a maze

    cdef void reset_world(self, int world) noexcept nogil:
        cdef Params* params = &self.params[world, 0]
        cdef int seat, count = params.num_levels or INT32_MAX - params.start_level
        cdef int level = params.start_level + below(self.rng(world), count)
        for seat in range(self.num_seats):
            self.levels[world, seat] = level
        self.mazes[world].stream = scramble(level)
        if self.layout_width:
            self.copy_layout(world)
        else:
            self.generate(world, params.size - (params.size + 1) % 2, params.loops)

    cdef void copy_layout(self, int world) noexcept nogil:
        self.mazes[world].width, self.mazes[world].height = self.layout_width, self.layout_height
        memcpy(self.tiles(world), &self.layout_tiles[0], self.end(world))
        memcpy(&self.distances[world, 0], &self.layout_distances[0], 2 * self.end(world))

    cdef void generate(self, int world, int size, double loops) noexcept nogil:
        """Rooms lie at odd x and y. One is the goal, and passages join them all."""
        cdef Maze* maze = &self.mazes[world]
        cdef int x, y, rooms = size // 2
        memset(self.tiles(world), WALL, self.end(world))
        memset(&self.distances[world, 0], 0, 2 * self.end(world))
        maze.width = maze.height = size

        cdef uint8_t* line
        for y in range(rooms):
            line = &self.tiles(world)[self.cell_at(world, 1, 2 * y + 1)]
            for x in range(rooms):
                line[2 * x] = UNDUG
        cdef int room = below(&maze.stream, rooms * rooms)
        cdef int goal = self.cell_at(world, 2 * (room % rooms) + 1, 2 * (room // rooms) + 1)
        self.tiles(world)[goal] = GOAL
        self.dig(world, goal, rooms * rooms - 1)
        if loops:
            self.open_walls(world, loops)
            self.measure(world, goal)

    cdef void dig(self, int world, int room, int rooms_left) noexcept nogil:
        """Depth-first search. It starts at the goal, so its depth gives the distances too."""
        cdef uint8_t* tiles = self.tiles(world)
        cdef uint16_t* distances = &self.distances[world, 0]
        cdef Rng rng = self.mazes[world].stream
        cdef int direction, move, ways, depth = 0, stride = self.stride(world)
        cdef int path[MAX_SIZE * MAX_SIZE]
        while rooms_left:
            ways = 0
            for direction in range(4):
                ways |= (tiles[room + 2 * neighbour(0, direction, stride)] == UNDUG) << direction
            if ways:
                move = neighbour(0, pick(ways, below(&rng, LOTS)), stride)
                path[depth] = room
                depth += 1
                room += 2 * move
                tiles[room - move] = tiles[room] = FLOOR
                distances[room - move], distances[room] = 2 * depth - 1, 2 * depth
                rooms_left -= 1
            else:
                depth -= 1
                room = path[depth]
        self.mazes[world].stream = rng

    cdef void open_walls(self, int world, double loops) noexcept nogil:
        """Gives each cell between two rooms a chance to be floor."""
        cdef Maze* maze = &self.mazes[world]
        cdef int x, y
        for y in range(1, maze.height - 1):
            for x in range(1 + y % 2, maze.width - 1, 2):
                if chance(&maze.stream, loops):
                    self.tiles(world)[self.cell_at(world, x, y)] = FLOOR

    cdef void measure(self, int world, int goal) noexcept nogil:
        """Breadth-first search for the distances."""
        cdef uint16_t* distances = &self.distances[world, 0]
        cdef int cell, beside, direction, done = 0, found = 1
        cdef int queue[MAX_SIZE * MAX_SIZE]
        memset(distances, 0, 2 * self.end(world))
        queue[0] = goal
        while done < found:
            cell = queue[done]
            done += 1
            for direction in range(4):
                beside = neighbour(cell, direction, self.stride(world))
                if (self.tiles(world)[beside] == FLOOR) & (distances[beside] == 0):
                    distances[beside] = distances[cell] + 1
                    queue[found] = beside
                    found += 1

    # Coming and going. env.py makes sure that there is floor for every seat.

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef int cell = self.free_start(world) if self.layout_width else self.free_floor(world)
        self.walkers[world, seat] = Walker(cell, True)
        self.tiles(world)[cell] = WALKER + UP
        self.shortest_paths[world, seat] = self.distances[world, cell]

    cdef int free_floor(self, int world) noexcept nogil:
        cdef Maze* maze = &self.mazes[world]
        return random_cell_with(
            &maze.stream, self.tiles(world), self.cell_at(world, 1, 1), maze.width - 2,
            maze.height - 2, self.stride(world), FLOOR,
        )

    cdef int free_start(self, int world) noexcept nogil:
        """One of the layout's starts or, if all are taken, the free cell nearest to one."""
        cdef int i, cell, first = below(&self.mazes[world].stream, self.num_starts)
        for i in range(self.spawn_cells.shape[0]):
            cell = self.spawn_cells[(first + i) % self.num_starts if i < self.num_starts else i]
            if self.tiles(world)[cell] == FLOOR:
                return cell
        return NOWHERE

    cdef void remove(self, int world, int seat) noexcept nogil:
        cdef Walker* walker = &self.walkers[world, seat]
        if walker.inside:
            self.tiles(world)[walker.cell] = FLOOR
            walker.inside = False

    # Walking

    cdef void step_world(self, int world) noexcept nogil:
        if self.num_seats > 1:
            self.step_crowd(world)
        elif self.walkers[world, 0].inside:
            self.step_alone(world)

    cdef inline void step_alone(self, int world) noexcept nogil:
        cdef uint8_t* tiles = self.tiles(world)
        cdef int cell = self.walkers[world, 0].cell
        cdef int move = neighbour(0, self.actions[world, 0], self.stride(world))
        cdef uint8_t ahead = tiles[cell + move]
        tiles[cell] = FLOOR
        cell += branchless_if(ahead == WALL, 0, move)
        self.enter(tiles, world, 0, cell, ahead == GOAL)

    cdef void step_crowd(self, int world) noexcept nogil:
        """Each stage ends for all before the next begins, so seat order decides nothing."""
        cdef Walker* walkers = &self.walkers[world, 0]
        cdef uint8_t* tiles = self.tiles(world)
        cdef int seat, target, lot = below(self.rng(world), LOTS)
        cdef bint arrived = False
        for seat in range(self.num_seats):
            if walkers[seat].inside:
                tiles[walkers[seat].cell] = WALKER + self.actions[world, seat]
        for seat in range(self.num_seats):
            if walkers[seat].inside:
                self.targets[world, seat] = self.destination(world, seat, lot)
        for seat in range(self.num_seats):
            if walkers[seat].inside:
                tiles[walkers[seat].cell] = FLOOR
        for seat in range(self.num_seats):
            if walkers[seat].inside:
                target = self.targets[world, seat]
                arrived |= tiles[target] == GOAL
                self.enter(tiles, world, seat, target, tiles[target] == GOAL)
        if arrived and self.params[world, 0].race:
            for seat in range(self.num_seats):
                self.agents[world, seat].terminated = True

    cdef inline int destination(self, int world, int seat, int lot) noexcept nogil:
        cdef int cell = self.walkers[world, seat].cell, direction = self.actions[world, seat]
        cdef int ahead = neighbour(cell, direction, self.stride(world))
        cdef uint8_t tile = self.tiles(world)[ahead]
        if tile == FLOOR:
            return ahead if self.winner(world, ahead, lot) == direction else cell
        # Two who meet head on swap places. Otherwise a corridor could never be passed.
        return ahead if tile == GOAL or tile == WALKER + opposite(direction) else cell

    cdef inline int winner(self, int world, int cell, int lot) noexcept nogil:
        """The direction of the walker who gets `cell`, among those who face it."""
        cdef int direction, behind, rivals = 0
        for direction in range(4):
            behind = neighbour(cell, opposite(direction), self.stride(world))
            rivals |= (self.tiles(world)[behind] == WALKER + direction) << direction
        return pick(rivals, lot)

    cdef inline void enter(
        self, uint8_t* tiles, int world, int seat, int cell, bint is_goal
    ) noexcept nogil:
        self.walkers[world, seat].cell = cell
        self.agents[world, seat].reward += self.params[world, seat].step_reward
        if not is_goal:
            tiles[cell] = WALKER + self.actions[world, seat]
            return
        self.walkers[world, seat].inside = False
        self.agents[world, seat].reward += self.params[world, seat].goal_reward
        self.agents[world, seat].score = 1
        self.agents[world, seat].terminated = True

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef int cell = self.walkers[world, seat].cell
        copy_window(out, &self.tiles(world)[cell], self.stride(world), self.vision)

    cdef void prefetch_seat(self, int world, int seat) noexcept nogil:
        cdef int line, cell = self.walkers[world, seat].cell
        if self.mazes[world].width <= self.small_width:
            for line in range(8):   # all of a default maze, in fewer requests than its view takes
                prefetch(self.tiles(world) + line * CACHE_LINE)
        else:
            prefetch_window(&self.tiles(world)[cell], self.stride(world), self.vision)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        """The first move along a shortest path."""
        cdef int direction, beside, cell = self.walkers[world, seat].cell
        for direction in range(4):
            beside = neighbour(cell, direction, self.stride(world))
            if self.tiles(world)[beside] != WALL:
                if self.distances[world, beside] < self.distances[world, cell]:
                    return direction
        return UP


# Compiles the core's loop together with these rules, which is faster.
ctypedef MazeRules Rules
include "ocean_envs/core/inlined.pxi"
