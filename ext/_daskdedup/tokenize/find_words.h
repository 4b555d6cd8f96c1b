/* Where words start and end, found without a branch for each. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "_daskdedup/normalize/signs.h"

enum { WORDS_REACH = 2048, WORDS_BLOCKS = WORDS_REACH / 64 + 1 };

typedef uint16_t Places __attribute__((vector_size(16)));

typedef struct {
    uint16_t edges[WORDS_REACH + 32]; /* the start and the end of each word */
    int64_t count;                    /* of the edges */
    /* Only `find_ascii_words` fills these. */
    uint8_t copy[WORDS_REACH + 64];     /* of the text, in lower case if that was asked for */
    uint16_t unusual[WORDS_REACH + 32]; /* the places of signs, and of bytes above 127 */
    int64_t unusual_count;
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

/* Lists the edges of the words, given a bit for each of `size` bytes that lies in one. */
static inline void list_edges(const uint64_t *inside, int64_t size, Words *words) {
    uint16_t *out = words->edges;
    for (int64_t at = 0; at <= size; at += 64) {
        uint64_t bits = inside[at / 64], before = at ? inside[at / 64 - 1] >> 63 : 0;
        out = list_bits(bits ^ (bits << 1 | before), at, out);
    }
    words->count = out - words->edges;
}

/* Copies the bytes after the text's last whole block of 64 to `last`, with spaces after them. */
static inline void pad_last_block(const uint8_t *text, int64_t size, uint8_t last[65]) {
    memset(last, ' ', 65);
    memcpy(last, text + size / 64 * 64, size % 64);
}

/* Finds the runs of ASCII letters and digits in a text of at most WORDS_REACH bytes. */
static inline void find_ascii_words(const uint8_t *text, int64_t size, int lower, Words *words) {
    const Bytes none = {0}, case_bit = lower ? none + 0x20 : none;
    uint64_t inside[WORDS_BLOCKS], unusual[WORDS_BLOCKS], unusual_blocks = 0;
    uint8_t last[65];
    pad_last_block(text, size, last);
    for (int64_t at = 0; at <= size; at += 64) {
        const uint8_t *block = size - at >= 64 ? text + at : last;
        Bytes plain[4], others[4];
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            Bytes bytes;
            memcpy(&bytes, block + 16 * i, 16);
            Bytes letters = (Bytes)((bytes | 0x20) - 'a' < 26), copy = bytes | (letters & case_bit);
            plain[i] = letters | (Bytes)(bytes - '0' < 10);
            others[i] = signs_in(bytes) | (Bytes)(bytes > 0x7F);
            memcpy(words->copy + at + 16 * i, &copy, 16);
        }
        inside[at / 64] = to_bits(plain);
        unusual[at / 64] = to_bits(others);
        unusual_blocks |= (uint64_t)(unusual[at / 64] != 0) << at / 64;
    }
    list_edges(inside, size, words);
    uint16_t *out = words->unusual;
    for (; unusual_blocks; unusual_blocks &= unusual_blocks - 1) {
        int block = __builtin_ctzll(unusual_blocks);
        out = list_bits(unusual[block], 64 * block, out);
    }
    words->unusual_count = out - words->unusual;
}

/* Finds the words between the spaces in a text of at most WORDS_REACH bytes, after which one more
 * must be readable. Returns 0, and no words, unless all its characters lie in these ranges, which
 * have no script without spaces: below U+0E00, U+1C00 to U+1FFF, and U+AC00 to U+DFFF. */
static inline int find_spaced_words(const uint8_t *text, int64_t size, Words *words) {
    Bytes outside = {0};
    uint64_t inside[WORDS_BLOCKS];
    uint8_t last[65];
    pad_last_block(text, size, last);
    for (int64_t at = 0; at <= size; at += 64) {
        const uint8_t *block = size - at >= 64 ? text + at : last;
        Bytes chosen[4];
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            Bytes bytes, next;
            memcpy(&bytes, block + 16 * i, 16);
            memcpy(&next, block + 16 * i + 1, 16);
            chosen[i] = (Bytes)(bytes != ' ');
            outside |= (Bytes)(bytes - 0xE2 < 8) | (Bytes)(bytes >= 0xEE);
            outside |= (Bytes)(bytes == 0xE0) & (Bytes)(next >= 0xB8);
            outside |= ((Bytes)(bytes == 0xE1) | (Bytes)(bytes == 0xEA)) & (Bytes)(next < 0xB0);
        }
        inside[at / 64] = to_bits(chosen);
    }
    if (((Halves)outside)[0] | ((Halves)outside)[1]) return 0;
    list_edges(inside, size, words);
    return 1;
}
