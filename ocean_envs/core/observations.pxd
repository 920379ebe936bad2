# For an observation that is a struct of floats. observations.py makes its limits and its space.

cdef extern from *:
    # Nothing else writes there, so the compiler may clip several numbers at once.
    ctypedef const float* _Limits "const float* __restrict"


cdef inline void keep_within(void* seen, size_t size, _Limits limits) noexcept nogil:
    """Clips a struct of `size` bytes to the limits that `limits_of` gave for it."""
    cdef float* values = <float*> seen
    cdef size_t i, count = size // sizeof(float)
    cdef float value
    for i in range(count):
        # In this order a NaN stays one, so that a fault in the rules shows.
        value = limits[i] if limits[i] > values[i] else values[i]
        values[i] = limits[count + i] if limits[count + i] < value else value
