# What the things on the map can do and suffer: blows, a creature's moves, arrows and plants.

from libc.stdlib cimport abs

from ocean_envs.core.grid cimport DOWN, LEFT, RIGHT, UP
from ocean_envs.core.pool cimport count, item
from ocean_envs.core.rng cimport below
from ocean_envs.games.survival.storage cimport (
    creature_at, kill, nearest_player, plant_at, player_at, put, take,
)
from ocean_envs.games.survival.world cimport *

cdef enum:
    ARROW_DAMAGE = 2


# Blows.

cdef inline void hurt(World* world, Player* player, int damage) noexcept nogil:
    if not player.health:
        return  # its cell may be another's by now
    player.health = max(player.health - damage, 0)
    player.asleep = False
    if not player.health:
        cell(world, player.at).thing = NOTHING


cdef inline bint strike(World* world, Position at, int damage) noexcept nogil:
    """Hits what stands there. True if the cell is empty afterwards."""
    cdef int thing = cell(world, at).thing
    cdef Creature* creature
    if thing == PLAYER:
        hurt(world, player_at(world, at), damage)
    elif among(thing, world.tables.creatures):
        creature = creature_at(world, at)
        creature.health = max(creature.health - damage, 0)
        if not creature.health:
            kill(world, creature)
    elif thing == PLANT or thing == RIPE_PLANT:
        take(world, world.plants, plant_at(world, at))
    return cell(world, at).thing == NOTHING


# What a creature can do in its turn.

cdef inline Player* prey_of(World* world, Creature* creature) noexcept nogil:
    """The nearest player that it sees, or NULL."""
    return nearest_player(world, creature.at, world.tables.species[creature.kind].sees)


cdef inline bint walk(World* world, Creature* creature, int direction) noexcept nogil:
    """False if the way is blocked."""
    return move_over(world, &creature.at, direction, world.tables.species[creature.kind].walks_on)


cdef inline void wander(World* world, Creature* creature) noexcept nogil:
    walk(world, creature, below(world.rng, 4))


cdef inline int towards(Position at, Position goal, bint direct) noexcept nogil:
    """The direction along the longer axis or, if not `direct`, the shorter one with a gap."""
    cdef int across = goal.x - at.x, down = goal.y - at.y
    if down == 0 or across != 0 and (abs(across) > abs(down)) == direct:
        return RIGHT if across > 0 else LEFT
    return DOWN if down > 0 else UP


cdef inline void bite(World* world, Creature* creature, Player* prey, int damage) noexcept nogil:
    """Hurts a player beside it, or else spends this turn of its cooldown there."""
    if distance(creature.at, prey.at) > 1:
        return
    if creature.cooldown:
        creature.cooldown -= 1
    else:
        hurt(world, prey, damage)
        creature.cooldown = world.tables.species[creature.kind].cooldown


cdef inline void shoot(World* world, Creature* creature, int heading) noexcept nogil:
    """It needs a cooldown of 0, which the creature's own function counts down."""
    cdef Position start = beside(creature.at, heading)
    if creature.cooldown or not is_free(world, start, world.tables.low):
        return
    cdef Arrow* arrow = <Arrow*> put(world, world.arrows, ARROW, start)
    if arrow != NULL:
        arrow.heading = heading
        creature.cooldown = world.tables.species[creature.kind].cooldown


# Arrows and plants.

cdef inline void fly_arrows(World* world) noexcept nogil:
    cdef int index
    cdef Arrow* arrow
    cdef Position target
    for index in reversed(range(count(world.arrows))):
        arrow = <Arrow*> item(world.arrows, index)
        if move_over(world, &arrow.at, arrow.heading, world.tables.low):
            continue
        target = beside(arrow.at, arrow.heading)
        strike(world, target, ARROW_DAMAGE)
        if among(cell(world, target).tile, world.tables.fragile):
            cell(world, target).tile = PATH
        take(world, world.arrows, arrow)


cdef inline void grow_plants(World* world) noexcept nogil:
    cdef int index, side
    cdef Kinds neighbours
    cdef Plant* plant
    for index in reversed(range(count(world.plants))):
        plant = <Plant*> item(world.plants, index)
        plant.age = min(plant.age + 1, RIPENING)
        cell(world, plant.at).thing = RIPE_PLANT if plant.age == RIPENING else PLANT
        neighbours = 0
        for side in range(4):
            neighbours |= only(cell(world, beside(plant.at, side)).thing)
        if neighbours & world.tables.creatures:
            take(world, world.plants, plant)
