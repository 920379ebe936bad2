# What a world of Survival is made of. Python sees the same enums through world.pyx.

from libc.stdint cimport int16_t, int32_t, uint8_t
from libc.stdlib cimport abs

from ocean_envs.core.batch cimport Agent
from ocean_envs.core.grid cimport DOWN, LEFT, RIGHT, UP
from ocean_envs.core.pool cimport Pool
from ocean_envs.core.rng cimport Rng

cpdef enum Tile:
    GRASS, SAND, PATH, WATER, LAVA, TREE, STONE, COAL_ORE, IRON_ORE, DIAMOND_ORE, TABLE, FURNACE
    EDGE

# What stands on a tile.
cpdef enum Thing:
    NOTHING, PLAYER, COW, ZOMBIE, SKELETON, ARROW, PLANT, RIPE_PLANT

# A ROCK is a piece of STONE: all these names share one scope.
cpdef enum Item:
    SAPLING, WOOD, ROCK, COAL, IRON, DIAMOND
    WOOD_PICKAXE, STONE_PICKAXE, IRON_PICKAXE, WOOD_SWORD, STONE_SWORD, IRON_SWORD

cpdef enum Action:
    WAIT, MOVE_UP, MOVE_RIGHT, MOVE_DOWN, MOVE_LEFT, INTERACT, SLEEP
    PLACE_STONE, PLACE_TABLE, PLACE_FURNACE, PLACE_PLANT
    MAKE_WOOD_PICKAXE, MAKE_STONE_PICKAXE, MAKE_IRON_PICKAXE
    MAKE_WOOD_SWORD, MAKE_STONE_SWORD, MAKE_IRON_SWORD

# What can unlock an achievement: to gather a Tile, beat a Thing, craft by an Action, or wake.
cpdef enum Deed:
    GATHER, BEAT, CRAFT, WAKE

cpdef enum:
    NUM_TILES = EDGE + 1
    NUM_THINGS = RIPE_PLANT + 1
    NUM_ITEMS = IRON_SWORD + 1
    NUM_ACTIONS = MAKE_IRON_SWORD + 1
    NONE = -1           # in a table: no item, tile or achievement
    FULL = 9            # the most of any vital or item
    DAY = 300           # steps
    RIPENING = 300      # steps
    VIEW_WIDTH = 9
    VIEW_HEIGHT = 7
    BORDER = 4          # tiles of EDGE round the map, so that no view needs a bounds check
    MAX_SIDE = 1088
    REGION = 12         # the side of the squares in which creatures are counted
    SIGHT = 8           # how far monsters see
    # Sets of tiles, one bit for each.
    WALKABLE = 1 << GRASS | 1 << SAND | 1 << PATH
    OPEN = WALKABLE | 1 << WATER | 1 << LAVA

# The sizes of observations.
cpdef enum:
    CHANNELS = NUM_TILES + NUM_THINGS - 1
    NUM_COUNTS = NUM_ITEMS + 4  # with the vitals
    NUM_BITS = (VIEW_HEIGHT + 1) * VIEW_WIDTH * CHANNELS
    NUM_POSES = 5               # four directions, then asleep
    IMAGE_SIDE = 64
    STAMP_SIDE = 7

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

ctypedef struct Animal:
    Position at
    int16_t health

ctypedef struct Monster:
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
    double achievement_reward, health_reward, monster_rate, cow_rate
    int32_t fighting

# The rows of tables.py, which says what their fields mean.

ctypedef struct Source:
    int gives, needs, leaves
    double chance

ctypedef struct Recipe:
    int costs[<int> NUM_ITEMS]
    int near, onto, tile, item

ctypedef struct Species:
    int health, ground, spare, keeps_away, stays_near
    double at_start, by_day, by_night, arrives, leaves

ctypedef struct Tables:
    Source sources[<int> NUM_TILES]
    Recipe recipes[<int> NUM_ACTIONS]
    Species species[<int> NUM_THINGS]
    int damage[<int> NUM_ITEMS]
    int unlocks[<int> WAKE + 1][<int> NUM_ACTIONS]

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
    uint8_t* census         # how many of one kind each region has


cdef inline Cell* cell(World* world, Position at) noexcept nogil:
    return &world.cells[at.y * world.stride + at.x]


cdef inline bint among(int member, int bits) noexcept nogil:
    return bits >> member & 1


cdef inline bint is_free(World* world, Position at, int tiles) noexcept nogil:
    return (cell(world, at).thing == NOTHING) & among(cell(world, at).tile, tiles)


cdef inline Position beside(Position at, int direction) noexcept nogil:
    at.x += (direction == RIGHT) - (direction == LEFT)
    at.y += (direction == DOWN) - (direction == UP)
    return at


cdef inline int distance(Position one, Position other) noexcept nogil:
    return abs(one.x - other.x) + abs(one.y - other.y)


cdef inline bint walk(World* world, Position* at, int direction, int tiles) noexcept nogil:
    """Moves what stands there one cell, if that cell is free and one of `tiles`."""
    cdef Position target = beside(at[0], direction)
    if not is_free(world, target, tiles):
        return False
    cdef Cell* here = cell(world, at[0])
    cell(world, target).thing, here.thing = here.thing, NOTHING
    at[0] = target
    return True


cdef inline int tiles_near(World* world, Position at) noexcept nogil:
    """The set of tiles in the 3x3 square round a position."""
    cdef int x, y, tiles = 0
    for y in range(-1, 2):
        for x in range(-1, 2):
            tiles |= 1 << cell(world, at)[y * world.stride + x].tile
    return tiles


cdef inline double light_at(int clock) noexcept nogil:
    """1 at noon, which is step 60, and 0 at midnight. The cubic stands in for a sine."""
    cdef double lateness = abs((clock + DAY * 3 // 10) % DAY * 2 - DAY) * (1.0 / <int> DAY)
    cdef double dark = lateness * (3 - lateness * lateness) / 2
    return 1 - dark * dark * dark
