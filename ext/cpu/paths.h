/* The two inner loops that are written once for each instruction set. All give equal results. */

#ifndef DASKDEDUP_PATHS_H
#define DASKDEDUP_PATHS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SCREEN_SHINGLES = 16, SCREEN_LANES = 8, SHA1_LANES = 8 };

/* A shingle's hash, as its two 32-bit halves. */
typedef struct {
    double low, high;
} Halves;

/* SCREEN_LANES permutations, each as `bias + low * x.low + high * x.high`. The last 16 bits of
   that double estimate the first 16 of the permuted hash: minima.pyx says why. */
typedef struct {
    double bias[SCREEN_LANES], low[SCREEN_LANES], high[SCREEN_LANES];
} Estimators;

/* For each of `blocks` runs of SCREEN_SHINGLES shingles, write the least estimate of each lane. */
typedef void Screen(const Estimators *lanes, const Halves *shingles, size_t blocks,
                    uint16_t (*least)[SCREEN_LANES]);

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
Sha1 sha1_portable, sha1_arm, sha1_avx2;

#endif
