"""The first 8 bytes of the SHA-1 of many messages. Eight are hashed at once, one in each lane."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from _daskdedup.common.builtins cimport swap_bytes
from _daskdedup.cpu.paths cimport SHA1_LANES, Path, Sha1Lanes


cdef extern from * nogil:
    """
    static const uint32_t SHA1_START[8] =
        {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
    """
    const uint32_t SHA1_START[8]


cdef struct Message:
    const uint8_t* data
    int64_t size
    uint64_t* hash  # where the result goes


cdef inline void _fill_block(
    uint8_t* block, const Message* message, int64_t number, const uint8_t* end
) noexcept nogil:
    """Write block `number` of the padded message, without the length at the padding's end.

    It may read beyond the message, up to `end`.
    """
    cdef int64_t left = message.size - 64 * number
    cdef const uint8_t* data = message.data + min(64 * number, message.size)
    cdef uint8_t i, size = max(0, min(left, 64))
    if end - data >= 64:  # a copy of a fixed size, masked, takes no branch
        for i in range(64):
            block[i] = data[i] & -(i < size)
    else:
        memset(block, 0, 64)
        memcpy(block, data, size)
    if 0 <= left < 64:
        block[left] = 0x80


cdef inline int64_t sha1_blocks(int64_t size) noexcept nogil:
    return (size + 8) // 64 + 1


cdef inline void sha1_each(
    const Path* path, const Message* messages, int64_t count, const uint8_t* end
) noexcept nogil:
    """Hash all `messages`. Bytes up to `end` may be read.

    It is fastest if neighbours are of similar size, since all lanes wait for the longest message
    among them.
    """
    cdef Sha1Lanes lanes
    cdef int64_t lane, used, number, blocks
    cdef uint64_t word
    memset(&lanes, 0, sizeof(lanes))
    while count:
        used, blocks = min(count, <int64_t>SHA1_LANES), 1
        for lane in range(used):
            memcpy(lanes.state[lane], SHA1_START, sizeof(SHA1_START))
            blocks = max(blocks, sha1_blocks(messages[lane].size))
        for number in range(blocks):
            for lane in range(used):
                _fill_block(lanes.block[lane], &messages[lane], number, end)
                if number + 1 == sha1_blocks(messages[lane].size):
                    word = swap_bytes(8 * messages[lane].size)
                    memcpy(&lanes.block[lane][56], &word, 8)
            path.sha1(&lanes)
            for lane in range(used):
                if number + 1 == sha1_blocks(messages[lane].size):
                    word = <uint64_t>lanes.state[lane][0] << 32 | lanes.state[lane][1]
                    messages[lane].hash[0] = swap_bytes(word)
        messages += used
        count -= used
