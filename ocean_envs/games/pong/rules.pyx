"""The rules of Pong. env.py tells them in prose."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memmove

from ocean_envs.core.batch cimport LAYOUT, Batch
from ocean_envs.core.maths cimport clip
from ocean_envs.core.rng cimport below, uniform


cpdef enum Move:
    STAY
    UP
    DOWN

# The court runs from -1 to 1 each way, with y upwards and seat 0 on the left.
# A speed is a distance in one frame.
cdef const double FACE = 0.92         # how far each paddle's face is from the net
cdef const double TOP_SPEED = 0.5     # along x: a frame has at most one bounce of each kind
cdef const double SERVE_SLOPE = 0.6   # the steepest serve
cdef const double EDGE_SLOPE = 1.0    # of a ball hit with the very end of a paddle
cdef const double SPEED_SCALE = 10    # brings observed speeds near the size of the rest
cdef double[3] DIRECTIONS = [0, 1, -1]  # of each `Move`

LIMITS = {"face": FACE, "speed": TOP_SPEED, "slope": EDGE_SLOPE, "speed_scale": SPEED_SCALE}

ctypedef struct Ball:
    double x
    double y
    double vx
    double vy

ctypedef struct Paddle:
    double y
    double bot_goal     # where a bot would take it. Set once for each shot, in any seat
    int32_t points

# Pixels are drawn from the positions at the last few steps, so no image is ever stored.
ctypedef struct Frame:
    double ball_x
    double ball_y
    double left_y
    double right_y

ctypedef struct Params:
    double ball_speed
    double speed_up
    double ball_size
    double paddle_speed
    double paddle_height
    double bot_skill
    double point_reward
    double miss_reward
    double hit_reward
    int32_t points_to_win


@cython.final
cdef class PongRules(Batch):
    cdef int frame_skip, num_frames, resolution
    cdef Ball[::1] balls
    cdef Paddle[:, ::1] paddles
    cdef Frame[:, ::1] frames
    cdef Params[:, ::1] params

    def allocate(self, game):
        self.frame_skip, self.num_frames = game.frame_skip, game.num_frames
        self.resolution = game.config.resolution
        self.balls = self.per_world("ball", <Ball[:1]> LAYOUT)
        self.paddles = self.per_seat("paddles", <Paddle[:1]> LAYOUT)
        self.frames = self.per_world("frames", <Frame[:1]> LAYOUT, self.num_frames)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)

    cdef void reset_world(self, int world) noexcept nogil:
        self.serve(world, below(self.rng(world), 2))
        for _ in range(self.num_frames):
            self.remember_frame(world)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        self.paddles[world, seat].y = self.paddles[world, seat].points = 0
        if self.num_frames:
            self.frames[world, self.num_frames - 1] = self.frame(world)

    cdef void step_world(self, int world) noexcept nogil:
        for _ in range(self.frame_skip):
            self.move_paddle(world, 0)
            self.move_paddle(world, 1)
            if not self.move_ball(world):
                break
        if self.num_frames:
            self.remember_frame(world)

    cdef inline void move_paddle(self, int world, int seat) noexcept nogil:
        cdef Paddle* paddle = &self.paddles[world, seat]
        cdef Params* params = &self.params[world, seat]
        cdef int action = self.actions[world, seat] * self.agents[world, seat].playing
        cdef double limit = 1 - params.paddle_height / 2
        paddle.y = clip(paddle.y + DIRECTIONS[action] * params.paddle_speed, limit)

    cdef inline bint move_ball(self, int world) noexcept nogil:
        """One frame of flight. False if it ends in a point."""
        cdef Ball* ball = &self.balls[world]
        cdef double radius = self.params[world, 0].ball_size / 2, time = 1
        # The ball stops where its path meets a face, so no speed can carry it through.
        if fabs(ball.x + ball.vx) > FACE - radius:
            time = frames_to_face(ball, radius)
            fly(ball, time, radius)
            if not self.meet_paddle(world, ball.vx > 0, radius):
                return False
            time = 1 - time
        fly(ball, time, radius)
        return True

    cdef bint meet_paddle(self, int world, int seat, double radius) noexcept nogil:
        """Returns the ball that has reached the face of `seat`, or gives the point away."""
        cdef Ball* ball = &self.balls[world]
        cdef Params* params = &self.params[world, seat]
        cdef double reach = params.paddle_height / 2 + radius
        cdef double offset = (ball.y - self.paddles[world, seat].y) / reach
        if fabs(offset) > 1:
            self.give_point(world, 1 - seat)
            return False
        self.agents[world, seat].reward += params.hit_reward
        self.shoot(world, 1 - seat, fabs(ball.vx) * params.speed_up, offset * EDGE_SLOPE)
        return True

    cdef void give_point(self, int world, int winner) noexcept nogil:
        cdef int loser = 1 - winner, points_to_win = self.params[world, 0].points_to_win
        cdef Paddle* paddle = &self.paddles[world, winner]
        paddle.points = min(paddle.points + 1, points_to_win)
        self.agents[world, winner].reward += self.params[world, winner].point_reward
        self.agents[world, loser].reward += self.params[world, loser].miss_reward
        self.agents[world, winner].score += 1
        self.agents[world, loser].score -= 1
        if paddle.points == points_to_win:
            self.agents[world, winner].terminated = self.agents[world, loser].terminated = True
        self.serve(world, loser)

    cdef void serve(self, int world, int receiver) noexcept nogil:
        self.paddles[world, 0].y = self.paddles[world, 1].y = 0
        self.balls[world].x = 0
        self.balls[world].y = uniform(self.rng(world), -0.5, 0.5)
        cdef double slope = uniform(self.rng(world), -SERVE_SLOPE, SERVE_SLOPE)
        self.shoot(world, receiver, self.params[world, 0].ball_speed, slope)

    cdef void shoot(self, int world, int receiver, double speed, double slope) noexcept nogil:
        cdef Ball* ball = &self.balls[world]
        speed = min(speed, TOP_SPEED)
        ball.vx = speed if receiver else -speed
        ball.vy = speed * slope
        judge_shot(self, world, receiver)

    cdef inline Frame frame(self, int world) noexcept nogil:
        cdef Ball* ball = &self.balls[world]
        return Frame(ball.x, ball.y, self.paddles[world, 0].y, self.paddles[world, 1].y)

    cdef void remember_frame(self, int world) noexcept nogil:
        cdef Frame* frames = &self.frames[world, 0]
        memmove(frames, frames + 1, (self.num_frames - 1) * sizeof(Frame))
        frames[self.num_frames - 1] = self.frame(world)

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        if self.num_frames:
            draw_frames(self, world, seat, <uint8_t*> out)
            return
        cdef float* seen = <float*> out
        cdef Ball* ball = &self.balls[world]
        cdef float points_to_win = self.params[world, 0].points_to_win
        seen[0] = mirrored(ball.x, seat)
        seen[1] = ball.y
        seen[2] = mirrored(ball.vx, seat) * SPEED_SCALE
        seen[3] = ball.vy * SPEED_SCALE
        seen[4] = self.paddles[world, seat].y
        seen[5] = self.paddles[world, 1 - seat].y
        seen[6] = self.paddles[world, seat].points / points_to_win
        seen[7] = self.paddles[world, 1 - seat].points / points_to_win

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return best_move(self, world, seat)


cdef inline double mirrored(double x, int seat) noexcept nogil:
    """Each seat sees itself on the left."""
    return -x if seat else x


cdef inline double frames_to_face(Ball* ball, double radius) noexcept nogil:
    return (FACE - radius - mirrored(ball.x, ball.vx < 0)) / fabs(ball.vx)


cdef inline void fly(Ball* ball, double time, double radius) noexcept nogil:
    cdef double wall = 1 - radius
    ball.x += ball.vx * time
    ball.y += ball.vy * time
    if fabs(ball.y) > wall:
        ball.y = (2 * wall if ball.y > 0 else -2 * wall) - ball.y
        ball.vy = -ball.vy


include "bot.pxi"
include "pixels.pxi"

# Compiles the core's loop together with these rules, which is faster.
ctypedef PongRules Rules
include "ocean_envs/core/inlined.pxi"
