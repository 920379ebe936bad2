# For an observation that is a struct of floats. observations.py makes its limits and its space.


cdef inline void keep_within(void* seen, size_t size, const float* limits) noexcept nogil:
    """Clips a struct of `size` bytes to the limits that `limits_of` gave for it."""
    cdef float* values = <float*> seen
    cdef size_t i, count = size // sizeof(float)
    cdef float value
    for i in range(count):
        # In this order a NaN stays one, so that a fault in the rules shows.
        value = limits[i] if limits[i] > values[i] else values[i]
        values[i] = limits[count + i] if limits[count + i] < value else value
