# Copies worlds from line to line of the state's arrays. It is part of engine.pyx.

from libc.string cimport memcpy, memset


def first_repeat(const int64_t[::1] worlds, Py_ssize_t count):
    """The first that comes twice among worlds from 0 to `count` - 1, or -1."""
    cdef uint8_t[::1] seen = np.zeros(count, np.uint8)
    cdef Py_ssize_t i
    for i in range(worlds.shape[0]):
        if seen[worlds[i]]:
            return worlds[i]
        seen[worlds[i]] = True
    return -1


cdef bint overwrites(const int64_t[::1] sources, const int64_t[::1] targets, int count) except -1:
    """Whether some source is the target of another."""
    cdef uint8_t[::1] changes = np.zeros(count, np.uint8)
    cdef Py_ssize_t i
    for i in range(targets.shape[0]):
        changes[targets[i]] = targets[i] != sources[i]
    for i in range(sources.shape[0]):
        if changes[sources[i]]:
            return True
    return False


cdef copy_lines(source, target, const int64_t[::1] sources, const int64_t[::1] targets):
    """Lines of `target` that are longer end in zeros."""
    cdef size_t size = source.nbytes // len(source), room = target.nbytes // len(target)
    if not size:
        return
    cdef char* start = _address(source)
    cdef char* end = _address(target)
    cdef Py_ssize_t i
    with nogil:
        for i in range(targets.shape[0]):
            if start + sources[i] * size != end + targets[i] * room:
                copy_line(end + targets[i] * room, start + sources[i] * size, size)
        for i in range(targets.shape[0] if room > size else 0):
            memset(end + targets[i] * room + size, 0, room - size)


cdef inline void copy_line(char* target, const char* source, size_t size) noexcept nogil:
    # Most lines are so short that a call to memcpy would be most of the work.
    if size == 4:
        memcpy(target, source, 4)
    elif 8 <= size <= 16:
        memcpy(target, source, 8)
        memcpy(target + size - 8, source + size - 8, 8)
    else:
        memcpy(target, source, size)
