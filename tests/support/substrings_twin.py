"""The rule of `substrings`, written twice the slow way: window by window, and by a suffix array."""

from collections import Counter

import numpy as np
from pydivsufsort import divsufsort, kasai

from support import shrinking_twin


def by_brute_force(texts, size, all_copies=False, groups=None, references=(), only=False):
    """For each text, which of its bytes lie in a repeated window."""
    groups = groups or [None] * len(texts)

    def windows(text, group=None):
        data = (text or "").encode()
        return [(group, data[at : at + size]) for at in range(len(data) - size + 1)]

    seen = {window for text in references for window in windows(text)}
    counts = Counter(window for each in map(windows, texts, groups) for window in each)
    masks = []
    for text, group in zip(texts, groups, strict=True):
        masks.append(np.zeros(len((text or "").encode()), bool))
        for at, window in enumerate(windows(text, group)):
            if window in seen or (all_copies and not only and counts[window] > 1):
                masks[-1][at : at + size] = True
            if not only:
                seen.add(window)
    return masks


class SuffixArray:
    def __init__(self, texts):
        parts = [(text or "").encode() for text in texts]
        self.ends = np.cumsum([len(part) + 1 for part in parts]) - 1
        data = b"".join(part + b"\xff" for part in parts)  # no text has that byte
        self.suffixes = divsufsort(data)
        self.common = kasai(data, self.suffixes)  # with the next suffix

    def repeated(self, size, all_copies=False):
        """The same masks as `by_brute_force` gives."""
        equal = self.common >= size
        after_equal = np.roll(equal, 1)
        shared = equal | after_equal
        starts, opens = self.suffixes[shared], ~after_equal[shared]
        if not all_copies and len(starts):
            firsts = np.minimum.reduceat(starts, np.flatnonzero(opens))
            starts = starts[starts != firsts[opens.cumsum() - 1]]
        starts = starts[starts + size <= self.ends[self.ends.searchsorted(starts)]]
        edges = np.zeros(len(self.suffixes) + 1, np.int32)
        edges[starts] += 1
        edges[starts + size] -= 1
        covered = edges.cumsum(dtype=np.int32) > 0
        return [part[:-1] for part in np.split(covered, self.ends + 1)[:-1]]


def cut(text, mask, size, whole_words=True, whole_sentences=True, min_doc_bytes=200):
    """What is left of a text, how many bytes it loses, and whether it stays."""
    if not mask.any():
        return text, 0, True
    data, gone = text.encode(), np.zeros_like(mask)
    bounds = np.cumsum([0, *(len(char.encode()) for char in text)])
    repeats = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    chars = [(bounds.searchsorted(a), bounds.searchsorted(b, "right") - 1) for a, b in repeats]
    if whole_words and whole_sentences:
        chars = shrinking_twin.whole_sentences(text, chars, size)
    spaces = np.array([char.isspace() for char in text])
    after_space, before_space = bounds[1:][spaces], bounds[:-1][spaces]
    for start, stop in (bounds[list(each)] for each in chars):
        if whole_words and not whole_sentences and start > 0:
            start = min((at for at in after_space if start <= at <= start + 64), default=start)
        if whole_words and not whole_sentences and stop < len(data):
            stop = max((at for at in before_space if stop - 64 <= at <= stop), default=stop)
        gone[start:stop] = True
    left = np.frombuffer(data, np.uint8)[~gone].tobytes()
    is_scrap = whole_words and len(left) < min(min_doc_bytes, len(data) / 3)
    keep = bool(left.decode().strip()) and not is_scrap
    return left.decode(), int(gone.sum()), keep or not gone.any()
