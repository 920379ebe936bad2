# How Maze stores, digs and measures a maze, and what makes it quick. It is part of rules.pyx.
#
# A maze is packed at the start of its world's tiles, so that it takes few cache lines. Between
# its lines lies as much wall as a walker can see, so no view needs a bounds check. The cells
# after it are zeros, so the arrays can grow when `configure` asks for larger mazes.

from libc.stdint cimport uint16_t
from libc.string cimport memchr, memcpy, memset

from ocean_envs.core.batch cimport Batch
from ocean_envs.core.grid cimport (
    CACHE_LINE, WIDE_COPY, copy_window, prefetch, prefetch_window, random_cell_with
)

cdef enum:
    UNDUG = 255         # within a reset only: a room that no passage has reached
    LOTS = 12           # shares out evenly among two, three or four directions
    SMALL_WIDTH = 15

cpdef enum:
    MAX_SIDE = 255      # of any maze, so that every distance fits in 16 bits

ctypedef struct Maze:
    Rng stream          # seeded by the level alone: it builds the maze and places the walkers
    int32_t width
    int32_t height

# One world's tiles, looked up once for a whole step.
ctypedef struct Grid:
    uint8_t* tiles
    int stride

if not 0 <= min(Tile) <= max(Tile) < UNDUG:
    raise ImportError(f"a Tile must be from 0 to {UNDUG - 1}: a cell is one byte")
if not blocks(WALL):
    raise ImportError("WALL must block: nothing else keeps a walker in the maze")
if <int> MAX_SIZE > MAX_SIDE:
    raise ImportError(f"MAX_SIZE must be at most {MAX_SIDE}, so that distances fit in 16 bits")

cdef uint8_t[4] FACING = [WALKER, WALKER_RIGHT, WALKER_DOWN, WALKER_LEFT]
cdef uint8_t[16][LOTS] PICKS
for directions in range(1, 16):
    members = [direction for direction in range(4) if directions >> direction & 1]
    for lot in range(LOTS):
        PICKS[directions][lot] = members[lot * len(members) // LOTS]

# For env.py and layout.py.
WALKERS = tuple([Tile(FACING[direction]) for direction in range(4)])
WALKABLE = frozenset([tile for tile in Tile if is_walkable(tile)])


cpdef Py_ssize_t cells_needed(Py_ssize_t width, Py_ssize_t height, int vision) noexcept nogil:
    """The last line of a view is read with a wide copy, which may pass the end of the walls."""
    return (height + 2 * vision) * (width + vision) + vision + WIDE_COPY


cdef inline uint8_t facing(int direction) noexcept nogil:
    return FACING[direction]


cdef inline bint is_walker(int tile) noexcept nogil:
    return tile in (WALKER, WALKER_RIGHT, WALKER_DOWN, WALKER_LEFT)


cdef inline bint is_walkable(int tile) noexcept nogil:
    """Whether a path to the goal can cross it."""
    return not (blocks(tile) | is_exit(tile) | (tile == GOAL))


cdef inline int draw_lot(Rng* rng) noexcept nogil:
    return below(rng, LOTS)


cdef inline int pick(int directions, int lot) noexcept nogil:
    """One of a set of directions, given as bits. A table, because digging is mostly this."""
    return PICKS[directions][lot]


cdef inline int winner(Grid grid, int cell, int lot) noexcept nogil:
    """The direction of the walker who gets `cell`, among those who face it."""
    cdef int direction, behind, rivals = 0
    for direction in range(4):
        behind = neighbour(cell, opposite(direction), grid.stride)
        rivals |= (grid.tiles[behind] == facing(direction)) << direction
    return pick(rivals, lot)


cdef inline int next_goal(const uint8_t* tiles, int start, int end) noexcept nogil:
    cdef const uint8_t* found = <const uint8_t*> memchr(tiles + start, GOAL, end - start)
    return NOWHERE if found == NULL else found - tiles


cdef class MazeBoard(Batch):
    # Public, so that the runtime can put longer ones in their place.
    cdef public uint8_t[:, ::1] tiles
    cdef public uint16_t[:, ::1] distances      # moves to the goal
    cdef Maze[::1] mazes
    cdef uint8_t[::1] changed                   # since its distances were measured
    cdef int vision, small_width

    # A user's layout, which every reset copies.
    cdef bint has_layout
    cdef int layout_width, layout_height, num_starts
    cdef const uint8_t[::1] layout_tiles
    cdef const uint16_t[::1] layout_distances
    cdef const int32_t[::1] spawn_cells

    def allocate_board(self, game):
        self.vision, self.small_width = game.config.vision, SMALL_WIDTH
        self.tiles = self.per_world("tiles", np.uint8, game.num_cells, bounds={0, *Tile})
        self.distances = self.per_world("distances", np.uint16, game.num_cells)
        self.mazes = self.per_world("mazes", <Maze[:1]> LAYOUT)
        self.changed = self.scratch(np.uint8)
        self.has_layout = game.layout is not None
        if self.has_layout:
            self.layout_height, self.layout_width = game.layout.tiles.shape
            self.layout_tiles = game.pack(game.layout.tiles, WALL)
            self.layout_distances = game.pack(game.layout.distances, 0)
            self.spawn_cells = game.cells(game.layout.spawns, self.layout_width)
            self.num_starts, self.small_width = game.layout.num_starts, self.layout_width

    cdef inline int stride(self, int world) noexcept nogil:
        return self.mazes[world].width + self.vision

    cdef inline Grid grid(self, int world) noexcept nogil:
        return Grid(&self.tiles[world, 0], self.stride(world))

    cdef inline int cell_at(self, int world, int x, int y) noexcept nogil:
        return (y + self.vision) * self.stride(world) + x + self.vision

    cdef inline int cells_used(self, int world) noexcept nogil:
        return cells_needed(self.mazes[world].width, self.mazes[world].height, self.vision)

    cdef inline int tile_at(self, int world, int x, int y) noexcept nogil:
        return self.tiles[world, self.cell_at(world, x, y)]

    cdef inline void put(self, int world, int x, int y, int tile) noexcept nogil:
        """Changes a tile within the maze, and notes that for `update_distances`."""
        self.tiles[world, self.cell_at(world, x, y)] = tile
        self.changed[world] = True

    # Building

    cdef inline void copy_layout(self, int world) noexcept nogil:
        self.mazes[world].width, self.mazes[world].height = self.layout_width, self.layout_height
        memcpy(&self.tiles[world, 0], &self.layout_tiles[0], self.cells_used(world))
        memcpy(&self.distances[world, 0], &self.layout_distances[0], 2 * self.cells_used(world))

    cdef inline void dig(self, int world, int size) noexcept nogil:
        """A new maze. Rooms lie at odd x and y. One is the goal, and passages join them all."""
        cdef Maze* maze = &self.mazes[world]
        cdef int x, y, rooms = size // 2
        memset(&self.distances[world, 0], 0, 2 * self.cells_used(world))
        if size < maze.width:
            memset(&self.tiles[world, 0], 0, self.cells_used(world))
        maze.width = maze.height = size
        memset(&self.tiles[world, 0], WALL, self.cells_used(world))

        cdef uint8_t* line
        for y in range(rooms):
            line = &self.tiles[world, self.cell_at(world, 1, 2 * y + 1)]
            for x in range(rooms):
                line[2 * x] = UNDUG
        cdef int room = below(&maze.stream, rooms * rooms)
        cdef int goal = self.cell_at(world, 2 * (room % rooms) + 1, 2 * (room // rooms) + 1)
        self.tiles[world, goal] = GOAL
        self.join_rooms(world, goal, rooms * rooms - 1)

    cdef inline void join_rooms(self, int world, int room, int rooms_left) noexcept nogil:
        """Depth-first search. It starts at the goal, so its depth gives the distances too."""
        cdef uint8_t* tiles = &self.tiles[world, 0]
        cdef uint16_t* distances = &self.distances[world, 0]
        cdef Rng rng = self.mazes[world].stream
        cdef int direction, move, ways, depth = 0, stride = self.stride(world)
        cdef int path[MAX_SIZE * MAX_SIZE]
        while rooms_left:
            ways = 0
            for direction in range(4):
                ways |= (tiles[room + 2 * neighbour(0, direction, stride)] == UNDUG) << direction
            if ways:
                move = neighbour(0, pick(ways, draw_lot(&rng)), stride)
                path[depth] = room
                depth += 1
                room += 2 * move
                tiles[room - move] = tiles[room] = FLOOR
                distances[room - move], distances[room] = 2 * depth - 1, 2 * depth
                rooms_left -= 1
            else:
                depth -= 1
                room = path[depth]
        self.mazes[world].stream = rng

    cdef inline void update_distances(self, int world) noexcept nogil:
        if self.changed[world]:
            self.measure(world)
        self.changed[world] = False

    cdef void measure(self, int world) noexcept nogil:
        """Breadth-first search from the goals. Inlined, it would put its queue in every step."""
        cdef Grid grid = self.grid(world)
        cdef uint16_t* distances = &self.distances[world, 0]
        cdef int cell, beside, direction, done = 0, found = 0, cells = self.cells_used(world)
        cdef int queue[MAX_SIDE * MAX_SIDE]
        memset(distances, 0, 2 * cells)
        cell = next_goal(grid.tiles, 0, cells)
        while cell != NOWHERE:
            queue[found] = cell
            found += 1
            cell = next_goal(grid.tiles, cell + 1, cells)
        while done < found:
            cell = queue[done]
            done += 1
            for direction in range(4):
                beside = neighbour(cell, direction, grid.stride)
                if is_walkable(grid.tiles[beside]) & (distances[beside] == 0):
                    distances[beside] = distances[cell] + 1
                    queue[found] = beside
                    found += 1

    # Finding room for a walker. Each gives NOWHERE if there is none.

    cdef inline int free_floor(self, int world) noexcept nogil:
        cdef Maze* maze = &self.mazes[world]
        return random_cell_with(
            &maze.stream, &self.tiles[world, 0], self.cell_at(world, 1, 1), maze.width - 2,
            maze.height - 2, self.stride(world), FLOOR,
        )

    cdef inline int free_start(self, int world) noexcept nogil:
        """One of the layout's starts or, if all are taken, the free floor nearest to one."""
        cdef int i, cell, first = below(&self.mazes[world].stream, self.num_starts)
        for i in range(self.spawn_cells.shape[0]):
            cell = self.spawn_cells[(first + i) % self.num_starts if i < self.num_starts else i]
            if self.tiles[world, cell] == FLOOR:
                return cell
        return NOWHERE

    cdef inline void copy_view(self, void* out, int world, int cell) noexcept nogil:
        copy_window(out, &self.tiles[world, cell], self.stride(world), self.vision)

    cdef inline (int, int) place_of(self, int world, int cell) noexcept nogil:
        cell -= self.cell_at(world, 0, 0)
        return cell % self.stride(world), cell // self.stride(world)

    cdef inline int16_t* copy_maze(self, int16_t* out, int world) noexcept nogil:
        """At the top left of a grid of wall that any maze would fit. Returns where that ends."""
        cdef int width = self.layout_width if self.has_layout else <int> MAX_SIZE
        cdef int height = self.layout_height if self.has_layout else <int> MAX_SIZE
        cdef int x, y
        for x in range(width * height):
            out[x] = WALL
        for y in range(self.mazes[world].height):
            for x in range(self.mazes[world].width):
                out[y * width + x] = self.tile_at(world, x, y)
        return out + width * height

    @cython.final
    cdef void prefetch_seat(self, int world, int seat) noexcept nogil:
        cdef int line, cell = (<MazeRules> self).walkers[world, seat].cell
        if self.mazes[world].width <= self.small_width:
            for line in range(8):   # all of a default maze, in fewer requests than its view takes
                prefetch(&self.tiles[world, 0] + line * CACHE_LINE)
        else:
            prefetch_window(&self.tiles[world, cell], self.stride(world), self.vision)
