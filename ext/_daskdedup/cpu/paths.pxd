"""Declares the C loops of this folder, and finds an instruction set's version of them by name."""

from libc.stdint cimport uint8_t, uint32_t


cdef extern from "_daskdedup/cpu/paths.h" nogil:
    enum:
        SCREEN_LANES, BLOCKS, MIDDLES, SLACK, SHA1_LANES

    ctypedef struct Limbs:
        uint32_t low, high, middle

    ctypedef struct Estimators:
        uint32_t low[SCREEN_LANES]
        uint32_t high[SCREEN_LANES]
        uint32_t table[MIDDLES][SCREEN_LANES]

    ctypedef struct Sha1Lanes:
        uint32_t state[SHA1_LANES][8]
        uint8_t block[SHA1_LANES][64]

    ctypedef struct Path:
        const char* name
        bint runs_here() noexcept nogil
        void screen(
            const Estimators*, const Limbs*, int, int, const uint32_t*, uint32_t*
        ) noexcept nogil
        void sha1(Sha1Lanes*) noexcept nogil

    const Path PATHS[]


cdef inline const Path* path_named(str name) except NULL:
    cdef const Path* path = PATHS
    while path.name != NULL:
        if path.name.decode() == name and path.runs_here():
            return path
        path += 1
    raise ValueError(f"this CPU has no path {name!r}")
