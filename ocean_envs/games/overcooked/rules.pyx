"""The rules of Overcooked. env.py tells them in prose."""

cimport cython
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from ocean_envs.core.batch cimport LAYOUT, Batch
from ocean_envs.core.maths cimport branchless_if
from ocean_envs.core.rng cimport Rng, below, chance, side_stream

import numpy as np


cpdef enum Action:  # the first four are also the ways that a cook can face
    UP
    DOWN
    RIGHT
    LEFT
    STAY
    INTERACT

# What a cell or a pair of hands holds. An onion, a plate or a soup in a cell is on a counter.
cpdef enum Thing:
    NOTHING
    ONION
    PLATE
    SOUP
    COUNTER
    ONION_PILE
    PLATE_PILE
    POT
    HATCH

# A pot counts down: by one for each onion, and then by one in each step.
cpdef enum:
    READY = 0
    COOKING_TIME = 20
    RECIPE = 3      # onions
    EMPTY_POT = COOKING_TIME + RECIPE
    URGENCY = 40    # steps before the end at which the observation warns
    MOST_CELLS = 1024

cdef const double ONION_HINT = 3    # the shaped rewards: for an onion in a pot,
cdef const double PLATE_HINT = 3    # a plate that is needed,
cdef const double SOUP_HINT = 5     # and a soup on a plate

ctypedef struct Cook:
    int32_t cell    # y * width + x
    int32_t facing
    int32_t holds
    float shaped    # its shaped reward in the last step

# Each field is filled from the argument of the same name in env.py.
ctypedef struct Params:
    double delivery_reward
    double shaping
    int32_t random_reset

# The layers of an observation. Those that are left out are for tomatoes, which it never has.
cpdef enum Layer:
    OWN_PLACE = 0
    OWN_FACING = 2  # four of them. The other cook's place and facing follow one's own
    POTS = 10
    COUNTERS = 11
    ONION_PILES = 12
    PLATE_PILES = 14
    HATCHES = 15
    RAW_ONIONS = 16
    COOKED_ONIONS = 18
    TIME_LEFT = 20
    SOUPS = 21
    PLATES = 22
    ONIONS = 23
    HURRY = 25
    NUM_LAYERS = 26

FURNITURE = {POT: POTS, COUNTER: COUNTERS, ONION_PILE: ONION_PILES, PLATE_PILE: PLATE_PILES}
FURNITURE[HATCH] = HATCHES


@cython.final
cdef class OvercookedRules(Batch):
    cdef Cook[:, ::1] cooks
    cdef uint8_t[:, ::1] things, pots   # by cell, and by pot
    cdef Params[:, ::1] params
    # The same in every world.
    cdef const uint8_t[::1] kitchen, backdrop
    cdef const int32_t[::1] pot_cells, pot_at, counter_cells, floor_cells, starts
    cdef int offsets[6]                 # from a cell to the one that an action leads to
    cdef int max_steps

    cdef void step_world(self, int world) noexcept nogil:
        cdef Cook* cooks = &self.cooks[world, 0]
        cdef uint8_t* pots = &self.pots[world, 0]
        cdef int seat, pot
        self.walk(world, cooks)
        for seat in range(2):  # so the first cook gets a thing that both reach for
            cooks[seat].shaped = 0
            if self.actions[world, seat] == INTERACT:
                self.interact(world, &cooks[seat])
                self.agents[world, seat].reward += (
                    self.params[world, 0].shaping * cooks[seat].shaped
                )
        for pot in range(self.pot_cells.shape[0]):
            pots[pot] -= (READY < pots[pot]) & (pots[pot] <= COOKING_TIME)

    cdef inline void walk(self, int world, Cook* cooks) noexcept nogil:
        """Both stay if they would meet or swap. They turn all the same."""
        cdef int wanted[2]
        cdef int seat, action, ahead
        for seat in range(2):
            action = self.actions[world, seat]
            ahead = cooks[seat].cell + self.offsets[action]
            wanted[seat] = branchless_if(self.kitchen[ahead] == NOTHING, ahead, cooks[seat].cell)
            cooks[seat].facing = branchless_if(action <= LEFT, action, cooks[seat].facing)
        cdef bint swap = (wanted[0] == cooks[1].cell) & (wanted[1] == cooks[0].cell)
        cdef bint clash = swap | (wanted[0] == wanted[1])
        for seat in range(2):
            cooks[seat].cell = branchless_if(clash, cooks[seat].cell, wanted[seat])

    cdef inline void interact(self, int world, Cook* cook) noexcept nogil:
        cdef int cell = cook.cell + self.offsets[cook.facing]
        cdef uint8_t* there = &self.things[world, cell]
        if there[0] == POT:
            self.use_pot(&self.pots[world, self.pot_at[cell]], cook)
        elif cook.holds == NOTHING and there[0] == ONION_PILE:
            cook.holds = ONION
        elif cook.holds == NOTHING and there[0] == PLATE_PILE:
            cook.shaped = PLATE_HINT * self.needs_plate(world)
            cook.holds = PLATE
        elif cook.holds == NOTHING and there[0] in (ONION, PLATE, SOUP):
            cook.holds, there[0] = there[0], COUNTER
        elif cook.holds != NOTHING and there[0] == COUNTER:
            cook.holds, there[0] = NOTHING, cook.holds
        elif cook.holds == SOUP and there[0] == HATCH:
            cook.holds = NOTHING
            self.pay(world)

    cdef inline void use_pot(self, uint8_t* pot, Cook* cook) noexcept nogil:
        if cook.holds == ONION and pot[0] > COOKING_TIME:
            cook.holds, cook.shaped, pot[0] = NOTHING, ONION_HINT, pot[0] - 1
        elif cook.holds == PLATE and pot[0] == READY:
            cook.holds, cook.shaped, pot[0] = SOUP, SOUP_HINT, EMPTY_POT

    cdef bint needs_plate(self, int world) noexcept nogil:
        """Whether more pots are in use than plates are held, and none lies about."""
        cdef int i, wanted = 0
        for i in range(self.pot_cells.shape[0]):
            wanted += self.pots[world, i] != EMPTY_POT
        for i in range(2):
            wanted -= self.cooks[world, i].holds == PLATE
        return wanted > 0 and not self.count_on_counters(world, PLATE)

    cdef inline int count_on_counters(self, int world, int thing) noexcept nogil:
        cdef int i, count = 0
        for i in range(self.counter_cells.shape[0]):
            count += self.things[world, self.counter_cells[i]] == thing
        return count

    cdef inline void pay(self, int world) noexcept nogil:
        cdef int seat
        for seat in range(2):
            self.agents[world, seat].reward += self.params[world, 0].delivery_reward
            self.agents[world, seat].score += self.params[world, 0].delivery_reward

    cdef void reset_world(self, int world) noexcept nogil:
        cdef Cook* cooks = &self.cooks[world, 0]
        cdef Rng* rng = self.rng(world)
        cdef int i, floors = self.floor_cells.shape[0]
        memcpy(&self.things[world, 0], &self.kitchen[0], self.kitchen.shape[0])
        memset(&self.pots[world, 0], EMPTY_POT, self.pots.shape[1])
        for i in range(2):
            cooks[i] = Cook(cell=self.starts[i], facing=below(rng, 4), holds=NOTHING, shaped=0)
        if not self.params[world, 0].random_reset:
            return
        i = below(rng, floors)
        cooks[0].cell = self.floor_cells[i]
        cooks[1].cell = self.floor_cells[(i + 1 + below(rng, floors - 1)) % floors]
        for i in range(2):
            cooks[i].holds = below(rng, SOUP + 1)
        for i in range(self.pot_cells.shape[0]):
            self.pots[world, i] = below(rng, EMPTY_POT + 1)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        """The cooks are there already."""

    # Seeing and choosing

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef uint8_t* layers = <uint8_t*> out
        cdef uint8_t* here
        cdef Cook* cook
        cdef int i, thing
        memcpy(layers, &self.backdrop[0], self.backdrop.shape[0])
        for i in range(self.counter_cells.shape[0]):
            thing = self.things[world, self.counter_cells[i]]
            show(layers + self.counter_cells[i] * NUM_LAYERS, thing)
        for i in range(self.pot_cells.shape[0]):
            show_pot(layers + self.pot_cells[i] * NUM_LAYERS, self.pots[world, i])
        for i in range(2):
            cook = &self.cooks[world, seat ^ i]
            here = layers + cook.cell * NUM_LAYERS
            here[OWN_PLACE + i] = here[OWN_FACING + 4 * i + cook.facing] = 1
            show(here, cook.holds)
        if self.max_steps - self.agents[world, 0].steps < URGENCY:
            for i in range(self.kitchen.shape[0]):
                layers[i * NUM_LAYERS + HURRY] = 1

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        self.observe(world, 0, out)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return choose_action(self, world, seat)

    def allocate(self, game):
        kitchen, (height, width) = game.kitchen.ravel(), game.kitchen.shape
        self.kitchen, self.max_steps = kitchen, game.time_limit
        self.offsets[:] = [-width, width, 1, -1, 0, 0]
        self.starts = np.array(game.starts, np.int32)
        floor = np.flatnonzero(kitchen == NOTHING).astype(np.int32)
        self.floor_cells, self.counter_cells = floor, game.counters
        self.pot_cells = np.flatnonzero(kitchen == POT).astype(np.int32)
        self.pot_at = np.cumsum(kitchen == POT, dtype=np.int32) - 1
        backdrop = np.zeros((kitchen.size, NUM_LAYERS), np.uint8)
        for thing, layer in FURNITURE.items():
            backdrop[kitchen == thing, layer] = 1
        self.backdrop = backdrop.ravel()
        bounds = {"cell": set(floor.tolist()), "facing": (UP, LEFT), "holds": (NOTHING, SOUP)}
        self.cooks = self.per_seat("cooks", <Cook[:1]> LAYOUT, bounds=bounds)
        self.things = self.per_cell("things", np.uint8, height, width, bounds=Thing)
        pots = max(self.pot_cells.shape[0], 1)
        self.pots = self.per_world("pots", np.uint8, pots, bounds=(READY, EMPTY_POT))
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)


cdef inline void show(uint8_t* cell, int thing) noexcept nogil:
    cell[<int> COUNTERS], cell[<int> ONIONS] = thing == COUNTER, thing == ONION
    cell[<int> PLATES], cell[<int> SOUPS] = thing == PLATE, thing == SOUP
    cell[<int> COOKED_ONIONS] = RECIPE * (thing == SOUP)


cdef inline void show_pot(uint8_t* cell, int pot) noexcept nogil:
    if pot >= COOKING_TIME:
        cell[<int> RAW_ONIONS] = EMPTY_POT - pot
    else:
        cell[<int> COOKED_ONIONS], cell[<int> TIME_LEFT] = RECIPE, pot
        cell[<int> SOUPS] = pot == READY


include "bot.pxi"

# Compiles the core's loop together with these rules, which is faster.
ctypedef OvercookedRules Rules
cdef enum:
    SEATS = 2
include "ocean_envs/core/rules.pxi"
