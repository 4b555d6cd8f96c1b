/* For x86-64 CPUs with AVX2. */

#include "sha1_vectors.h"

#ifdef __x86_64__
#include <immintrin.h>

enum { VECTORS = SCREEN_LANES / 8 };

#define LOAD(words, v) _mm256_loadu_si256((const __m256i *)(words) + (v))

__attribute__((target("avx2")))
void screen_avx2(const Estimators *lanes, const Limbs *x, int blocks, int length,
                 const uint32_t *bounds, uint32_t *candidates) {
    __m256i least[BLOCKS][VECTORS];
    for (int block = 0; block < blocks; block++) {
        __m256i lowest[VECTORS];
        for (int v = 0; v < VECTORS; v++) lowest[v] = _mm256_set1_epi32(-1);
        for (int i = 0; i < length; i++, x++) {
            __m256i low = _mm256_set1_epi32(x->low), high = _mm256_set1_epi32(x->high);
            for (int v = 0; v < VECTORS; v++) {
                __m256i sum = _mm256_add_epi32(_mm256_mullo_epi32(LOAD(lanes->low, v), low),
                                               _mm256_mullo_epi32(LOAD(lanes->high, v), high));
                sum = _mm256_add_epi32(sum, LOAD(lanes->table[x->middle], v));
                lowest[v] = _mm256_min_epu32(lowest[v], sum);
            }
        }
        for (int v = 0; v < VECTORS; v++) least[block][v] = lowest[v];
    }
    /* AVX2 has no unsigned comparison, but a <= b where min(a, b) == a. */
    __m256i slack = _mm256_set1_epi32(SLACK), wrapped = _mm256_set1_epi32(SLACK - 1);
    for (int v = 0; v < VECTORS; v++) {
        __m256i bound = LOAD(bounds, v), bits = _mm256_setzero_si256();
        for (int block = 0; block < blocks; block++) {
            __m256i a = least[block][v];
            __m256i unsafe = _mm256_cmpeq_epi32(_mm256_min_epu32(a, wrapped), a);
            bound = _mm256_min_epu32(bound, _mm256_or_si256(a, unsafe));
        }
        bound = _mm256_add_epi32(_mm256_min_epu32(bound, _mm256_set1_epi32(~SLACK)), slack);
        for (int block = blocks; block--;) {
            __m256i a = least[block][v];
            __m256i within = _mm256_cmpeq_epi32(_mm256_min_epu32(a, bound), a);
            bits = _mm256_sub_epi32(_mm256_slli_epi32(bits, 1), within);
        }
        _mm256_storeu_si256((__m256i *)candidates + v, bits);
    }
}

__attribute__((target("avx2")))
void sha1_avx2(Sha1Lanes *lanes) { sha1_vectors(lanes); }
#endif
