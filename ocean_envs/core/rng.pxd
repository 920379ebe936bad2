# A world's random stream: SplitMix64, whose whole state is one 64-bit number.
# rng.py has the same functions for games in plain Python.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

ctypedef uint64_t Rng


cdef inline uint64_t scramble(uint64_t bits) noexcept nogil:
    """A hash in which every bit of the result depends on every bit of `bits`."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline uint64_t random_bits(Rng* rng) noexcept nogil:
    rng[0] += 0x9E3779B97F4A7C15ULL
    return scramble(rng[0])


cdef inline int below(Rng* rng, int count) noexcept nogil:
    """A whole number from 0 to count - 1. The bias is under count / 2**32."""
    return <int> (((random_bits(rng) >> 32) * <uint32_t> count) >> 32)


cdef inline double uniform(Rng* rng, double low, double high) noexcept nogil:
    return low + (high - low) * _fraction(random_bits(rng))


cdef inline double _fraction(uint64_t bits) noexcept nogil:
    """The highest 53 bits over 2**53. Most vector lanes have no cast from so long a number."""
    cdef uint64_t whole = bits >> 12 | 0x3FF0000000000000ULL    # 1 and 52 of them
    cdef uint64_t last = -(bits >> 11 & 1) & 0x3CA0000000000000ULL     # 0 or 2**-53
    cdef double high, low
    memcpy(&high, &whole, 8)
    memcpy(&low, &last, 8)
    return (high - 1) + low


cdef inline bint chance(Rng* rng, double probability) noexcept nogil:
    return uniform(rng, 0, 1) < probability


cdef inline Rng side_stream(Rng* rng, uint64_t salt) noexcept nogil:
    """A stream of its own for a bot, which must not advance the world's. One for each salt."""
    return scramble(rng[0] ^ scramble(salt + 1))
