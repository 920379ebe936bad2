# What a creature inherits: a few traits and a network. This is part of rules.pyx.

from libc.stdint cimport int8_t

cpdef enum:
    NUM_SENSES = 16
    NUM_NEURONS = 8
    NUM_ACTIONS = 4
    FULL = 16       # the most of a sense, so that a neuron's sum fits 16 bits
    JOLT = 48       # the most that a mutation changes a weight,
    NUDGE = 12      # and a trait

# Each is from 0 to 255. A new one is drawn, inherited and mutated with no further code.
ctypedef struct Traits:
    uint8_t speed       # a step succeeds from half of the time to always, and costs more
    uint8_t strength    # it decides attacks, and costs upkeep
    uint8_t dowry       # the energy that its young get
    uint8_t hue         # it does nothing, so it drifts, and relatives look alike

ctypedef struct Genome:
    Traits traits
    int8_t inner[NUM_SENSES][NUM_NEURONS]
    int8_t outer[NUM_ACTIONS][NUM_NEURONS]

GENOME = dtype_of(<Genome[:1]> LAYOUT)


cdef inline int dowry_of(Traits* traits) noexcept nogil:
    """A creature breeds when it has twice this."""
    return 600 + 10 * traits.dowry


cdef inline int think(const Genome* genome, const int16_t* senses) noexcept nogil:
    """One layer of rectified neurons, and then the action with the highest sum."""
    cdef int16_t neurons[NUM_NEURONS]
    cdef int i, j, total, best = -2**31
    memset(neurons, 0, sizeof(neurons))
    for i in range(NUM_SENSES):
        for j in range(NUM_NEURONS):
            neurons[j] += genome.inner[i][j] * senses[i]
    for j in range(NUM_NEURONS):
        neurons[j] = max(neurons[j], <int16_t> 0)
    for i in range(NUM_ACTIONS):
        total = 0
        for j in range(NUM_NEURONS):
            total += genome.outer[i][j] * neurons[j]
        best = max(best, total * NUM_ACTIONS + i)
    return best & (NUM_ACTIONS - 1)


cdef void draw_genome(Genome* genome, Rng* rng) noexcept nogil:
    cdef int i
    for i in range(<int> sizeof(Genome)):
        (<uint8_t*> genome)[i] = below(rng, 256)


cdef void mutate(Genome* genome, double rate, Rng* rng) noexcept nogil:
    """On average a share `rate` of the weights changes, and ten times that of the traits."""
    cdef uint8_t* traits = <uint8_t*> &genome.traits
    cdef int8_t* weights = <int8_t*> genome + sizeof(Traits)
    cdef int i, total = sizeof(Genome) - sizeof(Traits)
    for i in range(<int> sizeof(Traits)):
        if chance(rng, 10 * rate):
            traits[i] = min(max(traits[i] + below(rng, 2 * NUDGE + 1) - NUDGE, 0), 255)
    for _ in range(<int> (rate * total + uniform(rng, 0, 1))):
        i = below(rng, total)
        weights[i] = min(max(weights[i] + below(rng, 2 * JOLT + 1) - JOLT, -128), 127)
