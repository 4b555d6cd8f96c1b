"""Words as hashes, found without a language label.

Words end at whitespace. Scripts that are written without it are cut into clusters, on average of
1.6 ideographs or 2.7 letters. Real words are about as long, so a threshold means the same as it
does with the language's tokenizer. With single characters, texts would seem more alike.
"""

from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.tokenize.word_hashes import Role, hash_each, split_and_hash
from daskdedup.text import unicode
from daskdedup.text.normalize import Normalizer
from daskdedup.text.scripts import IDEOGRAPHS, UNSPACED_LETTERS
from daskdedup.text.tokenizer import Pieces

# What stands for a space: the zero-width one, Tibetan's two syllable marks, and Ethiopic's.
SEPARATORS = "\u200b\u0f0b\u0f0c\u1361"


def hash_words(
    texts: pa.LargeStringArray, normalizer: Normalizer, symbols: bool
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """A hash of each word of the normalised texts, and where each text's hashes start.

    With `symbols`, each symbol or punctuation mark is a word of its own. There must be no nulls.
    """
    roles = _roles(symbols, normalizer.as_datatrove)
    spaced = normalizer.config.norm_whitespace and not symbols
    return split_and_hash(*normalizer.before_rewriting(texts), roles, spaced)


def hash_pieces(pieces: Pieces) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """A hash of each word that a tokenizer has found, and where each text's hashes start."""
    return hash_each(pieces.strings), pieces.starts


@cache
def _roles(symbols: bool, as_datatrove: bool) -> NDArray[np.uint8]:
    roles = np.full(unicode.CODE_POINTS, Role.LETTER, np.uint8)
    for role, blocks in (Role.IDEOGRAPH, IDEOGRAPHS), (Role.UNSPACED, UNSPACED_LETTERS):
        for first, last in blocks:
            roles[first : last + 1] = role
    # With datatrove's rules a word may still end before a mark, as it did in the indexes of 0.2.0.
    if not as_datatrove:
        roles[unicode.to_codes(unicode.in_category("Mn"))] = Role.MARK
    if symbols:
        roles[unicode.to_codes(unicode.in_category("P") + unicode.in_category("S"))] = Role.ALONE
    roles[unicode.to_codes(unicode.whitespace() + SEPARATORS)] = Role.GAP
    return roles
