/* For Arm CPUs with the SHA-1 instructions. */

#include "paths.h"

#ifdef __aarch64__
#include <arm_neon.h>

/* Each instruction waits for the one before it in its message, so several messages take turns. */
enum { TOGETHER = 4 };

static const uint32_t ROUND_CONSTANTS[] = {0x5A827999, 0x6ED9EBA1, 0x8F1BBCDC, 0xCA62C1D6};

void sha1_arm(Sha1Lanes *lanes) {
    for (int first = 0; first < SHA1_LANES; first += TOGETHER) {
        uint32_t(*state)[8] = lanes->state + first;
        uint32x4_t abcd[TOGETHER], w[TOGETHER][4];
        uint32_t e[TOGETHER];
        for (int m = 0; m < TOGETHER; m++) {
            abcd[m] = vld1q_u32(state[m]);
            e[m] = state[m][4];
            const uint8_t *block = lanes->block[first + m];
            for (int i = 0; i < 4; i++)
                w[m][i] = vreinterpretq_u32_u8(vrev32q_u8(vld1q_u8(block + 16 * i)));
        }
#pragma GCC unroll 20
        for (int t = 0; t < 20; t++) { /* four rounds at a time */
#pragma GCC unroll 4
            for (int m = 0; m < TOGETHER; m++) {
                if (t >= 4) {
                    w[m][t % 4] = vsha1su0q_u32(w[m][t % 4], w[m][(t + 1) % 4], w[m][(t + 2) % 4]);
                    w[m][t % 4] = vsha1su1q_u32(w[m][t % 4], w[m][(t + 3) % 4]);
                }
                uint32x4_t input = vaddq_u32(w[m][t % 4], vdupq_n_u32(ROUND_CONSTANTS[t / 5]));
                uint32_t next_e = vsha1h_u32(vgetq_lane_u32(abcd[m], 0));
                abcd[m] = t / 5 == 0   ? vsha1cq_u32(abcd[m], e[m], input)
                          : t / 5 == 2 ? vsha1mq_u32(abcd[m], e[m], input)
                                       : vsha1pq_u32(abcd[m], e[m], input);
                e[m] = next_e;
            }
        }
        for (int m = 0; m < TOGETHER; m++) {
            vst1q_u32(state[m], vaddq_u32(vld1q_u32(state[m]), abcd[m]));
            state[m][4] += e[m];
        }
    }
}
#endif
