# What a cell can hold. A tile is one byte: a kind and a colour. This is part of rules.pyx.

cpdef enum Kind:
    UNSEEN      # only in observations
    EMPTY
    WALL
    OPEN_DOOR
    CLOSED_DOOR
    LOCKED_DOOR
    KEY
    BALL
    GOAL
    LAVA
    BOX
    KEY_BOX     # it looks like a grey box, and holds a key of the tile's colour
    FLOOR

# A colour's place in this list is its code in an observation.
cpdef enum Color:
    RED
    GREEN
    BLUE
    PURPLE
    YELLOW
    GREY

# The object and the state that an observation shows for each kind.
CODES = {
    Kind.UNSEEN: (0, 0),
    Kind.EMPTY: (1, 0),
    Kind.WALL: (2, 0),
    Kind.OPEN_DOOR: (4, 0),
    Kind.CLOSED_DOOR: (4, 1),
    Kind.LOCKED_DOOR: (4, 2),
    Kind.KEY: (5, 0),
    Kind.BALL: (6, 0),
    Kind.GOAL: (8, 0),
    Kind.LAVA: (9, 0),
    Kind.BOX: (7, 0),
    Kind.KEY_BOX: (7, 0),
    Kind.FLOOR: (3, 0),
}

cdef int NUM_COLORS = len(Color)

cdef enum:
    COLOR_BITS = 3
    MAX_KINDS = 16
    NOTHING = EMPTY << COLOR_BITS   # the tile of an empty cell, and of empty hands
    STONE = (WALL << COLOR_BITS) + GREY


cdef inline bint is_walkable(int kind) noexcept nogil:
    return kind in (EMPTY, OPEN_DOOR, GOAL, LAVA, FLOOR)


cdef inline bint is_opaque(int kind) noexcept nogil:
    return kind in (WALL, CLOSED_DOOR, LOCKED_DOOR)


cdef inline bint is_portable(int kind) noexcept nogil:
    return kind in (KEY, BALL, BOX, KEY_BOX)


cdef inline bint is_door(int kind) noexcept nogil:
    return kind in (OPEN_DOOR, CLOSED_DOOR, LOCKED_DOOR)


cpdef inline int tile_of(int kind, int color) noexcept nogil:
    return (kind << COLOR_BITS) + color


cpdef inline int kind_of(int tile) noexcept nogil:
    return tile >> COLOR_BITS


cpdef inline int color_of(int tile) noexcept nogil:
    return tile & ((1 << COLOR_BITS) - 1)


cdef inline int contents_of(int box) noexcept nogil:
    return tile_of(KEY, color_of(box)) if kind_of(box) == KEY_BOX else NOTHING


cdef inline bint unlocks(int carried, int door) noexcept nogil:
    return carried == tile_of(KEY, color_of(door))


TILES = frozenset(
    tile_of(kind, color) for kind in Kind for color in Color if kind not in (UNSEEN, EMPTY)
) | {NOTHING}


# Places

# Clockwise. A direction's place in this list is its code in an observation.
cdef enum:
    EAST
    SOUTH
    WEST
    NORTH

ctypedef struct Place:
    int32_t x
    int32_t y

# Where the copy of a board that views.pxi keeps has its cells, for one direction.
ctypedef struct Lanes:
    Py_ssize_t origin, per_x, per_y
    Py_ssize_t forward, right   # from a cell to its neighbours
    Py_ssize_t to_word          # from a cell to the first byte of the word that has its lane

# A board of tiles, line after line. Change it with `lay` or `fill`, which keep the copy in step.
ctypedef struct Board:
    const uint8_t* tiles
    int width
    int height
    uint8_t* copy
    const Lanes* lanes

cdef Place STEPS[4]
STEPS[EAST], STEPS[SOUTH] = Place(1, 0), Place(0, 1)
STEPS[WEST], STEPS[NORTH] = Place(-1, 0), Place(0, -1)


cdef inline int turned(int direction, int right_turns) noexcept nogil:
    return (direction + right_turns) & 3


cdef inline Place moved(Place place, int direction, int cells) noexcept nogil:
    return Place(place.x + cells * STEPS[direction].x, place.y + cells * STEPS[direction].y)


cdef inline bint same(Place one, Place other) noexcept nogil:
    return (one.x == other.x) & (one.y == other.y)


cdef inline int steps_between(Place one, Place other) noexcept nogil:
    return abs(one.x - other.x) + abs(one.y - other.y)


cdef inline bint is_near(Place one, Place other) noexcept nogil:
    """In the same cell, or in one of the eight around it."""
    return abs(one.x - other.x) <= 1 and abs(one.y - other.y) <= 1


cdef inline bint is_on(Board board, Place place) noexcept nogil:
    return 0 <= place.x < board.width and 0 <= place.y < board.height


cdef inline int tile_at(Board board, Place place) noexcept nogil:
    """All that lies off the board is wall."""
    return board.tiles[place.y * board.width + place.x] if is_on(board, place) else STONE
