/* The spaces between plain words, which are nearly all of a normalised English text.
 *
 * The vectors are the compiler's own, and become NEON or SSE2, which every 64-bit CPU has. */
#pragma once

#include <stdint.h>
#include <string.h>

enum { SPACES_REACH = 2048, SPACES_ROOM = SPACES_REACH + 16 };

typedef uint8_t Bytes __attribute__((vector_size(16)));
typedef uint64_t Halves __attribute__((vector_size(16)));

/* One bit for each byte of a comparison's result. */
static inline uint64_t to_bits(Bytes chosen) {
    const uint64_t gather = 0x0102040810204080;
    Halves ones = (Halves)(chosen & 1);
    return ones[0] * gather >> 56 | ones[1] * gather >> 56 << 8;
}

/* Lists the places of spaces, and returns their count. It stops before the first byte that is not
 * a space or an ASCII letter or digit, and may stop sooner. `spaces` has SPACES_ROOM entries. */
static inline int64_t find_spaces(const uint8_t *text, int64_t size, uint16_t *spaces) {
    int64_t count = 0;
    for (int64_t block = 0; block + 64 <= size && block < SPACES_REACH; block += 64) {
        Bytes others[4], any = {0};
        uint64_t found = 0;
        for (int i = 0; i < 4; i++) {
            Bytes bytes;
            memcpy(&bytes, text + block + 16 * i, 16);
            others[i] = (Bytes)~(((bytes | 0x20) - 'a' < 26) | (bytes - '0' < 10) | (bytes == ' '));
            any |= others[i];
            found |= to_bits((Bytes)(bytes == ' ')) << 16 * i;
        }
        uint64_t stops = 0;
        if (((Halves)any)[0] | ((Halves)any)[1]) {
            for (int i = 0; i < 4; i++) stops |= to_bits(others[i]) << 16 * i;
            found &= (stops & -stops) - 1;
        }
        /* A loop over exactly the bits that are set would be mispredicted in every block.
         * Without `volatile`, GCC gathers the stores into vectors, which is slower. */
        volatile uint16_t *out = spaces + count;
        count += __builtin_popcountll(found);
        do {
#pragma GCC unroll 14
            for (int i = 0; i < 14; i++, found &= found - 1)
                *out++ = block + __builtin_ctzll(found | 1ULL << 63);
        } while (found);
        if (stops) break;
    }
    return count;
}
