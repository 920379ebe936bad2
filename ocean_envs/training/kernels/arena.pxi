cdef class Arena:
    """Owns the memory that an object's pointers point to."""

    cdef list _arrays

    cdef void* take(self, size_t count) except NULL:
        """Zeros for this many floats or ints. They begin on a cache line, as wide vectors need."""
        cdef uint8_t[::1] memory = np.zeros(4 * count + 64, np.uint8)
        if self._arrays is None:
            self._arrays = []
        self._arrays.append(memory)
        return &memory[(64 - <size_t> &memory[0] % 64) % 64]

    cdef float* floats(self, size_t count) except NULL:
        return <float*> self.take(count)
