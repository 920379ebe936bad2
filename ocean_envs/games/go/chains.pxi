# Go's board with its chains of stones, and how it is stored. It is part of rules.pyx.
#
# A point is a place on a board with a border of EDGE, so every point of the game has four
# neighbours. A chain counts each empty neighbour of each of its stones, so a liberty may count up
# to four times. It also sums those points and their squares, which tell whether all are the same.
# A point with no stone belongs to the chain of point 0, whose counts mean nothing. So most of this
# needs no branch on what a neighbour is.

from libc.stdint cimport uint32_t, uint64_t

from ocean_envs.core.grid cimport CACHE_LINE, prefetch

cdef enum:
    EDGE = 255
    MAX_POINTS = (MAX_SIZE + 2) * (MAX_SIZE + 2)
    PLANES = 2 * POSITIONS_SEEN + 1

ctypedef struct Link:
    int16_t head        # the stone that stands for its chain, and alone has the other fields right
    int16_t next        # round the chain
    int16_t size
    uint16_t liberties
    uint32_t total
    uint32_t squares

ctypedef struct Board:
    uint8_t* stones
    uint8_t* marks      # at a stone, whether it is in atari. At an empty point, whether it is a ko
    Link* links
    int size, stride, num_points
    int ko              # a point, or NOWHERE
    int ways[4]         # from a point to its neighbours

ctypedef struct Region:
    int size, touches_black, touches_white

if MAX_SIZE > 25:
    raise ImportError("MAX_SIZE must be at most 25, so that a chain's sums fit in 32 bits")
if not 1 <= POSITIONS_SEEN <= 8:
    raise ImportError("POSITIONS_SEEN must be from 1 to 8: a cell's history has 16 bits")
if list(Stone) != [0, 1, 2]:
    raise ImportError("chains know only EMPTY, BLACK and WHITE, in that order")

cdef uint8_t[256][8] BITS_OF
for byte in range(256):
    for bit in range(8):
        BITS_OF[byte][bit] = byte >> bit & 1


cdef inline int point_at(const Board* board, int x, int y) noexcept nogil:
    return (y + 1) * board.stride + x + 1


cdef inline int point_of(const Board* board, int move) noexcept nogil:
    return point_at(board, move % board.size, move // board.size)


cdef inline void copy_inside(
    uint8_t* cells, const uint8_t* points, const Board* board
) noexcept nogil:
    """Leaves out the border."""
    cdef int y
    for y in range(board.size):
        memcpy(cells + y * board.size, points + point_at(board, 0, y), board.size)


cdef inline uint8_t is_ko(const Board* board, Py_ssize_t point) noexcept nogil:
    return board.marks[point]


cdef inline void set_ko(Board* board, int point) noexcept nogil:
    """At an empty point, or NOWHERE."""
    if board.ko != NOWHERE:
        board.marks[board.ko] = False
    board.ko = point
    if point != NOWHERE:
        board.marks[point] = True


cdef inline bint is_surrounded_by(const Board* board, int point, int stone) noexcept nogil:
    cdef int way, beside, count = 0
    for way in range(4):
        beside = board.stones[point + board.ways[way]]
        count += (beside == stone) | (beside == EDGE)
    return count == 4


cdef inline Link* chain_at(const Board* board, int point) noexcept nogil:
    return &board.links[board.links[point].head]


cdef inline bint has_liberty(const Board* board, int point) noexcept nogil:
    return chain_at(board, point).liberties != 0


cdef inline uint8_t in_atari(const Board* board, Py_ssize_t point) noexcept nogil:
    """Whether the chain of this stone has only one liberty."""
    return board.marks[point]


cdef inline void mark_atari(Board* board, int point) noexcept nogil:
    """After a change to the liberties of the chain at this point, if there is one."""
    cdef const Link* chain = chain_at(board, point)
    cdef uint64_t total = chain.total
    cdef bint weak = <uint64_t> chain.liberties * chain.squares == total * total
    if (board.links[point].head != 0) & (board.marks[point] != weak):
        for _ in range(chain.size):
            board.marks[point] = weak
            point = board.links[point].next


cdef inline void count_liberty(Link* chain, uint32_t point, uint32_t change) noexcept nogil:
    chain.liberties += change
    chain.total += change * point
    chain.squares += change * point * point


cdef inline void place(Board* board, int point, int stone) noexcept nogil:
    """Puts a stone on an empty point, and joins it to its neighbours. Nothing is captured yet."""
    cdef Link own = Link(head=point, next=point, size=1, liberties=0, total=0, squares=0)
    cdef int way, beside
    board.stones[point] = stone
    for way in range(4):
        beside = point + board.ways[way]
        count_liberty(&own, beside, board.stones[beside] == EMPTY)
        count_liberty(chain_at(board, beside), point, <uint32_t> -1)
    board.links[point] = own
    for way in range(4):
        beside = point + board.ways[way]
        if board.stones[beside] == stone:
            join(board.links, board.links[point].head, board.links[beside].head)
    mark_atari(board, point)
    for way in range(4):
        mark_atari(board, point + board.ways[way])


cdef inline void join(Link* links, int one, int two) noexcept nogil:
    if one == two:
        return
    if links[one].size < links[two].size:
        one, two = two, one
    cdef int stone = two
    for _ in range(links[two].size):
        links[stone].head = one
        stone = links[stone].next
    links[one].size += links[two].size
    links[one].liberties += links[two].liberties
    links[one].total += links[two].total
    links[one].squares += links[two].squares
    links[one].next, links[two].next = links[two].next, links[one].next


cdef int remove_chain(Board* board, int point) noexcept nogil:
    """Takes the chain of this stone off the board, and returns its size."""
    cdef int way, size = chain_at(board, point).size
    for _ in range(size):
        board.stones[point], board.marks[point], board.links[point].head = EMPTY, False, 0
        point = board.links[point].next
    for _ in range(size):
        for way in range(4):
            count_liberty(chain_at(board, point + board.ways[way]), point, 1)
            mark_atari(board, point + board.ways[way])
        point = board.links[point].next
    return size


cdef inline Region explore(const Board* board, int start, uint8_t* counted) noexcept nogil:
    """The empty region round a point, which it marks as `counted`."""
    cdef int16_t found[<int> MAX_POINTS]
    cdef Region region = Region(size=1, touches_black=False, touches_white=False)
    cdef int way, beside, done = 0
    found[0], counted[start] = start, True
    while done < region.size:
        for way in range(4):
            beside = found[done] + board.ways[way]
            region.touches_black |= board.stones[beside] == BLACK
            region.touches_white |= board.stones[beside] == WHITE
            if board.stones[beside] == EMPTY and not counted[beside]:
                found[region.size], counted[beside] = beside, True
                region.size += 1
        done += 1
    return region


cdef class GoBoards(Batch):
    """The state is plain cells. Each world's `Board` is an index of them."""

    cdef uint8_t[:, ::1] cells
    cdef uint16_t[:, ::1] history   # a bit for each plane of an observation
    cdef Moves[::1] moves
    cdef uint8_t[:, ::1] stones, marks
    cdef Link[:, ::1] links
    cdef int size, passing
    cdef int16_t move_at[<int> MAX_POINTS]

    def allocate_boards(self, size):
        self.size, self.passing = size, size * size
        for y, x in np.ndindex(size, size):
            self.move_at[(y + 1) * (size + 2) + x + 1] = y * size + x
        self.cells = self.per_cell("board", np.uint8, size, size, bounds=Stone)
        self.history = self.per_cell("history", np.uint16, size, size)
        bounds = {"ko": (NOWHERE, self.passing - 1), "last": (NOWHERE, self.passing)}
        bounds["passes"] = (0, PASSES_TO_END)
        self.moves = self.per_world("moves", <Moves[:1]> LAYOUT, bounds=bounds)
        self.stones = self.scratch(np.uint8, (size + 2) ** 2)
        self.marks = self.scratch(np.uint8, (size + 2) ** 2)
        self.links = self.scratch(<Link[:1]> LAYOUT, (size + 2) ** 2)

    cdef inline Board board(self, int world) noexcept nogil:
        cdef Board board
        cdef int stride = self.size + 2, ko = self.moves[world].ko
        board.stones, board.links = &self.stones[world, 0], &self.links[world, 0]
        board.marks = &self.marks[world, 0]
        board.size, board.stride, board.num_points = self.size, stride, stride * stride
        board.ways[0], board.ways[1], board.ways[2], board.ways[3] = -stride, 1, stride, -1
        board.ko = NOWHERE if ko == NOWHERE else point_of(&board, ko)
        return board

    cdef inline void store(
        self, int world, const Board* board, uint8_t movers, uint8_t others
    ) noexcept nogil:
        """Keeps the position after a move, and adds it to the history."""
        cdef uint8_t* cells = &self.cells[world, 0]
        cdef uint16_t* history = &self.history[world, 0]
        cdef Py_ssize_t cell
        cdef uint8_t newest
        copy_inside(cells, board.stones, board)
        for cell in range(board.size * board.size):
            newest = (cells[cell] == movers) | (cells[cell] == others) << 1
            history[cell] = history[cell] << 2 | newest
        self.moves[world].ko = NOWHERE if board.ko == NOWHERE else self.move_at[board.ko]

    cdef inline void write_planes(self, int world, uint8_t* out, bint last) noexcept nogil:
        """For each cell: the bits of its history as bytes, and then `last`."""
        cdef const uint16_t* history = &self.history[world, 0]
        cdef uint8_t planes[16]
        cdef Py_ssize_t cell
        for cell in range(self.size * self.size):
            memcpy(planes, BITS_OF[history[cell] & 255], 8)
            memcpy(planes + 8, BITS_OF[history[cell] >> 8], 8)
            memcpy(out, planes, PLANES - 1)
            out[<int> PLANES - 1] = last
            out += <int> PLANES

    @cython.final
    cdef void refresh(self, int world) noexcept nogil:
        cdef Board board = self.board(world)
        cdef int y, cell
        memset(board.stones, EDGE, board.num_points)
        memset(board.marks, False, board.num_points)
        memset(board.links, 0, board.num_points * sizeof(Link))
        for y in range(board.size):
            memset(board.stones + point_at(&board, 0, y), EMPTY, board.size)
        for cell in range(board.size * board.size):
            if self.cells[world, cell] != EMPTY:
                place(&board, point_of(&board, cell), self.cells[world, cell])
        set_ko(&board, board.ko)

    @cython.final
    cdef void prefetch_seat(self, int world, int seat) noexcept nogil:
        if seat == 0:
            load(&self.links[world, 0], self.links.shape[1] * sizeof(Link))
            load(&self.stones[world, 0], self.stones.shape[1])
            load(&self.marks[world, 0], self.marks.shape[1])
            load(&self.history[world, 0], 2 * self.history.shape[1])


cdef inline void load(const void* start, size_t size) noexcept nogil:
    cdef size_t line
    for line in range(size // CACHE_LINE + 1):
        prefetch(<const char*> start + line * CACHE_LINE)
