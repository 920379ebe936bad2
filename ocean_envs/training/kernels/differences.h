/* Finds the few bytes in which a sample differs from the usual one. */

#include <stdint.h>

#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define HAS_VECTORS
typedef char Bytes __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t Halves __attribute__((vector_size(16)));

/* A bit for each of 16 bytes that differ. */
static inline uint64_t differing_16(const uint8_t *a, const uint8_t *b) {
    Bytes same = (Bytes)(*(const Bytes *)a == *(const Bytes *)b);
#ifdef __SSE2__
    return (uint16_t)~__builtin_ia32_pmovmskb128(same);
#else /* each byte keeps a bit of its own, and a product adds them up in the top byte */
    Halves bits = ~(Halves)same & 0x8040201008040201;
    return bits[0] * 0x0101010101010101 >> 56 | bits[1] * 0x0101010101010101 >> 56 << 8;
#endif
}
#endif

/* Lists the places where two runs of bytes differ, and returns how many there are. It may write
   one place more. */
static inline int list_differences(const uint8_t *a, const uint8_t *b, int size, int *places) {
    int count = 0, start = 0;
#ifdef HAS_VECTORS
    for (; size >= 16 && start < size; start += 64) {
        uint64_t differ = 0;
        int shift = 0, left = size - start;
        if (left >= 64)
            for (; shift < 64; shift += 16)
                differ |= differing_16(a + start + shift, b + start + shift) << shift;
        else {
            for (; shift + 16 <= left; shift += 16)
                differ |= differing_16(a + start + shift, b + start + shift) << shift;
            /* The last 16 bytes, less those that are done. */
            differ |= differing_16(a + size - 16, b + size - 16) >> (16 + shift - left) << shift;
        }
        while (differ) /* four at a time, since the end of this loop is often mispredicted */
            for (int k = 0; k < 4; k++, differ &= differ - 1) {
                places[count] = start + __builtin_ctzll(differ | 1ull << 63);
                count += differ != 0;
            }
    }
#endif
    for (; start < size; start++) {
        places[count] = start;
        count += a[start] != b[start];
    }
    return count;
}

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32)
#include <immintrin.h>
#define HAS_COMPRESS

/* `list_rows` with no branch on how many differ. It may write 16 rows more. */
__attribute__((target("avx512f,avx512bw,popcnt"))) static int compress_rows(
    const uint8_t *sample, const uint8_t *usual, const int *starts, int size, int coded, int *rows) {
    int count = 0, outside = 0;
    for (int first = 0; first < size; first += 64) {
        uint64_t within = size - first >= 64 ? ~0ull : (1ull << (size - first)) - 1;
        __m512i bytes = _mm512_maskz_loadu_epi8(within, sample + first);
        uint64_t differ =
            _mm512_cmpneq_epi8_mask(bytes, _mm512_maskz_loadu_epi8(within, usual + first));
        if (size > 256 && !differ) continue;
        for (int place = first; place < first + 64 && place < size; place += 16, differ >>= 16) {
            __mmask16 some = (__mmask16)differ;
            __m512i found = _mm512_maskz_loadu_epi32(some, starts + place);
            if (coded) {
                __m512i ends = _mm512_maskz_loadu_epi32(some, starts + place + 1);
                found = _mm512_add_epi32(found, _mm512_cvtepu8_epi32(_mm512_castsi512_si128(bytes)));
                outside |= _mm512_mask_cmpge_epi32_mask(some, found, ends);
                bytes = _mm512_alignr_epi32(bytes, bytes, 4);
            }
            _mm512_storeu_si512(rows + count, _mm512_maskz_compress_epi32(some, found));
            count += __builtin_popcount(some);
        }
    }
    return outside ? -1 : count;
}
#endif

/* Lists `starts[place]`, plus the byte if it is a code, for each place that differs. Returns how
   many there are, or -1 if a code reaches the next start. */
static inline int list_rows(const uint8_t *sample, const uint8_t *usual, const int *starts, int size,
                            int coded, int *rows, int avx512) {
#ifdef HAS_COMPRESS
    if (avx512) return compress_rows(sample, usual, starts, size, coded, rows);
#endif
    int outside = 0, count = list_differences(sample, usual, size, rows);
    for (int k = 0; k < (coded ? count : 0); k++) {
        int place = rows[k];
        rows[k] = starts[place] + sample[place];
        outside |= rows[k] >= starts[place + 1];
    }
    return outside ? -1 : count;
}
