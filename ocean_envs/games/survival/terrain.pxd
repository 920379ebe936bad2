# A new map, from layers of smooth noise. It is made a line at a time, in bytes and with no
# branch that depends on the noise, so that the compiler works on many tiles at once.

from libc.stdint cimport int16_t, uint8_t, uint16_t, uint64_t
from libc.stdlib cimport abs
from libc.string cimport memcpy

from ocean_envs.core.rng cimport Rng, below, random_bits
from ocean_envs.games.survival.world cimport *

cdef enum:
    MAX_SPAN = 16
    CLEARING = 8    # water and mountains fade out within this distance of the centre

cdef enum Layer:
    PEAKS, CRAGS, LAKES, SHORES, CAVES, RICHES, TUNNELS_ACROSS, TUNNELS_DOWN, NUM_LAYERS

# Random heights from 0 to 255 on a lattice, blended in between. Its points are `wide` and `tall`
# tiles apart, and the current line is `depth` below one line of them.
ctypedef struct Noise:
    int wide, tall, shift, depth
    uint8_t fade[<int> MAX_SPAN]
    uint8_t above[<int> MAX_SIDE + 2 * <int> MAX_SPAN]
    uint8_t beneath[<int> MAX_SIDE + 2 * <int> MAX_SPAN]
    uint8_t line[<int> MAX_SIDE]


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


cdef inline void start_noise(Noise* noise, Rng* rng, int side, int wide, int tall) noexcept nogil:
    cdef int i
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


cdef inline uint8_t paint(uint8_t tile, uint8_t over, uint8_t where) noexcept nogil:
    """`over if where else tile`."""
    return tile ^ ((tile ^ over) & <uint8_t> -where)


cdef inline uint8_t choose_tile(
    Noise* layers, Py_ssize_t x, uint8_t dice, int16_t calm
) noexcept nogil:
    """`dice` is from 0 to 255, and `calm` is highest at the centre."""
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


cdef inline void generate(Cell* corner, Rng* rng, int side, int stride) noexcept nogil:
    """Fills a square whose side is a multiple of 8."""
    cdef Noise layers[<int> NUM_LAYERS]
    cdef uint8_t dice[<int> MAX_SIDE]
    cdef int16_t calm[<int> MAX_SIDE]
    cdef Py_ssize_t layer, x, y, i, middle = side // 2
    cdef uint64_t bits
    cdef int[<int> NUM_LAYERS] wide = [13, 5, 14, 5, 6, 7, 12, 2]
    cdef int[<int> NUM_LAYERS] tall = [13, 5, 14, 5, 6, 7, 2, 12]
    for layer in range(<int> NUM_LAYERS):
        start_noise(&layers[layer], rng, side, wide[layer], tall[layer])
    for y in range(side):
        for layer in range(<int> NUM_LAYERS):
            next_line(&layers[layer], rng, side)
        for x in range(0, side, 8):
            bits = random_bits(rng)
            for i in range(8):
                dice[x + i] = bits >> 8 * i & 255
                calm[x + i] = 0
        if abs(y - middle) < CLEARING:
            for x in range(-CLEARING, CLEARING):
                i = CLEARING * CLEARING - x * x - (y - middle) * (y - middle)
                calm[middle + x] = 9 * max(i, 0)
        for x in range(side):
            corner[y * stride + x].tile = choose_tile(layers, x, dice[x], calm[x])
            corner[y * stride + x].thing = NOTHING
