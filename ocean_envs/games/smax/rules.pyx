"""The rules of SMAX. env.py tells them in prose. As in the original, the sums are in float32."""

cimport cython
from libc.math cimport sqrtf
from libc.stdint cimport int8_t, int32_t, uint64_t
from libc.string cimport memset

from ocean_envs.core.batch cimport LAYOUT, Batch
from ocean_envs.core.rng cimport Rng, below, chance, random_bits, scramble, uniform

import numpy as np

from ocean_envs.core.batch import dtype_of


cpdef enum Action:
    NORTH
    EAST
    SOUTH
    WEST
    STOP
    ATTACK  # the first foe. The next action attacks the second, and so on

cpdef enum:
    NUM_KINDS = 6
    MOST_UNITS = 128    # of both sides
    TICKS = 8           # in a step

cdef const float TICK = 0.0625  # seconds

UNITS = {
    # letter: name, speed, damage, range, sight, radius, health, seconds between shots
    "m": ("marine", 3.15, 9, 5, 9, 0.375, 45, 0.61),
    "M": ("marauder", 2.25, 10, 6, 10, 0.5625, 125, 1.07),
    "s": ("stalker", 4.13, 13, 6, 10, 0.625, 160, 1.87),
    "Z": ("zealot", 3.15, 8, 2, 9, 0.5, 150, 0.86),
    "z": ("zergling", 4.13, 5, 2, 8, 0.375, 35, 0.5),
    "h": ("hydralisk", 3.15, 12, 5, 9, 0.625, 80, 0.59),
}
if len(UNITS) != NUM_KINDS:
    raise ImportError("NUM_KINDS must count the UNITS")

ctypedef struct Kind:
    float speed, damage, reach, sight, radius, health, cooldown

cdef Kind KINDS[NUM_KINDS]
for index, (_, speed, damage, reach, sight, radius, health, cooldown) in enumerate(UNITS.values()):
    KINDS[index] = Kind(speed, damage, reach, sight, radius, health, cooldown)

cdef float[STOP + 1] EASTWARDS = [0, 1, 0, -1, 0]
cdef float[STOP + 1] NORTHWARDS = [1, 0, -1, 0, 0]

# The allies come first. A unit is alive while it has health.
ctypedef struct Unit:
    float x, y, health
    float cooldown      # it can shoot at 0 or less
    int32_t kind
    int32_t action      # its last
    float rally_x, rally_y  # where a scripted enemy heads while it sees nobody
    int32_t victim      # the ally that it last shot at, or -1

# Each field is filled from the argument of the same name in env.py.
ctypedef struct Params:
    double won_battle_bonus
    int32_t use_self_play_reward
    int32_t see_enemy_actions
    int32_t walls_cause_death
    int32_t enemy_shoots
    int32_t attack_mode
    int32_t smacv2_position_generation
    int32_t smacv2_unit_type_generation

cpdef enum AttackMode:
    CLOSEST
    RANDOM

# An observation is an `Other` for each other unit, and then an `Own`. The state is all `Own`s.
ctypedef struct Other:
    float health, x, y, move_x, move_y, attack, cooldown
    float kind[NUM_KINDS]

ctypedef struct Own:
    float health, x, y, cooldown
    float kind[NUM_KINDS]

OTHER_SIZE, OWN_SIZE = sizeof(Other) // sizeof(float), sizeof(Own) // sizeof(float)


cdef inline float squared(Unit* one, Unit* other) noexcept nogil:
    return (one.x - other.x) * (one.x - other.x) + (one.y - other.y) * (one.y - other.y)


cdef inline bint is_within(Unit* one, Unit* other, float distance) noexcept nogil:
    """Whether both are alive, and nearer than that."""
    return (one.health > 0) & (other.health > 0) & (squared(one, other) < distance * distance)


cdef inline float luck_of(uint64_t luck, int unit, int occasion) noexcept nogil:
    """From 0 to 1. One draw from the world's stream gives all that a step needs."""
    return <int> (scramble(luck + <uint64_t> (occasion * MOST_UNITS + unit)) >> 40) / 16777216.0


@cython.final
cdef class SmaxRules(Batch):
    cdef Unit[:, ::1] units
    cdef Params[:, ::1] params
    cdef const int32_t[::1] lineup  # each unit's kind
    cdef int num_units
    cdef float width, height

    cdef void step_world(self, int world) noexcept nogil:
        cdef Unit* units = &self.units[world, 0]
        cdef Params* params = &self.params[world, 0]
        cdef uint64_t luck = random_bits(self.rng(world))
        cdef float before = self.health_of(units, self.num_seats, self.num_units)
        cdef int i, tick
        for i in range(self.num_seats, self.num_units):
            units[i].action = enemy_action(self, units, i, params, luck)
        for i in range(self.num_seats):
            units[i].action = self.actions[world, i]
        for tick in range(TICKS):
            self.fight(units, luck, tick, params.walls_cause_death)
            self.push_apart(units)
        self.settle(world, before)

    cdef inline void fight(self, Unit* units, uint64_t luck, int tick, bint walls) noexcept nogil:
        """All shoot at once, from where they stood, and then all move."""
        cdef float hurt[MOST_UNITS]
        cdef int i, victim
        cdef Unit* unit
        cdef Kind* kind
        for i in range(self.num_units):
            hurt[i] = 0
        for i in range(self.num_units):
            unit, kind = &units[i], &KINDS[units[i].kind]
            if unit.action >= ATTACK and unit.cooldown <= 0:
                victim = self.victim_of(i, unit.action)
                if is_within(unit, &units[victim], kind.reach):
                    hurt[victim] += kind.damage
                    unit.cooldown = kind.cooldown + TICK * (3 * luck_of(luck, i, tick) - 1)
                    continue
            unit.cooldown -= TICK
        for i in range(self.num_units):
            if units[i].health > 0:
                self.move(&units[i], walls)
                units[i].health = max(units[i].health - hurt[i], <float> 0)

    cdef inline int victim_of(self, int unit, int action) noexcept nogil:
        """Each side counts its foes from the middle of the list."""
        if unit < self.num_seats:
            return self.num_seats + action - ATTACK
        return self.num_seats - 1 - (action - ATTACK)

    cdef inline void move(self, Unit* unit, bint walls) noexcept nogil:
        cdef int way = min(unit.action, <int> STOP)
        cdef float stride = KINDS[unit.kind].speed * TICK
        unit.x += EASTWARDS[way] * stride
        unit.y += NORTHWARDS[way] * stride
        if not (0 < unit.x < self.width and 0 < unit.y < self.height):
            unit.x = min(max(unit.x, <float> 0), self.width)
            unit.y = min(max(unit.y, <float> 0), self.height)
            unit.health *= not walls

    cdef inline void push_apart(self, Unit* units) noexcept nogil:
        """Two that overlap each give way by half of it."""
        cdef float push_x[MOST_UNITS]
        cdef float push_y[MOST_UNITS]
        cdef float room, share
        cdef int i, j
        cdef bint crowded = False
        for i in range(self.num_units):
            push_x[i] = push_y[i] = 0
            for j in range(i if units[i].health > 0 else 0):
                room = KINDS[units[i].kind].radius + KINDS[units[j].kind].radius
                if squared(&units[i], &units[j]) < room * room and units[j].health > 0:
                    share = room / (sqrtf(squared(&units[i], &units[j])) + <float> 1e-6) - 1
                    share, crowded = max(share, <float> 0) / 2, True
                    push_x[i] += share * (units[i].x - units[j].x)
                    push_y[i] += share * (units[i].y - units[j].y)
                    push_x[j] -= share * (units[i].x - units[j].x)
                    push_y[j] -= share * (units[i].y - units[j].y)
        for i in range(self.num_units * crowded):
            units[i].x += push_x[i]
            units[i].y += push_y[i]

    cdef inline float health_of(self, Unit* units, int first, int last) noexcept nogil:
        """Of one side, from 0 to 1."""
        cdef float total = 0
        cdef int i
        for i in range(first, last):
            total += units[i].health / KINDS[units[i].kind].health
        return total / (last - first)

    cdef inline void settle(self, int world, float before) noexcept nogil:
        cdef Params* params = &self.params[world, 0]
        cdef float theirs = self.health_of(&self.units[world, 0], self.num_seats, self.num_units)
        cdef float ours = self.health_of(&self.units[world, 0], 0, self.num_seats)
        cdef bint won = theirs == 0, lost = ours == 0
        cdef double reward = params.won_battle_bonus * (won and not lost)
        cdef int seat
        if params.use_self_play_reward:
            reward -= params.won_battle_bonus * (lost and not won)
        else:
            reward += before - theirs
        for seat in range(self.num_seats):
            self.agents[world, seat].reward += reward
            self.agents[world, seat].score = won and not lost
            self.agents[world, seat].terminated = won or lost

    cdef void reset_world(self, int world) noexcept nogil:
        line_up(self, &self.units[world, 0], &self.params[world, 0], self.rng(world))
        self.push_apart(&self.units[world, 0])

    cdef void spawn(self, int world, int seat) noexcept nogil:
        """The units are there already."""

    # Seeing and choosing

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef Unit* units = &self.units[world, 0]
        cdef Unit* me = &units[seat]
        cdef Other* others = <Other*> out
        cdef int i
        memset(out, 0, (self.num_units - 1) * sizeof(Other) + sizeof(Own))
        if me.health <= 0:
            return
        for i in range(self.num_units):
            if i != seat and is_within(me, &units[i], KINDS[me.kind].sight):
                self.describe(me, units, i, &self.params[world, 0], &others[i - (i > seat)])
        cdef Own* own = <Own*> &others[self.num_units - 1]
        own.health, own.cooldown = me.health / KINDS[me.kind].health, share_of_cooldown(me)
        own.x, own.y, own.kind[me.kind] = me.x / self.width, me.y / self.height, 1

    cdef inline void describe(
        self, Unit* me, Unit* units, int index, Params* params, Other* out
    ) noexcept nogil:
        cdef Unit* unit = &units[index]
        cdef bint is_ally = index < self.num_seats
        cdef int foes = self.num_units - self.num_seats if is_ally else self.num_seats
        cdef int way = min(unit.action, <int> STOP)
        out.health, out.kind[unit.kind] = unit.health / KINDS[unit.kind].health, 1
        out.x = (unit.x - me.x) / KINDS[me.kind].sight
        out.y = (unit.y - me.y) / KINDS[me.kind].sight
        out.cooldown = share_of_cooldown(unit)
        if is_ally or params.see_enemy_actions:
            out.move_x, out.move_y = EASTWARDS[way], NORTHWARDS[way]
            out.attack = unit.action * (unit.action >= ATTACK) / <float> (foes + STOP)

    cdef void legal_actions(self, int world, int seat, int8_t* mask) noexcept nogil:
        cdef Unit* units = &self.units[world, 0]
        cdef int i
        memset(mask, units[seat].health > 0, STOP)
        mask[<int> STOP] = True
        for i in range(self.num_seats, self.num_units):
            mask[ATTACK + i - self.num_seats] = is_within(
                &units[seat], &units[i], KINDS[units[seat].kind].reach
            )

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        """Every unit, then each one's side, then each one's kind."""
        cdef Own* every = <Own*> out
        cdef float* sides = <float*> &every[self.num_units]
        cdef Unit* unit
        cdef int i
        memset(out, 0, self.num_units * sizeof(Own))
        for i in range(self.num_units):
            unit = &self.units[world, i]
            sides[i], sides[self.num_units + i] = i >= self.num_seats, unit.kind
            if unit.health > 0:
                every[i].health, every[i].kind[unit.kind] = unit.health / KINDS[unit.kind].health, 1
                every[i].x, every[i].y, every[i].cooldown = unit.x, unit.y, unit.cooldown

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return ally_action(self, &self.units[world, 0], seat)

    def allocate(self, game):
        config = game.config
        letters = config.allies + config.enemies
        self.lineup = np.array([[*UNITS].index(letter) for letter in letters], np.int32)
        self.num_units, self.width, self.height = len(letters), config.map_width, config.map_height
        bounds = {name: (-1e6, 1e6) for name in dtype_of(<Unit[:1]> LAYOUT).names}
        bounds |= {"kind": (0, NUM_KINDS - 1), "victim": (-1, self.num_seats - 1), "cooldown": None}
        bounds = {name: allowed for name, allowed in bounds.items() if allowed}
        self.units = self.per_world("units", <Unit[:1]> LAYOUT, self.num_units, bounds=bounds)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)


cdef inline float share_of_cooldown(Unit* unit) noexcept nogil:
    return min(max(unit.cooldown / KINDS[unit.kind].cooldown, <float> 0), <float> 1)


include "starts.pxi"
include "bot.pxi"

# Compiles the core's loop together with these rules, which is faster.
ctypedef SmaxRules Rules
cdef enum:
    SEATS = 0   # any number
include "ocean_envs/core/rules.pxi"
