"""Says whether an edit broke a fenced block or a table, as markdown-it reads them."""

from collections import Counter
from itertools import takewhile

from markdown_it import MarkdownIt

PARSER = MarkdownIt("commonmark").enable("table").disable("inline")


def blocks_of(text):
    """Count the fenced blocks and the tables of a text, each as a tuple of its stripped lines.

    Markdown lets a table run on through any lines up to a blank one. Only those with a bar count.
    """
    if not any(sign in text for sign in ("```", "~~~", "|")):
        return Counter()
    lines, found = text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), Counter()
    for token in PARSER.parse(text):
        if token.type in ("fence", "table_open"):
            own = lines[slice(*token.map)]
            if token.type == "table_open":
                own = own[:2] + list(takewhile(lambda line: "|" in line, own[2:]))
            found[tuple(filter(None, map(str.strip, own)))] += 1
    return found


def is_broken(before, after):
    """Whether the edited text has a block that the original lacks, or a part of a block.

    A block may be cut whole. One that is no longer a block, but still has lines there, is broken.
    """
    old, new = blocks_of(before), blocks_of(after)
    if new - old:
        return True
    lost = Counter(line for block in (old - new).elements() for line in block)
    had, has = (Counter(map(str.strip, text.split("\n"))) for text in (before, after))
    return any(has[line] > had[line] - count for line, count in lost.items())
