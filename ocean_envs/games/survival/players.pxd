# The systems of the players: arriving, acting and staying alive.

from libc.stdint cimport int16_t
from libc.string cimport memset

from ocean_envs.core.grid cimport DOWN
from ocean_envs.core.pool cimport count, item
from ocean_envs.core.rng cimport chance
from ocean_envs.games.survival.creatures cimport (
    entity_at, hurt, player_at, put, random_position, strike, take,
)
from ocean_envs.games.survival.world cimport *

cdef enum:
    # Steps for a vital to change by one.
    HUNGER_STEPS = 26
    THIRST_STEPS = 21
    TIRING_STEPS = 31
    RESTING_STEPS = 11
    HEALING_STEPS = 26
    STARVING_STEPS = 16

    COW_FOOD = 6
    PLANT_FOOD = 4
    SAFE_START = 12     # monsters this near to a new player vanish
    REGROWTH = 16       # the land this far round a new player grows back
    GRASS_TRIES = 64    # guesses at free grass before a new player takes any tile


cdef inline void arrive(World* world, Player* player) noexcept nogil:
    """A lone player starts in the clearing at the centre, and one of many on any grass."""
    cdef int index, tries = 0
    cdef Position at = Position(BORDER + world.side // 2, BORDER + world.side // 2)
    if world.num_seats > 1:
        at = random_position(world)
    else:
        strike(world, at, FULL)  # in case a creature got there first
    while not is_free(world, at, 1 << GRASS if tries < GRASS_TRIES else ~0):
        at = random_position(world)
        tries += 1
    if world.num_seats > 1:
        regrow(world, at)
    cell(world, at)[0] = Cell(GRASS, PLAYER)
    memset(player, 0, sizeof(Player))
    player.at, player.facing = at, DOWN
    player.health = player.last_health = player.food = player.drink = player.energy = FULL
    for index in reversed(range(count(world.monsters))):
        if distance((<Monster*> item(world.monsters, index)).at, at) <= SAFE_START:
            take(world, world.monsters, item(world.monsters, index))


cdef inline void regrow(World* world, Position centre) noexcept nogil:
    """A shared world may never reset, and its players would strip it bare."""
    cdef int x, y, last = BORDER + world.side - 1
    cdef Cell* here
    cdef Cell first
    for y in range(max(centre.y - REGROWTH, BORDER), min(centre.y + REGROWTH, last) + 1):
        for x in range(max(centre.x - REGROWTH, BORDER), min(centre.x + REGROWTH, last) + 1):
            here, first = cell(world, Position(x, y)), world.terrain[y * world.stride + x]
            if here.tile != first.tile and not here.thing and not watched(world, Position(x, y)):
                here.tile = first.tile


cdef inline bint watched(World* world, Position at) noexcept nogil:
    cdef int seat
    for seat in range(world.num_seats):
        if distance(world.players[seat].at, at) <= SIGHT and world.players[seat].health:
            return True
    return False


cdef inline void achieve(World* world, int seat, Deed deed, int subject) noexcept nogil:
    cdef int index = world.tables.unlocks[<int> deed][subject]
    if index != NONE and not world.achievements[seat * world.num_achievements + index]:
        world.achievements[seat * world.num_achievements + index] = True
        world.agents[seat].reward += world.params[seat].achievement_reward
        world.agents[seat].score += 1


cdef inline void act(World* world, int seat, int action) noexcept nogil:
    cdef Player* player = &world.players[seat]
    if player.asleep:
        if player.energy < FULL:
            return
        player.asleep = False
        achieve(world, seat, WAKE, 0)
    if MOVE_UP <= action <= MOVE_LEFT:
        player.facing = action - MOVE_UP
        walk(world, &player.at, player.facing, WALKABLE | 1 << LAVA)
        if cell(world, player.at).tile == LAVA:
            hurt(world, player, FULL)
    elif action == INTERACT:
        interact(world, seat, player, beside(player.at, player.facing))
    elif action == SLEEP:
        player.asleep = player.energy < FULL
    elif action != WAIT and can_craft(world, player, action):
        craft(world, seat, player, action)


cdef inline void interact(World* world, int seat, Player* player, Position target) noexcept nogil:
    cdef int thing = cell(world, target).thing
    if thing == NOTHING:
        gather(world, seat, player, cell(world, target))
    elif thing == RIPE_PLANT:
        (<Plant*> entity_at(world.plants, target)).age = 0
        cell(world, target).thing = PLANT
        player.food = min(player.food + PLANT_FOOD, FULL)
        achieve(world, seat, BEAT, thing)
    elif thing != PLANT and (thing != PLAYER or world.params.fighting):
        attack(world, seat, player, target)


cdef inline void attack(World* world, int seat, Player* player, Position target) noexcept nogil:
    cdef int kind, damage = 1, thing = cell(world, target).thing
    cdef Player* victim = player_at(world, target) if thing == PLAYER else NULL
    for kind in range(NUM_ITEMS):
        if player.inventory[kind]:
            damage = max(damage, world.tables.damage[kind])
    if not strike(world, target, damage):
        return
    achieve(world, seat, BEAT, thing)
    if thing == COW:
        player.food, player.hunger = min(player.food + COW_FOOD, FULL), 0
    elif thing == PLAYER:
        for kind in range(NUM_ITEMS):
            give(player, kind, victim.inventory[kind])
            victim.inventory[kind] = 0


cdef inline void give(Player* player, int kind, int amount) noexcept nogil:
    player.inventory[kind] = min(player.inventory[kind] + amount, FULL)


cdef inline bint can_gather(World* world, Player* player, int tile) noexcept nogil:
    cdef const Source* source = &world.tables.sources[tile]
    return source.gives != NONE and (source.needs == NONE or player.inventory[source.needs])


cdef inline void gather(World* world, int seat, Player* player, Cell* faced) noexcept nogil:
    cdef const Source* source = &world.tables.sources[faced.tile]
    if faced.tile == WATER:
        player.drink, player.thirst = min(player.drink + 1, FULL), 0
        achieve(world, seat, GATHER, WATER)
    elif can_gather(world, player, faced.tile) and chance(world.rng, source.chance):
        give(player, source.gives, 1)
        achieve(world, seat, GATHER, faced.tile)
        faced.tile = source.leaves


cdef inline bint can_afford(Player* player, const Recipe* recipe) noexcept nogil:
    cdef int kind, lacking = 0
    for kind in range(NUM_ITEMS):
        lacking |= player.inventory[kind] < recipe.costs[kind]
    return not lacking


cdef inline bint can_craft(World* world, Player* player, int action) noexcept nogil:
    cdef const Recipe* recipe = &world.tables.recipes[action]
    if not can_afford(player, recipe) or recipe.near & ~tiles_near(world, player.at):
        return False
    return recipe.item != NONE or is_free(world, beside(player.at, player.facing), recipe.onto)


cdef inline void craft(World* world, int seat, Player* player, int action) noexcept nogil:
    cdef const Recipe* recipe = &world.tables.recipes[action]
    cdef int kind
    if recipe.item != NONE:
        give(player, recipe.item, 1)
    elif recipe.tile != NONE:
        cell(world, beside(player.at, player.facing)).tile = recipe.tile
    elif put(world, world.plants, PLANT, beside(player.at, player.facing)) == NULL:
        return
    for kind in range(NUM_ITEMS):
        player.inventory[kind] -= recipe.costs[kind]
    achieve(world, seat, CRAFT, action)


cdef inline bint elapses(int16_t* timer, int halves, int steps) noexcept nogil:
    """Runs a timer on by some half steps, and restarts it if it has reached `steps`.

    A timer that serves two opposite changes runs below zero for one, and restarts when it turns.
    """
    timer[0] = halves + (timer[0] if timer[0] * halves > 0 else 0)
    if -2 * steps < timer[0] < 2 * steps:
        return False
    timer[0] = 0
    return True


cdef inline void live(World* world, Player* player) noexcept nogil:
    if elapses(&player.hunger, 1 if player.asleep else 2, HUNGER_STEPS):
        player.food = max(player.food - 1, 0)
    if elapses(&player.thirst, 1 if player.asleep else 2, THIRST_STEPS):
        player.drink = max(player.drink - 1, 0)
    if player.asleep:
        player.energy += elapses(&player.fatigue, -2, RESTING_STEPS)
    elif elapses(&player.fatigue, 2, TIRING_STEPS):
        player.energy = max(player.energy - 1, 0)
    if player.food and player.drink and player.energy:
        if elapses(&player.recovery, 4 if player.asleep else 2, HEALING_STEPS):
            player.health = min(player.health + 1, FULL)
    elif elapses(&player.recovery, -2, STARVING_STEPS):
        hurt(world, player, 1)
