cdef extern from "products.h" nogil:
    enum:
        NO_PRODUCTS, WITH_AVX2, WITH_AVX512, WITH_BFLOAT16

    ctypedef struct Product:
        float* out
        const float* start
        const float* a
        const float* b
        int start_line, a_line, a_step, height, width, depth

    int best_products()
    void run_product(int routine, Product product)


def routines():
    """The matrix routines that this processor has, from the slowest."""
    return ["avx2", "avx512", "bfloat16"][: best_products()]


cdef inline int padded(int size, int multiple) noexcept nogil:
    return (size + multiple - 1) // multiple * multiple


cdef struct Multiplier:
    int routine
    float* left  # room for each side of a product as bfloat16
    float* right


cdef Multiplier multiplier(Room room, str routine, bint halved, size_t size) except *:
    """``size`` is the most numbers on either side of a product."""
    cdef Multiplier made = Multiplier(routines().index(routine) + 1, NULL, NULL)
    if made.routine == WITH_BFLOAT16 and halved:
        made.left, made.right = room.floats(size // 2), room.floats(size // 2)
    elif made.routine == WITH_BFLOAT16:
        made.routine = WITH_AVX512
    return made


cdef inline const float* prepared(
    Multiplier* using, float* room, const float* b, int depth, int width
) noexcept nogil:
    """The right side of a product, in the form that ``multiply`` takes."""
    if using.routine != WITH_BFLOAT16:
        return b
    pair_lines(room, b, depth // 2, width)
    return room


cdef inline void multiply(
    Multiplier* using, float* out, const float* start, int start_line,
    const float* a, int a_line, const float* b, int height, int width, int depth,
) noexcept nogil:
    """``out = start + a @ b``, where ``b`` is ``prepared``."""
    if using.routine == WITH_BFLOAT16:
        pair_neighbours(using.left, a, <size_t> height * a_line // 2)
        a, a_line, depth = using.left, a_line // 2, (depth + 1) // 2
    run_product(
        using.routine, Product(out, start, a, b, start_line, a_line, 1, height, width, depth)
    )


cdef inline void multiply_turned(
    Multiplier* using, float* out, const float* start,
    const float* a, int a_line, const float* b, int height, int width, int depth,
) noexcept nogil:
    """``out = start + a.T @ b``, where ``depth`` is even."""
    cdef const float* left = prepared(using, using.left, a, depth, a_line)
    cdef const float* right = left if a == b else prepared(using, using.right, b, depth, width)
    if using.routine == WITH_BFLOAT16:
        depth //= 2
    run_product(
        using.routine, Product(out, start, left, right, width, 1, a_line, height, width, depth)
    )


cdef inline void turn(
    float* out, size_t out_line, const float* values, size_t line, int height, int width
) noexcept nogil:
    """``out = values.T``, in bands that stay in the cache."""
    cdef int band, i, j
    for band in range(0, height, 8):
        for j in range(width):
            for i in range(band, min(band + 8, height)):
                out[j * out_line + i] = values[i * line + j]
