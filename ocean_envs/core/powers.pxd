# Logarithms and what needs them. Like maths.pxd, they round the same way on every machine.

from libc.math cimport M_PI, fabs, sqrt

from ocean_envs.core.maths cimport sine_and_cosine
from ocean_envs.core.rng cimport Rng, uniform


cdef inline double logarithm(double x) noexcept nogil:
    """The natural one of a finite number above 0, to 1e-11 of itself. It is quickest near 1."""
    cdef double times = 2
    while not 0.64 < x < 1.5625:
        x, times = sqrt(x), 2 * times
    cdef double z = (x - 1) / (x + 1), z2 = z * z, z4 = z2 * z2
    cdef double low = (1 + z2 * (1.0 / 3)) + z4 * (1.0 / 5 + z2 * (1.0 / 7))
    cdef double high = (1.0 / 9 + z2 * (1.0 / 11)) + z4 * (1.0 / 13 + z2 * (1.0 / 15))
    return times * z * (low + z4 * z4 * high)


cdef inline double exponential(double x) noexcept nogil:
    """Of a number within 700, to 1e-10 of itself up to 10. It is quickest within 0.25."""
    cdef int halvings = 0
    while fabs(x) > 0.25:
        x, halvings = x / 2, halvings + 1
    cdef double x2 = x * x, x4 = x2 * x2
    cdef double low = (1 + x) + x2 * (1.0 / 2 + x * (1.0 / 6))
    cdef double high = (1.0 / 24 + x * (1.0 / 120)) + x2 * (1.0 / 720 + x * (1.0 / 5040))
    cdef double result = low + x4 * (high + x4 * (1.0 / 40320 + x * (1.0 / 362880)))
    for _ in range(halvings):
        result *= result
    return result


cdef inline double arcsine(double x) noexcept nogil:
    """Of a number within 0.75, to 1e-10."""
    cdef double x2 = x * x, sin, cos
    cdef double angle = x + x * x2 * (1.0 / 6 + x2 * (3.0 / 40 + x2 * (15.0 / 336)))
    if fabs(x) > 0.05:
        for _ in range(2):  # Newton's method
            sin, cos = sine_and_cosine(angle)
            angle += (x - sin) / cos
    return angle


cdef inline (double, double) two_normals(Rng* rng) noexcept nogil:
    """Independent, with mean 0 and variance 1, by Box and Muller's method."""
    cdef double radius = sqrt(-2 * logarithm(1 - uniform(rng, 0, 1))), sin, cos
    sin, cos = sine_and_cosine(uniform(rng, -M_PI, M_PI))
    return radius * sin, radius * cos
