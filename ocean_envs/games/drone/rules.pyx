"""The rules of Drone, in SI units, with x forward, y left and z up. env.py tells them in prose."""

cimport cython
from libc.math cimport M_PI, M_SQRT1_2, sqrt
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch
from ocean_envs.core.maths cimport (
    Axes, Quaternion, Vector, about_z, axes_of, cosine, decay, dot, in_world, length,
    minus, noise, noise_vector, plus, saturate, saturate_each, seen_from, sine, times, turned,
    uniform_vector, vector,
)
from ocean_envs.core.neighbours cimport (
    SpatialHash, clear_hash, hash_words, insert, sort_hash, within,
)
from ocean_envs.core.rng cimport Rng, random_bits, uniform

import numpy as np

cdef const double DT = 0.02             # seconds in a step
cdef const double GRAVITY = 9.81
cdef const double YAW_INERTIA = 1.6     # times the inertia in roll or pitch
cdef const double YAW_LEVER = 0.13      # a rotor's twist is its thrust times this share of the arm
cdef const double RADIUS = 1.5          # of the sphere that collides, in arms
cdef const double GUST_MEMORY = 0.98    # the share of a gust left after a step: it lasts a second

cdef const double LOWEST = 1.5          # height of a target
cdef const double HIGHEST = 3
cdef const double LEG = 1.5             # the next waypoint is this near along each axis
cdef const double LEASH = 4             # a drone further than this from its target is lost
cdef const double ON_TARGET = 0.1       # for the score of hovering
cdef const double SIGHT = 1.5           # how far away another drone can be noticed

# The most that the sensors read along an axis. The body cannot spin faster either.
cdef const double MAX_OFFSET = 5
cdef const double MAX_SPEED = 20
cdef const double MAX_SPIN = 25
cdef const double MAX_FELT = 50
cdef const double MAX_HEIGHT = 8

cdef enum:
    HOVER
    WAYPOINTS

cdef enum:
    MOTORS = 4      # front right, back right, back left, front left
    HISTORY = 8     # commands that are kept, for the delay

ctypedef struct Drone:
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
    uint64_t latest         # its last command is commands[latest % HISTORY]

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


@cython.final
cdef class DroneRules(Batch):
    cdef double half_field
    cdef int num_neighbours
    cdef Drone[:, ::1] drones
    cdef Params[:, ::1] params
    cdef float[:, :, :, ::1] commands
    cdef Sighting[:, :, ::1] sightings
    cdef double[:, ::1] distances
    cdef Vector[:, ::1] moves
    cdef uint64_t[:, ::1] hashes
    cdef int32_t[:, ::1] found

    def allocate(self, game):
        self.half_field, self.num_neighbours = game.field_size / 2, game.num_neighbours
        self.drones = self.per_seat("drones", <Drone[:1]> LAYOUT)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        self.commands = self.per_seat("commands", np.float32, HISTORY, MOTORS)
        self.distances = self.report("distance", np.float64)
        self.sightings = self.per_seat(
            "sightings", <Sighting[:1]> LAYOUT, self.num_neighbours
        )
        if self.num_seats > 1:
            self.hashes = self.scratch(np.uint64, hash_words(self.num_seats))
            self.moves = self.scratch(<Vector[:1]> LAYOUT, self.num_seats)
            self.found = self.scratch(np.int32, self.num_seats)

    cdef void reset_world(self, int world) noexcept nogil:
        pass  # open sky

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Drone* drone = &self.drones[world, seat]
        cdef Params* params = &self.params[world, seat]
        cdef Rng* rng = self.rng(world)
        memset(drone, 0, sizeof(Drone))
        memset(&self.commands[world, seat, 0, 0], 0, HISTORY * MOTORS * sizeof(float))
        self.forget_neighbours(world, seat)
        drone.target = self.new_target(world, vector(0, 0, 0), self.half_field + HIGHEST)
        drone.position = plus(drone.target, uniform_vector(rng, params.difficulty))
        drone.velocity = uniform_vector(rng, params.difficulty)
        drone.spin = uniform_vector(rng, params.difficulty)
        drone.attitude = about_z(uniform(rng, -M_PI, M_PI))
        drone.attitude = turned(drone.attitude, uniform_vector(rng, 0.5 * params.difficulty))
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
        cdef int seat
        for seat in range(self.num_seats):
            if self.agents[world, seat].playing:
                self.move(world, seat)
                self.judge(world, seat)
        if self.num_seats > 1:
            self.meet(world)

    cdef inline void move(self, int world, int seat) noexcept nogil:
        cdef Drone* drone = &self.drones[world, seat]
        cdef Params* params = &self.params[world, seat]
        cdef float* commands = &self.commands[world, seat, 0, 0]
        cdef Vector start = drone.position
        drone.latest += 1
        memcpy(command(commands, drone, 0), &self.controls[world, seat, 0], MOTORS * sizeof(float))
        fly(drone, params, command(commands, drone, params.action_delay))
        stir_air(drone, params, self.rng(world))
        if self.num_seats > 1:
            self.moves[world, seat] = minus(drone.position, start)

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
            if distance < params.waypoint_radius:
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
        cdef SpatialHash* near = <SpatialHash*> &self.hashes[world, 0]
        cdef Drone* drones = &self.drones[world, 0]
        cdef int32_t* found = &self.found[world, 0]
        cdef Vector place
        cdef int seat, i
        clear_hash(near)
        for seat in range(self.num_seats):
            if self.agents[world, seat].playing:
                insert(near, seat, drones[seat].position.x, drones[seat].position.y)
        sort_hash(near)
        for seat in range(self.num_seats):
            if self.agents[world, seat].playing:
                self.forget_neighbours(world, seat)
                place = drones[seat].position
                for i in range(within(near, place.x, place.y, SIGHT, seat, found)):
                    self.notice(world, seat, found[i])

    cdef inline void notice(self, int world, int seat, int other) noexcept nogil:
        cdef Drone* drones = &self.drones[world, 0]
        cdef Params* params = &self.params[world, 0]
        cdef Sighting sighting
        sighting.offset = minus(drones[other].position, drones[seat].position)
        sighting.closeness = 1 - length(sighting.offset) / SIGHT
        if sighting.closeness <= 0:
            return
        cdef Vector move = minus(self.moves[world, other], self.moves[world, seat])
        cdef double reach = RADIUS * (params[seat].arm_length + params[other].arm_length)
        if came_within(minus(sighting.offset, move), move, reach):
            self.crash(world, seat)
        if self.num_neighbours:
            sighting.velocity = minus(drones[other].velocity, drones[seat].velocity)
            keep_nearest(&self.sightings[world, seat, 0], self.num_neighbours, sighting)

    cdef inline void forget_neighbours(self, int world, int seat) noexcept nogil:
        if self.num_neighbours:
            memset(&self.sightings[world, seat, 0], 0, self.num_neighbours * sizeof(Sighting))

    # What a drone senses, and the bot.

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef Drone* drone = &self.drones[world, seat]
        cdef float* view = <float*> out
        cdef float* commands = &self.commands[world, seat, 0, 0]
        cdef Axes axes = axes_of(drone.attitude)
        cdef Sighting* sighting
        cdef int i
        read_sensors(view, drone, axes, self.params[world, seat].sensor_noise)
        memcpy(view + 16, command(commands, drone, 0), MOTORS * sizeof(float))
        for i in range(self.num_neighbours):
            sighting = &self.sightings[world, seat, i]
            write(view + 20 + 7 * i, seen_from(axes, sighting.offset), SIGHT)
            write(view + 23 + 7 * i, seen_from(axes, sighting.velocity), MAX_SPEED)
            view[26 + 7 * i] = sighting.closeness

    cdef void bot_controls(self, int world, int seat, float* controls) noexcept nogil:
        fly_to_target(self, world, seat, controls)


# Physics.

cdef inline float* command(float* commands, Drone* drone, int steps_ago) noexcept nogil:
    return commands + MOTORS * ((drone.latest - <uint64_t> steps_ago) % <uint64_t> HISTORY)


cdef inline void start_motors(Drone* drone, Params* params) noexcept nogil:
    """The motors start by holding the drone's weight, if they can."""
    cdef double thrust = min(params.mass * GRAVITY / MOTORS, params.max_thrust)
    cdef double lags_in_step = DT / max(params.motor_lag, 1e-9)
    cdef int motor
    for motor in range(MOTORS):
        drone.thrusts[motor] = thrust
    drone.felt = times(axes_of(drone.attitude).z, GRAVITY)
    drone.lag_left = decay(lags_in_step)
    drone.lag_mean = (1 - drone.lag_left) / lags_in_step


cdef inline void start_air(Drone* drone, Params* params, Rng* rng) noexcept nogil:
    cdef double bearing
    if params.wind:
        bearing = uniform(rng, -M_PI, M_PI)
        drone.wind = vector(params.wind * cosine(bearing), params.wind * sine(bearing), 0)
    if params.gusts:
        drone.gust = noise_vector(rng)
    if params.sensor_noise:
        drone.noise_seed = random_bits(rng)


cdef inline void stir_air(Drone* drone, Params* params, Rng* rng) noexcept nogil:
    cdef double fresh = sqrt(1 - GUST_MEMORY * GUST_MEMORY)  # keeps the variance at 1
    if params.gusts:
        drone.gust = plus(times(drone.gust, GUST_MEMORY), times(noise_vector(rng), fresh))
    if params.sensor_noise:
        drone.noise_seed = random_bits(rng)


cdef inline void fly(Drone* drone, Params* params, const float* command) noexcept nogil:
    """One step of a rigid body. Each rate is taken at its mean over the step."""
    cdef double thrusts[MOTORS]
    cdef double wanted, gap
    cdef int motor
    for motor in range(MOTORS):
        wanted = params.max_thrust * (0.5 + 0.5 * <double> command[motor])
        gap = drone.thrusts[motor] - wanted
        thrusts[motor] = wanted + gap * drone.lag_mean
        drone.thrusts[motor] = wanted + gap * drone.lag_left
    cdef Vector turn = spin_up(drone, params, thrusts)
    cdef Vector up = in_world(axes_of(drone.attitude), mean_up(turn))
    drone.attitude = turned(drone.attitude, turn)
    translate(drone, params, times(up, (thrusts[0] + thrusts[1]) + (thrusts[2] + thrusts[3])))


cdef inline Vector spin_up(Drone* drone, Params* params, const double* thrusts) noexcept nogil:
    """Euler's equations, for a body that is the same in roll as in pitch. Gives the step's turn."""
    cdef Vector old = drone.spin, spin
    cdef double kick = params.arm_length * DT / params.inertia
    cdef double roll = M_SQRT1_2 * kick * ((thrusts[2] + thrusts[3]) - (thrusts[0] + thrusts[1]))
    cdef double pitch = M_SQRT1_2 * kick * ((thrusts[1] + thrusts[2]) - (thrusts[0] + thrusts[3]))
    cdef double twist = (thrusts[1] + thrusts[3]) - (thrusts[0] + thrusts[2])
    spin.z = saturate(old.z + YAW_LEVER / YAW_INERTIA * kick * twist, MAX_SPIN)
    # Yaw trades roll for pitch, as in a gyroscope. Solving for their means adds no energy.
    cdef double trade = (YAW_INERTIA - 1) * DT / 4 * (old.z + spin.z)
    cdef double x = old.x + roll / 2, y = old.y + pitch / 2, twice = 2 / (1 + trade * trade)
    spin.x = saturate(twice * (x - trade * y) - old.x, MAX_SPIN)
    spin.y = saturate(twice * (y + trade * x) - old.y, MAX_SPIN)
    drone.spin = spin
    return times(plus(old, spin), DT / 2)


cdef inline Vector mean_up(Vector turn) noexcept nogil:
    """Where the motors push on average during a turn, in the frame that it starts from."""
    cdef Vector sixth = times(turn, 1.0 / 6)
    return vector(
        turn.y / 2 + turn.x * sixth.z,
        -turn.x / 2 + turn.y * sixth.z,
        1 - (turn.x * sixth.x + turn.y * sixth.y),
    )


cdef inline void translate(Drone* drone, Params* params, Vector thrust) noexcept nogil:
    """Newton's law. Drag acts on the mean velocity of the step, which is stable at any strength."""
    cdef Vector old = drone.velocity
    cdef Vector force = plus(thrust, times(minus(air(drone, params), old), params.drag))
    force.z -= params.mass * GRAVITY
    cdef Vector acceleration = times(force, 1 / (params.mass + params.drag * (DT / 2)))
    drone.velocity = plus(old, times(acceleration, DT))
    drone.position = plus(drone.position, times(plus(old, drone.velocity), DT / 2))
    drone.felt = vector(acceleration.x, acceleration.y, acceleration.z + GRAVITY)


cdef inline Vector air(Drone* drone, Params* params) noexcept nogil:
    return plus(drone.wind, times(drone.gust, params.gusts))


cdef inline bint came_within(Vector start, Vector move, double reach) noexcept nogil:
    """Whether a point that began further than `reach` from zero got that near on its way."""
    cdef double gap = dot(start, start) - reach * reach, closing = -dot(start, move)
    if gap <= 0 or closing <= 0:
        return False
    cdef double when = min(closing / max(dot(move, move), 1e-300), 1.0)
    return gap - when * (2 * closing - when * dot(move, move)) <= 0


# Sensors.

cdef inline void read_sensors(float* view, Drone* drone, Axes axes, double blur) noexcept nogil:
    cdef Vector offset = seen_from(axes, minus(drone.target, drone.position))
    cdef Vector velocity = seen_from(axes, drone.velocity), felt = seen_from(axes, drone.felt)
    cdef Vector up = vector(axes.x.z, axes.y.z, axes.z.z), spin = drone.spin
    cdef double height = drone.position.z
    cdef Rng rng = drone.noise_seed
    if blur:
        offset = plus(offset, times(noise_vector(&rng), 0.005 * blur))
        velocity = plus(velocity, times(noise_vector(&rng), 0.02 * blur))
        up = plus(up, times(noise_vector(&rng), 0.01 * blur))
        spin = plus(spin, times(noise_vector(&rng), 0.05 * blur))
        felt = plus(felt, times(noise_vector(&rng), 0.2 * blur))
        height += noise(&rng) * 0.005 * blur
    write(view + 0, offset, MAX_OFFSET)
    write(view + 3, velocity, MAX_SPEED)
    write(view + 6, up, 1)
    write(view + 9, spin, MAX_SPIN)
    write(view + 12, felt, MAX_FELT)
    view[15] = saturate(height, MAX_HEIGHT)


cdef inline void write(float* view, Vector value, double limit) noexcept nogil:
    value = saturate_each(value, limit)
    view[0], view[1], view[2] = value.x, value.y, value.z


cdef inline void keep_nearest(Sighting* kept, int count, Sighting sighting) noexcept nogil:
    """Files a sighting in a list that has the nearest first."""
    cdef int place = count - 1
    if sighting.closeness <= kept[place].closeness:
        return
    while place and sighting.closeness > kept[place - 1].closeness:
        kept[place] = kept[place - 1]
        place -= 1
    kept[place] = sighting


def observation_limits(num_neighbours):
    """The most that each entry of an observation can be. The least is its negative."""
    own = np.repeat([MAX_OFFSET, MAX_SPEED, 1, MAX_SPIN, MAX_FELT, MAX_HEIGHT, 1], [3] * 5 + [1, 4])
    other = np.repeat([SIGHT, MAX_SPEED, 1], [3, 3, 1])
    return np.concatenate([own, *[other] * num_neighbours], dtype=np.float32)


include "bot.pxi"

# Compiles the core's loop together with these rules, which is faster.
ctypedef DroneRules Rules
include "ocean_envs/core/inlined.pxi"
