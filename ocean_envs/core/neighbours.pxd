# A spatial hash: finds the points near a place at a cost that does not grow with their number.
#
#     self.hashes = self.scratch(np.uint64, hash_words(capacity, columns))     # in `allocate`
#
#     cdef SpatialHash* near = <SpatialHash*> &self.hashes[world, 0]
#     clear_hash(near, capacity, columns, half_width)
#     for seat in range(self.num_seats):
#         insert(near, seat, bodies[seat].x, bodies[seat].y)
#     sort_hash(near)
#     count = within(near, x, y, radius, seat, found)
#
# The square from -half_width to half_width is cut into columns x columns cells, and a point
# outside it counts to the nearest cell. The cells decide only the speed: no result depends on
# them or on the order of insertion. Queries write nothing, so threads may share a hash.

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    NOBODY = -1
    MAX_NEAREST = 32    # the most that `nearest` can be asked for
    FEW_POINTS = 24     # up to here, testing every point is quicker than sorting them
    ID_BITS = 24

ctypedef struct Point:
    double x
    double y
    int32_t id
    int32_t cell

# The head of a block that goes on with the points in the order of their cells, the points in the
# order of insertion, and where each cell starts. So the cells of a row are one run of points.
ctypedef struct SpatialHash:
    double half_width
    double cells_per_unit
    int32_t columns
    int32_t capacity
    int32_t count


cdef inline int hash_columns(int capacity, double width, double cell) noexcept nogil:
    """Columns for cells about `cell` wide, but at most 16 cells a point. One for a few points."""
    if capacity <= FEW_POINTS:
        return 1
    return <int> max(1.0, min(width / cell, 4 * sqrt(capacity)))


cdef inline Py_ssize_t hash_words(Py_ssize_t capacity, Py_ssize_t columns) noexcept nogil:
    """The size of a hash, in words of eight bytes."""
    cdef Py_ssize_t size = sizeof(SpatialHash) + capacity * sizeof(Point)
    if columns > 1:
        size += capacity * sizeof(Point) + (columns * columns + 1) * sizeof(int32_t)
    return (size + 7) // 8


cdef inline void clear_hash(
    SpatialHash* near, int capacity, int columns, double half_width
) noexcept nogil:
    near.capacity, near.columns, near.count = capacity, columns, 0
    if columns > 1:
        near.half_width, near.cells_per_unit = half_width, columns / (2 * half_width)


cdef inline void insert(SpatialHash* near, int id, double x, double y) noexcept nogil:
    """Adds one of at most `capacity` points. Ids are distinct, from 0 to 2**24 - 1."""
    cdef Point* point = _points(near) + near.count + (near.capacity if near.columns > 1 else 0)
    point.x, point.y, point.id = x, y, id
    near.count += 1


cdef inline void sort_hash(SpatialHash* near) noexcept nogil:
    """Call it between the last `insert` and the first query."""
    if near.columns > 1:
        _counting_sort(near)


cdef inline int within(
    const SpatialHash* near, double x, double y, double radius, int skip, int32_t* found
) noexcept nogil:
    """Counts the points closer than `radius` and lists their ids in `found`, lowest first.

    The point with the id `skip` is left out. `found` needs room for every point.
    """
    cdef const Point* points = _points(near)
    cdef int row, left, right, i, count = 0
    if near.columns == 1:
        for i in range(near.count):
            if points[i].id != skip and _squared(&points[i], x, y) < radius * radius:
                count = _list_in_order(found, count, points[i].id)
        return count
    left, right = _line(near, x - radius), _line(near, x + radius)
    for row in range(_line(near, y - radius), _line(near, y + radius) + 1):
        for i in range(_start(near, row, left), _start(near, row, right + 1)):
            if _squared(&points[i], x, y) < radius * radius and points[i].id != skip:
                count = _list_in_order(found, count, points[i].id)
    return count


cdef inline int nearest(
    const SpatialHash* near, double x, double y, double radius, int skip, int wanted,
    int32_t* found,
) noexcept nogil:
    """Like `within`, but lists only the `wanted` nearest points, nearest first.

    Distances that agree to eight digits count as equal, and then the lower id comes first.
    """
    cdef uint64_t best[MAX_NEAREST]
    cdef uint64_t too_far = _rank(radius * radius, 0)
    cdef const Point* points = _points(near)
    cdef int i, count = 0
    if near.columns > 1:
        if wanted:
            _search(near, x, y, radius, skip, wanted, best)
            count = wanted
    else:
        for i in range(near.count):
            if points[i].id != skip:
                _keep(best, count, wanted, _rank(_squared(&points[i], x, y), points[i].id))
                count += count < wanted
    for i in range(count):
        if best[i] >= too_far:
            return i
        found[i] = best[i] & ((1 << ID_BITS) - 1)
    return count


cdef inline void _search(
    const SpatialHash* near, double x, double y, double radius, int skip, int wanted,
    uint64_t* best,
) noexcept nogil:
    """Ranks the points in a square of cells that grows until nothing outside can be nearer."""
    cdef int i, row, left, right, top, bottom, done_left = 0, done_right = 0
    cdef int done_top = 0, done_bottom = -1
    cdef double reach = min(radius, 0.5 / near.cells_per_unit)
    for i in range(wanted):
        best[i] = _rank(radius * radius, 0)
    while True:
        left, right = _line(near, x - reach), _line(near, x + reach) + 1
        top, bottom = _line(near, y - reach), _line(near, y + reach)
        for row in range(top, bottom + 1):
            if done_top <= row <= done_bottom:
                _rank_run(near, row, left, done_left, x, y, skip, wanted, best)
                _rank_run(near, row, done_right, right, x, y, skip, wanted, best)
            else:
                _rank_run(near, row, left, right, x, y, skip, wanted, best)
        if reach >= radius or best[wanted - 1] < _rank(reach * reach, 0):
            return
        done_left, done_right, done_top, done_bottom = left, right, top, bottom
        reach = min(radius, 2 * reach, _just_beyond(best[wanted - 1]))


cdef inline void _rank_run(
    const SpatialHash* near, int row, int left, int right, double x, double y, int skip,
    int wanted, uint64_t* best,
) noexcept nogil:
    cdef const Point* points = _points(near)
    cdef uint64_t rank
    cdef int i
    for i in range(_start(near, row, left), _start(near, row, right)):
        rank = _rank(_squared(&points[i], x, y), points[i].id)
        if rank < best[wanted - 1] and points[i].id != skip:
            _keep(best, wanted, wanted, rank)


cdef inline void _keep(uint64_t* best, int count, int wanted, uint64_t rank) noexcept nogil:
    """Adds a rank to the `count` sorted ones, with no branch on a distance to mispredict."""
    cdef int i
    for i in range(count):
        best[i], rank = min(best[i], rank), max(best[i], rank)
    if count < wanted:
        best[count] = rank


cdef inline uint64_t _rank(double squared, int id) noexcept nogil:
    """Distance and id in one number. The bits of positive doubles sort as the doubles do."""
    cdef uint64_t bits
    memcpy(&bits, &squared, 8)
    return (bits >> ID_BITS << ID_BITS) | <uint64_t> id


cdef inline double _just_beyond(uint64_t rank) noexcept nogil:
    """A distance that ranks after `rank`, and is never zero."""
    cdef double squared
    memcpy(&squared, &rank, 8)
    return 1.000001 * sqrt(squared) + 1e-100


cdef inline int _list_in_order(int32_t* found, int count, int id) noexcept nogil:
    cdef int place = count
    while place and found[place - 1] > id:
        found[place] = found[place - 1]
        place -= 1
    found[place] = id
    return count + 1


cdef inline void _counting_sort(SpatialHash* near) noexcept nogil:
    cdef Point* points = _points(near)
    cdef Point* inserted = points + near.capacity
    cdef int32_t* starts = _starts(near)
    cdef int i, total = 0, cells = near.columns * near.columns
    memset(starts, 0, (cells + 1) * sizeof(int32_t))
    for i in range(near.count):
        inserted[i].cell = _line(near, inserted[i].y) * near.columns + _line(near, inserted[i].x)
        starts[inserted[i].cell] += 1
    for i in range(cells + 1):
        total += starts[i]
        starts[i] = total
    for i in range(near.count - 1, -1, -1):
        starts[inserted[i].cell] -= 1
        points[starts[inserted[i].cell]] = inserted[i]


cdef inline int _line(const SpatialHash* near, double place) noexcept nogil:
    """The column of an x, or the row of a y."""
    cdef double line = (place + near.half_width) * near.cells_per_unit
    return <int> min(line if line > 0 else 0.0, near.columns - 1.0)


cdef inline double _squared(const Point* point, double x, double y) noexcept nogil:
    return (point.x - x) * (point.x - x) + (point.y - y) * (point.y - y)


cdef inline int _start(const SpatialHash* near, int row, int column) noexcept nogil:
    return _starts(near)[row * near.columns + column]


cdef inline Point* _points(const SpatialHash* near) noexcept nogil:
    return <Point*> (near + 1)


cdef inline int32_t* _starts(const SpatialHash* near) noexcept nogil:
    return <int32_t*> (_points(near) + 2 * near.capacity)
