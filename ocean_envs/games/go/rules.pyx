"""The rules of Go. env.py tells them in prose, and chains.pxi counts liberties."""

cimport cython
from libc.stdint cimport int8_t, int16_t, int32_t, uint8_t, uint16_t
from libc.string cimport memcpy, memset

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch
from ocean_envs.core.duel cimport (
    FIRST, NEITHER, SECOND, Duel, begin_duel, finish, other, seat_to_move, settle, side_of,
)
from ocean_envs.core.grid cimport NOWHERE

import numpy as np

from ocean_envs.core.duel import DUEL_BOUNDS


cpdef enum Stone:
    EMPTY
    BLACK   # of the first side
    WHITE

cpdef enum Limit:
    MAX_SIZE = 19
    POSITIONS_SEEN = 8      # by an observation, the present one included
    PASSES_TO_END = 2

# What the rules know of a game besides its board. Moves are numbered as actions are.
ctypedef struct Moves:
    int32_t ko          # the move that would retake a ko at once, or NOWHERE
    int32_t last        # NOWHERE at the start
    int32_t passes      # in a row

# Each field is filled from the argument of the same name in env.py.
ctypedef struct Params:
    double win_reward
    double loss_reward
    double draw_reward
    double illegal_reward
    double point_reward
    double stone_reward
    double komi
    int32_t bot_playouts

include "chains.pxi"


cdef inline int stone_of(int side) noexcept nogil:
    return BLACK if side == FIRST else WHITE


cdef inline uint8_t is_legal(const Board* board, Py_ssize_t point, int side) noexcept nogil:
    """The point is empty, is no ko, and a stone there would have a liberty or capture.

    An `if` works too, but with `&` and `|` the compiler judges many points at once.
    """
    cdef uint8_t stone, weak, breathes = False, own = stone_of(side), theirs = stone_of(other(side))
    cdef Py_ssize_t way, beside
    for way in range(4):
        beside = point + board.ways[way]
        stone, weak = board.stones[beside], in_atari(board, beside)
        breathes |= (stone == EMPTY) | (stone == own) & (weak == 0) | (stone == theirs) & weak
    return (board.stones[point] == EMPTY) & (is_ko(board, point) == 0) & breathes


cdef inline int play(Board* board, int point, int side) noexcept nogil:
    """Makes a legal move, and returns how many stones it captures."""
    cdef int way, beside, taken = NOWHERE, captured = 0, theirs = stone_of(other(side))
    cdef bint surrounded = is_surrounded_by(board, point, theirs)
    set_ko(board, NOWHERE)
    place(board, point, stone_of(side))
    for way in range(4):
        beside = point + board.ways[way]
        if (board.stones[beside] == theirs) & (not has_liberty(board, beside)):
            captured += remove_chain(board, beside)
            taken = beside
    if captured == 1 and surrounded:
        set_ko(board, taken)
    return captured


cdef int area_lead(const Board* board) noexcept nogil:
    """Black's area less white's: stones, and empty regions that touch one colour alone."""
    cdef uint8_t counted[<int> MAX_POINTS]
    cdef int point, lead = 0
    cdef Region region
    memset(counted, False, board.num_points)
    for point in range(board.num_points):
        lead += (board.stones[point] == BLACK) - (board.stones[point] == WHITE)
        if board.stones[point] == EMPTY and not counted[point]:
            region = explore(board, point, counted)
            lead += region.size * (region.touches_black - region.touches_white)
    return lead


cdef inline int leader(double lead) noexcept nogil:
    return FIRST if lead > 0 else SECOND if lead < 0 else NEITHER


cdef inline int winner_of(const Board* board, double komi) noexcept nogil:
    return leader(area_lead(board) - komi)


@cython.final
cdef class GoRules(GoBoards):
    cdef Duel[::1] duels
    cdef Params[:, ::1] params
    cdef int first_seat

    cdef bint is_acting(self, int world, int seat) noexcept nogil:
        return seat == seat_to_move(&self.duels[world])

    cdef void step_world(self, int world) noexcept nogil:
        cdef Duel* duel = &self.duels[world]
        cdef Moves* moves = &self.moves[world]
        cdef Board board = self.board(world)
        cdef int seat = seat_to_move(duel), side = duel.turn, move = self.actions[world, seat]
        if move == self.passing:
            set_ko(&board, NOWHERE)
            moves.passes = min(moves.passes + 1, <int> PASSES_TO_END)
        elif is_legal(&board, point_of(&board, move), side):
            play(&board, point_of(&board, move), side)
            self.agents[world, seat].reward += self.params[world, seat].stone_reward
            moves.passes = 0
        else:
            finish(&self.agents[world, seat], -1, self.params[world, seat].illegal_reward)
            finish(&self.agents[world, 1 - seat], 1, 0)
            return
        moves.last, duel.turn = move, other(side)
        self.store(world, &board, stone_of(side), stone_of(other(side)))
        if moves.passes == PASSES_TO_END:
            self.end(world, &board)

    cdef void end(self, int world, const Board* board) noexcept nogil:
        cdef double lead = area_lead(board) - self.params[world, 0].komi
        cdef int seat, side
        cdef Agent* agent
        cdef Params* params
        for seat in range(2):
            params, side = &self.params[world, seat], side_of(&self.duels[world], seat)
            agent = &self.agents[world, seat]
            agent.reward += params.point_reward * (lead if side == FIRST else -lead)
            settle(
                agent, side, leader(lead),
                params.win_reward, params.loss_reward, params.draw_reward,
            )

    cdef void reset_world(self, int world) noexcept nogil:
        self.cells[world, :] = EMPTY
        self.history[world, :] = 0
        self.moves[world] = Moves(ko=NOWHERE, last=NOWHERE, passes=0)
        begin_duel(&self.duels[world], self.rng(world), self.first_seat)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        pass  # a player has nothing of its own

    # Seeing and choosing

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        self.write_planes(world, <uint8_t*> out, side_of(&self.duels[world], seat) == SECOND)

    cdef void legal_actions(self, int world, int seat, int8_t* mask) noexcept nogil:
        cdef Board board = self.board(world)
        cdef uint8_t legal[<int> MAX_POINTS]
        cdef Py_ssize_t point
        cdef int side = self.duels[world].turn
        for point in range(board.stride, board.num_points - board.stride):
            legal[point] = is_legal(&board, point, side)
        copy_inside(<uint8_t*> mask, legal, &board)
        if self.moves[world].passes == PASSES_TO_END:
            memset(mask, False, self.passing)
        mask[self.passing] = True

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        cdef int16_t* state = <int16_t*> out
        cdef int cell, area = self.size * self.size
        for cell in range(area):
            state[cell] = self.cells[world, cell]
        state[area], state[area + 1] = self.duels[world].turn, self.duels[world].first_seat
        state[area + 2], state[area + 3] = self.moves[world].ko, self.moves[world].passes

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return best_move(self, world, seat)

    def allocate(self, game):
        self.allocate_boards(game.config.board_size)
        self.first_seat = game.first_seat
        self.duels = self.per_world("duel", <Duel[:1]> LAYOUT, bounds=DUEL_BOUNDS)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)


include "bot.pxi"
