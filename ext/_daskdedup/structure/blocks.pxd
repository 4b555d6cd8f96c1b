"""Finds the blocks of a text, which are its fenced blocks and its tables, in one pass.

The rules are those of Markdown, made wider so that loosely written blocks count too.
"""

from libc.stdint cimport int64_t, uint8_t

from _daskdedup.common.buffers cimport Buffer, append
from _daskdedup.common.utf8 cimport Text, strip
from _daskdedup.lines.newlines cimport line_at
from _daskdedup.structure.line_kinds cimport (
    columns, has_byte, indentation, is_blank, list_marker, starts_with
)


cdef enum:
    ITEM_COLUMNS = 2  # the least indentation of a line that continues a list item
    CODE_COLUMNS = 4  # a fence that is indented this much more than the opening one closes nothing


cdef struct Margin:
    # What opens a line before its content: spaces, the signs of block quotes, and list markers.
    const uint8_t* end
    int64_t quotes
    bint has_marker


cdef inline Margin margin_of(Text line, bint with_markers) noexcept nogil:
    cdef Margin margin = Margin(line.start, 0, False)
    cdef int marker
    while margin.end < line.end:
        if is_blank(margin.end[0]) or margin.end[0] == c">":
            margin.quotes += margin.end[0] == c">"
            margin.end += 1
            continue
        marker = list_marker(Text(margin.end, line.end)) if with_markers else 0
        if not marker:
            break
        margin.end += marker
        margin.has_marker = True
    return margin


cdef inline int64_t leading(Text text, uint8_t byte) noexcept nogil:
    """How many copies of `byte` open the text."""
    cdef const uint8_t* at = text.start
    while at < text.end and at[0] == byte:
        at += 1
    return at - text.start


cdef inline int64_t opening_fence(Text line) noexcept nogil:
    """The number of backticks or tildes with which a line opens a fenced block, or else 0."""
    line.start = margin_of(line, True).end
    if not (starts_with(line, "```") or starts_with(line, "~~~")):
        return 0
    cdef int64_t size = leading(line, line.start[0])
    if line.start[0] == c"`" and has_byte(Text(line.start + size, line.end), c"`"):
        return 0  # code within a line
    return size


cdef inline const uint8_t* end_of_fence(Text line, const uint8_t* end, bint in_item) noexcept nogil:
    """The end of the fenced block that `line` opens. Without a closing fence, that is `end`."""
    cdef Margin opening = margin_of(line, True), margin
    cdef int64_t size = opening_fence(line), width = columns(Text(line.start, opening.end)), own
    cdef Text content
    while line.end < end:
        line = line_at(line.end + 1, end)
        margin = margin_of(line, False)
        if margin.quotes < opening.quotes:  # the block quote has ended, and the block with it
            return line.start
        own = columns(Text(line.start, margin.end))
        content = strip(margin.end, line.end)
        if in_item and own < ITEM_COLUMNS and content.start < content.end:
            # Markdown ends the block here and a reader does not, so all later fences are in doubt.
            return end
        if (
            margin.quotes == opening.quotes
            and own < width + CODE_COLUMNS
            and size <= leading(content, opening.end[0]) == content.end - content.start
        ):
            return line.end
    return end


cdef inline bint is_table_rule(Text line) noexcept nogil:
    """Whether this is the line below a table's header, such as `|---|:-:|`."""
    line = strip(margin_of(line, False).end, line.end)
    cdef const uint8_t* at = line.start
    while at < line.end and at[0] in b"|-: \t":
        at += 1
    return at == line.end and has_byte(line, c"|") and has_byte(line, c"-")


cdef inline bint opens_table(Text line, const uint8_t* end) noexcept nogil:
    """Whether a line is a table's header or rule, or is a row that starts with a bar."""
    if not has_byte(line, c"|"):
        return False
    cdef Text content = Text(margin_of(line, True).end, line.end)
    return (
        starts_with(content, "|") and has_byte(Text(content.start + 1, content.end), c"|")
        or is_table_rule(line)
        or line.end < end and is_table_rule(line_at(line.end + 1, end))
    )


cdef inline const uint8_t* end_of_table(Text line, const uint8_t* end) noexcept nogil:
    """The end of the table that `line` opens, which goes on while the lines have a bar."""
    cdef Text below
    while line.end < end:
        below = line_at(line.end + 1, end)
        if not has_byte(below, c"|") or opening_fence(below):
            break
        line = below
    return line.end


cdef inline bint may_have_block(Text text) noexcept nogil:
    """Whether a text has a backtick, a tilde or a bar. The compiler vectorises this loop."""
    cdef uint8_t byte, found = 0
    cdef int64_t i
    for i in range(text.end - text.start):
        byte = text.start[i]
        found |= (byte == c"`") | (byte == c"~") | (byte == c"|")
    return found


cdef inline int find_blocks(Text text, Buffer* blocks) except -1 nogil:
    """Fill `blocks` with a `Text` for each block, in order, without the whitespace around it.

    A block within a list item starts where the item does, since it would not be a block without it.
    """
    cdef const uint8_t* at = text.start
    cdef const uint8_t* item = NULL  # the first character of the outermost list item that is open
    cdef const uint8_t* stop
    cdef Text line, bare, block
    blocks.size = 0
    if not may_have_block(text):
        return 0
    while at < text.end:
        line = line_at(at, text.end)
        at = line.end + (line.end < text.end)
        bare = strip(line.start, line.end)
        if bare.start < bare.end and indentation(line) < ITEM_COLUMNS:
            item = bare.start if margin_of(line, True).has_marker else NULL
        if opening_fence(line):
            stop = end_of_fence(line, text.end, item != NULL)
        elif opens_table(line, text.end):
            stop = end_of_table(line, text.end)
        else:
            continue
        block = strip(line.start, stop)
        if item != NULL:
            block.start = item
        if blocks.size and (<Text*>(blocks.data + blocks.size) - 1).start == block.start:
            blocks.size -= sizeof(Text)  # an earlier block of the same item, which this one covers
        append(blocks, &block, sizeof(block))
        at = stop
    return 0


cdef inline Text block_at(const Buffer* blocks, const uint8_t* at) noexcept nogil:
    """The block that starts at `at`, ends there or lies around it. If none does, two NULLs."""
    cdef const Text* found = <const Text*>blocks.data
    cdef int64_t count = blocks.size // sizeof(Text), low = 0, high = count, middle
    while low < high:
        middle = (low + high) // 2
        if found[middle].end < at:
            low = middle + 1
        else:
            high = middle
    return found[low] if low < count and found[low].start <= at else Text(NULL, NULL)


cdef inline bint touches_block(const Buffer* blocks, const uint8_t* at) noexcept nogil:
    return block_at(blocks, at).start != NULL


cdef inline bint is_within_block(const Buffer* blocks, const uint8_t* at) noexcept nogil:
    """Whether `at` lies in a block, and not at its start or its end."""
    cdef Text block = block_at(blocks, at)
    return block.start != NULL and block.start < at < block.end
