"""The instruction sets that this build has and this CPU can run."""

from paths cimport PATHS, Path


def available_paths():
    cdef const Path* path = PATHS
    names = []
    while path.name != NULL:
        if path.runs_here():
            names.append(path.name.decode())
        path += 1
    return names
