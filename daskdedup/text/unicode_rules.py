"""What the default normalisation does to each character, as a table for the rewriting kernel.

It applies NFKC and folds the case, keeps marks and signs, and turns other punctuation into spaces.
"""

import re
import unicodedata
from functools import cache, partial
from itertools import filterfalse

import numpy as np
from numpy.typing import NDArray

from _daskdedup.normalize.rewrite import RULE_BYTES, Kind, Rewriter, Trait
from daskdedup.config import TextNormConfig
from daskdedup.text import unicode
from daskdedup.text.scripts import IDEOGRAPHS, UNSPACED_LETTERS

NEGATION = "\u0338"  # the stroke through ≠. It is never composed, so ≠ is the two signs = and this
SIGNS = "+*/<>=^%#×÷±≤≥" + NEGATION
MINUSES = "-\u2010\u2012\u2013\u2212"  # hyphens, the figure dash, the en dash and the minus sign
BRACKETS = "([{"
# These are spaces too, although Unicode lists them as symbols.
SYMBOLS_AS_PUNCTUATION = "$`|~∶━►"

# What writers leave out at will: Hebrew and Arabic vowel points, the marks for reciting, tatweel,
# and what is invisible. Madda and hamza stay, since they are part of a word's spelling.
OPTIONAL = (
    r"[\p{Default_Ignorable_Code_Point}\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\ufb1e"
    r"\u0610-\u061a\u0640\u064b-\u0652\u0656-\u065e\u0670\u06d6-\u06dc\u06df-\u06e4\u06e7\u06e8"
    r"\u06ea-\u06ed]"
)
# Persian yeh and kaf become the Arabic ones, and the slashes of fractions a plain one.
ALIKE = {"\u06cc": "\u064a", "\u06a9": "\u0643", "\u2044": "/", "\u2215": "/"}
# The acute accent is typed for an apostrophe, and would decompose into a space and a mark.
APOSTROPHES = {"\u00b4": "'", "\u1ffd": "'"}
# Thai and Lao AM. NFKC leaves each as two characters, but dictionaries have it as one.
AM = "\u0e33\u0eb3"


@cache
def rewriter(config: TextNormConfig) -> Rewriter:
    """A `Rewriter` for all steps in `config` but those on weekdays and months."""
    folds = _folds(config.lowercase, config.norm_unicode_diacritics)
    rules = _rules_in_context(config)
    has_rule = re.compile(f"[{re.escape(''.join(rules))}]").search
    for char, text in folds.items():
        if not text:
            rules[char] = Kind.DROPPED, text
        elif len(text) == 1 and has_rule(text) and rules[text][0] != Kind.COMBINING:
            rules[char] = rules[text]
        elif config.remove_punctuation and not text.strip(SIGNS):
            rules[char] = Kind.SIGN, text
        elif has_rule(text) or len(text.encode()) > RULE_BYTES:
            rules[char] = Kind.COMPOUND, text
        else:
            rules[char] = Kind.PLAIN, text
    kinds = np.full(unicode.CODE_POINTS, Kind.PLAIN, np.uint8)
    kinds[unicode.to_codes("".join(rules))] = [kind for kind, _ in rules.values()]
    changes = {char: text for char, (_, text) in rules.items()}
    return Rewriter(kinds, changes, unicode.combining_classes(), _traits(folds), _compositions())


@cache
def _decomposable() -> list[str]:
    """The characters that NFKD changes, except for Hangul's syllables, which NFKC leaves alone."""
    chars = re.sub("[가-힣]+", "", unicode.varied())
    return list(filterfalse(partial(unicodedata.is_normalized, "NFKD"), chars))


def _folds(lowercase: bool, without_marks: bool) -> dict[str, str]:
    """Each character that changes wherever it stands, and the text that it becomes."""
    dropped = unicode.matching(OPTIONAL)
    if without_marks:
        dropped += unicode.in_category("Mn").replace(NEGATION, "")
    cased = unicode.matching(r"\p{Cased}") if lowercase else ""
    chars = list({*_decomposable(), *cased, *dropped, *ALIKE})
    text = unicodedata.normalize("NFKD", "\0".join(chars))
    if lowercase:
        text = unicodedata.normalize("NFKD", text.casefold())
    text = text.translate(str.maketrans(ALIKE | dict.fromkeys(dropped, "")))
    text = NEGATION.join(unicodedata.normalize("NFC", part) for part in text.split(NEGATION))
    for char in AM:
        text = text.replace(unicodedata.normalize("NFKD", char), char)
    folds = zip(chars, text.split("\0"), strict=True)
    return {char: new for char, new in folds if new != char} | APOSTROPHES


def _rules_in_context(config: TextNormConfig) -> dict[str, tuple[Kind, str]]:
    """The kind and the replacement of each mark, space, punctuation mark, sign and digit."""
    combining = unicode.combining() + unicode.to_text(np.unique(_compositions()[:, 1]))
    rules = {char: (Kind.COMBINING, char) for char in combining}
    space = Kind.SPACE if config.norm_whitespace else Kind.PLAIN, " "
    if config.norm_whitespace:
        rules |= dict.fromkeys(unicode.whitespace(), space)
    if config.remove_punctuation:
        punctuation = unicode.in_category("P") + SYMBOLS_AS_PUNCTUATION + unicode.CONTROLS
        rules |= dict.fromkeys(punctuation, space) | dict.fromkeys(MINUSES, (Kind.MINUS, "-"))
        rules |= {char: (Kind.SIGN, char) for char in SIGNS}
    if config.norm_numbers:
        rules |= dict.fromkeys(unicode.in_category("Nd"), (Kind.DIGIT, "0"))
    return rules


def _traits(folds: dict[str, str]) -> NDArray[np.uint8]:
    """For each code point, the `Trait` bits by which it affects its neighbours."""
    traits = np.zeros(unicode.CODE_POINTS, np.uint8)
    traits[unicode.to_codes(unicode.in_category("L"))] = Trait.LETTER
    for first, last in IDEOGRAPHS + UNSPACED_LETTERS:  # where a minus sign may follow letters
        traits[first : last + 1] = 0
    traits[unicode.to_codes(unicode.in_category("M"))] = Trait.MARK
    operands = set(unicode.in_category("Nd") + BRACKETS)
    operands.update([char for char, text in folds.items() if text[:1] in operands])
    traits[unicode.to_codes("".join(operands))] = Trait.STARTS_OPERAND
    traits[_compositions()[:, ::2]] |= np.uint8(Trait.FIRST_PART)
    traits[_compositions()[:, 1]] |= np.uint8(Trait.SECOND_PART)
    return traits


@cache
def _compositions() -> NDArray[np.uint32]:
    """A row `[first, second, result]` for each two code points that compose into one."""
    rows = [unicodedata.normalize("NFKD", char) + char for char in AM]
    for char in filter(partial(unicodedata.is_normalized, "NFC"), _decomposable()):
        parts = unicodedata.normalize("NFD", char)
        if len(parts) > 1 and parts[-1] != NEGATION:
            rows.append(unicodedata.normalize("NFC", parts[:-1]) + parts[-1] + char)
    return np.concatenate([unicode.to_codes("".join(rows)).reshape(-1, 3), _hangul_compositions()])


def _hangul_compositions() -> NDArray[np.uint32]:
    """The same for Hangul's syllables, by the arithmetic of the Unicode standard's section 3.12."""
    numbers = np.arange(19 * 21 * 28, dtype=np.uint32)
    leading, vowel, trailing = np.unravel_index(numbers, (19, 21, 28))
    firsts = np.where(trailing, 0xAC00 + numbers - trailing, 0x1100 + leading)
    seconds = np.where(trailing, 0x11A7 + trailing, 0x1161 + vowel)
    return np.column_stack([firsts, seconds, 0xAC00 + numbers]).astype(np.uint32)
