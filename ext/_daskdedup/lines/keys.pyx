"""Which lines Data-Juicer compares, and by what key."""

import string

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp

from _daskdedup.common.buffers cimport (
    Buffer, Strings, append_int, release, reserve, strings_of, to_numpy, to_strings
)
from _daskdedup.common.utf8 cimport Char, Text, decode, is_continuation, is_decimal, is_space, strip
from _daskdedup.common.xxh cimport XXH3_128bits, XXH128_hash_t
from _daskdedup.lines.newlines cimport line_at


cdef struct Rules:
    int64_t min_line_length
    bint skip_brackets
    bint skip_markdown_headers
    bint skip_latex_env
    bint skip_html_tags


cdef struct Row:
    uint64_t high, low, document, line


cdef inline bint is_shorter(Text line, int64_t chars) noexcept nogil:
    if line.end - line.start >= 4 * chars:  # no character has more than four bytes
        return False
    while line.start < line.end:
        chars -= not is_continuation(line.start[0])
        line.start += 1
    return chars > 0


cdef inline bint is_brackets(Text line) noexcept nogil:
    while line.start < line.end and line.start[0] in b"{}[]();":
        line.start += 1
    return line.start == line.end


cdef inline bint starts_with(Text line, const char* prefix, int size) noexcept nogil:
    return line.end - line.start >= size and memcmp(line.start, prefix, size) == 0


cdef inline bint is_tag_letter(uint32_t code) noexcept nogil:
    # Data-Juicer's [a-z] ignores case, so it also matches İ, ı, ſ and the Kelvin sign.
    return c"a" <= code | 0x20 <= c"z" or code in (0x130, 0x131, 0x17F, 0x212A)


cdef inline bint is_tag(Text line) noexcept nogil:
    if not starts_with(line, "<", 1):
        return False
    line.start += 1 + starts_with(line, "</", 2)
    if line.start == line.end or not is_tag_letter(decode(line.start, line.end).code):
        return False
    return memchr(line.start, c">", line.end - line.start - 1) == NULL


cdef inline bint is_spared(Text line, const Rules* rules) noexcept nogil:
    return (
        is_shorter(line, rules.min_line_length)
        or rules.skip_brackets and is_brackets(line)
        or rules.skip_markdown_headers and starts_with(line, "#", 1)
        or rules.skip_latex_env and (starts_with(line, "\\begin{", 7) or starts_with(line, "\\end{", 5))
        or rules.skip_html_tags and is_tag(line)
    )


cdef int digest_text(
    Strings texts, Strings keys, int64_t i, uint64_t document, const Rules* rules, Buffer* out
) except -1 nogil:
    cdef const uint8_t* end = texts.data + texts.offsets[i + 1]
    cdef const uint8_t* keys_end = keys.data + keys.offsets[i + 1]
    cdef Text line = line_at(texts.data + texts.offsets[i], end)
    cdef Text key = line_at(keys.data + keys.offsets[i], keys_end)
    cdef bint same = line.start == key.start and end == keys_end
    cdef Text bare
    cdef XXH128_hash_t digest
    cdef uint64_t number = 0
    while True:
        bare = strip(line.start, line.end)
        if not is_spared(bare, rules):
            if not same:
                bare = strip(key.start, key.end)
            digest = XXH3_128bits(bare.start, bare.end - bare.start)
            reserve(out, sizeof(Row))
            (<Row*>(out.data + out.size))[0] = Row(digest.high64, digest.low64, document, number)
            out.size += sizeof(Row)
        if line.end == end or key.end == keys_end:
            return 0
        line = line_at(line.end + 1, end)
        key = line if same else line_at(key.end + 1, keys_end)
        number += 1


def digest_lines(texts, keys, const uint64_t[:] documents, config):
    """A row `[high, low, document, line]` for each line that the LineDedupConfig does not spare.

    `keys` has the same texts in the form in which they are compared, line for line. `high` and
    `low` are the XXH3-128 of the stripped line in `keys`.
    """
    cdef Strings view = strings_of(texts), key_view = strings_of(keys)
    if not view.count == key_view.count == len(documents):
        raise ValueError("each text needs its keys and its number")
    cdef Rules rules = vars(config)
    cdef Buffer out = Buffer(NULL, 0, 0)
    cdef int64_t i
    try:
        with nogil:
            for i in range(view.count):
                digest_text(view, key_view, i, documents[i], &rules, &out)
        return to_numpy(&out, np.uint64).reshape(-1, 4)
    finally:
        release(&out)


cdef uint8_t[128] PLAIN_ASCII = [
    chr(code) == "\n" or not (chr(code).isspace() or chr(code) in string.digits + string.punctuation)
    for code in range(128)
]


cdef inline uint8_t* copy_plain(const uint8_t* at, const uint8_t* end, uint8_t* out) noexcept nogil:
    cdef Char found
    cdef int i
    while at < end:
        if at[0] < 0x80:
            out[0] = at[0]  # written in any case, which saves a branch that cannot be predicted
            out += PLAIN_ASCII[at[0]]
            at += 1
            continue
        found = decode(at, end)
        if not (is_space(found.code) or is_decimal(found.code)):
            for i in range(found.size):
                out[i] = at[i]
            out += found.size
        at += found.size
    return out


def drop_special(texts):
    """The texts without decimal digits, ASCII punctuation, and whitespace other than newlines."""
    cdef Strings view = strings_of(texts)
    cdef Buffer data = Buffer(NULL, 0, 0), offsets = Buffer(NULL, 0, 0)
    cdef int64_t i
    try:
        with nogil:
            reserve(&data, view.offsets[view.count] - view.offsets[0])
            append_int(&offsets, 0)
            for i in range(view.count):
                data.size = copy_plain(
                    view.data + view.offsets[i], view.data + view.offsets[i + 1], data.data + data.size
                ) - data.data
                append_int(&offsets, data.size)
        return to_strings(&data, &offsets)
    finally:
        release(&data)
        release(&offsets)
