"""The rules of SupplyChain. env.py tells them in prose, and storage.pxi has the structs."""

cimport cython
from libc.math cimport floor

from ocean_envs.core.rng cimport below, uniform

include "storage.pxi"
include "demand.pxi"


cdef inline double run_period(
    Chain* chain, const double* orders, const double* demands, double luck
) noexcept nogil:
    """One period of the whole network, and its cost. The bot rehearses with this too."""
    cdef int i, top = chain.count - 1
    cdef double cost = 0
    for i in range(chain.count):
        chain.points[i].ordered = orders[i]
        chain.points[i].awaited = min(chain.points[i].awaited + orders[i], <double> MOST_OWED)
    send(chain, top, claim(chain, top))     # the outside source never runs out
    for i in range(top, -1, -1):            # suppliers first, so that goods can pass straight on
        if is_shop(chain, i):
            sell(&chain.points[i], demands[i], chain.params.unmet == BACKORDERED)
        else:
            supply(chain, i, luck)
        cost += pay(&chain.points[i], &chain.terms[i])
        move_goods(chain, i)
    return cost


cdef inline double claim(Chain* chain, int i) noexcept nogil:
    """What a point would be sent in this period by a supplier with plenty."""
    return min(chain.points[i].awaited, chain.terms[i].throughput)


cdef inline void send(Chain* chain, int i, double amount) noexcept nogil:
    cdef int lead_time = <int> chain.terms[i].lead_time
    chain.points[i].awaited -= amount
    if lead_time:
        road(chain, i)[lead_time - 1] = amount
    else:
        chain.points[i].stock += amount


cdef inline void supply(Chain* chain, int i, double luck) noexcept nogil:
    """Ships to the points below. Too little is shared in proportion to their claims."""
    cdef Point* point = &chain.points[i]
    cdef double total = 0, claimed = 0, shared = 0, stock = point.stock, amount, due
    cdef int customer = chain.links[i].first_customer
    while customer != NOBODY:
        total += claim(chain, customer)
        customer = chain.links[customer].next_sibling

    point.asked = point.backlog = 0
    customer = chain.links[i].first_customer
    while customer != NOBODY:
        amount = claim(chain, customer)
        if total > stock:
            # Rounding the running sum at a random place gives each its exact share on average.
            claimed += amount
            due = claimed * stock / total
            due = floor(due + luck) if chain.whole else due
            amount, shared = min(amount, due - shared, point.stock), due
        send(chain, customer, amount)
        point.stock = max(point.stock - amount, 0.0)
        point.asked += chain.points[customer].ordered
        point.backlog += chain.points[customer].awaited
        customer = chain.links[customer].next_sibling
    point.backlog = point.missing = min(point.backlog, <double> MOST_OWED)


cdef inline void sell(Point* shop, double demand, bint customers_wait) noexcept nogil:
    cdef double wanted = shop.backlog + demand, sold = min(shop.stock, wanted)
    shop.asked = demand
    shop.stock -= sold
    shop.missing = min(wanted - sold, <double> MOST_OWED)
    shop.backlog = shop.missing if customers_wait else 0


cdef inline double pay(Point* point, const Terms* terms) noexcept nogil:
    """Writes off what cannot be stored, and adds up the point's costs."""
    cdef double kept = min(point.stock, terms.capacity)
    point.cost = (
        (terms.holding_cost * kept + terms.shortage_cost * point.missing)
        + (terms.order_cost * (point.ordered > 0) + terms.unit_cost * point.ordered)
        + terms.overflow_cost * (point.stock - kept)
    )
    point.stock = point.left = kept
    return point.cost


cdef inline void move_goods(Chain* chain, int i) noexcept nogil:
    """Everything on the road comes a period nearer. What arrives is there for the next period."""
    cdef double* goods = road(chain, i)
    cdef double coming = 0
    cdef int slot
    for slot in range(<int> chain.terms[i].lead_time - 1, -1, -1):
        goods[slot], coming = coming, goods[slot]
    chain.points[i].stock += coming


include "bot.pxi"


@cython.final
cdef class SupplyChainRules(Planner):
    cdef void reset_world(self, int world) noexcept nogil:
        cdef Chain chain = self.chain(world)
        cdef Episode* episode = &self.episodes[world]
        cdef int i
        self.clear(world)
        self.draw_terms(&chain, self.rng(world))
        for i in range(self.count):
            chain.points[i].stock = chain.terms[i].initial_stock
        if self.demand == SEASONAL:
            episode.season = uniform(self.rng(world), 0, 1)
        elif self.demand == HISTORY and self.random_start:
            episode.row = below(self.rng(world), self.rows)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        self.mean_costs[world, seat], self.fill_rates[world, seat] = 0, 1

    cdef void step_world(self, int world) noexcept nogil:
        cdef Chain chain = self.chain(world)
        cdef Episode* episode = &self.episodes[world]
        cdef double orders[MOST_POINTS]
        cdef double demands[MOST_POINTS]
        cdef int i
        # No draw depends on an action, so one seed gives every policy the same customers.
        for i in range(self.count):
            orders[i] = self.order_of(world, i)
            demands[i] = draw_demand(&chain, i, episode, self.rng(world))
        cdef double luck = uniform(self.rng(world), 0, 1) if self.shops > 1 else 0
        cdef double cost = run_period(&chain, orders, demands, luck)
        turn_calendar(&chain, episode)
        self.keep_books(world, cost)

    cdef inline double order_of(self, int world, int i) noexcept nogil:
        cdef bint alone = self.num_seats == 1
        cdef double control
        if not self.whole:
            control = self.controls[world, 0, i] if alone else self.controls[world, i, 0]
            return (control + 1) / 2 * self.max_order
        if alone and self.count > 1:
            return self.action_parts[world, 0, i]
        return self.actions[world, i]

    cdef inline void keep_books(self, int world, double cost) noexcept nogil:
        cdef Episode* episode = &self.episodes[world]
        cdef Point* points = &self.points[world, 0]
        cdef bint apart = self.num_seats > 1 and self.params[world, 0].reward_type == INDIVIDUAL
        cdef Agent* agent
        cdef int i, seat
        for i in range(self.shops):
            episode.demanded += points[i].asked
            episode.unserved += min(points[i].missing, points[i].asked)
        for seat in range(self.num_seats):
            agent = &self.agents[world, seat]
            agent.reward -= points[seat].cost if apart else cost
            agent.score -= cost
            self.mean_costs[world, seat] = -agent.score / (agent.steps + 1)
            if episode.demanded > 0:
                self.fill_rates[world, seat] = 1 - episode.unserved / episode.demanded
        self.write_log(world)

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        if self.num_seats == 1:
            self.show(world, 0, self.count, <float*> out)
        else:
            self.show(world, seat, seat + 1, <float*> out)

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        self.show(world, 0, self.count, <float*> out)

    cdef inline void show(self, int world, int first, int last, float* out) noexcept nogil:
        cdef Point* point
        cdef SeenPoint* seen
        cdef int i, slot
        for i in range(first, last):
            point, seen = &self.points[world, i], <SeenPoint*> out
            seen.stock, seen.backlog = point.stock, point.backlog
            seen.asked, seen.awaited = point.asked, point.awaited
            out = <float*> (seen + 1)
            for slot in range(self.slots - 1):  # the last is empty between periods
                out[slot] = self.transit[world, i, slot]
            out += self.slots - 1
        cdef SeenSeason* season = <SeenSeason*> out
        season.sine = season.cosine = 0
        if self.demand == SEASONAL:
            season.sine = wave(self.episodes[world].season)
            season.cosine = wave(self.episodes[world].season + 0.25)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        cdef double orders[MOST_POINTS]
        self.advise(world, orders)
        return <int> orders[seat]

    cdef void bot_parts(self, int world, int seat, int32_t* parts) noexcept nogil:
        cdef double orders[MOST_POINTS]
        cdef int i
        self.advise(world, orders)
        for i in range(self.count):
            parts[i] = <int32_t> orders[i]

    cdef void bot_controls(self, int world, int seat, float* controls) noexcept nogil:
        cdef double orders[MOST_POINTS]
        cdef int i
        self.advise(world, orders)
        for i in range(self.count if self.num_seats == 1 else 1):
            controls[i] = 2 * orders[seat + i] / self.max_order - 1


ctypedef SupplyChainRules Rules
include "ocean_envs/core/inlined.pxi"
