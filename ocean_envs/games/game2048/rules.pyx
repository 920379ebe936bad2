"""The rules of 2048. env.py tells them in prose."""

cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t
from libc.string cimport memcpy

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch
from ocean_envs.core.grid cimport prefetch
from ocean_envs.core.rng cimport below, chance
from ocean_envs.games.game2048.board cimport Board, count_empty, with_tile

import numpy as np


# A tile is stored as its exponent: 1 is a 2, 2 is a 4, and 17 is 131,072.
cpdef enum Limit:
    MAX_TILE = 17

cdef enum:
    EMPTY = 0
    SIDE = 4
    CELLS = SIDE * SIDE

# The two ways that a row or a column can slide.
cdef enum:
    TO_START = 0        # left or up
    TO_END = 1

ctypedef struct Slid:
    uint32_t line
    int32_t points

ctypedef struct Params:
    double point_reward
    double move_reward
    double illegal_reward
    double four_chance
    int32_t max_illegal_moves


cdef Slid slide(const uint8_t* tiles, int way) noexcept nogil:
    """The rule of the game: what a move makes of one row or column."""
    cdef Slid slid = Slid(line=EMPTY, points=0)
    cdef uint8_t* after = <uint8_t*> &slid.line
    cdef int i, tile
    cdef int edge = SIDE - 1 if way == TO_END else 0, step = -1 if way == TO_END else 1
    cdef int free = edge, waiting = EMPTY   # the last tile placed, if it has not merged
    for i in range(SIDE):
        tile = tiles[edge + i * step]
        if tile == EMPTY:
            continue
        if tile == waiting:
            after[free - step] = tile + 1
            slid.points += 1 << (tile + 1)
            waiting = EMPTY
        else:
            after[free] = waiting = tile
            free += step
    return slid


include "moves.pxi"  # `Moves`, `find_moves` and `moved`: tables made from `slide`


@cython.final
cdef class Game2048Rules(Batch):
    cdef uint8_t[:, ::1] cells
    cdef Moves[::1] moves
    cdef int32_t[::1] illegal_moves     # in a row
    cdef int32_t[:, ::1] max_tiles
    cdef Params[:, ::1] params

    def allocate(self, game):
        self.cells = self.per_cell("board", np.uint8, SIDE, SIDE)
        self.moves = self.scratch(<Moves[:1]> LAYOUT)
        self.illegal_moves = self.per_world("illegal_moves", np.int32)
        self.max_tiles = self.report("max_tile", np.int32)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)

    cdef void reset_world(self, int world) noexcept nogil:
        self.illegal_moves[world] = 0

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Board board = self.add_tile(world, self.add_tile(world, Board(EMPTY, EMPTY)))
        memcpy(&self.cells[world, 0], &board, CELLS)

    cdef void refresh(self, int world) noexcept nogil:
        cdef Board board
        memcpy(&board, &self.cells[world, 0], CELLS)
        find_moves(board, &self.moves[world])
        self.note_max_tile(world)

    cdef void step_world(self, int world) noexcept nogil:
        cdef Params* params = &self.params[world, 0]
        cdef Agent* agent = &self.agents[world, 0]
        cdef Moves* moves = &self.moves[world]
        cdef int points, direction = self.actions[world, 0]
        if not moves.legal[direction]:
            agent.reward += params.illegal_reward
            self.illegal_moves[world] += 1
            agent.terminated = self.illegal_moves[world] >= params.max_illegal_moves
            return
        cdef Board board = self.add_tile(world, moved(moves, direction, &points))
        memcpy(&self.cells[world, 0], &board, CELLS)
        self.illegal_moves[world] = 0
        agent.reward += params.move_reward + points * params.point_reward
        agent.score += points
        agent.terminated = not find_moves(board, moves)
        if max(points, 4) > self.max_tiles[world, 0]:   # or no new tile can be larger
            self.note_max_tile(world)

    cdef inline Board add_tile(self, int world, Board board) noexcept nogil:
        """Puts a 2 or a 4 on a random empty cell."""
        cdef int place = below(self.rng(world), count_empty(board))
        cdef bint four = chance(self.rng(world), self.params[world, 0].four_chance)
        return with_tile(board, place, 1 + four)

    cdef void note_max_tile(self, int world) noexcept nogil:
        cdef int cell
        cdef uint8_t largest = EMPTY
        for cell in range(CELLS):
            largest = max(largest, self.cells[world, cell])
        self.max_tiles[world, 0] = 1 << largest

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        memcpy(out, &self.cells[world, 0], CELLS)

    cdef void legal_actions(self, int world, int seat, int8_t* mask) noexcept nogil:
        memcpy(mask, self.moves[world].legal, 4)

    cdef void prefetch_seat(self, int world, int seat) noexcept nogil:
        cdef int line
        for line in range(SIDE):
            prefetch(look_up(&self.moves[world], self.actions[world, 0], line))

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return best_move(&self.moves[world])


include "bot.pxi"

# Compiles the core's loop together with these rules, which is faster.
ctypedef Game2048Rules Rules
include "ocean_envs/core/inlined.pxi"
