"""The rules of Drone, in SI units, with x forward, y left and z up. env.py tells them in prose.

flight.pxi has the physics of one drone.
"""

cimport cython
from libc.math cimport INFINITY, M_PI
from libc.stdint cimport int32_t, uint64_t

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch, Columns, SeatHook
from ocean_envs.core.maths cimport (
    Axes, Quaternion, Vector, about_z, axes_of, length, minus, noise, noise_vector, plus,
    seen_from, times, turned, uniform_vector, vector,
)
from ocean_envs.core.neighbours cimport SpatialHash, hash_words
from ocean_envs.core.observations cimport keep_within
from ocean_envs.core.rng cimport Rng, uniform
from ocean_envs.core.sharing cimport allow_sharing, each_seat

import numpy as np

from ocean_envs.core.observations import box_of, limits_of

cdef const double DT = 0.02             # seconds in a step
cdef const double GRAVITY = 9.81
cdef const double YAW_INERTIA = 1.6     # times the inertia in roll or pitch
cdef const double YAW_LEVER = 0.13      # a rotor's twist is its thrust times this share of the arm
cdef const double RADIUS = 1.5          # of the sphere that collides, in arms
cdef const double GUST_SECONDS = 1      # how long a gust lasts
cdef const double MAX_SPIN = 25         # about each axis

cdef const double LOWEST = 1.5          # height of a target
cdef const double HIGHEST = 3
cdef const double LEG = 1.5             # the next waypoint is this near along each axis
cdef const double LEASH = 4             # a drone further than this from its target is lost
cdef const double ON_TARGET = 0.1       # for the score of hovering
cdef const double SIGHT = 1.5           # how far away another drone can be noticed
cdef const double NEAR = 1.5            # two that end a step this near may have collided in it

cpdef enum Task:
    HOVER
    WAYPOINTS

# The entries of an action.
cdef enum:
    FRONT_RIGHT
    BACK_RIGHT
    BACK_LEFT
    FRONT_LEFT
    MOTORS

cdef enum:
    HISTORY = 8     # commands that are kept, for the delay

# For env.py and looks.py.
MOTOR_ORDER = {
    "front right": FRONT_RIGHT,
    "back right": BACK_RIGHT,
    "back left": BACK_LEFT,
    "front left": FRONT_LEFT,
}
LIMITS = {
    "dt": DT,
    "spin": MAX_SPIN,
    "gust_seconds": GUST_SECONDS,
    "on_target": ON_TARGET,
    "motors": MOTORS,
    "history": HISTORY,
}

# A drone's body as it is now: at its scale, and with any payload or damage.
ctypedef struct Craft:
    double mass
    double inertia
    double arm_length
    double drag
    double max_thrusts[MOTORS]

ctypedef struct Drone:
    Craft craft
    Vector position
    Vector velocity
    Quaternion attitude
    Vector spin             # about its own axes
    double thrusts[MOTORS]
    Vector felt             # its acceleration in the last step, but for gravity
    Vector target
    Vector wind
    Vector gust             # in standard deviations
    double lag_left         # the share of a change of command that is still to come after a step
    double lag_mean         # the same, on average during that step
    uint64_t noise_seed     # of this step's sensor noise
    uint64_t latest         # how many commands it has been given

ctypedef struct Command:
    float motors[MOTORS]

# What happens to a drone during one step.
ctypedef struct Flight:
    double thrusts[MOTORS]  # on average
    Vector move             # how far it goes

# Another drone, relative to this one, at the end of the last step.
ctypedef struct Sighting:
    Vector offset
    Vector velocity
    double closeness        # 1 in the same place, 0 at the edge of sight and for nobody

ctypedef struct Params:
    double mass
    double inertia
    double arm_length
    double max_thrust
    double motor_lag
    double drag
    double wind
    double gusts
    double sensor_noise
    double difficulty
    double waypoint_radius
    double hover_reward
    double progress_reward
    double waypoint_reward
    double spin_reward
    double crash_reward
    int32_t action_delay
    int32_t task
    double scale
    double front_right, back_right, back_left, front_left
    double payload
    double payload_time
    double damage
    double damage_time
    int32_t damaged_motor

# An observation is `Senses`, then a `SeenDrone` for each neighbour. A field is a float, an array
# of floats or a `Reading`, and is clipped to the limit that it is given here.
ctypedef struct Reading:
    float x, y, z           # in the drone's own frame

ctypedef struct Senses:
    Reading target
    Reading velocity
    Reading up
    Reading spin
    Reading felt
    float height
    float command[MOTORS]

cdef const float[:, ::1] SENSES_LIMITS = limits_of(
    <Senses[:1]> LAYOUT,
    target=LEASH + 1,
    velocity=20,
    up=1,
    spin=MAX_SPIN,
    felt=50,
    height=HIGHEST + LEASH + 1,
    command=1,
)

ctypedef struct SeenDrone:
    Reading offset
    Reading velocity
    float closeness

cdef const float[:, ::1] SEEN_DRONE_LIMITS = limits_of(
    <SeenDrone[:1]> LAYOUT, offset=SIGHT, velocity=20, closeness=1
)


# The global state has one of these for each seat, with no noise.
ctypedef struct DroneState:
    float flying
    Reading position, target, velocity, spin
    float w             # its attitude, as a quaternion
    Reading axis

cdef const float[:, ::1] STATE_LIMITS = limits_of(
    <DroneState[:1]> LAYOUT,
    flying=(0, 1), position=1e4, target=1e4, velocity=1e3, spin=1e3, w=1, axis=1,
)


def state_space(seats):
    return box_of(np.tile(STATE_LIMITS, seats))


cdef inline Reading exact(Vector value) noexcept nogil:
    return Reading(value.x, value.y, value.z)


@cython.final
cdef class DroneRules(Batch):
    cdef double half_field
    cdef int num_neighbours
    cdef Drone[:, ::1] drones
    cdef Params[:, ::1] params
    cdef float[:, :, :, ::1] commands
    cdef Sighting[:, :, ::1] sightings
    cdef double[:, ::1] distances
    # For a swarm.
    cdef Vector[:, ::1] moves
    cdef SpatialHash[:, ::1] hashes
    cdef double[::1] nears          # NEAR, or more among giants
    cdef int32_t[:, :, ::1] found

    def allocate(self, game):
        self.half_field, self.num_neighbours = game.field_size / 2, game.num_neighbours
        field, huge = (-self.half_field, self.half_field), (-1e6, 1e6)
        bounds = dict.fromkeys(["position", "velocity", "spin", "felt", "wind", "gust"], huge)
        bounds |= {"target.x": field, "target.y": field, "target.z": (LOWEST, HIGHEST)}
        bounds |= {"attitude": (-2, 2), "lag_left": (0, 1), "lag_mean": (0, 1)}
        bounds |= {"craft": (1e-9, 1e6), "craft.drag": (0, 1e6)}
        self.drones = self.per_seat("drones", <Drone[:1]> LAYOUT, bounds=bounds)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        self.commands = self.per_seat("commands", np.float32, HISTORY, MOTORS, bounds=(-1, 1))
        self.distances = self.report("distance", np.float64, bounds=(0, 1e7))
        bounds = {"offset": huge, "velocity": huge, "closeness": (0, 1)}
        self.sightings = self.per_seat(
            "sightings", <Sighting[:1]> LAYOUT, self.num_neighbours, bounds=bounds
        )
        if self.num_seats > 1:
            self.moves = self.scratch(<Vector[:1]> LAYOUT, self.num_seats)
            self.hashes = self.scratch(<SpatialHash[:1]> LAYOUT, hash_words(self.num_seats))
            self.nears = self.scratch(np.float64)
            self.found = self.scratch(np.int32, allow_sharing(self), self.num_seats)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Drone* drone = &self.drones[world, seat]
        cdef Params* params = &self.params[world, seat]
        cdef Rng* rng = self.rng(world)
        clear_drone(self, world, seat)
        drone.target = self.new_target(world, vector(0, 0, 0), INFINITY)
        drone.position = plus(drone.target, uniform_vector(rng, params.difficulty))
        drone.velocity = uniform_vector(rng, params.difficulty)
        drone.spin = uniform_vector(rng, params.difficulty)
        drone.attitude = about_z(uniform(rng, -M_PI, M_PI))
        drone.attitude = turned(drone.attitude, uniform_vector(rng, 0.5 * params.difficulty))
        build(&drone.craft, params)
        start_motors(drone, params)
        start_air(drone, params, rng)
        self.distances[world, seat] = length(minus(drone.target, drone.position))

    cdef Vector new_target(self, int world, Vector near, double reach) noexcept nogil:
        """A random point above the field, within `reach` of `near` along each axis."""
        cdef Rng* rng = self.rng(world)
        cdef double edge = self.half_field
        cdef double x = uniform(rng, max(near.x - reach, -edge), min(near.x + reach, edge))
        cdef double y = uniform(rng, max(near.y - reach, -edge), min(near.y + reach, edge))
        return vector(x, y, uniform(rng, LOWEST, HIGHEST))

    cdef void step_world(self, int world) noexcept nogil:
        cdef int seat, seats = self.num_seats
        for seat in range(seats):
            if self.agents[world, seat].playing:
                self.move(world, seat)
                self.judge(world, seat)
        if seats > 1:
            self.meet(world)

    cdef inline void move(self, int world, int seat) noexcept nogil:
        cdef Drone* drone = &self.drones[world, seat]
        cdef Params* params = &self.params[world, seat]
        cdef Flight flight
        meet_mishaps(self, drone, params)
        add_command(self, world, seat)
        run_motors(drone, command_of(self, world, seat, params.action_delay), &flight)
        fly(drone, params, &flight)
        stir_air(drone, params, self.rng(world))
        if self.num_seats > 1:
            self.moves[world, seat] = flight.move

    cdef inline void judge(self, int world, int seat) noexcept nogil:
        cdef Drone* drone = &self.drones[world, seat]
        cdef Params* params = &self.params[world, seat]
        cdef Agent* agent = &self.agents[world, seat]
        cdef double distance = length(minus(drone.target, drone.position))
        agent.reward += params.spin_reward * length(drone.spin)
        if params.task == HOVER:
            agent.reward += params.hover_reward * 0.25 / (0.25 + distance)
            agent.score += distance < ON_TARGET
        else:
            agent.reward += params.progress_reward * (self.distances[world, seat] - distance)
            if self.seldom(distance < params.waypoint_radius):
                agent.reward += params.waypoint_reward
                agent.score += 1
                drone.target = self.new_target(world, drone.target, LEG)
                distance = length(minus(drone.target, drone.position))
        self.distances[world, seat] = distance
        if drone.position.z < 0 or distance > LEASH:
            self.crash(world, seat)

    cdef void crash(self, int world, int seat) noexcept nogil:
        if not self.agents[world, seat].terminated:
            self.agents[world, seat].reward += self.params[world, seat].crash_reward
            self.agents[world, seat].terminated = True

    # The swarm.

    cdef void meet(self, int world) noexcept nogil:
        """After all have moved, each drone notices those near it, and may hit one."""
        cdef double longest = 0
        cdef int seat
        for seat in range(self.num_seats):
            longest = max(longest, self.drones[world, seat].craft.arm_length)
        self.nears[world] = max(NEAR, 3 * RADIUS * longest)
        index_drones(self, world)
        each_seat(self, world, <SeatHook> DroneRules.look_round)

    cdef inline void look_round(self, int world, int seat) noexcept nogil:
        """It may run on threads, so it writes to its own seat alone and draws no random number."""
        cdef Drone* drones = &self.drones[world, 0]
        cdef Vector offset
        cdef double distance, near = self.nears[world]
        cdef int other, i
        if not self.agents[world, seat].playing:
            return
        forget_sightings(self, world, seat)
        for i in range(drones_near(self, world, seat, max(near, SIGHT))):
            other = found_by(self, world, seat)[i]
            offset = minus(drones[other].position, drones[seat].position)
            distance = length(offset)
            if distance < near and self.collided(world, seat, other, offset):
                self.crash(world, seat)
            if distance < SIGHT and self.num_neighbours:
                self.notice(world, seat, other, offset)

    cdef inline bint collided(self, int world, int seat, int other, Vector offset) noexcept nogil:
        """Whether two drones came into contact at any moment of the step."""
        cdef Drone* drones = &self.drones[world, 0]
        cdef Vector move = minus(self.moves[world, other], self.moves[world, seat])
        cdef double arms = drones[seat].craft.arm_length + drones[other].craft.arm_length
        return came_within(minus(offset, move), move, RADIUS * arms)

    cdef inline void notice(self, int world, int seat, int other, Vector offset) noexcept nogil:
        cdef Drone* drones = &self.drones[world, 0]
        cdef Sighting sighting
        sighting.offset = offset
        sighting.velocity = minus(drones[other].velocity, drones[seat].velocity)
        sighting.closeness = 1 - length(offset) / SIGHT
        keep_nearest(&self.sightings[world, seat, 0], self.num_neighbours, sighting)

    # What a drone senses.

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef Axes axes = axes_of(self.drones[world, seat].attitude)
        cdef Senses* senses = <Senses*> out
        cdef SeenDrone* others = <SeenDrone*> (senses + 1)
        cdef int i
        self.sense(world, seat, axes, senses)
        for i in range(self.num_neighbours):
            see_drone(&self.sightings[world, seat, i], axes, &others[i])

    cdef inline void sense(self, int world, int seat, Axes axes, Senses* senses) noexcept nogil:
        cdef Drone* drone = &self.drones[world, seat]
        cdef Params* params = &self.params[world, seat]
        cdef Blur blur = Blur(params.sensor_noise, drone.noise_seed)
        cdef Command last_command = command_of(self, world, seat, 0)
        cdef int motor
        # The last number of each is its unit of noise.
        senses.target = sensed(seen_from(axes, minus(drone.target, drone.position)), &blur, 0.005)
        senses.velocity = sensed(seen_from(axes, drone.velocity), &blur, 0.02)
        senses.up = sensed(vector(axes.x.z, axes.y.z, axes.z.z), &blur, 0.01)
        senses.spin = sensed(drone.spin, &blur, 0.05)
        senses.felt = sensed(seen_from(axes, drone.felt), &blur, 0.2)
        senses.height = sensed_number(drone.position.z, &blur, 0.005)
        for motor in range(MOTORS):
            senses.command[motor] = last_command.motors[motor]
        keep_within(senses, sizeof(Senses), &SENSES_LIMITS[0, 0])

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        cdef DroneState* states = <DroneState*> out
        cdef Drone* drone
        cdef int seat
        for seat in range(self.num_seats):
            drone = &self.drones[world, seat]
            states[seat].flying = self.agents[world, seat].playing
            states[seat].position, states[seat].target = exact(drone.position), exact(drone.target)
            states[seat].velocity, states[seat].spin = exact(drone.velocity), exact(drone.spin)
            states[seat].w = drone.attitude.w
            states[seat].axis = exact(Vector(drone.attitude.x, drone.attitude.y, drone.attitude.z))
            keep_within(&states[seat], sizeof(DroneState), &STATE_LIMITS[0, 0])

    cdef void bot_controls(self, int world, int seat, float* controls) noexcept nogil:
        fly_to_target(self, world, seat, controls)


cdef inline void see_drone(Sighting* sighting, Axes axes, SeenDrone* seen) noexcept nogil:
    seen.offset = reading(seen_from(axes, sighting.offset))
    seen.velocity = reading(seen_from(axes, sighting.velocity))
    seen.closeness = sighting.closeness
    keep_within(seen, sizeof(SeenDrone), &SEEN_DRONE_LIMITS[0, 0])


# The noise of one observation. Its stream is a copy, so observing changes nothing.
ctypedef struct Blur:
    double level
    Rng rng


cdef inline Reading sensed(Vector value, Blur* blur, double unit) noexcept nogil:
    if blur.level:
        value = plus(value, times(noise_vector(&blur.rng), unit * blur.level))
    return reading(value)


cdef inline double sensed_number(double value, Blur* blur, double unit) noexcept nogil:
    if blur.level:
        value += noise(&blur.rng) * unit * blur.level
    return value


cdef inline Reading reading(Vector value) noexcept nogil:
    return Reading(value.x, value.y, value.z)


def observation_space(num_neighbours):
    return box_of(SENSES_LIMITS, *[SEEN_DRONE_LIMITS] * num_neighbours)


cdef inline void list_columns(DroneRules rules, Columns* columns) noexcept nogil:
    """With every array listed here, many lone drones step at once, in vector lanes."""
    usual_batch(rules, columns, learners=1, bots=0, controls=MOTORS, observed=sizeof(Senses))
    constant(columns, &rules.num_neighbours, 0)
    column(columns, rules.drones, <Drone*> NULL, 1)
    column(columns, rules.params, <Params*> NULL, 1)
    cdef Params* params = &rules.params[0, 0]
    often_zero(rules, columns, &params.gusts, sizeof(double))
    often_zero(rules, columns, &params.sensor_noise, sizeof(double))
    often_zero(rules, columns, &params.payload, sizeof(double))
    often_zero(rules, columns, &params.damage, sizeof(double))
    often_zero(rules, columns, &params.action_delay, sizeof(int32_t))
    column(columns, rules.commands, <float*> NULL, 1, HISTORY, MOTORS)
    column(columns, rules.distances, <double*> NULL, 1)


include "flight.pxi"
include "storage.pxi"
include "bot.pxi"

# Compiles the core's loop together with these rules, which is faster.
ctypedef DroneRules Rules
cdef enum:
    SEATS = 0
include "ocean_envs/core/rules.pxi"
include "ocean_envs/core/in_columns.pxi"
