# A new map: land from layers of smooth noise, and then the tiles that are scattered over it.

from libc.stdint cimport int16_t, uint8_t, uint16_t, uint64_t
from libc.stdlib cimport abs
from libc.string cimport memcpy, memset

from ocean_envs.core.rng cimport Rng, below, chance, random_bits
from ocean_envs.games.survival.world cimport *

cdef enum:
    CLEARING = 8    # water and mountains fade out within this distance of the centre

# Random heights from 0 to 255 on a lattice, blended in between. Its points are `wide` and `tall`
# tiles apart, and the current line is `depth` below one line of them.
ctypedef struct Noise:
    int wide, tall, shift, depth
    uint8_t fade[<int> MAX_SPAN]
    uint8_t above[<int> MAX_SIDE + 2 * <int> MAX_SPAN]
    uint8_t beneath[<int> MAX_SIDE + 2 * <int> MAX_SPAN]
    uint8_t line[<int> MAX_SIDE]


cdef inline uint8_t choose_tile(
    Noise* layers, Py_ssize_t x, uint8_t dice, int16_t calm
) noexcept nogil:
    """Each layer and `dice` are from 0 to 255, and `calm` is highest at the centre.

    An `if` works too, but with `paint` and `&` the compiler chooses many tiles at once.
    """
    cdef int16_t water = 4 * layers[<int> LAKES].line[x] + layers[<int> SHORES].line[x]
    cdef int16_t height = 3 * layers[<int> PEAKS].line[x] + layers[<int> CRAGS].line[x] - calm
    cdef uint8_t caves = layers[<int> CAVES].line[x], riches = layers[<int> RICHES].line[x]
    height -= water >> 2
    water -= calm

    cdef uint8_t land = paint(GRASS, TREE, (riches > 128) & (dice < 51) & (calm < 432))
    land = paint(land, SAND, (water > 725) & (caves > 90))
    land = paint(land, WATER, water > 790)

    cdef uint8_t rock = paint(STONE, LAVA, (height > 540) & (caves < 50))
    rock = paint(rock, COAL_ORE, (riches < 128) & (dice < 38))
    rock = paint(rock, IRON_ORE, (riches > 195) & (dice < 51))
    rock = paint(rock, DIAMOND_ORE, (height > 470) & (dice == 255))
    rock = paint(rock, PATH, (height > 540) & (caves > 150))
    rock = paint(rock, PATH, layers[<int> TUNNELS_ACROSS].line[x] > 208)
    rock = paint(rock, PATH, layers[<int> TUNNELS_DOWN].line[x] > 208)
    return paint(land, rock, height > 460)


cdef inline void generate(World* world) noexcept nogil:
    cdef int tile
    cdef Py_ssize_t place
    cdef Cell* cells = world.cells
    for place in range(world.stride * world.stride):
        cells[place].tile, cells[place].thing = EDGE, NOTHING
    shape_land(world)
    for tile in range(NUM_TILES):
        if world.tables.grounds[tile].replaces != NONE:
            scatter(world, tile)


cdef inline void shape_land(World* world) noexcept nogil:
    cdef Noise layers[<int> NUM_LAYERS]
    cdef uint8_t dice[<int> MAX_SIDE]
    cdef int16_t calm[<int> MAX_SIDE]
    cdef Py_ssize_t layer, x, y, side = world.side, middle = side // 2
    cdef Cell* line
    for layer in range(NUM_LAYERS):
        start_noise(&layers[layer], world.rng, side, world.tables.scales[layer])
    for y in range(side):
        for layer in range(NUM_LAYERS):
            next_line(&layers[layer], world.rng, side)
        roll_dice(dice, world.rng, side)
        memset(calm, 0, side * sizeof(int16_t))
        if abs(y - middle) < CLEARING:
            for x in range(max(middle - CLEARING, 0), min(middle + CLEARING, side)):
                calm[x] = calm_at(x - middle, y - middle)
        line = cell(world, Position(BORDER, BORDER + y))
        for x in range(side):
            line[x].tile, line[x].thing = choose_tile(layers, x, dice[x], calm[x]), NOTHING


cdef inline int calm_at(int across, int down) noexcept nogil:
    """From 576 at the centre to 0 at the rim of the clearing."""
    cdef int area = CLEARING * CLEARING
    return 576 * max(area - across * across - down * down, 0) // area


cdef inline void scatter(World* world, int tile) noexcept nogil:
    cdef const GroundRow* row = &world.tables.grounds[tile]
    cdef Py_ssize_t place
    for place in range(world.stride * world.stride):
        if world.cells[place].tile == row.replaces and chance(world.rng, row.share):
            world.cells[place].tile = tile


# Smooth noise, a line at a time. It is in bytes, so that the compiler works on many at once.

cdef inline int smooth_step(int done, int span) noexcept nogil:
    """From 0 to 128, slowly at both ends."""
    return 128 * done * done * (3 * span - 2 * done) // (span * span * span)


cdef inline uint8_t blend(uint8_t start, uint8_t end, uint8_t fade) noexcept nogil:
    return <uint16_t> (start * <uint8_t> (128 - fade) + end * fade) >> 7


cdef inline void next_lattice_line(Noise* noise, Rng* rng, int side) noexcept nogil:
    cdef Py_ssize_t i, x = 0
    cdef uint8_t left, right = below(rng, 256)
    memcpy(noise.above, noise.beneath, side + MAX_SPAN)
    while x < side + noise.shift:
        left, right = right, below(rng, 256)
        for i in range((noise.wide + 7) // 8 * 8):  # more than it needs, but all at once
            noise.beneath[x + i] = blend(left, right, noise.fade[i])
        x += noise.wide


cdef inline void start_noise(Noise* noise, Rng* rng, int side, Scale scale) noexcept nogil:
    cdef int i, wide = scale.wide, tall = scale.tall
    noise.wide, noise.tall = wide, tall
    noise.shift = below(rng, wide)
    noise.depth = below(rng, tall)
    for i in range(MAX_SPAN):
        noise.fade[i] = smooth_step(i, wide) if i < wide else 0
    next_lattice_line(noise, rng, side)
    next_lattice_line(noise, rng, side)


cdef inline void next_line(Noise* noise, Rng* rng, int side) noexcept nogil:
    if noise.depth == noise.tall:
        noise.depth = 0
        next_lattice_line(noise, rng, side)
    cdef Py_ssize_t x, shift = noise.shift
    cdef uint8_t fade = smooth_step(noise.depth, noise.tall)
    for x in range(side):
        noise.line[x] = blend(noise.above[x + shift], noise.beneath[x + shift], fade)
    noise.depth += 1


cdef inline void roll_dice(uint8_t* dice, Rng* rng, int side) noexcept nogil:
    """A number from 0 to 255 for each tile of a line, whose length is a multiple of 8."""
    cdef Py_ssize_t x, i
    cdef uint64_t bits
    for x in range(0, side, 8):
        bits = random_bits(rng)
        for i in range(8):
            dice[x + i] = bits >> 8 * i & 255


cdef inline uint8_t paint(uint8_t tile, uint8_t over, uint8_t where) noexcept nogil:
    """`over if where else tile`, with no branch."""
    return tile ^ ((tile ^ over) & <uint8_t> -min(where, <uint8_t> 1))
