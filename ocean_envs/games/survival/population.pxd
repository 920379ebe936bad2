# Where and when creatures appear and go. Their rows in creatures.pxi give the numbers.

from libc.stdint cimport int16_t
from libc.string cimport memset

from ocean_envs.core.pool cimport Pool, count, item
from ocean_envs.core.rng cimport chance, uniform
from ocean_envs.games.survival.storage cimport kill, nearest_player, pool_for, put
from ocean_envs.games.survival.world cimport *


cdef inline void populate(World* world) noexcept nogil:
    cdef int kind
    cdef double share
    for kind in range(NUM_THINGS):
        share = world.tables.species[kind].at_start * rate(world, kind)
        for _ in range(<int> (share * world.side * world.side)):
            breed(world, kind, random_position(world))


cdef inline void take_censuses(World* world) noexcept nogil:
    cdef int kind
    cdef Kinds due = world.tables.counted[world.clock[0]]
    if due:
        for kind in range(NUM_THINGS):
            if among(kind, due):
                take_census(world, kind)


cdef inline void take_census(World* world, int kind) noexcept nogil:
    """Moves the number of one kind in each region towards what suits the time of day."""
    cdef const SpeciesRow* species = &world.tables.species[kind]
    cdef Pool pool = pool_for(world, kind)
    cdef double light = light_at(world.clock[0])
    cdef int wanted = <int> (species.by_night + (species.by_day - species.by_night) * light)
    cdef int index
    cdef int16_t* present
    cdef Creature* creature
    cdef Position at
    memset(world.census, 0, world.regions_across * world.regions_across * sizeof(int16_t))
    for index in reversed(range(count(pool))):
        creature = <Creature*> item(pool, index)
        if creature.kind != kind:
            continue
        present = &world.census[region_of(world, creature.at)]
        present[0] += 1
        if present[0] > wanted + species.spare and chance(world.rng, species.leaves):
            if nearest_player(world, creature.at, species.stays_near) == NULL:
                kill(world, creature)
    cdef double tries = species.arrives * rate(world, kind) * world.side * world.side
    for _ in range(<int> (tries + uniform(world.rng, 0, 1))):
        at = random_position(world)
        if world.census[region_of(world, at)] < wanted:
            if nearest_player(world, at, species.keeps_away) == NULL:
                breed(world, kind, at)


cdef inline void breed(World* world, int kind, Position at) noexcept nogil:
    """Puts a creature there, if that is its ground and its pool has room."""
    cdef const SpeciesRow* species = &world.tables.species[kind]
    if not is_free(world, at, only(species.ground)):
        return
    cdef Creature* born = <Creature*> put(world, pool_for(world, kind), kind, at)
    if born != NULL:
        born.kind, born.health = kind, species.health


cdef inline double rate(World* world, int kind) noexcept nogil:
    if among(kind, world.tables.monsters):
        return world.params.monster_rate
    return world.params.cow_rate


cdef inline int region_of(World* world, Position at) noexcept nogil:
    return (at.y - BORDER) // REGION * world.regions_across + (at.x - BORDER) // REGION
