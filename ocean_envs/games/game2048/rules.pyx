"""The rules of 2048. env.py tells them in prose."""

cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t
from libc.string cimport memcpy

from ocean_envs.core.batch cimport Agent, Batch
from ocean_envs.core.grid cimport DOWN, LEFT, RIGHT, UP
from ocean_envs.core.rng cimport below, chance
from ocean_envs.games.game2048.board cimport (
    Board, any_before_last_column, any_before_last_row, but_not, count_empty, either, empty, equal,
    from_rows, number_rows, same, to_the_east, to_the_south, transposed, with_tile,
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


fill_tables()


cdef inline Board moved(Board board, int direction, int* points) noexcept nogil:
    """The board after its tiles have slid. Columns are turned into rows and back."""
    cdef bint vertical = (direction == UP) | (direction == DOWN)
    cdef const Slid* table = SLID[(direction == RIGHT) | (direction == DOWN)]
    cdef uint32_t rows[SIDE]
    number_rows(transposed(board, vertical), KINDS, rows)
    cdef Slid a = table[rows[0]], b = table[rows[1]], c = table[rows[2]], d = table[rows[3]]
    points[0] = a.points + b.points + c.points + d.points
    return transposed(from_rows(a.line, b.line, c.line, d.line), vertical)


cdef inline Board can_enter(Board tiles, Board targets) noexcept nogil:
    """Marks each tile whose target is empty or equal to it. This must agree with `slide`."""
    return but_not(either(empty(targets), equal(tiles, targets)), empty(tiles))


cdef inline bint find_moves(Board board, int8_t* legal) noexcept nogil:
    """Notes the directions in which some tile can move. False if there is none."""
    cdef Board east = to_the_east(board), south = to_the_south(board)
    cdef bint up = any_before_last_row(can_enter(south, board))
    cdef bint down = any_before_last_row(can_enter(board, south))
    cdef bint left = any_before_last_column(can_enter(east, board))
    cdef bint right = any_before_last_column(can_enter(board, east))
    legal[<int> UP], legal[<int> DOWN] = up, down
    legal[<int> LEFT], legal[<int> RIGHT] = left, right
    return up | down | left | right


@cython.final
cdef class Game2048Rules(Batch):
    cdef uint8_t[:, ::1] cells
    cdef int8_t[:, ::1] legal           # [world, direction]
    cdef int32_t[::1] illegal_moves     # in a row
    cdef int32_t[:, ::1] max_tiles
    cdef Params[:, ::1] params

    def allocate(self, game):
        cdef Params params
        self.cells = self.per_cell("board", np.uint8, SIDE, SIDE)
        self.legal = self.scratch(np.int8, 4)
        self.illegal_moves = self.per_world("illegal_moves", np.int32)
        self.max_tiles = self.report("max_tile", np.int32)
        self.params = self.per_seat("params", dtype_of(<Params[:1]> &params))

    cdef inline Board board(self, int world) noexcept nogil:
        cdef Board board
        memcpy(&board, &self.cells[world, 0], CELLS)
        return board

    cdef void reset_world(self, int world) noexcept nogil:
        self.illegal_moves[world] = 0

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Board board = self.add_tile(world, self.add_tile(world, Board(EMPTY, EMPTY)))
        memcpy(&self.cells[world, 0], &board, CELLS)

    cdef void refresh(self, int world) noexcept nogil:
        find_moves(self.board(world), &self.legal[world, 0])
        self.note_max_tile(world)

    cdef void step_world(self, int world) noexcept nogil:
        cdef Params* params = &self.params[world, 0]
        cdef Agent* agent = &self.agents[world, 0]
        cdef int points, direction = self.actions[world, 0]
        if not self.legal[world, direction]:
            agent.reward += params.illegal_reward
            self.illegal_moves[world] += 1
            agent.terminated = self.illegal_moves[world] >= params.max_illegal_moves
            return
        cdef Board board = self.add_tile(world, moved(self.board(world), direction, &points))
        memcpy(&self.cells[world, 0], &board, CELLS)
        self.illegal_moves[world] = 0
        agent.reward += params.move_reward + points * params.point_reward
        agent.score += points
        agent.terminated = not find_moves(board, &self.legal[world, 0])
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
        memcpy(mask, &self.legal[world, 0], 4)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        """Expectimax: its move, a 2 on each empty cell in turn, and its best move after that."""
        cdef int direction, points, worth, best = UP, highest = 2 * LOST
        for direction in range(4):
            if self.legal[world, direction]:
                worth = mean_worth(moved(self.board(world), direction, &points))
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
    cdef int direction, points, highest = LOST
    for direction in range(4):
        after = moved(board, direction, &points)
        if not same(after, board):
            highest = max(highest, rows_worth(after) + rows_worth(transposed(after, True)))
    return highest


cdef inline int rows_worth(Board board) noexcept nogil:
    cdef uint32_t rows[SIDE]
    number_rows(board, KINDS, rows)
    return WORTH[rows[0]] + WORTH[rows[1]] + WORTH[rows[2]] + WORTH[rows[3]]
