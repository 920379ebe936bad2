# Questions about 16 bytes, answered eight bytes at a time and with no branch.
# Every byte must be below 128, so that no sum carries from one lane into the next.

from libc.stdint cimport uint8_t, uint64_t


cdef inline uint64_t in_every_lane(uint64_t byte) noexcept nogil:
    return byte * 0x0101010101010101ULL


cdef inline uint64_t load_lanes(const uint8_t* b) noexcept nogil:
    """The first byte goes lowest on any processor. Compilers make this a single load."""
    return (
        <uint64_t> b[0] | <uint64_t> b[1] << 8 | <uint64_t> b[2] << 16 | <uint64_t> b[3] << 24
        | <uint64_t> b[4] << 32 | <uint64_t> b[5] << 40 | <uint64_t> b[6] << 48
        | <uint64_t> b[7] << 56
    )


cdef inline uint64_t at_most(uint64_t lanes, int limit) noexcept nogil:
    """1 in each lane that holds no more than `limit`, and 0 in the others."""
    return (in_every_lane(128 + limit) - lanes) >> 7 & in_every_lane(1)


cdef inline uint64_t running_sums(uint64_t lanes) noexcept nogil:
    return lanes * in_every_lane(1)


cdef inline int total(uint64_t lanes) noexcept nogil:
    return <int> (running_sums(lanes) >> 56)


cdef inline int count_zeros(const uint8_t* sixteen) noexcept nogil:
    return total(at_most(load_lanes(sixteen), 0) + at_most(load_lanes(sixteen + 8), 0))


cdef inline int nth_zero(const uint8_t* sixteen, int n) noexcept nogil:
    """The index of zero number `n`, from 0: the count of places with at most `n` zeros so far."""
    cdef uint64_t low = running_sums(at_most(load_lanes(sixteen), 0))
    cdef uint64_t high = running_sums(at_most(load_lanes(sixteen + 8), 0) + (low >> 56))
    return total(at_most(low, n) + at_most(high, n))
