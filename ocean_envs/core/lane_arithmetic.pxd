# Twins of arithmetic.pxd's functions for vector lanes, where nothing can raise. What is rare, or
# would be slow there, leaves the world out of the step, and the twin gives a harmless number.
# Whole numbers are multiplied, divided and converted in 32 bits, which all vectors can do.

from libc.math cimport M_PI, fabs
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uint64_t

from ocean_envs.core.batch cimport Batch
from ocean_envs.core.maths cimport small_cos, small_sin


cdef inline int64_t _kept(Batch batch, int64_t value, int64_t low, int64_t high) noexcept nogil:
    cdef bint outside = <uint64_t> value - <uint64_t> low > <uint64_t> high - <uint64_t> low
    # With a branch, gcc would read a table in only some lanes, which it cannot.
    value ^= (value ^ low) & -<int64_t> outside
    batch.seldom(outside)
    return value


cdef inline int32_t _short(Batch batch, int64_t value) noexcept nogil:
    batch.seldom(<uint64_t> value + INT32_MAX > 2 * <uint64_t> INT32_MAX)
    return <int32_t> value


cdef inline int64_t _lane_at(Batch batch, int64_t index, int64_t length) noexcept nogil:
    return _kept(batch, index + (length & index >> 63), 0, length - 1)


cdef inline int64_t _lane_from_end(Batch batch, int64_t index, int64_t length) noexcept nogil:
    return _lane_at(batch, index, length)


cdef inline int64_t _lane_known_below(Batch batch, int64_t value, int64_t limit) noexcept nogil:
    return value


cdef inline int64_t _lane_fit(Batch batch, int64_t value, int64_t low, int64_t high) noexcept nogil:
    return _kept(batch, value, low, high)


cdef inline int64_t _lane_as_count(Batch batch, int64_t count) noexcept nogil:
    return _kept(batch, count, 1, INT32_MAX)


cdef inline int64_t _lane_add(Batch batch, int64_t a, int64_t b) noexcept nogil:
    cdef int64_t total = <int64_t> (<uint64_t> a + <uint64_t> b)
    batch.seldom((a ^ total) & (b ^ total) < 0)
    return total


cdef inline int64_t _lane_subtract(Batch batch, int64_t a, int64_t b) noexcept nogil:
    cdef int64_t rest = <int64_t> (<uint64_t> a - <uint64_t> b)
    batch.seldom((a ^ b) & (a ^ rest) < 0)
    return rest


cdef inline int64_t _lane_multiply(Batch batch, int64_t a, int64_t b) noexcept nogil:
    return <int64_t> _short(batch, a) * _short(batch, b)


cdef inline int64_t _lane_absolute(Batch batch, int64_t a) noexcept nogil:
    cdef int64_t small = _short(batch, a)
    return -small if small < 0 else small


cdef inline int64_t _lane_floor_div(Batch batch, int64_t a, int64_t b) noexcept nogil:
    cdef int32_t small = _short(batch, a), sign = small >> 31
    return sign ^ <int32_t> (<uint32_t> (sign ^ small) // <uint32_t> _lane_as_count(batch, b))


cdef inline int64_t _lane_modulo(Batch batch, int64_t a, int64_t b) noexcept nogil:
    return <int32_t> (<uint32_t> a - <uint32_t> _lane_floor_div(batch, a, b) * <uint32_t> b)


cdef inline double _lane_float_modulo(Batch batch, double a, double b) noexcept nogil:
    batch.seldom(not a > -b)    # so b is positive, if a is also below 2 b
    batch.seldom(not a < 2 * b)
    return a + (b if a < 0 else 0.0 if a < b else -b)


cdef inline double _lane_as_float(Batch batch, int64_t value) noexcept nogil:
    return _short(batch, value)


cdef inline int64_t _lane_whole(Batch batch, double x) noexcept nogil:
    return <int32_t> _lane_within(batch, x, INT32_MAX)


cdef inline int64_t _lane_as_whole(Batch batch, double x) noexcept nogil:
    return _lane_whole(batch, x)


cdef inline double _lane_within(Batch batch, double x, double limit) noexcept nogil:
    batch.seldom(not fabs(x) <= limit)
    return x if fabs(x) <= limit else 0


cdef inline double _lane_float_divisor(Batch batch, double b) noexcept nogil:
    batch.seldom(b == 0)
    return b


cdef inline double _lane_not_negative(Batch batch, double x) noexcept nogil:
    batch.seldom(x < 0)
    return x


cdef inline (double, double) _lane_sine_and_cosine(Batch batch, double angle) noexcept nogil:
    batch.seldom(not fabs(angle) <= M_PI / 4)
    return small_sin(angle), small_cos(angle)


cdef inline int _lane_fail(Batch batch) noexcept nogil:
    return batch.seldom(True)
