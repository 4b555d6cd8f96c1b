"""The instruction sets that this build has and this CPU can run."""

from _daskdedup.cpu.paths cimport PATHS, Path


def available_paths():
    """The names of the paths that this CPU can run, fastest first."""
    cdef const Path* path = PATHS
    names = []
    while path.name != NULL:
        if path.runs_here():
            names.append(path.name.decode())
        path += 1
    return names
