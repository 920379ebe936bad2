# The bot, which knows the whole board and plans anew in each step. This is part of rules.pyx.

# What the bot can want to have in front of it.
cdef enum Aim:
    THE_GOAL
    THE_TARGET
    A_KEY
    A_LOCK
    A_SPARE_CELL    # where what it carries would not bar the way to the target
    THE_NAMED
    NEAR_THE_TARGET
    A_USEFUL_KEY    # or a box with one
    AN_OBSTACLE
    A_HARMLESS_CELL  # where what it carries would bar no way at all

cdef enum:
    NO_WAY = -1

ctypedef struct Pose:
    uint8_t x, y, direction
    int8_t first_action     # of the shortest way there


cdef int choose_action(Board board, State state, int layout) noexcept nogil:
    cdef int action
    cdef Place nowhere = Place(NOWHERE, NOWHERE)
    if layout in (UNLOCK, UNLOCK_PICKUP, OBSTRUCTED_MAZE):
        action = break_in(board, state, layout)
        return DONE if action == NO_WAY else action
    if layout in (FETCH, GO_TO_DOOR, GO_TO_OBJECT, PUT_NEAR, RED_BLUE_DOORS):
        action = run_errand(board, state, layout)
        return LEFT if action == NO_WAY else action
    if layout == DYNAMIC_OBSTACLES:
        action = head_for(board, state, THE_GOAL, FORWARD, nowhere)
        return LEFT if action == NO_WAY else action
    if layout == MEMORY:
        action = head_for(board, state, THE_TARGET, FORWARD, state.decoy)
    elif layout != KEY_CORRIDOR:
        action = head_for(board, state, THE_GOAL, FORWARD, nowhere)
    elif state.carried == NOTHING:
        action = head_for(board, state, THE_TARGET, PICK_UP, nowhere)
    else:
        action = head_for(board, state, A_LOCK, TOGGLE, nowhere)
        if action == NO_WAY and head_for(board, state, THE_TARGET, PICK_UP, nowhere) != NO_WAY:
            action = head_for(board, state, A_SPARE_CELL, DROP, nowhere)
    if action == NO_WAY and state.carried == NOTHING:
        action = head_for(board, state, A_KEY, PICK_UP, nowhere)
    return DONE if action == NO_WAY else action


cdef int run_errand(Board board, State state, int layout) noexcept nogil:
    cdef Place nowhere = Place(NOWHERE, NOWHERE)
    if layout == RED_BLUE_DOORS:
        if kind_of(tile_at(board, state.decoy)) != OPEN_DOOR:
            state.target = state.decoy
        return head_for(board, state, THE_TARGET, TOGGLE, nowhere)
    if layout == GO_TO_DOOR:
        return head_for(board, state, THE_TARGET, DONE, nowhere)
    if layout == GO_TO_OBJECT:
        return head_for(board, state, THE_NAMED, DONE, nowhere)
    if state.carried == NOTHING:
        return head_for(board, state, THE_NAMED, PICK_UP, nowhere)
    return head_for(board, state, NEAR_THE_TARGET, DROP, nowhere)


cdef int break_in(Board board, State state, int layout) noexcept nogil:
    """Clears the way to a lock, finds its key and opens it, until the prize can be reached."""
    cdef Place nowhere = Place(NOWHERE, NOWHERE)
    cdef int action = NO_WAY
    if state.carried != NOTHING:
        action = head_for(board, state, A_LOCK, TOGGLE, nowhere)
        if action == NO_WAY:
            action = head_for(board, state, A_HARMLESS_CELL, DROP, nowhere)
        return action
    if layout != UNLOCK:
        action = head_for(board, state, THE_TARGET, PICK_UP, nowhere)
    if action == NO_WAY:
        action = head_for(board, state, A_USEFUL_KEY, PICK_UP, nowhere)
    if action == NO_WAY:
        action = head_for(board, state, AN_OBSTACLE, PICK_UP, nowhere)
    cdef int faced = kind_of(tile_at(board, moved(state.at, state.direction, 1)))
    return TOGGLE if action == PICK_UP and faced == KEY_BOX else action


ctypedef struct Reach:
    int cells   # that the agent can walk to, or face from there
    int locks   # a bit for the colour of each locked door among them


cdef Reach reach_of(Board board, Place start, Place changed, int new_tile) noexcept nogil:
    """With no key, and as if the cell `changed` held `new_tile`."""
    cdef Place queue[MAX_SIZE * MAX_SIZE]
    cdef uint8_t visited[MAX_SIZE * MAX_SIZE]
    cdef Reach reach = Reach(0, 0)
    cdef int done = 0, count = 1, direction, tile
    cdef Place place
    memset(visited, 0, board.width * board.height)
    queue[0], visited[start.y * board.width + start.x] = start, True
    while done < count:
        for direction in range(4):
            place = moved(queue[done], direction, 1)
            tile = new_tile if same(place, changed) else tile_at(board, place)
            if kind_of(tile) == WALL or visited[place.y * board.width + place.x]:
                continue
            visited[place.y * board.width + place.x] = True
            reach.cells += 1
            reach.locks |= (kind_of(tile) == LOCKED_DOOR) << color_of(tile)
            if can_pass(tile, NOTHING):
                queue[count] = place
                count += 1
        done += 1
    return reach


cdef inline bint is_passage(Board board, Place start, Place cell) noexcept nogil:
    """Whether a thing in this cell keeps the agent from something."""
    cdef int blocked = reach_of(board, start, cell, tile_of(BALL, RED)).cells
    return reach_of(board, start, cell, NOTHING).cells > blocked


cdef int head_for(Board board, State state, Aim aim, int then, Place avoid) noexcept nogil:
    """The first action of a shortest way to face the aim, and `then` once it does."""
    cdef Pose queue[4 * MAX_SIZE * MAX_SIZE]
    cdef uint8_t visited[MAX_SIZE * MAX_SIZE]   # a bit for each direction
    cdef int done = 0, count = 1, turns, action, tile, cell, direction
    cdef Pose pose = Pose(state.at.x, state.at.y, state.direction, then)
    cdef Place ahead, place
    memset(visited, 0, board.width * board.height)
    queue[0], visited[pose.y * board.width + pose.x] = pose, 1 << pose.direction
    while done < count:
        pose = queue[done]
        state.at, state.direction = Place(pose.x, pose.y), pose.direction
        ahead = moved(state.at, state.direction, 1)
        tile = tile_at(board, ahead)
        if is_aim(board, state, aim, ahead, tile):
            return pose.first_action
        for turns in range(-1, 2):
            action = LEFT if turns < 0 else RIGHT if turns > 0 else FORWARD
            place, direction = state.at, turned(pose.direction, turns)
            if action == FORWARD:
                if not can_pass(tile, state.carried) or same(ahead, avoid):
                    continue
                place = ahead
                if not is_walkable(kind_of(tile)):
                    action = TOGGLE
            cell = place.y * board.width + place.x
            if not visited[cell] & (1 << direction):
                visited[cell] |= 1 << direction
                queue[count] = Pose(
                    place.x, place.y, direction, pose.first_action if done else action
                )
                count += 1
        done += 1
    return NO_WAY


cdef inline bint can_pass(int tile, int carried) noexcept nogil:
    if kind_of(tile) == LOCKED_DOOR:
        return unlocks(carried, tile)
    return is_door(kind_of(tile)) or is_walkable(kind_of(tile)) and kind_of(tile) != LAVA


cdef inline bint is_aim(Board board, State state, Aim aim, Place ahead, int tile) noexcept nogil:
    if aim == THE_GOAL:
        return kind_of(tile) == GOAL
    if aim == THE_TARGET:
        return same(ahead, state.target)
    if aim == A_KEY:
        return kind_of(tile) == KEY
    if aim == A_LOCK:
        return kind_of(tile) == LOCKED_DOOR and unlocks(state.carried, tile)
    if aim == THE_NAMED:
        return tile == state.named
    if aim == NEAR_THE_TARGET:
        return tile == NOTHING and is_near(ahead, state.target)
    if aim == A_USEFUL_KEY:
        if kind_of(tile) not in (KEY, KEY_BOX):
            return False
        return reach_of(board, state.at, ahead, tile).locks >> color_of(tile) & 1
    if aim == AN_OBSTACLE:
        return is_portable(kind_of(tile)) and is_passage(board, state.at, ahead)
    if aim == A_HARMLESS_CELL:
        return tile == NOTHING and not is_passage(board, state.at, ahead)
    return tile == NOTHING and head_for(board, state, THE_TARGET, PICK_UP, ahead) != NO_WAY
