# How Snake stores its board, and what makes it quick. It is part of rules.pyx.
#
# A cell is one byte: its tile, and two bits above it that observations leave out. In a body they
# give the direction of the next cell towards the head, so a snake keeps only its two ends and a
# move costs the same at any length. In a cell that can be entered they hold a step's claims.

from libc.string cimport memset

from ocean_envs.core.batch cimport Batch
from ocean_envs.core.grid cimport copy_window_bits, fill_board, prefetch_window, random_cell_with


cpdef enum:
    LINK = 64           # a body's cell holds BODY + LINK * direction

cdef enum:
    TILE_BITS = LINK - 1
    CLAIMED = LINK
    CONTESTED = 2 * LINK

if not 0 <= min(Tile) <= max(Tile) < LINK:
    raise ImportError(f"a Tile must be from 0 to {LINK - 1}: the rest of its byte is in use")
if not (kills(BODY) and kills(HEAD)):
    raise ImportError("BODY and HEAD must kill: a cell can hold a part of only one snake")
if not kills(WALL):
    raise ImportError("WALL must kill: nothing else keeps a snake on the board")


cdef inline int tile_at(const uint8_t* tiles, int cell) noexcept nogil:
    return tiles[cell] & TILE_BITS


cdef inline void claim(uint8_t* tiles, int cell) noexcept nogil:
    """Notes that a head is about to enter. Each claim must be followed by a `wins_claim`."""
    tiles[cell] |= CLAIMED | (tiles[cell] & CLAIMED) * (CONTESTED // CLAIMED)


cdef inline bint wins_claim(uint8_t* tiles, int cell) noexcept nogil:
    """Whether no other head claimed the cell. It wipes the claims, so later rivals lose too."""
    cdef int claims = tiles[cell] & ~TILE_BITS
    tiles[cell] -= claims
    return claims == CLAIMED


cdef inline void push_head(uint8_t* tiles, Snake* snake, int cell) noexcept nogil:
    """Moves the head into the cell ahead of it, and leaves the tail where it is."""
    tiles[snake.head] = BODY + LINK * snake.heading
    tiles[cell] = HEAD
    snake.head = cell


cdef class SnakeBoard(Batch):
    cdef uint8_t[:, ::1] tiles
    cdef int width, height, vision, stride, corner, num_cells
    cdef int offsets[4]     # from a cell to its neighbour: up, right, down, left

    def allocate_board(self, game):
        # The wall is as thick as a snake can see, so no view needs a bounds check.
        self.width, self.height, self.vision = game.width, game.height, game.config.vision
        self.stride, lines = self.width + 2 * self.vision, self.height + 2 * self.vision
        self.corner, self.num_cells = self.vision * (self.stride + 1), lines * self.stride
        self.offsets = [-self.stride, 1, self.stride, -1]
        codes = {*Tile, *range(<int> BODY, 256, LINK)}
        self.tiles = self.per_cell("tiles", np.uint8, lines, self.stride, bounds=codes)

    cdef inline int ahead(self, const Snake* snake) noexcept nogil:
        return snake.head + self.offsets[snake.heading]

    cdef inline void pull_tail(self, uint8_t* tiles, Snake* snake, uint8_t left) noexcept nogil:
        """Moves the tail one cell towards the head, and puts the tile `left` where it was."""
        cdef int tail = snake.tail
        snake.tail += self.offsets[tiles[tail] // LINK]
        tiles[tail] = left

    cdef inline int find(self, int world, uint8_t tile) noexcept nogil:
        """A random cell that holds `tile`, or NOWHERE."""
        return random_cell_with(
            self.rng(world), &self.tiles[world, 0], self.corner, self.width, self.height,
            self.stride, tile,
        )

    cdef inline bint scatter(self, int world, uint8_t tile) noexcept nogil:
        """Puts `tile` on a random empty cell. False if there is none."""
        cdef int cell = self.find(world, EMPTY)
        if cell != NOWHERE:
            self.tiles[world, cell] = tile
        return cell != NOWHERE

    cdef inline void new_board(self, int world, uint8_t tile, int count) noexcept nogil:
        """Walls, no snakes, and `tile` on `count` random cells."""
        # The rarer of tile and space is scattered over the other, so that a guess mostly hits.
        cdef int seat, spaces = max(self.width * self.height - count, 0)
        cdef uint8_t ground = EMPTY if spaces >= count else tile
        fill_board(&self.tiles[world, 0], self.width, self.height, self.vision, ground, WALL)
        for _ in range(min(spaces, count)):
            self.tiles[world, self.find(world, ground)] = EMPTY if ground == tile else tile
        # A snake that finds no room still looks at the board from somewhere.
        cdef Snake* snakes = &(<SnakeRules> self).snakes[world, 0]
        memset(snakes, 0, self.num_seats * sizeof(Snake))
        for seat in range(self.num_seats):
            snakes[seat].head = snakes[seat].tail = self.corner

    cdef inline void copy_view(self, void* out, int world, int cell) noexcept nogil:
        copy_window_bits(out, &self.tiles[world, cell], self.stride, self.vision, TILE_BITS)

    cdef inline (int, int) place_of(self, int cell) noexcept nogil:
        return (cell - self.corner) % self.stride, (cell - self.corner) // self.stride

    cdef inline int16_t* copy_board(self, int16_t* out, int world) noexcept nogil:
        """The tiles within the walls. Returns where they end."""
        cdef const uint8_t* line = &self.tiles[world, self.corner]
        cdef int x, width = self.width
        for _ in range(self.height):
            for x in range(width):
                out[x] = tile_at(line, x)
            out, line = out + width, line + self.stride
        return out

    @cython.final
    cdef void prefetch_seat(self, int world, int seat) noexcept nogil:
        cdef int head = (<SnakeRules> self).snakes[world, seat].head
        prefetch_window(&self.tiles[world, head], self.stride, self.vision)
