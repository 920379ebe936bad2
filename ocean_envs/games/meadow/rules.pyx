"""The rules of Meadow. env.py tells them in prose, and genomes.pxi has what is inherited.

Energy is a whole number. All of it comes in as `sunlight` and goes out as `spent`.
"""

cimport cython
from libc.math cimport M_PI
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch
from ocean_envs.core.grid cimport fill_board, prefetch
from ocean_envs.core.maths cimport sine_and_cosine
from ocean_envs.core.pool cimport Pool, add, clear, count, discard, item, new_pool, pool_of
from ocean_envs.core.rng cimport Rng, below, chance, random_bits, scramble, uniform

import numpy as np

from ocean_envs.core.batch import dtype_of


cpdef enum Action:
    REST
    FORWARD
    LEFT    # turns, and then steps
    RIGHT

cpdef enum Kind:
    GRAZER
    HUNTER

# A tile is the height of its plant, plus any of the others.
cpdef enum:
    PLANT = 3
    TALLEST = 2
    HAS_GRAZER = 4
    HAS_HUNTER = 8
    THICKET = 16    # which hunters cannot enter
    ROCK = 32
    BORDER = 2      # of rock, as thick as a creature can see

cpdef enum:
    PLANT_ENERGY = 200  # for each unit of height
    MOST_ENERGY = 8000
    PATCH = 16          # cells between the points at which the soil is drawn
    LOOK_AHEAD = 8      # creatures, for prefetching

include "genomes.pxi"

# The first of the pool are the seats'. One with no energy is dead.
ctypedef struct Creature:
    int64_t id, parent  # a founder's parent is -1, and so is the id of a seat's creature
    int32_t founder, generation
    int32_t cell        # y * stride + x, with the border
    int32_t energy, age, eaten, young
    uint8_t kind, facing, action
    Genome genome

ctypedef struct Birth:
    int64_t id, parent, step
    int32_t founder
    uint8_t kind
    Traits traits

ctypedef struct Ledger:
    int64_t step, born, sunlight, spent

# Each field is filled from the argument of the same name in env.py.
ctypedef struct Params:
    double growth, seasons, mutation, young_reward, food_reward
    int32_t year, lifespan, grazer_upkeep, hunter_upkeep, inheritance

# One world, for the length of a call.
ctypedef struct Land:
    uint8_t* tiles
    uint8_t* soil
    int32_t* occupants  # of a cell that has a creature: its place in the pool
    Creature* creatures
    Pool pool
    Birth* births
    Ledger* ledger
    Params* params
    Agent* agents
    Rng* rng


@cython.final
cdef class MeadowRules(Batch):
    cdef uint8_t[:, ::1] tiles, soil
    cdef int32_t[:, ::1] occupants
    cdef Pool creatures
    cdef Birth[:, ::1] births
    cdef Ledger[::1] ledgers
    cdef Params[:, ::1] params
    cdef const Genome[::1] evolved  # by kind
    cdef int width, height, stride, seat_kind
    cdef int founders[2]
    cdef int offsets[4]             # from a cell to its neighbours, clockwise from north
    cdef bint start_evolved
    cdef double thickets

    cdef inline Land land(self, int world) noexcept nogil:
        cdef Pool pool = pool_of(self.creatures, world)
        return Land(
            &self.tiles[world, 0], &self.soil[world, 0], &self.occupants[world, 0],
            <Creature*> item(pool, 0), pool, &self.births[world, 0], &self.ledgers[world],
            &self.params[world, 0], &self.agents[world, 0], self.rng(world),
        )

    cdef void step_world(self, int world) noexcept nogil:
        """All choose from the same view. Then they act in turn, from anywhere and either way."""
        cdef Land land = self.land(world)
        cdef int16_t senses[NUM_SENSES]
        cdef int i, alive = count(land.pool)
        for i in range(self.num_seats):
            land.creatures[i].action = self.actions[world, i]
        for i in range(self.num_seats, alive):
            self.prefetch_view(&land, land.creatures[min(i + LOOK_AHEAD, alive - 1)].cell)
            self.sense(&land, &land.creatures[i], senses)
            land.creatures[i].action = think(&land.creatures[i].genome, senses)
        cdef int way = 1 if chance(land.rng, 0.5) else -1
        i = below(land.rng, alive)
        for _ in range(alive):
            i = 0 if i + way == alive else alive - 1 if i + way < 0 else i + way
            self.prefetch_move(&land, min(max(i + way * LOOK_AHEAD, 0), alive - 1), way)
            if land.creatures[i].energy:
                self.live(&land, i)
        self.bury(&land)
        self.grow(&land)
        land.ledger.step += 1

    cdef inline void live(self, Land* land, int index) noexcept nogil:
        cdef Creature* me = &land.creatures[index]
        cdef Traits* traits = &me.genome.traits
        cdef int cost = land.params.hunter_upkeep if me.kind else land.params.grazer_upkeep
        cost += traits.strength * traits.strength // 8192
        if me.action != REST:
            me.facing = (me.facing + (me.action == RIGHT) - (me.action == LEFT)) & 3
            cost += 1 + traits.speed * traits.speed // 8192
            if below(land.rng, 512) <= 256 + traits.speed:
                self.walk(land, index, me.cell + self.offsets[me.facing])
        if me.kind == GRAZER:
            self.feed(land, index, PLANT_ENERGY * (land.tiles[me.cell] & PLANT))
            land.tiles[me.cell] &= ~PLANT
        me.age += 1
        if me.energy <= cost or me.age >= land.params.lifespan:
            self.die(land, index)
            return
        spend(land, me, max(cost, me.energy - MOST_ENERGY))
        if me.energy >= 2 * dowry_of(traits):
            self.breed(land, index)

    cdef inline void walk(self, Land* land, int index, int cell) noexcept nogil:
        cdef Creature* me = &land.creatures[index]
        if me.kind == HUNTER and land.tiles[cell] & (HAS_GRAZER | THICKET) == HAS_GRAZER:
            self.attack(land, index, land.occupants[cell])
        if not land.tiles[cell] & obstacles(me.kind):
            land.tiles[me.cell] &= ~(HAS_GRAZER | HAS_HUNTER)
            put(land, index, cell)

    cdef void attack(self, Land* land, int index, int victim) noexcept nogil:
        """Between equals, every second attack kills. The hunter gets all of the energy."""
        cdef Creature* prey = &land.creatures[victim]
        cdef int edge = land.creatures[index].genome.traits.strength - prey.genome.traits.strength
        if below(land.rng, 1024) < 512 + edge:
            self.feed(land, index, prey.energy)
            prey.energy = 0
            self.die(land, victim)

    cdef inline void feed(self, Land* land, int index, int energy) noexcept nogil:
        land.creatures[index].energy += energy
        land.creatures[index].eaten += energy
        if index < self.num_seats:
            land.agents[index].reward += land.params.food_reward * energy / PLANT_ENERGY

    cdef void breed(self, Land* land, int index) noexcept nogil:
        """The young is put behind its parent, which waits if that cell or the pool is full."""
        cdef Creature* me = &land.creatures[index]
        cdef int cell = me.cell - self.offsets[me.facing], dowry = dowry_of(&me.genome.traits)
        if land.tiles[cell] & obstacles(me.kind):
            return
        if index < self.num_seats:  # its young leave, so that a guest changes no gene pool
            spend(land, me, dowry)
            me.young += 1
            land.agents[index].reward += land.params.young_reward
            land.agents[index].score += 1
            return
        cdef Creature* young = <Creature*> add(land.pool)
        if young == NULL:
            return
        young.parent, young.founder, young.generation = me.id, me.founder, me.generation + 1
        young.kind, young.facing, young.genome = me.kind, below(land.rng, 4), me.genome
        young.energy, me.energy, me.young = dowry, me.energy - dowry, me.young + 1
        if land.params.inheritance:
            mutate(&young.genome, land.params.mutation, land.rng)
        else:
            draw_genome(&young.genome, land.rng)
        put(land, count(land.pool) - 1, cell)
        self.record(land, young)

    cdef inline void record(self, Land* land, Creature* young) noexcept nogil:
        young.id = land.ledger.born
        land.births[young.id % self.births.shape[1]] = Birth(
            young.id, young.parent, land.ledger.step, young.founder, young.kind, young.genome.traits
        )
        land.ledger.born += 1

    cdef void die(self, Land* land, int index) noexcept nogil:
        cdef Creature* me = &land.creatures[index]
        spend(land, me, me.energy)
        land.tiles[me.cell] &= ~(HAS_GRAZER | HAS_HUNTER)
        if index < self.num_seats:
            land.agents[index].terminated = True

    cdef inline void bury(self, Land* land) noexcept nogil:
        cdef int i
        for i in range(count(land.pool) - 1, self.num_seats - 1, -1):
            prefetch(&land.creatures[max(i - 4 * LOOK_AHEAD, 0)].energy)
            if not land.creatures[i].energy:
                discard(land.pool, &land.creatures[i])
                if i < count(land.pool):
                    land.occupants[land.creatures[i].cell] = i

    cdef inline void grow(self, Land* land) noexcept nogil:
        """In each row, a share `growth` of the cells has a chance: its soil's, in its season."""
        cdef int y, cell
        cdef double light
        for y in range(BORDER, BORDER + self.height):
            light = self.light_at(land, y)
            for _ in range(<int> (land.params.growth * self.width + uniform(land.rng, 0, 1))):
                cell = y * self.stride + BORDER + below(land.rng, self.width)
                sprout(land, cell, below(land.rng, 256) < light * land.soil[cell])

    cdef inline double light_at(self, Land* land, int y) noexcept nogil:
        """From 0 to 1. Summer passes from north to south in a year."""
        cdef double phase = land.ledger.step % land.params.year / <double> land.params.year
        phase -= y / <double> (self.height + 2 * BORDER)
        return 1 - land.params.seasons * (1 - sine_and_cosine(M_PI * phase)[1] ** 2)

    # Beginnings

    cdef void reset_world(self, int world) noexcept nogil:
        cdef Land land = self.land(world)
        cdef Creature* founder
        cdef int kind
        fill_board(land.tiles, self.width, self.height, BORDER, 0, ROCK)
        memset(land.occupants, 0, self.occupants.shape[1] * sizeof(int32_t))
        memset(land.births, 0, self.births.shape[1] * sizeof(Birth))
        memset(land.ledger, 0, sizeof(Ledger))
        self.lay_ground(&land)
        clear(land.pool)
        for _ in range(self.num_seats):
            add(land.pool)
        for kind in range(2):
            for _ in range(self.founders[kind]):
                founder = <Creature*> add(land.pool)
                founder.genome, founder.parent = self.evolved[kind], -1
                founder.founder, founder.genome.traits.hue = land.ledger.born, below(land.rng, 256)
                if not self.start_evolved:
                    draw_genome(&founder.genome, land.rng)
                self.arrive(&land, count(land.pool) - 1, kind)
                self.record(&land, founder)

    cdef void lay_ground(self, Land* land) noexcept nogil:
        cdef Rng rich = random_bits(land.rng), dense = random_bits(land.rng)
        cdef int x, y, cell
        for y in range(self.height):
            for x in range(self.width):
                cell = (y + BORDER) * self.stride + x + BORDER
                land.soil[cell] = <uint8_t> (255 * smooth_noise(rich, x, y))
                land.tiles[cell] = THICKET * (smooth_noise(dense, 3 * x, 3 * y) < self.thickets)
                sprout(land, cell, below(land.rng, 1024) < land.soil[cell])

    cdef void arrive(self, Land* land, int index, int kind) noexcept nogil:
        """On any free cell. There is one, since the pool holds at most half as many as fit."""
        cdef Creature* me = &land.creatures[index]
        cdef int cell = 0
        while land.tiles[cell] & obstacles(GRAZER):
            cell = below(land.rng, self.tiles.shape[1])
        me.kind, me.facing, me.energy = kind, below(land.rng, 4), dowry_of(&me.genome.traits)
        land.ledger.sunlight += me.energy
        put(land, index, cell)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Land land = self.land(world)
        cdef Creature* me = <Creature*> memset(&land.creatures[seat], 0, sizeof(Creature))
        me.id, me.parent, me.founder, me.genome = -1, -1, -1, self.evolved[self.seat_kind]
        self.arrive(&land, seat, self.seat_kind)

    cdef void remove(self, int world, int seat) noexcept nogil:
        cdef Land land = self.land(world)
        if land.creatures[seat].energy:
            self.die(&land, seat)

    # Seeing and choosing

    cdef inline void sense(self, Land* land, Creature* me, int16_t* senses) noexcept nogil:
        """Each sense is from 0 to FULL. The first twelve are three for each of four ways."""
        cdef const uint8_t* here = &land.tiles[me.cell]
        cdef uint32_t seen
        cdef int way, on, side
        for way in range(4):    # ahead, right, behind and left
            on, side = self.offsets[(me.facing + way) & 3], self.offsets[(me.facing + way + 1) & 3]
            seen = 3 * SIGHTS[here[on]] + SIGHTS[here[on - side]] + SIGHTS[here[on + side]]
            seen += SIGHTS[here[2 * on]] + SIGHTS[here[2 * on - side]] + SIGHTS[here[2 * on + side]]
            senses[3 * way], senses[3 * way + 1] = seen & 255, seen >> 8 & 255
            senses[3 * way + 2] = seen >> 16
        senses[12] = FULL * (here[self.offsets[me.facing]] & obstacles(me.kind) & ~HAS_GRAZER != 0)
        senses[13] = min(me.energy // 256, FULL)
        senses[14] = land.soil[me.cell] // 16
        senses[15] = FULL // 2      # a constant, for the network's biases

    cdef inline void prefetch_view(self, Land* land, int cell) noexcept nogil:
        cdef int row
        for row in range(-BORDER, BORDER + 1):
            prefetch(&land.tiles[cell] + row * self.stride)
        prefetch(&land.soil[cell])

    cdef inline void prefetch_move(self, Land* land, int index, int way) noexcept nogil:
        cdef Creature* soon = &land.creatures[index]
        cdef int facing = (soon.facing + (soon.action == RIGHT) - (soon.action == LEFT)) & 3
        prefetch(&(soon + way * 2 * LOOK_AHEAD).cell)
        prefetch(&(soon + way * 2 * LOOK_AHEAD).genome)
        prefetch(&land.tiles[soon.cell])
        prefetch(&land.tiles[soon.cell] + self.offsets[facing])
        prefetch(&land.occupants[soon.cell] + self.offsets[facing])

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef Land land = self.land(world)
        cdef int16_t senses[NUM_SENSES]
        cdef int i
        self.sense(&land, &land.creatures[seat], senses)
        for i in range(NUM_SENSES):
            (<float*> out)[i] = senses[i] / <float> FULL

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        memcpy(out, &self.tiles[world, 0], self.tiles.shape[1])

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        cdef Land land = self.land(world)
        cdef int16_t senses[NUM_SENSES]
        self.sense(&land, &land.creatures[seat], senses)
        return think(&land.creatures[seat].genome, senses)

    def allocate(self, game):
        config, (rows, self.stride) = game.config, game.shape
        self.width, self.height, self.thickets = config.width, config.height, config.thickets
        self.offsets[:] = [-self.stride, 1, self.stride, -1]
        self.founders[:] = game.founders
        self.evolved, self.start_evolved = game.evolved, config.founders == "evolved"
        self.seat_kind = Kind[config.kind.upper()]
        self.tiles = self.per_cell("tiles", np.uint8, *game.shape, bounds=(0, ROCK))
        self.soil = self.per_cell("soil", np.uint8, *game.shape)
        places = (0, game.capacity - 1)
        self.occupants = self.per_cell("occupants", np.int32, *game.shape, bounds=places)
        bounds = dict.fromkeys(("generation", "age", "eaten", "young"), (0, 2**31 - 2**20))
        bounds |= {"cell": (0, rows * self.stride - 1), "energy": (0, MOST_ENERGY)}
        bounds |= {"kind": Kind, "facing": (0, 3), "action": Action}
        creature = dtype_of(<Creature[:1]> LAYOUT)
        self.creatures = new_pool(self, "creatures", creature, game.capacity, bounds)
        self.births = self.per_world("births", <Birth[:1]> LAYOUT, config.history)
        self.ledgers = self.per_world("ledger", <Ledger[:1]> LAYOUT, bounds=(0, 2**62))
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)


# What a tile adds to the three senses of a way, in a byte for each: plants, grazers and hunters.
cdef uint32_t SIGHTS[ROCK + 1]
for tile in range(ROCK + 1):
    SIGHTS[tile] = tile & PLANT | bool(tile & HAS_GRAZER) << 9 | bool(tile & HAS_HUNTER) << 17


cdef inline int obstacles(int kind) noexcept nogil:
    return ROCK | HAS_GRAZER | HAS_HUNTER | THICKET * (kind == HUNTER)


cdef inline void put(Land* land, int index, int cell) noexcept nogil:
    land.creatures[index].cell, land.occupants[cell] = cell, index
    land.tiles[cell] |= HAS_GRAZER << land.creatures[index].kind


cdef inline void spend(Land* land, Creature* me, int energy) noexcept nogil:
    me.energy -= energy
    land.ledger.spent += energy


cdef inline void sprout(Land* land, int cell, bint lucky) noexcept nogil:
    cdef int grows = lucky & (land.tiles[cell] & PLANT < TALLEST)
    land.tiles[cell] += grows
    land.ledger.sunlight += grows * PLANT_ENERGY


cdef double smooth_noise(Rng seed, int x, int y) noexcept nogil:
    """From 0 to 1: a blend of random values at the corners of a patch."""
    cdef double east = x % PATCH / <double> PATCH, south = y % PATCH / <double> PATCH, total = 0
    cdef int i, j
    for j in range(2):
        for i in range(2):
            total += (
                (east if i else 1 - east) * (south if j else 1 - south)
                * <int> (scramble(seed + (<Rng> (y // PATCH + j) << 32) + x // PATCH + i) >> 56)
            )
    return total / 256
