"""Survival's memory, and the order in which its systems run. env.py tells the rules in prose."""

cimport cython
from libc.stdint cimport int16_t, int32_t, uint8_t
from libc.string cimport memcpy, memset

from ocean_envs.core.batch cimport LAYOUT, Batch
from ocean_envs.core.grid cimport CACHE_LINE, prefetch
from ocean_envs.core.pool cimport Pool, clear, new_pool, pool_of
from ocean_envs.core.rng cimport Rng, below, side_stream
from ocean_envs.games.survival.bot cimport choose_action
from ocean_envs.games.survival.creatures cimport (
    fly_arrows, grow_plants, hurt, list_watchers, move_animals, move_monsters, populate,
    take_census,
)
from ocean_envs.games.survival.players cimport act, arrive, live
from ocean_envs.games.survival.sight cimport write_bits, write_pixels
from ocean_envs.games.survival.terrain cimport generate
from ocean_envs.games.survival.world cimport *

import numpy as np

from ocean_envs.games.survival import art, tables

cdef enum:
    # Steps from one count of the creatures to the next.
    ZOMBIE_CENSUS = 10
    SLOW_CENSUS = 50


cdef void run_systems(World* world, const int32_t* actions) noexcept nogil:
    cdef int turn, seat
    world.clock[0] = (world.clock[0] + 1) % DAY
    shuffle_turns(world)
    for turn in range(world.num_seats):
        seat = world.turns[turn]
        if world.players[seat].health:
            act(world, seat, actions[seat])
        if world.players[seat].health:
            live(world, &world.players[seat])
    list_watchers(world)
    move_animals(world)
    fly_arrows(world)
    move_monsters(world)
    grow_plants(world)
    if world.clock[0] % ZOMBIE_CENSUS == 0:
        take_census(world, ZOMBIE, world.monsters)
    elif world.clock[0] % SLOW_CENSUS == 15:  # on steps of their own, to spread the work
        take_census(world, COW, world.animals)
    elif world.clock[0] % SLOW_CENSUS == 35:
        take_census(world, SKELETON, world.monsters)
    for seat in range(world.num_seats):
        if world.agents[seat].playing:
            reward_health(&world.agents[seat], &world.players[seat], &world.params[seat])


cdef inline void shuffle_turns(World* world) noexcept nogil:
    """A new order in each step, so that no seat is first to a tree or to a blow."""
    cdef int seat, other
    world.turns[0] = 0
    for seat in range(1, world.num_seats):
        other = below(world.rng, seat + 1)
        world.turns[seat] = world.turns[other]
        world.turns[other] = seat


cdef inline void reward_health(Agent* agent, Player* player, Params* params) noexcept nogil:
    agent.reward += params.health_reward * (player.health - player.last_health)
    agent.terminated = player.health == 0
    player.last_health = player.health


@cython.final
cdef class SurvivalRules(Batch):
    cdef int side, stride, zones_across, regions_across, num_achievements
    cdef bint pixels
    cdef Tables tables
    cdef const uint8_t[::1] cell_pictures, icon_pictures
    cdef int32_t[::1] clock
    cdef Cell[:, ::1] cells, terrain
    cdef uint8_t[:, ::1] census
    cdef uint8_t[:, :, ::1] achievements
    cdef Params[:, ::1] params
    cdef Player[:, ::1] players
    cdef Pool animals, monsters, arrows, plants
    cdef int16_t[:, ::1] turns, zones
    cdef int32_t[:, ::1] awake
    cdef Watcher[:, ::1] watchers

    def allocate(self, game):
        area = game.side**2
        self.side, self.stride = game.side, game.side + 2 * BORDER
        self.zones_across = self.stride // SIGHT + 2
        self.regions_across = (self.side + REGION - 1) // REGION
        self.tables, self.num_achievements = tables.as_struct(), len(tables.ACHIEVEMENTS)
        self.pixels = game.config.obs_type == "pixels"
        if self.pixels:
            self.cell_pictures, self.icon_pictures = (a.ravel() for a in art.pictures())
        self.clock = self.per_world("clock", np.int32)
        self.cells = self.per_cell("cells", <Cell[:1]> LAYOUT, self.stride, self.stride)
        kept = self.stride if self.num_seats > 1 else 1
        self.terrain = self.per_cell("terrain", <Cell[:1]> LAYOUT, kept, kept)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        self.players = self.per_seat("players", <Player[:1]> LAYOUT)
        self.achievements = self.report("achievements", np.uint8, self.num_achievements)
        self.animals = new_pool(self, "animals", <Animal[:1]> LAYOUT, area // 64)
        self.monsters = new_pool(self, "monsters", <Monster[:1]> LAYOUT, area // 32)
        self.arrows = new_pool(self, "arrows", <Arrow[:1]> LAYOUT, area // 256)
        self.plants = new_pool(self, "plants", <Plant[:1]> LAYOUT, area // 64)
        self.turns = self.scratch(np.int16, self.num_seats)
        self.zones = self.scratch(np.int16, self.zones_across * self.zones_across)
        self.watchers = self.scratch(<Watcher[:1]> LAYOUT, 9 * self.num_seats)
        self.awake = self.scratch(np.int32, max(self.animals.capacity, self.monsters.capacity))
        self.census = self.scratch(np.uint8, self.regions_across * self.regions_across)

    cdef inline World world(self, int index) noexcept nogil:
        return World(
            side=self.side, stride=self.stride, num_seats=self.num_seats,
            zones_across=self.zones_across, regions_across=self.regions_across,
            num_achievements=self.num_achievements,
            tables=&self.tables, rng=self.rng(index), clock=&self.clock[index],
            cells=&self.cells[index, 0], terrain=&self.terrain[index, 0],
            agents=&self.agents[index, 0], params=&self.params[index, 0],
            players=&self.players[index, 0], achievements=&self.achievements[index, 0, 0],
            animals=pool_of(self.animals, index), monsters=pool_of(self.monsters, index),
            arrows=pool_of(self.arrows, index), plants=pool_of(self.plants, index),
            turns=&self.turns[index, 0], zones=&self.zones[index, 0],
            watchers=&self.watchers[index, 0], awake=&self.awake[index, 0],
            census=&self.census[index, 0],
        )

    cdef void reset_world(self, int index) noexcept nogil:
        cdef World world = self.world(index)
        cdef Py_ssize_t place, area = world.stride * world.stride
        for place in range(area):
            world.cells[place].tile, world.cells[place].thing = EDGE, NOTHING
        generate(cell(&world, Position(BORDER, BORDER)), world.rng, world.side, world.stride)
        if world.num_seats > 1:
            memcpy(world.terrain, world.cells, area * sizeof(Cell))
        world.clock[0] = 0
        memset(world.players, 0, world.num_seats * sizeof(Player))
        clear(world.animals)
        clear(world.monsters)
        clear(world.arrows)
        clear(world.plants)
        populate(&world)

    cdef void spawn(self, int index, int seat) noexcept nogil:
        cdef World world = self.world(index)
        memset(&self.achievements[index, seat, 0], 0, self.num_achievements)
        arrive(&world, &world.players[seat])

    cdef void remove(self, int index, int seat) noexcept nogil:
        cdef World world = self.world(index)
        if world.players[seat].health:
            hurt(&world, &world.players[seat], FULL)

    cdef void step_world(self, int index) noexcept nogil:
        cdef World world = self.world(index)
        run_systems(&world, &self.actions[index, 0])

    cdef void observe(self, int index, int seat, void* out) noexcept nogil:
        cdef World world = self.world(index)
        cdef Player* player = &world.players[seat]
        if self.pixels:
            write_pixels(
                &world, player, &self.cell_pictures[0], &self.icon_pictures[0], <uint8_t*> out
            )
        else:
            write_bits(&world, player, <uint8_t*> out)

    cdef void prefetch_seat(self, int index, int seat) noexcept nogil:
        cdef World world = self.world(index)
        cdef Cell* centre = cell(&world, world.players[seat].at)
        cdef int line
        for line in range(-BORDER, BORDER + 1):
            prefetch(centre + line * world.stride - BORDER)
            prefetch(centre + line * world.stride + BORDER)
        for line in range(4):
            prefetch(world.animals.items + line * CACHE_LINE)
            prefetch(world.monsters.items + line * CACHE_LINE)
        prefetch(world.plants.items)
        prefetch(world.awake)

    cdef int bot_action(self, int index, int seat) noexcept nogil:
        cdef World world = self.world(index)
        cdef Rng rng = side_stream(world.rng, world.agents[seat].steps * world.num_seats + seat)
        return choose_action(&world, seat, &rng)
