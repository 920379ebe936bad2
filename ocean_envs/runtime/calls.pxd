cimport cython


@cython.final
cdef class Calls:
    cdef public int phase
    cdef readonly object lock
    cdef public object use_structs  # of a batch that has columns, or None
    cdef object __weakref__

    cdef take_lock(self, call)
