"""The rules of Snake. env.py tells them in prose, and board.pxi says how a board is stored."""

cimport cython
from libc.stdint cimport INT16_MAX, int16_t, int32_t, uint8_t

from ocean_envs.core.grid cimport LEFT, NOWHERE, opposite, opposite_if
from ocean_envs.core.rng cimport Rng, below, side_stream


# A tile's place in this list is its code in an observation.
cpdef enum Tile:
    FOOD
    CORPSE
    EMPTY
    BODY
    HEAD
    WALL


cdef inline bint kills(int tile) noexcept nogil:
    return tile in (BODY, HEAD, WALL)


cdef inline bint is_edible(int tile) noexcept nogil:
    return tile in (FOOD, CORPSE)


# Every field is 0 when a snake spawns.
ctypedef struct Snake:
    int32_t head, tail  # cells
    int32_t length      # 0 when it is not on the board
    uint8_t heading
    uint8_t found       # the tile that it last tried to enter

# Each field is filled from the argument of the same name in env.py.
ctypedef struct Params:
    double food_reward
    double corpse_reward
    double death_reward
    int32_t max_length
    int32_t corpses

include "board.pxi"
include "bot.pxi"


@cython.final
cdef class SnakeRules(SnakeBoard):
    cdef void step_world(self, int world) noexcept nogil:
        """Every snake aims before any moves, so the order of the seats decides nothing."""
        cdef uint8_t* tiles = &self.tiles[world, 0]
        cdef Snake* snakes = &self.snakes[world, 0]
        cdef int seat, seats = self.num_seats
        for seat in range(seats):
            if snakes[seat].length:
                self.steer(&snakes[seat], self.actions[world, seat])
                self.claim_ahead(tiles, &snakes[seat], seats)
        for seat in range(seats):
            if snakes[seat].length and self.wins_claim(tiles, &snakes[seat], seats):
                self.move(tiles, &snakes[seat], world, seat)
            elif self.agents[world, seat].playing:
                self.kill(world, seat)  # it crashed, or had found no room to spawn
        while self.food_owed[world] and self.scatter(world, FOOD) != NOWHERE:
            self.food_owed[world] -= 1

    cdef inline void steer(self, Snake* snake, int action) noexcept nogil:
        cdef bint into_neck = (snake.length > 1) & (action == opposite(snake.heading))
        if action <= LEFT:  # any further action goes straight on
            snake.heading = opposite_if(into_neck, action)

    cdef inline void move(self, uint8_t* tiles, Snake* snake, int world, int seat) noexcept nogil:
        cdef Params* params = &self.params[world, seat]
        cdef int tile = snake.found
        self.push_head(tiles, snake)
        if is_edible(tile) and snake.length < params.max_length:
            snake.length += 1
            self.agents[world, seat].score = snake.length
        else:
            self.pull_tail(tiles, snake, EMPTY)
        if tile == FOOD:
            self.agents[world, seat].reward += params.food_reward
            self.food_owed[world] += 1
        elif tile == CORPSE:
            self.agents[world, seat].reward += params.corpse_reward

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

    cdef void reset_world(self, int world) noexcept nogil:
        self.new_board(world, FOOD, self.num_food)
        self.food_owed[world] = 0

    cdef void spawn(self, int world, int seat) noexcept nogil:
        # While food is owed, a search for an empty cell would mostly cross the board in vain.
        cdef int[3] last_resorts = [FOOD, CORPSE, EMPTY]
        cdef int over, cell = NOWHERE if self.food_owed[world] else self.scatter(world, HEAD)
        for over in last_resorts:
            if cell == NOWHERE:
                cell = self.scatter(world, HEAD, over)
                self.food_owed[world] += over == FOOD and cell != NOWHERE
        if cell != NOWHERE:
            start_afresh(&self.snakes[world, seat], cell)
            self.snakes[world, seat].heading = below(self.rng(world), 4)
            self.agents[world, seat].score = self.snakes[world, seat].length = 1

    cdef void remove(self, int world, int seat) noexcept nogil:
        self.clear_body(world, seat, False)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return best_move(self, world, seat)


# Compiles the core's loop together with these rules, which is faster.
ctypedef SnakeRules Rules
include "ocean_envs/core/inlined.pxi"
