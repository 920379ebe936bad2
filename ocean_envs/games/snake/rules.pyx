"""The rules of Snake. env.py tells them in prose."""

cimport cython
from libc.stdint cimport int32_t, uint8_t

from ocean_envs.core.batch cimport LAYOUT, Batch
from ocean_envs.core.grid cimport (
    NOWHERE, copy_window_bits, fill_board, opposite, prefetch_window, random_cell_with
)
from ocean_envs.core.rng cimport below

import numpy as np


# Edible, empty, deadly: in this order one threshold tells a network which is which.
cpdef enum Tile:
    FOOD
    CORPSE
    EMPTY
    BODY
    HEAD
    WALL

# A snake keeps only its two ends, so a move costs the same at any length. Each cell of its body
# holds BODY + LINK * the direction of the next cell towards the head. Observations drop that part.
cpdef enum:
    LINK = 64

cdef enum:
    CLAIMED = WALL + 1      # within a step only: one head is about to enter
    CONTESTED = WALL + 2    # within a step only: several are

ctypedef struct Snake:
    int32_t head
    int32_t tail
    int32_t length      # 0 when it is not on the board
    uint8_t heading
    uint8_t found       # the tile that it last tried to enter

ctypedef struct Params:
    double food_reward
    double corpse_reward
    double death_reward
    int32_t max_length
    int32_t corpses


@cython.final
cdef class SnakeRules(Batch):
    cdef int width, height, border, stride, vision, num_food
    cdef int offsets[4]     # from a cell to its neighbour: up, right, down, left
    cdef uint8_t[:, ::1] tiles
    cdef int32_t[::1] food_owed
    cdef Snake[:, ::1] snakes
    cdef Params[:, ::1] params

    def allocate(self, game):
        self.width, self.height, self.num_food = game.width, game.height, game.num_food
        # The wall is as thick as a snake can see, so no view needs a bounds check.
        self.vision = self.border = game.config.vision
        self.stride = self.width + 2 * self.border
        self.offsets = [-self.stride, 1, self.stride, -1]
        self.tiles = self.per_cell("tiles", np.uint8, self.height + 2 * self.border, self.stride)
        self.food_owed = self.per_world("food_owed", np.int32)
        self.snakes = self.per_seat("snakes", <Snake[:1]> LAYOUT)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)

    cdef void reset_world(self, int world) noexcept nogil:
        # The rarer of food and space is scattered over the other, so that a guess mostly hits.
        cdef int spaces = self.width * self.height - self.num_food
        cdef uint8_t ground = EMPTY if spaces >= self.num_food else FOOD
        fill_board(&self.tiles[world, 0], self.width, self.height, self.border, ground, WALL)
        for _ in range(min(spaces, self.num_food)):
            self.tiles[world, self.find(world, ground)] = FOOD if ground == EMPTY else EMPTY
        self.food_owed[world] = 0

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Snake* snake = &self.snakes[world, seat]
        # While food is owed, a search for an empty cell would cross the board in vain.
        cdef int tile, cell = NOWHERE if self.food_owed[world] else self.find(world, EMPTY)
        for tile in range(FOOD, EMPTY + 1):
            if cell == NOWHERE:
                cell = self.find(world, tile)
        if cell == NOWHERE:
            return
        self.food_owed[world] += self.tiles[world, cell] == FOOD
        self.tiles[world, cell] = HEAD
        snake.head = snake.tail = cell
        snake.length = 1
        snake.heading = below(self.rng(world), 4)
        self.agents[world, seat].score = 1

    cdef void remove(self, int world, int seat) noexcept nogil:
        self.clear_body(world, seat, False)

    cdef void step_world(self, int world) noexcept nogil:
        if self.num_seats == 1:
            self.step_snakes(world, 1)  # a constant lets the compiler drop the loops
        else:
            self.step_snakes(world, self.num_seats)

    cdef inline void step_snakes(self, int world, int count) noexcept nogil:
        cdef Snake* snakes = &self.snakes[world, 0]
        cdef uint8_t* tiles = &self.tiles[world, 0]
        cdef int seat
        # Every snake claims a cell before any moves, so the order of the seats decides nothing.
        for seat in range(count):
            if snakes[seat].length:
                self.aim(tiles, &snakes[seat], self.actions[world, seat])
        for seat in range(count):
            if snakes[seat].length:
                self.move(tiles, &snakes[seat], world, seat)
            elif self.agents[world, seat].playing:
                self.kill(world, seat)  # it found no room to spawn
        if self.food_owed[world]:
            self.place_food(world)

    cdef inline void aim(self, uint8_t* tiles, Snake* snake, int action) noexcept nogil:
        cdef bint into_neck = (snake.length > 1) & (action == opposite(snake.heading))
        snake.heading = action ^ (2 * into_neck)  # opposite(action) if so, with no branch to miss
        cdef int target = snake.head + self.offsets[snake.heading]
        snake.found = tiles[target]
        if snake.found <= EMPTY:
            tiles[target] = CLAIMED
        elif snake.found == CLAIMED:
            tiles[target] = CONTESTED

    cdef inline void move(self, uint8_t* tiles, Snake* snake, int world, int seat) noexcept nogil:
        cdef int target = snake.head + self.offsets[snake.heading]
        if snake.found > EMPTY:
            self.kill(world, seat)
        elif tiles[target] == CONTESTED:
            tiles[target] = snake.found
            self.kill(world, seat)
        else:
            tiles[snake.head] = BODY + LINK * snake.heading
            tiles[target] = HEAD
            snake.head = target
            if snake.found == EMPTY:
                self.pull_tail(tiles, snake, EMPTY)
            else:
                self.eat(world, seat)

    cdef void eat(self, int world, int seat) noexcept nogil:
        cdef Snake* snake = &self.snakes[world, seat]
        cdef Params* params = &self.params[world, seat]
        if snake.found == FOOD:
            self.agents[world, seat].reward += params.food_reward
            self.food_owed[world] += 1
        else:
            self.agents[world, seat].reward += params.corpse_reward
        if snake.length < params.max_length:
            snake.length += 1
        else:
            self.pull_tail(&self.tiles[world, 0], snake, EMPTY)
        self.agents[world, seat].score = snake.length

    cdef void kill(self, int world, int seat) noexcept nogil:
        self.agents[world, seat].reward += self.params[world, seat].death_reward
        self.agents[world, seat].terminated = True
        self.clear_body(world, seat, self.params[world, seat].corpses)

    cdef void clear_body(self, int world, int seat, bint corpses) noexcept nogil:
        cdef Snake* snake = &self.snakes[world, seat]
        cdef uint8_t* tiles = &self.tiles[world, 0]
        # Every second segment, from the head: whole bodies would bury a long-running world.
        while snake.length:
            self.pull_tail(tiles, snake, CORPSE if corpses and snake.length % 2 else EMPTY)
            snake.length -= 1
        snake.tail = snake.head

    cdef inline void pull_tail(self, uint8_t* tiles, Snake* snake, uint8_t left) noexcept nogil:
        cdef int tail = snake.tail
        snake.tail += self.offsets[tiles[tail] // LINK]
        tiles[tail] = left

    cdef void place_food(self, int world) noexcept nogil:
        cdef int cell
        while self.food_owed[world]:
            cell = self.find(world, EMPTY)
            if cell == NOWHERE:
                return
            self.tiles[world, cell] = FOOD
            self.food_owed[world] -= 1

    cdef int find(self, int world, uint8_t tile) noexcept nogil:
        """A random cell that holds `tile`, or NOWHERE."""
        return random_cell_with(
            self.rng(world), &self.tiles[world, 0], self.border * (self.stride + 1), self.width,
            self.height, self.stride, tile,
        )

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef int head = self.snakes[world, seat].head
        copy_window_bits(out, &self.tiles[world, head], self.stride, self.vision, LINK - 1)

    cdef void prefetch_seat(self, int world, int seat) noexcept nogil:
        prefetch_window(&self.tiles[world, self.snakes[world, seat].head], self.stride, self.vision)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return best_move(self, world, seat)


include "bot.pxi"

# Compiles the core's loop together with these rules, which is faster.
ctypedef SnakeRules Rules
include "ocean_envs/core/inlined.pxi"
