/* Which paths there are, and which of them this CPU can run. */

#include "paths.h"

static bool always(void) { return true; }

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
static bool has_sha1(void) { return getauxval(AT_HWCAP) & HWCAP_SHA1; }
#elif defined(__aarch64__) && defined(__APPLE__)
static bool has_sha1(void) { return true; }
#elif defined(__aarch64__)
static bool has_sha1(void) { return false; }
#elif defined(__x86_64__)
#include <cpuid.h>
static bool has_avx2(void) { return __builtin_cpu_supports("avx2"); }

static bool has_sha(void) {
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_SHA);
}
#endif

const Path PATHS[] = {
#if defined(__aarch64__)
    {"neon-sha1", has_sha1, screen_neon, sha1_arm},
    {"neon", always, screen_neon, sha1_portable},
#elif defined(__x86_64__)
    {"avx2", has_avx2, screen_avx2, sha1_avx2},
    {"sha-ni", has_sha, screen_portable, sha1_ni},
#endif
    {"portable", always, screen_portable, sha1_portable},
    {NULL, NULL, NULL, NULL},
};
