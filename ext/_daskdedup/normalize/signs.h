/* Finds the ASCII characters that can be a word of their own: # % * + - / < = > ^
 *
 * The vectors are the compiler's own, and become NEON or SSE2, which every 64-bit CPU has. */
#pragma once

#include <stdint.h>

#ifdef __aarch64__
#include <arm_neon.h>
#endif

typedef uint8_t Bytes __attribute__((vector_size(16)));
typedef uint64_t Halves __attribute__((vector_size(16)));

/* 0xFF for each sign among the bytes, and 0 for the others. */
static inline Bytes signs_in(Bytes bytes) {
#ifdef __aarch64__
    /* Byte i has bit j set if the character 8 * i + j is a sign. */
    const Bytes signs = {0, 0, 0, 0, 0x28, 0xAC, 0, 0x70, 0, 0, 0, 0x40};
    const Bytes bits = {1, 2, 4, 8, 16, 32, 64, 128};
    return vtstq_u8(vqtbl1q_u8(signs, bytes >> 3), vqtbl1q_u8(bits, bytes & 7));
#else
    return (Bytes)(bytes == '#') | (Bytes)(bytes == '%') | (Bytes)(bytes - '*' < 2) |
           (Bytes)((bytes | 2) == '/') | (Bytes)(bytes - '<' < 3) | (Bytes)(bytes == '^');
#endif
}

/* The same for the eight bytes of an integer. */
static inline uint64_t signs_in_word(uint64_t word) {
    return ((Halves)signs_in((Bytes)(Halves){word, 0}))[0];
}
