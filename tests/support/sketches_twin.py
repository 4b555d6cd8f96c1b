"""The kernels of checked MinHash, written the slow and obvious way."""

from itertools import pairwise

import numpy as np

WORD = 2**64
GOLDEN = 0x9E3779B97F4A7C15


def ragged(documents):
    values = np.array([value for document in documents for value in document], np.uint64)
    return values, np.cumsum([0, *map(len, documents)])


def runs(values, starts):
    return [values[start:end].tolist() for start, end in pairwise(starts)]


def fold(a, b):
    high, low = divmod(a * b, WORD)
    return high ^ low


def scramble(value):
    value %= WORD
    value = (value ^ value >> 32) * 0xD6E8FEB86659FD93 % WORD
    return value ^ value >> 32


def shingle(words, n):
    windows = (words[i : i + n] for i in range(len(words) - n + 1))
    return [scramble(sum(w * GOLDEN**i for i, w in enumerate(each[::-1]))) for each in windows]


def band_keys(shingles, buckets, hashes, seed):
    size = buckets * hashes
    bins = [WORD - 1] * size
    for turn in range(2 * size):
        for each in set(shingles):
            state = (each + scramble(seed) + turn * GOLDEN) % WORD
            drawn = fold(state, state ^ 0xE7037ED1A0B428DB)
            place = drawn * size // WORD if turn < size else turn - size
            bins[place] = min(bins[place], turn << 44 | drawn % 2**44)
    keys = list(range(buckets))
    for place, value in enumerate(bins):
        keys[place // hashes] = scramble(keys[place // hashes] + value)
    return keys


def jaccard(left, right):
    return len({*left} & {*right}) / max(len({*left, *right}), 1)


def summary(shingles):
    size = len(shingles)
    if size <= 336:
        width = 4 if size <= 168 else 3 if size <= 224 else 2
        body = b"".join(each.to_bytes(8, "little")[-width:] for each in sorted(shingles))
        body += bytes(-len(body) % 8)
    else:
        bits = 0
        for each in shingles:
            if size <= 4096 or each <= (WORD - 1) // size * 4096:
                bits ^= 1 << (each % 2**32 * 5376 >> 32)
        body = bits.to_bytes(672, "little")
    return [size, *np.frombuffer(body, "<u8").tolist()]


def keep_in_order(matches):
    """From and to `{(later, earlier): similarity}`."""
    verdicts, removed = {}, set()
    for document in sorted({later for later, _ in matches}):
        kept = sorted(pair for pair in matches if pair[0] == document and pair[1] not in removed)
        if kept:
            best = max(kept, key=matches.get)
            verdicts[best] = matches[best]
            removed.add(document)
    return verdicts
