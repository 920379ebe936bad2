# The observations that views.pxi does not make: large views, the whole board, one-hot and pixels.
# Each is a grid of cells that are copied from an atlas. This is part of rules.pyx.

cdef enum:
    NO_AGENT = 4    # after the four directions, among the poses of an atlas

ctypedef struct Pictures:
    const uint8_t* atlas    # [tile, pose, seen, line, byte]
    int lines, line_size    # of a cell. One of several lines is a part of an image
    int side
    bint x_ray, whole_board, highlight


cdef Pictures pictures_of(config, const uint8_t[:, :, :, :, ::1] atlas) except *:
    return Pictures(
        atlas=&atlas[0, 0, 0, 0, 0],
        lines=atlas.shape[3],
        line_size=atlas.shape[4],
        side=config.agent_view_size,
        x_ray=config.see_through_walls,
        whole_board=config.obs_type.startswith("full"),
        highlight=config.highlight,
    )


cdef uint8_t* draw_picture(uint8_t* out, Pictures* how, Board board, State* state) noexcept nogil:
    """Returns where it ends."""
    cdef uint8_t cells[MAX_VIEW * MAX_VIEW]
    cdef int x, y, tile, pose, width = how.side, height = how.side
    cdef Place agent = Place(how.side // 2, how.side - 1)
    cdef bint seen
    if how.whole_board:
        width, height, agent = board.width, board.height, state.at
        if how.highlight and how.lines > 1:
            mark_seen(board, state, how.side, how.x_ray, cells)
        else:
            memset(cells, 0, width * height)
    else:
        look_around(board, state, how.side, how.x_ray, cells)
        cells[agent.x * height + agent.y] = state.carried
    for x in range(width):
        for y in range(height):
            if how.whole_board:
                tile, seen, pose = board.tiles[y * width + x], cells[y * width + x], state.direction
            else:
                tile, seen, pose = cells[x * height + y], cells[x * height + y] != UNSEEN, NORTH
            pose = pose if same(Place(x, y), agent) else NO_AGENT
            copy_cell(out, how, (tile * (NO_AGENT + 1) + pose) * 2 + seen, x, y, width, height)
    return out + <Py_ssize_t> width * height * how.lines * how.line_size


cdef inline void copy_cell(
    uint8_t* out, Pictures* how, Py_ssize_t entry, int x, int y, int width, int height
) noexcept nogil:
    """Codes go by [x, y], and pixels by [y, x]."""
    cdef Py_ssize_t line, size = how.line_size
    cdef const uint8_t* cell = how.atlas + entry * how.lines * size
    if how.lines == 1:
        copy_line(out + (x * height + y) * size, cell, size)
        return
    for line in range(how.lines):
        copy_line(out + ((y * how.lines + line) * width + x) * size, cell + line * size, size)


cdef inline void copy_line(uint8_t* out, const uint8_t* line, Py_ssize_t size) noexcept nogil:
    # Given the usual sizes as constants, the compiler makes no call.
    if size == CHANNELS:
        memcpy(out, line, CHANNELS)
    elif size == 24:
        memcpy(out, line, 24)
    else:
        memcpy(out, line, size)
