"""The rules of Connect Four. env.py tells them in prose, and position.pxi makes them quick."""

cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t

from ocean_envs.core.batch cimport LAYOUT, Batch
from ocean_envs.core.duel cimport (
    FIRST, NEITHER, Duel, begin_duel, finish, other, seat_to_move, settle, side_of,
)

import numpy as np

from ocean_envs.core.duel import DUEL_BOUNDS


cpdef enum Size:
    ROWS = 6
    COLUMNS = 7
    IN_A_ROW = 4

cpdef enum Disc:
    EMPTY
    RED     # of the first side
    YELLOW

# Each field is filled from the argument of the same name in env.py.
ctypedef struct Params:
    double win_reward
    double loss_reward
    double draw_reward
    double illegal_reward
    double bot_slips
    int32_t bot_depth

include "position.pxi"


cdef inline uint8_t disc_of(int side) noexcept nogil:
    return RED if side == FIRST else YELLOW


@cython.final
cdef class ConnectFourRules(Batch):
    cdef uint8_t[:, ::1] board      # line after line, from the top left
    cdef Position[::1] positions    # the same as bits
    cdef Duel[::1] duels
    cdef Params[:, ::1] params
    cdef int first_seat

    cdef bint is_acting(self, int world, int seat) noexcept nogil:
        return seat == seat_to_move(&self.duels[world])

    cdef void step_world(self, int world) noexcept nogil:
        cdef Duel* duel = &self.duels[world]
        cdef Position* position = &self.positions[world]
        cdef int seat = seat_to_move(duel), side = duel.turn, column = self.actions[world, seat]
        if not has_room(position, column):
            finish(&self.agents[world, seat], -1, self.params[world, seat].illegal_reward)
            finish(&self.agents[world, 1 - seat], 1, 0)
            return
        self.board[world, cell_at(column, position.heights[column])] = disc_of(side)
        drop(position, column, side)
        duel.turn = other(side)
        if has_line(position, side):
            self.end(world, side)
        elif is_full(position):
            self.end(world, NEITHER)

    cdef void end(self, int world, int winner) noexcept nogil:
        cdef int seat
        cdef Params* params
        for seat in range(2):
            params = &self.params[world, seat]
            settle(
                &self.agents[world, seat], side_of(&self.duels[world], seat), winner,
                params.win_reward, params.loss_reward, params.draw_reward,
            )

    cdef void reset_world(self, int world) noexcept nogil:
        self.board[world, :] = EMPTY
        begin_duel(&self.duels[world], self.rng(world), self.first_seat)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        pass  # a player has nothing of its own

    cdef void refresh(self, int world) noexcept nogil:
        read_position(&self.positions[world], &self.board[world, 0])

    # Seeing and choosing

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        mark_discs(out, &self.board[world, 0], side_of(&self.duels[world], seat))

    cdef void legal_actions(self, int world, int seat, int8_t* mask) noexcept nogil:
        cdef Position* position = &self.positions[world]
        cdef int column
        for column in range(<int> COLUMNS):
            mask[column] = has_room(position, column)

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        cdef int8_t* state = <int8_t*> out
        memcpy(state, &self.board[world, 0], CELLS)
        state[<int> CELLS] = self.duels[world].turn
        state[<int> CELLS + 1] = self.duels[world].first_seat

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return best_move(self, world, seat)

    def allocate(self, game):
        self.first_seat = game.first_seat
        self.board = self.per_cell("board", np.uint8, ROWS, COLUMNS, bounds=Disc)
        self.duels = self.per_world("duel", <Duel[:1]> LAYOUT, bounds=DUEL_BOUNDS)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        self.positions = self.scratch(<Position[:1]> LAYOUT)


include "bot.pxi"
