/* For any little-endian CPU. */

#include "sha1_vectors.h"

static uint32_t min(uint32_t a, uint32_t b) { return a < b ? a : b; }

void screen_portable(const Estimators *lanes, const Limbs *x, int blocks, int length,
                     const uint32_t *bounds, uint32_t *candidates) {
    uint32_t least[BLOCKS][SCREEN_LANES];
    memset(least, 0xFF, sizeof least);
    for (int block = 0; block < blocks; block++) {
        for (int i = 0; i < length; i++, x++) {
            const uint32_t *middle = lanes->table[x->middle];
#pragma GCC unroll 4 /* unrolled in full, the loop would not be vectorised */
            for (int lane = 0; lane < SCREEN_LANES; lane++) {
                uint32_t sum = lanes->low[lane] * x->low + lanes->high[lane] * x->high;
                least[block][lane] = min(least[block][lane], middle[lane] + sum);
            }
        }
    }
    for (int lane = 0; lane < SCREEN_LANES; lane++) {
        uint64_t bound = bounds[lane];
        for (int block = 0; block < blocks; block++)
            if (least[block][lane] >= SLACK) bound = min(bound, least[block][lane]);
        candidates[lane] = 0;
        for (int block = 0; block < blocks; block++)
            candidates[lane] |= (uint32_t)(least[block][lane] <= bound + SLACK) << block;
    }
}

void sha1_portable(Sha1Lanes *lanes) { sha1_vectors(lanes); }
