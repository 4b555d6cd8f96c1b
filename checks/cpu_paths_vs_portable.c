/* Compares every CPU path with the portable one. It needs no Python, so that `make cross`
   can run it for the other architecture under qemu. */

#include <stdio.h>
#include <string.h>

#include "paths.h"

enum { TRIALS = 1000, LONGEST_BLOCK = 32 };

static uint32_t draw(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 32;
}

/* Half of these lie at an edge of the screen's comparisons. */
static uint32_t draw_estimate(void) {
    return draw() % 2 ? draw() : (draw() % 5 - 2) * SLACK + draw() % 3 - 1;
}

static bool screens_agree(const Path *path) {
    static Estimators lanes;
    static Limbs x[BLOCKS * LONGEST_BLOCK];
    uint32_t bounds[SCREEN_LANES], expected[SCREEN_LANES], found[SCREEN_LANES];
    int blocks = 1 + draw() % BLOCKS, length = draw() % 2 ? 1 : 1 + draw() % LONGEST_BLOCK;
    for (int lane = 0; lane < SCREEN_LANES; lane++) {
        bool multiplies = draw() % 2;
        lanes.low[lane] = multiplies * draw();
        lanes.high[lane] = multiplies * draw();
        bounds[lane] = draw_estimate();
        for (int i = 0; i < MIDDLES; i++) lanes.table[i][lane] = draw_estimate();
    }
    for (int i = 0; i < blocks * length; i++) x[i] = (Limbs){draw(), draw(), draw() % MIDDLES};
    screen_portable(&lanes, x, blocks, length, bounds, expected);
    path->screen(&lanes, x, blocks, length, bounds, found);
    return !memcmp(expected, found, sizeof found);
}

static bool hashes_agree(const Path *path) {
    /* The first lane holds the example of FIPS 180, which checks the portable path too. */
    static const uint32_t abc[] = {0xA9993E36, 0x4706816A, 0xBA3E2571, 0x7850C26C, 0x9CD0D89D};
    Sha1Lanes expected = {
        .state = {{0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0}},
        .block = {{'a', 'b', 'c', 0x80, [63] = 24}},
    };
    for (int lane = 1; lane < SHA1_LANES; lane++) {
        for (int i = 0; i < 5; i++) expected.state[lane][i] = draw();
        for (int i = 0; i < 64; i++) expected.block[lane][i] = draw();
    }
    Sha1Lanes found = expected;
    sha1_portable(&expected);
    path->sha1(&found);
    return !memcmp(&expected, &found, sizeof found) && !memcmp(found.state, abc, sizeof abc);
}

int main(void) {
    int failures = 0;
    for (const Path *path = PATHS; path->name; path++) {
        if (!path->runs_here()) {
            printf("%s: not run, for this CPU lacks it\n", path->name);
            continue;
        }
        bool agrees = true;
        for (int i = 0; i < TRIALS; i++) agrees &= screens_agree(path) && hashes_agree(path);
        printf("%s: %s\n", path->name, agrees ? "agrees" : "DIFFERS");
        failures += !agrees;
    }
    return failures;
}
