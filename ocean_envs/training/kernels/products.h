/* Matrix products for blocks that stay in the cache, where a call into a BLAS would cost more than
   the arithmetic. They need x86-64 with AVX2 or later; `best_products` is 0 anywhere else. */

#include <stddef.h>
#include <stdint.h>

enum { NO_PRODUCTS, WITH_AVX2, WITH_AVX512, WITH_BFLOAT16 };

/* out[m, n] = start[m, n] + the sum over k of a[m, k] * b[k, n]

   `height` is a multiple of 8 and `width` of 16, which is also the length of the lines of `out`
   and `b`. `start` may be NULL, `out` itself, or with a `start_line` of 0 a bias. With bfloat16,
   each 32 bits of `a` and `b` hold two neighbours along k. */
typedef struct {
    float *out;
    const float *start, *a, *b;
    int start_line, a_line, a_step, height, width, depth;
} Product;

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32)
#include <immintrin.h>

#if defined(__clang__) ? __clang_major__ >= 14 : __GNUC__ >= 10
#define KNOWS_BFLOAT16
#endif

#define UNROLLED _Pragma("GCC unroll 8")

/* Takes columns VECTORS at a time, in tiles of LINES lines whose sums stay in registers. */
#define TILES(BITS, MULTIPLY_ADD, LINES, VECTORS)                                                  \
    for (; n + VECTORS * BITS / 32 <= p.width; n += VECTORS * BITS / 32)                           \
        for (size_t m = 0; m < (size_t)p.height; m += LINES) {                                     \
            __m##BITS sums[LINES][VECTORS], right[VECTORS];                                        \
            UNROLLED for (int i = 0; i < LINES; i++) UNROLLED for (int j = 0; j < VECTORS; j++)    \
                sums[i][j] = p.start                                                               \
                    ? _mm##BITS##_loadu_ps(p.start + (m + i) * p.start_line + n + j * BITS / 32)   \
                    : _mm##BITS##_setzero_ps();                                                    \
            const float *a = p.a + m * p.a_line, *b = p.b + n;                                     \
            for (int k = 0; k < p.depth; k++, a += p.a_step, b += p.width) {                       \
                UNROLLED for (int j = 0; j < VECTORS; j++)                                         \
                    right[j] = _mm##BITS##_loadu_ps(b + j * BITS / 32);                            \
                UNROLLED for (int i = 0; i < LINES; i++) {                                         \
                    __m##BITS left = _mm##BITS##_set1_ps(a[(size_t)i * p.a_line]);                 \
                    UNROLLED for (int j = 0; j < VECTORS; j++)                                     \
                        sums[i][j] = MULTIPLY_ADD(left, right[j], sums[i][j]);                     \
                }                                                                                  \
            }                                                                                      \
            UNROLLED for (int i = 0; i < LINES; i++) UNROLLED for (int j = 0; j < VECTORS; j++)    \
                _mm##BITS##_storeu_ps(p.out + (m + i) * p.width + n + j * BITS / 32, sums[i][j]);  \
        }

#define WIDE_TILES(MULTIPLY_ADD)                                  \
    TILES(512, MULTIPLY_ADD, 4, 4) TILES(512, MULTIPLY_ADD, 8, 3) \
    TILES(512, MULTIPLY_ADD, 8, 2) TILES(512, MULTIPLY_ADD, 8, 1)

__attribute__((target("avx2,fma"))) static void product_avx2(Product p) {
    int n = 0;
    TILES(256, _mm256_fmadd_ps, 4, 2)
}

__attribute__((target("avx512f"))) static void product_avx512(Product p) {
    int n = 0;
    WIDE_TILES(_mm512_fmadd_ps)
}

#ifdef KNOWS_BFLOAT16
#define PAIRS_ADD(left, right, sum) _mm512_dpbf16_ps(sum, (__m512bh)(left), (__m512bh)(right))
__attribute__((target("avx512f,avx512bf16"))) static void product_bfloat16(Product p) {
    int n = 0;
    WIDE_TILES(PAIRS_ADD)
}
#endif

static int best_products(void) {
#ifdef KNOWS_BFLOAT16
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bf16"))
        return WITH_BFLOAT16;
#endif
    if (__builtin_cpu_supports("avx512f")) return WITH_AVX512;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? WITH_AVX2 : NO_PRODUCTS;
}

static void run_product(int routine, Product p) {
#ifdef KNOWS_BFLOAT16
    if (routine == WITH_BFLOAT16) return product_bfloat16(p);
#endif
    routine == WITH_AVX512 ? product_avx512(p) : product_avx2(p);
}

#else
static int best_products(void) { return NO_PRODUCTS; }
static void run_product(int routine, Product p) {}
#endif
