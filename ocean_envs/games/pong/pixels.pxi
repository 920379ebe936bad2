# Pong's pixel observations. It is part of rules.pyx.
# The frames lie oldest first. With an observation of numbers there are none.

from libc.string cimport memmove, memset

cdef enum Shade:
    THEIR_PADDLE = 128
    OWN_PADDLE = 192
    BALL = 255


cdef inline void start_frames(PongRules rules, int world) noexcept nogil:
    for _ in range(rules.num_frames):
        add_frame(rules, world)


cdef inline void add_frame(PongRules rules, int world) noexcept nogil:
    cdef Frame* frames
    if rules.num_frames:
        frames = &rules.frames[world, 0]
        memmove(frames, frames + 1, (rules.num_frames - 1) * sizeof(Frame))
        retake_frame(rules, world)


cdef inline void retake_frame(PongRules rules, int world) noexcept nogil:
    """Makes the newest frame show where things are now."""
    cdef Frame* frame
    if rules.num_frames:
        frame = &rules.frames[world, rules.num_frames - 1]
        frame.ball_x, frame.ball_y = rules.balls[world].x, rules.balls[world].y
        frame.left_y, frame.right_y = rules.paddles[world, LEFT].y, rules.paddles[world, RIGHT].y


cdef inline void draw_frames(PongRules rules, int world, int seat, uint8_t* image) noexcept nogil:
    cdef int i, side = rules.resolution
    cdef double radius = rules.params[world, 0].ball_size / 2
    cdef double own = rules.params[world, seat].paddle_height / 2
    cdef double theirs = rules.params[world, opponent(seat)].paddle_height / 2
    cdef double x, y
    cdef Frame* frame
    memset(image, 0, rules.num_frames * side * side)
    for i in range(rules.num_frames):
        frame = &rules.frames[world, i]
        y = frame.left_y if seat == LEFT else frame.right_y
        fill_box(image, side, -1, -FACE, y + own, y - own, OWN_PADDLE)
        y = frame.right_y if seat == LEFT else frame.left_y
        fill_box(image, side, FACE, 1, y + theirs, y - theirs, THEIR_PADDLE)
        x, y = mirrored(frame.ball_x, seat), frame.ball_y
        fill_box(image, side, x - radius, x + radius, y + radius, y - radius, BALL)
        image += side * side


cdef inline void fill_box(
    uint8_t* image, int side, double left, double right, double top, double bottom, uint8_t shade
) noexcept nogil:
    """Shades the pixels whose centres are in a box. However small, it gets one at least."""
    cdef int row, column, first_column = min(pixel_edge(left, side), side - 1)
    cdef int first_row = min(pixel_edge(-top, side), side - 1)
    cdef int end_column = max(pixel_edge(right, side), first_column + 1)
    cdef int end_row = max(pixel_edge(-bottom, side), first_row + 1)
    # Down the columns, because a compiler turns each short row into a call of memset.
    for column in range(first_column, end_column):
        for row in range(first_row, end_row):
            image[row * side + column] = shade


cdef inline int pixel_edge(double place, int side) noexcept nogil:
    return min(max(<int> ((place + 1) * side / 2 + 0.5), 0), side)
