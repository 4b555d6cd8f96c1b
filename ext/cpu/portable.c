/* For any little-endian CPU. */

#include "sha1_vectors.h"

void screen_portable(const Estimators *lanes, const Halves *shingles, size_t blocks,
                     uint16_t (*least)[SCREEN_LANES]) {
    for (size_t block = 0; block < blocks; block++) {
        uint16_t lowest[SCREEN_LANES];
        memset(lowest, 0xFF, sizeof lowest);
        for (int i = 0; i < SCREEN_SHINGLES; i++) {
            Halves x = *shingles++;
            for (int lane = 0; lane < SCREEN_LANES; lane++) {
                double sum = lanes->bias[lane] + lanes->low[lane] * x.low + lanes->high[lane] * x.high;
                uint64_t bits;
                memcpy(&bits, &sum, sizeof bits);
                lowest[lane] = (uint16_t)bits < lowest[lane] ? (uint16_t)bits : lowest[lane];
            }
        }
        memcpy(least[block], lowest, sizeof lowest);
    }
}

void sha1_portable(Sha1Lanes *lanes) { sha1_vectors(lanes); }
