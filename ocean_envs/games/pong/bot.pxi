# Pong's bot. It is part of rules.pyx.

cdef const double BOT_ERROR = 12      # frames of flight by which a bot of skill 0 can be wrong
cdef const double BOT_ATTACK = 0.6    # how near its paddle's end a bot of skill 1 aims to hit


cdef inline int best_move(PongRules rules, int world, int seat) noexcept nogil:
    cdef double gap = rules.paddles[world, seat].bot_goal - rules.paddles[world, seat].y
    cdef double close = rules.params[world, seat].paddle_speed * rules.frame_skip / 2
    return STAY + (UP - STAY) * <int> (gap > close) + (DOWN - STAY) * <int> (gap < -close)


cdef inline void judge_shot(PongRules rules, int world, int receiver) noexcept nogil:
    """A bot goes to where it expects a shot, and back to the middle after its own."""
    cdef Ball* ball = &rules.balls[world]
    cdef Params* params = &rules.params[world, receiver]
    cdef double radius = params.ball_size / 2, skill = params.bot_skill
    cdef double landing = folded(ball.y + ball.vy * frames_to_face(ball, radius), 1 - radius)
    # Fast, steep shots are the hardest to judge.
    cdef double error = BOT_ERROR * (fabs(ball.vx) + fabs(ball.vy))
    error *= uniform(rules.rng(world), -1, 1)
    cdef double attack = BOT_ATTACK * params.paddle_height / 2 * (1 if ball.vy < 0 else -1)
    rules.paddles[world, receiver].bot_goal = landing + skill * attack + (1 - skill) * error
    rules.paddles[world, opponent(receiver)].bot_goal = 0


cdef inline double folded(double y, double wall) noexcept nogil:
    """Where a straight path to `y` ends after its bounces."""
    while fabs(y) > wall:
        y = 2 * clip(y, wall) - y
    return y
