# A pool: up to `capacity` structs of one kind in each world, in memory that NumPy owns.
# The live ones are the first `count`, with no gaps, and the rest are zeros.
# docs/entities.md shows how to use one.

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memmove, memset

from ocean_envs.core.batch cimport Batch

ctypedef struct Pool:
    uint8_t* items
    int32_t* count
    int capacity
    int item_size


cdef inline Pool new_pool(Batch batch, str name, dtype, int capacity, bounds=None) except *:
    """For `allocate`: makes the arrays `name` and `name_count`. Gives the first world's pool.

    `bounds` are as for `per_world`, and must allow the zeros of an empty slot.
    """
    if capacity < 1:
        raise ValueError(f"the pool {name!r} needs a capacity of 1 or more, not {capacity}")
    items = batch.per_world(name, dtype, capacity, bounds=bounds)
    cdef int32_t[::1] counts = batch.per_world(f"{name}_count", "int32", bounds=(0, capacity))
    if items is None:  # the batch is only adding up its memory
        return Pool(NULL, NULL, 0, 0)
    cdef uint8_t[:, ::1] memory = items.view("uint8")
    return Pool(&memory[0, 0], &counts[0], capacity, items.itemsize)


cdef inline Pool pool_of(Pool first, int world) noexcept nogil:
    """The same pool in another world."""
    first.items += <Py_ssize_t> world * first.capacity * first.item_size
    first.count += world
    return first


cdef inline int count(Pool pool) noexcept nogil:
    return pool.count[0]


cdef inline void* item(Pool pool, int index) noexcept nogil:
    return pool.items + <Py_ssize_t> index * pool.item_size


cdef inline void* add(Pool pool) noexcept nogil:
    """A new item, all zeros. A full pool stays as it is and gives NULL."""
    if count(pool) == pool.capacity:
        return NULL
    pool.count[0] += 1
    return memset(item(pool, count(pool) - 1), 0, pool.item_size)


cdef inline void discard(Pool pool, void* unwanted) noexcept nogil:
    """Moves the last item into the place of this one. A loop that discards must run backwards."""
    pool.count[0] -= 1
    memmove(unwanted, item(pool, count(pool)), pool.item_size)
    memset(item(pool, count(pool)), 0, pool.item_size)


cdef inline void clear(Pool pool) noexcept nogil:
    memset(pool.items, 0, <Py_ssize_t> count(pool) * pool.item_size)
    pool.count[0] = 0
