# The tasks about things and doors: their boards, and how they end. This is part of rules.pyx.

cdef enum:
    SPAN = 5        # from wall to wall, in the rooms of unlock and obstructed_maze
    PHRASES = 5     # the wordings of a mission in fetch

cdef enum Verdict:
    UNDECIDED
    WON
    LOST

JUDGED = (
    MEMORY, DYNAMIC_OBSTACLES, FETCH, GO_TO_DOOR, GO_TO_OBJECT, PUT_NEAR, RED_BLUE_DOORS, UNLOCK
)


cdef Verdict verdict_of(int layout, Board board, State* state, int action, int held) noexcept nogil:
    """After a step in one of JUDGED, before which the agent carried `held`."""
    cdef Place ahead = moved(state.at, state.direction, 1)
    if layout == MEMORY:
        return WON if same(state.at, state.target) else lost_if(same(state.at, state.decoy))
    if layout == FETCH and state.carried != NOTHING:
        return won_if(state.carried == state.named)
    if layout == GO_TO_DOOR and action in (TOGGLE, DONE):
        return won_if(action == DONE and steps_between(state.at, state.target) == 1)
    if layout == GO_TO_OBJECT and action in (TOGGLE, DONE):
        return won_if(action == DONE and is_beside(board, state.at, state.named))
    if layout == PUT_NEAR and action == PICK_UP:
        return lost_if(state.carried not in (NOTHING, state.named))
    if layout == PUT_NEAR and action == DROP and held != NOTHING:
        return won_if(
            state.carried == NOTHING
            and is_near(ahead, state.target)
            and tile_at(board, state.target) == state.also_named
        )
    if layout == RED_BLUE_DOORS and is_open(board, state.target):
        return won_if(is_open(board, state.decoy))
    if layout == UNLOCK and action == TOGGLE and is_open(board, state.target):
        return WON
    return UNDECIDED


cdef inline Verdict won_if(bint success) noexcept nogil:
    return WON if success else LOST


cdef inline Verdict lost_if(bint failure) noexcept nogil:
    return LOST if failure else UNDECIDED


cdef inline bint is_open(Board board, Place door) noexcept nogil:
    return kind_of(tile_at(board, door)) == OPEN_DOOR


cdef inline bint is_beside(Board board, Place place, int tile) noexcept nogil:
    cdef int direction
    for direction in range(4):
        if tile_at(board, moved(place, direction, 1)) == tile:
            return True
    return False


# Balls that roll

cdef void dynamic_obstacles(
    Board board, State* state, Rng* rng, Plan* plan, Place* obstacles
) noexcept nogil:
    cdef int i
    empty(board, state, rng, plan)
    for i in range(plan.num_things):
        obstacles[i] = put(board, state, rng, inside(whole(board)), tile_of(BALL, BLUE))


cdef inline void roll(Board board, State* state, Rng* rng, Place* ball) noexcept nogil:
    """To any free cell of the eight around it."""
    cdef Place free[9]
    cdef int x, y, count = 0, tile = tile_at(board, ball[0])
    for y in range(ball.y - 1, ball.y + 2):
        for x in range(ball.x - 1, ball.x + 2):
            free[count] = Place(x, y)
            count += (tile_at(board, free[count]) == NOTHING) & (not same(free[count], state.at))
    if count and kind_of(tile) == BALL:
        lay(board, ball[0], NOTHING)
        ball[0] = free[below(rng, count)]
        lay(board, ball[0], tile)


# One room

cdef inline Place put(Board board, State* state, Rng* rng, Area area, int tile) noexcept nogil:
    cdef Place place = free_place(board, state, rng, area)
    lay(board, place, tile)
    return place


cdef inline int any_thing(Rng* rng, int kinds) noexcept nogil:
    """A ball or a key, or with three kinds also a box."""
    cdef int kind = PRIZES[below(rng, kinds)]
    return tile_of(kind, below(rng, NUM_COLORS))


cdef void shuffle_colors(Rng* rng, int* colors) noexcept nogil:
    cdef int i, other
    for i in range(NUM_COLORS):
        other = below(rng, i + 1)
        colors[i] = i
        colors[i], colors[other] = colors[other], colors[i]


cdef void fetch(Board board, State* state, Rng* rng, int count) noexcept nogil:
    """Things may be alike. The mission names the last, which is as good as any."""
    build_room(board, whole(board))
    for _ in range(count):
        state.named = any_thing(rng, 2)
        put(board, state, rng, inside(whole(board)), state.named)
    start_anywhere(board, state, rng, inside(whole(board)))
    state.phrase = below(rng, PHRASES)


cdef void distinct_things(
    Board board, State* state, Rng* rng, int count, bint apart
) noexcept nogil:
    """For go_to_object, and with the things `apart` for put_near."""
    cdef Place places[<int> MAX_THINGS]
    cdef int tiles[<int> MAX_THINGS]
    cdef int placed = 0, i
    build_room(board, whole(board))
    while placed < count:  # env.py makes sure that they fit
        tiles[placed] = any_thing(rng, 3)
        places[placed] = free_place(board, state, rng, inside(whole(board)))
        for i in range(placed):
            if tiles[i] == tiles[placed] or apart and is_near(places[i], places[placed]):
                break
        else:
            lay(board, places[placed], tiles[placed])
            placed += 1
    start_anywhere(board, state, rng, inside(whole(board)))
    i = below(rng, count)
    state.named, state.target = tiles[i], places[i]
    if apart:
        i = (i + between(rng, 1, count - 1)) % count
        state.also_named, state.target = tiles[i], places[i]


cdef void go_to_door(Board board, State* state, Rng* rng) noexcept nogil:
    """The room is of any size from 5, and no door is next to a corner."""
    cdef Area room = Area(0, 0, between(rng, 4, board.width - 1), 0), wall
    cdef int colors[1 << COLOR_BITS]
    cdef int side, wanted = below(rng, 4)
    cdef Place door
    room.bottom = between(rng, 4, board.height - 1)
    build_room(board, room)
    shuffle_colors(rng, colors)
    for side in range(4):
        wall = wall_of(inside(room), side)
        door = moved(anywhere(rng, wall), side, 1)
        lay(board, door, tile_of(CLOSED_DOOR, colors[side]))
        if side == wanted:
            state.named, state.target = tile_at(board, door), door
    start_anywhere(board, state, rng, inside(room))


cdef void red_blue_doors(Board board, State* state, Rng* rng) noexcept nogil:
    cdef int left = board.height // 2
    cdef Area room = Area(left, 0, left + board.height - 1, board.height - 1)
    build_room(board, whole(board))
    build_room(board, room)
    start_anywhere(board, state, rng, inside(room))
    state.decoy = anywhere(rng, wall_of(room, WEST))
    state.target = anywhere(rng, wall_of(room, EAST))
    lay(board, state.decoy, tile_of(CLOSED_DOOR, RED))
    lay(board, state.target, tile_of(CLOSED_DOOR, BLUE))


# Several rooms

cdef void locked_room(Board board, State* state, Rng* rng) noexcept nogil:
    """Three rooms on each side of a hall. The key to the one with the goal is in another."""
    cdef int width = board.width // 2 - 2, height = board.height // 3, room
    cdef int vault = below(rng, 6), store = (vault + between(rng, 1, 5)) % 6
    cdef int colors[1 << COLOR_BITS]
    cdef Area area
    shuffle_colors(rng, colors)
    state.named = tile_of(KEY, colors[vault])
    state.also_named = tile_of(CLOSED_DOOR, colors[store])
    build_room(board, whole(board))
    for room in range(6):
        area = shifted(Area(0, 0, width, height), Place(room % 2 * (width + 4), room // 2 * height))
        build_room(board, area)
        lay(
            board,
            Place(area.left if room % 2 else area.right, area.top + 3),
            tile_of(LOCKED_DOOR if room == vault else CLOSED_DOOR, colors[room]),
        )
        if room == vault:
            lay(board, anywhere(rng, inside(area)), tile_of(GOAL, GREEN))
        elif room == store:
            lay(board, anywhere(rng, inside(area)), state.named)
    start_anywhere(board, state, rng, inside(Area(width, 0, width + 4, board.height - 1)))


cdef void playground(Board board, State* state, Rng* rng) noexcept nogil:
    """Nine rooms, with a door in each wall between two, though never at its last cell."""
    cdef int span = board.width // 3, room, side, color
    cdef Area wall
    for room in range(9):
        build_room(board, numbered(room, span))
    for room in range(9):
        for side in range(EAST, SOUTH + 1):
            if (room % 3 if side == EAST else room // 3) < 2:
                wall, color = wall_of(numbered(room, span), side), below(rng, NUM_COLORS)
                wall.right -= side == SOUTH
                wall.bottom -= side == EAST
                lay(board, anywhere(rng, wall), tile_of(CLOSED_DOOR, color))
    start_anywhere(board, state, rng, whole(board))
    for _ in range(12):
        put(board, state, rng, whole(board), any_thing(rng, 3))


cdef void unlock(Board board, State* state, Rng* rng, Plan* plan, bint has_prize) noexcept nogil:
    """Two rooms. Its task is the door between them, or with a prize a box in the second."""
    cdef Area first = numbered(0, SPAN), second = numbered(1, SPAN)
    cdef int color = below(rng, NUM_COLORS)
    build_rooms(board, state)
    cdef int blocker = tile_of(BALL, below(rng, NUM_COLORS)) if plan.blocked else NOTHING
    state.target = add_lock(board, rng, first, EAST, color, blocker)
    hide(board, state, rng, first, tile_of(KEY, color))
    if has_prize:
        state.named = tile_of(BOX, below(rng, NUM_COLORS))
        state.target = hide(board, state, rng, second, state.named)
    start_in(board, state, rng, first)


cdef void obstructed_maze(Board board, State* state, Rng* rng, Plan* plan) noexcept nogil:
    """A blue ball behind locks. With no quarters it has two rooms, and otherwise nine."""
    cdef int colors[1 << COLOR_BITS]
    cdef int key = KEY_BOX if plan.key_in_box else KEY, quarter, turn
    cdef int blocker = tile_of(BALL, GREEN) if plan.blocked else NOTHING
    cdef Area middle = numbered(4, SPAN), room = numbered(0, SPAN)
    build_rooms(board, state)
    shuffle_colors(rng, colors)
    state.named = tile_of(BALL, BLUE)
    if not plan.num_quarters:
        add_lock(board, rng, room, EAST, colors[0], blocker)
        hide(board, state, rng, room, tile_of(key, colors[0]))
        state.target = hide(board, state, rng, numbered(1, SPAN), state.named)
        start_in(board, state, rng, room)
        return

    cdef int color[2]
    for quarter in range(plan.num_quarters):    # which is also the way to its room
        lay(board, anywhere(rng, wall_of(middle, quarter)), tile_of(CLOSED_DOOR, colors[quarter]))
        room = next_room(middle, quarter)
        color[0], color[1] = colors[(quarter + NUM_COLORS - 1) % NUM_COLORS], colors[quarter + 1]
        for turn in range(2):   # to the left, and to the right
            add_lock(board, rng, room, turned(quarter, 2 * turn - 1), color[turn], blocker)
            if not plan.keys_last:  # the second lock's ball may then bury the first key
                hide(board, state, rng, room, tile_of(key, color[turn]))
        for turn in range(2 * plan.keys_last):
            hide(board, state, rng, room, tile_of(key, color[turn]))
    quarter = below(rng, plan.num_quarters)
    room = next_room(next_room(middle, quarter), turned(quarter, -1))
    state.target = hide(board, state, rng, room, state.named)
    start_in(board, state, rng, numbered(3 * plan.agent_room.y + plan.agent_room.x, SPAN))


cdef inline Area next_room(Area room, int direction) noexcept nogil:
    return shifted(room, moved(Place(0, 0), direction, SPAN))


cdef void build_rooms(Board board, State* state) noexcept nogil:
    """The agent waits in the middle room, where it keeps things at a distance."""
    cdef int columns = board.width // SPAN, rows = board.height // SPAN, x, y
    for y in range(rows):
        for x in range(columns):
            build_room(board, numbered(3 * y + x, SPAN))
    state.at = Place(columns // 2 * SPAN + 3, rows // 2 * SPAN + 3)


cdef Place add_lock(
    Board board, Rng* rng, Area room, int side, int color, int blocker
) noexcept nogil:
    cdef Place door = anywhere(rng, wall_of(room, side))
    lay(board, door, tile_of(LOCKED_DOOR, color))
    if blocker != NOTHING:
        lay(board, moved(door, side, -1), blocker)
    return door


cdef Place hide(Board board, State* state, Rng* rng, Area room, int tile) noexcept nogil:
    """Anywhere in the room but beside the waiting agent."""
    cdef Place place = free_place(board, state, rng, inside(room))
    while steps_between(place, state.at) < 2:
        place = free_place(board, state, rng, inside(room))
    lay(board, place, tile)
    return place


cdef void start_in(Board board, State* state, Rng* rng, Area room) noexcept nogil:
    """Facing an empty cell or a wall."""
    start_anywhere(board, state, rng, inside(room))
    while tile_at(board, moved(state.at, state.direction, 1)) not in (NOTHING, STONE):
        start_anywhere(board, state, rng, inside(room))
