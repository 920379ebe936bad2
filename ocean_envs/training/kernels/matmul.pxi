cdef extern from "matmul.h" nogil:
    enum:
        WITH_AVX512, WITH_BFLOAT16

    ctypedef struct Product:
        float* out
        const float* start
        const float* a
        const float* b
        int start_stride, a_stride, a_step, height, width, depth

    int best_routine()
    void run_product(int routine, Product product)


def routines():
    """The matrix routines that this processor has, from the slowest."""
    return ["128 bits", "avx2", "avx512", "bfloat16"][: best_routine()]


cdef inline int padded(int size, int multiple) noexcept nogil:
    return (size + multiple - 1) // multiple * multiple


cdef struct Matmul:
    int routine
    float* left  # for each side of a product as bfloat16
    float* right


cdef Matmul make_matmul(Arena arena, str routine, bint bfloat16, size_t size) except *:
    """``size`` is the most numbers on either side of a product."""
    cdef Matmul made = Matmul(routines().index(routine) + 1, NULL, NULL)
    if made.routine == WITH_BFLOAT16 and bfloat16:
        made.left, made.right = arena.floats(size // 2), arena.floats(size // 2)
    elif made.routine == WITH_BFLOAT16:
        made.routine = WITH_AVX512
    return made


cdef inline const float* packed(
    Matmul* using, float* space, const float* b, int depth, int width
) noexcept nogil:
    """The right side of a product, in the form that ``multiply`` takes."""
    if using.routine != WITH_BFLOAT16:
        return b
    pair_rows(space, b, depth // 2, width)
    return space


cdef inline void multiply(
    Matmul* using, float* out, const float* start, int start_stride,
    const float* a, int a_stride, const float* b, int height, int width, int depth,
) noexcept nogil:
    """``out = start + a @ b``, where ``b`` is ``packed``."""
    if using.routine == WITH_BFLOAT16:
        pair_neighbours(using.left, a, <size_t> height * a_stride // 2)
        a, a_stride, depth = using.left, a_stride // 2, (depth + 1) // 2
    run_product(
        using.routine, Product(out, start, a, b, start_stride, a_stride, 1, height, width, depth)
    )


cdef inline void multiply_transposed(
    Matmul* using, float* out, const float* start,
    const float* a, int a_stride, const float* b, int height, int width, int depth,
) noexcept nogil:
    """``out = start + a.T @ b``, where ``depth`` is even."""
    cdef const float* left = packed(using, using.left, a, depth, a_stride)
    cdef const float* right = left if a == b else packed(using, using.right, b, depth, width)
    if using.routine == WITH_BFLOAT16:
        depth //= 2
    run_product(
        using.routine, Product(out, start, left, right, width, 1, a_stride, height, width, depth)
    )


cdef inline void transpose(
    float* out, size_t out_stride, const float* values, size_t stride, int height, int width
) noexcept nogil:
    """``out = values.T``, in bands that stay in the cache."""
    cdef Py_ssize_t band, i, j
    for band in range(0, height, 8):
        for j in range(width):
            for i in range(band, min(band + 8, height)):
                out[j * out_stride + i] = values[i * stride + j]
