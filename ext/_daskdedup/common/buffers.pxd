"""How data enters and leaves a kernel: Arrow strings read in place, and buffers that grow."""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.stdint cimport int64_t, uint8_t, uintptr_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy


cdef extern from *:
    "static const int64_t NO_OFFSETS[1] = {0};"
    const int64_t* NO_OFFSETS


cdef struct Strings:
    # String i is data[offsets[i]:offsets[i + 1]]. Nothing past the last one may be read.
    const uint8_t* data
    const int64_t* offsets
    int64_t count


cdef inline Strings strings_of(array) except *:
    """View a large_string array, which the caller keeps alive. Its validity bitmap is ignored."""
    import pyarrow as pa

    if not isinstance(array, pa.LargeStringArray):
        raise TypeError(f"expected a LargeStringArray, got {type(array).__name__}")
    _, offsets, data = array.buffers()
    cdef Strings view
    view.count = len(array)
    view.data = <const uint8_t*><uintptr_t>(0 if data is None else data.address)
    view.offsets = NO_OFFSETS  # Arrow lets an empty array go without
    if view.count:
        view.offsets = <const int64_t*><uintptr_t>offsets.address + <int64_t>array.offset
    return view


cdef struct Buffer:
    # Start with Buffer(NULL, 0, 0), and call release() in a `finally`.
    uint8_t* data
    int64_t size
    int64_t capacity


cdef inline int reserve(Buffer* buffer, int64_t extra) except -1 nogil:
    """Make room for `extra` more bytes."""
    if buffer.size + extra <= buffer.capacity:
        return 0
    cdef int64_t capacity = max(buffer.size + extra, 2 * buffer.capacity, 64)
    cdef void* data = realloc(buffer.data, capacity)
    if data == NULL:
        raise MemoryError()
    buffer.data = <uint8_t*>data
    buffer.capacity = capacity
    return 0


cdef inline int append(Buffer* buffer, const void* data, int64_t size) except -1 nogil:
    if size > 0:
        reserve(buffer, size)
        memcpy(buffer.data + buffer.size, data, size)
        buffer.size += size
    return 0


cdef inline int append_int(Buffer* buffer, int64_t value) except -1 nogil:
    return append(buffer, &value, sizeof(value))


cdef inline void release(Buffer* buffer) noexcept nogil:
    free(buffer.data)
    buffer[0] = Buffer(NULL, 0, 0)


cdef inline void _free_capsule(capsule) noexcept:
    cdef void* data = PyCapsule_GetPointer(capsule, NULL)
    with nogil:  # the system may take a while to get its pages back
        free(data)


cdef inline object to_arrow(Buffer* buffer):
    """Hand the bytes to a read-only pyarrow.Buffer without a copy, and leave `buffer` empty."""
    import pyarrow as pa

    cdef void* fitted
    with nogil:
        fitted = realloc(buffer.data, max(buffer.size, 1))  # a capsule cannot hold NULL
    if fitted == NULL:
        raise MemoryError()
    buffer.data = <uint8_t*>fitted
    owner = PyCapsule_New(buffer.data, NULL, _free_capsule)
    cdef Buffer taken = buffer[0]
    buffer[0] = Buffer(NULL, 0, 0)
    return pa.foreign_buffer(<uintptr_t>taken.data, taken.size, owner)


cdef inline object to_numpy(Buffer* buffer, dtype):
    import numpy as np

    return np.frombuffer(to_arrow(buffer), dtype)


cdef inline object to_strings(Buffer* data, Buffer* offsets):
    """Make a large_string array of `data` and the int64 `offsets`, which start with 0."""
    import pyarrow as pa

    count = offsets.size // sizeof(int64_t) - 1
    return pa.LargeStringArray.from_buffers(count, to_arrow(offsets), to_arrow(data))
