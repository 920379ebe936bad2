# The physics of one drone: its motors, its body and the air. It is part of rules.pyx.

from libc.math cimport M_SQRT1_2, sqrt

from ocean_envs.core.maths cimport cosine, decay, dot, in_world, saturate, sine
from ocean_envs.core.rng cimport random_bits


cdef inline void build(Craft* craft, Params* params) noexcept nogil:
    """Every length grows by `scale`, at the same density and the same thrust for its weight."""
    cdef double area = params.scale * params.scale, volume = area * params.scale
    cdef double thrust = params.max_thrust * volume
    craft.arm_length = params.arm_length * params.scale
    craft.drag = params.drag * area
    craft.mass = params.mass * volume
    craft.inertia = params.inertia * volume * area
    craft.max_thrusts[FRONT_RIGHT] = thrust * params.front_right
    craft.max_thrusts[BACK_RIGHT] = thrust * params.back_right
    craft.max_thrusts[BACK_LEFT] = thrust * params.back_left
    craft.max_thrusts[FRONT_LEFT] = thrust * params.front_left


cdef inline void meet_mishaps(DroneRules rules, Drone* drone, Params* params) noexcept nogil:
    if rules.seldom(params.payload != 0 and is_now(drone, params.payload_time)):
        drone.craft.mass *= 1 + params.payload
    if rules.seldom(params.damage != 0 and is_now(drone, params.damage_time)):
        drone.craft.max_thrusts[params.damaged_motor] *= 1 - params.damage


cdef inline bint is_now(Drone* drone, double seconds) noexcept nogil:
    """Whether the coming step is the one that begins nearest to this time in the flight."""
    return drone.latest == <uint64_t> <int32_t> (seconds / DT + 0.5)


cdef inline void start_motors(Drone* drone, Params* params) noexcept nogil:
    """The motors start by holding the drone's weight, if they can."""
    cdef double share = drone.craft.mass * GRAVITY / MOTORS
    cdef double lags_in_step = DT / max(params.motor_lag, 1e-9)
    cdef int motor
    for motor in range(MOTORS):
        drone.thrusts[motor] = min(share, drone.craft.max_thrusts[motor])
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
    cdef double left = 1 - DT / GUST_SECONDS
    cdef double fresh = sqrt(1 - left * left)  # keeps the variance at 1
    if params.gusts:
        drone.gust = plus(times(drone.gust, left), times(noise_vector(rng), fresh))
    if params.sensor_noise:
        drone.noise_seed = random_bits(rng)


cdef inline void run_motors(Drone* drone, Command command, Flight* flight) noexcept nogil:
    cdef double wanted, gap
    cdef int motor
    for motor in range(MOTORS):
        wanted = drone.craft.max_thrusts[motor] * (0.5 + 0.5 * <double> command.motors[motor])
        gap = drone.thrusts[motor] - wanted
        flight.thrusts[motor] = wanted + gap * drone.lag_mean
        drone.thrusts[motor] = wanted + gap * drone.lag_left


cdef inline void fly(Drone* drone, Params* params, Flight* flight) noexcept nogil:
    """One step of a rigid body. Each rate is taken at its mean over the step."""
    cdef double* thrusts = flight.thrusts
    cdef Vector start = drone.position
    cdef Vector turn = spin_up(drone, thrusts)
    cdef Vector up = in_world(axes_of(drone.attitude), mean_up(turn))
    drone.attitude = turned(drone.attitude, turn)
    cdef double right = thrusts[FRONT_RIGHT] + thrusts[BACK_RIGHT]
    cdef double left = thrusts[BACK_LEFT] + thrusts[FRONT_LEFT]
    translate(drone, params, times(up, right + left))
    flight.move = minus(drone.position, start)


cdef inline Vector spin_up(Drone* drone, const double* thrusts) noexcept nogil:
    """Euler's equations, for a body that is the same in roll as in pitch. Gives the step's turn."""
    cdef Vector old = drone.spin, spin
    cdef double kick = drone.craft.arm_length * DT / drone.craft.inertia
    cdef double front_right = thrusts[FRONT_RIGHT], back_right = thrusts[BACK_RIGHT]
    cdef double front_left = thrusts[FRONT_LEFT], back_left = thrusts[BACK_LEFT]
    cdef double roll = M_SQRT1_2 * kick * ((back_left + front_left) - (front_right + back_right))
    cdef double pitch = M_SQRT1_2 * kick * ((back_right + back_left) - (front_right + front_left))
    cdef double twist = (back_right + front_left) - (front_right + back_left)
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
    cdef double mass = drone.craft.mass, drag = drone.craft.drag
    cdef Vector force = plus(thrust, times(minus(air(drone, params), old), drag))
    force.z -= mass * GRAVITY
    cdef Vector acceleration = times(force, 1 / (mass + drag * (DT / 2)))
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
