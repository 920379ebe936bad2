# The bot: an echelon base-stock policy, whose levels are tuned by simulating the world's own terms
# on made-up customers. It is part of rules.pyx.

from libc.math cimport fabs, floor, sqrt
from libc.string cimport memcmp, memcpy, memset

cdef enum:
    MOST_PERIODS = 32768    # in a rehearsal. More points need more trials, so each is shorter,
    FEWEST_PERIODS = 1024   # down to this
    STRETCH = 128           # a long history is rehearsed in stretches of this many rows
    MOST_TRIALS = 400       # rehearsals, since a hopeless network has no best level
    REHEARSAL_SEED = 1

# A point's echelon is itself and all below it.
ctypedef struct Rule:
    double level    # to which it raises its echelon's position
    double batch    # the least that is worth ordering, where an order has a fixed cost
    double swing    # how far the season moves the level,
    double ahead    # and how many cycles early

ctypedef struct Rehearsal:
    Chain chain
    int periods, warm_up, trials
    double best
    Rule* rules
    double flows[MOST_POINTS]       # the mean demand of each echelon,
    double spreads[MOST_POINTS]     # and its standard deviation until an order can reach a shop
    Point points[MOST_POINTS]
    double transit[MOST_POINTS * MOST_LEAD]
    float demands[MOST_PERIODS + MOST_POINTS * FEWEST_PERIODS]  # by period, then shop


cdef inline void follow(Chain* chain, Rule* rules, double season, double* orders) noexcept nogil:
    """Each point orders what its echelon lacks: in stock, on the road or on order, less backlog."""
    cdef double held[MOST_POINTS]
    cdef double lack
    cdef int i, slot
    for i in range(chain.count):
        held[i] = -chain.points[i].backlog if is_shop(chain, i) else 0
    for i in range(chain.count):
        held[i] += chain.points[i].stock
        for slot in range(<int> chain.terms[i].lead_time - 1):
            held[i] += road(chain, i)[slot]
        if chain.links[i].supplier != NOBODY:
            held[chain.links[i].supplier] += held[i]
        lack = rules[i].level - held[i] - chain.points[i].awaited
        if chain.demand == SEASONAL:
            lack += rules[i].swing * wave(season + rules[i].ahead)
        lack = min(max(lack, 0.0), chain.max_order) * (lack >= rules[i].batch)
        orders[i] = <int> (lack + 0.5) if chain.whole else lack


cdef void tune(Chain* chain, Rule* rules) noexcept nogil:
    """A pattern search from a textbook guess, with the same customers in every trial."""
    cdef Rehearsal rehearsal
    cdef Rehearsal* r = &rehearsal
    r.chain, r.rules, r.trials = chain[0], rules, 0
    r.chain.points, r.chain.transit = r.points, r.transit
    make_up_customers(r)
    guess(r)
    r.best = rehearse(r)

    cdef double share = 0.5, step
    cdef bint gained, finest
    cdef int i
    while share > 0.05 and r.trials < MOST_TRIALS:
        gained, finest = False, chain.whole
        for i in range(chain.count):
            step = share * (r.spreads[i] + rules[i].batch / 2)
            step = max(floor(step + 0.5), 1.0) if chain.whole else step
            finest = finest and step == 1
            gained |= slide(r, i, step, 0, True)
            if chain.links[i].supplier != NOBODY:
                gained |= slide(r, i, step, 0, False)
            if chain.terms[i].order_cost > 0:
                gained |= slide(r, i, 0, step, False)
                gained |= slide(r, i, step, step, True)
        if not gained or chain.count == 1 and chain.terms[0].order_cost == 0:
            share = 0 if finest else share / 2


cdef bint slide(Rehearsal* r, int i, double level, double batch, bint suppliers) noexcept nogil:
    """Changes a rule by these steps, up or else down, for as long as that costs less.

    With `suppliers` their levels move too, which adds stock in place of moving it down the chain.
    """
    cdef Rule kept[MOST_POINTS]
    cdef double cost, way = 1
    cdef bint gained = False
    cdef int above
    while r.trials < MOST_TRIALS:
        memcpy(kept, r.rules, r.chain.count * sizeof(Rule))
        r.rules[i].batch = max(r.rules[i].batch + way * batch, 0.0)
        above = i
        while above != NOBODY:
            r.rules[above].level += way * level
            above = r.chain.links[above].supplier if suppliers else NOBODY
        cost = rehearse(r)
        if cost < r.best:
            r.best, gained = cost, True
            continue
        memcpy(r.rules, kept, r.chain.count * sizeof(Rule))
        if gained or way < 0:
            break
        way = -1
    return gained


cdef double rehearse(Rehearsal* r) noexcept nogil:
    """The total cost of the rules, after a warm-up on the last of the same customers."""
    cdef Chain* chain = &r.chain
    cdef double orders[MOST_POINTS]
    cdef double demands[MOST_POINTS]
    cdef double cost, total = 0, cycles = 1 / chain.params.season_length
    cdef Rng rng = REHEARSAL_SEED
    cdef int i, slot, period, row
    r.trials += 1
    memset(r.points, 0, chain.count * sizeof(Point))
    for i in range(chain.count):
        for slot in range(chain.slots):
            road(chain, i)[slot] = floor(r.flows[i]) * (slot + 1 < chain.terms[i].lead_time)
    for period in range(-r.warm_up, r.periods):
        row = period + r.periods * (period < 0)
        for i in range(chain.shops):
            demands[i] = r.demands[row * chain.shops + i]
        follow(chain, r.rules, row * cycles, orders)
        cost = run_period(chain, orders, demands, uniform(&rng, 0, 1) if chain.shops > 1 else 0)
        total += cost * (period >= 0)
    return total


cdef void make_up_customers(Rehearsal* r) noexcept nogil:
    """They come from a stream of their own, so the bot knows nothing of the world's future."""
    cdef Chain* chain = &r.chain
    cdef Episode now
    cdef Rng rng = REHEARSAL_SEED
    cdef int i, period
    r.periods = max(MOST_PERIODS // (chain.count * chain.count), <int> FEWEST_PERIODS)
    if chain.demand == HISTORY and chain.rows < r.periods:
        r.periods -= r.periods % chain.rows
    memset(&now, 0, sizeof(Episode))
    for period in range(r.periods):
        if chain.rows > r.periods and period % STRETCH == 0:
            now.row = <Py_ssize_t> period * chain.rows // r.periods
        for i in range(chain.shops):
            r.demands[period * chain.shops + i] = draw_demand(chain, i, &now, &rng)
        turn_calendar(chain, &now)
    if chain.demand == POISSON:
        for i in range(chain.shops):
            even_out(r, i, &rng)


cdef void even_out(Rehearsal* r, int shop, Rng* rng) noexcept nogil:
    """Redraws a few periods until the sample has the true mean, since a level feels any error."""
    cdef double mean = r.chain.terms[shop].demand_mean, fresh, change
    cdef double excess = (moments(r, shop)[0] - mean) * r.periods
    cdef float* demand
    for _ in range(r.periods):
        if fabs(excess) <= 1 + sqrt(mean):
            return
        demand = &r.demands[below(rng, r.periods) * r.chain.shops + shop]
        fresh = poisson(rng, mean)
        change = fresh - demand[0]
        if fabs(excess + change) < fabs(excess):
            demand[0], excess = fresh, excess + change


cdef void guess(Rehearsal* r) noexcept nogil:
    """Levels for the demand until an order can reach a shop, and the economic order quantity."""
    cdef Chain* chain = &r.chain
    cdef const Terms* terms
    cdef double variances[MOST_POINTS]
    cdef double covered[MOST_POINTS]    # the mean demand in that time
    cdef double periods = 1, length = chain.params.season_length
    cdef int i, above
    for i in range(chain.count):
        r.flows[i], variances[i] = moments(r, i) if is_shop(chain, i) else (0.0, 0.0)
        covered[i] = r.flows[i]
    for i in range(chain.count):
        terms, above = &chain.terms[i], chain.links[i].supplier
        covered[i] += r.flows[i] * terms.lead_time
        periods = covered[i] / r.flows[i] if r.flows[i] > 1e-9 else 1
        r.spreads[i] = sqrt(variances[i] * periods) + 0.05 * r.flows[i]
        r.rules[i].batch = min(
            sqrt(2 * terms.order_cost * r.flows[i] / max(terms.holding_cost, 1e-9)), chain.max_order
        )
        r.rules[i].level = covered[i] + 0.5 * (r.spreads[i] + r.rules[i].batch)
        if chain.whole:
            r.rules[i].level = floor(r.rules[i].level + 0.5)
        # A wave summed over so many periods is a wave again, with its crest half way.
        r.rules[i].swing = r.flows[i] * chain.params.season_amplitude
        r.rules[i].swing *= wave(0.5 * periods / length) / wave(0.5 / length)
        r.rules[i].ahead = 0.5 * (periods - 1) / length
        if above != NOBODY:
            r.flows[above] += r.flows[i]
            variances[above] += variances[i]
            covered[above] += covered[i]
    r.warm_up = min(32 + 4 * <int> periods, r.periods)


cdef (double, double) moments(Rehearsal* r, int shop) noexcept nogil:
    """The mean and the variance of a shop's demand."""
    cdef double demand, total = 0, squares = 0
    cdef int period
    for period in range(r.periods):
        demand = r.demands[period * r.chain.shops + shop]
        total += demand
        squares += demand * demand
    total /= r.periods
    return total, max(squares / r.periods - total * total, 0.0)


cdef class Planner(Stores):
    """Keeps tuned rules beside what they were tuned for, since tuning takes thousands of steps.

    They follow from that alone, so keeping them changes no result.
    """

    cdef Rule[:, ::1] rules
    cdef Terms[:, ::1] tuned_terms
    cdef Params[::1] tuned_params   # zeros fit no world, as a season_length is never 0
    # One more set, which no step writes, serves all worlds if no argument is a range.
    cdef Rule common_rules[MOST_POINTS]
    cdef Terms common_terms[MOST_POINTS]
    cdef Params[::1] common_params

    def allocate(self, game):
        Stores.allocate(self, game)
        self.rules = self.scratch(<Rule[:1]> LAYOUT, self.count)
        self.tuned_terms = self.scratch(<Terms[:1]> LAYOUT, self.count)
        self.tuned_params = self.scratch(PARAMS)
        self.common_params = common = np.zeros(1, PARAMS)
        if self.tuned_params is not None and (values := game.fixed_values()):
            for name, value in values.items():
                common[name] = value
            self.tune_for_all()

    cdef tune_for_all(self):
        cdef Chain chain = self.chain(0)
        chain.params, chain.terms = &self.common_params[0], self.common_terms
        self.draw_terms(&chain, NULL)   # with no ranges, nothing is drawn
        tune(&chain, self.common_rules)

    # Not final, which keeps the search out of the inlined loop.
    cdef void advise(self, int world, double* orders) noexcept nogil:
        cdef Chain chain = self.chain(world)
        cdef Rule* rules = self.common_rules
        if not is_tuned(&chain, self.common_terms, &self.common_params[0]):
            rules = &self.rules[world, 0]
            if not is_tuned(&chain, &self.tuned_terms[world, 0], &self.tuned_params[world]):
                tune(&chain, rules)
                memcpy(&self.tuned_terms[world, 0], chain.terms, self.count * sizeof(Terms))
                memcpy(&self.tuned_params[world], chain.params, sizeof(Params))
        follow(&chain, rules, self.episodes[world].season, orders)


cdef inline bint is_tuned(Chain* chain, const Terms* terms, const Params* params) noexcept nogil:
    if memcmp(chain.params, params, sizeof(Params)):
        return False
    return not memcmp(chain.terms, terms, chain.count * sizeof(Terms))
