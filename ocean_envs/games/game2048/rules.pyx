"""The rules of 2048. env.py tells them in prose, and moves.pxi makes them quick."""

cimport cython
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from ocean_envs.core.batch cimport LAYOUT, Agent
from ocean_envs.core.rng cimport below, chance
from ocean_envs.games.game2048.board cimport Board, count_empty, empty_board, with_tile

import numpy as np


# A tile is stored as its exponent: 1 is a 2, 2 is a 4, and 17 is 131,072.
cpdef enum Limit:
    MAX_TILE = 17

cdef enum:
    EMPTY = 0
    TWO = 1
    FOUR = 2

cdef enum:
    SIDE = 4
    CELLS = SIDE * SIDE
    FIRST_TILES = 2

# Each field is filled from the argument of the same name in env.py.
ctypedef struct Params:
    double point_reward
    double move_reward
    double illegal_reward
    double four_chance
    int32_t max_illegal_moves


cdef int slide(const uint8_t* before, uint8_t* after) noexcept nogil:
    """Slides a row or a column towards its first cell, and returns the points.

    `after` starts empty. This runs at import for every line there can be, and not in a step.
    """
    cdef int i, tile, points = 0, placed = 0
    cdef int waiting = EMPTY    # the last tile placed, if it has not merged
    for i in range(SIDE):
        tile = before[i]
        if tile == EMPTY:
            continue
        if tile == waiting and tile < MAX_TILE:
            after[placed - 1] = tile + 1
            points += face_value(tile + 1)
            waiting = EMPTY
        else:
            after[placed] = waiting = tile
            placed += 1
    return points


cdef inline int face_value(int tile) noexcept nogil:
    return 1 << tile


include "moves.pxi"


@cython.final
cdef class Game2048Rules(Game2048Board):
    cdef int32_t[::1] illegal_moves     # in a row
    cdef Params[:, ::1] params
    cdef bint shows_afterstates

    cdef void step_world(self, int world) noexcept nogil:
        cdef Params* params = &self.params[world, 0]
        cdef Agent* agent = &self.agents[world, 0]
        cdef int points, direction = self.actions[world, 0]
        if not self.is_legal(world, direction):
            agent.reward += params.illegal_reward
            self.illegal_moves[world] += 1
            agent.terminated = self.illegal_moves[world] >= params.max_illegal_moves
            return
        cdef Board board = self.after_move(world, direction, &points)
        board = self.add_tile(world, board)
        cdef bint can_move = self.set_board(world, board)
        self.illegal_moves[world] = 0
        agent.reward += params.move_reward + points * params.point_reward
        agent.score += points
        agent.terminated = not can_move

    cdef inline Board add_tile(self, int world, Board board) noexcept nogil:
        """Puts a 2 or a 4 on a random empty cell, if there is one."""
        cdef int place = below(self.rng(world), count_empty(board))
        cdef int tile = FOUR if chance(self.rng(world), self.params[world, 0].four_chance) else TWO
        return with_tile(board, place, min(tile, <int> MAX_TILE))

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Board board = empty_board()
        for _ in range(FIRST_TILES):
            board = self.add_tile(world, board)
        self.set_first_board(world, board)
        self.illegal_moves[world] = 0

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        if self.shows_afterstates:
            self.write_afterstates(world, <uint8_t*> out)
        else:
            memcpy(out, &self.cells[world, 0], CELLS)

    cdef void write_afterstates(self, int world, uint8_t* out) noexcept nogil:
        """The board after each move, before its new tile. An illegal move's is empty."""
        cdef int direction, points
        cdef Board board
        for direction in range(4):
            board = self.after_move(world, direction, &points)
            if not self.is_legal(world, direction):
                board = empty_board()
            memcpy(out + direction * CELLS, &board, CELLS)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return best_move(&self.moves[world])

    def allocate(self, game):
        self.allocate_board()
        self.shows_afterstates = game.config.obs_type == "afterstates"
        self.illegal_moves = self.per_world("illegal_moves", np.int32)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)


include "bot.pxi"

# Compiles the core's loop together with these rules, which is faster.
ctypedef Game2048Rules Rules
cdef enum:
    SEATS = 1
include "ocean_envs/core/rules.pxi"
