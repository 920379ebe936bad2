# Gymnasium's cart and pendulum, half seen and perhaps through noise. This is part of rules.pyx.

from libc.math cimport copysign

from ocean_envs.core.maths cimport clip, sine_and_cosine

ctypedef struct Body:
    double x, velocity, angle, spin     # a pendulum has only the last two
    double errors[2]                    # in this step's observation
    double torque                       # the last

cdef const double TRACK_END = 2.4
cdef const double FALLEN = 0.20943951023931953  # 12 degrees
cdef const double WORST_COST = 16.2736044       # of a pendulum's step

LIMITS = (TRACK_END, FALLEN)


cdef void release(Table* table) noexcept nogil:
    cdef Body* body = <Body*> table.reals
    cdef int i
    memset(body, 0, sizeof(Body))
    if table.setup.task == PENDULUM:
        body.angle = uniform(table.rng, -M_PI, M_PI)
        body.spin = uniform(table.rng, -1, 1)
    else:
        for i in range(4):
            table.reals[i] = uniform(table.rng, -0.05, 0.05)
    add_noise(table)


cdef inline void add_noise(Table* table) noexcept nogil:
    cdef Body* body = <Body*> table.reals
    cdef double one, other
    if table.setup.noise:
        one, other = two_normals(table.rng)
        body.errors[0], body.errors[1] = table.setup.noise * one, table.setup.noise * other


cdef inline double cartpole(Table* table, int action) noexcept nogil:
    """A cart of 1 kg, and a pole of 0.1 kg and 1 m, for 0.02 seconds."""
    cdef Body* cart = <Body*> table.reals
    cdef double sin, cos
    sin, cos = sine_and_cosine(cart.angle)
    cdef double drive = (20 * action - 10 + 0.05 * cart.spin * cart.spin * sin) * (1 / 1.1)
    cdef double turn = (9.8 * sin - cos * drive) / (2.0 / 3 - (0.05 / 1.1) * cos * cos)
    cart.x += 0.02 * cart.velocity
    cart.angle += 0.02 * cart.spin
    cart.velocity += 0.02 * (drive - (0.05 / 1.1) * turn * cos)
    cart.spin += 0.02 * turn
    table.agent.terminated = fabs(cart.x) > TRACK_END or fabs(cart.angle) > FALLEN
    add_noise(table)
    return 1.0 / table.setup.length


cdef inline double pendulum(Table* table, float torque) noexcept nogil:
    """A rod of 1 kg and 1 m, for 0.05 seconds."""
    cdef Body* rod = <Body*> table.reals
    cdef double cost = rod.angle * rod.angle + 0.1 * rod.spin * rod.spin + 0.001 * torque * torque
    cdef float drive = 3 * torque   # in float32, as in Gymnasium
    rod.spin = clip(rod.spin + (15 * sin_cos(rod.angle)[0] + drive) * 0.05, 8)
    rod.angle, rod.torque = wrapped(rod.angle + rod.spin * 0.05), torque
    add_noise(table)
    return (1 - cost * (2 / WORST_COST)) / table.setup.length


cdef inline void show_body(Table* table, float* out) noexcept nogil:
    cdef Body* body = <Body*> table.reals
    cdef double sin, cos
    if table.setup.task == CART_VELOCITIES and table.state.clock:  # it starts with positions
        out[0], out[1] = body.velocity, body.spin
    elif table.setup.task != PENDULUM:
        out[0] = clip(body.x + body.errors[0], 2 * TRACK_END)
        out[1] = clip(body.angle + body.errors[1], 2 * FALLEN)
    else:
        sin, cos = sin_cos(body.angle)
        out[0], out[1] = clip(cos + body.errors[0], 1), clip(sin + body.errors[1], 1)


# The bots, which see the whole state


cdef int steady_push(Table* table) noexcept nogil:
    cdef Body* cart = <Body*> table.reals
    return cart.angle + 0.3 * cart.spin + 0.03 * cart.x + 0.07 * cart.velocity > 0


cdef double swing_up(Body* rod) noexcept nogil:
    cdef double sin, cos
    sin, cos = sin_cos(rod.angle)
    if cos > 0.9 and fabs(sin) <= 0.4:
        return clip((-15 * sin - 10 * rod.angle - 6 * rod.spin) / 3, 2)
    return clip(-3 * (rod.spin * rod.spin / 2 + 15 * (cos - 1)) * copysign(1, rod.spin), 2)
