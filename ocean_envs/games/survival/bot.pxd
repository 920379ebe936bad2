# A scripted player. It keeps nothing in mind, and reads the map further than a learner sees.
# The tables tell it what to walk on, dig, eat, drink and fight.

from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memset

from ocean_envs.core.rng cimport Rng, below
from ocean_envs.games.survival.players cimport can_afford, can_craft, can_gather, is_new
from ocean_envs.games.survival.world cimport *

cdef enum:
    RANGE = 28                  # how many moves ahead it searches
    SEARCH_SIDE = 2 * RANGE + 1
    SAFE_SLEEP = 10             # it first fights any monster this near
    NEEDY = FULL // 2           # at this food or drink, it goes for more
    DROWSY = FULL * 4 // 5      # at this energy, it sleeps at noon
    FIT = FULL * 2 // 3         # above this health, it hunts


cdef inline int choose_action(World* world, int seat, Rng* rng) noexcept nogil:
    cdef Player* player = &world.players[seat]
    if player.asleep:
        return WAIT
    cdef Kinds sources = sources_of(world, player)
    cdef int action = (
        stay_alive(world, player, sources)
        or build(world, seat, player, sources)
        or explore(world, seat, player, sources)
    )
    if action != WAIT:
        return action
    cdef int heading = player.facing if below(rng, 8) else below(rng, 4)
    if not is_free(world, beside(player.at, heading), safe_ground(world)):
        heading = below(rng, 4)
    if among(cell(world, beside(player.at, heading)).tile, world.tables.harmful):
        return WAIT
    return move_for(heading)


cdef inline Kinds sources_of(World* world, Player* player) noexcept nogil:
    """The tiles that a player has the tools to gather from."""
    cdef int tile
    cdef Kinds sources = 0
    for tile in range(NUM_TILES):
        if can_gather(world, player, tile):
            sources |= only(tile)
    return sources & ~world.tables.harmful  # to turn towards one of those is to step on it


cdef inline Kinds safe_ground(World* world) noexcept nogil:
    return world.tables.walkable & ~world.tables.harmful


cdef inline int stay_alive(World* world, Player* player, Kinds sources) noexcept nogil:
    cdef Kinds monsters = as_goals(world.tables.monsters), needs = 0
    cdef Kinds drinks = sources & world.tables.drinkable
    cdef Kinds meals = sources & world.tables.edible | as_goals(world.tables.meals)
    cdef int action = go_for(world, player, sources, monsters, 1)
    cdef int faced = goal_at(world, ahead_of(player))
    if action != WAIT:
        return action
    if among(faced, drinks) and player.drink < FULL or among(faced, meals) and player.food < FULL:
        return INTERACT
    needs |= drinks if player.drink <= NEEDY else 0
    needs |= meals if player.food <= NEEDY else 0
    action = go_for(world, player, sources, needs, RANGE) if needs else WAIT
    if action != WAIT:
        return action
    if player.energy == 0 or player.energy <= DROWSY and light_at(world.clock[0]) > 0.97:
        return go_for(world, player, sources, monsters, SAFE_SLEEP) or SLEEP
    return WAIT


cdef inline int build(World* world, int seat, Player* player, Kinds sources) noexcept nogil:
    """Crafts anything new, first placing the table or other station that it needs."""
    cdef const RecipeRow* recipe
    cdef int action, placing
    cdef Kinds missing
    cdef bint spare_rock = player.inventory[<int> ROCK] >= world.tables.bot_stock[<int> ROCK]
    for action in range(NUM_ACTIONS):
        recipe = &world.tables.recipes[action]
        if not is_new(world, seat, CRAFT, action) or not can_afford(player, recipe):
            continue
        if (recipe.tile == NONE or spare_rock) and can_craft(world, player, action):
            return action
        missing = recipe.near & ~tiles_near(world, player.at)
        placing = first_station(world, player, recipe[0], missing) if missing else NONE
        if placing != NONE:
            if can_craft(world, player, placing):
                return placing
            return make_room(world, player, sources, recipe.near & ~missing)
    return WAIT


cdef inline int first_station(
    World* world, Player* player, RecipeRow bill, Kinds missing
) noexcept nogil:
    """The action that places one, or NONE if it cannot pay for them all on top of the bill."""
    cdef int tile, kind, action = NONE
    for tile in reversed(range(NUM_TILES)):
        if among(tile, missing):
            action = world.tables.placed_by[tile]
            if action == NONE:
                return NONE
            for kind in range(NUM_ITEMS):
                bill.costs[kind] += world.tables.recipes[action].costs[kind]
    return action if can_afford(player, &bill) else NONE


cdef inline int make_room(
    World* world, Player* player, Kinds sources, Kinds stations
) noexcept nogil:
    """A way to face a free tile and stay near some stations, or WAIT."""
    cdef int turn, heading
    cdef Position at
    for turn in range(4):
        heading = (player.facing + turn) % 4
        at = beside(player.at, heading)
        if is_free(world, at, safe_ground(world)):
            if is_free(world, beside(at, heading), safe_ground(world)):
                if not stations & ~tiles_near(world, at):
                    return move_for(heading)
        elif is_free(world, at, sources & world.tables.diggable):
            return move_for(heading) if turn else INTERACT
    return WAIT


cdef inline int explore(World* world, int seat, Player* player, Kinds sources) noexcept nogil:
    """Goes for whatever it is short of, or has yet to gather or beat."""
    cdef int kind, gives, faced = goal_at(world, ahead_of(player))
    cdef Kinds goals = 0
    # It cannot turn towards a tile without stepping on it, so it gathers from those in passing.
    if among(faced, sources & world.tables.walkable) and is_new(world, seat, GATHER, faced):
        return INTERACT
    for kind in range(NUM_TILES):
        gives = world.tables.sources[kind].gives
        if among(kind, sources) and gives != NONE:
            if player.inventory[gives] < world.tables.bot_stock[gives]:
                goals |= only(kind)
    if player.inventory[<int> WOOD_SWORD] and player.health > FIT:
        for kind in range(NUM_THINGS):
            if kind != PLAYER and is_new(world, seat, BEAT, kind):
                goals |= as_goals(only(kind))
    return go_for(world, player, sources, goals, RANGE) if goals else WAIT


# Searching. In a set of goals, the things come after the tiles.

cdef inline Kinds as_goals(Kinds things) noexcept nogil:
    return things << <int> NUM_TILES


cdef inline int goal_at(World* world, Position at) noexcept nogil:
    return NUM_TILES + cell(world, at).thing if cell(world, at).thing else cell(world, at).tile


cdef inline int go_for(
    World* world, Player* player, Kinds sources, Kinds goals, int reach
) noexcept nogil:
    """The next action towards using the nearest of some goals, digging if need be, or WAIT."""
    cdef Position queue[<int> SEARCH_SIDE * <int> SEARCH_SIDE]
    cdef uint8_t first_move[<int> SEARCH_SIDE][<int> SEARCH_SIDE]
    cdef int16_t left = player.at.x - RANGE, top = player.at.y - RANGE
    cdef int turn, move, done = 0, queued = 1, limit = min(reach, RANGE)
    cdef Kinds passable = safe_ground(world) | sources & world.tables.diggable
    cdef Position at, target
    memset(first_move, WAIT, sizeof(first_move))
    queue[0] = player.at
    while done < queued and distance(queue[done], player.at) < limit:
        at = queue[done]
        for turn in range(4):
            target = beside(at, (player.facing + turn) % 4)
            move = first_move[at.y - top][at.x - left]
            move = move if done else move_for((player.facing + turn) % 4)
            if among(goal_at(world, target), goals):
                if move == move_for(player.facing):
                    if not is_free(world, ahead_of(player), safe_ground(world)):
                        return INTERACT
                return move
            if is_free(world, target, passable) and not first_move[target.y - top][target.x - left]:
                first_move[target.y - top][target.x - left] = move
                queue[queued] = target
                queued += 1
        done += 1
    return WAIT
