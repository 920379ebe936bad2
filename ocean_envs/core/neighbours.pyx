"""The cells of the spatial hash. neighbours.pxd says how to use it.

The cells cover the box round the points, so they shrink when the points gather. They are tall and
narrow, and the points are sorted row after row: a query then reads a few long runs of points,
which is much quicker than many short ones.
"""

from libc.math cimport M_PI, sqrt
from libc.stdint cimport UINT64_MAX, int32_t, uint64_t
from libc.string cimport memset

cdef enum:
    COLUMNS_PER_ROW = 8
    SPARE = 2       # a search first expects this many more points than it wants
    CROWDED = 16    # a run of more points than this says that they are denser here than usual

cdef const double TINY = 1e-9

# One direction of the box, cut into rows or columns.
ctypedef struct Axis:
    double low
    double high
    double lines_per_unit
    double first_line   # 0 and lines - 1, as data, which the compiler clamps to with no branch
    double last_line
    int32_t lines

# It follows the points as inserted. After it come the sorted points and where each cell starts.
ctypedef struct Cells:
    Axis x
    Axis y
    double area_per_point


cdef Py_ssize_t hash_words(Py_ssize_t capacity) noexcept nogil:
    """The size of a hash for up to `capacity` points, in words of eight bytes."""
    cdef Py_ssize_t rows = rows_for(capacity)
    cdef Py_ssize_t size = sizeof(SpatialHash) + capacity * sizeof(Point)
    if capacity > FEW_POINTS:
        size += sizeof(Cells) + capacity * sizeof(Point)
        size += (COLUMNS_PER_ROW * rows * rows + 1) * sizeof(int32_t)
    return (size + 7) // 8


cdef void _sort_into_cells(SpatialHash* near) noexcept nogil:
    cdef Cells* cells = cells_of(near)
    cdef Point* inserted = _points(near)
    cdef Point* points = sorted_points(near)
    cdef int32_t* starts = starts_of(near)
    cdef Py_ssize_t i
    cdef int total = 0
    cover(cells, inserted, near.count)
    cdef int num_cells = cells.x.lines * cells.y.lines
    memset(starts, 0, (num_cells + 1) * sizeof(int32_t))
    for i in range(near.count):
        inserted[i].cell = line(&cells.y, inserted[i].y) * cells.x.lines
        inserted[i].cell += line(&cells.x, inserted[i].x)
        starts[inserted[i].cell] += 1
    for i in range(num_cells + 1):
        total += starts[i]
        starts[i] = total
    for i in range(near.count - 1, -1, -1):
        starts[inserted[i].cell] -= 1
        points[starts[inserted[i].cell]] = inserted[i]


cdef int _within_cells(
    const SpatialHash* near, double x, double y, double radius, int skip, int32_t* found
) noexcept nogil:
    cdef Cells* cells = cells_of(near)
    cdef int left = line(&cells.x, x - radius), right = line(&cells.x, x + radius) + 1
    cdef int row, count = 0
    cdef int32_t* starts
    for row in range(line(&cells.y, y - radius), line(&cells.y, y + radius) + 1):
        starts = starts_of(near) + row * cells.x.lines
        count = _list_close(
            sorted_points(near) + starts[left], starts[right] - starts[left], x, y, radius, skip,
            found, count,
        )
    return count


cdef int _nearest_in_cells(
    const SpatialHash* near, double x, double y, double radius, int skip, int wanted,
    int32_t* found,
) noexcept nogil:
    """Ranks the points in a square that grows until nothing outside it can be nearer."""
    cdef uint64_t best[MAX_NEAREST]
    cdef Cells* cells = cells_of(near)
    cdef double gap = max(cells.x.low - x, x - cells.x.high, cells.y.low - y, y - cells.y.high, 0.0)
    if not wanted or gap >= radius:
        return 0
    cdef double reach, depth = likely_reach(near, x, y, wanted)
    while True:
        reach = min(radius, gap + depth)
        # Constant counts let the compiler keep the commonest searches in registers.
        if wanted == 1:
            rank_square(near, x, y, reach, skip, 1, best)
        elif wanted <= 3:
            rank_square(near, x, y, reach, skip, 3, best)
        else:
            rank_square(near, x, y, reach, skip, wanted, best)
        if not reach < radius or best[wanted - 1] < _rank(reach * reach, 0):
            return _list_ranked(best, wanted, radius, found)
        depth *= 2


cdef inline double likely_reach(
    const SpatialHash* near, double x, double y, int wanted
) noexcept nogil:
    """How far a search will probably have to go, from how densely the points lie."""
    cdef Cells* cells = cells_of(near)
    cdef double reach = sqrt((wanted + SPARE) / M_PI * cells.area_per_point)
    cdef int32_t* starts = starts_of(near) + line(&cells.y, y) * cells.x.lines
    cdef int run = starts[line(&cells.x, x + reach) + 1] - starts[line(&cells.x, x - reach)]
    if run > CROWDED + wanted:
        reach *= sqrt(<double> (wanted + SPARE) / run)
    return reach


cdef inline void rank_square(
    const SpatialHash* near, double x, double y, double reach, int skip, int wanted, uint64_t* best
) noexcept nogil:
    cdef Cells* cells = cells_of(near)
    cdef Point* points = sorted_points(near)
    cdef int left = line(&cells.x, x - reach), right = line(&cells.x, x + reach) + 1
    cdef int32_t* starts
    cdef Py_ssize_t i, row
    cdef uint64_t rank
    for i in range(wanted):
        best[i] = UINT64_MAX
    for row in range(line(&cells.y, y - reach), line(&cells.y, y + reach) + 1):
        starts = starts_of(near) + row * cells.x.lines
        for i in range(starts[left], starts[right]):
            rank = _rank(_squared(&points[i], x, y), points[i].id)
            rank |= -<uint64_t> (points[i].id == skip)
            if wanted <= 3 or rank < best[wanted - 1]:
                _keep(best, wanted, rank)


cdef void cover(Cells* cells, const Point* points, Py_ssize_t count) noexcept nogil:
    cdef double left = points[0].x, right = left, bottom = points[0].y, top = bottom
    cdef Py_ssize_t i
    for i in range(1, count):
        left, right = min(left, points[i].x), max(right, points[i].x)
        bottom, top = min(bottom, points[i].y), max(top, points[i].y)
    cdef int rows = rows_for(count), columns = COLUMNS_PER_ROW * rows
    cdef double width = max(right - left, TINY), height = max(top - bottom, TINY)
    cells.x = Axis(left, right, columns / width, 0, columns - 1, columns)
    cells.y = Axis(bottom, top, rows / height, 0, rows - 1, rows)
    cells.area_per_point = width * height / count


cdef inline int line(const Axis* axis, double place) noexcept nogil:
    """The row or column of a place, or the nearest one. Even NaN has one."""
    cdef double index = (place - axis.low) * axis.lines_per_unit
    index = index if index > axis.first_line else axis.first_line
    return <int> min(index, axis.last_line)


cdef inline int rows_for(Py_ssize_t count) noexcept nogil:
    return <int> (0.7 * sqrt(count))


cdef inline Cells* cells_of(const SpatialHash* near) noexcept nogil:
    return <Cells*> (_points(near) + near.count)


cdef inline Point* sorted_points(const SpatialHash* near) noexcept nogil:
    return <Point*> (cells_of(near) + 1)


cdef inline int32_t* starts_of(const SpatialHash* near) noexcept nogil:
    return <int32_t*> (sorted_points(near) + near.count)
