# A spatial hash: finds the points near a place at a cost that does not grow with their number.
#
#     cdef SpatialHash[:, ::1] hashes                                       # in the class
#     self.hashes = self.scratch(<SpatialHash[:1]> LAYOUT, hash_words(self.num_seats))
#
#     cdef SpatialHash* near = &self.hashes[world, 0]
#     clear_hash(near)
#     for seat in range(self.num_seats):
#         insert(near, seat, bodies[seat].x, bodies[seat].y)
#     sort_hash(near)
#     count = within(near, x, y, radius, seat, found)
#
# No result depends on the cells or on the order of insertion. Queries write nothing to the hash,
# so threads may share one. A few points are simply all tested, by the inline code here; the cells
# are in neighbours.pyx.

from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    NOBODY = -1
    MAX_NEAREST = 32    # the most that `nearest` can be asked for
    FEW_POINTS = 16     # up to here, testing every point is quicker than sorting them
    ID_BITS = 24

ctypedef struct Point:
    double x
    double y
    int32_t id
    int32_t cell

# The first of a block of `hash_words` words, which goes on with the points and then the cells.
ctypedef struct SpatialHash:
    int64_t count


cdef Py_ssize_t hash_words(Py_ssize_t capacity) noexcept nogil
cdef void _sort_into_cells(SpatialHash* near) noexcept nogil
cdef int _within_cells(
    const SpatialHash* near, double x, double y, double radius, int skip, int32_t* found
) noexcept nogil
cdef int _nearest_in_cells(
    const SpatialHash* near, double x, double y, double radius, int skip, int wanted,
    int32_t* found,
) noexcept nogil


cdef inline void clear_hash(SpatialHash* near) noexcept nogil:
    near.count = 0


cdef inline void insert(SpatialHash* near, int id, double x, double y) noexcept nogil:
    """Adds a point, up to the capacity given to `hash_words`. Ids are distinct and below 2**24."""
    cdef Point* point = _points(near) + near.count
    point.x, point.y, point.id = x, y, id
    near.count += 1


cdef inline void sort_hash(SpatialHash* near) noexcept nogil:
    """Call it between the last `insert` and the first query."""
    if near.count > FEW_POINTS:
        _sort_into_cells(near)


cdef inline int within(
    const SpatialHash* near, double x, double y, double radius, int skip, int32_t* found
) noexcept nogil:
    """Counts the points closer than `radius` and lists their ids in `found`, lowest first.

    The point with the id `skip` is left out. `found` needs room for every point.
    """
    if near.count > FEW_POINTS:
        return _within_cells(near, x, y, radius, skip, found)
    return _list_close(_points(near), near.count, x, y, radius, skip, found, 0)


cdef inline int nearest(
    const SpatialHash* near, double x, double y, double radius, int skip, int wanted,
    int32_t* found,
) noexcept nogil:
    """Like `within`, but lists only the `wanted` nearest points, nearest first.

    Distances that agree to about eight digits count as equal, and then the lower id comes first.
    """
    if near.count > FEW_POINTS:
        return _nearest_in_cells(near, x, y, radius, skip, wanted, found)
    # Constant counts let the compiler keep the commonest searches in registers.
    if wanted == 1:
        return _nearest_of_few(near, x, y, radius, skip, 1, found)
    if wanted == 2:
        return _nearest_of_few(near, x, y, radius, skip, 2, found)
    if wanted == 3:
        return _nearest_of_few(near, x, y, radius, skip, 3, found)
    return _nearest_of_few(near, x, y, radius, skip, wanted, found)


cdef inline int _nearest_of_few(
    const SpatialHash* near, double x, double y, double radius, int skip, int wanted,
    int32_t* found,
) noexcept nogil:
    cdef uint64_t best[MAX_NEAREST]
    cdef const Point* points = _points(near)
    cdef Py_ssize_t i
    for i in range(wanted):
        best[i] = UINT64_MAX
    for i in range(near.count):
        if _counts(&points[i], skip):
            _keep(best, wanted, _rank(_squared(&points[i], x, y), points[i].id))
    return _list_ranked(best, wanted, radius, found)


cdef inline int _list_close(
    const Point* points, Py_ssize_t num_points, double x, double y, double radius, int skip,
    int32_t* found, int count,
) noexcept nogil:
    """Merges the points closer than `radius` into the `count` ids in `found`."""
    cdef Py_ssize_t i, place
    for i in range(num_points):
        if _counts(&points[i], skip) and _squared(&points[i], x, y) < radius * radius:
            place = count
            while place and found[place - 1] > points[i].id:
                found[place] = found[place - 1]
                place -= 1
            found[place] = points[i].id
            count += 1
    return count


cdef inline int _list_ranked(
    const uint64_t* best, Py_ssize_t count, double radius, int32_t* found
) noexcept nogil:
    cdef uint64_t too_far = _rank(radius * radius, 0)
    cdef Py_ssize_t i
    for i in range(count):
        if best[i] >= too_far:
            return i
        found[i] = best[i] & ((1 << ID_BITS) - 1)
    return count


cdef inline void _keep(uint64_t* best, Py_ssize_t count, uint64_t rank) noexcept nogil:
    """Adds a rank to `count` sorted ones and drops the worst, with no branch to mispredict."""
    cdef Py_ssize_t i
    for i in range(count):
        best[i], rank = min(best[i], rank), max(best[i], rank)


cdef inline uint64_t _rank(double squared, int id) noexcept nogil:
    """Distance and id in one number. The bits of positive doubles sort as the doubles do."""
    cdef uint64_t bits
    memcpy(&bits, &squared, 8)
    return (bits >> ID_BITS << ID_BITS) | <uint64_t> id


cdef inline bint _counts(const Point* point, int skip) noexcept nogil:
    return skip == NOBODY or point.id != skip


cdef inline double _squared(const Point* point, double x, double y) noexcept nogil:
    return (point.x - x) * (point.x - x) + (point.y - y) * (point.y - y)


cdef inline Point* _points(const SpatialHash* near) noexcept nogil:
    return <Point*> (near + 1)
