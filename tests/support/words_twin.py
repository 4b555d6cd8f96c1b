"""The words that are found without a language, written the slow and obvious way."""

import unicodedata
from dataclasses import asdict
from itertools import pairwise

from datatrove.utils import text as datatrove

from daskdedup.text.words import IDEOGRAPHS, SEPARATORS, UNSPACED_LETTERS
from support.sketches_twin import GOLDEN, scramble


def eighths_cut(char, symbols):
    if symbols and unicodedata.category(char)[0] in "PS":
        return 8
    for eighths, blocks in (5, IDEOGRAPHS), (3, UNSPACED_LETTERS):
        if char > "\x7f" and any(first <= ord(char) <= last for first, last in blocks):
            return eighths
    return 0


def split_words(text, config, symbols=False):
    text = datatrove.simplify_text(text, datatrove.TextNormConfig(**asdict(config)))
    words = []
    for chunk in text.translate(dict.fromkeys(map(ord, SEPARATORS), " ")).split():
        if chunk.isascii() and not symbols:
            words.append(chunk)
            continue
        words.append(chunk[0])
        for before, after in pairwise(chunk):
            eighths = eighths_cut(after, symbols)
            drawn = scramble((ord(before) << 32 | ord(after)) * GOLDEN) >> 61
            if eighths != eighths_cut(before, symbols) or drawn < eighths:
                words.append("")
            words[-1] += after
    return words
