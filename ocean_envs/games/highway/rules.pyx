"""The rules of Highway. env.py tells them in prose. Every road runs along x, and y is to the right.

roads.pxi has the lanes, driving.pxi how cars are driven, and crashes.pxi how they collide.
"""

cimport cython
from libc.math cimport INFINITY, M_PI, fabs, fmod, sqrt
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch
from ocean_envs.core.maths cimport clip, sine_and_cosine
from ocean_envs.core.powers cimport arcsine, exponential, logarithm
from ocean_envs.core.rng cimport Rng, below, uniform

import numpy as np


cpdef enum Action:
    LANE_LEFT
    IDLE
    LANE_RIGHT
    FASTER
    SLOWER

cpdef enum Driver:
    TRAFFIC
    SEATED      # a learner or a bot
    NOBODY      # the barrier at the end of the ramp

cpdef enum:
    MOST_LANES = 16
    MOST_CARS = 1024
    FEATURES = 5    # of a car in an observation: presence, x, y, vx, vy

cdef const double LENGTH = 5        # of a car, in metres
cdef const double WIDTH = 2
cdef const double TOP_SPEED = 40    # metres a second
cdef const double SIGHT = 200
cdef const double SLOWEST = 20      # of the three speeds that an agent can choose,
cdef const double SPEED_STEP = 5    # and between them
cdef const double MERGE_END = 370

ctypedef struct Car:
    double x, y, heading, speed
    double target_speed
    double eagerness    # the exponent with which traffic gives up accelerating near that speed
    double timer        # seconds since it thought of changing lanes
    double bump_x, bump_y   # what a coming collision adds to its next move
    int32_t bumped      # whether one is coming. Of several, the largest number counts
    int32_t lane, target_lane
    uint8_t driver, crashed

# What follows from a car's state. It is kept to save time.
ctypedef struct Motion:
    double sin, cos     # of its heading
    double acceleration
    uint32_t lanes      # a bit for each that it is on, or within a metre of

# Each field is filled from the argument of the same name in env.py.
ctypedef struct Params:
    double vehicles_density
    double ego_spacing
    double collision_reward
    double right_lane_reward
    double high_speed_reward
    double lane_change_reward
    double merging_speed_reward
    double reward_speed_low
    double reward_speed_high
    int32_t normalize_reward
    int32_t offroad_terminal
    int32_t traffic_collides

# One world, for the length of a call.
ctypedef struct Road:
    const Lane* lanes
    int num_lanes, num_cars
    bint merges
    Car* cars
    Motion* motions
    int32_t* order      # the cars from the back to the front

include "roads.pxi"
include "driving.pxi"
include "crashes.pxi"


@cython.final
cdef class HighwayRules(Batch):
    cdef Car[:, ::1] cars
    cdef Params[:, ::1] params
    cdef uint8_t[:, ::1] crashed
    cdef double[:, ::1] speeds
    cdef Motion[:, ::1] motions
    cdef int32_t[:, ::1] orders
    cdef const Lane[::1] lanes
    cdef const int32_t[::1] car_of      # by seat
    cdef int frames, observed, initial_lane
    cdef double dt, breadth
    cdef bint merges, see_behind, absolute, normalize

    cdef inline Road road(self, int world) noexcept nogil:
        return Road(
            &self.lanes[0], self.lanes.shape[0], self.cars.shape[1], self.merges,
            &self.cars[world, 0], &self.motions[world, 0], &self.orders[world, 0],
        )

    cdef void step_world(self, int world) noexcept nogil:
        cdef Road road = self.road(world)
        cdef Params* params = &self.params[world, 0]
        cdef Agent* agent
        cdef Car* car
        cdef bint over = False
        cdef int seat
        for seat in range(self.num_seats):
            obey(&road, &road.cars[self.car_of[seat]], self.actions[world, seat])
        for _ in range(self.frames):
            choose_lanes(&road)
            choose_accelerations(&road)
            move_all(&road, self.dt)
            collide_all(&road, self.dt, params.traffic_collides)
        for seat in range(self.num_seats):
            agent, car = &self.agents[world, seat], &road.cars[self.car_of[seat]]
            agent.reward = reward_of(&road, self.car_of[seat], self.actions[world, seat], params)
            agent.score += (car.speed - agent.score) / (agent.steps + 1)
            self.crashed[world, seat], self.speeds[world, seat] = car.crashed, car.speed
            over = over or car.crashed != 0 or (self.merges and car.x > MERGE_END)
            over = over or (params.offroad_terminal != 0 and not is_on_road(&road, car))
        for seat in range(self.num_seats):
            self.agents[world, seat].terminated = over

    cdef void reset_world(self, int world) noexcept nogil:
        cdef Road road = self.road(world)
        memset(road.cars, 0, road.num_cars * sizeof(Car))
        if self.merges:
            fill_merge(&road, self.rng(world))
        else:
            self.fill_highway(&road, self.rng(world), &self.params[world, 0])

    cdef void fill_highway(self, Road* road, Rng* rng, Params* params) noexcept nogil:
        """Each car is some way ahead of the last. After each seat's comes its share of traffic."""
        cdef double crowding = exponential(-0.125 * road.num_lanes), x = 0, speed, gap
        cdef int i, lane, seat = 0
        cdef bint seated, given
        for i in range(road.num_cars):
            seated = seat < self.num_seats and self.car_of[seat] == i
            seat += seated
            given = seated and self.initial_lane >= 0
            lane = self.initial_lane if given else below(rng, road.num_lanes)
            speed = 25 if seated else uniform(rng, 21, 24)
            gap = (12 + speed) * crowding
            gap *= params.ego_spacing if seated else 1 / params.vehicles_density
            x += gap * (uniform(rng, 0.9, 1.1) + 3 * (i == 0))
            put_car(road, i, SEATED if seated else TRAFFIC, lane, x, speed)
            road.cars[i].eagerness = uniform(rng, 3.5, 4.5)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        self.crashed[world, seat] = False
        self.speeds[world, seat] = self.cars[world, self.car_of[seat]].speed

    cdef void refresh(self, int world) noexcept nogil:
        cdef Road road = self.road(world)
        cdef int i
        for i in range(road.num_cars):
            road.order[i] = i
            road.motions[i].sin, road.motions[i].cos = sine_and_cosine(road.cars[i].heading)
            road.motions[i].lanes = lanes_under(&road, &road.cars[i])
        sort_cars(&road)

    # Seeing and choosing

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        """The agent's own car, and then the others by their distance along the road."""
        cdef Road road = self.road(world)
        cdef int own = self.car_of[seat], ahead = 0, behind, line = 1, other
        cdef Car* me = &road.cars[own]
        cdef double back, front
        memset(out, 0, self.observed * FEATURES * sizeof(float))
        self.describe(&road, own, -1, <float*> out)
        while road.order[ahead] != own:
            ahead += 1
        ahead, behind = ahead + 1, ahead - 1
        while line < self.observed:
            front = road.cars[road.order[ahead]].x - me.x if ahead < road.num_cars else INFINITY
            back = me.x - road.cars[road.order[behind]].x if behind >= 0 else INFINITY
            if back >= 2 * LENGTH and not self.see_behind:
                back = INFINITY
            if min(front, back) >= SIGHT:
                return
            other = road.order[ahead if front < back else behind]
            ahead, behind = ahead + (front < back), behind - (front >= back)
            if road.cars[other].driver == NOBODY and me.x - road.cars[other].x >= 2 * LENGTH:
                continue
            if squared_distance(me, &road.cars[other]) < SIGHT * SIGHT:
                self.describe(
                    &road, other, -1 if self.absolute else own, <float*> out + line * FEATURES
                )
                line += 1

    cdef inline void describe(self, Road* road, int index, int origin, float* out) noexcept nogil:
        cdef Car* car = &road.cars[index]
        cdef double x = car.x, y = car.y
        cdef double vx = car.speed * road.motions[index].cos
        cdef double vy = car.speed * road.motions[index].sin
        if origin >= 0:
            x, y = x - road.cars[origin].x, y - road.cars[origin].y
            vx -= road.cars[origin].speed * road.motions[origin].cos
            vy -= road.cars[origin].speed * road.motions[origin].sin
        if self.normalize:
            x, y = clip(x * (1 / SIGHT), 1), clip(y / self.breadth, 1)
            vx, vy = clip(vx * (0.5 / TOP_SPEED), 1), clip(vy * (0.5 / TOP_SPEED), 1)
        out[0], out[1], out[2], out[3], out[4] = 1, x, y, vx, vy

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        cdef int seat
        for seat in range(self.num_seats):
            self.observe(world, seat, <float*> out + seat * self.observed * FEATURES)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        cdef Road road = self.road(world)
        return careful_action(&road, self.car_of[seat])

    def allocate(self, game):
        config, count = game.config, game.num_cars
        self.lanes, self.car_of = lanes_of(config), np.array(game.car_of, np.int32)
        self.merges, self.dt = config.course == "merge", 1 / config.simulation_frequency
        self.frames = config.simulation_frequency // config.policy_frequency
        self.breadth = LANE_WIDTH * (2 if self.merges else config.lanes_count)
        self.initial_lane = -1 if config.initial_lane_id is None else config.initial_lane_id
        self.observed, self.see_behind = config.observed_vehicles, config.see_behind
        self.absolute, self.normalize = config.absolute, config.normalize
        bounds = dict.fromkeys(("x", "y", "bump_x", "bump_y"), (-1e12, 1e12))
        bounds |= dict.fromkeys(("heading", "speed", "target_speed"), (-1000, 1000))
        bounds |= dict.fromkeys(("lane", "target_lane"), (0, self.lanes.shape[0] - 1))
        bounds |= {"eagerness": (0, 10), "driver": Driver, "crashed": (0, 1)}
        self.cars = self.per_world("cars", <Car[:1]> LAYOUT, count, bounds=bounds)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        self.crashed = self.report("crashed", np.uint8, bounds=(0, 1))
        self.speeds = self.report("speed", np.float64)
        self.motions = self.scratch(<Motion[:1]> LAYOUT, count)
        self.orders = self.scratch(np.int32, count)


cdef inline double reward_of(Road* road, int index, int action, Params* params) noexcept nogil:
    cdef Car* car = &road.cars[index]
    cdef double reward = params.collision_reward * car.crashed, worst = params.collision_reward
    cdef double best = params.high_speed_reward + params.right_lane_reward
    cdef double span = params.reward_speed_high - params.reward_speed_low, pace
    cdef int i
    if road.merges:
        reward += params.right_lane_reward * road.lanes[car.lane].place
        reward += params.high_speed_reward * (car.speed - params.reward_speed_low) / span
        reward += params.lane_change_reward * (action in (LANE_LEFT, LANE_RIGHT))
        for i in range(road.num_cars):
            if road.cars[i].lane == SLIP_ROAD and road.cars[i].target_speed:
                pace = road.cars[i].speed / road.cars[i].target_speed
                reward += params.merging_speed_reward * (1 - pace)
        worst += params.merging_speed_reward
        return (reward - worst) / (best - worst)
    pace = (car.speed * road.motions[index].cos - params.reward_speed_low) / span
    reward += params.right_lane_reward * car.target_lane / max(road.num_lanes - 1, 1)
    reward += params.high_speed_reward * min(max(pace, 0), 1)
    if params.normalize_reward:
        reward = (reward - worst) / (best - worst)
    return reward * is_on_road(road, car)


include "bot.pxi"
