/* For x86-64 CPUs with AVX2 and FMA. */

#include "sha1_vectors.h"

#ifdef __x86_64__
#include <immintrin.h>

enum { VECTORS = SCREEN_LANES / 4 };

__attribute__((target("avx2,fma")))
void screen_avx2(const Estimators *lanes, const Halves *shingles, size_t blocks,
                 uint16_t (*least)[SCREEN_LANES]) {
    __m256d bias[VECTORS], low[VECTORS], high[VECTORS];
    for (int v = 0; v < VECTORS; v++) {
        bias[v] = _mm256_loadu_pd(lanes->bias + 4 * v);
        low[v] = _mm256_loadu_pd(lanes->low + 4 * v);
        high[v] = _mm256_loadu_pd(lanes->high + 4 * v);
    }
    for (size_t block = 0; block < blocks; block++) {
        /* Only the low 16 bits of each 64 mean anything. The rest starts as 0, and stays so. */
        __m256i lowest[VECTORS];
        for (int v = 0; v < VECTORS; v++) lowest[v] = _mm256_set1_epi64x(UINT16_MAX);
        for (int i = 0; i < SCREEN_SHINGLES; i++, shingles++) {
            __m256d x_low = _mm256_set1_pd(shingles->low), x_high = _mm256_set1_pd(shingles->high);
            for (int v = 0; v < VECTORS; v++) {
                __m256d sum = _mm256_fmadd_pd(high[v], x_high, _mm256_fmadd_pd(low[v], x_low, bias[v]));
                lowest[v] = _mm256_min_epu16(lowest[v], _mm256_castpd_si256(sum));
            }
        }
        /* Packing works within each half, and leaves the lanes in the order 0 1 4 5, 2 3 6 7. */
        __m256i packed = _mm256_packus_epi32(lowest[0], lowest[1]);
        packed = _mm256_packus_epi32(packed, packed);
        _mm_storeu_si128((__m128i *)least[block],
                         _mm_unpacklo_epi32(_mm256_castsi256_si128(packed),
                                            _mm256_extracti128_si256(packed, 1)));
    }
}

__attribute__((target("avx2")))
void sha1_avx2(Sha1Lanes *lanes) { sha1_vectors(lanes); }
#endif
