"""The rules that `ocean new NAME --file` writes, as one would write them by hand."""

cimport cython
from libc.stdlib cimport abs

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch
from ocean_envs.core.rng cimport Rng, below, chance

cdef enum:
    SIZE = 10
    GHOSTS = 2

cdef int[4][2] MOVES = [[0, -1], [1, 0], [0, 1], [-1, 0]]

ctypedef struct Place:
    int x, y

ctypedef struct Params:
    double ghost_speed


cdef inline void scatter(Place* place, Rng* rng) noexcept nogil:
    place.x = below(rng, SIZE)
    place.y = below(rng, SIZE)


@cython.final
cdef class Rules(Batch):
    cdef Place[::1] runners, coins
    cdef Place[:, ::1] ghosts
    cdef Params[:, ::1] params

    def allocate(self, game):
        self.runners = self.per_world("runners", <Place[:1]> LAYOUT)
        self.coins = self.per_world("coins", <Place[:1]> LAYOUT)
        self.ghosts = self.per_world("ghosts", <Place[:1]> LAYOUT, GHOSTS)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef int i
        self.runners[world] = Place(SIZE // 2, SIZE // 2)
        scatter(&self.coins[world], self.rng(world))
        for i in range(GHOSTS):
            self.ghosts[world, i] = Place(below(self.rng(world), SIZE), 0)

    cdef void step_world(self, int world) noexcept nogil:
        cdef Place* runner = &self.runners[world]
        cdef Place* coin = &self.coins[world]
        cdef Place* ghost
        cdef Agent* agent = &self.agents[world, 0]
        cdef int i, dx, dy, action = self.actions[world, 0]
        runner.x = min(max(runner.x + MOVES[action][0], 0), SIZE - 1)
        runner.y = min(max(runner.y + MOVES[action][1], 0), SIZE - 1)
        if abs(runner.x - coin.x) + abs(runner.y - coin.y) == 0:
            agent.reward += 1
            agent.score += 1
            scatter(coin, self.rng(world))
        for i in range(GHOSTS):
            ghost = &self.ghosts[world, i]
            if chance(self.rng(world), self.params[world, 0].ghost_speed):
                dx, dy = runner.x - ghost.x, runner.y - ghost.y
                if abs(dx) > abs(dy):
                    ghost.x += 1 if dx > 0 else -1
                elif dy:
                    ghost.y += 1 if dy > 0 else -1
            if abs(runner.x - ghost.x) + abs(runner.y - ghost.y) == 0:
                agent.terminated = True

    cdef void observe(self, int world, int seat, void* row) noexcept nogil:
        cdef float* out = <float*> row
        cdef int i, x = self.runners[world].x, y = self.runners[world].y
        cdef double size = SIZE
        out[0], out[1] = x / size, y / size
        out[2], out[3] = (self.coins[world].x - x) / size, (self.coins[world].y - y) / size
        for i in range(GHOSTS):
            out[4 + 2 * i] = (self.ghosts[world, i].x - x) / size
            out[5 + 2 * i] = (self.ghosts[world, i].y - y) / size


include "ocean_envs/core/inlined.pxi"
