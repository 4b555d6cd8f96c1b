"""The rules of the Indic NLP Library 0.92 (Anoop Kunchukuttan), and of UrduHack for sentences.

The word lists are theirs, both under the MIT licence.
"""

import string
from collections import defaultdict
from collections.abc import Iterable
from itertools import product

import pyarrow as pa

from _daskdedup.sentences.indic import IndicSplitter
from _daskdedup.sentences.urdu import UrduSplitter
from _daskdedup.tokenize.indic import split_words
from daskdedup.text import unicode
from daskdedup.text.located import LocatingTokenizer
from daskdedup.text.tokenizer import Pieces

# In the library's pattern the backslash acts as an escape, so it is no punctuation mark there.
ASCII_PUNCTUATION = string.punctuation.replace("\\", "")
INDIC_PUNCTUATION = "\u0964\u0965\u1c7e\u1c7f\uaaf0\uaaf1\uabeb\uabec\uabed\uabee\uabef"
URDU_PUNCTUATION = "\u0609\u060a\u060c\u061e\u066a\u066b\u066c\u066d\u06d4"

USE_DANDA = {"as", "bn", "hi", "ne", "or", "pa", "sa"}

# Besides single letters: the names of Latin letters, and titles.
ABBREVIATIONS = """
    आइ आई आर आर् ऎक्स ऎक्स् ऎच ऎच् ऎन ऎन् ऎफ ऎफ् ऎम ऎम् ऎल ऎल् ऎस ऎस् एक्स एक्स् एच एच् एन एन् एफ एफ्
    एम एम् एल एल् एस एस् कॆ के क्यु क्यू जि जी जॆ जे जेड जेड् \u095bेड \u095bेड् टि टी डब्ल्यु डब्ल्यू डि डी
    पि पी बि बी यु यू वाय वाय् वि वी व्हि व्ही सि सी कु चि डॉ श्री सौ
"""
LETTERS = [*map(chr, range(0x904, 0x93A)), "ॠ", "ॡ"]

# For each language, the first code point of its Unicode block, and the Devanagari counterpart of
# each character in it. All blocks but Sinhala's have Devanagari's layout. "_" means no counterpart.
DEVANAGARI = "".join(map(chr, range(0x900, 0x970)))
BLOCKS = {
    "as": (0x980, DEVANAGARI),
    "bn": (0x980, DEVANAGARI),
    "pa": (0xA00, DEVANAGARI),
    "gu": (0xA80, DEVANAGARI),
    "or": (0xB00, DEVANAGARI),
    "ta": (0xB80, DEVANAGARI),
    "te": (0xC00, DEVANAGARI),
    "kn": (0xC80, DEVANAGARI),
    "ml": (0xD00, DEVANAGARI),
    "si": (
        0xD80,
        "__ंःऄअआऍऍइईउऊऋ_ऌ_ऎएऐऒओऔ___कखगघङङचछजझञञञटठडढणणतथदधनननपफबभम_यर_ल__वशषसहळ____्____ाॉॉिीु_ू_ृॆेैॊोौ",
    ),
}

URDU_CLOSERS = "کیجیے کیجئے گئیں تھیں ہوں خریدا گے ہونگے گا چاہیے ہوئیں گی تھا تھی تھے ہیں ہے"
URDU_CONJUNCTIONS = "جنہیں جس جن جو اور اگر اگرچہ لیکن مگر پر یا تاہم کہ کر تو گے گی"


def _array(words: Iterable[str]) -> pa.LargeStringArray:
    return pa.array(list(words), pa.large_string())


def _abbreviations(code: str) -> Iterable[str]:
    """Every spelling that the library would transliterate into one of its abbreviations."""
    first, counterparts = BLOCKS.get(code, (0, ""))
    own: dict[str, str] = defaultdict(str)
    for point, counterpart in enumerate(counterparts, first):
        own[counterpart] += chr(point)
    for word in [*LETTERS, *ABBREVIATIONS.split()]:
        yield from map("".join, product(*(char + own[char] for char in word)))


class IndicTokenizer(LocatingTokenizer):
    def __init__(self, code: str) -> None:
        self._urdu = code == "ur"
        marks = URDU_PUNCTUATION if self._urdu else INDIC_PUNCTUATION
        self._punctuation = unicode.table(ASCII_PUNCTUATION + marks)
        self._splitter = (
            UrduSplitter(_array(URDU_CLOSERS.split()), _array(URDU_CONJUNCTIONS.split()))
            if self._urdu
            else IndicSplitter(_array(_abbreviations(code)), uses_danda=code in USE_DANDA)
        )

    def words(self, texts: pa.LargeStringArray) -> Pieces:
        return Pieces(*split_words(texts, self._punctuation, join_numbers=not self._urdu))

    def sentences(self, texts: pa.LargeStringArray) -> Pieces:
        return Pieces(*self._splitter.split(texts))
