# How Snake stores its board and shows it, and what makes that quick. It is part of rules.pyx.
#
# A cell is one byte: its tile, and two bits above it, so read it with `tile_at`. In a body they
# give the direction of the next cell towards the head, so a snake keeps only its two ends and a
# move costs the same at any length. Elsewhere they count the heads that are about to enter.

from libc.string cimport memset

from ocean_envs.core.batch cimport LAYOUT, Batch
from ocean_envs.core.grid cimport copy_window_bits, fill_board, prefetch_window, random_cell_with
from ocean_envs.core.sharing cimport allow_sharing

from ocean_envs.core.spaces import count_entries


cpdef enum:
    LINK = 64   # a body's cell holds BODY + LINK * direction

# The global state is the board, and then this for each seat. env.py has the limits of each field.
ctypedef struct SnakeState:
    int16_t x, y, heading, length

if not 0 <= min(Tile) <= max(Tile) < LINK:
    raise ImportError(f"a Tile must be from 0 to {LINK - 1}: the rest of its byte is in use")
if not (kills(BODY) and kills(HEAD) and kills(WALL)):
    raise ImportError("BODY, HEAD and WALL must kill: nothing else keeps snakes apart and inside")


cdef inline int tile_at(const uint8_t* tiles, int cell) noexcept nogil:
    return tiles[cell] % LINK


cdef inline void start_afresh(Snake* snake, int cell) noexcept nogil:
    memset(snake, 0, sizeof(Snake))
    snake.head = snake.tail = cell


cdef class SnakeBoard(Batch):
    cdef uint8_t[:, ::1] tiles
    cdef Snake[:, ::1] snakes
    cdef Params[:, ::1] params
    cdef int32_t[::1] food_owed     # eaten, and yet to reappear
    cdef int width, height, vision, stride, corner, num_food
    cdef int offsets[4]     # from a cell to its neighbour: up, right, down, left

    def allocate(self, game):
        if count_entries(<SnakeState[:1]> LAYOUT, "int16", "SnakeState") != len(game.snake_limits):
            raise ValueError("snake_limits in env.py needs an entry for each field of SnakeState")
        allow_sharing(self)  # of the bots. Snakes move in turn, since all write to one board
        self.width, self.height, self.vision = game.width, game.height, game.config.vision
        (lines, self.stride), self.offsets, self.num_food = game.shape, game.offsets, game.num_food
        self.corner, last = self.vision * (self.stride + 1), lines * self.stride - 1
        codes = {*Tile, *range(<int> BODY, 256, LINK)}
        self.tiles = self.per_cell("tiles", "uint8", lines, self.stride, bounds=codes)
        self.food_owed = self.per_world("food_owed", "int32", bounds=(0, game.num_food))
        bounds = {"head": (0, last), "tail": (0, last), "heading": (0, 3)}
        self.snakes = self.per_seat("snakes", <Snake[:1]> LAYOUT, bounds=bounds)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)

    cdef inline void claim_ahead(self, uint8_t* tiles, Snake* snake, int seats) noexcept nogil:
        """Notes the tile that a snake is about to enter. `wins_claim` must follow in this step."""
        cdef int cell = snake.head + self.offsets[snake.heading]
        snake.found = tile_at(tiles, cell)
        if seats > 1 and not kills(snake.found):
            tiles[cell] += LINK     # four heads come round to 0, and so lose too

    cdef inline bint wins_claim(self, uint8_t* tiles, Snake* snake, int seats) noexcept nogil:
        """Whether it may enter, and is alone. This wipes the count, so later rivals lose too."""
        if seats == 1 or kills(snake.found):
            return not kills(snake.found)
        cdef int cell = snake.head + self.offsets[snake.heading], heads = tiles[cell] // LINK
        tiles[cell] %= LINK
        return heads == 1

    cdef inline void push_head(self, uint8_t* tiles, Snake* snake) noexcept nogil:
        """Moves the head into the cell ahead of it, and leaves the tail where it is."""
        cdef int neck = snake.head
        snake.head += self.offsets[snake.heading]
        tiles[snake.head], tiles[neck] = HEAD, BODY + LINK * snake.heading

    cdef inline void pull_tail(self, uint8_t* tiles, Snake* snake, uint8_t left) noexcept nogil:
        """Moves the tail one cell towards the head, and puts the tile `left` where it was."""
        cdef int tail = snake.tail
        snake.tail += self.offsets[tiles[tail] // LINK]
        tiles[tail] = left

    cdef inline int scatter(self, int world, uint8_t tile, uint8_t over=EMPTY) noexcept nogil:
        """Puts `tile` on a random cell that holds `over`. Gives that cell, or NOWHERE."""
        cdef uint8_t* tiles = &self.tiles[world, 0]
        cdef int cell = random_cell_with(
            self.rng(world), tiles, self.corner, self.width, self.height, self.stride, over
        )
        if cell != NOWHERE:
            tiles[cell] = tile
        return cell

    cdef inline void new_board(self, int world, uint8_t tile, int count) noexcept nogil:
        """Walls, no snakes, and `tile` on `count` random cells."""
        # The rarer of tile and space is scattered over the other, so that a guess mostly hits.
        cdef int seat, spaces = max(self.width * self.height - count, 0)
        cdef uint8_t ground = EMPTY if spaces >= count else tile
        fill_board(&self.tiles[world, 0], self.width, self.height, self.vision, ground, WALL)
        for _ in range(min(spaces, count)):
            self.scatter(world, EMPTY if ground == tile else tile, ground)
        for seat in range(self.num_seats):  # one that finds no room still looks from somewhere
            start_afresh(&self.snakes[world, seat], self.corner)

    @cython.final
    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef uint8_t* head = &self.tiles[world, self.snakes[world, seat].head]
        copy_window_bits(out, head, self.stride, self.vision, LINK - 1)

    @cython.final
    cdef void prefetch_seat(self, int world, int seat) noexcept nogil:
        prefetch_window(&self.tiles[world, self.snakes[world, seat].head], self.stride, self.vision)

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        cdef const uint8_t* line = &self.tiles[world, self.corner]
        cdef int16_t* values = <int16_t*> out
        cdef int x, seat, width = self.width
        for _ in range(self.height):
            for x in range(width):
                values[x] = tile_at(line, x)
            values, line = values + width, line + self.stride
        for seat in range(self.num_seats):
            snake, state = &self.snakes[world, seat], <SnakeState*> values + seat
            state.x = (snake.head - self.corner) % self.stride if snake.length else -1
            state.y = (snake.head - self.corner) // self.stride if snake.length else -1
            state.heading = snake.heading if snake.length else 0
            state.length = min(snake.length, INT16_MAX)
