/* Matrix products for blocks that stay in the cache, where a call into a BLAS would cost more than
   the arithmetic. One source serves every width of the compiler's portable vectors. MSVC has no
   such vectors, so there `best_routine` is NO_ROUTINE. */

#include <stddef.h>

enum { NO_ROUTINE, WITH_128_BITS, WITH_AVX2, WITH_AVX512, WITH_BFLOAT16 };

/* out[m, n] = start[m, n] + the sum over k of a[m, k] * b[k, n]

   `height` is a multiple of 8 and `width` of 16, which is also the stride of `out` and `b`.
   `start` may be NULL, `out` itself, or with a `start_stride` of 0 a bias. With bfloat16, each 32
   bits of `a` and `b` hold two neighbours along k. */
typedef struct {
    float *out;
    const float *start, *a, *b;
    int start_stride, a_stride, a_step, height, width, depth;
} Product;

#ifdef __GNUC__
#define UNROLLED _Pragma("GCC unroll 8")
#define EACH_SUM(ROWS, VECTORS) \
    UNROLLED for (int i = 0; i < ROWS; i++) UNROLLED for (int j = 0; j < VECTORS; j++)

/* Takes columns VECTORS at a time, in tiles of ROWS rows whose sums stay in registers. */
#define TILES(MULTIPLY_ADD, ROWS, VECTORS)                                                        \
    for (; n + VECTORS * lanes <= p.width; n += VECTORS * lanes)                                  \
        for (size_t m = 0; m < (size_t)p.height; m += ROWS) {                                     \
            vector sums[ROWS][VECTORS], right[VECTORS];                                           \
            EACH_SUM(ROWS, VECTORS) sums[i][j] = p.start                                          \
                ? ((const vector *)(p.start + (m + i) * p.start_stride + n))[j] : (vector){0};    \
            const float *a = p.a + m * p.a_stride, *b = p.b + n;                                  \
            for (int k = 0; k < p.depth; k++, a += p.a_step, b += p.width) {                      \
                EACH_SUM(1, VECTORS) right[j] = ((const vector *)b)[j];                           \
                EACH_SUM(ROWS, VECTORS)                                                           \
                    sums[i][j] = MULTIPLY_ADD(a[(size_t)i * p.a_stride], right[j], sums[i][j]);   \
            }                                                                                     \
            EACH_SUM(ROWS, VECTORS) ((vector *)(p.out + (m + i) * p.width + n))[j] = sums[i][j];  \
        }
#define WIDE_TILES(ADD) TILES(ADD, 4, 4) TILES(ADD, 8, 3) TILES(ADD, 8, 2) TILES(ADD, 8, 1)
#define FLOATS(left, right, sum) ((left) * (right) + (sum))

/* The build forbids multiply-add instructions, for the games' sake. Here they double the speed. */
#ifdef __clang__
#define CONTRACTED(signature) signature { _Pragma("clang fp contract(fast)")
#else
#define CONTRACTED(signature) __attribute__((optimize("fp-contract=fast"))) signature {
#endif

#define ROUTINE(name, SIZE, tiles)                                                               \
    CONTRACTED(static void name(Product p))                                                       \
        typedef float vector __attribute__((vector_size(4 * SIZE), aligned(4), may_alias));      \
        int n = 0, lanes = SIZE;                                                                 \
        tiles                                                                                     \
    }

#ifdef __x86_64__ /* SSE2 has 16 registers, and NEON 32 */
ROUTINE(product_128, 4, TILES(FLOATS, 4, 2))
#else
ROUTINE(product_128, 4, TILES(FLOATS, 4, 4))
#endif

#if defined(__x86_64__) && !defined(_WIN32)
#define HAS_AVX
__attribute__((target("avx2,fma"))) ROUTINE(product_avx2, 8, TILES(FLOATS, 4, 2))
__attribute__((target("avx512f"))) ROUTINE(product_avx512, 16, WIDE_TILES(FLOATS))

#if defined(__clang__) ? __clang_major__ >= 14 : __GNUC__ >= 10
#define HAS_BFLOAT16 /* which no portable vector holds */
#include <immintrin.h>
#define PAIRS(left, right, sum) \
    _mm512_dpbf16_ps(sum, (__m512bh)_mm512_set1_ps(left), (__m512bh)(right))
__attribute__((target("avx512f,avx512bf16"))) ROUTINE(product_bfloat16, 16, WIDE_TILES(PAIRS))
#endif
#endif
#endif

static int best_routine(void) {
#ifdef HAS_BFLOAT16
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bf16"))
        return WITH_BFLOAT16;
#endif
#ifdef HAS_AVX
    if (__builtin_cpu_supports("avx512bw")) return WITH_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return WITH_AVX2;
#endif
#ifdef __GNUC__
    return WITH_128_BITS;
#endif
    return NO_ROUTINE;
}

static void run_product(int routine, Product p) {
#ifdef HAS_BFLOAT16
    if (routine == WITH_BFLOAT16) product_bfloat16(p);
#endif
#ifdef HAS_AVX
    if (routine == WITH_AVX512) product_avx512(p);
    if (routine == WITH_AVX2) product_avx2(p);
#endif
#ifdef __GNUC__
    if (routine == WITH_128_BITS) product_128(p);
#endif
}
