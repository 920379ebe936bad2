# What the agent sees. This is part of rules.pyx. views.pxi makes tables of these rules at import.

cpdef enum:
    CHANNELS = 3        # the codes that an observation has for a cell
    MISSION_CODES = 5   # and for the mission


def codes_of(tile):
    thing, state = CODES[Kind(kind_of(tile))]
    return thing, int(GREY) if kind_of(tile) == KEY_BOX else color_of(tile), state


cdef void spread_light(const bint* opaque, bint* lit, bint* lit_ahead, int side) noexcept nogil:
    """The rule of sight, for one line across the view. What is lit is seen.

    It runs for the agent's line, where only its own cell is lit, and then for each line ahead.
    """
    cdef int sweep, i, cell, beside
    for sweep in range(2):  # to the right and back, since light is passed on along the line
        for i in range(side):
            cell = side - 1 - i if sweep else i
            if lit[cell] and not opaque[cell]:
                for beside in range(max(cell - 1, 0), min(cell + 2, side)):
                    lit[beside] = True
                    lit_ahead[beside] = True


cdef inline Place in_view(State* state, int side, int lane, int line) noexcept nogil:
    """Lanes count from the agent's left, and lines from the farthest."""
    cdef Place ahead = moved(state.at, state.direction, side - 1 - line)
    return moved(ahead, turned(state.direction, 1), lane - side // 2)


cdef void look_around(
    Board board, State* state, int side, bint x_ray, uint8_t* view
) noexcept nogil:
    """Fills `view[lane * side + line]` with each tile, or with UNSEEN."""
    cdef bint[<int> MAX_VIEW] opaque, lit, lit_ahead
    cdef int lane, line, tile
    for lane in range(side):
        lit_ahead[lane] = x_ray or lane == side // 2
    for line in range(side - 1, -1, -1):
        for lane in range(side):
            view[lane * side + line] = tile = tile_at(board, in_view(state, side, lane, line))
            opaque[lane] = is_opaque(kind_of(tile))
            lit[lane], lit_ahead[lane] = lit_ahead[lane], x_ray
        spread_light(opaque, lit, lit_ahead, side)
        for lane in range(side):
            view[lane * side + line] *= lit[lane]


cdef void mark_seen(Board board, State* state, int side, bint x_ray, uint8_t* seen) noexcept nogil:
    """Fills `seen` with a flag for each cell of the board."""
    cdef uint8_t view[MAX_VIEW * MAX_VIEW]
    cdef int lane, line
    cdef Place place
    look_around(board, state, side, x_ray, view)
    memset(seen, 0, board.width * board.height)
    for lane in range(side):
        for line in range(side):
            place = in_view(state, side, lane, line)
            if is_on(board, place):
                seen[place.y * board.width + place.x] = view[lane * side + line] != UNSEEN


def in_sight(const uint8_t[:, ::1] tiles not None, int x, int y, int facing, int side, bint x_ray):
    """For drawing: which of these tiles an agent sees."""
    if not (0 < side <= MAX_VIEW and tiles.size):
        raise ValueError(f"a view has a side of up to {MAX_VIEW} tiles, on a board with some")
    cdef uint8_t[:, ::1] seen = np.zeros_like(tiles)
    cdef State state
    state.at, state.direction = Place(x, y), turned(facing, 0)
    cdef Board board = Board(&tiles[0, 0], tiles.shape[1], tiles.shape[0], NULL, NULL)
    mark_seen(board, &state, side, x_ray, &seen[0, 0])
    return np.asarray(seen).view(bool)


cdef inline void write_mission(uint8_t* out, State* state) noexcept nogil:
    """The object and the colour of the two tiles that it names, and its wording."""
    memcpy(out, SHOWN[state.named], 2)
    memcpy(out + 2, SHOWN[state.also_named], 2)
    out[4] = state.phrase
