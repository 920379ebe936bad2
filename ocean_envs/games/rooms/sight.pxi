# What the agent sees. This is part of rules.pyx.
#
# A view is a few lanes side by side, each running from far ahead back to the agent's own line.
# The rules keep a copy of the board for it, once by rows and once by columns and with walls all
# round, so that a lane is one 64-bit word in any direction: a byte for each tile, the farthest
# first. One more word has a bit for each cell of the view: a byte for each line across the lanes.

cdef enum:
    MARGIN = MAX_VIEW - 1       # of wall, at the ends of each lane of the copy
    SIDE_MARGIN = MAX_VIEW // 2
    OPAQUE_BIT = 7              # set in the copy's tiles that hide what is behind them

# Where the copy has the cells for one direction.
ctypedef struct Lanes:
    Py_ssize_t origin, per_x, per_y
    Py_ssize_t forward, right   # from a cell to its neighbours
    Py_ssize_t to_word          # from a cell to the first byte of the word that has its lane

cdef uint8_t MARKED[256]                        # a tile as the copy has it
cdef uint8_t GLOW[1 << MAX_VIEW][1 << MAX_VIEW]  # `glow` for every line
cdef uint8_t SHOWN[256][4]                      # what an observation shows for a tile


cdef int glow(int lit, int opaque) noexcept nogil:
    """The rule of sight, for one line across the view. Each of its cells is a bit.

    A cell that is lit and not opaque lights the two beside it, which may pass the light on, and
    the three ahead of it. This gives all that is lit in that way, in this line and the next alike.
    """
    cdef int shining, reached = 0
    for _ in range(MAX_VIEW):
        shining = (lit | reached) & ~opaque
        reached = (shining | shining << 1 | shining >> 1) & ((1 << MAX_VIEW) - 1)
    return reached


cdef inline uint64_t cells_in_sight(uint64_t opaque, int side) noexcept nogil:
    """Light spreads from the agent, line after line."""
    cdef int line
    cdef size_t reached, lit = 1 << (side // 2)
    cdef size_t beyond = (1 << MAX_VIEW) - (1 << side)  # no light goes round a small view
    cdef uint64_t seen = 0
    for line in range(side - 1, -1, -1):
        reached = GLOW[<uint8_t> (opaque >> (8 * line)) | beyond][lit]
        seen = seen << 8 | lit | reached
        lit = reached
    return seen


cdef inline void draw_view(
    uint8_t* image, const uint8_t* cell, const Lanes* lanes, int side, bint x_ray, int carried
) noexcept nogil:
    """The image of an agent on this `cell` of the copy, which shows what it carries."""
    cdef uint64_t words[<int> MAX_VIEW]
    cdef uint64_t opaque = 0, seen
    cdef int lane, middle = side // 2
    cdef const uint8_t* first = cell + lanes.to_word - middle * lanes.right
    for lane in range(side):
        words[lane] = read_lane(first + lane * lanes.right, lanes.forward)
        opaque = opaque >> 1 | bit_of_each_byte(words[lane], OPAQUE_BIT) << OPAQUE_BIT
    seen = UINT64_MAX if x_ray else cells_in_sight(opaque >> (8 - side), side)
    for lane in range(side):  # a tile that is not seen becomes 0, which is UNSEEN
        write_lane(image + 3 * side * lane, words[lane] & bit_of_each_byte(seen, 0) * 0xFF, side)
        seen >>= 1
    memcpy(image + 3 * (side * middle + side - 1), SHOWN[carried], 3)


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
    """Three bytes for each tile of a lane. A wide copy spills only into the next tile's."""
    cdef int line
    for line in range(side - 1):
        memcpy(out + 3 * line, SHOWN[word & 0xFF], 4)
        word >>= 8
    memcpy(out + 3 * (side - 1), SHOWN[word & 0xFF], 3)


# The copy

cdef inline Py_ssize_t index_in(const Lanes* lanes, Place place) noexcept nogil:
    return lanes.origin + place.x * lanes.per_x + place.y * lanes.per_y


cdef inline int unmarked(uint8_t tile) noexcept nogil:
    return tile & ~(1 << OPAQUE_BIT)


cdef inline void copy_tile(uint8_t* copy, const Lanes* lanes, Place place, int tile) noexcept nogil:
    copy[index_in(&lanes[EAST], place)] = copy[index_in(&lanes[SOUTH], place)] = MARKED[tile]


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


def in_sight(const uint8_t[:, :] view):
    """For drawing: which of a view's tiles the agent sees. Both are indexed as an image is."""
    cdef int lane, line, side = len(view)
    cdef uint64_t opaque = 0
    if side > MAX_VIEW or view.shape[1] != side:
        raise ValueError(f"a view is a square of up to {MAX_VIEW} tiles a side")
    for lane in range(side):
        for line in range(side):
            opaque |= <uint64_t> is_opaque(kind_of(view[lane, line])) << (8 * line + lane)
    seen = cells_in_sight(opaque, side)
    bits = [[seen >> (8 * line + lane) & 1 for line in range(side)] for lane in range(side)]
    return np.array(bits, bool)


cdef fill_tables():
    cdef int lit, opaque, tile
    if Kind.UNSEEN or len(Color) > 1 << COLOR_BITS or len(Kind) > MAX_KINDS:
        raise ImportError("tiles have room for 8 colours and 16 kinds, with UNSEEN the first")
    if Limit.MAX_VIEW != 7 or sys.byteorder != "little":
        raise ImportError("a lane is 7 tiles in a little-endian word")
    for opaque in range(1 << MAX_VIEW):
        for lit in range(1 << MAX_VIEW):
            GLOW[opaque][lit] = glow(lit, opaque)
    for tile in TILES:
        MARKED[tile] = tile | is_opaque(kind_of(tile)) << OPAQUE_BIT
        SHOWN[tile][0], SHOWN[tile][2] = CODES[Kind(kind_of(tile))]
        SHOWN[tile][1] = color_of(tile)
        SHOWN[MARKED[tile]] = SHOWN[tile]


fill_tables()
