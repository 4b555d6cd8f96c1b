/* For x86-64 CPUs with the SHA instructions. */

#include "paths.h"

#ifdef __x86_64__
#include <immintrin.h>

__attribute__((target("sha,sse4.1")))
void sha1_ni(Sha1Lanes *lanes) {
    /* The instructions want the first word in the top lane. */
    const __m128i reverse = _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (int lane = 0; lane < SHA1_LANES; lane++) {
        uint32_t *state = lanes->state[lane];
        const __m128i *block = (const __m128i *)lanes->block[lane];
        __m128i start = _mm_shuffle_epi32(_mm_loadu_si128((const __m128i *)state), 0x1B);
        __m128i e = _mm_set_epi32(state[4], 0, 0, 0), abcd = start, before = start, w[4];
        for (int i = 0; i < 4; i++) w[i] = _mm_shuffle_epi8(_mm_loadu_si128(block + i), reverse);
#pragma GCC unroll 20
        for (int t = 0; t < 20; t++) { /* four rounds at a time */
            if (t >= 4) {
                __m128i mixed = _mm_sha1msg1_epu32(w[t % 4], w[(t + 1) % 4]) ^ w[(t + 2) % 4];
                w[t % 4] = _mm_sha1msg2_epu32(mixed, w[(t + 3) % 4]);
            }
            __m128i input = t ? _mm_sha1nexte_epu32(before, w[t % 4]) : _mm_add_epi32(e, w[0]);
            before = abcd;
            abcd = t < 5    ? _mm_sha1rnds4_epu32(abcd, input, 0)
                   : t < 10 ? _mm_sha1rnds4_epu32(abcd, input, 1)
                   : t < 15 ? _mm_sha1rnds4_epu32(abcd, input, 2)
                            : _mm_sha1rnds4_epu32(abcd, input, 3);
        }
        _mm_storeu_si128((__m128i *)state, _mm_shuffle_epi32(_mm_add_epi32(abcd, start), 0x1B));
        state[4] = _mm_extract_epi32(_mm_sha1nexte_epu32(before, e), 3);
    }
}
#endif
