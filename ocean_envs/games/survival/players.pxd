# The systems of the players: acting, staying alive and arriving.

from libc.stdint cimport int16_t
from libc.string cimport memset

from ocean_envs.core.grid cimport DOWN
from ocean_envs.core.pool cimport count, item
from ocean_envs.core.rng cimport chance
from ocean_envs.games.survival.storage cimport kill, plant_at, player_at, put
from ocean_envs.games.survival.things cimport hurt, strike
from ocean_envs.games.survival.world cimport *

cdef enum:
    # Steps for a vital to change by one.
    HUNGER_STEPS = 26
    THIRST_STEPS = 21
    TIRING_STEPS = 31
    RESTING_STEPS = 11
    HEALING_STEPS = 26
    STARVING_STEPS = 16

    PLANT_FOOD = 4
    SAFE_START = 12     # monsters this near to a new player vanish
    REGROWTH = 16       # the land this far round a new player grows back
    GRASS_TRIES = 64    # guesses at free grass before a new player takes any tile


# Acting.

cdef inline void act(World* world, int seat, int action) noexcept nogil:
    cdef Player* player = &world.players[seat]
    if player.asleep:
        if player.energy < FULL:
            return
        player.asleep = False
        achieve(world, seat, WAKE, 0)
    if is_move(action):
        player.facing = direction_of(action)
        step_ahead(world, player)
    elif action == INTERACT:
        interact(world, seat, player, ahead_of(player))
    elif action == SLEEP:
        player.asleep = player.energy < FULL
    elif action != WAIT and can_craft(world, player, action):
        craft(world, seat, player, action)


cdef inline void step_ahead(World* world, Player* player) noexcept nogil:
    if move_over(world, &player.at, player.facing, world.tables.walkable | world.tables.harmful):
        if among(cell(world, player.at).tile, world.tables.harmful):
            hurt(world, player, world.tables.grounds[cell(world, player.at).tile].harm)


cdef inline void interact(World* world, int seat, Player* player, Position target) noexcept nogil:
    cdef int thing = cell(world, target).thing
    if thing == NOTHING:
        gather(world, seat, player, cell(world, target))
    elif thing == RIPE_PLANT:
        plant_at(world, target).age = 0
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
    eat(player, world.tables.species[thing].food)
    if thing == PLAYER:
        for kind in range(NUM_ITEMS):
            give(player, kind, victim.inventory[kind])
            victim.inventory[kind] = 0


cdef inline void give(Player* player, int kind, int amount) noexcept nogil:
    player.inventory[kind] = min(player.inventory[kind] + amount, FULL)


cdef inline void eat(Player* player, int food) noexcept nogil:
    if food:
        player.food, player.hunger = min(player.food + food, FULL), 0


cdef inline void quench(Player* player, int drink) noexcept nogil:
    if drink:
        player.drink, player.thirst = min(player.drink + drink, FULL), 0


cdef inline bint can_gather(World* world, Player* player, int tile) noexcept nogil:
    cdef int tool = world.tables.sources[tile].needs
    return among(tile, world.tables.gatherable) and (tool == NONE or player.inventory[tool])


cdef inline void gather(World* world, int seat, Player* player, Cell* faced) noexcept nogil:
    cdef const SourceRow* source = &world.tables.sources[faced.tile]
    if not can_gather(world, player, faced.tile):
        return
    if source.gives != NONE or source.chance < 1:  # a sure drink or meal draws no number
        if not chance(world.rng, source.chance):
            return
    if source.gives != NONE:
        give(player, source.gives, 1)
    eat(player, source.food)
    quench(player, source.drink)
    achieve(world, seat, GATHER, faced.tile)
    faced.tile = source.leaves


cdef inline bint can_afford(Player* player, const RecipeRow* recipe) noexcept nogil:
    cdef int kind, lacking = 0
    for kind in range(NUM_ITEMS):
        lacking |= player.inventory[kind] < recipe.costs[kind]
    return not lacking


cdef inline bint can_craft(World* world, Player* player, int action) noexcept nogil:
    cdef const RecipeRow* recipe = &world.tables.recipes[action]
    if not can_afford(player, recipe) or recipe.near & ~tiles_near(world, player.at):
        return False
    return recipe.item != NONE or is_free(world, ahead_of(player), recipe.onto)


cdef inline void craft(World* world, int seat, Player* player, int action) noexcept nogil:
    cdef const RecipeRow* recipe = &world.tables.recipes[action]
    cdef int kind
    if recipe.item != NONE:
        give(player, recipe.item, 1)
    elif recipe.tile != NONE:
        cell(world, ahead_of(player)).tile = recipe.tile
    elif put(world, world.plants, PLANT, ahead_of(player)) == NULL:
        return
    for kind in range(NUM_ITEMS):
        player.inventory[kind] -= recipe.costs[kind]
    achieve(world, seat, CRAFT, action)


cdef inline bint is_new(World* world, int seat, Deed deed, int subject) noexcept nogil:
    """Whether this deed would unlock an achievement."""
    cdef int index = world.tables.unlocks[<int> deed][subject]
    return index != NONE and not unlocked(world, seat)[index]


cdef inline void achieve(World* world, int seat, Deed deed, int subject) noexcept nogil:
    cdef int index = world.tables.unlocks[<int> deed][subject]
    if is_new(world, seat, deed, subject):
        unlocked(world, seat)[index] = True
        world.agents[seat].reward += world.params[seat].achievement_reward
        if index >= FIRST_LATE or deed == WAKE:
            world.agents[seat].reward += world.params[seat].rare_reward
        world.agents[seat].score += 1


# Staying alive.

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


cdef inline bint elapses(int16_t* timer, int halves, int steps) noexcept nogil:
    """Runs a timer on by some half steps, and restarts it if it has reached `steps`.

    A timer that serves two opposite changes runs below zero for one, and restarts when it turns.
    """
    timer[0] = halves + (timer[0] if timer[0] * halves > 0 else 0)
    if -2 * steps < timer[0] < 2 * steps:
        return False
    timer[0] = 0
    return True


# Arriving.

cdef inline void arrive(World* world, Player* player) noexcept nogil:
    """A lone player starts in the clearing at the centre, and one of many on any grass."""
    cdef int index, tries = 0
    cdef Creature* monster
    cdef Position at = Position(BORDER + world.side // 2, BORDER + world.side // 2)
    if world.num_seats > 1:
        at = random_position(world)
    else:
        strike(world, at, FATAL)  # in case a creature got there first
    while not is_free(world, at, only(GRASS) if tries < GRASS_TRIES else ~only(EDGE)):
        at = random_position(world)
        tries += 1
    if world.num_seats > 1:
        regrow(world, at)
    cell(world, at)[0] = Cell(GRASS, PLAYER)
    memset(player, 0, sizeof(Player))
    player.at, player.facing = at, DOWN
    player.health = player.last_health = player.food = player.drink = player.energy = FULL
    for index in reversed(range(count(world.monsters))):
        monster = <Creature*> item(world.monsters, index)
        if distance(monster.at, at) <= SAFE_START:
            kill(world, monster)


cdef inline void regrow(World* world, Position centre) noexcept nogil:
    """A shared world may never reset, and its players would strip it bare."""
    cdef int x, y, last = BORDER + world.side - 1
    cdef Cell* here
    cdef Cell first
    for y in range(max(centre.y - REGROWTH, BORDER), min(centre.y + REGROWTH, last) + 1):
        for x in range(max(centre.x - REGROWTH, BORDER), min(centre.x + REGROWTH, last) + 1):
            here, first = cell(world, Position(x, y)), first_cell(world, Position(x, y))
            if here.tile != first.tile and not here.thing and not watched(world, Position(x, y)):
                here.tile = first.tile


cdef inline bint watched(World* world, Position at) noexcept nogil:
    cdef int seat
    for seat in range(world.num_seats):
        if distance(world.players[seat].at, at) <= SIGHT and world.players[seat].health:
            return True
    return False
