# What a world holds, and how the arguments become each point's terms. It is part of rules.pyx.

from libc.math cimport isnan
from libc.stdint cimport int32_t
from libc.string cimport memset

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch
from ocean_envs.core.rng cimport Rng, below, uniform

import numpy as np

from ocean_envs.core.batch import dtype_of
from ocean_envs.core.spaces import count_entries


cpdef enum:
    MOST_POINTS = 32
    MOST_LEAD = 64
    MOST_UNITS = 1_000_000          # in a store, a shipment or a period's demand
    MOST_OWED = 1_000_000_000       # a backlog stops growing here
    LOG_PERIODS = 40                # in the scene's chart

# The choices of `demand`, `unmet` and `reward_type` in arguments.py.
cpdef enum Demand:
    POISSON
    NORMAL
    SEASONAL
    HISTORY

cpdef enum Unmet:
    LOST
    BACKORDERED

cpdef enum RewardType:
    GLOBAL
    INDIVIDUAL

cdef enum:
    NOBODY = -1

# The core fills these in from the arguments of the same names, at the start of each episode.
ctypedef struct Params:
    double demand_mean, demand_std, demand_scale, season_amplitude, season_length
    double holding_cost, upstream_holding, shortage_cost, backlog_cost
    double order_cost, unit_cost, overflow_cost
    int32_t lead_time, capacity, throughput, initial_stock
    int32_t unmet, reward_type

# One point's values for an episode. Each starts as the field of Params with its name, `fit_to_tier`
# may change it, and the network may give the point its own. A field is a double or an int32_t.
ctypedef struct Terms:
    double demand_mean, demand_std
    double holding_cost, shortage_cost, order_cost, unit_cost, overflow_cost
    double lead_time, capacity, throughput, initial_stock

PARAMS, TERMS = dtype_of(<Params[:1]> LAYOUT), dtype_of(<Terms[:1]> LAYOUT)

# Where a struct keeps a number, so that a loop can go through its fields.
ctypedef struct Field:
    int32_t offset, is_int

# The range that the network gives one point for one of those. With none, its ends are NaN.
ctypedef struct OwnTerm:
    double low, high
    int32_t whole

# Points are numbered from the shops up, so a supplier comes after all that it supplies.
ctypedef struct Link:
    int32_t supplier, first_customer, next_sibling
    int32_t tier        # the most links between it and a shop

ctypedef struct Point:
    double stock
    double backlog      # what it owes to customers, or to the points below
    double awaited      # what it has ordered and its supplier has not yet shipped
    # Of the last period:
    double asked, ordered, missing, left, cost

ctypedef struct Episode:
    double season       # how much of the cycle has passed, from 0 to 1
    double demanded, unserved
    int32_t row         # of the history
    int32_t logged      # where the next line of the log goes

ctypedef struct Line:
    float asked, ordered, balance

# What an observation has for each point, before its road, and what it ends with. `show` fills them.
ctypedef struct SeenPoint:
    float stock, backlog, asked, awaited

ctypedef struct SeenSeason:
    float sine, cosine

SEEN_OF_A_POINT = count_entries(<SeenPoint[:1]> LAYOUT, np.float32, "SeenPoint")
SEEN_OF_THE_SEASON = count_entries(<SeenSeason[:1]> LAYOUT, np.float32, "SeenSeason")

# One world's network, as the rules of a period take it.
ctypedef struct Chain:
    int count, shops, slots, rows
    bint whole
    Demand demand
    double max_order
    const Link* links
    const double* history   # by shop, then row
    const Params* params
    Terms* terms
    Point* points
    double* transit         # by point, then by the periods until it arrives, less one


cdef fields_of_terms(dtype, str struct):
    """A `Field` for each name in Terms, within a struct of this dtype."""
    fields = []
    for name in TERMS.names:
        if name not in dtype.names:
            raise ImportError(f"Terms.{name} needs a field of Params and an argument of that name")
        if dtype[name] not in (np.float64, np.int32):
            raise ImportError(f"{struct}.{name} must be a double or an int32_t")
        fields.append((dtype.fields[name][1], dtype[name] == np.int32))
    return np.array(fields, dtype_of(<Field[:1]> LAYOUT))


cdef const Field[::1] IN_TERMS = fields_of_terms(TERMS, "Terms")
cdef const Field[::1] IN_PARAMS = fields_of_terms(PARAMS, "Params")


cdef inline double get_field(const void* struct_at, Field field) noexcept nogil:
    cdef const char* place = <const char*> struct_at + field.offset
    return (<const int32_t*> place)[0] if field.is_int else (<const double*> place)[0]


cdef inline void set_field(void* struct_at, Field field, double value) noexcept nogil:
    cdef char* place = <char*> struct_at + field.offset
    if field.is_int:
        (<int32_t*> place)[0] = <int32_t> value
    else:
        (<double*> place)[0] = value


cdef inline bint is_shop(Chain* chain, int i) noexcept nogil:
    return i < chain.shops


cdef inline double* road(Chain* chain, int i) noexcept nogil:
    return chain.transit + i * chain.slots


cdef class Stores(Batch):
    cdef int count, shops, slots, rows
    cdef bint whole, random_start
    cdef Demand demand
    cdef double max_order
    cdef const Link[::1] links
    cdef const OwnTerm[:, ::1] own_terms
    cdef const double[:, ::1] history       # one copy for the batch
    cdef Params[:, ::1] params
    cdef Terms[:, ::1] terms
    cdef Point[:, ::1] points
    cdef double[:, :, ::1] transit
    cdef Episode[::1] episodes
    cdef Line[:, :, ::1] log
    cdef double[:, ::1] mean_costs, fill_rates

    def allocate(self, game):
        network = game.network
        self.count, self.shops, self.slots = len(network), network.shops, game.max_lead_time
        self.whole, self.max_order = game.config.orders == "whole", game.max_order
        self.demand, self.history = game.demand, np.stack(game.history)
        self.rows, self.random_start = self.history.shape[1], game.config.random_start
        self.links = np.array(network.links(), dtype_of(<Link[:1]> LAYOUT))
        self.own_terms = np.array(network.own_terms(), dtype_of(<OwnTerm[:1]> LAYOUT))

        points = dict.fromkeys(dtype_of(<Point[:1]> LAYOUT).names, (0, MOST_OWED))
        points |= {"stock": (0, 2 * MOST_UNITS), "cost": (0, 1e18)}
        episodes = {"season": (0, 1), "row": (0, self.rows - 1), "logged": (0, LOG_PERIODS - 1)}
        episodes |= {"demanded": (0, 1e30), "unserved": (0, 1e30)}
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        self.terms = self.per_world("terms", <Terms[:1]> LAYOUT, self.count, bounds=game.limits)
        self.points = self.per_world("points", <Point[:1]> LAYOUT, self.count, bounds=points)
        self.transit = self.per_world(
            "transit", np.float64, self.count, self.slots, bounds=(0, MOST_UNITS)
        )
        self.episodes = self.per_world("episodes", <Episode[:1]> LAYOUT, bounds=episodes)
        self.log = self.per_world(
            "log", <Line[:1]> LAYOUT, LOG_PERIODS, self.count, bounds=(-MOST_OWED, MOST_OWED)
        )
        self.mean_costs = self.report("mean_cost", np.float64)
        self.fill_rates = self.report("fill_rate", np.float64)

    @cython.final
    cdef inline Chain chain(self, int world) noexcept nogil:
        cdef Chain chain
        chain.count, chain.shops, chain.slots = self.count, self.shops, self.slots
        chain.whole, chain.demand, chain.max_order = self.whole, self.demand, self.max_order
        chain.links, chain.history, chain.rows = &self.links[0], &self.history[0, 0], self.rows
        chain.params, chain.terms = &self.params[world, 0], &self.terms[world, 0]
        chain.points, chain.transit = &self.points[world, 0], &self.transit[world, 0, 0]
        return chain

    @cython.final
    cdef void clear(self, int world) noexcept nogil:
        memset(&self.points[world, 0], 0, self.count * sizeof(Point))
        memset(&self.transit[world, 0, 0], 0, self.count * self.slots * sizeof(double))
        memset(&self.episodes[world], 0, sizeof(Episode))
        memset(&self.log[world, 0, 0], 0, LOG_PERIODS * self.count * sizeof(Line))

    @cython.final
    cdef void draw_terms(self, Chain* chain, Rng* rng) noexcept nogil:
        cdef const OwnTerm* own
        cdef int i, term
        for i in range(self.count):
            for term in range(IN_TERMS.shape[0]):
                set_field(&chain.terms[i], IN_TERMS[term], get_field(chain.params, IN_PARAMS[term]))
            fit_to_tier(&chain.terms[i], chain.params, self.links[i].tier)
            for term in range(IN_TERMS.shape[0]):
                own = &self.own_terms[i, term]
                if not isnan(own.low):
                    set_field(&chain.terms[i], IN_TERMS[term], draw_term(own, rng))

    @cython.final
    cdef inline void write_log(self, int world) noexcept nogil:
        cdef Episode* episode = &self.episodes[world]
        cdef Line* lines = &self.log[world, episode.logged, 0]
        cdef Point* points = &self.points[world, 0]
        cdef int i
        for i in range(self.count):
            lines[i].asked, lines[i].ordered = points[i].asked, points[i].ordered
            lines[i].balance = points[i].left - points[i].missing
        episode.logged = (episode.logged + 1) % LOG_PERIODS


cdef inline void fit_to_tier(Terms* terms, const Params* params, int tier) noexcept nogil:
    """How a supplier's terms differ from a shop's."""
    if tier:
        terms.demand_mean = terms.demand_std = 0
        terms.shortage_cost = params.backlog_cost
    for _ in range(tier):
        terms.holding_cost *= params.upstream_holding


cdef inline double draw_term(const OwnTerm* own, Rng* rng) noexcept nogil:
    if own.low == own.high:
        return own.low
    if own.whole:
        return own.low + below(rng, <int> (own.high - own.low) + 1)
    return uniform(rng, own.low, own.high)
