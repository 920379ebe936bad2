"""The rules of Maze. env.py tells them in prose, and board.pxi says how a maze is stored."""

cimport cython
from libc.stdint cimport INT32_MAX, int16_t, int32_t, uint8_t

from ocean_envs.core.batch cimport LAYOUT, Agent
from ocean_envs.core.grid cimport NOWHERE, UP, neighbour, opposite
from ocean_envs.core.maths cimport branchless_if
from ocean_envs.core.rng cimport Rng, below, chance, scramble

import numpy as np


# A tile's place in this list is its code in an observation.
cpdef enum Tile:
    WALL
    FLOOR
    GOAL
    WALKER      # facing up
    WALKER_RIGHT
    WALKER_DOWN
    WALKER_LEFT

cpdef enum Limit:
    MAX_SIZE = 63


cdef inline bint blocks(int tile) noexcept nogil:
    return tile == WALL


cdef inline bint is_exit(int tile) noexcept nogil:
    """Whether a walker who steps on it leaves the maze, which ends its episode."""
    return tile == GOAL


ctypedef struct Walker:
    int32_t cell
    int32_t inside      # false once it has left the maze
    int32_t ground      # the tile that it stands on

# Each field is filled from the argument of the same name in env.py.
ctypedef struct Params:
    double goal_reward
    double step_reward
    double loops
    int32_t size
    int32_t num_levels
    int32_t start_level
    int32_t race

include "board.pxi"


@cython.final
cdef class MazeRules(MazeBoard):
    cdef Walker[:, ::1] walkers
    cdef Params[:, ::1] params
    cdef int32_t[:, ::1] levels, shortest_paths, targets

    cdef void step_world(self, int world) noexcept nogil:
        """Each stage ends for all before the next begins, so seat order decides nothing."""
        cdef int seats = self.num_seats
        cdef Walker* walkers = &self.walkers[world, 0]
        cdef int32_t* actions = &self.actions[world, 0]
        cdef int32_t* targets = &self.targets[world, 0]
        cdef Grid grid = self.grid(world)
        cdef bint crowd = seats > 1, arrived = False
        cdef int seat, cell, lot = draw_lot(self.rng(world)) if crowd else 0
        for seat in range(seats):
            if crowd and walkers[seat].inside:     # shows the others where it is going
                grid.tiles[walkers[seat].cell] = facing(actions[seat])
        for seat in range(seats):
            if walkers[seat].inside:
                cell = walkers[seat].cell
                targets[seat] = self.destination(grid, cell, actions[seat], lot, crowd)
        for seat in range(seats):
            if walkers[seat].inside:
                grid.tiles[walkers[seat].cell] = walkers[seat].ground
        for seat in range(seats):
            if walkers[seat].inside:
                arrived |= self.enter(grid, &walkers[seat], world, seat, targets[seat]) == GOAL
            elif self.agents[world, seat].playing:
                self.agents[world, seat].terminated = True  # it found no room to spawn
        if arrived and self.params[world, 0].race:
            for seat in range(seats):
                self.agents[world, seat].terminated = True

    cdef inline int destination(
        self, Grid grid, int cell, int direction, int lot, bint crowd
    ) noexcept nogil:
        cdef int ahead = neighbour(cell, direction, grid.stride), tile = grid.tiles[ahead]
        cdef bint moves = not blocks(tile)
        if crowd and is_walker(tile):
            # Two who meet head on swap places. Otherwise a corridor could never be passed.
            moves = tile == facing(opposite(direction))
        elif crowd and moves and not is_exit(tile):
            moves = direction == winner(grid, ahead, lot)
        return branchless_if(moves, ahead, cell)

    cdef inline int enter(
        self, Grid grid, Walker* walker, int world, int seat, int cell
    ) noexcept nogil:
        """Puts a walker on a cell, which may be the one that it was on, and returns its tile."""
        cdef Agent* agent = &self.agents[world, seat]
        cdef int tile = grid.tiles[cell]
        walker.cell, walker.ground = cell, tile
        agent.reward += self.params[world, seat].step_reward
        if tile == GOAL:
            agent.reward += self.params[world, seat].goal_reward
            agent.score = 1
        if is_exit(tile):
            walker.inside = False
            agent.terminated = True
        else:
            grid.tiles[cell] = facing(self.actions[world, seat])
        return tile

    # Beginnings and endings

    cdef void reset_world(self, int world) noexcept nogil:
        cdef Params* params = &self.params[world, 0]
        cdef int seat, count = params.num_levels or INT32_MAX - params.start_level
        cdef int level = params.start_level + below(self.rng(world), count)
        for seat in range(self.num_seats):
            self.levels[world, seat] = level
        self.mazes[world].stream = scramble(level)
        if self.has_layout:
            self.copy_layout(world)
        else:
            self.dig(world, params.size if params.size % 2 else params.size - 1)
            self.change_walls(world, FLOOR, params.loops)
        self.update_distances(world)

    cdef void change_walls(self, int world, int tile, double probability) noexcept nogil:
        """Gives each wall between two rooms a chance to become `tile`. Rooms have odd x and y."""
        cdef Maze* maze = &self.mazes[world]
        cdef int x, y
        if not probability:
            return
        for y in range(1, maze.height - 1):
            for x in range(1 + y % 2, maze.width - 1, 2):
                if chance(&maze.stream, probability) and self.tile_at(world, x, y) == WALL:
                    self.put(world, x, y, tile)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Walker* walker = &self.walkers[world, seat]
        cdef int cell = self.free_start(world) if self.has_layout else self.free_floor(world)
        walker.inside, walker.ground = cell != NOWHERE, FLOOR
        walker.cell = cell if walker.inside else self.cell_at(world, 0, 0)
        if walker.inside:
            self.tiles[world, cell] = facing(UP)
        self.shortest_paths[world, seat] = self.distances[world, walker.cell]

    cdef void remove(self, int world, int seat) noexcept nogil:
        cdef Walker* walker = &self.walkers[world, seat]
        if walker.inside:
            self.tiles[world, walker.cell] = walker.ground
            walker.inside = False

    # Seeing and choosing

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        self.copy_view(out, world, self.walkers[world, seat].cell)

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        """The maze, and then each walker's x and y, which are -1 when it is not inside."""
        cdef int16_t* places = self.copy_maze(<int16_t*> out, world)
        cdef Walker* walker
        cdef int seat, x, y
        for seat in range(self.num_seats):
            walker = &self.walkers[world, seat]
            x = y = -1
            if walker.inside:
                x, y = self.place_of(world, walker.cell)
            places[2 * seat], places[2 * seat + 1] = x, y

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        """The first move along a shortest path. A cell that no path crosses has the distance 0."""
        cdef int direction, beside, cell = self.walkers[world, seat].cell
        for direction in range(4):
            beside = neighbour(cell, direction, self.stride(world))
            if self.distances[world, beside] == self.distances[world, cell] - 1:
                if self.distances[world, beside] or self.tiles[world, beside] == GOAL:
                    return direction
        return UP

    def allocate(self, game):
        self.allocate_board(game)
        bounds = {"inside": (0, 1), "ground": {tile for tile in Tile if not is_walker(tile)}}
        self.walkers = self.per_seat(
            "walkers", <Walker[:1]> LAYOUT, bounds=bounds, default={"ground": FLOOR}
        )
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        self.levels = self.report("level", np.int32)
        self.shortest_paths = self.report("shortest_path", np.int32)
        self.targets = self.scratch(np.int32, self.num_seats)


# Compiles the core's loop together with these rules, which is faster.
ctypedef MazeRules Rules
include "ocean_envs/core/inlined.pxi"
