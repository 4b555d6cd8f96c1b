"""The kinds of lines, the blocks and the gaps of a text, in plain Python.

Positions count characters.
"""

import re
from itertools import accumulate
from typing import NamedTuple

STOPS = ".!?…‼⁇⁈⁉。！？｡．\u037e։؟۔܂।॥།။።፧᙮។៕᠃᱾꓿꘎꯫"
CLOSERS = "\"')]*_»«’”“」』）"
COLONS, COMMAS, CODE_ENDS = tuple(":："), tuple(",，、،"), tuple(";{}([\\")
UNFIT, BETWEEN_WORDS, DOUBTFUL, BREAK = range(4)

MARKER = r"(?:[-+*]|[0-9]{1,9}[.)])(?=[ \t])"
MARGIN = re.compile(rf"(?:[ \t>]|{MARKER})*")
FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}")
TABLE_RULE = re.compile(r"(?=.*-)(?=.*\|)[ \t|:-]+")
GAP = re.compile(
    rf"\s+|\A|(?<!\s)\Z|(?:(?<=[。！？｡])|(?<=[。！？｡]”))(?=“|[^{re.escape(STOPS + CLOSERS)}])"
)


class Gap(NamedTuple):
    start: int
    stop: int
    rating: int


def columns(margin):
    return len(margin.expandtabs(4))


def indentation(line):
    return columns(re.match("[ \t]*", line)[0])


def has_stop(text):
    bare = text.rstrip(CLOSERS)
    return len(text) - len(bare) <= 4 and bare.endswith(tuple(STOPS))


def is_list_item(line):
    return bool(re.match(f"{MARKER}|[•·–]", line))


def is_code(line):
    return not line.startswith("//") and bool(
        line.endswith(CODE_ENDS)
        or " = " in line
        or re.match("import |from(?= ).* import ", line)
        or re.search(r"[a-zA-Z0-9]\(.*\):?\Z", line)
    )


def end_of_fence(lines, first, in_item=False):
    """The last line of the fenced block that opens in this line, or None if none does."""
    margin = MARGIN.match(lines[first])[0]
    if not (fence := FENCE.match(lines[first], len(margin))):
        return None
    for at in range(first + 1, len(lines)):
        own = re.match("[ \t>]*", lines[at])[0]
        rest = lines[at][len(own) :].strip()
        if own.count(">") < margin.count(">"):
            return at - 1
        if in_item and columns(own) < 2 and rest:
            break
        aligned = own.count(">") == margin.count(">") and columns(own) < columns(margin) + 4
        if aligned and rest.startswith(fence[0]) and not rest.strip(fence[0][0]):
            return at
    return len(lines) - 1


def end_of_table(lines, first):
    """The last line of the table that starts in this line, or None if none does."""
    line, last = lines[first], first
    has_rule = any(TABLE_RULE.fullmatch(x.lstrip("> \t").strip()) for x in lines[first : first + 2])
    if "|" not in line or not (has_rule or re.match(r"\|.*\|", line[MARGIN.match(line).end() :])):
        return None
    while last + 1 < len(lines) and "|" in lines[last + 1] and not end_of_fence(lines, last + 1):
        last += 1
    return last


def blocks(text):
    """The start and the stop of each fenced block and table, without the whitespace around it."""
    lines = text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    found, at, item = {}, 0, None
    while at < len(lines):
        if lines[at].strip() and indentation(lines[at]) < 2:
            item = at if MARGIN.match(lines[at])[0].strip(" \t>") else None
        last = end_of_fence(lines, at, item is not None)
        last = end_of_table(lines, at) if last is None else last
        if last is not None:
            start, stop = starts[at if item is None else item], starts[last + 1] - 1
            part = text[start:stop]
            found[stop - len(part.lstrip())] = start + len(part.rstrip())
        at = (at if last is None else last) + 1
    return list(found.items())


def touches(spans, at):
    return any(start <= at <= stop for start, stop in spans)


def ends_sentence(before, following, same_line):
    """Whether a sentence surely ends between the text `before` a gap and the character after it."""
    if not has_stop(before) or following in STOPS:
        return False
    if not (found := re.search(r"[^\W_]{1,7}(?=\.\Z)", before)):
        return not following.islower()
    word, rest = found[0], before[: found.start()]
    if following.islower():
        return len(word) == 7 and word[0].islower()
    if word[0].isdecimal():
        return len(word) > 2 or not same_line or bool(re.search(r"[^\W_]{4} ?\Z", rest))
    if len(word) <= 2 and rest.endswith("."):
        return False
    if word[0].isupper():
        return len(word) > (4 if same_line else 3)
    if word[0].islower() and following.isdecimal():
        return len(word) > 4
    if word[0].islower() and len(word) == 2 and same_line:
        return word[0].isascii() and bool(set(word) & set("aeiouy"))
    return len(word) > 1 or not same_line


def is_quoting(before):
    mark = re.search('["“”「」『』](?=[^"“”「」『』]*\\Z)', before)
    if not mark or len(before[mark.end() :].encode()) >= 300:
        return False
    return bool(re.search(r'(?:[「『]|(?:\A|[\s:：])["“])\Z', before[: mark.end()]))


def is_within_code(before, gap, following):
    indented = indentation(gap.rpartition("\n")[2]) > 0
    return following in "})]" or (indented and (before.endswith(CODE_ENDS) or following.islower()))


def rate(text, start, stop, spans):
    """How good a place the gap `text[start:stop]` is for a cut. `spans` are the text's blocks."""
    if start == 0 or stop == len(text):
        return BREAK
    if any(first < start < last for first, last in spans):
        return UNFIT
    if touches(spans, start) or touches(spans, stop):
        return BREAK
    before, gap, after = text[max(start - 101, 0) : start], text[start:stop], text[stop : stop + 11]
    if "\n" not in gap and after.startswith(("|", ">", "```", "~~~")):
        return UNFIT
    if ends_sentence(before, after[0], "\n" not in gap):
        return (
            DOUBTFUL if "\n" not in gap and is_quoting(text[max(start - 302, 0) : start]) else BREAK
        )
    if "\n" not in gap:
        if all("\u0e01" <= char <= "\u0eff" for char in (before[-1], after[0])):
            return BREAK
        return DOUBTFUL if has_stop(before) else BETWEEN_WORDS
    width, indented = len(before.rpartition("\n")[2]), indentation(gap.rpartition("\n")[2])
    if before.endswith(COLONS + COMMAS) or is_within_code(before, gap, after[0]):
        return DOUBTFUL
    if gap.count("\n") > 1 or is_list_item(after):
        return BREAK
    if indented >= 2:
        return DOUBTFUL
    if width > 100:
        return BREAK
    return DOUBTFUL if after[0].islower() or (width >= 30 and not indented) else BREAK


def gaps(text):
    spans = blocks(text)
    return [Gap(*gap.span(), rate(text, *gap.span(), spans)) for gap in GAP.finditer(text)]
