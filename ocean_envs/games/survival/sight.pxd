# What a player observes: bits, or pixels. docs/games/survival.md has the layout.

from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from ocean_envs.core.grid cimport CACHE_LINE, prefetch
from ocean_envs.games.survival.creatures cimport entity_at, player_at
from ocean_envs.games.survival.world cimport *

cdef enum:
    STAMP_SIZE = STAMP_SIDE * STAMP_SIDE * 3
    DARKEST = 80                # of 256: the brightness of pixels at midnight and in sleep


cdef inline void list_counts(Player* player, uint8_t* counts) noexcept nogil:
    memcpy(counts, player.inventory, NUM_ITEMS)
    counts += NUM_ITEMS
    counts[0], counts[1] = player.health, player.food
    counts[2], counts[3] = player.drink, player.energy


cdef inline uint8_t* write_cell(uint8_t* out, Cell seen) noexcept nogil:
    """One channel for the tile and one for the thing, if there is any."""
    # Room for 16 tiles and 8 things, in one instruction each. What spills is written over next.
    cdef const char* one = b"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
    memcpy(out, one + 15 - seen.tile, 16)
    memcpy(out + NUM_TILES, one + 16 - seen.thing, 8)
    return out + CHANNELS


cdef inline uint8_t* write_count(uint8_t* out, int amount) noexcept nogil:
    """As many ones as the amount, so that the first of an item matters as much as any tile."""
    memcpy(out, &(<const char*> b"\1\1\1\1\1\1\1\1\1\0\0\0\0\0\0\0\0\0")[FULL - amount], FULL)
    return out + FULL


cdef inline void write_bits(World* world, Player* player, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t x, y, stride = world.stride
    cdef int near = tiles_near(world, player.at)
    cdef Cell* corner = cell(world, player.at) - VIEW_HEIGHT // 2 * stride - VIEW_WIDTH // 2
    cdef uint8_t counts[<int> NUM_COUNTS]
    cdef uint8_t* end = out + NUM_BITS
    list_counts(player, counts)
    for y in range(VIEW_HEIGHT):
        for x in range(1 + VIEW_WIDTH * CHANNELS // CACHE_LINE):
            prefetch(out + NUM_BITS + x * CACHE_LINE)  # the next observation, a little at a time
        for x in range(VIEW_WIDTH):
            out = write_cell(out, corner[y * stride + x])
    out = write_cell(out, cell(world, beside(player.at, player.facing))[0])
    for x in range(NUM_COUNTS):
        out = write_count(out, counts[x])
    for x in range(4):
        out[x] = player.facing == x
    out = write_count(out + 4, <int> (FULL * light_at(world.clock[0]) + 0.5))
    out[0], out[1], out[2] = player.asleep, among(TABLE, near), among(FURNACE, near)
    memset(out + 3, 0, end - out - 3)  # nothing is left until more channels widen the grid


cdef inline int pose_at(World* world, Position at) noexcept nogil:
    cdef Player* player
    if cell(world, at).thing == PLAYER:
        player = player_at(world, at)
        return NUM_POSES - 1 if player.asleep else player.facing
    if cell(world, at).thing == ARROW:
        return (<Arrow*> entity_at(world.arrows, at)).heading
    return 0


cdef inline void stamp(uint8_t* out, int slot, const uint8_t* picture) noexcept nogil:
    cdef int line
    out += (slot // VIEW_WIDTH * IMAGE_SIDE + slot % VIEW_WIDTH) * STAMP_SIDE * 3
    for line in range(STAMP_SIDE):
        memcpy(out + line * IMAGE_SIDE * 3, picture + line * STAMP_SIDE * 3, STAMP_SIDE * 3)


cdef inline void write_pixels(
    World* world, Player* player, const uint8_t* cells, const uint8_t* icons, uint8_t* out
) noexcept nogil:
    """Takes the pictures of cells as [tile, thing, pose] and of icons as [index, amount]."""
    cdef int index, picture, in_view = VIEW_WIDTH * VIEW_HEIGHT
    cdef Position at
    cdef uint8_t counts[<int> NUM_COUNTS]
    list_counts(player, counts)
    memset(out, 0, IMAGE_SIDE * IMAGE_SIDE * 3)
    for index in range(in_view):
        at.x = player.at.x + index % VIEW_WIDTH - VIEW_WIDTH // 2
        at.y = player.at.y + index // VIEW_WIDTH - VIEW_HEIGHT // 2
        picture = cell(world, at).tile * NUM_THINGS + cell(world, at).thing
        stamp(out, index, cells + (picture * NUM_POSES + pose_at(world, at)) * STAMP_SIZE)
    cdef double light = 0 if player.asleep else light_at(world.clock[0])
    cdef uint8_t brightness = <int> (DARKEST + (255 - DARKEST) * light)
    for index in range(VIEW_HEIGHT * STAMP_SIDE * IMAGE_SIDE * 3):
        out[index] = out[index] * brightness >> 8
    for index in range(NUM_COUNTS):
        picture = index * (FULL + 1) + counts[index]
        stamp(out, in_view + index, icons + picture * STAMP_SIZE)
