# The C behind in_columns.pxi. Its jobs and sizes are constants wherever it is inlined, so that
# all that remains of it are the loads and stores of a world's fields.

cdef extern from * nogil:
    r"""
    #if defined(__GNUC__)
    #define ocean_copy_of(rules) ((__typeof__(*(rules))[1]) {*(rules)})
    #define OCEAN_INLINE static inline __attribute__((always_inline))
    #define OCEAN_ANY __attribute__((may_alias))
    #define OCEAN_FLAT __attribute__((flatten))
    #else
    #define ocean_copy_of(rules) (rules)
    #define OCEAN_INLINE static __inline
    #define OCEAN_ANY
    #define OCEAN_FLAT
    #endif
    typedef uint64_t OCEAN_ANY Ocean64;
    typedef uint32_t OCEAN_ANY Ocean32;
    #if defined(__clang__)  /* whose flatten goes only one call deep */
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #define OCEAN_VECTORISED _Pragma("clang loop vectorize(enable)")
    #define OCEAN_UNROLLED _Pragma("clang loop unroll(full)")
    #pragma clang diagnostic ignored "-Wpass-failed"
    #elif defined(__GNUC__)
    #define OCEAN_VECTORISED _Pragma("omp simd")
    #define OCEAN_UNROLLED _Pragma("GCC unroll 512")
    #else
    #define OCEAN_VECTORISED
    #define OCEAN_UNROLLED
    #endif
    #define ocean_each_lane(function, ...) OCEAN_VECTORISED \
        for (Py_ssize_t lane = 0; lane < OCEAN_LANES; lane++) function(lane, __VA_ARGS__)

    /* Under a sanitizer nothing folds away, and all the copies would take minutes to compile. */
    #if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    #undef OCEAN_FLAT
    #undef OCEAN_INLINE
    #undef OCEAN_UNROLLED
    #define OCEAN_FLAT
    #define OCEAN_INLINE static __attribute__((noinline))
    #define OCEAN_UNROLLED
    #endif

    /* On Windows gcc misaligns the vectors on its stack. */
    #if defined(__GNUC__) && !defined(_WIN32) && !defined(OCEAN_NO_LANES)
    #define OCEAN_MAY_HAVE_LANES
    #endif
    #if defined(OCEAN_MAY_HAVE_LANES) && defined(__x86_64__)
    enum { OCEAN_HAS_NARROW = 1, OCEAN_HAS_WIDE = 1 };
    #define ocean_narrow_void __attribute__((target("avx2"))) void
    #define ocean_wide_void __attribute__((target("avx512f,avx512dq,avx512vl,avx512bw"))) void
    #define ocean_runs_narrow() (__builtin_cpu_supports("avx2") != 0)
    #define ocean_runs_wide() \
        (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"))
    #else
    #if defined(OCEAN_MAY_HAVE_LANES) && defined(__aarch64__)
    enum { OCEAN_HAS_NARROW = 1, OCEAN_HAS_WIDE = 0 };
    #else
    enum { OCEAN_HAS_NARROW = 0, OCEAN_HAS_WIDE = 0 };
    #endif
    #define ocean_narrow_void void
    #define ocean_wide_void void
    #define ocean_runs_narrow() OCEAN_HAS_NARROW
    #define ocean_runs_wide() 0
    #endif

    #if !defined(OCEAN_MAY_HAVE_LANES)
    #undef OCEAN_FLAT
    #define OCEAN_FLAT
    #endif
    #define ocean_folded_void OCEAN_FLAT void
    #define ocean_flat_narrow_void OCEAN_FLAT ocean_narrow_void
    #define ocean_flat_wide_void OCEAN_FLAT ocean_wide_void

    /* C cannot list a struct's fields, but it can fill them all in turn. The bytes of such a
       sample show where each lies and how long it is. */
    #if defined(__GNUC__)
    #pragma GCC diagnostic ignored "-Wmissing-braces"
    #define OCEAN_SAMPLE(pointer) ({ \
        static const struct { __typeof__(*(pointer)) item; signed char spare[256]; } \
            __attribute__((aligned(8))) sample = {OCEAN_4(OCEAN_4(OCEAN_4(OCEAN_4(-2))))}; \
        sample.spare[0] ? (const char*) &sample.item : NULL; \
    })
    #define OCEAN_4(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
    #else
    #define OCEAN_SAMPLE(pointer) NULL
    #endif
    OCEAN_INLINE int ocean_is_long(const char* sample, size_t size, size_t place) {
        uint64_t bits = size % 8 ? 0 : *(const Ocean64*) (sample + place / 8 * 8);
        return bits == (uint64_t) -2 || bits == (uint64_t) 3 << 62;
    }

    /* Each field has a column of its own, of which a short one fills half. clang can tell that two
       columns are apart only if there is a gap between them and they have one type. It would give
       each its field's type, but for a sum with a zero that it does not know. */
    #if defined(__clang__)
    enum { OCEAN_COLUMN = OCEAN_LANES + 8 };
    typedef union { uint64_t longs[2048][OCEAN_COLUMN], shorts[2048][OCEAN_COLUMN]; } OceanBlock;
    #define OCEAN_ZERO c->zero
    #define OCEAN_IS_KNOWN __builtin_constant_p
    #else
    enum { OCEAN_COLUMN = OCEAN_LANES };
    typedef union {
        uint64_t longs[2048][OCEAN_COLUMN];
        uint32_t shorts[2048][2 * OCEAN_COLUMN];
    } OceanBlock;
    #define OCEAN_ZERO 0
    #define OCEAN_IS_KNOWN(value) 0
    #endif
    #define OCEAN_CELL(cells) ((OceanBlock*) c->block)->cells[c->count][c->lane]
    #define OCEAN_MOVE(Field, cells, at) { \
        Field* field = (Field*) (at); \
        Field* loaded = (Field*) ((char*) field + c->shadow); \
        if (c->job == OCEAN_LOAD) *loaded = *field = (Field) (OCEAN_CELL(cells) ^ OCEAN_ZERO); \
        if (c->job == OCEAN_STORE && !c->shadow) OCEAN_CELL(cells) = *field; \
        if (c->job == OCEAN_STORE && c->shadow) { \
            Field change = *field ^ *loaded; \
            if (!OCEAN_IS_KNOWN(change) || change) \
                OCEAN_CELL(cells) = (*loaded ^ OCEAN_ZERO) ^ (change & ~(Field) c->stays); \
        } \
        c->count++; \
    }
    OCEAN_INLINE void ocean_long(OceanColumns* c, void* at) OCEAN_MOVE(Ocean64, longs, at)
    OCEAN_INLINE void ocean_fields(
        OceanColumns* c, char* first, const char* sample, size_t size, size_t count
    ) {
        if (c->job == OCEAN_CHECK) c->fits &= sample && size % 4 == 0;
        if (c->job == OCEAN_POINT || !sample || size % 4) return;
        OCEAN_UNROLLED
        for (size_t place = 0; place < size * count; place += 4) {
            uint32_t bits = *(const Ocean32*) (sample + place % size);
            char* at = first + place;
            if (ocean_is_long(sample, size, place % size)) {
                if (place % 8 == 0) ocean_long(c, at);
            } else if (bits == (uint32_t) -2 || bits == (uint32_t) 3 << 30) {
                OCEAN_MOVE(Ocean32, shorts, at)
            } else {
                OCEAN_UNROLLED
                for (; bits; bits >>= 8, at++) if (bits & 255) OCEAN_MOVE(uint8_t, shorts, at)
            }
        }
    }

    /* Where an array's entry for this world lies. `pointer` is the rules' own. */
    #define OCEAN_ENTRY(c, pointer, size) ( \
        (c)->job == OCEAN_POINT ? (void) ((pointer) = (void*) ((c)->own + (c)->own_bytes)) \
                                : (void) 0, \
        (c)->bytes += (size), (c)->own_bytes += ((size) + 7) / 8 * 8, \
        (char*) (pointer) + (c)->world * (size))
    #define ocean_structs(c, pointer) ocean_fields( \
        c, OCEAN_ENTRY(c, pointer, sizeof(*(pointer))), OCEAN_SAMPLE(pointer), \
        sizeof(*(pointer)), 1)

    /* The same for a typed array, with up to three more axes. */
    #define OCEAN_AXIS(axis, length) if (axis <= axes) { \
        if (c->job == OCEAN_POINT) shape[axis] = length, strides[axis] = size; \
        if (c->job == OCEAN_CHECK && axis) c->fits &= shape[axis] == length; \
        size *= length; \
    }
    OCEAN_INLINE void* ocean_entries(
        OceanColumns* c, char** data, Py_ssize_t* shape, Py_ssize_t* strides, const char* sample,
        Py_ssize_t item, int axes, Py_ssize_t first, Py_ssize_t second, Py_ssize_t third, int kept
    ) {
        Py_ssize_t size = item;
        OCEAN_AXIS(3, third) OCEAN_AXIS(2, second) OCEAN_AXIS(1, first) OCEAN_AXIS(0, 1)
        if (c->job == OCEAN_CHECK && size) c->fits &= strides[0] == size;
        char* entry = OCEAN_ENTRY(c, *data, size);
        if (kept) ocean_fields(c, entry, sample, item, size / item);
        return entry;
    }
    /* A build with checks compares `memview` with NULL. */
    #define OCEAN_AXES(kept, c, view, type, a, b, d, x, y, z, ...) ( \
        (c)->job == OCEAN_POINT ? (void) ((view).memview = (void*) 1) : (void) 0, \
        ocean_entries(c, &(view).data, (view).shape, (view).strides, OCEAN_SAMPLE(type), \
            sizeof(*(type)), (x) == -1 ? 0 : (y) == -1 ? 1 : (z) == -1 ? 2 : 3, a, b, d, kept))
    #define OCEAN_AGAIN(text) text  /* MSVC splits __VA_ARGS__ only on a second reading */
    #define ocean_column(...) OCEAN_AGAIN(OCEAN_AXES(1, __VA_ARGS__, 1, 1, 1, -1, -2, -2, -2))
    #define ocean_unkept(...) OCEAN_AGAIN(OCEAN_AXES(0, __VA_ARGS__, 1, 1, 1, -1, -2, -2, -2))
    #define ocean_data(view) ((void*) (view).data)

    OCEAN_INLINE uint64_t ocean_take_bits(void* field, size_t size) {  /* and leaves 0 */
        uint64_t bits = size == 8 ? *(Ocean64*) field : *(Ocean32*) field;
        if (size == 8) *(Ocean64*) field = 0; else *(Ocean32*) field = 0;
        return bits;
    }
    OCEAN_INLINE void ocean_to_lane(
        OceanColumns* c, uint32_t (*columns)[OCEAN_LANES], const float* row, size_t count
    ) {
        OCEAN_UNROLLED
        for (size_t i = 0; i < count; i++) columns[i][c->lane] = ((Ocean32*) row)[i] ^ OCEAN_ZERO;
    }
    #if defined(__clang__)
    #define OCEAN_MIX __builtin_shufflevector
    #else
    #define OCEAN_MIX(a, b, ...) __builtin_shuffle(a, b, (OceanFour) {__VA_ARGS__})
    #endif
    /* Mirrors a table of 32-bit numbers, by squares of four. The last may overlap another. */
    OCEAN_INLINE void ocean_transpose(void* target, const void* source, size_t rows, size_t width) {
        Ocean32* to = (Ocean32*) target;
        const Ocean32* from = (const Ocean32*) source;
        if (rows <= 4 || width <= 4) {  /* which the compiler does better */
            for (size_t row = 0; row < rows && width <= 4; row++)
                for (size_t i = 0; i < width; i++) to[i * rows + row] = from[row * width + i];
            for (size_t i = 0; i < width && width > 4; i++)
                for (size_t row = 0; row < rows; row++) to[i * rows + row] = from[row * width + i];
            return;
        }
    #if defined(__GNUC__)
        typedef int32_t OceanFour __attribute__((vector_size(16), aligned(4), may_alias));
        for (size_t down = 0; down < rows; down += 4)
            for (size_t along = 0; along < width; along += 4) {
                size_t y = down + 4 > rows ? rows - 4 : down;
                size_t x = along + 4 > width ? width - 4 : along;
                #define OCEAN_FROM(i) *(const OceanFour*) (from + (y + i) * width + x)
                #define OCEAN_TO(i) *(OceanFour*) (to + (x + i) * rows + y)
                OceanFour a = OCEAN_FROM(0), b = OCEAN_FROM(1);
                OceanFour c = OCEAN_FROM(2), d = OCEAN_FROM(3);
                OceanFour p = OCEAN_MIX(a, b, 0, 4, 1, 5), q = OCEAN_MIX(a, b, 2, 6, 3, 7);
                OceanFour r = OCEAN_MIX(c, d, 0, 4, 1, 5), s = OCEAN_MIX(c, d, 2, 6, 3, 7);
                OCEAN_TO(0) = OCEAN_MIX(p, r, 0, 1, 4, 5);
                OCEAN_TO(1) = OCEAN_MIX(p, r, 2, 3, 6, 7);
                OCEAN_TO(2) = OCEAN_MIX(q, s, 0, 1, 4, 5);
                OCEAN_TO(3) = OCEAN_MIX(q, s, 2, 3, 6, 7);
            }
    #endif
    }
    """
    # After `columns`: a typed array, its items' type as in `<Cart*> NULL`, and its further axes.
    void column "ocean_column"(Columns* columns, ...) noexcept
    # The same for a game in one file, which has a pointer to a struct for each world.
    void _structs "ocean_structs"(Columns* columns, ...) noexcept

    void* _entries "ocean_unkept"(Columns* columns, ...) noexcept
    void _long "ocean_long"(Columns* columns, void* field) noexcept
    void _each_lane "ocean_each_lane"(...) noexcept
    uint64_t _take_bits "ocean_take_bits"(void* field, size_t size) noexcept
    void* _data "ocean_data"(...) noexcept
    void* _copy_of "ocean_copy_of"(Rules rules) noexcept
    void _to_lane "ocean_to_lane"(Columns*, void* columns, float* row, size_t count) noexcept
    void _transpose "ocean_transpose"(void* target, void* source, size_t, size_t) noexcept

    ctypedef char* _Block "char* __restrict"
    ctypedef void _folded_void "ocean_folded_void"
    ctypedef void _narrow_void "ocean_narrow_void"
    ctypedef void _wide_void "ocean_wide_void"
    ctypedef void _flat_narrow_void "ocean_flat_narrow_void"
    ctypedef void _flat_wide_void "ocean_flat_wide_void"
    size_t _COLUMN "OCEAN_COLUMN"
    bint _HAS_NARROW "OCEAN_HAS_NARROW", _HAS_WIDE "OCEAN_HAS_WIDE"
    int _runs_narrow "ocean_runs_narrow"() noexcept
    int _runs_wide "ocean_runs_wide"() noexcept
