/* SHA-1 (FIPS 180-4) with one message in each lane of a vector. The compiler maps the vectors to
   the instruction set of the function that this is inlined into. */

#include <string.h>

#include "paths.h"

typedef uint32_t Words __attribute__((vector_size(4 * SHA1_LANES)));

#define ROTATE(x, bits) ((x) << (bits) | (x) >> (32 - (bits)))

static inline __attribute__((always_inline)) void sha1_vectors(Sha1Lanes *lanes) {
    Words state[5], w[16];
    for (int lane = 0; lane < SHA1_LANES; lane++) {
        for (int i = 0; i < 5; i++) state[i][lane] = lanes->state[lane][i];
        for (int i = 0; i < 16; i++) {
            uint32_t word;
            memcpy(&word, lanes->block[lane] + 4 * i, 4);
            w[i][lane] = __builtin_bswap32(word);
        }
    }
    Words a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
#pragma GCC unroll 80
    for (int t = 0; t < 80; t++) {
        if (t >= 16) {
            Words mixed = w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16] ^ w[t % 16];
            w[t % 16] = ROTATE(mixed, 1);
        }
        Words sum = e + w[t % 16] + ROTATE(a, 5);
        if (t < 20) sum += (d ^ (b & (c ^ d))) + 0x5A827999u;
        else if (t < 40) sum += (b ^ c ^ d) + 0x6ED9EBA1u;
        else if (t < 60) sum += (b ^ ((b ^ c) & (b ^ d))) + 0x8F1BBCDCu;
        else sum += (b ^ c ^ d) + 0xCA62C1D6u;
        e = d, d = c, c = ROTATE(b, 30), b = a, a = sum;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e;
    for (int lane = 0; lane < SHA1_LANES; lane++)
        for (int i = 0; i < 5; i++) lanes->state[lane][i] = state[i][lane];
}
