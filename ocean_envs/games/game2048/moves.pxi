# Moves of a whole board, from the rule for one line. It is part of rules.pyx.
# There are few enough lines to `slide` all of them at import, so a move is four look-ups with no
# branch to mispredict. A change to `slide` needs none here.

from libc.stdint cimport int8_t, uint32_t, uint64_t
from libc.string cimport memcmp

from ocean_envs.core.batch cimport Batch
from ocean_envs.core.grid cimport prefetch
from ocean_envs.games.game2048.board cimport (
    exceeds, from_rows, headroom_above, number_columns, number_rows, transposed
)

if SIDE != 4:
    raise ImportError("SIDE must be 4: board.pxd holds a board in two numbers of eight cells each")
if not 1 <= MAX_TILE <= 26:
    raise ImportError("MAX_TILE must be from 1 to 26, so that the points of a move fit in 32 bits")
if EMPTY != 0:
    raise ImportError("EMPTY must be 0: board.pxd finds empty cells by that")

cdef enum:
    KINDS = MAX_TILE + 1
    NUM_LINES = KINDS * KINDS * KINDS * KINDS

cdef enum:
    ROWS = 0
    COLUMNS = 1

# The two ways that a row or a column can slide.
cdef enum:
    TO_START = 0        # left or up
    TO_END = 1

ctypedef struct Slid:
    uint32_t line
    int32_t points

# For up, right, down and left.
cdef uint8_t[4] AXIS = [COLUMNS, ROWS, COLUMNS, ROWS]
cdef uint8_t[4] WAY = [TO_START, TO_END, TO_END, TO_START]

# What can be done on a board. It is worked out once, for the mask, the ending and the next step.
ctypedef struct Moves:
    uint32_t lines[2][SIDE]     # the place of each row and column in the tables
    int8_t legal[4]

cdef Slid[2][NUM_LINES] SLID
cdef Slid* TABLE[4]             # the half of SLID for each direction
cdef uint8_t[NUM_LINES] WAYS    # a bit for each way that changes the line
cdef int8_t[4][4][4] LEGAL     # the mask, by the ways that change any row and any column


cdef inline void spell_line(int number, uint8_t* tiles) noexcept nogil:
    cdef int i
    for i in range(SIDE):
        tiles[i], number = number % KINDS, number // KINDS


cdef Slid slide_either_way(const uint8_t* tiles, int way) except *:
    cdef uint8_t before[SIDE]
    cdef uint8_t after[SIDE]
    cdef int i
    for i in range(SIDE):
        before[i], after[i] = tiles[SIDE - 1 - i if way == TO_END else i], EMPTY
    cdef Slid slid = Slid(line=0, points=slide(before, after))
    for i in range(SIDE):
        if after[i] > MAX_TILE:
            raise ImportError(
                f"slide makes {list(after[:SIDE])} of {list(before[:SIDE])}, "
                f"but no tile may be above MAX_TILE, which is {KINDS - 1}"
            )
        (<uint8_t*> &slid.line)[SIDE - 1 - i if way == TO_END else i] = after[i]
    return slid


cdef fill_tables():
    cdef uint8_t tiles[SIDE]
    cdef int way, number, rows, columns, direction
    for direction in range(4):
        TABLE[direction] = SLID[WAY[direction]]
    for rows in range(4):
        for columns in range(4):
            for direction in range(4):
                number = rows if AXIS[direction] == ROWS else columns
                LEGAL[rows][columns][direction] = number >> WAY[direction] & 1
    for number in range(NUM_LINES):
        spell_line(number, tiles)
        for way in range(2):
            SLID[way][number] = slide_either_way(tiles, way)
            WAYS[number] |= (memcmp(&SLID[way][number].line, tiles, SIDE) != 0) << way


fill_tables()


cdef inline bint find_moves(Board board, Moves* moves) noexcept nogil:
    """Fills in `moves`. False if there is none."""
    number_rows(board, KINDS, moves.lines[ROWS])
    number_columns(board, KINDS, moves.lines[COLUMNS])
    cdef int i, rows = 0, columns = 0
    for i in range(SIDE):
        rows |= WAYS[moves.lines[ROWS][i]]
        columns |= WAYS[moves.lines[COLUMNS][i]]
    memcpy(moves.legal, LEGAL[rows][columns], 4)
    return rows | columns != 0


cdef inline const Slid* look_up(const Moves* moves, int direction, int line) noexcept nogil:
    return TABLE[direction] + moves.lines[AXIS[direction]][line]


cdef inline Board moved(const Moves* moves, int direction, int* points) noexcept nogil:
    """The board after its tiles have slid."""
    cdef const Slid* a = look_up(moves, direction, 0)
    cdef const Slid* b = look_up(moves, direction, 1)
    cdef const Slid* c = look_up(moves, direction, 2)
    cdef const Slid* d = look_up(moves, direction, 3)
    points[0] = a.points + b.points + c.points + d.points
    return transposed(from_rows(a.line, b.line, c.line, d.line), AXIS[direction] == COLUMNS)


cdef class Game2048Board(Batch):
    """Keeps each board, and with it its moves and its largest tile."""

    cdef uint8_t[:, ::1] cells
    cdef int32_t[:, ::1] max_tiles
    cdef Moves[::1] moves
    cdef uint64_t[::1] headroom     # tells at a glance whether a board has a larger tile

    def allocate_board(self):
        self.cells = self.per_cell("board", np.uint8, SIDE, SIDE, bounds=(0, KINDS - 1))
        self.max_tiles = self.report("max_tile", np.int32)
        self.moves = self.scratch(<Moves[:1]> LAYOUT)
        self.headroom = self.scratch(np.uint64)

    cdef inline bint is_legal(self, int world, int direction) noexcept nogil:
        return self.moves[world].legal[direction]

    cdef inline Board after_move(self, int world, int direction, int* points) noexcept nogil:
        return moved(&self.moves[world], direction, points)

    cdef inline bint set_board(self, int world, Board board) noexcept nogil:
        """False if no move is legal on it."""
        memcpy(&self.cells[world, 0], &board, sizeof(Board))
        if exceeds(board, self.headroom[world]):
            self.note_max_tile(world)
        return find_moves(board, &self.moves[world])

    cdef inline void set_first_board(self, int world, Board board) noexcept nogil:
        """The core calls `refresh` after a spawn, and that does the rest."""
        memcpy(&self.cells[world, 0], &board, sizeof(Board))
        self.max_tiles[world, 0] = 0

    cdef inline void note_max_tile(self, int world) noexcept nogil:
        cdef int cell
        cdef uint8_t largest = EMPTY
        for cell in range(CELLS):
            largest = max(largest, self.cells[world, cell])
        self.max_tiles[world, 0] = max(self.max_tiles[world, 0], face_value(largest))
        self.headroom[world] = headroom_above(largest)

    @cython.final
    cdef void refresh(self, int world) noexcept nogil:
        cdef Board board
        memcpy(&board, &self.cells[world, 0], sizeof(Board))
        find_moves(board, &self.moves[world])
        self.note_max_tile(world)

    @cython.final
    cdef void legal_actions(self, int world, int seat, int8_t* mask) noexcept nogil:
        memcpy(mask, self.moves[world].legal, 4)

    @cython.final
    cdef void prefetch_seat(self, int world, int seat) noexcept nogil:
        cdef int line
        for line in range(SIDE):
            prefetch(look_up(&self.moves[world], self.actions[world, 0], line))
