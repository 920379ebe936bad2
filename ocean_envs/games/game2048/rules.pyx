"""The rules of 2048. env.py tells them in prose."""

cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t
from libc.string cimport memcmp, memcpy

from ocean_envs.core.batch cimport Agent, Batch
from ocean_envs.core.grid cimport DOWN, LEFT, RIGHT, UP, prefetch
from ocean_envs.core.rng cimport below, chance
from ocean_envs.games.game2048.board cimport (
    Board, count_empty, from_rows, number_rows, transposed, with_tile,
)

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
    LOOK_AHEAD = 3      # how many worlds early to ask memory for their table entries

# The two ways that a row or a column can slide.
cdef enum:
    TO_START = 0        # left or up
    TO_END = 1

cdef enum:
    ROWS = 0
    COLUMNS = 1

# For up, right, down and left.
cdef uint8_t[4] AXIS = [COLUMNS, ROWS, COLUMNS, ROWS]
cdef uint8_t[4] WAY = [TO_START, TO_END, TO_END, TO_START]

# What can be done on a board. It is worked out once, for the mask, the ending and the next step.
ctypedef struct Moves:
    uint32_t lines[2][SIDE]     # the place of each row and column in the tables
    int8_t legal[4]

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
    return worth - min(rises, falls) + 15 * (slide(tiles, TO_START).points > 0)


# There are few enough lines to work out all of them at import, so a move is four look-ups with no
# branch to mispredict. The tables follow from the two functions above and never change.
cdef Slid[2][NUM_LINES] SLID
cdef uint8_t[NUM_LINES] WAYS    # a bit for each way that changes the line
cdef int32_t[NUM_LINES] WORTH


cdef void fill_tables() noexcept nogil:
    cdef uint8_t tiles[SIDE]
    cdef int i, way, number, rest
    for number in range(NUM_LINES):
        rest = number
        for i in range(SIDE):
            tiles[i], rest = rest % KINDS, rest // KINDS
        WORTH[number] = line_worth(tiles)
        for way in range(2):
            SLID[way][number] = slide(tiles, way)
            WAYS[number] |= (memcmp(&SLID[way][number].line, tiles, SIDE) != 0) << way


fill_tables()


cdef inline bint find_moves(Board board, Moves* moves) noexcept nogil:
    """Fills in `moves`. False if there is none."""
    number_rows(board, KINDS, moves.lines[ROWS])
    number_rows(transposed(board, True), KINDS, moves.lines[COLUMNS])
    cdef int i, rows = 0, columns = 0
    for i in range(SIDE):
        rows |= WAYS[moves.lines[ROWS][i]]
        columns |= WAYS[moves.lines[COLUMNS][i]]
    moves.legal[<int> UP], moves.legal[<int> DOWN] = columns >> TO_START & 1, columns >> TO_END
    moves.legal[<int> LEFT], moves.legal[<int> RIGHT] = rows >> TO_START & 1, rows >> TO_END
    return rows | columns != 0


cdef inline const Slid* look_up(const Moves* moves, int direction, int line) noexcept nogil:
    return &SLID[WAY[direction]][moves.lines[AXIS[direction]][line]]


cdef inline Board moved(const Moves* moves, int direction, int* points) noexcept nogil:
    """The board after its tiles have slid."""
    cdef const Slid* a = look_up(moves, direction, 0)
    cdef const Slid* b = look_up(moves, direction, 1)
    cdef const Slid* c = look_up(moves, direction, 2)
    cdef const Slid* d = look_up(moves, direction, 3)
    points[0] = a.points + b.points + c.points + d.points
    return transposed(from_rows(a.line, b.line, c.line, d.line), AXIS[direction] == COLUMNS)


@cython.final
cdef class Game2048Rules(Batch):
    cdef uint8_t[:, ::1] cells
    cdef Moves[::1] moves
    cdef int32_t[::1] illegal_moves     # in a row
    cdef int32_t[:, ::1] max_tiles
    cdef Params[:, ::1] params

    def allocate(self, game):
        cdef Moves moves
        cdef Params params
        self.cells = self.per_cell("board", np.uint8, SIDE, SIDE)
        self.moves = self.scratch(dtype_of(<Moves[:1]> &moves))
        self.illegal_moves = self.per_world("illegal_moves", np.int32)
        self.max_tiles = self.report("max_tile", np.int32)
        self.params = self.per_seat("params", dtype_of(<Params[:1]> &params))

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
        self.prefetch_move(world + LOOK_AHEAD)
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

    cdef inline void prefetch_move(self, int world) noexcept nogil:
        # Another thread may be writing that world. It does no harm, since any address is safe.
        cdef int line
        if world < self.num_worlds:
            for line in range(SIDE):
                prefetch(look_up(&self.moves[world], self.actions[world, 0], line))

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

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        """Expectimax: its move, a 2 on each empty cell in turn, and its best move after that."""
        cdef int direction, points, worth, best = UP, highest = 2 * LOST
        for direction in range(4):
            if self.moves[world].legal[direction]:
                worth = mean_worth(moved(&self.moves[world], direction, &points))
                if worth > highest:
                    best, highest = direction, worth
        return best


cdef int mean_worth(Board board) noexcept nogil:
    cdef int place, total = 0, count = count_empty(board)
    for place in range(count):
        total += best_worth(with_tile(board, place, 1))
    return total // count


cdef int best_worth(Board board) noexcept nogil:
    cdef Board after
    cdef Moves moves
    cdef int direction, points, highest = LOST
    find_moves(board, &moves)
    for direction in range(4):
        if moves.legal[direction]:
            after = moved(&moves, direction, &points)
            highest = max(highest, rows_worth(after) + rows_worth(transposed(after, True)))
    return highest


cdef inline int rows_worth(Board board) noexcept nogil:
    cdef uint32_t rows[SIDE]
    number_rows(board, KINDS, rows)
    return WORTH[rows[0]] + WORTH[rows[1]] + WORTH[rows[2]] + WORTH[rows[3]]
