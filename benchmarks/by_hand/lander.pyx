"""The rules of games/lander/env.py, as one would write them by hand."""

cimport cython
from libc.math cimport fabs, sqrt

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch
from ocean_envs.core.maths cimport clip
from ocean_envs.core.rng cimport Rng, below, uniform

include "ocean_envs/core/angles.pxi"

cdef enum:
    WIDTH = 40
    HEIGHT = 28
    SPAN = 2
    POINTS = 21

cdef const double DT = 0.05
cdef const double DRAG = 0.1

ctypedef struct Craft:
    double x, y, vx, vy, angle, spin, wind, mean_wind
    int burning, pad
    double ground[POINTS]

ctypedef struct Params:
    double gravity, thrust, torque, wind, gusts, roughness, fuel_cost


cdef inline double ground_at(Craft* craft, double x) noexcept nogil:
    cdef double place = min(max(x / SPAN, 0), POINTS - 1.001)
    cdef int left = <int> place
    return craft.ground[left] + (place - left) * (craft.ground[left + 1] - craft.ground[left])


cdef inline (double, double) from_pad(Craft* craft) noexcept nogil:
    return craft.x - SPAN * craft.pad, craft.y - 1 - craft.ground[craft.pad]


cdef inline double speed(Craft* craft) noexcept nogil:
    return sqrt(craft.vx * craft.vx + craft.vy * craft.vy)


cdef inline double trouble(Craft* craft) noexcept nogil:
    cdef double across, up
    across, up = from_pad(craft)
    return 0.3 * (sqrt(across * across + up * up) + speed(craft)) + fabs(craft.angle)


@cython.final
cdef class Rules(Batch):
    cdef Craft[::1] crafts
    cdef Params[:, ::1] params

    def allocate(self, game):
        self.crafts = self.per_world("state", <Craft[:1]> LAYOUT)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Craft* craft = &self.crafts[world]
        cdef Params* args = &self.params[world, 0]
        cdef Rng* rng = self.rng(world)
        cdef int i
        craft.pad = 2 + below(rng, POINTS - 4)
        cdef double height = uniform(rng, 2, 8)
        for i in range(POINTS):
            if i != craft.pad and i != craft.pad + 1:
                height = 6 + clip(height + uniform(rng, -1, 1) * args.roughness - 6, 5)
            craft.ground[i] = height
        craft.x = uniform(rng, 6, WIDTH - 6)
        craft.y, craft.vy, craft.spin, craft.burning = HEIGHT - 5, 0, 0, False
        craft.vx = uniform(rng, -2, 2)
        craft.angle = uniform(rng, -0.3, 0.3)
        craft.wind = craft.mean_wind = uniform(rng, -1, 1) * args.wind

    cdef void step_world(self, int world) noexcept nogil:
        cdef Craft* craft = &self.crafts[world]
        cdef Params* args = &self.params[world, 0]
        cdef Agent* agent = &self.agents[world, 0]
        cdef int side, burn = self.actions[world, 0] // 3, turn = self.actions[world, 0] % 3
        cdef double sin, cos, x, y, before = trouble(craft)
        cdef double gust = uniform(self.rng(world), -1, 1) * args.gusts
        craft.wind += 0.02 * (craft.mean_wind - craft.wind) + gust
        craft.spin += DT * (args.torque * (1 - turn) - craft.spin)
        craft.angle, craft.burning = wrapped(craft.angle + DT * craft.spin), burn
        sin, cos = sin_cos(craft.angle)
        craft.vx += DT * (DRAG * (craft.wind - craft.vx) - burn * args.thrust * sin)
        craft.vy += DT * (burn * args.thrust * cos - DRAG * craft.vy - args.gravity)
        craft.x += DT * craft.vx
        craft.y += DT * craft.vy
        agent.reward = before - trouble(craft) - burn * args.fuel_cost
        for side in range(-1, 2, 2):
            x, y = craft.x + side * cos + sin, craft.y + side * sin - cos
            if y <= ground_at(craft, x) or not (0 < x < WIDTH and y < HEIGHT):
                agent.terminated = True
        if agent.terminated:
            x, y = from_pad(craft)
            agent.score = speed(craft) < 1.5 and fabs(craft.angle) < 0.2 and fabs(x) <= 1 and y < 1
            agent.reward += 10 if agent.score else -10

    cdef void observe(self, int world, int seat, void* row) noexcept nogil:
        cdef Craft* craft = &self.crafts[world]
        cdef float* out = <float*> row
        cdef double across, up
        cdef int i
        across, up = from_pad(craft)
        out[0], out[1], out[2], out[3] = across / 10, up / 10, craft.vx / 5, craft.vy / 5
        out[4], out[5], out[6] = craft.angle, craft.spin, craft.wind / 10
        for i in range(5):
            out[7 + i] = (craft.y - 1 - ground_at(craft, craft.x + 2 * (i - 2))) / 10
        for i in range(12):
            out[i] = min(max(out[i], <float> -5), <float> 5)


include "ocean_envs/core/inlined.pxi"
