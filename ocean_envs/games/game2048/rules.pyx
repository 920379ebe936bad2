"""The rules of 2048. env.py tells them in prose."""

cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t
from libc.string cimport memcpy, memset

from ocean_envs.core.batch cimport Batch
from ocean_envs.core.grid cimport DOWN, LEFT, RIGHT, UP
from ocean_envs.core.lanes cimport count_zeros, nth_zero
from ocean_envs.core.rng cimport below, chance

import numpy as np

from ocean_envs.core.batch import dtype_of


# A tile is stored as its exponent: 1 is a 2, 2 is a 4, and 17 is 131,072.
cpdef enum Limit:
    MAX_TILE = 17

cdef enum:
    EMPTY = 0
    SIDE = 4
    CELLS = SIDE * SIDE
    KINDS = MAX_TILE + 1
    NUM_LINES = KINDS * KINDS * KINDS * KINDS
    LOST = -1_000_000   # to the bot, worth less than any board

cdef enum:
    SLIDES_FORWARD = 1
    SLIDES_BACK = 2

# A row or a column after a move, from the edge that it slid to.
ctypedef struct Line:
    uint8_t tiles[SIDE]
    int32_t points

ctypedef struct Params:
    double point_reward
    double move_reward
    double illegal_reward
    double four_chance
    int32_t max_illegal_moves


cdef Line slide(const uint8_t* tiles) noexcept nogil:
    """The rule of the game: what a move towards `tiles[0]` makes of one line."""
    cdef Line line
    cdef int i, count = 0
    cdef bint can_merge = False
    memset(&line, 0, sizeof(Line))
    for i in range(SIDE):
        if tiles[i] == EMPTY:
            continue
        if can_merge and tiles[i] == line.tiles[count - 1] and tiles[i] < MAX_TILE:
            line.tiles[count - 1] += 1
            line.points += 1 << line.tiles[count - 1]
            can_merge = False
        else:
            line.tiles[count] = tiles[i]
            count += 1
            can_merge = True
    return line


cdef int line_worth(const uint8_t* tiles) noexcept nogil:
    """How much the bot likes a line: few tiles, small ones, and in order."""
    cdef int i, change, rises = 0, falls = 0, worth = 0
    cdef int weights[SIDE]
    for i in range(SIDE):
        weights[i] = tiles[i] * tiles[i] * tiles[i]
        worth += 6 * (tiles[i] == EMPTY) - weights[i] // 4
    for i in range(1, SIDE):
        change = weights[i] - weights[i - 1]
        rises += max(change, 0)
        falls += max(-change, 0)
    return worth - min(rises, falls) + 15 * (slide(tiles).points > 0)


# There are few enough lines to work out all of them at import, so a move is four look-ups with no
# branch to mispredict. The tables follow from the two functions above and never change.
cdef Line SLID[NUM_LINES]
cdef uint8_t SLIDES[NUM_LINES]
cdef int32_t WORTH[NUM_LINES]


cdef inline int line_number(const uint8_t* first, int step) noexcept nogil:
    return ((first[0] * KINDS + first[step]) * KINDS + first[2 * step]) * KINDS + first[3 * step]


cdef void fill_tables() noexcept nogil:
    cdef uint8_t tiles[SIDE]
    cdef int i, number, rest
    for number in range(NUM_LINES):
        rest = number
        for i in reversed(range(SIDE)):
            tiles[i], rest = rest % KINDS, rest // KINDS
        SLID[number] = slide(tiles)
        WORTH[number] = line_worth(tiles)
        if line_number(SLID[number].tiles, 1) != number:
            SLIDES[number] |= SLIDES_FORWARD
            SLIDES[line_number(&tiles[SIDE - 1], -1)] |= SLIDES_BACK


fill_tables()

# For up, right, down and left: the cells of each line, from the edge that its tiles slide to.
cdef uint8_t[4][SIDE][SIDE] LINES = [
    [[0, 4, 8, 12], [1, 5, 9, 13], [2, 6, 10, 14], [3, 7, 11, 15]],
    [[3, 2, 1, 0], [7, 6, 5, 4], [11, 10, 9, 8], [15, 14, 13, 12]],
    [[12, 8, 4, 0], [13, 9, 5, 1], [14, 10, 6, 2], [15, 11, 7, 3]],
    [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [12, 13, 14, 15]],
]


cdef inline int move(uint8_t* board, int direction) noexcept nogil:
    """Slides the whole board. Returns the points, or -1 if nothing moved."""
    cdef int line, i, number, points = 0, slides = 0
    cdef Line after[SIDE]
    for line in range(SIDE):
        number = 0
        for i in range(SIDE):
            number = number * KINDS + board[LINES[direction][line][i]]
        after[line] = SLID[number]
        points += SLID[number].points
        slides |= SLIDES[number]
    for line in range(SIDE):
        for i in range(SIDE):
            board[LINES[direction][line][i]] = after[line].tiles[i]
    return points if slides & SLIDES_FORWARD else -1


cdef inline bint find_moves(const uint8_t* board, int8_t* legal) noexcept nogil:
    """Marks the directions that would move a tile. False if there is none."""
    cdef int i, rows = 0, columns = 0
    for i in range(SIDE):
        rows |= SLIDES[line_number(board + i * SIDE, 1)]
        columns |= SLIDES[line_number(board + i, SIDE)]
    legal[<int> UP] = columns & SLIDES_FORWARD != 0
    legal[<int> RIGHT] = rows & SLIDES_BACK != 0
    legal[<int> DOWN] = columns & SLIDES_BACK != 0
    legal[<int> LEFT] = rows & SLIDES_FORWARD != 0
    return rows | columns != 0


@cython.final
cdef class Game2048Rules(Batch):
    cdef uint8_t[:, ::1] boards
    cdef int32_t[::1] illegal_moves     # in a row
    cdef int32_t[:, ::1] max_tiles
    cdef Params[:, ::1] params

    def allocate(self, game):
        cdef Params params
        self.boards = self.per_cell("board", np.uint8, SIDE, SIDE)
        self.illegal_moves = self.per_world("illegal_moves", np.int32)
        self.max_tiles = self.report("max_tile", np.int32)
        self.params = self.per_seat("params", dtype_of(<Params[:1]> &params))

    cdef void reset_world(self, int world) noexcept nogil:
        memset(&self.boards[world, 0], EMPTY, CELLS)
        self.illegal_moves[world] = 0

    cdef void spawn(self, int world, int seat) noexcept nogil:
        self.add_tile(world)
        self.add_tile(world)
        self.note_max_tile(world)

    cdef void step_world(self, int world) noexcept nogil:
        cdef uint8_t* board = &self.boards[world, 0]
        cdef Params* params = &self.params[world, 0]
        cdef int8_t legal[4]
        cdef int room, points = move(board, self.actions[world, 0])
        if points < 0:
            self.agents[world, 0].reward += params.illegal_reward
            self.illegal_moves[world] += 1
        else:
            self.agents[world, 0].reward += params.move_reward + points * params.point_reward
            self.agents[world, 0].score += points
            self.illegal_moves[world] = 0
            room = self.add_tile(world)
            if points + 4 > self.max_tiles[world, 0]:  # or no new tile can be the largest
                self.note_max_tile(world)
            if room:
                return
        if self.illegal_moves[world] >= params.max_illegal_moves or not find_moves(board, legal):
            self.agents[world, 0].terminated = True

    cdef inline int add_tile(self, int world) noexcept nogil:
        """Puts a 2 or a 4 on a random empty cell. Returns how many stay empty."""
        cdef uint8_t* board = &self.boards[world, 0]
        cdef int count = count_zeros(board)
        cdef int cell = nth_zero(board, below(self.rng(world), count))
        board[cell] = 1 + chance(self.rng(world), self.params[world, 0].four_chance)
        return count - 1

    cdef inline void note_max_tile(self, int world) noexcept nogil:
        cdef int cell
        cdef uint8_t largest = EMPTY
        for cell in range(CELLS):
            largest = max(largest, self.boards[world, cell])
        self.max_tiles[world, 0] = 1 << largest

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        memcpy(out, &self.boards[world, 0], CELLS)

    cdef void legal_actions(self, int world, int seat, int8_t* mask) noexcept nogil:
        find_moves(&self.boards[world, 0], mask)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        """Expectimax: its move, a 2 on each empty cell in turn, and its best move after that."""
        cdef uint8_t after[CELLS]
        cdef int direction, worth, best = UP, highest = 2 * LOST
        for direction in range(4):
            memcpy(after, &self.boards[world, 0], CELLS)
            if move(after, direction) >= 0:
                worth = mean_worth(after)
                if worth > highest:
                    best, highest = direction, worth
        return best


cdef int mean_worth(uint8_t* board) noexcept nogil:
    cdef int cell, total = 0, count = 0
    for cell in range(CELLS):
        if board[cell] == EMPTY:
            board[cell] = 1
            total += best_worth(board)
            board[cell] = EMPTY
            count += 1
    return total // count


cdef int best_worth(const uint8_t* board) noexcept nogil:
    cdef uint8_t after[CELLS]
    cdef int i, direction, worth, highest = LOST
    for direction in range(4):
        memcpy(after, board, CELLS)
        if move(after, direction) >= 0:
            worth = 0
            for i in range(SIDE):
                worth += WORTH[line_number(after + i * SIDE, 1)]
                worth += WORTH[line_number(after + i, SIDE)]
            highest = max(highest, worth)
    return highest
