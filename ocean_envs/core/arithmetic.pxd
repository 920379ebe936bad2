# Python's arithmetic on C's numbers, and the checks of a game in one file.
# A function that may raise returns its `except` value, and Cython passes the error up.

from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from libc.math cimport copysign, fabs, floor, fmod, isfinite, isinf, isnan, pow
from libc.stdint cimport INT32_MAX, INT64_MIN, int64_t, uint64_t

from ocean_envs.core.batch cimport Agent

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define OCEAN_SELDOM __attribute__((cold, noinline))
    #define ocean_add_overflows __builtin_add_overflow
    #define ocean_sub_overflows __builtin_sub_overflow
    #define ocean_mul_overflows __builtin_mul_overflow
    #define ocean_assume_below(x, limit) if (x < 0 || x >= limit) __builtin_unreachable()
    #else
    #define OCEAN_SELDOM
    #define ocean_assume_below(x, limit)
    static int ocean_add_overflows(int64_t a, int64_t b, int64_t* sum) {
        *sum = (int64_t) ((uint64_t) a + (uint64_t) b);
        return ((a ^ *sum) & (b ^ *sum)) < 0;
    }
    static int ocean_sub_overflows(int64_t a, int64_t b, int64_t* rest) {
        *rest = (int64_t) ((uint64_t) a - (uint64_t) b);
        return ((a ^ b) & (a ^ *rest)) < 0;
    }
    static int ocean_mul_overflows(int64_t a, int64_t b, int64_t* product) {
        *product = (int64_t) ((uint64_t) a * (uint64_t) b);
        return a == -1 ? b == INT64_MIN : a && *product / a != b;
    }
    #endif
    /* Cython's own, which would otherwise be inlined beside every check. */
    static OCEAN_SELDOM void __Pyx_AddTraceback(const char*, int, int, const char*);

    static OCEAN_SELDOM void ocean_set_error(
        PyObject* kind, const char* format, long long a, long long b, long long c
    ) {
        PyGILState_STATE gil = PyGILState_Ensure();
        PyErr_Format(kind, format, a, b, c);
        PyGILState_Release(gil);
    }
    static OCEAN_SELDOM int ocean_fail(PyObject* kind, const char* text) {
        PyGILState_STATE gil = PyGILState_Ensure();
        PyErr_SetString(kind, text);
        PyGILState_Release(gil);
        return -1;
    }
    """
    bint _add_overflows "ocean_add_overflows"(int64_t, int64_t, int64_t*) noexcept nogil
    bint _sub_overflows "ocean_sub_overflows"(int64_t, int64_t, int64_t*) noexcept nogil
    bint _mul_overflows "ocean_mul_overflows"(int64_t, int64_t, int64_t*) noexcept nogil
    void _assume_below "ocean_assume_below"(int64_t, int64_t) noexcept nogil
    void _set_error "ocean_set_error"(
        PyObject*, const char*, int64_t, int64_t, int64_t
    ) noexcept nogil
    int fail "ocean_fail"(PyObject* kind, const char* text) except -1 nogil
    PyObject* PyExc_AssertionError
    PyObject* PyExc_IndexError
    PyObject* PyExc_NotImplementedError
    PyObject* PyExc_OverflowError
    PyObject* PyExc_RuntimeError
    PyObject* PyExc_ValueError
    PyObject* PyExc_ZeroDivisionError

cdef enum:
    # As a result, it has the caller take the GIL to look for an error. Few sums come to it.
    RARE = -2147483611


cdef inline int64_t _overflow() noexcept nogil:
    _set_error(PyExc_OverflowError, "a whole number has outgrown 64 bits", 0, 0, 0)
    return RARE


cdef inline int64_t _outside_domain() noexcept nogil:
    _set_error(PyExc_ValueError, "math domain error", 0, 0, 0)
    return RARE


# What needs no check.

cdef inline double as_float(int64_t value) noexcept nogil:
    return value


cdef inline int64_t as_whole(double x) noexcept nogil:
    return <int64_t> x


cdef inline int64_t from_end(int64_t index, int64_t length) noexcept nogil:
    return index + length if index < 0 else index


cdef inline int64_t floor_div(int64_t a, int64_t b) noexcept nogil:
    if b > 0:  # with a constant b, this is a multiplication or a shift
        return (a >> 63) ^ <int64_t> (<uint64_t> ((a >> 63) ^ a) // <uint64_t> b)
    return a // b - (a > 0 and a % b != 0)


cdef inline int64_t modulo(int64_t a, int64_t b) noexcept nogil:
    if b == -1:
        return 0
    return <int64_t> (<uint64_t> a - <uint64_t> floor_div(a, b) * <uint64_t> b)


cdef inline double float_modulo(double a, double b) noexcept nogil:
    if 0 < a < b:  # as it mostly is, and fmod is slow
        return a
    cdef double rest = fmod(a, b)
    if rest == 0:
        return copysign(0, b)
    return rest + b if (rest < 0) != (b < 0) else rest


cdef inline double float_floor_div(double a, double b) noexcept nogil:
    cdef double rest = fmod(a, b), quotient = (a - rest) / b
    if rest != 0 and (rest < 0) != (b < 0):
        quotient -= 1
    if quotient == 0:
        return copysign(0, a / b)
    return floor(quotient) + (quotient - floor(quotient) > 0.5)


cdef inline int64_t shift_right(int64_t a, int64_t places) noexcept nogil:
    return a >> (places if places < 63 else 63)


cdef inline int64_t range_length(int64_t start, int64_t stop, int64_t step) noexcept nogil:
    if (start >= stop) if step > 0 else (start <= stop):
        return 0
    return (stop - start - (1 if step > 0 else -1)) // step + 1


cdef inline int64_t int_min(int64_t a, int64_t b) noexcept nogil:
    return b if b < a else a


cdef inline int64_t int_max(int64_t a, int64_t b) noexcept nogil:
    return b if b > a else a


cdef inline double float_min(double a, double b) noexcept nogil:
    return b if b < a else a


cdef inline double float_max(double a, double b) noexcept nogil:
    return b if b > a else a


cdef inline double square(double x) noexcept nogil:
    return x * x


cdef inline double raised(double base, double exponent) noexcept nogil:
    return base * base if exponent == 2 else pow(base, exponent)


# Checks that give their number back.

cdef inline int64_t at(int64_t index, int64_t length) except -1 nogil:
    if <uint64_t> index < <uint64_t> length:
        return index
    if -length <= index < 0:
        return index + length
    _set_error(
        PyExc_IndexError, "index %lld is out of range for an array of %lld", index, length, 0
    )
    return -1


cdef inline int64_t fit(int64_t value, int64_t low, int64_t high) except? RARE nogil:
    if low <= value <= high:
        return value
    _set_error(PyExc_OverflowError, "%lld does not fit in %lld to %lld", value, low, high)
    return RARE


cdef inline int64_t divisor(int64_t b) except 0 nogil:
    if b == 0:
        _set_error(PyExc_ZeroDivisionError, "division by zero", 0, 0, 0)
    return b


cdef inline double float_divisor(double b) except 0 nogil:
    if b == 0:
        _set_error(PyExc_ZeroDivisionError, "division by zero", 0, 0, 0)
    return b


cdef inline int64_t as_count(int64_t count) except -1 nogil:
    if 0 < count <= INT32_MAX:
        return count
    _set_error(
        PyExc_ValueError, "below needs a count from 1 to %lld, not %lld", INT32_MAX, count, 0
    )
    return -1


cdef inline int64_t as_action(int64_t action, int64_t count) except -1 nogil:
    if 0 <= action < count:
        return action
    _set_error(PyExc_ValueError, "the bot gave %lld, which is not an action", action, 0, 0)
    return -1


cdef inline int64_t as_places(int64_t places) except -1 nogil:
    if places >= 0:
        return places
    _set_error(PyExc_ValueError, "negative shift count", 0, 0, 0)
    return -1


cdef inline int64_t as_step(int64_t step) except 0 nogil:
    if step == 0:
        _set_error(PyExc_ValueError, "range() arg 3 must not be zero", 0, 0, 0)
    return step


cdef inline double not_negative(double x) except -1 nogil:
    if x < 0:
        _outside_domain()
        return -1
    return x


cdef inline double within(double x, double limit) except? RARE nogil:
    return x if fabs(x) <= limit else _outside_domain()


cdef inline double in_domain(double result, double x, double y, bint grows) except? RARE nogil:
    """What `math` makes of a C function's result for x and y. One that `grows` can overflow."""
    if isfinite(result):
        return result
    if isinf(result) and grows and isfinite(x) and isfinite(y):
        _set_error(PyExc_OverflowError, "math range error", 0, 0, 0)
        return RARE
    if (isfinite(x) and isfinite(y)) or (isnan(result) and not (isnan(x) or isnan(y))):
        return _outside_domain()
    return result


cdef inline int64_t heed(int64_t laps) except -1 nogil:
    """Counts the laps of a loop, and now and then lets Ctrl-C stop it."""
    if laps < 1 << 20:
        return laps + 1
    with gil:
        PyErr_CheckSignals()
    return 0


# Checked operations.

cdef inline int64_t add(int64_t a, int64_t b) except? RARE nogil:
    cdef int64_t result
    return _overflow() if _add_overflows(a, b, &result) else result


cdef inline int64_t subtract(int64_t a, int64_t b) except? RARE nogil:
    cdef int64_t result
    return _overflow() if _sub_overflows(a, b, &result) else result


cdef inline int64_t multiply(int64_t a, int64_t b) except? RARE nogil:
    cdef int64_t result
    return _overflow() if _mul_overflows(a, b, &result) else result


cdef inline int64_t divide(int64_t a, int64_t b) except? RARE nogil:
    return _overflow() if a == INT64_MIN and b == -1 else floor_div(a, b)


cdef inline int64_t absolute(int64_t a) except -1 nogil:
    if a == INT64_MIN:
        _overflow()
        return -1
    return -a if a < 0 else a


cdef inline int64_t shift_left(int64_t a, int64_t places) except? RARE nogil:
    cdef int64_t result = <int64_t> (<uint64_t> a << (places & 63))
    return _overflow() if a != 0 and (places > 63 or result >> places != a) else result


cdef inline int64_t power(int64_t base, int64_t exponent) except? RARE nogil:
    cdef int64_t result = 1
    if exponent < 0:
        _set_error(PyExc_ValueError, "a negative power needs a float for its base", 0, 0, 0)
        return RARE
    while exponent:
        if exponent & 1 and _mul_overflows(result, base, &result):
            return _overflow()
        exponent >>= 1
        if exponent and _mul_overflows(base, base, &base):
            return _overflow()
    return result


cdef inline double math_power(double base, double exponent) except? RARE nogil:
    return in_domain(pow(base, exponent), base, exponent, base != 0)


cdef inline double float_power(double base, double exponent) except? RARE nogil:
    return base * base if exponent == 2 else math_power(base, exponent)


cdef inline int64_t whole(double x) except? RARE nogil:
    if -9223372036854775808.0 <= x < 9223372036854775808.0:
        return <int64_t> x
    if isnan(x):
        _set_error(PyExc_ValueError, "cannot convert float NaN to integer", 0, 0, 0)
        return RARE
    return _overflow()


# For seats.

cdef inline int64_t known_below(int64_t value, int64_t limit) noexcept nogil:
    """For what the core has checked. The compiler then drops the checks that follow from it."""
    _assume_below(value, limit)
    return value


cdef inline int64_t as_seat(int64_t seat, int64_t seats) except -1 nogil:
    if 0 <= seat < seats:
        return seat
    _set_error(PyExc_ValueError, "turn gave %lld, which is not a seat", seat, 0, 0)
    return -1


cdef inline void end_together(Agent* agents, int seats) noexcept nogil:
    cdef int seat
    cdef bint over = False
    for seat in range(seats):
        over |= agents[seat].terminated
    for seat in range(seats):
        agents[seat].terminated = over
