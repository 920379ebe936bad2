# A scripted player. It keeps nothing in mind, and reads the map further than a learner sees.

from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memset

from ocean_envs.core.rng cimport Rng, below
from ocean_envs.games.survival.players cimport can_afford, can_craft, can_gather
from ocean_envs.games.survival.world cimport *

cdef enum:
    RANGE = 28                  # how many moves ahead it searches
    SEARCH_SIDE = 2 * RANGE + 1
    THING = NUM_TILES           # in a set of goals, the things come after the tiles
    MONSTERS = 1 << THING + ZOMBIE | 1 << THING + SKELETON
    MEALS = 1 << THING + COW | 1 << THING + RIPE_PLANT


cdef inline int goal_at(World* world, Position at) noexcept nogil:
    return THING + cell(world, at).thing if cell(world, at).thing else cell(world, at).tile


cdef inline int go_for(World* world, Player* player, int goals, int reach) noexcept nogil:
    """The next action towards using the nearest of some goals, digging if need be, or WAIT."""
    cdef Position queue[<int> SEARCH_SIDE * <int> SEARCH_SIDE]
    cdef uint8_t first_move[<int> SEARCH_SIDE][<int> SEARCH_SIDE]
    cdef int16_t left = player.at.x - RANGE, top = player.at.y - RANGE
    cdef int turn, move, tile, passable = WALKABLE, done = 0, queued = 1
    cdef Position at, target
    for tile in range(NUM_TILES):
        passable |= can_gather(world, player, tile) << tile
    memset(first_move, WAIT, sizeof(first_move))
    queue[0] = player.at
    while done < queued and distance(queue[done], player.at) < reach:
        at = queue[done]
        for turn in range(4):
            target = beside(at, (player.facing + turn) % 4)
            move = first_move[at.y - top][at.x - left]
            move = move if done else MOVE_UP + (player.facing + turn) % 4
            if among(goal_at(world, target), goals):
                target = beside(player.at, player.facing)
                if move == MOVE_UP + player.facing and not is_free(world, target, WALKABLE):
                    return INTERACT
                return move
            if is_free(world, target, passable) and not first_move[target.y - top][target.x - left]:
                first_move[target.y - top][target.x - left] = move
                queue[queued] = target
                queued += 1
        done += 1
    return WAIT


cdef inline int stay_alive(World* world, Player* player) noexcept nogil:
    cdef int action = go_for(world, player, MONSTERS, 1), needs = 0
    cdef int faced = goal_at(world, beside(player.at, player.facing))
    if action != WAIT:
        return action
    if faced == WATER and player.drink < FULL or among(faced, MEALS) and player.food < FULL:
        return INTERACT
    needs |= (player.drink <= 4) << WATER
    needs |= MEALS if player.food <= 4 else 0
    action = go_for(world, player, needs, RANGE) if needs else WAIT
    cdef bint sleepy = player.energy == 0 or player.energy <= 7 and light_at(world.clock[0]) > 0.97
    if action == WAIT and sleepy:
        return go_for(world, player, MONSTERS, 10) or SLEEP
    return action


cdef inline bint has_done(World* world, int seat, Deed deed, int subject) noexcept nogil:
    cdef int index = world.tables.unlocks[<int> deed][subject]
    return index == NONE or world.achievements[seat * world.num_achievements + index]


cdef inline int build(World* world, int seat, Player* player) noexcept nogil:
    """Crafts anything new, first placing the table or furnace that it needs."""
    cdef const Recipe* recipe
    cdef int action, missing
    for action in range(PLACE_STONE, NUM_ACTIONS):
        recipe = &world.tables.recipes[action]
        if has_done(world, seat, CRAFT, action) or not can_afford(player, recipe):
            continue
        if recipe.item != NONE or action == PLACE_PLANT or player.inventory[<int> ROCK] > 5:
            if can_craft(world, player, action):
                return action
        missing = recipe.near & ~tiles_near(world, player.at)
        if not missing or player.inventory[<int> WOOD] < 1 + 2 * among(TABLE, missing):
            continue
        if player.inventory[<int> ROCK] >= 4 * among(FURNACE, missing):
            action = PLACE_TABLE if among(TABLE, missing) else PLACE_FURNACE
            if can_craft(world, player, action):
                return action
            return make_room(world, player, recipe.near & ~missing)
    return WAIT


cdef inline int make_room(World* world, Player* player, int stations) noexcept nogil:
    """A way to face a free tile and stay near some stations, or WAIT."""
    cdef int turn, heading
    cdef Position at
    for turn in range(4):
        heading = (player.facing + turn) % 4
        at = beside(player.at, heading)
        if is_free(world, at, WALKABLE):
            if is_free(world, beside(at, heading), WALKABLE):
                if not stations & ~tiles_near(world, at):
                    return MOVE_UP + heading
        elif is_free(world, at, ~0) and can_gather(world, player, cell(world, at).tile):
            return MOVE_UP + heading if turn else INTERACT
    return WAIT


cdef inline int explore(World* world, int seat, Player* player) noexcept nogil:
    """Goes for whatever it is short of or has yet to beat."""
    cdef int kind, goals = 0
    cdef int[<int> NUM_ITEMS] stock = [0, 5, 6, 2, 2, 1, 0, 0, 0, 0, 0, 0]
    if not has_done(world, seat, GATHER, GRASS):
        if goal_at(world, beside(player.at, player.facing)) == GRASS:
            return INTERACT
    for kind in range(NUM_TILES):
        if can_gather(world, player, kind):
            goals |= (
                player.inventory[world.tables.sources[kind].gives]
                < stock[world.tables.sources[kind].gives]
            ) << kind
    if player.inventory[<int> WOOD_SWORD] and player.health > 6:
        for kind in range(COW, NUM_THINGS):
            goals |= (not has_done(world, seat, BEAT, kind)) << THING + kind
    return go_for(world, player, goals, RANGE) if goals else WAIT


cdef inline int choose_action(World* world, int seat, Rng* rng) noexcept nogil:
    cdef Player* player = &world.players[seat]
    if player.asleep:
        return WAIT
    cdef int action = (
        stay_alive(world, player) or build(world, seat, player) or explore(world, seat, player)
    )
    if action != WAIT:
        return action
    cdef int heading = player.facing if below(rng, 8) else below(rng, 4)
    if not is_free(world, beside(player.at, heading), WALKABLE):
        heading = below(rng, 4)
    return WAIT if cell(world, beside(player.at, heading)).tile == LAVA else MOVE_UP + heading
