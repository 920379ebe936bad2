"""The rules of games/cartpole/env.py, as one would write them by hand."""

cimport cython
from libc.math cimport fabs

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch
from ocean_envs.core.maths cimport sine_and_cosine
from ocean_envs.core.observations cimport keep_within
from ocean_envs.core.rng cimport uniform

from ocean_envs.core.observations import limits_of


cpdef enum Push:
    LEFT
    RIGHT

cdef double[2] PUSHES = [-1, 1]                 # the direction of each

cdef const double DT = 0.02                     # seconds in a step
cdef const double TRACK_END = 2.4               # metres from the middle
cdef const double FALLEN = 0.20943951023931953  # 12 degrees from upright, in radians
cdef const double TOP_SPEED = 20                # the most that an observation shows
cdef const double START = 0.05                  # each part of the state starts this near zero

ctypedef struct Cart:
    double x
    double velocity
    double angle
    double spin

# The core fills these in from the arguments of the same names, at the start of each episode.
ctypedef struct Params:
    double cart_mass
    double pole_mass
    double pole_length
    double gravity
    double force
    double step_reward
    double fall_reward

# The observation, and the most that it shows of each field.
ctypedef struct Seen:
    float x
    float velocity
    float angle
    float spin

cdef const float[:, ::1] SEEN_LIMITS = limits_of(
    <Seen[:1]> LAYOUT, x=2 * TRACK_END, velocity=TOP_SPEED, angle=2 * FALLEN, spin=TOP_SPEED
)


@cython.final
cdef class Rules(Batch):
    cdef Cart[::1] carts
    cdef Params[:, ::1] params

    def allocate(self, game):
        self.carts = self.per_world("carts", <Cart[:1]> LAYOUT, bounds=(-1e12, 1e12))
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Cart* cart = &self.carts[world]
        cart.x = uniform(self.rng(world), -START, START)
        cart.velocity = uniform(self.rng(world), -START, START)
        cart.angle = uniform(self.rng(world), -START, START)
        cart.spin = uniform(self.rng(world), -START, START)

    cdef void step_world(self, int world) noexcept nogil:
        cdef Cart* cart = &self.carts[world]
        cdef Agent* agent = &self.agents[world, 0]
        cdef Params* params = &self.params[world, 0]
        push(cart, params, params.force * PUSHES[self.actions[world, 0]])
        agent.score += 1
        agent.reward += params.step_reward
        if fabs(cart.x) > TRACK_END or fabs(cart.angle) > FALLEN:
            agent.reward += params.fall_reward
            agent.terminated = True

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef Cart* cart = &self.carts[world]
        cdef Seen* seen = <Seen*> out
        seen.x = cart.x
        seen.velocity = cart.velocity
        seen.angle = cart.angle
        seen.spin = cart.spin
        keep_within(seen, sizeof(Seen), &SEEN_LIMITS[0, 0])


cdef inline void push(Cart* cart, Params* params, double force) noexcept nogil:
    """One Euler step of a uniform rod hinged on a cart, with no friction."""
    cdef double sin, cos
    sin, cos = sine_and_cosine(cart.angle)
    cdef double pole_mass = params.pole_mass, total_mass = params.cart_mass + pole_mass
    cdef double radius = params.pole_length / 2
    cdef double drive = force + pole_mass * radius * cart.spin * cart.spin * sin
    cdef double topple = params.gravity * sin
    cdef double scale = DT / (4.0 / 3 * total_mass * radius - pole_mass * radius * (cos * cos))
    cart.x += DT * cart.velocity
    cart.angle += DT * cart.spin
    cart.velocity += (4.0 / 3 * drive - pole_mass * cos * topple) * radius * scale
    cart.spin += (total_mass * topple - cos * drive) * scale


include "ocean_envs/core/inlined.pxi"
