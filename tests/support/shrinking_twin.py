"""The rules by which `lines`, `substrings` and `sentences` leave good text, in plain Python."""

import re
from itertools import accumulate, groupby, pairwise

from support.structure_twin import (
    BETWEEN_WORDS,
    BREAK,
    COLONS,
    COMMAS,
    UNFIT,
    Gap,
    blocks,
    ends_sentence,
    gaps,
    has_stop,
    indentation,
    is_code,
    is_list_item,
    is_within_code,
    rate,
    touches,
)


def size(text):
    return len(text.encode())


def is_entry(line):
    is_row = size(line) <= 200 and re.search("\t|   ", line)
    return is_list_item(line) or bool(re.match("[0-9]", line) or is_row)


def continues(lines, i, j):
    """Whether line j belongs with line i, which is the last one with text before it."""
    first, second = lines[i].strip(), lines[j].strip()
    if is_entry(second) and (first.endswith(COLONS) or is_entry(first)):
        return True
    if j > i + 1:
        return False
    if first.endswith(COLONS + COMMAS) or indentation(lines[j]) >= 4:
        return True
    if second[0].islower():
        return not ends_sentence(first, second[0], False)
    wrapped = not has_stop(first) and 30 <= len(first) <= 100
    return wrapped and (has_stop(second) or second.endswith(COLONS))


def lines_to_cut(text, frequent):
    """The numbers of the lines to cut from a text, given the numbers of its frequent lines."""
    lines, spans = text.split("\n"), blocks(text)
    stops = accumulate(len(line) + 1 for line in lines)
    bare = {i: line.strip() for i, line in enumerate(lines) if line.strip()}
    in_block = [
        touches(spans, stop - 1 - len(line.lstrip()))
        for line, stop in zip(lines, stops, strict=True)
    ]
    code = {i for i, line in bare.items() if is_code(line) and not in_block[i]}
    may_go = {
        i: i in frequent
        and any(map(str.isalpha, line))
        and not (line.endswith(COLONS) or in_block[i] or i in code)
        for i, line in bare.items()
    }
    filled, rare = list(bare), [i for i in bare if i not in frequent]
    if rare and bare[filled[0]].isupper() and len(bare[filled[0]].split()) >= 4:
        may_go |= dict.fromkeys(filled[:2], False)
    for i, j in pairwise(filled):
        may_go[j] &= may_go[i] or not continues(lines, i, j)
    for j, i in pairwise(filled[::-1]):
        may_go[i] &= may_go[j] or not continues(lines, i, j)
    prose = [i for i in rare if size(bare[i]) >= 80 and has_stop(bare[i])]

    def goes(run):
        beside = [i for i in filled if i < run[0]][-1:] + [i for i in filled if i > run[-1]][:1]
        total = sum(size(bare[i]) for i in run)
        if total < 100 and code.intersection(beside):
            return False
        if len(beside) < 2:
            return True
        if all(in_block[i] for i in beside):
            return False
        amid_prose = prose and prose[0] < run[0] < prose[-1]
        return len(run) > 2 or (len(run) == 2 and (total >= 30 or not amid_prose))

    runs = (list(run) for may, run in groupby(filled, may_go.get) if may)
    return [i for run in runs if goes(run) for i in run]


def ends_of_cut(text, start, stop, found, spans, least):
    """The gaps between which a repeat is cut, or None. `found` are all the gaps of the text."""
    part = text[start:stop]
    start, stop = stop - len(part.lstrip()), start + len(part.rstrip())
    for first, last in spans:
        start = last if first < start < last else start
        stop = first if first < stop < last else stop
    if start >= stop:
        return None
    inside = [gap for gap in found if start <= gap.stop and gap.start <= stop and gap.rating]
    near_start = (gap for gap in inside if size(text[start : gap.start]) <= 1000)
    near_stop = (gap for gap in inside[::-1] if size(text[gap.stop : stop]) <= 1000)
    left = max(near_start, key=lambda gap: gap.rating, default=Gap(start, start, UNFIT))
    right = max(near_stop, key=lambda gap: gap.rating, default=Gap(stop, stop, UNFIT))
    if left.rating != BREAK:
        end = next(gap for gap in found if gap.stop >= start and gap.rating == BREAK)
        has_sentences = end.stop < len(text) or has_stop(text[: end.start])
        if has_sentences and size(text[start : end.start]) <= 1000:
            return None
    if UNFIT in (left.rating, right.rating) and size(text[start:stop]) <= 1000:
        return None
    return (left, right) if size(text[left.stop : right.start]) >= least else None


def whole_sentences(text, repeats, min_bytes=1):
    """The ranges of characters to cut from a text, given its repeated ones."""
    found, spans, joined = gaps(text), blocks(text), []
    ends = (ends_of_cut(text, *each, found, spans, max(min_bytes // 3, 1)) for each in repeats)
    for left, right in filter(None, ends):
        if joined and joined[-1][1].start == left.start:
            left = joined.pop()[0]
        joined.append((left, right))
    for left, right in joined:
        before, after = (text.count("\n", gap.start, gap.stop) for gap in (left, right))
        own_line, next_line = (text.rfind("\n", *gap[:2]) + 1 or gap.stop for gap in (left, right))
        if left.start == 0:
            yield 0, len(text) if right.stop == len(text) else next_line
        elif right.stop == len(text):
            yield left.start, right.start
        elif touches(spans, left.start) and touches(spans, right.stop):
            yield own_line, right.start
        elif before > after or right.start == right.stop:
            yield own_line if after else left.stop, next_line
        else:
            yield left.start, right.start


def sentences_to_cut(sentences, repeated, trusted):
    """The numbers of the sentences to cut, given all those of a text and a flag for each."""
    text = "".join(sentences)
    spans = blocks(text)
    bounds = [
        (len(text[:at].rstrip()), len(text) - len(text[at:].lstrip()))
        for at in [0, *accumulate(map(len, sentences))]
    ]

    def may_cut_at(start, stop):
        if start == 0 or stop == len(text):
            return True
        if trusted:
            return not any(first < start < last for first, last in spans)
        if start == stop and text[start - 1 : start + 1].isascii():
            return False
        before, gap, rating = text[:start], text[start:stop], rate(text, start, stop, spans)
        if rating in (UNFIT, BETWEEN_WORDS):
            return False
        if "\n" in gap:
            return not is_within_code(before, gap, text[stop])
        line = before.rpartition("\n")[2]
        return not re.fullmatch(r"(?=.*[0-9])([A-Z](?=\.))?[0-9. \t]{1,16}", line)

    def crowds_block(left, right):
        if left[0] == 0 or right[1] == len(text) or not touches(spans, left[0]):
            return False
        needed = 2 if touches(spans, right[1]) else min(text.count("\n", *left), 2)
        return text.count("\n", *right) < needed

    for goes, numbers in groupby(range(len(sentences)), repeated.__getitem__):
        run = list(numbers) if goes else []
        while run and not may_cut_at(*bounds[run[-1] + 1]):
            run.pop()
        while run and (
            not may_cut_at(*bounds[run[0]]) or crowds_block(bounds[run[0]], bounds[run[-1] + 1])
        ):
            run.pop(0)
        yield from run
