# What a world of Survival is made of. Python sees the same enums through world.pyx.
# A new name goes anywhere before the END_OF of its enum. Snapshots and observations hold its
# number, so the last place is the one that changes no other.

from libc.stdint cimport int16_t, int32_t, uint8_t, uint64_t
from libc.stdlib cimport abs

from ocean_envs.core.batch cimport Agent
from ocean_envs.core.grid cimport DOWN, LEFT, RIGHT, UP
from ocean_envs.core.pool cimport Pool
from ocean_envs.core.rng cimport Rng, below

# Each has a look in art.py, and may have rows in tables.py.
cpdef enum Tile:
    GRASS, SAND, PATH, WATER, LAVA, TREE, STONE, COAL_ORE, IRON_ORE, DIAMOND_ORE, TABLE, FURNACE
    EDGE
    END_OF_TILES

# What stands on a tile. Each creature has a row in creatures.pxi.
cpdef enum Thing:
    NOTHING, PLAYER, COW, ZOMBIE, SKELETON, ARROW, PLANT, RIPE_PLANT
    END_OF_THINGS

# A ROCK is a piece of STONE: all these names share one scope.
cpdef enum Item:
    SAPLING, WOOD, ROCK, COAL, IRON, DIAMOND
    WOOD_PICKAXE, STONE_PICKAXE, IRON_PICKAXE, WOOD_SWORD, STONE_SWORD, IRON_SWORD
    END_OF_ITEMS

cpdef enum Action:
    WAIT, MOVE_UP, MOVE_RIGHT, MOVE_DOWN, MOVE_LEFT, INTERACT, SLEEP
    PLACE_STONE, PLACE_TABLE, PLACE_FURNACE, PLACE_PLANT
    MAKE_WOOD_PICKAXE, MAKE_STONE_PICKAXE, MAKE_IRON_PICKAXE
    MAKE_WOOD_SWORD, MAKE_STONE_SWORD, MAKE_IRON_SWORD
    END_OF_ACTIONS

# What can unlock an achievement: to gather a Tile, beat a Thing, craft by an Action, or wake.
cpdef enum Deed:
    GATHER, BEAT, CRAFT, WAKE
    END_OF_DEEDS

# The layers of noise from which terrain.pxd makes a map. Each has a scale in tables.py.
cpdef enum Layer:
    PEAKS, CRAGS, LAKES, SHORES, CAVES, RICHES, TUNNELS_ACROSS, TUNNELS_DOWN
    END_OF_LAYERS

cpdef enum:
    FULL = 9            # the most of any vital or item
    DAY = 300           # steps
    RIPENING = 300      # steps
    VIEW_WIDTH = 9
    VIEW_HEIGHT = 7
    SIGHT = 8           # creatures this near to a player are sure to be awake
    REGION = 12         # the side of the squares in which creatures are counted
    NUM_VITALS = 4      # those that a player observes

# Sizes and marks.
cpdef enum:
    NONE = -1           # in a table: no item, tile or achievement
    FATAL = 32767       # damage that nothing survives
    FIRST_LATE = 16     # the achievements from this one on pay `rare_reward`
    NUM_TILES = END_OF_TILES
    NUM_THINGS = END_OF_THINGS
    NUM_ITEMS = END_OF_ITEMS
    NUM_ACTIONS = END_OF_ACTIONS
    NUM_DEEDS = END_OF_DEEDS
    NUM_LAYERS = END_OF_LAYERS
    NUM_COUNTS = NUM_ITEMS + NUM_VITALS
    NUM_POSES = 5       # four directions, then asleep
    STAMP_SIDE = 7      # of a tile in pixel observations
    SET_SIZE = 64       # the bits of a `Kinds`
    MAX_SIDE = 1088
    MAX_SPAN = 16       # of a layer of noise
    # Tiles of EDGE round the map, so that no view needs a bounds check.
    BORDER = VIEW_WIDTH // 2

# A set of tiles or of things: `only(GRASS) | only(SAND)`.
ctypedef uint64_t Kinds

# Components and entities. Each entity starts with its position, which indexes cells[y, x].

ctypedef struct Position:
    int16_t x, y

ctypedef struct Cell:
    uint8_t tile, thing

ctypedef struct Player:
    Position at
    int16_t health, food, drink, energy     # it is on the map while its health is above 0
    int16_t recovery, hunger, thirst, fatigue   # progress towards the next change of each
    int16_t last_health
    uint8_t facing, asleep
    uint8_t inventory[<int> NUM_ITEMS]

ctypedef struct Creature:
    Position at
    int16_t health
    uint8_t kind, cooldown

ctypedef struct Arrow:
    Position at
    int16_t heading

ctypedef struct Plant:
    Position at
    int16_t age

ctypedef struct Params:
    double achievement_reward, rare_reward, health_reward, monster_rate, cow_rate
    int32_t fighting

# The rows of tables.py, which says what their fields mean.

ctypedef struct GroundRow:
    int harm, replaces
    double share

ctypedef struct SourceRow:
    int gives, needs, leaves, food, drink
    double chance

ctypedef struct RecipeRow:
    int costs[<int> NUM_ITEMS]
    int tile, item
    Kinds near, onto

ctypedef struct SpeciesRow:
    size_t behaviour
    Kinds walks_on
    int health, food, cooldown, sees, ground, spare, keeps_away, stays_near
    double at_start, by_day, by_night, arrives, leaves

ctypedef struct Scale:
    int wide, tall

ctypedef struct Tables:
    Kinds walkable, harmful, low, fragile, gatherable, diggable, edible, drinkable  # tiles
    Kinds creatures, monsters, meals                                                # things
    GroundRow grounds[<int> NUM_TILES]
    SourceRow sources[<int> NUM_TILES]
    RecipeRow recipes[<int> NUM_ACTIONS]
    SpeciesRow species[<int> NUM_THINGS]
    Scale scales[<int> NUM_LAYERS]
    Kinds counted[<int> DAY]            # the creatures whose census falls on each step
    int placed_by[<int> NUM_TILES]      # the action that places each tile, or NONE
    int damage[<int> NUM_ITEMS]
    int bot_stock[<int> NUM_ITEMS]
    int unlocks[<int> NUM_DEEDS][<int> SET_SIZE]

ctypedef struct Watcher:
    int16_t seat, next      # one link of the list of players who watch a zone

# Where everything of one world lies. Systems are plain functions that take this.
ctypedef struct World:
    int side, stride, zones_across, regions_across, num_seats, num_achievements
    const Tables* tables
    Rng* rng
    int32_t* clock
    Cell* cells
    Cell* terrain           # the cells as they were generated. Only a shared world keeps them
    Agent* agents
    Params* params
    Player* players
    uint8_t* achievements
    Pool animals, monsters, arrows, plants
    # Working space of one step.
    int16_t* turns          # the seats in the order in which they act
    int16_t* zones          # each one's first watcher, or NONE
    Watcher* watchers
    int32_t* awake          # indices in a pool
    int16_t* census         # how many of one kind each region has
    uint8_t watchers_listed, creatures_moving, unburied     # for storage.pxd


cdef inline Kinds only(int kind) noexcept nogil:
    return <Kinds> 1 << kind


cdef inline bint among(int kind, Kinds kinds) noexcept nogil:
    return kinds >> kind & 1


cdef inline Cell* cell(World* world, Position at) noexcept nogil:
    """Any position on the map, or up to BORDER tiles outside it."""
    return &world.cells[at.y * world.stride + at.x]


cdef inline Cell first_cell(World* world, Position at) noexcept nogil:
    """The cell as it was generated, in a world of several seats."""
    return world.terrain[at.y * world.stride + at.x]


cdef inline uint8_t* unlocked(World* world, int seat) noexcept nogil:
    """A flag for each achievement."""
    return &world.achievements[seat * world.num_achievements]


cdef inline bint is_free(World* world, Position at, Kinds tiles) noexcept nogil:
    return (cell(world, at).thing == NOTHING) & among(cell(world, at).tile, tiles)


cdef inline Position beside(Position at, int direction) noexcept nogil:
    at.x += (direction == RIGHT) - (direction == LEFT)
    at.y += (direction == DOWN) - (direction == UP)
    return at


cdef inline Position ahead_of(Player* player) noexcept nogil:
    return beside(player.at, player.facing)


cdef inline int distance(Position one, Position other) noexcept nogil:
    return abs(one.x - other.x) + abs(one.y - other.y)


cdef inline Position random_position(World* world) noexcept nogil:
    cdef int y = BORDER + below(world.rng, world.side)
    return Position(BORDER + below(world.rng, world.side), y)


cdef inline bint move_over(World* world, Position* at, int direction, Kinds tiles) noexcept nogil:
    """Moves what stands there one cell, if that cell is free and one of `tiles`."""
    cdef Position target = beside(at[0], direction)
    if not is_free(world, target, tiles):
        return False
    cdef Cell* here = cell(world, at[0])
    cell(world, target).thing, here.thing = here.thing, NOTHING
    at[0] = target
    return True


cdef inline Kinds tiles_near(World* world, Position at) noexcept nogil:
    """The set of tiles in the 3x3 square round a position."""
    cdef int x, y
    cdef Kinds tiles = 0
    for y in range(-1, 2):
        for x in range(-1, 2):
            tiles |= only(cell(world, at)[y * world.stride + x].tile)
    return tiles


# limits.py checks that the four moves stand together, in the order of the directions.

cdef inline bint is_move(int action) noexcept nogil:
    return MOVE_UP <= action <= MOVE_LEFT


cdef inline int direction_of(int move) noexcept nogil:
    return move - MOVE_UP


cdef inline int move_for(int direction) noexcept nogil:
    return MOVE_UP + direction


cdef inline double light_at(int clock) noexcept nogil:
    """1 at noon, which is step 60, and 0 at midnight. The cubic stands in for a sine."""
    cdef double lateness = abs((clock + DAY * 3 // 10) % DAY * 2 - DAY) * (1.0 / <int> DAY)
    cdef double dark = lateness * (3 - lateness * lateness) / 2
    return 1 - dark * dark * dark
