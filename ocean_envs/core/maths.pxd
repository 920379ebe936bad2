# Maths for physics. It uses only +, -, *, / and sqrt, which round the same way on every machine.
# The C library's sin, cos and exp do not, and one wrong bit soon grows into another trajectory.

from libc.math cimport M_PI, copysign, fabs, sqrt
from libc.stdint cimport int64_t, uint64_t

from ocean_envs.core.rng cimport Rng, random_bits, uniform


cdef inline int branchless_if(bint condition, int yes, int no) noexcept nogil:
    """`yes if condition else no`, for a condition that is as good as random."""
    return no ^ ((yes ^ no) & -<int> (condition != 0))


cdef inline double clip(double value, double limit) noexcept nogil:
    """The nearest number to `value` from -limit to limit."""
    return min(max(value, -limit), limit)


cdef inline double saturate(double value, double limit) noexcept nogil:
    """The same as `clip`, but quicker where the limit is seldom reached."""
    if fabs(value) > limit:
        return copysign(limit, value)
    return value


cdef inline double small_sin(double x) noexcept nogil:
    """The sine, to 1e-16 up to a quarter of a radian and to 1e-11 up to pi / 4."""
    cdef double x2 = x * x, x4 = x2 * x2
    return x + x * x2 * (
        (-1.0 / 6 + x2 * (1.0 / 120))
        + x4 * ((-1.0 / 5040 + x2 * (1.0 / 362880)) + x4 * (-1.0 / 39916800))
    )


cdef inline double small_cos(double x) noexcept nogil:
    """The cosine, to 3e-16 up to a quarter of a radian and to 2e-10 up to pi / 4."""
    cdef double x2 = x * x, x4 = x2 * x2
    return 1 + x2 * (
        (-1.0 / 2 + x2 * (1.0 / 24))
        + x4 * ((-1.0 / 720 + x2 * (1.0 / 40320)) + x4 * (-1.0 / 3628800))
    )


cdef inline double sine(double angle) noexcept nogil:
    """The sine of up to a million radians either way, to 1e-9."""
    cdef int64_t quarters = <int64_t> (angle * (2 / M_PI) + (0.5 if angle > 0 else -0.5))
    cdef double rest = angle - quarters * (M_PI / 2)
    cdef double value = small_cos(rest) if quarters & 1 else small_sin(rest)
    return -value if quarters & 2 else value


cdef inline double cosine(double angle) noexcept nogil:
    return sine(angle + M_PI / 2)


cdef inline (double, double) sine_and_cosine(double angle) noexcept nogil:
    """Of any angle that `sine` takes, and as quick and exact as `small_sin` up to pi / 4."""
    if fabs(angle) <= M_PI / 4:
        return small_sin(angle), small_cos(angle)
    return sine(angle), cosine(angle)


cdef inline double decay(double x) noexcept nogil:
    """exp(-x) for x from 0 to 1e9, to 3e-4. It only falls, and is never negative."""
    cdef double y = 0.25 * x
    cdef double root = 1 / (1 + y + y * y * (0.5 + y * (1.0 / 6 + y * (1.0 / 24))))
    return (root * root) * (root * root)


cdef inline double noise(Rng* rng) noexcept nogil:
    """Nearly normal: the sum of four uniform numbers, with mean 0 and variance 1, within 3.47."""
    cdef uint64_t bits = random_bits(rng)
    cdef uint64_t pairs = (bits & 0xFFFF0000FFFFULL) + ((bits >> 16) & 0xFFFF0000FFFFULL)
    cdef int total = <int> ((pairs & 0xFFFFFFFFULL) + (pairs >> 32))
    return (total - 2 * 65535) * (sqrt(3) / 65536)


# Vectors in three dimensions.

ctypedef struct Vector:
    double x
    double y
    double z


cdef inline Vector vector(double x, double y, double z) noexcept nogil:
    cdef Vector result
    result.x, result.y, result.z = x, y, z
    return result


cdef inline Vector plus(Vector a, Vector b) noexcept nogil:
    return vector(a.x + b.x, a.y + b.y, a.z + b.z)


cdef inline Vector minus(Vector a, Vector b) noexcept nogil:
    return vector(a.x - b.x, a.y - b.y, a.z - b.z)


cdef inline Vector times(Vector a, double factor) noexcept nogil:
    return vector(a.x * factor, a.y * factor, a.z * factor)


cdef inline double dot(Vector a, Vector b) noexcept nogil:
    return a.x * b.x + a.y * b.y + a.z * b.z


cdef inline double length(Vector a) noexcept nogil:
    return sqrt(dot(a, a))


cdef inline Vector saturate_each(Vector a, double limit) noexcept nogil:
    return vector(saturate(a.x, limit), saturate(a.y, limit), saturate(a.z, limit))


cdef inline Vector uniform_vector(Rng* rng, double limit) noexcept nogil:
    """A point in the cube from -limit to limit."""
    # One draw a statement: C may work out the arguments of a call in any order.
    cdef double x = uniform(rng, -limit, limit)
    cdef double y = uniform(rng, -limit, limit)
    return vector(x, y, uniform(rng, -limit, limit))


cdef inline Vector noise_vector(Rng* rng) noexcept nogil:
    cdef double x = noise(rng)
    cdef double y = noise(rng)
    return vector(x, y, noise(rng))


# Orientations. A unit quaternion takes vectors from a body's frame to the world's.

ctypedef struct Quaternion:
    double w
    double x
    double y
    double z

# The same orientation as a body's three axes, seen from the world.
ctypedef struct Axes:
    Vector x
    Vector y
    Vector z


cdef inline Quaternion about_z(double angle) noexcept nogil:
    cdef Quaternion q
    q.w, q.x, q.y, q.z = cosine(angle / 2), 0, 0, sine(angle / 2)
    return q


cdef inline Quaternion turned(Quaternion q, Vector angle) noexcept nogil:
    """`q` after a turn about the body's own axes, to 3e-4 for a turn of up to one radian."""
    # (1, tan(angle / 2) * axis) is the turn, but for its length, which the last line mends.
    cdef double squared = dot(angle, angle)
    cdef Vector t = times(angle, 0.5 + squared * (1.0 / 24 + squared * (1.0 / 225)))
    cdef double w = q.w - q.x * t.x - q.y * t.y - q.z * t.z
    cdef double x = q.x + q.w * t.x + q.y * t.z - q.z * t.y
    cdef double y = q.y + q.w * t.y + q.z * t.x - q.x * t.z
    cdef double z = q.z + q.w * t.z + q.x * t.y - q.y * t.x
    cdef double scale = 1 / sqrt((w * w + x * x) + (y * y + z * z))
    q.w, q.x, q.y, q.z = w * scale, x * scale, y * scale, z * scale
    return q


cdef inline Axes axes_of(Quaternion q) noexcept nogil:
    cdef Axes axes
    cdef double w = q.w, x = q.x, y = q.y, z = q.z
    axes.x = vector(1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y))
    axes.y = vector(2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x))
    axes.z = vector(2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y))
    return axes


cdef inline Vector seen_from(Axes axes, Vector a) noexcept nogil:
    """A vector of the world in the body's frame."""
    return vector(dot(axes.x, a), dot(axes.y, a), dot(axes.z, a))


cdef inline Vector in_world(Axes axes, Vector a) noexcept nogil:
    """A vector of the body's frame in the world."""
    return plus(plus(times(axes.x, a.x), times(axes.y, a.y)), times(axes.z, a.z))
