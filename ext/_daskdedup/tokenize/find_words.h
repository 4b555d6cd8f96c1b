/* Where words start and end, found without a branch for each. Most words of an English text are
 * plain: they have only ASCII letters and digits.
 *
 * The vectors are the compiler's own, and become NEON or SSE2, which every 64-bit CPU has. */
#pragma once

#include <stdint.h>
#include <string.h>

#ifdef __aarch64__
#include <arm_neon.h>
#endif

enum { WORDS_REACH = 2048 };
#define NOT_PLAIN 0x8080808080808080ULL

typedef uint8_t Bytes __attribute__((vector_size(16)));
typedef uint16_t Places __attribute__((vector_size(16)));
typedef uint64_t Halves __attribute__((vector_size(16)));

typedef struct {
    uint8_t copy[WORDS_REACH + 64];   /* of the text, with 0xFF for each unusual byte */
    uint16_t edges[WORDS_REACH + 32]; /* the start and the end of each word */
    int64_t count;                    /* of the edges */
    int64_t unusual;                  /* the bytes in words that are no ASCII letter or digit */
} Words;

static Places set_bits[256];

static void prepare_find_words(void) {
    for (int byte = 0; byte < 256; byte++)
        for (int bit = 0, count = 0; bit < 8; bit++)
            if (byte >> bit & 1) set_bits[byte][count++] = bit;
}

/* One bit for each byte of the results of four comparisons. */
static inline uint64_t to_bits(const Bytes chosen[4]) {
#ifdef __aarch64__
    const Bytes bit = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    Bytes sums = vpaddq_u8(vpaddq_u8(chosen[0] & bit, chosen[1] & bit),
                           vpaddq_u8(chosen[2] & bit, chosen[3] & bit));
    return ((Halves)vpaddq_u8(sums, sums))[0];
#else
    uint64_t bits = 0;
    for (int i = 0; i < 8; i++)
        bits |= ((Halves)(chosen[i / 2] & 1))[i % 2] * 0x0102040810204080 >> 56 << 8 * i;
    return bits;
#endif
}

/* Writes `first + i` to `out` for each set bit i, and returns the end of that list. It may write up
 * to eight values beyond that end. */
static inline uint16_t *list_bits(uint64_t bits, uint16_t first, uint16_t *out) {
    uint64_t counts = bits - (bits >> 1 & 0x5555555555555555);
    counts = (counts & 0x3333333333333333) + (counts >> 2 & 0x3333333333333333);
    counts = ((counts + (counts >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101; /* cumulative */
    Places places[8], base = (Places){0} + first;
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++, base += 8) places[i] = set_bits[bits >> 8 * i & 255] + base;
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) memcpy(out + (counts << 8 >> 8 * i & 255), &places[i], 16);
    return out + (counts >> 56);
}

/* Fills `words` for a text of at most WORDS_REACH bytes. Words end at spaces. With `any_ascii` they
 * end at every ASCII character that is no letter or digit. `lower` puts the copy in lower case. */
static inline void find_words(
    const uint8_t *text, int64_t size, int any_ascii, int lower, Words *words
) {
    const Bytes none = {0}, case_bit = lower ? none + 0x20 : none;
    Bytes unusual = none;
    uint64_t inside[WORDS_REACH / 64 + 1]; /* a bit for each byte in a word */
    uint8_t last[64];
    memset(last, ' ', 64);
    memcpy(last, text + size / 64 * 64, size % 64);
    for (int64_t at = 0; at <= size; at += 64) {
        const uint8_t *block = size - at >= 64 ? text + at : last;
        Bytes chosen[4];
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            Bytes bytes;
            memcpy(&bytes, block + 16 * i, 16);
            Bytes letters = (Bytes)((bytes | 0x20) - 'a' < 26);
            Bytes plain = letters | (Bytes)(bytes - '0' < 10);
            chosen[i] = plain | (any_ascii ? (Bytes)(bytes > 0x7F) : (Bytes)(bytes != ' '));
            Bytes others = chosen[i] & ~plain;
            Bytes copy = bytes | (letters & case_bit) | others;
            memcpy(words->copy + at + 16 * i, &copy, 16);
            unusual -= others;
        }
        inside[at / 64] = to_bits(chosen);
    }
    uint16_t *out = words->edges;
    for (int64_t at = 0; at <= size; at += 64) {
        uint64_t bits = inside[at / 64], before = at ? inside[at / 64 - 1] >> 63 : 0;
        out = list_bits(bits ^ (bits << 1 | before), at, out);
    }
    words->count = out - words->edges;
    words->unusual = 0;
    for (int i = 0; i < 16; i++) words->unusual += unusual[i];
}
