/* For every 64-bit Arm CPU. */

#include "paths.h"

#ifdef __aarch64__
#include <arm_neon.h>

enum { VECTORS = SCREEN_LANES / 4 };

void screen_neon(const Estimators *lanes, const Limbs *x, int blocks, int length,
                 const uint32_t *bounds, uint32_t *candidates) {
    uint32x4_t low[VECTORS], high[VECTORS], least[BLOCKS][VECTORS];
    for (int v = 0; v < VECTORS; v++) {
        low[v] = vld1q_u32(lanes->low + 4 * v);
        high[v] = vld1q_u32(lanes->high + 4 * v);
    }
    for (int block = 0; block < blocks; block++) {
        uint32x4_t lowest[VECTORS];
        for (int v = 0; v < VECTORS; v++) lowest[v] = vdupq_n_u32(UINT32_MAX);
        for (int i = 0; i < length; i++, x++) {
            uint32x2_t low_high = vld1_u32((const uint32_t *)x);
            const uint32_t *middle = lanes->table[x->middle];
            for (int v = 0; v < VECTORS; v++) {
                uint32x4_t sum = vld1q_u32(middle + 4 * v);
                /* Given intrinsics, GCC reorders the sum, which then takes a third instruction. */
                __asm__("mla %0.4s, %1.4s, %3.s[0]\n\tmla %0.4s, %2.4s, %3.s[1]"
                        : "+&w"(sum) : "w"(low[v]), "w"(high[v]), "w"(low_high));
                lowest[v] = vminq_u32(lowest[v], sum);
            }
        }
        for (int v = 0; v < VECTORS; v++) least[block][v] = lowest[v];
    }
    uint32x4_t slack = vdupq_n_u32(SLACK), bound[VECTORS], bits[VECTORS] = {0};
    for (int v = 0; v < VECTORS; v++) bound[v] = vld1q_u32(bounds + 4 * v);
    for (int block = 0; block < blocks; block++)
        for (int v = 0; v < VECTORS; v++)
            bound[v] = vminq_u32(bound[v], least[block][v] | vcltq_u32(least[block][v], slack));
    for (int v = 0; v < VECTORS; v++) bound[v] = vqaddq_u32(bound[v], slack);
    for (int block = blocks; block--;)
        for (int v = 0; v < VECTORS; v++)
            bits[v] = vsliq_n_u32(vcleq_u32(least[block][v], bound[v]), bits[v], 1);
    for (int v = 0; v < VECTORS; v++) vst1q_u32(candidates + 4 * v, bits[v]);
}
#endif
