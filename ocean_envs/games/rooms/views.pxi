# How sight.pxi is made fast for views of up to 7 cells. No rule is in here. Part of rules.pyx.
#
# A view is a few lanes side by side, each running from far ahead back to the agent's own line.
# The rules keep a copy of the board for it, once by rows and once by columns and with walls all
# round, so that a lane is one 64-bit word in any direction: a byte for each tile, the farthest
# first. One more word has a bit for each cell of the view: a byte for each line across the lanes.

cdef enum:
    LANE = 7                    # the most tiles in one
    MARGIN = LANE - 1           # of wall, at the ends of each lane of the copy
    SIDE_MARGIN = LANE // 2
    OPAQUE_BIT = 7              # set in the copy's tiles that hide what is behind them

# What `spread_light` makes of a line, with a bit for each cell.
ctypedef struct Glow:
    uint8_t lit, lit_ahead

cdef Glow GLOWS[SIDE_MARGIN + 1][1 << LANE][1 << LANE]  # [side // 2][opaque][lit]
cdef uint8_t MARKED[256]                                # a tile as the copy has it
cdef uint8_t SHOWN[256][CHANNELS + 1]                   # `codes_of` a tile, and a spare byte


cdef inline uint64_t cells_in_sight(uint64_t opaque, int side) noexcept nogil:
    cdef int line
    cdef size_t lit = 1 << (side // 2)
    cdef uint64_t seen = 0
    cdef const Glow* glow
    for line in range(side - 1, -1, -1):
        glow = &GLOWS[side // 2][<uint8_t> (opaque >> (8 * line))][lit]
        seen, lit = seen << 8 | glow.lit, glow.lit_ahead
    return seen


cdef inline void draw_view(
    uint8_t* image, const uint8_t* cell, const Lanes* lanes, int side, bint x_ray, int carried
) noexcept nogil:
    """The image of an agent on this `cell` of the copy, which shows what it carries."""
    cdef uint64_t words[<int> LANE]
    cdef uint64_t opaque = 0, seen
    cdef int lane, middle = side // 2
    cdef const uint8_t* first = cell + lanes.to_word - middle * lanes.right
    for lane in range(side):
        words[lane] = read_lane(first + lane * lanes.right, lanes.forward)
        opaque = opaque >> 1 | bit_of_each_byte(words[lane], OPAQUE_BIT) << OPAQUE_BIT
    seen = UINT64_MAX if x_ray else cells_in_sight(opaque >> (8 - side), side)
    for lane in range(side):  # a tile that is not seen becomes 0, which is UNSEEN
        words[lane] &= bit_of_each_byte(seen, 0) * 0xFF
        write_lane(image + CHANNELS * side * lane, words[lane], side)
        seen >>= 1
    memcpy(image + CHANNELS * (side * middle + side - 1), SHOWN[carried], CHANNELS)


cdef inline uint64_t bit_of_each_byte(uint64_t word, int bit) noexcept nogil:
    return word >> bit & 0x0101010101010101ULL


cdef inline uint64_t read_lane(const uint8_t* first, Py_ssize_t forward) noexcept nogil:
    cdef uint64_t word, backwards = 0
    cdef int i
    memcpy(&word, first, 8)
    for i in range(8):  # compilers make one instruction of this
        backwards |= (word >> (8 * i) & 0xFF) << (56 - 8 * i)
    return word ^ ((word ^ backwards) & -<uint64_t> (forward > 0))


cdef inline void write_lane(uint8_t* out, uint64_t word, int side) noexcept nogil:
    """The codes of each tile of a lane. The spare byte spills only into the next tile's."""
    cdef int line
    for line in range(side - 1):
        memcpy(out + CHANNELS * line, SHOWN[word & 0xFF], CHANNELS + 1)
        word >>= 8
    memcpy(out + CHANNELS * (side - 1), SHOWN[word & 0xFF], CHANNELS)


# The copy

cdef inline Py_ssize_t index_in(const Lanes* lanes, Place place) noexcept nogil:
    return lanes.origin + place.x * lanes.per_x + place.y * lanes.per_y


cdef inline int unmarked(uint8_t tile) noexcept nogil:
    return tile & ~(1 << OPAQUE_BIT)


cdef inline void lay(Board board, Place place, int tile) noexcept nogil:
    """The one way to change a tile. What lies off the board stays wall."""
    if not is_on(board, place):
        return
    (<uint8_t*> board.tiles)[place.y * board.width + place.x] = tile
    if board.copy != NULL:
        board.copy[index_in(&board.lanes[EAST], place)] = MARKED[tile]
        board.copy[index_in(&board.lanes[SOUTH], place)] = MARKED[tile]


cdef inline Board emptied(Board board) noexcept nogil:
    """For a new episode. It leaves the copy alone, since `refresh` makes that afterwards."""
    memset(<uint8_t*> board.tiles, NOTHING, board.width * board.height)
    board.copy = NULL
    return board


cdef void copy_board(uint8_t* copy, const Lanes* lanes, Board board) noexcept nogil:
    cdef uint8_t* rows = copy + lanes[EAST].origin
    cdef uint8_t* columns = copy + lanes[SOUTH].origin
    cdef Py_ssize_t x, y, row = lanes[EAST].per_y, column = lanes[SOUTH].per_x
    for y in range(board.height):
        for x in range(board.width):
            rows[y * row + x] = columns[x * column + y] = MARKED[board.tiles[y * board.width + x]]


cdef int plan_copy(Lanes* lanes, int width, int height, int side) noexcept:
    """Fills in the lanes of the four directions, and gives the size of the copy."""
    cdef int row = width + MARGIN, column = height + MARGIN
    cdef int all_rows = (height + 2 * SIDE_MARGIN) * row
    cdef int first_row = MARGIN + SIDE_MARGIN * row
    cdef int first_column = MARGIN + all_rows + SIDE_MARGIN * column
    lanes[EAST] = Lanes(first_row, 1, row, 1, row, side - 8)
    lanes[WEST] = Lanes(first_row, 1, row, -1, -row, 1 - side)
    lanes[SOUTH] = Lanes(first_column, column, 1, 1, -column, side - 8)
    lanes[NORTH] = Lanes(first_column, column, 1, -1, column, 1 - side)
    return MARGIN + all_rows + (width + 2 * SIDE_MARGIN) * column


cdef check_rules():
    if Kind.UNSEEN != 0 or max(Kind) >= MAX_KINDS or max(Color) >= 1 << COLOR_BITS:
        raise ImportError("tiles have room for 8 colours and 16 kinds, with UNSEEN the first")
    if (MAX_KINDS << COLOR_BITS) > 1 << OPAQUE_BIT:
        raise ImportError("MAX_KINDS and COLOR_BITS must fit in 7 bits: the last is OPAQUE_BIT")
    if sys.byteorder != "little":
        raise ImportError("a lane is one little-endian word")
    if is_walkable(WALL):
        raise ImportError("WALL must not be walkable: nothing else keeps the agent on the board")
    if (EAST, SOUTH, WEST, NORTH) != (0, 1, 2, 3):
        raise ImportError("the directions must be EAST, SOUTH, WEST, NORTH: turns and art count so")
    for kind in Kind:
        if kind not in CODES:
            raise ImportError(f"the Kind {kind.name} needs a row in CODES")
        if len(codes_of(tile_of(kind, 0))) != CHANNELS:
            raise ImportError("CHANNELS must be the number of codes that codes_of gives")


cdef Glow glow_of(int opaque_bits, int lit_bits, int side) noexcept:
    cdef bint[LANE] opaque, lit, lit_ahead
    cdef Glow glow = Glow(0, 0)
    cdef int cell
    for cell in range(side):
        opaque[cell], lit[cell] = opaque_bits >> cell & 1, lit_bits >> cell & 1
        lit_ahead[cell] = False
    spread_light(opaque, lit, lit_ahead, side)
    for cell in range(side):
        glow.lit |= (lit[cell] != 0) << cell
        glow.lit_ahead |= (lit_ahead[cell] != 0) << cell
    return glow


cdef fill_tables():
    cdef int side, lit, opaque, tile
    for side in range(1, LANE + 1, 2):
        for opaque in range(1 << side):
            for lit in range(1 << side):
                GLOWS[side // 2][opaque][lit] = glow_of(opaque, lit, side)
    for kind in Kind:
        for color in Color:
            tile = tile_of(kind, color)
            MARKED[tile] = tile | is_opaque(kind) << OPAQUE_BIT
            for channel, code in enumerate(codes_of(tile)):
                SHOWN[tile][channel] = SHOWN[MARKED[tile]][channel] = code


check_rules()
fill_tables()
