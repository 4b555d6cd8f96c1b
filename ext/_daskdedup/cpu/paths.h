/* The two inner loops that are written once for each instruction set. A "path" is one instruction
   set's version of both. All paths give equal results. */

#ifndef DASKDEDUP_PATHS_H
#define DASKDEDUP_PATHS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* minima.pyx says what the screen is for, and why it is exact. */
enum { SCREEN_LANES = 16, BLOCKS = 32, MIDDLES = 256, SLACK = (1 << 20) + 16 };

/* A shingle's hash, cut in three. */
typedef struct {
    uint32_t low, high, middle;
} Limbs;

/* A permutation in each lane, estimated as `table[x.middle] + low * x.low + high * x.high`. */
typedef struct {
    uint32_t low[SCREEN_LANES], high[SCREEN_LANES], table[MIDDLES][SCREEN_LANES];
} Estimators;

/* `x` holds at most BLOCKS runs of `length` shingles. In each lane, lower the bound to the least
   estimate of each block, unless that is below SLACK. Then set a bit in `candidates` for each block
   whose least estimate is at most SLACK above the bound. */
typedef void Screen(const Estimators *lanes, const Limbs *x, int blocks, int length,
                    const uint32_t *bounds, uint32_t *candidates);

enum { SHA1_LANES = 8 };

/* SHA1_LANES separate messages, each with its state and its next block. */
typedef struct {
    uint32_t state[SHA1_LANES][8]; /* five words are in use */
    uint8_t block[SHA1_LANES][64];
} Sha1Lanes;

/* Compress each lane's block into its state. */
typedef void Sha1(Sha1Lanes *lanes);

typedef struct {
    const char *name;
    bool (*runs_here)(void);
    Screen *screen;
    Sha1 *sha1;
} Path;

/* The fastest comes first. The list ends with a null name. */
extern const Path PATHS[];

Screen screen_portable, screen_neon, screen_avx2;
Sha1 sha1_portable, sha1_arm, sha1_avx2, sha1_ni;

#endif
