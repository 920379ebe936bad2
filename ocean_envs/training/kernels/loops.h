/* The kernels' inner loops. They are in C only so that the compiler can build each for
   several vector widths, of which the loader picks the widest that the processor has.
   Indices are size_t: Python builds with -fwrapv, under which an int index spoils vector loads. */

#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) \
    && (!defined(__clang__) || __clang_major__ >= 14)
#define WIDE __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDE
#endif

/* Whether each of at least 64 floats differs. The last run overlaps, to leave no slow remainder. */
WIDE static void flag_differences(uint8_t *__restrict flags, const float *a, const float *b,
                                  size_t size) {
    for (size_t next = 0; next < size; next += 64) {
        size_t start = next + 64 <= size ? next : size - 64;
        for (size_t j = 0; j < 64; j++) flags[start + j] = a[start + j] != b[start + j];
    }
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
        for (size_t j = 0; j < SIZE; j++) sum[j] = start[column + j];          \
        for (size_t k = 0; k < count; k++) {                                   \
            const float *row = table + rows[k] * width + column;               \
            for (size_t j = 0; j < SIZE; j++) sum[j] += scales[k] * row[j];    \
        }                                                                      \
        for (size_t j = 0; j < SIZE; j++) out[column + j] = sum[j];            \
    }

/* out = start + the sum of scales[k] * table[rows[k]] */
IN_STRIPS static void gather_rows(float *out, const float *start, const float *table, size_t width,
                                  const int *rows, const float *scales, size_t count) {
    size_t column = 0;
    GATHER_STRIPS(128) GATHER_STRIPS(64) GATHER_STRIPS(32) GATHER_STRIPS(8) GATHER_STRIPS(1)
}

#define SCATTER_STRIPS(SIZE)                                                   \
    for (; column + SIZE <= width; column += SIZE) {                           \
        float strip[SIZE];                                                     \
        for (size_t j = 0; j < SIZE; j++) strip[j] = values[column + j];       \
        for (size_t k = 0; k < count; k++) {                                   \
            float *row = table + rows[k] * width + column;                     \
            float scale = scales[k];                                           \
            for (size_t j = 0; j < SIZE; j++) row[j] += scale * strip[j];      \
        }                                                                      \
    }

/* table[rows[k]] += scales[k] * values */
IN_STRIPS static void scatter_rows(const float *values, float *table, size_t width,
                                   const int *rows, const float *scales, size_t count) {
    size_t column = 0;
    SCATTER_STRIPS(128) SCATTER_STRIPS(64) SCATTER_STRIPS(32) SCATTER_STRIPS(8) SCATTER_STRIPS(1)
}

#ifdef __GNUC__ /* GCC drops a function that only prefetches, unless it seems to have an effect */
#define prefetch(address) ({ __builtin_prefetch(address); __asm__ volatile(""); })
#else
#define prefetch(address) ((void)(address))
#endif

static inline uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, 4);
    return bits;
}

static inline float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, 4);
    return value;
}

/* Two numbers rounded to bfloat16, in the 32 bits of a float. */
static inline float paired(float low, float high) {
    return float_of((bits_of(low) + 0x8000) >> 16 | ((bits_of(high) + 0x8000) & 0xffff0000));
}

/* Pairs each number with the next. */
WIDE static void pair_neighbours(float *__restrict out, const float *values, size_t pairs) {
    for (size_t j = 0; j < pairs; j++) out[j] = paired(values[2 * j], values[2 * j + 1]);
}

/* Pairs each row with the next. */
WIDE static void pair_rows(float *__restrict out, const float *values, size_t pairs, size_t width) {
    for (size_t i = 0; i < pairs; i++, out += width, values += 2 * width)
        for (size_t j = 0; j < width; j++) out[j] = paired(values[j], values[width + j]);
}

/* NaN stays. */
static inline float limited(float value, float most) {
    value = most < value ? most : value;
    return -most > value ? -most : value;
}

/* exp(x) for x within 70 of 0, to about 1e-7, with no call that would keep a loop scalar. */
static inline float quick_exp(float x) {
    x = limited(x, 70);
    float shifted = x * 1.44269504f + 12582912.0f, twos = shifted - 12582912.0f; /* rounded */
    float r = x - twos * 0.693359375f + twos * 2.12194440e-4f, r2 = r * r;
    float series = (1 + r) + r2 * (1 / 2.0f + r * (1 / 6.0f))
        + r2 * r2 * (1 / 24.0f + r * (1 / 120.0f) + r2 * (1 / 720.0f));
    return series * float_of((bits_of(shifted) + 127) << 23);
}

/* log(x) for a positive x, likewise. */
static inline float quick_log(float x) {
    int32_t twos = (int32_t)(bits_of(x) - 0x3f3504f3) >> 23; /* which leaves 0.71 to 1.41 */
    float rest = float_of(bits_of(x) - ((uint32_t)twos << 23)), s = (rest - 1) / (rest + 1);
    float t = s * s;
    return twos * 0.693147181f + s * (2 + t * (2 / 3.0f + t * (2 / 5.0f + t * (2 / 7.0f))));
}

enum { LANES = 32 }; /* samples that lie side by side, so that a short softmax fills its vectors */
#define EACH_LANE for (size_t i = 0; i < LANES; i++)

WIDE static void exp_lanes(float *__restrict out, const float *values) {
    EACH_LANE out[i] = quick_exp(values[i]);
}

/* Turns `count` rows of logits into log-probabilities. */
WIDE static void log_softmax(float *__restrict logs, float *__restrict probs,
                             float *__restrict entropy, size_t count) {
    float largest[LANES], total[LANES], log_total[LANES];
    EACH_LANE largest[i] = logs[i], total[i] = entropy[i] = 0;
    for (size_t j = 0; j < count * LANES; j += LANES)
        EACH_LANE largest[i] = logs[j + i] > largest[i] ? logs[j + i] : largest[i];
    for (size_t j = 0; j < count * LANES; j += LANES)
        EACH_LANE { /* further below the best logit lie slow, denormal numbers */
            float logit = logs[j + i] -= largest[i];
            uint32_t possible = -(uint32_t)(logit > -60);
            total[i] += probs[j + i] = float_of(bits_of(quick_exp(logit)) & possible);
        }
    EACH_LANE log_total[i] = quick_log(total[i]), total[i] = 1 / total[i];
    for (size_t j = 0; j < count * LANES; j += LANES)
        EACH_LANE entropy[i] -= (probs[j + i] *= total[i]) * (logs[j + i] -= log_total[i]);
}

static inline float sigmoid(float x) { return 1 / (1 + quick_exp(-limited(x, 30))); }

/* One step of one row's minGRU. `proposal` holds the gates, which become their sigmoids, and then
   the candidates. `kept` is 0 where an episode begins, and otherwise 1. */
WIDE static void mingru_step(float *__restrict after, const float *__restrict before, float kept,
                             float *__restrict proposal, size_t size) {
    float *gates = proposal;
    const float *candidates = proposal + size;
    for (size_t j = 0; j < size; j++) gates[j] = sigmoid(gates[j]);
    for (size_t j = 0; j < size; j++)
        after[j] = kept * before[j] + gates[j] * (candidates[j] - kept * before[j]);
}

/* The gradients of that step, through the gates' sigmoid. `carried` comes from later steps. */
WIDE static void mingru_step_backward(float *__restrict to_gates, float *__restrict to_candidates,
                                      float *__restrict carried, const float *grad,
                                      const float *before, float kept, const float *gates,
                                      size_t size) {
    const float *candidates = gates + size;
    for (size_t j = 0; j < size; j++) {
        float total = grad[j] + carried[j];
        to_candidates[j] = total * gates[j];
        to_gates[j] = total * gates[j] * (1 - gates[j]) * (candidates[j] - kept * before[j]);
        carried[j] = total * (1 - gates[j]) * kept;
    }
}

enum { RELU, TANH };

WIDE static void activate(float *values, size_t size, int kind) {
    if (kind == RELU)
        for (size_t j = 0; j < size; j++) values[j] = values[j] < 0 ? 0 : values[j];
    else
        for (size_t j = 0; j < size; j++) values[j] = 2 * sigmoid(2 * values[j]) - 1;
}

/* The gradient before RELU or TANH, from that after it and the activations. */
WIDE static void activate_backward(float *__restrict out, const float *grad, const float *active,
                                   size_t size, int kind) {
    if (kind == RELU)
        for (size_t j = 0; j < size; j++)
            out[j] = float_of(bits_of(grad[j]) & -(uint32_t)((int32_t)bits_of(active[j]) > 0));
    else
        for (size_t j = 0; j < size; j++) out[j] = grad[j] * (1 - active[j] * active[j]);
}

WIDE static void add_into(float *out, const float *a, const float *b, size_t size) {
    for (size_t j = 0; j < size; j++) out[j] = a[j] + b[j];
}

/* total += each row of values */
WIDE static void add_rows(float *__restrict total, const float *values, size_t rows, size_t width) {
    for (size_t i = 0; i < rows; i++, values += width)
        for (size_t j = 0; j < width; j++) total[j] += values[j];
}

/* Each row of `values` becomes (row - mean) * scale, within plus or minus `most`. */
WIDE static void standardise(float *__restrict values, const float *mean, const float *scale,
                             float most, size_t rows, size_t width) {
    for (size_t i = 0; i < rows; i++, values += width)
        for (size_t j = 0; j < width; j++)
            values[j] = limited((values[j] - mean[j]) * scale[j], most);
}

/* Adds each row's distances from `centre` to `sums`, and their squares to `squares`. */
WIDE static void add_moments(double *__restrict sums, double *__restrict squares,
                             const float *values, const float *centre, size_t rows, size_t width) {
    for (size_t i = 0; i < rows; i++, values += width)
        for (size_t j = 0; j < width; j++) {
            double gap = (double)values[j] - centre[j];
            sums[j] += gap, squares[j] += gap * gap;
        }
}

/* Copies rows between two strides. They are too short to repay a call to memcpy. */
WIDE static void copy_rows(float *__restrict out, size_t out_stride, const float *values,
                           size_t stride, size_t rows, size_t width) {
    for (size_t i = 0; i < rows; i++, out += out_stride, values += stride) {
        size_t j = 0;
        for (; j + 16 <= width; j += 16) memcpy(out + j, values + j, 64);
        for (int part = 8; part; part /= 2)
            if (width & part) memcpy(out + j, values + j, 4 * part), j += part;
    }
}
