/* For every 64-bit Arm CPU. */

#include "paths.h"

#ifdef __aarch64__
#include <arm_neon.h>

enum { VECTORS = SCREEN_LANES / 2 };

void screen_neon(const Estimators *lanes, const Halves *shingles, size_t blocks,
                 uint16_t (*least)[SCREEN_LANES]) {
    float64x2_t bias[VECTORS], low[VECTORS], high[VECTORS];
    for (int v = 0; v < VECTORS; v++) {
        bias[v] = vld1q_f64(lanes->bias + 2 * v);
        low[v] = vld1q_f64(lanes->low + 2 * v);
        high[v] = vld1q_f64(lanes->high + 2 * v);
    }
    for (size_t block = 0; block < blocks; block++) {
        /* Only the low 16 bits of each 64 mean anything. The rest is dropped at the end. */
        uint16x8_t lowest[VECTORS];
        for (int v = 0; v < VECTORS; v++) lowest[v] = vdupq_n_u16(UINT16_MAX);
        for (int i = 0; i < SCREEN_SHINGLES; i++) {
            float64x2_t x = vld1q_f64((const double *)shingles++);
            for (int v = 0; v < VECTORS; v++) {
                float64x2_t sum = vfmaq_laneq_f64(bias[v], low[v], x, 0);
                sum = vfmaq_laneq_f64(sum, high[v], x, 1);
                lowest[v] = vminq_u16(lowest[v], vreinterpretq_u16_f64(sum));
            }
        }
        vst1q_u16(least[block],
                  vuzp1q_u16(vuzp1q_u16(lowest[0], lowest[1]), vuzp1q_u16(lowest[2], lowest[3])));
    }
}
#endif
