# The systems of everything but the players: cows, monsters, arrows, plants and their numbers.

from libc.stdint cimport int16_t, uint8_t, uint16_t
from libc.stdlib cimport abs
from libc.string cimport memset

from ocean_envs.core.grid cimport DOWN, LEFT, RIGHT, UP, opposite, prefetch_window
from ocean_envs.core.pool cimport Pool, add, count, discard, item
from ocean_envs.core.rng cimport below, chance, uniform
from ocean_envs.games.survival.world cimport *

cdef enum:
    BITE = 2
    BITE_ASLEEP = 7
    BITE_COOLDOWN = 5
    ARROW_DAMAGE = 2
    RELOAD = 4
    SKELETON_FLEES = 3      # from a player this near
    SKELETON_SHOOTS = 5
    CREATURES = 1 << COW | 1 << ZOMBIE | 1 << SKELETON


# Finding things.

cdef inline Py_ssize_t zone_of(World* world, Position at) noexcept nogil:
    """Zones are squares of side SIGHT, with a spare one all round the map."""
    return (<uint16_t> at.y // SIGHT + 1) * world.zones_across + <uint16_t> at.x // SIGHT + 1


cdef inline void list_watchers(World* world) noexcept nogil:
    """Lists each player in its zone and the eight round it, which cover all that is in sight."""
    cdef Py_ssize_t turn, seat, row, column, used = 0, across = world.zones_across
    cdef int16_t* home
    memset(world.zones, NONE, across * across * sizeof(int16_t))
    for turn in range(world.num_seats):
        seat = world.turns[turn]
        if not world.players[seat].health:
            continue
        home = &world.zones[zone_of(world, world.players[seat].at)]
        for row in range(-1, 2):
            for column in range(-1, 2):
                world.watchers[used] = Watcher(seat, home[row * across + column])
                home[row * across + column] = used
                used += 1


cdef inline int wake(World* world, Pool pool) noexcept nogil:
    """Lists the entities in watched zones, and counts them. The others stand still."""
    cdef int index, found = 0
    cdef Position at
    for index in range(count(pool)):
        at = (<Position*> item(pool, index))[0]
        if world.zones[zone_of(world, at)] != NONE:
            # Listing them first lets all their cells load at once.
            prefetch_window(<uint8_t*> cell(world, at), world.stride * sizeof(Cell), 1)
            world.awake[found] = index
            found += 1
    return found


cdef inline Player* nearest_player(World* world, Position at, int reach) noexcept nogil:
    """The nearest living one within a reach of up to SIGHT, or NULL. Of equals, the last to act."""
    cdef Player* nearest = NULL
    cdef Player* player
    cdef int link = world.zones[zone_of(world, at)]
    while link != NONE:
        player = &world.players[world.watchers[link].seat]
        if player.health and distance(at, player.at) <= reach:
            nearest, reach = player, distance(at, player.at) - 1
        link = world.watchers[link].next
    return nearest


cdef inline Player* player_at(World* world, Position at) noexcept nogil:
    """The cell must hold a player."""
    cdef Player* player = world.players
    while distance(player.at, at) or not player.health:
        player += 1
    return player


cdef inline void* entity_at(Pool pool, Position at) noexcept nogil:
    """The cell must hold one of this pool. Few steps ask, so a search is cheaper than an index."""
    cdef int index = 0
    while distance((<Position*> item(pool, index))[0], at):
        index += 1
    return item(pool, index)


# Coming, going and getting hurt.

cdef inline void* put(World* world, Pool pool, int thing, Position at) noexcept nogil:
    """A new entity on a free cell, or NULL if its pool is full."""
    cdef Position* entity = <Position*> add(pool)
    if entity != NULL:
        entity[0] = at
        cell(world, at).thing = thing
    return entity


cdef inline void take(World* world, Pool pool, void* entity) noexcept nogil:
    cell(world, (<Position*> entity)[0]).thing = NOTHING
    discard(pool, entity)


cdef inline void hurt(World* world, Player* player, int damage) noexcept nogil:
    player.health = max(player.health - damage, 0)
    player.asleep = False
    if not player.health:
        cell(world, player.at).thing = NOTHING


cdef inline bint strike(World* world, Position at, int damage) noexcept nogil:
    """Hits what stands there. True if the cell is empty afterwards."""
    cdef int thing = cell(world, at).thing
    cdef Animal* animal
    cdef Monster* monster
    if thing == PLAYER:
        hurt(world, player_at(world, at), damage)
    elif thing == COW:
        animal = <Animal*> entity_at(world.animals, at)
        animal.health -= damage
        if animal.health <= 0:
            take(world, world.animals, animal)
    elif thing == ZOMBIE or thing == SKELETON:
        monster = <Monster*> entity_at(world.monsters, at)
        monster.health -= damage
        if monster.health <= 0:
            take(world, world.monsters, monster)
    elif thing == PLANT or thing == RIPE_PLANT:
        take(world, world.plants, entity_at(world.plants, at))
    return cell(world, at).thing == NOTHING


# Behaviour.

cdef inline void move_animals(World* world) noexcept nogil:
    cdef int index
    cdef Animal* cow
    if chance(world.rng, 0.5):
        return  # the herd rests
    for index in range(wake(world, world.animals)):
        cow = <Animal*> item(world.animals, world.awake[index])
        walk(world, &cow.at, below(world.rng, 4), WALKABLE)


cdef inline void move_monsters(World* world) noexcept nogil:
    cdef int index
    cdef Monster* monster
    for index in range(wake(world, world.monsters)):
        monster = <Monster*> item(world.monsters, world.awake[index])
        if monster.kind == ZOMBIE:
            move_zombie(world, monster, nearest_player(world, monster.at, SIGHT))
        else:
            move_skeleton(world, monster, nearest_player(world, monster.at, SIGHT))


cdef inline int towards(Position at, Position goal, bint direct) noexcept nogil:
    """The direction along the longer axis or, if not `direct`, the shorter one with a gap."""
    cdef int across = goal.x - at.x, down = goal.y - at.y
    if down == 0 or across != 0 and (abs(across) > abs(down)) == direct:
        return RIGHT if across > 0 else LEFT
    return DOWN if down > 0 else UP


cdef inline void move_zombie(World* world, Monster* zombie, Player* prey) noexcept nogil:
    if prey != NULL and chance(world.rng, 0.8):
        walk(world, &zombie.at, towards(zombie.at, prey.at, chance(world.rng, 0.8)), WALKABLE)
    else:
        walk(world, &zombie.at, below(world.rng, 4), WALKABLE)
    if prey == NULL or distance(zombie.at, prey.at) > 1:
        return
    if zombie.cooldown:
        zombie.cooldown -= 1
    else:
        hurt(world, prey, BITE_ASLEEP if prey.asleep else BITE)
        zombie.cooldown = BITE_COOLDOWN


cdef inline void move_skeleton(World* world, Monster* skeleton, Player* prey) noexcept nogil:
    cdef int heading, gap
    skeleton.cooldown = max(skeleton.cooldown - 1, 0)
    if prey != NULL:
        gap = distance(skeleton.at, prey.at)
        heading = towards(skeleton.at, prey.at, chance(world.rng, 0.6))
        if gap <= SKELETON_FLEES and walk(world, &skeleton.at, opposite(heading), WALKABLE):
            return
        if gap <= SKELETON_SHOOTS and chance(world.rng, 0.5):
            shoot(world, skeleton, towards(skeleton.at, prey.at, True))
            return
        if chance(world.rng, 0.3):
            walk(world, &skeleton.at, heading, WALKABLE)
            return
    if chance(world.rng, 0.2):
        walk(world, &skeleton.at, below(world.rng, 4), WALKABLE)


cdef inline void shoot(World* world, Monster* skeleton, int heading) noexcept nogil:
    if skeleton.cooldown or not is_free(world, beside(skeleton.at, heading), OPEN):
        return
    cdef Arrow* arrow = <Arrow*> put(world, world.arrows, ARROW, beside(skeleton.at, heading))
    if arrow != NULL:
        arrow.heading = heading
        skeleton.cooldown = RELOAD


cdef inline void fly_arrows(World* world) noexcept nogil:
    cdef int index
    cdef Arrow* arrow
    cdef Position target
    for index in reversed(range(count(world.arrows))):
        arrow = <Arrow*> item(world.arrows, index)
        if walk(world, &arrow.at, arrow.heading, OPEN):
            continue
        target = beside(arrow.at, arrow.heading)
        strike(world, target, ARROW_DAMAGE)
        if cell(world, target).tile == TABLE or cell(world, target).tile == FURNACE:
            cell(world, target).tile = PATH
        take(world, world.arrows, arrow)


cdef inline void grow_plants(World* world) noexcept nogil:
    cdef int index, side, neighbours
    cdef Plant* plant
    for index in reversed(range(count(world.plants))):
        plant = <Plant*> item(world.plants, index)
        plant.age = min(plant.age + 1, RIPENING)
        cell(world, plant.at).thing = RIPE_PLANT if plant.age == RIPENING else PLANT
        neighbours = 0
        for side in range(4):
            neighbours |= 1 << cell(world, beside(plant.at, side)).thing
        if neighbours & CREATURES:
            take(world, world.plants, plant)


# Numbers.

cdef inline double rate(World* world, int kind) noexcept nogil:
    return world.params.cow_rate if kind == COW else world.params.monster_rate


cdef inline Position random_position(World* world) noexcept nogil:
    cdef int y = BORDER + below(world.rng, world.side)
    return Position(BORDER + below(world.rng, world.side), y)


cdef inline void breed(World* world, int kind, Position at) noexcept nogil:
    """Puts a creature there, if that is its ground and its pool has room."""
    cdef const Species* species = &world.tables.species[kind]
    if not is_free(world, at, 1 << species.ground):
        return
    cdef void* born = put(world, world.animals if kind == COW else world.monsters, kind, at)
    if born != NULL and kind == COW:
        (<Animal*> born).health = species.health
    elif born != NULL:
        (<Monster*> born).health = species.health
        (<Monster*> born).kind = kind


cdef inline void populate(World* world) noexcept nogil:
    cdef int kind
    cdef double share
    for kind in range(COW, SKELETON + 1):
        share = world.tables.species[kind].at_start * rate(world, kind)
        for _ in range(<int> (share * world.side * world.side)):
            breed(world, kind, random_position(world))


cdef inline int region_of(World* world, Position at) noexcept nogil:
    return (at.y - BORDER) // REGION * world.regions_across + (at.x - BORDER) // REGION


cdef inline void take_census(World* world, int kind, Pool pool) noexcept nogil:
    """Moves the number of one kind in each region towards what suits the time of day."""
    cdef const Species* species = &world.tables.species[kind]
    cdef double light = light_at(world.clock[0])
    cdef int wanted = <int> (species.by_night + (species.by_day - species.by_night) * light)
    cdef int index
    cdef uint8_t* present
    cdef Position at
    memset(world.census, 0, world.regions_across * world.regions_across)
    for index in reversed(range(count(pool))):
        at = (<Position*> item(pool, index))[0]
        if kind != COW and (<Monster*> item(pool, index)).kind != kind:
            continue
        present = &world.census[region_of(world, at)]
        present[0] += 1
        if present[0] > wanted + species.spare and chance(world.rng, species.leaves):
            if nearest_player(world, at, species.stays_near) == NULL:
                take(world, pool, item(pool, index))
    cdef double tries = species.arrives * rate(world, kind) * world.side * world.side
    for _ in range(<int> (tries + uniform(world.rng, 0, 1))):
        at = random_position(world)
        if world.census[region_of(world, at)] < wanted:
            if nearest_player(world, at, species.keeps_away) == NULL:
                breed(world, kind, at)
