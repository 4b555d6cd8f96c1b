"""Words as hashes, found without a language label.

Words end at whitespace. Scripts that are written without it are cut into clusters, on average of
1.6 ideographs or 2.7 letters. Real words are about as long, so a threshold means the same as it
does with the language's tokenizer. With single characters, texts would seem more alike.
"""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _daskdedup.tokenize.word_hashes import Role, hash_each, split_and_hash
from daskdedup.config import TextNormConfig
from daskdedup.text import unicode
from daskdedup.text.normalize import to_simplify
from daskdedup.text.tokenizer import Pieces

# First and last code points. They are whole blocks, so that a new Unicode version moves no cut.
IDEOGRAPHS = [
    (0x2E80, 0x2FDF),  # radicals
    (0x3005, 0x3007),  # 々, 〆 and 〇
    (0x3400, 0x9FFF),
    (0xA000, 0xA4CF),  # Yi
    (0xF900, 0xFAFF),
    (0x17000, 0x18D7F),  # Tangut and Khitan
    (0x20000, 0x3FFFF),
]
UNSPACED_LETTERS = [
    (0x0E00, 0x0EFF),  # Thai and Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x1950, 0x19DF),  # Tai Le and New Tai Lue
    (0x1A00, 0x1AAF),  # Buginese and Tai Tham
    (0x1B00, 0x1B7F),  # Balinese
    (0x3040, 0x312F),  # Hiragana, Katakana and Bopomofo
    (0x31F0, 0x31FF),  # more Katakana
    (0xA980, 0xA9FF),  # Javanese, and more Myanmar
    (0xAA60, 0xAADF),  # more Myanmar, and Tai Viet
    (0xFF66, 0xFF9F),  # half-width Katakana
]
# What stands for a space: the zero-width one, Tibetan's two syllable marks, and Ethiopic's.
SEPARATORS = "\u200b\u0f0b\u0f0c\u1361"


def hash_words(
    texts: pa.LargeStringArray, norm_config: TextNormConfig, symbols: bool
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """A hash of each word of the normalised texts, and where each text's hashes start.

    With `symbols`, each symbol or punctuation mark is a word of its own. There must be no nulls.
    """
    return split_and_hash(*to_simplify(texts, norm_config), _roles(symbols))


def hash_characters(
    texts: pa.LargeStringArray, norm_config: TextNormConfig
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """As `hash_words`, but in a script without spaces each character is a word."""
    return split_and_hash(*to_simplify(texts, norm_config), _character_roles())


def has_unspaced(texts: pa.LargeStringArray) -> NDArray[np.bool_]:
    """Whether each text has a character of a script without spaces."""
    blocks = "".join(f"{chr(first)}-{chr(last)}" for first, last in IDEOGRAPHS + UNSPACED_LETTERS)
    return np.asarray(pc.match_substring_regex(texts, f"[{blocks}]"))


def hash_pieces(pieces: Pieces) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """A hash of each word that a tokenizer has found, and where each text's hashes start."""
    return hash_each(pieces.strings), pieces.starts


@cache
def _roles(symbols: bool) -> NDArray[np.uint8]:
    roles = np.full(unicode.CODE_POINTS, Role.LETTER, np.uint8)
    for role, blocks in (Role.IDEOGRAPH, IDEOGRAPHS), (Role.UNSPACED, UNSPACED_LETTERS):
        for first, last in blocks:
            roles[first : last + 1] = role
    if symbols:
        roles[unicode.to_codes(unicode.in_category("P") + unicode.in_category("S"))] = Role.ALONE
    roles[unicode.to_codes(unicode.whitespace() + SEPARATORS)] = Role.GAP
    return roles


@cache
def _character_roles() -> NDArray[np.uint8]:
    roles = _roles(False).copy()
    roles[np.isin(roles, [Role.IDEOGRAPH, Role.UNSPACED])] = Role.ALONE
    return roles
