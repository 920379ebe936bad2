/* The inner loops of kernels.pyx. They are in C only so that the compiler can build each for
   several vector widths, of which the loader picks the widest that the processor has. */

#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) \
    && (!defined(__clang__) || __clang_major__ >= 14)
#define WIDE __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDE
#endif

#if defined(__SSE2__) && defined(__GNUC__)
#include <emmintrin.h>
#endif

/* Lists the places where two runs of bytes differ, and returns how many there are. */
static inline int list_differences(const uint8_t *a, const uint8_t *b, int size, int *places) {
    int count = 0, start = 0;
#if defined(__SSE2__) && defined(__GNUC__)
    while (start + 16 <= size) {
        uint64_t differ = 0;
        int shift = 0;
        for (; shift < 64 && start + shift + 16 <= size; shift += 16) {
            __m128i same = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(a + start + shift)),
                                          _mm_loadu_si128((const __m128i *)(b + start + shift)));
            differ |= (uint64_t)(uint16_t)~_mm_movemask_epi8(same) << shift;
        }
        for (; differ; differ &= differ - 1) places[count++] = start + __builtin_ctzll(differ);
        start += shift;
    }
#endif
    for (; start < size; start++) {
        places[count] = start;
        count += a[start] != b[start];
    }
    return count;
}

/* Columns are taken in strips of a fixed size, which stay in registers over all the rows. GCC's
   unroll-and-jam would pair up the rows instead, and lose that. */
#if defined(__GNUC__) && !defined(__clang__)
#define IN_STRIPS WIDE __attribute__((optimize("no-loop-unroll-and-jam", "fp-contract=off")))
#else
#define IN_STRIPS WIDE
#endif

#define GATHER_STRIPS(SIZE)                                                    \
    for (; column + SIZE <= width; column += SIZE) {                           \
        float sum[SIZE];                                                       \
        for (int j = 0; j < SIZE; j++) sum[j] = start[column + j];             \
        for (int k = 0; k < count; k++) {                                      \
            const float *row = table + (size_t)rows[k] * width + column;       \
            for (int j = 0; j < SIZE; j++) sum[j] += scales[k] * row[j];       \
        }                                                                      \
        for (int j = 0; j < SIZE; j++) out[column + j] = sum[j];               \
    }

/* out = start + the sum of scales[k] * table[rows[k]] */
IN_STRIPS static void gather_rows(float *out, const float *start, const float *table, int width,
                                  const int *rows, const float *scales, int count) {
    int column = 0;
    GATHER_STRIPS(128) GATHER_STRIPS(64) GATHER_STRIPS(32) GATHER_STRIPS(8) GATHER_STRIPS(1)
}

#define SCATTER_STRIPS(SIZE)                                                   \
    for (; column + SIZE <= width; column += SIZE) {                           \
        float strip[SIZE];                                                     \
        for (int j = 0; j < SIZE; j++) strip[j] = values[column + j];          \
        for (int k = 0; k < count; k++) {                                      \
            float *row = table + (size_t)rows[k] * width + column;             \
            float scale = scales[k];                                           \
            for (int j = 0; j < SIZE; j++) row[j] += scale * strip[j];         \
        }                                                                      \
    }

/* table[rows[k]] += scales[k] * values */
IN_STRIPS static void scatter_rows(const float *values, float *table, int width, const int *rows,
                                   const float *scales, int count) {
    int column = 0;
    SCATTER_STRIPS(128) SCATTER_STRIPS(64) SCATTER_STRIPS(32) SCATTER_STRIPS(8) SCATTER_STRIPS(1)
}

/* One step of one row's minGRU. `kept` is 0 where an episode begins, and otherwise 1. */
WIDE static void blend(float *__restrict after, const float *before, float kept,
                       const float *gates, const float *candidates, int size) {
    for (int j = 0; j < size; j++)
        after[j] = kept * before[j] + gates[j] * (candidates[j] - kept * before[j]);
}

/* The gradients of that step, through the gates' sigmoid. `carried` comes from later steps. */
WIDE static void unblend(float *__restrict to_gates, float *__restrict to_candidates,
                         float *__restrict carried, const float *grad, const float *before,
                         float kept, const float *gates, const float *candidates, int size) {
    for (int j = 0; j < size; j++) {
        float total = grad[j] + carried[j];
        to_candidates[j] = total * gates[j];
        to_gates[j] = total * gates[j] * (1 - gates[j]) * (candidates[j] - kept * before[j]);
        carried[j] = total * (1 - gates[j]) * kept;
    }
}
