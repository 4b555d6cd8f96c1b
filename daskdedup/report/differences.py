"""Finds where two texts differ, lazily, so that a huge pair costs little more than comparing it.

Equal text is skipped by bisection. After a difference, the nearest anchor is found, which is a
short string that both texts have. Only the text before that anchor is compared word by word.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby

import regex

from daskdedup.methods.core.examples import Stretch
from daskdedup.report.excerpts import WORD_CHARS
from daskdedup.text.scripts import UNSPACED

# The farther an anchor is sought, the longer it must be, or a URL or a rule would match by chance.
ANCHOR_CHARS, LONGEST_ANCHOR = 32, 128
PROBES = 16  # anchors tried at each reach
COMPARED_CHARS = 1500  # of one difference, since difflib takes quadratic time

# Words and numbers are never split, which would break the joining of letters. Scripts without
# spaces are compared character by character, each with its marks.
_LETTER = rf"(?:[\w--[{''.join(UNSPACED.values())}]]|(?<=\d)[.,](?=\d))"
_TOKEN = regex.compile(rf"{_LETTER}+| +|\X", regex.V1)
_WITHIN_TOKEN = regex.compile(rf"(?<={_LETTER}){_LETTER}|[\p{{M}}\u200d]|(?<=\u200d)", regex.V1)


def differences(a: str, b: str) -> Iterator[Stretch]:
    """Yield pairs `(part of a, part of b)` that cover both texts, equal and unequal by turns."""
    for _, run in groupby(_stretches(a, b), lambda stretch: stretch[0] == stretch[1]):
        left, right = zip(*run, strict=True)
        yield "".join(left), "".join(right)


def _stretches(a: str, b: str) -> Iterator[Stretch]:
    i = j = 0
    while i < len(a) or j < len(b):
        same = _equal_length(a, i, b, j)
        same -= _to_boundary(a, i + same, b, j + same, range(0, -min(same, WORD_CHARS) - 1, -1))
        if same:
            yield a[i : i + same], b[j : j + same]
        i, j = i + same, j + same
        next_i, next_j = _in_step(a, i, b, j)
        yield from _by_words(a[i:next_i], b[j:next_j])
        i, j = next_i, next_j


def _equal_length(a: str, i: int, b: str, j: int) -> int:
    """How many characters agree from `a[i]` and `b[j]` on."""
    length, step, most = 0, 2**16, min(len(a) - i, len(b) - j)
    while step:
        if length + step <= most and a.startswith(b[j + length : j + length + step], i + length):
            length += step
        else:
            step //= 2
    return length


def _to_boundary(a: str, i: int, b: str, j: int, shifts: range) -> int:
    """The distance from `a[i]` and `b[j]` to a place that splits no word in either text.

    It is the size of the first of `shifts` that leads to such a place, or 0 if none does.
    """
    for shift in shifts:
        if not (_WITHIN_TOKEN.match(a, i + shift) or _WITHIN_TOKEN.match(b, j + shift)):
            return abs(shift)
    return 0


def _in_step(a: str, i: int, b: str, j: int) -> tuple[int, int]:
    """The nearest positions after `a[i]` and `b[j]` from which the texts agree again.

    If there are none, the lengths of the texts are returned.
    """
    reach = 2 * ANCHOR_CHARS
    while reach < 8 * max(len(a) - i, len(b) - j):
        found = [*_anchors(a, i, b, j, reach), *(at[::-1] for at in _anchors(b, j, a, i, reach))]
        if found:
            next_i, next_j = min(found, key=sum)
            back = _equal_length(a[i:next_i][::-1], 0, b[j:next_j][::-1], 0)
            next_i, next_j = next_i - back, next_j - back
            ahead = _to_boundary(a, next_i, b, next_j, range(WORD_CHARS))
            return next_i + ahead, next_j + ahead
        reach *= 4
    return len(a), len(b)


def _anchors(a: str, i: int, b: str, j: int, reach: int) -> Iterator[tuple[int, int]]:
    """Yield the positions in `a` and `b` of some short strings that both texts have.

    Only those within `reach` characters after `i` and `j` are sought.
    """
    size = max(min(reach // 64, (len(a) - i) // 2, LONGEST_ANCHOR), ANCHOR_CHARS)
    for at in range(i, min(i + reach, len(a) - size + 1), reach // PROBES):
        if (found := b.find(a[at : at + size], j, j + reach + size)) >= 0:
            yield at, found


def _by_words(a: str, b: str) -> Iterator[Stretch]:
    left, right = _TOKEN.findall(a[:COMPARED_CHARS]), _TOKEN.findall(b[:COMPARED_CHARS])
    for _, i, next_i, j, next_j in SequenceMatcher(str.isspace, left, right).get_opcodes():
        yield "".join(left[i:next_i]), "".join(right[j:next_j])
    if max(len(a), len(b)) > COMPARED_CHARS:
        yield a[COMPARED_CHARS:], b[COMPARED_CHARS:]
