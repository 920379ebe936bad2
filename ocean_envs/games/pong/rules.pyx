"""The rules of Pong. env.py tells them in prose."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t

from ocean_envs.core.batch cimport LAYOUT, Batch, Columns
from ocean_envs.core.maths cimport clip
from ocean_envs.core.rng cimport below, uniform

from ocean_envs.core.observations import box_of, limits_of


cpdef enum Move:
    STAY
    UP
    DOWN

DIRECTIONS = {Move.STAY: 0, Move.UP: 1, Move.DOWN: -1}
if set(DIRECTIONS) != set(Move):
    raise ImportError("every Move needs an entry in DIRECTIONS")

# The seats.
cdef enum:
    LEFT = 0
    RIGHT = 1

# The court runs from -1 to 1 each way, with y upwards. A speed is a distance in one frame.
cdef const double FACE = 0.92         # how far each paddle's face is from the net
cdef const double TOP_SPEED = 0.5     # along x
cdef const double SLOWEST = 0.005     # along x
cdef const double SERVE_SPREAD = 0.5  # how far from the middle of the net a serve may start
cdef const double SERVE_SLOPE = 0.6   # the steepest serve
cdef const double EDGE_SLOPE = 1.0    # of a ball hit with the very end of a paddle
cdef const double SPEED_SCALE = 10    # brings observed speeds near the size of the rest

STEEPEST = max(SERVE_SLOPE, EDGE_SLOPE)
# For env.py.
LIMITS = {
    "face": FACE,
    "slowest": SLOWEST,
    "speed": TOP_SPEED,
    "spread": SERVE_SPREAD,
    "slope": STEEPEST,
    "speed_scale": SPEED_SCALE,
}

ctypedef struct Ball:
    double x
    double y
    double vx
    double vy

ctypedef struct Paddle:
    double y
    double bot_goal     # where a bot would take it. Set once for each shot, in any seat
    int32_t points

# pixels.pxi draws from the positions at the last few steps, so no image is ever stored.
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

# The observation, unless it is pixels, and the range of each field.
ctypedef struct Seen:
    float ball_x, ball_y, ball_vx, ball_vy
    float own_y, their_y
    float own_points, their_points

SEEN_LIMITS = limits_of(
    <Seen[:1]> LAYOUT,
    ball_x=1,
    ball_y=1,
    ball_vx=TOP_SPEED * SPEED_SCALE,
    ball_vy=TOP_SPEED * SPEED_SCALE * STEEPEST,
    own_y=1,
    their_y=1,
    own_points=(0, 1),
    their_points=(0, 1),
)

# By action, because a branch on a random action is slow.
cdef double[64] DIRECTION_OF = [DIRECTIONS.get(action, 0) for action in range(64)]


@cython.final
cdef class PongRules(Batch):
    cdef int frame_skip, num_frames, resolution
    cdef Ball[::1] balls
    cdef Paddle[:, ::1] paddles
    cdef Params[:, ::1] params
    cdef Frame[:, ::1] frames

    def allocate(self, game):
        self.frame_skip, self.num_frames = game.frame_skip, game.num_frames
        self.resolution = game.config.resolution
        self.balls = self.per_world("ball", <Ball[:1]> LAYOUT)
        self.paddles = self.per_seat("paddles", <Paddle[:1]> LAYOUT, bounds={"y": (-1, 1)})
        self.frames = self.per_world("frames", <Frame[:1]> LAYOUT, self.num_frames, bounds=(-1, 1))
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)

    cdef void reset_world(self, int world) noexcept nogil:
        self.serve(world, RIGHT if below(self.rng(world), 2) else LEFT)
        start_frames(self, world)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        self.paddles[world, seat].y = self.paddles[world, seat].points = 0
        retake_frame(self, world)

    cdef void step_world(self, int world) noexcept nogil:
        for _ in range(self.frame_skip):
            self.move_paddle(world, LEFT)
            self.move_paddle(world, RIGHT)
            if not self.move_ball(world):
                break
        add_frame(self, world)

    cdef inline void move_paddle(self, int world, int seat) noexcept nogil:
        cdef Paddle* paddle = &self.paddles[world, seat]
        cdef Params* params = &self.params[world, seat]
        cdef int action = self.actions[world, seat] if self.agents[world, seat].playing else STAY
        cdef double limit = 1 - params.paddle_height / 2
        paddle.y = clip(paddle.y + DIRECTION_OF[<size_t> action] * params.paddle_speed, limit)

    cdef inline bint move_ball(self, int world) noexcept nogil:
        """One frame of flight. False if it ends in a point."""
        cdef Ball* ball = &self.balls[world]
        cdef double radius = self.params[world, 0].ball_size / 2, time = 1
        # The ball stops where its path meets a face, so no speed can carry it through.
        if self.seldom(fabs(ball.x + ball.vx) > FACE - radius):
            time = frames_to_face(ball, radius)
            fly(ball, time, radius)
            if not self.meet_paddle(world, heading_for(ball), radius):
                return False
            time = 1 - time
        fly(ball, time, radius)
        return True

    cdef inline bint meet_paddle(self, int world, int seat, double radius) noexcept nogil:
        """Returns the ball that has reached the face of `seat`, or gives the point away."""
        cdef Ball* ball = &self.balls[world]
        cdef Params* params = &self.params[world, seat]
        cdef double reach = params.paddle_height / 2 + radius
        cdef double offset = (ball.y - self.paddles[world, seat].y) / reach
        if fabs(offset) > 1:
            self.give_point(world, opponent(seat))
            return False
        self.agents[world, seat].reward += params.hit_reward
        self.shoot(world, opponent(seat), fabs(ball.vx) * params.speed_up, offset * EDGE_SLOPE)
        return True

    cdef inline void give_point(self, int world, int winner) noexcept nogil:
        cdef int loser = opponent(winner), points_to_win = self.params[world, 0].points_to_win
        cdef Paddle* paddle = &self.paddles[world, winner]
        paddle.points = min(paddle.points + 1, points_to_win)
        self.agents[world, winner].reward += self.params[world, winner].point_reward
        self.agents[world, loser].reward += self.params[world, loser].miss_reward
        self.agents[world, winner].score += 1
        self.agents[world, loser].score -= 1
        if paddle.points == points_to_win:
            self.agents[world, winner].terminated = self.agents[world, loser].terminated = True
        self.serve(world, loser)

    cdef inline void serve(self, int world, int receiver) noexcept nogil:
        self.paddles[world, LEFT].y = self.paddles[world, RIGHT].y = 0
        self.balls[world].x = 0
        self.balls[world].y = uniform(self.rng(world), -SERVE_SPREAD, SERVE_SPREAD)
        cdef double slope = uniform(self.rng(world), -SERVE_SLOPE, SERVE_SLOPE)
        self.shoot(world, receiver, self.params[world, 0].ball_speed, slope)

    cdef inline void shoot(
        self, int world, int receiver, double speed, double slope
    ) noexcept nogil:
        cdef Ball* ball = &self.balls[world]
        speed = min(max(speed, SLOWEST), TOP_SPEED)
        ball.vx = speed if receiver == RIGHT else -speed
        ball.vy = speed * slope
        judge_shot(self, world, receiver)

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        if self.num_frames:
            draw_frames(self, world, seat, <uint8_t*> out)
        else:
            self.see(world, seat, <Seen*> out)

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        self.see(world, LEFT, <Seen*> out)

    cdef inline void see(self, int world, int seat, Seen* seen) noexcept nogil:
        cdef Ball* ball = &self.balls[world]
        cdef Paddle* own = &self.paddles[world, seat]
        cdef Paddle* theirs = &self.paddles[world, opponent(seat)]
        cdef float points_to_win = self.params[world, 0].points_to_win
        seen.ball_x = mirrored(ball.x, seat)
        seen.ball_y = ball.y
        seen.ball_vx = mirrored(ball.vx, seat) * SPEED_SCALE
        seen.ball_vy = ball.vy * SPEED_SCALE
        seen.own_y = own.y
        seen.their_y = theirs.y
        seen.own_points = own.points / points_to_win
        seen.their_points = theirs.points / points_to_win

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return best_move(self, world, seat)


cdef inline int opponent(int seat) noexcept nogil:
    return LEFT + RIGHT - seat


cdef inline int heading_for(Ball* ball) noexcept nogil:
    return RIGHT if ball.vx > 0 else LEFT


cdef inline double mirrored(double x, int seat) noexcept nogil:
    """Each seat sees itself on the left."""
    return x if seat == LEFT else -x


cdef inline double frames_to_face(Ball* ball, double radius) noexcept nogil:
    return (FACE - radius + mirrored(ball.x, heading_for(ball))) / fabs(ball.vx)


cdef inline void fly(Ball* ball, double time, double radius) noexcept nogil:
    cdef double wall = 1 - radius
    ball.x += ball.vx * time
    ball.y += ball.vy * time
    if fabs(ball.y) > wall:
        ball.y = (2 * wall if ball.y > 0 else -2 * wall) - ball.y
        ball.vy = -ball.vy


def observation_space():
    return box_of(SEEN_LIMITS)


cdef inline void list_columns(PongRules rules, Columns* columns) noexcept nogil:
    """With every array listed here, many matches against the bot step at once, in vector lanes."""
    usual_batch(rules, columns, learners=1, bots=1, controls=0, observed=sizeof(Seen))
    constant(columns, &rules.frame_skip, 1)
    constant(columns, &rules.num_frames, 0)
    column(columns, rules.balls, <Ball*> NULL)
    column(columns, rules.paddles, <Paddle*> NULL, 2)
    column(columns, rules.params, <Params*> NULL, 2)


include "bot.pxi"
include "pixels.pxi"

# Compiles the core's loop together with these rules, which is faster.
ctypedef PongRules Rules
include "ocean_envs/core/inlined.pxi"
include "ocean_envs/core/in_columns.pxi"
