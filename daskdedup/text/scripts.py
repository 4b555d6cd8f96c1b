"""The scripts that are written without spaces, and how to tell that a text is in one."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from daskdedup.text import unicode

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

SAMPLED_CHARACTERS = 2000  # of each text

# The scripts that are written without spaces, by the code of their main language.
UNSPACED = {
    "cmn_Hani": r"\p{Han}",
    "jpn_Jpan": r"[\p{Hiragana}\p{Katakana}]",
    "tha_Thai": r"\p{Thai}",
    "lao_Laoo": r"\p{Lao}",
    "khm_Khmr": r"\p{Khmer}",
    "mya_Mymr": r"\p{Myanmar}",
    "bod_Tibt": r"\p{Tibetan}",
}
_SPACED = "spaced"


@cache
def _scripts() -> NDArray[np.uint8]:
    """A number for each code point: 0 if it is no letter, and 1 if its script uses spaces.

    The scripts of UNSPACED follow from 2, in their order.
    """
    table = np.zeros(unicode.CODE_POINTS, np.uint8)
    for number, pattern in enumerate([r"\p{L}", *UNSPACED.values()], 1):
        table[unicode.to_codes(unicode.matching(pattern))] = number
    return table


def _vote(text: str) -> str | None:
    """The language code of the text's main script, if that script is written without spaces.

    Otherwise it is `_SPACED`, or None if the text has no letters.
    """
    codes = unicode.to_codes(text[:SAMPLED_CHARACTERS])
    _, spaced, *rest = np.bincount(_scripts()[codes], minlength=2 + len(UNSPACED)).tolist()
    counts = Counter(dict(zip(UNSPACED, rest, strict=True)))
    if counts["jpn_Jpan"] * 10 > counts["cmn_Hani"]:  # Japanese mixes its kana with Han
        counts["jpn_Jpan"] += counts.pop("cmn_Hani")
    # A character of these scripts says about as much as two letters.
    if 2 * counts.total() > spaced:
        return counts.most_common(1)[0][0]
    return _SPACED if spaced else None


def unspaced_language(sample: Iterable[str | None]) -> str | None:
    """The language code to suggest if most texts are in a script without spaces, or else None.

    Texts without letters do not count.
    """
    votes = Counter(filter(None, map(_vote, filter(None, sample))))
    spaced = votes.pop(_SPACED, 0)
    return votes.most_common(1)[0][0] if votes.total() > spaced else None
