"""The rules of Snake. env.py tells them in prose."""

cimport cython
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport abs
from libc.string cimport memset

from ocean_envs.core.batch cimport Batch
from ocean_envs.core.grid cimport (
    NOWHERE, copy_window, neighbour, next_cell_with, opposite, random_cell
)
from ocean_envs.core.rng cimport Rng, below, side_stream

import numpy as np

from ocean_envs.core.batch import dtype_of


# Edible, empty, deadly: in this order one threshold tells a network which is which.
cpdef enum Tile:
    FOOD
    CORPSE
    EMPTY
    BODY
    HEAD
    WALL

cdef enum:
    CLAIMED = WALL + 1      # within a step only: one head is about to enter
    CONTESTED = WALL + 2    # within a step only: several are
    RANDOM_TRIES = 16       # guesses at a free cell before searching for one

# A snake keeps only its two ends. Each cell of its body holds, in `links`, the direction of the
# next one towards the head, so a move costs the same at any length.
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
    cdef int width, height, border, stride, num_cells, vision, num_food
    cdef uint8_t[:, ::1] tiles, links
    cdef int32_t[::1] food_owed
    cdef Snake[:, ::1] snakes
    cdef Params[:, ::1] params

    def allocate(self, game):
        cdef Snake snake
        cdef Params params
        self.width, self.height, self.num_food = game.width, game.height, game.num_food
        # The wall is as thick as a snake can see, so no view needs a bounds check.
        self.vision = self.border = game.config.vision
        self.stride = self.width + 2 * self.border
        shape = (self.height + 2 * self.border, self.stride)
        self.num_cells = shape[0] * shape[1]
        self.tiles = self.per_cell("tiles", np.uint8, *shape)
        self.links = self.per_cell("links", np.uint8, *shape)
        self.food_owed = self.per_world("food_owed", np.int32)
        self.snakes = self.per_seat("snakes", dtype_of(<Snake[:1]> &snake))
        self.params = self.per_seat("params", dtype_of(<Params[:1]> &params))

    cdef void reset_world(self, int world) noexcept nogil:
        # The rarer of food and space is scattered over the other, so that a guess mostly hits.
        cdef int y, spaces = self.width * self.height - self.num_food
        cdef uint8_t ground = EMPTY if spaces >= self.num_food else FOOD
        memset(&self.tiles[world, 0], WALL, self.num_cells)
        for y in range(self.border, self.border + self.height):
            memset(&self.tiles[world, y * self.stride + self.border], ground, self.width)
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
        self.clear_body(world, &self.snakes[world, seat], False)

    cdef void step_world(self, int world) noexcept nogil:
        cdef Snake* snakes = &self.snakes[world, 0]
        cdef int seat
        # Every snake claims a cell before any moves, so the order of the seats decides nothing.
        for seat in range(self.num_seats):
            if snakes[seat].length:
                self.aim(world, &snakes[seat], self.actions[world, seat])
        for seat in range(self.num_seats):
            if snakes[seat].length:
                self.move(world, seat, &snakes[seat])
            elif self.agents[world, seat].playing:
                self.kill(world, seat, &snakes[seat])  # it found no room to spawn
        if self.food_owed[world]:
            self.place_food(world)

    cdef inline void aim(self, int world, Snake* snake, int action) noexcept nogil:
        cdef bint into_neck = (snake.length > 1) & (action == opposite(snake.heading))
        snake.heading = snake.heading if into_neck else action
        cdef int target = neighbour(snake.head, snake.heading, self.stride)
        snake.found = self.tiles[world, target]
        if snake.found <= EMPTY:
            self.tiles[world, target] = CLAIMED
        elif snake.found == CLAIMED:
            self.tiles[world, target] = CONTESTED

    cdef inline void move(self, int world, int seat, Snake* snake) noexcept nogil:
        cdef int target = neighbour(snake.head, snake.heading, self.stride)
        if snake.found > EMPTY:
            self.kill(world, seat, snake)
        elif self.tiles[world, target] == CONTESTED:
            self.tiles[world, target] = snake.found
            self.kill(world, seat, snake)
        else:
            self.extend_head(world, snake, target)
            if snake.found == EMPTY:
                self.drop_tail(world, snake, EMPTY)
            else:
                self.eat(world, seat, snake)

    cdef void eat(self, int world, int seat, Snake* snake) noexcept nogil:
        cdef Params* params = &self.params[world, seat]
        if snake.found == FOOD:
            self.agents[world, seat].reward += params.food_reward
            self.food_owed[world] += 1
        else:
            self.agents[world, seat].reward += params.corpse_reward
        if snake.length > params.max_length:
            self.drop_tail(world, snake, EMPTY)
        self.agents[world, seat].score = snake.length

    cdef void kill(self, int world, int seat, Snake* snake) noexcept nogil:
        self.agents[world, seat].reward += self.params[world, seat].death_reward
        self.agents[world, seat].terminated = True
        self.clear_body(world, snake, self.params[world, seat].corpses)

    cdef void clear_body(self, int world, Snake* snake, bint corpses) noexcept nogil:
        # Every second segment, from the head: whole bodies would bury a long-running world.
        while snake.length:
            self.drop_tail(world, snake, CORPSE if corpses and snake.length % 2 else EMPTY)

    cdef inline void extend_head(self, int world, Snake* snake, int target) noexcept nogil:
        self.links[world, snake.head] = snake.heading
        self.tiles[world, snake.head] = BODY
        self.tiles[world, target] = HEAD
        snake.head = target
        snake.length += 1

    cdef inline void drop_tail(self, int world, Snake* snake, uint8_t left) noexcept nogil:
        self.tiles[world, snake.tail] = left
        snake.length -= 1
        if snake.length:
            snake.tail = neighbour(snake.tail, self.links[world, snake.tail], self.stride)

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
        cdef int cell = 0
        for _ in range(RANDOM_TRIES):
            cell = random_cell(self.rng(world), self.width, self.height, self.border)
            if self.tiles[world, cell] == tile:
                return cell
        return next_cell_with(&self.tiles[world, 0], self.num_cells, cell, tile)

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef int head = self.snakes[world, seat].head
        copy_window(out, &self.tiles[world, head], self.stride, self.vision)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        """The move that is safest and, among equals, nearest to something edible in view."""
        cdef Snake* snake = &self.snakes[world, seat]
        cdef Rng rng = side_stream(self.rng(world), self.agents[world, seat].steps + snake.head)
        cdef int turn, direction, cost, best = snake.heading, lowest = 1 << 30
        cdef int first = snake.heading if below(&rng, 8) else below(&rng, 4)
        for turn in range(4):
            direction = (first + turn) % 4
            cost = self.danger(world, snake, direction) + self.distance(world, snake, direction)
            if cost < lowest:
                best, lowest = direction, cost
        return best

    cdef int danger(self, int world, Snake* snake, int direction) noexcept nogil:
        cdef int side, exits = 0, heads = 0
        cdef int target = neighbour(snake.head, direction, self.stride)
        if self.tiles[world, target] > EMPTY:
            return 100_000
        for side in range(4):
            exits += self.tiles[world, neighbour(target, side, self.stride)] <= EMPTY
            heads += self.tiles[world, neighbour(target, side, self.stride)] == HEAD
        return 10_000 * (exits == 0) + 1_000 * (heads > 1) + 2 * (exits == 1)

    cdef int distance(self, int world, Snake* snake, int direction) noexcept nogil:
        """Moves to the nearest edible tile in view on that side of the head."""
        cdef int ahead, aside, nearest = 2 * self.vision + 1
        cdef int forward = neighbour(0, direction, self.stride)
        cdef int sideways = neighbour(0, (direction + 1) % 4, self.stride)
        for ahead in range(1, self.vision + 1):
            for aside in range(-self.vision, self.vision + 1):
                if self.tiles[world, snake.head + ahead * forward + aside * sideways] < EMPTY:
                    nearest = min(nearest, ahead + abs(aside))
        return nearest
