"""The rules of Microgrid, in kW, kWh and hours. env.py tells them in prose.

A flow is positive when it is drawn from the grid, and a battery's power when it charges.
planner.py has the same rules as a linear programme, so a change here belongs there too.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch
from ocean_envs.core.grid cimport prefetch
from ocean_envs.core.rng cimport below

import numpy as np

from ocean_envs.core.observations import box_of, limits_of

cdef const double ERROR_HOURS = 3       # how long a forecast stays wrong in the same direction
cdef const double WORST_ERROR = 4       # in standard deviations
cdef const double LARGEST = 1e10        # nothing that a site sees is larger

# The series of a site. The last is there only if the data has it.
cpdef enum Channel:
    LOAD
    SOLAR
    PRICE
    SELL_PRICE

cpdef enum Reward:
    COST
    SAVING
    SHAPED

# The actions with control="mode". modes.pxi says what each does.
cpdef enum Mode:
    IDLE
    COVER
    HOLD
    EASE
    CHARGE
    RAISE
    SELL
    RULE

cdef enum:
    MOST_CHANNELS = 4
    HISTORY = 24    # steps of the battery's power that are kept, to be drawn

ctypedef struct Feeder:
    double peak         # the most that the sites have drawn together in this billing period
    double idle_peak    # the same, had their batteries done nothing
    int32_t start       # the row of the data at which the period began
    int32_t step

ctypedef struct Site:
    double charge       # as a share of the capacity
    double power        # of the battery, in the last step
    int32_t profile     # which of the data's sites it is

# The core fills these in from the arguments of the same names, at the start of each episode.
ctypedef struct Params:
    double capacity
    double max_power
    double charge_efficiency
    double discharge_efficiency
    double self_discharge
    double wear
    double initial_charge
    double load_scale
    double solar_scale
    double price_scale
    double sell_price
    double peak_price
    double load_noise
    double solar_noise
    double price_noise
    int32_t random_start
    int32_t reward

# A site's present step, without error.
ctypedef struct Now:
    double load, solar, price, sell_price

# What the shaped reward knows of a whole billing period. No site sees it.
ctypedef struct Survey:
    double mean_price
    double least_peak   # no policy stays below it
    double idle_peak

ctypedef struct Clock:
    float sin, cos      # of the time of day
    float weekend

# An observation is this, and then a forecast of each channel.
ctypedef struct Seen:
    float charge
    float load, solar, net_load, price, sell_price
    float demand, peak, idle_peak   # of the feeder, for each of its sites
    float time_left
    Clock clock
    float capacity, max_power, round_trip, wear, peak_price


@cython.final
cdef class MicrogridRules(Batch):
    cdef int length, horizon, channels, num_starts, num_profiles
    cdef bint by_mode
    cdef double hours, error_kept, error_added
    cdef const float[:, ::1] table          # [column, row]: one copy for all worlds
    cdef const int32_t[:, ::1] columns      # [profile, channel]
    cdef const float[:, ::1] clocks         # [row]
    cdef Feeder[::1] feeders
    cdef Site[:, ::1] sites
    cdef Params[:, ::1] params
    cdef float[:, :, :, ::1] errors         # [world, seat, channel, steps ahead - 1]
    cdef float[:, :, ::1] history
    cdef double[:, ::1] costs
    cdef Now[:, ::1] present
    cdef double[::1] demands                # the sum of the sites' present load less solar
    cdef Survey[::1] surveys

    def allocate(self, game):
        data = game.profiles
        self.table, self.columns, self.clocks = data.table, data.columns, data.clocks
        self.num_profiles, self.channels = data.columns.shape
        if self.channels > MOST_CHANNELS:
            raise ValueError("a new Channel needs a larger MOST_CHANNELS in rules.pyx")
        self.length, self.horizon, self.hours = game.length, game.config.horizon, data.hours
        self.by_mode = game.config.control == "mode"
        self.num_starts = len(data.series) - game.length + 1
        self.error_kept, self.error_added = error_weights(self.hours)

        bounds = {"start": (0, self.num_starts - 1), "step": (0, self.length)}
        bounds |= dict.fromkeys(["peak", "idle_peak"], (0, LARGEST * self.num_seats))
        self.feeders = self.per_world("feeders", <Feeder[:1]> LAYOUT, bounds=bounds)
        powers, errors = (-LARGEST, LARGEST), (-WORST_ERROR, WORST_ERROR)
        bounds = {"charge": (0, 1), "power": powers, "profile": (0, self.num_profiles - 1)}
        self.sites = self.per_seat("sites", <Site[:1]> LAYOUT, bounds=bounds)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        self.errors = self.per_seat(
            "errors", np.float32, self.channels, self.horizon, bounds=errors
        )
        self.history = self.per_seat("history", np.float32, HISTORY, bounds=powers)
        self.costs = self.report("cost", np.float64, bounds=(-1e30, 1e30))
        self.present = self.scratch(<Now[:1]> LAYOUT, self.num_seats)
        self.demands = self.scratch(np.float64)
        self.surveys = self.scratch(<Survey[:1]> LAYOUT)

    cdef void reset_world(self, int world) noexcept nogil:
        cdef int seat, start = 0, first = 0
        if self.params[world, 0].random_start:
            start = below(self.rng(world), self.num_starts)
            first = below(self.rng(world), self.num_profiles)
        self.feeders[world] = Feeder(peak=0, idle_peak=0, start=start, step=0)
        for seat in range(self.num_seats):
            self.sites[world, seat].profile = (first + seat) % self.num_profiles

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef int i
        self.sites[world, seat].charge = self.params[world, seat].initial_charge
        self.sites[world, seat].power = self.costs[world, seat] = 0
        for i in range(HISTORY):
            self.history[world, seat, i] = 0
        start_forecasts(self, world, seat)

    cdef void refresh(self, int world) noexcept nogil:
        self.read_row(world)
        if self.params[world, 0].reward == SHAPED:
            self.surveys[world] = survey(self, world)

    cdef inline void read_row(self, int world) noexcept nogil:
        cdef Now* now
        cdef Params* params
        cdef int seat
        self.demands[world] = 0
        for seat in range(self.num_seats):
            now, params = &self.present[world, seat], &self.params[world, seat]
            now.load = params.load_scale * self.series(world, seat, LOAD)[0]
            now.solar = params.solar_scale * self.series(world, seat, SOLAR)[0]
            now.price = params.price_scale * self.series(world, seat, PRICE)[0]
            now.sell_price = params.sell_price
            if self.channels > SELL_PRICE:
                now.sell_price = params.price_scale * self.series(world, seat, SELL_PRICE)[0]
            self.demands[world] += net_load(now)

    cdef inline const float* series(self, int world, int seat, Channel channel) noexcept nogil:
        """A channel from the present row on."""
        cdef Feeder* feeder = &self.feeders[world]
        cdef int column = self.columns[self.sites[world, seat].profile, <int> channel]
        return &self.table[column, feeder.start + feeder.step]

    cdef void step_world(self, int world) noexcept nogil:
        cdef Feeder* feeder = &self.feeders[world]
        cdef Site* site
        cdef double idle, drawn = 0, bought = 0, idle_bought = 0
        cdef int seat
        self.shape_rewards(world, -1)
        for seat in range(self.num_seats):
            site, idle = &self.sites[world, seat], net_load(&self.present[world, seat])
            run_battery(site, &self.params[world, seat], self.asked(world, seat), self.hours)
            self.history[world, seat, feeder.step % HISTORY] = site.power
            drawn += idle + site.power
            bought += positive(idle + site.power)
            idle_bought += positive(idle)

        cdef double rise = raise_peak(&feeder.peak, drawn, bought)
        cdef double idle_rise = raise_peak(&feeder.idle_peak, self.demands[world], idle_bought)
        feeder.step = min(feeder.step + 1, self.length)
        for seat in range(self.num_seats):
            self.settle(world, seat, rise, idle_rise)
            advance_forecasts(self, world, seat)
            self.agents[world, seat].terminated = feeder.step == self.length
        self.shape_rewards(world, 1)
        self.read_row(world)

    cdef inline double asked(self, int world, int seat) noexcept nogil:
        """Of a site's battery, as a share of its `max_power`."""
        if self.by_mode:
            return self.share_of(world, seat, mode_power(self, world, seat))
        return self.controls[world, seat, 0]

    cdef inline float share_of(self, int world, int seat, double power) noexcept nogil:
        return min(max(power / self.params[world, seat].max_power, -1.0), 1.0)

    cdef inline void shape_rewards(self, int world, double sign) noexcept nogil:
        cdef int seat
        if self.params[world, 0].reward == SHAPED:
            for seat in range(self.num_seats):
                self.agents[world, seat].reward += sign * potential(self, world, seat)

    cdef inline void settle(
        self, int world, int seat, double rise, double idle_rise
    ) noexcept nogil:
        cdef Agent* agent = &self.agents[world, seat]
        cdef Params* params = &self.params[world, seat]
        cdef Now* now = &self.present[world, seat]
        cdef double cost = bill(now, params, self.sites[world, seat].power, rise, self.hours)
        cdef double saving = bill(now, params, 0, idle_rise, self.hours) - cost
        self.costs[world, seat] += cost
        agent.score += saving
        agent.reward += -cost if params.reward == COST else saving

    # What a site sees.

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef Seen* seen = <Seen*> out
        cdef float* forecasts = <float*> (seen + 1)
        cdef int channel
        self.measure(world, seat, seen)
        for channel in range(self.channels):
            write_forecast(self, world, seat, <Channel> channel, forecasts + channel * self.horizon)

    cdef inline void measure(self, int world, int seat, Seen* seen) noexcept nogil:
        cdef Feeder* feeder = &self.feeders[world]
        cdef Params* params = &self.params[world, seat]
        cdef Now* now = &self.present[world, seat]
        cdef double each = 1.0 / self.num_seats
        seen.charge = self.sites[world, seat].charge
        seen.load, seen.solar, seen.net_load = now.load, now.solar, net_load(now)
        seen.price, seen.sell_price = now.price, now.sell_price
        seen.demand = each * self.demands[world]
        seen.peak, seen.idle_peak = each * feeder.peak, each * feeder.idle_peak
        seen.time_left = (self.length - feeder.step) / <double> self.length
        seen.clock = (<const Clock*> &self.clocks[feeder.start + feeder.step, 0])[0]
        seen.capacity, seen.max_power = params.capacity, params.max_power
        seen.round_trip = params.charge_efficiency * params.discharge_efficiency
        seen.wear, seen.peak_price = params.wear, params.peak_price

    cdef void prefetch_seat(self, int world, int seat) noexcept nogil:
        """Each world is somewhere else in the data, which the processor cannot foresee."""
        cdef Feeder* feeder = &self.feeders[world]
        cdef const float* values
        cdef int channel
        for channel in range(self.channels):
            values = self.series(world, seat, <Channel> channel) + 1
            prefetch(values)
            prefetch(values + self.horizon // 2)
            prefetch(values + self.horizon)
        prefetch(<const Clock*> &self.clocks[feeder.start + feeder.step, 0] + 1)
        prefetch(&self.history[world, seat, feeder.step % HISTORY])

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        cdef int seat
        for seat in range(self.num_seats):
            self.measure(world, seat, <Seen*> out + seat)

    cdef void bot_controls(self, int world, int seat, float* controls) noexcept nogil:
        controls[0] = self.share_of(world, seat, wanted_power(self, world, seat))

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return RULE


cdef inline double positive(double value) noexcept nogil:
    """Exactly `max(value, 0)`, without a branch that the processor would often guess wrong."""
    return 0.5 * (value + fabs(value))


cdef inline double net_load(Now* now) noexcept nogil:
    return now.load - now.solar


cdef inline void run_battery(
    Site* site, Params* params, double action, double hours
) noexcept nogil:
    """It leaks, and then does as much of the action as it has room or energy for."""
    cdef double share = hours / params.capacity                 # of the capacity, for each kW
    cdef double gained = share * params.charge_efficiency       # for each kW in
    cdef double spent = share / params.discharge_efficiency     # for each kW out
    cdef double before = site.charge * (1 - params.self_discharge * (hours / 24))
    cdef double wanted = action * params.max_power
    cdef double added = min(gained * positive(wanted), 1 - before)
    cdef double taken = min(spent * positive(-wanted), before)
    site.charge = before + added - taken
    site.power = added / gained - taken / spent


cdef inline double raise_peak(double* peak, double drawn, double bought) noexcept nogil:
    """By how much the peak rises, for each kW that the sites buy. They share it in that ratio."""
    if drawn <= peak[0] or bought == 0:
        return 0
    cdef double rise = drawn - peak[0]
    peak[0] = drawn
    return rise / bought


cdef inline double bill(
    Now* now, Params* params, double power, double rise, double hours
) noexcept nogil:
    """What a step costs a site whose battery runs at `power`."""
    cdef double flow = net_load(now) + power
    cdef double bought = positive(flow), sold = positive(-flow)
    cdef double energy = hours * (now.price * bought - now.sell_price * sold)
    cdef double wear = hours * params.wear * positive(-power)
    return energy + wear + params.peak_price * rise * bought


cdef const float[:, ::1] SEEN_LIMITS = limits_of(
    <Seen[:1]> LAYOUT,
    clock=1,
    **dict.fromkeys(["charge", "time_left", "round_trip"], (0, 1)),
    **dict.fromkeys(["load", "solar", "net_load", "price", "sell_price", "demand"], LARGEST),
    **dict.fromkeys(["peak", "idle_peak", "capacity", "max_power"], (0, LARGEST)),
    **dict.fromkeys(["wear", "peak_price"], (0, LARGEST)),
)


def observation_space(num_forecasts):
    return box_of(SEEN_LIMITS, np.full((2, num_forecasts), [[-LARGEST], [LARGEST]], np.float32))


def state_space(seats):
    return box_of(np.tile(SEEN_LIMITS, seats))


include "forecasts.pxi"
include "bot.pxi"
include "modes.pxi"
include "shaping.pxi"
include "generator.pxi"

# Compiles the core's loop together with these rules, which is faster.
ctypedef MicrogridRules Rules
include "ocean_envs/core/inlined.pxi"
