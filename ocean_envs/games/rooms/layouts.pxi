# The generators of boards with a place to reach, and what all generators use. Part of rules.pyx.
# Each is given an empty board, and env.py refuses the sizes that it could not fill.

cdef enum:
    FEWEST_ROOM_CELLS = 4   # along a side of a room in a chain, walls included
    TRIES_FOR_A_ROOM = 8
    TRIES_FOR_A_CHAIN = 1000

# A rectangle of cells. Its edges are part of it.
ctypedef struct Area:
    int left, top, right, bottom

ctypedef struct Room:
    Area area
    Place door      # the way in
    int entrance    # the direction of the wall with that door

# A wall between two rooms of the key corridor.
ctypedef struct Partition:
    Area area
    int one, other


cdef inline int between(Rng* rng, int low, int high) noexcept nogil:
    """Both ends can be drawn."""
    return low + below(rng, high - low + 1)


cdef inline Area whole(Board board) noexcept nogil:
    return Area(0, 0, board.width - 1, board.height - 1)


cdef inline Area inside(Area area) noexcept nogil:
    return Area(area.left + 1, area.top + 1, area.right - 1, area.bottom - 1)


cdef inline bint is_in(Area area, Place place) noexcept nogil:
    return area.left <= place.x <= area.right and area.top <= place.y <= area.bottom


cdef inline Area wall_of(Area room, int direction) noexcept nogil:
    """One wall of a room, without its corners."""
    cdef Area wall = inside(room)
    if direction in (EAST, WEST):
        wall.left = wall.right = room.right if direction == EAST else room.left
    else:
        wall.top = wall.bottom = room.bottom if direction == SOUTH else room.top
    return wall


cdef inline void fill(Board board, Area area, int tile) noexcept nogil:
    cdef int x, y
    for x in range(area.left, area.right + 1):
        for y in range(area.top, area.bottom + 1):
            lay(board, Place(x, y), tile)


cdef void build_room(Board board, Area room) noexcept nogil:
    fill(board, Area(room.left, room.top, room.right, room.top), STONE)
    fill(board, Area(room.left, room.bottom, room.right, room.bottom), STONE)
    fill(board, wall_of(room, WEST), STONE)
    fill(board, wall_of(room, EAST), STONE)


cdef inline Place anywhere(Rng* rng, Area area) noexcept nogil:
    cdef int x = between(rng, area.left, area.right)
    return Place(x, between(rng, area.top, area.bottom))


cdef Place free_place(Board board, State* state, Rng* rng, Area area) noexcept nogil:
    """An empty cell without the agent. The area must have one."""
    cdef Place place = anywhere(rng, area)
    while tile_at(board, place) != NOTHING or same(place, state.at):
        place = anywhere(rng, area)
    return place


cdef void start_anywhere(Board board, State* state, Rng* rng, Area area) noexcept nogil:
    state.at = Place(NOWHERE, NOWHERE)
    state.at = free_place(board, state, rng, area)
    state.direction = below(rng, 4)


cdef void corner_to_corner(Board board, State* state) noexcept nogil:
    """One room, with the agent at the top left and the goal at the bottom right."""
    build_room(board, whole(board))
    lay(board, Place(board.width - 2, board.height - 2), tile_of(GOAL, GREEN))
    state.at, state.direction = Place(1, 1), EAST


cdef void choose_start(Board board, State* state, Rng* rng, Plan* plan) noexcept nogil:
    state.at, state.direction = plan.start, plan.start_direction
    if plan.params.random_start:
        start_anywhere(board, state, rng, inside(whole(board)))


cdef void empty(Board board, State* state, Rng* rng, Plan* plan) noexcept nogil:
    corner_to_corner(board, state)
    choose_start(board, state, rng, plan)


cdef void four_rooms(Board board, State* state, Rng* rng, Plan* plan) noexcept nogil:
    cdef int middle = board.width // 2, last = board.width - 1, direction
    cdef Area wall
    build_room(board, whole(board))
    lay(board, Place(middle, middle), STONE)
    for direction in range(4):
        if direction in (EAST, SOUTH):
            wall = wall_of(Area(0, 0, middle, middle), direction)
        else:
            wall = wall_of(Area(middle, middle, last, last), direction)
        fill(board, wall, STONE)
        lay(board, anywhere(rng, wall), NOTHING)
    if is_on(board, plan.start):
        state.at, state.direction = plan.start, below(rng, 4)
        lay(board, plan.start, NOTHING)
    else:
        start_anywhere(board, state, rng, inside(whole(board)))
    cdef Place goal = plan.goal
    if not is_on(board, goal):
        goal = free_place(board, state, rng, inside(whole(board)))
    lay(board, goal, tile_of(GOAL, GREEN))


cdef void door_key(Board board, State* state, Rng* rng) noexcept nogil:
    cdef Area first = Area(0, 0, between(rng, 2, board.width - 3), board.height - 1)
    corner_to_corner(board, state)
    fill(board, wall_of(first, EAST), STONE)
    # The door is never in the goal's line.
    lay(board, Place(first.right, between(rng, 1, first.bottom - 2)), tile_of(LOCKED_DOOR, YELLOW))
    start_anywhere(board, state, rng, inside(first))
    lay(board, free_place(board, state, rng, inside(first)), tile_of(KEY, YELLOW))


cdef inline int obstacle_of(Params* params) noexcept nogil:
    return STONE if params.obstacle_type == WALL_RIVERS else tile_of(LAVA, RED)


cdef void lava_gap(Board board, State* state, Rng* rng, Params* params) noexcept nogil:
    cdef Area wall = wall_of(Area(0, 0, between(rng, 2, board.width - 3), board.height - 1), EAST)
    corner_to_corner(board, state)
    fill(board, wall, obstacle_of(params))
    lay(board, anywhere(rng, wall), NOTHING)


cdef void dist_shift(Board board, State* state, Rng* rng, Plan* plan) noexcept nogil:
    build_room(board, whole(board))
    lay(board, Place(board.width - 2, 1), tile_of(GOAL, GREEN))
    fill(board, Area(3, 1, board.width - 4, 1), tile_of(LAVA, RED))
    fill(board, Area(3, plan.strip2_row, board.width - 4, plan.strip2_row), tile_of(LAVA, RED))
    choose_start(board, state, rng, plan)


cdef void maze(Board board, State* state, Rng* rng, Params* params) noexcept nogil:
    """Prim's method: a random cell beside the passages joins them, if it touches only one."""
    cdef Place frontier[MAX_SIZE * MAX_SIZE]
    cdef uint8_t listed[<int> MAX_SIZE][<int> MAX_SIZE]
    cdef Area area = inside(whole(board))
    cdef Place cell = anywhere(rng, area), beside
    cdef int count = 0, chosen, direction
    memset(listed, 0, sizeof(listed))
    build_room(board, whole(board))
    fill(board, area, obstacle_of(params))
    while True:
        if passages_beside(board, cell) <= 1:
            lay(board, cell, NOTHING)
            for direction in range(4):
                beside = moved(cell, direction, 1)
                if is_in(area, beside) and tile_at(board, beside) != NOTHING:
                    frontier[count] = beside
                    count += not listed[beside.y][beside.x]
                    listed[beside.y][beside.x] = True
        if not count:
            break
        chosen, count = below(rng, count), count - 1
        cell, frontier[chosen] = frontier[chosen], frontier[count]
        listed[cell.y][cell.x] = False
    state.at = free_place(board, state, rng, Area(1, 1, 1, area.bottom))
    area.left = area.right
    lay(board, free_place(board, state, rng, area), tile_of(GOAL, GREEN))


cdef inline int passages_beside(Board board, Place cell) noexcept nogil:
    cdef int direction, count = 0
    for direction in range(4):
        count += tile_at(board, moved(cell, direction, 1)) == NOTHING
    return count


cdef void crossing(Board board, State* state, Rng* rng, Params* params) noexcept nogil:
    """Rivers run along even lines. Their fords make one way that goes only east and south."""
    cdef int tile = obstacle_of(params)
    cdef int last = board.width - 1, unvisited = last - 2, line, east = 0, south = 0
    cdef int wanted = min(params.num_crossings, unvisited)
    cdef int columns[<int> MAX_SIZE]
    cdef int rows[<int> MAX_SIZE]
    corner_to_corner(board, state)
    # Taking each line with these odds makes every choice of lines as likely as any other.
    for line in range(2, last, 2):
        if below(rng, unvisited) < wanted - east - south:
            fill(board, Area(line, 1, line, last - 1), tile)
            columns[east] = line
            east += 1
        if below(rng, unvisited - 1) < wanted - east - south:
            fill(board, Area(1, line, last - 1, line), tile)
            rows[south] = line
            south += 1
        unvisited -= 2
    columns[east] = rows[south] = last

    cdef int column = 0, row = 0
    cdef Area field = Area(0, 0, columns[0], rows[0])
    while column < east or row < south:
        if below(rng, east - column + south - row) < east - column:
            lay(board, anywhere(rng, wall_of(field, EAST)), NOTHING)
            column += 1
            field.left, field.right = field.right, columns[column]
        else:
            lay(board, anywhere(rng, wall_of(field, SOUTH)), NOTHING)
            row += 1
            field.top, field.bottom = field.bottom, rows[row]


cdef void multi_room(
    Board board, State* state, Rng* rng, Params* params, int wanted
) noexcept nogil:
    """A chain of rooms. If none is long enough after many tries, the longest will do."""
    cdef Room rooms[<int> MAX_ROOMS]
    cdef Room chain[<int> MAX_ROOMS]
    cdef int count = 0, length, i
    rooms[0].area = Area(0, 0, FEWEST_ROOM_CELLS - 1, FEWEST_ROOM_CELLS - 1)
    for _ in range(TRIES_FOR_A_CHAIN):
        length = grow_chain(board, chain, wanted, params.maxRoomSize, rng)
        if length > count:
            count = length
            memcpy(rooms, chain, count * sizeof(Room))
        if count == wanted:
            break

    cdef int color = below(rng, NUM_COLORS)
    build_room(board, rooms[0].area)
    for i in range(1, count):
        color = (color + between(rng, 1, NUM_COLORS - 1)) % NUM_COLORS  # any but the last
        build_room(board, rooms[i].area)
        lay(board, rooms[i].door, tile_of(CLOSED_DOOR, color))
    start_anywhere(board, state, rng, inside(rooms[0].area))
    cdef Area last = inside(rooms[max(count - 1, 0)].area)
    lay(board, free_place(board, state, rng, last), tile_of(GOAL, GREEN))


cdef int grow_chain(Board board, Room* chain, int wanted, int largest, Rng* rng) noexcept nogil:
    """Adds rooms until one finds no place, and gives their number."""
    cdef Place corner = anywhere(rng, Area(0, 0, board.width - 3, board.width - 3))
    cdef int count
    chain[0].area, chain[0].entrance = shifted(any_room(rng, largest), corner), WEST
    if not fits(board, chain, 0):
        return 0
    for count in range(1, wanted):
        for _ in range(TRIES_FOR_A_ROOM):
            chain[count] = room_beside(&chain[count - 1], largest, rng)
            if fits(board, chain, count):
                break
        else:
            return count
    return wanted


cdef inline Area any_room(Rng* rng, int largest) noexcept nogil:
    cdef int width = between(rng, FEWEST_ROOM_CELLS, largest)
    return Area(0, 0, width - 1, between(rng, FEWEST_ROOM_CELLS, largest) - 1)


cdef inline Area shifted(Area area, Place by) noexcept nogil:
    return Area(area.left + by.x, area.top + by.y, area.right + by.x, area.bottom + by.y)


cdef inline Room room_beside(Room* last, int largest, Rng* rng) noexcept nogil:
    """A cell of the new room's wall is laid on one of the last room's, and becomes the door."""
    cdef int way_out = turned(last.entrance, between(rng, 1, 3)), way_in = turned(way_out, 2)
    cdef Place door = anywhere(rng, wall_of(last.area, way_out))
    cdef Area area = any_room(rng, largest)
    cdef Place own = anywhere(rng, wall_of(area, way_in))
    return Room(shifted(area, Place(door.x - own.x, door.y - own.y)), door, way_in)


cdef inline bint fits(Board board, Room* chain, int index) noexcept nogil:
    """A room needs a spare line below it, and to its right too if an earlier room is there."""
    cdef Area new = chain[index].area, old
    cdef int i
    if new.left < 0 or new.top < 0 or new.right >= board.width or new.bottom + 1 >= board.height:
        return False
    for i in range(index - 1):
        old = chain[i].area
        if new.left <= old.right and old.left <= new.right + 1:
            if new.top <= old.bottom and old.top <= new.bottom + 1:
                return False
    return True


cdef void key_corridor(Board board, State* state, Rng* rng, Params* params) noexcept nogil:
    """Three columns of rooms, numbered line after line. The middle ones form the corridor."""
    cdef int span = board.width // 3, num_rows = board.height // span, room
    cdef int vault = 3 * below(rng, num_rows) + 2, color = below(rng, NUM_COLORS)
    for room in range(3 * num_rows):
        build_room(board, numbered(room, span))
    fill(board, inside(Area(span, 0, 2 * span, board.height - 1)), NOTHING)
    lay(board, anywhere(rng, wall_of(numbered(vault, span), WEST)), tile_of(LOCKED_DOOR, color))
    room = 3 * below(rng, num_rows)
    lay(board, anywhere(rng, inside(numbered(room, span))), tile_of(KEY, color))
    state.target, color = anywhere(rng, inside(numbered(vault, span))), below(rng, NUM_COLORS)
    state.named = tile_of(PRIZES[params.obj_type], color)
    lay(board, state.target, state.named)

    cdef Area middle = numbered(3 * (num_rows // 2) + 1, span)
    start_anywhere(board, state, rng, middle)
    while kind_of(tile_at(board, moved(state.at, state.direction, 1))) == LOCKED_DOOR:
        start_anywhere(board, state, rng, middle)
    add_doors(board, rng, span, 3 * num_rows, vault)


cdef inline Area numbered(int room, int span) noexcept nogil:
    return shifted(Area(0, 0, span, span), Place(room % 3 * span, room // 3 * span))


cdef void add_doors(Board board, Rng* rng, int span, int num_rooms, int vault) noexcept nogil:
    """Random walls get a door until all rooms are joined, even walls that join nothing new."""
    cdef Partition walls[2 * MAX_SIZE]
    cdef int groups[2 * MAX_SIZE]   # rooms that are joined have the same group
    cdef int room, count = 0, apart = 0, corridor = 1
    for room in range(num_rooms):
        groups[room] = corridor if room % 3 == corridor or room == vault else room
        if groups[room] == corridor:
            continue
        apart += 1
        walls[count] = Partition(
            wall_of(numbered(room, span), WEST if room % 3 else EAST), room, corridor
        )
        count += 1
        if room + 3 < num_rooms and room + 3 != vault:
            walls[count] = Partition(wall_of(numbered(room, span), SOUTH), room, room + 3)
            count += 1

    cdef int chosen, one, other, color
    while apart:
        chosen, color = below(rng, count), below(rng, NUM_COLORS)
        lay(board, anywhere(rng, walls[chosen].area), tile_of(CLOSED_DOOR, color))
        one, other = groups[walls[chosen].one], groups[walls[chosen].other]
        apart -= one != other
        for room in range(num_rooms):
            if groups[room] == other:
                groups[room] = one
        count -= 1
        walls[chosen] = walls[count]


cdef void memory(Board board, State* state, Rng* rng, Params* params) noexcept nogil:
    """A room with a cue, and a hallway from it to a fork with a key and a ball."""
    cdef Area room = Area(0, board.height // 2 - 2, 4, board.height // 2 + 2)
    cdef int middle = board.height // 2, end = board.width - 3
    if params.random_length:
        end = between(rng, room.right, end)
    build_room(board, whole(board))
    build_room(board, room)
    build_room(board, Area(end, 0, end + 2, board.height - 1))
    fill(board, Area(room.right, middle - 1, end, middle + 1), STONE)
    fill(board, Area(room.right, middle, end, middle), NOTHING)
    state.at, state.direction = Place(between(rng, 1, end), middle), EAST

    cdef Place fork = Place(end + 1, middle)
    cdef int cue = KEY if below(rng, 2) else BALL, way = NORTH if below(rng, 2) else SOUTH
    lay(board, Place(1, middle - 1), tile_of(cue, GREEN))
    lay(board, moved(fork, way, 2), tile_of(cue, GREEN))
    lay(board, moved(fork, way, -2), tile_of(BALL if cue == KEY else KEY, GREEN))
    state.target, state.decoy = moved(fork, way, 1), moved(fork, way, -1)
