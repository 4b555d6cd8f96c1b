"""A run of integers for each document: document i has `values[starts[i]:starts[i + 1]]`."""

from libc.stdint cimport int64_t, uint64_t, uintptr_t


cdef struct Run:
    const uint64_t* values
    int64_t size


cdef struct Ragged:
    const uint64_t* values
    const int64_t* starts
    int64_t size  # of `values`
    int64_t count  # of documents


cdef inline const void* _address(array, str dtype) except? NULL:
    if array.dtype != dtype or array.ndim != 1 or not array.flags.c_contiguous:
        raise TypeError(f"expected a contiguous vector of {dtype}")
    return <const void*><uintptr_t>array.ctypes.data


cdef inline Run run_of(values) except *:
    """View a NumPy array, which the caller keeps alive."""
    return Run(<const uint64_t*>_address(values, "uint64"), len(values))


cdef inline Ragged ragged_of(values, starts) except *:
    """View two NumPy arrays, which the caller keeps alive."""
    if not len(starts):
        raise ValueError("starts must have one entry more than there are documents")
    cdef Ragged view
    view.values = <const uint64_t*>_address(values, "uint64")
    view.starts = <const int64_t*>_address(starts, "int64")
    view.size, view.count = len(values), len(starts) - 1
    return view


cdef inline int read_run(const Ragged* ragged, int64_t document, Run* run) except -1 nogil:
    if not 0 <= document < ragged.count:
        raise IndexError("a row names no document")
    cdef int64_t start = ragged.starts[document], end = ragged.starts[document + 1]
    if not 0 <= start <= end <= ragged.size:
        raise ValueError("starts must ascend, and lie within the values")
    run[0] = Run(ragged.values + start, end - start)
    return 0


cdef inline int64_t total_size(const Ragged* ragged, int64_t less) except -1 nogil:
    """The sum of `max(size - less, 0)` over all runs."""
    cdef int64_t document, total = 0
    cdef Run run
    for document in range(ragged.count):
        read_run(ragged, document, &run)
        total += max(run.size - less, 0)
    return total
