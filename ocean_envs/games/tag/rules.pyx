"""The rules of Tag. env.py tells them in prose."""

cimport cython
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, uint64_t

from ocean_envs.core.batch cimport LAYOUT, Batch
from ocean_envs.core.maths cimport clip
from ocean_envs.core.neighbours cimport (
    FEW_POINTS, MAX_NEAREST, NOBODY, SpatialHash, clear_hash, hash_words, insert, nearest,
    sort_hash, within,
)
from ocean_envs.core.rng cimport Rng, below, uniform

import numpy as np


cpdef enum Move:
    COAST
    UP
    RIGHT
    DOWN
    LEFT

# The kinds of thing. The first two are the teams.
cdef enum:
    PREDATOR
    PREY
    OBSTACLE
    NUM_TEAMS = OBSTACLE

cdef enum:
    ESCAPE_TRIES = 8    # guesses at a safe place for a caught prey

cdef const double DT = 0.1              # seconds in a step
cdef const double BOUNCE = 0.5          # the share of speed into something solid that comes back
cdef const double STIFFNESS = 5         # speed gained in a step for each unit of overlap
cdef const double SAFE_DISTANCE = 0.6   # from predators, where a caught prey reappears

# The moves in the order of `Move`, then the diagonals, which only continuous bots use.
cdef double[9] MOVE_X = [0, 0, 1, 0, -1, 0.7071, 0.7071, -0.7071, -0.7071]
cdef double[9] MOVE_Y = [0, 1, 0, -1, 0, 0.7071, -0.7071, -0.7071, 0.7071]

ctypedef struct Vector:
    double x
    double y

ctypedef struct Body:
    double x
    double y
    double vx
    double vy
    double grip     # the share of its thrust that works: 1 when free, 0 in a crush

ctypedef struct Params:
    double predator_speed
    double prey_speed
    double predator_acceleration
    double prey_acceleration
    double predator_radius
    double prey_radius
    double obstacle_radius
    double drag
    double catch_reward
    double assist_reward
    double caught_reward
    double distance_reward
    int32_t pack_size

# An observation is the first of these, then a slot for each of the nearest of each kind.
ctypedef struct SeenSelf:
    float wall_x, wall_y, vx, vy, team

ctypedef struct SeenBody:
    float present, x, y, vx, vy

ctypedef struct SeenObstacle:
    float present, x, y

ctypedef struct Group:
    int first       # its seats, or its obstacles, run from `first` up to `end`
    int end
    int observed    # how many of it an agent sees
    int offset      # of its spatial hash in a world's block


@cython.final
cdef class TagRules(Batch):
    cdef double half_size, vision
    cdef bint continuous
    cdef Group groups[3]
    cdef Body[:, ::1] bodies
    cdef Vector[:, ::1] obstacles
    cdef Params[:, ::1] params
    cdef uint64_t[:, ::1] hashes
    cdef int32_t[:, ::1] found, caught

    def allocate(self, game):
        cdef int kind, words = 0
        self.half_size, self.vision = game.size / 2, game.config.vision
        self.continuous = game.config.continuous
        for kind, (members, observed) in enumerate(game.groups):
            self.groups[kind] = Group(members.start, members.stop, observed, words)
            words += hash_words(len(members))
        count = self.groups[OBSTACLE].end
        self.bodies = self.per_seat("bodies", <Body[:1]> LAYOUT)
        self.obstacles = self.per_world("obstacles", [("x", float), ("y", float)], count)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        self.hashes = self.scratch(np.uint64, words)
        self.found = self.scratch(np.int32, max(self.num_seats, count))
        self.caught = self.scratch(np.int32, self.num_seats)

    cdef void reset_world(self, int world) noexcept nogil:
        # Each obstacle has a square plot to itself, with a margin through which any body fits.
        cdef Params* params = &self.params[world, 0]
        cdef Rng* rng = self.rng(world)
        cdef int plot, placed = 0, side = <int> (2 * self.half_size)
        cdef double half = self.half_size, width = 2 * half / side
        cdef double margin = 2 * max(params.predator_radius, params.prey_radius)
        cdef double play = max(width / 2 - params.obstacle_radius - margin, 0.0)
        cdef Vector* obstacle
        for plot in range(side * side):
            if below(rng, side * side - plot) < self.groups[OBSTACLE].end - placed:
                obstacle = &self.obstacles[world, placed]
                obstacle.x = (plot % side + 0.5) * width - half + uniform(rng, -play, play)
                obstacle.y = (plot // side + 0.5) * width - half + uniform(rng, -play, play)
                placed += 1
        self.index_obstacles(world)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Body* body = &self.bodies[world, seat]
        cdef double radius = radius_of(&self.params[world, 0], self.team(seat))
        cdef double limit = self.half_size - radius
        body.x = uniform(self.rng(world), -limit, limit)
        body.y = uniform(self.rng(world), -limit, limit)
        body.vx, body.vy, body.grip = 0, 0, 1
        self.keep_clear(world, body, radius)

    cdef void refresh(self, int world) noexcept nogil:
        self.index_team(world, PREDATOR)
        self.index_team(world, PREY)
        self.index_obstacles(world)

    cdef void step_world(self, int world) noexcept nogil:
        cdef int team, seat
        for team in range(<int> NUM_TEAMS):
            for seat in range(self.groups[team].first, self.groups[team].end):
                self.move(world, seat, team)
            self.index_team(world, team)
        if self.may_touch(world):
            self.meet(world)
        if self.params[world, 0].distance_reward:
            for seat in range(self.num_seats):
                self.reward_distance(world, seat)

    cdef inline bint may_touch(self, int world) noexcept nogil:
        """False only if no bodies overlap. Among a few that is usual, and quick to tell."""
        cdef Body* bodies = &self.bodies[world, 0]
        cdef Params* params = &self.params[world, 0]
        cdef double x, y, reach = 2 * max(params.predator_radius, params.prey_radius)
        cdef int seat, other
        if self.num_seats > FEW_POINTS:
            return True
        for seat in range(self.num_seats):
            for other in range(seat):
                x, y = bodies[seat].x - bodies[other].x, bodies[seat].y - bodies[other].y
                if x * x + y * y < reach * reach:
                    return True
        return False

    cdef void meet(self, int world) noexcept nogil:
        cdef int team, seat, i, catches = 0
        # Pushes read positions and change only velocities, so the order of seats decides nothing.
        for team in range(<int> NUM_TEAMS):
            for seat in range(self.groups[team].first, self.groups[team].end):
                if self.collide(world, seat, team):
                    self.caught[world, catches] = seat
                    catches += 1
        if catches:
            for i in range(catches):
                self.reward_catch(world, self.caught[world, i])
                self.escape(world, self.caught[world, i])
            self.index_team(world, PREY)

    cdef inline void move(self, int world, int seat, int team) noexcept nogil:
        cdef Body* body = &self.bodies[world, seat]
        cdef Params* params = &self.params[world, 0]
        cdef Vector thrust = self.thrust(world, seat)
        cdef double push = acceleration_of(params, team) * DT * body.grip
        cdef Vector velocity = shortened(
            body.vx * (1 - params.drag) + thrust.x * push,
            body.vy * (1 - params.drag) + thrust.y * push,
            speed_of(params, team),
        )
        body.vx, body.vy, body.grip = velocity.x, velocity.y, 1
        body.x += velocity.x * DT
        body.y += velocity.y * DT
        self.keep_clear(world, body, radius_of(params, team))

    cdef inline Vector thrust(self, int world, int seat) noexcept nogil:
        if not self.agents[world, seat].playing:
            return Vector(0, 0)
        if self.continuous:
            return shortened(self.controls[world, seat, 0], self.controls[world, seat, 1], 1)
        return Vector(MOVE_X[self.actions[world, seat]], MOVE_Y[self.actions[world, seat]])

    cdef inline void keep_clear(self, int world, Body* body, double radius) noexcept nogil:
        """Bounces a body out of any obstacle or wall that it has entered."""
        cdef double reach = radius + self.params[world, 0].obstacle_radius
        cdef double limit = self.half_size - radius
        cdef int32_t* found = &self.found[world, 0]
        if within(self.near(world, OBSTACLE), body.x, body.y, reach, NOBODY, found):
            bounce_off(body, self.obstacles[world, found[0]], reach)
        if fabs(body.x) > limit:
            body.x, body.vx = (limit if body.x > 0 else -limit), -BOUNCE * body.vx
        if fabs(body.y) > limit:
            body.y, body.vy = (limit if body.y > 0 else -limit), -BOUNCE * body.vy

    cdef inline bint collide(self, int world, int seat, int team) noexcept nogil:
        """Lets the bodies that overlap this one push it. True if it is a prey and is caught."""
        cdef Body* body = &self.bodies[world, seat]
        cdef Params* params = &self.params[world, 0]
        cdef int32_t* found = &self.found[world, 0]
        cdef int others, i
        cdef double reach, squeeze = 0, radius = radius_of(params, team)
        cdef bint caught = False
        cdef Vector velocity
        for others in range(<int> NUM_TEAMS):
            reach = radius + radius_of(params, others)
            for i in range(within(self.near(world, others), body.x, body.y, reach, seat, found)):
                squeeze += push_apart(body, &self.bodies[world, found[i]], reach)
                caught |= team == PREY and others == PREDATOR
        # Squeezed bodies lose their thrust, so a crowd of any size cannot crush its middle.
        if squeeze:
            body.grip = max(1 - squeeze / radius, 0.0)
            velocity = shortened(body.vx, body.vy, speed_of(params, team))
            body.vx, body.vy = velocity.x, velocity.y
        return caught

    cdef void reward_catch(self, int world, int prey) noexcept nogil:
        cdef Params* params = &self.params[world, 0]
        cdef int32_t[MAX_NEAREST] pack
        cdef int i, count = self.look(world, prey, PREDATOR, params.pack_size, pack)
        self.agents[world, prey].reward += params.caught_reward
        self.agents[world, prey].score -= 1
        for i in range(count):
            self.agents[world, pack[i]].reward += params.assist_reward if i else params.catch_reward
            self.agents[world, pack[i]].score += i == 0

    cdef void escape(self, int world, int prey) noexcept nogil:
        cdef Body* body = &self.bodies[world, prey]
        cdef SpatialHash* predators = self.near(world, PREDATOR)
        for _ in range(ESCAPE_TRIES):
            self.spawn(world, prey)
            if not within(predators, body.x, body.y, SAFE_DISTANCE, NOBODY, &self.found[world, 0]):
                return

    cdef void reward_distance(self, int world, int seat) noexcept nogil:
        cdef Body* bodies = &self.bodies[world, 0]
        cdef int32_t other
        cdef int team = self.team(seat)
        cdef double distance = self.vision
        if self.look(world, seat, opponents(team), 1, &other):
            distance = length(bodies[other].x - bodies[seat].x, bodies[other].y - bodies[seat].y)
        distance *= self.params[world, 0].distance_reward
        self.agents[world, seat].reward += distance if team == PREY else -distance

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef Body* body = &self.bodies[world, seat]
        cdef SeenSelf* own = <SeenSelf*> out
        own.wall_x = wall_nearness(body.x, self.half_size)
        own.wall_y = wall_nearness(body.y, self.half_size)
        own.vx, own.vy, own.team = body.vx, body.vy, self.team(seat)
        cdef SeenBody* predators = <SeenBody*> (own + 1)
        cdef SeenBody* prey = predators + self.groups[PREDATOR].observed
        self.see_team(world, seat, PREDATOR, predators)
        self.see_team(world, seat, PREY, prey)
        self.see_obstacles(world, seat, <SeenObstacle*> (prey + self.groups[PREY].observed))

    cdef inline void see_team(self, int world, int seat, int team, SeenBody* seen) noexcept nogil:
        cdef Body* body = &self.bodies[world, seat]
        cdef Body* other
        cdef int32_t[MAX_NEAREST] found
        cdef int i, count = self.look(world, seat, team, self.groups[team].observed, found)
        for i in range(self.groups[team].observed):
            if i < count:
                other = &self.bodies[world, found[i]]
                seen[i] = SeenBody(1, other.x - body.x, other.y - body.y, other.vx, other.vy)
            else:
                seen[i] = SeenBody(0, 0, 0, 0, 0)

    cdef inline void see_obstacles(self, int world, int seat, SeenObstacle* seen) noexcept nogil:
        cdef Body* body = &self.bodies[world, seat]
        cdef Vector* obstacle
        cdef int32_t[MAX_NEAREST] found
        cdef int i, count = self.look(world, seat, OBSTACLE, self.groups[OBSTACLE].observed, found)
        for i in range(self.groups[OBSTACLE].observed):
            if i < count:
                obstacle = &self.obstacles[world, found[i]]
                seen[i] = SeenObstacle(1, obstacle.x - body.x, obstacle.y - body.y)
            else:
                seen[i] = SeenObstacle(0, 0, 0)

    # Who is where.

    cdef inline int team(self, int seat) noexcept nogil:
        return self.groups[PREY].first <= seat < self.groups[PREY].end

    cdef inline int look(
        self, int world, int seat, int kind, int wanted, int32_t* found
    ) noexcept nogil:
        """Lists the nearest of one kind that a seat can see, and counts them."""
        cdef Body* body = &self.bodies[world, seat]
        cdef int skip = NOBODY if kind == OBSTACLE else seat
        return nearest(self.near(world, kind), body.x, body.y, self.vision, skip, wanted, found)

    cdef inline SpatialHash* near(self, int world, int kind) noexcept nogil:
        return <SpatialHash*> &self.hashes[world, self.groups[kind].offset]

    cdef inline void index_team(self, int world, int team) noexcept nogil:
        cdef Group* group = &self.groups[team]
        cdef SpatialHash* near = self.near(world, team)
        cdef int seat
        clear_hash(near)
        for seat in range(group.first, group.end):
            insert(near, seat, self.bodies[world, seat].x, self.bodies[world, seat].y)
        sort_hash(near)

    cdef void index_obstacles(self, int world) noexcept nogil:
        cdef SpatialHash* near = self.near(world, OBSTACLE)
        cdef int i
        clear_hash(near)
        for i in range(self.groups[OBSTACLE].end):
            insert(near, i, self.obstacles[world, i].x, self.obstacles[world, i].y)
        sort_hash(near)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return best_move(self, world, seat, LEFT)

    cdef void bot_controls(self, int world, int seat, float* controls) noexcept nogil:
        cdef int move = best_move(self, world, seat, 8)
        controls[0], controls[1] = MOVE_X[move], MOVE_Y[move]


cdef inline int opponents(int team) noexcept nogil:
    return PREY if team == PREDATOR else PREDATOR


cdef inline double speed_of(Params* params, int team) noexcept nogil:
    return params.prey_speed if team == PREY else params.predator_speed


cdef inline double acceleration_of(Params* params, int team) noexcept nogil:
    return params.prey_acceleration if team == PREY else params.predator_acceleration


cdef inline double radius_of(Params* params, int team) noexcept nogil:
    return params.prey_radius if team == PREY else params.predator_radius


cdef inline double length(double x, double y) noexcept nogil:
    return sqrt(x * x + y * y)


cdef inline Vector shortened(double x, double y, double limit) noexcept nogil:
    """The vector, cut to a length of `limit` if it is longer."""
    cdef double scale = 1
    if x * x + y * y > limit * limit:
        scale = limit / length(x, y)
    return Vector(x * scale, y * scale)


cdef inline Vector direction(double x, double y, double otherwise) noexcept nogil:
    """The vector at a length of 1, or (`otherwise`, 0) if it is too short to point anywhere."""
    cdef double size = length(x, y)
    return Vector(x / size, y / size) if size > 1e-9 else Vector(otherwise, 0)


cdef double push_apart(Body* body, Body* other, double reach) noexcept nogil:
    """Speeds `body` away from `other` like a spring, and returns their overlap."""
    cdef double overlap = reach - length(body.x - other.x, body.y - other.y)
    cdef Vector away = direction(body.x - other.x, body.y - other.y, 1 if body > other else -1)
    body.vx += away.x * overlap * STIFFNESS
    body.vy += away.y * overlap * STIFFNESS
    return overlap


cdef void bounce_off(Body* body, Vector centre, double reach) noexcept nogil:
    cdef Vector away = direction(body.x - centre.x, body.y - centre.y, 1)
    cdef double inward = min(body.vx * away.x + body.vy * away.y, 0.0)
    body.x, body.y = centre.x + away.x * reach, centre.y + away.y * reach
    body.vx -= (1 + BOUNCE) * inward * away.x
    body.vy -= (1 + BOUNCE) * inward * away.y


cdef inline double wall_nearness(double place, double half_size) noexcept nogil:
    """0 when a unit or more from both walls, and -1 or 1 at them. It means the same at any size."""
    return place - clip(place, half_size - 1)


include "bot.pxi"

# Compiles the core's loop together with these rules, which is faster.
ctypedef TagRules Rules
include "ocean_envs/core/inlined.pxi"
