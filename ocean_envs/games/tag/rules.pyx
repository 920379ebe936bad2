"""The rules of Tag. env.py tells them in prose."""

cimport cython
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset

from ocean_envs.core.batch cimport LAYOUT, Batch, SeatHook
from ocean_envs.core.maths cimport clip
from ocean_envs.core.neighbours cimport MAX_NEAREST, SpatialHash
from ocean_envs.core.rng cimport Rng, below, uniform
from ocean_envs.core.sharing cimport each_seat

import numpy as np

from ocean_envs.core.observations import box_of, limits_of


cpdef enum Move:
    COAST
    UP
    RIGHT
    DOWN
    LEFT

THRUSTS = {
    Move.COAST: (0, 0),
    Move.UP: (0, 1),
    Move.RIGHT: (1, 0),
    Move.DOWN: (0, -1),
    Move.LEFT: (-1, 0),
}
if set(THRUSTS) != set(Move):
    raise ImportError("every Move needs a row in THRUSTS")

# The kinds of thing: the teams, and then the obstacles.
cdef enum:
    PREDATOR
    PREY
    NUM_TEAMS
    OBSTACLE = NUM_TEAMS
    NUM_KINDS

if (NUM_TEAMS, NUM_KINDS) != (2, 3):
    raise ImportError("a new kind needs a group in env.py, an index and slots in the observation")

cdef enum:
    ESCAPE_TRIES = 8    # guesses at a safe place for a caught prey

cdef const double DT = 0.1              # seconds in a step
cdef const double BOUNCE = 0.5          # the share of speed into something solid that comes back
cdef const double STIFFNESS = 5         # speed gained in a step for each unit of overlap
cdef const double SAFE_DISTANCE = 0.6   # from predators, where a caught prey reappears

LIMITS = {"dt": DT, "nearest": MAX_NEAREST}  # for env.py

ctypedef struct Vector:
    double x
    double y

VECTOR = [("x", float), ("y", float)]  # LAYOUT would take two doubles for a complex number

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

ctypedef struct Group:
    int first       # its seats, or its obstacles, run from `first` up to `end`
    int end
    int observed    # how many of it an agent sees

# An observation is the first of these, then a slot for each of the nearest of each kind.
ctypedef struct SeenSelf:
    float wall_x, wall_y, vx, vy, is_prey

ctypedef struct SeenBody:
    float present, x, y, vx, vy

ctypedef struct SeenObstacle:
    float present, x, y


def observation_space(config, speed):
    """Every field needs its range."""
    far, flag = config.vision, (0, 1)
    own = limits_of(<SeenSelf[:1]> LAYOUT, wall_x=1, wall_y=1, vx=speed, vy=speed, is_prey=flag)
    body = limits_of(<SeenBody[:1]> LAYOUT, present=flag, x=far, y=far, vx=speed, vy=speed)
    obstacle = limits_of(<SeenObstacle[:1]> LAYOUT, present=flag, x=far, y=far)
    bodies = config.observed_predators + config.observed_prey
    return box_of(own, *[body] * bodies, *[obstacle] * config.observed_obstacles)


# By action, because a branch on a random action is slow.
cdef Vector[::1] THRUST_OF = np.array([THRUSTS[move] for move in Move], VECTOR)


@cython.final
cdef class TagRules(Batch):
    cdef double half_size, vision
    cdef bint continuous
    cdef Group groups[NUM_KINDS]
    cdef Body[:, ::1] bodies
    cdef Vector[:, ::1] obstacles
    cdef Params[:, ::1] params
    # For index.pxi, which finds who is near whom.
    cdef SpatialHash[:, ::1] hashes
    cdef Py_ssize_t hash_starts[NUM_KINDS]
    cdef double[::1] clearances
    cdef int32_t[:, :, ::1] found

    def allocate(self, game):
        self.half_size, self.vision = game.size / 2, game.config.vision
        self.continuous = game.config.continuous
        for kind, (members, observed) in zip((PREDATOR, PREY, OBSTACLE), game.groups, strict=True):
            self.groups[kind] = Group(members.start, members.stop, observed)
        arena = (-self.half_size, self.half_size)
        bounds = {"x": arena, "y": arena, "grip": (0, 1)}
        self.bodies = self.per_seat("bodies", <Body[:1]> LAYOUT, bounds=bounds)
        self.obstacles = self.per_world("obstacles", VECTOR, self.groups[OBSTACLE].end)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        allocate_index(self)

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
        index_obstacles(self, world)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Body* body = &self.bodies[world, seat]
        cdef double radius = radius_of(&self.params[world, 0], self.team(seat))
        cdef double limit = self.half_size - radius
        body.x = uniform(self.rng(world), -limit, limit)
        body.y = uniform(self.rng(world), -limit, limit)
        body.vx, body.vy, body.grip = 0, 0, 1
        self.keep_clear(world, seat, radius)

    cdef void refresh(self, int world) noexcept nogil:
        index_bodies(self, world)
        index_obstacles(self, world)

    cdef void step_world(self, int world) noexcept nogil:
        """What `each_seat` calls may run on threads: it writes to its seat alone, with no `rng`."""
        each_seat(self, world, <SeatHook> TagRules.move)
        index_bodies(self, world)  # searches find bodies where they were when last indexed
        self.meet(world)
        if self.params[world, 0].distance_reward:
            each_seat(self, world, <SeatHook> TagRules.reward_distance)

    cdef void meet(self, int world) noexcept nogil:
        cdef double reach = catching_distance(&self.params[world, 0])
        cdef int seat, catches = 0
        each_seat(self, world, <SeatHook> TagRules.collide)
        for seat in range(self.groups[PREY].first, self.groups[PREY].end):
            if neighbours(self, world, seat, PREDATOR, reach):
                self.reward_catch(world, seat)
                self.escape(world, seat)
                catches += 1
        if catches:
            index_team(self, world, PREY)

    cdef inline void move(self, int world, int seat) noexcept nogil:
        cdef int team = self.team(seat)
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
        self.keep_clear(world, seat, radius_of(params, team))

    cdef inline Vector thrust(self, int world, int seat) noexcept nogil:
        if not self.agents[world, seat].playing:
            return Vector(0, 0)
        if self.continuous:
            return shortened(self.controls[world, seat, 0], self.controls[world, seat, 1], 1)
        return THRUST_OF[self.actions[world, seat]]

    cdef inline void keep_clear(self, int world, int seat, double radius) noexcept nogil:
        """Bounces a body out of a wall, or the one obstacle, that it has entered."""
        cdef Body* body = &self.bodies[world, seat]
        cdef double reach = radius + self.params[world, 0].obstacle_radius
        cdef double limit = self.half_size - radius
        if things_near(self, world, seat, OBSTACLE, reach):
            bounce_off(body, self.obstacles[world, found_by(self, world, seat)[0]], reach)
        if fabs(body.x) > limit:
            body.x, body.vx = (limit if body.x > 0 else -limit), -BOUNCE * body.vx
        if fabs(body.y) > limit:
            body.y, body.vy = (limit if body.y > 0 else -limit), -BOUNCE * body.vy

    cdef inline void collide(self, int world, int seat) noexcept nogil:
        """Lets the bodies that overlap this one push it.

        Pushes read positions and change only velocities, so the order of seats decides nothing.
        """
        cdef Body* body = &self.bodies[world, seat]
        cdef Params* params = &self.params[world, 0]
        cdef double radius = radius_of(params, self.team(seat))
        cdef double squeeze = self.push(world, seat, PREDATOR, radius + params.predator_radius, 0)
        squeeze = self.push(world, seat, PREY, radius + params.prey_radius, squeeze)
        cdef Vector velocity
        # Squeezed bodies lose their thrust, so a crowd of any size cannot crush its middle.
        if squeeze:
            body.grip = max(1 - squeeze / radius, 0.0)
            velocity = shortened(body.vx, body.vy, speed_of(params, self.team(seat)))
            body.vx, body.vy = velocity.x, velocity.y

    cdef inline double push(
        self, int world, int seat, int team, double touching, double squeeze
    ) noexcept nogil:
        """A team's push on one seat. Returns `squeeze` with their overlaps added."""
        cdef int other, i
        for i in range(neighbours(self, world, seat, team, touching)):
            other = found_by(self, world, seat)[i]
            squeeze += push_apart(
                &self.bodies[world, seat], &self.bodies[world, other], touching, seat > other
            )
        return squeeze

    cdef void reward_catch(self, int world, int prey) noexcept nogil:
        cdef Params* params = &self.params[world, 0]
        cdef int32_t[MAX_NEAREST] pack
        cdef double far = max(self.vision, catching_distance(params))
        cdef int i, count = nearest_of(self, world, prey, PREDATOR, far, params.pack_size, pack)
        self.agents[world, prey].reward += params.caught_reward
        self.agents[world, prey].score -= 1
        for i in range(count):
            self.agents[world, pack[i]].reward += params.assist_reward if i else params.catch_reward
            self.agents[world, pack[i]].score += i == 0

    cdef void escape(self, int world, int prey) noexcept nogil:
        for _ in range(ESCAPE_TRIES):
            self.spawn(world, prey)
            if not things_near(self, world, prey, PREDATOR, SAFE_DISTANCE):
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

    # What an agent sees. Each part gives the place where the next one starts.

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        out = self.see_self(world, seat, <SeenSelf*> out)
        out = self.see_team(world, seat, PREDATOR, <SeenBody*> out)
        out = self.see_team(world, seat, PREY, <SeenBody*> out)
        self.see_obstacles(world, seat, <SeenObstacle*> out)

    cdef inline void* see_self(self, int world, int seat, SeenSelf* seen) noexcept nogil:
        cdef Body* body = &self.bodies[world, seat]
        seen.wall_x = wall_nearness(body.x, self.half_size)
        seen.wall_y = wall_nearness(body.y, self.half_size)
        seen.vx, seen.vy, seen.is_prey = body.vx, body.vy, self.team(seat) == PREY
        return seen + 1

    cdef inline void* see_team(self, int world, int seat, int team, SeenBody* seen) noexcept nogil:
        cdef Body* body = &self.bodies[world, seat]
        cdef Body* other
        cdef int32_t[MAX_NEAREST] found
        cdef int i, slots = self.groups[team].observed
        cdef int count = self.look(world, seat, team, slots, found)
        for i in range(slots):
            if i < count:
                other = &self.bodies[world, found[i]]
                seen[i].present, seen[i].x, seen[i].y = 1, other.x - body.x, other.y - body.y
                seen[i].vx, seen[i].vy = other.vx, other.vy
            else:
                memset(&seen[i], 0, sizeof(SeenBody))
        return seen + slots

    cdef inline void* see_obstacles(self, int world, int seat, SeenObstacle* seen) noexcept nogil:
        cdef Body* body = &self.bodies[world, seat]
        cdef Vector* other
        cdef int32_t[MAX_NEAREST] found
        cdef int i, slots = self.groups[OBSTACLE].observed
        cdef int count = self.look(world, seat, OBSTACLE, slots, found)
        for i in range(slots):
            if i < count:
                other = &self.obstacles[world, found[i]]
                seen[i].present, seen[i].x, seen[i].y = 1, other.x - body.x, other.y - body.y
            else:
                memset(&seen[i], 0, sizeof(SeenObstacle))
        return seen + slots

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        """x, y, vx and vy of each predator and then each prey, then x and y of each obstacle."""
        cdef float* state = <float*> out
        cdef Body* body
        cdef int team, i
        for team in range(<int> NUM_TEAMS):
            for i in range(self.groups[team].first, self.groups[team].end):
                body = &self.bodies[world, i]
                state[0], state[1] = body.x / self.half_size, body.y / self.half_size
                state[2], state[3] = body.vx, body.vy
                state += 4
        for i in range(self.groups[OBSTACLE].end):
            state[2 * i] = self.obstacles[world, i].x / self.half_size
            state[2 * i + 1] = self.obstacles[world, i].y / self.half_size

    cdef inline int look(
        self, int world, int seat, int kind, int wanted, int32_t* found
    ) noexcept nogil:
        """Lists the nearest of one kind that a seat can see, and counts them."""
        return nearest_of(self, world, seat, kind, self.vision, wanted, found)

    cdef inline int team(self, int seat) noexcept nogil:
        return PREY if self.groups[PREY].first <= seat < self.groups[PREY].end else PREDATOR

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return BOT_MOVES[best_way(self, world, seat, STRAIGHT_WAYS)]

    cdef void bot_controls(self, int world, int seat, float* controls) noexcept nogil:
        cdef Vector thrust = BOT_THRUSTS[best_way(self, world, seat, ALL_WAYS)]
        controls[0], controls[1] = thrust.x, thrust.y


cdef inline double catching_distance(Params* params) noexcept nogil:
    """A prey is caught when a predator's centre is nearer than this to its own."""
    return params.predator_radius + params.prey_radius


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


cdef double push_apart(Body* body, Body* other, double reach, bint right) noexcept nogil:
    """Speeds `body` away from `other` like a spring, and returns their overlap.

    Of two in the very same place, one goes `right`.
    """
    cdef double overlap = reach - length(body.x - other.x, body.y - other.y)
    cdef Vector away = direction(body.x - other.x, body.y - other.y, 1 if right else -1)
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


include "index.pxi"
include "bot.pxi"

# Compiles the core's loop together with these rules, which is faster.
ctypedef TagRules Rules
cdef enum:
    SEATS = 0   # any number
include "ocean_envs/core/rules.pxi"
